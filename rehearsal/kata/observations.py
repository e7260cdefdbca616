"""The stored history: adding to it, reading it, bounding it and forgetting it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from rehearsal.actor import Actor
from rehearsal.digests import digest
from rehearsal.kata import catalog, masking, settings, toolbox
from rehearsal.kata.history import Conversation, History, RawCall
from rehearsal.kata.models import Imported, Status
from rehearsal.kata.tables import CALLS, REQUESTS, RUNS
from rehearsal.kata.trace import Call, Request, Turn
from rehearsal.ledger import Ledger, audit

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


def withheld(connection: sa.Connection) -> tuple[str, ...]:
    """The tools whose payloads are never stored."""
    routines = catalog.tool_names(catalog.load(connection))
    return (*toolbox.OWN_TOOLS, *routines, *settings.load(connection).excluded)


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


def status(ledger: Ledger) -> Status:
    with ledger.write() as connection:
        prune(connection)
        chosen = settings.load(connection)
        totals = sa.select(sa.func.count(), sa.func.total(CALLS.c.size))
        calls, size = connection.execute(totals).one()
        conversations = connection.scalar(sa.select(sa.func.count(CALLS.c.conversation.distinct())))
    return Status(
        enabled=chosen.enabled_at is not None,
        excluded=chosen.excluded,
        declared=chosen.declared,
        calls=calls,
        conversations=conversations or 0,
        bytes=int(size),
        path=str(ledger.path),
        max_calls=MAX_CALLS,
        max_bytes=MAX_BYTES,
        max_days=MAX_DAYS,
    )


def import_history(ledger: Ledger, actor: Actor, history: History) -> Imported:
    with ledger.read() as connection:
        private = withheld(connection)
    now = audit.now()
    # Masked first and written after, so that a long file neither holds the ledger's lock nor imports in part.
    prepared = [
        ({conversation.id, *conversation.aliases}, list(_rows(conversation, now, private)))
        for conversation in history
    ]
    added = known = calls = 0
    with ledger.write() as connection:
        stored = connection.execute(sa.select(*CALLS.c["conversation", "turn", "imported"]).distinct()).all()
        present = {(conversation, turn) for conversation, turn, _ in stored}
        live = {conversation for conversation, _, imported in stored if not imported}
        for names, rows in prepared:
            fresh = [] if names & live else [r for r in rows if (r.conversation, r.turn) not in present]
            present.update((r.conversation, r.turn) for r in fresh)
            insert(connection, fresh)
            added, known, calls = added + bool(fresh), known + bool(rows and not fresh), calls + len(fresh)
        dropped = prune(connection)
        audit.record(connection, "kata.imported", actor, conversations=added, calls=calls)
    return Imported(
        conversations=added,
        calls=calls,
        already_known=known,
        dropped=dropped,
        bad_lines=tuple(history.bad_lines),
    )


def _rows(conversation: Conversation, now: str, private: tuple[str, ...]) -> Iterator[Row]:
    seen: Counter[str] = Counter()
    masker = masking.Masker()
    for requests in conversation.turns:
        rows = [
            row(now, (conversation.id, "", str(number)), call, private, masker, imported=True)
            for number, calls in enumerate(requests)
            for call in calls
        ]
        # Named by what it holds, a turn is known again in a later export. Masked, so no secret is hashed.
        name = digest([(r.request, r.tool, r.arguments, r.result) for r in rows])[:16]
        seen[name] += 1
        yield from (r._replace(turn=f"{name}.{seen[name]}") for r in rows)


def exclude(ledger: Ledger, actor: Actor, pattern: str) -> None:
    pattern = settings.tool_name(pattern)
    with ledger.write() as connection:
        settings.save(connection, excluded=sorted({*settings.load(connection).excluded, pattern}))
        stored = connection.scalars(sa.select(CALLS.c.tool).distinct())
        tools = [tool for tool in stored if toolbox.matches(tool, [pattern])]
        erase = CALLS.update().where(CALLS.c.tool.in_(tools)).values(arguments=None, result=None, size=0)
        erased = connection.execute(erase).rowcount
        users = [r for r in catalog.load(connection) if any(toolbox.matches(t, [pattern]) for t in r.tools)]
        connection.execute(RUNS.update().where(RUNS.c.routine.in_([r.id for r in users])).values(body=None))
        catalog.drop_undecided(connection, users)
        audit.record(connection, "kata.excluded", actor, tool=pattern, calls=erased)
    if erased or users:
        ledger.scrub()


def forget(ledger: Ledger, actor: Actor, conversation: str | None) -> int:
    def chosen(table: sa.TableClause) -> sa.ColumnElement[bool]:
        return sa.true() if conversation is None else table.c.conversation == conversation

    with ledger.write() as connection:
        calls = connection.execute(CALLS.delete().where(chosen(CALLS))).rowcount
        connection.execute(REQUESTS.delete().where(chosen(REQUESTS)))
        connection.execute(RUNS.update().where(chosen(RUNS)).values(body=None, conversation=None))
        if calls or conversation is None:
            catalog.drop_undecided(connection, catalog.load(connection))
        audit.record(connection, "kata.forgot", actor, calls=calls)
    ledger.scrub()
    return calls
