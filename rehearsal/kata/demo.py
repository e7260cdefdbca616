"""The whole life of a routine, with a scripted agent in place of a model and a project held in memory."""

import json
import tempfile
from collections.abc import Callable
from typing import Any

from rehearsal.kata.facade import Kata
from rehearsal.kata.models import Routine, Run, Savings
from rehearsal.kata.routine import shell
from rehearsal.kata.routine.program import Frozen

_FILES = {
    "src/billing.py": "def total(order):\n    # TODO(ana): round once\n    return sum(order.lines)\n",
    "src/cart.py": "".join(f"# TODO(ben): case {number}\n" for number in range(1, 7)),
    "src/search.py": "def find(text):\n    # TODO(chi): rank\n    return []\n\n\nLIMIT = 20\n",
    "src/shipping.py": "RATES = {}\n# TODO(dev): add zones\n",
}


class KataDemo(Frozen):
    by_hand: list[list[str]]
    """Each conversation's calls."""
    candidate: Routine
    approved: Routine
    run: Run
    savings: Savings


def _search_files(pattern: str, path: str) -> dict[str, Any]:
    matches = [
        {"path": name, "line": number, "content": line}
        for name, text in _FILES.items()
        for number, line in enumerate(text.splitlines(), 1)
        if name.startswith(path) and pattern in line
    ]
    return {"total_count": len(matches), "matches": matches}


def _read_file(path: str) -> dict[str, Any]:
    return {"content": _FILES[path]}


def _terminal(command: str) -> dict[str, Any]:
    (path,) = shell.parse(command).words
    return {"output": f"{len(_FILES[path].splitlines())} {path}", "exit_code": 0}


_TOOLS: dict[str, Callable[..., dict[str, Any]]] = {
    "search_files": _search_files,
    "read_file": _read_file,
    "terminal": _terminal,
}


def _dispatch(tool: str, arguments: dict[str, Any]) -> str:
    return json.dumps(_TOOLS[tool](**arguments))


def _triage_by_hand(kata: Kata, owner: str) -> list[str]:
    """Make and record the three calls of the routine, as an agent would, and return them in words."""
    made: list[str] = []

    def call(tool: str, **arguments: Any) -> Any:
        result = _dispatch(tool, arguments)
        made.append(
            f"{tool}({', '.join(f'{name}={json.dumps(value)}' for name, value in arguments.items())})"
        )
        kata.record_call(
            conversation=owner,
            turn="1",
            request=str(len(made)),
            tool=tool,
            arguments=arguments,
            result=result,
        )
        return json.loads(result)

    path = call("search_files", pattern=f"TODO({owner})", path="src")["matches"][0]["path"]
    call("read_file", path=path)
    call("terminal", command=f"wc -l {path}")
    return made


def demo() -> KataDemo:
    """Record, discover, approve and run a routine in a temporary workspace, and return each stage."""
    with tempfile.TemporaryDirectory(prefix="kata-demo-") as home, Kata(home) as kata:
        kata.enable()
        by_hand = [_triage_by_hand(kata, owner) for owner in ("ana", "ben", "chi")]
        (candidate,) = kata.discover()
        approved = kata.approve(candidate.id, digest=candidate.digest, by="the demo's script", name="triage")
        run = kata.run("triage", {"pattern": "dev"}, dispatch=_dispatch)
        return KataDemo(
            by_hand=by_hand, candidate=candidate, approved=approved, run=run, savings=kata.savings()
        )
