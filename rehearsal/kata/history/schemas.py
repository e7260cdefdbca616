"""Infers each tool's parameters from its recorded calls, for hosts that do not list their tools."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from rehearsal.kata.history.trace import Turn
from rehearsal.kata.routine.program import json_type


def infer_schemas(turns: Iterable[Turn]) -> dict[str, dict[str, Any]]:
    """Return each tool's parameters, as its successful calls show them."""
    calls = defaultdict(list)
    for turn in turns:
        for request in turn.requests:
            for call in request.calls:
                if call.ok and call.arguments is not None:
                    calls[call.tool].append(call.arguments)
    return {tool: _infer(_since_renaming(arguments)) for tool, arguments in calls.items()}


def _since_renaming(calls: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the calls made since an argument was renamed, or all of them.

    An argument was renamed if every call had it until another took its place, for three calls or more.
    """
    for old in calls[0]:
        change = next((position for position, call in enumerate(calls) if old not in call), len(calls))
        before, after = calls[:change], calls[change:]
        if min(len(before), len(after)) >= 3 and not any(old in call for call in after):
            always = set(after[0]).intersection(*after)
            if always.difference(*before):
                return after
    return calls


def _infer(calls: list[dict[str, Any]]) -> dict[str, Any]:
    types = defaultdict(set)
    for arguments in calls:
        for name, value in arguments.items():
            types[name].add(json_type(value))
    return {
        "type": "object",
        "properties": {name: {"type": sorted(types[name])} for name in sorted(types)},
        "required": sorted(set(calls[0]).intersection(*calls)),
        "additionalProperties": False,
    }
