"""Working out which values a plan of merges discards."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.drafting.graph import CACHED
from rehearsal.drafting.undo.applied import StoredTable
from rehearsal.ops.changes import Change
from rehearsal.rules import joins


class Loss(NamedTuple):
    """A value that no row holds after the merge."""

    change: Change
    position: int
    value: Cell
    """The row's value or, of a joined list, the entries that gave way."""
    instead: Cell
    """What the row that stays holds in that column."""


def losses(tables: Mapping[str, StoredTable], writes: Iterable[Change]) -> Iterator[Loss]:
    """Each value that the writes delete or overwrite. A number that went into a sum is not lost."""
    content = {name: _content_columns(table) for name, table in tables.items()}
    # Rows that end as one row are judged together.
    groups: dict[tuple[str, str], list[Change]] = defaultdict(list)
    for change in writes:
        if change.note != CACHED and _may_lose(tables[change.table], content[change.table], change):
            groups[change.table, repr(change.heir or change.after or change.row)].append(change)
    for (name, _), group in groups.items():
        table, survivor = tables[name], group[0].heir or group[0].after
        for change in group:
            for n in content[name]:
                value, instead = change.row[n], survivor[n] if survivor else None
                if cells.blank(value) or (_stays(change) and _follows(table, change.row, n)):
                    continue
                # Of two equal balances, one is lost.
                dropped_amount = (
                    table.names[n] in table.amounts and not _stays(change) and cells.number(value)
                )
                if (value == instead and not dropped_amount) or _summed(group, n, value, instead):
                    continue
                if not _may_be_joined(group, n, instead):
                    yield Loss(change, n, value, instead)
                elif (clashing := joins.missing(value, instead)) != "":
                    yield Loss(change, n, clashing or value, instead)


def _stays(change: Change) -> bool:
    """Whether the row lives on. One that is only marked as deleted does not."""
    return change.after is not None and change.heir is None


def _content_columns(table: StoredTable) -> list[int]:
    """The positions of the columns that do more than name a row or its owner."""
    if table.attribute:
        return [table.names.index(table.attribute[1])]
    naming = {*table.key}.difference(table.natural_key).union(table.generated, table.owners)
    return [n for n, name in enumerate(table.names) if name not in naming]


def _may_lose(table: StoredTable, content: list[int], change: Change) -> bool:
    """Whether the change does more than point a row at another."""
    old, new = change.row, change.after
    return (
        not new
        or not _stays(change)
        or any(old[n] != new[n] and not _follows(table, old, n) for n in content)
    )


def _follows(table: StoredTable, row: Row, position: int) -> bool:
    """Whether a cell only refers to another row, or repeats one of its values."""
    if table.attribute:
        return table.attribute_key(row) in table.linking_keys
    return table.names[position] in table.linking or table.names[position] in table.copied


def _summed(group: list[Change], position: int, value: Cell, total: Cell) -> bool:
    """Whether `value` went into `total`, as the sum of what the group's rows held in this column."""
    if cells.number(value) is None or cells.number(total) is None:
        return False
    values = [change.row[position] for change in group]
    if total in values or not any(map(_stays, group)):
        return False
    return cells.number(cells.add(values)) == cells.number(total)


def _may_be_joined(group: list[Change], position: int, total: Cell) -> bool:
    """Whether `total` is a list that has every entry which the row that stays had before."""
    own = [change.row[position] for change in group if _stays(change)]
    return joins.is_collection(total) and all(
        cells.blank(value) or joins.missing(value, total) == "" for value in own
    )
