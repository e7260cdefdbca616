"""The stored history: adding to it, reading it, bounding it and forgetting it."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from rehearsal.kata.history import masking
from rehearsal.kata.history.importing import RawCall
from rehearsal.kata.history.trace import Call, Request, Turn
from rehearsal.kata.routine import toolbox
from rehearsal.kata.tables import CALLS, REQUESTS, RUNS
from rehearsal.ledger import audit

MAX_CALLS = 200_000
MAX_BYTES = 256_000_000
MAX_DAYS = 90
MAX_TRACES = 1000


class Row(NamedTuple):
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
    masker: masking.Masker,
    *,
    imported: bool = False,
    duration_ms: float | None = None,
) -> Row:
    """A withheld call keeps its row, so that the calls around it do not look contiguous."""
    hidden = toolbox.matches(call.tool, private)
    arguments, result = (None, None) if hidden else masker.payload(call.arguments, call.result)
    size = len(arguments or "") + len((result or "").encode())
    return Row(at, *place, call.tool[:200], call.ok, imported, size, duration_ms, arguments, result)


def insert(connection: sa.Connection, rows: Iterable[Row]) -> None:
    if values := [entry._asdict() for entry in rows]:
        connection.execute(CALLS.insert(), values)


def _horizon() -> str:
    return audit.timestamp(datetime.now(UTC) - timedelta(days=MAX_DAYS))


def _beyond(connection: sa.Connection, table: sa.TableClause, keep: int) -> sa.ColumnElement[bool]:
    rowid = sa.column("rowid", sa.Integer)
    return rowid <= (connection.scalar(sa.select(sa.func.max(rowid)).select_from(table)) or 0) - keep


def prune(connection: sa.Connection) -> int:
    """Drop the oldest until the history is within its bounds. Returns how many calls went."""
    horizon = _horizon()
    dropped = connection.execute(CALLS.delete().where(CALLS.c.at < horizon)).rowcount
    for old in (REQUESTS.c.at < horizon, _beyond(connection, REQUESTS, MAX_CALLS)):
        connection.execute(REQUESTS.delete().where(old))
    # A run's counts outlive its trace, so that the savings stay whole.
    expired = (RUNS.c.at < horizon) | _beyond(connection, RUNS, MAX_TRACES)
    connection.execute(RUNS.update().where(RUNS.c.body.is_not(None), expired).values(body=None))
    count, size = connection.execute(sa.select(sa.func.count(), sa.func.total(CALLS.c.size))).one()
    if count > MAX_CALLS or size > MAX_BYTES:
        with connection.execute(sa.select(CALLS.c.id, CALLS.c.size).order_by(CALLS.c.id)) as oldest:
            for last, freed in oldest:
                count, size = count - 1, size - freed
                if count <= MAX_CALLS and size <= MAX_BYTES:
                    dropped += connection.execute(CALLS.delete().where(CALLS.c.id <= last)).rowcount
                    break
    return dropped


def turns(connection: sa.Connection) -> list[Turn]:
    costs = {
        (r.conversation, r.request): (r.seconds, r.tokens) for r in connection.execute(sa.select(REQUESTS))
    }
    found: dict[tuple[str, str], Turn] = {}
    requests: dict[tuple[str, str, str], Request] = {}
    columns = CALLS.c["conversation", "turn", "request", "tool", "ok", "arguments", "result"]
    query = sa.select(*columns).where(CALLS.c.at >= _horizon()).order_by(CALLS.c.id)
    for conversation, turn, request, tool, ok, arguments, result in connection.execute(query):
        if (conversation, turn) not in found:
            found[conversation, turn] = Turn(conversation)
        if (key := (conversation, turn, request)) not in requests:
            requests[key] = Request([], *costs.get((conversation, request), (None, None)))
            found[conversation, turn].requests.append(requests[key])
        requests[key].calls.append(Call(tool, masking.learnable(arguments), result or "", bool(ok)))
    return list(found.values())


def saw(connection: sa.Connection, tool: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(CALLS.c.tool == tool, CALLS.c.ok == 1))))


def last_call(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(CALLS.c.id))) or 0
