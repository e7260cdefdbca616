import re
import shlex
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pexpect
import pytest

from rehearsal import Workspace
from rehearsal.cli.app import build
from support.cli import COMMAND, CONFIRMATION
from support.effort import FULL

DOCS = Path(__file__).parents[2] / "docs"


def commands(group, path="rehearsal"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def options(command):
    return {name for param in command.params for name in param.opts + param.secondary_opts if name[0] == "-"}


def mentioned(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text))


ROOT = build()
# A command's entry is a section or a table's row that starts with its name.
INTRODUCTION, *ENTRIES = re.split(
    r"\n(?:###|\|) (?=`rehearsal )", (DOCS / "cli.md").read_text(encoding="utf-8")
)


def test_the_shared_options_are_documented():
    assert options(ROOT) <= mentioned(INTRODUCTION)


@pytest.mark.parametrize("name", dict(commands(ROOT)))
def test_each_command_has_an_entry_that_names_its_options(name):
    [entry] = [text for text in ENTRIES if re.match(rf"`{name}[ `]", text)]
    assert options(dict(commands(ROOT))[name]) - options(ROOT) <= mentioned(entry)


def test_the_reference_has_no_entry_for_a_command_that_is_gone():
    assert len(ENTRIES) == len(list(commands(ROOT)))


def test_the_quickstart_merges_and_restores_a_customer(cli, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (DOCS / "quickstart.md").read_text(encoding="utf-8"), re.DOTALL)
    steps = [step for block in blocks for step in ([block] if "<<" in block else block.splitlines())]
    python = shlex.quote(sys.executable)
    setup = f'rehearsal() {{ {shlex.join(COMMAND)} "$@"; }}; python3() {{ {python} "$@"; }}\n'
    newest = ""
    with Workspace(cli.home) as workspace:
        for step in steps:
            line = step.replace("PLAN", newest)
            if line.startswith("rehearsal ") and not FULL:
                child = cli.terminal(*shlex.split(line, comments=True)[1:])
            else:
                child = cli.spawn(["sh", "-c", setup + line])
            while (asked := child.expect([pexpect.EOF, CONFIRMATION, r"Press Enter|\[different\]"])) > 0:
                child.sendline(child.match[1] if asked == 1 else "")
            child.close()
            assert child.exitstatus == (3 if "exit status 3" in step else 0), (step, child.before)
            newest = workspace.plans().items[0].id
        statuses = [plan.status for plan in workspace.plans("shop").items]
    assert statuses == ["applied", "undone", "superseded"]
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as shop:
        assert shop.execute("SELECT customer_id FROM orders ORDER BY id").fetchall() == [
            (1,),
            (2,),
            (3,),
            (4,),
        ]
