"""Places: the columns and key/value rows that hold a customer's or an order's values, and the ways to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rehearsal.cells import Cell
from rehearsal.shop.schema import Reference, Table

Where = tuple[tuple[str, Cell], ...]


class Hop(NamedTuple):
    """One step along a reference: up to the row that it refers to, or down to the rows that refer."""

    reference: Reference
    up: bool


Route = tuple[Hop, ...]


@dataclass(frozen=True)
class Place:
    """A column, as it is reached from the customers or from the orders."""

    name: str
    """As the mapping writes it."""
    table: Table
    column: str
    routes: tuple[Route, ...] = ((),)
    where: Where = ()
    """For an attribute, the key that its rows have."""
    single: bool = True
    """Whether a customer or an order has at most one value here."""

    @property
    def key(self) -> str:
        """An attribute's key, and otherwise the column's name."""
        return str(self.where[0][1]) if self.where else self.column

    @property
    def is_own(self) -> bool:
        """Whether it is a column of the customers or the orders themselves."""
        return self.routes == ((),)

    @property
    def is_in_child(self) -> bool:
        """Whether it is a plain column of a table that refers to the customers or the orders."""
        return not self.where and all(len(route) == 1 and not route[0].up for route in self.routes)

    def narrowed(self, route: Route) -> Route:
        """The route, with its last step finding only the rows that have the attribute's key."""
        if not self.where:
            return route
        *first, (reference, up) = route
        return (*first, Hop(replace(reference, where=(*reference.where, *self.where)), up))


def routes(references: Sequence[Reference], start: str, end: str) -> list[Route]:
    """The shortest ways from one table to another: down to a child, up to a parent, or on from such a parent."""

    def up(table: str) -> Iterable[Hop]:
        return (Hop(r, up=True) for r in references if r.table == table and r.parent != table)

    def down(table: str) -> Iterable[Hop]:
        return (Hop(r, up=False) for r in references if r.parent == table and r.table == end)

    def last(table: str) -> list[Hop]:
        return [*down(table)] or [hop for hop in up(table) if hop.reference.parent == end]

    direct: list[Route] = [(hop,) for hop in last(start)]
    return direct or [(first, hop) for first in up(start) for hop in last(first.reference.parent)]


def is_one_to_one(table: Table, reference: Reference) -> bool:
    """Whether a unique key lets only one of the table's rows refer to a parent."""
    fixed = {*reference.columns, *(name for name, _ in reference.where)}
    return any(unique.plain and set(unique.columns) <= fixed for unique in table.uniques)
