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

_FAILED_TEXT = re.compile(
    r"Error|(?i:error|fatal|failed):|\[?ERROR\b[] ]|[\w.]{0,80}(?:Error|Exception): "
    r"|Traceback \(most recent call last\)|<returncode>-?[1-9]"
)
# Evaluating a Python value is slow, so only one that may be a failure is evaluated.
_SUSPECT = re.compile(
    r"'(?i:(?:is_?)?errors?': (?!None|False|\[])|(?:success|ok)': False|(?:exit|return)_?code': [^0]"
    r"|status(?:_?code)?': '?(?:error|fail|[45]))"
)
_DETAILS = ("message", "msg", "detail", "reason", "title")
_ENVELOPE = {*_DETAILS, "status", "code", "data", "type", "instance", "requestid", "timestamp"}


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
    value = _evaluated(parse(text))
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


def _evaluated(value: Any) -> Any:
    """Many tools return str() of a Python value."""
    if isinstance(value, str) and value.startswith(("{'", "['", "[{'")) and len(value) <= _MAX_LITERAL:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return json.loads(json.dumps(ast.literal_eval(value)))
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
    """What went wrong, if the result's opening words or outermost fields say so. All deeper is data."""
    value = parse(text)
    if isinstance(value, dict) and list(value) == ["result"]:
        # A tool server's answer, as a host passes it on.
        value = parse(inner) if isinstance(inner := value["result"], str) else inner
    if isinstance(value, str):
        if _FAILED_TEXT.match(value):
            return value
        if value.startswith("{'") and _SUSPECT.search(value):
            value = _evaluated(value)
    return _reported(value) if isinstance(value, dict) else None


def _reported(result: dict[str, Any]) -> str | None:
    fields = {key.lower().replace("_", ""): value for key, value in result.items()}
    # A number of errors is a statistic.
    if error := fields.get("error") or (type(fields.get("errors")) is not int and fields.get("errors")):
        return str(error)
    for name in ("exitcode", "returncode"):
        if fields.get(name) not in (None, 0, "0"):
            return f"exit code {fields[name]}"
    status, data = str(fields.get("status")).lower(), fields.get("data")
    codes = [fields.get("statuscode")]
    # An order can have the status `failed`. A result that holds no record can only mean the call.
    if bare := fields.keys() <= _ENVELOPE:
        codes += [fields.get("status"), isinstance(data, dict) and "code" in fields and data.get("status")]
    if (
        fields.get("success") is False
        or fields.get("ok") is False
        or fields.get("iserror") is True
        or status == "error"
        or (bare and status in ("fail", "failed", "failure"))
        or any(isinstance(code, int) and 400 <= code < 600 for code in codes)
    ):
        details = (str(fields[name]) for name in (*_DETAILS, "content") if fields.get(name))
        return next(details, "its result says that it failed")
    return None


def to_text(result: object) -> str:
    return result if isinstance(result, str) else json.dumps(result, default=str, ensure_ascii=False)
