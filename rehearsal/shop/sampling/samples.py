"""A bounded sample of each table's rows, read once for all of detection."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.shop.places import Where
from rehearsal.shop.schema import Reference, Table

ROWS = 400
"""The most rows that are sampled from one table."""
_HEAVY = 2_000_000
"""About the most bytes that are sampled from one table."""
_FEW = 8


class RowReader(Protocol):
    """What detection needs of a database."""

    def sample(self, table: Table, size: int) -> list[Row] | None:
        """Up to `size` of a table's oldest and newest rows, or None if the table cannot be read."""

    def common(
        self, table: Table, column: str, least: int, among: int, where: Where = ()
    ) -> list[tuple[Cell, int]]:
        """The values that a column has at least so often among the table's last rows, with their counts."""

    def exceeds(self, sizes: Mapping[str, int]) -> bool:
        """Whether any of these tables has more rows than the number given."""

    def has_row(self, table: Table, where: tuple[tuple[str, Cell], ...]) -> bool:
        """Whether a table has a row with these values."""

    def lookup(self, reference: Reference, values: Sequence[Row]) -> list[list[Row]]:
        """For each value of the reference's targets, the rows that refer to it."""


class Samples:
    def __init__(self, reader: RowReader) -> None:
        self.reader = reader
        self._rows: dict[str, list[Row] | None] = {}
        self._full: set[str] = set()

    def rows(self, table: Table) -> list[Row]:
        if table.name not in self._rows:
            self._rows[table.name] = self._read(table)
        return self._rows[table.name] or []

    def _read(self, table: Table) -> list[Row] | None:
        """A few rows show how large the rest are, so that a table of photographs is not read by the hundred."""
        rows = self.reader.sample(table, _FEW)
        if rows is None or len(rows) < _FEW:
            return rows
        weight = sum(len(cell) for row in rows for cell in row if isinstance(cell, str | bytes))
        pairs = min(ROWS, _HEAVY * _FEW // max(weight, 1)) // 2
        if 2 * pairs > _FEW:
            rows = self.reader.sample(table, 2 * pairs)
        if rows and len(rows) >= 2 * pairs:
            self._full.add(table.name)
        return rows

    def is_whole(self, table: Table) -> bool:
        """Whether a table's sample has all its rows."""
        self.rows(table)
        return table.name not in self._full

    def values(self, table: Table, column: str) -> list[Cell]:
        """A column's sampled values, without the blank ones."""
        position = table.position[column]
        return [row[position] for row in self.rows(table) if not cells.blank(row[position])]

    def lookup(self, reference: Reference, values: Sequence[Row]) -> list[list[Row]]:
        """For each value, the rows that refer to it. A table that could not be sampled has none."""
        if self._rows.get(reference.table, []) is None:
            return [[] for _ in values]
        return self.reader.lookup(reference, values)

    @property
    def unreadable(self) -> list[str]:
        """The tables that could not be sampled."""
        return [name for name, rows in self._rows.items() if rows is None]

    @property
    def sizes(self) -> dict[str, int]:
        """How many rows each sample has, for the tables that were too small to fill one."""
        return {
            name: len(rows)
            for name, rows in self._rows.items()
            if rows is not None and name not in self._full
        }
