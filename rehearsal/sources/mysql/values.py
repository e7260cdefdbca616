"""MySQL's values. Integers, text and bytes travel as they are, and every other type as its text."""

import re
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rehearsal.cells import Cell
from rehearsal.shop.schema import Column
from rehearsal.sources.base import Expression
from rehearsal.sources.server import coercion
from rehearsal.sources.server.sql import bound, cast
from rehearsal.sources.server.values import ServerValues

if TYPE_CHECKING:
    from rehearsal.sources.mysql.session import MySQLSession

_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
# What fits the smallest text type, TINYTEXT, at four bytes each.
_ALWAYS_FITTING_CHARACTERS = 63


class MySQLValues(ServerValues):
    session: "MySQLSession"

    def as_cell(self, stored: Expression, column: Column) -> Expression:
        if column.type.startswith("bit"):
            return cast(stored, "UNSIGNED")
        if column.kind in ("integer", "boolean", "text", "binary") or column.type == "json":
            return stored
        if column.kind == "float":
            # A FLOAT is printed with six digits, unless it is widened first.
            stored = cast(stored, "DOUBLE")
        return cast(stored, "CHAR")

    def literal(self, value: Cell, column: Column) -> Expression:
        if is_invalid_enum(value, column):
            self.session.needs_lenient_mode = True
        if column.kind == "decimal":
            # Text and a decimal would be compared as floats. The column's own scale leaves room for all its digits.
            _, scale = coercion.modifiers(column.type)
            return cast(bound(value), f"DECIMAL(65, {scale})")
        return bound(value)

    def try_coerce(self, column: Column, value: Cell) -> Cell:
        name, size = re.split(r"\W", column.type)[0], coercion.modifiers(column.type)
        if column.kind in ("integer", "boolean"):
            signed = name != "bit" and "unsigned" not in column.type
            return coercion.integer(value, _BITS.get(name) or size[0], signed=signed)
        if column.kind == "binary":
            if not isinstance(value, bytes):
                return None
            if not re.fullmatch(r"(var)?binary|\w*blob", name):
                return self.try_coerce_on_server(column, value)
            too_long = bool(size) and len(value) > size[0]
            would_be_padded = name == "binary" and len(value) < size[0]
            return None if too_long or would_be_padded else value
        if column.kind == "decimal" and "unsigned" not in column.type:
            return coercion.decimal(value, *size)
        if name == "uuid":
            return coercion.uuid(value)
        text = coercion.text(value)
        if text is None:
            return None
        encodable = text.isascii() or str(column.collation).startswith("utf8mb4")
        longest = size[0] if size else _ALWAYS_FITTING_CHARACTERS
        if column.kind == "text" and encodable and len(text) <= longest:
            return text.rstrip(" ") if name == "char" else text
        return self.try_coerce_on_server(column, text)

    def convert_on_server(self, column: Column, value: Cell) -> Cell:
        with self.session.stage([column], [(value,)], 0) as staged:
            converted: Cell = self.session.connection.scalar(sa.select(self.as_cell(staged.c.c0, column)))
        return converted

    def comparable(self, column: Column) -> Column:
        return super().comparable(column) if column.type == "json" else column

    def refers_to(self, target: Expression, parent: Column, stored: Expression, column: Column) -> Expression:
        return target == (cast(stored, "CHAR") if column.type == "json" else stored)


def is_invalid_enum(value: Cell, column: Column) -> bool:
    """Return whether this is the '' that an ENUM holds after a wrong value. Strict mode does not take it back."""
    return value == "" and column.type.startswith("enum")
