"""Proving every reference that a set of changes could have broken, without reading any other."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from rehearsal.cells import Row
from rehearsal.errors import listed
from rehearsal.models import Finding
from rehearsal.ops.changes import Change
from rehearsal.shop.refusals import Reach
from rehearsal.shop.schema import Reference
from rehearsal.shop.shop import Shop
from rehearsal.sources.reader import Reader

Dangling = Collection[tuple[str, Row]]


class References:
    def __init__(self, shop: Shop, changes: Iterable[Change]) -> None:
        self._shop = shop
        self._changes: dict[str, list[Change]] = defaultdict(list)
        for change in changes:
            self._changes[change.table].append(change)

    def prepare(self, reader: Reader) -> list[tuple[str, Row]]:
        """Before the changes run: read all that proving them takes, and say which references dangle already.

        Afterwards every changed row, before and after, is among those that the reader watches.
        """
        reached, dangling = set(Reach(self._shop).references), []
        found: set[int] = set()
        for reference in self._shop.guarded:
            lost = self._lost(reference)
            reader.rows(reference, lost)
            old, new = self._pointing(reference, "before"), self._pointing(reference, "after")
            parents = reader.rows(
                _parent(reference), [*lost, *(value for value, _ in old + new)], watch=False
            )
            dangling += [(str(reference), value) for value, _ in old if not parents[value]]
            if reference in reached:
                reader.rows(reference, (value for value, _ in new))
                found.update(id(change) for _, change in new)
        for name, changes in self._changes.items():
            table = self._shop.table(name)
            rows = (c.after for c in changes if c.after and id(c) not in found and table.keyed(c.after))
            reader.rows(Reference.own(name, table.key), map(table.key_of, rows))
        return list(dict.fromkeys(dangling))

    def broken(self, reader: Reader, dangling: Dangling, before: Reader | None = None) -> Iterator[Finding]:
        """After the changes have run. `reader` must have read nothing before they did.

        If the changes are known to be all that happened, `before` saves reading the children a second time.
        """
        shop, excused = self._shop, set(dangling)
        for reference in shop.guarded:
            table, lost, new = (
                shop.table(reference.table),
                self._lost(reference),
                self._pointing(reference, "after"),
            )
            found = (before or reader).rows(reference, lost, watch=False)
            children = (
                self._staying(reference, found) if before else {v: rows for v, rows in found.items() if rows}
            )
            parents = reader.rows(_parent(reference), [*children, *(value for value, _ in new)], watch=False)
            for value, rows in children.items():
                parent = shop.describe(shop.table(reference.parent), lost[value].row)
                for row in () if parents[value] else rows:
                    message = f"{shop.describe(table, row)} would be orphaned: it refers to {parent}."
                    yield from blame(lost[value], message)
            held, name = table.getter(reference.columns), str(reference)
            for value, change in new:
                if not parents[value] and excused.isdisjoint(
                    [(name, value), (name, held(change.before) if change.before else value)]
                ):
                    message = f"{shop.describe(table, change.row)} would refer to a row of {reference.parent}"
                    yield from blame(
                        change, f"{message} that does not exist, through {listed(reference.columns)}."
                    )

    def _staying(self, reference: Reference, children: dict[Row, list[Row]]) -> dict[Row, list[Row]]:
        """The children that no change deleted or pointed elsewhere."""
        held = self._shop.table(reference.table).getter(reference.columns)
        changes = self._changes.get(reference.table, ()) if children else ()
        left = {c.before for c in changes if c.before and (not c.after or held(c.after) != held(c.before))}
        return {
            v: [r for r in rows if r not in left] for v, rows in children.items() if not left.issuperset(rows)
        }

    def _lost(self, reference: Reference) -> dict[Row, Change]:
        """The values that a parent gives up."""
        target = self._shop.table(reference.parent).getter(reference.targets)
        return {
            target(c.before): c
            for c in self._changes.get(reference.parent, ())
            if c.before and (not c.after or target(c.after) != target(c.before))
        }

    def _pointing(self, reference: Reference, side: Literal["before", "after"]) -> list[tuple[Row, Change]]:
        """The values that a child holds on one side of its change only."""
        table = self._shop.table(reference.table)
        held, found = table.getter(reference.columns), []
        wanted = [(table.position[name], str(value)) for name, value in reference.where]
        for change in self._changes.get(reference.table, ()):
            row, other = (change.after, change.before) if side == "after" else (change.before, change.after)
            if row and None not in (value := held(row)) and (not other or held(other) != value):  # noqa: SIM102
                if not wanted or all(str(row[n]) == text for n, text in wanted):
                    found.append((value, change))
        return found


def blame(change: Change, message: str) -> Iterator[Finding]:
    return (Finding(message=message, merge=merge) for merge in change.merges or (None,))


def _parent(reference: Reference) -> Reference:
    return Reference.own(reference.parent, reference.targets)
