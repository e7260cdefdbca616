"""Operations: row changes gathered into as few statements as their shapes allow."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from rehearsal.cells import Row, truthy
from rehearsal.ops.changes import Change, changed
from rehearsal.shop.schema import Schema

Action = Literal["delete", "update", "insert"]
_Shape = tuple[str, Action, bool, tuple[str, ...]]

# A row has to be gone before another can take its unique key.
_ORDER: tuple[Action, ...] = ("delete", "update", "insert")


class Operation(NamedTuple):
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
    """Each row is written once, so the operations do not depend on one another's results."""
    shapes: dict[_Shape, list[Change]] = defaultdict(list)
    for change in changes:
        table = schema.tables[change.table]
        if change.before is None:
            writable = tuple(column.name for column in table.columns if not column.generated)
            shapes[table.name, "insert", False, writable].append(change)
        elif change.after is None:
            shapes[table.name, "delete", table.keyed(change.before), ()].append(change)
        else:
            columns = changed(table.names, change.before, change.after)
            shapes[table.name, "update", table.keyed(change.before), columns].append(change)
    operations = []
    for (name, action, keyed, columns), alike in sorted(shapes.items(), key=lambda s: _turn(schema, *s)):
        table = schema.tables[name]
        columns = tuple(column for column in columns if not table.column(column).generated)
        values = table.getter(columns)
        operations.append(
            Operation(
                name,
                action,
                keyed,
                columns,
                [table.key_of(c.before) if keyed else c.before for c in alike if c.before],
                [values(c.after) for c in alike if c.after],
            )
        )
    return operations


def _turn(schema: Schema, shape: _Shape, alike: list[Change]) -> tuple[int, bool, bool]:
    """Among updates, a row lowers its flag before another moves in, and raises it after that one has left."""
    name, action, _, columns = shape
    if action != "update":
        return _ORDER.index(action), False, False
    written = schema.tables[name].getter(columns)
    before, after = (map(truthy, written(row or ())) for row in (alike[0].before, alike[0].after))
    steps = set(zip(before, after, strict=True))
    return _ORDER.index(action), (True, False) not in steps, (False, True) in steps
