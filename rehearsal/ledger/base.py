"""What a ledger offers, whichever database holds it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import sqlalchemy as sa

from rehearsal.runtime import log

PENDING_EVENTS = "rehearsal.events"
"""The key in `Connection.info` of the audit events to log once the transaction has committed."""


class Ledger(ABC):
    """Transactions and locks, safe for several threads and processes at once.

    A dialect subclasses this, and compiles the constructs in `rehearsal.ledger.sql`. Its driver's errors
    reach callers as `RehearsalError`.
    """

    location: str
    """Where the ledger is, for people to read."""
    role: str | None = None
    """On a shared ledger, who the server says that we are. A local one authenticates nobody."""

    @abstractmethod
    def read(self) -> AbstractContextManager[sa.Connection]:
        """Open a consistent view, which neither waits for a writer nor holds one up."""

    def read_from_storage(self) -> AbstractContextManager[sa.Connection]:
        """As `read`, but past any cache in this process: it shows what would be there after a crash."""
        return self.read()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """Open a write transaction. Writers take turns, which keeps the audit chain in one line."""
        with self._write_transaction() as connection:
            events = connection.info[PENDING_EVENTS] = []
            yield connection
        for event, fields in events:
            log.emit(event, fields)

    @abstractmethod
    def is_busy(self) -> bool:
        """Whether another writer keeps the write lock for over a moment, so that work that can wait should."""

    @abstractmethod
    def lock(self, name: str, seconds: float) -> AbstractContextManager[bool]:
        """Wait up to `seconds` for a named lock, and yield whether it was taken.

        Everyone who shares the ledger sees the lock, and it is freed when its holder dies.
        """

    @abstractmethod
    def scrub(self) -> None:
        """Remove what deleted rows have left behind in the ledger's storage."""

    @abstractmethod
    def close(self) -> None:
        """Close the idle connections."""

    @abstractmethod
    def _write_transaction(self) -> AbstractContextManager[sa.Connection]:
        """Take the ledger's one write lock, and commit unless the block raises."""
