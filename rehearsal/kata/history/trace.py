"""A history as discovery sees it: turns of requests of calls."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rehearsal.kata.routine import results
from rehearsal.kata.routine.shapes import Shape, fields_of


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
