"""Plans as callers see them."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from rehearsal import cells
from rehearsal.actor import Actor
from rehearsal.errors import RehearsalError
from rehearsal.ledger import tables
from rehearsal.models import (
    Conflict,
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
from rehearsal.paging import paged
from rehearsal.plans import rows, stale, store
from rehearsal.plans.body import PlanBody
from rehearsal.plans.store import PlanRow
from rehearsal.registry import key_map
from rehearsal.registry.context import Context
from rehearsal.sources.reader import Reader


def summary(entry: PlanRow, status: Status) -> PlanSummary:
    return PlanSummary.model_validate(
        {name: getattr(entry, name, status) for name in PlanSummary.model_fields}
    )


def current(context: Context, plan: str) -> Plan:
    entry, body = store.load(context, plan)
    if entry.open and body.readiness in ("ready", "needs_review"):
        # A source that cannot be read now is no reason to withhold the plan. `apply` will say so.
        with suppress(RehearsalError):
            _compare(context, entry, body)
        entry = store.find(context, entry.id)
    return view(context, entry, body)


def view(context: Context, entry: PlanRow, body: PlanBody) -> Plan:
    with context.ledger.read() as connection:
        reasons = (
            stale.in_ledger(context, connection, entry, body)
            if entry.open
            else json.loads(entry.reasons or "[]")
        )
        undos = key_map.undone(connection, entry.id).values()
    body = _masked(context, entry, body)
    return Plan(
        **dict(summary(entry, _status(entry, "stale" if reasons else body.readiness))),
        scope=body.setup["scope"],
        rules=tuple(body.setup["rules"]),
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
    )


def merges(context: Context, plan: str, offset: int, limit: int) -> Page[MergeInfo]:
    entry, body = store.load(context, plan)
    with context.ledger.read() as connection:
        undone = key_map.undone(connection, entry.id)
    blocked = {key for check in body.checks for key in check.merges}
    asked = Counter(
        keep
        for conflict in body.conflicts
        for keep in (
            {body.merge_of(k).keep for k in conflict.customers}
            if conflict.merge is None
            else [conflict.merge]
        )
    )
    return paged(
        body.merges,
        offset,
        limit,
        lambda merge: MergeInfo(
            **{name: value for name, value in merge._asdict().items() if name in MergeInfo.model_fields},
            open_conflicts=asked[merge.keep],
            blocked=merge.keep in blocked,
            undone=merge.keep in undone,
        ),
    )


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
    body = _masked(context, *store.load(context, plan))
    found = body.changes
    if table is not None:
        found = [change for change in found if change.table.casefold() == table.casefold()]
    if merge is not None:
        keep = body.merge_of(merge).keep
        found = [change for change in found if keep in change.merges]
    return paged(
        found, offset, limit, lambda change: rows.view(body.shapes[change.table], change, whole=whole)
    )


def discarded(
    context: Context, plan: str, offset: int, limit: int, *, whole: bool = False
) -> Page[Discarded]:
    body = _masked(context, *store.load(context, plan))
    found = list(rows.losses(body.shapes, body.changes)) if body.kind == "merge" else []
    return paged(
        found, offset, limit, lambda loss: rows.discarded(body.shapes[loss[0].table], loss, whole=whole)
    )


def _status(entry: PlanRow, otherwise: Status) -> Status:
    if entry.successor and entry.state not in tables.WRITTEN:
        return "superseded"
    return entry.state if entry.state in (*tables.WRITTEN, "stale") and entry.state else otherwise


def _compare(context: Context, entry: PlanRow, body: PlanBody) -> None:
    source = store.source(context, entry)
    database = source.database()
    token = database.change_token()
    if source.identity != body.setup["identity"] or (token is not None and token == entry.token):
        return
    with database.read() as session:
        reasons = stale.in_source(body, Reader(session))
    if reasons:
        stale.mark(context, Actor.here(context.face), entry, reasons)
    elif token is not None:
        with context.ledger.write() as connection:
            store.update(connection, entry, token=token)


def _masked(context: Context, entry: PlanRow, body: PlanBody) -> PlanBody:
    """A column that the mapping has made secret since is hidden in older plans too."""
    source = store.source_of(context.sources(), entry)
    new = set(source.mapping.customers.secret if source else ()) - set(body.mapping.customers.secret)
    if not new:
        return body
    customers = body.mapping.customers.table or ""

    def secret(table: str, column: str) -> bool:
        return (column if table == customers else f"{table}.{column}") in new

    def hidden(conflict: Conflict) -> Conflict:
        sides = tuple(
            side.model_copy(
                update={
                    "values": side.values | {n: cells.MASK for n in side.values if secret(conflict.table, n)}
                }
            )
            for side in conflict.sides
        )
        return conflict.model_copy(update={"sides": sides})

    blank = {"before": cells.MASK, "after": cells.MASK}
    return replace(
        body,
        shapes={
            name: shape._replace(secret=(*shape.secret, *(n for n in shape.names if secret(name, n))))
            for name, shape in body.shapes.items()
        },
        questions=[question._replace(conflict=hidden(question.conflict)) for question in body.questions],
        takes=[
            take.model_copy(update=blank if secret(customers, take.column) else {}) for take in body.takes
        ],
    )
