"""Opening, copying and locking a SQLite file."""

import os
import shutil
import sqlite3
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from rehearsal.errors import NextStep, RehearsalError, cannot_write
from rehearsal.sources.base import Copy, CopyOptions, Database, Session
from rehearsal.sources.base.database import Found
from rehearsal.sources.sqlite import scratch
from rehearsal.sources.sqlite.connection import UNCHANGING, connect, session
from rehearsal.sources.sqlite.copy import PartialCopy, WholeCopy
from rehearsal.sources.sqlite.other_files import other_kind
from rehearsal.sources.sqlite.session import SQLiteSession
from rehearsal.sources.sqlite.survey import Measured, Surveyor

MAX_BYTES = 20 * 2**30
_BYTES_FOR_A_CUSTOMER = 200_000
"""About how much is backed up in the time that rehearsing takes for one customer."""


class SQLite(Database):
    """A SQLite file. It is only ever opened by SQLite: closing any other descriptor would drop its locks."""

    dialect = "sqlite"
    default_scope = "database"

    def __init__(self, path: str | os.PathLike[str]) -> None:
        try:
            self.path = Path(path).expanduser().resolve()
        except (OSError, ValueError, RuntimeError, TypeError):
            raise RehearsalError(
                "invalid_source", "That is not a usable path. Give the database's file."
            ) from None
        self.location = self.identity = str(self.path)

    @classmethod
    def from_url(cls, url: sa.URL) -> "SQLite":
        if url.database in (None, "", ":memory:") or url.query:
            raise RehearsalError(
                "invalid_source", "Give a SQLite database as its file's path, with no options."
            )
        return cls(url.database or "")

    def change_token(self) -> str | None:
        found = []
        for path in (self.path, Path(f"{self.path}-wal")):
            try:
                status = path.stat()
            except OSError:
                continue
            if status.st_size:
                # A tool can set a modification time back. The log's change time moves whenever root opens it.
                changed = status.st_ctime_ns if path == self.path else 0
                found.append((status.st_ino, status.st_size, status.st_mtime_ns, changed))
        return repr(found) if found else None

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._explain_errors(), self._reader() as raw, session(raw) as opened:
            yield opened

    @contextmanager
    def copy(self, folder: Path, options: CopyOptions) -> Iterator[Copy]:
        """A state that has been surveyed is read in place if writers allow. Otherwise a backup is read."""
        with self._explain_errors(), ExitStack() as cleanup:
            token = self.change_token()
            with self._reader() as raw:
                known = Measured.read(options.survey_file, token if token == self.change_token() else None)
                partial = not options.whole and scratch.suffices(raw)
                if partial and known.totals and self._spares_writers(raw, options.customers):
                    with session(raw) as source:
                        yield PartialCopy(source, Surveyor(known, options.survey_file, None, cleanup))
                    return
                path = self._back_up(raw, folder)
            surveyor = Surveyor(known, options.survey_file, path, cleanup)
            if partial:
                raw = cleanup.enter_context(closing(connect(path, UNCHANGING)))
                raw.execute("BEGIN")
                yield PartialCopy(cleanup.enter_context(session(raw)), surveyor)
            else:
                yield cleanup.enter_context(WholeCopy.open(path, surveyor))

    def _spares_writers(self, raw: sqlite3.Connection, customers: int | None) -> bool:
        """Return whether a rehearsal in place would hold writers up for no longer than a backup does."""
        if raw.execute("PRAGMA journal_mode").fetchone() == ("wal",):
            return True
        return customers is not None and customers * _BYTES_FOR_A_CUSTOMER <= self._checked_size()

    def _back_up(self, raw: sqlite3.Connection, folder: Path) -> Path:
        """Copy the file into the folder, and return the copy's path."""
        path = folder / "copy.sqlite"
        if shutil.disk_usage(folder).free < self._checked_size():
            raise RehearsalError(
                "disk_full",
                f"There is no room for a copy of {self.path} in {folder.parent}. Free some space.",
            )
        try:
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except OSError as error:
            raise cannot_write(f"a copy in {folder.parent}", error) from None
        with closing(connect(path, "mode=rw")) as target:
            target.execute("PRAGMA synchronous = OFF")
            target.execute("PRAGMA journal_mode = OFF")
            raw.backup(target)
        return path

    @contextmanager
    def lock(self) -> Iterator[Session]:
        with self._writer() as opened:
            opened.raw.execute("BEGIN IMMEDIATE")
            yield opened

    @contextmanager
    def lock_and_read(self, read: Callable[[Session], Found]) -> Iterator[tuple[Session, Found]]:
        """Reads before it locks, so that writers wait less. If one commits meanwhile, it reads again under the lock.

        SQLite changes a connection's `data_version` whenever another one commits.
        """
        with self._writer() as opened:
            raw, early = opened.raw, []
            version = raw.execute("PRAGMA data_version").fetchone()
            try:
                early.append(read(opened))
            except Exception:
                # A migration can take a table away between two statements.
                if raw.execute("PRAGMA data_version").fetchone() == version:
                    raise
            raw.execute("BEGIN IMMEDIATE")
            opened.locked_at = time.perf_counter()
            if raw.execute("PRAGMA data_version").fetchone() != version:
                early.clear()
                opened = SQLiteSession(opened.connection)
            yield opened, early[0] if early else read(opened)

    @contextmanager
    def _writer(self) -> Iterator[SQLiteSession]:
        """Open the file for writing, with no transaction begun."""
        with self._explain_errors():
            self._checked_size()
            with closing(connect(self.path, "mode=rw")) as raw:
                raw.execute("PRAGMA synchronous = FULL")
                with session(raw) as opened:
                    yield opened

    @contextmanager
    def _reader(self) -> Iterator[sqlite3.Connection]:
        """Open the file read-only, and hold its read lock."""
        self._checked_size()
        with closing(connect(self.path, "mode=ro")) as raw:
            # Taking the read lock here honours the time-out. The backup API would retry for ever.
            raw.execute("BEGIN")
            raw.execute("SELECT count(*) FROM sqlite_master").fetchone()
            yield raw

    def _checked_size(self) -> int:
        """Return the file's size, or raise if it is missing, not a file or too large."""
        try:
            status = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            raise RehearsalError(
                "source_missing",
                f"There is no file at {self.path}.",
                NextStep("check_path_or_relink"),
            ) from None
        if not stat.S_ISREG(status.st_mode):
            raise RehearsalError("not_a_database", f"{self.path} is not a file. Give the database's file.")
        if status.st_size > MAX_BYTES:
            raise RehearsalError(
                "too_large",
                f"{self.path} is over the limit of {MAX_BYTES // 2**30} GiB. Use a database server.",
            )
        return status.st_size

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        """Turn the errors of SQLite and of the file system into RehearsalError."""
        try:
            yield
        except (sa.exc.DBAPIError, sqlite3.Error, OSError) as wrapped:
            error = getattr(wrapped, "orig", wrapped)
            name = getattr(error, "sqlite_errorname", "")
            cause = getattr(error, "strerror", None) or error
            if name == "SQLITE_READONLY_ROLLBACK":
                raise RehearsalError(
                    "source_interrupted",
                    f"Cannot use {self.path}: {cause}. A write to it was interrupted.",
                    NextStep("recover_journal"),
                ) from None
            if name == "SQLITE_NOTADB" and (mistake := other_kind(self.path)):
                raise RehearsalError("not_a_database", f"{self.path} {mistake}") from None
            code, advice = _ADVICE.get(name) or _ADVICE.get("_".join(name.split("_")[:2]), _OTHERWISE)
            if "no such" in str(error) or "unknown function" in str(error):
                code, advice = (
                    "unsupported_schema",
                    "Only the application that defines this can write the table.",
                )
            raise RehearsalError(code, f"Cannot use {self.path}: {cause}. {advice}") from None


_LOCKED = ("source_locked", "Another program holds its lock. Try again when that has finished.")
_ADVICE = {
    "SQLITE_BUSY": _LOCKED,
    "SQLITE_LOCKED": _LOCKED,
    "SQLITE_NOTADB": ("not_a_database", "Give a SQLite file that is not encrypted."),
    "SQLITE_CORRUPT": ("source_corrupt", "It is damaged. Restore it from a backup."),
    "SQLITE_FULL": ("disk_full", "Free some space and try again."),
    "SQLITE_READONLY": ("source_read_only", "You need to be able to write the file and its folder."),
}
_OTHERWISE = (
    "source_unavailable",
    "Check that the disk has room, and that you may use the file and its folder.",
)
