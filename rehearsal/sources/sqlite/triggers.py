"""SQLite's triggers, and accounting for their work through its authorizer and temporary triggers."""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from rehearsal.shop.schema import Effect, Table, named
from rehearsal.shop.triggers.catalogue import Catalogue, Name, Routine, Trigger
from rehearsal.shop.triggers.tokens import tokens
from rehearsal.sources.base.accounting import Account, Accounting, Planned
from rehearsal.sources.base.session import double_quote

if TYPE_CHECKING:
    from rehearsal.sources.sqlite.session import SQLiteSession

_INDEX_PARTS = ("data", "idx", "content", "docsize", "config")
_WORDS_BEFORE_A_BRACKET = """
    all and as begin between by case cast char conflict decimal distinct else except exists filter from having in
    intersect is join limit materialized not numeric offset on or over raise select set then union using values
    varchar when where json_each json_tree match
"""
_WRITES = {sqlite3.SQLITE_INSERT: "insert", sqlite3.SQLITE_UPDATE: "update", sqlite3.SQLITE_DELETE: "delete"}


def catalogue(session: "SQLiteSession") -> Catalogue:
    raw, tables = session.raw, session.schema.tables
    objects = raw.execute("SELECT type, name, tbl_name, sql FROM main.sqlite_master ORDER BY name").fetchall()
    built_in = {name for (name,) in raw.execute("SELECT name FROM pragma_function_list")} - {"load_extension"}
    built_in.update(_WORDS_BEFORE_A_BRACKET.split())

    def routines(name: Name) -> list[Routine]:
        if name[1].lower() in built_in:
            return []
        return [Routine(name[1], fault="only the application defines")]

    triggers, indexes = [], {}
    for kind, name, table, sql in objects:
        if kind == "trigger" and (owner := named(tables, table)):
            triggers.append(Trigger(owner, name, sql, _body(sql)))
        elif kind == "table" and name not in tables and ("USING", "FTS5") in _word_pairs(sql):
            indexes[name] = tuple(f"{name}_{part}" for part in _INDEX_PARTS if f"{name}_{part}" in tables)
    replacing = {
        name: "replaces a row on a conflict"
        for kind, name, _, sql in objects
        if kind == "table" and ("CONFLICT", "REPLACE") in _word_pairs(sql)
    }
    names = {("main", name): name for name in (*tables, *indexes)}
    return Catalogue("sqlite", triggers, routines, names, replacing, indexes)


def tables_with_conflict_clauses(raw: sqlite3.Connection) -> set[str]:
    """Return the tables whose own definition says what happens on a conflict."""
    listing = raw.execute("SELECT name, sql FROM main.sqlite_master WHERE type = 'table'")
    return {name for name, sql in listing if ("ON", "CONFLICT") in _word_pairs(sql)}


def _word_pairs(sql: str) -> set[tuple[str, str]]:
    return set(pairwise(token.text for token in tokens(sql, "sqlite")))


def _body(sql: str) -> str:
    """Return a trigger's text without its event, which would read as a statement."""
    skipped = r"""--[^\n]*|/\*.*?\*/|"[^"]*"|'[^']*'|`[^`]*`|\[[^\]]*\]"""
    words = re.finditer(rf"{skipped}|[\w$\x80-\U0010ffff]+", sql, re.DOTALL)
    # The word is reserved, so the first one that is not quoted comes before the table's name.
    return sql[next(word for word in words if word[0].upper() == "ON").end() :]


class SQLiteAccounting(Accounting):
    """The authorizer limits each trigger to its tables and columns, and temporary triggers record which rows."""

    def __init__(self, session: "SQLiteSession", effects: Sequence[Effect]) -> None:
        super().__init__(effects)
        self._session, self._raw = session, session.raw
        self._by_name = {effect.cause: effect for effect in effects}
        self._rows: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._denied: str | None = None
        self._recorded = sorted({*self.logs, *(effect.table for effect in effects if effect.sets)})
        self._raw.create_function("rehearsal_wrote", 3, self._record)
        for number, name in enumerate(self._recorded):
            self._watch(number, session.schema.tables[name])
        # An index that differed from its table already can only be checked against itself.
        indexes = {index for effect in effects for index in effect.indexes}
        self._in_step = {index: self._is_sound(index, with_content=True) for index in sorted(indexes)}
        self._raw.set_authorizer(self._authorize)

    def _watch(self, number: int, table: Table) -> None:
        rowid = self._session.rowids[table.name]
        address = [rowid] if rowid else table.primary_key or table.names
        row = " || ',' || ".join(f"hex(quote(NEW.{double_quote(name)}))" for name in address)
        for event in ("insert", "update"):
            self._raw.execute(
                f"CREATE TEMP TRIGGER rehearsal_{event}_{number} AFTER {event} ON main.{double_quote(table.name)} "
                f"BEGIN SELECT rehearsal_wrote({number}, '{event}', {row}); END"
            )

    def _record(self, number: int, event: str, row: str) -> None:
        self._rows[self._recorded[number], event].add(row)

    def _authorize(
        self, action: int, table: str | None, column: str | None, _: str | None, trigger: str | None
    ) -> int:
        """Judge one thing that a statement could do, as SQLite compiles it."""
        if trigger is None or action not in _WRITES:
            return sqlite3.SQLITE_OK
        event, effect = _WRITES[action], self._by_name.get(trigger)
        if effect and (
            table in effect.indexes
            or (event == "insert" and table in effect.appends)
            or (event == "update" and table == effect.table and column in effect.sets)
        ):
            return sqlite3.SQLITE_OK
        what = f"{table}.{column}" if column else f"rows of {table}"
        self._denied = f"trigger {trigger} would {event} {what}, which was not approved"
        return sqlite3.SQLITE_DENY

    def explain(self, error: Exception) -> str | None:
        return self._denied

    def open(self) -> None:
        self._rows.clear()

    def close(self, planned: Planned) -> Account:
        strays, logged = [], Counter[str]()
        for table in self._recorded:
            inserted = self._rows[table, "insert"]
            # Every planned row is among these, so equal numbers mean the same rows.
            updated = len(self._rows[table, "update"] - inserted)
            if updated != planned[table, "update"]:
                cause = f"had {updated:,} rows updated, and {planned[table, 'update']:,} were planned"
                strays.append((table, cause))
            if table in self.logs and inserted:
                logged[table] = len(inserted)
        for index, in_step in self._in_step.items():
            if not self._is_sound(index, with_content=in_step):
                strays.append((index, "would fail the integrity check of a full-text index"))
        return Account(strays, dict(logged))

    def _is_sound(self, index: str, *, with_content: bool) -> bool:
        name = double_quote(index)
        try:
            self._raw.execute(
                f"INSERT INTO main.{name} ({name}, rank) VALUES ('integrity-check', ?)", (int(with_content),)
            )
        except sqlite3.DatabaseError as error:
            if not error.sqlite_errorname.startswith("SQLITE_CORRUPT"):
                raise
            return False
        return True
