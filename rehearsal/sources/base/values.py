"""Turning stored values into cells and back, with nothing lost either way."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from rehearsal.cells import Cell
from rehearsal.shop.schema import Column, Reference, Table

if TYPE_CHECKING:
    from rehearsal.sources.base.session import Session

Expression = sa.ColumnElement[Any]


class Values(ABC):
    """How a dialect reads, writes and compares single values."""

    def __init__(self, session: "Session") -> None:
        self.session = session

    @abstractmethod
    def as_cell(self, stored: Expression, column: Column) -> Expression:
        """Return an expression that reads a stored value as an exact `Cell`."""

    def cells(
        self, table: Table, clause: sa.FromClause, columns: Sequence[str] | None = None
    ) -> list[Expression]:
        """Return `as_cell` of these columns, or of all the table's."""
        return [self.as_cell(clause.c[name], table.column(name)) for name in columns or table.names]

    @abstractmethod
    def literal(self, value: Cell, column: Column) -> Expression:
        """Return an expression for the stored value that `as_cell` would read as `value`."""

    @abstractmethod
    def coerce(self, column: Column, value: Cell, replaced: Cell) -> Cell:
        """Return the cell that `column` holds once `value` is written over `replaced`."""

    @abstractmethod
    def refers_to(self, target: Expression, parent: Column, stored: Expression, column: Column) -> Expression:
        """Return the condition that `stored` refers to the staged `target`, as a foreign key would judge it."""

    def equals_mapped(self, stored: Expression, column: Column, value: Cell) -> Expression:
        """Return the condition that `stored` equals a value as a mapping spells it."""
        return stored == self.literal(value, column)

    def where_conditions(self, reference: Reference, clause: sa.FromClause) -> list[Expression]:
        """Return the conditions in the reference's `where`."""
        table = self.session.schema.tables[reference.table]
        return [
            self.equals_mapped(clause.c[name], table.column(name), value) for name, value in reference.where
        ]

    def join_condition(
        self, reference: Reference, clause: sa.FromClause, staged: sa.FromClause, columns: Sequence[Column]
    ) -> Expression:
        """Return the condition that a row of `clause` refers to a staged row, which has these `columns`."""
        table = self.session.schema.tables[reference.table]
        matches = [
            self.refers_to(staged.c[f"c{n}"], column, clause.c[name], table.column(name))
            for n, (column, name) in enumerate(zip(columns, reference.columns, strict=True))
        ]
        return sa.and_(*matches)
