"""Compiling operations to set-based Core statements, and running them. Rehearsal, apply and undo all come here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from operator import itemgetter

import sqlalchemy as sa

from rehearsal.cells import Row
from rehearsal.ops.operations import Operation
from rehearsal.shop.schema import Column
from rehearsal.sources.base import Expression, Rejected, Session


def execute(session: Session, operations: Sequence[Operation]) -> None:
    """Raises `Rejected` if a constraint refuses, or if a statement writes more or fewer rows than it names."""
    addresses = _locate(session, operations)
    with ExitStack() as staging:
        compiled = [
            (operation, statement, size)
            for n, operation in enumerate(operations)
            for statement, size in _compile(session, operation, addresses.get(n), staging)
        ]
        counts = session.run([statement for _, statement, _ in compiled])
    for (operation, _, size), count in zip(compiled, counts, strict=True):
        if count != size:
            raise Rejected(
                f"an {operation.action} of {size:,} rows in {operation.table} wrote {count:,}", unique=False
            )


Addresses = tuple[Sequence[Column], list[Row]]


def _locate(session: Session, operations: Sequence[Operation]) -> dict[int, Addresses]:
    """Rows without a key are found a table at a time, so that two operations never pick the same copy."""
    keyless = defaultdict(list)
    for n, operation in enumerate(operations):
        if operation.targets and not operation.keyed:
            keyless[operation.table].append(n)
    found = {}
    for name, numbers in keyless.items():
        rows = [row for n in numbers for row in operations[n].targets]
        if located := session.locate(session.schema.tables[name], rows):
            remaining = iter(located[1])
            for n in numbers:
                found[n] = (located[0], [next(remaining) for _ in operations[n].targets])
    return found


def _compile(
    session: Session, operation: Operation, addresses: Addresses | None, staging: ExitStack
) -> Iterator[tuple[sa.Executable, int]]:
    table = session.schema.tables[operation.table]
    written = [table.column(name) for name in operation.columns]
    keys, targets = addresses or (
        [table.column(name) for name in table.key if operation.keyed],
        operation.targets,
    )
    clause = session.address(table, keys if addresses else ())

    def statement(cells: Sequence[Expression]) -> sa.Update | sa.Delete:
        match = [clause.c[key.name] == cell for key, cell in zip(keys, cells, strict=False)]
        if operation.action == "delete":
            return clause.delete().where(*match)
        values = {clause.c[c.name]: cell for c, cell in zip(written, cells[len(keys) :], strict=True)}
        return session.finish(clause.update().where(*match).values(values))

    values = operation.values or [()] * len(targets)
    if operation.action == "insert":
        staged = staging.enter_context(session.stage(written, values, 0))
        rows = sa.select(*(staged.c[f"c{n}"] for n in range(len(written)))).order_by(staged.c.n)
        yield session.finish(clause.insert().from_select(operation.columns, rows)), len(values)
    elif not keys:
        for row, new in zip(targets, values, strict=True):
            yield session.only(statement(list(map(session.literal, new, written))), table, row), 1
    elif len(targets) == 1:
        # Probing for collisions writes single rows by the thousand, and a table for each would be slow.
        yield statement(list(map(session.literal, targets[0] + values[0], [*keys, *written]))), 1
    else:
        joined = [target + new for target, new in zip(targets, values, strict=True)]
        with suppress(TypeError):
            # In key order each page is visited once. Keys of mixed types stay as they come.
            joined.sort(key=itemgetter(0))
        staged = staging.enter_context(session.stage([*keys, *written], joined, len(keys)))
        cells = [staged.c[f"c{n}"] for n in range(len(keys) + len(written))]
        if operation.action == "delete":
            yield session.delete(clause, [clause.c[key.name] for key in keys], cells), len(targets)
        else:
            yield statement(cells), len(targets)
