"""Settling an interrupted application from the cells that it was to change. Nothing is replayed.

An application holds its database's lock in the ledger from start to end, and the OS or the ledger's server frees that
when a process dies. So the lock tells a running application from an interrupted one. The source's own lock cannot: it
ends before the receipt is written.
"""

from functools import partial
from typing import Literal

from rehearsal.errors import NextStep, RehearsalError
from rehearsal.ledger import audit, tables
from rehearsal.models import Plan, PlanSummary, Recovery
from rehearsal.plans import status, store, views, witnesses
from rehearsal.plans.store import PlanRow
from rehearsal.proposal import checked_reason
from rehearsal.registry.context import Context
from rehearsal.runtime import progress
from rehearsal.runtime.actor import Actor
from rehearsal.sources.reader import Reader

_PATIENCE_SECONDS = 0.5
"""Longer than `interrupted` holds the lock to look, and far shorter than a person would wait."""


def interrupted(context: Context) -> list[PlanSummary]:
    """The unsettled plans that nobody is applying."""
    waiting = []
    for entry in _unsettled(context):
        with context.ledger.lock(entry.database, 0) as locked:
            if locked and (now := store.find(context, entry.id)).state in tables.UNSETTLED:
                waiting.append(views.summary(now, now.state or "applying"))
    return waiting


def recover(context: Context, actor: Actor) -> list[Recovery]:
    """Settle every interrupted application that its source's rows can settle."""
    recoveries = []
    for entry in _unsettled(context):
        progress.report(f"Reading {entry.source}")
        with context.ledger.lock(entry.database, _PATIENCE_SECONDS) as locked:
            state = store.find(context, entry.id).state
            if state is None or state not in tables.UNSETTLED:
                continue
            unsettled = partial(Recovery, plan=entry.id, source=entry.source, status=state)
            if not locked:
                recoveries.append(unsettled(message="It is still being applied, and was left alone."))
                continue
            try:
                recoveries.append(from_evidence(context, actor, entry))
            except RehearsalError as error:
                recoveries.append(unsettled(message=error.for_any_face()))
    return recoveries


def from_evidence(context: Context, actor: Actor, entry: PlanRow) -> Recovery:
    """Read the source, and mark the plan applied, ready or uncertain. The caller holds the database's lock."""
    entry, body = store.load(context, entry.id)
    with store.source(context, entry).database().lock() as session:
        seen = list(witnesses.read(body, Reader(session)))
    before, after = all(w.before for w in seen), all(w.after for w in seen)
    some_edited = any(w.before and w.after for w in seen)
    only_absences_decide = all(w.absent for w in seen if w.before != w.after)
    if some_edited and only_absences_decide:
        before = after = False
    found = partial(Recovery, plan=entry.id, source=entry.source)
    with context.ledger.write() as connection:
        # An applier that lost its lock on a shared ledger may have been recording its own outcome just then.
        if (state := store.entry(connection, entry.id).state) not in tables.UNSETTLED:
            return found(status=state or "ready", message="It was settled meanwhile.")
        if after and not before:
            status.mark_applied(connection, actor, entry, body, None)
            return found(status="applied", message="The source holds its changes. The receipt is recorded.")
        if before and not after:
            status.mark_not_applied(connection, actor, entry)
            return found(status="ready", message="Nothing was written. It can be applied again.")
        rows = witnesses.describe(seen)
        status.mark_uncertain(connection, actor, entry, body, rows)
    message = "The source matches neither the state before nor the state after."
    return found(status="uncertain", message=message, rows=tuple(rows))


def settle(
    context: Context, actor: Actor, plan: str, outcome: Literal["applied", "not_applied"], reason: str
) -> Plan:
    """Record what a person found to be the outcome of an uncertain plan."""
    entry, body = store.load(context, plan)
    reason = checked_reason(reason)
    if outcome not in ("applied", "not_applied"):
        raise RehearsalError(
            "invalid_answer", "The outcome is `applied` or `not_applied`. Choose one of them."
        )
    with (
        context.ledger.lock(entry.database, _PATIENCE_SECONDS) as locked,
        context.ledger.write() as connection,
    ):
        if not locked or store.entry(connection, entry.id).state != "uncertain":
            raise RehearsalError(
                "not_uncertain",
                f"Plan {entry.id} is not waiting for a person's finding.",
                NextStep("recover"),
            )
        audit.record(
            connection, "settled", actor, **entry.about, customers=body.customers, reason=reason, outcome=outcome
        )  # fmt: skip
        if outcome == "applied":
            status.mark_applied(connection, actor, entry, body, None)
        else:
            status.mark_not_applied(connection, actor, entry)
    return views.current(context, entry.id)


def _unsettled(context: Context) -> list[PlanRow]:
    with context.ledger.read() as connection:
        return store.entries(connection, tables.plans.c.state.in_(tables.UNSETTLED))
