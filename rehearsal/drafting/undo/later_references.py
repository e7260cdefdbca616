"""Asking about the references made since a merge that its undo would leave pointing at another person's row.

While two customers were one, the shop could put the subscription of one on the card of the other.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from rehearsal.cells import Row
from rehearsal.drafting.draft import PlannedMerge
from rehearsal.drafting.moved_rows import LinkedRow, MovedRows
from rehearsal.drafting.undo.applied import AppliedPlan
from rehearsal.models import Finding, Key, Side
from rehearsal.ops.changes import Change
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.shop.schema import Reference
from rehearsal.shop.shop import Shop
from rehearsal.shop.suspects import suspects
from rehearsal.sources.reader import Reader
from rehearsal.wording import listed

_ROWS_SHOWN = 3


class _Later(NamedTuple):
    """One reference made since the merge."""

    child: LinkedRow
    parent: Row


class LaterReferences:
    """Every row that it reads is watched, so a reference made after the undo's rehearsal makes that stale."""

    def __init__(
        self, shop: Shop, reader: Reader, applied: AppliedPlan, as_merged: Mapping[tuple[str, Row | str], Row]
    ) -> None:
        """`as_merged` has each row that the merge updated, as it left it, by its table and present identity."""
        self._shop, self._reader, self._as_merged = shop, reader, as_merged
        self._moved = MovedRows(shop, reader)
        self._recorded = Counter(tag for merge in applied.merges for tag in merge.references or ())
        self._has_record = any(merge.references is not None for merge in applied.merges)

    def ask(
        self, changes: Sequence[Change], merges: Mapping[Key, PlannedMerge], conflicts: ConflictCollector
    ) -> list[Finding]:
        """Raise a conflict for each merge and referring column. Returns a note of each table that was not read."""
        self._moved.search(changes)
        groups: dict[tuple[Key, Reference, bool], list[_Later]] = defaultdict(list)
        for child in self._moved.found.values():
            new = self._made_since(child)
            if inward := [reference for reference in new if reference in child.parents]:
                for reference in inward:
                    parent = child.parents[reference]
                    for keep in parent.merges:
                        groups[keep, reference, True].append(_Later(child, parent.row))
                continue
            for reference in new:
                for keep, row in self._kept_parents(child, reference):
                    groups[keep, reference, False].append(_Later(child, row))
        for keep, reference, undeclared in self._undeclared(changes):
            groups[keep, reference, True].append(undeclared)
        for (keep, reference, handed_back), later in groups.items():
            self._ask(conflicts, merges[keep], reference, later, inward=handed_back)
        return [
            Finding(
                message=f"This user cannot read all of {name}, so its later references were not looked for."
            )
            for name in sorted(self._moved.unread)
        ]

    def _undeclared(self, changes: Sequence[Change]) -> Iterator[tuple[Key, Reference, _Later]]:
        """The kept customers' rows that seem to refer to a row that is handed back, with no foreign key."""
        found, by_table = self._moved.found, defaultdict(list)
        for linked in found.values():
            if linked.changes_hands and linked.exists and linked.table is not self._shop.customers:
                by_table[linked.table.name].append(linked)
        for name, parents in by_table.items():
            for suspect in suspects(self._shop, self._shop.table(name)):
                reference, table = suspect.reference, self._shop.table(suspect.reference.table)
                if suspect.discriminator or reference.embedding or table.name in self._moved.hidden:
                    continue
                by_value = {parent.table.getter(reference.targets)(parent.row): parent for parent in parents}
                held = table.getter(reference.columns)
                put_back = {
                    change.before
                    for change in changes
                    if change.table == table.name and change.before
                    if not change.after or held(change.after) != held(change.before)
                }
                for value, rows in self._reader.rows(reference, by_value).items():
                    parent = by_value[value]
                    for row, keep in product((row for row in rows if row not in put_back), parent.merges):
                        known = found.get((table.name, table.identity(row)))
                        if not (known and known.changes_hands) and self._leads_to(
                            table.name, row, [keep], set()
                        ):
                            yield keep, reference, _Later(LinkedRow(table, row, (keep,), False), parent.row)

    def _made_since(self, child: LinkedRow) -> list[Reference]:
        """The references that a row holds now and did not hold after the merge."""
        table, held = child.table, self._moved.held
        if earlier := self._as_merged.get((table.name, table.identity(child.row))):
            before = held(table, earlier)
            return [r for r, value in held(table, child.row).items() if before.get(r) != value]
        if self._has_record:
            tags = self._moved.tags(table, child.row)
            return [reference for reference, tag in tags.items() if self._recorded[tag] < child.copies]
        # A plan of format 1 has no record. Any row of the kept customer's may then be a later one.
        return list(child.parents) if self._leads_to(child.table.name, child.row, child.merges, set()) else []

    def _kept_parents(self, child: LinkedRow, reference: Reference) -> Iterator[tuple[Key, Row]]:
        """The row referred to, with the kept customer whose it stays, if it is a kept customer's."""
        for row in self._parents(reference, child.table.getter(reference.columns)(child.row)):
            for keep in child.merges:
                if self._leads_to(reference.parent, row, [keep], set()):
                    yield keep, row

    def _leads_to(self, name: str, row: Row, keeps: Collection[Key], seen: set[tuple[str, object]]) -> bool:
        """Whether a row is one of these customers, or refers to one through rows that are not handed back."""
        table = self._shop.table(name)
        if table is self._shop.customers:
            return self._shop.key_of(row) in keeps
        seen.add((name, table.identity(row)))
        for reference, value in self._moved.held(table, row).items():
            for parent in self._parents(reference, value):
                identity = reference.parent, self._shop.table(reference.parent).identity(parent)
                if identity not in seen and self._leads_to(reference.parent, parent, keeps, seen):
                    return True
        return False

    def _parents(self, reference: Reference, value: Row) -> Iterator[Row]:
        """The rows with this value that are not handed back."""
        table = self._shop.table(reference.parent)
        if table.name in self._moved.hidden:
            return
        for row in self._reader.rows(Reference.own(table.name, reference.targets), [value])[value]:
            known = self._moved.found.get((table.name, table.identity(row)))
            if not known or not known.changes_hands:
                yield row

    def _ask(
        self,
        conflicts: ConflictCollector,
        merge: PlannedMerge,
        reference: Reference,
        later: list[_Later],
        *,
        inward: bool,
    ) -> None:
        """`inward` is whether the row referred to is handed back, and not only the one that refers."""
        shop = self._shop
        table, parent = shop.table(reference.table), shop.table(reference.parent)
        pairs = listed(
            f"{shop.describe(table, item.child.row)} refers to {shop.describe(parent, item.parent)}"
            for item in later
        )
        word = "merge" if merge.remove else "claim"
        # A merge records no reference that is only suspected.
        recorded = self._has_record and reference in shop.guarded
        when = f"Since the {word}" if recorded else f"Perhaps only since the {word}"
        fate = "would take from" if inward else "would leave with"
        rows = [item.child.row for item in later[:_ROWS_SHOWN]]
        conflicts.ask(
            conflict_id(
                "later_reference", merge.keep, conflicts.hash([str(reference), parent.name, inward])[:10]
            ),
            "later_reference",
            f"{when}, {pairs}, which the undo {fate} customer {merge.keep}. If that is wrong, change "
            f"{reference} in the shop and refresh the plan.",
            {
                "accept": f"Undo the {word}, and leave {reference} as it is.",
                "reject": f"Leave this {word} in place.",
            },
            evidence=sorted(
                [item.child.copies, *self._moved.tags(table, item.child.row).values()] for item in later
            ),
            merge=merge.keep,
            customers=merge.customers,
            table=table.name,
            columns=reference.columns,
            sides=[Side(label=shop.describe(table, row), values=shop.shown(table, row)) for row in rows],
        )
