"""Reading from a server. In a writing session a lookup also locks the rows that it finds."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.shop.schema import Column, Reference, Table
from rehearsal.sources.base import Expression, Reads
from rehearsal.sources.server.locks import RowLock

if TYPE_CHECKING:
    from rehearsal.sources.server.session import ServerSession

_MOST_SEARCH_COLUMNS = 8


class FoundRow(NamedTuple):
    """A row, and its values in the hidden columns that were asked for."""

    row: Row
    hidden: Row


class ServerReads(Reads):
    """Finds rows by joining their table to staged values."""

    session: "ServerSession"

    def __init__(self, session: "ServerSession") -> None:
        super().__init__(session)
        self._found_as_converted: dict[tuple[Reference, Row], list[Row]] = {}
        """What a snapshot had for keys that are stored in another type. Their text is often looked up next."""

    def lookup(self, reference: Reference, values: Sequence[Row]) -> list[list[Row]]:
        session = self.session
        table, parent = session.schema.tables[reference.table], session.schema.tables[reference.parent]
        if reference.declared:
            columns = [parent.column(name) for name in reference.targets]
        else:
            # With no foreign key the two types can be anything, so the value is converted and not compared.
            columns = [session.values.comparable(table.column(name)) for name in reference.columns]
        found: list[list[Row]] = [[] for _ in values]
        positions, wanted = [], []
        for n, value in enumerate(values):
            if None in value:
                continue
            coerced = tuple(map(session.values.try_coerce, columns, value))
            if self._found_as_converted and (reference, coerced) in self._found_as_converted:
                found[n] = list(self._found_as_converted[reference, coerced])
            elif None not in coerced:
                positions.append(n)
                wanted.append(coerced)
        if not wanted:
            return found
        if session.locks.needed_for(reference) == "update" and not reference.is_own:
            session.locks.block_new_children(reference, values)
        for row in self._select_matching(reference, columns, wanted):
            found[positions[row[0]]].append(row[1:])
        for rows in found:
            # A server returns rows in whatever order suits its plan.
            rows.sort(key=lambda row: [(cell is None, cell) for cell in table.key_of(row) + row])
        if session.mode == "read":
            for n, coerced in zip(positions, wanted, strict=True):
                if coerced != values[n]:
                    self._found_as_converted[reference, coerced] = list(found[n])
        return found

    def locked(self, query: sa.Select[Any], reference: Reference) -> sa.Select[Any]:
        if self.session.locks.needed_for(reference) != "update":
            return query
        self.session.locks.block_new_children(reference, [])
        return query.with_for_update()

    def _select_matching(
        self,
        reference: Reference,
        columns: Sequence[Column],
        values: Sequence[Row],
        hidden: Sequence[Column] = (),
    ) -> list[Any]:
        """Return each row that has one of the values: that value's position, the hidden columns, then its cells."""
        session = self.session
        table = session.schema.tables[reference.table]
        clause = session.table_with(table, hidden)
        with session.working_on(table.name), session.stage_for_lookup(columns, values) as staged:
            on = session.values.join_condition(reference, clause, staged, columns)
            query = sa.select(staged.c.n, *self.cells_with(table, clause, hidden))
            query = query.where(*session.values.where_conditions(reference, clause))
            query = query.where(*self.narrowing(reference, clause, columns, values))
            lock = session.locks.needed_for(reference)
            return self.fetch(self.join_staged(query, staged, clause, on, reference, lock))

    def narrowing(
        self, reference: Reference, clause: sa.FromClause, columns: Sequence[Column], values: Sequence[Row]
    ) -> list[Expression]:
        """Return conditions that every row of a lookup meets anyway, and that make it cheaper."""
        return []

    def cells_with(self, table: Table, clause: sa.FromClause, hidden: Sequence[Column]) -> list[Expression]:
        """Return the cells of the hidden columns, then those of the table's own."""
        as_cell = self.session.values.as_cell
        return [as_cell(clause.c[column.name], column) for column in (*hidden, *table.columns)]

    @abstractmethod
    def join_staged(
        self,
        query: sa.Select[Any],
        staged: sa.FromClause,
        clause: sa.TableClause,
        on: Expression,
        reference: Reference,
        lock: RowLock,
    ) -> sa.Select[Any]:
        """Add the join to a lookup, so that it locks the rows it finds, in the order staged, and no others."""

    def find_copies(self, table: Table, rows: Sequence[Row], hidden: Sequence[Column] = ()) -> list[FoundRow]:
        """Return every copy of these rows, which need have no key. Rows that are only similar may come too."""
        return self.find_by(table, self._search_columns(table, rows), rows, hidden)

    def find_by(
        self, table: Table, columns: Sequence[Column], rows: Sequence[Row], hidden: Sequence[Column]
    ) -> list[FoundRow]:
        """Return the rows that equal any of these in the columns. With no columns, that is every row."""
        width = len(hidden)
        if not columns:
            everything = sa.select(*self.cells_with(table, self.session.table_with(table, hidden), hidden))
            return [FoundRow(cells[width:], cells[:width]) for cells in self.fetch(everything)]
        reference = Reference.own(table.name, tuple(column.name for column in columns))
        searched = table.getter(reference.columns)
        values = list(dict.fromkeys(map(searched, rows)))
        found = []
        for position, *cells in self._select_matching(reference, columns, values, hidden):
            row = tuple(cells[width:])
            # Under a collation, one row can match several values.
            if searched(row) == values[position]:
                found.append(FoundRow(row, tuple(cells[:width])))
        return found

    def _search_columns(self, table: Table, rows: Sequence[Row]) -> list[Column]:
        """Choose columns by which to find these rows: NULL in none of them, and if possible likely to be indexed."""
        filled = [column for n, column in enumerate(table.columns) if all(row[n] is not None for row in rows)]
        linking = {name for key in table.foreign_keys for name in key.columns}
        preferred = [column for column in filled if column.name in linking or column.kind == "integer"]
        chosen = (preferred or filled)[:_MOST_SEARCH_COLUMNS]
        return [self.session.values.comparable(column) for column in chosen]

    def fingerprints(self) -> dict[str, str]:
        found = {}
        for name, table in self.session.schema.tables.items():
            clause = self.session.table(table)
            hashes = sa.func.sum(self.row_hash(table, clause))
            ((count, total),) = self.fetch(sa.select(sa.func.count(), hashes).select_from(clause))
            found[name] = f"{count}:{total}"
        return found

    def fingerprint(self, table: Table, columns: Collection[str]) -> str:
        clause = self.session.table(table)
        part = replace(table, columns=tuple(column for column in table.columns if column.name in columns))
        hashes = sa.func.sum(self.row_hash(part, clause))
        return repr(self.fetch(sa.select(sa.func.count(), hashes).select_from(clause)))

    @abstractmethod
    def write_position(self) -> str | None:
        """Return a value that moves when the shop may have been written, or None if that cannot be told."""

    @abstractmethod
    def row_hash(self, table: Table, clause: sa.FromClause) -> Expression:
        """Return a number that depends on every cell. The server adds these up, so that no order is needed."""
