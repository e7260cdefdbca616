"""The applied changes that an undo reverses, and finding their rows again."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain

from rehearsal import cells
from rehearsal.cells import Row
from rehearsal.models import Key
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.reader import Reader


@dataclass
class Step:
    """One applied change to reverse, in the columns that its table has now."""

    table: Table
    merges: tuple[Key, ...]
    known: tuple[str, ...]
    """The columns that the table had at the merge too."""
    columns: tuple[str, ...]
    """The columns to restore."""
    original: Row
    """The row before the merge."""
    expected: Row | None
    """The row as the merge left it. None for one that it deleted."""
    current: Row | None = None
    """The row as it is now, once it has been found."""


def locate(shop: Shop, reader: Reader, steps: list[Step]) -> None:
    """Find each updated row again, and set it as its step's `current`."""
    lookups: dict[Reference, list[tuple[Step, Row]]] = defaultdict(list)
    for step in steps:
        if step.expected and (reference := _way_to(shop, step, step.expected)):
            lookups[reference].append((step, step.expected))
    for reference, wanted in lookups.items():
        table, known = shop.table(reference.table), steps[0].known
        found = reader.rows(reference, (_held(table, reference, row) for _, row in wanted))
        if reference.is_own:
            _pair(wanted, found.values(), table.key_of)
            continue
        left = _pair(wanted, found.values(), table.getter(n for n in known if n not in table.generated))
        if missing := [(step, row) for step, row in wanted if not step.current]:
            _pair(missing, [left], partial(_as_first_released, table, known))


def _way_to(shop: Shop, step: Step, row: Row) -> Reference | None:
    """The lookup that finds a row: by its key, or if it has none by a reference, preferably one that moved it."""
    table = step.table
    if table.keyed(row):
        return Reference.own(table.name, table.key)
    usable = [
        reference
        for reference in (*shop.followed, *shop.embedded)
        if reference.table == table.name and None not in _held(table, reference, row)
    ]
    moved = [reference for reference in usable if not set(reference.columns).isdisjoint(step.columns)]
    return next(iter(moved or usable), None)


def _held(table: Table, reference: Reference, row: Row) -> Row:
    """The value by which a lookup through this reference finds the row. It has a None if there is no such value."""
    value = table.getter(reference.columns)(row)
    if not reference.embedding:
        return value
    keys = reference.embedding.keys(*value) if table.meets(row, reference.where) else []
    return (next(iter(keys), None),)


def _pair(
    wanted: Iterable[tuple[Step, Row]], lookups: Iterable[list[Row]], identity: Callable[[Row], Row]
) -> list[Row]:
    """Give each step a row of its own with the same identity as its `current`, and return the rows left over."""
    copies: dict[str, list[Row]] = {}
    for rows in lookups:
        copies.update(by_content(rows, identity))
    for step, row in wanted:
        if alike := copies.get(repr(identity(row))):
            step.current = alike.pop()
    return list(chain.from_iterable(copies.values()))


def _as_first_released(table: Table, known: Iterable[str], row: Row) -> Row:
    """What the first release's plans know of a row: they let the server stamp it, and read no stored bytes."""
    values = (row[table.position[name]] for name in known if name not in table.server_set)
    return tuple(stored.text if (stored := cells.stored_text(value)) else value for value in values)


def by_content(rows: Iterable[Row], content: Callable[[Row], Row]) -> dict[str, list[Row]]:
    """The rows by the `repr` of their content, which keeps 1 and 1.0 apart."""
    found = defaultdict(list)
    for row in rows:
        found[repr(content(row))].append(row)
    return found
