"""A shop's totals: exact, and for each currency."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain

from rehearsal.cells import Row
from rehearsal.models import Revenue, Totals
from rehearsal.ops.changes import Change
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Tally
from rehearsal.sources.places import orders_holding, value_at
from rehearsal.sources.reader import Reader


def totals(shop: Shop, tally: Tally, *, whole_shop: bool = True) -> Totals:
    """A tally's counts, and its amounts added up."""
    sums = tally.sums()
    return Totals(
        customers=tally.customers,
        orders=tally.orders,
        revenue=tuple(
            Revenue(currency=name, amount=format(sums[name], "f"))
            for name in sorted(sums, key=lambda n: n or "")
        ),
        column=shop.mapping.orders.total or None,
        whole_shop=whole_shop,
    )


def of_orders_read(shop: Shop, tally: Tally, reader: Reader) -> Tally:
    """The tally with the orders added that a plan has read, or whose owners it has."""
    orders = list(reader.seen(shop.orders.name).values())
    unwatched = Reader(reader.session)
    if shop.holders is not shop.orders:
        held = list(reader.seen(shop.holders.name).values())
        orders = list(
            {*orders, *chain.from_iterable(orders_holding(shop, unwatched, shop.owner_place, held))}
        )
    return _with_orders(shop, tally, unwatched, orders, 1)


def _with_orders(shop: Shop, tally: Tally, reader: Reader, rows: Iterable[Row], count: int) -> Tally:
    """The tally with these orders added, or with a `count` of -1 taken away."""
    orders = list(filter(shop.is_order, rows) if shop.order_filter else rows)
    result = Tally(tally.customers, tally.orders + count * len(orders), tally.amounts.copy())
    if shop.total:
        for amount in zip(
            value_at(reader, shop.currency, orders), value_at(reader, shop.total, orders), strict=True
        ):
            result.amounts[amount] += count
    return result


def _count_total_rows(shop: Shop, tally: Tally, reader: Reader, changes: list[Change]) -> None:
    """Add to the tally what the changes do to totals that are kept in another table than the orders."""
    place = shop.total
    if place is None or place.is_own:
        return
    own = [change for change in changes if change.table == place.table.name]
    for count, rows in ((-1, [c.before for c in own if c.before]), (1, [c.after for c in own if c.after])):
        for row, orders in zip(rows, orders_holding(shop, reader, place, rows), strict=True):
            for currency in value_at(reader, shop.currency, orders):
                tally.amounts[currency, row[place.table.position[place.column]]] += count


def after(shop: Shop, tally: Tally, changes: list[Change], reader: Reader) -> Tally:
    """The tally once these changes have been made."""
    orders = [change for change in changes if change.table == shop.orders.name]
    result = _with_orders(shop, tally, reader, (change.before for change in orders if change.before), -1)
    result = _with_orders(shop, result, reader, (change.after for change in orders if change.after), 1)
    _count_total_rows(shop, result, reader, changes)
    customers = Counter(change.action for change in changes if change.table == shop.customers.name)
    result.customers += customers["insert"] - customers["delete"]
    return result
