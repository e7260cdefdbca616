"""A history as mining sees it: turns, made of requests, made of calls."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from rehearsal.kata.routine import results
from rehearsal.kata.routine.shapes import CallShape, split_call


@dataclass(eq=False)
class Call:
    """A recorded call. Two calls are equal only if they are the same call."""

    tool: str
    arguments: dict[str, Any] | None
    """None where they were withheld, masked or unreadable. Nothing is learned from such a call."""
    text: str
    ok: bool

    @property
    def usable(self) -> bool:
        """Whether a routine may be learned from it."""
        return self.ok and self.arguments is not None

    @cached_property
    def fields(self) -> tuple[CallShape, list[Any]]:
        return split_call(self.tool, self.arguments or {})

    @property
    def shape(self) -> CallShape:
        return self.fields[0]

    @property
    def values(self) -> list[Any]:
        return self.fields[1]

    @cached_property
    def result(self) -> Any:
        return results.decode(self.text)


@dataclass(slots=True)
class ModelRequest:
    """One model response, and the calls that it asked for."""

    calls: list[Call] = field(default_factory=list)
    seconds: float | None = None
    tokens: int | None = None


@dataclass(frozen=True, slots=True)
class Exchange:
    """A model request with or without calls, and the lengths of the words around them."""

    calls: list[Call]
    prompt_length: int = 0
    """What the user said since the last request."""
    prose_length: int = 0


@dataclass(eq=False, slots=True)
class Turn:
    """A run of requests that all called tools."""

    conversation: str
    requests: list[ModelRequest] = field(default_factory=list)
