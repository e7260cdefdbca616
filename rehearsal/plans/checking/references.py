"""Proving every reference that a set of changes could have broken, without reading any other."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from rehearsal.cells import Row
from rehearsal.drafting.draft import Dangling
from rehearsal.models import Finding
from rehearsal.ops.changes import Change
from rehearsal.shop.embedding import key_text
from rehearsal.shop.guests import NOBODY
from rehearsal.shop.refusals import Reach
from rehearsal.shop.schema import Reference, readings
from rehearsal.shop.shop import Shop
from rehearsal.sources.reader import Reader
from rehearsal.wording import listed


class References:
    """The references that some changes touch: as a parent that gives up a value, or as a child that takes one."""

    def __init__(self, shop: Shop, changes: Iterable[Change]) -> None:
        self._shop = shop
        self._changes: dict[str, list[Change]] = defaultdict(list)
        for change in changes:
            self._changes[change.table].append(change)

    def prepare(self, reader: Reader) -> list[Dangling]:
        """Read all that `broken` will need, before the changes run. Returns the references that dangle already.

        Afterwards every changed row, before and after, is among those that the reader watches.
        """
        reached, dangling = set(Reach(self._shop).references), []
        watched: set[int] = set()
        disowned: list[Change] = []
        for reference in self._shop.guarded:
            lost = self._given_up(reference)
            reader.rows(reference, lost)
            old, new = self._pointing(reference, "before"), self._pointing(reference, "after")
            wanted = [*lost, *(value for value, _ in old + new)]
            parents = reader.rows(_parent(reference), wanted, watch=False)
            dangling += [Dangling(str(reference), value) for value, _ in old if not parents[value]]
            if reference in reached:
                # Looking up the 0 that an order gets back would read, watch and lock every guest's.
                nobody = self._nobody(reference, (value for value, _ in new if not parents[value]))
                owned = [(value, change) for value, change in new if value not in nobody]
                reader.rows(reference, (value for value, _ in owned))
                watched.update(id(change) for _, change in owned)
                disowned += (change for _, change in old if change.after and id(change) not in watched)
        self._watch_keyless(reader, [change for change in disowned if id(change) not in watched])
        for reference in self._shop.embedded:
            keys = self._embedded_lost(reference) | self._embedded_gained(reference)
            reader.rows(reference, [(key,) for key in keys])
            reader.rows(_parent(reference), self._as_keys(reference, keys).values(), watch=False)
        for name, changes in self._changes.items():
            table = self._shop.table(name)
            rows = [change.after for change in changes if change.after and id(change) not in watched]
            reader.rows(Reference.own(name, table.key), map(table.key_of, filter(table.keyed, rows)))
        return list(dict.fromkeys(dangling))

    def _nobody(self, reference: Reference, parentless: Iterable[Row]) -> set[Row]:
        """Those of these values that stand for no parent, as a guest order's 0 does, and that no change brings."""
        found = {value for value in parentless if any(cell in NOBODY for cell in value)}
        target = self._shop.table(reference.parent).getter(reference.targets)
        parents = self._changes[reference.parent] if found else ()
        return found.difference(target(change.after) for change in parents if change.after)

    def _watch_keyless(self, reader: Reader, changes: Iterable[Change]) -> None:
        """Watch rows without a key through another reference that they hold, since they give one up."""
        lookups: dict[Reference, list[Row]] = defaultdict(list)
        for change in changes:
            table, row = self._shop.table(change.table), change.after or ()
            if table.keyed(row):
                continue
            held = {
                reference: value
                for reference in self._shop.guarded
                if reference.table == table.name and table.meets(row, reference.where)
                if None not in (value := table.getter(reference.columns)(row))
            }
            # An order has few rows, where a product or a 0 has many.
            for reference in sorted(held, key=lambda one: one.parent != self._shop.orders.name)[:1]:
                lookups[reference].append(held[reference])
        for reference, values in lookups.items():
            reader.rows(reference, values)

    def broken(
        self, after: Reader, dangling: Iterable[Dangling], before: Reader | None = None
    ) -> Iterator[Finding]:
        """A finding for each reference that the changes broke. `after` must have read nothing before they ran.

        If the changes are known to be all that happened, `before` saves reading the children a second time.
        """
        shop, excused = self._shop, set(dangling)
        for reference in shop.guarded:
            table, lost = shop.table(reference.table), self._given_up(reference)
            new = self._pointing(reference, "after")
            if before:
                children = self._staying(reference, before.rows(reference, lost, watch=False))
            else:
                found = after.rows(reference, lost, watch=False)
                children = {value: rows for value, rows in found.items() if rows}
            parents = after.rows(_parent(reference), [*children, *(value for value, _ in new)], watch=False)
            for value, rows in children.items():
                if parents[value]:
                    continue
                parent = shop.describe(shop.table(reference.parent), lost[value].row)
                for row in rows:
                    message = f"{shop.describe(table, row)} would be orphaned: it refers to {parent}."
                    yield from blame(lost[value], message)
            held = table.getter(reference.columns)
            for value, change in new:
                if parents[value]:
                    continue
                if excused.isdisjoint(Dangling(str(reference), own) for own in (value, held(change.row))):
                    yield from blame(
                        change,
                        f"{shop.describe(table, change.row)} would refer to a row of {reference.parent} that does "
                        f"not exist, through {listed(reference.columns)}.",
                    )
        for reference in shop.embedded:
            yield from self._broken_inside_cells(reference, after)

    def stale_copies(self, after: Reader) -> Iterator[Finding]:
        """A finding for each copied column that differs from its parent's, where the changes touched either."""
        for reference in filter(self._shop.copies, self._shop.links):
            table, parent = self._shop.table(reference.table), self._shop.table(reference.parent)
            names, sources = zip(*self._shop.copies(reference), strict=True)
            copy, source, target = (
                table.getter(names),
                parent.getter(sources),
                parent.getter(reference.targets),
            )
            held = [
                (value, change.after or (), change) for value, change in self._pointing(reference, "after")
            ]
            for change in self._changes[parent.name]:
                if change.before and change.after and source(change.before) != source(change.after):
                    value = target(change.after)
                    held += [
                        (value, row, change) for row in after.rows(reference, [value], watch=False)[value]
                    ]
            parents = after.rows(_parent(reference), (value for value, _, _ in held), watch=False)
            coerce, columns = after.session.values.coerce, list(map(table.column, names))
            for value, row, change in held:
                if any(
                    tuple(map(coerce, columns, source(own), copy(row))) != copy(row) for own in parents[value]
                ):
                    described = self._shop.describe(table, row)
                    yield from blame(
                        change, f"The {listed(names)} of {described} would differ from that of {parent.name}."
                    )

    def _broken_inside_cells(self, reference: Reference, after: Reader) -> Iterator[Finding]:
        """A finding for each cell that is left holding a key, or comes to hold one, that no row has."""
        table = self._shop.table(reference.table)
        keys = self._embedded_lost(reference) | self._embedded_gained(reference)
        stored = self._as_keys(reference, keys)
        parents = after.rows(_parent(reference), stored.values(), watch=False)
        missing = [(key,) for key in keys if not parents[stored[key]]]
        for (key,), rows in after.rows(reference, missing, watch=False).items():
            for row in rows:
                message = (
                    f"{self._shop.describe(table, row)} would be orphaned: inside {reference.columns[0]} it refers to "
                    f"a row of {reference.parent} that does not exist."
                )
                yield from blame(keys[str(key)], message)

    def _embedded_lost(self, reference: Reference) -> dict[str, Change]:
        """The keys that the reference's parents lose, as text."""
        return {
            key_text(key): change for (key,), change in self._given_up(reference).items() if key is not None
        }

    def _embedded_gained(self, reference: Reference) -> dict[str, Change]:
        """The keys that updated cells hold inside them, and did not before."""
        table, embedding = self._shop.table(reference.table), reference.embedding
        gained: dict[str, Change] = {}
        cell = table.getter(reference.columns)
        for change in self._changes[reference.table]:
            if embedding and change.before and change.after and table.meets(change.after, reference.where):
                old = embedding.keys(*cell(change.before))
                gained |= {key: change for key in embedding.keys(*cell(change.after)) if key not in old}
        return gained

    def _as_keys(self, reference: Reference, texts: Iterable[str]) -> dict[str, Row]:
        """Each text as the parent would store that key."""
        column = self._shop.table(reference.parent).column(reference.targets[0])
        return {text: (readings(column, text)[0],) for text in texts}

    def _staying(self, reference: Reference, children: dict[Row, list[Row]]) -> dict[Row, list[Row]]:
        """Of these children, by the value that they refer to, those that no change deletes or points elsewhere."""
        if not children:
            return {}
        held = self._shop.table(reference.table).getter(reference.columns)
        leaving = {
            change.before
            for change in self._changes[reference.table]
            if change.before and (not change.after or held(change.after) != held(change.before))
        }
        return {
            value: [row for row in rows if row not in leaving]
            for value, rows in children.items()
            if not leaving.issuperset(rows)
        }

    def _given_up(self, reference: Reference) -> dict[Row, Change]:
        """The values that the reference's parents lose, each with the change that does it."""
        target = self._shop.table(reference.parent).getter(reference.targets)
        return {
            target(change.before): change
            for change in self._changes[reference.parent]
            if change.before and (not change.after or target(change.after) != target(change.before))
        }

    def _pointing(self, reference: Reference, side: Literal["before", "after"]) -> list[tuple[Row, Change]]:
        """The values that children hold on this side of their change and not on the other."""
        table = self._shop.table(reference.table)
        held, found = table.getter(reference.columns), []
        for change in self._changes[reference.table]:
            row, other = (change.after, change.before) if side == "after" else (change.before, change.after)
            if not row:
                continue
            value = held(row)
            if None in value or (other and held(other) == value):
                continue
            if not reference.where or table.meets(row, reference.where):
                found.append((value, change))
        return found


def blame(change: Change, message: str) -> list[Finding]:
    """The message as a finding against each merge that causes the change, or against none if none does."""
    if not change.merges:
        return [Finding(message=message)]
    return [Finding(message=message, merge=merge) for merge in change.merges]


def _parent(reference: Reference) -> Reference:
    """The lookup that finds the rows referred to."""
    return Reference.own(reference.parent, reference.targets)
