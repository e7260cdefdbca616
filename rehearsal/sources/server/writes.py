"""Writing on a server: all of a run's statements, or none."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rehearsal.sources.base import Writes

if TYPE_CHECKING:
    from rehearsal.sources.server.session import ServerSession


class ServerWrites(Writes):
    """Runs statements in a savepoint, and turns a constraint's error into `Rejected`."""

    session: "ServerSession"

    after_run: Callable[[], None] | None = None
    """Called after writes that are meant to stay. It may raise `Rejected`."""

    def run(self, statements: Sequence[sa.Executable]) -> list[int]:
        session = self.session
        if session.mode != "scratch" and session.locks.shop is None:
            raise RuntimeError("only a session that has started locking can write the source")
        try:
            with session.savepoint(keep=True):
                counts = self.execute(statements) if statements else []
                if self.after_run:
                    self.after_run()
        except sa.exc.DBAPIError as error:
            if rejected := session.as_rejection(error):
                raise rejected from None
            raise
        return counts

    @abstractmethod
    def execute(self, statements: Sequence[sa.Executable]) -> list[int]:
        """Send the statements, and return the number of rows that each wrote. Raises the driver's errors."""
