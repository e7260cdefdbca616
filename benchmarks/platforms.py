"""Real platforms' schemas, each taken through connect, find, propose, apply and undo with no mapping.

    python benchmarks/platforms.py FOLDER [NAME ...] [--server URL ...] [--show]

FOLDER has a `NAME.toml` for each platform, which names its `engine` and its `sql` dump and says what a merge must do:
see tests/support/expectations.py. A merge may ask eight questions, and none about a reference. Loading a dump is slow,
so with --server it is loaded once and stays there. Without, throwaway servers are started. Exits with 1 if any failed.
"""

import argparse
import re
import sys
import tempfile
import time
import tomllib
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rehearsal import RehearsalError, Workspace
from rehearsal.models import Conflict, Plan

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import dumps, servers
from support.expectations import Judge

MOST_QUESTIONS = 8
GUEST_ORDER = 105
EVERYTHING = 1000
SOURCE, PERSON = "shop", "benchmark"

_COUNTER = re.compile(r"times_used|^num_|count|total|points")
_CAREFUL = ("same", "drop", "keep", "clear", "accept")


class Stopped(Exception):
    """A step failed, and the later ones depend on it."""


class Trial:
    """One platform. `faults` has all that went wrong, and `story` what was asked and done."""

    def __init__(self, workspace: Workspace, url: str, expected: dict[str, Any]) -> None:
        self.workspace, self.url, self.expected = workspace, url, expected
        self.faults: list[str] = []
        self.story: list[str] = []
        self.questions: list[Conflict] = []
        self._shown: list[object] = []
        self._logs: set[str] = set()
        self._stamped: set[tuple[str, str]] = set()

    def run(self, **options: Any) -> None:
        judge = Judge(self.url, self.expected)
        try:
            self._connect(options)
            self._find()
            self._merge(judge)
            if "guest" in self.expected:
                self._claim(Judge(self.url, self.expected))
        except (RehearsalError, Stopped) as error:
            self.faults.append(f"stopped: {error}")
        except Exception:
            self.faults.append(f"crashed: {traceback.format_exc(limit=-4)}")
        self._shown += self.workspace.audit()
        self._report("secret", dict.fromkeys(judge.leaks("\n".join(_texts(self._shown)))))

    def _report(self, step: str, faults: Iterable[str]) -> None:
        self.faults += [f"{step}: {fault}" for fault in faults]

    def _connect(self, options: dict[str, Any]) -> None:
        self.mapping = self.workspace.connect(SOURCE, self.url, allow_effects=True, **options).mapping
        for part, wanted in (("customers", "customer_table"), ("orders", "order_table")):
            if self.mapping[part]["table"] != self.expected[wanted]:
                raise Stopped(f"the {part} were taken to be {self.mapping[part]['table']}")
        if self.expected.get("total", True) != bool(self.mapping["orders"].get("total")):
            self.faults.append(
                f"connect: the orders' total was taken to be {self.mapping['orders'].get('total')!r}"
            )
        self._shown += [self.workspace.inspect(SOURCE), self.workspace.customers(SOURCE)]

    def _offered(self) -> list[set[object]]:
        return [set(group.customers) for group in self.workspace.find(SOURCE)]

    def _find(self) -> None:
        if {self.expected["keep"], self.expected["remove"]} not in (offered := self._offered()):
            self.faults.append(f"find: it offered {offered}")
        self._shown.append(self.workspace.candidates(SOURCE))

    def _merge(self, judge: Judge) -> None:
        merge = {"keep": self.expected["keep"], "remove": [self.expected["remove"]]}
        plan = self._apply(self.workspace.propose(SOURCE, {"merges": [merge]}))
        if len(self.questions) > MOST_QUESTIONS:
            self.faults.append(f"merge: {len(self.questions)} questions")
        if any(conflict.kind == "reference" for conflict in self.questions):
            self.faults.append("merge: it asked about a reference")
        marked = self.mapping["customers"].get("removal") == "mark"
        self._report("merge", judge.merged(self._logs, marked=marked))
        if marked and any(self.expected["remove"] in group for group in self._offered()):
            self.faults.append("merge: the marked customer is offered again")
        self._undo(plan, judge)

    def _claim(self, judge: Judge) -> None:
        found = self.workspace.guest_orders(SOURCE)
        self._shown.append(found)
        offered = [(claim.customer, list(claim.orders)) for claim in found.items]
        if offered != [(self.expected["keep"], [GUEST_ORDER])]:
            self.faults.append(f"claim: it offered {offered}")
        claim = {"customer": self.expected["keep"], "orders": [GUEST_ORDER]}
        plan = self._apply(self.workspace.propose(SOURCE, {"claims": [claim]}))
        self._report("claim", judge.claimed(str(GUEST_ORDER), self._logs))
        self._undo(plan, judge)

    def _undo(self, plan: Plan, judge: Judge) -> None:
        self._apply(self.workspace.undo(plan.id))
        self._report("undo", judge.restored(self._logs, self._stamped))

    def _apply(self, plan: Plan) -> Plan:
        """Answer a plan's questions and apply it."""
        while plan.conflicts and plan.status == "needs_review":
            self._shown.append(plan)
            answers = {conflict.id: self._answer(conflict) for conflict in plan.conflicts}
            self.questions += plan.conflicts
            self.story += [f"? {c.kind}: {c.message} {c.choices} -> {answers[c.id]}" for c in plan.conflicts]
            plan = self.workspace.resolve(plan.id, answers, by=PERSON, reason="as expected")
        if plan.status != "ready":
            failed = [found.message for check in plan.checks if not check.passed for found in check.evidence]
            raise Stopped(f"the {plan.kind} is {plan.status}: {failed}")
        self._read(plan)
        receipt = self.workspace.apply(plan.id, digest=plan.digest, by=PERSON)
        self._logs.update(receipt.logged)
        self._shown.append(receipt)
        return plan

    def _read(self, plan: Plan) -> None:
        changes = self.workspace.changes(plan.id, limit=EVERYTHING).items
        discarded = self.workspace.discarded(plan.id, limit=EVERYTHING).items
        exports = [self.workspace.export(plan.id, what) for what in ("report", "diff")]
        self._shown += [plan, changes, discarded, exports]
        self._stamped.update((change.table, column) for change in changes for column in change.stamped)
        if plan.kind != "undo":
            self.story += [f"note: {note.message}" for note in plan.notes]
            for change in changes:
                cells = {name: change.after[name] for name in change.changed} if change.after else ""
                self.story.append(f"{change.action} {change.table} {change.row} {cells}")
            self.story += [f"discarded: {d.table}.{d.column} = {d.value!r}" for d in discarded]

    def _answer(self, conflict: Conflict) -> str:
        """What a careful person would say: add up counters, grant only what is to move, and else keep."""
        known = [entry for entry in self.expected["references"] if entry["table"] == conflict.table]
        if conflict.kind == "reference":
            return "follow" if any(entry["column"] in conflict.columns for entry in known) else "ignore"
        if conflict.kind == "access" and known and all(e["expect"] in ("move", "merge") for e in known):
            return "grant"
        if conflict.kind == "irreversible":
            raise Stopped(conflict.message)
        if "sum" in conflict.choices and any(map(_COUNTER.search, conflict.columns)):
            return "sum"
        return next((choice for choice in _CAREFUL if choice in conflict.choices), conflict.choices[0])


def _texts(shown: object) -> Iterator[str]:
    """Every text inside what the workspace returned."""
    if isinstance(shown, BaseModel):
        yield from _texts(shown.model_dump(mode="json"))
    elif isinstance(shown, dict):
        yield from _texts(list(shown.values()))
    elif isinstance(shown, list | tuple):
        for item in shown:
            yield from _texts(item)
    else:
        yield str(shown)


def check(file: Path, arguments: argparse.Namespace) -> bool:
    expected = tomllib.loads(file.read_text())
    server = next((url for url in arguments.server if url.startswith(expected["engine"])), None)
    if server is None:
        started = servers.shared(expected["engine"])
        server = started.url(started.first_database)
    options = {name: value for name in ("mapping", "profile") if (value := getattr(arguments, name))}
    with (
        dumps.lend(server, file.with_name(expected["sql"]), reload=arguments.reload) as url,
        tempfile.TemporaryDirectory() as home,
        Workspace(home) as workspace,
    ):
        began = time.perf_counter()
        trial = Trial(workspace, url, expected)
        trial.run(**options)
        seconds = time.perf_counter() - began
    verdict = "FAILED" if trial.faults else "passed"
    print(f"{file.stem}: {verdict}, {len(trial.questions)} questions, {seconds:.0f} s")
    for line in trial.story:
        if arguments.show or line.startswith("?"):
            print(f"    {line}")
    for fault in trial.faults:
        print(f"  ! {fault}", flush=True)
    return not trial.faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", metavar="name", help="all in the folder by default")
    parser.add_argument(
        "--server", action="append", default=[], help="an administrator's URL, for each engine"
    )
    parser.add_argument("--reload", action="store_true", help="load the dumps again, as after changing one")
    parser.add_argument("--show", action="store_true", help="print every note, change and discarded value")
    parser.add_argument("--mapping", help="connect with this mapping")
    parser.add_argument("--profile", help="connect with this profile")
    arguments = parser.parse_intermixed_args()
    files = [arguments.folder / f"{name}.toml" for name in arguments.names]
    files = files or sorted(arguments.folder.glob("*.toml"))
    if missing := [str(file) for file in files if not file.is_file()] or not files:
        parser.error(f"found no expectations in {missing if files else arguments.folder}")
    passed = [check(file, arguments) for file in files]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
