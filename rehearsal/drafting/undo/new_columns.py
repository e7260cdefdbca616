"""Restoring a row to a table that has gained columns since the merge."""

from collections.abc import Collection
from contextlib import suppress

from rehearsal.drafting.draft import Draft
from rehearsal.drafting.undo.steps import by_content
from rehearsal.models import Finding
from rehearsal.ops.execute import execute
from rehearsal.ops.operations import Operation, gather
from rehearsal.shop.schema import Schema
from rehearsal.sources.base import Copy, Rejected
from rehearsal.wording import listed


def fill_defaults(schema: Schema, copy: Copy, draft: Draft, known: dict[str, tuple[str, ...]]) -> None:
    """Give restored rows the defaults of the columns added since, which inserting them without those shows.

    `known` has, for each table that gained a column, the columns that it had before.
    """
    changes = draft.changes
    operations = gather(schema, changes)
    for n, operation in enumerate(operations):
        if operation.action == "insert" and operation.table in known:
            operations[n] = _narrowed(operation, known[operation.table])
            new = listed(name for name in operation.columns if name not in known[operation.table])
            message = (
                f"Rows restored to {operation.table} get the default of {new}, added since. If a column "
                "needs a value and has no default, give it one and refresh."
            )
            draft.notes.append(Finding(message=message))
    with suppress(Rejected), copy.scratch.savepoint(keep=False):
        execute(copy.scratch, operations)
        differences = copy.differences()
        for name in known.keys() & differences.keys():
            table = schema.tables[name]
            content = table.getter(column for column in known[name] if column not in table.server_set)
            inserted = by_content(differences[name].come, content)
            for n, change in enumerate(changes):
                if change.table != name or change.before:
                    continue
                if rows := inserted.get(repr(content(change.row))):
                    changes[n] = change._replace(after=rows.pop())


def _narrowed(insert: Operation, columns: Collection[str]) -> Operation:
    """An insertion that writes only these columns."""
    positions = [n for n, name in enumerate(insert.columns) if name in columns]
    return insert._replace(
        columns=tuple(insert.columns[n] for n in positions),
        values=[tuple(row[n] for n in positions) for row in insert.values],
    )
