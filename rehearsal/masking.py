"""Showing a table's rows with their secrets masked. Every row that a person, a model or a rule sees passes here."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.models import Value

_COLUMNS_IN_A_LABEL = 6


class SecretKeys(NamedTuple):
    """Says which rows of a key/value table hold a secret."""

    key: str
    value: str
    is_secret: Callable[[str], bool]


class Masker(NamedTuple):
    """Shows the rows of one table, from the source or from a stored plan."""

    names: tuple[str, ...]
    key: tuple[str, ...]
    secret: Collection[str]
    secret_keys: SecretKeys | None = None

    def for_row(self, row: Row) -> "Masker":
        """The masker for one row's cells. In a key/value table, the row's key can make its value secret."""
        keys = self.secret_keys
        if keys and keys.is_secret(str(row[self.names.index(keys.key)])):
            return Masker(self.names, self.key, (*self.secret, keys.value))
        return self

    def cell(self, name: str, value: Cell) -> Cell:
        """The value, or the mask if its column is secret. NULL stays NULL."""
        return cells.MASK if value is not None and name in self.secret else value

    def value(self, name: str, value: Cell, *, whole: bool = False) -> Value:
        """One cell, masked and ready to show. Unless `whole`, a long one is cut."""
        return cells.show(self.cell(name, value), whole=whole)

    def masked(self, row: Row) -> dict[str, Cell]:
        """The row by column name, masked and otherwise as stored."""
        values = dict(zip(self.names, row, strict=True))
        masker = self.for_row(row)
        for name in masker.secret:
            if name in values:
                values[name] = masker.cell(name, values[name])
        return values

    def shown(
        self, row: Row, columns: Iterable[str] | None = None, *, whole: bool = False
    ) -> dict[str, Value]:
        """The row, or these columns of it, masked and ready to show."""
        values = self.masked(row)
        return {name: cells.show(values[name], whole=whole) for name in columns or self.names}

    def label(self, row: Row) -> str:
        """Text that names the row, such as `id=20`: its key, or its first columns if it has none."""
        keyed = self.key and all(row[self.names.index(name)] is not None for name in self.key)
        return cells.label(self.shown(row, self.key if keyed else self.names[:_COLUMNS_IN_A_LABEL]))
