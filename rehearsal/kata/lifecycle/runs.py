"""Runs an approved routine, stores its trace, and adds up what the runs saved."""

import json
import logging
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from rehearsal.errors import RehearsalError
from rehearsal.kata.history import store
from rehearsal.kata.history.masking import SecretMasker, shorten
from rehearsal.kata.lifecycle import accounts, approval, catalog, recording
from rehearsal.kata.mining import validate
from rehearsal.kata.models import (
    AheadSavings,
    Confirm,
    Dispatch,
    Routine,
    RoutineSavings,
    Run,
    Saved,
    Savings,
)
from rehearsal.kata.routine import executor, toolbox
from rehearsal.kata.routine.executor import RunOutcome
from rehearsal.kata.tables import RUNS, insert_row
from rehearsal.ledger import Ledger, audit
from rehearsal.runtime.actor import Actor

MAX_FAILURES = 5
_FAILURES = ("failed", "unknown")
_TRACED_CHARACTERS = 2000

_logger = logging.getLogger("rehearsal.kata")


@dataclass(frozen=True)
class Caller:
    """Who runs a routine, and how its steps reach the tools and the person."""

    actor: Actor
    dispatch: Dispatch
    confirm: Confirm | None
    available: Collection[str] | None
    conversation: str | None
    timeout: float | None

    def missing(self, tools: list[str]) -> list[str]:
        """Return those of the tools that the conversation lacks."""
        if self.available is None:
            return []
        return [tool for tool in tools if tool not in self.available]


def run(ledger: Ledger, reference: int | str, inputs: Mapping[str, Any], caller: Caller) -> Run:
    """Run an approved routine and store the run."""
    with ledger.read() as connection:
        routine, tools = catalog.find(connection, reference), approval.toolbox_of(connection)
    if routine.status == "approved" and tools.staleness(routine):
        with ledger.write() as connection:
            approval.mark_stale(connection, caller.actor, tools)
            routine = catalog.find(connection, routine.number)
    approval.require(routine, "approved")
    approval.require_intact(routine)
    given = _checked(routine, inputs)

    at, began = audit.now(), time.perf_counter()
    if missing := caller.missing(routine.tools):
        outcome = RunOutcome("refused", 1, f"This conversation lacks {', '.join(missing)}. No step ran.")
    else:
        host = executor.ToolAccess(caller.dispatch, caller.confirm, caller.timeout)
        outcome = executor.execute(routine.program, given, host, routine.name)
    result = outcome.as_run(routine, given, at, time.perf_counter() - began, _saved(routine, outcome))
    try:
        with ledger.write() as connection:
            return record(connection, result, caller.actor, caller.conversation)
    except RehearsalError as error:
        # The steps have run. Without their results the agent would only run them again.
        _logger.warning("A run of %s was not recorded: %s", routine.id, error)
        return result.model_copy(update={"message": f"{result.message} The run could not be recorded."})


def _checked(routine: Routine, inputs: object) -> dict[str, Any]:
    """Return the inputs as plain JSON, or raise if they do not fit the routine."""
    try:
        given = json.loads(
            json.dumps(dict(inputs) if isinstance(inputs, Mapping) else inputs, allow_nan=False)
        )
        problem = validate.schema_problem(routine.input_schema, given)
    except (TypeError, ValueError, RecursionError):
        problem = "they are not JSON"
    if problem:
        wanted = ", ".join(f"{name} ({' or '.join(types)})" for name, types in routine.program.inputs.items())
        raise RehearsalError(
            "invalid_inputs", f"The inputs do not fit: {problem}. {routine.name} takes {wanted}."
        )
    return dict(given)


def _saved(routine: Routine, outcome: RunOutcome) -> Saved:
    """Return what a run saved, priced at the routine's examples. Only a completed run saves anything."""
    if outcome.status != "completed":
        return Saved()
    evidence, calls = routine.evidence, len(outcome.traces) - 1
    # By hand, the model made some calls in parallel, and those shared a request.
    requests = min(calls, evidence.requests_per_run)
    return Saved(
        calls=calls,
        requests=requests,
        tokens=None if evidence.tokens_per_request is None else requests * evidence.tokens_per_request,
        seconds=None if evidence.seconds_per_request is None else requests * evidence.seconds_per_request,
    )


def record(connection: sa.Connection, result: Run, actor: Actor, conversation: str | None) -> Run:
    """Store a run and return it with its id. Too many failures in a row suspend the routine."""
    routine, withheld = catalog.find(connection, result.routine), recording.withheld(connection)
    private = any(toolbox.matches(tool, withheld) for tool in routine.tools)
    body = json.dumps(_storable(result, private=private).model_dump())
    values = {
        "at": result.at,
        "routine": result.routine,
        "status": result.status,
        **result.saved.model_dump(),
    }
    insert = RUNS.insert().values(conversation=conversation, body=body, **values)
    run_id = insert_row(connection, insert)
    store.prune(connection)

    event = "kata.read_ahead" if result.ahead else "kata.ran"
    approval.record_event(connection, event, actor, routine, run=run_id, status=result.status)
    failures = routine.failures
    if result.status == "completed":
        failures = 0
    elif result.status in _FAILURES:
        failures += 1
    routine = catalog.save(connection, routine, failures=failures)
    if failures >= MAX_FAILURES and routine.status == "approved":
        catalog.save(connection, routine, status="suspended", note=f"It failed {failures} times in a row.")
        approval.record_event(connection, "kata.suspended", actor, routine)
    return result.model_copy(update={"id": run_id})


def _storable(result: Run, *, private: bool) -> Run:
    """Return the run masked and shortened.

    Data flows between steps, so a `private` routine, which has an excluded tool, keeps no payload at all.
    """
    masker = SecretMasker()

    def kept(values: dict[str, Any]) -> Any:
        return {} if private else masker.value(shorten(values, _TRACED_CHARACTERS))

    # Arguments first: they tell the masker which secrets to look for in the rest.
    arguments = [kept(step.arguments) for step in result.steps]
    steps = tuple(
        step.model_copy(
            update={
                "arguments": shown,
                "result": "" if private else masker.result(step.result, _TRACED_CHARACTERS),
            }
        )
        for step, shown in zip(result.steps, arguments, strict=True)
    )
    message = (
        "Its details are not kept: it uses an excluded tool." if private else masker.text(result.message)
    )
    return result.model_copy(update={"inputs": kept(result.inputs), "steps": steps, "message": message})


def recent(ledger: Ledger, reference: int | str | None, offset: int, limit: int) -> list[Run]:
    """Return a page of the runs that still have their traces, newest first."""
    query = sa.select(RUNS.c.id, RUNS.c.body).where(RUNS.c.body.is_not(None)).order_by(RUNS.c.id.desc())
    with ledger.read() as connection:
        if reference is not None:
            query = query.where(RUNS.c.routine == catalog.find(connection, reference).id)
        rows = connection.execute(query.offset(_count(offset)).limit(_count(limit)))
        return [Run.model_validate({**json.loads(body), "id": number}) for number, body in rows]


def _count(number: int) -> int:
    return min(max(number, 0), store.MAX_TRACES)


def savings(ledger: Ledger) -> Savings:
    """Add up what the runs saved, in all and for each routine."""
    sums = [sa.func.sum(RUNS.c[name]).label(name) for name in Saved.model_fields]
    completed = sa.func.count().filter(RUNS.c.status == "completed").label("completed")
    query = sa.select(sa.func.count().label("runs"), completed, *sums)

    def figures(row: Any, ahead: AheadSavings) -> dict[str, Any]:
        saved = Saved(
            calls=(row.calls or 0) + ahead.calls,
            requests=(row.requests or 0) + ahead.requests,
            tokens=(row.tokens or 0) + ahead.tokens if ahead.runs else row.tokens,
            seconds=row.seconds,
        )
        return {"runs": row.runs, "completed": row.completed, "saved": saved, "read_ahead": ahead}

    with ledger.read() as connection:
        stored = catalog.load(connection)
        each = connection.execute(query.add_columns(RUNS.c.routine).group_by(RUNS.c.routine)).all()
        overall = connection.execute(query).one()
    names = {routine.id: routine.name for routine in stored}
    ahead = {routine.id: routine.ahead_account.total for routine in stored if routine.ahead_account}
    routines = [
        RoutineSavings(
            routine=row.routine,
            name=names[row.routine],
            **figures(row, ahead.get(row.routine, AheadSavings())),
        )
        for row in each
    ]
    routines.sort(key=lambda routine: -routine.saved.requests)
    return Savings(routines=tuple(routines), **figures(overall, accounts.added(ahead.values())))
