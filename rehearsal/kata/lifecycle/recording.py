"""Decides what the history may hold: recording, importing, excluding and forgetting."""

from collections import Counter
from collections.abc import Iterator

import sqlalchemy as sa

from rehearsal.digests import digest
from rehearsal.kata.history import masking, store
from rehearsal.kata.history.importing import History, PastConversation, RawCall
from rehearsal.kata.history.recorder import Entry, FinishedCall, RequestCost
from rehearsal.kata.history.store import CallRow
from rehearsal.kata.lifecycle import catalog, settings
from rehearsal.kata.models import Imported, Status
from rehearsal.kata.routine import results, toolbox
from rehearsal.kata.tables import CALLS, REQUESTS, RUNS
from rehearsal.ledger import Ledger, audit
from rehearsal.runtime.actor import Actor


def withheld(connection: sa.Connection) -> tuple[str, ...]:
    """Return the patterns of the tools whose payloads are never stored."""
    routines = catalog.tool_names(catalog.load(connection))
    return (*toolbox.OWN_TOOLS, *routines, *settings.load(connection).excluded)


def write_entries(ledger: Ledger, masker: masking.SecretMasker, entries: list[Entry], wait: bool) -> bool:
    """Store the entries that were made while recording was on.

    Returns False, having stored nothing, if another writer has the ledger and `wait` is not set.
    """
    with ledger.read() as connection:
        if settings.load(connection).enabled_at is None:
            return True
    if not wait and ledger.is_busy():
        return False
    with ledger.write() as connection:
        # Under the lock, so that nothing slips in behind another process's `disable` or `exclude`.
        since, private = settings.load(connection).enabled_at, withheld(connection)
        wanted = [entry for entry in entries if since is not None and entry.at >= since]
        rows = (
            store.row(
                entry.at,
                entry.place,
                _judged(entry.call),
                private,
                masker,
                duration_ms=entry.duration_ms,
            )
            for entry in wanted
            if isinstance(entry, FinishedCall)
        )
        store.insert(connection, rows)
        if costs := [entry._asdict() for entry in wanted if isinstance(entry, RequestCost)]:
            connection.execute(REQUESTS.insert(), costs)
        store.prune(connection)
    return True


def _judged(call: RawCall) -> RawCall:
    """Return the call, marked as failed if its result says so."""
    return call._replace(ok=call.ok and results.failure(call.result) is None)


def status(ledger: Ledger) -> Status:
    """Return whether Kata records and what it holds, without waiting for another writer."""
    with ledger.read() as connection:
        expired = store.has_expired(connection)
    # While recording is off, nothing else would erase what has expired.
    if expired and not ledger.is_busy():
        with ledger.write() as connection:
            store.prune(connection)
    with ledger.read() as connection:
        chosen = settings.load(connection)
        calls, size = store.totals(connection)
        conversations = store.count_conversations(connection)
    return Status(
        enabled=chosen.enabled_at is not None,
        excluded=chosen.excluded,
        declared=chosen.declared,
        calls=calls,
        conversations=conversations,
        bytes=size,
        path=ledger.location,
        max_calls=store.MAX_CALLS,
        max_bytes=store.MAX_BYTES,
        max_days=store.MAX_DAYS,
    )


def import_history(ledger: Ledger, actor: Actor, history: History) -> Imported:
    """Store the turns of a history that are not stored yet."""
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
            store.insert(connection, fresh)
            calls += len(fresh)
            if fresh:
                added += 1
            elif rows:
                known += 1
        dropped = store.prune(connection)
        audit.record(connection, "kata.imported", actor, conversations=added, calls=calls)
    return Imported(
        conversations=added,
        calls=calls,
        already_known=known,
        dropped=dropped,
        bad_lines=tuple(history.bad_lines),
    )


def _rows(conversation: PastConversation, now: str, private: tuple[str, ...]) -> Iterator[CallRow]:
    """Yield a conversation's calls as they are stored."""
    seen: Counter[str] = Counter()
    masker = masking.SecretMasker()
    for requests in conversation.turns:
        rows = [
            store.row(now, (conversation.id, "", str(number)), call, private, masker, imported=True)
            for number, calls in enumerate(requests)
            for call in calls
        ]
        # Named by what it holds, a turn is known again in a later export. Masked, so no secret is hashed.
        name = digest([(r.request, r.tool, r.arguments, r.result) for r in rows])[:16]
        seen[name] += 1
        yield from (r._replace(turn=f"{name}.{seen[name]}") for r in rows)


def exclude(ledger: Ledger, actor: Actor, pattern: str) -> None:
    """Withhold the payloads of the matching tools from now on, and erase those that are stored."""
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
    """Erase what was recorded of one conversation, or of all, and return how many calls went."""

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
