"""A proposal's claims, checked against the source and against a person's decisions."""

from collections.abc import Mapping, Sequence

from rehearsal import cells
from rehearsal.cells import Row
from rehearsal.errors import RehearsalError
from rehearsal.models import Decision, Finding, Key
from rehearsal.plans.body import PlanBody
from rehearsal.proposal import Claim, Merge, refuse_repeated_orders
from rehearsal.shop.shop import Shop
from rehearsal.sources import reader as reading
from rehearsal.sources.guests import GuestReader, Order
from rehearsal.sources.reader import Reader
from rehearsal.wording import listed

_BATCH = 2000


def as_stored(
    shop: Shop, reader: Reader, claims: Sequence[Claim], merges: Sequence[Merge]
) -> tuple[list[Claim], dict[Key, Row]]:
    """The claims with their keys as the source writes them, and their customers' rows. Refuses any that cannot be."""
    if not claims:
        return [], {}
    guests = GuestReader(shop, reader)
    guests.places.require()
    rows = reading.customers(shop, reader, (claim.customer for claim in claims))
    if missing := [claim.customer for claim in claims if claim.customer not in rows]:
        raise reading.unknown(shop, missing)
    typed = [key for claim in claims for key in claim.orders]
    orders: dict[Key, Order] = {}
    # In batches, so that a great many wrong keys are refused at the first.
    for start in range(0, len(typed), _BATCH):
        batch = typed[start : start + _BATCH]
        orders |= guests.orders(batch)
        _require_unowned(guests, batch, orders)
    stored = [
        claim.model_copy(
            update={
                "customer": shop.key_of(rows[claim.customer]),
                "orders": tuple(orders[key].key for key in claim.orders),
            }
        )
        for claim in claims
    ]
    refuse_repeated_orders(stored)
    deleted = {key for merge in merges if not merge.reassign for key in merge.remove}
    if lost := [claim.customer for claim in stored if claim.customer in deleted]:
        raise RehearsalError(
            "invalid_proposal",
            f"The proposal deletes customer {listed(lost)} without moving their rows, and also claims orders for "
            "them. Claim those for a customer who stays.",
        )
    return stored, {shop.key_of(row): row for row in rows.values()}


def still_possible(
    shop: Shop, reader: Reader, claims: Sequence[Claim]
) -> tuple[list[Claim], dict[Key, Row], list[Finding]]:
    """Earlier claims without what has gone or gained an owner, their customers' rows, and a note of the rest."""
    if not claims:
        return [], {}, []
    guests = GuestReader(shop, reader)
    guests.places.require()
    rows = reading.customers(shop, reader, (claim.customer for claim in claims))
    orders = guests.orders(key for claim in claims if claim.customer in rows for key in claim.orders)
    possible = []
    left_out: dict[str, list[Key]] = {
        "their customer no longer exists": [],
        "they no longer exist": [],
        "they have an owner now": [],
    }
    no_customer, gone, owned = left_out.values()
    for claim in claims:
        unowned = []
        for key in claim.orders:
            if claim.customer not in rows:
                no_customer.append(key)
            elif key not in orders:
                gone.append(key)
            elif guests.is_claimable(orders[key]):
                unowned.append(key)
            else:
                owned.append(key)
        if unowned:
            possible.append(claim.model_copy(update={"orders": tuple(unowned)}))
    notes = [
        Finding(message=f"Left out, because {cause}: guest orders {listed(keys)}.")
        for cause, keys in left_out.items()
        if keys
    ]
    return possible, rows, notes


def standing(claims: Sequence[Claim], decisions: Sequence[Decision]) -> list[Claim]:
    """The claims that no person has taken out of the plan. One stays when only its customer's merge is split."""
    whole = ("drop", "irreversible", "later_reference")
    out = {key for one in decisions if one.kind in whole and one.excludes for key in one.customers}
    return [claim for claim in claims if claim.customer not in out]


def left(body: PlanBody) -> set[Key]:
    """The orders that a person has chosen to leave without a customer."""
    asked = {key for claim in standing(body.claims, body.decisions) for key in claim.orders}
    return asked.difference(*(merge.claimed for merge in body.merges))


def _require_unowned(guests: GuestReader, keys: Sequence[Key], orders: Mapping[Key, Order]) -> None:
    shop = guests.shop
    if missing := [cells.brief(key) for key in keys if key not in orders]:
        raise RehearsalError(
            "unknown_order",
            f"{shop.orders.name} has no order with the {'+'.join(guests.places.key)} {listed(missing)}. A claim "
            "names orders by that key, which may not be the number that customers see.",
        )
    if owned := [orders[key] for key in keys if orders[key].owned]:
        owners = (
            f"{order.key} ({owner.place.name} is {shop.shown(owner.place.table, row)[owner.place.column]})"
            for order in owned
            for owner, row in order.owned[:1]
        )
        raise RehearsalError(
            "order_has_owner",
            f"Only an order without a customer can be claimed, and these have one: {listed(owners)}. Leave them "
            "out. If two customers are one person, merge them instead.",
        )
    if rowless := [orders[key].key for key in keys if not guests.is_claimable(orders[key])]:
        raise RehearsalError(
            "invalid_proposal",
            f"Order {listed(rowless)} has no row for its customer in {shop.owner_place.name}, and a claim adds no "
            "rows. Leave it out, or save it in the shop first.",
        )
