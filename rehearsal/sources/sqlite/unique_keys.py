"""A table's unique keys as SQL, so that a row on one copy of it can be checked against another."""

import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from rehearsal.shop.schema import Table
from rehearsal.sources.base.session import double_quote

_PIECE = re.compile(r"""--[^\n]*|/\*.*?(?:\*/|\Z)|"[^"]*"|'[^']*'|`[^`]*`|\[[^\]]*\]|.""", re.DOTALL)
# After an operator, either word is a column's name.
_ORDER = re.compile(r"""(?<=[\w)\]"'`])\s*\b(ASC|DESC)\s*\Z""", re.IGNORECASE)


class UniqueKey(NamedTuple):
    terms: list[str]
    """An expression for each part of the key, with its collation."""
    condition: str
    """Which rows it covers."""
    columns: tuple[str, ...] | None
    """The columns whose change can change it, or None if that takes reading its expressions."""
    objection: str
    """What SQLite says when two rows share it."""


def unique_keys(raw: sqlite3.Connection, table: Table, rowid: str | None) -> Iterator[UniqueKey]:
    """Yield the unique keys of a table in `main`."""
    if rowid is not None and rowid in table.names:
        yield UniqueKey([double_quote(rowid)], "1", (rowid,), _objection(f"{table.name}.{rowid}"))
    listing = """SELECT i.name, m.sql FROM pragma_index_list(?, 'main') i
        LEFT JOIN main.sqlite_master m ON m.type = 'index' AND m.name = i.name WHERE i."unique" ORDER BY i.seq"""
    for index, sql in raw.execute(listing, (table.name,)).fetchall():
        parts = raw.execute(
            "SELECT name, coll FROM pragma_index_xinfo(?, 'main') WHERE key", (index,)
        ).fetchall()
        expressions, condition = _parse(sql) if sql else ([], None)
        terms = [
            f"({expressions[n] if name is None else double_quote(name)}) COLLATE {double_quote(collation)}"
            for n, (name, collation) in enumerate(parts)
        ]
        names = tuple(name for name, _ in parts)
        if None in names:
            quoted = index.replace("'", "''")
            yield UniqueKey(terms, condition or "1", None, _objection(f"index '{quoted}'"))
            continue
        is_plain = condition is None and table.generated.isdisjoint(names)
        objection = _objection(", ".join(f"{table.name}.{name}" for name in names))
        yield UniqueKey(terms, condition or "1", names if is_plain else None, objection)


def _objection(key: str) -> str:
    return f"UNIQUE constraint failed: {key}"


def _parse(sql: str) -> tuple[list[str], str | None]:
    """Return the expressions of a CREATE INDEX statement, and its WHERE condition if it has one."""
    pieces = (" " if piece.startswith(("--", "/*")) else piece for piece in _PIECE.findall(sql))
    for piece in pieces:
        if piece == "(":
            break
    expressions, depth = [""], 0
    for piece in pieces:
        depth += {"(": 1, ")": -1}.get(piece, 0)
        if depth < 0:
            break
        if piece == "," and depth == 0:
            expressions.append("")
        else:
            expressions[-1] += piece
    unordered = [_ORDER.sub("", text) for text in expressions]
    return unordered, "".join(pieces).strip()[len("WHERE") :] or None
