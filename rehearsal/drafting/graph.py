"""The rows that a plan has read, tied to their parents, so that a change to one reaches all that refer to it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from rehearsal.cells import Cell, Row, same
from rehearsal.models import Finding, Key
from rehearsal.ops.changes import Change
from rehearsal.shop.embedding import key_text
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.reader import Reader

CACHED = "a cache or index row, which the shop can build again"


class Node:
    """One row. Most are orders that only move, so the rest of the state starts as shared defaults."""

    dropped = False
    heir: "Node | None" = None
    """Where the children of a dropped row go. With none they stay, and the checks object."""
    pinned = False
    """It could not be moved, and that has been reported."""
    own: tuple[Key, ...] = ()
    """The merges behind its being dropped, or behind `sets` and `demoted`."""
    causes: tuple[tuple[str, Key], ...] = ()
    note = ""
    rank = 0
    """0 for the kept customer, and then the removed ones in the proposal's order."""
    sets: dict[str, Cell] | None = None
    demoted: dict[str, Cell] | None = None
    marks: dict[str, Cell] | None = None
    """For a removed customer whose row stays, the values that mark it as deleted."""
    donors: "dict[str, Node] | None" = None
    absorbed: "tuple[Node, ...]" = ()
    children: "dict[Reference, list[Node]] | None" = None

    def __init__(self, table: Table, row: Row) -> None:
        self.table = table
        self.old = self.new = row
        self.links: dict[Reference, Node] = {}

    @property
    def final(self) -> "Node":
        return self.heir.final if self.heir else self

    @property
    def merges(self) -> tuple[Key, ...]:
        if self.dropped or not self.causes:
            return self.own
        return (
            (self.causes[0][1],) if len(self.causes) == 1 else tuple(dict.fromkeys(m for _, m in self.causes))
        )

    def parents(self) -> "dict[Reference, Node]":
        """The rows that this one refers to. A column taken from another customer points where theirs did."""
        if not self.donors:
            return self.links
        kept = {r: parent for r, parent in self.links.items() if self.donors.keys().isdisjoint(r.columns)}
        return kept | {
            r: p for name, donor in self.donors.items() for r, p in donor.links.items() if name in r.columns
        }

    def below(self, reference: Reference) -> "list[Node]":
        return self.children.get(reference, []) if self.children else []

    def precedence(self, depth: int = 4) -> int:
        """Lower for a row of the kept customer than for a row of a removed one."""
        if self.rank or not depth:
            return self.rank
        if not self.links:
            return int(bool(self.causes) and not self.own)
        return sum(
            parent.rank or parent.precedence(depth - 1)
            for parent in self.links.values()
            if parent is not self
        )


class Graph:
    def __init__(self, shop: Shop, reader: Reader) -> None:
        self.shop = shop
        self.reader = reader
        self.nodes: dict[str, dict[object, Node]] = defaultdict(dict)
        self.unsettled: dict[str, None] = {}
        """The tables whose rows have changed since their collisions were last looked for."""
        self.impossible: list[Finding] = []
        self._dirty: dict[Node, None] = {}
        self._mentioned: dict[Reference, dict[str, Node]] = defaultdict(dict)
        """For each reference inside cells, the rows that give up their key, by that key."""
        self._parent_tables = {reference.parent for reference in (*shop.followed, *shop.embedded)}
        self._coerce = reader.session.values.coerce
        self._copies = {reference: pairs for reference in shop.links if (pairs := shop.copies(reference))}
        self._caches = {reference for reference, rule in shop.links.items() if rule.action == "delete"}
        self._owned = cache(self._owner_columns)
        self.shared = cache(self._shared_columns)
        self.targets: Callable[[Reference], Callable[[Row], Row]] = cache(
            lambda reference: shop.table(reference.parent).getter(reference.targets)
        )

    def _owner_columns(self, reference: Reference) -> frozenset[str]:
        """The columns that say whose a row is, which this reference may not change.

        Only a merge changes those: the heir of a dropped parent may be a stranger's.
        """
        direct = self.shop.referring(self.shop.customers.name)
        others = [] if reference in direct else [r for r in direct if r.table == reference.table]
        return frozenset(name for other in others if not other.where for name in other.columns)

    def _shared_columns(self, reference: Reference) -> frozenset[str]:
        """The columns that also refer to another table.

        They follow a parent that moves, but not its heir's other value: that would change their other parent too.
        """
        others = [
            r for r in self.shop.followed if r.table == reference.table and r.parent != reference.parent
        ]
        return frozenset(name for other in others if not other.where for name in other.columns)

    def track(self, table: Table, rows: Iterable[Row]) -> list[Node]:
        """The nodes of one lookup's rows."""
        known, nodes = self.nodes[table.name], []
        copies: dict[object, int] = {}
        for row in rows:
            identity: object = table.identity(row)
            if isinstance(identity, str):
                copies[identity] = copies.get(identity, -1) + 1
                identity = f"{identity} {copies[identity]}"
            if (node := known.get(identity)) is None:
                node = known[identity] = Node(table, row)
            nodes.append(node)
        return nodes

    def attach(self, reference: Reference, parents: Iterable[Node]) -> None:
        """Read the rows that refer to these."""
        table, targets = self.shop.table(reference.table), self.targets(reference)
        new = [parent for parent in dict.fromkeys(parents) if reference not in (parent.children or ())]
        found = self.reader.rows(reference, (targets(parent.old) for parent in new))
        for parent in new:
            if parent.children is None:
                parent.children = {}
            parent.children[reference] = children = self.track(table, found[targets(parent.old)])
            for child in children:
                child.links.setdefault(reference, parent)

    def drop(self, node: Node, heir: Node | None, merges: Iterable[Key], note: str) -> None:
        """Remove a row. What refers to it goes to `heir`."""
        node.dropped, node.heir, node.note = True, heir, note
        node.own = tuple(dict.fromkeys(merges))
        if heir:
            heir.absorbed += (node, *node.absorbed)
        self._touch(node)

    def set(self, node: Node, values: dict[str, Cell], merges: Iterable[Key], note: str = "") -> None:
        """Give a row these values."""
        table = node.table
        stored = {n: self._coerce(table.column(n), v, node.old[table.position[n]]) for n, v in values.items()}
        node.sets = {**(node.sets or {}), **stored}
        node.own = tuple(dict.fromkeys((*node.own, *merges)))
        node.note = note or node.note
        self.refresh(node)

    def pin(self, node: Node, message: str) -> None:
        """Leave a row where it is, and report why it cannot move."""
        self.impossible.extend(Finding(message=message, merge=merge) for merge in node.merges)
        node.pinned = True
        self.refresh(node)

    def propagate(self) -> None:
        """Carry each dropped row and each changed key down to whatever refers to it."""
        while self._dirty:
            batch, self._dirty = self._dirty, {}
            by_table: dict[str, list[Node]] = defaultdict(list)
            for node in batch:
                by_table[node.table.name] += (node, *node.absorbed)
            for name, nodes in by_table.items():
                for reference in self.shop.referring(name):
                    copied = (source for _, source in self._copies.get(reference, ()))
                    targets = self.shop.table(name).getter((*reference.targets, *copied))
                    moved = [
                        node
                        for node in dict.fromkeys(nodes)
                        if node.dropped or targets(node.new) != targets(node.old)
                    ]
                    if reference in self._caches:
                        self._drop_below(reference, moved)
                        continue
                    # The heir's own children are read too: they are what the moved ones can collide with.
                    self.attach(reference, [*moved, *(node.final for node in moved)])
                    for node in moved:
                        for child in node.below(reference):
                            self._refresh_with_heir(child)
                for reference in self.shop.embedded:
                    if reference.parent == name:
                        self._follow_embedded(reference, nodes)

    def _drop_below(self, reference: Reference, parents: Sequence[Node]) -> None:
        self.attach(reference, parents)
        for parent in parents:
            for child in parent.below(reference):
                if not child.dropped:
                    self.drop(child, None, parent.merges, CACHED)

    def _refresh_with_heir(self, node: Node) -> None:
        self.refresh(node)
        if node.dropped and not node.final.dropped and (node.final.donors or node.final.sets):
            self.refresh(node.final)

    def _follow_embedded(self, reference: Reference, parents: Iterable[Node]) -> None:
        """Read and refresh the rows that hold, inside a cell, a key that one of these parents gives up."""
        target = self.targets(reference)
        moved = [
            node for node in parents if not node.final.dropped and target(node.final.new) != target(node.old)
        ]
        self._mentioned[reference].update((key_text(target(node.old)[0]), node) for node in moved)
        # The rows that name the heir are read too: they are what the changed ones can collide with.
        keys = [(key_text(target(row)[0]),) for node in moved for row in (node.old, node.final.new)]
        for rows in self.reader.rows(reference, keys).values():
            for child in self.track(self.shop.table(reference.table), rows):
                self._refresh_with_heir(child)

    def refresh(self, node: Node) -> None:
        """Work out a row's future afresh: from its donors, its parents, and the values that were set on it."""
        if node.dropped and node.marks is None:
            return
        table = node.table
        row, causes = list(node.old), []
        for name, donor in (node.donors or {}).items():
            row[table.position[name]] = donor.old[table.position[name]]
            causes += [(name, merge) for merge in node.own]
        parents = {} if node.pinned else node.parents()
        for reference, parent in parents.items():
            final, targets = parent.final, self.targets(reference)
            old, new = targets(parent.old), targets(final.new)
            if final.dropped or old == new:
                continue
            if None in new:
                node.causes = tuple(("", merge) for merge in parent.merges)
                described = self.shop.describe(table, node.old), self.shop.describe(final.table, final.old)
                self.pin(
                    node, f"{described[0]} cannot move: {described[1]} has no {'+'.join(reference.targets)}."
                )
                return
            for name, was, own, now in zip(reference.columns, old, targets(parent.new), new, strict=True):
                if was == own and parent.table is not self.shop.customers and name in self.shared(reference):
                    continue
                if was != now and name not in self._owned(reference):
                    position = table.position[name]
                    row[position] = self._coerce(table.columns[position], now, row[position])
                    causes += [(name, merge) for merge in parent.merges]
        if self._copies:
            self._copy_from(parents, table, row, causes)
        for values in filter(None, (node.sets, node.demoted, node.marks)):
            for name, value in values.items():
                row[table.position[name]] = value
                causes += [(name, merge) for merge in node.own]
        if self._mentioned and not node.pinned and not self._replace_embedded(node, row, causes):
            return
        node.causes = tuple(causes)
        if not same(future := tuple(row), node.new):
            node.new = future
            self._touch(node)

    def _copy_from(
        self, parents: dict[Reference, Node], table: Table, row: list[Cell], causes: list[tuple[str, Key]]
    ) -> None:
        """Put into `row` the copied values of each parent that is replaced, or whose value changes."""
        for reference, parent in parents.items():
            final = parent.final
            for name, source in self._copies.get(reference, ()):
                value, was = (own[parent.table.position[source]] for own in (final.new, parent.old))
                if not final.dropped and (final is not parent or value != was):
                    position = table.position[name]
                    row[position] = self._coerce(table.columns[position], value, row[position])
                    causes += [(name, merge) for merge in parent.merges]

    def _replace_embedded(self, node: Node, row: list[Cell], causes: list[tuple[str, Key]]) -> bool:
        """Put the heirs' keys into the cells of `row` that hold keys inside. Returns False if that pinned the row."""
        table = node.table
        for reference, mentioned in self._mentioned.items():
            if (
                reference.table != table.name
                or not reference.embedding
                or not table.meets(node.old, reference.where)
            ):
                continue
            [name], target = reference.columns, self.targets(reference)
            position = table.position[name]
            parents = {
                key: mentioned[key] for key in reference.embedding.keys(row[position]) if key in mentioned
            }
            causes += [(name, merge) for parent in parents.values() for merge in parent.merges]
            new_keys = {key: key_text(target(parent.final.new)[0]) for key, parent in parents.items()}
            try:
                adding = self.shop.link(reference).collision == "sum"
                replaced = reference.embedding.replaced(row[position], new_keys, adding=adding)
            except ValueError as error:
                node.causes = tuple(causes)
                self.pin(node, f"The {name} of {self.shop.describe(table, node.old)} cannot follow: {error}.")
                return False
            if parents:
                row[position] = self._coerce(table.columns[position], replaced, row[position])
        return True

    def _touch(self, node: Node) -> None:
        self.unsettled[node.table.name] = None
        if node.table.name in self._parent_tables:
            self._dirty[node] = None

    def changes(self) -> Iterator[Change]:
        """A change for each row that is dropped or differs from what it was."""
        for name, nodes in self.nodes.items():
            for node in nodes.values():
                if node.dropped:
                    heir = node.final.new if node.heir and not node.final.dropped else None
                    if node.marks is None:
                        yield Change(name, node.old, None, node.own, node.note, heir=heir)
                    elif not same(node.new, node.old):
                        yield Change(name, node.old, node.new, node.own, node.note, heir=heir)
                elif node.new is not node.old and not same(node.new, node.old):
                    merges = node.merges
                    yield Change(
                        name, node.old, node.new, merges, node.note, node.causes if len(merges) > 1 else ()
                    )
