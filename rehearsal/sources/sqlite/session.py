"""One transaction on a SQLite file."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.shop.schema import Column, Effect, Schema, Table
from rehearsal.shop.shop import Shop
from rehearsal.shop.triggers.catalogue import Catalogue
from rehearsal.sources.base.accounting import Accounting
from rehearsal.sources.base.session import Session, double_quote, quoted, untyped_columns
from rehearsal.sources.sqlite import catalogue, triggers
from rehearsal.sources.sqlite.reads import SQLiteReads
from rehearsal.sources.sqlite.values import SQLiteValues, bindable, is_invalid_text
from rehearsal.sources.sqlite.writes import SQLiteWrites

_VALUES_IN_A_STATEMENT = 900


class SQLiteSession(Session):
    database = "main"
    """The one of the connection's databases whose tables it reads and writes."""

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self.raw = cast(sqlite3.Connection, connection.connection.driver_connection)
        self.values = SQLiteValues(self)
        self.reads = SQLiteReads(self)
        self.writes = SQLiteWrites(self)
        self.rowids: dict[str, str | None] = {}
        """For each table, a name that reaches its rowid, if it has one."""
        self._open_stages = 0

    def reflect(self) -> Schema:
        schema, self.rowids = catalogue.reflect(self.raw)
        return schema

    def triggers(self) -> Catalogue:
        return triggers.catalogue(self)

    def start_accounting(self, effects: Sequence[Effect]) -> Accounting:
        self.writes.expect_triggers()
        return triggers.SQLiteAccounting(self, effects)

    def table(self, table: Table) -> sa.TableClause:
        return sa.table(quoted(table.name), *untyped_columns(table), schema=self.database)

    def start_locking(self, shop: Shop) -> None:
        """Do nothing: a writing session has locked the whole file already."""

    @contextmanager
    def stage(self, columns: Sequence[Column], rows: Sequence[Row], keys: int) -> Iterator[sa.FromClause]:
        self._open_stages += 1
        name = f"rehearsal_stage_{self._open_stages}"
        names = [f"c{n}" for n in range(len(columns))]
        typed_keys = [
            f"c{n} {column.type} COLLATE {double_quote(column.collation or 'BINARY')}"
            for n, column in enumerate(columns[:keys])
        ]
        definitions = ", ".join(typed_keys + names[keys:])
        # An error leaves the table behind.
        self.raw.execute(f"DROP TABLE IF EXISTS temp.{name}")
        self.raw.execute(f"CREATE TEMP TABLE {name} (n INTEGER PRIMARY KEY, {definitions})")
        self._fill(name, len(columns), rows)
        if keys:
            self.raw.execute(f"CREATE INDEX temp.{name}_keys ON {name} ({', '.join(names[:keys])})")
            # Without statistics the planner takes this table for a large one, and scans the other.
            self.raw.execute(f"ANALYZE temp.{name}")
        yield sa.table(name, *map(sa.column, ["n", *names]), schema="temp")
        self.raw.execute(f"DROP TABLE temp.{name}")
        self._open_stages -= 1

    def _fill(self, name: str, width: int, rows: Sequence[Row]) -> None:
        """Insert numbered rows into a staging table: many at a time, or one by one if some text is not UTF-8."""
        insert = f"INSERT OR REPLACE INTO temp.{name} VALUES "
        step = max(1, _VALUES_IN_A_STATEMENT // (width + 1))
        try:
            for start in range(0, len(rows), step):
                batch = rows[start : start + step]
                cells = [cell for n, row in enumerate(batch, start) for cell in (n, *row)]
                self.raw.execute(insert + ", ".join([f"(?{', ?' * width})"] * len(batch)), cells)
        except UnicodeEncodeError:
            for n, row in enumerate(rows):
                marks = ("CAST(? AS TEXT)" if is_invalid_text(value) else "?" for value in row)
                self.raw.execute(f"{insert}(?, {', '.join(marks)})", (n, *map(bindable, row)))
