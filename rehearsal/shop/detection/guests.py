"""Detects where an order says who placed it, and what else in the shop repeats its owner.

The orders that have a customer are the witnesses: what holds for them is what a claim should bring about.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from rehearsal import cells, normalize
from rehearsal.cells import Cell, Row
from rehearsal.errors import RehearsalError
from rehearsal.shop import spelling, vocabulary
from rehearsal.shop.detection.findings import BY_NAME, Findings
from rehearsal.shop.guests import NOBODY, GuestPlaces
from rehearsal.shop.places import Place
from rehearsal.shop.sampling import values
from rehearsal.shop.schema import Column, Reference

_ENOUGH = 3
"""From this many orders on, their agreeing or not says something."""
_LOOKED_UP = 100


def detect(findings: Findings) -> None:
    """Complete `[guests]` if the orders have an email, and refuse one that cannot work."""
    search = _Search(findings)
    if findings.mapping.guests.email is None:
        search.email()
    if findings.mapping.guests.email:
        search.name_and_address()
        search.tenant()
        search.copies_of_owner()
        search.guest_flags()
    GuestPlaces(findings.shop)


class _Search:
    def __init__(self, findings: Findings) -> None:
        self._findings, self._shop = findings, findings.shop
        self._candidates = dict(self._columns())
        self._sample: tuple[list[Row], list[Row], list[Row]] | None = None

    def _columns(self) -> Iterator[tuple[Place, Column]]:
        """The places that could describe the buyer, the nearest first, each with a column named as it is."""
        shop, samples = self._shop, self._findings.samples
        near = [reference.table for reference in shop.referring(shop.orders.name)]
        near += (reference.parent for reference in shop.followed if reference.table == shop.orders.name)
        for name in dict.fromkeys([shop.orders.name, shop.holders.name, *near]):
            table, rule = shop.table(name), shop.attributes.rules.get(name)
            if rule and rule.key and rule.value:
                keys = dict.fromkeys(map(str, samples.values(table, rule.key)))
                named = {f"{name}[{key}]": replace(table.column(rule.value), name=key) for key in keys}
            elif shop.holds_orders(table) or (
                vocabulary.describes_buyer(name) and table is not shop.customers
            ):
                free = [column for column in table.columns if column.name not in shop.linking_columns(name)]
                named = {spelling.place(shop.orders, table, column.name): column for column in free}
            else:
                continue
            for place, column in named.items():
                with suppress(RehearsalError):
                    if not shop.is_secret(found := shop.place(shop.orders, place)):
                        yield found, column

    @property
    def _orders(self) -> tuple[list[Row], list[Row], list[Row]]:
        """Some orders with a customer, those customers, and some orders without."""
        if self._sample is None:
            shop, samples = self._shop, self._findings.samples
            rows = list(filter(shop.is_order, samples.rows(shop.orders)))
            held = dict(zip(rows, self._values(shop.owner_place, rows), strict=True))
            guests = [row for row in rows if all(value is None or value in NOBODY for value in held[row])]
            others = [row for row in rows if row not in guests][-_LOOKED_UP:]
            target = shop.owner.targets[shop.owner.columns.index(shop.owner_place.column)]
            found = samples.lookup(
                Reference.own(shop.customers.name, (target,)), [(held[row][0],) for row in others]
            )
            owned = {row: own[0] for row, own in zip(others, found, strict=True) if len(own) == 1}
            self._sample = list(owned), list(owned.values()), guests[-_LOOKED_UP:]
        return self._sample

    def _values(self, place: Place, rows: Sequence[Row]) -> list[list[Cell]]:
        """Each row's values in a place."""
        tables, found = self._shop.schema.tables, [list[Cell]() for _ in rows]
        for route in place.routes:
            reached = [[row] for row in rows]
            for reference, up in place.narrowed(route):
                lookup = Reference.own(reference.parent, reference.targets) if up else reference
                table, columns = (
                    (reference.table, reference.columns) if up else (reference.parent, reference.targets)
                )
                value = tables[table].getter(columns)
                wanted = list(dict.fromkeys(value(row) for own in reached for row in own))
                # Sampling shows whether the table can be read at all.
                self._findings.samples.rows(tables[lookup.table])
                rows_of = dict(zip(wanted, self._findings.samples.lookup(lookup, wanted), strict=True))
                reached = [[other for row in own for other in rows_of[value(row)]] for own in reached]
            for own, ends in zip(found, reached, strict=True):
                own += (row[place.table.position[place.column]] for row in ends)
        return found

    def _agreement(
        self, ours: Sequence[Place], theirs: Sequence[Place], parts: Callable[[Cell], list[str]]
    ) -> list[bool]:
        """For each owned order of which both sides say something, whether it shares a part with its customer."""
        sides = []
        for places, rows in zip((ours, theirs), self._orders, strict=False):
            by_place = [self._values(place, rows) for place in places]
            sides.append(
                [{p for own in by_place for cell in own[n] for p in parts(cell)} for n in range(len(rows))]
            )
        return [not one.isdisjoint(other) for one, other in zip(*sides, strict=True) if one and other]

    def email(self) -> None:
        """Take the likeliest column. Unless the rows bear it out, every claim is confirmed by a person."""
        shop = self._shop
        ranked: list[tuple[int, Place, str]] = []
        for place, column in self._candidates.items():
            sampled = self._findings.samples.values(place.table, place.column) if place.is_own else []
            if not vocabulary.is_email(column) and not values.mostly(sampled, values.is_email):
                continue
            agreed = self._agreement(
                [place], shop.places["email"], lambda cell: normalize.email(cell).split()
            )
            owned, _, guests = self._orders
            seen = [cell for own in self._values(place, [*owned, *guests]) for cell in own]
            plain = vocabulary.is_buyers_email(column.name)
            contradicted = len(agreed) >= _ENOUGH and 2 * sum(agreed) < len(agreed)
            if len(agreed) >= _ENOUGH and 5 * sum(agreed) >= 4 * len(agreed):
                ranked.append((not plain, place, "Orders with a customer have that customer's email in it."))
            elif plain and not contradicted and any(map(values.is_email, filter(None, seen))):
                ranked.append(
                    (False, place, "It is named for the buyer, it holds emails, and the orders agree.")
                )
            elif plain or not contradicted:
                ranked.append((2 + (not plain), place, ""))
        if not ranked:
            return
        _, place, why = min(ranked, key=lambda item: item[0])
        if why:
            # A shop may keep a guest's email apart from the one that it copies from an account.
            alike = [other.name for n, other, _ in ranked if n == 0 and other.is_own and place.is_own]
            self._findings.add("guests", "email", alike or [place.name], "measured", why)
        else:
            self._findings.add("guests", "email", [place.name], "guessed", BY_NAME)
            why = "No order shows that this is the buyer's email. Give guests.email to say that it is."
            self._findings.add("guests", "ask", True, "guessed", why)

    def name_and_address(self) -> None:
        """Take the first set of columns that the owned orders do not contradict. They can only raise a question."""
        groups: dict[tuple[str, int], dict[str, tuple[Place, Column]]] = {}
        for place, column in self._candidates.items():
            if found := vocabulary.buyers_part(column.name):
                rank, rest = found
                groups.setdefault((place.table.name, rank), {})[rest] = place, replace(column, name=rest)
        tables = list(dict.fromkeys(table for table, _ in groups))
        for _, group in sorted(groups.items(), key=lambda item: (item[0][1], tables.index(item[0][0]))):
            names = [
                group[name][0] for name in vocabulary.name_columns([column for _, column in group.values()])
            ]
            if names and self._findings.mapping.guests.name is None and self._may_be_names(names):
                self._findings.add("guests", "name", [place.name for place in names], "guessed", BY_NAME)
            if address := [
                place.name for place, column in group.values() if vocabulary.is_street_or_town(column)
            ]:
                self._findings.add("guests", "address", address, "guessed", BY_NAME)
        if self._findings.mapping.guests.name is None and (repeating := self._repeating_the_name()):
            why = "Orders with a customer have that customer's name in it."
            self._findings.add("guests", "name", repeating, "measured", why)

    def _repeating_the_name(self) -> list[str]:
        """The places in which most owned orders have a word of their customer's name."""
        found = []
        for place in self._candidates:
            seen = self._findings.samples.values(place.table, place.column)
            if not any(isinstance(cell, str) for cell in seen) or any(map(values.is_email, seen)):
                continue
            agreed = self._agreement([place], self._shop.places["name"], lambda c: normalize.text(c).split())
            if len(agreed) >= _ENOUGH and 5 * sum(agreed) >= 4 * len(agreed):
                found.append(place.name)
        return found

    def _may_be_names(self, places: Sequence[Place]) -> bool:
        agreed = self._agreement(places, self._shop.places["name"], lambda cell: normalize.text(cell).split())
        owned, _, guests = self._orders
        seen = [
            cell
            for own in self._values(places[0], [*owned, *guests])
            for cell in own
            if not cells.blank(cell)
        ]
        numbered = values.mostly(seen, lambda cell: any(char.isdigit() for char in normalize.plain(cell)))
        return any(agreed) or (len(agreed) < _ENOUGH and not numbered)

    def tenant(self) -> None:
        """Find each of the customers' tenant columns in the orders, or in a row that they refer to."""
        shop, found = self._shop, []
        parents = [shop.table(r.parent) for r in shop.followed if r.table == shop.orders.name]
        stores = [table for table in parents if vocabulary.is_tenant(vocabulary.noun(table.name))]
        for name in shop.mapping.customers.tenant or ():
            holder = next((table for table in (shop.orders, *stores) if name in table.names), None)
            if holder is None:
                return
            found.append(spelling.place(shop.orders, holder, name))
        if found:
            self._findings.add("guests", "tenant", found, "guessed", "It has the name of the customers' own.")

    def copies_of_owner(self) -> None:
        """Find the columns, in rows that hang off an order, that always name the order's own customer."""
        shop, found = self._shop, []
        children = {reference.table for reference in shop.referring(shop.orders.name)}
        for reference in shop.referring(shop.customers.name):
            table = shop.table(reference.table)
            if (
                table.name not in children
                or table in (shop.orders, shop.customers)
                or reference == shop.owner
            ):
                continue
            if len(reference.columns) > 1 or reference.where or shop.is_actor(reference):
                continue
            place = shop.place(shop.orders, f"{table.name}.{reference.columns[0]}")
            owned, customers, _ = self._orders
            held, target = self._values(place, owned), shop.customers.position[reference.targets[0]]
            agreed = [
                all(str(value) == str(customer[target]) for value in own)
                for own, customer in zip(held, customers, strict=True)
                if own
            ]
            if len(agreed) >= _ENOUGH and all(agreed):
                found.append(place.name)
        if found:
            self._findings.add("guests", "also", found, "measured", "It always names its order's customer.")

    def guest_flags(self) -> None:
        """Find the flags that are on for every guest order and for no other."""
        table, found = self._shop.orders, {}
        for name in filter(vocabulary.mentions_guest, table.names):
            owned, _, guests = self._orders
            off, on = ({row[table.position[name]] for row in rows} for rows in (owned, guests))
            if (
                len(off) != 1
                or len(on) != 1
                or name in table.computed
                or not all(map(values.is_flag, off | on))
            ):
                continue
            if (
                isinstance(value := off.pop(), int | str)
                and not cells.truthy(value)
                and cells.truthy(on.pop())
            ):
                found[name] = value
        if found:
            self._findings.add(
                "guests", "set", found, "measured", "It is on for guest orders, and for no other."
            )
