"""A shop's totals: exact, and for each currency."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal

from rehearsal import cells
from rehearsal.cells import Row
from rehearsal.models import Revenue, Totals
from rehearsal.ops.changes import Change
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Tally


def totals(shop: Shop, tally: Tally, *, whole_shop: bool = True) -> Totals:
    """A tally's counts, and its amounts added up."""
    sums: dict[str | None, Decimal] = defaultdict(Decimal)
    for (currency, total), count in tally.amounts.items():
        if count and (amount := cells.number(total)) is not None:
            name = None if currency is None else str(cells.show(currency))
            sums[name] = cells.EXACT.fma(amount, count, sums[name])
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


def with_orders(shop: Shop, tally: Tally, orders: Iterable[Row], count: int = 1) -> Tally:
    """The tally with these orders added, or with a `count` of -1 taken away."""
    about, position = shop.mapping.orders, shop.orders.position
    result = Tally(tally.customers, tally.orders, tally.amounts.copy())
    for row in orders:
        result.orders += count
        if about.total:
            currency = row[position[about.currency]] if about.currency else None
            result.amounts[currency, row[position[about.total]]] += count
    return result


def after(shop: Shop, tally: Tally, changes: list[Change]) -> Tally:
    """The tally once these changes have been made."""
    orders = [change for change in changes if change.table == shop.orders.name]
    result = with_orders(shop, tally, (change.before for change in orders if change.before), -1)
    result = with_orders(shop, result, (change.after for change in orders if change.after))
    customers = Counter(change.action for change in changes if change.table == shop.customers.name)
    result.customers += customers["insert"] - customers["delete"]
    return result
