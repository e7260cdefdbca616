"""Reading customers together with what they keep in other tables."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import chain

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.models import Key
from rehearsal.shop import attributes, spelling
from rehearsal.shop.places import Hop, Place
from rehearsal.shop.schema import Reference
from rehearsal.shop.shop import Shop
from rehearsal.shop.wide import Extra, WideShop, look_of
from rehearsal.sources.places import value_at
from rehearsal.sources.reader import Reader


class CustomerRecords:
    """Some customers' rows, which `widen` gives with their attributes and details as further columns."""

    def __init__(self, shop: Shop, reader: Reader, rows: Mapping[Key, Row]) -> None:
        self._shop, self._rows = shop, rows
        self._references = shop.attribute_references()
        self._values: dict[Key, dict[str, list[Cell]]] = defaultdict(dict)
        """Each customer's distinct values in each place."""
        self._settled: dict[str, Place] = {}
        """The places whose value a merge can choose."""
        for reference in self._references:
            self._read(reference, reader)
        self._details = {
            place.name: place
            for places in shop.places.values()
            for place in places
            if place.single and not place.is_own
        }
        for name, place in self._details.items():
            if self._settled_place(name) is None:
                for key, value in zip(rows, value_at(reader, place, list(rows.values())), strict=True):
                    self._values[key][name] = [value]
        self._shops: dict[tuple[object, ...], WideShop] = {}

    def _read(self, reference: Reference, reader: Reader) -> None:
        shop = self._shop
        table, rule = shop.table(reference.table), shop.attributes.rules[reference.table]
        route, target = (Hop(reference, up=False),), shop.customers.getter(reference.targets)
        naming = {*table.primary_key, *reference.columns, *dict(reference.where), *table.computed}
        found = reader.rows(reference, map(target, self._rows.values()))
        for customer, own in self._rows.items():
            held: dict[str, list[Cell]] = defaultdict(list)
            for row in found[target(own)]:
                if rule.key and rule.value:
                    name = attributes.written(table.name, key := str(row[table.position[rule.key]]))
                    held[name].append(row[table.position[rule.value]])
                    if name not in self._settled:
                        self._settled[name] = Place(name, table, rule.value, (route,), ((rule.key, key),))
                    continue
                for column in (column for column in table.names if column not in naming):
                    held[name := f"{table.name}.{column}"].append(row[table.position[column]])
                    self._settled.setdefault(name, Place(name, table, column, (route,)))
            self._values[customer] |= {name: _distinct(values) for name, values in held.items()}

    def _settled_place(self, name: str) -> Place | None:
        """The place with this name, if a merge can choose its value. No customer need have a row there."""
        if name not in self._settled and spelling.attribute(self._shop.customers, name):
            place = self._shop.place(self._shop.customers, name)
            if any(place.routes[0] == (Hop(reference, up=False),) for reference in self._references):
                self._settled[name] = place
        return self._settled.get(name)

    def widen(self, keys: Collection[Key], taken: Collection[str] = ()) -> tuple[Shop, Mapping[Key, Row]]:
        """The shop and the rows by which to judge these customers, the kept one first.

        `taken` are names that must be columns, also where none of the customers has such a value.
        """
        if not self._references and not self._details:
            return self._shop, self._rows
        values = [self._values[key] for key in keys]
        names = {name for own in values for name in own} | {n for n in taken if self._settled_place(n)}
        extras = [
            extra
            for name in [*self._details, *sorted(names.difference(self._details))]
            if (extra := self._extra(name, values, is_taken=name in taken))
        ]
        shape = tuple((extra.place.name, *extra[1:]) for extra in extras)
        if shape not in self._shops:
            self._shops[shape] = WideShop(self._shop, extras)
        rows = {
            key: (*self._rows[key], *(_as_one(own.get(extra.place.name, [None])) for extra in extras))
            for key, own in zip(keys, values, strict=True)
        }
        return self._shops[shape], rows

    def _extra(self, name: str, values: list[dict[str, list[Cell]]], *, is_taken: bool) -> Extra | None:
        place, held = self._settled.get(name), [own.get(name, []) for own in values]
        look = look_of(list(chain.from_iterable(held)))
        if place and place.where:
            moves = self._shop.attributes.holds_many(place.table.name, place.key)
            if is_taken or (look == "title" and name not in self._details) or not moves:
                return Extra(place, True, look, several=any(len(own) > 1 for own in held))
        elif place and name in values[0]:
            # Where the kept customer has no row in a one-to-one table, another's moves there whole.
            return Extra(place, True)
        return Extra(self._details[name], False) if name in self._details else None


def _distinct(values: list[Cell]) -> list[Cell]:
    return list(dict.fromkeys(value for value in values if not cells.blank(value))) or values[:1]


def _as_one(values: list[Cell]) -> Cell:
    """The value or, of a key that a customer has several times, a text that shows them all. That is never written."""
    return values[0] if len(values) == 1 else " | ".join(str(cells.show(v, whole=True)) for v in values)
