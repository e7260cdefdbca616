"""Rows that would give someone a role, group or permission."""

from collections.abc import Iterable

from rehearsal.drafting.collisions import content
from rehearsal.drafting.graph import Graph, Node
from rehearsal.models import Side
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.shop import vocabulary
from rehearsal.shop.schema import Reference

_SHOWN = 20


def settle(graph: Graph, removed: Iterable[Node], questions: ConflictCollector) -> None:
    shop = graph.shop
    moving = [node for node in removed if node.heir]
    references = shop.referring(shop.customers.name)
    granting = list(filter(shop.grants_access, references))
    weaker: dict[Node, None] = {}
    for reference in granting:
        table = shop.table(reference.table)
        said = table.getter(n for n in content(shop, table) if not vocabulary.is_bookkeeping(table.column(n)))
        for customer in moving:
            held = {said(node.new) for node in customer.final.below(reference)}
            own = [node for node in customer.below(reference) if not node.dropped]
            if held - {said(node.new) for node in own}:
                weaker[customer] = None
            gained = [node for node in own if said(node.new) not in held]
            _ask(
                graph,
                questions,
                reference,
                customer,
                gained,
                "Customer {keep} would gain access through {rows}",
            )
    for reference in references if weaker else ():
        table = shop.table(reference.table)
        login = any(map(vocabulary.is_credential, shop.secrets.get(table.name, ())))
        if login and reference not in granting and table not in (shop.customers, shop.orders):
            for customer in weaker:
                rows = [node for node in customer.below(reference) if not node.dropped]
                _ask(
                    graph,
                    questions,
                    reference,
                    customer,
                    rows,
                    "Customer {keep}'s access would open to {rows}",
                )


def _ask(
    graph: Graph,
    questions: ConflictCollector,
    reference: Reference,
    customer: Node,
    nodes: list[Node],
    what: str,
) -> None:
    if not nodes:
        return
    shop, table = graph.shop, nodes[0].table
    keep, key = shop.key_of(customer.final.old), shop.key_of(customer.old)
    rows = f"{len(nodes)} row{'s' * (len(nodes) > 1)} of {table.name}"
    choice = questions.ask(
        conflict_id("access", key, table.name, *reference.columns),
        "access",
        f"{what.format(keep=keep, rows=rows)} from customer {key}."
        + f" The first {_SHOWN} are shown." * (len(nodes) > _SHOWN),
        {"grant": f"Move the {rows} to customer {keep}.", "drop": f"Delete the {rows}."},
        evidence=[keep, sorted(repr(node.old) for node in nodes)],
        merge=keep,
        customers=(keep, key),
        table=table.name,
        columns=(),
        sides=[
            Side(label=shop.describe(table, node.old), values=shop.shown(table, node.old))
            for node in nodes[:_SHOWN]
        ],
    )
    for node in nodes if choice == "drop" else ():
        graph.drop(node, None, [keep], "access that was not granted")
