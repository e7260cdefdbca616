"""Made-up agent histories, and the tools that answer them."""

import json
import shlex
from itertools import count

OWNERS = ("ana", "ben", "chi")
_names = count()


def messages(*turns):
    """A turn is a list of requests. A request is a call, `(tool, arguments, result)`, or a list of calls."""
    made = []
    for turn in turns:
        made.append({"role": "user", "content": "go"})
        for request in turn:
            calls = list(enumerate(request if isinstance(request, list) else [request]))
            asked = [
                {"id": f"c{n}", "function": {"name": tool, "arguments": json.dumps(arguments)}}
                for n, (tool, arguments, _) in calls
            ]
            made.append({"role": "assistant", "content": None, "tool_calls": asked})
            made += [{"role": "tool", "tool_call_id": f"c{n}", "content": text(call[2])} for n, call in calls]
        made.append({"role": "assistant", "content": "done"})
    return made


def text(result):
    return result if isinstance(result, str) else json.dumps(result)


def line(*turns, **fields):
    return json.dumps({"id": f"conversation-{next(_names)}", **fields, "messages": messages(*turns)})


def write(path, turns):
    """Each turn becomes a conversation of its own."""
    path.write_text("".join(line(turn) + "\n" for turn in turns), encoding="utf-8")
    return path


def search_result(path, hits=2):
    if hits < 5:
        matches = [
            {"path": path if n == 0 else "src/other.py", "line": n + 1, "content": "#"} for n in range(hits)
        ]
        return {"total_count": hits, "matches": matches} if hits else {"total_count": 0}
    rows = "\n".join(f"  {n + 1}: #" for n in range(hits - 1))
    return {
        "total_count": hits,
        "matches_format": "grouped",
        "matches_text": f"{path}\n  1: #\nsrc/z.py\n{rows}",
    }


def triage(owner, *, hits=2, folder="src", command="wc -l"):
    path = f"{folder}/{owner}.py"
    return [
        ("search_files", {"pattern": f"TODO({owner})", "path": folder}, search_result(path, hits)),
        ("read_file", {"path": path}, {"content": "1|# TODO"}),
        ("terminal", {"command": f"{command} {shlex.quote(path)}"}, {"output": "1", "exit_code": 0}),
    ]


def trips(number, bookings=2, tool="get_booking"):
    """A traveller is looked up, and then each of their bookings."""
    user, codes = f"user_{1000 + number}", [f"BK{number:03}{n:02}" for n in range(bookings)]
    return [
        ("find_traveller", {"email": f"t{number}@example.com"}, user),
        ("get_traveller", {"user_id": user}, {"bookings": codes}),
        *((tool, {"code": code}, {"code": code, "seats": 1}) for code in codes),
    ]


class Tools:
    """A dispatcher that answers as in a turn, unless `instead` holds a tool's result or exception."""

    def __init__(self, turn, **instead):
        self.turn, self.instead, self.calls = turn, instead, []

    def __call__(self, tool, arguments):
        self.calls.append((tool, arguments))
        answers = (result for name, given, result in self.turn if (name, given) == (tool, arguments))
        result = self.instead[tool] if tool in self.instead else next(answers)
        if isinstance(result, Exception):
            raise result
        return text(result)

    @property
    def names(self):
        return [tool for tool, _ in self.calls]


def record(kata, conversation, turn, *, name="1", **cost):
    """As a host's hooks would."""
    for number, (tool, arguments, result) in enumerate(turn):
        place = {"conversation": conversation, "request": f"{name}.{number}"}
        kata.record_request(**place, **cost)
        kata.record_call(**place, turn=name, tool=tool, arguments=arguments, result=text(result))


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).decode("latin-1")
