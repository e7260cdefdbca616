"""Reads past conversations: OpenAI-format JSON Lines, gzipped or not, or a Hermes `state.db`."""

import codecs
import gzip
import io
import json
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from rehearsal.digests import digest
from rehearsal.errors import RehearsalError
from rehearsal.kata.history.trace import Call, Exchange
from rehearsal.kata.models import BadLine
from rehearsal.kata.routine import results

_MAX_LINE = 64_000_000
# Only Hermes's own loop can call these. Its plugin tells Kata so, but a terminal may read its history first.
_HERMES_LOOP_TOOLS = ("clarify", "delegate_task", "memory", "session_search", "todo", "todo_list")
_FORMAT_HINT = 'Give JSON Lines with one {"id": ..., "messages": [...]} a line, or a Hermes state.db.'


class RawCall(NamedTuple):
    """A call as it was made: not yet masked."""

    tool: str
    arguments: dict[str, Any] | None
    result: str
    ok: bool


@dataclass(frozen=True)
class PastConversation:
    """One conversation of a history file."""

    id: str
    task: str
    turns: list[list[list[RawCall]]]
    """Turns of requests of calls."""
    exchanges: list[Exchange]
    """Every assistant message, whether it called a tool or not."""
    aliases: tuple[str, ...] = ()


class History:
    """The conversations in a file. Iterate once; what could not be read is then in `bad_lines`."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises for an unknown user)
        self.bad_lines: list[BadLine] = []

    def __iter__(self) -> Iterator[PastConversation]:
        found = False
        try:
            with self.path.open("rb") as file:
                is_database = file.peek(16).startswith(b"SQLite format 3\0")
                if not is_database:
                    for conversation in self._lines(file):
                        found = True
                        yield conversation
            if is_database:
                yield from self._sessions()
        except (OSError, EOFError, zlib.error, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise RehearsalError(
                "history_unreadable", f"Cannot read {self.path}: {cause}. {_FORMAT_HINT}"
            ) from error
        if self.bad_lines and not found and not is_database:
            first = self.bad_lines[0]
            raise RehearsalError(
                "history_unreadable",
                f"{self.path} holds no conversation: line {first.line} {first.problem}. {_FORMAT_HINT}",
            )

    def _lines(self, file: io.BufferedReader) -> Iterator[PastConversation]:
        stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        wide = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        errors = "replace" if wide else "surrogateescape"
        with io.TextIOWrapper(stream, "utf-16" if wide else "utf-8", errors) as text:
            for number, line in enumerate(iter(lambda: text.readline(_MAX_LINE), ""), 1):
                if len(line) == _MAX_LINE:
                    raise OSError(f"line {number} is longer than {_MAX_LINE:,} characters")
                # Files that were joined keep each one's byte order mark.
                if line := line.strip().lstrip("\ufeff"):
                    try:
                        yield _from_line(line)
                    except _Malformed as problem:
                        self.bad_lines.append(BadLine(line=number, problem=str(problem)))

    def _sessions(self) -> Iterator[PastConversation]:
        with closing(sqlite3.connect(f"{self.path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode(errors="replace")
            parents = {
                row[0]: row[1] for row in database.execute("SELECT id, parent_session_id FROM sessions")
            }
            for session in parents:
                # A compressed, branched or delegated session is no separate evidence.
                line = [session]
                while (parent := parents.get(line[-1])) and parent not in line:
                    line.append(parent)
                rows = database.execute(
                    "SELECT id, role, content, tool_calls, tool_call_id FROM messages"
                    " WHERE session_id = ? ORDER BY id",
                    [session],
                )
                messages, root = [self._message(row) for row in rows], str(line[-1])
                yield _without_loop_tools(_conversation(root, root, messages, aliases=(str(session),)))

    def _message(self, row: sqlite3.Row) -> dict[str, Any]:
        try:
            message = {**dict(row), "tool_calls": json.loads(row["tool_calls"] or "null")}
            _requested(message)
        except (ValueError, TypeError, RecursionError, _Malformed):
            self.bad_lines.append(BadLine(line=row["id"], problem="has tool calls that cannot be read"))
            return {"role": "assistant"}
        return message


def _without_loop_tools(conversation: PastConversation) -> PastConversation:
    """Mark the calls that no routine could make as failed, so that none is learned from."""
    turns = [
        [
            [call._replace(ok=call.ok and call.tool not in _HERMES_LOOP_TOOLS) for call in calls]
            for calls in turn
        ]
        for turn in conversation.turns
    ]
    return replace(conversation, turns=turns)


class _Malformed(Exception):
    """Raised for a line that is no conversation. The message continues "line 3 ..."."""


def _from_line(line: str) -> PastConversation:
    try:
        line.encode()
        record = json.loads(line, strict=False)
    except UnicodeError as error:
        raise _Malformed("is not UTF-8") from error
    except (ValueError, RecursionError) as error:
        problem = "opens one JSON value that spans several lines" if line in ("[", "{") else "is not JSON"
        raise _Malformed(problem) from error
    messages = record.get("messages") if isinstance(record, dict) else None
    if not isinstance(messages, list):
        raise _Malformed('has no list of "messages"')
    if not all(isinstance(message, dict) and isinstance(message.get("role"), str) for message in messages):
        raise _Malformed('has a message with no "role"')
    for message in messages:
        # Such a call would otherwise be lost without a word.
        if (message.get("tool_calls") and message["role"] != "assistant") or (
            message.get("tool_call_id") and message["role"] not in ("tool", "function")
        ):
            raise _Malformed(f"has a tool call or result under the role {message['role'][:30]!r}")
    name = digest(messages)[:16] if record.get("id") in (None, "") else _storable(record["id"])
    task = name if record.get("task") in (None, "") else _storable(record["task"])
    return _conversation(name, task, messages)


def _storable(name: object) -> str:
    """Return a name as text that a database can hold."""
    return str(name).encode(errors="replace").decode()


def _turns(messages: list[dict[str, Any]]) -> list[list[list[RawCall]]]:
    """Group the calls into requests and turns, and give each call its result."""
    turns: list[list[list[RawCall]]] = [[]]
    # Some histories reuse ids, so a result can only answer the request just before it.
    unanswered: dict[int, object] = {}
    for message in messages:
        role = message["role"]
        if role in ("tool", "function"):
            answers = message.get("tool_call_id")
            position = next((at for at, call_id in unanswered.items() if answers in (None, call_id)), None)
            if position is not None:
                del unanswered[position]
                calls, text = turns[-1][-1], results.without_appended(_content(message.get("content")))
                calls[position] = calls[position]._replace(result=text, ok=results.failure(text) is None)
        elif role in ("user", "assistant"):
            requested = _requested(message) if role == "assistant" else []
            unanswered = {position: call_id for position, (call_id, _) in enumerate(requested)}
            if requested:
                turns[-1].append([call for _, call in requested])
            elif turns[-1]:
                turns.append([])
    return [turn for turn in turns if turn]


def _conversation(
    name: str, task: str, messages: list[dict[str, Any]], aliases: tuple[str, ...] = ()
) -> PastConversation:
    turns = _turns(messages)
    requests = (calls for turn in turns for calls in turn)
    exchanges, prompt_length = [], 0
    for message in messages:
        if message["role"] == "user":
            prompt_length += len(_content(message.get("content")))
        elif message["role"] == "assistant":
            made = next(requests) if _requested(message) else []
            calls = [Call(call.tool, call.arguments, call.result, call.ok) for call in made]
            exchanges.append(Exchange(calls, prompt_length, len(_content(message.get("content")))))
            prompt_length = 0
    return PastConversation(name, task, turns, exchanges, aliases)


def _requested(message: dict[str, Any]) -> list[tuple[object, RawCall]]:
    """Return the id and the call, still without a result, of each call that a message asks for."""
    legacy = message.get("function_call")
    entries = message.get("tool_calls") or ([{"function": legacy}] if legacy else [])
    if not isinstance(entries, list):
        raise _Malformed('has "tool_calls" that are not a list')
    calls = []
    for entry in entries:
        function = entry.get("function", entry) if isinstance(entry, dict) else None
        if not isinstance(function, dict) or not isinstance(function.get("name"), str):
            raise _Malformed("has a tool call with no name")
        tool, arguments = function["name"], _arguments(function.get("arguments"))
        if tool == "tool_call" and arguments and (bridged := _bridged(arguments)):
            tool, arguments = bridged["name"], _arguments(bridged.get("arguments"))
        calls.append((entry.get("id"), RawCall(_storable(tool), arguments, "", ok=False)))
    return calls


def _bridged(arguments: dict[str, Any]) -> dict[str, Any] | None:
    """Return the one call that Hermes's `tool_call` made: its arguments, or the only entry of their `calls`.

    Hermes refuses a batch of several, except for remote connectors, which no routine can call.
    """
    call = arguments.get("calls") or arguments
    if isinstance(call, str):
        call = results.parse(call)
    if isinstance(call, list) and len(call) == 1:
        call = call[0]
    return call if isinstance(call, dict) and isinstance(call.get("name"), str) else None


def _arguments(value: object) -> dict[str, Any] | None:
    """Return a call's arguments as a dict, or None if they cannot be read."""
    if value in (None, ""):
        return {}
    try:
        value = json.loads(value, strict=False) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _content(content: object) -> str:
    if (
        isinstance(content, list)
        and content
        and all(isinstance(p, dict) and p.get("type") == "text" for p in content)
    ):
        return "".join(str(part.get("text", "")) for part in content)
    return "" if content is None else results.to_text(content)
