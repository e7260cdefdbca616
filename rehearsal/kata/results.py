"""Reading a tool's result, which is JSON, JSON followed by a hint, or any text."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

_DECODER = json.JSONDecoder()
_MAX_LITERAL = 100_000
_WRAPPED = re.compile(r"<untrusted_tool_result[^>\n]*>\n[^\n]*\n\n(.*)\n</untrusted_tool_result>", re.DOTALL)
_GROUPED_HIT = re.compile(r"  (\d+): ?(.*)")


def parse(text: str) -> Any:
    """The JSON that a result starts with, or else its text."""
    text = text.strip()
    if wrapped := _WRAPPED.match(text):
        text = wrapped[1].strip()
    if text.startswith(("{", "[", '"')):
        try:
            value, end = _DECODER.raw_decode(text)
        except (ValueError, RecursionError):
            return text
        rest = text[end:]
        # `[1] first hit` and JSON Lines only look like one value with a hint after it.
        if not rest or (rest.startswith("\n\n") if text[0] != "{" else not rest.lstrip().startswith("{")):
            return value
    return text


def decode(text: str) -> Any:
    """A result as bindings see it: the same paths lead to the same data, whatever shape it came in."""
    value = parse(text)
    if isinstance(value, str) and value.startswith(("{'", "['", "[{'")) and len(value) <= _MAX_LITERAL:
        # Many tools return str() of a Python value.
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            value = json.loads(json.dumps(ast.literal_eval(value)))
    if not isinstance(value, dict):
        return value
    if isinstance(grouped := value.get("matches_text"), str) and "matches" not in value:
        del value["matches_text"]
        value["matches"] = _ungroup(grouped)
    for key, inner in value.items():
        # Tool servers and commands return JSON as text inside JSON.
        if isinstance(inner, str) and inner.startswith(("{", "[")) and inner.rstrip().endswith(("}", "]")):
            value[key] = inner if isinstance(nested := parse(inner), str) else nested
    return value


def _ungroup(text: str) -> list[dict[str, Any]]:
    """From five hits on, a search lists each path once, with its hits indented below it."""
    matches, path = [], ""
    for line in text.split("\n"):
        if hit := _GROUPED_HIT.fullmatch(line):
            matches.append({"path": path, "line": int(hit[1][:18]), "content": hit[2]})
        else:
            path = line
    return matches


def failure(text: str) -> str | None:
    """What went wrong, if the result says that the call failed."""
    if text.lstrip().startswith("Error"):
        return text.strip()
    if '"error"' not in text and '"exit_code"' not in text:
        return None
    value = parse(text)
    if not isinstance(value, dict):
        return None
    if value.get("error"):
        return str(value["error"])
    return f"exit code {value['exit_code']}" if value.get("exit_code") not in (None, 0, "0") else None


def to_text(result: object) -> str:
    return result if isinstance(result, str) else json.dumps(result, default=str, ensure_ascii=False)
