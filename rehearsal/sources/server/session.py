"""One transaction on a server, on the real tables or on scratch copies of them."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

import sqlalchemy as sa

from rehearsal.cells import Cell, Row
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.shop.refusals import Reach
from rehearsal.shop.schema import Column, Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Expression, Rejected, Session

Mode = Literal["read", "scratch", "lock"]
Lock = Literal["none", "share", "update"]


class ServerSession(Session):
    def __init__(self, connection: sa.Connection, mode: Mode) -> None:
        super().__init__(connection)
        self.raw: Any = connection.connection.driver_connection
        self.mode = mode
        self.mirrored: dict[str, Table] = {}
        """The tables that have a scratch copy."""
        self.after_run: Callable[[], None] | None = None
        """Called after writes that are meant to stay. It may raise `Rejected`."""
        self._made: set[str] = set()
        self._shop: Shop | None = None
        self._written: set[str] = set()
        self._tried: dict[tuple[Column, str], Cell] = {}

    def query(self, sql: str) -> list[Any]:
        """Run text that has no parameters, so that a % in a name is only a %."""
        with self.raw.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []

    # Values

    @abstractmethod
    def fit(self, column: Column, value: Cell) -> Cell:
        """What the column would hold of the value, or None if it would refuse or distort it."""

    def ask(self, column: Column, value: Cell) -> Cell:
        """`fit`, for a type whose rules only the server knows."""
        if (key := (column, repr(value))) not in self._tried:
            try:
                self._tried[key] = self.attempt(column, value)
            except Exception as error:
                if not self.rejection(error):
                    raise
                self._tried[key] = None
        return self._tried[key]

    @abstractmethod
    def attempt(self, column: Column, value: Cell) -> Cell:
        """Convert a value on the server. If that fails, the transaction can still go on."""

    def accepts(self, column: Column, value: Cell) -> bool:
        return value is None or self.fit(column, value) is not None

    def coerce(self, column: Column, value: Cell, replaced: Cell) -> Cell:
        fitted = None if value is None else self.fit(column, value)
        return value if fitted is None else fitted

    def filters(self, reference: Reference, clause: sa.FromClause) -> list[Expression]:
        table = self.schema.tables[reference.table]
        return [
            self.equals(clause.c[name], column := table.column(name), self.fit(column, _typed(column, value)))
            for name, value in reference.where
        ]

    def equals(self, stored: Expression, column: Column, value: Cell) -> Expression:
        return sa.false() if value is None else stored == self.literal(value, column)

    # Scratch tables

    def mirror(self, table: Table) -> str:
        """The name of the table's scratch copy, which is made when first needed."""
        self.mirrored.setdefault(table.name, table)
        name = f"rehearsal_scratch_{list(self.mirrored).index(table.name)}"
        if name not in self._made:
            self.create_mirror(table, name)
            self._made.add(name)
        return name

    @abstractmethod
    def create_mirror(self, table: Table, name: str) -> None:
        """A temporary table with the same types, checks and unique keys, unless it exists."""

    @abstractmethod
    def load(self, table: Table, rows: Sequence[Row]) -> None:
        """Put rows of the source in the scratch copy, even those that it would not accept today."""

    def rivals(self, table: Table, scratch: "ServerSession") -> Iterator[tuple[str, Sequence[Row]]]:
        """For each unique index that `lookup` cannot follow: real rows with the key of a scratch row."""
        return iter(())

    @contextmanager
    def savepoint(self, *, keep: bool) -> Iterator[None]:
        made, after_run = set(self._made), self.after_run
        self.after_run = after_run if keep else None
        try:
            with super().savepoint(keep=keep):
                yield
        finally:
            # A rollback may have taken new tables with it.
            self._made, self.after_run = made, after_run

    # Reading

    def start_locking(self, shop: Shop) -> None:
        if self.mode != "lock":
            return
        reach = Reach(shop)
        self._shop = shop
        self._written = reach.whole | {reference.table for reference in reach.references}
        self.pin([shop.table(name) for name in sorted(self._written)], shop)
        if self.reflect().fingerprint != self.schema.fingerprint:
            raise RehearsalError(
                "source_locked", "The database's schema is being changed. Try again when that has finished."
            )

    @abstractmethod
    def pin(self, tables: Sequence[Table], shop: Shop) -> None:
        """Keep these tables' definitions as they are, without holding up anyone who writes rows."""

    def lock_for(self, reference: Reference) -> Lock:
        if self._shop is None:
            return "none"
        if reference.is_own:
            # A product that a moved row points to only has to go on existing.
            return "update" if reference.table in self._written else "share"
        return "update" if reference in self._shop.guarded else "none"

    def lookup(self, reference: Reference, values: Sequence[Row]) -> list[list[Row]]:
        table, parent = self.schema.tables[reference.table], self.schema.tables[reference.parent]
        if reference.declared:
            columns = [parent.column(name) for name in reference.targets]
        else:
            # With no foreign key the two types can be anything, so the value is converted and not compared.
            columns = [self.comparable(table.column(name)) for name in reference.columns]
        wanted = {
            n: fitted
            for n, value in enumerate(values)
            if None not in value and None not in (fitted := tuple(map(self.fit, columns, value)))
        }
        found: list[list[Row]] = [[] for _ in values]
        if not wanted:
            return found
        lock, places = self.lock_for(reference), list(wanted)
        if lock == "update" and not reference.is_own:
            self.close_off(reference, values)
        for row in self.select(reference, columns, list(wanted.values()), lock):
            found[places[int(row[0] or 0)]].append(row[1:])
        for rows in found:
            # A server returns rows in whatever order suits its plan.
            rows.sort(key=lambda row: [(cell is None, cell) for cell in table.key_of(row) + row])
        return found

    def select(
        self,
        reference: Reference,
        columns: Sequence[Column],
        values: Sequence[Row],
        lock: Lock,
        hidden: Sequence[Column] = (),
    ) -> Sequence[Row]:
        """Each row that has one of the values: that value's position, the hidden columns, then its cells."""
        table = self.schema.tables[reference.table]
        clause = self.address(table, hidden)
        with self.stage(columns, values, len(columns)) as staged:
            matches = [
                self.refers(staged.c[f"c{n}"], column, clause.c[name], table.column(name))
                for n, (column, name) in enumerate(zip(columns, reference.columns, strict=True))
            ]
            query = sa.select(
                staged.c.n, *(self.read(clause.c[c.name], c) for c in hidden), *self.cells(table, clause)
            ).where(*self.filters(reference, clause))
            return self.fetch(self.join(query, staged, clause, sa.and_(*matches), reference, lock))

    @abstractmethod
    def join(
        self,
        query: sa.Select[Any],
        staged: sa.FromClause,
        clause: sa.TableClause,
        on: Expression,
        reference: Reference,
        lock: Lock,
    ) -> sa.Select[Any]:
        """Complete a lookup so that it locks the rows it finds, in the order staged, and no others."""

    @abstractmethod
    def close_off(self, reference: Reference, values: Sequence[Row]) -> None:
        """Stop new rows from referring to these values, where the lock on their parents does not."""

    def comparable(self, column: Column) -> Column:
        """The column, or a text one in its place if its type may lack an equality."""
        return replace(column, type="text", kind="text", collation=None) if column.kind == "other" else column

    def alike(self, table: Table, rows: Sequence[Row], hidden: Sequence[Column] = ()) -> list[Row]:
        """At least every copy of these rows, each after its hidden columns."""
        filled = [c for n, c in enumerate(table.columns) if all(row[n] is not None for row in rows)]
        linking = {name for key in table.foreign_keys for name in key.columns}
        columns = [c for c in filled if c.name in linking or c.kind == "integer"] or filled
        columns = [self.comparable(column) for column in columns[:8]]
        if not columns:
            clause = self.address(table, hidden)
            cells = [*(self.read(clause.c[c.name], c) for c in hidden), *self.cells(table, clause)]
            return list(self.fetch(sa.select(*cells)))
        own = Reference.own(table.name, tuple(column.name for column in columns))
        values = list(dict.fromkeys(map(table.getter(own.columns), rows)))
        found = self.select(own, columns, values, self.lock_for(own), hidden)
        # Under a collation, one row can match several values.
        cut, key = 1 + len(hidden), table.getter(own.columns)
        return [row[1:] for row in found if key(row[cut:]) == values[int(row[0] or 0)]]

    def copies(self, table: Table, rows: Sequence[Row]) -> list[int]:
        found = Counter(self.alike(table, rows) if rows else ())
        return [found[row] for row in rows]

    def fingerprints(self) -> dict[str, str]:
        found = {}
        for name, table in self.schema.tables.items():
            clause = self.table(table)
            total = sa.func.sum(self.row_hash(self.cells(table, clause)))
            count, added = self.connection.execute(
                sa.select(sa.func.count(), total).select_from(clause)
            ).one()
            found[name] = f"{count}:{added}"
        return found

    @abstractmethod
    def row_hash(self, cells: Sequence[Expression]) -> Expression:
        """A number that depends on every cell. The server adds these up, so that no order is needed."""

    # Writing

    def run(self, statements: Sequence[sa.Executable]) -> list[int]:
        if self.mode != "scratch" and self._shop is None:
            raise RuntimeError("only a guarded session can write the source")
        try:
            with self.savepoint(keep=True):
                counts = self.write(statements) if statements else []
                if self.after_run:
                    self.after_run()
        except sa.exc.DBAPIError as error:
            if rejected := self.rejection(error):
                raise rejected from None
            raise
        return counts

    @abstractmethod
    def write(self, statements: Sequence[sa.Executable]) -> list[int]: ...

    @abstractmethod
    def rejection(self, error: Exception) -> Rejected | None:
        """The error without its values, if a constraint or a column's type caused it."""

    def commit(self) -> None:
        if self.mode != "lock":
            raise RuntimeError("only a locking session can commit")
        try:
            super().commit()
        except sa.exc.DBAPIError:
            raise RehearsalError(
                "outcome_unknown",
                "The server did not confirm the commit, so the plan may or may not have been applied.",
                NextStep("recover_commit"),
            ) from None


def _typed(column: Column, value: Cell) -> Cell:
    """A mapping writes bytes as hexadecimal, as keys are written, or else as the text that they spell."""
    if column.kind != "binary" or not isinstance(value, str):
        return value
    try:
        return bytes.fromhex(value)
    except ValueError:
        return value.encode()
