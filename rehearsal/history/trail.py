"""The audit trail by plan, and the table of approvals that an auditor asks for."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID

import sqlalchemy as sa

from rehearsal.errors import NextStep, RehearsalError
from rehearsal.history import export
from rehearsal.ledger import audit, tables
from rehearsal.models import Decision, Event, Key, Receipt
from rehearsal.plans import store
from rehearsal.plans.body import PlanBody
from rehearsal.registry.context import Context
from rehearsal.rules.conflicts import decided_about
from rehearsal.runtime.actor import person_key

_COLUMNS = (
    "source", "plan", "keep", "remove", "proposed_by", "proposed_through", "proposed_at", "proposal_reason",
    "decided_by", "decisions", "approved_by", "approver_account", "approved_through", "approved_at_terminal",
    "approval_reason", "applied_at", "digest", "undone_by_plan", "undo_approved_by", "undone_at",
    "approvers", "approvals", "approvals_needed", "names_authenticated", "undo_approvers", "claimed_orders",
)  # fmt: skip


def lineage(context: Context, plan: str) -> list[str]:
    """Return the ids of a plan, its revisions and its undos, from the trail, which outlives a pruned plan."""
    with context.ledger.read() as connection:
        families = audit.families(connection, plan)
        store.require_one(list(families), plan)
        [family] = families.values()
        return audit.family_members(connection, family)


def require_source(context: Context, name: str | None) -> None:
    """Refuse a name that was never connected, which would otherwise read as a clean record."""
    if name is not None:
        with context.ledger.read() as connection:
            known = list(audit.events(connection, source=name, limit=1))
        if not known:
            context.source(name)


def recorded_key(context: Context, source: str | None, typed: Key | None) -> Key | None:
    """Return a customer's key as the trail has it, such as 2 for 02. An auditor need not be able to read the shop."""
    if not isinstance(typed, str):
        return typed
    # The events are read later, where this error would no longer be explained.
    typed.encode()
    usual = _usual_spelling(typed)
    if str(usual) == typed:
        return typed
    with context.ledger.read() as connection:
        if list(audit.events(connection, source=source, customer=typed, limit=1)):
            return typed
        events = list(audit.events(connection, source=source, customer=usual))
    # Where keys are text, "2" is someone other than "02".
    return usual if any(usual in event.customers for event in events) else typed


def _usual_spelling(typed: str) -> Key:
    """Return a number or a UUID as a database gives it, and any other text as it is."""
    with suppress(ValueError):
        return str(UUID(typed.strip()))
    return int(typed) if re.fullmatch(r"\s*[+-]?[0-9]{1,30}\s*", typed) else typed


def approvals(
    context: Context,
    plan: str | None,
    source: str | None,
    customer: Key | None,
    since: datetime | None,
    until: datetime | None,
    format: export.Format,
) -> str:
    """Return a row for each applied merge or claim.

    Who did what comes from the audit chain, and the merges from the plan that has the digest in it. The
    ledger's other rows repeat some of this, but nothing would show that they had been edited.
    """
    require_source(context, source)
    customer = recorded_key(context, source, customer)
    related = None if plan is None else lineage(context, plan)
    rows = []
    with context.ledger.read() as connection:
        chain = _Chain(connection)
        for id, applied in chain.applied.items():
            if applied.details["kind"] != "merge" or source not in (None, applied.source):
                continue
            if related is not None and id not in related:
                continue
            at = chain.applied_at(id)
            if (since and at < audit.timestamp(since)) or (until and at > audit.timestamp(until)):
                continue
            rows += _rows(chain, id, _approved_body(context, connection, id, applied), customer)
    return export.table(_COLUMNS, rows, format)


class _Chain:
    """The events that say who proposed, approved and undid each plan, by the plan's id."""

    def __init__(self, connection: sa.Connection) -> None:
        self.proposed: dict[str, Event] = {}
        self.approved: dict[str, Event] = {}
        self._given: dict[str, list[Event]] = defaultdict(list)
        self.applied: dict[str, Event] = {}
        self.undos: dict[tuple[str, Key], str] = {}
        """For a plan and a customer in it, the plan that undid their merge."""
        names = ("proposed", "revised", "approval_given", "approved", "applied")
        for event in audit.events(connection, names=names):
            plan = event.plan or ""
            if event.event == "proposed":
                self.proposed[plan] = event
            elif event.event == "revised":
                self.proposed[plan] = self.proposed.get(event.details["parent"], event)
            elif event.event == "approval_given":
                self._given[plan].append(event)
            elif event.event == "approved":
                self.approved[plan] = event
            elif plan not in self.approved or plan not in self.proposed:
                raise _damaged(plan)
            else:
                self.applied[plan] = event
                if original := event.details["reverses"]:
                    for key in event.customers:
                        self.undos.setdefault((original, key), plan)
        query = sa.select(tables.plans.c.id, tables.plans.c.receipt).where(
            tables.plans.c.receipt.is_not(None)
        )
        self._receipts = {row.id: row.receipt for row in connection.execute(query)}
        if unrecorded := self._receipts.keys() - self.applied.keys():
            raise _damaged(min(unrecorded))

    def approvals(self, plan: str) -> list[Event]:
        """Return each person's own approval of the digest that was applied, including the applier's."""
        last = self.approved[plan]
        people: dict[str, Event] = {}
        for event in (*self._given[plan], last):
            # A name that was typed before the ledger moved to a server did not count there.
            counted = event.seq <= last.seq and (event.role is None) == (last.role is None)
            if counted and event.digest == last.digest:
                people.setdefault(event.role or person_key(event.by or ""), event)
        return list(people.values())

    def applied_at(self, plan: str) -> str:
        """Return the time on the plan's receipt if the chain bears it out, and otherwise the chain's."""
        sealed = self.applied[plan].at
        with suppress(KeyError, ValueError, TypeError):
            stated = Receipt.model_validate_json(self._receipts[plan]).applied_at
            # The receipt is made just before its event.
            if abs(datetime.fromisoformat(sealed) - datetime.fromisoformat(stated)) < timedelta(seconds=1):
                return stated
        return sealed


def _approved_body(context: Context, connection: sa.Connection, plan: str, applied: Event) -> PlanBody:
    """Return a plan's content, checked against the digest in the chain."""
    return store.body(
        context, connection, store.entry(connection, plan)._replace(digest=applied.digest or "")
    )


def _rows(chain: _Chain, plan: str, body: PlanBody, customer: Key | None) -> list[list[object]]:
    proposed, approved, applied_at = chain.proposed[plan], chain.approved[plan], chain.applied_at(plan)
    keeps = {key: merge.keep for merge in body.proposal for key in merge.customers}
    keeps |= {merge.keep: merge.keep for merge in body.claiming}
    decided: dict[Key | None, list[Decision]] = defaultdict(list)
    for decision in body.decisions:
        for keep in dict.fromkeys(map(keeps.get, decided_about(decision))):
            decided[keep].append(decision)
    given = chain.approvals(plan)
    signatures = [
        [event.by for event in given],
        [f"{event.by} at {event.at}" + (f": {event.reason}" if event.reason else "") for event in given],
        approved.details.get("approvals_needed", 1),
        approved.role is not None,
    ]
    rows = []
    for merge in body.merges:
        if customer is not None and str(customer) not in map(str, merge.customers):
            continue
        decisions, undo = decided[merge.keep], chain.undos.get((plan, merge.keep))
        undone = (undo, chain.approved[undo].by, chain.applied_at(undo)) if undo else (None, None, None)
        rows.append([
            approved.source, plan, merge.keep, merge.remove,
            proposed.by or proposed.account, proposed.face, proposed.at, merge.reason,
            list(dict.fromkeys(decision.by for decision in decisions)),
            [f"{d.conflict} = {d.choice} by {d.by}: {d.reason}" for d in decisions],
            approved.by, approved.account, approved.face, approved.terminal, approved.reason,
            applied_at, approved.digest, *undone,
            *signatures, [event.by for event in chain.approvals(undo)] if undo else [], merge.claimed,
        ])  # fmt: skip
    return rows


def _damaged(plan: str) -> RehearsalError:
    return RehearsalError(
        "audit_damaged",
        f"The audit trail lacks an event of the applied plan {plan}.",
        NextStep("verify_audit"),
    )
