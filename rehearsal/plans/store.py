"""Plans in the ledger: a small entry that changes with the plan's life, and a body that never does."""

import json
import secrets
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from rehearsal import digests
from rehearsal.cells import Row
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.ledger import audit, tables
from rehearsal.models import Status
from rehearsal.plans.body import PlanBody
from rehearsal.registry.context import Context, SourceConfig
from rehearsal.runtime.actor import Actor
from rehearsal.wording import counted, listed

NOTHING = "Changes nothing."
"""The summary of an empty plan."""

Drift = list[tuple[int, Row, Row | None]]
"""Changes whose rows differed, in `keep` columns only, when they were applied: position, before and after."""


class PlanRow(NamedTuple):
    """`summary`, `readiness`, `setup` and the counts repeat the body for lists. Nothing is applied on their word."""

    number: int
    id: str
    database: str
    source: str
    kind: Literal["merge", "undo"]
    digest: str
    family: str
    """The first plan of its line of revisions and undos."""
    created_at: str
    proposed_by: str
    face: str
    summary: str
    readiness: Status
    setup: str
    merges: int
    open_conflicts: int
    parent: str | None
    successor: str | None
    reverses: str | None
    token: str | None
    """The source's token when the plan was last known to be fresh."""
    reasons: str | None
    approved_by: str | None
    receipt: str | None
    seal: str | None
    """The hash of the body once something has been erased from it."""
    state: Status | None

    @property
    def open(self) -> bool:
        return self.state is None and self.successor is None

    @property
    def about(self) -> dict[str, Any]:
        """What every audit event about this plan carries."""
        return {"source": self.source, "plan": self.id, "digest": self.digest}


def entries(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[PlanRow]:
    query = sa.select(tables.plans).where(*conditions).order_by(tables.plans.c.number)
    return [PlanRow(**row) for row in connection.execute(query).mappings()]


def entry(connection: sa.Connection, plan: str) -> PlanRow:
    return only(entries(connection, tables.plan_id_starts_with(plan)), plan)


def only(found: list[PlanRow], typed: str) -> PlanRow:
    require_one([match.id for match in found], typed)
    return found[0]


def require_one(ids: list[str], typed: str) -> None:
    if not ids:
        raise RehearsalError("unknown_plan", f"There is no plan {str(typed)[:80]!r}.", NextStep("list_plans"))
    if len(ids) > 1:
        raise RehearsalError("ambiguous_plan", f"Several plans begin so: {listed(ids)}. Give more of the id.")


def find(context: Context, plan: str) -> PlanRow:
    with context.ledger.read() as connection:
        return entry(connection, plan)


def load(context: Context, plan: str) -> tuple[PlanRow, PlanBody]:
    """The body is hashed on every read, so an edit in the ledger is never acted on."""
    with context.ledger.read() as connection:
        found = entry(connection, plan)
        return found, body(context, connection, found)


def body(context: Context, connection: sa.Connection, found: PlanRow) -> PlanBody:
    text, seal = body_text(connection, found), found.seal or found.digest
    parsed: PlanBody = context.parsed.get(seal) or _cache(context, seal, PlanBody.parse(text))
    if (parsed.database, parsed.kind, parsed.reverses) != (found.database, found.kind, found.reverses):
        raise _edited(found)
    drift = connection.scalar(sa.select(tables.drifts.c.rows).where(tables.drifts.c.plan == found.id))
    return drifted(parsed, digests.restore(drift)) if drift and found.state in tables.WRITTEN else parsed


def body_text(connection: sa.Connection, found: PlanRow) -> str:
    """Return a plan's stored text, if it has the plan's digest.

    A text that erasure has rewritten has its own seal, which counts only for a plan that can no longer be applied.
    """
    text = connection.scalar(sa.select(tables.bodies.c.body).where(tables.bodies.c.plan == found.id))
    seal = (
        found.seal if found.seal and found.state in (*tables.WRITTEN, "stale", "discarded") else found.digest
    )
    if not isinstance(text, str) or digests.sha256(text) != seal or seal != (found.seal or found.digest):
        raise _edited(found)
    return text


def drifted(rehearsed: PlanBody, drift: Drift) -> PlanBody:
    changes = list(rehearsed.writes)
    for n, before, after in drift:
        changes[n] = changes[n]._replace(before=tuple(before), after=tuple(after) if after else None)
    return replace(rehearsed, writes=changes)


def add(
    context: Context,
    connection: sa.Connection,
    actor: Actor,
    source: SourceConfig,
    made: PlanBody,
    readiness: Status,
    token: str | None,
    parent: PlanRow | None = None,
) -> PlanRow:
    text, id = made.text(), secrets.token_hex(6)
    elder = parent or (entry(connection, made.reverses) if made.reverses else None)
    values = {
        "id": id,
        "database": source.id,
        "source": source.name,
        "kind": made.kind,
        "digest": (digest := digests.sha256(text)),
        "family": elder.family if elder else id,
        "created_at": audit.now(),
        "proposed_by": parent.proposed_by if parent else actor.name or actor.account,
        "face": parent.face if parent else actor.face,
        "summary": _summary(made),
        "readiness": readiness,
        "setup": made.setup.digest,
        "merges": len(made.merging),
        "open_conflicts": len(made.conflicts),
        "parent": parent and parent.id,
        "reverses": made.reverses,
        "token": token,
    }
    connection.execute(tables.plans.insert().values(values))
    connection.execute(tables.bodies.insert().values(plan=id, body=text))
    _cache(context, digest, made)
    added = entry(connection, id)
    audit.record(
        connection, "revised" if parent else "proposed", actor, **added.about, customers=made.detail_hashes,
        kind=made.kind, status=readiness, family=added.family, parent=added.parent, reverses=made.reverses,
        merges=added.merges, open_conflicts=added.open_conflicts,
        failed_checks=[check.name for check in made.checks if not check.passed],
    )  # fmt: skip
    return added


def update(connection: sa.Connection, found: PlanRow, **values: object) -> PlanRow:
    if isinstance(values.get("reasons"), list):
        values["reasons"] = json.dumps(values["reasons"])
    connection.execute(tables.plans.update().where(tables.plans.c.id == found.id).values(values))
    return entry(connection, found.id)


def source_of(sources: list[SourceConfig], found: PlanRow) -> SourceConfig | None:
    """A name is never followed to another database."""
    names = [source for source in sources if source.id == found.database]
    return next((source for source in names if source.name == found.source), names[0] if names else None)


def source(context: Context, found: PlanRow) -> SourceConfig:
    if known := source_of(context.sources(), found):
        return known
    raise RehearsalError(
        "unknown_source",
        f"The database of plan {found.id} is no longer connected.",
        NextStep("reconnect"),
    )


def _cache(context: Context, seal: str, parsed: PlanBody) -> PlanBody:
    context.parsed = dict([*list(context.parsed.items())[-1:], (seal, parsed)])
    return parsed


def _edited(found: PlanRow) -> RehearsalError:
    return RehearsalError(
        "plan_edited",
        f"Plan {found.id} does not match its digest, so it was edited or damaged in the ledger. Find out who can "
        "write the ledger, and propose again.",
    )


def _summary(made: PlanBody) -> str:
    return " ".join(filter(None, (_of_merges(made), _of_claims(made)))) or NOTHING


def _of_merges(made: PlanBody) -> str:
    merges = made.merging
    if not merges:
        return ""
    orders = counted(sum(merge.orders_moved for merge in merges), "order")
    removed = sum(len(merge.remove) for merge in merges)
    if made.kind == "undo":
        return f"Restores {counted(removed, 'customer')} and moves {orders} back."
    if not any(merge.reassign for merge in merges):
        return f"Deletes {counted(removed, 'customer')} and moves nothing."
    return f"Merges {removed + len(merges):,} customers into {len(merges):,} and moves {orders}."


def _of_claims(made: PlanBody) -> str:
    claims = made.claiming
    if not claims:
        return ""
    orders = counted(sum(len(claim.claimed) for claim in claims), "guest order")
    customers = counted(len(claims), "customer")
    return (
        f"Takes {orders} back from {customers}." if made.kind == "undo" else f"Gives {orders} to {customers}."
    )
