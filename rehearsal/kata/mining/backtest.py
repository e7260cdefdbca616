"""Measures what routines would have saved on conversations that they were not mined from."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping

from rehearsal.errors import RehearsalError
from rehearsal.kata.history import masking
from rehearsal.kata.history.importing import History, RawCall
from rehearsal.kata.history.schemas import infer_schemas
from rehearsal.kata.history.trace import Call, ModelRequest, Turn
from rehearsal.kata.mining import discover, walks
from rehearsal.kata.mining.stub import Stub
from rehearsal.kata.models import Backtest
from rehearsal.kata.routine import toolbox
from rehearsal.kata.routine.executor import ToolAccess, execute
from rehearsal.kata.routine.program import Effect, Program


def backtest(
    history: History, declared: Mapping[str, Effect], reads: tuple[str, ...], limit: int
) -> Backtest:
    """Mine each half of a history, test on the other half, and add up the results."""
    if limit < 1:
        raise RehearsalError("invalid_limit", "A backtest needs at least one routine.")
    folds: tuple[list[Turn], list[Turn]] = ([], [])
    conversations = requests = 0
    for conversation in history:
        conversations, requests = conversations + 1, requests + conversation.requests
        fold = folds[hashlib.sha256(conversation.task.encode()).digest()[0] & 1]
        masker = masking.SecretMasker()
        for turn in conversation.turns:
            stored = [ModelRequest([_as_stored(call, masker) for call in calls]) for calls in turn]
            fold.append(Turn(conversation.id, stored))

    counts: Counter[str] = Counter()
    tested = []
    for mined, held in (folds, folds[::-1]):
        shown = infer_schemas(mined)
        effects: dict[str, Effect] = {tool: "read" for tool in shown if toolbox.matches(tool, reads)}
        tools = toolbox.Toolbox({**declared, **effects}, shown=shown)
        programs = [
            found.trial.program for found in discover.discover(walks.Triggers.of(mined), tools, (), limit)
        ]
        tested.append(len(programs))
        counts.update(_score(programs, held))
    return Backtest(
        conversations=conversations,
        requests=requests,
        routines=(tested[0], tested[1]),
        saved=counts["saved"],
        fired=counts["fired"],
        fired_saved=counts["fired_saved"],
        diverged=counts["diverged"],
        diverged_not_read=counts["diverged_not_read"],
        bad_lines=tuple(history.bad_lines),
    )


def _as_stored(call: RawCall, masker: masking.SecretMasker) -> Call:
    arguments, result = masker.payload(call.arguments, call.result)
    return Call(call.tool, masking.learnable(arguments), result or "", call.ok)


def _score(programs: list[Program], turns: list[Turn]) -> Counter[str]:
    """Count what the programs save as tools, both with the best choice at each trigger and always fired."""
    starts = walks.Triggers.of(turns)
    outcomes: dict[Turn, dict[int, list[tuple[int, Effect | None]]]] = defaultdict(lambda: defaultdict(list))
    for program in programs:
        for start, inputs in starts.fitting(program):
            stub = Stub(program, start, verbatim=True)
            outcome = execute(program, inputs, ToolAccess(stub, lambda _: True, retry=False))
            # Steps can share a tool: look first at the one that ended the run.
            steps = program.steps[(outcome.stopped_at or 1) - 1 :] + program.steps
            diverged = stub.diverged
            astray = next((step.effect for step in steps if step.tool == diverged), None)
            outcomes[start.turn][start.start].append((stub.saved, astray))

    counts: Counter[str] = Counter()
    for triggers in outcomes.values():
        counts["saved"] += discover.requests_saved(
            {at: max(saved for saved, _ in runs) for at, runs in triggers.items()}
        )
        free = 0
        for at in sorted(triggers):
            if at >= free:
                saved, astray = triggers[at][0]
                free = at + saved + 1
                counts.update(
                    fired=1,
                    fired_saved=saved,
                    diverged=int(astray is not None),
                    diverged_not_read=int(astray not in (None, "read")),
                )
    return counts
