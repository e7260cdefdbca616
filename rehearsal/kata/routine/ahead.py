"""Reads ahead for one conversation: makes a routine's later reads, and notes what becomes of each.

A live conversation and the replay of a recorded one both go through here, so a replay measures the real thing.
"""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from rehearsal.digests import canonical
from rehearsal.kata.models import Dispatch, StepTrace
from rehearsal.kata.routine import executor, results
from rehearsal.kata.routine.executor import Halt, RunOutcome, ToolAccess
from rehearsal.kata.routine.program import Program

MAX_CHARACTERS = 32_000
MAX_SECONDS = 10.0

_FRAME = 40
"""The characters that stand around an appended call and its result."""
_MAX_KEPT_CHARACTERS = 500_000
_MAX_KEPT_CALLS = 5000
_SHORTEST_TELLING_VALUE = 4


@dataclass(eq=False)
class HeldRead:
    """A read that was made for the model, which has had its result since."""

    routine: str
    characters: int
    values: frozenset[str]
    """What the model can have learned from this result alone."""
    used: bool = False
    """Whether a later call of the model's has passed on one of those values."""
    asked_again: bool = False


@dataclass(frozen=True)
class Limits:
    """How much one run may append, and how long it may take."""

    characters: int = MAX_CHARACTERS
    seconds: float | None = None


@dataclass
class _SinceLastWrite:
    results: dict[str, str | None] = field(default_factory=dict)
    """Every read by its key. None for one that failed, is under way or was too large to keep."""
    held: dict[str, HeldRead] = field(default_factory=dict)
    characters: int = 0

    def keep(self, key: str, result: str) -> None:
        if self.characters + len(result) <= _MAX_KEPT_CHARACTERS:
            self.characters += len(result)
            self.results[key] = result


class ConversationReads:
    """What one conversation has read since its last write, by itself or through read-ahead."""

    def __init__(self) -> None:
        self._recent = _SinceLastWrite()

    def held(self, key: str) -> HeldRead | None:
        """Return the read that was made ahead for this call, if there is one."""
        return self._recent.held.get(key)

    def clear(self) -> None:
        """Forget every read, because something may have changed what it would return."""
        self._recent = _SinceLastWrite()

    def note_use(self, key: str, arguments: object) -> tuple[list[HeldRead], HeldRead | None]:
        """Return the held reads that the model's call is the first to use, and the one that it repeats."""
        if repeated := self.held(key):
            first_time = not repeated.asked_again
            repeated.asked_again = True
            return [], repeated if first_time else None
        unused = [read for read in list(self._recent.held.values()) if not (read.used or read.asked_again)]
        values = set(_values(arguments)) if unused else set()
        used = [read for read in unused if read.values & values]
        for read in used:
            read.used = True
        return used, None

    def note_result(self, key: str, result: str | None, *, reads: bool) -> None:
        """Remember a call that the model made. `result` is None if it failed."""
        if not reads or len(self._recent.results) >= _MAX_KEPT_CALLS:
            self.clear()
        recent = self._recent
        if reads and recent.results.setdefault(key, None) is None and result is not None:
            recent.keep(key, result)

    def run(
        self,
        routine: str,
        program: Program,
        inputs: Mapping[str, Any],
        first_result: str,
        dispatch: Dispatch,
        limits: Limits,
    ) -> tuple[RunOutcome, list[StepTrace]]:
        """Run the steps after the first. Return the calls that this made, and those of them to append."""
        recent = self._recent
        fetch = _Fetcher(recent, dispatch, limits)
        outcome = executor.execute(program, inputs, ToolAccess(fetch, retry=False), first_result=first_result)
        made: dict[str, StepTrace] = {}
        for trace in outcome.traces:
            if (key := call_key(trace.tool, trace.arguments)) in fetch.made:
                made.setdefault(key, trace)

        appended = {key: trace for key, trace in made.items() if trace.status == "completed"}
        known = {*_values(dict(inputs)), *_values(results.decode(first_result))} if appended else set()
        for key, trace in appended.items():
            values = frozenset(_values(results.decode(trace.result))) - known - set(_values(trace.arguments))
            recent.held[key] = HeldRead(
                routine, appended_length(trace.tool, trace.arguments, trace.result), values
            )
            known |= values
        return replace(outcome, traces=list(made.values())), list(appended.values())


class _Fetcher:
    """A dispatcher that answers a known read from memory, and makes any other within the limits."""

    def __init__(self, recent: _SinceLastWrite, dispatch: Dispatch, limits: Limits) -> None:
        self._recent = recent
        self._dispatch = dispatch
        self._room = limits.characters
        self._deadline = None if limits.seconds is None else time.monotonic() + limits.seconds
        self.made: set[str] = set()

    def __call__(self, tool: str, arguments: dict[str, Any]) -> str:
        key = call_key(tool, arguments)
        if key in self._recent.results:
            if (known := self._recent.results[key]) is None:
                raise Halt("stopped", "this call was made before, and its result is not at hand")
            return known
        seconds = None if self._deadline is None else self._deadline - time.monotonic()
        if seconds is not None and seconds <= 0:
            raise Halt("stopped", "the time for reading ahead is up")
        length = appended_length(tool, arguments, "")
        if length >= self._room:
            raise Halt("stopped", "there is no room for another result")

        self._recent.results[key] = None
        self.made.add(key)
        result = results.to_text(executor.call_within(seconds, self._dispatch, tool, arguments))
        if results.failure(result) is None:
            self._room -= length + len(result)
            if self._room < 0:
                # Half a result would pass for the whole. Without any, the model makes the call itself.
                raise Halt("stopped", "its result is too large to append")
            self._recent.keep(key, result)
        return result


def call_key(tool: str, arguments: object) -> str:
    """Return a text that two calls share only if they are equal."""
    return tool + canonical(arguments, default=str)


def appended_length(tool: str, arguments: object, result: str) -> int:
    """Return the characters that a read adds to the model's context."""
    return len(call_key(tool, arguments)) + len(result) + _FRAME


def _values(data: object) -> Iterator[str]:
    """Yield the texts and numbers in a JSON value, but for those short enough to recur by chance."""
    waiting = [data]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            waiting.extend(value.values())
        elif isinstance(value, list):
            waiting.extend(value)
        elif type(value) in (str, int, float) and len(str(value)) >= _SHORTEST_TELLING_VALUE:
            yield str(value)
