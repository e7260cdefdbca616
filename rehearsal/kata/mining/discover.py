"""Turns a history into validated programs, each chosen for the requests that it saves beyond those before it."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median, median_low

from rehearsal.kata.history.trace import Turn
from rehearsal.kata.mining import explain, grow, induce, validate, walks
from rehearsal.kata.mining.examples import made_up
from rehearsal.kata.mining.validate import Trial
from rehearsal.kata.mining.walks import MIN_CONVERSATIONS, Triggers, Walk
from rehearsal.kata.models import Check, Evidence
from rehearsal.kata.routine.program import Program
from rehearsal.kata.routine.toolbox import Toolbox

MAX_CANDIDATES = 25
_MAX_TRIALS = 200


@dataclass(frozen=True)
class ValidProgram:
    """A program that passed every check."""

    trial: Trial
    checks: tuple[Check, ...]

    weight = 1.0

    @property
    def walks(self) -> list[Walk]:
        return self.trial.examples


class _Coverage:
    """The requests that the routines chosen so far would save."""

    def __init__(self) -> None:
        self._saved: dict[Turn, dict[int, int]] = defaultdict(dict)

    def add(self, examples: Iterable[Walk]) -> None:
        for walk in examples:
            _cover(self._saved[walk.turn], walk)

    def gain(self, examples: Iterable[Walk]) -> int:
        """Return the further requests that these examples would save; 0 unless they help enough conversations."""
        after: dict[Turn, dict[int, int]] = {}
        for walk in examples:
            if walk.turn not in after:
                after[walk.turn] = dict(self._saved.get(walk.turn, {}))
            _cover(after[walk.turn], walk)
        gains = {
            turn: requests_saved(saved) - requests_saved(self._saved.get(turn, {}))
            for turn, saved in after.items()
        }
        helped = {turn.conversation for turn, gain in gains.items() if gain > 0}
        return sum(gains.values()) if len(helped) >= MIN_CONVERSATIONS else 0


def _cover(saved: dict[int, int], walk: Walk) -> None:
    saved[walk.start] = max(saved.get(walk.start, 0), walk.saved)


def requests_saved(by_trigger: dict[int, int]) -> int:
    """Return the requests saved in a turn, given what each trigger saves. A saved request triggers nothing."""
    count = next_request = 0
    for start, saved in sorted(by_trigger.items()):
        if start >= next_request:
            count += saved
            next_request = start + saved + 1
    return count


def discover(
    starts: Triggers, tools: Toolbox, settled: Iterable[Program] = (), limit: int = MAX_CANDIDATES
) -> list[ValidProgram]:
    """Return the candidates, best first. What the `settled` programs cover is not proposed again."""
    coverage = _Coverage()
    for program in settled:
        coverage.add(starts.occurrences(program)[0])
    try:
        return _choose(list(grow.leads(starts)), coverage, starts, tools, limit)
    finally:
        explain.release()


def _choose(
    leads: list[grow.Lead], coverage: _Coverage, starts: Triggers, tools: Toolbox, limit: int
) -> list[ValidProgram]:
    """Pick candidates greedily. A gain is computed again, and a lead validated, only when it reaches the top."""
    entries: list[grow.Lead | ValidProgram] = list(leads)
    queue = [
        (-lead.weight * coverage.gain(lead.walks), len(lead.steps), number)
        for number, lead in enumerate(leads)
    ]
    heapq.heapify(queue)
    chosen: list[ValidProgram] = []
    trials = 0
    while queue and len(chosen) < limit:
        promised, length, number = heapq.heappop(queue)
        entry = entries[number]
        gain = entry.weight * coverage.gain(entry.walks)
        if gain <= 0:
            continue
        if gain < -promised:
            heapq.heappush(queue, (-gain, length, number))
        elif isinstance(entry, ValidProgram):
            chosen.append(entry)
            coverage.add(entry.walks)
        elif trials < _MAX_TRIALS:
            trials += 1
            if candidate := _validated(entry, starts, tools):
                entries[number] = candidate
                heapq.heappush(queue, (-coverage.gain(candidate.walks), length, number))
    return chosen


def _validated(lead: grow.Lead, starts: Triggers, tools: Toolbox) -> ValidProgram | None:
    """Build a lead into a program, and return it if it passes every check."""
    examples = walks.sample(lead.walks, induce.MAX_EXAMPLES)
    # One odd run can widen a program beyond its evidence. The second attempt leaves such runs out.
    for _ in range(2):
        program = induce.build(tools.classified(lead.steps), examples) if walks.recurs(examples) else None
        if program is None:
            return None
        program = Program(inputs=program.inputs, steps=tools.classified(program.steps))
        # A sample rules out most leads before the whole history is replayed.
        for searched in (starts.sampled, starts):
            trial = Trial(program, *searched.occurrences(program), tools, tools.schemas(program))
            if not trial.is_confident:
                return None
        checks = validate.validate(trial)
        failed = [check.name for check in checks if not check.passed]
        if failed != ["held_out"]:
            return None if failed else ValidProgram(trial, checks)
        examples = trial.held_out
    return None


def evidence(trial: Trial) -> Evidence:
    """Summarise a program's examples, and what they would have saved."""
    examples = trial.examples
    spared = [
        r for walk in examples for r in walk.turn.requests[walk.start + 1 : walk.start + 1 + walk.saved]
    ]
    tokens = [request.tokens for request in spared if request.tokens is not None]
    seconds = [request.seconds for request in spared if request.seconds is not None]
    return Evidence(
        examples=len(examples),
        conversations=len({walk.turn.conversation for walk in examples}),
        began=trial.began,
        confidence=trial.confidence,
        held_out_tried=len(trial.sample),
        held_out_reproduced=len(trial.held_out),
        requests_saved=len(spared),
        requests_per_run=median_low([walk.saved for walk in examples]),
        tokens_per_request=median_low(tokens) if tokens else None,
        seconds_per_request=median(seconds) if seconds else None,
        example_inputs=made_up([trial.inputs(example) for example in trial.sample]),
    )
