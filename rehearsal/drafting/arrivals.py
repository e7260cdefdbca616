"""The rows that have come to a kept customer since a merge. An undo leaves them theirs."""

from collections import Counter
from collections.abc import Mapping

from rehearsal.cells import Row
from rehearsal.drafting.draft import Draft, PlannedMerge, orders_moved, tag
from rehearsal.errors import listed
from rehearsal.models import Finding, Key
from rehearsal.ops.changes import Change
from rehearsal.plans.body import PlanBody
from rehearsal.shop.shop import Shop
from rehearsal.sources.reader import Reader


def account(
    shop: Shop,
    reader: Reader,
    applied: PlanBody,
    chosen: Mapping[Key, PlannedMerge],
    kept: Mapping[Key, Row],
    draft: Draft,
) -> None:
    """Point out the later orders, and record the merges."""
    orders, stayed = shop.orders, set(applied.stayed)
    moving = [change for change in draft.changes if change.table == orders.name]
    returning = {tag(orders, change.row) for change in moving}
    moved = orders_moved(shop, moving)
    target = shop.customers.getter(shop.owner.targets)
    held = reader.rows(shop.owner, map(target, kept.values()))
    for keep, merge in chosen.items():
        draft.merges.append(merge._replace(reason=None, orders_moved=moved[keep], orders=()))
        tags = {tag(orders, row): row for row in (held[target(kept[keep])] if keep in kept else ())}
        old = set(merge.orders)
        if later := [
            shop.describe(orders, row)
            for text, row in tags.items()
            if text not in old and text not in returning and f"{orders.name} {text}" not in stayed
        ]:
            message = f"Arrived since the merge, and left with customer {keep}: {listed(later)}."
            draft.notes.append(Finding(message=message, merge=keep))
    _follow(shop, reader, stayed, draft)


def _follow(shop: Shop, reader: Reader, stayed: set[str], draft: Draft) -> None:
    """If the kept customer gives back a value that rows refer to, the later ones go on referring to them."""
    customers = shop.customers
    updated = [
        (c.before, c.after, c.merges)
        for c in draft.changes
        if c.table == customers.name and c.before and c.after
    ]
    later: dict[tuple[str, str, int], Change] = {}
    for reference in shop.referring(customers.name):
        table, target = shop.table(reference.table), customers.getter(reference.targets)
        returning = {
            target(old): (target(new), merges) for old, new, merges in updated if target(old) != target(new)
        }
        if not returning:
            continue
        handled = {tag(table, c.before) for c in draft.changes if c.table == table.name and c.before}
        for value, rows in reader.rows(reference, returning).items():
            new, merges = returning[value]
            copies: Counter[str] = Counter()
            for row in rows:
                copies[repr(row)] += 1
                copy = repr(row), copies[repr(row)]
                if (text := tag(table, row)) not in handled and f"{table.name} {text}" not in stayed:
                    earlier = later.get((table.name, *copy), Change(table.name, row, row))
                    cells = list(earlier.after or row)
                    for name, cell in zip(reference.columns, new, strict=True):
                        position = table.position[name]
                        cells[position] = reader.session.values.coerce(
                            table.column(name), cell, row[position]
                        )
                    note = "arrived since, and stays with the kept customer"
                    causes = tuple(dict.fromkeys(earlier.merges + merges))
                    later[table.name, *copy] = Change(table.name, row, tuple(cells), causes, note)
    draft.changes += later.values()
