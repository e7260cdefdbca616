"""Where an order says who placed it, and what giving it to a customer writes."""

from typing import NamedTuple
from urllib.parse import quote

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.models import Key
from rehearsal.shop import spelling
from rehearsal.shop.mapping import Role
from rehearsal.shop.places import Place
from rehearsal.shop.schema import Reference
from rehearsal.shop.shop import Shop

NOBODY: tuple[Cell, ...] = (0, "0", "")
"""What shops write, besides NULL, for an order without a customer. It holds only while no customer has that key."""

COMPARED: tuple[Role, ...] = ("email", "name", "address")


class OwnerPlace(NamedTuple):
    """A place that says whose an order is, with its reference to the customers."""

    place: Place
    reference: Reference

    @property
    def target(self) -> str:
        """The customers' column that it holds."""
        return self.reference.targets[self.reference.columns.index(self.place.column)]


class GuestPlaces:
    """The mapping's `[guests]`, seen in a shop."""

    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self.rule = rule = shop.mapping.guests
        self.details: dict[Role, list[Place]] = {
            role: [
                place for place in map(self._place, getattr(rule, role) or ()) if not shop.is_secret(place)
            ]
            for role in COMPARED
        }
        self.tenant = list(map(self._place, rule.tenant or ()))
        """A place for each of the customers' tenant columns, or none."""
        if len(self.tenant) != len(shop.mapping.customers.tenant or ()):
            self.tenant = []
        self.owners = [OwnerPlace(shop.owner_place, shop.owner)]
        """The order's own owner, and then its copies."""
        self.owners += (self._owner(name) for name in rule.also or () if name != shop.owner_place.name)
        self.constants = {
            self._writable(name): int(value) if isinstance(value, bool) else value
            for name, value in (rule.set or {}).items()
        }
        self.copies = {self._writable(name): column for name, column in rule.copies.items()}
        for place, column in self.copies.items():
            if column in shop.secrets.get(shop.customers.name, ()) and not shop.is_secret(place):
                raise _invalid(f"{place.name} would show the secret {column}, so it must be secret too")
        fixed = dict(shop.order_filter)
        self.key = tuple(name for name in shop.orders.key if name not in fixed)
        """The columns that tell orders apart."""

    def require(self) -> None:
        """Refuse a shop whose orders cannot be named."""
        if not self.key:
            raise RehearsalError(
                "unsupported_schema",
                f"{self._shop.orders.name} has no primary key or unique column, so a claim cannot name its orders. "
                "Give it one.",
            )

    def is_unfinished(self, values: dict[str, Cell]) -> bool:
        """Whether an order with these values in its own columns is one of those in `unless`."""
        return any(
            str(values[name]) in map(str, wanted if isinstance(wanted, tuple) else (wanted,))
            for name, wanted in self.rule.unless.items()
        )

    def _place(self, name: str) -> Place:
        return self._shop.place(self._shop.orders, name)

    def _below(self, name: str) -> Place:
        place = self._place(name)
        if any(route and route[-1].up for route in place.routes):
            raise _invalid(f"{name} is in a row that other orders may share, so a claim cannot write it")
        return place

    def _owner(self, name: str) -> OwnerPlace:
        place = self._below(name)
        for reference in self._shop.referring(self._shop.customers.name):
            keyed = {(column, str(value)) for column, value in reference.where}.issuperset(place.where)
            if reference.table == place.table.name and place.column in reference.columns and keyed:
                return OwnerPlace(place, reference)
        raise _invalid(f"{name} is among `also`, and so must be followed to the customers")

    def _writable(self, name: str) -> Place:
        shop, place = self._shop, self._below(name)
        taken = [*(owner.place for owner in self.owners), shop.total, shop.currency]
        fixed = {*place.table.primary_key, *place.table.generated}
        if place.table is shop.orders:
            fixed.update(dict(shop.order_filter))
        if place in taken or place.column in fixed:
            raise _invalid(f"{name} is a key, an owner or a total, and cannot be among `set` or `copies`")
        return place


def written_columns(shop: Shop) -> set[tuple[str, str]]:
    """The tables and columns that a claim writes, other than references and their copies."""
    rule = shop.mapping.guests
    found = {(shop.holders.name, name) for name, _ in shop.owner.where if not shop.owner_place.where}
    for name in (*(rule.set or ()), *rule.copies):
        if attribute := spelling.attribute(shop.orders, name):
            attributes = shop.attributes.rules.get(attribute[0])
            if attributes and attributes.value:
                found.add((attributes.table, attributes.value))
        else:
            table, column = spelling.qualified(shop.schema, shop.orders, name)
            found.add((table.name, column))
    return found


def order_key(values: Row) -> Key:
    """An order's key as claims write it. The parts of a composite one are a plus sign apart."""
    if len(values) == 1:
        return cells.as_key(values[0])
    return "+".join(quote(str(cells.as_key(value)), safe="") for value in values)


def _invalid(cause: str) -> RehearsalError:
    return RehearsalError(
        "invalid_mapping", f"The mapping's [guests] cannot work: {cause}.", NextStep("correct_mapping")
    )
