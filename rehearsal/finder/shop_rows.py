"""What the finder reads of a shop: the customers' details, and what makes one the better to keep."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from operator import add, call, itemgetter

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.matching import MOST_FURTHER, Column, Kind, kind_by_name
from rehearsal.shop import vocabulary
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import BOOKKEEPING, Shop
from rehearsal.sources.base import Session

_CONTACTS = (Kind.EMAIL, Kind.PHONE, Kind.STREET, Kind.POSTCODE, Kind.CITY, Kind.REGION)
_CONTACT_TABLES = ("address", "addressbook", "adresse", "adressen", "phone", "phonenumber", "email")

CLOSED, PLAIN, HAS_LOGIN, HAS_LOGGED_IN = range(4)
_STANDS_OUT = {
    PLAIN: "has the only account that is not closed",
    HAS_LOGIN: "has an active login",
    HAS_LOGGED_IN: "has an active login that has been used",
}


@dataclass(frozen=True)
class _Child:
    """A table of addresses or phones, whose columns stand in a row from `start` on."""

    reference: Reference
    table: Table
    columns: list[str]
    start: int


class Findable:
    """Of the secret columns only id numbers are read, since nothing else tells namesakes apart as well."""

    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._roles = {
            (table.name, name): role for role, places in shop.roles.items() for table, name in places
        }
        table, secret = shop.customers, shop.secrets.get(shop.customers.name, frozenset())
        self._own = [
            name
            for name in table.names
            if (name not in secret or kind_by_name(name) is Kind.ID) and self._describes_a_customer(name)
        ]
        self.columns = [
            Column(name, self._roles.get((table.name, name)), name in secret) for name in self._own
        ]
        self._children: list[_Child] = []
        for reference in shop.referring(shop.customers.name):
            table = shop.table(reference.table)
            known = table is shop.customers or any(child.table is table for child in self._children)
            # `created_by` says who entered an address, not whose it is.
            if (
                not known
                and not vocabulary.has(reference.columns[-1], "by")
                and (wanted := self._contacts(table))
            ):
                self._children.append(_Child(reference, table, wanted, len(self.columns)))
                self.columns += [Column(name, self._roles.get((table.name, name))) for name in wanted]

    def customers(self, session: Session) -> Iterator[Row]:
        """Each customer's key and details, in key order."""
        key, padding = self._shop.key, (None,) * (len(self.columns) - len(self._own))
        batches = session.reads.scan(self._shop.customers, [key, *self._own], order=[key])
        rows = chain.from_iterable(batches)
        return filter(_keyed, map(add, rows, repeat(padding)) if padding else rows)

    def further(self, session: Session) -> Iterator[Row] | None:
        """The children's rows in the same shape."""
        return self._further(session) if self._children else None

    def _further(self, session: Session) -> Iterator[Row]:
        for child in self._children:
            owner = self._owner(session, child.reference)
            for row in self._referring(session, child.reference, child.columns):
                yield owner(row), *self._widened(child, row[-len(child.columns) :])

    def details(self, session: Session, keys: Sequence[Cell]) -> list[list[Row]]:
        """For each key, the customer's own details and then its children's. All blank if it has gone."""
        table, width = self._shop.customers, len(self.columns)
        absent = (None,) * len(table.names)
        rows = [
            found[0] if found else absent
            for found in session.reads.lookup(self._shop.by_key, [(k,) for k in keys])
        ]
        details = [[(table.getter(self._own)(row) + (None,) * width)[:width]] for row in rows]
        for child in self._children:
            targets = list(map(table.getter(child.reference.targets), rows))
            for own, found in zip(details, session.reads.lookup(child.reference, targets), strict=True):
                own += [
                    self._widened(child, child.table.getter(child.columns)(row))
                    for row in found[:MOST_FURTHER]
                ]
        return details

    def orders(self, session: Session) -> Counter[Cell]:
        return Counter(
            map(self._owner(session, self._shop.owner), self._referring(session, self._shop.owner, []))
        )

    def standings(self, session: Session) -> dict[Cell, int]:
        """The state of each customer's account, from CLOSED to HAS_LOGGED_IN. Empty if no column tells."""
        table = self._shop.customers
        signs = {name: sign for name in self._open(table) if (sign := _login_sign(name))}
        if not signs:
            return {}
        standings = {}
        for key, *values in chain.from_iterable(session.reads.scan(table, [self._shop.key, *signs])):
            said = list(map(call, signs.values(), values))
            standings[key] = CLOSED if CLOSED in said else max(said)
        return standings

    def chooser(self, session: Session) -> Callable[[Sequence[Cell]], tuple[Cell, str]]:
        """From a group in key order to the customer to keep, and why."""
        standings, orders = self.standings(session), self.orders(session)

        def choose(group: Sequence[Cell]) -> tuple[Cell, str]:
            merits = [(standings.get(key, PLAIN), orders.get(key, 0)) for key in group]
            second, top = sorted(merits)[-2:]
            best = group[merits.index(top)]
            if top[0] > second[0]:
                return best, _STANDS_OUT[top[0]]
            return best, f"has the most orders ({top[1]:,})" if top > second else "has the lowest key"

        return choose

    def _open(self, table: Table) -> list[str]:
        return [name for name in table.names if name not in self._shop.secrets.get(table.name, ())]

    def _describes_a_customer(self, name: str) -> bool:
        table = self._shop.customers
        if (table.name, name) in self._roles:
            return True
        column = table.column(name)
        if (
            name == self._shop.key
            or column.kind in ("boolean", "binary")
            or self._shop.meaning(table, name) in BOOKKEEPING
        ):
            return False
        kind = kind_by_name(name)
        if kind is Kind.OTHER:
            return column.kind != "float" and not vocabulary.is_balance(name) and not _login_sign(name)
        return kind is not None

    def _contacts(self, table: Table) -> list[str]:
        if mapped := [name for name in table.names if (table.name, name) in self._roles]:
            return mapped
        if table is self._shop.orders or not any(
            vocabulary.spells(table.name, rf".*{n}") for n in _CONTACT_TABLES
        ):
            return []
        plain = (
            name for name in self._open(table) if table.column(name).kind not in ("boolean", "binary", "time")
        )
        return [name for name in plain if kind_by_name(name) in _CONTACTS]

    def _widened(self, child: _Child, values: Row) -> Row:
        return ((None,) * child.start + values + (None,) * len(self.columns))[: len(self.columns)]

    def _referring(self, session: Session, reference: Reference, columns: list[str]) -> Iterator[Row]:
        """The rows that a reference covers: its own columns first, and `columns` last."""
        table, filters = self._shop.table(reference.table), [name for name, _ in reference.where]
        batches = session.reads.scan(
            table, [*reference.columns, *filters, *columns], order=table.key if columns else ()
        )
        rows = chain.from_iterable(batches)
        wanted, start = [str(value) for _, value in reference.where], len(reference.columns)
        return (
            (row for row in rows if list(map(str, row[start : start + len(filters)])) == wanted)
            if filters
            else rows
        )

    def _owner(self, session: Session, reference: Reference) -> Callable[[Row], Cell]:
        """From a row that starts with a reference's columns to the key that it refers to.

        The join is made here and not in SQL, where the columns may have no index.
        """
        customers, key, width = self._shop.customers, self._shop.key, len(reference.columns)
        stored = self._shop.table(reference.table).column(reference.columns[0])
        if reference.targets == (key,) and stored.kind == customers.column(key).kind != "any":
            return itemgetter(0)
        rows = chain.from_iterable(session.reads.scan(customers, [key, *reference.targets]))
        keys = {tuple(map(str, row[1:])): row[0] for row in rows}
        return lambda row: keys.get(tuple(map(str, row[:width])))


def _keyed(row: Row) -> bool:
    return row[0] is not None


def _login_sign(name: str) -> Callable[[Cell], int] | None:
    """How to read a column that says something about an account."""
    if vocabulary.spells(name, "(date)?last(login|logon|signin|loggedin).*"):
        return lambda value: HAS_LOGGED_IN if cells.truthy(value) else PLAIN
    if vocabulary.is_username(name) or vocabulary.spells(name, "(ha|has)(account|login)"):
        return lambda value: HAS_LOGIN if cells.truthy(value) else PLAIN
    if vocabulary.spells(name, "(is)?guest"):
        return lambda value: PLAIN if cells.truthy(value) else HAS_LOGIN
    if vocabulary.spells(name, "(is)?(active|enabled)"):
        return lambda value: PLAIN if value is None or cells.truthy(value) else CLOSED
    if vocabulary.spells(name, "(is)?(deleted|disabled|deactivated|archived|banned|blocked)(at|on)?"):
        return lambda value: CLOSED if cells.truthy(value) else PLAIN
    return None
