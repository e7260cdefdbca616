"""The audit trail: events in a hash chain, with free text held beside it so that it can be erased."""

import json
import secrets
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from rehearsal.digests import canonical, sha256
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.ledger import sql, tables
from rehearsal.ledger.base import PENDING_EVENTS
from rehearsal.models import Event, Verdict
from rehearsal.runtime.actor import Actor

FORMAT = 1
_GENESIS = "0" * 64

_events = tables.audit_events


def now() -> str:
    return timestamp(datetime.now(UTC))


def clock(connection: sa.Connection) -> str:
    """Return the time, on a shared ledger by its server: the team's machines may disagree with one another."""
    if connection.dialect.name == "sqlite":
        return now()
    return timestamp(connection.execute(sa.select(sa.func.clock_timestamp())).scalar_one())


def timestamp(moment: datetime) -> str:
    """Format a moment as UTC text that sorts as time does. A naive moment is local time."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def record(
    connection: sa.Connection,
    event: str,
    actor: Actor,
    *,
    source: str | None = None,
    plan: str | None = None,
    digest: str | None = None,
    customers: Iterable[int | str] = (),
    reason: str | None = None,
    **details: object,
) -> None:
    """Append an event in the caller's write transaction.

    `details` can never be erased, so they hold only keys, codes, counts and settings. `reason` is free text:
    the chain holds its salted hash, and the log gets none of it.
    """
    last = connection.scalar(sa.select(_events.c.hash).order_by(_events.c.seq.desc()).limit(1))
    seq = highest_seq(connection) + 1
    salt = secrets.token_hex(16) if reason else None
    fields = {
        "format": FORMAT,
        "seq": seq,
        "at": clock(connection),
        "by": actor.name,
        "account": actor.account,
        "face": actor.face,
        "terminal": actor.terminal,
        "source": source,
        "plan": plan,
        "digest": digest,
        "customers": list(customers),
        "details": details,
        "reason_hash": sha256(f"{salt}{reason}") if reason else None,
        "previous": last or _GENESIS,
    }
    if actor.role is not None:
        fields |= {"role": actor.role, "label": actor.label}
    body = canonical({**fields, "event": event})
    seal = sha256(body)
    connection.execute(
        _events.insert().values(seq=seq, body=body, hash=seal, reason=reason or None, salt=salt)
    )
    connection.info[PENDING_EVENTS].append((event, {**fields, "hash": seal}))


def events(
    connection: sa.Connection,
    *,
    names: Collection[str] | None = None,
    plans: Collection[str] | None = None,
    source: str | None = None,
    customer: int | str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    offset: int = 0,
    limit: int | None = None,
    newest_first: bool = False,
) -> Iterator[Event]:
    """Yield the events that pass every filter given. `names` are those of events, such as `applied`."""
    order: list[sa.ColumnElement[Any]] = [_events.c.seq]
    if plans is not None or customer is not None:
        order = [sql.SortedAfterFiltering(_events.c.seq)]
    elif (since or until) and connection.dialect.name == "postgresql":
        # One clock stamps these events in turn, so the index of their times has them in the chain's order.
        order = [_field("at"), _events.c.seq]
    query = sa.select(_events).order_by(*(key.desc() if newest_first else key for key in order))
    if names is not None:
        query = query.where(_field("event").in_(names))
    if plans is not None:
        query = query.where(_field("plan").in_(plans))
    if source is not None:
        query = query.where(_field("source") == source)
    if customer is not None:
        query = query.where(sql.JsonListHas(_events.c.body, "customers", str(customer)))
    if since is not None:
        query = query.where(_field("at") >= timestamp(since))
    if until is not None:
        query = query.where(_field("at") <= timestamp(until))
    if offset and query.whereclause is None:
        # Events are numbered without gaps, so a distant page is found without counting up to it.
        newest = connection.scalar(sa.select(sa.func.max(_events.c.seq))) or 0
        skipped = min(offset, newest)
        query = query.where(_events.c.seq <= newest - skipped if newest_first else _events.c.seq > skipped)
    elif offset:
        query = query.offset(offset)
    for row in connection.execute(query.limit(limit).execution_options(stream_results=limit is None)):
        try:
            yield Event(**json.loads(row.body), hash=row.hash, reason=row.reason)
        except (ValueError, TypeError) as error:
            raise RehearsalError(
                "audit_damaged", f"Audit event {row.seq} cannot be read.", NextStep("verify_audit")
            ) from error


def families(connection: sa.Connection, prefix: str) -> dict[str, str]:
    """Map each plan whose id begins with `prefix`, pruned or not, to the first plan of its line."""
    plan, family = _field("plan"), _field("details.family")
    query = sa.select(plan.label("plan"), family.label("family"))
    query = query.where(tables.plan_id_starts_with(prefix, plan), family.is_not(None))
    return {row.plan: row.family for row in connection.execute(query)}


def family_members(connection: sa.Connection, family: str) -> list[str]:
    """List a plan with all its revisions and undos, pruned or not."""
    return list(connection.scalars(sa.select(_field("plan")).where(_field("details.family") == family)))


def erase_reasons(connection: sa.Connection, seqs: Collection[int]) -> None:
    """Delete these events' free text. The caller must record an event with `erased=seqs`, or `verify` objects."""
    for seq in seqs:
        connection.execute(_events.update().where(_events.c.seq == seq).values(reason=None, salt=None))


def verify(connection: sa.Connection) -> Verdict:
    """Check the whole chain, and list each event that was edited, removed or moved."""
    problems: list[str] = []
    blank: set[int] = set()
    head, last, count = _GENESIS, 0, 0
    everything = sa.select(_events).order_by(_events.c.seq).execution_options(stream_results=True)
    for row in connection.execute(everything):
        if row.seq != last + 1:
            problems.append(_removed(last + 1, row.seq - 1))
        body = _sealed_body(row.body, row.hash)
        if body is None:
            problems.append(f"Event {row.seq} was edited.")
        elif body["seq"] != row.seq:
            problems.append(f"Event {body['seq']} was moved to position {row.seq}.")
        elif body["previous"] != head and row.seq == last + 1:
            problems.append(f"Event {row.seq} does not follow from the event before it.")
        elif row.reason is not None and sha256(f"{row.salt}{row.reason}") != body["reason_hash"]:
            problems.append(f"The reason of event {row.seq} was edited.")
        else:
            if row.reason is None and body["reason_hash"]:
                blank.add(row.seq)
            blank.difference_update(body["details"].get("erased", ()))
        head, last, count = row.hash, row.seq, count + 1
    if (highest := highest_seq(connection)) > last:
        problems.append(_removed(last + 1, highest))
    problems.extend(f"The reason of event {seq} was removed without an erasure." for seq in sorted(blank))
    return Verdict(events=count, head=head, problems=tuple(problems))


def _sealed_body(text: object, seal: str) -> dict[str, Any] | None:
    if not isinstance(text, str) or sha256(text) != seal:
        return None
    try:
        return Event(**json.loads(text), hash=seal, reason=None).model_dump()
    except (ValueError, TypeError):
        return None


def _removed(first: int, last: int) -> str:
    return f"Event {first} was removed." if first >= last else f"Events {first} to {last} were removed."


def _field(name: str) -> sa.ColumnElement[str]:
    return sql.JsonField(_events.c.body, name)


def highest_seq(connection: sa.Connection) -> int:
    """Return the number of the last event ever recorded, even if it has been deleted."""
    return connection.scalar(sa.select(sql.HighestKeyEver(_events.name))) or 0
