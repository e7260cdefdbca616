"""One transaction on PostgreSQL."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import psycopg
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import array
from sqlalchemy.dialects.postgresql.base import PGCompiler

from rehearsal.cells import Cell, Row
from rehearsal.shop.schema import Column, Reference, Schema, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import E, Expression, Rejected, quoted
from rehearsal.sources.postgresql import catalogue
from rehearsal.sources.postgresql.catalogue import Place
from rehearsal.sources.postgresql.handover import Handover
from rehearsal.sources.server import values
from rehearsal.sources.server.session import Lock, ServerSession
from rehearsal.sources.server.sql import Sql, bound, cast, untyped

_BITS = {"smallint": 16, "integer": 32, "bigint": 64}
# A ctid repeats across partitions.
_ADDRESS = (Column("tableoid", "oid", "other"), Column("ctid", "tid", "other"))
_TOUCHED = "SELECT coalesce(sum(n_tup_upd + n_tup_del), 0) FROM pg_stat_xact_user_tables"


class Only(sa.TableClause):
    """A table without the rows of its heirs."""


class Compiler(PGCompiler):
    def visit_table(self, table: sa.TableClause, **options: Any) -> str:  # type: ignore[override]
        text: str = super().visit_table(table, **options)  # type: ignore[no-untyped-call]
        return f"ONLY {text}" if isinstance(table, Only) and options.get("asfrom") else text

    def visit_select(self, select: sa.Select[Any], **options: Any) -> str:  # type: ignore[override]
        text: str = super().visit_select(select, **options)  # type: ignore[no-untyped-call]
        # A restored row gets its old key back, even in an identity column.
        return f"OVERRIDING SYSTEM VALUE {text}" if options.get("insert_into") else text


class PostgreSQLSession(ServerSession):
    @cached_property
    def places(self) -> dict[str, Place]:
        self.reflect()
        return self.places

    def reflect(self) -> Schema:
        schema, self.places = catalogue.reflect(self.query)
        return schema

    def table(self, table: Table) -> sa.TableClause:
        columns = untyped(table)
        if self.mode == "scratch":
            return sa.table(self.mirror(table), *columns, schema="pg_temp")
        place = self.places[table.name]
        kind = Only if place.inherited else sa.TableClause
        return kind(quoted(place.name), *columns, schema=quoted(place.schema))

    def _name(self, table: Table, *, only: bool = True) -> str:
        place = self.places[table.name]
        return f"{'ONLY ' if only and place.inherited else ''}{quote(place.schema)}.{quote(place.name)}"

    # Values

    def read(self, stored: Expression, column: Column) -> Expression:
        if column.kind in ("integer", "binary"):
            return stored
        if column.kind == "boolean":
            return cast(stored, "integer")
        # As text, money would be written in the server's locale.
        return cast(cast(stored, "numeric") if column.type == "money" else stored, "text")

    def literal(self, value: Cell, column: Column) -> Expression:
        return _parse(cast(bound(_text(value)), "text"), column)

    def fit(self, column: Column, value: Cell) -> Cell:
        if column.kind == "binary":
            return value if isinstance(value, bytes) else None
        if column.kind == "integer":
            return values.integer(value, _BITS[column.type], signed=True)
        if column.kind == "boolean" and value in (0, 1):
            return int(value == 1)
        if column.kind == "decimal" and len(size := values.modifiers(column.type)) == 2:
            return "NaN" if value == "NaN" else values.decimal(value, *size)
        if column.type == "uuid":
            return values.uuid(value)
        if (text := values.text(value)) is None or "\0" in text:
            return None
        if column.kind == "text":
            return text.rstrip(" ") if _unbounded(column.type) == "bpchar" else text
        return self.ask(column, text)

    def attempt(self, column: Column, value: Cell) -> Cell:
        with self.connection.begin_nested():
            held: Cell = self.connection.scalar(sa.select(self.read(self.literal(value, column), column)))
        return held

    def comparable(self, column: Column) -> Column:
        return column if column.type == "uuid" else super().comparable(column)

    def refers(self, target: Expression, parent: Column, stored: Expression, column: Column) -> Expression:
        if parent.kind == "text" and column.kind != "text":
            return target == self.read(stored, column)
        return Sql(target, f" COLLATE {parent.collation}" if parent.collation else "") == stored

    @contextmanager
    def stage(self, columns: Sequence[Column], rows: Sequence[Row], keys: int) -> Iterator[sa.FromClause]:
        """Arrays in place of a table: they need no privilege, and leave nothing in the catalogue."""
        names = [f"c{n}" for n in range(len(columns))]
        arrays = [cast(bound(_array([row[n] for row in rows])), "text[]") for n in range(len(columns))]
        texts = sa.func.unnest(*arrays).table_valued(*names, with_ordinality="place").render_derived()
        typed = [_parse(texts.c[name], c).label(name) for name, c in zip(names, columns, strict=True)]
        yield sa.select(Sql(texts.c.place, " - 1").label("n"), *typed).select_from(texts).subquery()

    def row_hash(self, cells: Sequence[Expression]) -> Expression:
        text = sa.func.convert_to(cast(sa.func.row(*cells), "text"), Sql("'UTF8'"))
        return Sql("('x' || left(encode(sha256(", text, "), 'hex'), 16))::bit(64)::bigint")

    # Scratch tables

    def create_mirror(self, table: Table, name: str) -> None:
        place = self.places[table.name]
        parts = [f"LIKE {self._name(table, only=False)} INCLUDING GENERATED INCLUDING IDENTITY"]
        # A row from before a NOT VALID check can be copied, and then fails it when written, as the real one would.
        parts += [
            f"CONSTRAINT {quote(check)} CHECK (current_setting('rehearsal.loading') = 'on' OR ({condition}))"
            for check, condition in place.checks
        ]
        parts += [f"CONSTRAINT {name}_x{n} {rule}" for n, (_, rule) in enumerate(place.exclusions)]
        statements = [f"CREATE TEMPORARY TABLE IF NOT EXISTS {name} ({', '.join(parts)})"]
        if defaults := [f"ALTER {quote(c)} SET DEFAULT {value}" for c, value in place.defaults.items()]:
            statements.append(f"ALTER TABLE pg_temp.{name} {', '.join(defaults)}")
        statements += [
            f"CREATE UNIQUE INDEX IF NOT EXISTS {name}_u{n} ON pg_temp.{name} USING {index.method} "
            f"WHERE {index.condition}"
            for n, index in enumerate(place.indexes)
        ]
        self.query("; ".join(statements))

    def load(self, table: Table, rows: Sequence[Row]) -> None:
        columns = [column for column in table.columns if not column.generated]
        names = [column.name for column in columns]
        clause, written = self.table(table), table.getter(names)
        self.query("SET LOCAL rehearsal.loading = 'on'")
        for start in range(0, len(rows), 10_000):
            with self.stage(columns, [written(row) for row in rows[start : start + 10_000]], 0) as staged:
                self.connection.execute(clause.insert().from_select(names, sa.select(*list(staged.c)[1:])))
        self.query("SET LOCAL rehearsal.loading = 'off'")

    def rivals(self, table: Table, scratch: ServerSession) -> Iterator[tuple[str, Sequence[Row]]]:
        for index in self.places[table.name].indexes:
            if not index.unique.plain:
                keys = ", ".join(index.keys)
                copied = f"SELECT {keys} FROM pg_temp.{scratch.mirror(table)} WHERE {index.condition}"
                query = sa.select(*self.cells(table, self.table(table)))
                shared = Sql(f"{index.condition} AND ({keys}) IN ({copied})")
                yield index.unique.name, self.fetch(query.where(shared))

    # Locking

    def pin(self, tables: Sequence[Table], shop: Shop) -> None:
        self.query(f"LOCK TABLE {', '.join(map(self._name, tables))} IN ROW EXCLUSIVE MODE")

    def close_off(self, reference: Reference, values: Sequence[Row]) -> None:
        if not reference.declared:
            table = self.schema.tables[reference.table]
            self.query(f"LOCK TABLE {self._name(table)} IN SHARE ROW EXCLUSIVE MODE")

    def join(
        self,
        query: sa.Select[Any],
        staged: sa.FromClause,
        clause: sa.TableClause,
        on: Expression,
        reference: Reference,
        lock: Lock,
    ) -> sa.Select[Any]:
        query = query.select_from(staged.join(clause, on))
        # A shared lock is not needed: the server checks foreign keys itself.
        return query.order_by(staged.c.n).with_for_update(of=clause) if lock == "update" else query

    # Writing

    def split_into_rounds(self, edits: Sequence[E]) -> Sequence[Sequence[E]]:
        keys = {key: events for place in self.places.values() for key, events in place.acting.items()}
        if self._shop:
            keys = {key: keys[key] for key in self._shop.followed if key in keys}
        if not (handover := Handover(self, edits, keys)).arrange():
            return [edits]
        return [
            [edits[0]._replace(table=table, before=before, after=after) for table, before, after in part]
            for part in handover.rounds()
        ]

    def locate(self, table: Table, rows: Sequence[Row]) -> tuple[Sequence[Column], list[Row]]:
        found = defaultdict(list)
        for row in self.alike(table, rows, _ADDRESS):
            found[row[2:]].append(row[:2])
        return _ADDRESS, [found[row].pop() if found[row] else (None, None) for row in rows]

    def spare_keys(self, table: Table, column: str, count: int) -> list[int]:
        """Below every key and below zero, if a sequence counts upwards: a rehearsal may not draw from it."""
        sequence = sa.func.pg_get_serial_sequence(bound(self._name(table, only=False)), bound(column))
        if self.connection.scalar(sa.select(sequence)) is None:
            return super().spare_keys(table, column, count)
        lowest = self.connection.scalar(sa.select(sa.func.min(self.table(table).c[column]))) or 0
        return [min(lowest, 0) - n for n in range(1, count + 1)]

    def write(self, statements: Sequence[Any]) -> list[int]:
        """As one statement. Foreign keys cannot be turned off, but they act only when a statement ends."""
        steps = [s.returning(Sql("1").label("one")).cte(f"rehearsal_{n}") for n, s in enumerate(statements)]
        # The steps run in the order in which they are read here.
        counts = [sa.select(sa.func.count()).select_from(step).scalar_subquery() for step in steps]
        before = self._touched()
        written: list[int] = self.fetch(sa.select(array(counts)))[0][0]
        meant = sum(count for count, s in zip(written, statements, strict=True) if not s.is_insert)
        if (surplus := self._touched() - before - meant) > 0:
            raise Rejected(f"a foreign key's action would change {surplus:,} more rows", unique=False)
        return written

    def _touched(self) -> int:
        """Unlike a row count, this includes whatever a cascade wrote."""
        return int(self.query(_TOUCHED)[0][0]) if self.mode == "lock" else 0

    def rejection(self, error: Exception) -> Rejected | None:
        cause = getattr(error, "orig", error)
        if not isinstance(cause, psycopg.Error) or not re.match("22|23|428C9", state := cause.sqlstate or ""):
            return None
        about = cause.diag
        table, name = about.table_name, about.constraint_name or about.column_name
        if copied := re.fullmatch(r"rehearsal_scratch_(\d+)", table or ""):
            table = list(self.mirrored)[int(copied[1])]
            if own := re.fullmatch(rf"{copied[0]}_([ux])(\d+)", name or ""):
                place, n = self.places[table], int(own[2])
                name = place.indexes[n].unique.name if own[1] == "u" else place.exclusions[n][0]
        fault = re.sub(r"(?<=.)([A-Z])", r" \1", type(cause).__name__).lower()
        where = f" of {name}" * bool(name) + f" in {table}" * bool(table)
        return Rejected(fault + where, unique=state in ("23505", "23P01"))


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _text(value: Cell) -> str | None:
    return rf"\x{value.hex()}" if isinstance(value, bytes) else None if value is None else str(value)


def _array(cells: Sequence[Cell]) -> str:
    """An array's literal, which is many times quicker to write here than in the driver."""
    texts = map(_text, cells)
    items = ("NULL" if t is None else '"' + t.replace("\\", "\\\\").replace('"', '\\"') + '"' for t in texts)
    return "{" + ",".join(items) + "}"


def _parse(text: Expression, column: Column) -> Expression:
    return cast(cast(text, "numeric") if column.type == "money" else text, _unbounded(column.type))


def _unbounded(name: str) -> str:
    """The type with no length. A cast cuts a value that is too long, where an assignment refuses it."""
    if '"' in name:
        return name
    bare, brackets, _ = re.sub(r"\(\d+(,-?\d+)?\)", "", name).partition("[]")
    return {"character": "bpchar", "bit": '"bit"'}.get(bare, bare) + brackets
