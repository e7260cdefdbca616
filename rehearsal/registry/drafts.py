"""What a person has chosen or typed in the review app, and not yet submitted.

Each choice is a row of its own, so that two tabs never overwrite each other's unrelated choices. A draft decides
nothing and is not audited. On a shared ledger each role has its own, and a local ledger has one set.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from rehearsal.digests import sha256
from rehearsal.errors import RehearsalError
from rehearsal.ledger import audit, tables
from rehearsal.models import Key
from rehearsal.registry.context import Context

_drafts = tables.drafts


class Place(NamedTuple):
    """One person's drafts on one topic. `database` is empty for those that are about none."""

    person: str
    database: str
    topic: str


class Change(NamedTuple):
    """A draft's new value, or None to delete it, and the customers that it is about."""

    name: str
    value: Any
    customers: Sequence[Key] = ()


def place(context: Context, topic: str, *, source: str | None = None, plan: str | None = None) -> Place:
    """Return where this person's drafts about a source or a plan are. A plan shares them with its revisions."""
    if plan is None:
        return Place(_person(context), context.source(source).id if source else "", topic)
    plans = tables.plans
    with context.ledger.read() as connection:
        query = sa.select(plans.c.database, plans.c.family).where(tables.plan_id_starts_with(plan))
        found = connection.execute(query.limit(2)).all()
    if len(found) != 1:
        raise RehearsalError("unknown_plan", f"There is no plan {plan[:80]!r}.")
    return Place(_person(context), found[0].database, f"{found[0].family} {topic}")


def read(context: Context, where: Place) -> dict[str, Any]:
    """Return the drafts by name, the oldest first."""
    query = sa.select(_drafts.c.name, _drafts.c.value).where(*_at(where)).order_by(_drafts.c.at)
    with context.ledger.read() as connection:
        return {row.name: row.value for row in connection.execute(query)}


def write(context: Context, where: Place, changes: Iterable[Change]) -> None:
    """Make the changes in one transaction, and leave every other draft as it is."""
    # A name can be longer than PostgreSQL indexes.
    latest = {sha256(json.dumps(change.name)): change for change in changes}
    if not latest:
        return
    with context.ledger.write() as connection:
        named = _drafts.delete().where(*_at(where), _drafts.c.name_hash == sa.bindparam("hash"))
        connection.execute(named, [{"hash": name_hash} for name_hash in latest])
        shared = {**where._asdict(), "at": audit.clock(connection)}
        rows = [
            {**shared, **change._asdict(), "name_hash": name_hash}
            for name_hash, change in latest.items()
            if change.value is not None
        ]
        if rows:
            connection.execute(_drafts.insert(), rows)


def version(context: Context) -> str:
    """Return a text that changes whenever one of this person's drafts does."""
    query = sa.select(sa.func.count(), sa.func.max(_drafts.c.at)).where(_drafts.c.person == _person(context))
    with context.ledger.read() as connection:
        return "{} {}".format(*connection.execute(query).one())


def about(connection: sa.Connection, databases: Iterable[str]) -> Sequence[sa.Row[Any]]:
    """Return everyone's drafts about these databases, or about none."""
    return connection.execute(sa.select(_drafts).where(_drafts.c.database.in_([*databases, ""]))).all()


def forget(connection: sa.Connection, rows: Iterable[sa.Row[Any]]) -> None:
    for row in rows:
        same = (column == getattr(row, column.name) for column in _drafts.primary_key)
        connection.execute(_drafts.delete().where(*same))


def _person(context: Context) -> str:
    # A typed name is asked for only at the first decision, and can be changed, so it cannot own anything.
    return context.ledger.role or ""


def _at(where: Place) -> list[sa.ColumnElement[bool]]:
    return [_drafts.c[name] == value for name, value in where._asdict().items()]
