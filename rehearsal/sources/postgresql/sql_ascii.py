"""Text in a database whose encoding is SQL_ASCII, which stores any bytes and says nothing of their meaning.

The server refuses to send such bytes to a UTF-8 client unless they are valid. It converts nothing, and every
byte is valid in Latin-1, so the connection declares that and the bytes are read here: as UTF-8 where they are,
and as surrogates where they are not.
"""

import re
from typing import Any, Self

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader

from rehearsal import cells
from rehearsal.errors import RehearsalError
from rehearsal.shop.schema import Schema
from rehearsal.wording import listed

# The loader for oid 0 serves every type that has none of its own.
_TEXT_TYPES = (0, "text", "varchar", "bpchar", "name")


def is_used_by(raw: psycopg.Connection[Any]) -> bool:
    """Return whether the connection's database has this encoding."""
    return raw.info.parameter_status("server_encoding") == "SQL_ASCII"


def can_store(text: str) -> bool:
    """Return whether the text stands for bytes: each surrogate in it is one that reading could have made."""
    return not re.search("[\ud800-\udc7f\udd00-\udfff]", text)


def carry_bytes(raw: psycopg.Connection[Any]) -> None:
    """Have text travel as its stored bytes, both ways, until the transaction ends."""
    raw.execute("SET LOCAL client_encoding = 'LATIN1'")
    raw.cursor_factory, raw.server_cursor_factory = _Cursor, _ServerCursor
    raw.adapters.register_dumper(str, _TextDumper)
    for name in _TEXT_TYPES:
        raw.adapters.register_loader(name, _TextLoader)


def require_readable_names(schema: Schema) -> None:
    """Raise if a table's or a column's name is not UTF-8, since no mapping, report or receipt could spell it."""
    unreadable = []
    for table in schema.tables.values():
        if cells.show(table.name) != table.name:
            unreadable.append(cells.show(table.name))
        else:
            unreadable += [
                cells.show(f"{table.name}.{name}") for name in table.names if cells.show(name) != name
            ]
    if unreadable:
        raise RehearsalError(
            "unsupported_schema",
            f"These names are not UTF-8: {listed(unreadable)}. Rename them, and try again.",
        )


def _stored(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        return bytes(data).decode(errors="surrogateescape")


class _TextDumper(Dumper):
    def dump(self, obj: str) -> bytes:
        return _stored(obj)


class _Cursor(psycopg.Cursor[Any]):
    """Sends the names in a statement as their stored bytes."""

    def execute(self, query: Any, *arguments: Any, **options: Any) -> Self:
        return super().execute(_stored(query), *arguments, **options)


class _ServerCursor(psycopg.ServerCursor[Any]):
    """The same, for a result that is read in batches."""

    def execute(self, query: Any, *arguments: Any, **options: Any) -> Self:
        return super().execute(_stored(query), *arguments, **options)
