"""Asking about columns that look like references and hold a key that the plan takes away."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.drafting.graph import Graph
from rehearsal.models import Key, Side
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.shop import suspects
from rehearsal.shop.embedding import key_text
from rehearsal.shop.mapping import ReferenceRule
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.wording import counted, listed

Removal = tuple[Key, Row, Row | None]
"""The customer concerned, a row as it was, and the row that stands in its place."""
Hit = tuple[Removal, Row]
"""With a row that seems to refer to it."""


def ask(
    graph: Graph, customers: Sequence[Removal], conflicts: ConflictCollector
) -> Iterator[tuple[str, ReferenceRule]]:
    """Each conflict's id, with the entry that its answer adds to the mapping."""
    shop = graph.shop
    if customers and shop.link(shop.owner).action == "ask":
        yield _ask_whose_orders(graph, customers, conflicts), shop.link(shop.owner).saying()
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
    settled = {link.subject for link in shop.mapping.references if link.action in ("follow", "revoke")}
    for name, gone in removals.items():
        ignored = {
            link.subject
            for reference, link in shop.links.items()
            if reference.parent == name and link.action == "ignore"
        }
        for reference, link, rows in _holders(graph, shop.table(name), gone):
            if link.subject not in settled and link.subject not in ignored:
                settled.add(link.subject)
                yield _ask_about(graph, reference, link, rows, conflicts), link


def _ask_whose_orders(graph: Graph, customers: Sequence[Removal], conflicts: ConflictCollector) -> str:
    """Ask whether the orders really refer to the customers. If they do not, only another mapping helps."""
    shop, owner = graph.shop, graph.shop.owner
    id = conflict_id("reference", owner.table, *owner.columns)
    orders = [node.old for node in graph.nodes[owner.table].values()]
    conflicts.ask(
        id,
        "reference",
        f"{owner} has no foreign key, and is taken to hold the {owner.targets[0]} of {owner.parent}. "
        f"{shop.link(owner).note or 'The mapping doubts it.'} If the orders belong to another table, leave this "
        "plan and name that table as the customers in a mapping.",
        {"follow": f"The orders belong to {owner.parent}: move them, now and in later plans."},
        evidence=id,
        merge=None,
        customers=[key for key, _, _ in customers],
        table=owner.table,
        columns=owner.columns,
        sides=[
            Side(label=shop.describe(shop.holders, row), values=shop.shown(shop.holders, row))
            for row in orders[:3]
        ],
    )
    return id


def _holders(
    graph: Graph, parent: Table, removals: Sequence[Removal]
) -> Iterator[tuple[Reference, ReferenceRule, list[Hit]]]:
    """Each suspect that holds a removed key, with the entry that would follow it and the rows concerned."""
    shop = graph.shop
    if not removals:
        return
    for suspect in suspects.suspects(shop, parent):
        reference, kind = suspect.reference, suspect.discriminator
        table, target = shop.table(reference.table), parent.getter(reference.targets)
        removed = [(key, row, heir) for key, row, heir in removals if not heir or target(row) != target(heir)]
        values = [target(row) for _, row, _ in removed]
        if reference.embedding:
            values = [(key_text(value),) for (value,) in values]
        found = graph.reader.rows(reference, values)
        hits: dict[Cell, list[Hit]] = defaultdict(list)
        for removal, value in zip(removed, values, strict=True):
            for row in found[value]:
                hits[row[table.position[kind]] if kind else None].append((removal, row))
        for label, rows in hits.items():
            if reference in shop.links:
                yield reference, shop.links[reference].saying(), rows
            elif not kind:
                yield reference, _entry(shop, reference), rows
            elif _means(graph, parent, reference, kind, label):
                yield reference, _entry(shop, reference).saying(where={kind: cells.as_key(label)}), rows


def _entry(shop: Shop, reference: Reference) -> ReferenceRule:
    """The entry of a mapping that names a reference, as briefly as it can."""
    if reference.parent != shop.customers.name:
        return ReferenceRule(table=reference.table, column=reference.columns, parent=reference.parent)
    target = None if reference.targets == (shop.key,) else reference.targets
    return ReferenceRule(table=reference.table, column=reference.columns, target=target)


def _ask_about(
    graph: Graph, reference: Reference, link: ReferenceRule, hits: list[Hit], conflicts: ConflictCollector
) -> str:
    """Raise the conflict about one suspect, and return its id."""
    shop, table, parent = graph.shop, graph.shop.table(link.table), graph.shop.table(reference.parent)
    id = conflict_id(
        "reference",
        table.name,
        *link.column,
        *link.where.values(),
        *filter(None, [link.parent, link.embedding and link.embedding.text]),
    )
    place = (
        f"{reference} where {cells.label(link.where)}"
        if link.where and not reference.where
        else str(reference)
    )
    keys = list(dict.fromkeys(key for (key, _, _), _ in hits))
    held = listed(keys, 5)
    if link.parent:
        fates = (
            f"{shop.describe(parent, old)} ({f'replaced by {shop.describe(parent, heir)}' if heir else 'deleted'})"
            for (_, old, heir), _ in hits
        )
        held = listed(dict.fromkeys(fates), 3)
    note = shop.link(reference).note
    conflicts.ask(
        id,
        "reference",
        f"{place} has no foreign key, but looks like a reference to {parent.name}. In "
        f"{counted(len(hits), 'row')} it holds the {reference.targets[0]} of {held}."
        + (f" {note}" if note else ""),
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


def _means(graph: Graph, parent: Table, reference: Reference, column: str, value: Cell) -> bool:
    """Whether a polymorphic reference's type names `parent`, itself or in the table of types that it points to."""
    labels = [value]
    for key in graph.shop.table(reference.table).foreign_keys:
        if key.columns == (column,):
            rows = graph.reader.rows(Reference.own(key.parent, key.targets), [(value,)], watch=False)[value,]
            labels = [cell for row in rows for cell in row]
    if texts := [label for label in labels if isinstance(label, str)]:
        return any(suspects.means(graph.shop, parent, text) for text in texts)
    # A bare number could mean anything, so a person is asked, until one number is known to mean the customers.
    known = any(
        other.table == reference.table and other.columns == reference.columns
        for other in graph.shop.referring(parent.name)
    )
    return value is not None and parent is graph.shop.customers and not known
