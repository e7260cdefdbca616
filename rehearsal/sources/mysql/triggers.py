"""MySQL's triggers, and accounting for their work through the session's counts of rows handed to any table."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import pymysql

from rehearsal.shop.schema import Effect, Event
from rehearsal.shop.triggers.catalogue import Catalogue, Name, Routine, Trigger
from rehearsal.sources.base.accounting import Account, Accounting, Planned
from rehearsal.sources.mysql.catalogue import MySQLDetails, backquote

if TYPE_CHECKING:
    from rehearsal.sources.mysql.session import MySQLSession

# The catalogue hides a routine from a user who may not run it, and lists no loadable function. So any other name
# before a bracket is refused.
_HARMLESS = """
    all and any as between binary bit by case char character decimal distinct do double else elseif enum exists float
    from having if in int integer interval is join like mod not numeric on or over regexp return row select set
    some then tinyint smallint mediumint bigint datetime timestamp time union until using value values varbinary
    varchar when where while xor
    abs ascii avg bin_to_uuid cast ceil ceiling char_length character_length coalesce concat concat_ws connection_id
    conv convert convert_tz count crc32 curdate current_date current_time current_timestamp current_user curtime
    database date date_add date_format date_sub datediff day elt extract field find_in_set floor format from_base64
    from_unixtime greatest group_concat hex hour ifnull inet6_aton inet6_ntoa inet_aton inet_ntoa insert instr isnull
    json_array json_array_append json_arrayagg json_contains json_extract json_insert json_keys json_length
    json_merge_patch json_object json_objectagg json_quote json_remove json_replace json_set json_type json_unquote
    json_valid json_value last_insert_id lcase least left length localtime localtimestamp locate lower lpad ltrim max
    md5 mid min minute month now nullif position pow power quote rand regexp_replace regexp_substr repeat replace
    reverse right round row_count rpad rtrim second session_user sha sha1 sha2 sign soundex sqrt str_to_date strcmp
    substr substring substring_index sum sysdate system_user timediff timestampadd timestampdiff to_base64 trim
    truncate ucase unhex unix_timestamp upper user utc_date utc_time utc_timestamp uuid uuid_short uuid_to_bin week
    year
"""
_COUNTERS: dict[str, Event] = {
    "Handler_write": "insert",
    "Handler_update": "update",
    "Handler_delete": "delete",
}
_TRIGGER_ERRORS = (1442, 1643, 1644)
_ROUTINES = (
    "SELECT routine_schema, routine_name, routine_type FROM information_schema.routines ORDER BY 1, 2, 3"
)


def catalogue(session: "MySQLSession") -> Catalogue:
    details, harmless = session.details, set(_HARMLESS.split())
    stored = session.query(_ROUTINES)
    databases = sorted({place.database for place in details.values()})

    @cache
    def routines(name: Name) -> list[Routine]:
        schema, bare = name
        found = [
            _routine(session, database, routine, kind)
            for database, routine, kind in stored
            if routine.lower() == bare.lower() and database in ([schema] if schema else databases)
        ]
        if found or (schema is None and bare.lower() in harmless):
            return found
        return [
            Routine(bare, fault="is not known to be harmless, and has no definition that this user may read")
        ]

    tables = {(place.database, place.name): name for name, place in details.items()}
    triggers = [
        _trigger(session, tables[database, table], database, name)
        for database in databases
        for table, name in session.query(
            "SELECT event_object_table, trigger_name FROM information_schema.triggers "
            f"WHERE event_object_schema = {session.raw.escape(database)} ORDER BY trigger_name"
        )
        if (database, table) in tables
    ]
    unfit = {
        name: "has no AUTO_INCREMENT key to count them by" for name in details if not _counter(details[name])
    }
    for obstacle in session.schema.obstacles:
        if obstacle.local and obstacle.table:
            unfit[obstacle.table] = f"cannot be checked or rolled back ({obstacle})"
    return Catalogue("mysql", triggers, routines, tables, unfit)


def _trigger(session: "MySQLSession", table: str, database: str, name: str) -> Trigger:
    shown = _show_create(session, "TRIGGER", database, name)
    if shown is None:
        return Trigger(table, name, "", None)
    definition, text = shown
    return Trigger(table, name, definition, re.split(r"(?i)\bEACH\s+ROW\b", text, maxsplit=1)[-1])


def _routine(session: "MySQLSession", database: str, name: str, kind: str) -> Routine:
    shown = _show_create(session, kind, database, name)
    if shown is None:
        return Routine(name, fault="has a definition that this user may not read")
    definition, text = shown
    return Routine(name, definition, text.partition("(")[2])


def _show_create(session: "MySQLSession", kind: str, database: str, name: str) -> tuple[str, str] | None:
    """Return a definition as it is shown and as it is read, or None if this user may not see it."""
    try:
        (_, mode, text, *_), *_ = session.query(f"SHOW CREATE {kind} {backquote(database)}.{backquote(name)}")
    except pymysql.OperationalError as error:
        if error.args[0] not in (1044, 1142, 1227, 1305):
            raise
        return None
    if text is None:
        return None
    plain = text.replace("\\", "\\\\") if "NO_BACKSLASH_ESCAPES" in mode else text
    return f"{text}\n-- sql_mode = '{mode}'", plain


def _counter(details: MySQLDetails) -> str | None:
    """Return a table's AUTO_INCREMENT column, quoted."""
    found = re.search(r"^  (`(?:[^`]|``)*`) [^'\n]* AUTO_INCREMENT\b", details.definition, re.MULTILINE)
    return found[1] if found else None


class MySQLAccounting(Accounting):
    """Counts the rows written by each of our statements. The counts cover every table, and do not say which."""

    def __init__(self, session: "MySQLSession", effects: Sequence[Effect]) -> None:
        super().__init__(effects)
        self._session = session
        self._names = {(place.database, place.name): name for name, place in session.details.items()}
        self._written: Planned = Counter()
        self._highest: dict[str, int] = {}
        # MySQL, unlike MariaDB, also counts the rows that a join puts aside for itself.
        self.row_by_row = "MariaDB" not in session.query("SELECT VERSION()")[0][0]

    @contextmanager
    def counting(self, clause: Any) -> Iterator[None]:
        """Put all that the block writes down to a statement on this table, which `Session.table` returned."""
        table = self._names[clause.schema, clause.name]
        before = self._counts()
        yield
        for event, count in (self._counts() - before).items():
            self._written[table, event] += count

    def open(self) -> None:
        self._written.clear()
        self._highest = {log: self._of_log(log, "COALESCE(MAX({key}), 0)", "TRUE") for log in self.logs}

    def close(self, planned: Planned) -> Account:
        # The snapshot shows no row that anyone else has added, so those above its highest key are ours.
        gained = {
            log: self._of_log(log, "COUNT(*)", f"{{key}} > {highest:d}")
            for log, highest in self._highest.items()
        }
        surplus = self._written.copy()
        surplus.subtract(planned)
        strays = [
            (table, f"was written with {count:+,} {event}s beyond the plan, in it or in another table")
            for (table, event), count in surplus.items()
            if count and event != "insert"
        ]
        inserting = {table: count for (table, event), count in surplus.items() if count and event == "insert"}
        if unexplained := sum(inserting.values()) - sum(gained.values()):
            cause = f"was written, and in all {unexplained:+,} inserts are in neither the plan nor a log"
            strays += [(table, cause) for table in inserting or gained]
        return Account(strays, {log: count for log, count in gained.items() if count})

    def explain(self, error: Exception) -> str | None:
        if isinstance(error, pymysql.MySQLError) and error.args[0] in _TRIGGER_ERRORS:
            return f"a trigger raised an error ({error.args[0]})"
        return None

    def _counts(self) -> Counter[Event]:
        names = ", ".join(f"'{name}'" for name in _COUNTERS)
        rows = self._session.query(f"SHOW SESSION STATUS WHERE Variable_name IN ({names})")
        return Counter({_COUNTERS[name]: int(count) for name, count in rows})

    def _of_log(self, log: str, figure: str, condition: str) -> int:
        """Return one figure about a log's rows. `{key}` stands for its AUTO_INCREMENT column."""
        details = self._session.details[log]
        key, table = _counter(details), f"{backquote(details.database)}.{backquote(details.name)}"
        with self._session.working_on(log):
            query = f"SELECT {figure.format(key=key)} FROM {table} WHERE {condition.format(key=key)}"
            return int(self._session.query(query)[0][0])
