"""A shop whose customers have, as further columns, the values that they keep in other tables.

The rules then treat an attribute, or a name in a parent table, exactly as they treat a column.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from rehearsal import cells
from rehearsal.cells import Cell
from rehearsal.shop import attributes, vocabulary
from rehearsal.shop.mapping import ROLES, Meaning, Policy, joined_groups
from rehearsal.shop.places import Place
from rehearsal.shop.schema import Column
from rehearsal.shop.shop import BOOKKEEPING, Shop

Look = Literal["title", "flag", "number", "text"]

_LONGEST_TITLE = 100
_COMBINING = ("sum", "join", "min", "max")


class Extra(NamedTuple):
    """A further column."""

    place: Place
    settled: bool
    """Whether a merge chooses its value. If not, it only says who a customer is."""
    look: Look = "text"
    """What the values of the customers in hand look like. An attribute has no type to say so."""
    several: bool = False
    """Whether one of them has several values for the key. Those are kept or taken together, and never combined."""


def look_of(values: Collection[Cell]) -> Look:
    present = [value for value in values if not cells.blank(value)]
    if any(len(text := str(value)) <= _LONGEST_TITLE and vocabulary.is_title(text) for value in present):
        return "title"
    numbers = set(map(cells.number, present))
    if not numbers or None in numbers:
        return "text"
    return "flag" if numbers <= {0, 1} else "number"


class WideShop(Shop):
    def __init__(self, shop: Shop, extras: Sequence[Extra]) -> None:
        vars(self).update(vars(shop))
        self.extras = extras
        self.optional = frozenset(extra.place.name for extra in extras if extra.settled)
        names = [extra.place.name for extra in extras]
        details = {place.name for places in shop.places.values() for place in places}
        self.customers = table = replace(
            shop.customers, columns=(*shop.customers.columns, *map(_column, extras))
        )
        secret = {extra.place.name for extra in extras if shop.is_secret(extra.place)}
        self.secrets = shop.secrets | {table.name: shop.secrets.get(table.name, frozenset()) | secret}
        self.roles = {
            role: [
                (table, place.name) if place.is_own or place.name in names else (place.table, place.column)
                for place in shop.places[role]
            ]
            for role in ROLES
        }
        fields, columns = dict(shop.mapping.fields), dict(shop.mapping.columns)
        for extra in extras:
            if meaning := _meaning(shop, extra, is_detail=extra.place.name in details):
                columns[extra.place.name] = meaning
            if policy := _policy(shop, extra.place, meaning):
                fields[extra.place.name] = "ask" if extra.several and policy in _COMBINING else policy
        groups = [
            (*(name for name in group if name in shop.customers.position), *attributes.among(group, names))
            for group in shop.mapping.customers.together
        ]
        self.mapping = shop.mapping.model_copy(
            update={
                "customers": shop.mapping.customers.model_copy(update={"together": joined_groups(groups)}),
                "fields": {name: policy for name, policy in fields.items() if name in table.position},
                "columns": columns,
            }
        )

    def linking_columns(self, table: str) -> set[str]:
        """Also the further columns that are no plain value, and so can be neither added nor joined."""
        found = super().linking_columns(table)
        if table == self.customers.name:
            found.update(
                place.name
                for place, _, _, several in self.extras
                if several
                or (not place.where and place.column in Shop.linking_columns(self, place.table.name))
            )
        return found


def _column(extra: Extra) -> Column:
    place = extra.place
    column = replace(place.table.column(place.column), name=place.name, generated=not extra.settled)
    if place.where:
        return replace(column, kind="decimal" if extra.look in ("flag", "number") else "text")
    return column


def _meaning(shop: Shop, extra: Extra, *, is_detail: bool) -> Meaning | None:
    place = extra.place
    if not place.where:
        return shop.meaning(place.table, place.column)
    said = shop.attributes.meaning(place.table.name, place.key)
    if said or is_detail:
        return said
    if extra.look == "title" and shop.attributes.policy(place.table.name, place.key) != "keep":
        return "rank"
    return "flag" if extra.look == "flag" and vocabulary.is_flag(place.key) else None


def _policy(shop: Shop, place: Place, meaning: Meaning | None) -> Policy | None:
    if meaning == "cache":
        return "keep"
    said = (
        shop.attributes.policy(place.table.name, place.key)
        if place.where
        else shop.mapping.fields.get(place.name)
    )
    if said is None and meaning in BOOKKEEPING:
        return "min" if meaning == "created" else "keep"
    return said
