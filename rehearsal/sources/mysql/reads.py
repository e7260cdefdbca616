"""Reading from MySQL or MariaDB."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from rehearsal.shop.schema import Reference
from rehearsal.sources.base import Expression
from rehearsal.sources.mysql.compiler import IndexedTable
from rehearsal.sources.server.locks import RowLock
from rehearsal.sources.server.reads import ServerReads
from rehearsal.sources.server.sql import Sql

if TYPE_CHECKING:
    from rehearsal.sources.mysql.session import MySQLSession

_LOCK_CLAUSES: dict[RowLock, str] = {"none": "", "share": "LOCK IN SHARE MODE", "update": "FOR UPDATE"}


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
        filtered = [name for name, _ in reference.where]
        clause.index = self.session.best_index(reference.table, [*reference.columns, *filtered])
        indexes = self.session.details[reference.table].indexes
        # An index on the `where` columns alone would be read once for each staged row.
        if clause.index in indexes and set(indexes[clause.index]).isdisjoint(reference.columns):
            clause.index = None
        return query.select_from(staged.join(clause, on)).suffix_with(_LOCK_CLAUSES[lock])

    def row_hash(self, cells: Sequence[Expression]) -> Expression:
        hashes = [Sql("COALESCE(SHA2(", cell, ", 224), '')") for cell in cells]
        joined = sa.func.concat_ws(Sql("','"), *hashes)
        return Sql("CAST(CONV(LEFT(SHA2(", joined, ", 224), 15), 16, 10) AS SIGNED)")
