"""Settling an interrupted application from the cells that it was to change. Nothing is replayed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

from rehearsal import cells, progress
from rehearsal.actor import Actor
from rehearsal.cells import Cell, Row
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.ledger import audit, tables
from rehearsal.models import Plan, PlanSummary, Recovery
from rehearsal.ops.changes import Change
from rehearsal.plans import outcome, rows, store, views
from rehearsal.plans.body import PlanBody, StoredTable
from rehearsal.plans.store import PlanRow
from rehearsal.proposal import checked_reason
from rehearsal.registry.context import Context
from rehearsal.shop.schema import Reference, Schema, Table
from rehearsal.shop.vocabulary import is_creation
from rehearsal.sources.reader import Reader

_SHOWN = 100
_PATIENCE_SECONDS = 0.5
"""Longer than `interrupted` holds the lock to look, and far shorter than a person would wait."""


class Witness(NamedTuple):
    """One row, and the states that it is consistent with."""

    row: str
    before: bool
    after: bool
    absent: bool = False
    """Anyone can delete a row, so this is the weakest evidence."""


def interrupted(context: Context) -> list[PlanSummary]:
    waiting = []
    for entry in _unsettled(context):
        with outcome.turn(context, entry, 0) as mine:
            if mine and (now := store.find(context, entry.id)).state in tables.UNSETTLED:
                waiting.append(views.summary(now, now.state or "applying"))
    return waiting


def recover(context: Context, actor: Actor) -> list[Recovery]:
    recoveries = []
    for entry in _unsettled(context):
        progress.report(f"Reading {entry.source}")
        with outcome.turn(context, entry, _PATIENCE_SECONDS) as mine:
            state = store.find(context, entry.id).state
            if state is None or state not in tables.UNSETTLED:
                continue
            try:
                if not mine:
                    raise RehearsalError("source_busy", "It is still being applied, and was left alone.")
                recoveries.append(from_evidence(context, actor, entry))
            except RehearsalError as error:
                recoveries.append(
                    Recovery(plan=entry.id, source=entry.source, status=state, message=error.for_any_face())
                )
    return recoveries


def from_evidence(context: Context, actor: Actor, entry: PlanRow) -> Recovery:
    """The caller holds the database's turn."""
    entry, body = store.load(context, entry.id)
    with store.source(context, entry).database().lock() as session:
        witnesses = list(_witnesses(body, Reader(session)))
    before, after = all(w.before for w in witnesses), all(w.after for w in witnesses)
    if any(w.before and w.after for w in witnesses) and all(
        w.absent for w in witnesses if w.before != w.after
    ):
        before = after = False
    found = partial(Recovery, plan=entry.id, source=entry.source)
    with context.ledger.write() as connection:
        if after and not before:
            outcome.applied(connection, actor, entry, body, None)
            return found(status="applied", message="The source holds its changes. The receipt is recorded.")
        if before and not after:
            outcome.not_applied(connection, actor, entry)
            return found(status="ready", message="Nothing was written. It can be applied again.")
        differing = _differing(witnesses)
        store.update(connection, entry, state="uncertain", reasons=differing)
        if entry.state != "uncertain":
            audit.record(connection, "uncertain", actor, **entry.about, customers=body.customers)
    message = "The source matches neither the state before nor the state after."
    return found(status="uncertain", message=message, rows=tuple(differing))


def settle(
    context: Context, actor: Actor, plan: str, finding: Literal["applied", "not_applied"], reason: str
) -> Plan:
    entry, body = store.load(context, plan)
    reason = checked_reason(reason)
    if finding not in ("applied", "not_applied"):
        raise RehearsalError(
            "invalid_answer", "The outcome is `applied` or `not_applied`. Choose one of them."
        )
    with outcome.turn(context, entry, _PATIENCE_SECONDS) as mine, context.ledger.write() as connection:
        if not mine or store.entry(connection, entry.id).state != "uncertain":
            raise RehearsalError(
                "not_uncertain",
                f"Plan {entry.id} is not waiting for a person's finding.",
                NextStep("recover"),
            )
        audit.record(
            connection,
            "settled",
            actor,
            **entry.about,
            customers=body.customers,
            reason=reason,
            outcome=finding,
        )
        if finding == "applied":
            outcome.applied(connection, actor, entry, body, None)
        else:
            outcome.not_applied(connection, actor, entry)
    return views.current(context, entry.id)


def _unsettled(context: Context) -> list[PlanRow]:
    with context.ledger.read() as connection:
        return store.entries(connection, tables.plans.c.state.in_(tables.UNSETTLED))


def _witnesses(body: PlanBody, reader: Reader) -> Iterator[Witness]:
    schema = reader.session.schema
    watches = [watch for watch in body.watches if _readable(schema, watch.reference)]
    # These take the application's own locks, and so wait for a commit that a server is still finishing.
    for watch in watches:
        reader.rows(watch.reference, watch.values)
    by_table = defaultdict(list)
    for change in body.changes:
        by_table[change.table].append(change)
    for name, changes in by_table.items():
        shape, table = body.shapes[name], schema.tables.get(name)
        if table is None or not set(shape.names) <= set(table.names):
            yield Witness(f"The table {name}, whose columns have changed,", False, False)
            continue
        yield from _keyed(table, shape, changes, reader, _restless(body, name))
        yield from _keyless(table, shape, changes, list(reader.seen(name).values()))


def _restless(body: PlanBody, table: str) -> list[str]:
    """The columns, such as `last_login`, that can change while the row stays the same customer's."""
    fields = body.mapping.fields if table == body.mapping.customers.table else {}
    return [name for name, policy in fields.items() if policy == "keep" and not is_creation(name)]


def _keyed(
    table: Table, shape: StoredTable, changes: list[Change], reader: Reader, restless: list[str]
) -> Iterator[Witness]:
    before = {key: c.before for c in changes if c.before and (key := rows.key(shape, c.before))}
    after = {key: c.after for c in changes if c.after and (key := rows.key(shape, c.after))}
    stored, firm = table.getter(shape.names), _firm(shape)
    telling = [n for n in firm if shape.names[n] not in restless]
    for key, found in reader.rows(Reference.own(table.name, shape.key), before | after).items():
        old, new, now = before.get(key), after.get(key), stored(found[0]) if found else None
        name = f"{table.name} {rows.label(shape, old or new or ())}"
        if old and new:
            written = [n for n in firm if not cells.same(old[n], new[n])]
            yield Witness(name, *(bool(now) and _agree(written, row, now) for row in (old, new)))
        elif not now:
            yield Witness(name, not old, not new, absent=True)
        elif _agree(telling, old or new or (), now):
            yield Witness(name, bool(old), bool(new))
        else:
            # Either the row, edited since, or a newcomer who was given its key.
            yield Witness(name, True, True)


def _keyless(
    table: Table, shape: StoredTable, changes: list[Change], present: list[Row]
) -> Iterator[Witness]:
    """Another row can look just the same, so only a missing one is evidence."""
    firm, stored = _firm(shape), table.getter(shape.names)

    def content(row: Row) -> str:
        return repr([row[n] for n in firm])

    sides = [
        [r for r in side if r and not rows.key(shape, r)]
        for side in zip(*(c[1:3] for c in changes), strict=True)
    ]
    have = Counter(content(stored(row)) for row in present) if any(sides) else Counter()
    for is_after, side in enumerate(sides):
        needed = Counter(map(content, side))
        for row in side:
            if have[content(row)] < needed[content(row)]:
                yield Witness(f"{table.name} {rows.label(shape, row)}", bool(is_after), not is_after)


def _firm(shape: StoredTable) -> list[int]:
    return [n for n, name in enumerate(shape.names) if name not in (*shape.stamped, *shape.generated)]


def _agree(positions: list[int], expected: Row, found: tuple[Cell, ...] | None) -> bool:
    return found is not None and all(cells.same(expected[n], found[n]) for n in positions)


def _readable(schema: Schema, reference: Reference) -> bool:
    table, parent = schema.tables.get(reference.table), schema.tables.get(reference.parent)
    wanted = {*reference.columns, *(name for name, _ in reference.where)}
    return bool(
        table and parent and wanted <= set(table.names) and set(reference.targets) <= set(parent.names)
    )


def _differing(witnesses: list[Witness]) -> list[str]:
    """The rows that fit neither state come first, then those of the rarer one."""
    texts = {
        (False, False): "is neither as it was before nor as the plan leaves it",
        (True, False): "is as it was before",
        (False, True): "is as the plan leaves it",
        (True, True): "has been edited or replaced",
    }
    counts = Counter(w[1:3] for w in witnesses)
    ranked = sorted(witnesses, key=lambda w: (w.before + w.after, counts[w[1:3]]))
    lines = list(dict.fromkeys(f"{w.row} {texts[w.before, w.after]}." for w in ranked))
    return lines[:_SHOWN] + [f"And {len(lines) - _SHOWN:,} more rows."] * (len(lines) > _SHOWN)
