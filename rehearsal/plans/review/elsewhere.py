"""The values that a merge's customers keep in key/value and one-to-one tables, read from the plan's row changes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.drafting.draft import PlannedMerge
from rehearsal.drafting.undo.applied import StoredTable
from rehearsal.models import Key
from rehearsal.ops.changes import Change
from rehearsal.plans.review.outcomes import Outcomes
from rehearsal.shop import attributes


class Detail(NamedTuple):
    """One place of a merge's customers, with its secrets masked."""

    held: dict[Key, Cell]
    """Each member's value before the merge."""
    result: Cell


def details(plan: Outcomes, merge: PlannedMerge) -> dict[str, Detail]:
    """Return each name, contact and address in another table of which the merge changes a row.

    A merge moves or drops every such row of a removed customer, and a dropped row names the one that stays. So a
    member of whom the plan has no row had none.
    """
    found = {}
    for name, stored, column, changes in _places(plan, merge):
        owners = [owner for owner in stored.owners if owner not in stored.attribute]
        if len(owners) == 1 and (detail := _detail(merge, stored, owners[0], column, changes)):
            found[name] = detail
    return found


def _places(plan: Outcomes, merge: PlannedMerge) -> Iterator[tuple[str, StoredTable, str, list[Change]]]:
    """Each shown place that holds one value for a customer: its name, table, column and the changes to its rows."""
    mapping = plan.body.mapping
    shown = mapping.customers.shown_columns()
    for rule in mapping.attributes:
        if not (changes := [change for change in plan.writes[merge.keep] if change.table == rule.table]):
            continue
        stored = plan.body.stored_tables[rule.table]
        by_key = defaultdict(list)
        for change in changes:
            by_key[stored.attribute_key(change.row)].append(change)
        for key, own in by_key.items():
            if key is None:
                places = {f"{rule.table}.{column}": column for column in stored.names}
            elif attributes.matches(rule.many, key):
                continue
            else:
                places = {attributes.written(rule.table, key): stored.attribute[1]}
            yield from ((name, stored, column, own) for name, column in places.items() if name in shown)


def _detail(
    merge: PlannedMerge, stored: StoredTable, owner: str, column: str, changes: Sequence[Change]
) -> Detail | None:
    """None unless the rows are the members' own, and one each."""
    written = [change.after for change in changes if change.after]
    seen = [*written, *(change.before for change in changes)]
    untouched = list(dict.fromkeys(c.heir for c in changes if c.heir and c.heir not in seen))
    before = [*untouched, *(change.before for change in changes if change.before)]
    after = [*untouched, *written]

    def value(row: Row) -> Cell:
        return stored.masker.masked(row)[column]

    members = {str(key): key for key in merge.customers}
    held = {str(cells.as_key(row[stored.names.index(owner)])): value(row) for row in before}
    if len(held) < len(before) or len(after) > 1 or not held.keys() <= members.keys():
        return None
    return Detail({key: held.get(text) for text, key in members.items()}, value(after[0]) if after else None)
