"""One transaction on MySQL or MariaDB. Its only DDL makes and drops temporary tables, which commits nothing."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count, takewhile
from typing import Any

import pymysql
import sqlalchemy as sa
from sqlalchemy.dialects.mysql.base import MySQLCompiler

from rehearsal.cells import Cell, Row
from rehearsal.shop.schema import Column, Reference, Schema, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Expression, Rejected, quoted
from rehearsal.sources.mysql import catalogue
from rehearsal.sources.mysql.catalogue import Place, quote
from rehearsal.sources.server import values
from rehearsal.sources.server.session import Lock, ServerSession
from rehearsal.sources.server.sql import Sql, bound, cast, untyped

# Zero dates and a zero key have to go back in as they came out.
_LENIENT = "NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES,NO_ENGINE_SUBSTITUTION"
MODE = f"STRICT_ALL_TABLES,{_LENIENT}"

_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
_LOCKS: dict[Lock, str] = {"none": "", "share": "LOCK IN SHARE MODE", "update": "FOR UPDATE"}
_stages = count()
_PRIMARY = "rehearsal_primary"
_TOKEN = re.compile(r"`(?:[^`]|``)*`|'(?:[^'\\]|''|\\.)*'|,\n|\n\)|[^`',\n]+|.", re.DOTALL)

# For each error of a constraint or a type: what to call it, and where its text has a name and not a value.
_FAULTS = {
    (1062, 1586): ("unique violation", r"for key '(?:rehearsal_scratch_\d+\.)?([^']*)'$"),
    (3819, 4025): ("check violation", r"(?i)constraint [`']([^`']*)"),
    (1048, 1364): ("not null violation", r"^\w+ '([^']*)"),
    (1264, 1265, 1292, 1366, 1406, 1411, 1416, 1441, 1690, 3140, 3643, 4079): (
        "unfit value",
        r"column (?:`[^`]*`\.)*[`']([^`']*)[`'](?: at row \d+)?\.?$",
    ),
    (1526,): ("no partition for a value", "()"),
}


class Indexed(sa.TableClause):
    """A table, and the index by which a join has to reach its rows."""

    index: str | None = None


class Compiler(MySQLCompiler):
    """InnoDB locks every row that it reads, so no join is left to the optimiser."""

    def _reach(self, first: sa.FromClause, second: sa.FromClause) -> str:
        index = second.index if isinstance(second, Indexed) else None
        forced = self.process(Sql(f" FORCE INDEX ({quote(index)})")) if index else ""
        return f"{self.process(first, asfrom=True)} STRAIGHT_JOIN {self.process(second, asfrom=True)}{forced}"

    def visit_join(self, join: sa.Join, **options: Any) -> str:  # type: ignore[override]
        if not str(join.left.description).startswith("rehearsal_stage"):
            return super().visit_join(join, **options)
        assert join.onclause is not None
        # With no index the table is read once, and each of its rows is looked for among the staged ones.
        order = (join.left, join.right) if getattr(join.right, "index", None) else (join.right, join.left)
        return f"{self._reach(*order)} ON {self.process(join.onclause)}"

    def visit_update(self, update: sa.Update, **options: Any) -> str:  # type: ignore[override]
        return _limited(update, super().visit_update(update, **options))

    def visit_delete(self, delete: sa.Delete, **options: Any) -> str:  # type: ignore[override]
        return _limited(delete, super().visit_delete(delete, **options))  # type: ignore[no-untyped-call]

    def update_tables_clause(self, update: Any, table: Any, others: Any, **options: Any) -> str:  # type: ignore[override]
        return self._reach(others[0], table) if others else self.process(table, asfrom=True)

    def delete_extra_from_clause(self, delete: Any, table: Any, others: Any, *_: Any, **__: Any) -> str:  # type: ignore[override]
        return f"USING {self._reach(others[0], table)}"


class MySQLSession(ServerSession):
    _lenient = False
    """Whether the next write has a value that strict mode would refuse."""

    @cached_property
    def places(self) -> dict[str, Place]:
        self.reflect()
        return self.places

    def reflect(self) -> Schema:
        schema, self.places = catalogue.reflect(self.query, self.raw.escape)
        return schema

    def table(self, table: Table) -> sa.TableClause:
        place, columns = self.places[table.name], untyped(table)
        if self.mode == "scratch":
            clause = Indexed(self.mirror(table), *columns)
        else:
            clause = Indexed(quoted(place.name), *columns, schema=quoted(place.database))
        clause.index = self._index(table.name, table.key)
        return clause

    def _index(self, table: str, columns: Sequence[str]) -> str | None:
        """The index that starts with most of these columns."""
        indexes = self.places[table].indexes
        used = {name: len(list(takewhile(columns.__contains__, parts))) for name, parts in indexes.items()}
        best = max((name for name in used if used[name]), key=used.__getitem__, default=None)
        return _PRIMARY if best == "PRIMARY" and self.mode == "scratch" else best

    # Values

    def read(self, stored: Expression, column: Column) -> Expression:
        if column.type.startswith("bit"):
            return cast(stored, "UNSIGNED")
        if column.kind in ("integer", "boolean", "text", "binary") or column.type == "json":
            return stored
        # A FLOAT is printed with six digits, unless it is widened first.
        return cast(cast(stored, "DOUBLE") if column.kind == "float" else stored, "CHAR")

    def literal(self, value: Cell, column: Column) -> Expression:
        self._lenient |= _stray(value, column)
        # Text and a decimal would be compared as floats.
        return cast(bound(value), "DECIMAL(65, 30)") if column.kind == "decimal" else bound(value)

    @contextmanager
    def _mode(self, *, lenient: bool) -> Iterator[None]:
        """Without strict mode the server may alter a value, which the checks then find."""
        if lenient:
            self.query(f"SET SESSION sql_mode = '{_LENIENT}'")
        try:
            yield
        finally:
            if lenient:
                self.query(f"SET SESSION sql_mode = '{MODE}'")

    def fit(self, column: Column, value: Cell) -> Cell:
        name, size = re.split(r"\W", column.type)[0], values.modifiers(column.type)
        if column.kind in ("integer", "boolean"):
            signed = name != "bit" and "unsigned" not in column.type
            return values.integer(value, _BITS.get(name) or size[0], signed=signed)
        if column.kind == "binary" and not re.fullmatch(r"(var)?binary|\w*blob", name):
            return self.ask(column, value) if isinstance(value, bytes) else None
        if column.kind == "binary":
            if not isinstance(value, bytes) or (size and len(value) > size[0]):
                return None
            return None if name == "binary" and len(value) < size[0] else value
        if column.kind == "decimal" and "unsigned" not in column.type:
            return values.decimal(value, *size)
        if name == "uuid":
            return values.uuid(value)
        if (text := values.text(value)) is None:
            return None
        plain = text.isascii() or str(column.collation).startswith("utf8mb4")
        if column.kind == "text" and plain and len(text) <= (size[0] if size else 63):
            return text.rstrip(" ") if name == "char" else text
        return self.ask(column, text)

    def attempt(self, column: Column, value: Cell) -> Cell:
        with self.stage([column], [(value,)], 0) as staged:
            held: Cell = self.connection.scalar(sa.select(self.read(staged.c.c0, column)))
        return held

    def comparable(self, column: Column) -> Column:
        return super().comparable(column) if column.type == "json" else column

    def refers(self, target: Expression, parent: Column, stored: Expression, column: Column) -> Expression:
        return target == (cast(stored, "CHAR") if column.type == "json" else stored)

    @contextmanager
    def stage(self, columns: Sequence[Column], rows: Sequence[Row], keys: int) -> Iterator[sa.FromClause]:
        name, cells = f"rehearsal_stage_{next(_stages)}", [f"c{n}" for n in range(len(columns))]
        parts = ["n INT PRIMARY KEY"] + [
            f"{cell} {c.type}{f' COLLATE {c.collation}' if c.collation else ''} NULL DEFAULT NULL"
            for cell, c in zip(cells, columns, strict=True)
        ]
        if keys and (key := _key(columns[0])):
            parts.append(key)
        self.query(f"CREATE TEMPORARY TABLE {name} ({', '.join(parts)}) ENGINE=InnoDB")
        stray = any(any(map(_stray, row, columns)) for row in rows if "" in row)
        self._lenient |= stray
        try:
            with self._mode(lenient=stray):
                self._insert(name, ["n", *cells], [(n, *row) for n, row in enumerate(rows)])
            yield sa.table(name, *map(sa.column, ["n", *cells]))
        finally:
            # If the connection is gone so is the table, and the first error is the one to report.
            with suppress(pymysql.MySQLError):
                self.query(f"DROP TEMPORARY TABLE {name}")

    def _insert(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        """In statements that fit the server's packet size. The driver's own batching misreads odd names."""
        start, batch, size = f"INSERT INTO {table} ({', '.join(map(quote, columns))}) VALUES ", [], 0
        try:
            for n, row in enumerate(rows, 1):
                batch.append(f"({', '.join(map(self._escape, row))})")
                size += len(batch[-1])
                if size > 250_000 or n == len(rows):
                    self.query(start + ", ".join(batch))
                    batch, size = [], 0
        except pymysql.MySQLError as error:
            if rejected := self.rejection(error):
                raise rejected from None
            raise

    def _escape(self, value: Cell) -> str:
        return f"x'{value.hex()}'" if isinstance(value, bytes) else str(self.raw.escape(value))

    def row_hash(self, cells: Sequence[Expression]) -> Expression:
        parts = [Sql("COALESCE(SHA2(", cell, ", 224), '')") for cell in cells]
        return Sql(
            "CAST(CONV(LEFT(SHA2(", sa.func.concat_ws(Sql("','"), *parts), ", 224), 15), 16, 10) AS SIGNED)"
        )

    # Scratch tables

    def create_mirror(self, table: Table, name: str) -> None:
        """From the table's own definition: LIKE fails on partitions and on a full-text index."""
        # MariaDB loses a temporary table's row if its primary key is reused and that is rolled back. So the copy
        # has a primary key of its own, and the table's becomes a unique key.
        tokens = [
            token
            if token[0] in "`'"
            else token.replace(" AUTO_INCREMENT", "").replace("PRIMARY KEY", f"UNIQUE KEY {_PRIMARY}")
            for token in _TOKEN.findall(self.places[table.name].definition)
        ]
        start, end = tokens.index("\n"), tokens.index("\n)")
        parts = "".join("\0" if token == ",\n" else token for token in tokens[start:end]).split("\0")
        unfit = r"\s*(FULLTEXT|SPATIAL|VECTOR|PERIOD|CONSTRAINT `(?:[^`]|``)*` FOREIGN) "
        kept = ",".join(part for part in parts if not re.match(unfit, part))
        kept += ", rehearsal_row BIGINT AUTO_INCREMENT PRIMARY KEY"
        text = re.search(r"DEFAULT CHARSET=\w+( COLLATE=\w+)?|$", "".join(tokens[end:]))
        self.query(f"CREATE TEMPORARY TABLE IF NOT EXISTS {name} ({kept}) ENGINE=InnoDB {text and text[0]}")

    def load(self, table: Table, rows: Sequence[Row]) -> None:
        names = [column.name for column in table.columns if not column.generated]
        mirror = self.mirror(table)
        self.query(f"SET SESSION sql_mode = '{_LENIENT}' /*M!, check_constraint_checks = 0 */")
        self._insert(mirror, names, list(map(table.getter(names), rows)))
        self.query(f"SET SESSION sql_mode = '{MODE}' /*M!, check_constraint_checks = 1 */")

    def rivals(self, table: Table, scratch: ServerSession) -> Iterator[tuple[str, Sequence[Row]]]:
        """For a key on prefixes, the rows that are equal in full. The application meets any other clash."""
        for unique in table.uniques:
            if not unique.plain and unique.name in self.places[table.name].indexes:
                keys = list({key for batch in scratch.reads.scan(table, unique.columns) for key in batch})
                for rows in self.lookup(Reference.own(table.name, unique.columns), keys):
                    yield unique.name, rows

    # Locking

    def pin(self, tables: Sequence[Table], shop: Shop) -> None:
        # Reading the catalogue can start a transaction, whose isolation level the next one would inherit.
        self.query("ROLLBACK")
        if all(reference.declared for reference in shop.guarded):
            # Then the locks on parents keep new rows out, and gap locks would only hold up other customers.
            self.query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        self.query("START TRANSACTION")
        for table in tables:
            self.connection.execute(sa.select(self.table(table)).where(sa.false()))

    def close_off(self, reference: Reference, values: Sequence[Row]) -> None:
        # A foreign key's check locks the entry in the index that it refers to, and not the row.
        if reference.declared and reference.targets != self.schema.tables[reference.parent].primary_key:
            self.lookup(Reference.own(reference.parent, reference.targets), values)

    def join(
        self,
        query: sa.Select[Any],
        staged: sa.FromClause,
        clause: sa.TableClause,
        on: Expression,
        reference: Reference,
        lock: Lock,
    ) -> sa.Select[Any]:
        assert isinstance(clause, Indexed)
        clause.index = self._index(reference.table, [*reference.columns, *dict(reference.where)])
        indexes = self.places[reference.table].indexes
        if clause.index in indexes and set(indexes[clause.index]).isdisjoint(reference.columns):
            clause.index = None
        return query.select_from(staged.join(clause, on)).suffix_with(_LOCKS[lock])

    # Writing

    def locate(self, table: Table, rows: Sequence[Row]) -> None:
        return None

    def only(self, statement: sa.Update | sa.Delete, table: Table, row: Row) -> sa.Update | sa.Delete:
        clause = statement.table
        indexed = {parts[0] for parts in self.places[table.name].indexes.values()}
        for column, value in zip(table.columns, row, strict=True):
            stored = clause.c[column.name]
            exact = self.read(stored, column)
            if column.kind != "binary":
                exact = cast(exact, "CHAR")
            statement = statement.where(Sql(cast(exact, "BINARY"), " <=> ", cast(bound(value), "BINARY")))
            if column.name in indexed and value is not None:
                statement = statement.where(self.equals(stored, column, value))
        return statement.execution_options(one_row=True)

    def delete(
        self, table: sa.TableClause, keys: Sequence[Expression], staged: Sequence[Expression]
    ) -> sa.Delete:
        return table.delete().where(*(key == cell for key, cell in zip(keys, staged, strict=True)))

    def write(self, statements: Sequence[sa.Executable]) -> list[int]:
        with self._mode(lenient=self._lenient):
            self._lenient = False
            return [self.connection.execute(statement).rowcount for statement in statements]

    def rejection(self, error: Exception) -> Rejected | None:
        cause = getattr(error, "orig", error)
        if not isinstance(cause, pymysql.MySQLError) or len(cause.args) < 2:
            return cause if isinstance(cause, Rejected) else None
        for codes, (fault, pattern) in _FAULTS.items():
            if cause.args[0] in codes:
                name = re.search(pattern, cause.args[1].replace(_PRIMARY, "PRIMARY"))
                return Rejected(f"{fault} of {name[1]}" if name and name[1] else fault, unique=1062 in codes)
        return None


def _stray(value: Cell, column: Column) -> bool:
    """An ENUM that was once given a wrong value holds '', which strict mode does not take back."""
    return value == "" and column.type.startswith("enum")


def _limited(statement: sa.Executable, text: str) -> str:
    return f"{text} LIMIT 1" if statement.get_execution_options().get("one_row") else text


def _key(column: Column) -> str | None:
    """An index on the first staged column, for a table that has none on its own."""
    size = values.modifiers(column.type)
    if column.kind not in ("text", "binary"):
        return None if column.type == "json" else "KEY (c0)"
    return f"KEY (c0({min([*size, 60])}))" if re.search("char|text|binary|blob", column.type) else None
