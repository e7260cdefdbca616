"""Replays recorded conversations with read-ahead, and counts the requests and tokens that they would take."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from rehearsal.kata.history.trace import Call, Exchange, Turn
from rehearsal.kata.mining import walks
from rehearsal.kata.models import CHARACTERS_PER_TOKEN, AheadForecast, StepBlocked
from rehearsal.kata.routine.ahead import ConversationReads, HeldRead, Limits, call_key
from rehearsal.kata.routine.program import Program
from rehearsal.kata.routine.toolbox import Toolbox

_OPENING = 4000 * CHARACTERS_PER_TOKEN
"""The system prompt and the tools' schemas, which histories leave out."""
_CACHED_PRICE = 0.1
_SAMPLED_CONVERSATIONS = 200
_SAMPLED_REQUESTS = 10_000


@dataclass
class Usage:
    """What replayed conversations took. Sizes are in characters."""

    requests: int = 0
    characters: int = 0
    cached_cost: float = 0
    """The same, with the previous request's input at the price of cached input."""
    carried: int = 0
    """The part of `characters` that is reads made ahead, sent again with each later request."""
    triggers: int = 0
    reads: list[HeldRead] = field(default_factory=list)
    hits: set[HeldRead] = field(default_factory=set)
    """The reads that stood in for a call of a saved request."""


class Recording:
    """One conversation, ready to be replayed."""

    def __init__(self, exchanges: list[Exchange], tools: Toolbox) -> None:
        self.exchanges = exchanges
        self._tools = tools

    @cached_property
    def calls(self) -> list[Call]:
        return [call for exchange in self.exchanges for call in exchange.calls]

    @cached_property
    def keys(self) -> dict[Call, str]:
        return {call: call_key(call.tool, call.arguments) for call in self.calls}

    @cached_property
    def writes(self) -> set[Call]:
        """The calls that are not known to only read."""
        return {call for call in self.calls if not self._tools.only_reads(call.tool, call.arguments)}

    @cached_property
    def answers(self) -> dict[Call, dict[str, Call]]:
        """For each call, the reads that the agent made between the same two writes, by their keys."""
        answers = {}
        between_writes: dict[str, Call] = {}
        for call in self.calls:
            if call in self.writes:
                between_writes = {}
            else:
                between_writes.setdefault(self.keys[call], call)
            answers[call] = between_writes
        return answers


class Replayer:
    """Learns from a history which routines pay as read-ahead, and replays any conversation with them."""

    def __init__(self, turns: Iterable[Turn], tools: Toolbox) -> None:
        conversations: dict[str, list[Exchange]] = defaultdict(list)
        for turn in turns:
            conversations[turn.conversation] += [Exchange(request.calls) for request in turn.requests]
            # Kata keeps no prose, but every turn ended with an answer.
            conversations[turn.conversation].append(Exchange([]))
        self._history = [Recording(exchanges, tools) for exchanges in conversations.values()]

    @cached_property
    def _typical_results(self) -> dict[str, str]:
        """Each tool's successful result of median length, which answers a call that the agent never made."""
        texts = defaultdict(list)
        for recording in self._history:
            for call in recording.calls:
                if call.usable:
                    texts[call.tool].append(call.text)
        return {tool: sorted(found, key=len)[len(found) // 2] for tool, found in texts.items()}

    def forecast(self, program: Program) -> AheadForecast | None:
        """Return what a routine alone would have saved in the history; None if it may not read ahead."""
        if program.read_ahead_obstacle:
            return None
        sample = self._sample(program)
        before, after = self.replay(sample, []), self.replay(sample, [program])
        return AheadForecast(
            conversations=len(sample),
            triggers=after.triggers,
            reads=len(after.reads),
            hits=len(after.hits),
            hits_seen_used=sum(read.used for read in after.hits),
            requests_saved=before.requests - after.requests,
            tokens_saved=(before.characters - after.characters) // CHARACTERS_PER_TOKEN,
            tokens_appended=sum(read.characters for read in after.reads) // CHARACTERS_PER_TOKEN,
            tokens_carried=after.carried // CHARACTERS_PER_TOKEN,
        )

    def _sample(self, program: Program) -> list[Recording]:
        """Return a bounded number of the conversations in which the routine would run."""
        triggered = [
            recording
            for recording in self._history
            if any(_best_fit([program], call) for call in recording.calls)
        ]
        requests = sum(len(recording.exchanges) for recording in triggered)
        affordable = max(walks.MIN_CONVERSATIONS, len(triggered) * _SAMPLED_REQUESTS // max(requests, 1))
        return walks.pick_evenly(triggered, min(affordable, _SAMPLED_CONVERSATIONS))

    def replay(self, recordings: Iterable[Recording], programs: Sequence[Program]) -> Usage:
        """Return what the conversations take when these routines, best first, read ahead."""
        usage = Usage()
        for recording in recordings:
            self._replay_one(recording, programs, usage)
        return usage

    def _replay_one(self, recording: Recording, programs: Sequence[Program], usage: Usage) -> None:
        reads = ConversationReads()
        context, cached, appended, unsaid = _OPENING, 0, 0, 0
        for exchange in recording.exchanges:
            context += exchange.prompt_length
            unsaid += exchange.prose_length
            held = [reads.held(recording.keys[call]) for call in exchange.calls]
            if held and all(held):
                # The request is saved, and its prose moves to the next one.
                usage.hits.update(filter(None, held))
                continue

            output = unsaid + sum(len(recording.keys[call]) for call in exchange.calls)
            usage.requests += 1
            usage.characters += context + output
            usage.cached_cost += _CACHED_PRICE * cached + (context - cached) + output
            usage.carried += appended
            cached, unsaid = context, 0
            context += output
            for call in exchange.calls:
                added = self._after_call(recording, call, reads, programs, usage)
                context += len(call.text) + added
                appended += added
        usage.characters += unsaid
        usage.cached_cost += unsaid

    def _after_call(
        self,
        recording: Recording,
        call: Call,
        reads: ConversationReads,
        programs: Sequence[Program],
        usage: Usage,
    ) -> int:
        """Read ahead of a call that the agent made, and return the characters that this appends."""
        if not programs:
            return 0
        key = recording.keys[call]
        reads.note_use(key, call.arguments)
        reads.note_result(key, call.text if call.ok else None, reads=call not in recording.writes)
        if (fit := _best_fit(programs, call)) is None:
            return 0
        program, inputs = fit
        dispatch = partial(self._answer, recording.answers[call])
        _, steps = reads.run("", program, inputs, call.text, dispatch, Limits())
        made = list(filter(None, (reads.held(call_key(step.tool, step.arguments)) for step in steps)))
        usage.triggers += 1
        usage.reads += made
        return sum(read.characters for read in made)

    def _answer(self, recorded: dict[str, Call], tool: str, arguments: dict[str, Any]) -> str:
        call = recorded.get(call_key(tool, arguments))
        if call is None:
            return self._typical_results.get(tool, "")
        if not call.ok:
            raise StepBlocked("this call failed when it was recorded")
        return call.text


def _best_fit(programs: Sequence[Program], call: Call) -> tuple[Program, dict[str, Any]] | None:
    """Return the first program that begins with this call, and its inputs."""
    for program in programs:
        first = program.steps[0]
        if call.tool == first.tool and call.usable and call.shape == first.shape:
            inputs = program.inputs_from(call.values)
            if inputs is not None:
                return program, inputs
    return None
