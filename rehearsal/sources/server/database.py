"""Connecting to a server, and explaining its errors without repeating a value or a password."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

from rehearsal.errors import RehearsalError
from rehearsal.sources.base import Copy, CopyOptions, Database, Session
from rehearsal.sources.server import failures
from rehearsal.sources.server.address import Address
from rehearsal.sources.server.copy import ServerCopy
from rehearsal.sources.server.failures import Trouble
from rehearsal.sources.server.session import ServerSession, SessionMode

CONNECT_SECONDS = 10
LOCK_SECONDS = 3
"""How long to wait for a lock. It is short, because the shop's own writers can queue behind us."""
IDLE_SECONDS = 120
"""How long the server keeps the locks of an application that has gone silent."""

_UNREPEATED = (
    "the connection failed. The URL is not repeated, since its user, database or options have unusual characters "
    "and may hold a password"
)


class Server(Database):
    """A database on a server. Each session has a connection of its own."""

    default_scope = "touched"

    engine_name: ClassVar[str]
    compiler_class: ClassVar[type[SQLCompiler]]
    session_class: ClassVar[type[ServerSession]]
    driver_error: ClassVar[type[Exception]]
    password_places: ClassVar[str]

    def __init__(self, address: Address) -> None:
        self.address = address
        self.location = address.location

    @abstractmethod
    def connect(self, password: str | None) -> Any:
        """Open and return the driver's connection."""

    @abstractmethod
    def begin(self, session: ServerSession, mode: SessionMode) -> None:
        """Start the transaction, with every setting that bears on a value's text."""

    @abstractmethod
    def diagnose(self, error: Exception) -> tuple[Trouble, str]:
        """Return the kind of trouble, and its cause in words that hold no cell."""

    def read(self) -> AbstractContextManager[Session]:
        return self._open("read")

    @contextmanager
    def copy(self, folder: Path, options: CopyOptions) -> Iterator[Copy]:
        with self._open("scratch") as scratch:
            yield ServerCopy(scratch.on_real_tables, scratch)

    def activity_token(self) -> str | None:
        with self._open("read") as session:
            return session.reads.write_position()

    def lock(self) -> AbstractContextManager[Session]:
        return self._open("lock")

    @contextmanager
    def _open(self, mode: SessionMode) -> Iterator[ServerSession]:
        raw = self._log_in()
        try:
            try:
                with self._wrap(raw) as connection:
                    session = self.session_class(connection, mode)
                    sa.event.listen(connection.engine, "handle_error", session.note_statement_tables)
                    self.begin(session, mode)
                    yield session
            finally:
                with suppress(self.driver_error):
                    raw.close()
        except (sa.exc.DBAPIError, self.driver_error) as error:
            raise self._explain(getattr(error, "orig", error)) from None

    def _log_in(self) -> Any:
        """Return a new connection of the driver's, or raise a refusal that repeats no password."""
        try:
            raw = self.connect(self.address.password())
        except self.driver_error as error:
            trouble, cause = self.diagnose(error)
            if self.address.is_plain:
                raise failures.refusal(trouble, self.location, cause, self.password_places) from None
            # The server's words would repeat the names that it was given.
            raise failures.refusal(trouble, "that URL", _UNREPEATED, self.password_places) from None
        self.address.remember_password()
        return raw

    def _explain(self, error: Exception) -> RehearsalError:
        """Return a driver's error as a refusal that names the tables, the cause and the next step."""
        trouble, cause = self.diagnose(error)
        subject = self.location if trouble == "unreachable" else failures.subject(self.location, error)
        return failures.refusal(trouble, subject, cause, self.password_places)

    @contextmanager
    def _wrap(self, raw: Any) -> Iterator[sa.Connection]:
        """Wrap the driver's connection in SQLAlchemy's, with a transaction that is rolled back at the end."""
        engine = sa.create_engine(
            f"{self.engine_name}://",
            creator=lambda: raw,
            poolclass=sa.NullPool,
            pool_reset_on_return=None,
            hide_parameters=True,
            query_cache_size=0,
        )
        engine.dialect.statement_compiler = self.compiler_class
        connection = engine.connect()
        try:
            connection.begin()
            yield connection
        finally:
            # If the connection is gone so is its transaction, and the first error is the one to report.
            with suppress(sa.exc.DBAPIError):
                connection.rollback()
            connection.invalidate()
            connection.close()
