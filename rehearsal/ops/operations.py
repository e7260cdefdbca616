"""Operations: row changes gathered into as few statements as their shapes allow."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from rehearsal.cells import Row, truthy
from rehearsal.ops.changes import Action, Change, changed
from rehearsal.shop.schema import Schema

# A row has to be gone before another can take its unique key.
_ORDER: tuple[Action, ...] = ("delete", "update", "insert")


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
    groups: dict[tuple[str, Action, bool, tuple[str, ...]], list[Change]] = defaultdict(list)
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
    for shape in sorted(groups, key=lambda shape: _precedence(schema, groups[shape][0])):
        name, action, keyed, columns = shape
        table = schema.tables[name]
        columns = tuple(column for column in columns if not table.column(column).generated)
        targets = [change.before for change in groups[shape] if change.before]
        if keyed:
            targets = list(map(table.key_of, targets))
        written = table.getter(columns)
        values = [written(change.after) for change in groups[shape] if change.after]
        operations.append(Operation(name, action, keyed, columns, targets, values))
    return operations


def _precedence(schema: Schema, change: Change) -> tuple[int, bool, bool]:
    """The sort key of an operation, from one of its changes.

    Among updates, a row lowers its flag before another moves in, and raises it after that one has left.
    """
    if not change.before or not change.after:
        return _ORDER.index(change.action), False, False
    steps = {(truthy(old), truthy(new)) for old, new in zip(change.before, change.after, strict=True)}
    lowers, raises = (True, False) in steps, (False, True) in steps
    return _ORDER.index("update"), not lowers, raises
