"""PostgreSQL's structure, in every schema. Partitions are folded into their root; heirs stay separate."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from rehearsal.digests import digest
from rehearsal.shop.schema import Column, Event, Kind, Obstacle, Reference, Schema, Table, Unique

_OURS = """
SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
"""


def _names(table: str, numbers: str) -> str:
    return f"""ARRAY(SELECT a.attname::text FROM unnest({numbers}) WITH ORDINALITY k (number, place)
        JOIN pg_attribute a ON a.attrelid = {table} AND a.attnum = k.number ORDER BY k.place)"""


_RELATIONS = f"""
SELECT c.oid, n.nspname::text, c.relname::text, c.relkind::text, n.nspname = current_schema(),
    coalesce(pg_partition_root(c.oid)::oid, c.oid),
    CASE WHEN c.relispartition THEN pg_get_partition_constraintdef(c.oid) END,
    ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid AND NOT c.relispartition ORDER BY inhseqno),
    EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'),
    has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'), row_security_active(c.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid IN ({_OURS}) ORDER BY 2, 3
"""

_COLUMNS = f"""
WITH RECURSIVE domains (oid, base, modifier) AS (
    SELECT oid, typbasetype, typtypmod FROM pg_type WHERE typtype = 'd'
    UNION ALL SELECT d.oid, t.typbasetype, t.typtypmod
    FROM domains d JOIN pg_type t ON t.oid = d.base AND t.typtype = 'd')
SELECT a.attrelid, a.attname::text, format_type(t.oid, coalesce(d.modifier, a.atttypmod)), t.typcategory::text,
    NOT a.attnotnull, CASE WHEN NOT l.collisdeterministic THEN l.oid::regcollation::text END,
    a.attgenerated <> '', a.attidentity::text, pg_get_expr(e.adbin, e.adrelid), l.collname::text,
    a.atttypid::regtype::text
FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid AND NOT c.relispartition
LEFT JOIN (SELECT d.* FROM domains d JOIN pg_type t ON t.oid = d.base AND t.typtype <> 'd') d ON d.oid = a.atttypid
JOIN pg_type t ON t.oid = coalesce(d.base, a.atttypid)
LEFT JOIN pg_collation l ON l.oid = a.attcollation
LEFT JOIN pg_attrdef e ON e.adrelid = a.attrelid AND e.adnum = a.attnum
WHERE a.attrelid IN ({_OURS}) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
"""

_INDEXES = f"""
SELECT i.indrelid, c.relname::text, i.indisprimary, i.indisunique, pg_get_indexdef(c.oid),
    CASE WHEN i.indisexclusion THEN
        (SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conindid = c.oid AND conrelid = i.indrelid
            AND contype <> 'f') END,
    {_names("i.indrelid", "i.indkey[:i.indnkeyatts - 1]")},
    ARRAY(SELECT pg_get_indexdef(c.oid, n, false) FROM generate_series(1, i.indnkeyatts) n),
    pg_get_expr(i.indpred, i.indrelid)
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
WHERE i.indrelid IN ({_OURS}) AND i.indisvalid AND NOT c.relispartition ORDER BY NOT i.indisprimary, 2
"""

_CHECKS = f"""
SELECT conrelid, conname::text, pg_get_expr(conbin, conrelid) FROM pg_constraint
WHERE contype = 'c' AND conrelid IN ({_OURS}) ORDER BY 2
"""

_KEYS = f"""
SELECT conrelid, confrelid, {_names("conrelid", "conkey")}, {_names("confrelid", "confkey")},
    confdeltype::text, confupdtype::text
FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 AND conrelid IN ({_OURS}) ORDER BY conname
"""

_HOOKS = f"""
SELECT tgrelid, 'trigger', tgname::text, tgtype::int, {_names("tgrelid", "tgattr::int2[]")}, tgenabled <> 'D',
    pg_get_triggerdef(oid)
FROM pg_trigger WHERE NOT tgisinternal AND tgrelid IN ({_OURS})
UNION ALL
SELECT ev_class, 'rule', rulename::text, CASE ev_type WHEN '2' THEN 16 WHEN '3' THEN 4 ELSE 8 END, '{{}}',
    ev_enabled <> 'D', pg_get_ruledef(oid)
FROM pg_rewrite WHERE ev_type <> '1' AND ev_class IN ({_OURS}) ORDER BY 2, 3
"""

_EVENTS: dict[Event, int] = {"insert": 4, "delete": 8, "update": 16}
_CATEGORIES: dict[str, Kind] = {"B": "boolean", "S": "text", "D": "time"}
_TYPES: dict[str, Kind] = {
    **dict.fromkeys(("smallint", "integer", "bigint"), "integer"),
    **dict.fromkeys(("numeric", "money"), "decimal"),
    **dict.fromkeys(("real", "double precision"), "float"),
    "bytea": "binary",
}
_NOT_TABLES = {"v": "view", "m": "materialized view", "f": "foreign table"}


class Index(NamedTuple):
    """A unique index, in the parts from which another can be made."""

    unique: Unique
    method: str
    keys: list[str]
    condition: str


@dataclass
class Place:
    """What a `Table` does not say."""

    schema: str
    name: str
    inherited: bool = False
    indexes: list[Index] = field(default_factory=list)
    exclusions: list[tuple[str, str]] = field(default_factory=list)
    checks: list[tuple[str, str]] = field(default_factory=list)
    defaults: dict[str, str] = field(default_factory=dict)
    acting: dict[Reference, set[Event]] = field(default_factory=dict)
    """For each of its foreign keys, what sets off an action other than NO ACTION."""


class Catalogue(NamedTuple):
    schema: Schema
    places: dict[str, Place]


class _Relation(NamedTuple):
    oid: int
    schema: str
    name: str
    kind: str
    local: bool
    root: int
    bounds: str | None
    parents: list[int]
    extension: bool
    readable: bool
    secured: bool

    @property
    def label(self) -> str:
        return self.name if self.local else f"{self.schema}.{self.name}"


def reflect(query: Callable[[str], list[Any]]) -> Catalogue:
    relations = {row[0]: _Relation(*row) for row in query(_RELATIONS)}
    parts = [_by_table(query(sql)) for sql in (_COLUMNS, _INDEXES, _CHECKS, _KEYS, _HOOKS)]
    columns, indexes, checks, keys, hooks = parts
    # Names stand for object ids, and privileges are left out, so that every user gets the same fingerprint.
    for rows in keys.values():
        rows[:] = [(relations[relations[parent].root].label, *rest) for parent, *rest in rows]
    fingerprint = digest(
        [
            [r.schema, r.name, r.kind, r.bounds, [relations[p].label for p in r.parents]]
            + [part[r.oid] for part in parts]
            for r in relations.values()
        ]
    )
    families = defaultdict(list)
    for relation in relations.values():
        families[relation.root].append(relation)
    targeted = {row[0] for rows in keys.values() for row in rows}
    tables, places, obstacles = {}, {}, []
    for oid, family in families.items():
        root = relations[oid]
        references = _references(root, family, relations, keys)
        foreign = root.extension or not (root.readable or root.local)
        if not columns[oid] or (foreign and not references and root.label not in targeted):
            continue
        if root.kind in _NOT_TABLES:
            obstacles.append(Obstacle(_NOT_TABLES[root.kind], root.label))
            continue
        place = Place(root.schema, root.name, checks=checks[oid], acting=references)
        # No rollback rewinds a sequence, so the copy draws from none.
        place.defaults = {c[0]: c[7] for c in columns[oid] if c[7] and not c[5] and "nextval(" not in c[7]}
        uniques = [_unique(place, member, *row) for member in family for row in indexes[member.oid]]
        tables[root.label] = table = Table(
            root.label,
            tuple(_column(*row[:6]) for row in columns[oid]),
            next((tuple(row[5]) for row in indexes[oid] if row[1] and not row[4]), ()),
            tuple(filter(None, uniques)),
            tuple(references),
        )
        places[root.label] = place
        obstacles += _obstacles(root, family, table, hooks)
    for relation in relations.values():
        for parent in relation.parents:
            if relations[parent].label in places:
                places[relations[parent].label].inherited = True
    return Catalogue(Schema(tables, fingerprint, tuple(dict.fromkeys(obstacles))), places)


def _by_table(rows: list[Any]) -> dict[int, list[Any]]:
    found = defaultdict(list)
    for row in rows:
        found[row[0]].append(row[1:])
    return found


def _column(
    name: str, type_: str, category: str, null: bool, collation: str | None, generated: bool
) -> Column:
    """The type is a domain's base, and the collation is given only if it makes different texts equal."""
    kind = _TYPES.get(re.sub(r"\(.*?\)", "", type_)) or _CATEGORIES.get(category, "other")
    return Column(name, type_, kind, null, collation, generated)


def _unique(
    place: Place,
    member: _Relation,
    name: str,
    primary: bool,
    unique: bool,
    definition: str,
    exclusion: str | None,
    columns: list[str],
    keys: list[str],
    predicate: str | None,
) -> Unique | None:
    if exclusion:
        if not member.bounds:
            place.exclusions.append((name, exclusion))
        return Unique(name, tuple(columns), plain=False)
    if not unique:
        return None
    # An index on one partition is a partial index on the whole table.
    conditions = [f"({part})" for part in (predicate, member.bounds) if part]
    found = Unique(name, tuple(columns), plain=not conditions and len(columns) == len(keys))
    method = re.sub(r'^(?:"[^"]*"|[^"])*? USING ', "", definition).removesuffix(f" WHERE {predicate}")
    place.indexes.append(Index(found, method, keys, " AND ".join(conditions) or "true"))
    return found


def _references(
    root: _Relation, family: list[_Relation], relations: dict[int, _Relation], keys: dict[int, list[Any]]
) -> dict[Reference, set[Event]]:
    """Its own keys, then those that the server enforces on only some of its rows, or on none."""
    ancestors = list(root.parents)
    for oid in ancestors:
        ancestors += relations[oid].parents
    found: dict[Reference, set[Event]] = {}
    for oid in [root.oid, *(member.oid for member in family if member is not root), *ancestors]:
        for parent, columns, targets, on_delete, on_update in keys[oid]:
            rules: dict[Event, str] = {"delete": on_delete, "update": on_update}
            key = Reference(root.label, tuple(columns), parent, tuple(targets))
            acts = found.setdefault(key if key in found else replace(key, declared=oid == root.oid), set())
            acts.update(event for event, rule in rules.items() if rule != "a" and oid not in ancestors)
    return found


def _obstacles(
    root: _Relation, family: list[_Relation], table: Table, hooks: dict[int, list[Any]]
) -> list[Obstacle]:
    faults = [
        ("row security on", root.label, root.secured),
        ("missing SELECT privilege on", root.label, not root.readable),
        *(("foreign table", member.label, member.kind == "f") for member in family),
    ]
    found = [Obstacle(kind, name, table.name, local=True) for kind, name, present in faults if present]
    for kind, name, bits, watched, enabled, _ in (row for member in family for row in hooks[member.oid]):
        events = frozenset(event for event, bit in _EVENTS.items() if bits & bit)
        if not enabled or not events:
            found.append(Obstacle(kind, name))
        elif root.kind == "p":
            # An update that moves a row to another partition is also a delete and an insert.
            found.append(Obstacle(kind, name, table.name))
        else:
            columns = frozenset(() if table.server_set.intersection(watched) else watched)
            found.append(Obstacle(kind, name, table.name, events, columns, local=kind == "rule"))
    return found
