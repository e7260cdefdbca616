"""The rows that change hands with a merge or its undo, and all the rows that refer to them, at any depth.

A merge records the references that those rows hold. Its undo can then tell the ones that were made since.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from rehearsal.cells import Row
from rehearsal.digests import row_texts, sha256
from rehearsal.drafting.draft import PlannedMerge, row_tags
from rehearsal.models import Key
from rehearsal.ops.changes import Change
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.reader import Reader


@dataclass(eq=False)
class LinkedRow:
    """A row that changes hands, or that refers to one that does."""

    table: Table
    row: Row
    merges: tuple[Key, ...]
    changes_hands: bool
    """False for a row that has an owner of its own, and stays theirs."""
    exists: bool = True
    """False for a row that is about to be restored."""
    becomes: Row | None = None
    """The row afterwards, if a change moves it."""
    copies: int = 1
    parents: dict[Reference, "LinkedRow"] = field(default_factory=dict)
    """The rows that it refers to and that change hands."""


class MovedRows:
    """Finds the rows that depend on some changes, by following references down from the rows that those move."""

    def __init__(self, shop: Shop, reader: Reader) -> None:
        self._shop, self._reader = shop, reader
        self.hidden = {obstacle.table for obstacle in shop.schema.obstacles if obstacle.hides_rows}
        self._upward = _references_toward_customers(shop)
        self._owners = {name: self._owner_references(shop.table(name)) for name in self._upward}
        self.found: dict[tuple[str, object], LinkedRow] = {}
        """The rows, by table and identity."""
        self.unread: set[str] = set()
        """The tables that may refer to one of them, and that this user cannot read."""

    def search(self, changes: Iterable[Change]) -> None:
        """Add the rows that these changes move or restore, and those that refer to them."""
        level = list(self._starts(changes))
        while level:
            by_table = defaultdict(list)
            for parent in level:
                by_table[parent.table.name].append(parent)
            level = []
            for name, parents in by_table.items():
                for reference in self._shop.referring(name):
                    level += self._add_children(reference, parents)

    def held(self, table: Table, row: Row) -> dict[Reference, Row]:
        """The row's references through which a customer could be reached, with their values."""
        held = {}
        for reference in self._upward.get(table.name, ()):
            value = table.getter(reference.columns)(row)
            if table.meets(row, reference.where) and None not in value:
                held[reference] = value
        return held

    def tags(self, table: Table, row: Row) -> dict[Reference, str]:
        """For each reference that the row holds, a short hash of the row's tag and of what it refers to."""
        [tag] = row_tags(table, [row])
        return {
            reference: sha256(row_texts([(table.name, tag, *reference.columns, *value)])[0])[:12]
            for reference, value in self.held(table, row).items()
        }

    def _starts(self, changes: Iterable[Change]) -> Iterator[LinkedRow]:
        for change in changes:
            table = self._shop.table(change.table)
            if not change.before:
                yield LinkedRow(table, change.row, change.merges, changes_hands=True, exists=False)
            elif change.after and self._moves(table, change.before, change.after):
                moved = LinkedRow(
                    table, change.before, change.merges, changes_hands=True, becomes=change.after
                )
                yield self.found.setdefault((table.name, table.identity(change.before)), moved)

    def _moves(self, table: Table, before: Row, after: Row) -> bool:
        """Whether an update gives a row to someone else. A stranger's order that gets another address stays theirs."""
        if table is self._shop.customers:
            return False
        references = self._owners.get(table.name) or self._upward.get(table.name, [])
        positions = [table.position[name] for reference in references for name in reference.columns]
        return any(before[n] != after[n] for n in positions)

    def _add_children(self, reference: Reference, parents: Sequence[LinkedRow]) -> list[LinkedRow]:
        """Add the rows that refer to these parents. Returns the new ones that change hands with them."""
        if reference.table in self.hidden:
            self.unread.add(reference.table)
            return []
        table = self._shop.table(reference.table)
        goes_along = table is not self._shop.customers and not self._owners[table.name]
        by_value, new = self._by_value(reference, parents), []
        for value, rows in self._reader.rows(reference, by_value).items():
            parent, copies = by_value[value], Counter(map(table.identity, rows))
            for row in rows:
                identity = table.identity(row)
                child = self.found.get((table.name, identity))
                if child is None:
                    child = self.found[table.name, identity] = LinkedRow(table, row, (), goes_along)
                    new.append(child)
                child.merges = tuple(dict.fromkeys(child.merges + parent.merges))
                child.copies = copies[identity]
                child.parents[reference] = parent
        return new if goes_along else []

    def _by_value(self, reference: Reference, parents: Sequence[LinkedRow]) -> dict[Row, LinkedRow]:
        """The parents by the value that the reference knows them by, if they take that value with them.

        Rows that refer to any other value, such as an email that another row has too, stay with the value.
        """
        target = self._shop.table(reference.parent).getter(reference.targets)
        by_value = {
            target(parent.row): parent
            for parent in parents
            if target(parent.becomes or parent.row) == target(parent.row)
        }
        restored = [value for value, parent in by_value.items() if not parent.exists]
        holders = self._reader.rows(Reference.own(reference.parent, reference.targets), restored, watch=False)
        return {value: parent for value, parent in by_value.items() if not holders.get(value)}

    def _owner_references(self, table: Table) -> list[Reference]:
        """The references that say whose a row is: an order's customer, or a customer that a row must have."""
        shop = self._shop
        if table is shop.holders:
            return [shop.owner]
        return [
            reference
            for reference in self._upward[table.name]
            if reference.parent == shop.customers.name
            and not reference.where
            and not any(table.column(name).nullable for name in reference.columns)
        ]


def with_references(
    shop: Shop, reader: Reader, merges: Sequence[PlannedMerge], changes: Sequence[Change]
) -> list[PlannedMerge]:
    """The merges, each with the tags of the references held by the rows that refer to what it moves."""
    # The plan does not rely on these rows, so they are neither watched nor copied.
    moved = MovedRows(shop, Reader(reader.session))
    moved.search(change for change in changes if shop.referring(change.table))
    referring = [found for found in moved.found.values() if found.parents]
    tags: dict[Key, list[str]] = defaultdict(list)
    if referring:
        afterwards = {(change.table, change.before): change.after for change in changes}
        for found in referring:
            # Another merge of the plan may change the row, and may or may not be undone first.
            states = [found.row, afterwards.get((found.table.name, found.row))]
            own = {tag for row in states if row for tag in moved.tags(found.table, row).values()}
            tags[found.merges[0]] += sorted(own) * found.copies
    return [merge._replace(references=tuple(tags[merge.keep])) for merge in merges]


def _references_toward_customers(shop: Shop) -> dict[str, list[Reference]]:
    """By table, the references that lead to the customers, directly or through other tables."""
    upward: dict[str, list[Reference]] = {shop.customers.name: []}
    waiting = [shop.customers.name]
    while waiting:
        for reference in shop.referring(waiting.pop()):
            if reference.table not in upward:
                waiting.append(reference.table)
            upward.setdefault(reference.table, []).append(reference)
    return upward
