"""Reading from MySQL or MariaDB."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.shop.schema import Column, Reference, Table
from rehearsal.sources.base import Expression
from rehearsal.sources.mysql.catalogue import backquote
from rehearsal.sources.mysql.compiler import IndexedTable
from rehearsal.sources.mysql.values import printed
from rehearsal.sources.server.locks import RowLock
from rehearsal.sources.server.reads import ServerReads
from rehearsal.sources.server.sql import Sql

if TYPE_CHECKING:
    from rehearsal.sources.mysql.session import MySQLSession

_LOCK_CLAUSES: dict[RowLock, str] = {"none": "", "share": "LOCK IN SHARE MODE", "update": "FOR UPDATE"}
_PLAIN_KEY = re.compile("[0-9A-Za-z-]+")
"""A key that is written alike in every character set."""
_MOST_LISTED = 999
"""MariaDB turns a longer list into a subquery, and chooses how to join it."""

CONTENT_HASH = Column("rehearsal_content_hash", "binary(28)", "binary")
"""A hidden column that is equal for the copies of one row, and for no others."""


class MySQLReads(ServerReads):
    session: "MySQLSession"

    def join_staged(
        self,
        query: sa.Select[Any],
        staged: sa.FromClause,
        clause: sa.TableClause,
        on: Expression,
        reference: Reference,
        lock: RowLock,
    ) -> sa.Select[Any]:
        assert isinstance(clause, IndexedTable)
        clause.index = self._index_for(reference)
        if not clause.index:
            clause.filter_index = self.session.best_index(reference.table, reference.filtered)
        return query.select_from(staged.join(clause, on)).suffix_with(_LOCK_CLAUSES[lock])

    def narrowing(
        self, reference: Reference, clause: sa.FromClause, columns: Sequence[Column], values: Sequence[Row]
    ) -> list[Expression]:
        """List plain keys that have no index. Testing a row against a list costs far less than joining it."""
        column = self.session.schema.tables[reference.table].column(reference.columns[0])
        keys = dict.fromkeys(value[0] for value in values)
        if self._index_for(reference) or column != columns[0] or len(keys) > _MOST_LISTED:
            return []
        if column.kind not in ("integer", "text") or not all(_PLAIN_KEY.fullmatch(str(key)) for key in keys):
            return []
        listed = ", ".join(self.session.values.escape(key, column) for key in keys)
        return [Sql(clause.c[column.name], f" IN ({listed})")]

    def _index_for(self, reference: Reference) -> str | None:
        return self.session.best_index(reference.table, reference.columns, reference.filtered)

    def starting_from(
        self, query: sa.Select[Any], clause: sa.FromClause, reference: Reference
    ) -> sa.Select[Any]:
        index = self.session.best_index(reference.table, reference.filtered)
        if not index:
            return query
        # A hint is a format string, and the driver then takes a single % for a parameter.
        return query.with_hint(clause, f"FORCE INDEX ({backquote(index)})".replace("%", "%%%%"))

    def cells_with(self, table: Table, clause: sa.FromClause, hidden: Sequence[Column]) -> list[Expression]:
        cells = super().cells_with(table, clause, [])
        return [self.content_hash(table, clause), *cells] if hidden else cells

    def content_hash(self, table: Table, clause: sa.FromClause) -> Expression:
        """Return a row's `CONTENT_HASH`."""
        return Sql("UNHEX(", _hash([c for c in table.columns if not c.generated], clause), ")")

    def write_position(self) -> str | None:
        # MySQL 8 would otherwise answer from a cache that is up to a day old.
        self.session.query("SET @rehearsal = NULL /*!80000 , SESSION information_schema_stats_expiry = 0 */")
        tables = self.fetch(
            sa.text(
                "SELECT TABLE_NAME, CREATE_TIME, UPDATE_TIME, UPDATE_TIME >= NOW() - INTERVAL 1 SECOND, "
                "UNIX_TIMESTAMP() DIV 60 FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() ORDER BY 1"
            )
        )
        # The times are whole seconds, so a table that was just written may be written again unseen. MariaDB
        # gives a transaction's start, which can hide a slow one too, so the value also moves every minute.
        return None if any(just_written for _, _, _, just_written, _ in tables) else repr(tables)

    def row_hash(self, table: Table, clause: sa.FromClause) -> Expression:
        return Sql("CAST(CONV(LEFT(", _hash(table.columns, clause), ", 15), 16, 10) AS SIGNED)")


def _hash(columns: Sequence[Column], clause: sa.FromClause) -> Expression:
    """Return a hash of what a row stores in these columns. Text is hashed as its stored bytes."""
    hashes = [Sql("COALESCE(SHA2(", printed(clause.c[c.name], c), ", 224), '')") for c in columns]
    return Sql("SHA2(", sa.func.concat_ws(Sql("','"), *hashes), ", 224)")
