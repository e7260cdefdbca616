"""Reads ahead of a live agent's calls with approved routines, and stores what came of it."""

import logging
import threading
import time
from collections.abc import Collection, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from rehearsal.kata.lifecycle import accounts, approval, catalog, runs, settings
from rehearsal.kata.models import CHARACTERS_PER_TOKEN, AheadSavings, Dispatch, Routine, Run, Saved, StepTrace
from rehearsal.kata.routine import results
from rehearsal.kata.routine.ahead import ConversationReads, Limits, appended_length, call_key
from rehearsal.kata.routine.toolbox import Toolbox
from rehearsal.ledger import Ledger, audit
from rehearsal.runtime.actor import Actor

_MAX_CONVERSATIONS = 200
_MAX_WAITING = 1000

_logger = logging.getLogger("rehearsal.kata")
_reading_ahead: ContextVar[bool] = ContextVar("kata_reading_ahead", default=False)


def is_reading_ahead() -> bool:
    """Whether this code was reached through the `dispatch` of a read that Kata is making."""
    return _reading_ahead.get()


@dataclass(frozen=True)
class AgentCall:
    """A call that the agent made itself."""

    conversation: str
    tool: str
    arguments: Mapping[str, Any]
    result: object
    failed: bool


class _Measured(NamedTuple):
    """What is to be added to a routine's account, with the run if there was one."""

    routine: str
    counts: AheadSavings
    run: Run | None = None
    conversation: str | None = None


class Reader:
    """Reads ahead for the conversations of one process. Nothing here raises, or waits for another writer."""

    def __init__(self, ledger: Ledger, actor: Actor) -> None:
        self._ledger = ledger
        self._actor = actor
        self._lock = threading.Lock()
        self._conversations: dict[str, ConversationReads] = {}
        self._waiting: list[_Measured] = []

    def after(
        self, call: AgentCall, dispatch: Dispatch, available: Collection[str] | None, limits: Limits
    ) -> list[StepTrace]:
        """Note a call, and return the reads that the best routine makes after it."""
        if is_reading_ahead():
            return []
        token = _reading_ahead.set(True)
        try:
            return self._after(call, dispatch, available, limits)
        except Exception as error:
            _logger.warning("Kata could not read ahead: %s", type(error).__name__)
            return []
        finally:
            _reading_ahead.reset(token)
            self.flush(wait=False)

    def _after(
        self, call: AgentCall, dispatch: Dispatch, available: Collection[str] | None, limits: Limits
    ) -> list[StepTrace]:
        with self._ledger.read() as connection:
            routines = [routine for routine in catalog.load_approved(connection) if routine.read_ahead]
            if not routines:
                self.forget(call.conversation)
                return []
            chosen = settings.load(connection)
        tools = Toolbox(chosen.declared, chosen.host_tools)
        text = results.to_text(call.result)
        succeeded = not call.failed and results.failure(text) is None
        reads = self._note(call, text if succeeded else None, tools)
        if not succeeded:
            return []
        for routine in sorted(routines, key=accounts.rank, reverse=True):
            inputs = routine.inputs_for(call.tool, call.arguments)
            offered = available is None or all(step.tool in available for step in routine.program.steps[1:])
            if inputs is not None and offered and not tools.staleness(routine):
                approval.require_intact(routine)
                return self._run(routine, inputs, text, reads, call.conversation, dispatch, limits)
        return []

    def _note(self, call: AgentCall, result: str | None, tools: Toolbox) -> ConversationReads:
        """Measure what a call says of the earlier reads, remember it, and return its conversation's reads."""
        key, only_reads = call_key(call.tool, call.arguments), tools.only_reads(call.tool, call.arguments)
        with self._lock:
            # Taken out and put back, so that the first one is the longest idle.
            reads = self._conversations.pop(call.conversation, None) or ConversationReads()
            self._conversations[call.conversation] = reads
            if len(self._conversations) > _MAX_CONVERSATIONS:
                del self._conversations[next(iter(self._conversations))]
            used, repeated = reads.note_use(key, call.arguments)
            reads.note_result(key, result, reads=only_reads)
            self._waiting += [_Measured(read.routine, AheadSavings(used=1)) for read in used]
            if repeated:
                self._waiting.append(_Measured(repeated.routine, AheadSavings(asked_again=1)))
        return reads

    def _run(
        self,
        routine: Routine,
        inputs: dict[str, Any],
        first_result: str,
        reads: ConversationReads,
        conversation: str,
        dispatch: Dispatch,
        limits: Limits,
    ) -> list[StepTrace]:
        at, began = audit.now(), time.perf_counter()
        outcome, steps = reads.run(routine.id, routine.program, inputs, first_result, dispatch, limits)
        if not outcome.traces:
            return []
        run = outcome.as_run(routine, inputs, at, time.perf_counter() - began, Saved())
        run = run.model_copy(update={"ahead": True})
        characters = sum(appended_length(step.tool, step.arguments, step.result) for step in steps)
        counts = AheadSavings(runs=1, reads=len(steps), tokens_appended=characters // CHARACTERS_PER_TOKEN)
        with self._lock:
            self._waiting.append(_Measured(routine.id, counts, run, conversation))
        return steps

    def forget(self, conversation: str | None) -> None:
        """Drop what is remembered of one conversation, or of all."""
        with self._lock:
            if conversation is None:
                self._conversations.clear()
            else:
                self._conversations.pop(conversation, None)

    def flush(self, *, wait: bool = True) -> None:
        """Store what was measured. Without `wait`, a busy ledger leaves it for the next call."""
        try:
            if not self._waiting or (not wait and self._ledger.is_busy()):
                del self._waiting[:-_MAX_WAITING]
                return
            with self._lock:
                measured, self._waiting = self._waiting, []
            with self._ledger.write() as connection:
                self._store(connection, measured)
        except Exception as error:
            _logger.warning("Kata could not record its reads: %s", type(error).__name__)

    def _store(self, connection: sa.Connection, measured: list[_Measured]) -> None:
        for entry in measured:
            if entry.run is not None:
                runs.record(connection, entry.run, self._actor, entry.conversation)
        for routine in dict.fromkeys(entry.routine for entry in measured):
            counts = accounts.added(entry.counts for entry in measured if entry.routine == routine)
            accounts.add(connection, self._actor, catalog.find(connection, routine), counts)
