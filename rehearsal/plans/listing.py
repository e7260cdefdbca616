"""Listing plans. The ledger filters, counts and pages them, so only the plans shown are read."""

from collections.abc import Sequence

import sqlalchemy as sa

from rehearsal.ledger import tables
from rehearsal.models import Page, PlanSummary, Status
from rehearsal.paging import check_page
from rehearsal.plans import approvals, stale
from rehearsal.registry.context import Context, SourceConfig

_plans = tables.plans
_STORED = (*tables.WRITTEN, "discarded")
_OPEN = ("ready", "needs_review", "blocked", "empty")


def plans(
    context: Context,
    name: str | None,
    wanted: Sequence[Status] | None,
    offset: int,
    limit: int,
    without: Sequence[str] = (),
) -> Page[PlanSummary]:
    """Return a page of plans, newest first: all, or those of one source or with one of these statuses."""
    sources, conditions = context.sources(), []
    if name is not None:
        database = context.source(name).id
        sources = [source for source in sources if source.id == database]
        conditions.append(_plans.c.database == database)
    if without:
        conditions.append(_plans.c.id.not_in(without))
    check_page(offset, limit)
    setup = _current_setup(context, sources)
    status = _status(setup)
    if wanted is not None and set(wanted) <= set(_STORED):
        # These statuses are stored as they are, so the index finds them.
        conditions.append(_plans.c.state.in_(wanted))
    elif wanted is not None and set(wanted) <= set(_OPEN):
        # This says what `status` would, in terms that an index can serve.
        conditions += [_plans.c.state.is_(None), _plans.c.successor.is_(None), _plans.c.readiness.in_(wanted)]
        conditions.append(_plans.c.setup == setup)
    elif wanted is not None:
        conditions.append(status.in_(wanted))
    stored = [_plans.c[field] for field in PlanSummary.model_fields if field != "status"]
    page = sa.select(*stored, status.label("status")).where(*conditions).order_by(_plans.c.number.desc())
    if offset:
        # Skipping numbers alone can be done in an index.
        first = page.with_only_columns(_plans.c.number).offset(offset).limit(1).correlate(None)
        page = page.where(_plans.c.number <= first.scalar_subquery())
    count = sa.select(sa.func.count()).select_from(_plans).where(*conditions)
    with context.ledger.read() as connection:
        rows = connection.execute(page.limit(limit)).mappings().all()
        total = connection.execute(count).scalar_one()
    return Page(items=tuple(PlanSummary(**row) for row in rows), total=total, offset=offset)


def waiting(context: Context, by: str | None, name: str | None, offset: int, limit: int) -> Page[PlanSummary]:
    """Return a page of the plans that this person can decide, approve or apply."""
    with context.ledger.read() as connection:
        done = approvals.waiting_for_others(connection, context.actor(by))
    return plans(context, name, ("ready", "needs_review"), offset, limit, without=done)


def _status(setup: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    """Build the SQL for a plan's status, as far as its row and the sources' settings tell."""
    return sa.case(
        (_plans.c.state.in_(_STORED), _plans.c.state),
        (_plans.c.successor.is_not(None), "superseded"),
        (_plans.c.state == "stale", "stale"),
        (_plans.c.setup == setup, _plans.c.readiness),
        else_="stale",
    )


def _current_setup(context: Context, sources: Sequence[SourceConfig]) -> sa.ColumnElement[str]:
    """Build the SQL for the digest of the setup that a plan would be rehearsed with now.

    As in `store.source_of`, a plan follows its own source, or else the first name that its database still has.
    """
    by_name, by_database = [], []
    for source in sources:
        for kind in ("merge", "undo"):
            now = stale.setup_now(context, source, kind)
            setup = now.digest if now else _plans.c.setup
            same_database = sa.and_(_plans.c.database == source.id, _plans.c.kind == kind)
            by_name.append((same_database & (_plans.c.source == source.name), setup))
            by_database.append((same_database, setup))
    return sa.case(*by_name, *by_database) if sources else sa.literal("")
