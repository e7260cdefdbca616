"""Connecting to a server, and explaining its errors without repeating a value or a password."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, Literal

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

from rehearsal.errors import NextStep, RehearsalError
from rehearsal.sources.base import Copy, Database, Session
from rehearsal.sources.server.address import Address
from rehearsal.sources.server.copy import ServerCopy
from rehearsal.sources.server.session import ServerSession, SessionMode

CONNECT_SECONDS = 10
LOCK_SECONDS = 3
"""How long to wait for a lock. It is short, because the shop's own writers can queue behind us."""
IDLE_SECONDS = 120
"""How long the server keeps the locks of an application that has gone silent."""

Trouble = Literal["password", "missing", "locked", "deadlock", "privilege", "read_only", "full", "other"]

_ADVICE: dict[Trouble, tuple[str, str]] = {
    "missing": ("source_missing", "Check the database's name."),
    "locked": ("source_locked", "Nothing was written. Try again when the other transaction has finished."),
    "deadlock": ("source_locked", "Nothing was written. Try again."),
    "privilege": (
        "missing_privilege",
        "To rehearse, the user must be able to read every row and make temporary tables; to apply, also to "
        "update, delete and insert. Grant that, or connect as another user.",
    ),
    "read_only": ("source_read_only", "Connect to the primary server, not to a replica."),
    "full": ("disk_full", "Free some space on the server and try again."),
    "other": ("source_unavailable", "Check that the server is running and can be reached, and try again."),
}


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
    def copy(self, folder: Path) -> Iterator[Copy]:
        with self._open("scratch") as scratch:
            source = self.session_class(scratch.connection, "read")
            yield ServerCopy(source, scratch)

    def lock(self) -> AbstractContextManager[Session]:
        return self._open("lock")

    @contextmanager
    def _open(self, mode: SessionMode) -> Iterator[ServerSession]:
        password = self.address.password()
        try:
            raw = self.connect(password)
            self.address.remember_password()
            try:
                with self._wrap(raw) as connection:
                    session = self.session_class(connection, mode)
                    self.begin(session, mode)
                    yield session
            finally:
                with suppress(self.driver_error):
                    raw.close()
        except (sa.exc.DBAPIError, self.driver_error) as error:
            trouble, cause = self.diagnose(getattr(error, "orig", error))
            cause = f"Cannot use {self.location}: {cause.rstrip('.')}."
            if trouble == "password":
                step = NextStep("give_password", detail=self.password_places)
                raise RehearsalError("password_missing", cause, step) from None
            code, advice = _ADVICE[trouble]
            raise RehearsalError(code, f"{cause} {advice}") from None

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
