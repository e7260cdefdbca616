"""Finding the guest orders that belong to existing customers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rehearsal import digests, normalize
from rehearsal.cells import Cell, Row
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.finder import browse
from rehearsal.models import Finding, FoundClaim, Key, Page
from rehearsal.paging import check_page
from rehearsal.proposal import MAX_CLAIMED_ORDERS
from rehearsal.registry.context import Context
from rehearsal.rules import claims
from rehearsal.rules.claims import Claimant
from rehearsal.rules.conflicts import in_order
from rehearsal.runtime import progress
from rehearsal.runtime.bulk import paused_gc
from rehearsal.shop.guests import order_key
from rehearsal.shop.shop import CROWD, Shop
from rehearsal.sources import reader as reading
from rehearsal.sources.base import Session
from rehearsal.sources.guests import Accounts, GuestReader, tenant_of
from rehearsal.sources.reader import Reader

_BATCH = 1000


class _Matches(NamedTuple):
    """All that a search found. Details are read a page at a time."""

    claims: list[tuple[Key, list[Key]]]
    """Each customer with their orders, by key."""
    accounts: Accounts


@paused_gc()
def page(context: Context, name: str, offset: int, limit: int) -> Page[FoundClaim]:
    check_page(offset, limit)
    source = context.source(name)
    database = source.database()
    # Taken first, so that a write during the search leaves the results out of date, and not wrongly current.
    token = database.activity_token()
    with database.read() as session:
        shop = context.shop(source, session)
        state = digests.digest([database.identity, token, shop.mapping.plain()])
        matches = context.guest_orders.get(state) if token else None
        if matches is None:
            matches = _search(GuestReader(shop, Reader(session)))
            context.guest_orders = {state: matches}
        items = _described(shop, session, matches.accounts, matches.claims[offset : offset + limit])
        return Page(items=tuple(items), total=len(matches.claims), offset=offset)


def proposal(context: Context, name: str, *, doubtful: bool) -> tuple[dict[str, Any], list[Finding]]:
    """Claims of the orders that were found, with a note if there were more than one proposal holds."""
    chosen: list[dict[str, Any]] = []
    room, left_out = MAX_CLAIMED_ORDERS, 0
    with browse.opened(context, name) as (shop, session):
        matches = _search(GuestReader(shop, Reader(session)))
        for found in _described(shop, session, matches.accounts, matches.claims):
            unwanted = set() if doubtful else set(found.doubtful)
            left_out += len(unwanted)
            if orders := [key for key in found.orders if key not in unwanted]:
                if room:
                    chosen.append({"customer": found.customer, "orders": orders[:room]})
                if (room := room - len(orders)) < 0:
                    break
    if chosen:
        more = f"A plan holds {MAX_CLAIMED_ORDERS:,} guest orders. Propose the rest when it has been applied."
        return {"claims": chosen}, [Finding(message=more)] if room < 0 else []
    if left_out:
        step = NextStep("review_doubtful_claims", source=name, detail=f"{left_out:,}")
        raise RehearsalError("nothing_found", f"No guest order of {name} is plainly a customer's.", step)
    raise RehearsalError("nothing_found", f"No guest order of {name} has the email of a customer.")


def _search(guests: GuestReader) -> _Matches:
    """Match the orders' emails with the customers', in one pass over each column that bears on it."""
    if not guests.places.details["email"] or not guests.places.key:
        return _Matches([], Accounts())
    progress.report("Reading the guest orders")
    emails = _emails(guests)
    progress.report("Matching them with the customers")
    accounts = guests.accounts({email for own in emails.values() for email in own}) if emails else Accounts()
    emails = {key: own for key, own in emails.items() if not accounts.by_email.keys().isdisjoint(own)}
    uses = Counter(email for own in emails.values() for email in own)
    if fillers := {
        email for email, count in uses.items() if count >= CROWD and normalize.is_placeholder(email)
    }:
        emails = {key: own for key, own in emails.items() if fillers.isdisjoint(own)}
    tenants = _tenants(guests, emails)
    by_customer: dict[Key, list[Key]] = defaultdict(list)
    contested: dict[Key, list[Key]] = {}
    for key, own in emails.items():
        holders = accounts.having(own, tenant_of(tenants.get(key, ())))
        if len(holders) == 1:
            by_customer[holders[0]].append(order_key(key))
        elif 0 < len(holders) < CROWD:
            contested[order_key(key)] = holders
    for order, customer in _best_claimants(guests, contested):
        by_customer[customer].append(order)
    return _Matches([(key, in_order(by_customer[key])) for key in in_order(by_customer)], accounts)


def _emails(guests: GuestReader) -> dict[Row, tuple[str, ...]]:
    """The normalised emails of the finished orders that have no owner, by the orders' keys."""
    places, width = guests.places, len(guests.places.key)
    main, unless = places.owners[0], list(places.rule.unless)
    own_columns = [*unless, main.place.column] if main.place.is_own else unless
    unowned = None
    if not main.place.is_own:
        unowned = {row[:width] for row in guests.scan(main.place) if guests.is_nobody(main, row[-1])}
    found: dict[Row, tuple[str, ...]] = {}
    for place in places.details["email"]:
        for row in guests.scan(place, own_columns):
            key = row[:width]
            if not (guests.is_nobody(main, row[-2]) if unowned is None else key in unowned) or None in key:
                continue
            if unless and places.is_unfinished(dict(zip(unless, row[width:], strict=False))):
                continue
            if email := normalize.email(row[-1]):
                found[key] = (*found.get(key, ()), email)
    for owner in places.owners:
        if found and not (owner is main and main.place.is_own):
            for row in guests.scan(owner.place):
                if not guests.is_nobody(owner, row[-1]):
                    found.pop(row[:width], None)
    return found


def _tenants(guests: GuestReader, orders: dict[Row, tuple[str, ...]]) -> dict[Row, list[Cell]]:
    count = len(guests.places.tenant) if orders else 0
    found: dict[Row, list[Cell]] = defaultdict(lambda: [None] * count)
    for n, place in enumerate(guests.places.tenant[:count]):
        for row in guests.scan(place):
            if row[:-1] in orders:
                found[row[:-1]][n] = row[-1]
    return found


def _best_claimants(guests: GuestReader, contested: dict[Key, list[Key]]) -> Iterator[tuple[Key, Key]]:
    """For each order whose email several customers have, the one with its name, or else the first by key.

    An order is offered only once, so that all that is found can be proposed together.
    """
    rows = reading.customers(guests.shop, guests.reader, {key for keys in contested.values() for key in keys})
    buyers = dict(zip(rows, guests.customers(list(rows.values())), strict=True))
    best: dict[object, Key] = {}
    for key, order in guests.orders(contested).items():
        case = (tuple(order.buyer.emails), order.buyer.tenant, tuple(order.buyer.details["name"]))
        if case not in best:
            verdicts = {one: claims.compare("name", buyers[one], order.buyer) for one in contested[key]}
            best[case] = min(
                verdicts, key=lambda one: ("same", "similar", "missing", "different").index(verdicts[one])
            )
        yield key, best[case]


def _described(
    shop: Shop, session: Session, accounts: Accounts, matches: Sequence[tuple[Key, list[Key]]]
) -> Iterator[FoundClaim]:
    for start in range(0, len(matches), _BATCH):
        guests, batch = GuestReader(shop, Reader(session)), dict(matches[start : start + _BATCH])
        rows = reading.customers(shop, guests.reader, batch)
        orders = guests.orders(key for keys in batch.values() for key in keys)
        for (key, row), buyer in zip(rows.items(), guests.customers(list(rows.values())), strict=True):
            # The shop may have changed since the search.
            own = [orders[one] for one in batch[key] if one in orders and guests.is_claimable(orders[one])]
            if not own:
                continue
            claimant = Claimant(key, buyer, (key,), shop.is_closed(row))
            doubts = {order.key: claims.doubts(guests, accounts, claimant, order) for order in own}
            yield FoundClaim(
                customer=key,
                label=claims.label(buyer),
                orders=tuple(doubts),
                evidence=claims.evidence(buyer, own),
                doubtful=tuple(order for order, found in doubts.items() if found),
                doubts=tuple(dict.fromkeys(doubt.message for found in doubts.values() for doubt in found)),
            )
