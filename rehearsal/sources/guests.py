"""Reading guest orders, and the customers who have their emails."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple
from urllib.parse import unquote

import sqlalchemy as sa

from rehearsal import cells, normalize
from rehearsal.cells import Cell, Row
from rehearsal.models import Key
from rehearsal.shop.guests import COMPARED, NOBODY, GuestPlaces, OwnerPlace, order_key
from rehearsal.shop.mapping import Role
from rehearsal.shop.places import Place
from rehearsal.shop.schema import Reference, readings
from rehearsal.shop.shop import Shop
from rehearsal.sources import places
from rehearsal.sources.reader import Reader

_EMAILS_IN_A_QUERY = 500

Tenant = tuple[str, ...]


class Buyer(NamedTuple):
    """What an order or a customer says about a person, as it was typed."""

    details: dict[Role, list[str]]
    tenant: Tenant
    """Empty if the shop has no tenants, or if it is not known."""

    @property
    def emails(self) -> list[str]:
        return [email for email in map(normalize.email, self.details["email"]) if email]


class Order(NamedTuple):
    key: Key
    row: Row
    buyer: Buyer
    unowned: list[tuple[OwnerPlace, Row]]
    """The rows that would say whose it is, and say nobody's."""
    owned: list[tuple[OwnerPlace, Row]]
    """The rows that do say whose it is."""


class Accounts:
    """The customers who have some emails."""

    def __init__(self) -> None:
        self.by_email: dict[str, list[tuple[Key, Tenant]]] = defaultdict(list)
        """For each normalised email, their keys and tenants."""
        self.tenants: set[Tenant] = set()
        """The tenants of all the customers."""
        self._shared: dict[tuple[Sequence[str], Tenant], list[Key]] = {}

    def known(self, tenant: Tenant) -> Tenant:
        """An order's tenant, or none if it is only zeros that no customer has."""
        return tenant if tenant in self.tenants or set(tenant) - {"0"} else ()

    def having(self, emails: Sequence[str], tenant: Tenant) -> list[Key]:
        """The customers with any of these emails, other than those of another tenant, in the order of their keys."""
        case = tuple(emails), self.known(tenant)
        if (keys := self._shared.get(case)) is None:
            found = (account for email in emails for account in self.by_email.get(email, ()))
            keys = list({key for key, own in found if not own or case[1] in ((), own)})
            # Thousands of customers and orders can have one placeholder.
            if len(keys) > 1:
                keys = self._shared[case] = sorted(keys, key=lambda key: (isinstance(key, str), key))
        return keys


class GuestReader:
    """Its lookups are watched like any other of the reader's, and its scans are not."""

    def __init__(self, shop: Shop, reader: Reader) -> None:
        self.shop, self.reader = shop, reader
        self.places = GuestPlaces(shop)
        self._is_a_key = cache(self._some_customer_has)

    def is_nobody(self, owner: OwnerPlace, value: Cell) -> bool:
        """Whether a value says that an order has no owner. A key that leads nowhere is still an owner."""
        return value is None or (value in NOBODY and not self._is_a_key(owner.target, value))

    def _some_customer_has(self, target: str, value: Cell) -> bool:
        customers = self.shop.customers
        spellings = [(one,) for one in readings(customers.column(target), cells.as_key(value))]
        return any(self.reader.rows(Reference.own(customers.name, (target,)), spellings).values())

    def orders(self, keys: Iterable[Key]) -> dict[Key, Order]:
        """The orders that exist, by their keys as given."""
        shop, guests = self.shop, self.places
        options = {key: self._readings(key) for key in keys}
        found = self.reader.rows(
            Reference.own(shop.orders.name, guests.key), (one for own in options.values() for one in own)
        )
        by_key = {}
        for key, spellings in options.items():
            if matches := [row for one in spellings for row in found[one] if shop.is_order(row)]:
                by_key[key] = matches[0]
        rows, stored_key = list(by_key.values()), shop.orders.getter(guests.key)
        buyers = self._buyers(guests.details, guests.tenant, rows)
        orders = [
            Order(order_key(stored_key(row)), row, who, [], []) for row, who in zip(rows, buyers, strict=True)
        ]
        for owner in guests.owners:
            table, position = owner.place.table, owner.place.table.position[owner.place.column]
            for order, own in zip(orders, places.rows_at(self.reader, owner.place, rows), strict=True):
                for row in own:
                    if owner is guests.owners[0] or table.meets(row, owner.reference.where):
                        side = order.unowned if self.is_nobody(owner, row[position]) else order.owned
                        side.append((owner, row))
        return dict(zip(by_key, orders, strict=True))

    def is_claimable(self, order: Order) -> bool:
        """Whether an order has a place for an owner, and no row of it names one."""
        return not order.owned and any(owner is self.places.owners[0] for owner, _ in order.unowned)

    def is_unfinished(self, order: Order) -> bool:
        return self.places.is_unfinished(dict(zip(self.shop.orders.names, order.row, strict=True)))

    def _readings(self, key: Key) -> list[Row]:
        columns = [self.shop.orders.column(name) for name in self.places.key]
        parts: list[Key] = [key] if len(columns) == 1 else list(map(unquote, str(key).split("+")))
        return list(product(*map(readings, columns, parts))) if len(parts) == len(columns) else []

    def customers(self, rows: Sequence[Row]) -> list[Buyer]:
        """What each of these customers says about themselves."""
        shop = self.shop
        tenant = [shop.place(shop.customers, name) for name in shop.mapping.customers.tenant or ()]
        return self._buyers(shop.places, tenant, rows)

    def _buyers(
        self, where: dict[Role, list[Place]], tenant: list[Place], rows: Sequence[Row]
    ) -> list[Buyer]:
        read = {
            role: [places.values_at(self.reader, place, rows) for place in where[role]] for role in COMPARED
        }
        tenants = [places.value_at(self.reader, place, rows) for place in tenant]
        buyers = []
        for n in range(len(rows)):
            details = {role: _texts(role, [values[n] for values in read[role]]) for role in COMPARED}
            buyers.append(Buyer(details, tenant_of([values[n] for values in tenants])))
        return buyers

    def accounts(self, emails: Collection[str]) -> Accounts:
        """Find who has these normalised emails and is not deleted. No index can, so this reads every email."""
        shop, about = self.shop, self.shop.mapping.customers
        tenant = about.tenant or ()
        columns = [shop.key, *tenant, *filter(None, [about.deleted])]
        found, tenants = Accounts(), set()
        for place in shop.places["email"]:
            for row in places.scan_at(self.reader.session, shop.customers, columns, place):
                if tenant:
                    tenants.add(row[1 : len(tenant) + 1])
                if (email := normalize.email(row[-1])) not in emails or row[0] is None:
                    continue
                if not (about.deleted and shop.closes(about.deleted, row[-2])):
                    found.by_email[email].append((cells.as_key(row[0]), tenant_of(row[1 : len(tenant) + 1])))
        found.tenants.update(filter(None, map(tenant_of, tenants)))
        return found

    def scan(self, place: Place, columns: Sequence[str] = (), emails: Collection[str] = ()) -> Iterator[Row]:
        """Yield the key's columns, these columns and each value in a place, of at least the orders without an owner.

        With `emails`, the database may leave out the values that are plainly none of them, and give some rows of the
        orders' table that are no orders.
        """
        shop, session = self.shop, self.reader.session
        # `is_nobody` must not need a lookup while the rows stream, which would cut them short on MySQL.
        for one, blank in product(self.places.owners, NOBODY):
            self.is_nobody(one, blank)
        narrowed = 0 < len(emails) <= _EMAILS_IN_A_QUERY and all(
            e.isascii() and e.isprintable() for e in emails
        )
        # With the filter a server starts from all the orders, and fetches every attribute of each.
        where = () if narrowed else shop.order_filter
        for route in place.routes:
            orders, value, query = session.reads.joined(shop.orders, place, route, where)
            if shop.owner_place.is_own:
                column = shop.orders.column(shop.owner_place.column)
                owner = orders.c[column.name]
                blanks = (session.values.equals_mapped(owner, column, blank) for blank in NOBODY)
                query = query.where(sa.or_(owner.is_(None), *blanks))
            if narrowed:
                text = sa.cast(value, sa.String)
                plain = sa.func.lower(sa.func.trim(text)).in_(list(emails))
                # The others are as in "Ada <ada@example.com>" and "mailto:ada@example.com".
                query = query.where(sa.or_(plain, text.like("%>%"), text.like("%:%")))
                if route and not route[-1].up and not shop.owner_place.is_own:
                    query = session.reads.starting_from(
                        query, value.table, place.narrowed(route)[-1].reference
                    )
            query = query.add_columns(
                *session.values.cells(shop.orders, orders, [*self.places.key, *columns]),
                session.values.as_cell(value, place.table.column(place.column)),
            )
            yield from places.stream(session, query)


def tenant_of(values: Sequence[Cell]) -> Tenant:
    """A tenant as texts, which compare whatever the columns' types. It is empty if a part is missing."""
    return () if any(map(cells.blank, values)) else tuple(str(cells.as_key(value)) for value in values)


def _texts(role: Role, by_place: list[list[Cell]]) -> list[str]:
    """The emails in some places, or the names or addresses that their parts make: one for each row of a table."""
    if role == "email":
        lines = [[value] for values in by_place for value in values]
    else:
        rows = range(max(map(len, by_place), default=0))
        lines = [[values[min(n, len(values) - 1)] for values in by_place if values] for n in rows]
    texts = (
        " ".join(normalize.plain(part).strip() for part in line if not cells.blank(part)) for line in lines
    )
    return list(dict.fromkeys(filter(None, texts)))
