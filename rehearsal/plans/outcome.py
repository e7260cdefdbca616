"""Recording how an application ended, and the lock that says it has not ended yet."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from rehearsal import cells
from rehearsal.actor import Actor
from rehearsal.ledger import audit, tables
from rehearsal.models import Receipt
from rehearsal.plans import store
from rehearsal.plans.body import PlanBody
from rehearsal.plans.store import PlanRow
from rehearsal.registry import key_map
from rehearsal.registry.context import Context
from rehearsal.rules.details import Person


@contextmanager
def turn(context: Context, entry: PlanRow, seconds: float) -> Iterator[bool]:
    """Whether this caller holds the database's lock in the workspace, which the OS frees when a process dies.

    The source's own lock cannot say that an application is running: it ends before the receipt is written.
    """
    with context.ledger.lock(entry.database, seconds) as taken:
        yield taken


def applied(
    connection: sa.Connection,
    actor: Actor,
    entry: PlanRow,
    body: PlanBody,
    lock_seconds: float | None,
) -> Receipt:
    """With no `lock_seconds`, the application is being settled after the fact."""
    receipt = Receipt(
        plan=entry.id,
        digest=entry.digest,
        source=entry.source,
        by=store.entry(connection, entry.id).approved_by or "",
        applied_at=audit.now(),
        merges=len(body.merges),
        tables=tuple(body.tables),
        lock_seconds=lock_seconds and round(lock_seconds, 6),
        recovered=lock_seconds is None,
    )
    store.update(connection, entry, state="applied", reasons=None, receipt=receipt.model_dump_json())
    _record_keys(connection, entry.id, body)
    audit.record(
        connection, "applied", actor, **entry.about, customers=body.customers, kind=body.kind,
        reverses=body.reverses, merges=receipt.merges, tables=[table.model_dump() for table in body.tables],
        lock_seconds=receipt.lock_seconds, recovered=receipt.recovered,
    )  # fmt: skip
    if body.reverses:
        original = store.entry(connection, body.reverses)
        if len(key_map.undone(connection, original.id)) == original.merges:
            store.update(connection, original, state="undone")
            audit.record(connection, "undone", actor, **original.about, undo=entry.id)
    return receipt


def not_applied(connection: sa.Connection, actor: Actor, entry: PlanRow) -> None:
    store.update(connection, entry, state=None, reasons=None, approved_by=None, token=None)
    connection.execute(tables.drifts.delete().where(tables.drifts.c.plan == entry.id))
    audit.record(connection, "rolled_back", actor, **entry.about)


def _record_keys(connection: sa.Connection, plan: str, body: PlanBody) -> None:
    """Note in the key map what an applied plan did to customers' keys."""
    if body.reverses is None:
        moves = [
            (Person(key, body.marks[key]), Person(merge.keep, merge.marks))
            for merge in body.merges
            for key in merge.customers
        ]
        key_map.record_merges(connection, body.database, plan, moves)
        return
    customers = body.mapping.customers
    new_keys = {
        cells.as_key(rekey.old): cells.as_key(rekey.new)
        for rekey in body.rekeyed
        if (rekey.table, rekey.column) == (customers.table, customers.key)
    }
    key_map.record_undo(connection, plan, body.reverses, body.customers, new_keys)
