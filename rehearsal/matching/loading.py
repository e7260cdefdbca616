"""Normalised records in DuckDB, each with a hash of every key that it can be found by."""

import errno
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rehearsal.matching.kinds import Field, Kind

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Each thread needs buffers of its own.
THREADS = min(4, os.cpu_count() or 1)

# The part of a value that survives its usual variations.
_KEYS = {
    Kind.PHONE: "right({0}, 8)",
    Kind.EMAIL: (
        "replace(CASE WHEN contains({0}, '+') THEN regexp_replace({0}, '\\+[^@]*', '') ELSE {0} END, '.', '')"
    ),
    Kind.BIRTH: "left({0}, 4) || least({0}[5:6], {0}[7:]) || greatest({0}[5:6], {0}[7:])",
    Kind.STREET: "regexp_extract({0}, '[0-9]+') || regexp_extract({0}, '[a-z]{{4}}')",
}
_NAME_KEYS = {
    "name": "least(f0, f2) || ' ' || greatest(f0, f2)",
    "initial": "left(f0, 1) || ' ' || f2",
    "stub": "least(left(f0, 2), left(f2, 2)) || greatest(left(f0, 2), left(f2, 2))",
}


@dataclass(frozen=True)
class Key:
    name: str
    kind: Kind
    sql: str


@contextmanager
def engine(folder: Path) -> Iterator["DuckDBPyConnection"]:
    """A database in memory that spills to `folder`. Raises OSError when it runs out of room."""
    import duckdb

    settings: dict[str, Any] = {
        "temp_directory": str(folder),
        "threads": THREADS,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    try:
        with duckdb.connect(config=settings) as database:
            database.execute("SET enable_progress_bar = false")
            # The joins are written in a good order, and the planner's own can be quadratic.
            database.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
            yield database
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise OSError(errno.ENOSPC, str(error).partition("\n")[0]) from error


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Loader:
    """Fills the table `records`: the customer, its given name, the whole record, and a `k_` for each key.

    It reads chunks: tab-separated files of a customer's number and then a value for each field.
    """

    def __init__(self, database: "DuckDBPyConnection", fields: Sequence[Field]) -> None:
        self._run = database.execute
        self._fields = {f"f{index}": field for index, field in enumerate(fields)}
        self.keys = [
            Key(name, field.kind, _KEYS.get(field.kind, "{0}").format(name))
            for name, field in self._fields.items()
        ] + [Key(name, Kind.NAME, sql) for name, sql in _NAME_KEYS.items()]
        """One for each field, and then those of the whole name."""
        self._run(f"CREATE TABLE further (customer INTEGER, {' VARCHAR, '.join(self._fields)} VARCHAR)")
        self._run(f"CREATE TABLE records AS {self._records('further')}")
        # The caller keeps one core busy with the next chunk.
        self._run(f"SET threads = {max(1, THREADS - 1)}")
        self._has_further = False
        self._bytes = 0

    def add_further(self, chunk: Path) -> None:
        """Other addresses and phones of customers that are still to be added."""
        self._has_further = True
        self._run(f"INSERT INTO further FROM {self._rows(chunk)}")
        chunk.unlink()

    def add(self, chunk: Path) -> None:
        rows = self._rows(chunk)
        self._run(
            f"INSERT INTO records {self._records(self._completed(rows) if self._has_further else rows)}"
        )
        chunk.unlink()

    def _rows(self, chunk: Path) -> str:
        self._bytes += chunk.stat().st_size
        self._run(f"SET memory_limit = '{max(500, 4 * self._bytes // 10**6)}MB'")
        types = ", ".join(["customer: 'INTEGER'", *(f"{name}: 'VARCHAR'" for name in self._fields)])
        pattern = literal(re.sub(r"[*?[]", r"[\g<0>]", str(chunk)))
        return (
            f"read_csv({pattern}, delim = '\t', quote = '', escape = '', header = false, auto_detect = false, "
            f"hive_partitioning = false, buffer_size = 2100000, columns = {{{types}}})"
        )

    def _completed(self, own: str) -> str:
        """Each further row filled in from its customer's own, which stays too unless it adds nothing."""
        filled = ", ".join(f"coalesce(f.{name}, o.{name}) AS {name}" for name in self._fields)
        hidden = " OR ".join(f"f.{name} <> o.{name}" for name in self._fields)
        return f"""(
            WITH own AS MATERIALIZED (FROM {own}),
            joined AS MATERIALIZED (
                SELECT o.customer, {filled}, ({hidden}) AS hides
                FROM further f RIGHT JOIN own o ON o.customer = f.customer
            )
            SELECT * EXCLUDE (hides) FROM joined
            UNION ALL FROM own WHERE customer IN (SELECT customer FROM joined WHERE hides) ORDER BY ALL
        )"""

    def _records(self, source: str) -> str:
        # A customer with several emails or phones becomes a record for each.
        values = (
            f"coalesce(unnest(coalesce(string_split({name}, ' '), [NULL])), split_part({name}, ' ', 1)) AS {name}"
            if field.several
            else name
            for name, field in self._fields.items()
        )
        hashes = (
            f"CASE WHEN {'f0 IS NOT NULL AND f2' if key.kind is Kind.NAME else key.name} IS NOT NULL "
            f"THEN (hash({key.sql}) >> 32)::UINTEGER END AS k_{key.name}"
            for key in self.keys
        )
        record = f"concat({', chr(9), '.join(self._fields)})"
        return (
            f"SELECT customer, f0 AS given, {record} AS record, {', '.join(hashes)} "
            f"FROM (SELECT customer, {', '.join(values)} FROM {source})"
        )
