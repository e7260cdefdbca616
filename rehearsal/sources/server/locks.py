"""The locks that let a plan be applied while the shop stays open."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from rehearsal.cells import Row
from rehearsal.errors import RehearsalError
from rehearsal.shop.refusals import Reach
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop

if TYPE_CHECKING:
    from rehearsal.sources.server.session import ServerSession

RowLock = Literal["none", "share", "update"]


class Locks(ABC):
    """Decides what a session's lookups lock. They lock nothing until `start` is called."""

    def __init__(self, session: "ServerSession") -> None:
        self.session = session
        self.shop: Shop | None = None
        """The shop that is being written, once locking has started."""
        self._written_tables: set[str] = set()
        self._guarded: set[Reference] = set()

    def start(self, shop: Shop) -> None:
        """Lock the definitions of the tables that a merge can write, and have lookups lock rows from now on."""
        reach = Reach(shop)
        self.shop, self._guarded = shop, set(shop.guarded)
        self._written_tables = reach.whole | {name for name, columns in reach.columns.items() if columns}
        self.session.locked_at = time.perf_counter()
        self.lock_definitions([shop.table(name) for name in sorted(self._written_tables)], shop)
        if self.session.read_fingerprint() != self.session.schema.fingerprint:
            raise RehearsalError(
                "source_locked", "The database's schema is being changed. Try again when that has finished."
            )

    def needed_for(self, reference: Reference) -> RowLock:
        """Return the lock that a lookup by this reference takes on the rows that it finds."""
        if self.shop is None:
            return "none"
        if reference.is_own:
            # A product that a moved row points to only has to go on existing.
            return "update" if reference.table in self._written_tables else "share"
        return "update" if reference in self._guarded or reference.embedding else "none"

    @abstractmethod
    def lock_definitions(self, tables: Sequence[Table], shop: Shop) -> None:
        """Keep these tables' definitions as they are, without holding up anyone who writes rows."""

    @abstractmethod
    def block_new_children(self, reference: Reference, values: Sequence[Row]) -> None:
        """Stop new rows from referring to these values, where the lock on their parents does not."""
