"""The structure of a MySQL database, and of the tables in other databases that foreign keys tie to it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from rehearsal.digests import digest
from rehearsal.errors import RehearsalError
from rehearsal.shop.schema import Column, Kind, Obstacle, Reference, Schema, Table, Unique
from rehearsal.sources.mysql.grants import Grants

Query = Callable[[str], list[Any]]
FullName = tuple[str, str]
"""A database, and a table in it."""
_Keys = dict[Any, list[Any]]
"""For each foreign key's table, name and parent, its pairs of columns."""

_KEYS = """
SELECT table_schema, table_name, constraint_name, referenced_table_schema, referenced_table_name, column_name,
    referenced_column_name
FROM information_schema.key_column_usage
WHERE referenced_table_name IS NOT NULL AND table_schema NOT IN ('mysql', 'sys', 'performance_schema')
ORDER BY ordinal_position
"""

# Each is asked of one database at a time, which spares MariaDB from opening every table of the others.
_TABLES = "SELECT table_name, table_type, engine FROM information_schema.tables WHERE table_schema = {}"
_COLUMNS = """
SELECT table_name, column_name, column_type, is_nullable = 'YES', collation_name, extra
FROM information_schema.columns WHERE table_schema = {} ORDER BY ordinal_position
"""
_INDEXES = """
SELECT table_name, index_name, non_unique = 0, column_name, sub_part FROM information_schema.statistics
WHERE table_schema = {} AND index_type IN ('BTREE', 'HASH') ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index
"""
_TRIGGERS = """
SELECT event_object_table, trigger_name, LOWER(event_manipulation) FROM information_schema.triggers
WHERE event_object_schema = {} ORDER BY trigger_name
"""

_NO_TRIGGER = "missing TRIGGER privilege on"
_REMEDIES = {
    _NO_TRIGGER: "Without it the server hides triggers, which could make a merge do more than its plan shows. "
    "Add TRIGGER to the grant that lets the user write."
}

_KINDS: dict[str, Kind] = {
    r"(tinyint|bit)\(1\)": "boolean",
    r"(tiny|small|medium|big)?int\b|bit": "integer",
    "decimal": "decimal",
    "float|double": "float",
    r"(var)?char|\w*text": "text",
    r"(var)?binary|\w*blob|geom|(multi)?(point|linestring|polygon)": "binary",
    "date|time|year": "time",
}


class MySQLDetails(NamedTuple):
    """What the catalogue says of a table beyond its `Table`."""

    database: str
    name: str
    definition: str
    """From SHOW CREATE TABLE. The bytes of a binary default that are not UTF-8 are surrogates."""
    indexes: dict[str, tuple[str, ...]]
    """The columns of each index that a query can be made to use."""


class _Listed(NamedTuple):
    database: str
    bare: str
    name: str
    kind: str
    engine: str
    triggers: list[Any]
    definition: str | None
    """None for a view."""


def backquote(name: str) -> str:
    """Quote a name for a statement that is written as text."""
    return "`" + name.replace("`", "``") + "`"


def reflect(
    query: Query, escape: Callable[[str], str], show_create: Callable[[str], str]
) -> tuple[Schema, dict[str, MySQLDetails]]:
    """Return the schema and each table's details. Plans store the schema's fingerprint, so it must never change."""
    ((home, version),) = query("SELECT DATABASE(), VERSION()")
    mariadb = "MariaDB" in version
    literal_names = not mariadb and ("partial_revokes", "ON") in query(
        "SHOW VARIABLES LIKE 'partial_revokes'"
    )
    grants = Grants((line for (line,) in query("SHOW GRANTS")), patterns=not literal_names)
    if not grants.allow("SELECT", home):
        raise RehearsalError(
            "missing_privilege",
            f"The user cannot see every table of {home}, so rows that refer to a customer could go unnoticed. "
            f"Grant SELECT on {backquote(home)}.*, or connect as another user.",
        )

    keys = _grouped(query(_KEYS), 5)
    columns, indexes = (
        {database: _grouped(query(sql.format(escape(database))), 1) for database in _databases(home, keys)}
        for sql in (_COLUMNS, _INDEXES)
    )
    listing = list(_list_tables(query, escape, show_create, home, keys))
    tables: dict[str, Table] = {}
    details: dict[str, MySQLDetails] = {}
    obstacles: list[Obstacle] = []
    for database, bare, name, kind, engine, triggers, definition in listing:
        if definition is None:
            obstacles.append(Obstacle("view", name))
            continue
        tables[name], usable = _table(name, columns[database][bare,], indexes[database][bare,], definition)
        details[name] = MySQLDetails(database, bare, definition, usable)
        if engine != "InnoDB":
            quoted = ".".join(map(backquote, [bare] if database == home else [database, bare]))
            obstacles.append(_not_transactional(name, engine, quoted, definition))
        obstacles += [
            Obstacle(f, name, name, local=True, hides_rows="SELECT" in f, remedy=_REMEDIES.get(f, ""))
            for f in _faults((database, bare), kind, grants, version)
        ]
        obstacles += [Obstacle("trigger", trigger, name, frozenset({event})) for trigger, event in triggers]
    for key, pairs in sorted(keys.items()):
        child, parent = tables.get(_label(home, key[:2])), tables.get(_label(home, key[3:]))
        if child and parent:
            tables[child.name] = _with_foreign_key(child, parent, pairs)
    if grants.allow("PROCESS"):
        obstacles += _hidden_foreign_keys(query, mariadb, details)
    return Schema(tables, _digest(listing), tuple(obstacles)), details


def fingerprint(query: Query, escape: Callable[[str], str], show_create: Callable[[str], str]) -> str:
    """Return the fingerprint that `reflect` would give the schema, without reading its columns and indexes."""
    ((home,),) = query("SELECT DATABASE()")
    return _digest(_list_tables(query, escape, show_create, home, _grouped(query(_KEYS), 5)))


def _list_tables(
    query: Query, escape: Callable[[str], str], show_create: Callable[[str], str], home: str, keys: _Keys
) -> Iterator[_Listed]:
    """Yield the tables and views of the `home` database, and those that the foreign keys tie to it."""
    outside = _linked_tables(home, keys)
    for database in _databases(home, keys):
        listing, triggers = (_grouped(query(sql.format(escape(database))), 1) for sql in (_TABLES, _TRIGGERS))
        for (bare,), ((kind, engine),) in sorted(listing.items()):
            if (database != home and (database, bare) not in outside) or kind in ("SEQUENCE", "TEMPORARY"):
                continue
            definition = None
            if kind != "VIEW":
                made = show_create(f"{backquote(database)}.{backquote(bare)}")
                definition = re.sub(r"(\n\) .*?) AUTO_INCREMENT=\d+", r"\1", made)
            name = _label(home, (database, bare))
            yield _Listed(database, bare, name, kind, engine, triggers[bare,], definition)


def _digest(listing: Iterable[_Listed]) -> str:
    defined: list[object] = []
    for table in listing:
        defined.append((table.name, table.triggers))
        if table.definition is not None:
            defined.append(table.definition)
    return digest(defined)


def _label(home: str, name: FullName) -> str:
    return name[1] if name[0] == home else ".".join(name)


def _databases(home: str, keys: _Keys) -> list[str]:
    return sorted({home, *(database for database, _ in _linked_tables(home, keys))})


def _not_transactional(name: str, engine: str, quoted: str, definition: str) -> Obstacle:
    """Return the obstacle of another engine, with a statement that also resets the options that InnoDB refuses."""
    options = definition.rpartition("\n) ")[2]
    resets = [f"{option}=DEFAULT" for option in ("ROW_FORMAT", "TRANSACTIONAL") if f" {option}=" in options]
    statement = " ".join([f"ALTER TABLE {quoted} ENGINE=InnoDB", *resets]) + ";"
    return Obstacle(f"non-transactional ({engine}) table", name, name, local=True, conversion=statement)


def _faults(name: FullName, kind: str, grants: Grants, version: str) -> list[str]:
    """Return the other reasons why a write to this table cannot be rehearsed."""
    faults = []
    if kind == "SYSTEM VERSIONED":
        faults.append("system-versioned table")
    if not grants.allow("SELECT", *name):
        faults.append("missing SELECT privilege on")
    if (
        not _shows_triggers_to_writers(version)
        and grants.may_write(*name)
        and not grants.allow("TRIGGER", *name)
    ):
        faults.append(_NO_TRIGGER)
    return faults


def _shows_triggers_to_writers(version: str) -> bool:
    """Return whether the server is known to list a table's triggers for a writer who may not create one."""
    major, minor = map(int, re.findall(r"\d+", version)[:2])
    return "MariaDB" in version and (major, minor) >= (10, 11)


def _grouped(rows: Iterable[Any], width: int) -> dict[Any, list[Any]]:
    """Group rows by their first `width` cells, which are taken off them."""
    found = defaultdict(list)
    for row in rows:
        # MySQL gives some of its catalogue as bytes.
        cells = tuple(cell.decode() if isinstance(cell, bytes) else cell for cell in row)
        found[cells[:width]].append(cells[width:])
    return found


def _linked_tables(home: str, keys: _Keys) -> set[FullName]:
    """Return the tables elsewhere that refer to ours, however indirectly, and the parents of all those."""
    edges = [(key[:2], key[3:]) for key in keys]
    found: set[FullName] = set()
    while more := {child for child, parent in edges if parent[0] == home or parent in found} - found:
        found |= more
    found |= {parent for child, parent in edges if child[0] == home or child in found}
    return {name for name in found if name[0] != home}


def _table(
    name: str, columns: list[Any], indexes: list[Any], definition: str
) -> tuple[Table, dict[str, tuple[str, ...]]]:
    """Return the table, and the columns of each index that a query can be made to use."""
    uniques, usable, primary = [], {}, ()
    hidden = re.findall(r"KEY (`(?:[^`]|``)*`) .*(?:IGNORED|INVISIBLE|USING HASH)", definition)
    for (index, unique), parts in _grouped(indexes, 2).items():
        names = tuple(column for column, _ in parts if column is not None)
        whole = len(names) == len(parts)
        if index == "PRIMARY":
            primary = names
        if unique:
            on_prefixes = index != "PRIMARY" and any(length for _, length in parts)
            uniques.append(Unique(index, names, plain=whole and not on_prefixes))
        if whole and backquote(index) not in hidden:
            usable[index] = names
    return Table(name, tuple(_column(*row) for row in columns), primary, tuple(uniques)), usable


def _column(name: str, type_: str, nullable: int, collation: str | None, extra: str) -> Column:
    generated = "VIRTUAL GENERATED" in extra or "STORED GENERATED" in extra
    return Column(
        name, type_, _kind(type_), bool(nullable), collation, generated, "on update" in extra.lower()
    )


@cache
def _kind(type_: str) -> Kind:
    return next((kind for pattern, kind in _KINDS.items() if re.match(pattern, type_)), "other")


def _with_foreign_key(child: Table, parent: Table, pairs: list[Any]) -> Table:
    """Return the child with a foreign key of these (column, target) pairs, unless a target does not exist."""
    columns = tuple(_spell(child, column) for column, _ in pairs)
    targets = tuple(_spell(parent, target) for _, target in pairs)
    if not all(targets):
        return child
    key = Reference(child.name, columns, parent.name, targets)
    return replace(child, foreign_keys=(*child.foreign_keys, key))


def _spell(table: Table, column: str) -> str:
    """Return the column's name as its table spells it, or "". A foreign key can spell it in another case."""
    return {name.lower(): name for name in table.names}.get(column.lower(), "")


def _hidden_foreign_keys(query: Query, mariadb: bool, details: dict[str, MySQLDetails]) -> list[Obstacle]:
    """Return the foreign keys to our tables from databases that the user may not open, which InnoDB still lists."""
    known = {(place.database, place.name): name for name, place in details.items()}
    listing = "innodb_sys_foreign" if mariadb else "innodb_foreign"
    found = []
    for names in query(f"SELECT for_name, ref_name FROM information_schema.{listing}"):
        child, parent = (_parse_innodb_name(name) for name in names)
        if parent in known and child[0] != parent[0] and child not in known:
            found.append(
                Obstacle("foreign key from the unreadable table", ".".join(child), known[parent], local=True)
            )
    return found


def _parse_innodb_name(path: str) -> FullName:
    """Parse InnoDB's `database/table`, in which odd characters are written as in file names."""
    database, _, table = path.partition("/")
    database, table = (
        re.sub(r"@([0-9a-f]{4})", lambda m: chr(int(m[1], 16)), part) for part in (database, table)
    )
    return database, table
