"""Scratch tables: copies of a SQLite file's tables that hold only the rows that a plan has read.

They have the file's own definitions, in a temporary database that is attached beside it. A second one keeps the rows
as they were loaded. A temporary trigger refuses a unique key that belongs to a row which was not loaded.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.shop.schema import Column, Table
from rehearsal.sources.base import Difference, NeedsWholeCopy
from rehearsal.sources.base.session import double_quote
from rehearsal.sources.sqlite import measure
from rehearsal.sources.sqlite.session import SQLiteSession
from rehearsal.sources.sqlite.unique_keys import UniqueKey, unique_keys

_SCRATCH, _LOADED = "scratch", "loaded"
# SQLite stores every definition with one of these beginnings, followed by the object's unqualified name.
_BEGINNINGS = ("CREATE TABLE ", "CREATE INDEX ", "CREATE UNIQUE INDEX ")
# An ordinary index is left out. It can refuse no row, as one that is unique or has an expression can.
_DEFINITIONS = r"""
    SELECT sql FROM main.sqlite_master m
    WHERE rootpage AND sql IS NOT NULL AND tbl_name NOT LIKE 'sqlite\_%' ESCAPE '\'
        AND (:table IS NULL OR tbl_name = :table COLLATE NOCASE)
        AND (type = 'table' OR EXISTS (
            SELECT 1 FROM pragma_index_list(m.tbl_name, 'main') i, pragma_index_xinfo(i.name, 'main') part
            WHERE i.name = m.name AND (i."unique" OR i.partial OR part.cid = -2)))
    ORDER BY type DESC, rowid
"""
# What a scratch table would not honour: the real rowids, the database's name, and a name that the guards use.
_NOT_HONOURED = re.compile(r"(?<!WITHOUT\s)\b(rowid|_rowid_|oid)\b|\bmain\W*\.|\brehearsal_\d", re.IGNORECASE)


def suffices(raw: sqlite3.Connection) -> bool:
    """Return whether scratch tables behave as the file's own do. A trigger can read any row, so it needs them all."""
    if raw.execute("SELECT 1 FROM main.sqlite_master WHERE type = 'trigger'").fetchall():
        return False
    return _can_be_copied(tuple(sql for (sql,) in raw.execute(_DEFINITIONS, {"table": None})))


@lru_cache(4)
def _can_be_copied(definitions: tuple[str, ...]) -> bool:
    """Return whether the definitions mean the same elsewhere. One may name the application's own collation."""
    if any(_NOT_HONOURED.search(sql) or not sql.startswith(_BEGINNINGS) for sql in definitions):
        return False
    with closing(sqlite3.connect(":memory:")) as trial:
        try:
            for sql in definitions:
                trial.execute(sql)
        except (sqlite3.Error, UnicodeEncodeError):
            return False
    return True


class ScratchSession(SQLiteSession):
    """Reads and writes the scratch tables, within the source's transaction. Each is made when it is first used."""

    database = _SCRATCH

    def __init__(self, source: SQLiteSession) -> None:
        super().__init__(source.connection)
        self.schema = source.schema
        self.rowids = source.rowids
        self._known: dict[str, set[Row | str]] = defaultdict(set)
        self._insert_guards: dict[str, dict[str, str]] = defaultdict(dict)
        self._last_rowid = 0
        for name in (_SCRATCH, _LOADED):
            self.raw.execute(f"ATTACH '' AS {name}")

    def table(self, table: Table) -> sa.TableClause:
        self._ensure(table)
        return super().table(table)

    def _ensure(self, table: Table) -> None:
        # The catalogue is asked each time, since rolling a savepoint back removes the tables made within it.
        if table.name in self._created():
            return
        definitions = self.raw.execute(_DEFINITIONS, {"table": table.name}).fetchall()
        for database in (_SCRATCH, _LOADED):
            for (sql,) in definitions:
                beginning = next(filter(sql.startswith, _BEGINNINGS))
                self.raw.execute(f"{beginning}{database}.{sql.removeprefix(beginning)}")
        rowid = self.rowids[table.name]
        for number, key in enumerate(unique_keys(self.raw, table, rowid)):
            guard, label = _guard(table, rowid, key), f"{number} {table.name}"
            columns = f"OF {', '.join(map(double_quote, key.columns))}" if key.columns else ""
            self.raw.execute(
                f"CREATE TEMP TRIGGER {double_quote(f'update {label}')} AFTER UPDATE {columns} {guard}"
            )
            self._insert_guards[table.name][double_quote(f"insert {label}")] = guard
        if "sqlite_sequence" in self._created():
            counter = "SELECT * FROM main.sqlite_sequence WHERE name = ?"
            self.raw.execute(f"INSERT INTO {_SCRATCH}.sqlite_sequence {counter}", (table.name,))
        self._insert(table, self._numbering_rows(table, rowid))

    def load(self, table: Table, found: Sequence[Sequence[Row]]) -> None:
        """Copy those of the rows that have not been copied yet. Each list has all the copies of its rows."""
        known, new = self._known[table.name], []
        for rows in found:
            identities = list(map(table.identity, rows))
            new += [row for row, identity in zip(rows, identities, strict=True) if identity not in known]
            known.update(identities)
        if new:
            self._ensure(table)
            self._insert(table, new)

    def differences(self) -> dict[str, Difference]:
        """Compare each scratch table with the rows that were loaded."""
        tables = self.schema.tables
        return {
            name: measure.difference(self.raw, tables[name], self.rowids[name], _LOADED, _SCRATCH)
            for name in sorted(self._created() & tables.keys())
        }

    def _created(self) -> set[str]:
        listing = f"SELECT name FROM {_SCRATCH}.sqlite_master WHERE type = 'table'"
        return {name for (name,) in self.raw.execute(listing)}

    def _insert(self, table: Table, rows: Sequence[Row]) -> None:
        """Put rows in both copies, unless they are there."""
        stored = [name for name in table.names if name not in table.generated]
        names = list(map(double_quote, stored))
        cells = [f"c{table.position[name]}" for name in stored]
        rowid = self.rowids[table.name]
        if rowid is not None and rowid not in table.names:
            # Both copies are compared by rowid. These count downwards, and those of inserted rows upwards.
            self._last_rowid -= len(rows)
            names.append(rowid)
            cells.append(f"{self._last_rowid} + n")
        with self._unchecked(table), self.stage(table.columns, rows, 0) as staged:
            unfit = (_would_change(table.column(name), f"c{table.position[name]}") for name in stored)
            search = f"SELECT 1 FROM temp.{staged.description} WHERE {measure.any_of(list(unfit))} LIMIT 1"
            if self.raw.execute(search).fetchall():
                raise NeedsWholeCopy
            for database in (_LOADED, _SCRATCH):
                self.raw.execute(
                    f"INSERT OR IGNORE INTO {database}.{double_quote(table.name)} ({', '.join(names)}) "
                    f"SELECT {', '.join(cells)} FROM temp.{staged.description}"
                )

    @contextmanager
    def _unchecked(self, table: Table) -> Iterator[None]:
        """Let in rows that break a CHECK which was added after them, and spare them the search for a clash."""
        guards = self._insert_guards[table.name]
        for trigger in guards:
            self.raw.execute(f"DROP TRIGGER IF EXISTS temp.{trigger}")
        self.raw.execute("PRAGMA ignore_check_constraints = ON")
        yield
        self.raw.execute("PRAGMA ignore_check_constraints = OFF")
        for trigger, guard in guards.items():
            self.raw.execute(f"CREATE TEMP TRIGGER {trigger} AFTER INSERT {guard}")

    def _numbering_rows(self, table: Table, rowid: str | None) -> list[Row]:
        """Return the row with the highest integer key, so that an inserted row is numbered as in the file."""
        if rowid is None or rowid not in table.names:
            return []
        rows = f"SELECT {measure.column_list(table, 't')} FROM main.{double_quote(table.name)} t"
        return self.raw.execute(f"{rows} ORDER BY t.{double_quote(rowid)} DESC LIMIT 1").fetchall()


def _guard(table: Table, rowid: str | None, key: UniqueKey) -> str:
    """Return the end of a trigger that refuses a written row if a row outside the scratch table has its key."""
    name = double_quote(table.name)
    address = map(double_quote, [rowid] if rowid else table.primary_key or table.names)
    is_new = " AND ".join(f"{column} IS NEW.{column}" for column in address)
    values = ", ".join(f"{term} AS rehearsal_{n}" for n, term in enumerate(key.terms))
    equal = " AND ".join(f"{term} = rehearsal_{n}" for n, term in enumerate(key.terms))
    holder = f"{name} WHERE {equal} AND ({key.condition})"
    objection = key.objection.replace("'", "''")
    return f"""ON {_SCRATCH}.{name} BEGIN
        SELECT RAISE(ABORT, '{objection}')
        FROM (SELECT {values} FROM {_SCRATCH}.{name} WHERE {is_new} AND ({key.condition}))
        WHERE NOT EXISTS (SELECT 1 FROM {_LOADED}.{holder}) AND EXISTS (SELECT 1 FROM main.{holder});
    END"""


def _would_change(column: Column, cell: str) -> str:
    """Return the condition that a column converts or refuses a value. It can have one from before a definition."""
    conditions = ["0" if column.nullable else f"{cell} IS NULL"]
    if column.type == "TEXT":
        conditions.append(f"typeof({cell}) IN ('integer', 'real')")
    elif column.type != "BLOB":
        conditions.append(f"typeof({cell}) = 'text' AND CAST({cell} AS NUMERIC) = {cell}")
    if column.type in ("INTEGER", "NUMERIC"):
        conditions.append(f"typeof({cell}) = 'real' AND CAST({cell} AS INTEGER) = {cell}")
    return " OR ".join(conditions)
