"""Connections whose transactions begin and end only when we say."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

import sqlalchemy as sa

from rehearsal.errors import RehearsalError
from rehearsal.sources.sqlite.session import SQLiteSession

UNCHANGING = "immutable=1"
"""The options for reading a private copy that nobody writes."""
_OLDEST = (3, 33)
_NEXT: ContextVar[sqlite3.Connection] = ContextVar("connection")
"""The connection that the engine is about to wrap."""


def connect(path: Path, options: str) -> sqlite3.Connection:
    """Open a file with these URI options. Text that is not UTF-8 is read without loss."""
    if sqlite3.sqlite_version_info < _OLDEST:
        raise RehearsalError(
            "sqlite_too_old", f"This Python has SQLite {sqlite3.sqlite_version}. Use one with 3.33 or later."
        )
    raw = sqlite3.connect(
        f"{path.as_uri()}?{options}", uri=True, timeout=5, isolation_level=None, check_same_thread=False
    )
    raw.text_factory = lambda text: text.decode("utf-8", "surrogateescape")
    try:
        # An index made on the fly would be built over the large table, to look up the few staged keys.
        raw.execute("PRAGMA automatic_index = OFF")
        # A writer needs room for the pages that it reads again. This also makes SQLite learn the file's encoding.
        raw.execute(f"PRAGMA cache_size = {-8_000 if options == 'mode=rw' else -2_000}")
        # No cascade can fire, and no unindexed child is scanned for each delete. The checks prove the references.
        raw.execute("PRAGMA foreign_keys = OFF")
    except sqlite3.Error:
        raw.close()
        raise
    return raw


@contextmanager
def session(raw: sqlite3.Connection) -> Iterator[SQLiteSession]:
    """Wrap the connection's open transaction in a session."""
    handed_over = _NEXT.set(raw)
    try:
        connection = _engine().connect()
    finally:
        _NEXT.reset(handed_over)
    with connection:
        connection.begin()
        yield SQLiteSession(connection)


@cache
def _engine() -> sa.Engine:
    """Return the one engine of all sessions, so that a statement is compiled once and not in each of them."""
    engine = sa.create_engine(
        "sqlite://", creator=lambda: _NEXT.get(), poolclass=sa.NullPool, paramstyle="named", hide_parameters=True,
        _initialize=False,
    )  # fmt: skip
    sa.event.listen(engine, "handle_error", _keep_connection)
    return engine


def _keep_connection(context: sa.engine.ExceptionContext) -> None:
    """Have Ctrl-C close the cursor and roll back, like any other error.

    SQLAlchemy would drop the connection instead, and SQLite keeps its lock for as long as a cursor is left open.
    """
    context.is_disconnect = False
