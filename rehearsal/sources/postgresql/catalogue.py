"""PostgreSQL's structure, in every schema.

Partitions are folded into their root; tables that inherit stay separate.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from rehearsal.digests import digest
from rehearsal.shop.schema import Column, Event, Kind, Obstacle, Reference, Schema, Table, Unique
from rehearsal.sources.base.session import double_quote

_USER_RELATIONS = """
SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
"""


def _column_names(table: str, numbers: str) -> str:
    """Return SQL for the names of the table's columns with these numbers, in that order."""
    return f"""ARRAY(SELECT a.attname::text FROM unnest({numbers}) WITH ORDINALITY k (number, place)
        JOIN pg_attribute a ON a.attrelid = {table} AND a.attnum = k.number ORDER BY k.place)"""


_RELATIONS = f"""
SELECT c.oid, n.nspname::text, c.relname::text, c.relkind::text, n.nspname = current_schema(),
    coalesce(pg_partition_root(c.oid)::oid, c.oid),
    CASE WHEN c.relispartition THEN pg_get_partition_constraintdef(c.oid) END,
    ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid AND NOT c.relispartition ORDER BY inhseqno),
    EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'),
    has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'), row_security_active(c.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid IN ({_USER_RELATIONS}) ORDER BY 2, 3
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
WHERE a.attrelid IN ({_USER_RELATIONS}) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
"""

_INDEXES = f"""
SELECT i.indrelid, c.relname::text, i.indisprimary, i.indisunique, pg_get_indexdef(c.oid),
    CASE WHEN i.indisexclusion THEN
        (SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conindid = c.oid AND conrelid = i.indrelid
            AND contype <> 'f') END,
    {_column_names("i.indrelid", "i.indkey[:i.indnkeyatts - 1]")},
    ARRAY(SELECT pg_get_indexdef(c.oid, n, false) FROM generate_series(1, i.indnkeyatts) n),
    pg_get_expr(i.indpred, i.indrelid)
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
WHERE i.indrelid IN ({_USER_RELATIONS}) AND i.indisvalid AND NOT c.relispartition ORDER BY NOT i.indisprimary, 2
"""

_CHECKS = f"""
SELECT conrelid, conname::text, pg_get_expr(conbin, conrelid) FROM pg_constraint
WHERE contype = 'c' AND conrelid IN ({_USER_RELATIONS}) ORDER BY 2
"""

_KEYS = f"""
SELECT conrelid, confrelid, {_column_names("conrelid", "conkey")}, {_column_names("confrelid", "confkey")},
    confdeltype::text, confupdtype::text
FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 AND conrelid IN ({_USER_RELATIONS}) ORDER BY conname
"""

_HOOKS = f"""
SELECT tgrelid, 'trigger', tgname::text, tgtype::int, {_column_names("tgrelid", "tgattr::int2[]")}, tgenabled <> 'D',
    pg_get_triggerdef(oid)
FROM pg_trigger WHERE NOT tgisinternal AND tgrelid IN ({_USER_RELATIONS})
UNION ALL
SELECT ev_class, 'rule', rulename::text, CASE ev_type WHEN '2' THEN 16 WHEN '3' THEN 4 ELSE 8 END, '{{}}',
    ev_enabled <> 'D', pg_get_ruledef(oid)
FROM pg_rewrite WHERE ev_type <> '1' AND ev_class IN ({_USER_RELATIONS}) ORDER BY 2, 3
"""

_EVENTS: dict[Event, int] = {"insert": 4, "delete": 8, "update": 16}
_FOR_EACH_ROW = 1
_CATEGORIES: dict[str, Kind] = {"B": "boolean", "S": "text", "D": "time"}
_TYPES: dict[str, Kind] = {
    **dict.fromkeys(("smallint", "integer", "bigint"), "integer"),
    **dict.fromkeys(("numeric", "money"), "decimal"),
    **dict.fromkeys(("real", "double precision"), "float"),
    "bytea": "binary",
}
_NOT_TABLES = {"v": "view", "m": "materialized view", "f": "foreign table"}
_NO_ACTION = "a"

T = TypeVar("T")


class UniqueIndex(NamedTuple):
    """A unique index, in the parts from which another can be made."""

    unique: Unique
    method: str
    """What follows USING in its definition, up to any WHERE."""
    keys: list[str]
    condition: str


class Constraint(NamedTuple):
    name: str
    definition: str


@dataclass
class PostgreSQLDetails:
    """What the catalogue says of a table beyond its `Table`."""

    schema: str
    name: str
    inherited: bool = False
    """Whether another table inherits from it."""
    indexes: list[UniqueIndex] = field(default_factory=list)
    indexed: list[list[str]] = field(default_factory=list)
    """The plain columns of every index, unique or not."""
    exclusions: list[Constraint] = field(default_factory=list)
    checks: list[Constraint] = field(default_factory=list)
    defaults: dict[str, str] = field(default_factory=dict)
    key_actions: dict[Reference, set[Event]] = field(default_factory=dict)
    """For each of its foreign keys, the events that set off an action other than NO ACTION."""

    @property
    def full_name(self) -> str:
        return f"{double_quote(self.schema)}.{double_quote(self.name)}"


# The rows of the queries above. All but the first go into the schema's fingerprint, cell for cell.


class _Relation(NamedTuple):
    oid: int
    schema: str
    name: str
    kind: str
    in_default_schema: bool
    root: int
    """Its own oid, unless it is a partition."""
    bounds: str | None
    parents: list[int]
    from_extension: bool
    readable: bool
    has_row_security: bool

    @property
    def label(self) -> str:
        return self.name if self.in_default_schema else f"{self.schema}.{self.name}"


class _ColumnRow(NamedTuple):
    name: str
    type: str
    """For a domain, its base type."""
    category: str
    nullable: bool
    loose_collation: str | None
    """Its collation, if that makes different texts equal."""
    generated: bool
    identity: str
    default: str | None
    collation: str | None
    declared_type: str


class _IndexRow(NamedTuple):
    name: str
    primary: bool
    unique: bool
    definition: str
    exclusion: str | None
    columns: list[str]
    keys: list[str]
    predicate: str | None


class _KeyRow(NamedTuple):
    parent: str
    columns: list[str]
    targets: list[str]
    on_delete: str
    on_update: str


class _HookRow(NamedTuple):
    """A trigger or a rule."""

    kind: str
    name: str
    event_bits: int
    columns: list[str]
    enabled: bool
    definition: str


def reflect(query: Callable[[str], list[Any]]) -> tuple[Schema, dict[str, PostgreSQLDetails]]:
    """Return the schema and each table's details."""
    catalogue = _Catalogue(query)
    families = defaultdict(list)
    for relation in catalogue.relations.values():
        families[relation.root].append(relation)
    referred_to = {key.parent for keys in catalogue.keys.values() for key in keys}
    tables, details, obstacles = {}, {}, []
    for oid, family in families.items():
        root = catalogue.relations[oid]
        key_actions = catalogue.key_actions(root, family)
        not_the_shops = root.from_extension or not (root.readable or root.in_default_schema)
        if not catalogue.columns[oid] or (
            not_the_shops and not key_actions and root.label not in referred_to
        ):
            continue
        if root.kind in _NOT_TABLES:
            obstacles.append(Obstacle(_NOT_TABLES[root.kind], root.label))
            continue
        tables[root.label], details[root.label] = catalogue.table(root, family, key_actions)
        obstacles += catalogue.obstacles(root, family, tables[root.label], cascades=any(key_actions.values()))
    return Schema(tables, catalogue.fingerprint(), tuple(dict.fromkeys(obstacles))), details


class _Catalogue:
    """The catalogue's rows, by the oid of their table. A family is a table and all its partitions."""

    def __init__(self, query: Callable[[str], list[Any]]) -> None:
        self.relations = {row[0]: _Relation(*row) for row in query(_RELATIONS)}
        self.columns = _by_table(query(_COLUMNS), _ColumnRow)
        self.indexes = _by_table(query(_INDEXES), _IndexRow)
        self.checks = _by_table(query(_CHECKS), Constraint)
        self.keys = _by_table(query(_KEYS), lambda parent, *rest: _KeyRow(self._root_label(parent), *rest))
        self.hooks = _by_table(query(_HOOKS), _HookRow)
        self._inherited = {parent for relation in self.relations.values() for parent in relation.parents}

    def _root_label(self, oid: int) -> str:
        return self.relations[self.relations[oid].root].label

    def fingerprint(self) -> str:
        """Return a hash of every definition. Plans store it, so it must never change.

        Names stand for object ids, and privileges are left out, so that every user gets the same one.
        """
        parts = (self.columns, self.indexes, self.checks, self.keys, self.hooks)
        definitions = []
        for relation in self.relations.values():
            parents = [self.relations[oid].label for oid in relation.parents]
            own = [relation.schema, relation.name, relation.kind, relation.bounds, parents]
            definitions.append([*own, *(part[relation.oid] for part in parts)])
        return digest(definitions)

    def table(
        self, root: _Relation, family: list[_Relation], key_actions: dict[Reference, set[Event]]
    ) -> tuple[Table, PostgreSQLDetails]:
        details = PostgreSQLDetails(
            root.schema,
            root.name,
            inherited=root.oid in self._inherited,
            checks=self.checks[root.oid],
            key_actions=key_actions,
        )
        for column in self.columns[root.oid]:
            # No rollback rewinds a sequence, so the copy draws from none.
            if column.default and not column.generated and "nextval(" not in column.default:
                details.defaults[column.name] = column.default
        uniques = []
        for member in family:
            for index in self.indexes[member.oid]:
                details.indexed.append(index.columns)
                if index.exclusion:
                    uniques.append(Unique(index.name, tuple(index.columns), plain=False))
                    if not member.bounds:
                        details.exclusions.append(Constraint(index.name, index.exclusion))
                elif index.unique:
                    details.indexes.append(_unique_index(index, member.bounds))
                    uniques.append(details.indexes[-1].unique)
        primary_key = next(
            (tuple(i.columns) for i in self.indexes[root.oid] if i.primary and not i.exclusion), ()
        )
        columns = tuple(map(_column, self.columns[root.oid]))
        return Table(root.label, columns, primary_key, tuple(uniques), tuple(key_actions)), details

    def key_actions(self, root: _Relation, family: list[_Relation]) -> dict[Reference, set[Event]]:
        """Return the table's foreign keys, each with the events that set off its action.

        Its own come first. Those of a partition or an ancestor count as undeclared, since the server enforces
        them on only some of its rows, or on none.
        """
        ancestors = self._ancestors(root)
        partitions = [member.oid for member in family if member is not root]
        found: dict[Reference, set[Event]] = {}
        for oid in [root.oid, *partitions, *ancestors]:
            for row in self.keys[oid]:
                key = Reference(root.label, tuple(row.columns), row.parent, tuple(row.targets))
                if key not in found:
                    key = replace(key, declared=oid == root.oid)
                events = found.setdefault(key, set())
                if oid in ancestors:
                    continue
                if row.on_delete != _NO_ACTION:
                    events.add("delete")
                if row.on_update != _NO_ACTION:
                    events.add("update")
        return found

    def _ancestors(self, relation: _Relation) -> list[int]:
        """Return the tables that it inherits from, the nearest first."""
        ancestors: list[int] = []
        generation = relation.parents
        while generation:
            ancestors += generation
            generation = [parent for oid in generation for parent in self.relations[oid].parents]
        return ancestors

    def obstacles(
        self, root: _Relation, family: list[_Relation], table: Table, *, cascades: bool
    ) -> list[Obstacle]:
        """Return what a rehearsal on this table could not see through. `cascades` is whether a key of it acts."""
        found = []
        if root.has_row_security:
            remedy = "A merge must see every row. Connect as a role that has BYPASSRLS."
            found.append(
                Obstacle(
                    "row security on", root.label, table.name, local=True, hides_rows=True, remedy=remedy
                )
            )
        if not root.readable:
            found.append(
                Obstacle("missing SELECT privilege on", root.label, table.name, local=True, hides_rows=True)
            )
        for member in family:
            if member.kind == "f":
                found.append(Obstacle("foreign table", member.label, table.name, local=True, hides_rows=True))
        for member in family:
            found += [
                _hook(hook, table, partitioned=root.kind == "p", cascades=cascades)
                for hook in self.hooks[member.oid]
            ]
        return found


def _by_table(rows: list[Any], make: Callable[..., T]) -> dict[int, list[T]]:
    """Group rows by the oid in their first cell, and `make` a value from the rest of each."""
    found = defaultdict(list)
    for oid, *rest in rows:
        found[oid].append(make(*rest))
    return found


def _column(row: _ColumnRow) -> Column:
    kind = _TYPES.get(re.sub(r"\(.*?\)", "", row.type)) or _CATEGORIES.get(row.category, "other")
    return Column(row.name, row.type, kind, row.nullable, row.loose_collation, row.generated)


def _unique_index(row: _IndexRow, partition_bounds: str | None) -> UniqueIndex:
    # An index on one partition is a partial index on the whole table.
    conditions = [f"({part})" for part in (row.predicate, partition_bounds) if part]
    unique = Unique(row.name, tuple(row.columns), plain=not conditions and len(row.columns) == len(row.keys))
    method = re.sub(r'^(?:"[^"]*"|[^"])*? USING ', "", row.definition).removesuffix(f" WHERE {row.predicate}")
    return UniqueIndex(unique, method, row.keys, " AND ".join(conditions) or "true")


def _hook(row: _HookRow, table: Table, *, partitioned: bool, cascades: bool) -> Obstacle:
    """Return a trigger or a rule as an obstacle, with the writes that set it off."""
    events = frozenset(event for event, bit in _EVENTS.items() if row.event_bits & bit)
    if not row.enabled or not events:
        return Obstacle(row.kind, row.name)
    if partitioned:
        # An update that moves a row to another partition is also a delete and an insert.
        return Obstacle(row.kind, row.name, table.name)
    if cascades and not row.event_bits & _FOR_EACH_ROW and events != {"insert"}:
        # A foreign key's action runs its statement even when no row is left for it.
        return Obstacle(row.kind, row.name, table.name, local=row.kind == "rule")
    columns = frozenset(() if table.server_set.intersection(row.columns) else row.columns)
    return Obstacle(row.kind, row.name, table.name, events, columns, local=row.kind == "rule")
