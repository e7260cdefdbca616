"""What a dialect adds to the statements that `ops.execute` builds, and how it runs them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self, TypeVar

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.shop.schema import Column, Table
from rehearsal.sources.base.values import Expression

if TYPE_CHECKING:
    from rehearsal.sources.base.session import Session


class Edit(Protocol):
    """A row of a table before and after a change. None means that it does not exist."""

    @property
    def table(self) -> str: ...
    @property
    def before(self) -> Row | None: ...
    @property
    def after(self) -> Row | None: ...
    def _replace(self, *, table: str, before: Row | None, after: Row | None) -> Self: ...


EditT = TypeVar("EditT", bound=Edit)
StatementT = TypeVar("StatementT", sa.Update, sa.Insert)


class Rejected(Exception):
    """A constraint refused a write. The text names the constraint and holds no value."""

    def __init__(self, message: str, *, unique: bool) -> None:
        super().__init__(message)
        self.unique = unique


class RowAddresses(NamedTuple):
    """Hidden columns that tell rows apart, such as the rowid, and the values that some rows have in them."""

    columns: Sequence[Column]
    rows: list[Row]


@dataclass(eq=False)
class KeylessWrite(sa.Executable):
    """An update or deletion of one copy of each of these rows, for a dialect that has no addresses to run."""

    table: Table
    rows: Sequence[Row]
    deletes: bool
    columns: Sequence[str]
    values: Sequence[Row]
    """For each row, what `columns` become."""


class Writes(ABC):
    """The writes of a session."""

    counts_every_write = False
    """Whether, under its lock, the counts from `run` cover every row that anything at all writes."""
    triggers_expected = False
    checks_foreign_keys = False
    """Whether the source checks foreign keys during an application, so that no orphan can be put back."""

    def __init__(self, session: "Session") -> None:
        self.session = session
        self.connection = session.connection

    def expect_triggers(self) -> None:
        """Have `run` count only each statement's own rows, since the work of triggers is checked elsewhere."""
        self.triggers_expected, self.counts_every_write = True, False

    def split_into_rounds(self, edits: Sequence[EditT]) -> Sequence[Sequence[EditT]]:
        """Return edits with the same result, in rounds to be run one after another. Most need only one."""
        return [edits]

    @abstractmethod
    def locate(self, table: Table, rows: Sequence[Row]) -> RowAddresses | None:
        """Return a distinct address for each of these rows without a key, or NULLs for one that is missing.

        None means that the dialect has no addresses, and `run` is given a `KeylessWrite`.
        """

    def update(self, table: Table, clause: sa.TableClause, new: Mapping[str, Expression]) -> sa.Update:
        """Return a statement that sets these columns and no others."""
        # A column that is assigned, even to itself, is not stamped.
        kept = {column.name: clause.c[column.name] for column in table.columns if column.stamped}
        assigned = {clause.c[name]: value for name, value in {**kept, **new}.items()}
        return self.fail_on_conflict(clause.update().values(assigned))

    def delete_staged(
        self, table: sa.TableClause, keys: Sequence[Expression], staged: Sequence[Expression]
    ) -> sa.Delete:
        """Return a statement that deletes the rows whose keys are staged."""
        return table.delete().where(sa.tuple_(*keys).in_(sa.select(*staged)))

    def fail_on_conflict(self, statement: StatementT) -> StatementT:
        """Return the statement in a form that fails on a conflict, and never skips or replaces a row."""
        return statement

    @abstractmethod
    def run(self, statements: Sequence[sa.Executable]) -> list[int]:
        """Execute statements in order, and return the number of rows that each wrote. Raises `Rejected`."""
