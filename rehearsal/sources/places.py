"""Reading what customers or orders hold in other tables."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from rehearsal.cells import Cell, Row
from rehearsal.shop.places import Hop, Place, Route, Where
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Session
from rehearsal.sources.reader import Reader


def rows_at(reader: Reader, place: Place, rows: Sequence[Row], *, watch: bool = True) -> list[list[Row]]:
    """For each row of the customers or the orders, the rows of the place's table that hold its values."""
    found: list[list[Row]] = [[] for _ in rows]
    for route in place.routes:
        for own, reached in zip(found, follow(reader, place.narrowed(route), rows, watch=watch), strict=True):
            own += [row for row in reached if row not in own]
    return found


def values_at(reader: Reader, place: Place, rows: Sequence[Row], *, watch: bool = True) -> list[list[Cell]]:
    """For each row of the customers or the orders, its values in a place."""
    position = place.table.position[place.column]
    return [[row[position] for row in own] for own in rows_at(reader, place, rows, watch=watch)]


def value_at(reader: Reader, place: Place | None, rows: Sequence[Row]) -> list[Cell]:
    """For each row, one value: the least if it has several, and None if it has none or there is no such place."""
    if place is None:
        return [None] * len(rows)
    if place.is_own:
        return [row[place.table.position[place.column]] for row in rows]
    return [
        min((value for value in own if value is not None), key=str, default=None)
        for own in values_at(reader, place, rows)
    ]


def follow(reader: Reader, route: Route, rows: Sequence[Row], *, watch: bool = True) -> list[list[Row]]:
    """For each row, the rows at the end of a route."""
    tables, reached = reader.session.schema.tables, [[row] for row in rows]
    for reference, up in route:
        if up:
            lookup = Reference.own(reference.parent, reference.targets)
            value = tables[reference.table].getter(reference.columns)
            reached = [
                [r for r in own if tables[reference.table].meets(r, reference.where)] for own in reached
            ]
        else:
            lookup, value = reference, tables[reference.parent].getter(reference.targets)
        found = reader.rows(lookup, (value(row) for own in reached for row in own), watch=watch)
        reached = [[other for row in own for other in found[value(row)]] for own in reached]
    return reached


def orders_holding(shop: Shop, reader: Reader, place: Place, rows: Sequence[Row]) -> list[list[Row]]:
    """For each row of a place's table, the orders whose value it holds."""
    if place.is_own:
        return [[row] if shop.is_order(row) else [] for row in rows]
    back = tuple(Hop(reference, not up) for reference, up in reversed(place.narrowed(place.routes[0])))
    return [[order for order in own if shop.is_order(order)] for own in follow(reader, back, rows)]


def orders_of(shop: Shop, reader: Reader, customers: Sequence[Row]) -> list[list[Row]]:
    """For each customer, their rows of the orders' table."""
    held = follow(reader, (Hop(shop.owner, up=False),), customers)
    if shop.holders is shop.orders and not shop.order_filter:
        return held
    orders = iter(orders_holding(shop, reader, shop.owner_place, [row for own in held for row in own]))
    return [list(dict.fromkeys(order for _ in own for order in next(orders))) for own in held]


def scan_at(
    session: Session, table: Table, columns: Sequence[str], place: Place, where: Where = ()
) -> Iterator[Row]:
    """Yield these columns of the table's rows that meet `where`, with each of their values in a place."""
    for route in place.routes:
        base, value, joined = session.reads.joined(table, place, route, where)
        cells = [*session.values.cells(table, base, columns)] if columns else []
        query: sa.Select[Any] = joined.add_columns(
            *cells, session.values.as_cell(value, place.table.column(place.column))
        )
        yield from stream(session, query)


def stream(session: Session, query: sa.Select[Any]) -> Iterator[Row]:
    """Yield a query's rows, fetching them a batch at a time."""
    with session.connection.execute(query, execution_options={"stream_results": True}) as result:
        for batch in result.partitions(session.reads.batch_size):
            yield from map(tuple, batch)
