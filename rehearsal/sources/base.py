"""What every dialect provides, and the parts of it that plain SQL does the same everywhere."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import sqlalchemy as sa

from rehearsal.cells import Cell, Row
from rehearsal.models import Scope
from rehearsal.shop.schema import Column, Reference, Schema, Table
from rehearsal.shop.shop import Shop

Expression = sa.ColumnElement[Any]
Write = TypeVar("Write", sa.Update, sa.Insert)


class Edit(Protocol):
    """What happens to one row."""

    @property
    def table(self) -> str: ...
    @property
    def before(self) -> Row | None: ...
    @property
    def after(self) -> Row | None: ...
    def _replace(self, *, table: str, before: Row | None, after: Row | None) -> Self: ...


E = TypeVar("E", bound=Edit)


class Rejected(Exception):
    """A constraint refused a write. The text names the constraint and holds no value."""

    def __init__(self, message: str, *, unique: bool) -> None:
        super().__init__(message)
        self.unique = unique


class Difference(NamedTuple):
    """How a table differs between two moments. A changed row is in both lists."""

    gone: list[Row]
    come: list[Row]


@dataclass
class Tally:
    customers: int = 0
    orders: int = 0
    amounts: Counter[tuple[Cell, Cell]] = field(default_factory=Counter)
    """How often each (currency, total) occurs. Totals may come already added up, if that was exact."""


class Session(ABC):
    """One transaction. It is rolled back unless `commit` is called."""

    counts_every_write = False
    """Whether, under its lock, the counts from `run` cover every row that anything at all writes."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection

    @property
    def reads(self) -> Self:
        return self

    @property
    def values(self) -> Self:
        return self

    @property
    def writes(self) -> Self:
        return self

    @cached_property
    def schema(self) -> Schema:
        return self.reflect()

    @abstractmethod
    def reflect(self) -> Schema: ...

    def start_locking(self, shop: Shop) -> None:  # noqa: B027
        """Called before the lookups that a write relies on. A session that locks rows learns here which to lock."""

    # Expressions

    def table(self, table: Table) -> sa.TableClause:
        """Untyped, so that SQLAlchemy converts no value."""
        return sa.table(quoted(table.name), *(sa.column(quoted(name)) for name in table.names))

    def read(self, stored: Expression, column: Column) -> Expression:
        """An expression whose result is an exact `Cell`."""
        return stored

    @abstractmethod
    def literal(self, value: Cell, column: Column) -> Expression:
        """The inverse of `read`."""

    def refers(self, target: Expression, parent: Column, stored: Expression, column: Column) -> Expression:
        """Whether `stored` refers to the staged `target`, as a foreign key would judge it."""
        return target == stored

    def accepts(self, column: Column, value: Cell) -> bool:
        """Whether a column of this type could hold the value, so that looking for it is no error."""
        return True

    @abstractmethod
    def coerce(self, column: Column, value: Cell, replaced: Cell) -> Cell:
        """The cell that `column` holds once `value` is written over `replaced`."""

    @abstractmethod
    def stage(
        self, columns: Sequence[Column], rows: Sequence[Row], keys: int
    ) -> AbstractContextManager[sa.FromClause]:
        """A temporary table of `rows`: their position `n`, then `c0`, `c1` and so on, the first `keys` indexed."""

    # Reading

    def lookup(self, reference: Reference, values: Sequence[Row]) -> list[list[Row]]:
        """For each value of the reference's targets, the whole rows that refer to it."""
        table, parent = self.schema.tables[reference.table], self.schema.tables[reference.parent]
        targets = [parent.column(name) for name in reference.targets]
        found: list[list[Row]] = [[] for _ in values]
        usable = [
            n
            for n, value in enumerate(values)
            if None not in value and all(map(self.accepts, targets, value))
        ]
        if not usable:
            return found
        clause = self.table(table)
        with self.stage(targets, [values[n] for n in usable], len(targets)) as staged:
            matches = [
                self.refers(staged.c[f"c{n}"], target, clause.c[name], table.column(name))
                for n, (target, name) in enumerate(zip(targets, reference.columns, strict=True))
            ]
            query = sa.select(staged.c.n, *self.cells(table, clause)).where(*self.filters(reference, clause))
            query = query.where(*self.sieve(reference, clause, [values[n][0] for n in usable]))
            for row in self.fetch(query.select_from(staged.join(clause, sa.and_(*matches)))):
                found[usable[row[0]]].append(row[1:])
        return found

    def sieve(self, reference: Reference, clause: sa.FromClause, firsts: Sequence[Cell]) -> list[Expression]:
        """Cheap conditions that every row of a lookup meets, given each value's first cell."""
        return []

    def fetch(self, query: sa.Select[Any]) -> Sequence[Any]:
        """The rows of a lookup, as tuples. A session that locks rows takes its locks here."""
        return [tuple(row) for row in self.connection.execute(query)]

    def cells(
        self, table: Table, clause: sa.FromClause, columns: Sequence[str] | None = None
    ) -> list[Expression]:
        return [self.read(clause.c[name], table.column(name)) for name in columns or table.names]

    def filters(self, reference: Reference, clause: sa.FromClause) -> list[Expression]:
        table = self.schema.tables[reference.table]
        return [clause.c[name] == self.literal(value, table.column(name)) for name, value in reference.where]

    def scan(
        self, table: Table, columns: Sequence[str], order: Sequence[str] = ()
    ) -> Iterator[Sequence[Row]]:
        """Every row, a batch at a time, sorted by the columns in `order`."""
        clause = self.table(table)
        query = sa.select(*self.cells(table, clause, columns)).order_by(*(clause.c[name] for name in order))
        with self.connection.execute(query, execution_options={"stream_results": True}) as result:
            for batch in result.partitions(20_000):
                yield [tuple(row) for row in batch]

    def sample_values(self, table: Table, columns: Sequence[str]) -> list[Row]:
        """The distinct values in a few of the rows."""
        clause = self.table(table)
        query = sa.select(*self.cells(table, clause, columns)).where(clause.c[columns[0]].is_not(None))
        return list(dict.fromkeys(map(tuple, self.connection.execute(query.limit(1000)))))

    def count(self, table: Table) -> int:
        return self.connection.scalar(sa.select(sa.func.count()).select_from(self.table(table))) or 0

    def tally(self, shop: Shop) -> Tally:
        clause, about = self.table(shop.orders), shop.mapping.orders
        tally = Tally(self.count(shop.customers), self.count(shop.orders))
        if about.total:
            columns = self.cells(
                shop.orders, clause, [name for name in (about.currency, about.total) if name]
            )
            grouped = sa.select(*(column.label(f"c{n}") for n, column in enumerate(columns))).subquery()
            for *currency, total, count in self.connection.execute(
                sa.select(*grouped.c, sa.func.count()).group_by(*grouped.c)
            ):
                tally.amounts[currency[0] if currency else None, total] += count
        return tally

    def has_repeats(self, reference: Reference, flag: str) -> bool:
        """Whether some parent has two rows that carry this flag."""
        clause = self.table(self.schema.tables[reference.table])
        owner = [clause.c[name] for name in reference.columns]
        (value,) = self.cells(self.schema.tables[reference.table], clause, [flag])
        carried = sa.cast(value, sa.String).not_in(["0", "false", "f", ""])
        query = sa.select(*owner).where(carried, *(part.is_not(None) for part in owner))
        query = query.where(*self.filters(reference, clause)).group_by(*owner).having(sa.func.count() > 1)
        return self.connection.execute(query.limit(1)).first() is not None

    @abstractmethod
    def fingerprints(self) -> dict[str, str]:
        """A hash of every table's rows, for the `database` scope."""

    def spare_keys(self, table: Table, column: str, count: int) -> list[int]:
        """Integer keys that no row has and that the database will not hand out."""
        highest = self.connection.scalar(sa.select(sa.func.max(self.table(table).c[column])))
        start = highest if isinstance(highest, int) else 0
        return [start + n for n in range(1, count + 1)]

    # Writing

    def split_into_rounds(self, edits: Sequence[E]) -> Sequence[Sequence[E]]:
        """Edits with the same result, in parts to be run one after another, for a dialect that needs that."""
        return [edits]

    @abstractmethod
    def locate(self, table: Table, rows: Sequence[Row]) -> tuple[Sequence[Column], list[Row]] | None:
        """For rows without a key: hidden columns, and in them a distinct address for each row that exists.

        None means that the dialect has no such columns, and `only` is used for one row at a time.
        """

    def only(self, statement: sa.Update | sa.Delete, table: Table, row: Row) -> sa.Update | sa.Delete:
        """Narrow a statement to one copy of this exact row."""
        raise NotImplementedError

    def address(self, table: Table, hidden: Sequence[Column]) -> sa.TableClause:
        """The table with the hidden columns of `locate`."""
        clause = self.table(table)
        for column in hidden:
            clause.append_column(sa.column(column.name))
        return clause

    def delete(
        self, table: sa.TableClause, keys: Sequence[Expression], staged: Sequence[Expression]
    ) -> sa.Delete:
        return table.delete().where(sa.tuple_(*keys).in_(sa.select(*staged)))

    def finish(self, statement: Write) -> Write:
        """Whatever the dialect must add, so that the statement does what it says or fails."""
        return statement

    @abstractmethod
    def run(self, statements: Sequence[sa.Executable]) -> list[int]:
        """Execute in order, and give the number of rows that each wrote. Raises `Rejected`."""

    @contextmanager
    def savepoint(self, *, keep: bool) -> Iterator[None]:
        """Undo the block's writes if it raises, and in any case unless `keep`."""
        with self.connection.begin_nested() as nested:
            yield
            if not keep:
                nested.rollback()

    def commit(self) -> None:
        """Raises the code `outcome_unknown` if it cannot be told whether the commit happened."""
        self.connection.commit()


@dataclass(frozen=True)
class Survey:
    """What was true of the whole source when it was copied."""

    fingerprints: Mapping[str, str]
    """Empty in the `touched` scope."""
    tally: Tally | None
    """None where reading everything would burden a server."""
    orphans: Mapping[str, int]
    """For each reference, the rows that had no parent already."""


class Copy(ABC):
    """A private place to run operations, and the snapshot of the source that it mirrors."""

    source: Session
    """Only read, and only before `scratch` is written outside a savepoint: they may be one session."""
    scratch: Session

    @abstractmethod
    def start_survey(self, shop: Shop, scope: Scope) -> None:
        """Called once, before any lookup. Slow measuring can start here."""

    @abstractmethod
    def include(self, table: Table, rows: Sequence[Row]) -> None:
        """Make sure that `scratch` has these rows of one lookup. Some may be there already."""

    @abstractmethod
    def differences(self) -> dict[str, Difference]:
        """Compare all of `scratch` with what it held before any write."""

    @abstractmethod
    def survey(self) -> Survey: ...


class Database(ABC):
    """A source. Making one connects to nothing. Its sessions raise RehearsalError for the driver's errors."""

    dialect: str
    default_scope: Scope
    location: str
    """What reaches it again, without a password."""
    identity: str
    """Equal for two locations that are the same database."""

    @abstractmethod
    def read(self) -> AbstractContextManager[Session]:
        """A consistent view that cannot write the source."""

    @abstractmethod
    def copy(self, folder: Path) -> AbstractContextManager[Copy]:
        """`folder` is private and empty, and the caller removes it."""

    @abstractmethod
    def lock(self) -> AbstractContextManager[Session]:
        """A writing session. Nobody else can change what it has looked up, or add to it, until it ends."""

    def change_token(self) -> str | None:
        """A cheap value that changes with the data, or None. It saves work, and no guarantee rests on it."""
        return None


def quoted(name: str) -> sa.quoted_name:
    return sa.quoted_name(name, quote=True)
