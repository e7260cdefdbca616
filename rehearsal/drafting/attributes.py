"""Writing the values that the rules chose for a kept customer into key/value and one-to-one tables."""

from collections import defaultdict
from collections.abc import Mapping

from rehearsal.cells import Cell, Row
from rehearsal.drafting.graph import CACHED, Graph, Node
from rehearsal.models import Key
from rehearsal.rules.fields import Survivor
from rehearsal.shop.places import Place
from rehearsal.shop.wide import WideShop


def settle(
    graph: Graph, shop: WideShop, members: Mapping[Key, Node], rows: Mapping[Key, Row], survivor: Survivor
) -> None:
    """Leave the first of `members` one value in each further column, and drop the other rows that hold one."""
    keep = next(iter(members))
    one_to_one: dict[str, list[Place]] = defaultdict(list)
    held = _Held(members)
    for place, settled, _, _ in shop.extras:
        if settled and not place.where:
            one_to_one[place.table.name].append(place)
        elif settled and shop.meaning(shop.customers, place.name) == "cache":
            for own in held.at(place).values():
                for node in own:
                    graph.drop(node, None, [keep], CACHED)
        elif settled:
            _settle_attribute(graph, place, held.at(place), survivor)
    for places in one_to_one.values():
        nodes = held.at(places[0])
        chosen = {
            place.column: value_after(shop, place.name, keep, rows, survivor)
            for place in places
            if place.name in survivor.donors or place.name in survivor.combined
        }
        if chosen:
            graph.set(nodes[keep][0], chosen, [keep])
        _drop_all_but(graph, nodes, keep, "settled field by field")


def value_after(shop: WideShop, name: str, keep: Key, rows: Mapping[Key, Row], survivor: Survivor) -> Cell:
    """What the kept customer ends with in a further column."""
    donor = rows[survivor.donors.get(name, keep)]
    return survivor.combined.get(name, donor[shop.customers.position[name]])


class _Held:
    """The rows in which each of a merge's customers holds a place's value."""

    def __init__(self, members: Mapping[Key, Node]) -> None:
        self._members = members
        self._found: dict[tuple[str, Key], dict[str, list[Node]]] = {}

    def at(self, place: Place) -> dict[Key, list[Node]]:
        [[(reference, _)]] = place.routes
        if not place.where:
            return {key: node.below(reference) for key, node in self._members.items()}
        position = place.table.position[place.where[0][0]]
        for key, node in self._members.items():
            if (reference.table, key) not in self._found:
                by_key = self._found[reference.table, key] = defaultdict(list)
                for child in node.below(reference):
                    by_key[str(child.old[position])].append(child)
        return {key: self._found[reference.table, key][place.key] for key in self._members}


def _settle_attribute(graph: Graph, place: Place, nodes: dict[Key, list[Node]], survivor: Survivor) -> None:
    """The kept customer's own row is rewritten where it can be. Otherwise the donor's rows move."""
    keep, name = next(iter(nodes)), place.name
    holder = donor = survivor.donors.get(name, keep)
    if name in survivor.combined:
        holder = next(key for key, own in nodes.items() if own)
        for node in nodes[holder]:
            graph.set(node, {place.column: survivor.combined[name]}, [keep], f"{name} of the whole merge")
    elif donor != keep and len(nodes[keep]) == len(nodes[donor]) == 1:
        holder, value = keep, nodes[donor][0].old[place.table.position[place.column]]
        graph.set(nodes[keep][0], {place.column: value}, [keep], f"{name} taken from {donor}")
    _drop_all_but(graph, nodes, holder, f"{name} holds one value")


def _drop_all_but(graph: Graph, nodes: Mapping[Key, list[Node]], holder: Key, note: str) -> None:
    heir = next(iter(nodes[holder]), None)
    for key, own in nodes.items():
        if key != holder:
            for node in own:
                graph.drop(node, heir, [next(iter(nodes))], note)
