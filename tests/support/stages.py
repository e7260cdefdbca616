"""Real processes that stop at a chosen statement, to be killed or let go."""

import multiprocessing
import signal
import sqlite3
from contextlib import contextmanager

from rehearsal import Workspace
from support import faults, servers

_PATIENCE_SECONDS = 120

# Forking from a clean process that has done the imports makes each child cheap.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["pytest", "unittest.mock", "structlog", "sqlalchemy.dialects.sqlite", "rehearsal.workspace"]
    + ["pexpect", "rich.console", "rich.table", "rehearsal.cli", "rehearsal.kata"]
    + [
        f"{package}.{name}"
        for package in ("sqlalchemy.dialects", "rehearsal.sources")
        for name in servers.DIALECTS
    ]
)


class Child:
    """Runs `work(listener, *arguments)`, and waits after each of its writes, and on both sides of each commit."""

    def __init__(self, work, *arguments):
        self._pipe, theirs = processes.Pipe()
        self._process = processes.Process(target=_run, args=(theirs, work, arguments), daemon=True)
        self._process.start()
        theirs.close()
        self.passed, self.outcome = [], None

    def step(self):
        """Go on to the next stop and give its statement, or None once the work has ended."""
        self._pipe.send(None)
        assert self._pipe.poll(_PATIENCE_SECONDS), "The process is stuck."
        message = self._pipe.recv()
        if isinstance(message, faults.Statement):
            self.passed.append(message)
            return message
        self.outcome = message
        return None

    def finish(self):
        while self.step():
            pass
        return self.outcome

    @property
    def committed(self):
        return ("source", "COMMIT", True) in (statement[:3] for statement in self.passed)

    def kill(self):
        self._process.kill()
        self._process.join()
        assert self.outcome or self._process.exitcode == -signal.SIGKILL


@contextmanager
def child(work, *arguments):
    """The process is killed at the end of the block, wherever it is."""
    started = Child(work, *arguments)
    try:
        yield started
    finally:
        started.kill()


def _run(pipe, work, arguments):
    def listener(statement):
        if (
            statement.writes
            and statement.place == "source"
            and isinstance(statement.connection, sqlite3.Connection)
        ):
            # As a large merge would, spill into the file before the commit.
            sqlite3.Connection.execute(statement.connection, "PRAGMA main.cache_size = 1")
        if statement.writes and (statement.done or statement.sql == "COMMIT"):
            pipe.send(statement._replace(connection=None))
            pipe.recv()

    pipe.recv()
    pipe.send(work(listener, *arguments))


def apply(listener, home, plan, ledger=None):
    with faults.applier(home, ledger) as watched:
        return watched(plan, listener)


def propose(listener, home, proposal):
    with faults.watching(listener), Workspace(home) as workspace:
        return workspace.propose("shop", proposal).status


def race(start, outcomes, home, plan, ledger=None):
    with Workspace(home, ledger=ledger) as workspace:
        start.wait(_PATIENCE_SECONDS)
        outcomes.put(faults.attempt(workspace, plan))
