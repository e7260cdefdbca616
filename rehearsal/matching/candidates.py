"""Choosing the pairs worth comparing, in DuckDB.

Two records are candidates when they share a rare value, or two values that are rare together. What is
rare enough follows from a budget of chance pairs, so a small shop is searched almost exhaustively and a
large one at a cost that grows with its rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rehearsal.matching.kinds import CROWD, IDENTIFIERS, NAME_PARTS, PLACES, Kind
from rehearsal.matching.loading import THREADS, Key, literal
from rehearsal.matching.pairs import PairFile, count_code

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# The budgets of chance pairs for one key and for two together. A small shop can afford the larger for both.
_CHANCE_PAIRS = 4_000
_CHANCE_PAIRS_TOGETHER = 20_000
_SMALL_SHOP = 30_000
_LARGE_SHOP = 300_000
_LARGEST_BLOCK = 60
_LARGEST_NARROW_BLOCK = 12
_STRANGERS = 4_000
_TRAINING = 10_000


@dataclass(frozen=True)
class Candidates:
    customers: int
    common_given: dict[str, int]
    count: int
    pairs: PairFile
    sample: PairFile
    """An even sample of the pairs."""
    strangers: PairFile
    """Pairs of any two records: nearly all are strangers."""


class Index:
    """Works on the records of a `Loader`, and uses them up."""

    def __init__(self, database: "DuckDBPyConnection", keys: Sequence[Key]) -> None:
        self._run, self._keys = database.execute, keys
        self._holders = [
            ("p_" if key.kind in IDENTIFIERS else "n_") + key.name
            for key in keys
            if key.kind is not Kind.NAME
        ]
        self._run(f"DROP TABLE further; SET threads = {THREADS}")
        [(self._rows, self.customers)] = self._all("SELECT count(*), max(customer) + 1 FROM records")

    def candidates(self, folder: Path) -> Candidates:
        common = dict(self._all("SELECT given, count(given) AS n FROM records GROUP BY given HAVING n >= 8"))
        self._count()
        count = self._block()
        a, b = (
            f"(range * range * {n} + range * {n // 7}) % 2147483647 % {self._rows}" for n in (48271, 69621)
        )
        self._run(f"CREATE TABLE strangers AS SELECT DISTINCT {a} AS a, {b} AS b FROM range({_STRANGERS})")
        holders = ", ".join(f"{count_code(n)} AS {n}" for n in self._holders)
        self._run(
            f"""
            CREATE TABLE sides AS SELECT r, customer, record, {holders} FROM records
            JOIN (FROM keys SEMI JOIN (SELECT unnest([a, b]) AS r FROM (FROM pairs UNION ALL FROM strangers)) USING (r))
            ON r = records.rowid;
            DROP TABLE keys; DROP TABLE records
            """
        )
        sample = f"(FROM pairs ORDER BY (a * 48271 + b * 16807) % 1000003, a, b LIMIT {_TRAINING})"
        return Candidates(
            self.customers,
            common,
            count,
            self._save("pairs", folder / "pairs.tsv"),
            self._save(sample, folder / "sample.tsv", "ORDER BY ALL"),
            self._save("strangers", folder / "strangers.tsv", "ORDER BY ALL"),
        )

    def _all(self, sql: str) -> list[Any]:
        return self._run(sql).fetchall()

    def _count(self) -> None:
        """For each record and key, how many customers have it: `n_`. For a contact, how many people: `p_`."""
        holders = "count(*)" if self._rows == self.customers else "count(DISTINCT customer)"
        columns, joins = [], []
        for key in self._keys:
            k, counted = f"k_{key.name}", f"counted_{key.name}"
            query = (
                f"SELECT {k} AS k, {holders}::INTEGER AS n FROM records WHERE {k} IS NOT NULL GROUP BY ALL"
            )
            query += " HAVING n > 1"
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
            if condition := _rare_together(one, other, large=self._rows > _LARGE_SHOP):
                both = f"hash(k_{one.name}, k_{other.name})"
                self._add(both, f"{crowded[one]} AND {crowded[other]} AND {condition}", _LARGEST_NARROW_BLOCK)
        self._run("CREATE TABLE pairs AS SELECT DISTINCT a, b FROM found; DROP TABLE found")
        return int(self._all("SELECT count(*) FROM pairs")[0][0])

    def _affordable(self, key: Key) -> tuple[int, bool]:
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

    def _save(self, pairs: str, path: Path, order: str = "") -> PairFile:
        holders = ", ".join(f"chr(greatest(a.{n}, b.{n}))" for n in self._holders)
        self._run(
            f"""
            COPY (
                SELECT concat_ws(chr(9), a.customer, b.customer, concat({holders}), a.record, b.record)
                FROM sides b JOIN (
                    SELECT a.*, chosen.b AS other FROM sides a JOIN {pairs} chosen ON a.r = chosen.a
                ) a ON b.r = a.other
                WHERE a.customer <> b.customer {order}
            ) TO {literal(str(path))} (FORMAT csv, HEADER false, QUOTE '', ESCAPE '')
            """
        )
        return PairFile(path, len(self._holders))


def _rare_together(one: Key, other: Key, *, large: bool) -> str | None:
    """The condition on which sharing both keys makes a pair a candidate, if it ever does."""
    naming = [key for key in (one, other) if key.kind in (Kind.NAME, *NAME_PARTS)]
    kinds = {one.kind, other.kind}
    if len(naming) == 2 or not (naming or Kind.BIRTH in kinds):
        return None
    if large and naming and Kind.NAME not in kinds and not kinds.isdisjoint(PLACES):
        # Half a name and a place bring mostly housemates and neighbours, who are costly at this size.
        return None
    if naming and naming[0].name == "name" and kinds & {*IDENTIFIERS, Kind.BIRTH, Kind.STREET}:
        return "true"
    # By chance, a record shares both with n * n / rows others.
    return f"n_{one.name}::BIGINT * n_{other.name} <= {2 * _CHANCE_PAIRS_TOGETHER}"
