"""Rows that would give the kept customer a role, group or permission."""

from collections.abc import Iterable

from rehearsal.models import Side
from rehearsal.plans.draft.collisions import content
from rehearsal.plans.draft.graph import Graph, Node
from rehearsal.rules.questions import Questions, conflict_id
from rehearsal.sources import names

_SHOWN = 20


def settle(graph: Graph, removed: Iterable[Node], questions: Questions) -> None:
    shop = graph.shop
    moving = [node for node in removed if node.heir]
    for reference in filter(shop.grants_access, shop.referring(shop.customers.name)):
        table = shop.table(reference.table)
        said = table.getter(n for n in content(shop, table) if not names.is_bookkeeping(table.column(n)))
        for customer in moving:
            held = {said(node.new) for node in customer.final.below(reference)}
            gained = [n for n in customer.below(reference) if not n.dropped and said(n.new) not in held]
            if not gained:
                continue
            keep, key = shop.key_of(customer.final.old), shop.key_of(customer.old)
            rows = f"{len(gained)} row{'s' * (len(gained) > 1)} of {table.name}"
            choice = questions.ask(
                conflict_id("access", key, table.name, *reference.columns),
                "access",
                f"Customer {keep} would gain access through {rows} from customer {key}."
                + f" The first {_SHOWN} are shown." * (len(gained) > _SHOWN),
                {"grant": f"Move the {rows} to customer {keep}.", "drop": f"Delete the {rows}."},
                evidence=[keep, sorted(repr(node.old) for node in gained)],
                merge=keep,
                customers=(keep, key),
                table=table.name,
                columns=(),
                sides=[
                    Side(label=shop.describe(table, node.old), values=shop.shown(table, node.old))
                    for node in gained[:_SHOWN]
                ],
            )
            for node in gained if choice == "drop" else ():
                graph.drop(node, None, [keep], "access that was not granted")
