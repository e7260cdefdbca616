"""Finds steps that recur: from each kind of first call, it adds one step at a time while enough walks follow.

Each kind is searched in a bounded sample, so the cost grows no faster than the history.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rehearsal.kata.history.trace import Call
from rehearsal.kata.mining import explain, induce, walks
from rehearsal.kata.mining.walks import MIN_CONVERSATIONS, Triggers, Walk
from rehearsal.kata.routine.bindings import Binding, Data, Input
from rehearsal.kata.routine.program import MAX_STEPS, Argument, Step
from rehearsal.kata.routine.shapes import CallShape

_SAMPLE = 120
_BEAM = 4
_RAREST = 0.01
"""A continuation that follows fewer of the first calls than this is not searched."""


class _Vote(NamedTuple):
    """The bindings that explain each field of a call that a walk made next."""

    walk: int
    """Its position in the sample."""
    options: list[list[Binding]]


@dataclass(frozen=True)
class Lead:
    """Steps that recur, not yet built into a program or validated."""

    steps: tuple[Step, ...]
    walks: list[Walk]
    weight: float
    """How many recorded first calls each walk stands for."""


def leads(triggers: Triggers) -> Iterator[Lead]:
    """Yield every sequence of steps that recurs."""
    for shape, starts in triggers.sampled.by_shape.items():
        yield from _grow_from(starts, len(triggers.by_shape[shape]) / len(starts))


def _grow_from(starts: list[Walk], weight: float) -> Iterator[Lead]:
    if not walks.recurs(starts):
        return
    first = starts[0].first
    inputs = [Input(str(position)) for position in range(len(first.values))]
    least = max(MIN_CONVERSATIONS, int(len(starts) * _RAREST))
    level = [Lead((_step(first, inputs, None),), starts, weight)]
    reached: set[object] = set()
    for _ in range(1, MAX_STEPS):
        longer = []
        for lead in level:
            for child in _extensions(lead, least):
                # Other steps, or siblings in another order, may already have led these walks to this point.
                ends = {(walk.turn, walk.start, walk.end, walk.pending) for walk in child.walks}
                if len(ends - reached) >= MIN_CONVERSATIONS:
                    reached |= ends
                    longer.append(child)
        yield from (lead for lead in longer if walks.recurs([w for w in lead.walks if not w.pending]))
        level = longer


def _inputs(walk: Walk) -> dict[str, Any]:
    return {str(position): value for position, value in enumerate(walk.first.values)}


def _step(call: Call, bindings: Sequence[Binding], each: Data | None) -> Step:
    pairs = zip(call.shape.fields, bindings, strict=True)
    return Step(
        tool=call.tool,
        arguments=tuple(Argument(field=field, bindings=(binding,)) for field, binding in pairs),
        command=induce.command_of([call]),
        each=(each,) if each else (),
    ).as_read


def _extensions(lead: Lead, least: int) -> list[Lead]:
    """Return the leads that are one step longer and that at least `least` walks follow, commonest first."""
    groups: dict[CallShape, list[Walk]] = defaultdict(list)
    leading: dict[CallShape, Call] = {}
    for walk in lead.walks:
        upcoming = [call for call in walk.upcoming if call.usable]
        # Parallel calls keep an order that the model gave them.
        if upcoming and len(upcoming) == len(walk.upcoming):
            leading.setdefault(upcoming[0].shape, upcoming[0])
            for shape in {call.shape for call in upcoming}:
                groups[shape].append(walk)
    found = []
    for shape, call in leading.items():
        group = groups[shape]
        if len(group) < least or not walks.recurs(group):
            continue
        for step in _next_steps(lead, call, walks.sample(group, _SAMPLE)):
            followed = [longer for walk in group if (longer := walk.advance(step, _inputs(walk)))]
            # A loop that never went round twice is just a first member.
            looped = not step.each or sum(len(walk.calls[-1]) > 1 for walk in followed) > 1
            if looped and len(followed) >= least and walks.recurs(followed):
                found.append(Lead((*lead.steps, step), followed, lead.weight))
    return sorted(found, key=lambda child: (-len(child.walks), not child.steps[-1].each))


def _next_steps(lead: Lead, like: Call, sample: list[Walk]) -> Iterator[Step]:
    """Yield the steps, single and looped, that could explain the next calls shaped like `like`."""
    loops = [bool(step.each) for step in lead.steps]
    votes: list[_Vote] = []
    for number, walk in enumerate(sample):
        finder = explain.BindingFinder(walk, _inputs(walk), walk.visible, loops)
        for call in [call for call in walk.upcoming if call.shape == like.shape][:3]:
            options = list(map(finder.bindings, like.shape.fields, call.values))
            if all(options):
                votes.append(_Vote(number, options))
    for bindings in _best_supported(votes):
        if not _unrolls(step := _step(like, bindings, None), lead):
            yield step

    repeating = [options for number, options in votes if _repeats(sample[number], like.shape)]
    lists = Counter(each for options in repeating for each in _lists(options))
    for each in [each for each, count in lists.most_common(2 * _BEAM) if count > 1]:
        looped = [
            _Vote(n, [[explain.in_loop(b, each) for b in field] for field in options]) for n, options in votes
        ]
        for bindings in _best_supported(looped):
            if any(map(explain.uses_item, bindings)):
                yield _step(like, bindings, each)


def _lists(options: list[list[Binding]]) -> list[Data]:
    return explain.loops_for([binding for field in options for binding in field])


def _repeats(walk: Walk, shape: CallShape) -> bool:
    """Whether the next calls hold this shape twice, as a loop's would."""
    later = walk.turn.requests[walk.end : walk.end + (1 if walk.pending else 2)]
    calls = [*walk.pending, *(call for request in later for call in request.calls)]
    return sum(call.usable and call.shape == shape for call in calls) > 1


def _best_supported(votes: list[_Vote]) -> list[tuple[Binding, ...]]:
    """Return the few choices of one binding for each field that fit the most calls, by a beam search."""
    if not votes:
        return []
    # Each entry is a choice for the fields so far, and the votes that it fits.
    beam: list[tuple[tuple[Binding, ...], tuple[int, ...]]] = [((), tuple(range(len(votes))))]
    for field in range(len(votes[0].options)):
        choices: dict[tuple[int, ...], tuple[Binding, ...]] = {}
        for chosen, voters in beam:
            support = defaultdict(list)
            for voter in voters:
                for binding in dict.fromkeys(votes[voter].options[field]):
                    support[binding].append(voter)
            for binding in sorted(support, key=lambda option: not explain.uses_item(option)):
                if len({votes[voter].walk for voter in support[binding]}) > 1:
                    choices.setdefault(tuple(support[binding]), (*chosen, binding))
        beam = [(choices[voters], voters) for voters in sorted(choices, key=len, reverse=True)[:_BEAM]]
    return [chosen for chosen, _ in beam]


def _unrolls(step: Step, lead: Lead) -> bool:
    """Whether a step repeats an earlier one for another member of the same list."""

    def patterns(of: Step) -> list[Binding]:
        return [explain.pattern(argument.bindings[0]) for argument in of.arguments]

    return any(earlier.shape == step.shape and patterns(earlier) == patterns(step) for earlier in lead.steps)
