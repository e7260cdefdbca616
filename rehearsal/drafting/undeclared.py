"""Asking about columns that look like references and hold a key that the plan takes away."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.drafting.graph import Graph
from rehearsal.errors import listed
from rehearsal.models import Key, Side
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.shop import suspects
from rehearsal.shop.mapping import ReferenceRule
from rehearsal.shop.schema import Reference, Table

Removal = tuple[Key, Row, Row | None]
"""The customer concerned, a row as it was, and the row that stands in its place."""
Hit = tuple[Removal, Row]
"""With a row that seems to refer to it."""


def ask(
    graph: Graph, customers: Sequence[Removal], questions: ConflictCollector
) -> Iterator[tuple[str, ReferenceRule]]:
    """Each conflict's id, with the entry that its answer adds to the mapping."""
    shop = graph.shop
    removals = {shop.customers.name: customers}
    for name, nodes in graph.nodes.items():
        if (table := shop.table(name)) is not shop.customers:
            key = table.getter(table.primary_key)
            removals[name] = [
                (node.merges[0], node.old, None if node.final.dropped else node.final.new)
                for node in nodes.values()
                if (node.dropped or key(node.new) != key(node.old)) and node.merges
            ]
    # A column follows one table, so it is asked about one at a time.
    settled = {link.subject for link in shop.mapping.references if link.action == "follow"}
    for name, gone in removals.items():
        ignored = {link.subject for reference, link in shop.links.items() if reference.parent == name}
        for reference, link, rows in _holders(graph, shop.table(name), gone):
            if link.subject not in settled and link.subject not in ignored:
                settled.add(link.subject)
                yield _put(graph, reference, link, rows, questions), link


def _holders(
    graph: Graph, parent: Table, removals: Sequence[Removal]
) -> Iterator[tuple[Reference, ReferenceRule, list[Hit]]]:
    shop = graph.shop
    for suspect in suspects.suspects(shop, parent) if removals else ():
        reference, kind = suspect.reference, suspect.discriminator
        table, target = shop.table(reference.table), parent.getter(reference.targets)
        removed = [(key, row, heir) for key, row, heir in removals if not heir or target(row) != target(heir)]
        found = graph.reader.rows(reference, (target(row) for _, row, _ in removed))
        hits: dict[Cell, list[Hit]] = defaultdict(list)
        for removal in removed:
            for row in found[target(removal[1])]:
                hits[row[table.position[kind]] if kind else None].append((removal, row))
        for value, rows in hits.items():
            if kind and not _means(graph, parent, table, kind, value):
                continue
            link = ReferenceRule(
                table=table.name,
                column=reference.columns,
                where={kind: cells.as_key(value)} if kind else {},
                parent=None if parent is shop.customers else parent.name,
                target=reference.targets
                if parent is shop.customers and reference.targets != (shop.key,)
                else None,
            )
            yield reference, link, rows


def _put(
    graph: Graph, reference: Reference, link: ReferenceRule, hits: list[Hit], questions: ConflictCollector
) -> str:
    shop, table, parent = graph.shop, graph.shop.table(link.table), graph.shop.table(reference.parent)
    id = conflict_id(
        "reference", table.name, *link.column, *link.where.values(), *filter(None, [link.parent])
    )
    place = f"{reference} where {cells.label(link.where)}" if link.where else str(reference)
    keys = list(dict.fromkeys(key for (key, _, _), _ in hits))
    held = listed(keys, 5)
    if link.parent:
        fates = (
            f"{shop.describe(parent, old)} ({f'replaced by {shop.describe(parent, heir)}' if heir else 'deleted'})"
            for (_, old, heir), _ in hits
        )
        held = listed(dict.fromkeys(fates), 3)
    questions.ask(
        id,
        "reference",
        f"{place} has no foreign key, but looks like a reference to {parent.name}. In {len(hits):,} "
        f"row{'s' * (len(hits) > 1)} it holds the {reference.targets[0]} of {held}.",
        {
            "follow": f"It refers to {parent.name}: point it at the row that stays, now and in later plans.",
            "ignore": f"It does not refer to {parent.name}: leave its values as they are, now and in later plans.",
        },
        evidence=id,
        merge=None,
        customers=keys,
        table=table.name,
        columns=reference.columns,
        sides=[Side(label=shop.describe(table, row), values=shop.shown(table, row)) for _, row in hits[:3]],
    )
    return id


def _means(graph: Graph, parent: Table, table: Table, column: str, value: Cell) -> bool:
    """Whether a polymorphic reference's type names `parent`, itself or in the table of types that it points to."""
    labels = [value]
    for key in table.foreign_keys:
        if key.columns == (column,):
            rows = graph.reader.rows(Reference.own(key.parent, key.targets), [(value,)], watch=False)[value,]
            labels = [cell for row in rows for cell in row]
    if texts := [label for label in labels if isinstance(label, str)]:
        return any(suspects.means(graph.shop, parent, text) for text in texts)
    # A bare number could mean anything, so a person is asked whether it means the customers.
    return value is not None and parent is graph.shop.customers
