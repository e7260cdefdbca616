"""Writing on MySQL or MariaDB."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.shop.schema import Table
from rehearsal.sources.base import Expression
from rehearsal.sources.server.sql import Sql, bound, cast
from rehearsal.sources.server.writes import ServerWrites

if TYPE_CHECKING:
    from rehearsal.sources.mysql.session import MySQLSession


class MySQLWrites(ServerWrites):
    session: "MySQLSession"

    def locate(self, table: Table, rows: Sequence[Row]) -> None:
        """Return None: InnoDB shows no address for a row."""

    def limit_to_row(self, statement: sa.Update | sa.Delete, table: Table, row: Row) -> sa.Update | sa.Delete:
        values, clause = self.session.values, statement.table
        indexed = {parts[0] for parts in self.session.details[table.name].indexes.values()}
        for column, value in zip(table.columns, row, strict=True):
            stored = clause.c[column.name]
            cell = values.as_cell(stored, column)
            if column.kind != "binary":
                cell = cast(cell, "CHAR")
            statement = statement.where(Sql(cast(cell, "BINARY"), " <=> ", cast(bound(value), "BINARY")))
            # Comparing bytes uses no index, so an ordinary comparison is added where there is one.
            if column.name in indexed and value is not None:
                statement = statement.where(values.equals(stored, column, value))
        return statement.execution_options(one_row=True)

    def delete_staged(
        self, table: sa.TableClause, keys: Sequence[Expression], staged: Sequence[Expression]
    ) -> sa.Delete:
        return table.delete().where(*(key == cell for key, cell in zip(keys, staged, strict=True)))

    def execute(self, statements: Sequence[sa.Executable]) -> list[int]:
        with self.session.lenient_mode(when=self.session.needs_lenient_mode):
            self.session.needs_lenient_mode = False
            return [self.connection.execute(statement).rowcount for statement in statements]
