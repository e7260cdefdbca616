"""Scratch tables: the temporary copies of a server's tables in which a plan is rehearsed."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rehearsal.cells import Row
from rehearsal.shop.schema import Table

if TYPE_CHECKING:
    from rehearsal.sources.server.session import ServerSession


class ScratchTables(ABC):
    """The scratch tables of one session. Each is made, empty, when it is first used."""

    def __init__(self, session: "ServerSession") -> None:
        self.session = session
        self.originals: dict[str, Table] = {}
        """The tables that have a scratch table, in the order in which those are numbered."""
        self.created: set[str] = set()
        """The names of the scratch tables that are sure to exist."""

    def ensure(self, table: Table) -> str:
        """Create the table's scratch table if need be, and return its name."""
        self.originals.setdefault(table.name, table)
        name = self.name_for(table.name)
        if name not in self.created:
            with self.session.working_on(table.name):
                self.create(table, name)
            self.created.add(name)
        return name

    def name_for(self, table: str) -> str:
        """Return the name of the scratch table of one of the `originals`."""
        return f"rehearsal_scratch_{list(self.originals).index(table)}"

    @abstractmethod
    def create(self, table: Table, name: str) -> None:
        """Create a temporary table with the same types, checks and unique keys, unless it exists."""

    @abstractmethod
    def load(self, table: Table, rows: Sequence[Row]) -> None:
        """Put rows of the source in the scratch table, even those that the source would not accept today."""

    @abstractmethod
    def unique_clashes(self, table: Table, source: "ServerSession") -> Iterator[tuple[str, Sequence[Row]]]:
        """Yield the name of each unique index that is not plain, with the real rows that share a scratch row's key."""
