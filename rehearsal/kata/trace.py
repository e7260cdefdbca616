"""A history as discovery sees it: turns of requests of calls."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from rehearsal.kata import results, shell

Field = tuple[str | int, ...]
"""The keys that lead to a value in a call's arguments. A last integer is a word of a shell command."""

_COMMAND_ARGUMENTS = ("command", "cmd")


class Shape(NamedTuple):
    """All of a call but its values."""

    tool: str
    fields: tuple[Field, ...]
    script: tuple[str, tuple[str, ...]] | None


def fields_of(tool: str, arguments: Mapping[str, Any]) -> tuple[Shape, list[Any]]:
    script = None
    fields: list[tuple[Field, Any]] = []
    for name in sorted(arguments):
        value = arguments[name]
        if script is None and name in _COMMAND_ARGUMENTS and isinstance(value, str):
            parsed = shell.parse(value)
            script = (name, parsed.text)
            fields.extend(((name, position), word) for position, word in enumerate(parsed.words))
        else:
            fields.extend(_flatten((name,), value))
    return Shape(tool, tuple(name for name, _ in fields), script), [value for _, value in fields]


def _flatten(prefix: Field, value: object) -> Iterator[tuple[Field, Any]]:
    if isinstance(value, dict) and value and len(prefix) < 4:
        for key in sorted(value, key=str):
            yield from _flatten((*prefix, str(key)), value[key])
    else:
        yield prefix, value


@dataclass(eq=False)
class Call:
    tool: str
    arguments: dict[str, Any] | None
    """None where they were withheld, masked or unreadable. Nothing is learned from such a call."""
    text: str
    ok: bool

    @property
    def usable(self) -> bool:
        return self.ok and self.arguments is not None

    @cached_property
    def fields(self) -> tuple[Shape, list[Any]]:
        return fields_of(self.tool, self.arguments or {})

    @property
    def shape(self) -> Shape:
        return self.fields[0]

    @property
    def values(self) -> list[Any]:
        return self.fields[1]

    @cached_property
    def result(self) -> Any:
        return results.decode(self.text)


@dataclass(slots=True)
class Request:
    """One model response, and the calls that it asked for."""

    calls: list[Call] = field(default_factory=list)
    seconds: float | None = None
    tokens: int | None = None


@dataclass(eq=False, slots=True)
class Turn:
    """A run of requests that all called tools."""

    conversation: str
    requests: list[Request] = field(default_factory=list)
