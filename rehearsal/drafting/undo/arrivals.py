"""The rows that have come to a kept customer since a merge. An undo leaves them theirs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from rehearsal.cells import Row
from rehearsal.drafting.draft import PlannedMerge
from rehearsal.drafting.graph import CACHED
from rehearsal.drafting.undo.applied import AppliedPlan
from rehearsal.models import Finding, Key
from rehearsal.ops.changes import Change
from rehearsal.shop.attributes import written
from rehearsal.shop.schema import Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.places import orders_holding
from rehearsal.sources.reader import Reader
from rehearsal.wording import listed


class Arrivals:
    def __init__(self, shop: Shop, reader: Reader, applied: AppliedPlan, changes: Sequence[Change]) -> None:
        """`changes` are those that reverse the applied ones."""
        self._shop, self._reader, self._applied, self._changes = shop, reader, applied, changes

    def order_notes(self, merges: Mapping[Key, PlannedMerge], kept: Mapping[Key, Row]) -> Iterator[Finding]:
        """A note for each kept customer who has had orders since."""
        shop = self._shop
        target = shop.customers.getter(shop.owner.targets)
        orders = self._reader.rows(shop.owner, map(target, kept.values()))
        returning = self._tags_of_changed(shop.holders)
        for keep, customer in kept.items():
            earlier = set(merges[keep].orders)
            held = self._unaccounted(shop.holders, orders[target(customer)], returning)
            later = orders_holding(
                shop, self._reader, shop.owner_place, [row for tag, row in held if tag not in earlier]
            )
            if named := dict.fromkeys(shop.describe(shop.orders, order) for own in later for order in own):
                message = f"Arrived since the merge, and left with customer {keep}: {listed(named)}."
                yield Finding(message=message, merge=keep)

    def following_changes(self) -> list[Change]:
        """Changes that keep later rows with the kept customer, who gives back a value that they hold."""
        shop, coerce = self._shop, self._reader.session.values.coerce
        updated = [c for c in self._changes if c.table == shop.customers.name and c.action == "update"]
        # Rows without a key can be alike, so each is known by its content and which copy it is.
        following: dict[tuple[str, str, int], Change] = {}
        for reference in shop.referring(shop.customers.name):
            table, key = shop.table(reference.table), shop.customers.getter(reference.targets)
            held = dict([*zip(reference.columns, reference.targets, strict=True), *shop.copies(reference)])
            target = shop.customers.getter(held.values())
            given_back = {key(c.row): c for c in updated if c.after and target(c.row) != target(c.after)}
            if not given_back:
                continue
            handled = self._tags_of_changed(table)
            for value, rows in self._reader.rows(reference, given_back).items():
                customer, copies = given_back[value], Counter[str]()
                for _, row in self._unaccounted(table, rows, handled):
                    copies[repr(row)] += 1
                    identity = table.name, repr(row), copies[repr(row)]
                    so_far = following.get(identity, Change(table.name, row, row))
                    after = list(so_far.after or row)
                    for name, cell in zip(held, target(customer.after or ()), strict=True):
                        position = table.position[name]
                        after[position] = coerce(table.column(name), cell, row[position])
                    merges = tuple(dict.fromkeys(so_far.merges + customer.merges))
                    note = "arrived since, and stays with the kept customer"
                    following[identity] = Change(table.name, row, tuple(after), merges, note)
        return list(following.values())

    def settle_attributes(self, kept: Mapping[Key, Row]) -> tuple[list[Change], list[Finding]]:
        """Changes that delete the kept customers' caches, and a finding for each key that would be there twice."""
        shop, changes, findings = self._shop, [], []
        for reference in shop.attribute_references():
            table, rule = shop.table(reference.table), shop.attributes.rules[reference.table]
            if not rule.key:
                continue
            target, slot = (
                shop.customers.getter(reference.targets),
                table.getter((*reference.columns, rule.key)),
            )
            own = [change for change in self._changes if change.table == table.name]
            leaving, restored = {c.before for c in own}, {slot(c.row) for c in own if not c.before}
            found = self._reader.rows(reference, map(target, kept.values()))
            for keep, customer in kept.items():
                for row in set(found[target(customer)]) - leaving:
                    key = str(row[table.position[rule.key]])
                    if shop.attributes.meaning(table.name, key) == "cache":
                        changes.append(Change(table.name, row, None, (keep,), CACHED))
                    elif slot(row) in restored and not shop.attributes.holds_many(table.name, key):
                        message = f"Customer {keep} has been given a new {written(table.name, key)} since the merge."
                        findings.append(Finding(message=message, merge=keep))
        return sorted(changes, key=repr), sorted(findings, key=repr)

    def _tags_of_changed(self, table: Table) -> set[str]:
        rows = [change.before for change in self._changes if change.table == table.name and change.before]
        return set(self._applied.row_tags(table, rows))

    def _unaccounted(self, table: Table, rows: list[Row], handled: set[str]) -> Iterator[tuple[str, Row]]:
        """With their tags, the rows that the undo does not change and that the merge did not leave in place."""
        for tag, row in zip(self._applied.row_tags(table, rows), rows, strict=True):
            if tag not in handled and f"{table.name} {tag}" not in self._applied.stayed:
                yield tag, row
