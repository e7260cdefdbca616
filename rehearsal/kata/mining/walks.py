"""Follows a program through a recorded turn. The stretch that its steps match is called a walk."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any, TypeVar

from rehearsal.digests import canonical
from rehearsal.kata.history.trace import Call, Turn
from rehearsal.kata.routine.bindings import BindingScope, json_equal
from rehearsal.kata.routine.program import MAX_ITEMS, Program, Step, UndeterminedCall
from rehearsal.kata.routine.shapes import CallShape

MIN_CONVERSATIONS = 3
_SAMPLED = 1500

T = TypeVar("T")


@dataclass(eq=False, slots=True)
class Walk:
    """A stretch of a turn, matched to steps. One that a whole program matches is an example of it."""

    turn: Turn
    start: int
    end: int
    """The first request that it has not touched."""
    calls: tuple[tuple[Call, ...], ...]
    results: tuple[Any, ...] = ()
    """Of the steps after the first, whose result is decoded only once something needs it."""
    seen: tuple[int, ...] = (0,)
    """For each step, how many steps' results the model had when it made the call."""
    pending: tuple[Call, ...] = ()
    """The calls of the last request that no step has matched."""
    seen_by_pending: int = 0

    @property
    def first(self) -> Call:
        return self.calls[0][0]

    @property
    def saved(self) -> int:
        """How many of the later requests had all their calls matched."""
        later = self.end - self.start - 1
        return later - 1 if self.pending else later

    @property
    def upcoming(self) -> Sequence[Call]:
        """The calls that the agent made next."""
        if self.pending or self.end == len(self.turn.requests):
            return self.pending
        return self.turn.requests[self.end].calls

    @property
    def visible(self) -> int:
        """How many steps' results the next call can have used. Parallel calls cannot have used each other."""
        return self.seen_by_pending if self.pending else len(self.calls)

    def scope(self, inputs: Mapping[str, Any], steps: int) -> BindingScope:
        return BindingScope(inputs, (self.first.result, *self.results)[:steps])

    def advance(self, step: Step, inputs: Mapping[str, Any]) -> "Walk | None":
        """Return the walk one step longer, or None unless the agent's next calls are the step's and succeeded."""
        try:
            wanted = step.values(self.scope(inputs, self.visible))
        except UndeterminedCall:
            return None
        if not 0 < len(wanted) <= MAX_ITEMS:
            return None
        shape, end, pending, seen = step.shape, self.end, list(self.pending), self.seen_by_pending
        found: dict[int, Call] = {}
        while len(found) < len(wanted):
            if not pending:
                if end == len(self.turn.requests):
                    return None
                pending, end, seen = list(self.turn.requests[end].calls), end + 1, len(self.calls)
            for position, values in enumerate(wanted):
                if position not in found and (call := _matching(pending, shape, values)):
                    found[position] = call
                    pending.remove(call)
            if pending and len(found) < len(wanted):
                return None
        calls = tuple(found[position] for position in range(len(wanted)))
        results = (*self.results, [call.result for call in calls] if step.each else calls[0].result)
        steps, visible = (*self.calls, calls), (*self.seen, self.visible)
        return Walk(self.turn, self.start, end, steps, results, visible, tuple(pending), seen)

    def restart(self) -> "Walk":
        """Return the walk cut back to its first call."""
        return Walk(self.turn, self.start, self.start + 1, self.calls[:1])


def _matching(calls: list[Call], shape: CallShape, values: list[Any]) -> Call | None:
    for call in calls:
        if call.usable and call.shape == shape and all(map(json_equal, call.values, values)):
            return call
    return None


def replay(program: Program, start: Walk) -> Walk | None:
    """Return the example that begins here, or None if the program does not reproduce what the agent did."""
    if start.first.shape != program.steps[0].shape:
        return None
    inputs = program.inputs_from(start.first.values)
    if inputs is None:
        return None
    walk = start.restart()
    for step in program.steps[1:]:
        longer = walk.advance(step, inputs)
        if longer is None:
            return None
        walk = longer
    return walk


class Triggers:
    """The places where a routine could begin: successful requests of one call, grouped by shape."""

    def __init__(self, by_shape: Mapping[CallShape, list[Walk]]) -> None:
        self.by_shape = by_shape
        # Routines often begin alike, so what their first steps reach is kept.
        self._reached: dict[object, list[tuple[Walk, dict[str, Any]]]] = {}

    @classmethod
    def of(cls, turns: Iterable[Turn]) -> "Triggers":
        found = defaultdict(list)
        for turn in turns:
            for position, request in enumerate(turn.requests):
                if len(request.calls) == 1 and (call := request.calls[0]).usable:
                    found[call.shape].append(Walk(turn, position, position + 1, ((call,),)))
        return cls(dict(found))

    @cached_property
    def sampled(self) -> "Triggers":
        """At most `_SAMPLED` triggers of each shape."""
        return Triggers({shape: sample(starts, _SAMPLED) for shape, starts in self.by_shape.items()})

    def fitting(self, program: Program) -> list[tuple[Walk, dict[str, Any]]]:
        """Return the triggers that fit a program's first step, with the inputs that each gives."""
        return self._follow(program, 1)

    def occurrences(self, program: Program) -> tuple[list[Walk], int]:
        """Return a program's examples, and how many recorded calls fit its first step."""
        return [walk for walk, _ in self._follow(program, len(program.steps))], len(self.fitting(program))

    def _follow(self, program: Program, steps: int) -> list[tuple[Walk, dict[str, Any]]]:
        key = (tuple(program.inputs.items()), program.steps[:steps])
        if key not in self._reached:
            step = program.steps[steps - 1]
            if steps == 1:
                given = (
                    (start, program.inputs_from(start.first.values))
                    for start in self.by_shape.get(step.shape, ())
                )
                self._reached[key] = [(start, inputs) for start, inputs in given if inputs is not None]
            else:
                longer = (
                    (walk.advance(step, inputs), inputs) for walk, inputs in self._follow(program, steps - 1)
                )
                self._reached[key] = [(walk, inputs) for walk, inputs in longer if walk]
        return self._reached[key]


def independent(walks: Iterable[Walk], enough: int = MIN_CONVERSATIONS) -> list[Walk]:
    """Return up to `enough` walks that share neither a conversation nor their inputs.

    This is a bipartite matching of conversations to inputs.
    """
    options: dict[str, dict[str, Walk]] = defaultdict(dict)
    chosen: dict[str, Walk] = {}

    def place(conversation: str, tried: set[str]) -> bool:
        for inputs, walk in options[conversation].items():
            if inputs not in tried:
                tried.add(inputs)
                if inputs not in chosen or place(chosen[inputs].turn.conversation, tried):
                    chosen[inputs] = walk
                    return True
        return False

    for walk in walks:
        if len(known := options[walk.turn.conversation]) < enough:
            known.setdefault(canonical(walk.first.values), walk)
    for conversation in list(options):
        if place(conversation, set()) and len(chosen) == enough:
            break
    return list(chosen.values())


def recurs(walks: Sequence[Walk]) -> bool:
    """Whether the walks come from enough conversations with different inputs."""
    return len(independent(walks)) == MIN_CONVERSATIONS


def pick_evenly(items: Sequence[T], limit: int) -> list[T]:
    """Return at most `limit` items from all over a sequence, in order and the same each time."""
    if len(items) <= limit:
        return list(items)
    # A fixed stride would fall in step with a periodic history.
    return [items[position] for position in sorted(Random(0).sample(range(len(items)), limit))]


def sample(walks: Sequence[Walk], limit: int) -> list[Walk]:
    """Return at most `limit` walks, which still recur if all of them did."""
    if len(walks) <= limit:
        return list(walks)
    some = pick_evenly(walks, limit)
    return some if recurs(some) else list(dict.fromkeys([*independent(walks), *some]))[:limit]
