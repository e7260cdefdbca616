"""SQLite's structure. SQLAlchemy's reflection misses unique keys and misspells parents, so this asks the PRAGMAs."""

import re
import sqlite3
from collections import defaultdict
from dataclasses import replace
from typing import cast

from rehearsal.digests import digest
from rehearsal.shop.schema import Column, Event, Kind, Obstacle, Reference, Schema, Table, Unique

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|("(?:[^"]|"")*"|'(?:[^']|'')*'|`(?:[^`]|``)*`|\[[^\]]*\]|[\w$\x80-\U0010ffff]+)""",
    re.DOTALL,
)
_ROWID_NAMES = ("rowid", "_rowid_", "oid")
_AFFINITY_KINDS: dict[str, Kind] = {"INTEGER": "integer", "TEXT": "text", "REAL": "float"}
_NUMERIC_KINDS: dict[str, Kind] = {"BOOL": "boolean", "DATE|TIME": "time", "NUM|DEC|MONEY": "decimal"}


def reflect(raw: sqlite3.Connection) -> tuple[Schema, dict[str, str | None]]:
    """Return the schema, and for each table a name that reaches its rowid, if it has one."""
    objects = raw.execute(
        "SELECT type, name, tbl_name, sql, rootpage = 0 FROM main.sqlite_master "
        r"WHERE name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY type, name"
    ).fetchall()
    tables: dict[str, Table] = {}
    rowids: dict[str, str | None] = {}
    obstacles: list[Obstacle] = []
    for kind, name, _, sql, rootless in objects:
        if kind == "view":
            obstacles.append(Obstacle("view", name))
        elif kind == "table" and rootless:
            obstacles.append(Obstacle("virtual table", name))
        elif kind == "table":
            tables[name], rowids[name] = _table(raw, name, sql)
    spelled = {_fold(name): table for name, table in tables.items()}
    for kind, name, table, sql, _ in objects:
        if kind == "trigger":
            obstacles.append(_trigger(name, spelled.get(_fold(table)), sql))
    tables = {
        name: replace(t, foreign_keys=_foreign_keys(raw, t, spelled, obstacles)) for name, t in tables.items()
    }
    # Plans store this, so it must never change.
    fingerprint = digest([(kind, name, table, sql) for kind, name, table, sql, _ in objects])
    return Schema(tables, fingerprint, tuple(obstacles)), rowids


def _table(raw: sqlite3.Connection, name: str, sql: str) -> tuple[Table, str | None]:
    """Return the table without its foreign keys, and a name that reaches its rowid, if it has one."""
    entries = raw.execute(
        'SELECT name, type, "notnull", pk, hidden FROM pragma_table_xinfo(?, ?) ORDER BY cid', (name, "main")
    ).fetchall()
    key_columns = {place: column for column, _, _, place, _ in entries if place}
    primary = tuple(key_columns[place] for place in sorted(key_columns))
    uniques: list[Unique] = []
    collations: dict[str, str] = {}
    indexed_key = without_rowid = False
    listing = (
        'SELECT name, origin, partial FROM pragma_index_list(?, ?) WHERE "unique" ORDER BY origin DESC, name'
    )
    for index, origin, partial in raw.execute(listing, (name, "main")).fetchall():
        parts = raw.execute(
            "SELECT name, coll, key, cid FROM pragma_index_xinfo(?, ?)", (index, "main")
        ).fetchall()
        keys = [(column, collation) for column, collation, key, _ in parts if key]
        plain = not partial and all(column is not None for column, _ in keys)
        uniques.append(Unique(index, tuple(column for column, _ in keys if column is not None), plain))
        if origin == "pk":
            indexed_key, without_rowid = True, all(cid != -1 for *_, cid in parts)
        if plain:
            for column, collation in keys:
                collations.setdefault(column, collation)
    if primary and not indexed_key:
        uniques.insert(0, Unique("PRIMARY KEY", primary))
    strict = "STRICT" in (token.upper() for token in _tokens(sql[sql.rfind(")") :]))
    columns = []
    for column, declared, required, _, hidden in entries:
        affinity = "BLOB" if strict and declared.upper() == "ANY" else _affinity(declared.upper())
        kind = _kind(declared.upper(), affinity)
        columns.append(
            Column(column, affinity, kind, not required, collations.get(column), generated=hidden > 1)
        )
    table = Table(name, tuple(columns), primary, tuple(uniques))
    if primary and not indexed_key:
        # An INTEGER PRIMARY KEY is the rowid.
        return table, primary[0]
    if without_rowid:
        return table, None
    taken = {_fold(column.name) for column in columns}
    return table, next((alias for alias in _ROWID_NAMES if alias not in taken), None)


def _affinity(declared: str) -> str:
    """Return the affinity that SQLite gives a declared type."""
    if "INT" in declared:
        return "INTEGER"
    if re.search("CHAR|CLOB|TEXT", declared):
        return "TEXT"
    if "BLOB" in declared or not declared:
        return "BLOB"
    return "REAL" if re.search("REAL|FLOA|DOUB", declared) else "NUMERIC"


def _kind(declared: str, affinity: str) -> Kind:
    """Return the kind of value that a column is meant for. Only NUMERIC affinity leaves that to the type's name."""
    if affinity == "BLOB":
        return "binary" if "BLOB" in declared else "any"
    if affinity in _AFFINITY_KINDS:
        return _AFFINITY_KINDS[affinity]
    for pattern, kind in _NUMERIC_KINDS.items():
        if re.search(pattern, declared):
            return kind
    return "other"


def _foreign_keys(
    raw: sqlite3.Connection, table: Table, tables: dict[str, Table], obstacles: list[Obstacle]
) -> tuple[Reference, ...]:
    """Return the table's foreign keys. One whose target columns do not exist is added to `obstacles`."""
    parts = defaultdict(list)
    listing = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?, ?) ORDER BY id DESC, seq'
    for number, parent, column, target in raw.execute(listing, (table.name, "main")):
        parts[number, parent].append((column, target))
    found = []
    for (_, parent_name), pairs in parts.items():
        parent = tables.get(_fold(parent_name))
        if parent is None:
            continue
        columns = _spell(table, [column for column, _ in pairs])
        targets = (
            parent.primary_key if pairs[0][1] is None else _spell(parent, [target for _, target in pairs])
        )
        if len(columns) == len(targets):
            found.append(Reference(table.name, columns, parent.name, targets))
        else:
            name = f"{table.name}.{'+'.join(columns)}"
            obstacles.append(Obstacle("foreign key to no column,", name, parent.name, local=True))
    return tuple(found)


def _trigger(name: str, table: Table | None, sql: str) -> Obstacle:
    """Return a trigger as an obstacle, with the event and the columns that set it off."""
    if table is None:
        return Obstacle("trigger", name)
    tokens = _tokens(sql)
    bare = [token.upper() for token in tokens]
    # These three words are reserved, so the first one that is not quoted is the event.
    start = next(n for n, token in enumerate(bare) if token in ("INSERT", "UPDATE", "DELETE"))
    watched = tokens[start + 2 : bare.index("ON", start)] if bare[start + 1] == "OF" else []
    columns = _spell(table, [_unquote(token) for token in watched])
    events = frozenset({cast(Event, bare[start].lower())})
    sure = len(columns) == len(watched) and not table.server_set.intersection(columns)
    return Obstacle("trigger", name, table.name, events, frozenset(columns if sure else ()))


def _tokens(sql: str) -> list[str]:
    """Return the words and the quoted names and texts of a statement, without its comments."""
    return [token for token in _TOKEN.findall(sql) if token]


def _unquote(token: str) -> str:
    if token[0] == "[":
        return token[1:-1]
    return token[1:-1].replace(token[0] * 2, token[0]) if token[0] in "\"'`" else token


def _spell(table: Table, names: list[str]) -> tuple[str, ...]:
    """Return those of the names that the table has, as it spells them."""
    spelled = {_fold(name): name for name in table.names}
    return tuple(spelled[_fold(name)] for name in names if _fold(name) in spelled)


def _fold(name: str) -> str:
    """Return the name in lower case as SQLite folds it: ASCII letters only."""
    return name.encode(errors="surrogateescape").lower().decode(errors="surrogateescape")
