"""What a source's rows say about whether a plan was written to it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from rehearsal import cells
from rehearsal.cells import Row
from rehearsal.ops.changes import Change
from rehearsal.plans.body import PlanBody
from rehearsal.shop.detection import earlier_plans
from rehearsal.shop.schema import Reference, Schema, Table
from rehearsal.sources.reader import Reader

_SHOWN = 100


class Witness(NamedTuple):
    """One row, and whether it is consistent with the state before the plan and with the state after it."""

    row: str
    before: bool
    after: bool
    absent: bool = False
    """The row is missing. Anyone can delete a row, so this is the weakest evidence."""


def read(body: PlanBody, reader: Reader) -> Iterator[Witness]:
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


def describe(witnesses: list[Witness]) -> list[str]:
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
