"""One transaction on a server, on the real tables or on scratch copies of them."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any, Literal, Self

import sqlalchemy as sa
from sqlalchemy.sql import visitors

from rehearsal.cells import Row
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.shop.schema import Column, Reference
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Rejected, Session
from rehearsal.sources.server import failures
from rehearsal.sources.server.locks import Locks
from rehearsal.sources.server.reads import ServerReads
from rehearsal.sources.server.scratch import ScratchTables
from rehearsal.sources.server.values import ServerValues
from rehearsal.sources.server.writes import ServerWrites

SessionMode = Literal["read", "scratch", "lock"]
"""Whether a session reads the real tables, works on scratch copies, or locks and writes the real tables."""


class ServerSession(Session):
    """A session with two more parts: its scratch tables and its locks."""

    values: ServerValues
    reads: ServerReads
    writes: ServerWrites
    scratch_tables: ScratchTables
    locks: Locks

    def __init__(self, connection: sa.Connection, mode: SessionMode) -> None:
        super().__init__(connection)
        self.raw: Any = connection.connection.driver_connection
        self.mode = mode

    @cached_property
    def on_real_tables(self) -> Self:
        """A session that reads the real tables, in this same transaction and with the same catalogue."""
        real = type(self)(self.connection, "read")
        real.schema, real.details = self.schema, self.details
        return real

    @cached_property
    @abstractmethod
    def details(self) -> Mapping[str, Any]:
        """For each table, what the catalogue says beyond the `Schema`."""

    def read_fingerprint(self) -> str:
        """Return the fingerprint of the schema as it is now."""
        return self.reflect().fingerprint

    def stage_for_lookup(
        self, columns: Sequence[Column], values: Sequence[Row]
    ) -> AbstractContextManager[sa.FromClause]:
        """Do `stage` for the values of a lookup, which later lookups may repeat in other tables."""
        return self.stage(columns, values, len(columns))

    def query(self, sql: str) -> list[Any]:
        """Run SQL that has no parameters, so that a % in a name is only a %, and return any rows."""
        with self.raw.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []

    @contextmanager
    def working_on(self, table: str) -> Iterator[None]:
        """Have a server's error in the block name this table. Only SQL that is written as text needs it."""
        try:
            yield
        except (sa.exc.DBAPIError, self.connection.dialect.loaded_dbapi.Error) as error:
            failures.note_tables(getattr(error, "orig", error), [table])
            raise

    def note_statement_tables(self, failure: sa.engine.ExceptionContext) -> None:
        """Have the error of a Core statement name the shop's tables in it, or those that they are copies of."""
        statement = getattr(failure.execution_context, "invoked_statement", None)
        if statement is None:
            return
        originals = {self.scratch_tables.name_for(name): name for name in self.scratch_tables.originals}
        names = [part.name for part in visitors.iterate(statement) if isinstance(part, sa.TableClause)]
        failures.note_tables(
            failure.original_exception,
            (originals.get(name, name) for name in names if not name.startswith("rehearsal_stage_")),
        )

    @abstractmethod
    def has_index(self, table: str, columns: Sequence[str], fixed: Sequence[str] = ()) -> bool:
        """Return whether an index finds rows by one of these columns, in a query that also gives the `fixed` ones."""

    @abstractmethod
    def index_statement(self, reference: Reference) -> str:
        """Return the statement by which the shop's owner could make an index for a reference."""

    @abstractmethod
    def as_rejection(self, error: Exception) -> Rejected | None:
        """Return the error without its values if a constraint or a column's type caused it, and else None."""

    def start_locking(self, shop: Shop) -> None:
        if self.mode == "lock":
            self.locks.start(shop)

    @contextmanager
    def savepoint(self, *, keep: bool) -> Iterator[None]:
        created, after_run = set(self.scratch_tables.created), self.writes.after_run
        if not keep:
            self.writes.after_run = None
        try:
            with super().savepoint(keep=keep):
                yield
        finally:
            # A rollback may have taken new tables with it.
            self.scratch_tables.created = created
            self.writes.after_run = after_run

    def commit(self) -> None:
        if self.mode != "lock":
            raise RuntimeError("only a locking session can commit")
        try:
            super().commit()
        except sa.exc.DBAPIError:
            raise RehearsalError(
                "outcome_unknown",
                "The server did not confirm the commit, so the plan may or may not have been applied.",
                NextStep("recover_commit"),
            ) from None
