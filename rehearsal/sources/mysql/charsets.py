"""Reading text so that its stored bytes can be written back, in any character set.

The server converts text to Unicode with loss: cp1251's byte 0x98 becomes "?", and cp932 has two codes for many
characters. A value that would not convert back to the same bytes is read as a `cells.StoredText`.
"""

from rehearsal.shop.schema import Column
from rehearsal.sources.base import Expression
from rehearsal.sources.server.sql import Sql

DIGEST = "sha224"
"""In place of a character set, marks a value whose bytes are too many to list, and so has only their hash."""

_READ_AS_STORED = ("utf8", "utf8mb3", "utf8mb4", "binary")


def charset_of(column: Column) -> str:
    """Return the character set of a column that has a collation."""
    return str(column.collation).partition("_")[0]


def exact_text(stored: Expression, column: Column) -> Expression:
    """Return the bytes of the cell for a value in a column that has a collation. A driver would decode text."""
    charset, raw = charset_of(column), _convert(stored, "binary")
    if charset in _READ_AS_STORED:
        return raw
    unicode = _convert(stored, "utf8mb4")
    text, converted_back = _convert(unicode, "binary"), _convert(_convert(unicode, charset), "binary")
    # CONCAT gives NULL for a result that is longer than a packet.
    with_bytes = Sql("CONCAT(COALESCE(", text, f", ''), x'ff', '{charset}:', HEX(", raw, "))")
    with_digest = Sql(f"CONCAT(x'ff', '{DIGEST}:', UPPER(SHA2(", raw, ", 224)))")
    marked = Sql("COALESCE(", with_bytes, ", ", with_digest, ")")
    return Sql("IF(", converted_back, " <=> ", raw, ", ", text, ", ", marked, ")")


def _convert(value: Expression, charset: str) -> Expression:
    # CAST would give NULL for a value that is longer than a packet.
    return Sql("CONVERT(", value, f" USING {charset})")
