"""Values on a server, where each column has a type and refuses what does not fit it."""

from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rehearsal.cells import Cell
from rehearsal.shop.schema import Column
from rehearsal.sources.base import Expression, Values

if TYPE_CHECKING:
    from rehearsal.sources.server.session import ServerSession


class ServerValues(Values):
    """Converts values in Python where the type's rules are simple, and asks the server otherwise."""

    session: "ServerSession"

    def __init__(self, session: "ServerSession") -> None:
        super().__init__(session)
        self._converted: dict[tuple[Column, str], Cell] = {}

    def coerce(self, column: Column, value: Cell, replaced: Cell) -> Cell:
        if value is None:
            return None
        coerced = self.try_coerce(column, value)
        return value if coerced is None else coerced

    @abstractmethod
    def try_coerce(self, column: Column, value: Cell) -> Cell:
        """Return what the column would hold of the value, or None if it would refuse or distort it."""

    def try_coerce_on_server(self, column: Column, value: Cell) -> Cell:
        """Do `try_coerce` for a type whose rules only the server knows. It is asked once for each value."""
        key = (column, repr(value))
        if key not in self._converted:
            try:
                self._converted[key] = self.convert_on_server(column, value)
            except Exception as error:
                if not self.session.as_rejection(error):
                    raise
                self._converted[key] = None
        return self._converted[key]

    @abstractmethod
    def convert_on_server(self, column: Column, value: Cell) -> Cell:
        """Have the server convert a value to the column's type. If that raises, the transaction can go on."""

    def equals(self, stored: Expression, column: Column, value: Cell) -> Expression:
        """Return the condition that `stored` equals a value that the column can hold. None equals nothing."""
        return sa.false() if value is None else stored == self.literal(value, column)

    def equals_mapped(self, stored: Expression, column: Column, value: Cell) -> Expression:
        if column.kind == "binary" and isinstance(value, str):
            value = _mapped_bytes(value)
        return self.equals(stored, column, self.try_coerce(column, value))

    def comparable(self, column: Column) -> Column:
        """Return the column, or a text one in its place if its type may lack an equality."""
        if column.kind == "other":
            return replace(column, type="text", kind="text", collation=None)
        return column


def _mapped_bytes(text: str) -> bytes:
    """Return the bytes that a mapping means: hexadecimal, as keys are written, or else the text's own."""
    try:
        return bytes.fromhex(text)
    except ValueError:
        return text.encode()
