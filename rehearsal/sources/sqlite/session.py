"""One transaction on a SQLite file."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

import sqlalchemy as sa

from rehearsal.cells import Cell, Row
from rehearsal.errors import RehearsalError
from rehearsal.shop.schema import Column, Reference, Schema, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Expression, Rejected, Session, Tally, Write, quoted
from rehearsal.sources.sqlite import catalogue, measure
from rehearsal.sources.sqlite.measure import quote

_NUMERIC = ("INTEGER", "REAL", "NUMERIC")
_WHOLE = re.compile(r"\s*[+-]?\d{1,19}\s*", re.ASCII)
_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*", re.ASCII)
_INT64 = range(-(2**63), 2**63)


class SQLiteSession(Session):
    counts_every_write = True

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self.raw = cast(sqlite3.Connection, connection.connection.driver_connection)
        self.rowids: dict[str, str | None] = {}
        self._staged = 0

    def reflect(self) -> Schema:
        schema, self.rowids = catalogue.reflect(self.raw)
        return schema

    def table(self, table: Table) -> sa.TableClause:
        return sa.table(quoted(table.name), *(sa.column(quoted(name)) for name in table.names), schema="main")

    def literal(self, value: Cell, column: Column) -> Expression:
        bound = sa.bindparam(None, _bindable(value), type_=sa.types.NullType())
        # A bare parameter would be renamed after its column, and odd names can then clash.
        return sa.cast(bound, sa.Text) if _bindable(value) is not value else _bare(bound)

    def refers(self, target: Expression, parent: Column, stored: Expression, column: Column) -> Expression:
        """The parent's collation applies because it is on the left, and its affinity when the child sheds its own."""
        alike = parent.type == column.type or (parent.type in _NUMERIC and column.type in _NUMERIC)
        return target == (stored if alike else _bare(stored))

    def accepts(self, column: Column, value: Cell) -> bool:
        return not isinstance(value, int) or value in _INT64

    def coerce(self, column: Column, value: Cell, replaced: Cell) -> Cell:
        if column.type == "TEXT" or (column.type == "BLOB" and isinstance(replaced, str)):
            return str(value) if isinstance(value, int | float) else value
        if column.type == "BLOB":
            return float(value) if isinstance(value, int) and value not in _INT64 else value
        if isinstance(value, str) and _NUMBER.fullmatch(value):
            value = int(value) if _WHOLE.fullmatch(value) else float(value)
        if isinstance(value, int) and (column.type == "REAL" or value not in _INT64):
            return float(value)
        if isinstance(value, float) and column.type != "REAL" and value.is_integer() and abs(value) < 2**63:
            return int(value)
        return value

    @contextmanager
    def stage(self, columns: Sequence[Column], rows: Sequence[Row], keys: int) -> Iterator[sa.FromClause]:
        self._staged += 1
        name = f"rehearsal_stage_{self._staged}"
        cells = [f"c{n}" for n in range(len(columns))]
        typed = [
            f"c{n} {c.type} COLLATE {quote(c.collation or 'BINARY')}" for n, c in enumerate(columns[:keys])
        ]
        self.raw.execute(
            f"CREATE TEMP TABLE {name} (n INTEGER PRIMARY KEY, {', '.join(typed + cells[keys:])})"
        )
        insert = f"INSERT OR REPLACE INTO temp.{name} VALUES (?, {{}})"
        try:
            self.raw.executemany(
                insert.format(", ".join("?" * len(cells))), ((n, *r) for n, r in enumerate(rows))
            )
        except UnicodeEncodeError:
            for n, row in enumerate(rows):
                marks = ("?" if _bindable(value) is value else "CAST(? AS TEXT)" for value in row)
                self.raw.execute(insert.format(", ".join(marks)), (n, *map(_bindable, row)))
        if keys:
            self.raw.execute(f"CREATE INDEX temp.{name}_keys ON {name} ({', '.join(cells[:keys])})")
            # Without statistics the planner takes this table for a large one, and scans the other.
            self.raw.execute(f"ANALYZE temp.{name}")
        yield sa.table(name, *map(sa.column, ["n", *cells]), schema="temp")
        self.raw.execute(f"DROP TABLE temp.{name}")
        self._staged -= 1

    def sieve(self, reference: Reference, clause: sa.FromClause, firsts: Sequence[Cell]) -> list[Expression]:
        """With no index, each row would be looked up among the staged keys. Its low bits rule most out sooner."""
        tables, numbers = self.schema.tables, [value for value in firsts if isinstance(value, int)]
        types = {
            tables[reference.table].column(reference.columns[0]).type,
            tables[reference.parent].column(reference.targets[0]).type,
        }
        if len(numbers) != len(firsts) or not types <= {"INTEGER", "NUMERIC"}:
            return []
        mask = 2 ** min(20, (32 * len(numbers)).bit_length()) - 1
        wanted = bytearray(mask + 1)
        for number in numbers:
            wanted[number & mask] = 1
        place = (
            clause.c[reference.columns[0]]
            .op("&")(sa.literal_column(str(mask)))
            .op("+")(sa.literal_column("1"))
        )
        return [sa.func.substr(sa.literal(bytes(wanted)), place, 1) == sa.literal_column("x'01'")]

    def fetch(self, query: sa.Select[Any]) -> Sequence[Any]:
        return self._plain(query).fetchall()

    def scan(
        self, table: Table, columns: Sequence[str], order: Sequence[str] = ()
    ) -> Iterator[Sequence[Row]]:
        clause = self.table(table)
        query = sa.select(*self.cells(table, clause, columns)).order_by(*(clause.c[name] for name in order))
        cursor, done, decode = self._plain(query), 0, self.raw.text_factory
        while True:
            # The driver's own decoding is far cheaper than ours, but fails on text that is not UTF-8.
            self.raw.text_factory = str
            try:
                batch = cursor.fetchmany(1_000)
            except sqlite3.OperationalError:
                break
            finally:
                self.raw.text_factory = decode
            if not batch:
                return
            done += len(batch)
            yield batch
        cursor = self._plain(query.offset(sa.literal_column(str(done))))
        while batch := cursor.fetchmany(1_000):
            yield batch

    def _plain(self, query: sa.Select[Any]) -> sqlite3.Cursor:
        """The driver's own tuples, which are several times cheaper than SQLAlchemy's rows."""
        compiled = query.compile(self.connection)
        return self.raw.execute(str(compiled), compiled.params)

    def tally(self, shop: Shop) -> Tally:
        return measure.tally(self.raw, shop)

    def fingerprints(self) -> dict[str, str]:
        tables = self.schema.tables
        return {
            name: measure.fingerprint(self.raw, table, self.rowids[name]) for name, table in tables.items()
        }

    def locate(self, table: Table, rows: Sequence[Row]) -> tuple[Sequence[Column], list[Row]]:
        found = self._addresses(table, rows)
        addresses = [found[repr(row)].pop() if found[repr(row)] else None for row in rows]
        return [Column(self._rowid(table), "INTEGER", "integer")], [(address,) for address in addresses]

    def _addresses(self, table: Table, rows: Sequence[Row]) -> dict[str, list[int]]:
        distinct = list({repr(row): row for row in rows}.values())
        exact = [Column(column.name, column.type, column.kind) for column in table.columns]
        found = defaultdict(list)
        with self.stage(exact, distinct, len(exact)) as staged:
            match = " AND ".join(f"s.c{n} IS t.{quote(name)}" for n, name in enumerate(table.names))
            for address, *row in self.raw.execute(
                f"SELECT t.{quote(self._rowid(table))}, {measure.listing(table, 't')} FROM main.{quote(table.name)} t "
                f"WHERE EXISTS (SELECT 1 FROM temp.{staged.description} s WHERE {match})"
            ).fetchall():
                found[repr(tuple(row))].append(address)
        return found

    def _rowid(self, table: Table) -> str:
        if (name := self.rowids[table.name]) is None:
            raise RehearsalError(
                "unsupported_schema",
                f"The rows of {table.name} cannot be told apart: its columns hide every name of the rowid. "
                "Give the table a primary key.",
            )
        return name

    def finish(self, statement: Write) -> Write:
        # A table's own ON CONFLICT clause would replace or skip rows without a word.
        return statement.prefix_with("OR ABORT")

    def run(self, statements: Sequence[sa.Executable]) -> list[int]:
        counts = []
        for statement in statements:
            # Unlike a row count, this includes whatever a trigger or a cascade wrote.
            before = self.raw.total_changes
            try:
                self.connection.execute(statement)
            except sa.exc.IntegrityError as error:
                raise Rejected(str(error.orig), unique=str(error.orig).startswith("UNIQUE")) from None
            counts.append(self.raw.total_changes - before)
        return counts


def _bare(value: Expression) -> Expression:
    """Unary plus, which changes no value and drops a column's affinity."""
    return sa.UnaryExpression(value, operator=sa.sql.operators.custom_op("+", precedence=100))


def _bindable(value: Cell) -> Cell:
    """The driver cannot bind text that is not valid UTF-8, so that goes as bytes and is cast back."""
    if isinstance(value, str) and not value.isascii() and re.search("[\ud800-\udfff]", value):
        return value.encode(errors="surrogateescape")
    return value
