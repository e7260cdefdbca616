"""The audit trail by plan, and the table of approvals that an auditor asks for."""

from collections import defaultdict
from datetime import datetime

from rehearsal.history import export
from rehearsal.ledger import audit, tables
from rehearsal.models import Decision, Key, Receipt
from rehearsal.plans import store
from rehearsal.plans.store import PlanRow
from rehearsal.registry import key_map
from rehearsal.registry.context import Context

_COLUMNS = (
    "source", "plan", "keep", "remove", "proposed_by", "proposed_through", "proposed_at", "proposal_reason",
    "decided_by", "decisions", "approved_by", "approver_account", "approved_through", "approved_at_terminal",
    "approval_reason", "applied_at", "digest", "undone_by_plan", "undo_approved_by", "undone_at",
)  # fmt: skip


def lineage(context: Context, plan: str) -> list[str]:
    """A plan with its revisions and undos. Read from the trail, which outlives a pruned plan."""
    with context.ledger.read() as connection:
        families = audit.families(connection, plan)
        store.require_one(list(families), plan)
        [family] = families.values()
        return audit.family_members(connection, family)


def require_source(context: Context, name: str | None) -> None:
    """A misspelt name must not read as a clean record. A name that was removed since still has one."""
    if name is not None:
        with context.ledger.read() as connection:
            known = list(audit.events(connection, source=name, limit=1))
        if not known:
            context.source(name)


def approvals(
    context: Context,
    plan: str | None,
    source: str | None,
    customer: Key | None,
    since: datetime | None,
    until: datetime | None,
    format: export.Format,
) -> str:
    require_source(context, source)
    related = None if plan is None else lineage(context, plan)
    with context.ledger.read() as connection:
        entries = store.entries(connection, tables.plans.c.receipt.is_not(None))
    receipts = {entry.id: Receipt.model_validate_json(entry.receipt or "") for entry in entries}
    rows = []
    for entry in entries:
        at = receipts[entry.id].applied_at
        timely = (not since or at >= audit.timestamp(since)) and (not until or at <= audit.timestamp(until))
        if (
            entry.kind == "merge"
            and timely
            and source in (None, entry.source)
            and entry.id in (related or receipts)
        ):
            rows += _rows(context, entry, receipts, customer)
    return export.table(_COLUMNS, rows, format)


def _rows(
    context: Context, entry: PlanRow, receipts: dict[str, Receipt], customer: Key | None
) -> list[list[object]]:
    with context.ledger.read() as connection:
        body, undone = store.body(context, connection, entry), key_map.undone(connection, entry.id)
        events = list(audit.events(connection, plans=[entry.family, entry.id]))
    approval = next((event for event in reversed(events) if event.event == "approved"), None)
    approver = [getattr(approval, name, None) for name in ("account", "face", "terminal", "reason")]
    keeps = {key: merge.keep for merge in body.proposal for key in merge.customers}
    decided: dict[Key | None, list[Decision]] = defaultdict(list)
    for decision in body.decisions:
        for keep in dict.fromkeys(map(keeps.get, decision.customers)):
            decided[keep].append(decision)
    rows = []
    for merge in body.merges:
        if customer is None or str(customer) in map(str, merge.customers):
            decisions, undo = decided[merge.keep], receipts.get(undone.get(merge.keep, ""))
            rows.append([
                entry.source, entry.id, merge.keep, merge.remove, entry.proposed_by, entry.face,
                events[0].at if events else entry.created_at, merge.reason,
                list(dict.fromkeys(decision.by for decision in decisions)),
                [f"{d.conflict} = {d.choice} by {d.by}: {d.reason}" for d in decisions],
                receipts[entry.id].by, *approver, receipts[entry.id].applied_at, entry.digest,
                undo and undo.plan, undo and undo.by, undo and undo.applied_at,
            ])  # fmt: skip
    return rows
