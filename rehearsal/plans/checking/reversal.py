"""Rehearsing a merge's undo, so that a merge that cannot be reversed is known before it is approved.

A database checks a row only when it is written. So it can hold a row that it would not take back, such as one from
before a CHECK constraint.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rehearsal import cells
from rehearsal.drafting.draft import Dangling, PlannedMerge
from rehearsal.models import Side
from rehearsal.ops import trial
from rehearsal.ops.changes import Change, changed
from rehearsal.ops.trial import Refusal
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.shop.schema import Reference
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Session
from rehearsal.wording import listed


def obstacles(
    shop: Shop, scratch: Session, writes: Sequence[Change], dangling: Sequence[Dangling]
) -> list[Refusal]:
    """Run the reverse of `writes` on the copy that has just had them, and return what would stop an undo."""
    reverse = [
        Change(change.table, change.after, change.before, change.merges) for change in reversed(writes)
    ]
    ran, refusals = trial.run(scratch, reverse)
    refusals += _altered(shop, scratch, ran)
    if scratch.writes.checks_foreign_keys:
        refusals += _without_parent(shop, ran, dangling)
    return refusals


def ask(
    shop: Shop, merges: Sequence[PlannedMerge], found: Sequence[Refusal], conflicts: ConflictCollector
) -> None:
    """Raise one conflict for each merge that these obstacles make irreversible."""
    by_merge = defaultdict(list)
    for refusal in found:
        for keep in refusal.change.merges:
            by_merge[keep].append(refusal)
    for merge in merges:
        if merge.keep not in by_merge:
            continue
        causes = []
        for change, cause in by_merge[merge.keep]:
            row = shop.describe(shop.table(change.table), change.after or change.row)
            causes.append(f"{row} could not be restored ({cause})")
        first = by_merge[merge.keep][0].change
        table = shop.table(first.table)
        what, word = f"merge of {listed(merge.remove)} into {merge.keep}", "merge"
        if not merge.remove:
            what, word = merge.title, "claim"
        conflicts.ask(
            conflict_id("irreversible", "merge", merge.keep),
            "irreversible",
            f"The {what} cannot be undone: {listed(causes, 3)}. "
            "To keep an undo possible, correct the row or the constraint first, and refresh the plan.",
            {
                "accept": f"{word.title()} them, although it cannot be undone.",
                "reject": f"Leave this {word} out.",
            },
            evidence=sorted(causes),
            merge=merge.keep,
            customers=merge.customers,
            table=table.name,
            columns=(),
            sides=[Side(label="could not be restored", values=shop.shown(table, first.after or first.row))],
        )


def _altered(shop: Shop, scratch: Session, ran: Sequence[Change]) -> Iterator[Refusal]:
    """A refusal for each restored row that the database stored with another value than it was given."""
    restored = defaultdict(list)
    for change in ran:
        table = shop.table(change.table)
        # A row that only moved gets back a key that was read from its column.
        if change.after and (not change.before or table is shop.customers) and table.keyed(change.after):
            restored[table.name].append((change, change.after))
    for name, changes in restored.items():
        table = shop.table(name)
        found = scratch.reads.lookup(
            Reference.own(name, table.key), [table.key_of(row) for _, row in changes]
        )
        for (change, row), stored in zip(changes, found, strict=True):
            if not stored:
                yield Refusal(change, "the database would store it under another key")
            elif not cells.same(row, stored[0]):
                columns = [c for c in changed(table.names, row, stored[0]) if c not in table.computed]
                if columns:
                    yield Refusal(change, f"the database would store another value in {listed(columns)}")


def _without_parent(shop: Shop, ran: Sequence[Change], dangling: Sequence[Dangling]) -> Iterator[Refusal]:
    """A refusal for each row that would again break a foreign key. The copy has none, so it accepted the row."""
    broken = set(dangling)
    names = {item.reference for item in broken}
    for reference in shop.declared:
        if str(reference) not in names:
            continue
        held = shop.table(reference.table).getter(reference.columns)
        for change in ran:
            if change.table != reference.table or not change.after:
                continue
            unchanged = change.before is not None and held(change.before) == held(change.after)
            if not unchanged and Dangling(str(reference), held(change.after)) in broken:
                yield Refusal(change, f"its foreign key {reference} refers to no row of {reference.parent}")
