"""Customers who would refer to themselves, directly or in a cycle."""

from collections.abc import Sequence

from rehearsal.cells import Row
from rehearsal.drafting import deletions
from rehearsal.drafting.graph import Graph, Node
from rehearsal.models import Side
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.shop.schema import Reference
from rehearsal.wording import listed

_ACCEPT = "Leave the link as the merge makes it."


def settle(graph: Graph, kept: Sequence[Node], conflicts: ConflictCollector) -> None:
    """Ask about each cycle among the customers, and each row that would link one to itself."""
    shop = graph.shop
    references = shop.referring(shop.customers.name)
    for reference in references:
        if reference.table == shop.customers.name:
            for cycle in _cycles(graph, reference, kept):
                _ask_cycle(graph, reference, cycle, conflicts)
    for name in dict.fromkeys(reference.table for reference in references):
        if pair := shop.pair_links(shop.table(name)):
            for node in list(graph.nodes[name].values()):
                a, b = (node.links.get(reference) for reference in pair)
                if a and b and a is not b and a.final is b.final and not node.dropped:
                    _ask_link(graph, node, a, b, conflicts)


def _cycles(graph: Graph, reference: Reference, kept: Sequence[Node]) -> list[list[Node]]:
    """The cycles that a reference would make. A new one passes through a kept customer, so walk up from those."""
    table = graph.shop.customers
    upward, by_target = table.getter(reference.columns), Reference.own(table.name, reference.targets)
    above: dict[Node, Node | None] = {}
    level = list(kept)
    while level:
        unread: dict[Node, Row] = {}
        for node in level:
            parent = node.parents().get(reference)
            above[node] = parent.final if parent else None
            if not parent and None not in upward(node.new):
                unread[node] = upward(node.new)
        found = graph.reader.rows(by_target, unread.values())
        for node, value in unread.items():
            above[node] = next(iter(graph.track(table, found[value])), None)
        level = list(dict.fromkeys(up for node in level if (up := above[node]) and up not in above))
    cycles, walked = [], set()
    for start in kept:
        path: list[Node] = []
        at: Node | None = start
        while at and at not in walked:
            walked.add(at)
            path.append(at)
            at = above[at]
        if at in path:
            cycles.append(path[path.index(at) :])
    return cycles


def _ask_cycle(graph: Graph, reference: Reference, cycle: list[Node], conflicts: ConflictCollector) -> None:
    shop, table = graph.shop, graph.shop.customers
    upward = table.getter(reference.columns)
    node = next((node for node in cycle if upward(node.new) != upward(node.old)), None)
    if node is None:
        return
    keys = [shop.key_of(member.old) for member in cycle]
    key, columns = shop.key_of(node.old), [n for n in reference.columns if n not in table.primary_key]
    clearable = bool(columns) and all(table.column(name).nullable for name in columns)
    clear = {"clear": f"Set customer {key}'s {listed(columns)} to NULL."} if clearable else {}
    choice = conflicts.ask(
        conflict_id("self_link", key, *reference.columns),
        "self_link",
        f"Customer {key} would refer to itself through {listed(columns)}"
        + (f", in a cycle of {listed(keys)}." if len(cycle) > 1 else "."),
        {**clear, "accept": _ACCEPT},
        evidence=[keys, upward(node.old), upward(node.new)],
        merge=node.merges[0],
        customers=keys,
        table=table.name,
        columns=columns,
        sides=[
            Side(label=label, values=shop.shown(table, row, (shop.key, *columns)))
            for label, row in (("now", node.old), ("after the merge", node.new))
        ],
    )
    if clearable and choice != "accept":
        graph.set(node, dict.fromkeys(columns), node.merges, "link to itself cleared")


def _ask_link(graph: Graph, node: Node, a: Node, b: Node, conflicts: ConflictCollector) -> None:
    shop, table = graph.shop, node.table
    keep, row = shop.key_of(a.final.old), shop.describe(table, node.old)
    below = deletions.find(graph, [node])
    choice = conflicts.ask(
        conflict_id("self_link", table.name, conflicts.hash(table.identity(node.old))[:10]),
        "self_link",
        f"{row} would link customer {keep} to itself.",
        {"clear": f"Delete the row.{below.described()}", "accept": _ACCEPT},
        evidence=[keep, node.old, *below.evidence()],
        merge=keep,
        customers=[shop.key_of(a.old), shop.key_of(b.old)],
        table=table.name,
        columns=[name for reference in node.links for name in reference.columns],
        sides=[
            Side(label=label, values=shop.shown(table, values))
            for label, values in (("now", node.old), ("after the merge", node.new))
        ],
    )
    if choice != "accept":
        deletions.delete(graph, [node], below, keep, "would link a customer to itself")
