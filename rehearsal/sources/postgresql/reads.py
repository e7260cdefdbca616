"""Reading from PostgreSQL."""

from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from rehearsal.shop.schema import Reference, Table
from rehearsal.sources.base import Expression
from rehearsal.sources.postgresql import sql_ascii
from rehearsal.sources.server.locks import RowLock
from rehearsal.sources.server.reads import ServerReads
from rehearsal.sources.server.sql import Sql, bound, cast

if TYPE_CHECKING:
    from rehearsal.sources.postgresql.session import PostgreSQLSession


class PostgreSQLReads(ServerReads):
    session: "PostgreSQLSession"

    def join_staged(
        self,
        query: sa.Select[Any],
        staged: sa.FromClause,
        clause: sa.TableClause,
        on: Expression,
        reference: Reference,
        lock: RowLock,
    ) -> sa.Select[Any]:
        query = query.select_from(staged.join(clause, on))
        if lock == "update":
            return query.order_by(staged.c.n).with_for_update(of=clause)
        # A shared lock is not needed: the server checks foreign keys itself.
        return query

    def write_position(self) -> str | None:
        # Two equal snapshots see the same transactions.
        snapshot = cast(sa.func.txid_current_snapshot(), "text")
        return repr(self.fetch(sa.select(snapshot, cast(sa.func.pg_postmaster_start_time(), "text"))))

    def row_hash(self, table: Table, clause: sa.FromClause) -> Expression:
        cells = self.session.values.cells(table, clause)
        encoding = "'SQL_ASCII'" if sql_ascii.is_used_by(self.session.raw) else "'UTF8'"
        text = sa.func.convert_to(cast(sa.func.row(*cells), "text"), Sql(encoding))
        return Sql("('x' || left(encode(sha256(", text, "), 'hex'), 16))::bit(64)::bigint")

    def spare_keys(self, table: Table, column: str, count: int) -> list[int]:
        """Return keys below zero and below every key if the column has a sequence, which a rehearsal may not use."""
        name = self.session.details[table.name].full_name
        if (
            self.connection.scalar(sa.select(sa.func.pg_get_serial_sequence(bound(name), bound(column))))
            is None
        ):
            return super().spare_keys(table, column, count)
        lowest = self.connection.scalar(sa.select(sa.func.min(self.session.table(table).c[column]))) or 0
        return [min(lowest, 0) - n for n in range(1, count + 1)]
