"""Writing a SQLite file."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.errors import RehearsalError
from rehearsal.shop.schema import Column, Table
from rehearsal.sources.base.session import double_quote
from rehearsal.sources.base.writes import Rejected, RowAddresses, StatementT, Writes
from rehearsal.sources.sqlite.measure import column_list
from rehearsal.sources.sqlite.triggers import tables_with_conflict_clauses

if TYPE_CHECKING:
    from rehearsal.sources.sqlite.session import SQLiteSession


class SQLiteWrites(Writes):
    session: "SQLiteSession"
    counts_every_write = True

    def locate(self, table: Table, rows: Sequence[Row]) -> RowAddresses:
        rowid = self._rowid_name(table)
        unused = self._find_rowids(table, rowid, rows)
        addresses: list[Row] = []
        for row in rows:
            copies = unused[repr(row)]
            addresses.append((copies.pop() if copies else None,))
        return RowAddresses([Column(rowid, "INTEGER", "integer")], addresses)

    def _find_rowids(self, table: Table, rowid: str, rows: Sequence[Row]) -> dict[str, list[int]]:
        """Return the rowids of every copy of these rows, by the row's `repr`, which tells 1 from 1.0."""
        distinct = list({repr(row): row for row in rows}.values())
        uncollated = [Column(column.name, column.type, column.kind) for column in table.columns]
        match = " AND ".join(f"s.c{n} IS t.{double_quote(column)}" for n, column in enumerate(table.names))
        name = f"{self.session.database}.{double_quote(self.session.table(table).name)}"
        found = defaultdict(list)
        with self.session.stage(uncollated, distinct, len(uncollated)) as staged:
            query = (
                f"SELECT t.{double_quote(rowid)}, {column_list(table, 't')} FROM {name} t "
                f"WHERE EXISTS (SELECT 1 FROM temp.{staged.description} s WHERE {match})"
            )
            for address, *row in self.session.raw.execute(query).fetchall():
                found[repr(tuple(row))].append(address)
        return found

    def _rowid_name(self, table: Table) -> str:
        name = self.session.rowids[table.name]
        if name is None:
            raise RehearsalError(
                "unsupported_schema",
                f"The rows of {table.name} cannot be told apart: its columns hide every name of the rowid. "
                "Give the table a primary key.",
            )
        return name

    @cached_property
    def _with_conflict_clauses(self) -> set[str]:
        return tables_with_conflict_clauses(self.session.raw)

    def fail_on_conflict(self, statement: StatementT) -> StatementT:
        if self.triggers_expected and statement.table.description not in self._with_conflict_clauses:
            # It fails anyway, and OR ABORT would overrule a trigger's own OR IGNORE.
            return statement
        # A table's own ON CONFLICT clause would replace or skip rows without a word.
        return statement.prefix_with("OR ABORT")

    def run(self, statements: Sequence[sa.Executable]) -> list[int]:
        raw, counts = self.session.raw, []
        for statement in statements:
            # Unlike a row count, this includes whatever a trigger or a cascade wrote.
            before = raw.total_changes
            try:
                result = self.connection.execute(statement)
            except sa.exc.IntegrityError as error:
                raise Rejected(str(error.orig), unique=str(error.orig).startswith("UNIQUE")) from None
            counts.append(result.rowcount if self.triggers_expected else raw.total_changes - before)
        return counts
