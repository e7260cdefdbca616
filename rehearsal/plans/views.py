"""Plans as callers see them: public models, with their secrets masked."""

from collections import Counter

from rehearsal.drafting.draft import PlannedMerge
from rehearsal.models import (
    ClaimInfo,
    Discarded,
    Key,
    MergeInfo,
    Page,
    Plan,
    PlanSummary,
    Receipt,
    RowChange,
    Status,
)
from rehearsal.ops.changes import Change, changed
from rehearsal.paging import paged
from rehearsal.plans import approvals, status, store
from rehearsal.plans.body import PlanBody
from rehearsal.plans.later_secrets import with_later_secrets
from rehearsal.plans.losses import Loss, losses
from rehearsal.plans.store import PlanRow
from rehearsal.registry import key_map, quorum
from rehearsal.registry.context import Context
from rehearsal.shop import attributes


def summary(entry: PlanRow, status: Status) -> PlanSummary:
    stored = {name: getattr(entry, name) for name in PlanSummary.model_fields if name != "status"}
    return PlanSummary(**stored, status=status)


def current(context: Context, plan: str) -> Plan:
    """The plan, after comparing it with its source if it is still open."""
    entry, body = store.load(context, plan)
    return view(context, status.recheck(context, entry, body), body)


def view(context: Context, entry: PlanRow, body: PlanBody) -> Plan:
    """The plan as the ledger has it. The source is not read."""
    with context.ledger.read() as connection:
        reasons = status.reasons(context, connection, entry, body)
        undos = key_map.undone(connection, entry.id).values()
        given = approvals.given(connection, entry).values()
        needed = quorum.needed(connection, body.setup.identity)
    body = with_later_secrets(context, entry, body)
    return Plan(
        **dict(summary(entry, status.derive(entry, status.readiness(body), fresh=not reasons))),
        scope=body.setup.scope,
        rules=body.setup.rules,
        checks=tuple(body.checks),
        conflicts=tuple(body.conflicts),
        decisions=tuple(body.decisions),
        takes=tuple(body.takes),
        notes=tuple(body.notes),
        tables=tuple(body.tables),
        before=body.before,
        after=body.after,
        reasons=tuple(reasons),
        receipt=Receipt.model_validate_json(entry.receipt) if entry.receipt else None,
        undos=tuple(dict.fromkeys(undos)),
        erased=entry.seal is not None,
        claims=len(body.claiming),
        approvals=tuple(given),
        approvals_needed=needed,
        names_authenticated=context.ledger.role is not None and all(one.authenticated for one in given),
    )


def merges(context: Context, plan: str, offset: int, limit: int) -> Page[MergeInfo]:
    entry, body = store.load(context, plan)
    with context.ledger.read() as connection:
        undone = key_map.undone(connection, entry.id)
    blocked = {key for check in body.checks for key in check.merges}
    open_conflicts = Counter(keep for conflict in body.conflicts for keep in body.merges_in(conflict))

    def show(merge: PlannedMerge) -> MergeInfo:
        return MergeInfo(
            keep=merge.keep,
            remove=merge.remove,
            label=merge.label,
            reassign=merge.reassign,
            reason=merge.reason,
            orders_moved=merge.orders_moved,
            open_conflicts=open_conflicts[merge.keep],
            blocked=merge.keep in blocked,
            undone=merge.keep in undone,
        )

    return paged(body.merging, offset, limit, show)


def claims(context: Context, plan: str, offset: int, limit: int) -> Page[ClaimInfo]:
    entry, body = store.load(context, plan)
    with context.ledger.read() as connection:
        undone = key_map.undone(connection, entry.id)
    blocked = {key for check in body.checks for key in check.merges}
    open_conflicts = Counter(conflict.merge for conflict in body.conflicts)
    reasons = {order: claim.reason for claim in body.claims if claim.reason for order in claim.orders}

    def show(merge: PlannedMerge) -> ClaimInfo:
        return ClaimInfo(
            customer=merge.keep,
            label=merge.label,
            orders=merge.claimed,
            reason="; ".join(dict.fromkeys(reasons[key] for key in merge.claimed if key in reasons)) or None,
            with_merge=bool(merge.remove),
            open_conflicts=open_conflicts[merge.keep],
            blocked=merge.keep in blocked,
            undone=merge.keep in undone,
        )

    return paged(body.claiming, offset, limit, show)


def changes(
    context: Context,
    plan: str,
    table: str | None,
    merge: Key | None,
    offset: int,
    limit: int,
    *,
    whole: bool = False,
) -> Page[RowChange]:
    """The plan's row changes, or those of one table or merge. Unless `whole`, long values are cut."""
    body = with_later_secrets(context, *store.load(context, plan))
    found = body.writes
    if table is not None:
        found = [change for change in found if change.table.casefold() == table.casefold()]
    if merge is not None:
        keep = body.merge_of(merge).keep
        found = [change for change in found if keep in change.merges]
    return paged(found, offset, limit, lambda change: _row_change(body, change, whole=whole))


def discarded(
    context: Context, plan: str, offset: int, limit: int, *, whole: bool = False
) -> Page[Discarded]:
    """The values that no row holds after the merges. Unless `whole`, long ones are cut."""
    body = with_later_secrets(context, *store.load(context, plan))
    found = list(losses(body.stored_tables, body.writes)) if body.kind == "merge" else []
    return paged(found, offset, limit, lambda loss: _discarded(body, loss, whole=whole))


def _row_change(body: PlanBody, change: Change, *, whole: bool) -> RowChange:
    masker, before, after = body.stored_tables[change.table].masker, change.before, change.after
    written = changed(masker.names, before, after) if before and after else ()
    stamped = dict.fromkeys(body.set_by_effects(change.table))
    if not body.setup.effects:
        # Unlike a trigger, ON UPDATE leaves a column that is written.
        stamped = {name: None for name in stamped if name not in written}
    return RowChange(
        table=change.table,
        action=change.action,
        row=masker.label(change.row),
        before=masker.shown(before, whole=whole) if before else None,
        after=masker.shown(after, whole=whole) if after else None,
        changed=written,
        stamped=tuple(stamped) if written or (after and body.setup.effects) else (),
        merges=change.merges,
        note=change.note,
    )


def _discarded(body: PlanBody, loss: Loss, *, whole: bool) -> Discarded:
    change = loss.change
    stored = body.stored_tables[change.table]
    masker, key = stored.masker.for_row(change.row), stored.attribute_key(change.row)
    column = masker.names[loss.position]
    return Discarded(
        merge=change.merges[0] if change.merges else "",
        table=change.table,
        row=masker.label(change.row),
        column=column if key is None else attributes.written(change.table, key),
        value=masker.value(column, loss.value, whole=whole),
        instead=masker.value(column, loss.instead, whole=whole),
    )
