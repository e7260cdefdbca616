"""Settling an interrupted application from the cells that it was to change. Nothing is replayed.

An application holds its database's lock in the ledger from start to end, and the OS or the ledger's server frees that
when a process dies. So the lock tells a running application from an interrupted one. The source's own lock cannot: it
ends before the receipt is written.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

from rehearsal import cells
from rehearsal.cells import Row
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.ledger import audit, tables
from rehearsal.models import Plan, PlanSummary, Recovery
from rehearsal.ops.changes import Change
from rehearsal.plans import status, store, views
from rehearsal.plans.body import PlanBody
from rehearsal.plans.store import PlanRow
from rehearsal.proposal import checked_reason
from rehearsal.registry.context import Context
from rehearsal.runtime import progress
from rehearsal.runtime.actor import Actor
from rehearsal.shop.detection import earlier_plans
from rehearsal.shop.schema import Reference, Schema, Table
from rehearsal.sources.reader import Reader

_SHOWN = 100
_PATIENCE_SECONDS = 0.5
"""Longer than `interrupted` holds the lock to look, and far shorter than a person would wait."""


class Witness(NamedTuple):
    """One row, and whether it is consistent with the state before the plan and with the state after it."""

    row: str
    before: bool
    after: bool
    absent: bool = False
    """The row is missing. Anyone can delete a row, so this is the weakest evidence."""


def interrupted(context: Context) -> list[PlanSummary]:
    """The unsettled plans that nobody is applying."""
    waiting = []
    for entry in _unsettled(context):
        with context.ledger.lock(entry.database, 0) as locked:
            if locked and (now := store.find(context, entry.id)).state in tables.UNSETTLED:
                waiting.append(views.summary(now, now.state or "applying"))
    return waiting


def recover(context: Context, actor: Actor) -> list[Recovery]:
    """Settle every interrupted application that its source's rows can settle."""
    recoveries = []
    for entry in _unsettled(context):
        progress.report(f"Reading {entry.source}")
        with context.ledger.lock(entry.database, _PATIENCE_SECONDS) as locked:
            state = store.find(context, entry.id).state
            if state is None or state not in tables.UNSETTLED:
                continue
            unsettled = partial(Recovery, plan=entry.id, source=entry.source, status=state)
            if not locked:
                recoveries.append(unsettled(message="It is still being applied, and was left alone."))
                continue
            try:
                recoveries.append(from_evidence(context, actor, entry))
            except RehearsalError as error:
                recoveries.append(unsettled(message=error.for_any_face()))
    return recoveries


def from_evidence(context: Context, actor: Actor, entry: PlanRow) -> Recovery:
    """Read the source, and mark the plan applied, ready or uncertain. The caller holds the database's lock."""
    entry, body = store.load(context, entry.id)
    with store.source(context, entry).database().lock() as session:
        witnesses = list(_witnesses(body, Reader(session)))
    before, after = all(w.before for w in witnesses), all(w.after for w in witnesses)
    some_edited = any(w.before and w.after for w in witnesses)
    only_absences_decide = all(w.absent for w in witnesses if w.before != w.after)
    if some_edited and only_absences_decide:
        before = after = False
    found = partial(Recovery, plan=entry.id, source=entry.source)
    with context.ledger.write() as connection:
        # An applier that lost its lock on a shared ledger may have been recording its own outcome just then.
        if (state := store.entry(connection, entry.id).state) not in tables.UNSETTLED:
            return found(status=state or "ready", message="It was settled meanwhile.")
        if after and not before:
            status.mark_applied(connection, actor, entry, body, None)
            return found(status="applied", message="The source holds its changes. The receipt is recorded.")
        if before and not after:
            status.mark_not_applied(connection, actor, entry)
            return found(status="ready", message="Nothing was written. It can be applied again.")
        rows = _describe(witnesses)
        status.mark_uncertain(connection, actor, entry, body, rows)
    message = "The source matches neither the state before nor the state after."
    return found(status="uncertain", message=message, rows=tuple(rows))


def settle(
    context: Context, actor: Actor, plan: str, outcome: Literal["applied", "not_applied"], reason: str
) -> Plan:
    """Record what a person found to be the outcome of an uncertain plan."""
    entry, body = store.load(context, plan)
    reason = checked_reason(reason)
    if outcome not in ("applied", "not_applied"):
        raise RehearsalError(
            "invalid_answer", "The outcome is `applied` or `not_applied`. Choose one of them."
        )
    with (
        context.ledger.lock(entry.database, _PATIENCE_SECONDS) as locked,
        context.ledger.write() as connection,
    ):
        if not locked or store.entry(connection, entry.id).state != "uncertain":
            raise RehearsalError(
                "not_uncertain",
                f"Plan {entry.id} is not waiting for a person's finding.",
                NextStep("recover"),
            )
        audit.record(
            connection, "settled", actor, **entry.about, customers=body.customers, reason=reason, outcome=outcome
        )  # fmt: skip
        if outcome == "applied":
            status.mark_applied(connection, actor, entry, body, None)
        else:
            status.mark_not_applied(connection, actor, entry)
    return views.current(context, entry.id)


def _unsettled(context: Context) -> list[PlanRow]:
    with context.ledger.read() as connection:
        return store.entries(connection, tables.plans.c.state.in_(tables.UNSETTLED))


def _witnesses(body: PlanBody, reader: Reader) -> Iterator[Witness]:
    """What each row that the plan writes says about whether it was written."""
    schema = reader.session.schema
    # These take the application's own locks, and so wait for a commit that a server is still finishing.
    for watch in body.watches:
        if _readable(schema, watch.reference):
            reader.rows(watch.reference, watch.values)
    by_table = defaultdict(list)
    for change in body.writes:
        by_table[change.table].append(change)
    for name, writes in by_table.items():
        table = schema.tables.get(name)
        if table is None or not set(body.stored_tables[name].names) <= set(table.names):
            yield Witness(f"The table {name}, whose columns have changed,", before=False, after=False)
            continue
        yield from _keyed_witnesses(body, table, writes, reader)
        yield from _keyless_witnesses(body, table, writes, reader)


def _keyed_witnesses(body: PlanBody, table: Table, writes: list[Change], reader: Reader) -> Iterator[Witness]:
    stored = body.stored_tables[table.name]
    before = {stored.key_of(change.before): change.before for change in writes if change.before}
    after = {stored.key_of(change.after): change.after for change in writes if change.after}
    keys = [key for key in before | after if key]
    as_stored, stable = table.getter(stored.names), _stable_columns(body, table.name)
    volatile = _volatile_columns(body, table.name)
    identifying = [n for n in stable if stored.names[n] not in volatile]
    for key, found in reader.rows(Reference.own(table.name, stored.key), keys).items():
        old, new, now = before.get(key), after.get(key), as_stored(found[0]) if found else None
        planned = old or new or ()
        row = f"{table.name} {stored.masker.label(planned)}"
        if old and new:
            written = [n for n in stable if not cells.same(old[n], new[n])]
            yield Witness(row, before=_agree(written, old, now), after=_agree(written, new, now))
        elif not now:
            yield Witness(row, before=not old, after=not new, absent=True)
        elif _agree(identifying, planned, now):
            yield Witness(row, before=bool(old), after=bool(new))
        else:
            # Either the row, edited since, or a newcomer who was given its key.
            yield Witness(row, before=True, after=True)


def _keyless_witnesses(
    body: PlanBody, table: Table, writes: list[Change], reader: Reader
) -> Iterator[Witness]:
    """The rows without a key that are missing. One that is present proves nothing: another can look the same."""
    stored = body.stored_tables[table.name]
    before = [change.before for change in writes if change.before and not stored.key_of(change.before)]
    after = [change.after for change in writes if change.after and not stored.key_of(change.after)]
    if not before and not after:
        return
    as_stored, stable = table.getter(stored.names), _stable_columns(body, table.name)

    def content(row: Row) -> str:
        return repr([row[n] for n in stable])

    present = Counter(content(as_stored(row)) for row in reader.seen(table.name).values())

    def missing(rows: list[Row]) -> list[str]:
        short = Counter(map(content, rows)) - present
        return [f"{table.name} {stored.masker.label(row)}" for row in rows if content(row) in short]

    yield from (Witness(row, before=False, after=True) for row in missing(before))
    yield from (Witness(row, before=True, after=False) for row in missing(after))


def _stable_columns(body: PlanBody, table: str) -> list[int]:
    """The positions of the columns that the database does not set itself."""
    stored = body.stored_tables[table]
    server_set = {*stored.generated, *body.set_by_effects(table)}
    return [n for n, name in enumerate(stored.names) if name not in server_set]


def _volatile_columns(body: PlanBody, table: str) -> list[str]:
    """The columns, such as `last_login`, that can change while the row stays the same customer's."""
    fields = body.mapping.fields if table == body.mapping.customers.table else {}
    return [
        name
        for name, policy in fields.items()
        if policy == "keep" and not earlier_plans.is_joining_date(name)
    ]


def _agree(positions: list[int], expected: Row, found: Row | None) -> bool:
    return found is not None and all(cells.same(expected[n], found[n]) for n in positions)


def _readable(schema: Schema, reference: Reference) -> bool:
    """Whether the reference's tables and columns all still exist."""
    table, parent = schema.tables.get(reference.table), schema.tables.get(reference.parent)
    if table is None or parent is None:
        return False
    wanted = {*reference.columns, *(name for name, _ in reference.where)}
    return wanted <= set(table.names) and set(reference.targets) <= set(parent.names)


def _describe(witnesses: list[Witness]) -> list[str]:
    """A line for each row: first those that fit neither state, then those of the rarer one."""
    texts = {
        (False, False): "is neither as it was before nor as the plan leaves it",
        (True, False): "is as it was before",
        (False, True): "is as the plan leaves it",
        (True, True): "has been edited or replaced",
    }
    counts = Counter((w.before, w.after) for w in witnesses)
    ranked = sorted(witnesses, key=lambda w: (w.before + w.after, counts[w.before, w.after]))
    lines = list(dict.fromkeys(f"{w.row} {texts[w.before, w.after]}." for w in ranked))
    if len(lines) > _SHOWN:
        lines[_SHOWN:] = [f"And {len(lines) - _SHOWN:,} more rows."]
    return lines
