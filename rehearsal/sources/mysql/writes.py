"""Writing on MySQL or MariaDB."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.shop.schema import Table
from rehearsal.sources.base import Expression
from rehearsal.sources.base.writes import KeylessWrite
from rehearsal.sources.mysql.keyless import KeylessWriter
from rehearsal.sources.mysql.triggers import MySQLAccounting
from rehearsal.sources.server.writes import ServerWrites

if TYPE_CHECKING:
    from rehearsal.sources.mysql.session import MySQLSession


class MySQLWrites(ServerWrites):
    session: "MySQLSession"
    accounting: MySQLAccounting | None = None

    def locate(self, table: Table, rows: Sequence[Row]) -> None:
        """Return None: InnoDB shows no address for a row."""

    def delete_staged(
        self, table: sa.TableClause, keys: Sequence[Expression], staged: Sequence[Expression]
    ) -> sa.Delete:
        return table.delete().where(*(key == cell for key, cell in zip(keys, staged, strict=True)))

    def execute(self, statements: Sequence[sa.Executable]) -> list[int]:
        try:
            return list(map(self._send, statements))
        finally:
            self.session.needs_lenient_mode = False

    def _send(self, statement: sa.Executable) -> int:
        if isinstance(statement, KeylessWrite):
            with self.session.working_on(statement.table.name):
                return KeylessWriter(self.session, statement, self._send).run()
        with self.session.lenient_mode(when=self.session.needs_lenient_mode):
            if self.accounting is None:
                return self.connection.execute(statement).rowcount
            assert isinstance(statement, sa.UpdateBase)
            with self.accounting.counting(statement.table):
                return self.connection.execute(statement).rowcount
