"""Compiling operations to set-based Core statements, and running them. Rehearsal, apply and undo all come here."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from operator import itemgetter

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.ops.operations import Operation
from rehearsal.shop.schema import Column
from rehearsal.sources.base import Expression, Rejected, Session
from rehearsal.sources.base.writes import KeylessWrite, RowAddresses


def execute(session: Session, operations: Sequence[Operation]) -> None:
    """Run the operations in order.

    Raises `Rejected` if a constraint refuses, or if a statement writes more or fewer rows than it names.
    """
    addresses = _locate_keyless_rows(session, operations)
    with ExitStack() as staging:
        compiled = [
            _compile(session, operation, addresses.get(n), staging) for n, operation in enumerate(operations)
        ]
        counts = session.writes.run(compiled)
    for operation, count in zip(operations, counts, strict=True):
        if count != operation.size:
            raise Rejected(
                f"an {operation.action} of {operation.size:,} rows in {operation.table} wrote {count:,}",
                unique=False,
            )


def _locate_keyless_rows(session: Session, operations: Sequence[Operation]) -> dict[int, RowAddresses]:
    """Return the addresses of the rows without a key, by the position of their operation.

    They are found a table at a time, so that two operations never pick the same copy of a row.
    """
    keyless = defaultdict(list)
    for n, operation in enumerate(operations):
        if operation.targets and not operation.keyed:
            keyless[operation.table].append(n)
    found = {}
    for name, positions in keyless.items():
        rows = [row for n in positions for row in operations[n].targets]
        if located := session.writes.locate(session.schema.tables[name], rows):
            remaining = iter(located.rows)
            for n in positions:
                found[n] = RowAddresses(located.columns, [next(remaining) for _ in operations[n].targets])
    return found


def _compile(
    session: Session, operation: Operation, addresses: RowAddresses | None, staging: ExitStack
) -> sa.Executable:
    """Return the statement of one operation. The table that it joins stays staged until `staging` closes."""
    if operation.action == "insert":
        return _compile_insert(session, operation, staging)
    table, writes = session.schema.tables[operation.table], session.writes
    written = [table.column(name) for name in operation.columns]
    values = operation.values or [()] * len(operation.targets)
    if addresses:
        keys, targets = addresses
        clause = session.table_with(table, keys)
    elif operation.keyed:
        keys, targets = [table.column(name) for name in table.key], operation.targets
        clause = session.table(table)
    else:
        return KeylessWrite(table, operation.targets, operation.action == "delete", operation.columns, values)

    def statement(key_cells: Sequence[Expression], new_cells: Sequence[Expression]) -> sa.Update | sa.Delete:
        match = [clause.c[key.name] == cell for key, cell in zip(keys, key_cells, strict=True)]
        if operation.action == "delete":
            return clause.delete().where(*match)
        return writes.update(table, clause, dict(zip(operation.columns, new_cells, strict=True))).where(
            *match
        )

    def literals(row: Row, columns: Sequence[Column]) -> list[Expression]:
        return list(map(session.values.literal, row, columns))

    if len(targets) == 1:
        # Probing for collisions writes single rows by the thousand, and a table for each would be slow.
        return statement(literals(targets[0], keys), literals(values[0], written))
    rows = [target + new for target, new in zip(targets, values, strict=True)]
    with suppress(TypeError):
        # In key order each page is visited once. Keys of mixed types stay as they come.
        rows.sort(key=itemgetter(0))
    staged = staging.enter_context(session.stage([*keys, *written], rows, len(keys)))
    cells = [staged.c[f"c{n}"] for n in range(len(keys) + len(written))]
    if operation.action == "delete":
        return writes.delete_staged(clause, [clause.c[key.name] for key in keys], cells)
    return statement(cells[: len(keys)], cells[len(keys) :])


def _compile_insert(session: Session, operation: Operation, staging: ExitStack) -> sa.Insert:
    table = session.schema.tables[operation.table]
    clause = session.table(table)
    columns = [table.column(name) for name in operation.columns]
    staged = staging.enter_context(session.stage(columns, operation.values, 0))
    rows = sa.select(*(staged.c[f"c{n}"] for n in range(len(columns)))).order_by(staged.c.n)
    insert = clause.insert().from_select(operation.columns, rows)
    return session.writes.fail_on_conflict(insert)
