"""The audit trail: events in a hash chain, with free text held beside it so that it can be erased."""

import json
import secrets
from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from rehearsal.actor import Actor
from rehearsal.digests import canonical, sha256
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.ledger.engine import PENDING_EVENTS, table
from rehearsal.models import Event, Verdict

FORMAT = 1
_GENESIS = "0" * 64

_events = table("audit_events", "seq body hash reason salt")


def now() -> str:
    return timestamp(datetime.now(UTC))


def timestamp(moment: datetime) -> str:
    """UTC text that sorts as time does. A naive moment is local time."""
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

    `details` can never be erased, so they hold only keys, codes and counts. `reason` is free text:
    the chain holds its salted hash, and the log gets none of it.
    """
    last = connection.scalar(sa.select(_events.c.hash).order_by(_events.c.seq.desc()).limit(1))
    seq = _highest_seq(connection) + 1
    salt = secrets.token_hex(16) if reason else None
    fields = {
        "format": FORMAT,
        "seq": seq,
        "at": now(),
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
    body = canonical({**fields, "event": event})
    seal = sha256(body)
    connection.execute(
        _events.insert().values(seq=seq, body=body, hash=seal, reason=reason or None, salt=salt)
    )
    connection.info[PENDING_EVENTS].append((event, {**fields, "hash": seal}))


def events(
    connection: sa.Connection,
    *,
    plans: Collection[str] | None = None,
    source: str | None = None,
    customer: int | str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    offset: int = 0,
    limit: int | None = None,
    newest_first: bool = False,
) -> Iterator[Event]:
    query = sa.select(_events).order_by(_events.c.seq.desc() if newest_first else _events.c.seq)
    if plans is not None:
        query = query.where(_field("plan").in_(plans))
    if source is not None:
        query = query.where(_field("source") == source)
    if customer is not None:
        keys = sa.func.json_each(_events.c.body, "$.customers").table_valued("value")
        query = query.where(sa.exists().where(sa.cast(keys.c.value, sa.Text) == str(customer)))
    if since is not None:
        query = query.where(_field("at") >= timestamp(since))
    if until is not None:
        query = query.where(_field("at") <= timestamp(until))
    for row in connection.execute(query.offset(offset).limit(limit)):
        try:
            yield Event(**json.loads(row.body), hash=row.hash, reason=row.reason)
        except (ValueError, TypeError) as error:
            raise RehearsalError(
                "audit_damaged", f"Audit event {row.seq} cannot be read.", NextStep("verify_audit")
            ) from error


def families(connection: sa.Connection) -> dict[str, str]:
    """For each plan ever made, pruned ones too, the first plan of its line."""
    query = sa.select(_field("plan"), _field("details.family")).where(_field("details.family").is_not(None))
    return {row[0]: row[1] for row in connection.execute(query)}


def erase_reasons(connection: sa.Connection, seqs: Collection[int]) -> None:
    """The caller must record an event with `erased=seqs`, or `verify` reports the gap."""
    for seq in seqs:
        connection.execute(_events.update().where(_events.c.seq == seq).values(reason=None, salt=None))


def verify(connection: sa.Connection) -> Verdict:
    problems: list[str] = []
    blank: set[int] = set()
    head, last, count = _GENESIS, 0, 0
    for row in connection.execute(sa.select(_events).order_by(_events.c.seq)):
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
    if (highest := _highest_seq(connection)) > last:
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


def _field(name: str) -> sa.ColumnElement[Any]:
    return sa.func.json_extract(_events.c.body, f"$.{name}")


def _highest_seq(connection: sa.Connection) -> int:
    """SQLite's own counter, which outlives a deleted last event."""
    return connection.scalar(sa.text("SELECT seq FROM sqlite_sequence WHERE name = 'audit_events'")) or 0
