"""Writing on PostgreSQL, where foreign keys cannot be turned off."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import array

from rehearsal.cells import Row
from rehearsal.shop.schema import Column, Event, Reference, Table
from rehearsal.sources.base.writes import EditT, Rejected, RowAddresses
from rehearsal.sources.postgresql import preconditions
from rehearsal.sources.postgresql.handover import Handover
from rehearsal.sources.server.sql import Sql
from rehearsal.sources.server.writes import ServerWrites

if TYPE_CHECKING:
    from rehearsal.sources.postgresql.session import PostgreSQLSession

# A ctid repeats across partitions.
_ADDRESS = (Column("tableoid", "oid", "other"), Column("ctid", "tid", "other"))
_ROWS_CHANGED = "SELECT coalesce(sum(n_tup_upd + n_tup_del), 0) FROM pg_stat_xact_user_tables"


class PostgreSQLWrites(ServerWrites):
    """Writes with foreign keys on, and refuses if one of their actions changes a row."""

    session: "PostgreSQLSession"
    checks_foreign_keys = True

    def __init__(self, session: "PostgreSQLSession") -> None:
        super().__init__(session)
        self._allowed: set[tuple[str, Event]] = set()

    def split_into_rounds(self, edits: Sequence[EditT]) -> Sequence[Sequence[EditT]]:
        handover = Handover(self.session, edits, self._key_actions())
        if not handover.arrange():
            return [edits]
        return [
            [edits[0]._replace(table=table, before=before, after=after) for table, before, after in changes]
            for changes in handover.rounds()
        ]

    def _key_actions(self) -> dict[Reference, set[Event]]:
        """Return the foreign keys that matter to this session, each with the events that set off its action."""
        actions = {}
        for details in self.session.details.values():
            actions.update(details.key_actions)
        shop = self.session.locks.shop
        if shop is None:
            return actions
        return {key: actions[key] for key in shop.followed if key in actions}

    def locate(self, table: Table, rows: Sequence[Row]) -> RowAddresses:
        unused = defaultdict(list)
        for row, address in self.session.reads.find_copies(table, rows, _ADDRESS):
            unused[row].append(address)
        return RowAddresses(_ADDRESS, [unused[row].pop() if unused[row] else (None, None) for row in rows])

    def execute(self, statements: Sequence[Any]) -> list[int]:
        """Send the statements as one, since foreign keys act only when a statement ends."""
        events = self._events(statements)
        for table, event in events:
            self._check_allowed(table, event)
        steps = [
            statement.returning(Sql("1").label("one")).cte(f"rehearsal_{n}")
            for n, statement in enumerate(statements)
        ]
        # The steps run in the order in which they are read here.
        counts = [sa.select(sa.func.count()).select_from(step).scalar_subquery() for step in steps]
        if self.triggers_expected:
            # A trigger's clock is then the shop's. Our own values all carry their offset.
            self.session.query("SET LOCAL TimeZone TO DEFAULT")
            own: list[int] = self.session.reads.fetch(sa.select(array(counts)))[0][0]
            self.session.query("SET LOCAL TimeZone = 'UTC'")
            return own
        before = self._rows_changed()
        written: list[int] = self.session.reads.fetch(sa.select(array(counts)))[0][0]
        meant = sum(count for count, s in zip(written, statements, strict=True) if not s.is_insert)
        surplus = self._rows_changed() - before - meant
        if surplus > 0:
            raise Rejected(f"a foreign key's action would change {surplus:,} more rows", unique=False)
        if surplus < 0 and self.session.mode == "lock":
            # The count missed our own rows, so it would have missed a cascade's.
            for table, event in events:
                if self._sets_off_key(table, event):
                    raise preconditions.uncounted(table)
        return written

    def _events(self, statements: Sequence[Any]) -> list[tuple[str, Event]]:
        """Return the table and the kind of each update and delete."""
        return [
            (self.session.table_name(statement.table), "update" if statement.is_update else "delete")
            for statement in statements
            if not statement.is_insert
        ]

    def _check_allowed(self, table: str, event: Event) -> None:
        """Raise if the real table could not take this kind of write, or if its effects could not be checked."""
        if (table, event) in self._allowed:
            return
        if self.session.mode == "scratch":
            preconditions.require_replica_identity(self.session, table, event)
        if self._sets_off_key(table, event):
            preconditions.require_row_counts(self.session, table)
        self._allowed.add((table, event))

    def _sets_off_key(self, table: str, event: Event) -> bool:
        """Return whether some foreign key has an action for this kind of write to its parent."""
        return any(
            key.parent == table and event in events
            for details in self.session.details.values()
            for key, events in details.key_actions.items()
        )

    def _rows_changed(self) -> int:
        """Count the real rows that this transaction has updated or deleted, a cascade's among them."""
        if self.session.mode != "lock":
            return 0
        return int(self.session.query(_ROWS_CHANGED)[0][0])
