"""Table locks on PostgreSQL."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.server.locks import Locks, RowLock
from rehearsal.sources.server.sql import Sql, bound

if TYPE_CHECKING:
    from rehearsal.sources.postgresql.session import PostgreSQLSession


class PostgreSQLLocks(Locks):
    session: "PostgreSQLSession"

    def needed_for(self, reference: Reference) -> RowLock:
        lock = super().needed_for(reference)
        if lock != "update" or reference.table in self._written_tables:
            return lock
        # An undo also reads tables that it never writes. Locking their rows takes a privilege that is not required.
        name = self.session.details[reference.table].full_name
        allowed = self.session.connection.scalar(
            sa.select(sa.func.has_table_privilege(bound(name), Sql("'UPDATE'")))
        )
        return lock if allowed else "none"

    def lock_definitions(self, tables: Sequence[Table], shop: Shop) -> None:
        for table in tables:
            self._lock_table(table.name, "ROW EXCLUSIVE")

    def block_new_children(self, reference: Reference, values: Sequence[Row]) -> None:
        if not reference.declared:
            self._lock_table(reference.table, "SHARE ROW EXCLUSIVE")

    def _lock_table(self, name: str, mode: str) -> None:
        details = self.session.details[name]
        only = "ONLY " if details.inherited else ""
        with self.session.working_on(name):
            self.session.query(f"LOCK TABLE {only}{details.full_name} IN {mode} MODE")
