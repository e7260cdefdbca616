"""Deleting old plans that were never applied, and old drafts."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from rehearsal.errors import RehearsalError
from rehearsal.ledger import audit, tables
from rehearsal.plans import store
from rehearsal.registry.context import Context
from rehearsal.runtime.actor import Actor


def prune(context: Context, actor: Actor, older_than: timedelta) -> int:
    """Delete the unapplied plans and the drafts of at least this age, and return how many plans. Their events stay."""
    if not 0 <= older_than.days <= 100 * 366:
        raise RehearsalError("invalid_age", "Give the age as a timedelta of up to 100 years.")
    plans = tables.plans
    cutoff = audit.timestamp(datetime.now(UTC) - older_than)
    old = plans.c.created_at <= cutoff
    unapplied = sa.func.coalesce(plans.c.state, "").not_in(tables.WRITTEN)
    with context.ledger.write() as connection:
        connection.execute(tables.drafts.delete().where(tables.drafts.c.at <= cutoff))
        if ids := [entry.id for entry in store.entries(connection, old, unapplied)]:
            connection.execute(plans.delete().where(old, unapplied))
            audit.record(connection, "pruned", actor, plans=ids)
    return len(ids)
