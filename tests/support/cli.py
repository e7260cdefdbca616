"""Running the real command line, through pipes or at a terminal."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pexpect

from support import faults

COMMAND = [sys.executable, "-m", "rehearsal"]
CONFIRMATION = r'Type "([^"]+)" to go ahead'


@dataclass
class Cli:
    home: Path

    def environment(self, **more):
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("REHEARSAL_", "HERMES_", "FORCE_"))}
        return kept | {"REHEARSAL_HOME": str(self.home), "NO_COLOR": "1", "PYTHONUTF8": "1"} | more

    def run(self, *arguments, status=0, input="", **environment):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            input=input,
            capture_output=True,
            encoding="utf-8",
            env=self.environment(**environment),
            cwd=self.home.parent,
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def terminal(self, *arguments):
        return self.spawn([*COMMAND, *map(str, arguments)])

    def spawn(self, words):
        return pexpect.spawn(
            words[0],
            words[1:],
            env=self.environment(TERM="xterm"),
            cwd=self.home.parent,
            encoding="utf-8",
            dimensions=(50, 200),
            timeout=120,
            # A shell ignores Ctrl-C for a job in the background, and the child would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )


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
