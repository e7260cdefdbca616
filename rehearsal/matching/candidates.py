"""Choosing the pairs worth comparing, in DuckDB.

Two records are candidates when they share a rare value, or two values that are rare together. What is
rare enough follows from a budget of chance pairs, so a small shop is searched almost exhaustively and a
large one at a cost that grows with its rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import duckdb

from rehearsal.matching.kinds import IDENTIFIERS, NAME_PARTS, Field, Kind

_CHANCE_PAIRS = 20_000
_LARGEST_BLOCK = 60
_LARGEST_NARROW_BLOCK = 12
_MOST_NAMESAKES = 8
_BATCH = 5_000

# The part of a value that survives its usual variations.
_KEYS = {
    Kind.PHONE: "right({0}, 8)",
    Kind.EMAIL: "replace(CASE WHEN contains({0}, '+') THEN regexp_replace({0}, '\\+[^@]*', '') ELSE {0} END, '.', '')",
    Kind.BIRTH: "left({0}, 4) || least({0}[5:6], {0}[7:]) || greatest({0}[5:6], {0}[7:])",
    Kind.STREET: "regexp_extract({0}, '[0-9]+') || regexp_extract({0}, '[a-z]{{4}}')",
}
_GIVEN, _FAMILY = "f0", "f2"
_NAME_KEYS = {
    "name": f"least({_GIVEN}, {_FAMILY}) || ' ' || greatest({_GIVEN}, {_FAMILY})",
    "initial": f"left({_GIVEN}, 1) || ' ' || {_FAMILY}",
    "stub": f"least(left({_GIVEN}, 2), left({_FAMILY}, 2)) || greatest(left({_GIVEN}, 2), left({_FAMILY}, 2))",
}


@dataclass(frozen=True)
class Pairs:
    """A batch of pairs, column by column."""

    customers_a: Sequence[int]
    customers_b: Sequence[int]
    a: Sequence[Sequence[str]]
    b: Sequence[Sequence[str]]
    holders: Sequence[Sequence[int]]
    """For each field, how many customers have the commoner of the two values."""


@dataclass(frozen=True)
class _Key:
    name: str
    kind: Kind
    sql: str


class Index:
    """The records of a tab-separated file: a customer's number, then one value for each field."""

    def __init__(self, database: duckdb.DuckDBPyConnection, path: Path, fields: Sequence[Field]) -> None:
        self._run = database.execute
        self._fields = [f"f{index}" for index in range(len(fields))]
        self._keys = [
            _Key(name, field.kind, _KEYS.get(field.kind, "{0}").format(name))
            for name, field in zip(self._fields, fields, strict=True)
        ] + [_Key(name, Kind.NAME, sql) for name, sql in _NAME_KEYS.items()]
        # The joins below are written in a good order, and the planner's own can be quadratic.
        self._run("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        self._load(path, fields)
        [(self._rows, self.customers)] = self._all("SELECT count(*), max(customer) + 1 FROM records")
        self._count()
        self.size = self._block()

    def common_given_names(self) -> dict[str, int]:
        return dict(self._all(f"SELECT {_GIVEN}, count(*) FROM records GROUP BY ALL HAVING count(*) >= 8"))

    def repeats(self, field: int) -> bool:
        """Whether any two customers have one value in a field."""
        return bool(self._all(f"SELECT 1 FROM keys WHERE n_f{field} > 1 LIMIT 1"))

    def pairs(self) -> Iterator[Pairs]:
        return self._fetch("pairs")

    def some_pairs(self, count: int) -> Iterator[Pairs]:
        """An even sample of the candidates."""
        return self._fetch(
            f"(FROM pairs ORDER BY (a * 48271 + b * 16807) % 1000003, a, b LIMIT {count})", "ALL"
        )

    def random_pairs(self, count: int) -> Iterator[Pairs]:
        """Pairs of any two records: nearly all are strangers."""
        a, b = (
            f"(range * range * {step} + range * {step // 7}) % 2147483647 % {self._rows}"
            for step in (48271, 69621)
        )
        return self._fetch(f"(SELECT DISTINCT {a} AS a, {b} AS b FROM range({count}))", "ALL")

    def _all(self, sql: str) -> list[Any]:
        return self._run(sql).fetchall()

    def _load(self, path: Path, fields: Sequence[Field]) -> None:
        types = ", ".join(["customer: 'INTEGER'", *(f"{name}: 'VARCHAR'" for name in self._fields)])
        # A customer with several emails or phones becomes a record for each.
        several = [
            name
            for name, field in zip(self._fields, fields, strict=True)
            if field.kind in (Kind.EMAIL, Kind.PHONE) and len(field.columns) > 1
        ]
        values = (
            f"coalesce(unnest(string_split({name}, ' ')), split_part({name}, ' ', 1)) AS {name}"
            if name in several
            else name
            for name in self._fields
        )
        self._run(
            f"CREATE TABLE records AS SELECT customer, {', '.join(values)} FROM read_csv($path, delim = '\t', "
            f"quote = '', escape = '', header = false, auto_detect = false, columns = {{{types}}})",
            {"path": "".join(f"[{char}]" if char in "*?[" else char for char in str(path))},
        )

    def _count(self) -> None:
        """For each record and key: a hash `k_`, how many customers have it `n_`, and how many people `p_`."""
        hashes = ", ".join(
            f"CASE WHEN {key.name if key.kind is not Kind.NAME else f'{_GIVEN} || {_FAMILY}'} IS NOT NULL "
            f"THEN hash({key.sql}) END AS k_{key.name}"
            for key in self._keys
        )
        person = f"hash(coalesce(left({_GIVEN}, 2), CASE WHEN {_FAMILY} IS NULL THEN customer::VARCHAR END))"
        self._run(
            f"CREATE TABLE hashes AS SELECT rowid AS r, customer, {person} AS person, {hashes} FROM records"
        )
        holders = "count(*)" if self._rows == self.customers else "count(DISTINCT customer)"
        columns, joins = [], []
        for key in self._keys:
            k, counted = f"k_{key.name}", f"counted_{key.name}"
            self._run(
                f"CREATE TABLE {counted} AS SELECT {k} AS k, {holders}::INTEGER AS n FROM hashes "
                f"WHERE {k} IS NOT NULL GROUP BY ALL HAVING n > 1"
            )
            people = f"{counted}.n"
            if key.kind in IDENTIFIERS:
                # One customer's ten accounts do not make an email a shared one.
                self._run(
                    f"CREATE TABLE people_{key.name} AS SELECT k, count(DISTINCT person)::INTEGER AS n FROM hashes "
                    f"JOIN {counted} ON k = {k} WHERE n > 2 GROUP BY k HAVING count(DISTINCT person) <= {_MOST_NAMESAKES}"
                )
                joins.append(f"LEFT JOIN people_{key.name} ON people_{key.name}.k = {k}")
                people = f"people_{key.name}.n, {people}"
            joins.append(f"LEFT JOIN {counted} ON {counted}.k = {k}")
            columns.append(f"{k}, coalesce({counted}.n, 1) AS n_{key.name}")
            if key.kind in IDENTIFIERS:
                columns.append(f"coalesce({people}, 1) AS p_{key.name}")
        self._run(f"CREATE TABLE keys AS SELECT r, {', '.join(columns)} FROM hashes {' '.join(joins)}")
        self._run("DROP TABLE hashes")

    def _block(self) -> int:
        self._run("CREATE TABLE found (a BIGINT, b BIGINT)")
        crowded = {}
        for key in self._keys:
            if key.kind not in (Kind.MIDDLE, Kind.GENERATION, Kind.GENDER, Kind.REGION):
                largest, has_larger = self._affordable(key)
                if largest > 1:
                    self._add(f"k_{key.name}", f"n_{key.name} BETWEEN 2 AND {largest}", _LARGEST_BLOCK)
                if has_larger:
                    crowded[key] = f"n_{key.name} > {largest}"
        for one, other in combinations(crowded, 2):
            if condition := _rare_together(one, other):
                both = f"hash(k_{one.name}, k_{other.name})"
                self._add(both, f"{crowded[one]} AND {crowded[other]} AND {condition}", _LARGEST_NARROW_BLOCK)
        self._run("CREATE TABLE pairs AS SELECT DISTINCT a, b FROM found; DROP TABLE found")
        return int(self._all("SELECT count(*) FROM pairs")[0][0])

    def _affordable(self, key: _Key) -> tuple[int, bool]:
        """The largest blocks of a key that the budget allows, and whether there are larger ones."""
        budget = _CHANCE_PAIRS + (2 * self._rows if key.kind in IDENTIFIERS else 0)
        largest = 1
        for size, blocks in self._all(f"SELECT n, count(*) FROM counted_{key.name} GROUP BY n ORDER BY n"):
            budget -= blocks * size * (size - 1) // 2
            if budget < 0 or size > _LARGEST_BLOCK:
                return largest, True
            largest = size
        return largest, False

    def _add(self, block: str, condition: str, largest: int) -> None:
        """Every pair of each block. In one that is too large, each record is paired with the first."""
        self._run(
            f"""
            INSERT INTO found
            WITH chosen AS MATERIALIZED (SELECT r, {block} AS block FROM keys WHERE {condition}),
            blocks AS (SELECT block, count(*) AS size, min(r) AS head FROM chosen GROUP BY ALL HAVING size > 1),
            members AS MATERIALIZED (FROM chosen JOIN blocks USING (block))
            SELECT a.r, b.r FROM (FROM members WHERE size <= {largest} OR r = head) a
            JOIN members b ON a.block = b.block AND a.r < b.r
            """
        )

    def _fetch(self, pairs: str, order: str = "") -> Iterator[Pairs]:
        width = len(self._fields)
        counts = [("p_" if key.kind in IDENTIFIERS else "n_") + key.name for key in self._keys[:width]]
        columns = [f"coalesce({side}.{name}, '')" for side in "ab" for name in self._fields]
        columns += [f"greatest(a.{count}, b.{count})" for count in counts]
        result = self._run(
            f"""
            WITH chosen AS MATERIALIZED (FROM {pairs}),
            sides AS MATERIALIZED (
                SELECT r, records.*, {", ".join(counts)} FROM records
                JOIN (FROM keys WHERE r IN (SELECT unnest([a, b]) FROM chosen)) ON r = records.rowid
            )
            SELECT a.customer, b.customer, {", ".join(columns)}
            FROM chosen JOIN sides a ON a.r = chosen.a JOIN sides b ON b.r = chosen.b
            WHERE a.customer <> b.customer {order and f"ORDER BY {order}"}
            """
        )
        while rows := result.fetchmany(_BATCH):
            a, b, *rest = zip(*rows, strict=True)
            yield Pairs(a, b, rest[:width], rest[width : 2 * width], rest[2 * width :])


def _rare_together(one: _Key, other: _Key) -> str | None:
    """The condition on which sharing both keys makes a pair a candidate, if it ever does."""
    naming = [key for key in (one, other) if key.kind in (Kind.NAME, *NAME_PARTS)]
    kinds = {one.kind, other.kind}
    if len(naming) == 2 or not (naming or Kind.BIRTH in kinds):
        return None
    if naming and naming[0].name == "name" and kinds & {*IDENTIFIERS, Kind.BIRTH, Kind.STREET}:
        return "true"
    # By chance, a record shares both with n * n / rows others.
    return f"n_{one.name}::BIGINT * n_{other.name} <= {2 * _CHANCE_PAIRS}"
