"""A plan's status: how it is worked out, what it allows, and every change of it.

    new ─> blocked, empty, needs_review or ready ─> stale, superseded, discarded
                                            ready ─> applying ─> applied ─> undone
                                                        ├─> ready, if nothing was written
                                                        └─> uncertain ─> applied or ready

The first four follow from the plan's body, and `superseded` from its having a successor. The rest are stored as its
`state`, except that `stale` is also worked out afresh for a change in the workspace's settings.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from rehearsal import cells, digests
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.ledger import audit, tables
from rehearsal.models import Key, Receipt, Status
from rehearsal.plans import approvals, stale, store
from rehearsal.plans.body import PlanBody
from rehearsal.plans.store import Drift, PlanRow
from rehearsal.registry import key_map
from rehearsal.registry.context import Context, SourceConfig
from rehearsal.rules.details import Person
from rehearsal.runtime.actor import Actor, person_key
from rehearsal.sources.reader import Reader

# Working it out


def readiness(body: PlanBody) -> Status:
    """The status that a plan has when it is made."""
    if not all(check.passed for check in body.checks):
        return "blocked"
    if not body.merges:
        return "empty"
    return "needs_review" if body.conflicts else "ready"


def derive(entry: PlanRow, readiness: Status, *, fresh: bool) -> Status:
    """The status that a plan has now. `fresh` is whether the workspace's settings are still those of its rehearsal."""
    if entry.state is not None and entry.state in (*tables.WRITTEN, "discarded"):
        return entry.state
    if entry.successor:
        return "superseded"
    return readiness if fresh and entry.state != "stale" else "stale"


def reasons(context: Context, connection: sa.Connection, entry: PlanRow, body: PlanBody) -> list[str]:
    """Why the plan is stale or uncertain, as far as the ledger can tell."""
    if entry.open:
        return stale.in_ledger(context, connection, entry, body)
    return list(json.loads(entry.reasons or "[]"))


# What it allows


def refusal_code(status: Status) -> str:
    """The error code with which a plan that is not ready is refused for applying."""
    if status in ("applied", "undone"):
        return "already_applied"
    if status in tables.UNSETTLED:
        return "recovery_needed"
    return {"superseded": "superseded", "stale": "stale_plan"}.get(status, "not_ready")


def require_applicable(
    context: Context,
    connection: sa.Connection,
    entry: PlanRow,
    body: PlanBody,
    digest: str,
    *,
    now: bool = True,
) -> None:
    """Refuse unless the plan has this digest and, as far as the ledger can tell, is ready.

    Without `now`, another plan's application does not stand in its way.
    """
    if entry.receipt or entry.state in ("applied", "undone"):
        raise RehearsalError(
            refusal_code("applied"),
            f"Plan {entry.id} has been applied, and a plan applies once.",
            NextStep("review"),
        )
    if entry.state == "discarded":
        raise RehearsalError(refusal_code("discarded"), f"Plan {entry.id} was discarded. Propose a new one.")
    if digest != entry.digest:
        raise RehearsalError(
            "digest_mismatch",
            f"That is not the digest of plan {entry.id}. Review the plan, and give its whole digest.",
        )
    plans = tables.plans
    waiting = store.entries(
        connection, plans.c.database == entry.database, plans.c.state.in_(tables.UNSETTLED)
    )
    if waiting and (now or entry.state in tables.UNSETTLED):
        other = waiting[0]
        raise RehearsalError(
            refusal_code("applying"),
            f"The application of plan {other.id} to {other.source} was interrupted and is not settled.",
            NextStep("recover_first"),
        )
    if entry.successor:
        raise RehearsalError(
            refusal_code("superseded"),
            f"Plan {entry.id} is superseded. Review plan {entry.successor} instead.",
        )
    if (status := readiness(body)) != "ready":
        raise RehearsalError(
            refusal_code(status),
            f"Plan {entry.id} is {status}, and only a ready plan can be applied.",
            NextStep("review", plan=entry.id),
        )
    changes = reasons(context, connection, entry, body)
    if changes or entry.state:
        raise stale_error(entry, changes)


def require_here(context: Context, entry: PlanRow) -> None:
    """Refuse a plan in a shared ledger whose file or rules only another machine has."""
    if context.ledger.role is not None and (source := store.source_of(context.sources(), entry)):
        source.require_here()
        if entry.kind == "merge":
            context.ruleset(source)


def require_on_record(context: Context, entry: PlanRow) -> None:
    """Refuse to commit an application unless the ledger still holds what recovering and undoing it would need."""
    with context.ledger.read_from_storage() as connection:
        found = store.entries(connection, tables.plans.c.id == entry.id, tables.plans.c.state == "applying")
        if not found:
            raise RehearsalError(
                "ledger_unavailable",
                f"The ledger {context.ledger.location} was replaced while plan {entry.id} was being applied, so "
                "nothing was written. Put it back if you can, and then start this program again.",
            )
        store.body_text(connection, found[0])


def stale_error(entry: PlanRow, reasons: Sequence[str]) -> RehearsalError:
    return RehearsalError(
        refusal_code("stale"),
        f"Plan {entry.id} is stale, and nothing was written. {' '.join(reasons)}",
        NextStep("refresh_stale", plan=entry.id),
    )


def require_revisable(entry: PlanRow) -> None:
    """Refuse a plan that has been approved or discarded, or has a successor."""
    if entry.state == "discarded":
        raise RehearsalError("plan_closed", f"Plan {entry.id} was discarded. Propose a new one.")
    if entry.state in tables.WRITTEN:
        cause = f"Plan {entry.id} is {entry.state}, so it cannot be revised."
        if entry.state in tables.UNSETTLED:
            raise RehearsalError("plan_closed", cause, NextStep("recover"))
        raise RehearsalError("plan_closed", f"{cause} Undo it, or propose a new one.")
    if entry.successor:
        raise RehearsalError(
            "superseded", f"Plan {entry.id} is superseded. Go on with plan {entry.successor}."
        )


def require_undoable(entry: PlanRow) -> None:
    """Refuse anything but an applied plan of merges."""
    if entry.kind == "undo":
        raise RehearsalError(
            "not_undoable", f"Plan {entry.id} is itself an undo. Propose the merges again instead."
        )
    if entry.state == "undone":
        raise RehearsalError("not_undoable", f"Plan {entry.id} has been undone already.")
    if entry.state in tables.UNSETTLED:
        raise RehearsalError("not_undoable", f"Plan {entry.id} is not settled.", NextStep("recover_first"))
    if entry.state != "applied":
        raise RehearsalError(
            "not_undoable", f"Plan {entry.id} was never applied, so there is nothing to undo."
        )


# Changing it


def record_new(
    context: Context,
    connection: sa.Connection,
    actor: Actor,
    source: SourceConfig,
    body: PlanBody,
    token: str | None,
    parent: PlanRow | None = None,
) -> PlanRow:
    """Store a plan that has just been rehearsed. It supersedes `parent`."""
    added = store.add(context, connection, actor, source, body, readiness(body), token, parent)
    if parent:
        store.update(connection, parent, successor=added.id)
    return added


def recheck(context: Context, entry: PlanRow, body: PlanBody) -> PlanRow:
    """Compare a plan that could still be applied with its source, and mark it stale if that has changed."""
    if not entry.open or readiness(body) not in ("ready", "needs_review"):
        return entry
    changes: list[str] = []
    # A source that cannot be read now is no reason to withhold the plan. Applying it will say so.
    with suppress(RehearsalError):
        if changes := _changes(context, entry, body):
            mark_stale(context, context.actor(), entry, changes)
    entry = store.find(context, entry.id)
    if changes and entry.open:
        # Whoever may only read the ledger, as an auditor, is told all the same.
        return entry._replace(state="stale", reasons=json.dumps(changes))
    return entry


def _changes(context: Context, entry: PlanRow, body: PlanBody) -> list[str]:
    """What has changed in the source. If nothing has, the plan notes that, to spare the next comparison."""
    source = store.source(context, entry)
    database = source.database()
    token = database.change_token()
    if source.identity != body.setup.identity or (token is not None and token == entry.token):
        return []
    with database.read() as session:
        changes = stale.in_source(body, Reader(session))
    if not changes and token is not None:
        with context.ledger.write() as connection:
            store.update(connection, entry, token=token)
    return changes


def mark_stale(context: Context, actor: Actor, entry: PlanRow, reasons: list[str]) -> None:
    with context.ledger.write() as connection:
        # If it is being applied meanwhile, the change was its own.
        if store.entry(connection, entry.id).open:
            store.update(connection, entry, state="stale", reasons=reasons)
            audit.record(connection, "stale", actor, **entry.about)


def mark_discarded(
    connection: sa.Connection, actor: Actor, entry: PlanRow, body: PlanBody, reason: str
) -> PlanRow:
    require_revisable(store.entry(connection, entry.id))
    audit.record(connection, "discarded", actor, **entry.about, customers=body.customers, reason=reason)
    return store.update(connection, entry, state="discarded", reasons=None)


def mark_redacted(connection: sa.Connection, entry: PlanRow, seal: str) -> None:
    """Record the hash of a body that erasure rewrote. That is not what was reviewed, so an open plan turns stale."""
    store.update(connection, entry, seal=seal)
    if entry.state is None:
        store.update(
            connection, entry, state="stale", reasons=["A reason in it named a customer who was erased."]
        )


def mark_applying(
    context: Context, actor: Actor, entry: PlanRow, body: PlanBody, drift: Drift, reason: str | None
) -> None:
    """Record the approval before the first write to the source, so that no crash can hide an application."""
    with context.ledger.write() as connection:
        require_applicable(context, connection, store.entry(connection, entry.id), body, entry.digest)
        needed = approvals.require_enough(connection, actor, entry, body)
        quorum: dict[str, Any] = {"approvals_needed": needed} if needed > 1 else {}
        store.update(connection, entry, state="applying", approved_by=actor.name)
        if drift:
            connection.execute(tables.drifts.insert().values(plan=entry.id, rows=digests.canonical(drift)))
        audit.record(
            connection, "approved", actor, **entry.about, customers=body.customers, reason=reason,
            decisions_without_terminal=sum(not decision.terminal for decision in body.decisions), **quorum,
        )  # fmt: skip


def mark_applied(
    connection: sa.Connection,
    actor: Actor,
    entry: PlanRow,
    body: PlanBody,
    lock_seconds: float | None,
    logged: dict[str, int] | None = None,
) -> Receipt:
    """Record the receipt, and what the plan did to keys. A recovered application has no `lock_seconds`."""
    by = store.entry(connection, entry.id).approved_by or ""
    applier = person_key(by) if actor.role is None else by
    receipt = Receipt(
        plan=entry.id,
        digest=entry.digest,
        source=entry.source,
        by=by,
        applied_at=audit.now(),
        merges=len(body.merging),
        claims=len(body.claiming),
        tables=tuple(body.tables),
        lock_seconds=None if lock_seconds is None else round(lock_seconds, 6),
        recovered=lock_seconds is None,
        also_approved_by=tuple(
            approval.by for key, approval in approvals.given(connection, entry).items() if key != applier
        ),
        logged=logged or {},
        afterwards=body.afterwards,
    )
    store.update(connection, entry, state="applied", reasons=None, receipt=receipt.model_dump_json())
    customers = [*body.customers, *_new_keys(body).values()]
    claims: dict[str, Any] = {"claims": receipt.claims} if receipt.claims else {}
    audit.record(
        connection, "applied", actor, **entry.about, customers=customers, kind=body.kind,
        reverses=body.reverses, merges=receipt.merges, tables=[table.model_dump() for table in body.tables],
        lock_seconds=receipt.lock_seconds, recovered=receipt.recovered, **claims,
    )  # fmt: skip
    if body.reverses is None:
        key_map.record_merges(connection, body.database, entry.id, _moves(body))
        return receipt
    original = store.entry(connection, body.reverses)
    key_map.record_undo(connection, entry.id, original.id, body.customers, _new_keys(body))
    _mark_other_undos_stale(connection, actor, original)
    if key_map.is_undone(connection, original.id):
        store.update(connection, original, state="undone")
        restored = key_map.customers(connection, original.id)
        audit.record(connection, "undone", actor, **original.about, customers=restored, undo=entry.id)
    return receipt


def mark_not_applied(connection: sa.Connection, actor: Actor, entry: PlanRow) -> None:
    """Reopen a plan whose application wrote nothing."""
    store.update(connection, entry, state=None, reasons=None, approved_by=None, token=None)
    connection.execute(tables.drifts.delete().where(tables.drifts.c.plan == entry.id))
    audit.record(connection, "rolled_back", actor, **entry.about)


def mark_uncertain(
    connection: sa.Connection, actor: Actor, entry: PlanRow, body: PlanBody, rows: list[str]
) -> None:
    """Leave an interrupted application for a person to settle. `rows` describes what was found."""
    store.update(connection, entry, state="uncertain", reasons=rows)
    if entry.state != "uncertain":
        audit.record(connection, "uncertain", actor, **entry.about, customers=body.customers)


def _mark_other_undos_stale(connection: sa.Connection, actor: Actor, original: PlanRow) -> None:
    """Close the open undos that would reverse a merge a second time, so that no list offers them."""
    plans, undone = tables.plans, key_map.undone(connection, original.id)
    is_open = (plans.c.state.is_(None), plans.c.successor.is_(None))
    for other in store.entries(connection, plans.c.reverses == original.id, *is_open):
        # A damaged plan is refused wherever it is read, and must not keep this receipt from being written.
        with suppress(RehearsalError):
            merges = PlanBody.parse(store.body_text(connection, other)).merges
            if done := [merge.keep for merge in merges if merge.keep in undone]:
                store.update(connection, other, state="stale", reasons=[stale.undone_already(done)])
                audit.record(connection, "stale", actor, **other.about)


def _moves(body: PlanBody) -> list[tuple[Person, Person]]:
    """Each customer of the merges: who they were, and who they are now.

    An unchanged customer is left out, except that of a claim alone, which could otherwise not be marked as undone.
    """
    return [
        (Person(key, body.detail_hashes[key]), Person(merge.keep, merge.detail_hashes))
        for merge in body.merges
        for key in merge.customers
        if key != merge.keep or not merge.remove or body.detail_hashes[key] != merge.detail_hashes
    ]


def _new_keys(body: PlanBody) -> dict[Key, Key]:
    """The customers whom an undo restored under another key, by their old one."""
    customers = body.mapping.customers
    return {
        cells.as_key(rekey.old): cells.as_key(rekey.new)
        for rekey in body.rekeyed
        if (rekey.table, rekey.column) == (customers.table, customers.key)
    }
