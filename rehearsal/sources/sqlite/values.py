"""SQLite's values. A column's `type` is its affinity, and any column can hold any kind of value."""

import re

import sqlalchemy as sa

from rehearsal.cells import Cell
from rehearsal.shop.schema import Column
from rehearsal.sources.base import Expression, Values

_NUMERIC = ("INTEGER", "REAL", "NUMERIC")
_WHOLE = re.compile(r"\s*[+-]?\d{1,19}\s*", re.ASCII)
_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*", re.ASCII)
_SURROGATE = re.compile("[\ud800-\udfff]")
_INT64 = range(-(2**63), 2**63)


class SQLiteValues(Values):
    def as_cell(self, stored: Expression, column: Column) -> Expression:
        return stored

    def literal(self, value: Cell, column: Column) -> Expression:
        bound = sa.bindparam(None, bindable(value), type_=sa.types.NullType())
        if is_invalid_text(value):
            return sa.cast(bound, sa.Text)
        # A bare parameter would be renamed after its column, and odd names can then clash.
        return _unary_plus(bound)

    def coerce(self, column: Column, value: Cell, replaced: Cell) -> Cell:
        if column.type == "TEXT" or (column.type == "BLOB" and isinstance(replaced, str)):
            return str(value) if isinstance(value, int | float) else value
        if column.type == "BLOB":
            return float(value) if isinstance(value, int) and overflows(value) else value
        if isinstance(value, str) and _NUMBER.fullmatch(value):
            value = int(value) if _WHOLE.fullmatch(value) else float(value)
        if isinstance(value, int) and (column.type == "REAL" or overflows(value)):
            return float(value)
        if isinstance(value, float) and column.type != "REAL" and value.is_integer() and abs(value) < 2**63:
            return int(value)
        return value

    def refers_to(self, target: Expression, parent: Column, stored: Expression, column: Column) -> Expression:
        # The parent's collation applies because it is on the left, and its affinity if the child drops its own.
        if parent.type == column.type or (parent.type in _NUMERIC and column.type in _NUMERIC):
            return target == stored
        return target == _unary_plus(stored)


def overflows(value: Cell) -> bool:
    """Return whether this is an integer too large for SQLite."""
    return isinstance(value, int) and value not in _INT64


def is_invalid_text(value: Cell) -> bool:
    """Return whether this is text whose stored bytes are not UTF-8."""
    return isinstance(value, str) and bool(_SURROGATE.search(value))


def bindable(value: Cell) -> Cell:
    """Return the value in a form that the driver can bind. Invalid text goes as bytes, and must be cast back."""
    if isinstance(value, str) and is_invalid_text(value):
        return value.encode(errors="surrogateescape")
    return value


def _unary_plus(value: Expression) -> Expression:
    """Return `+value`, which changes no value and drops a column's affinity."""
    return sa.UnaryExpression(value, operator=sa.sql.operators.custom_op("+", precedence=100))
