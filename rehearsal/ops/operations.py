"""Operations: row changes gathered into as few statements as their shapes allow."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rehearsal.cells import Row, truthy
from rehearsal.ops.changes import Action, Change, changed
from rehearsal.shop.schema import Schema, Table

# A row has to be gone before another can take its unique key.
_ORDER: tuple[Action, ...] = ("delete", "update", "insert")

_Shape = tuple[str, Action, bool, tuple[str, ...]]
"""An operation's table, action, `keyed` and columns."""


class Operation(NamedTuple):
    """Changes to the same columns of one table, which one statement can write."""

    table: str
    action: Action
    keyed: bool
    """Whether `targets` are keys. If not they are whole rows, and each stands for one copy."""
    columns: tuple[str, ...]
    targets: list[Row]
    values: list[Row]
    """For each target, or each new row, what `columns` become."""

    @property
    def size(self) -> int:
        return max(len(self.targets), len(self.values))


def gather(schema: Schema, changes: Iterable[Change]) -> list[Operation]:
    """The operations that carry out these changes, in the order to run them.

    Each row is written once, so no operation depends on another's result.
    """
    groups: dict[_Shape, list[Change]] = defaultdict(list)
    for change in changes:
        table = schema.tables[change.table]
        if change.before is None:
            groups[table.name, "insert", False, table.names].append(change)
        elif change.after is None:
            groups[table.name, "delete", table.keyed(change.before), ()].append(change)
        else:
            columns = changed(table.names, change.before, change.after)
            groups[table.name, "update", table.keyed(change.before), columns].append(change)
    operations = []
    for (name, action, keyed, columns), group in _in_order(schema, groups):
        table = schema.tables[name]
        columns = tuple(column for column in columns if not table.column(column).generated)
        targets = [change.before for change in group if change.before]
        if keyed:
            targets = list(map(table.key_of, targets))
        written = table.getter(columns)
        values = [written(change.after) for change in group if change.after]
        operations.append(Operation(name, action, keyed, columns, targets, values))
    return operations


def _in_order(schema: Schema, groups: Mapping[_Shape, list[Change]]) -> list[tuple[_Shape, list[Change]]]:
    """The groups in the order to write them. A row that takes a unique value from another is written after it."""
    given_up = {
        (name, column, change.row[position])
        for (name, action, _, columns), group in groups.items()
        if action == "update"
        for column, position in _unique_columns(schema.tables[name], columns)
        for change in group
        if change.row[position] is not None
    }
    parts: dict[tuple[_Shape, bool], list[Change]] = defaultdict(list)
    for shape, group in groups.items():
        name, action, _, columns = shape
        unique = _unique_columns(schema.tables[name], columns) if action == "update" else []
        if not unique:
            parts[shape, False] = group
            continue
        for change in group:
            after = change.after or ()
            waits = any((name, column, after[position]) in given_up for column, position in unique)
            parts[shape, waits].append(change)

    def order(part: tuple[_Shape, bool]) -> tuple[object, ...]:
        action, *flags = _precedence(parts[part][0])
        return action, part[1], *flags

    return [(part[0], parts[part]) for part in sorted(parts, key=order)]


def _unique_columns(table: Table, columns: Iterable[str]) -> list[tuple[str, int]]:
    """Those of the columns whose value one row may hand to another, each with its position."""
    if not any(not unique.plain or unique.columns != table.primary_key for unique in table.uniques):
        return []
    alone = {unique.columns[0] for unique in table.uniques if len(unique.columns) == 1}
    linking = {name for key in table.foreign_keys for name in key.columns}
    # Within a wider key, such as (store, email), it is the text that changes hands.
    texts = {column.name for column in table.columns if column.kind in ("text", "any")} - linking
    return [(name, table.position[name]) for name in columns if name in alone or name in texts]


def _precedence(change: Change) -> tuple[int, bool, bool]:
    """The sort key of an operation, from one of its changes.

    Among updates, a row lowers its flag before another moves in, and raises it after that one has left.
    """
    if not change.before or not change.after:
        return _ORDER.index(change.action), False, False
    steps = {(truthy(old), truthy(new)) for old, new in zip(change.before, change.after, strict=True)}
    lowers, raises = (True, False) in steps, (False, True) in steps
    return _ORDER.index("update"), not lowers, raises
