"""One transaction on PostgreSQL."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile

import psycopg
import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.shop.schema import Column, Effect, Reference, Schema, Table
from rehearsal.shop.triggers.catalogue import Catalogue
from rehearsal.sources.base import Rejected
from rehearsal.sources.base.accounting import Accounting
from rehearsal.sources.base.session import double_quote, quoted, untyped_columns
from rehearsal.sources.postgresql import catalogue, sql_ascii, triggers
from rehearsal.sources.postgresql.catalogue import PostgreSQLDetails
from rehearsal.sources.postgresql.compiler import OnlyTable
from rehearsal.sources.postgresql.locks import PostgreSQLLocks
from rehearsal.sources.postgresql.reads import PostgreSQLReads
from rehearsal.sources.postgresql.scratch import PostgreSQLScratchTables
from rehearsal.sources.postgresql.values import PostgreSQLValues, from_text, text_array
from rehearsal.sources.postgresql.writes import PostgreSQLWrites
from rehearsal.sources.server import failures
from rehearsal.sources.server.session import ServerSession, SessionMode
from rehearsal.sources.server.sql import Sql

# Data exceptions, constraint violations, and a write to a generated column.
_REJECTIONS = ("22", "23", "428C9")
_UNIQUE_VIOLATIONS = ("23505", "23P01")

_EXCLUSIVELY_LOCKED = """
SELECT c.oid::regclass::text FROM pg_locks l JOIN pg_class c ON c.oid = l.relation
WHERE l.mode = 'AccessExclusiveLock' AND c.relkind IN ('r', 'p', 'v', 'm') AND c.relpersistence <> 't'
    AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database()) ORDER BY 1
"""


class PostgreSQLSession(ServerSession):
    writes: PostgreSQLWrites
    scratch_tables: PostgreSQLScratchTables

    def __init__(self, connection: sa.Connection, mode: SessionMode) -> None:
        super().__init__(connection, mode)
        self.values = PostgreSQLValues(self)
        self.reads = PostgreSQLReads(self)
        self.writes = PostgreSQLWrites(self)
        self.scratch_tables = PostgreSQLScratchTables(self)
        self.locks = PostgreSQLLocks(self)

    @cached_property
    def details(self) -> dict[str, PostgreSQLDetails]:
        self.schema = self.reflect()
        return self.details

    def reflect(self) -> Schema:
        try:
            schema, self.details = catalogue.reflect(self.query)
        except (psycopg.errors.LockNotAvailable, psycopg.errors.QueryCanceled) as error:
            # Reading a definition waits for whoever is changing it, and the error does not say whose it was.
            self.raw.rollback()
            failures.note_tables(error, (name for (name,) in self.query(_EXCLUSIVELY_LOCKED)))
            raise
        if sql_ascii.is_used_by(self.raw):
            sql_ascii.require_readable_names(schema)
        return schema

    def triggers(self) -> Catalogue:
        return triggers.catalogue(self)

    def start_accounting(self, effects: Sequence[Effect]) -> Accounting:
        self.writes.expect_triggers()
        return triggers.PostgreSQLAccounting(self, effects)

    def table(self, table: Table) -> sa.TableClause:
        columns = untyped_columns(table)
        if self.mode == "scratch":
            return sa.table(self.scratch_tables.ensure(table), *columns, schema="pg_temp")
        details = self.details[table.name]
        kind = OnlyTable if details.inherited else sa.TableClause
        return kind(quoted(details.name), *columns, schema=quoted(details.schema))

    def table_name(self, clause: sa.TableClause) -> str:
        """Return the name, as the `Schema` has it, of a table that `table` returned."""
        if self.mode == "scratch":
            return self.scratch_tables.original_names(clause.name, "")[0]
        place = (clause.schema, clause.name)
        return next(name for name, details in self.details.items() if (details.schema, details.name) == place)

    @contextmanager
    def stage(self, columns: Sequence[Column], rows: Sequence[Row], keys: int) -> Iterator[sa.FromClause]:
        """Send the rows as arrays, which need no privilege and leave nothing in the catalogue."""
        names = [f"c{n}" for n in range(len(columns))]
        arrays = [text_array([row[n] for row in rows]) for n in range(len(columns))]
        texts = sa.func.unnest(*arrays).table_valued(*names, with_ordinality="place").render_derived()
        typed = [from_text(texts.c[name], c).label(name) for name, c in zip(names, columns, strict=True)]
        yield sa.select(Sql(texts.c.place, " - 1").label("n"), *typed).select_from(texts).subquery()

    def has_index(self, table: str, columns: Sequence[str], fixed: Sequence[str] = ()) -> bool:
        return any(
            not set(columns).isdisjoint(takewhile(lambda part: part in columns or part in fixed, parts))
            for parts in self.details[table].indexed
        )

    def index_statement(self, reference: Reference) -> str:
        column = self.schema.tables[reference.table].column(reference.columns[0])
        # A B-tree would make the shop's writes of long texts fail.
        method = " USING hash" if column.kind == "text" else ""
        name = self.details[reference.table].full_name
        return f"CREATE INDEX CONCURRENTLY ON {name}{method} ({double_quote(column.name)})"

    def as_rejection(self, error: Exception) -> Rejected | None:
        cause = getattr(error, "orig", error)
        if not isinstance(cause, psycopg.Error) or not (cause.sqlstate or "").startswith(_REJECTIONS):
            return None
        about = cause.diag
        table, name = self.scratch_tables.original_names(
            about.table_name or "", about.constraint_name or about.column_name or ""
        )
        message = error_name(cause)
        if name:
            message += f" of {name}"
        if table:
            message += f" in {table}"
        return Rejected(message, unique=cause.sqlstate in _UNIQUE_VIOLATIONS)


def error_name(error: psycopg.Error) -> str:
    """Return the kind of an error in words, as "unique violation" for the class UniqueViolation."""
    return re.sub(r"(?<=.)([A-Z])", r" \1", type(error).__name__).lower()
