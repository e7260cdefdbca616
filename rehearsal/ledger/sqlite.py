"""A ledger in one SQLite file in the workspace's folder."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import Timeout
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from rehearsal.errors import RehearsalError
from rehearsal.ledger import sql, upgrade
from rehearsal.ledger.base import Ledger
from rehearsal.runtime.home import Home

FILE_NAME = "ledger.sqlite"

_FileId = tuple[int, int]
_LOG_FILES = "rehearsal.log_files"
"""The key in `Connection.info` of the -wal and -shm files that this connection has open."""


class SQLiteLedger(Ledger):
    """A file in WAL mode, so that readers never wait, with named locks as lock files beside it."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._path = home.path / FILE_NAME
        self.location = str(self._path)
        self._opened: _FileId | None = None
        self._engine = sa.create_engine(
            "sqlite://", creator=self._connect, poolclass=sa.QueuePool, max_overflow=-1, hide_parameters=True
        )
        # Closing is not enough: SQLite keeps the transaction, and its lock, until the last cursor is collected.
        sa.event.listen(self._engine, "invalidate", lambda raw, *_: raw.rollback())
        try:
            with self._explain_errors():
                self._create_or_upgrade()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()
        self._opened = None

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._explain_errors(), self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            self._require_in_place(connection)
            yield connection

    @contextmanager
    def read_from_storage(self) -> Iterator[sa.Connection]:
        with self.read() as connection:
            # A file that is overwritten in place stays the same file, and cached pages would hide the change.
            connection.exec_driver_sql("PRAGMA shrink_memory")
            yield connection

    @contextmanager
    def _write_transaction(self) -> Iterator[sa.Connection]:
        with self._explain_errors(), self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            self._require_in_place(connection)
            yield connection
            self._require_in_place(connection)
            try:
                connection.commit()
            except BaseException:
                # SQLite may keep the transaction open, and the pool would then hold on to the write lock.
                connection.invalidate()
                raise

    def is_busy(self) -> bool:
        with self._explain_errors(), closing(self._connect()) as connection:
            connection.execute("PRAGMA busy_timeout = 200")
            try:
                connection.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return True
            return False

    @contextmanager
    def lock(self, name: str, seconds: float) -> Iterator[bool]:
        lock = self._home.lock(name)
        try:
            lock.acquire(timeout=seconds)
        except Timeout:
            pass
        except OSError as error:
            raise RehearsalError(
                "ledger_unavailable",
                f"Cannot take a lock in {self._home.path}: {error.strerror}. Check the folder.",
            ) from None
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def scrub(self) -> None:
        with self._explain_errors(), self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy:
                raise RehearsalError(
                    "ledger_busy",
                    "The rows are deleted, but another program is reading the ledger, so its log may still "
                    "hold them. Close that program and erase again.",
                )

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode=rw",
            uri=True,
            timeout=30,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    def _require_in_place(self, connection: sa.Connection) -> None:
        """Refuse if the files that are open are no longer those in the folder.

        SQLite goes on using a file that was deleted or replaced, and all that it writes there is lost.
        """
        current = _file_id(self.location)
        self._opened = self._opened or current
        if current != self._opened:
            raise self._gone()
        known = connection.info.get(_LOG_FILES)
        if known is None:
            # A connection opens the log at its first read, and nobody may delete it from then on.
            connection.exec_driver_sql("PRAGMA schema_version").close()
        log_files = (_file_id(f"{self.location}-wal"), _file_id(f"{self.location}-shm"))
        if known is not None and known != log_files:
            raise self._gone()
        if all(log_files):
            connection.info[_LOG_FILES] = log_files

    def _gone(self) -> RehearsalError:
        return RehearsalError(
            "ledger_unavailable",
            f"The ledger {self._path}, or a file of its log, was deleted, moved or replaced while it was open, so "
            "nothing can be recorded. Put it back if you can, and then start this program again.",
        )

    def _create_or_upgrade(self) -> None:
        self._home.create()
        # Only ever opened here when new: closing a descriptor would drop this process's SQLite locks.
        with suppress(FileExistsError):
            os.close(os.open(self._path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        with self.read() as connection:
            if upgrade.is_current(connection, self.location):
                return
        # Switching to WAL does not wait for other connections, so first uses take turns.
        with self._home.lock("upgrade"):
            with self._engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            with self.write() as connection:
                upgrade.to_head(connection)

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error, OSError) as error:
            cause = getattr(error, "orig", None) or getattr(error, "strerror", None) or error
            raise RehearsalError(
                "ledger_unavailable",
                f"Cannot use the ledger {self._path}: {cause}. Check that the disk has room, that you own "
                "the folder and that no other program holds the file; restore it from a backup if it is damaged.",
            ) from error


def _file_id(path: str) -> _FileId | None:
    try:
        status = Path(path).stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


@compiles(sql.JsonField, "sqlite")
def _json_field(element: sql.JsonField, compiler: SQLCompiler, **options: Any) -> str:
    document, path = (compiler.process(argument, **options) for argument in element.clauses)
    return f"json_extract({document}, '$.' || {path})"


@compiles(sql.JsonListHas, "sqlite")
def _json_list_has(element: sql.JsonListHas, compiler: SQLCompiler, **options: Any) -> str:
    document, path, text = (compiler.process(argument, **options) for argument in element.clauses)
    return f"EXISTS (SELECT 1 FROM json_each({document}, '$.' || {path}) WHERE CAST(value AS TEXT) = {text})"


@compiles(sql.HighestKeyEver, "sqlite")
def _highest_key_ever(element: sql.HighestKeyEver, compiler: SQLCompiler, **options: Any) -> str:
    return f"(SELECT seq FROM sqlite_sequence WHERE name = {compiler.process(element.clauses, **options)})"


@compiles(sql.SortedAfterFiltering, "sqlite")
def _sorted_after_filtering(element: sql.SortedAfterFiltering, compiler: SQLCompiler, **options: Any) -> str:
    # Events have no other index here.
    return compiler.process(element.clauses, **options)
