"""Who has approved a plan. An approval names one plan and its digest, so a revision starts with none."""

import sqlalchemy as sa

from rehearsal.errors import NextStep, RehearsalError
from rehearsal.ledger import audit, tables
from rehearsal.models import Approval
from rehearsal.plans.body import PlanBody
from rehearsal.plans.store import PlanRow
from rehearsal.registry import quorum
from rehearsal.runtime.actor import Actor
from rehearsal.wording import counted, listed

_approvals, _plans = tables.approvals, tables.plans
_GIVEN = (
    sa.select(_approvals)
    .filter_by(plan=sa.bindparam("plan"), digest=sa.bindparam("digest"))
    .order_by(_approvals.c.at)
)


def given(connection: sa.Connection, entry: PlanRow) -> dict[str, Approval]:
    """Return a plan's approvals, oldest first, by each person's `Actor.key`."""
    # Only a role has a label beside it.
    return {
        row.person: Approval(by=row.name, label=row.label, at=row.at, authenticated=row.label is not None)
        for row in connection.execute(_GIVEN, {"plan": entry.id, "digest": entry.digest})
    }


def add(connection: sa.Connection, actor: Actor, entry: PlanRow, body: PlanBody, reason: str | None) -> None:
    """Record a person's approval, unless they have given it already."""
    if actor.key in given(connection, entry):
        return
    row = {"plan": entry.id, "digest": entry.digest, "person": actor.key, "name": actor.shown}
    connection.execute(_approvals.insert().values(**row, label=actor.label, at=audit.now()))
    audit.record(connection, "approval_given", actor, **entry.about, customers=body.customers, reason=reason)


def require_enough(connection: sa.Connection, actor: Actor, entry: PlanRow, body: PlanBody) -> int:
    """Refuse unless enough people have approved, counting the one who applies. Returns how many are needed."""
    needed = quorum.needed(connection, body.setup.identity)
    if needed == 1:
        return needed
    people = {key: approval.by for key, approval in given(connection, entry).items()}
    people.setdefault(actor.key, actor.shown)
    if len(people) < needed:
        raise RehearsalError(
            "approval_needed",
            f"Plan {entry.id} is approved by {listed(people.values())}, and needs "
            f"{counted(needed - len(people), 'more person', 'more people')} to approve it. Nothing was written.",
            NextStep("second_approval", plan=entry.id),
        )
    return needed


def waiting_for_others(connection: sa.Connection, actor: Actor) -> list[str]:
    """List the open plans that this person has approved, and that still lack someone else's approval."""
    databases, quorums = tables.databases, tables.quorums
    if connection.execute(sa.select(quorums).where(quorums.c.approvals > 1).limit(1)).first() is None:
        return []
    query = (
        sa.select(_plans.c.id)
        .join(_approvals, _approvals.c.plan == _plans.c.id)
        .join(databases, databases.c.id == _plans.c.database)
        .join(quorums, quorums.c.identity == databases.c.identity)
        .where(_plans.c.state.is_(None), _plans.c.successor.is_(None))
        .group_by(_plans.c.id, quorums.c.approvals)
        .having(sa.func.count() < quorums.c.approvals)
        .having(sa.func.count().filter(_approvals.c.person == actor.key) > 0)
    )
    return list(connection.scalars(query))
