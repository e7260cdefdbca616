"""Watching and failing statements at the drivers, underneath the product, which has no hooks for it."""

import os
import re
import socket
import sqlite3
import sys
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple
from unittest import mock

from rehearsal import RehearsalError, Workspace

KINDS = ("error", "unconfirmed", "interrupt", "outage", "crash")


class Statement(NamedTuple):
    place: str
    """`ledger` or `source`."""
    sql: str
    done: bool
    """Each statement is reported twice: before it runs, and after."""
    connection: object

    @property
    def writes(self):
        """Whether it commits, or writes a table that is not temporary."""
        writing = re.search(r"^\s*(INSERT|UPDATE|DELETE|COMMIT)\b|\bRETURNING\b", self.sql)
        return bool(writing) and "INTO temp." not in self.sql


@contextmanager
def watching(listener):
    """Report the statements of every SQLite connection opened in the block, and of every server's."""

    def watched(method, sql=None):
        def run(self, *arguments, **options):
            connection = getattr(self, "connection", self)
            text = sql or arguments[0]
            text = text.decode(errors="replace") if isinstance(text, bytes | bytearray) else str(text)
            statement = partial(Statement, _place(connection), text, connection=connection)
            listener(statement(False))
            result = method(self, *arguments, **options)
            listener(statement(True))
            return result

        return run

    class Cursor(sqlite3.Cursor):
        execute, executemany = watched(sqlite3.Cursor.execute), watched(sqlite3.Cursor.executemany)

    class Connection(sqlite3.Connection):
        commit = watched(sqlite3.Connection.commit, "COMMIT")

        def __init__(self, path, *arguments, **options):
            super().__init__(path, *arguments, **options)
            self.place = "ledger" if "ledger.sqlite" in str(path) else "source"

        def cursor(self):
            return super().cursor(Cursor)

        def execute(self, *arguments):
            return self.cursor().execute(*arguments)

        def executemany(self, *arguments):
            return self.cursor().executemany(*arguments)

    with ExitStack() as patches:
        patches.enter_context(mock.patch("sqlite3.connect", partial(sqlite3.connect, factory=Connection)))
        for cursors, connections in (("psycopg", "psycopg"), ("pymysql.cursors", "pymysql.connections")):
            if cursors in sys.modules:
                cursor, connection = sys.modules[cursors].Cursor, sys.modules[connections].Connection
                patches.enter_context(mock.patch.object(cursor, "execute", watched(cursor.execute)))
                patches.enter_context(
                    mock.patch.object(connection, "commit", watched(connection.commit, "COMMIT"))
                )
        yield


def _place(connection):
    if not hasattr(connection, "place") and hasattr(connection, "pgconn"):
        is_ledger = connection.info.parameter_status("application_name") == "rehearsal ledger"
        connection.place = "ledger" if is_ledger else "source"
    return getattr(connection, "place", "source")


class Fault:
    """Strikes the statement numbered `at`, counting those that `among` accepts.

    `error` fails it, and on a server cuts its connection. `unconfirmed` runs it and then reports a failure.
    `interrupt` is Ctrl-C just after it. `outage` fails it and every later one on its database, and `crash`
    every later one on both.
    """

    def __init__(self, kind, at, among):
        self.kind, self._left, self._among = kind, at, among
        self.struck = None
        self.committed = False
        """Whether the source's commit ran."""

    def __repr__(self):
        return f"{self.kind} at {self.struck and self.struck[:2]}"

    def __call__(self, statement):
        self.committed |= statement[:3] == ("source", "COMMIT", True)
        if self.struck:
            if self.kind == "crash" or (self.kind == "outage" and statement.place == self.struck.place):
                raise _failure(statement.connection)
            return
        late = self.kind in ("unconfirmed", "interrupt")
        if statement.done != late or not self._among(statement):
            return
        self._left -= 1
        if self._left >= 0:
            return
        self.struck = statement
        if self.kind == "interrupt":
            raise KeyboardInterrupt
        if self.kind != "error" or isinstance(statement.connection, sqlite3.Connection):
            raise _failure(statement.connection)
        _cut(statement.connection)


def _failure(connection):
    return connection.OperationalError("disk I/O error")


def _cut(connection):
    descriptor = connection.fileno() if hasattr(connection, "fileno") else connection._sock.fileno()
    with socket.socket(fileno=os.dup(descriptor)) as own:
        own.shutdown(socket.SHUT_RDWR)


def attempt(workspace, plan):
    """Gives `applied`, or the error's code."""
    try:
        workspace.apply(plan.id, digest=plan.digest, by="reviewer")
    except RehearsalError as error:
        return error.code
    return "applied"


@contextmanager
def applier(home, ledger=None):
    """Gives a function like `attempt` that reports each statement to a listener. It can give `interrupted`."""
    listening = []

    def apply(plan, listener):
        listening.append(listener)
        try:
            return attempt(workspace, plan)
        except KeyboardInterrupt:
            if getattr(listener, "kind", None) != "interrupt":
                raise
            return "interrupted"
        finally:
            listening.clear()

    with (
        watching(lambda statement: listening and listening[0](statement)),
        Workspace(home, ledger=ledger) as workspace,
    ):
        yield apply


def assert_told_truly(outcome, written):
    """Only two errors leave room for a commit, and they say so."""
    if outcome not in ("outcome_unknown", "interrupted"):
        assert written == (outcome in ("applied", "receipt_not_recorded")), outcome
