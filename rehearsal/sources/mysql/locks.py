"""Locks on MySQL or MariaDB."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.server.locks import Locks

if TYPE_CHECKING:
    from rehearsal.sources.mysql.session import MySQLSession


class MySQLLocks(Locks):
    session: "MySQLSession"
    freezes_lookups = False
    """Whether gap locks keep everyone else from changing what a lookup finds, or adding to it."""

    def lock_definitions(self, tables: Sequence[Table], shop: Shop) -> None:
        session = self.session
        # Reading the catalogue can start a transaction, whose isolation level the next one would inherit.
        session.roll_back()
        # Only a snapshot tells the rows that our triggers add to a log from those of other writers.
        has_logs = any(effect.appends for effect in shop.schema.effects or ())
        declared = all(reference.declared for reference in (*shop.guarded, *shop.embedded))
        if declared and not has_logs and not self._logs_statements():
            # Then the locks on parents keep new rows out, and gap locks would only hold up other customers.
            session.query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        else:
            obstacles = _obstacles_in_use(tables, shop)
            self.freezes_lookups = obstacles <= {"trigger"}
            session.writes.counts_every_write = not obstacles
        session.query("START TRANSACTION")
        for table in tables:
            # Any query of a table locks its definition until the transaction ends.
            nothing: sa.Select[Any] = (
                sa.select(sa.literal_column("1")).select_from(session.table(table)).where(sa.false())
            )
            session.connection.execute(nothing)

    def _logs_statements(self) -> bool:
        """Return whether the binary log records statements. InnoDB then refuses to write under READ COMMITTED."""
        settings = self.session.query("SHOW VARIABLES WHERE variable_name IN ('log_bin', 'binlog_format')")
        return dict(settings) == {"log_bin": "ON", "binlog_format": "STATEMENT"}

    def block_new_children(self, reference: Reference, values: Sequence[Row]) -> None:
        parent = self.session.schema.tables[reference.parent]
        # A foreign key's check locks the entry in the index that it refers to, and not the row.
        if reference.declared and reference.targets != parent.primary_key:
            self.session.reads.lookup(Reference.own(parent.name, reference.targets), values)


def _obstacles_in_use(written: Sequence[Table], shop: Shop) -> set[str]:
    """Return the kinds of obstacle on the tables that a plan can write or look up, such as having no row locks."""
    used = {table.name for table in written}
    for reference in (*shop.guarded, *shop.embedded):
        used.update((reference.table, reference.parent))
    return {obstacle.kind for obstacle in shop.schema.obstacles if obstacle.table in used}
