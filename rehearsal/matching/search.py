"""The steps of a search: normalise, choose candidates, learn the weights, score, gather."""

import tempfile
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Generic, TypeVar

from rehearsal.matching.candidates import Index, Pairs, engine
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

MOST_FURTHER = 5

_SAMPLE = 2_000
_BATCH = 500
_STRANGERS = 4_000
_TRAINING = 10_000


@dataclass(frozen=True)
class Matches(Generic[K]):
    kinds: list[Kind | None]
    """What each column was taken to hold."""
    common_given: dict[str, int]
    """The given names that many customers have, which an `Explainer` needs to compare as the search did."""
    likely: list[tuple[K, ...]]
    """Disjoint groups, in the order of the rows."""
    review: list[tuple[K, ...]]
    """Pairs, strongest first."""


def search(
    columns: Sequence[Column],
    rows: Iterable[Sequence[Any]],
    *,
    further: Iterable[Sequence[Any]] = (),
    different: Collection[tuple[K, K]] = (),
    scratch: Path | None = None,
) -> Matches[K]:
    """Each row is a customer's key, then a value for each column.

    A row of `further` has the same shape, and holds only another address, email or phone of its customer.
    """
    stream = iter(rows)
    head = list(islice(stream, _SAMPLE))
    kinds = kinds_of(columns, [row[1:] for row in head])
    if len(head) < 2 or not any(kinds):
        return Matches(kinds, {}, [], [])
    layout = Layout(kinds)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        own_file, further_file = Path(folder, "own.tsv"), Path(folder, "further.tsv")
        keys: list[K] = []
        _write(own_file, layout, chain(head, stream), partial(_number_new, keys))
        _write(further_file, layout, _numbered(further, keys), lambda numbers: numbers)
        with engine(Path(folder)) as database:
            scorer = _Scorer(Index(database, layout.fields, own_file, further_file), layout)
            links = scorer.links()
    marked = set(chain.from_iterable(different))
    numbers = {key: number for number, key in enumerate(keys) if key in marked}
    apart = [(numbers[a], numbers[b]) for a, b in different if a in numbers and b in numbers]
    likely, review = gather(links, apart, scorer.contradict)
    key = keys.__getitem__
    groups = [tuple(map(key, group)) for group in likely]
    return Matches(kinds, scorer.common_given, groups, [(key(a), key(b)) for a, b in review])


def _write(
    path: Path,
    layout: Layout,
    rows: Iterator[Sequence[Any]],
    number: Callable[[Sequence[Any]], Iterable[int]],
) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        while batch := list(islice(rows, _BATCH)):
            keys, *cells = zip(*batch, strict=True)
            records = zip(map(str, number(keys)), *layout.records(cells), strict=True)
            file.write("\n".join(map("\t".join, records)) + "\n")


def _number_new(known: list[K], keys: Sequence[K]) -> range:
    known.extend(keys)
    return range(len(known) - len(keys), len(known))


def _numbered(further: Iterable[Sequence[Any]], keys: Sequence[Hashable]) -> Iterator[Sequence[Any]]:
    """The first few rows of each known customer, with the customer's number for its key."""
    numbers: dict[Hashable, int] = {}
    taken = bytearray(len(keys))
    for key, *values in further:
        numbers = numbers or {key: number for number, key in enumerate(keys)}
        if (number := numbers.get(key)) is not None and taken[number] < MOST_FURTHER:
            taken[number] += 1
            yield number, *values


class _Scorer:
    def __init__(self, index: Index, layout: Layout) -> None:
        self._index = index
        self.common_given = index.common_given_names()
        self._comparer = Comparer(layout.fields, self.common_given)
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
        one, other = [self._records[min(a, b)]], [self._records[max(a, b)]]
        return self._judge.verdict(next(zip(*self._comparer.levels(one, other), strict=True))).contradicted

    def _sample(self, batches: Iterable[Pairs]) -> Sample | None:
        compared = [
            (self._comparer.levels(pairs.records_a, pairs.records_b), pairs.holders) for pairs in batches
        ]
        if not compared:
            return None
        levels, holders = (
            [list(chain.from_iterable(parts)) for parts in zip(*side, strict=True)]
            for side in zip(*compared, strict=True)
        )
        return Sample(levels, holders)

    def _links(self, pairs: Pairs) -> Iterator[Link]:
        levels = self._comparer.levels(pairs.records_a, pairs.records_b)
        weights = self._model.weights(Sample(levels, pairs.holders))
        verdicts = map(self._judge.verdict, zip(*levels, strict=True))
        judged = zip(self._model.scores(weights), verdicts, self._judge.ties(weights), strict=True)
        for at, (score, verdict, tied) in enumerate(judged):
            if (score < REVIEW or verdict.housemates) and not (
                verdict.contacts and self._judge.share_a_contact(verdict, pairs.holders, at)
            ):
                continue
            a, b = pairs.customers_a[at], pairs.customers_b[at]
            likely = score >= LIKELY and tied and verdict.personal and not verdict.contradicted
            if likely:
                for customer, record in ((a, pairs.records_a[at]), (b, pairs.records_b[at])):
                    # Batches come in any order, so the choice among a customer's records must not depend on it.
                    self._records[customer] = min(record, self._records.get(customer, record))
            yield -score, a, b, likely
