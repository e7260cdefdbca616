"""The structure of a MySQL database, and of the tables in other databases that foreign keys tie to it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from rehearsal.digests import digest
from rehearsal.errors import RehearsalError
from rehearsal.shop.schema import Column, Kind, Obstacle, Reference, Schema, Table, Unique
from rehearsal.sources.mysql.grants import Grants

Query = Callable[[str], list[Any]]
Name = tuple[str, str]
"""A database, and a table in it."""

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

_KINDS: dict[str, Kind] = {
    r"(tinyint|bit)\(1\)": "boolean",
    r"(tiny|small|medium|big)?int\b|bit": "integer",
    "decimal": "decimal",
    "float|double": "float",
    r"(var)?char|\w*text": "text",
    r"(var)?binary|\w*blob|geom|(multi)?(point|linestring|polygon)": "binary",
    "date|time|year": "time",
}


class Place(NamedTuple):
    """What a `Table` does not say."""

    database: str
    name: str
    definition: str
    indexes: dict[str, tuple[str, ...]]
    """Those that a query can be made to use."""


class Catalogue(NamedTuple):
    schema: Schema
    places: dict[str, Place]


def quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def reflect(query: Query, escape: Callable[[str], str]) -> Catalogue:
    ((home, version),) = query("SELECT DATABASE(), VERSION()")
    grants = Grants(line for (line,) in query("SHOW GRANTS"))
    if not grants.allow("SELECT", home):
        raise RehearsalError(
            "missing_privilege",
            f"The user cannot see every table of {home}, so rows that refer to a customer could go unnoticed. "
            f"Grant SELECT on {quote(home)}.*, or connect as another user.",
        )

    def label(name: Name) -> str:
        return name[1] if name[0] == home else ".".join(name)

    keys = _grouped(query(_KEYS), 5)
    outside = _tied(home, [(key[:2], key[3:]) for key in keys])
    tables: dict[str, Table] = {}
    places: dict[str, Place] = {}
    obstacles: list[Obstacle] = []
    defined: list[object] = []
    for database in sorted({home, *(database for database, _ in outside)}):
        listing, columns, indexes, triggers = (
            _grouped(query(sql.format(escape(database))), 1)
            for sql in (_TABLES, _COLUMNS, _INDEXES, _TRIGGERS)
        )
        for (bare,), ((kind, engine),) in sorted(listing.items()):
            if (database != home and (database, bare) not in outside) or kind in ("SEQUENCE", "TEMPORARY"):
                continue
            name = label((database, bare))
            defined.append((name, triggers[(bare,)]))
            if kind == "VIEW":
                obstacles.append(Obstacle("view", name))
                continue
            made = query(f"SHOW CREATE TABLE {quote(database)}.{quote(bare)}")[0][1]
            defined.append(definition := re.sub(r"(\n\) .*?) AUTO_INCREMENT=\d+", r"\1", made))
            tables[name], usable = _table(name, columns[(bare,)], indexes[(bare,)], definition)
            places[name] = Place(database, bare, definition, usable)
            # MySQL shows a trigger only to who may create one, and MariaDB to whoever may write the table.
            blind = "MariaDB" not in version and not grants.allow("TRIGGER", database, bare)
            faults = {
                f"non-transactional ({engine}) table": engine != "InnoDB",
                "system-versioned table": kind == "SYSTEM VERSIONED",
                "missing SELECT privilege on": not grants.allow("SELECT", database, bare),
                "missing TRIGGER privilege on": blind and grants.allow("UPDATE", database, bare),
            }
            obstacles += [Obstacle(fault, name, name, local=True) for fault, found in faults.items() if found]
            obstacles += [Obstacle("trigger", t, name, frozenset({event})) for t, event in triggers[(bare,)]]
    for key, pairs in sorted(keys.items()):
        child, parent = tables.get(label(key[:2])), tables.get(label(key[3:]))
        if child and parent:
            tables[child.name] = _with_key(child, parent, pairs)
    if grants.allow("PROCESS"):
        obstacles += _unseen(query, "MariaDB" in version, places)
    return Catalogue(Schema(tables, digest(defined), tuple(obstacles)), places)


def _grouped(rows: Iterable[Any], width: int) -> dict[Any, list[Any]]:
    found = defaultdict(list)
    for row in rows:
        # MySQL gives some of its catalogue as bytes.
        cells = tuple(cell.decode() if isinstance(cell, bytes) else cell for cell in row)
        found[cells[:width]].append(cells[width:])
    return found


def _tied(home: str, edges: list[tuple[Name, Name]]) -> set[Name]:
    """The tables elsewhere that refer to ours, however indirectly, and the parents of all those."""
    found: set[Name] = set()
    while more := {child for child, parent in edges if parent[0] == home or parent in found} - found:
        found |= more
    found |= {parent for child, parent in edges if child[0] == home or child in found}
    return {name for name in found if name[0] != home}


def _table(
    name: str, columns: list[Any], indexes: list[Any], definition: str
) -> tuple[Table, dict[str, tuple[str, ...]]]:
    uniques, usable, primary = [], {}, ()
    for (index, unique), parts in _grouped(indexes, 2).items():
        names = tuple(column for column, _ in parts if column is not None)
        whole = len(names) == len(parts)
        if index == "PRIMARY":
            primary = names
        if unique:
            uniques.append(
                Unique(index, names, whole and (index == "PRIMARY" or not any(n for _, n in parts)))
            )
        hidden = rf"KEY {re.escape(quote(index))} .*(IGNORED|INVISIBLE|USING HASH)"
        if whole and not re.search(hidden, definition):
            usable[index] = names
    return Table(name, tuple(_column(*row) for row in columns), primary, tuple(uniques)), usable


def _column(name: str, type_: str, nullable: int, collation: str | None, extra: str) -> Column:
    kind: Kind = next((kind for pattern, kind in _KINDS.items() if re.match(pattern, type_)), "other")
    generated = bool(re.search("(VIRTUAL|STORED) GENERATED", extra))
    return Column(name, type_, kind, bool(nullable), collation, generated, "on update" in extra.lower())


def _with_key(child: Table, parent: Table, pairs: list[Any]) -> Table:
    # A key can spell a column in another case.
    columns, targets = (
        tuple({name.lower(): name for name in table.names}.get(name.lower(), "") for name in names)
        for table, names in zip((child, parent), zip(*pairs, strict=True), strict=True)
    )
    keys = [Reference(child.name, columns, parent.name, targets)] if all(targets) else []
    return replace(child, foreign_keys=(*child.foreign_keys, *keys))


def _unseen(query: Query, mariadb: bool, places: dict[str, Place]) -> list[Obstacle]:
    """InnoDB's own list has the foreign keys of every database, even one that the user may not open."""
    known = {(place.database, place.name): name for name, place in places.items()}
    listing = "innodb_sys_foreign" if mariadb else "innodb_foreign"
    found = []
    for names in query(f"SELECT for_name, ref_name FROM information_schema.{listing}"):
        child, parent = (_decode(name) for name in names)
        if parent in known and child[0] != parent[0] and child not in known:
            found.append(
                Obstacle("foreign key from the unreadable table", ".".join(child), known[parent], local=True)
            )
    return found


def _decode(path: str) -> Name:
    """InnoDB writes `database/table`, with odd characters as in file names."""
    database, _, table = path.partition("/")
    database, table = (
        re.sub(r"@([0-9a-f]{4})", lambda m: chr(int(m[1], 16)), part) for part in (database, table)
    )
    return database, table
