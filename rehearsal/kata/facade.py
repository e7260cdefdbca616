"""The `Kata` class, which every face uses."""

import os
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from rehearsal.arguments import checked, one_of
from rehearsal.kata.history import importing, store
from rehearsal.kata.history.masking import SecretMasker
from rehearsal.kata.history.recorder import Recorder
from rehearsal.kata.lifecycle import approval, candidates, catalog, recording, runs, settings
from rehearsal.kata.lifecycle.read_ahead import AgentCall, Reader, is_reading_ahead
from rehearsal.kata.mining import backtest
from rehearsal.kata.models import (
    ADOPTED,
    Backtest,
    Confirm,
    Dispatch,
    Imported,
    Routine,
    RoutineStatus,
    Run,
    Savings,
    Status,
    StepTrace,
)
from rehearsal.kata.routine.ahead import MAX_CHARACTERS, MAX_SECONDS, Limits
from rehearsal.ledger import open_ledger
from rehearsal.runtime.actor import Actor, Face, refuse_model
from rehearsal.runtime.home import Home

_CURRENT: tuple[RoutineStatus, ...] = ("candidate", *ADOPTED)


@checked(never_raise=("record_call", "record_request", "read_ahead"))
class Kata:
    """Records an agent's tool calls, finds the routines in them, and runs those that a person approves.

    Safe for several threads and processes at once. Wherever a method takes `routine`, that is its number,
    id or name. With `face="tool"`, whatever only a person may do is refused.
    """

    def __init__(self, home: str | os.PathLike[str], *, face: Face = "api") -> None:
        self._face = one_of("face", face, Face)
        self._ledger = open_ledger(Home(home))
        self._recorder = Recorder(partial(recording.write_entries, self._ledger, SecretMasker()))
        self._reader = Reader(self._ledger, Actor.here(self._face))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._reader.flush()
        self._recorder.close()
        self._ledger.close()

    def _person(self) -> Actor:
        refuse_model(self._face)
        return Actor.here(self._face)

    # Observing

    def status(self) -> Status:
        """Return whether Kata records, and how much it holds. It does not wait for another writer."""
        self.flush(wait=False)
        return recording.status(self._ledger)

    def enable(self) -> None:
        """Start recording, in every process that uses this workspace."""
        settings.switch(self._ledger, self._person(), enabled=True)

    def disable(self) -> None:
        """Stop recording. What was recorded stays, and approved routines still run."""
        self.flush()
        settings.switch(self._ledger, self._person(), enabled=False)

    def exclude(self, tool: str) -> None:
        """Never store this tool's arguments or results, and erase those stored. `*` is a wildcard."""
        recording.exclude(self._ledger, self._person(), tool)

    def include(self, tool: str) -> None:
        """Withdraw an exclusion."""
        # What is still buffered was recorded under the exclusion.
        self.flush()
        settings.include(self._ledger, self._person(), tool)

    def forget(self, conversation: str | None = None) -> int:
        """Erase recorded calls, run traces and undecided candidates; return how many calls went."""
        actor = self._person()
        self.flush()
        self._reader.forget(conversation)
        return recording.forget(self._ledger, actor, conversation)

    def record_call(
        self,
        *,
        conversation: str,
        turn: str,
        request: str,
        tool: str,
        arguments: object,
        result: object,
        failed: bool = False,
        duration_ms: float | None = None,
    ) -> None:
        """Buffer a finished call. It never raises or waits, and stores nothing unless Kata is enabled.

        Calls from one model response share `request`. A call with no conversation or turn is dropped.
        `failed` is the host's verdict; an error or a non-zero exit code in the result counts as well.
        Do not record the calls that a routine makes. Those made by `read_ahead` are dropped.
        """
        if not is_reading_ahead():
            self._recorder.call(conversation, turn, request, tool, arguments, result, failed, duration_ms)

    def record_request(
        self, *, conversation: str, request: str, seconds: float | None = None, tokens: int | None = None
    ) -> None:
        """Buffer a model request's latency and total tokens, on the same terms as `record_call`."""
        self._recorder.request(conversation, request, seconds, tokens)

    def flush(self, *, wait: bool = True) -> None:
        """Write the buffer now. It never raises. A thread does this every second, and at exit.

        With `wait=False`, the buffer is left to that thread if another writer has the ledger.
        """
        self._recorder.flush(wait=wait)
        self._reader.flush(wait=wait)

    def import_history(self, path: str | os.PathLike[str]) -> Imported:
        """Read OpenAI-format JSON Lines (also gzipped) or a Hermes `state.db`. Nothing is imported twice."""
        actor = self._person()
        self.flush()
        imported = recording.import_history(self._ledger, actor, importing.History(Path(path)))
        if imported.calls:
            approval.mark_stale_by_history(self._ledger, actor)
        return imported

    # Tools

    def set_tools(self, schemas: Mapping[str, Mapping[str, Any]]) -> list[Routine]:
        """Tell Kata every tool that the host has: its name, and its schema (with `parameters`).

        Returns the routines that this made stale, for the host to unregister. A tool that is merely
        absent makes nothing stale. Cheap when nothing changed, so call it before each run.
        """
        return approval.set_tools(self._ledger, Actor.here(self._face), schemas)

    def declare(self, tool: str, *, effect: str) -> None:
        """Say that a tool's effect is `read`, `write` or `external`. Routines that this changes become stale."""
        approval.declare(self._ledger, self._person(), tool, effect)

    # Routines

    def discover(self) -> list[Routine]:
        """Search the history, and return the validated candidates that await a decision, best first."""
        self.flush()
        return candidates.refresh(self._ledger, Actor.here(self._face))

    def mention(self) -> Routine | None:
        """Return the best candidate that was never mentioned, once; None if there is none or Kata is off.

        It discovers first if there are new calls, less often as that gets slower. Call it between turns.
        While another writer has the ledger, it returns None and does not wait.
        """
        self.flush(wait=False)
        return candidates.mention(self._ledger, Actor.here(self._face))

    def routines(self, *statuses: RoutineStatus) -> list[Routine]:
        """Return the stored routines, without discovering. By default: candidate, approved, suspended and stale."""
        wanted = [one_of("status", status, RoutineStatus) for status in statuses] or _CURRENT
        with self._ledger.read() as connection:
            return [found for found in catalog.load(connection) if found.status in wanted]

    def routine(self, routine: int | str) -> Routine:
        """Return one routine, whatever its status."""
        with self._ledger.read() as connection:
            return catalog.find(connection, routine)

    def approvable(self, routine: int | str, *, name: str | None = None, read_ahead: bool = False) -> Routine:
        """Return the routine as it would be approved. It refuses what it can before a person is asked."""
        self.flush(wait=False)
        with self._ledger.read() as connection:
            found = approval.approvable(connection, routine, name, read_ahead)
            if not read_ahead:
                return found
            turns = store.turns(connection)
            return approval.with_forecast(found, turns, approval.toolbox_of(connection, turns))

    def approve(
        self, routine: int | str, *, digest: str, by: str, name: str | None = None, read_ahead: bool = False
    ) -> Routine:
        """Validate again and activate exactly the version with this digest, retiring the one it replaces.

        With `read_ahead`, its later steps may also run unasked, which needs `pays_ahead`. Approve a routine
        that is in use again to turn that on or off.
        """
        actor = Actor.person(self._face, by)
        self.flush()
        return approval.approve(self._ledger, actor, routine, digest, name, read_ahead)

    def reject(self, routine: int | str, *, by: str, reason: str | None = None) -> Routine:
        """Refuse a candidate for good."""
        return approval.reject(self._ledger, Actor.person(self._face, by), routine, reason)

    def retire(self, routine: int | str, *, by: str, reason: str | None = None) -> Routine:
        """Take an approved, suspended or stale routine out of use."""
        return approval.retire(self._ledger, Actor.person(self._face, by), routine, reason)

    # Running and measuring

    def run(
        self,
        routine: int | str,
        inputs: Mapping[str, Any],
        *,
        dispatch: Dispatch,
        confirm: Confirm | None = None,
        available: Collection[str] | None = None,
        conversation: str | None = None,
        timeout: float | None = 300,
    ) -> Run:
        """Run an approved routine. Bad inputs or another status raise; what befalls a step is `run.status`.

        `dispatch(tool, arguments)` returns text or raises; `StepBlocked` says that the host forbids the call.
        It runs on a worker thread with a copy of the caller's context variables, so that a step can be given
        up after `timeout` seconds; with `timeout=None` it runs on the caller's thread.
        `confirm(question)` is asked, on the caller's thread, before each external or unclassified call. Pass
        none where nobody can answer: the run then stops before that call.
        `available` names the tools that this conversation has. If one is missing, no step runs.
        """
        caller = runs.Caller(Actor.here(self._face), dispatch, confirm, available, conversation, timeout)
        return runs.run(self._ledger, routine, inputs, caller)

    def read_ahead(
        self,
        conversation: str,
        tool: str,
        arguments: Mapping[str, Any],
        result: object,
        *,
        dispatch: Dispatch,
        failed: bool = False,
        available: Collection[str] | None = None,
        max_characters: int = MAX_CHARACTERS,
        timeout: float | None = MAX_SECONDS,
    ) -> list[StepTrace]:
        """Run the later steps of the best routine that begins with the agent's call. It never raises.

        Returns the reads that succeeded, each whole, to append to the call's result; nothing if no routine
        that may read ahead fits, or the call failed. Tell it of every call that the agent makes, writes too:
        that is how it fetches nothing twice between writes, and measures which reads were used.
        `dispatch` and `available` are as for `run`. `max_characters` and `timeout` bound all steps together.
        """
        call = AgentCall(conversation, tool, arguments, result, failed)
        return self._reader.after(call, dispatch, available, Limits(max_characters, timeout))

    def runs(self, routine: int | str | None = None, *, offset: int = 0, limit: int = 50) -> list[Run]:
        """Return runs with their traces, newest first. Stored traces are masked, and long results are cut."""
        return runs.recent(self._ledger, routine, offset, limit)

    def savings(self) -> Savings:
        """Return what this workspace's own runs saved, net of what reading ahead cost."""
        self._reader.flush(wait=False)
        return runs.savings(self._ledger)

    def backtest(
        self, path: str | os.PathLike[str], *, routines: int = 10, reads: Iterable[str] = ()
    ) -> Backtest:
        """Mine half of a history and test on the other half, both ways. It stores nothing.

        `reads` names more tools that only read, beside those declared; `*` is a wildcard.
        """
        with self._ledger.read() as connection:
            declared = settings.load(connection).declared
        return backtest.backtest(importing.History(Path(path)), declared, tuple(reads), routines)
