"""PostgreSQL's triggers, and accounting for their work through the transaction's statistics and locks."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import psycopg

from rehearsal.errors import RehearsalError
from rehearsal.shop.schema import Effect, Event
from rehearsal.shop.triggers.catalogue import Catalogue, Name, Routine, Trigger
from rehearsal.sources.base.accounting import Account, Accounting, Planned

if TYPE_CHECKING:
    from rehearsal.sources.postgresql.session import PostgreSQLSession

# Every relation, under the name that the schema has for it or for the table that it is a partition of.
_LABELS = """
SELECT c.oid, c.relkind, c.relpersistence, n.nspname::text AS schema, c.relname::text AS name,
    CASE WHEN m.nspname = current_schema() THEN r.relname::text ELSE m.nspname || '.' || r.relname END AS label
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_class r ON r.oid = coalesce(pg_partition_root(c.oid)::oid, c.oid)
JOIN pg_namespace m ON m.oid = r.relnamespace WHERE c.relkind IN ('r', 'p', 'f')
"""
_TABLES = f"""
SELECT schema, name, label, relkind = 'f',
    EXISTS (SELECT FROM pg_rewrite WHERE ev_class = t.oid AND ev_enabled <> 'D')
FROM ({_LABELS}) t WHERE schema !~ '^pg_' AND schema <> 'information_schema'
"""
# A partition's copy of its table's trigger is left out, so that a new partition needs no new approval.
_TRIGGERS = f"""
SELECT t.label, g.tgname::text, pg_get_triggerdef(g.oid), g.tgenabled::text,
    CASE WHEN l.lanname IN ('c', 'internal') THEN p.proname::text END,
    split_part(encode(g.tgargs, 'escape'), '\\000', 1)
FROM pg_trigger g JOIN ({_LABELS}) t ON t.oid = g.tgrelid
JOIN pg_proc p ON p.oid = g.tgfoid JOIN pg_language l ON l.oid = p.prolang
WHERE NOT g.tgisinternal AND g.tgparentid = 0 AND t.relpersistence <> 't' ORDER BY 1, 2, 3
"""
# Of the server's own functions only a volatile one can change anything.
_ROUTINES = """
SELECT n.nspname::text, p.proname::text, l.lanname::text, p.prosrc, p.oid < 16384, p.proconfig,
    CASE WHEN l.lanname IN ('sql', 'plpgsql') AND p.oid >= 16384 THEN pg_get_functiondef(p.oid) END,
    (SELECT e.extname::text FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
        WHERE d.classid = 'pg_proc'::regclass AND d.objid = p.oid AND d.deptype = 'e')
FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
WHERE (p.oid >= 16384 OR p.provolatile = 'v') AND n.nspname !~ '^pg_temp' ORDER BY 1, 2, 7
"""
_COUNTS = f"""
SELECT label, sum(pg_stat_get_xact_tuples_inserted(oid)), sum(pg_stat_get_xact_tuples_updated(oid)),
    sum(pg_stat_get_xact_tuples_deleted(oid))
FROM ({_LABELS}) t GROUP BY label
"""
# TRUNCATE and a write to a foreign table are in no count, and show only as locks.
_TELLING_LOCKS = f"""
SELECT t.label FROM pg_locks k JOIN ({_LABELS}) t ON t.oid = k.relation
WHERE k.pid = pg_backend_pid()
    AND (k.mode = 'AccessExclusiveLock' OR (t.relkind = 'f' AND k.mode = 'RowExclusiveLock'))
"""

_SETTING_A_COLUMN = ("moddatetime", "tsvector_update_trigger", "tsvector_update_trigger_column")
_HARMLESS_VOLATILE = {
    *_SETTING_A_COLUMN, "suppress_redundant_updates_trigger", "clock_timestamp", "timeofday", "random",
    "gen_random_uuid", "uuidv4", "uuidv7", "nextval", "currval", "lastval", "current_query", "pg_notify",
}  # fmt: skip
_HARMLESS_EXTENSIONS = {
    "citext", "fuzzystrmatch", "hstore", "intarray", "ltree", "moddatetime", "pg_trgm", "pgcrypto", "unaccent",
    "uuid-ossp",
}  # fmt: skip
_STATES = {"D": "disabled", "R": "fires only on a replica", "A": "fires on a replica too"}


class _RoutineRow(NamedTuple):
    schema: str
    name: str
    language: str
    source: str
    built_in: bool
    settings: list[str] | None
    definition: str | None
    extension: str | None


def catalogue(session: "PostgreSQLSession") -> Catalogue:
    by_name = defaultdict(list)
    for row in map(_RoutineRow._make, session.query(_ROUTINES)):
        harmless = row.name in _HARMLESS_VOLATILE if row.built_in else row.extension in _HARMLESS_EXTENSIONS
        if not harmless:
            by_name[row.name.lower()].append(row)

    def routines(name: Name) -> list[Routine]:
        schema, bare = name
        rows = by_name.get(bare.lower(), [])
        return [_routine(row) for row in rows if schema is None or schema.lower() == row.schema.lower()]

    tables, unfit = {}, {}
    for schema, name, label, foreign, has_rule in session.query(_TABLES):
        tables[schema, name] = label
        if foreign or has_rule:
            unfit[label] = "lies outside this database" if foreign else "has a rule"
    return Catalogue("postgresql", _triggers(session), routines, tables, unfit)


def _triggers(session: "PostgreSQLSession") -> list[Trigger]:
    """Return the triggers. Those of one name on several partitions of a table count as one."""
    found: dict[tuple[str, str], Trigger] = {}
    for table, name, definition, state, native, argument in session.query(_TRIGGERS):
        _, call = re.split(r" FOR EACH (?:ROW|STATEMENT) ", definition, maxsplit=1)
        by_statement = " FOR EACH STATEMENT " in definition and table in session.details
        keys = session.details[table].key_actions if by_statement else {}
        earlier = found.get((table, name), Trigger(table, name, "", ""))
        state_note = f" -- {_STATES[state]}" if state in _STATES else ""
        found[table, name] = earlier._replace(
            definition=f"{earlier.definition}{definition};{state_note}\n",
            body=f"{earlier.body}; {call.replace('EXECUTE FUNCTION ', '; ')}",
            sets=(*earlier.sets, argument) if native in _SETTING_A_COLUMN else earlier.sets,
            parents=(*earlier.parents, *(key.parent for key, events in keys.items() if events)),
        )
    return list(found.values())


def _routine(row: _RoutineRow) -> Routine:
    name = f"{row.schema}.{row.name}"
    if row.built_in:
        return Routine(row.name, fault="can act beyond any table's rows")
    if row.definition is None:
        return Routine(name, fault=f"is written in {row.language}, and could reach outside the database")
    if any(
        setting.startswith(("track_counts", "session_replication_role")) for setting in row.settings or ()
    ):
        return Routine(name, row.definition, fault="turns off the server's counting or its triggers")
    # A function in standard SQL has no source text. Its body ends its definition.
    body = row.source or re.split(r"\n(?=BEGIN ATOMIC|RETURN )", row.definition, maxsplit=1)[-1]
    return Routine(name, row.definition, body)


class PostgreSQLAccounting(Accounting):
    """Compares the rows that the server counted in every table, its own catalogue among them, with the plan."""

    def __init__(self, session: "PostgreSQLSession", effects: Sequence[Effect]) -> None:
        super().__init__(effects)
        self._session = session
        self._baseline: Planned = Counter()
        self._locked: set[str] = set()

    def open(self) -> None:
        if self._session.query("SHOW track_counts") == [("off",)]:
            raise RehearsalError(
                "unsupported_schema",
                "The server is not counting written rows, so the work of its triggers cannot be checked. Nothing "
                "was written. Have an administrator turn `track_counts` on, if only for this user: "
                "`ALTER ROLE name SET track_counts = on`.",
            )
        # The counts carry over from earlier transactions on the same connection.
        self._baseline, self._locked = self._counts(), self._locks()

    def close(self, planned: Planned) -> Account:
        # This runs any trigger that has been deferred again.
        self._session.query("SET CONSTRAINTS ALL IMMEDIATE")
        written = self._counts() - self._baseline
        locked = sorted(self._locks() - self._locked)
        strays = [(table, "was emptied, altered or written outside the database") for table in locked]
        logged = {log: written.pop((log, "insert")) for log in self.logs if (log, "insert") in written}
        for table in sorted({table for table, _ in (*written, *planned)}):
            events: tuple[Event, ...] = ("insert", "update", "delete")
            inserts, updates, deletes = (written[table, event] - planned[table, event] for event in events)
            # An update that moves a row to another partition is counted as a delete and an insert.
            if not inserts == deletes == -updates >= 0:
                counts = (
                    f"{written[table, event]:,} {event}s where {planned[table, event]:,} were planned"
                    for event in events
                    if written[table, event] != planned[table, event]
                )
                strays.append((table, f"had {' and '.join(counts)}"))
        return Account(strays, logged)

    def explain(self, error: Exception) -> str | None:
        if not isinstance(error, psycopg.Error) or not (error.sqlstate or "").startswith(
            ("P0", "27", "09", "2F")
        ):
            return None
        return f"a trigger raised an error ({error.sqlstate})"

    def seal(self) -> None:
        self._session.query("SET TRANSACTION READ ONLY")

    def _counts(self) -> Planned:
        counts: Planned = Counter()
        for table, inserted, updated, deleted in self._session.query(_COUNTS):
            counts[table, "insert"] = int(inserted)
            counts[table, "update"] = int(updated)
            counts[table, "delete"] = int(deleted)
        return counts

    def _locks(self) -> set[str]:
        return {table for (table,) in self._session.query(_TELLING_LOCKS)}
