"""Choosing the pairs worth comparing, in DuckDB.

Two records are candidates when they share a rare value, or two values that are rare together. What is
rare enough follows from a budget of chance pairs, so a small shop is searched almost exhaustively and a
large one at a cost that grows with its rows.
"""

import errno
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rehearsal.matching.kinds import CROWD, IDENTIFIERS, NAME_PARTS, Field, Kind

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# The budgets of chance pairs for one key and for two together. A small shop can afford the larger for both.
_CHANCE_PAIRS = 4_000
_CHANCE_PAIRS_TOGETHER = 20_000
_SMALL_SHOP = 30_000
_LARGEST_BLOCK = 60
_LARGEST_NARROW_BLOCK = 12
_BATCH = 1_000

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
    records_a: Sequence[str]
    """The fields, with tabs between them."""
    records_b: Sequence[str]
    holders: Sequence[Sequence[int]]
    """For each field, how many customers have the commoner of the two values."""


@dataclass(frozen=True)
class _Key:
    name: str
    kind: Kind
    sql: str


@contextmanager
def engine(folder: Path) -> Iterator["DuckDBPyConnection"]:
    """A database in memory, sized for the files in `folder`. Raises OSError when it runs out of room."""
    import duckdb

    size = sum(path.stat().st_size for path in folder.iterdir())
    settings: dict[str, Any] = {
        # Beyond this it spills to the folder. Each thread needs buffers of its own.
        "memory_limit": f"{max(500, 4 * size // 10**6)}MB",
        "temp_directory": str(folder),
        "threads": min(4, os.cpu_count() or 1),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    try:
        with duckdb.connect(config=settings) as database:
            database.execute("SET enable_progress_bar = false")
            yield database
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise OSError(errno.ENOSPC, str(error).partition("\n")[0]) from error


class Index:
    """Normalised records, from tab-separated files: a customer's number, then a value for each field."""

    def __init__(
        self, database: "DuckDBPyConnection", fields: Sequence[Field], own: Path, further: Path
    ) -> None:
        """`own` has a line for each customer. A line of `further` is another address or phone of one."""
        self._run = database.execute
        self._fields = {f"f{index}": field for index, field in enumerate(fields)}
        self._keys = [
            _Key(name, field.kind, _KEYS.get(field.kind, "{0}").format(name))
            for name, field in self._fields.items()
        ] + [_Key(name, Kind.NAME, sql) for name, sql in _NAME_KEYS.items()]
        # The joins below are written in a good order, and the planner's own can be quadratic.
        self._run("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        self._load(own, further)
        [(self._rows, self.customers)] = self._all("SELECT count(*), max(customer) + 1 FROM records")
        self._count()
        self.size = self._block()

    def common_given_names(self) -> dict[str, int]:
        return dict(self._all("SELECT given, count(*) FROM records GROUP BY ALL HAVING count(*) >= 8"))

    def pairs(self) -> Iterator[Pairs]:
        return self._fetch("pairs")

    def some_pairs(self, count: int) -> Iterator[Pairs]:
        """An even sample of the candidates."""
        sample = f"(FROM pairs ORDER BY (a * 48271 + b * 16807) % 1000003, a, b LIMIT {count})"
        return self._fetch(sample, "ORDER BY ALL")

    def random_pairs(self, count: int) -> Iterator[Pairs]:
        """Pairs of any two records: nearly all are strangers."""
        a, b = (
            f"(range * range * {n} + range * {n // 7}) % 2147483647 % {self._rows}" for n in (48271, 69621)
        )
        return self._fetch(f"(SELECT DISTINCT {a} AS a, {b} AS b FROM range({count}))", "ORDER BY ALL")

    def _all(self, sql: str) -> list[Any]:
        return self._run(sql).fetchall()

    def _load(self, own: Path, further: Path) -> None:
        """Each record whole, and a hash `k_` of each of its keys."""
        source = self._file(own)
        if further.stat().st_size:
            source = self._completed(source, self._file(further))
        # A customer with several emails or phones becomes a record for each.
        values = (
            f"coalesce(unnest(coalesce(string_split({name}, ' '), [NULL])), split_part({name}, ' ', 1)) AS {name}"
            if field.several
            else name
            for name, field in self._fields.items()
        )
        hashes = (
            f"CASE WHEN {f'{_GIVEN} IS NOT NULL AND {_FAMILY}' if key.kind is Kind.NAME else key.name} IS NOT NULL "
            f"THEN (hash({key.sql}) >> 32)::UINTEGER END AS k_{key.name}"
            for key in self._keys
        )
        self._run(
            f"""
            CREATE TABLE records AS
            SELECT customer, {_GIVEN} AS given, concat({", chr(9), ".join(self._fields)}) AS record, {", ".join(hashes)}
            FROM (SELECT customer, {", ".join(values)} FROM {source})
            """
        )

    def _file(self, path: Path) -> str:
        types = ", ".join(["customer: 'INTEGER'", *(f"{name}: 'VARCHAR'" for name in self._fields)])
        pattern = re.sub(r"[*?[]", r"[\g<0>]", str(path)).replace("'", "''")
        return (
            f"read_csv('{pattern}', delim = '\t', quote = '', escape = '', header = false, auto_detect = false, "
            f"hive_partitioning = false, buffer_size = 4000000, columns = {{{types}}})"
        )

    def _completed(self, own: str, further: str) -> str:
        """Each further line filled in from its customer's own, which stays too unless it adds nothing."""
        filled = ", ".join(f"coalesce(f.{name}, o.{name}) AS {name}" for name in self._fields)
        hidden = " OR ".join(f"f.{name} <> o.{name}" for name in self._fields)
        self._run(
            f"CREATE TABLE joined AS SELECT o.customer, {filled}, ({hidden}) AS hides "
            f"FROM {own} o LEFT JOIN {further} f ON o.customer = f.customer"
        )
        return (
            f"(SELECT * EXCLUDE (hides) FROM joined UNION ALL "
            f"FROM {own} WHERE customer IN (SELECT customer FROM joined WHERE hides) ORDER BY ALL)"
        )

    def _count(self) -> None:
        """For each record and key, how many customers have it: `n_`. For a contact, how many people: `p_`."""
        self._run("DROP TABLE IF EXISTS joined")
        holders = "count(*)" if self._rows == self.customers else "count(DISTINCT customer)"
        columns, joins = [], []
        for key in self._keys:
            k, counted = f"k_{key.name}", f"counted_{key.name}"
            query = f"SELECT {k} AS k, {holders}::INTEGER AS n FROM records WHERE {k} IS NOT NULL GROUP BY ALL HAVING n > 1"
            if key.kind in IDENTIFIERS:
                # One customer's ten accounts do not make an email a shared one.
                query = f"""
                    WITH counts AS MATERIALIZED ({query}),
                    people AS (
                        SELECT k, count(DISTINCT coalesce(left(given, 2), customer::VARCHAR))::INTEGER AS p
                        FROM records JOIN (FROM counts WHERE n > 2) ON k = {k} GROUP BY k HAVING p <= {CROWD}
                    )
                    SELECT k, n, coalesce(p, n) AS p FROM counts LEFT JOIN people USING (k)
                """
                columns.append(f"coalesce({counted}.p, 1) AS p_{key.name}")
            self._run(f"CREATE TABLE {counted} AS {query}")
            joins.append(f"LEFT JOIN {counted} ON {counted}.k = {k}")
            columns.append(f"{k}, coalesce({counted}.n, 1) AS n_{key.name}")
        self._run(
            f"CREATE TABLE keys AS SELECT records.rowid AS r, {', '.join(columns)} FROM records {' '.join(joins)}"
        )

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
        budget = _CHANCE_PAIRS_TOGETHER if self._rows <= _SMALL_SHOP else _CHANCE_PAIRS
        if key.kind in IDENTIFIERS:
            budget += 2 * self._rows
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
        counts = [
            ("p_" if key.kind in IDENTIFIERS else "n_") + key.name for key in self._keys[: len(self._fields)]
        ]
        result = self._run(
            f"""
            WITH chosen AS MATERIALIZED (FROM {pairs}),
            sides AS MATERIALIZED (
                SELECT r, customer, record, {", ".join(counts)} FROM records
                JOIN (FROM keys WHERE r IN (SELECT unnest([a, b]) FROM chosen)) ON r = records.rowid
            )
            SELECT a.customer, b.customer, a.record, b.record, {", ".join(f"greatest(a.{n}, b.{n})" for n in counts)}
            FROM chosen JOIN sides a ON a.r = chosen.a JOIN sides b ON b.r = chosen.b
            WHERE a.customer <> b.customer {order}
            """
        )
        while rows := result.fetchmany(_BATCH):
            customers_a, customers_b, records_a, records_b, *holders = zip(*rows, strict=True)
            yield Pairs(customers_a, customers_b, records_a, records_b, holders)


def _rare_together(one: _Key, other: _Key) -> str | None:
    """The condition on which sharing both keys makes a pair a candidate, if it ever does."""
    naming = [key for key in (one, other) if key.kind in (Kind.NAME, *NAME_PARTS)]
    kinds = {one.kind, other.kind}
    if len(naming) == 2 or not (naming or Kind.BIRTH in kinds):
        return None
    if naming and naming[0].name == "name" and kinds & {*IDENTIFIERS, Kind.BIRTH, Kind.STREET}:
        return "true"
    # By chance, a record shares both with n * n / rows others.
    return f"n_{one.name}::BIGINT * n_{other.name} <= {2 * _CHANCE_PAIRS_TOGETHER}"
