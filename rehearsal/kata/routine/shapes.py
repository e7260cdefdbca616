"""Splits a call into its shape and its values."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rehearsal.kata.routine import shell

FieldPath = tuple[str | int, ...]
"""The keys that lead to a value in a call's arguments. A last integer is a word of a shell command."""

_COMMAND_ARGUMENTS = ("command", "cmd")


class CallShape(NamedTuple):
    """A call without its values: the tool, the fields and a shell command's fixed text."""

    tool: str
    fields: tuple[FieldPath, ...]
    script: tuple[str, tuple[str, ...]] | None


def split_call(tool: str, arguments: Mapping[str, Any]) -> tuple[CallShape, list[Any]]:
    """Return a call's shape, and the value of each field in it."""
    script = None
    fields: list[tuple[FieldPath, Any]] = []
    for name in sorted(arguments):
        value = arguments[name]
        if script is None and name in _COMMAND_ARGUMENTS and isinstance(value, str):
            parsed = shell.parse(value)
            script = (name, parsed.text)
            fields.extend(((name, position), word) for position, word in enumerate(parsed.words))
        else:
            fields.extend(_flatten((name,), value))
    return CallShape(tool, tuple(name for name, _ in fields), script), [value for _, value in fields]


def _flatten(prefix: FieldPath, value: object) -> Iterator[tuple[FieldPath, Any]]:
    if isinstance(value, dict) and value and len(prefix) < 4:
        for key in sorted(value, key=str):
            yield from _flatten((*prefix, str(key)), value[key])
    else:
        yield prefix, value
