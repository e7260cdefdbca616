"""The chance that a pair is one customer, learnt from the shop itself.

This is the Fellegi-Sunter model with more than its two classes. Beside duplicates and strangers, a pair can be
one of the relations in `priors`, such as a household. Expectation maximisation finds how many of each the shop
has and how its duplicates differ. So two given names at one address count against a pair in a shop of families,
and hardly at all in a shop of typos.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from rehearsal.matching.engine import Engine
from rehearsal.matching.fields import CROWD, DIFFERENT, HOUSEHOLD, IDENTIFIERS, MISSING, SAME, Field, Layout
from rehearsal.matching.priors import STRANGERS, Population, Relation
from rehearsal.shop.details import AREAS, Kind

# The priors count as this many records or pairs, which is what lets a shop of eight rows work.
_PRIOR_RECORDS = 200
_PRIOR_PAIRS = 30
# These fields tell relatives apart, so a few families must not teach that duplicates often differ in them.
_PERSONAL = (Kind.GIVEN, Kind.GENERATION, Kind.GENDER, Kind.BIRTH, Kind.ID)
_PRIOR_PAIRS_IF_PERSONAL = 500
TRAINING_PAIRS = 20_000
_MOST_ROUNDS = 12
_SETTLED = 0.02
_RELATED_SHARE = 0.4
"""A street implies its city: beyond the strongest of such related clues, each adds this share of its weight."""


@dataclass
class Parameters:
    duplicates: dict[str, list[float]]
    """For each field, how often duplicates compare at each level."""
    strangers: dict[str, list[float]]
    counts: dict[str, float]
    """How many pairs are duplicates, and how many stand in each relation."""
    shares: dict[str, dict[str, float]]
    """For each relation, how often it has each field in common."""


class Model:
    def __init__(self, layout: Layout, population: Population, customers: int) -> None:
        self._population, self._customers = population, customers
        self._fields = [field for field in layout.fields if field.kind in population.duplicates]
        relations = population.relations
        self.parameters = Parameters(
            duplicates={field.name: list(population.duplicates[field.kind]) for field in self._fields},
            strangers={field.name: list(STRANGERS[field.kind]) for field in self._fields},
            counts={"duplicates": 1.0} | {relation.name: relation.expected for relation in relations},
            shares={r.name: {f.name: r.shares.get(f.kind, 0.0) for f in self._fields} for r in relations},
        )

    def scored(self, levels: str) -> str:
        """Return the query for this population's rows of a table of levels, each with its `chance`."""
        return f"SELECT *, odds_0 / total AS chance FROM ({self._odds(levels)})"

    def learn(self, engine: Engine, levels: str, strangers: str, every: int) -> None:
        """Fit the parameters to one in `every` of the candidates in `levels`, and to the random `strangers`."""
        rows = f"{levels} WHERE firm = {self._population.firms}"
        if not engine.value(f"SELECT count(*) FROM {rows}"):
            return
        engine.run(f"CREATE OR REPLACE TABLE training AS FROM {rows} AND {in_training(every)}")
        counts = self.parameters.counts
        for name in counts:
            counts[name] *= max(1, self._customers / 10)
        self._learn_strangers(engine, strangers)
        for _ in range(_MOST_ROUNDS):
            before = dict(counts)
            self._learn_once(engine, every)
            if all(abs(counts[name] - count) <= _SETTLED * (count + 1) for name, count in before.items()):
                break

    def _learn_strangers(self, engine: Engine, strangers: str) -> None:
        levels = ", ".join(field.name for field in self._fields)
        seen = defaultdict[int, dict[int, int]](dict)
        for at, level, count in engine.run(
            f"""
            SELECT field, level, count(*) FROM (
                SELECT unnest(range({len(self._fields)})) AS field, unnest([{levels}]) AS level
                FROM ({self._odds(strangers)}) WHERE total < 2
            ) WHERE level <> {MISSING} GROUP BY ALL
            """
        ):
            seen[at][level] = count
        for at, field in enumerate(self._fields):
            total = sum(seen[at].values()) + _PRIOR_RECORDS
            # A level that random pairs showed only once says little about how rare it is.
            shares = [
                max(prior, (seen[at].get(level, 0) - 1) / total)
                for level, prior in enumerate(STRANGERS[field.kind][:DIFFERENT])
            ]
            if field.kind is not Kind.GENERATION:
                self.parameters.strangers[field.name] = [*shares, max(0.05, 1 - sum(shares))]

    def _learn_once(self, engine: Engine, every: int) -> None:
        """Weigh each training pair by the parameters, and set the parameters from those weights."""
        relations, parameters = self._population.relations, self.parameters
        learnt = [
            (n, relation, field)
            for n, relation in enumerate(relations, 1)
            for field in self._fields
            if field.kind in relation.learnt
        ]
        # One row for each field and level, with the weight of the duplicates that have it. Field -1 is any pair.
        sums = [f"sum(odds_{n} / total)" for n in range(len(relations) + 1)]
        levels = ", ".join(field.name for field in self._fields)
        odds = ", ".join(f"odds_{n}" for n in range(len(relations) + 1))
        rows = engine.run(
            f"""
            SELECT field, level, {", ".join(sums)} FROM (
                SELECT unnest(range(-1, {len(self._fields)})) AS field, unnest([0, {levels}]) AS level, {odds}, total
                FROM ({self._odds("training")})
            ) GROUP BY ALL
            """
        )
        # Rounding makes the result the same in whatever order the threads added.
        weights: dict[tuple[int, int], Any] = defaultdict(lambda: [0.0] * len(sums))
        weights |= {(at, level): [round(weight, 4) for weight in found] for at, level, *found in rows}
        parameters.counts["duplicates"] = 1 + weights[-1, 0][0] * every
        for n, relation in enumerate(relations, 1):
            found = weights[-1, 0][n] * every
            if relation.among:
                found = parameters.counts[relation.among[0]] * relation.among[1]
            parameters.counts[relation.name] = relation.expected + found
        for at, field in enumerate(self._fields):
            priors = self._population.duplicates[field.kind]
            firmness = _PRIOR_PAIRS_IF_PERSONAL if field.kind in _PERSONAL else _PRIOR_PAIRS
            seen = [prior * firmness + weights[at, level][0] for level, prior in enumerate(priors)]
            parameters.duplicates[field.name] = [count / sum(seen) for count in seen]
        for n, relation, field in learnt:
            at = self._fields.index(field)
            same = weights[at, SAME][n]
            compared = sum(weights[at, level][n] for level in range(MISSING))
            share = (same + relation.shares[field.kind] * _PRIOR_PAIRS) / (compared + _PRIOR_PAIRS)
            parameters.shares[relation.name][field.name] = min(share, 0.95)

    def _odds(self, levels: str) -> str:
        """Return the query that adds the odds of each class against strangers, and their `total`.

        `odds_0` is for duplicates, and the relations follow.
        """
        ratios = ", ".join(f"{self._ratio(field)} AS ratio_{field.name}" for field in self._fields)
        clues = self._clues()
        pairs = self._customers**2 / 2 + 1
        counts = self.parameters.counts
        odds = [f"{counts['duplicates'] / pairs:e} * " + " * ".join(f"clue_{f.name}" for f in clues)]
        for relation in self._population.relations:
            factors = " * ".join(self._factors(relation, list(clues)))
            odds.append(f"{counts[relation.name] / pairs:e} * {factors}")
        return f"""
            SELECT *, 1 + {" + ".join(f"odds_{n}" for n in range(len(odds)))} AS total FROM (
                SELECT *, {", ".join(f"{sql} AS odds_{n}" for n, sql in enumerate(odds))} FROM (
                    SELECT *, {", ".join(f"{sql} AS clue_{field.name}" for field, sql in clues.items())}
                    FROM (SELECT *, {ratios} FROM {levels} WHERE firm = {self._population.firms})
                )
            )
        """

    def _ratio(self, field: Field) -> str:
        """Return the SQL for how much more often a field compares as it does between duplicates than strangers."""
        duplicates, strangers = self.parameters.duplicates[field.name], self.parameters.strangers[field.name]
        ratios = [m / u for m, u in zip(duplicates, strangers, strict=True)]
        ratios[DIFFERENT] = min(1, ratios[DIFFERENT])
        by_level = f"[{', '.join(f'{ratio:e}' for ratio in ratios)}, 1e0][{field.name} + 1]"
        if field.kind in (Kind.MIDDLE, Kind.GENERATION, Kind.GENDER):
            return by_level
        same = f"greatest(1, {duplicates[SAME]:e} / {self._frequency(field)})"
        if field.kind in IDENTIFIERS:
            by_level = f"if(n_{field.name} > {CROWD}, 1, {by_level})"
            same = f"if(n_{field.name} > {CROWD}, 1, {same})"
        # A near miss of a common value cannot count for more than that value itself.
        return f"least({same}, if({field.name} = {SAME}, 1e30, {by_level}))"

    def _frequency(self, field: Field) -> str:
        """Return the SQL for the chance that a stranger has a value, leaving out those who live with the pair."""
        usual, holders = STRANGERS[field.kind][SAME], f"n_{field.name}"
        total = self._customers + _PRIOR_RECORDS
        if field.kind in IDENTIFIERS:
            return f"if(spread_{field.name} <= {HOUSEHOLD}, {usual:e}, {holders} / {total})"
        own = "2"
        if field.kind is Kind.STREET:
            own = f"if(n_name BETWEEN {2 * HOUSEHOLD} AND {CROWD}, n_name, {2 * HOUSEHOLD})"
        others = f"(greatest(0, {holders} - {own}) + {usual * _PRIOR_RECORDS:e})"
        return f"greatest({others} / {total}, {min(usual, 1 / total):e})"

    def _clues(self) -> dict[Field, str]:
        """Return the SQL for each independent clue. Related fields count as one, under the first of them."""
        areas = [field for field in self._fields if field.kind in AREAS]
        others = [field for field in self._fields if field.kind is Kind.OTHER]
        clues = {field: f"ratio_{field.name}" for field in self._fields if field not in areas + others}
        if others:
            clues[others[0]] = _as_one(others)
        if areas:
            area = _as_one(areas)
            if any(field.kind is Kind.STREET for field in clues):
                area = f"pow({area}, if(street = {MISSING} OR (ratio_street > 1) <> ({area} > 1), 1, {_RELATED_SHARE}))"
            clues[Field(areas[0].name, Kind.POSTCODE, ())] = area
        return clues

    def _factors(self, relation: Relation, clues: list[Field]) -> list[str]:
        factors = ["1"]
        for field in clues:
            share = relation.shares.get(field.kind, 0.0)
            if field.kind in relation.learnt:
                share = self.parameters.shares[relation.name][field.name]
            signs = [(level, times) for (kind, level), times in relation.signs.items() if kind is field.kind]
            factor = f"({share:e} * clue_{field.name} + {1 - share:e})" if share else "1"
            if share and field.kind in IDENTIFIERS:
                # Those who share a contact have the very same one, where duplicates often have two.
                same = share / self.parameters.duplicates[field.name][SAME]
                counts = f"{field.name} = {SAME} AND clue_{field.name} > 1"
                factor = f"if({counts}, {same:e} * clue_{field.name}, {factor})"
            if signs:
                cases = " ".join(f"WHEN {level} THEN {times}" for level, times in signs)
                factor = f"CASE {field.name} {cases} ELSE {factor} END"
            if factor != "1":
                factors.append(factor)
        return factors


def in_training(every: int) -> str:
    """Return the condition that chooses an even sample of the pairs."""
    return f"hash(a, b) % {every} = 0"


def _as_one(fields: list[Field]) -> str:
    ratios = [f"ratio_{field.name}" for field in fields]
    if len(ratios) == 1:
        return ratios[0]
    listing = ", ".join(ratios)
    strongest = f"if(greatest({listing}) > 1, greatest({listing}), least({listing}))"
    return f"(pow({' * '.join(ratios)}, {_RELATED_SHARE}) * pow({strongest}, {1 - _RELATED_SHARE}))"
