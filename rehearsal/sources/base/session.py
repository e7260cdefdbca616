"""One transaction on a source."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.shop.schema import Column, Effect, Schema, Table
from rehearsal.shop.shop import Shop
from rehearsal.shop.triggers.catalogue import Catalogue
from rehearsal.sources.base.accounting import Accounting
from rehearsal.sources.base.reads import Reads
from rehearsal.sources.base.values import Values
from rehearsal.sources.base.writes import Writes


class Session(ABC):
    """One transaction, and the tables that it sees. It is rolled back unless `commit` is called."""

    values: Values
    reads: Reads
    writes: Writes

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.locked_at = time.perf_counter()
        """When a writing session took its first lock on the shop."""

    @cached_property
    def schema(self) -> Schema:
        """The schema as it was when first asked for."""
        return self.reflect()

    @abstractmethod
    def reflect(self) -> Schema:
        """Read the schema from the database's catalogue."""

    @abstractmethod
    def table(self, table: Table) -> sa.TableClause:
        """Return the table for use in a statement. It is untyped, so that SQLAlchemy converts no value."""

    def table_with(self, table: Table, hidden: Sequence[Column]) -> sa.TableClause:
        """Return the table with some of its hidden columns too, such as the rowid."""
        clause = self.table(table)
        for column in hidden:
            clause.append_column(sa.column(column.name))
        return clause

    @abstractmethod
    def stage(
        self, columns: Sequence[Column], rows: Sequence[Row], keys: int
    ) -> AbstractContextManager[sa.FromClause]:
        """Put `rows` in a temporary table that a statement can join.

        Its columns are `n`, the row's position, then `c0`, `c1` and so on. The first `keys` of those are indexed.
        """

    @abstractmethod
    def start_locking(self, shop: Shop) -> None:
        """Make later lookups lock what they find. Call it before the lookups that a write relies on."""

    @abstractmethod
    def triggers(self) -> Catalogue:
        """Read the triggers as they are now, with all that they can call or write."""

    @abstractmethod
    def start_accounting(self, effects: Sequence[Effect]) -> Accounting:
        """Let these triggers work during this locking session's writes, and return what accounts for that."""

    @contextmanager
    def savepoint(self, *, keep: bool) -> Iterator[None]:
        """Undo the block's writes if it raises, and in any case unless `keep`."""
        with self.connection.begin_nested() as nested:
            yield
            if not keep:
                nested.rollback()

    def commit(self) -> None:
        """Commit, or raise the code `outcome_unknown` if it cannot be told whether that happened."""
        self.connection.commit()


def quoted(name: str) -> sa.quoted_name:
    """Return a name that SQLAlchemy always quotes."""
    return sa.quoted_name(name, quote=True)


def untyped_columns(table: Table) -> list[sa.ColumnClause[object]]:
    """Return the table's columns, without the types by which SQLAlchemy would convert their values."""
    return [sa.column(quoted(name)) for name in table.names]


def double_quote(name: str) -> str:
    """Quote a name as standard SQL does, for a statement that is written as text."""
    return '"' + name.replace('"', '""') + '"'
