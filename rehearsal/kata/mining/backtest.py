"""Measures what routines would have saved on conversations that they were not mined from."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from rehearsal.errors import RehearsalError
from rehearsal.kata.history import masking
from rehearsal.kata.history.importing import History, PastConversation, RawCall
from rehearsal.kata.history.schemas import infer_schemas
from rehearsal.kata.history.trace import Call, Exchange, ModelRequest, Turn
from rehearsal.kata.mining import discover, walks
from rehearsal.kata.mining.replay import Recording, Replayer, Usage
from rehearsal.kata.mining.stub import Stub
from rehearsal.kata.models import CHARACTERS_PER_TOKEN, AheadBacktest, Backtest
from rehearsal.kata.routine import toolbox
from rehearsal.kata.routine.executor import ToolAccess, execute
from rehearsal.kata.routine.program import Effect, Program


@dataclass
class _Fold:
    """Half of a history: as Kata would store it, to learn from, and as it happened, to replay."""

    turns: list[Turn] = field(default_factory=list)
    conversations: list[list[Exchange]] = field(default_factory=list)

    def add(self, conversation: PastConversation) -> None:
        masker = masking.SecretMasker()
        for turn in conversation.turns:
            stored = [ModelRequest([_as_stored(call, masker) for call in calls]) for calls in turn]
            self.turns.append(Turn(conversation.id, stored))
        self.conversations.append(conversation.exchanges)

    def calls(self) -> list[Call]:
        return [call for turn in self.turns for request in turn.requests for call in request.calls]


class _AheadTrial(NamedTuple):
    """One fold, replayed without read-ahead and with it."""

    routines: int
    before: Usage
    after: Usage


def backtest(
    history: History, declared: Mapping[str, Effect], reads: tuple[str, ...], limit: int
) -> Backtest:
    """Mine each half of a history, test on the other half, and add up the results."""
    if limit < 1:
        raise RehearsalError("invalid_limit", "A backtest needs at least one routine.")
    folds = (_Fold(), _Fold())
    for conversation in history:
        folds[hashlib.sha256(conversation.task.encode()).digest()[0] & 1].add(conversation)

    called = {call.tool for fold in folds for call in fold.calls()}
    effects: dict[str, Effect] = {tool: "read" for tool in called if toolbox.matches(tool, reads)}
    counts: Counter[str] = Counter()
    tested, trials = [], []
    for mined, held in (folds, folds[::-1]):
        shown = infer_schemas(mined.turns)
        tools = toolbox.Toolbox({**declared, **effects}, shown=shown)
        found = discover.discover(walks.Triggers.of(mined.turns), tools, (), limit)
        programs = [one.trial.program for one in found]
        tested.append(len(programs))
        counts.update(_score(programs, held.turns))
        trials.append(_try_reading_ahead(programs, mined, held, tools))
    return Backtest(
        conversations=sum(len(fold.conversations) for fold in folds),
        requests=sum(len(exchanges) for fold in folds for exchanges in fold.conversations),
        routines=(tested[0], tested[1]),
        saved=counts["saved"],
        fired=counts["fired"],
        fired_saved=counts["fired_saved"],
        diverged=counts["diverged"],
        diverged_not_read=counts["diverged_not_read"],
        read_ahead=_added_up(trials, toolbox.Toolbox({**declared, **effects}).undeclared(called)),
        bad_lines=tuple(history.bad_lines),
    )


def _as_stored(call: RawCall, masker: masking.SecretMasker) -> Call:
    arguments, result = masker.payload(call.arguments, call.result)
    return Call(call.tool, masking.learnable(arguments), result or "", call.ok)


def _try_reading_ahead(
    programs: list[Program], mined: _Fold, held: _Fold, tools: toolbox.Toolbox
) -> _AheadTrial:
    """Replay the held-out fold with the programs that pay on the fold that they were mined from."""
    replayer = Replayer(mined.turns, tools)
    forecasts = [(replayer.forecast(program), program) for program in programs]
    paying = [(forecast.rank, program) for forecast, program in forecasts if forecast and forecast.pays]
    best_first = [program for _, program in sorted(paying, key=lambda ranked: -ranked[0])]
    recordings = [Recording(exchanges, tools) for exchanges in held.conversations]
    return _AheadTrial(
        routines=len(best_first),
        before=replayer.replay(recordings, []),
        after=replayer.replay(recordings, best_first),
    )


def _added_up(trials: list[_AheadTrial], undeclared: list[str]) -> AheadBacktest:
    def saved(measure: Callable[[Usage], float]) -> float:
        return sum(measure(trial.before) - measure(trial.after) for trial in trials)

    def percent(measure: Callable[[Usage], float]) -> float:
        return round(100 * saved(measure) / max(sum(measure(trial.before) for trial in trials), 1), 2)

    return AheadBacktest(
        routines=(trials[0].routines, trials[1].routines),
        reads=sum(len(trial.after.reads) for trial in trials),
        hits=sum(len(trial.after.hits) for trial in trials),
        requests_saved=round(saved(lambda usage: usage.requests)),
        tokens_saved=round(saved(lambda usage: usage.characters) / CHARACTERS_PER_TOKEN),
        requests_percent=percent(lambda usage: usage.requests),
        tokens_percent=percent(lambda usage: usage.characters),
        cached_cost_percent=percent(lambda usage: usage.cached_cost),
        undeclared=tuple(undeclared),
    )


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
