"""What an undo would take from the merges that have been applied since."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from rehearsal import cells
from rehearsal.cells import Row
from rehearsal.drafting.draft import PlannedMerge
from rehearsal.drafting.undo.applied import AppliedPlan
from rehearsal.models import Key, Side
from rehearsal.ops.changes import Change, changed
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.shop.schema import Table
from rehearsal.shop.shop import Shop
from rehearsal.wording import listed

_ROWS_SHOWN = 3


def ask(
    shop: Shop,
    applied: AppliedPlan,
    changes: Sequence[Change],
    merges: Mapping[Key, PlannedMerge],
    conflicts: ConflictCollector,
) -> None:
    """Raise a conflict for each merge whose undo takes back what a later one kept in place of another's."""
    absorbed: dict[tuple[str, object], list[Row]] = defaultdict(list)
    for name, row, heir in applied.absorbed:
        if (table := shop.schema.tables.get(name)) and row.keys() >= set(table.key):
            ours, theirs = (tuple(map(one.get, table.names)) for one in (heir, row))
            absorbed[name, table.identity(ours)].append(theirs)
    found: dict[Key, list[tuple[Table, Row]]] = defaultdict(list)
    for change in changes if absorbed else ():
        table = shop.table(change.table)
        others = absorbed.get((table.name, table.identity(change.row)), []) if change.before else []
        if others and (table is not shop.customers or any(_shared_values(table, change, others))):
            for keep in change.merges:
                found[keep].append((table, change.row))
    for keep, rows in found.items():
        conflicts.ask(
            conflict_id("later_reference", keep, "merge"),
            "later_reference",
            f"A later merge kept {listed(shop.describe(*row) for row in rows)} in place of another customer's, "
            "and this undo takes back some or all of that. To lose nothing, undo the later merge first.",
            {"accept": "Undo this merge all the same.", "reject": "Leave this merge in place."},
            evidence=[(table.name, row) for table, row in rows],
            merge=keep,
            customers=merges[keep].customers,
            table=rows[0][0].name,
            columns=(),
            sides=[Side(label=shop.describe(*row), values=shop.shown(*row)) for row in rows[:_ROWS_SHOWN]],
        )


def _shared_values(table: Table, change: Change, others: Sequence[Row]) -> Iterator[str]:
    """The columns whose value the kept customer gives back, although a later merge's customer had it too."""
    for name in changed(table.names, change.row, change.after or change.row):
        value = change.row[table.position[name]]
        if not cells.blank(value) and any(cells.same(value, row[table.position[name]]) for row in others):
            yield name
