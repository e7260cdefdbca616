"""The steps of a search: load, choose candidates, compare, learn, score, gather."""

import tempfile
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from rehearsal.matching import firms, groups
from rehearsal.matching.baseline import SMALLEST_SHOP, Baseline, Learnt, Reading
from rehearsal.matching.candidates import Index
from rehearsal.matching.columns import Column, kinds_of
from rehearsal.matching.compare import Comparer
from rehearsal.matching.engine import Engine, engine
from rehearsal.matching.fields import Layout
from rehearsal.matching.groups import Groups
from rehearsal.matching.loading import Loader, Merits
from rehearsal.matching.model import TRAINING_PAIRS, Model, in_training
from rehearsal.matching.priors import FIRMS, PEOPLE
from rehearsal.matching.records import Parser
from rehearsal.matching.verdicts import LIKELY, Verdicts
from rehearsal.packed import BATCH_ROWS, SEPARATOR, Packed
from rehearsal.shop.details import Kind

_SAMPLE = 2_000
_STRANGERS = 4_000
_MOSTLY_FIRMS = 0.25
"""Where this share of the names show a sign of a firm, most of the others are firms too."""


@dataclass(frozen=True)
class Matches:
    kinds: list[Kind | None]
    """What each column was taken to hold."""
    groups: Groups


def search(
    columns: Sequence[Column],
    customers: Iterable[Packed],
    *,
    further: Iterable[Packed] = (),
    merits: Iterable[Merits] = (),
    different: Collection[tuple[str, str]] = (),
    doubted: Collection[tuple[str, str]] = (),
    scratch: Path | None = None,
    baseline: Baseline | None = None,
) -> Matches:
    """Find the duplicates among customers, who come in key order with a value for each column.

    A row of `further` has the same columns, and holds only another address, email or phone of its customer.
    `different` holds pairs of keys, as `packed.key_text` writes them. So does `doubted`, whose pairs are never likely.
    """
    batches = iter(customers)
    first = next(batches, None)
    if first is None:
        return Matches([None] * len(columns), Groups(0, []))
    learnt = baseline.read() if baseline else None
    reading = learnt.reading if learnt else _read_sample(columns, first)
    layout = Layout(reading.kinds)
    parser = Parser(layout, mostly_firms=reading.mostly_firms, small=reading.small)
    with (
        tempfile.TemporaryDirectory(dir=scratch) as folder,
        engine(Path(folder), small=reading.small) as database,
    ):
        loader = Loader(database, layout, parser)
        loader.load_keys(chain([first], batches), further)
        loader.load_merits(merits)
        scorer = _Scorer(database, layout, loader)
        if baseline and learnt and baseline.restore(database, learnt):
            scorer.score_changed(learnt)
        else:
            learnt = scorer.score_all(reading)
            if baseline and loader.customers >= SMALLEST_SHOP:
                baseline.write(database, learnt)
        return Matches(reading.kinds, groups.gather(database, different, doubted))


def _read_sample(columns: Sequence[Column], batch: Packed) -> Reading:
    sample = [column.split(SEPARATOR, _SAMPLE)[:_SAMPLE] for column in batch.columns]
    kinds = kinds_of(columns, sample)
    names = list(filter(None, sample[kinds.index(Kind.NAME)])) if Kind.NAME in kinds else []
    mostly_firms = sum(map(firms.looks_like_a_firm, names)) > _MOSTLY_FIRMS * len(names) and not any(
        kind in kinds for kind in (Kind.BIRTH, Kind.GENDER)
    )
    return Reading(kinds, mostly_firms, small=len(batch) < BATCH_ROWS)


class _Scorer:
    """Makes the table `scored`, with a row for each pair that was compared."""

    def __init__(self, database: Engine, layout: Layout, loader: Loader) -> None:
        self._engine, self._layout, self._loader = database, layout, loader
        self._customers = loader.customers
        self._index = Index(database, layout, self._customers, one_record_each=loader.one_record_each)
        self._comparer = Comparer(database, layout, self._index)
        self._models = {group.firms: Model(layout, group, self._customers) for group in (PEOPLE, FIRMS)}

    def score_all(self, reading: Reading) -> Learnt:
        self._index.count(only_changed=False)
        rules = self._index.choose_rules()
        self._index.pair(rules, only_changed=False)
        # Random pairs show how strangers compare. They are compared in one pass with the candidates.
        self._engine.run(
            f"""
            CREATE TABLE random_pairs AS SELECT DISTINCT a, b FROM (
                SELECT (hash(range, 1) % {self._customers})::INTEGER AS b,
                    (hash(range, 2) % {self._customers})::INTEGER AS a
                FROM range({2 * _STRANGERS})
            ) WHERE a < b;
            CREATE TABLE extra AS FROM random_pairs ANTI JOIN pairs USING (a, b);
            INSERT INTO pairs FROM extra
            """
        )
        self._loader.load_records("pairs")
        every = 1 + self._engine.value("SELECT count(*) FROM pairs") // TRAINING_PAIRS
        needed = f"{in_training(every)} OR hash(a, b) IN (SELECT hash(a, b) FROM random_pairs)"
        self._comparer.compare("pairs", into="levels", needed=None if reading.small else needed)
        self._engine.run(
            """
            CREATE TABLE strangers AS FROM levels SEMI JOIN random_pairs USING (a, b);
            DELETE FROM levels USING extra WHERE levels.a = extra.a AND levels.b = extra.b
            """
        )
        for model in self._models.values():
            model.learn(self._engine, "levels", "strangers", every)
        self._engine.run(f"CREATE TABLE scored AS {self._scores()}")
        self._check_chains()
        return Learnt(reading, self._customers, rules, [m.parameters for m in self._models.values()])

    def score_changed(self, learnt: Learnt) -> None:
        for model, parameters in zip(self._models.values(), learnt.parameters, strict=True):
            model.parameters = parameters
        self._engine.run(
            """
            CREATE TABLE changed_keys AS FROM keys SEMI JOIN changed USING (customer);
            ALTER TABLE kept RENAME TO scored
            """
        )
        self._index.count(only_changed=True)
        self._index.pair(learnt.rules, only_changed=True)
        # A changed customer may join a group, and must then be compared with all of its members.
        self._engine.run("CREATE TABLE touched AS SELECT unnest([a, b]) FROM pairs")
        self._loader.load_records(
            "(FROM pairs UNION ALL SELECT a, b FROM scored WHERE a IN (FROM touched) OR b IN (FROM touched))"
        )
        self._score_pairs()
        self._check_chains()

    def _check_chains(self) -> None:
        """Compare those whom links would put in one group, since any two of them may contradict."""
        if groups.unchecked_pairs(self._engine):
            self._score_pairs()

    def _score_pairs(self) -> None:
        self._comparer.compare("pairs", into="levels")
        self._engine.run(f"INSERT INTO scored {self._scores()}")

    def _scores(self) -> str:
        """Return the query that scores and judges the table `levels`."""
        present = [firm for (firm,) in self._engine.run("SELECT DISTINCT firm FROM levels")] or [False]
        digits = ", ".join(field.name for field in self._layout.fields)
        queries = []
        for are_firms in present:
            verdicts = Verdicts(self._layout, firms=are_firms)
            queries.append(
                f"""
                SELECT a, b, round(chance, 9) AS chance, {verdicts.contradicted()} AS contradicted,
                    chance >= {LIKELY} AND NOT contradicted AND {verdicts.tied()} AS likely,
                    {verdicts.worth_a_look()} AS worth_a_look, concat({digits}) AS levels
                FROM ({self._models[are_firms].scored("levels")})
                """
            )
        return " UNION ALL ".join(queries)
