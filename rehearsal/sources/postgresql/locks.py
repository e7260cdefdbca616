"""Table locks on PostgreSQL."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rehearsal.cells import Row
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.server.locks import Locks

if TYPE_CHECKING:
    from rehearsal.sources.postgresql.session import PostgreSQLSession


class PostgreSQLLocks(Locks):
    session: "PostgreSQLSession"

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
