"""Deleting rows that no other row replaces, together with the rows that hang off them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rehearsal.drafting.graph import Graph, Node
from rehearsal.models import Key
from rehearsal.shop.schema import Reference
from rehearsal.wording import counted, listed


class Dependents(NamedTuple):
    """What else changes when some rows are deleted."""

    deleted: list[Node]
    detached: list[tuple[Node, Reference]]
    """Orders, customers and rows that have a customer of their own. They stay, and their reference becomes NULL."""

    def described(self) -> str:
        """A sentence, with a space before it, for the effect of a choice. Empty if nothing else changes."""
        text = ""
        if self.deleted:
            text += f" What hangs off it is deleted too: {_counts(self.deleted)}."
        if self.detached:
            text += f" The link to it becomes NULL in {_counts(node for node, _ in self.detached)}."
        return text

    def evidence(self) -> list[str]:
        return sorted(repr(node.old) for node in self.deleted)


def find(graph: Graph, nodes: Sequence[Node]) -> Dependents:
    """Read all that refers to these rows, at any depth."""
    shop, found = graph.shop, Dependents([], [])
    gone, level = set(nodes), list(nodes)
    while level:
        children, level = _children(graph, level), []
        for child, reference in children:
            if child in gone or child.dropped:
                continue
            never_deleted = child.table is shop.customers or shop.holds_orders(child.table)
            owned = any(other.table == child.table.name for other in shop.referring(shop.customers.name))
            own = _own_columns(graph, child, reference)
            nullable = bool(own) and all(child.table.column(name).nullable for name in reference.columns)
            if nullable and (never_deleted or (owned and not shop.gives_access(reference))):
                found.detached.append((child, reference))
            elif not never_deleted:
                gone.add(child)
                level.append(child)
                found.deleted.append(child)
    return found


def delete(graph: Graph, nodes: Sequence[Node], dependents: Dependents, merge: Key, note: str) -> None:
    """Drop the rows and their dependents."""
    for node in nodes:
        graph.drop(node, None, [merge], note)
    for node in dependents.deleted:
        graph.drop(node, None, [merge], "hangs off a deleted row")
    for node, reference in dependents.detached:
        if not node.dropped:
            graph.set(
                node,
                dict.fromkeys(_own_columns(graph, node, reference)),
                [merge],
                "referred to a deleted row",
            )


def _own_columns(graph: Graph, node: Node, reference: Reference) -> list[str]:
    """The columns that can become NULL without the row losing another parent, such as its customer."""
    shared = set(graph.shared(reference))
    for other in graph.shop.followed:
        elsewhere = other.table == reference.table and other.parent != reference.parent
        if elsewhere and other.where and node.table.meets(node.old, other.where):
            shared.update(other.columns)
    return [name for name in reference.columns if name not in shared]


def _children(graph: Graph, parents: Sequence[Node]) -> list[tuple[Node, Reference]]:
    by_table: dict[str, list[Node]] = defaultdict(list)
    for parent in parents:
        by_table[parent.table.name] += (parent, *parent.absorbed)
    children = []
    for name, nodes in by_table.items():
        for reference in graph.shop.referring(name):
            graph.attach(reference, nodes)
            children += [(child, reference) for node in nodes for child in node.below(reference)]
    return children


def _counts(nodes: Iterable[Node]) -> str:
    counts = Counter(node.table.name for node in nodes)
    return listed(f"{counted(count, 'row')} of {name}" for name, count in counts.items())
