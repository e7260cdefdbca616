"""MySQL's values. Integers and bytes travel as they are, and every other type as its text."""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import pymysql
import sqlalchemy as sa

from rehearsal import cells
from rehearsal.cells import Cell
from rehearsal.shop.schema import Column
from rehearsal.sources.base import Expression, Rejected
from rehearsal.sources.mysql import charsets
from rehearsal.sources.mysql.json_numbers import fragile_numbers
from rehearsal.sources.server import coercion
from rehearsal.sources.server.sql import Sql, bound, cast
from rehearsal.sources.server.values import ServerValues

if TYPE_CHECKING:
    from rehearsal.sources.mysql.session import MySQLSession

_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
# What fits the smallest text type, TINYTEXT, at four bytes each.
_ALWAYS_FITTING_CHARACTERS = 63
# An ENUM reads as '' after a wrong value. Where '' is also a member, this cell stands for the wrong value.
_NO_MEMBER = "(not a member)"


class _ReadAs(sa.types.UserDefinedType[Cell]):
    """The type of a selected value that the session converts after the driver has read it."""

    cache_ok = False

    def __init__(self, convert: Callable[[Any], Cell]) -> None:
        self.convert = convert

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], Cell]:
        return self.convert


class MySQLValues(ServerValues):
    session: "MySQLSession"

    def as_cell(self, stored: Expression, column: Column) -> Expression:
        if column.collation:
            text = _unless_no_member(stored, column, charsets.exact_text(stored, column))
            return sa.type_coerce(text, _ReadAs(self._read_text))
        if column.type == "json":
            place = f"{stored.table.name}.{column.name}"
            return sa.type_coerce(stored, _ReadAs(partial(self._read_json, place)))
        if column.type.endswith("blob") and self.session.mode == "scratch":
            return sa.type_coerce(stored, _ReadAs(self._real_value))
        return printed(stored, column)

    def _read_text(self, data: bytes | None) -> Cell:
        return None if data is None else self._real_value(data.decode(errors="surrogateescape"))

    def _read_json(self, place: str, document: str | None) -> Cell:
        if document == "":
            # The server gives no error for this, only an empty text.
            cause = f"a JSON document in {place} is longer than max_allowed_packet, and cannot be read"
            raise pymysql.DataError(1301, cause)
        return self._real_value(document)

    def _real_value(self, value: Cell) -> Cell:
        stood_for = self.session.packets.stood_for
        return stood_for.get(value, value) if stood_for else value

    def literal(self, value: Cell, column: Column) -> Expression:
        if is_invalid_enum(value, column):
            self.session.needs_lenient_mode = True
        encoded = self._encoded(value, column)
        literal = Sql(encoded) if encoded else bound(value)
        if column.kind == "decimal":
            # Text and a decimal would be compared as floats. The column's own scale leaves room for all its digits.
            _, scale = coercion.modifiers(column.type)
            return cast(literal, f"DECIMAL(65, {scale})")
        return literal

    def escape(self, value: Cell, column: Column) -> str:
        """Return `literal` for a statement that is written as text."""
        if value is None:
            return "NULL"
        return self._encoded(value, column) or str(self.session.raw.escape(value))

    def _encoded(self, value: Cell, column: Column) -> str | None:
        """Return SQL for a value that the driver could not send as it is, and else None. Raises `Rejected`."""
        packets = self.session.packets
        if not isinstance(value, str | bytes):
            return None
        if not packets.can_send(value):
            limit = f"the server's max_allowed_packet of {packets.limit:,} bytes"
            raise Rejected(f"the value of {column.name} is too long to send under {limit}", unique=False)
        if isinstance(value, bytes):
            return packets.string(value, "binary")
        if stored := cells.stored_text(value):
            return packets.string(stored.data, stored.charset)
        if column.type == "json" and (numbers := fragile_numbers(value)):
            pairs = "".join(f", {self._in_hex(path)}, {number}" for path, number in numbers)
            return f"JSON_REPLACE({self._in_hex(value)}{pairs})"
        if packets.is_short(value) and (value.isascii() or coercion.text(value)):
            return None
        return self._in_hex(value)

    def _in_hex(self, text: str) -> str:
        return self.session.packets.string(text.encode(errors="surrogateescape"), "utf8mb4")

    def try_coerce(self, column: Column, value: Cell) -> Cell:
        name, size = _parse_type(column.type)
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
            # Only the server knows whether a column can hold bytes that are not Unicode.
            is_stored = isinstance(value, str) and not re.search("[\ud800-\udc7f\udd00-\udfff]", value)
            return self.try_coerce_on_server(column, value) if is_stored and column.collation else None
        charset = charsets.charset_of(column)
        encodable = charset == "utf8mb4" or (text.isascii() and charset != "swe7")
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


@cache
def _parse_type(type_name: str) -> tuple[str, list[int]]:
    """Return a type's first word, and its numbers."""
    return re.split(r"\W", type_name)[0], coercion.modifiers(type_name)


def printed(stored: Expression, column: Column) -> Expression:
    """Return a stored value with nothing left out, as a number, a string or the text of any other type."""
    if _has_empty_member(column):
        return Sql(stored, " + 0")
    if column.type.startswith("bit"):
        return cast(stored, "UNSIGNED")
    if column.kind in ("integer", "boolean", "text", "binary") or column.type == "json":
        return stored
    if column.kind == "float":
        # A FLOAT is printed with six digits, unless it is widened first.
        stored = cast(stored, "DOUBLE")
    return cast(stored, "CHAR")


def is_invalid_enum(value: Cell, column: Column) -> bool:
    """Return whether this is the '' that an ENUM holds after a wrong value. Strict mode does not take it back."""
    return value in ("", _NO_MEMBER) and column.type.startswith("enum")


def _has_empty_member(column: Column) -> bool:
    return column.type.startswith("enum") and re.search(r"[(,]''[,)]", column.type) is not None


def _unless_no_member(stored: Expression, column: Column, text: Expression) -> Expression:
    if not _has_empty_member(column):
        return text
    return Sql("IF(", stored, f" + 0 = 0, _binary '{_NO_MEMBER}', ", text, ")")
