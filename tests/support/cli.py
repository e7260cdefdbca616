"""Running the command line: in this process, in a process of its own, or at a terminal."""

import fcntl
import io
import json
import logging
import os
import signal
import sqlite3
import subprocess
import sys
import termios
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from unittest import mock

import pexpect
import pexpect.fdpexpect
import pytest

from rehearsal.cli import main
from support import faults
from support.stages import processes

COMMAND = [sys.executable, "-m", "rehearsal"]
CONFIRMATION = r'Type "([^"]+)" to go ahead'
_TERMINAL_SIZE = (50, 200)
_PATIENCE_SECONDS = 120


@dataclass
class Cli:
    home: Path

    def environment(self, **more):
        dropped = ("REHEARSAL_", "HERMES_", "FORCE_")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
        return kept | {"REHEARSAL_HOME": str(self.home), "NO_COLOR": "1", "PYTHONUTF8": "1"} | more

    def run(self, *arguments, status=0, input="", **environment):
        """Run a command in this process, with no terminal. Returns its `stdout` and `stderr`."""
        words = list(map(str, arguments))
        stdin, stdout, stderr = _stream(input), _stream(), _stream()
        with (
            mock.patch.dict(os.environ, self.environment(**environment), clear=True),
            mock.patch.multiple(sys, stdin=stdin, stdout=stdout, stderr=stderr),
            chdir(self.home.parent),
            _audit_logger_restored(),
            pytest.raises(SystemExit) as ended,
        ):
            main(words)
        return _checked(
            subprocess.CompletedProcess(words, ended.value.code, _written(stdout), _written(stderr)), status
        )

    def process(self, *arguments, status=0, input="", **environment):
        """Like `run`, in a new interpreter. That takes a second, so use it only to test start-up or pipes."""
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            input=input,
            capture_output=True,
            encoding="utf-8",
            env=self.environment(**environment),
            cwd=self.home.parent,
            timeout=_PATIENCE_SECONDS,
        )
        return _checked(done, status)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def terminal(self, *arguments):
        """Start a command on a real pseudo-terminal, in a process that has its imports done already."""
        return _Terminal(list(map(str, arguments)), self.environment(TERM="xterm"), self.home.parent)

    def spawn(self, words):
        """Start any program on a pseudo-terminal."""
        return pexpect.spawn(
            words[0],
            words[1:],
            env=self.environment(TERM="xterm"),
            cwd=self.home.parent,
            encoding="utf-8",
            dimensions=_TERMINAL_SIZE,
            timeout=_PATIENCE_SECONDS,
            # A shell ignores Ctrl-C for a job in the background, and the child would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )


class _Terminal(pexpect.fdpexpect.fdspawn):
    def __init__(self, words, environment, folder):
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, _TERMINAL_SIZE)
        # A Connection is how multiprocessing hands a descriptor to a child.
        with Connection(theirs) as terminal:
            self._process = processes.Process(
                target=_main_at_terminal, args=(terminal, words, environment, folder), daemon=True
            )
            self._process.start()
        super().__init__(ours, encoding="utf-8", timeout=_PATIENCE_SECONDS, use_poll=True)

    def close(self):
        self._process.join(_PATIENCE_SECONDS)
        self.exitstatus = self._process.exitcode
        super().close()


def _main_at_terminal(terminal, words, environment, folder):
    os.setsid()
    fcntl.ioctl(terminal.fileno(), termios.TIOCSCTTY)
    for descriptor in (0, 1, 2):
        os.dup2(terminal.fileno(), descriptor)
    sys.stdin = os.fdopen(0, encoding="utf-8")
    sys.stdout = os.fdopen(1, "w", encoding="utf-8")
    sys.stderr = os.fdopen(2, "w", encoding="utf-8")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    main(words)


def _stream(text=""):
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")


def _written(stream):
    stream.seek(0)
    return stream.read()


@contextmanager
def _audit_logger_restored():
    """Undo what `--log` sets up, which is meant to last until the process ends."""
    logger = logging.getLogger("rehearsal.audit")
    level = logger.level
    with mock.patch.multiple(logger, handlers=[], propagate=logger.propagate):
        try:
            yield
        finally:
            for handler in logger.handlers:
                handler.close()
            logger.setLevel(level)


def _checked(done, status):
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def answer(child, question, text):
    """Wait for a question and type a line. Returns what was shown before it."""
    child.expect_exact(question)
    child.sendline(text)
    return child.before


def confirm(child):
    child.expect(CONFIRMATION)
    child.sendline(child.match[1])
    return child.before


def finish(child, status=0):
    child.expect(pexpect.EOF)
    child.close()
    assert "Traceback" not in child.before, child.before
    assert child.exitstatus == status, child.before
    return child.before


def interrupt(home, plan):
    """Apply a plan, and lose the ledger once the source has committed."""
    committed = []

    def listener(statement):
        if committed and statement.place == "ledger":
            raise sqlite3.OperationalError("disk I/O error")
        if statement[:3] == ("source", "COMMIT", True):
            committed.append(True)

    with faults.applier(home) as apply:
        assert apply(plan, listener) == "receipt_not_recorded"
