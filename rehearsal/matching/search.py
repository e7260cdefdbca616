"""The steps of a search: normalise, choose candidates, learn the weights, score, gather."""

import tempfile
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Any, Generic, TypeVar

from rehearsal.matching.candidates import Candidates, Index
from rehearsal.matching.columns import Column, kinds_of
from rehearsal.matching.compare import Comparer
from rehearsal.matching.groups import Link, gather
from rehearsal.matching.kinds import Kind
from rehearsal.matching.loading import Loader, engine
from rehearsal.matching.pairs import Pairs
from rehearsal.matching.records import Layout
from rehearsal.matching.verdicts import Judge
from rehearsal.matching.weights import Model, Sample

K = TypeVar("K", bound=Hashable)

# In log2 odds.
LIKELY = 2.0
REVIEW = 0.0

MOST_FURTHER = 5

_SAMPLE = 2_000
# A batch fits the processor's cache, and a chunk of them is worth a statement.
_BATCH = 500
_BATCHES_IN_A_CHUNK = 100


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
    further: Iterable[Sequence[Any]] | None = None,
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
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder, keys = Path(name), list[K]()
        with engine(folder) as database:
            loader = Loader(database, layout.fields)
            own = _chunks(folder / "own", layout, chain(head, stream), partial(_number_new, keys))
            if further is not None:
                # A server streams one result at a time, so the customers are read to their end first.
                own = iter(list(own))
                _load(loader.add_further, _chunks(folder / "further", layout, _numbered(further, keys), iter))
            _load(loader.add, own)
            candidates = Index(database, loader.keys).candidates(folder)
        scorer = _Scorer(candidates, layout)
        links = scorer.links()
    marked = set(chain.from_iterable(different))
    numbers = {key: number for number, key in enumerate(keys) if key in marked} if marked else {}
    apart = [(numbers[a], numbers[b]) for a, b in different if a in numbers and b in numbers]
    likely, review = gather(links, apart, scorer.contradict)
    key = keys.__getitem__
    groups = [tuple(map(key, group)) for group in likely]
    return Matches(kinds, candidates.common_given, groups, [(key(a), key(b)) for a, b in review])


def _chunks(
    stem: Path,
    layout: Layout,
    rows: Iterator[Sequence[Any]],
    number: Callable[[Sequence[Any]], Iterable[int]],
) -> Iterator[Path]:
    def lines(batch: list[Sequence[Any]]) -> str:
        keys, *cells = zip(*batch, strict=True)
        return "\n".join(map("\t".join, zip(map(str, number(keys)), *layout.records(cells), strict=True)))

    batches = map(lines, iter(lambda: list(islice(rows, _BATCH)), []))
    for at, text in enumerate(iter(lambda: "\n".join(islice(batches, _BATCHES_IN_A_CHUNK)), "")):
        path = stem.with_suffix(f".{at}.tsv")
        path.write_bytes(text.encode())
        yield path


def _load(add: Callable[[Path], None], chunks: Iterable[Path]) -> None:
    """Add each chunk on another thread while the next is being read and normalised."""
    pool = ThreadPoolExecutor(1)
    try:
        for added in [pool.submit(add, chunk) for chunk in chunks]:
            added.result()
    finally:
        pool.shutdown(cancel_futures=True)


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
    def __init__(self, candidates: Candidates, layout: Layout) -> None:
        self._candidates = candidates
        self._comparer = Comparer(layout.fields, candidates.common_given)
        self._judge = Judge(layout.fields)
        self._model = Model(layout.fields, candidates.customers)
        self._records: dict[int, str] = {}

    def links(self) -> list[Link]:
        if strangers := self._candidates.strangers.whole():
            self._model.learn_strangers(self._compared(strangers))
        if sample := self._candidates.sample.whole():
            self._model.learn_duplicates(self._compared(sample), self._candidates.count)
        return list(chain.from_iterable(map(self._links, self._candidates.pairs.batches())))

    def contradict(self, a: int, b: int) -> bool:
        """For two customers that each have a likely link."""
        one, other = self._records[min(a, b)].split("\t"), self._records[max(a, b)].split("\t")
        return self._judge.verdict(self._comparer.pair(one, other)).contradicted

    def _compared(self, pairs: Pairs) -> Sample:
        return Sample(self._comparer.levels(pairs.a, pairs.b), pairs.holders)

    def _links(self, pairs: Pairs) -> Iterator[Link]:
        compared, judge = self._compared(pairs), self._judge
        weights = self._model.weights(compared)
        verdicts = map(judge.verdict, zip(*compared.levels, strict=True))
        for at, (score, verdict) in enumerate(zip(self._model.scores(weights), verdicts, strict=True)):
            if (score < REVIEW or verdict.housemates) and not (
                verdict.contacts and judge.share_a_contact(verdict, pairs.holders, at)
            ):
                continue
            a, b = int(pairs.customers_a[at]), int(pairs.customers_b[at])
            likely = (
                not verdict.contradicted and verdict.personal and score >= LIKELY and judge.tied(weights, at)
            )
            if likely:
                for customer, fields in ((a, pairs.a), (b, pairs.b)):
                    # Pairs come in any order, so the choice among a customer's records must not depend on it.
                    record = "\t".join(map(itemgetter(at), fields))
                    self._records[customer] = min(record, self._records.get(customer, record))
            yield -score, a, b, likely
