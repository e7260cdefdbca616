"""How Kata scales: what recording and reading ahead cost a call, and discovery's time as the history grows.

python benchmarks/kata.py [CALLS ...]

The history is synthetic. For savings on a real one, run `rehearsal kata backtest FILE`.
"""

import json
import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from rehearsal.kata import Kata

WORDS = [
    f"{a}{b}{c}" for a in ("re", "un", "de", "pre") for b in "bcdfglmnprst" for c in ("ack", "ent", "ine")
]
Made = tuple[str, dict, object]


def _path(chance: random.Random) -> str:
    return f"src/{chance.choice(WORDS)}/{chance.choice(WORDS)}.py"


def _text(chance: random.Random) -> str:
    return "\n".join(f"{n}|{' '.join(chance.choices(WORDS, k=5))}" for n in range(chance.randint(5, 40)))


def _search(chance: random.Random) -> Made:
    hits = [{"path": _path(chance), "line": n, "content": "# TODO"} for n in range(chance.randint(1, 4))]
    return "search_files", {"pattern": f"TODO({chance.choice(WORDS)})"}, {"matches": hits}


def _triage(chance: random.Random) -> Iterator[Made]:
    yield (search := _search(chance))
    path = search[2]["matches"][0]["path"]
    yield "read_file", {"path": path}, {"content": _text(chance)}
    yield "terminal", {"command": f"wc -l {path}"}, {"output": f"12 {path}", "exit_code": 0}


def _account(chance: random.Random) -> Iterator[Made]:
    user, orders = (
        f"u{chance.randrange(10**7)}",
        [f"o{chance.randrange(10**7)}" for _ in range(chance.randint(1, 5))],
    )
    yield "find_user", {"email": f"{user}@example.com"}, {"id": user}
    yield "get_user", {"user_id": user}, {"orders": orders}
    for order in orders:
        yield "get_order", {"order_id": order}, {"id": order, "total": chance.randrange(500)}


def _noise(chance: random.Random) -> Iterator[Made]:
    for _ in range(chance.randint(1, 8)):
        match chance.randrange(4):
            case 0:
                yield _search(chance)
            case 1:
                yield "read_file", {"path": _path(chance)}, {"content": _text(chance)}
            case 2:
                command = f"{chance.choice(['cat', 'ls -l', 'grep -n x', 'pytest -q'])} {_path(chance)}"
                yield "terminal", {"command": command}, {"output": _text(chance), "exit_code": 0}
            case _:
                yield f"tool_{chance.randrange(40)}", {"name": chance.choice(WORDS)}, {"text": _text(chance)}


def write_history(path: Path, calls: int) -> None:
    """Two planted routines among three times as many turns of noise."""
    chance, made = random.Random(0), 0
    with path.open("w") as file:
        while made < calls:
            messages = []
            for turn in chance.choices([_triage, _account, _noise], [1, 1, 6], k=4):
                messages.append({"role": "user", "content": "go"})
                for tool, arguments, result in turn(chance):
                    made += 1
                    call = {"id": "c", "function": {"name": tool, "arguments": json.dumps(arguments)}}
                    messages.append({"role": "assistant", "tool_calls": [call]})
                    messages.append({"role": "tool", "tool_call_id": "c", "content": json.dumps(result)})
            print(json.dumps({"id": made, "messages": messages}), file=file)


def discovery(calls: int) -> None:
    with tempfile.TemporaryDirectory() as home, Kata(home) as kata:
        write_history(Path(home, "history.jsonl"), calls)
        began = time.perf_counter()
        imported = kata.import_history(Path(home, "history.jsonl")).calls
        between, processor = time.perf_counter(), time.process_time()
        found = kata.discover()
        took, processor = time.perf_counter() - between, time.process_time() - processor
    print(
        f"{imported:>7,} calls: import {between - began:5.1f} s, discovery {took:5.1f} s",
        f"({processor:.1f} s of CPU), peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB,",
        f"found {[routine.name for routine in found]}",
    )


def recording() -> None:
    chance, costs = random.Random(0), []
    with tempfile.TemporaryDirectory() as home, Kata(home) as kata:
        kata.enable()
        for number in range(3000):
            call = {"tool": "read_file", "arguments": {"path": _path(chance)}, "result": _text(chance) * 10}
            began = time.perf_counter()
            kata.record_call(conversation="c", turn=str(number // 5), request=str(number), **call)
            costs.append(1000 * (time.perf_counter() - began))
            time.sleep(0.001)
        assert kata.status().calls == len(costs)
    slow = statistics.quantiles(costs, n=100)[98]
    print(f"recording a call: median {statistics.median(costs):.3f} ms, 99th percentile {slow:.3f} ms")


def reading_ahead() -> None:
    """Kata's own time for a call that begins a routine, and for one that does not. The tools take none."""
    chance = random.Random(1)
    costs: dict[str, list[float]] = {"begins a routine": [], "begins none": []}
    with tempfile.TemporaryDirectory() as home, Kata(home) as kata:
        write_history(Path(home, "history.jsonl"), 2000)
        kata.import_history(Path(home, "history.jsonl"))
        for tool in ("find_user", "get_user", "get_order"):
            kata.declare(tool, effect="read")
        for routine in kata.discover():
            if routine.pays_ahead:
                kata.approve(routine.id, digest=routine.digest, by="benchmark", read_ahead=True)
        for number in range(200):
            first, *later = _account(chance)
            answers = {json.dumps(arguments): json.dumps(result) for _, arguments, result in later}

            def dispatch(tool: str, arguments: dict, answers: dict[str, str] = answers) -> str:
                return answers[json.dumps(arguments)]

            for kind, call, expected in (
                ("begins a routine", first, len(later)),
                ("begins none", ("other", {}, ""), 0),
            ):
                began = time.process_time()
                steps = kata.read_ahead(str(number), *call, dispatch=dispatch)
                costs[kind].append(1000 * (time.process_time() - began))
                assert len(steps) == expected
    for kind, measured in costs.items():
        print(f"read_ahead, for a call that {kind}: median {statistics.median(measured):.1f} ms of CPU")


if __name__ == "__main__":
    recording()
    reading_ahead()
    for size in map(int, sys.argv[1:] or (25_000, 50_000, 100_000, 200_000)):
        discovery(size)
