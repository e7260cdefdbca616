"""The steps of a search: normalise, choose candidates, learn the weights, score, gather."""

import tempfile
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, Generic, TypeVar

import duckdb

from rehearsal.matching.candidates import Index, Pairs
from rehearsal.matching.columns import Column, kinds_of
from rehearsal.matching.compare import Comparer
from rehearsal.matching.groups import Link, gather
from rehearsal.matching.kinds import Kind
from rehearsal.matching.records import Layout
from rehearsal.matching.verdicts import Judge
from rehearsal.matching.weights import Model, Sample

K = TypeVar("K", bound=Hashable)

# In log2 odds.
LIKELY = 2.0
REVIEW = 0.0

_BATCH = 4_000
_STRANGERS = 5_000
_TRAINING = 20_000
# DuckDB spills to the scratch folder beyond this, and reaches for no extension on the network.
_DUCKDB: dict[str, Any] = {
    "memory_limit": "500MB",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


@dataclass(frozen=True)
class Matches(Generic[K]):
    kinds: list[Kind | None]
    """What each column was taken to hold."""
    likely: list[tuple[K, ...]]
    """Disjoint groups, in the order of the rows."""
    review: list[tuple[K, ...]]
    """Pairs, strongest first."""


def search(
    columns: Sequence[Column],
    rows: Iterable[Sequence[Any]],
    *,
    different: Collection[tuple[K, K]] = (),
    scratch: Path | None = None,
) -> Matches[K]:
    """Each row is a customer's key, then a value for each column. Neighbouring rows may share a key."""
    stream = iter(rows)
    head = list(islice(stream, _BATCH))
    kinds = kinds_of(columns, [row[1:] for row in head])
    if len(head) < 2 or not any(kinds):
        return Matches(kinds, [], [])
    layout = Layout(kinds)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        path = Path(folder, "records.tsv")
        keys: list[K] = _write(path, layout, chain(head, stream))
        with duckdb.connect(config=_DUCKDB | {"temp_directory": folder}) as database:
            scorer = _Scorer(Index(database, path, layout.fields), layout)
            links = scorer.links()
    marked = set(chain.from_iterable(different))
    numbers = {key: number for number, key in enumerate(keys) if key in marked}
    apart = [(numbers[a], numbers[b]) for a, b in different if a in numbers and b in numbers]
    likely, review = gather(links, apart, scorer.contradict)
    key = keys.__getitem__
    return Matches(kinds, [tuple(map(key, group)) for group in likely], [(key(a), key(b)) for a, b in review])


def _write(path: Path, layout: Layout, rows: Iterator[Sequence[Any]]) -> list[Any]:
    """Write the normalised records, with the customers numbered. Returns their keys."""
    keys: list[Any] = []
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        while batch := list(islice(rows, _BATCH)):
            batch_keys, *cells = zip(*batch, strict=True)
            numbers = []
            for key in batch_keys:
                if not keys or key != keys[-1]:
                    keys.append(key)
                numbers.append(str(len(keys) - 1))
            file.write("\n".join(map("\t".join, zip(numbers, *layout.records(cells), strict=True))) + "\n")
    return keys


class _Scorer:
    def __init__(self, index: Index, layout: Layout) -> None:
        self._index = index
        self._comparer = Comparer(layout.fields, index.common_given_names())
        self._judge = Judge(layout.fields)
        self._model = Model(layout.fields, index.customers)
        self._records: dict[int, str] = {}

    def links(self) -> list[Link]:
        if strangers := self._sample(self._index.random_pairs(_STRANGERS)):
            self._model.learn_strangers(strangers)
        if candidates := self._sample(self._index.some_pairs(_TRAINING)):
            self._model.learn_duplicates(candidates, self._index.size)
        return [link for pairs in self._index.pairs() for link in self._links(pairs)]

    def contradict(self, a: int, b: int) -> bool:
        """For two customers that each have a likely link."""
        one, other = ([[value] for value in self._records[number].split("\t")] for number in sorted((a, b)))
        return self._judge.verdict(next(zip(*self._comparer.levels(one, other), strict=True))).contradicted

    def _sample(self, batches: Iterable[Pairs]) -> Sample | None:
        compared = [(self._comparer.levels(pairs.a, pairs.b), pairs.holders) for pairs in batches]
        if not compared:
            return None
        levels, holders = (
            [list(chain.from_iterable(parts)) for parts in zip(*side, strict=True)]
            for side in zip(*compared, strict=True)
        )
        return Sample(levels, holders)

    def _links(self, pairs: Pairs) -> Iterator[Link]:
        levels = self._comparer.levels(pairs.a, pairs.b)
        weights = self._model.weights(Sample(levels, pairs.holders))
        verdicts = map(self._judge.verdict, zip(*levels, strict=True))
        judged = zip(self._model.scores(weights), verdicts, self._judge.ties(weights), strict=True)
        for at, (score, verdict, tied) in enumerate(judged):
            if score < REVIEW and not (
                verdict.contacts and self._judge.share_a_contact(verdict, pairs.holders, at)
            ):
                continue
            a, b = pairs.customers_a[at], pairs.customers_b[at]
            likely = score >= LIKELY and tied and verdict.personal and not verdict.contradicted
            if likely:
                for customer, side in ((a, pairs.a), (b, pairs.b)):
                    # Batches come in any order, so the choice among a customer's records must not depend on it.
                    record = "\t".join([values[at] for values in side])
                    self._records[customer] = min(record, self._records.get(customer, record))
            yield Link(-score, a, b, likely)
