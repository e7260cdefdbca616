"""Adds calls to the ledger, reads them back as turns, and keeps them within bounds."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa

from rehearsal.kata.history import masking
from rehearsal.kata.history.importing import RawCall
from rehearsal.kata.history.trace import Call, ModelRequest, Turn
from rehearsal.kata.routine import toolbox
from rehearsal.kata.tables import CALLS, REQUESTS, RUNS
from rehearsal.ledger import audit

MAX_CALLS = 200_000
MAX_BYTES = 256_000_000
MAX_DAYS = 90
MAX_TRACES = 1000


class CallRow(NamedTuple):
    """A call as it is stored."""

    at: str
    conversation: str
    turn: str
    request: str
    tool: str
    ok: bool
    imported: bool
    size: int
    duration_ms: float | None
    arguments: str | None
    result: str | None


def row(
    at: str,
    place: tuple[str, str, str],
    call: RawCall,
    private: tuple[str, ...],
    masker: masking.SecretMasker,
    *,
    imported: bool = False,
    duration_ms: float | None = None,
) -> CallRow:
    """Return a call as it is stored: masked, or without its payload if its tool is `private`.

    A private call keeps its row, so that the calls around it do not look contiguous.
    """
    hidden = toolbox.matches(call.tool, private)
    arguments, result = (None, None) if hidden else masker.payload(call.arguments, call.result)
    size = len(arguments or "") + len((result or "").encode())
    return CallRow(at, *place, call.tool[:200], call.ok, imported, size, duration_ms, arguments, result)


def insert(connection: sa.Connection, rows: Iterable[CallRow]) -> None:
    if values := [entry._asdict() for entry in rows]:
        connection.execute(CALLS.insert(), values)


def _horizon() -> str:
    return audit.timestamp(datetime.now(UTC) - timedelta(days=MAX_DAYS))


def _beyond(connection: sa.Connection, column: sa.Column[Any], keep: int) -> sa.ColumnElement[bool]:
    """Return a condition for the rows that are not among the `keep` with the highest values in a column."""
    first = connection.scalar(sa.select(column).order_by(column.desc()).offset(keep).limit(1))
    return sa.false() if first is None else column <= first


def totals(connection: sa.Connection) -> tuple[int, int]:
    """Return how many calls have not expired, and the size of their payloads."""
    query = sa.select(sa.func.count(), sa.func.sum(CALLS.c.size)).where(CALLS.c.at >= _horizon())
    count, size = connection.execute(query).one()
    return count, size or 0


def count_conversations(connection: sa.Connection) -> int:
    """Return how many conversations have calls."""
    return connection.scalar(sa.select(sa.func.count(CALLS.c.conversation.distinct()))) or 0


def has_expired(connection: sa.Connection) -> bool:
    """Whether any call, request or trace is older than `MAX_DAYS`."""
    horizon = _horizon()
    old = (CALLS.c.at < horizon, REQUESTS.c.at < horizon, (RUNS.c.at < horizon) & RUNS.c.body.is_not(None))
    return any(connection.scalar(sa.select(sa.exists().where(condition))) for condition in old)


def prune(connection: sa.Connection) -> int:
    """Delete the oldest rows until the history is within its bounds, and return how many calls went."""
    horizon = _horizon()
    dropped = connection.execute(CALLS.delete().where(CALLS.c.at < horizon)).rowcount
    for old in (REQUESTS.c.at < horizon, _beyond(connection, REQUESTS.c.at, MAX_CALLS)):
        connection.execute(REQUESTS.delete().where(old))
    # A run's counts outlive its trace, so that the savings stay whole.
    expired = (RUNS.c.at < horizon) | _beyond(connection, RUNS.c.id, MAX_TRACES)
    connection.execute(RUNS.update().where(RUNS.c.body.is_not(None), expired).values(body=None))
    count, size = totals(connection)
    if count > MAX_CALLS or size > MAX_BYTES:
        with connection.execute(sa.select(CALLS.c.id, CALLS.c.size).order_by(CALLS.c.id)) as oldest:
            for last, freed in oldest:
                count, size = count - 1, size - freed
                if count <= MAX_CALLS and size <= MAX_BYTES:
                    dropped += connection.execute(CALLS.delete().where(CALLS.c.id <= last)).rowcount
                    break
    return dropped


def turns(connection: sa.Connection) -> list[Turn]:
    """Return the stored history, oldest first."""
    costs = {
        (r.conversation, r.request): (r.seconds, r.tokens) for r in connection.execute(sa.select(REQUESTS))
    }
    found: dict[tuple[str, str], Turn] = {}
    requests: dict[tuple[str, str, str], ModelRequest] = {}
    columns = CALLS.c["conversation", "turn", "request", "tool", "ok", "arguments", "result"]
    query = sa.select(*columns).where(CALLS.c.at >= _horizon()).order_by(CALLS.c.id)
    for conversation, turn, request, tool, ok, arguments, result in connection.execute(query):
        if (conversation, turn) not in found:
            found[conversation, turn] = Turn(conversation)
        if (key := (conversation, turn, request)) not in requests:
            requests[key] = ModelRequest([], *costs.get((conversation, request), (None, None)))
            found[conversation, turn].requests.append(requests[key])
        requests[key].calls.append(Call(tool, masking.learnable(arguments), result or "", bool(ok)))
    return list(found.values())


def has_success(connection: sa.Connection, tool: str) -> bool:
    """Whether the history holds a successful call of this tool."""
    return bool(connection.scalar(sa.select(sa.exists().where(CALLS.c.tool == tool, CALLS.c.ok == 1))))


def last_call(connection: sa.Connection) -> int:
    """Return the id of the newest call, or 0."""
    return connection.scalar(sa.select(sa.func.max(CALLS.c.id))) or 0
