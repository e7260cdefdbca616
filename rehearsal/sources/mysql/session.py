"""One transaction on MySQL or MariaDB. Its only DDL makes and drops temporary tables, which commits nothing."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from itertools import count, takewhile

import pymysql
import sqlalchemy as sa
from pymysql.constants import ER

from rehearsal.cells import Row
from rehearsal.digests import digest
from rehearsal.shop.schema import Column, Effect, Reference, Schema, Table
from rehearsal.shop.triggers.catalogue import Catalogue
from rehearsal.sources.base import Rejected
from rehearsal.sources.base.accounting import Accounting
from rehearsal.sources.base.session import quoted, untyped_columns
from rehearsal.sources.mysql import catalogue, sql_mode, triggers
from rehearsal.sources.mysql.catalogue import MySQLDetails, backquote
from rehearsal.sources.mysql.compiler import IndexedTable
from rehearsal.sources.mysql.locks import MySQLLocks
from rehearsal.sources.mysql.packets import Packets
from rehearsal.sources.mysql.reads import MySQLReads
from rehearsal.sources.mysql.scratch import (
    SCRATCH_PRIMARY,
    MySQLScratchTables,
    with_strings_off_row,
    with_unknown_members_as_text,
)
from rehearsal.sources.mysql.values import MySQLValues, is_invalid_enum
from rehearsal.sources.mysql.writes import MySQLWrites
from rehearsal.sources.server import coercion
from rehearsal.sources.server.session import ServerSession, SessionMode

_stage_numbers = count()
_INSERT_CHARACTERS = 100_000
_MOST_KEPT_STAGES = 32
_POSITION = Column("n", "int", "integer")

# For each error of a constraint or a type: what to call it, and where its text has a name and not a value.
_REJECTIONS = {
    (1062, 1586): ("unique violation", r"for key '(?:rehearsal_scratch_\d+\.)?([^']*)'$"),
    (3819, 4025): ("check violation", r"(?i)constraint [`']([^`']*)"),
    (1048, 1364): ("not null violation", r"^\w+ '([^']*)"),
    (1264, 1265, 1292, 1300, 1366, 1406, 1411, 1416, 1441, 1690, 1977, 3140, 3141, 3643, 3854, 3988, 4079): (
        "unfit value",
        r"column (?:`[^`]*`\.)*[`']([^`']*)[`'](?: at row \d+)?\.?$",
    ),
    (1526,): ("no partition for a value", "()"),
}


class MySQLSession(ServerSession):
    values: MySQLValues
    reads: MySQLReads
    writes: MySQLWrites
    locks: MySQLLocks

    def __init__(self, connection: sa.Connection, mode: SessionMode) -> None:
        super().__init__(connection, mode)
        self.values = MySQLValues(self)
        self.reads = MySQLReads(self)
        self.writes = MySQLWrites(self)
        self.scratch_tables = MySQLScratchTables(self)
        self.locks = MySQLLocks(self)
        self.packets = Packets(self)
        self.needs_lenient_mode = False
        """Whether the next write has a value that strict mode would refuse."""
        self._kept_stages: dict[str, sa.FromClause] = {}

    @cached_property
    def details(self) -> dict[str, MySQLDetails]:
        self.schema = self.reflect()
        return self.details

    def reflect(self) -> Schema:
        schema, self.details = catalogue.reflect(self.query, self.raw.escape, self._show_create)
        return schema

    def read_fingerprint(self) -> str:
        return catalogue.fingerprint(self.query, self.raw.escape, self._show_create)

    def _show_create(self, table: str) -> str:
        """Return a table's definition. It is read as bytes, since MariaDB puts a binary default in it as it is."""
        self.raw.use_unicode = False
        try:
            definition: bytes = self.query(f"SHOW CREATE TABLE {table}")[0][1]
        finally:
            self.raw.use_unicode = True
        return definition.decode(errors="surrogateescape")

    def triggers(self) -> Catalogue:
        return triggers.catalogue(self)

    def start_accounting(self, effects: Sequence[Effect]) -> Accounting:
        # The account counts every row that a trigger writes, in any table.
        self.writes.counts_every_write = self.locks.freezes_lookups
        self.writes.accounting = triggers.MySQLAccounting(self, effects)
        return self.writes.accounting

    def table(self, table: Table) -> IndexedTable:
        details, columns = self.details[table.name], untyped_columns(table)
        if self.mode == "scratch":
            clause = IndexedTable(self.scratch_tables.ensure(table), *columns)
        else:
            clause = IndexedTable(quoted(details.name), *columns, schema=quoted(details.database))
        clause.index = self.best_index(table.name, table.key)
        return clause

    def best_index(self, table: str, columns: Sequence[str], fixed: Sequence[str] = ()) -> str | None:
        """Return the index that starts with most of these and the `fixed` columns, or None if none does.

        One that has only `fixed` columns is no use: it would be read whole for each value of the others.
        """
        best, most = None, 0
        for name, parts in self.details[table].indexes.items():
            leading = list(takewhile(lambda part: part in columns or part in fixed, parts))
            if len(leading) > most and not set(leading).isdisjoint(columns):
                best, most = name, len(leading)
        if best == "PRIMARY" and self.mode == "scratch":
            return SCRATCH_PRIMARY
        return best

    def has_index(self, table: str, columns: Sequence[str], fixed: Sequence[str] = ()) -> bool:
        return self.best_index(table, columns, fixed) is not None

    def index_statement(self, reference: Reference) -> str:
        table, details = self.schema.tables[reference.table], self.details[reference.table]
        parts = []
        for column in map(table.column, (*reference.filtered, *reference.columns)):
            length = _prefix_length(column, 32)
            parts.append(backquote(column.name) + (f"({length})" if length else ""))
        name = f"{backquote(details.database)}.{backquote(details.name)}"
        return f"ALTER TABLE {name} ADD INDEX ({', '.join(parts)})"

    @contextmanager
    def lenient_mode(self, *, when: bool) -> Iterator[None]:
        """Turn strict mode off for the block, if asked. The server may then alter a value, which the checks find."""
        if when:
            self.query(f"SET SESSION sql_mode = '{sql_mode.LENIENT}'")
        try:
            yield
        finally:
            if when:
                self.query(f"SET SESSION sql_mode = '{sql_mode.STRICT}'")

    @contextmanager
    def stage(self, columns: Sequence[Column], rows: Sequence[Row], keys: int) -> Iterator[sa.FromClause]:
        name = f"rehearsal_stage_{next(_stage_numbers)}"
        self.create_temporary(name, _stage_definition(columns, keys))
        try:
            yield self._fill_stage(name, columns, rows)
        finally:
            # If the connection is gone so is the table, and the first error is the one to report.
            with suppress(pymysql.MySQLError):
                self.query(f"DROP TEMPORARY TABLE {name}")

    def stage_for_lookup(
        self, columns: Sequence[Column], values: Sequence[Row]
    ) -> AbstractContextManager[sa.FromClause]:
        """Keep the first tables until the connection ends, since the same keys are looked for in many tables."""
        definition = _stage_definition(columns, len(columns))
        content = digest([definition, repr(values)])
        if content not in self._kept_stages:
            # Rolling a savepoint back would empty a table that was filled in it.
            if self.connection.in_nested_transaction() or len(self._kept_stages) == _MOST_KEPT_STAGES:
                return super().stage_for_lookup(columns, values)
            name = f"rehearsal_stage_{next(_stage_numbers)}"
            self.create_temporary(name, definition)
            self._kept_stages[content] = self._fill_stage(name, columns, values)
        return nullcontext(self._kept_stages[content])

    def roll_back(self) -> None:
        """End the server's transaction, which empties the staged tables."""
        self._kept_stages.clear()
        self.query("ROLLBACK")

    def _fill_stage(self, name: str, columns: Sequence[Column], rows: Sequence[Row]) -> IndexedTable:
        names = ["n", *(f"c{n}" for n in range(len(columns)))]
        enums = [(n, column) for n, column in enumerate(columns) if column.type.startswith("enum")]
        has_invalid_enum = any(is_invalid_enum(row[n], column) for n, column in enums for row in rows)
        if has_invalid_enum:
            self.needs_lenient_mode = True
        with self.lenient_mode(when=has_invalid_enum):
            self.insert_rows(name, names, [_POSITION, *columns], [(n, *row) for n, row in enumerate(rows)])
        return IndexedTable(name, *map(sa.column, names))

    def create_temporary(self, name: str, parts: Sequence[str], options: str = "") -> None:
        """Create a temporary table of these columns and keys, even if they are too wide for an ordinary row."""

        def create(parts: Sequence[str]) -> None:
            definition = f"({', '.join(parts)}) ENGINE=InnoDB ROW_FORMAT=DYNAMIC {options}"
            self.query(f"CREATE TEMPORARY TABLE IF NOT EXISTS {name} {definition}")

        parts = list(map(with_unknown_members_as_text, parts))
        try:
            create(parts)
        except pymysql.MySQLError as error:
            if error.args[0] != ER.TOO_BIG_ROWSIZE:
                raise
            # The shop's table may have been made this way. MySQL lets only an administrator do it.
            with suppress(pymysql.OperationalError):
                self.query("SET SESSION innodb_strict_mode = 0")
            create(with_strings_off_row(parts))

    def insert_rows(
        self, table: str, names: Sequence[str], columns: Sequence[Column], rows: Sequence[Row]
    ) -> None:
        """Fill a temporary table, in statements that fit a packet. The driver's own batching misreads odd names."""
        start = f"INSERT INTO {table} ({', '.join(map(backquote, names))}) VALUES "
        batch, size = [], 0
        try:
            for n, row in enumerate(rows, 1):
                batch.append(f"({', '.join(map(self.values.escape, row, columns))})")
                size += len(batch[-1])
                if size > _INSERT_CHARACTERS or n == len(rows):
                    self.query(start + ", ".join(batch))
                    batch, size = [], 0
        except pymysql.MySQLError as error:
            if rejected := self.as_rejection(error):
                raise rejected from None
            raise

    def as_rejection(self, error: Exception) -> Rejected | None:
        cause = getattr(error, "orig", error)
        if isinstance(cause, Rejected):
            return cause
        if not isinstance(cause, pymysql.MySQLError) or len(cause.args) < 2:
            return None
        code, text, *_ = cause.args
        for codes, (fault, pattern) in _REJECTIONS.items():
            if code in codes:
                name = re.search(pattern, text.replace(SCRATCH_PRIMARY, "PRIMARY"))
                return Rejected(f"{fault} of {name[1]}" if name and name[1] else fault, unique=1062 in codes)
        return None


def _stage_definition(columns: Sequence[Column], keys: int) -> list[str]:
    """Return the columns and the index of a staging table, as CREATE TABLE takes them."""
    parts = ["n INT PRIMARY KEY"]
    for n, column in enumerate(columns):
        collation = f" COLLATE {column.collation}" if column.collation else ""
        parts.append(f"`c{n}` {column.type}{collation} NULL DEFAULT NULL")
    if keys and (index := _stage_index(columns[0])):
        parts.append(index)
    return parts


def _stage_index(column: Column) -> str | None:
    """Return an index on the first staged column, if its type allows one. The real table may have none."""
    if column.kind not in ("text", "binary"):
        return None if column.type == "json" else "KEY (`c0`)"
    length = _prefix_length(column, 60)
    return f"KEY (`c0`({length}))" if length else None


def _prefix_length(column: Column, most: int) -> int | None:
    """Return how much of a string column to index, or None for any other column."""
    if column.kind in ("text", "binary") and re.search("char|text|binary|blob", column.type):
        return min([*coercion.modifiers(column.type), most])
    return None
