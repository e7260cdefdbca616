"""PostgreSQL's values. Integers and bytes travel as they are, and every other type as its text."""

import re
from collections.abc import Sequence

import sqlalchemy as sa

from rehearsal.cells import Cell
from rehearsal.shop.schema import Column
from rehearsal.sources.base import Expression
from rehearsal.sources.postgresql import sql_ascii
from rehearsal.sources.server import coercion
from rehearsal.sources.server.sql import Sql, bound, cast
from rehearsal.sources.server.values import ServerValues

_BITS = {"smallint": 16, "integer": 32, "bigint": 64}
# These types show a name that may be overloaded, and then cannot read it back.
_OVERLOADABLE = ("regproc", "regoper")


class PostgreSQLValues(ServerValues):
    def as_cell(self, stored: Expression, column: Column) -> Expression:
        if column.kind in ("integer", "binary"):
            return stored
        if column.kind == "boolean":
            return cast(stored, "integer")
        if column.type == "bpchar":
            # With no length there is no padding, and a cast would drop spaces that were stored.
            return Sql("textin(bpcharout(", stored, "))")
        if column.type == "money":
            # As text, money would be written in the server's locale.
            stored = cast(stored, "numeric")
        text = cast(stored, "text")
        if column.type in _OVERLOADABLE:
            found_again = Sql(f"to_{column.type}(", text, ") IS NOT NULL")
            return sa.case((found_again, text), else_=cast(cast(stored, "oid"), "text"))
        return text

    def literal(self, value: Cell, column: Column) -> Expression:
        text = None if value is None else _as_text(value)
        return from_text(cast(bound(text), "text"), column)

    def try_coerce(self, column: Column, value: Cell) -> Cell:
        if column.kind == "binary":
            return value if isinstance(value, bytes) else None
        if column.kind == "integer":
            return coercion.integer(value, _BITS[column.type], signed=True)
        if column.kind == "boolean" and value in (0, 1):
            return int(value == 1)
        if column.kind == "decimal" and len(size := coercion.modifiers(column.type)) == 2:
            return "NaN" if value == "NaN" else coercion.decimal(value, *size)
        if column.type == "uuid":
            return coercion.uuid(value)
        text = coercion.text(value)
        if isinstance(value, str) and sql_ascii.is_used_by(self.session.raw):
            text = value if sql_ascii.can_store(value) else None
        if text is None or "\0" in text:
            return None
        if column.kind == "text":
            return text.rstrip(" ") if column.type.startswith("character(") else text
        return self.try_coerce_on_server(column, text)

    def convert_on_server(self, column: Column, value: Cell) -> Cell:
        connection = self.session.connection
        with connection.begin_nested():
            converted: Cell = connection.scalar(sa.select(self.as_cell(self.literal(value, column), column)))
        return converted

    def comparable(self, column: Column) -> Column:
        return column if column.type == "uuid" else super().comparable(column)

    def refers_to(self, target: Expression, parent: Column, stored: Expression, column: Column) -> Expression:
        if parent.kind == "text" and column.kind != "text":
            return target == self.as_cell(stored, column)
        if parent.collation:
            target = Sql(target, f" COLLATE {parent.collation}")
        return target == stored


def from_text(text: Expression, column: Column) -> Expression:
    """Return an expression that converts a cell's text to the column's type."""
    if column.type == "money":
        text = cast(text, "numeric")
    if column.type == "regclass":
        # A cast from text takes only a name, and the value of a table that has been dropped is a number.
        return sa.func.regclassin(sa.func.textout(text))
    return cast(text, _without_length(column.type))


def text_array(cells: Sequence[Cell]) -> Expression:
    """Return the cells as one `text[]` parameter. The driver is many times slower at writing its literal."""
    items = ",".join(map(_array_item, cells))
    return cast(bound("{" + items + "}"), "text[]")


def _array_item(value: Cell) -> str:
    if value is None:
        return "NULL"
    return '"' + _as_text(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _as_text(value: Cell) -> str:
    return rf"\x{value.hex()}" if isinstance(value, bytes) else str(value)


def _without_length(type_name: str) -> str:
    """Return the type with no length. A cast cuts a value that is too long, where an assignment refuses it."""
    if '"' in type_name:
        return type_name
    bare, brackets, _ = re.sub(r"\(\d+(,-?\d+)?\)", "", type_name).partition("[]")
    return {"character": "bpchar", "bit": '"bit"'}.get(bare, bare) + brackets
