"""Reads a tool's result, which is JSON, JSON followed by a hint, or any text."""

import ast
import json
import math
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

APPENDED = "\n\n[Kata read ahead]"
"""What stands between a tool's own result and the reads that were appended to it."""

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
    """Return the JSON that a result starts with, or else its text."""
    text = text.strip()
    if wrapped := _WRAPPED.match(text):
        text = wrapped[1].strip()
    if not text.startswith(("{", "[", '"')):
        return text
    try:
        value, end = _DECODER.raw_decode(text)
    except (ValueError, RecursionError):
        return text
    rest = text[end:]
    # JSON Lines and `[1] first hit` only look like one value with a hint after it.
    if isinstance(value, dict):
        return text if rest.lstrip().startswith("{") else value
    return value if not rest or rest.startswith("\n\n") else text


def decode(text: str) -> Any:
    """Return a result as bindings see it: the same paths lead to the same data, whatever shape it came in."""
    value = _from_python_literal(parse(text))
    if not isinstance(value, dict):
        return value
    if isinstance(grouped := value.get("matches_text"), str) and "matches" not in value:
        del value["matches_text"]
        value["matches"] = _ungroup(grouped)
    for key, inner in value.items():
        # Tool servers and commands return JSON as text inside JSON.
        if isinstance(inner, str) and inner.startswith(("{", "[")) and inner.rstrip().endswith(("}", "]")):
            nested = parse(inner)
            if not isinstance(nested, str):
                value[key] = nested
    return value


def nested(text: str) -> dict[str, Any]:
    """Return a result as fields of a JSON report: `result`, as data if nothing is lost, and any `hint` after it."""
    try:
        value, end = json.JSONDecoder(parse_float=_exact_float, parse_constant=_exact_float).raw_decode(text)
    except (ValueError, ArithmeticError, RecursionError):
        return {"result": text}
    hint = text[end:]
    if not isinstance(value, dict | list) or (hint.strip() and not hint.startswith("\n\n")):
        return {"result": text}
    # Hermes takes a report that has the word "error" in quotes near its start for a failure.
    if isinstance(value, dict) and "error" in value and value["error"] is None:
        del value["error"]
    return {"result": value, "hint": hint.strip()} if hint.strip() else {"result": value}


def _exact_float(digits: str) -> float:
    number = float(digits)
    if not math.isfinite(number) or Decimal(repr(number)) != Decimal(digits):
        raise ValueError("a float would change this number")
    return number


def _from_python_literal(value: Any) -> Any:
    """Turn a printed Python dict or list, which many tools return, into data. Anything else is unchanged."""
    if isinstance(value, str) and value.startswith(("{'", "['", "[{'")) and len(value) <= _MAX_LITERAL:
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return json.loads(json.dumps(ast.literal_eval(value)))
    return value


def _ungroup(text: str) -> list[dict[str, Any]]:
    """Return a search's hits as records. From five hits on, Hermes lists each path with its hits below it."""
    matches, path = [], ""
    for line in text.split("\n"):
        if hit := _GROUPED_HIT.fullmatch(line):
            matches.append({"path": path, "line": int(hit[1][:18]), "content": hit[2]})
        else:
            path = line
    return matches


def failure(text: str) -> str | None:
    """Return what went wrong, if the result's opening words or outermost fields say so, or else None."""
    value = parse(text)
    if isinstance(value, dict) and list(value) == ["result"]:
        # A tool server's answer, as a host passes it on.
        inner = value["result"]
        value = parse(inner) if isinstance(inner, str) else inner
    if isinstance(value, str):
        if _FAILED_TEXT.match(value):
            return value
        if value.startswith("{'") and _SUSPECT.search(value):
            value = _from_python_literal(value)
    return _reported_failure(value) if isinstance(value, dict) else None


def _reported_failure(result: dict[str, Any]) -> str | None:
    """Return the failure that a result's outermost fields report, or None."""
    fields = {key.lower().replace("_", ""): value for key, value in result.items()}
    if fields.get("error"):
        return str(fields["error"])
    # A number of errors is a statistic.
    if fields.get("errors") and type(fields["errors"]) is not int:
        return str(fields["errors"])
    for name in ("exitcode", "returncode"):
        if fields.get(name) not in (None, 0, "0"):
            return f"exit code {fields[name]}"
    status, data = str(fields.get("status")).lower(), fields.get("data")
    codes = [fields.get("statuscode")]
    # An order can have the status `failed`. A result that holds no record can only mean the call.
    bare = fields.keys() <= _ENVELOPE
    if bare:
        codes.append(fields.get("status"))
        if isinstance(data, dict) and "code" in fields:
            codes.append(data.get("status"))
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
    """Return a text as it is, and anything else as JSON."""
    return result if isinstance(result, str) else json.dumps(result, default=str, ensure_ascii=False)


def without_appended(text: str) -> str:
    """Return a tool's own result, without the reads that Kata appended to it."""
    own, marker, _ = text.partition(APPENDED)
    if marker and own.startswith("<untrusted_tool_result"):
        return own + "\n</untrusted_tool_result>"
    return own
