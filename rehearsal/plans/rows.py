"""A plan's stored rows, as people may see them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.models import Discarded, RowChange, Value
from rehearsal.ops.changes import Change, changed
from rehearsal.plans.body import StoredTable
from rehearsal.shop import vocabulary


def key(shape: StoredTable, row: Row) -> Row:
    """Empty for a row that has none."""
    found = tuple([row[shape.names.index(name)] for name in shape.key])
    return () if None in found else found


def shown(shape: StoredTable, row: Row, *, whole: bool = False) -> dict[str, Value]:
    return {
        name: _shown(shape, name, value, whole=whole) for name, value in zip(shape.names, row, strict=True)
    }


def label(shape: StoredTable, row: Row) -> str:
    naming = shape.key if key(shape, row) else shape.names[:6]
    return cells.label({name: _shown(shape, name, row[shape.names.index(name)]) for name in naming})


def view(shape: StoredTable, change: Change, *, whole: bool = False) -> RowChange:
    before, after = change.before, change.after
    written = changed(shape.names, before, after) if before and after else ()
    return RowChange(
        table=change.table,
        action="update" if before and after else "delete" if before else "insert",
        row=label(shape, change.row),
        before=shown(shape, before, whole=whole) if before else None,
        after=shown(shape, after, whole=whole) if after else None,
        changed=written,
        stamped=tuple(name for name in shape.stamped if name not in written) if written else (),
        merges=change.merges,
        note=change.note,
    )


Loss = tuple[Change, int, Cell]
"""A change, the position of a value that it discards, and what stays instead."""


def losses(shapes: Mapping[str, StoredTable], changes: Iterable[Change]) -> Iterator[Loss]:
    """A number that went into a sum is not lost. One of two equal balances is."""
    groups: dict[object, list[Change]] = defaultdict(list)
    said = {name: _said(shape) for name, shape in shapes.items()}
    amounts = {
        (name, n)
        for name, shape in shapes.items()
        for n in said[name]
        if vocabulary.is_amount(name, shape.names[n]) and shape.names[n] not in (*shape.linking, *shape.key)
    }
    for change in changes:
        shape, old, new = shapes[change.table], change.row, change.after
        if not new or any(
            old[n] != new[n] and shape.names[n] not in shape.linking for n in said[change.table]
        ):
            groups[change.table, repr(change.heir or new or old)].append(change)
    for group in groups.values():
        shape, stays = shapes[group[0].table], group[0].heir or group[0].after
        for change in group:
            for n in said[change.table]:
                value, instead = change.row[n], stays[n] if stays else None
                moved = change.after and shape.names[n] in shape.linking
                halved = (change.table, n) in amounts and not change.after and cells.number(value)
                if (
                    (value != instead or halved)
                    and not cells.blank(value)
                    and not moved
                    and (cells.number(value) is None or not _summed(group, n, instead))
                ):
                    yield change, n, instead


def discarded(shape: StoredTable, loss: Loss, *, whole: bool = False) -> Discarded:
    change, n, instead = loss
    return Discarded(
        merge=change.merges[0] if change.merges else "",
        table=change.table,
        row=label(shape, change.row),
        column=shape.names[n],
        value=_shown(shape, shape.names[n], change.row[n], whole=whole),
        instead=_shown(shape, shape.names[n], instead, whole=whole),
    )


def _said(shape: StoredTable) -> list[int]:
    """The positions of the columns that do more than name a row or its owner."""
    silent = {*shape.key}.difference(shape.telling).union(shape.generated, shape.owners)
    return [n for n, name in enumerate(shape.names) if name not in silent]


def _summed(group: list[Change], n: int, total: Cell) -> bool:
    values = [change.row[n] for change in group]
    if cells.number(total) is None or total in values or not any(change.after for change in group):
        return False
    return cells.number(cells.add(values)) == cells.number(total)


def _shown(shape: StoredTable, name: str, value: Cell, *, whole: bool = False) -> Value:
    return cells.MASK if value is not None and name in shape.secret else cells.show(value, whole=whole)
