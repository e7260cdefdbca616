"""Opening the ledger, and its transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from rehearsal import log
from rehearsal.errors import RehearsalError
from rehearsal.ledger import upgrade

FILE_NAME = "ledger.sqlite"
PENDING_EVENTS = "rehearsal.events"


class Ledger:
    """Safe for several threads and processes at once. The folder and file are made on first use."""

    def __init__(self, home: str | os.PathLike[str]) -> None:
        self.home = Path(home).expanduser().resolve()
        self.path = self.home / FILE_NAME
        self._engine = sa.create_engine(
            "sqlite://", creator=self._connect, poolclass=sa.QueuePool, max_overflow=-1, hide_parameters=True
        )
        # Closing is not enough: SQLite keeps the transaction, and its lock, until the last cursor is collected.
        sa.event.listen(self._engine, "invalidate", lambda raw, *_: raw.rollback())
        try:
            with self._explained():
                self._prepare()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One consistent view."""
        with self._explained(), self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction under the write lock. Its audit events are logged once it has committed."""
        with self._explained(), self._engine.connect() as connection:
            events = connection.info[PENDING_EVENTS] = []
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            try:
                connection.commit()
            except BaseException:
                # SQLite may keep the transaction open, and the pool would then hold on to the write lock.
                connection.invalidate()
                raise
        for event, fields in events:
            log.emit(event, fields)

    def scrub(self) -> None:
        """Leave no trace of deleted rows in the file or its write-ahead log."""
        with self._explained(), self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                raise RehearsalError(
                    "ledger_busy",
                    "The rows are deleted, but another program is reading the ledger, so its log may still "
                    "hold them. Close that program and run the command again.",
                )

    def folder(self, name: str) -> Path:
        """A private folder beside the ledger."""
        path = self.home / name
        with self._explained():
            path.mkdir(mode=0o700, exist_ok=True)
        return path

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw",
            uri=True,
            timeout=30,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    def _prepare(self) -> None:
        if self.home.exists() and not self.home.is_dir():
            raise RehearsalError(
                "ledger_unavailable", f"The workspace {self.home} is not a folder. Choose another."
            )
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Only ever opened here when new: closing a descriptor would drop this process's SQLite locks.
        with suppress(FileExistsError):
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        with self.read() as connection:
            if upgrade.is_current(connection, self.path):
                return
        # Switching to WAL does not wait for other connections, so first uses take turns.
        with FileLock(self.folder("locks") / "upgrade.lock", mode=0o600):
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            with self.write() as connection:
                upgrade.to_head(connection)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error, OSError) as error:
            cause = getattr(error, "orig", None) or getattr(error, "strerror", None) or error
            raise RehearsalError(
                "ledger_unavailable",
                f"Cannot use the ledger {self.path}: {cause}. Check that the disk has room, that you own "
                "the folder and that no other program holds the file; restore it from a backup if it is damaged.",
            ) from error


def table(name: str, columns: str) -> sa.TableClause:
    """One of the ledger's tables, as queries see it."""
    return sa.table(name, *map(sa.column, columns.split()))
