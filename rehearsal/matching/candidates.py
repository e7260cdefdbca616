"""Choosing the pairs worth comparing.

Two customers are candidates when they share a rare value, or two values that are rare together. What is
rare enough follows from a budget of chance pairs, so a small shop is searched almost exhaustively and a
large one at a cost that grows with its rows.
"""

from dataclasses import dataclass
from itertools import combinations

from rehearsal.matching.engine import Engine
from rehearsal.matching.fields import CROWD, IDENTIFIERS, Layout
from rehearsal.shop.details import Kind

# The budgets of chance pairs. A small shop can afford the larger for one key too.
_CHANCE_PAIRS = 4_000
_CHANCE_PAIRS_TOGETHER = 20_000
_SMALL_SHOP = 30_000
_LARGEST_BLOCK = 60
_MOST_COMBINATIONS = 40
_MOST_COMBINATIONS_IN_A_LARGE_SHOP = 7
_NAMING = ("name", "given", "family", "initial", "stub")


@dataclass(frozen=True)
class Rule:
    """Customers who share all of these keys are candidates, unless more than `largest` do."""

    keys: tuple[str, ...]
    largest: int


class Index:
    """Works on the table `keys`. `counted_KEY` says how many customers share each value of a key."""

    def __init__(self, engine: Engine, layout: Layout, customers: int, *, one_record_each: bool) -> None:
        self._engine, self._layout, self._customers = engine, layout, customers
        self.one_record_each = one_record_each
        self._holders = "count(*)" if self.one_record_each else "count(DISTINCT customer)"
        self.counted = [field.name for field in layout.counted]
        self.nearly_unique = [*(field.name for field in layout.of(*IDENTIFIERS, Kind.STREET)), "name"]
        """The keys of which only repeated values are counted."""

    def count(self, *, only_changed: bool) -> None:
        """Count each key's values. With `only_changed`, a value that is nearly unique is counted only if needed."""
        contacts = [field.name for field in self._layout.of(*IDENTIFIERS)]
        streets = "count(DISTINCT k_street)" if self._layout.of(Kind.STREET) else "0"
        for key in [*self.counted, "name", *(["domain"] if "email" in contacts else [])]:
            rows = f"keys WHERE k_{key} IS NOT NULL"
            if only_changed and key in self.nearly_unique:
                rows = f"keys SEMI JOIN changed_keys USING (k_{key})"
            query = f"SELECT k_{key} AS k, {self._holders}::INTEGER AS n FROM {rows} GROUP BY k"
            if key in self.nearly_unique:
                query += " HAVING n > 1"
            if key in contacts:
                spread = f"greatest(count(DISTINCT person), {streets if key in ('email', 'phone') else 0})"
                query = f"""
                    WITH counts AS MATERIALIZED ({query})
                    SELECT k, n, coalesce(spread, 1) AS spread FROM counts LEFT JOIN (
                        SELECT k, {spread}::INTEGER AS spread
                        FROM keys JOIN (FROM counts WHERE n BETWEEN 3 AND {CROWD}) ON k = k_{key} GROUP BY k
                    ) USING (k)
                """
            # Key 0 stands for no value. A join in which every row finds a match is several times as fast.
            nothing = "0, 1, 1" if key in contacts else "0, 1"
            self._engine.run(
                f"CREATE TABLE counted_{key} AS FROM ({query}) WHERE k > 0 UNION ALL SELECT {nothing}"
            )

    def choose_rules(self) -> list[Rule]:
        """Return the rules that the budgets allow, judging by the counts."""
        rules, chance = [], {}
        regions = [field.name for field in self._layout.of(Kind.REGION)]
        for key in [*(key for key in self.counted if key not in regions), "name"]:
            sizes = self._engine.run(
                f"SELECT n, count(*) FROM counted_{key} WHERE n > 1 GROUP BY n ORDER BY n"
            )
            largest = self._affordable(key, sizes)
            if largest > 1:
                rules.append(Rule((key,), largest))
            # How often two customers share a value that is too common to be a block by itself.
            if common := sum(blocks * size * size for size, blocks in sizes if size > largest):
                chance[key] = common / self._customers**2
        if "family" in chance:
            chance["initial"] = chance["family"] / 12
            chance["stub"] = 1 / 3000
        if "street" in chance and self._engine.value("SELECT bool_or(firm) FROM keys"):
            rules.append(Rule(("street", "firm"), _LARGEST_BLOCK))
        return rules + self._combinations(chance)

    def pair(self, rules: list[Rule], *, only_changed: bool) -> None:
        """Make the table `pairs` of customers `a` and `b`."""
        self._engine.run("CREATE TABLE found (a INTEGER, b INTEGER)")
        for rule in rules:
            known = " AND ".join("firm" if key == "firm" else f"k_{key} IS NOT NULL" for key in rule.keys)
            hashed = [f"k_{key}" for key in rule.keys if key != "firm"]
            block = f"hash({', '.join(hashed)})" if len(hashed) > 1 else hashed[0]
            rows = f"SELECT *, {block} AS k FROM keys WHERE {known}"
            if only_changed:
                rows = (
                    f"FROM ({rows}) SEMI JOIN (SELECT {block} AS k FROM changed_keys WHERE {known}) USING (k)"
                )
            sizes = f"(SELECT k, {self._holders} AS n FROM ({rows}) GROUP BY k)"
            if len(rule.keys) == 1:
                sizes = f"counted_{rule.keys[0]}"
            witnesses = self._witnesses() if len(hashed) > 1 and self._customers > _SMALL_SHOP else []
            columns = ", ".join(["customer", "k", "k_name", *(f"k_{key}" for key in witnesses)])
            agreeing = " + ".join(f"coalesce(a.k_{key} = b.k_{key}, false)::INTEGER" for key in witnesses)
            confirmed = f"a.k_name = b.k_name OR {agreeing} >= 3" if witnesses else "true"
            self._engine.run(
                f"""
                INSERT INTO found WITH members AS MATERIALIZED (
                    SELECT {columns} FROM ({rows})
                    SEMI JOIN (FROM {sizes} WHERE n BETWEEN 2 AND {rule.largest}) USING (k)
                )
                SELECT a.customer, b.customer FROM members a JOIN members b USING (k)
                WHERE a.customer < b.customer AND ({confirmed})
                """
            )
        wanted = "a IN (FROM changed) OR b IN (FROM changed)" if only_changed else "true"
        self._engine.run(
            f"CREATE TABLE pairs AS SELECT DISTINCT a, b FROM found WHERE {wanted}; DROP TABLE found"
        )

    def _witnesses(self) -> list[str]:
        """Return the keys of which three must agree in a large shop, where any two often do by chance."""
        details = self._layout.of(Kind.BIRTH, Kind.STREET) + self._layout.of(Kind.POSTCODE, Kind.CITY)[:1]
        return ["given", "family", "initial", "stub", *(field.name for field in details)]

    def _affordable(self, key: str, sizes: list[tuple[int, int]]) -> int:
        """Return the size of the largest blocks of a key that the budget allows."""
        budget = _CHANCE_PAIRS_TOGETHER if self._customers <= _SMALL_SHOP else _CHANCE_PAIRS
        limit = _LARGEST_BLOCK
        if key in (field.name for field in self._layout.of(*IDENTIFIERS)):
            budget, limit = budget + 3 * self._customers, CROWD
        largest = 1
        for size, blocks in sizes:
            budget -= blocks * size * (size - 1) // 2
            if budget < 0 or size > limit:
                break
            largest = size
        return largest

    def _combinations(self, chance: dict[str, float]) -> list[Rule]:
        """Return the pairs of common keys that are rare together, the most forgiving first."""
        contacts = [field.name for field in self._layout.of(*IDENTIFIERS)]
        budget = max(_CHANCE_PAIRS_TOGETHER, self._customers / 10)
        affordable = {}
        for keys in combinations([key for key in chance if key not in contacts], 2):
            naming = [key for key in keys if key in _NAMING]
            pairs = chance[keys[0]] * chance[keys[1]] * self._customers**2 / 2
            if (len(naming) == 1 or (not naming and "birth" in keys)) and pairs <= budget:
                affordable[keys] = pairs
        if self._customers <= _SMALL_SHOP:
            chosen = sorted(affordable, key=lambda keys: -affordable[keys])[:_MOST_COMBINATIONS]
        else:
            chosen = _one_for_each_detail(affordable)[:_MOST_COMBINATIONS_IN_A_LARGE_SHOP]
        return [Rule(keys, CROWD) for keys in chosen]


def _one_for_each_detail(affordable: dict[tuple[str, str], float]) -> list[tuple[str, str]]:
    """Choose among the combinations for a shop in which each costs a pass over many rows."""
    wanted = [
        [("birth", "family"), ("birth", "initial"), ("birth", "name")],
        [("street", "stub"), ("street", "initial"), ("street", "name")],
        [("postcode", "initial"), ("postcode", "name")],
        [("birth", "postcode"), ("birth", "street")],
        [("birth", "given")],
        [("street", "given")],
        [("city", "name")],
    ]
    available = {frozenset(keys) for keys in affordable}
    chosen = []
    for choices in wanted:
        chosen += [keys for keys in choices if frozenset(keys) in available][:1]
    return chosen + [
        keys for keys in affordable if "name" in keys and any(k.startswith("other") for k in keys)
    ]
