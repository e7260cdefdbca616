"""What the finder reads of a shop: the customers' details, and what makes one the better to keep."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from operator import call

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.digests import digest
from rehearsal.finder import survivors
from rehearsal.finder.survivors import Standing
from rehearsal.matching.columns import Column
from rehearsal.matching.loading import MOST_FURTHER, Merits
from rehearsal.packed import SEPARATOR, Packed, pack_batches
from rehearsal.shop.details import Kind
from rehearsal.shop.places import Place
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Session
from rehearsal.sources.places import scan_at, value_at, values_at
from rehearsal.sources.reader import Reader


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
        self._beside: list[Place] = []
        """The places in other tables where a customer has one value. Their columns follow the customers' own."""
        self.columns = self._details(shop.customers)
        self._own = [column.name for column in self.columns]
        self._distant: list[tuple[Place, int]] = []
        """Those where a customer may have several, and that are in no child, each with its column's position."""
        elsewhere = [
            (role, place) for role, places in shop.places.items() for place in places if not place.is_own
        ]
        for role, place in sorted(elsewhere, key=lambda found: not found[1].single):
            if place.single:
                self._beside.append(place)
            elif not place.is_in_child:
                self._distant.append((place, len(self.columns)))
            else:
                continue
            self.columns.append(Column(place.name, shop.detail_at(role, place), mapped=True, secret=False))
        self._children: list[_Child] = []
        for reference in shop.referring(shop.customers.name):
            table = shop.table(reference.table)
            known = table is shop.customers or any(child.table is table for child in self._children)
            owns = not shop.is_actor(reference) and not reference.embedding
            if owns and not known and (wanted := self._details(table)):
                self._children.append(_Child(reference, table, [c.name for c in wanted], len(self.columns)))
                self.columns += wanted
        self._signs = shop.columns_meaning(
            shop.customers, "last_login", "username", "password", "has_login", "guest"
        )
        self._logins = [
            (reference, passwords)
            for reference in shop.referring(shop.customers.name)
            if shop.link(reference).credential
            and (passwords := shop.columns_meaning(shop.table(reference.table), "password"))
        ]

    def customers(self, session: Session) -> Iterator[Packed]:
        """Yield the key and details of each customer who is not deleted, in key order."""
        shop = self._shop
        deleted = shop.mapping.customers.deleted
        columns = [*self._own, deleted] if deleted else self._own
        beside = [self._by_customer(session, place) for place in self._beside]
        for batch in session.reads.packed(shop.customers, shop.key, columns, ordered=True):
            if deleted:
                marks = batch.columns[-1].split(SEPARATOR)
                live = {mark: not shop.closes(deleted, _unpadded(mark)) for mark in set(marks)}
                batch = batch.only([live[mark] for mark in marks])
            if batch.keys:
                own = list(batch.columns[: len(self._own)])
                keys = batch.keys.split(SEPARATOR) if beside else []
                own += [SEPARATOR.join([values.get(key, "") for key in keys]) for values in beside]
                yield Packed(batch.keys, [*own, *[batch.blank()] * (len(self.columns) - len(own))])

    def _by_customer(self, session: Session, place: Place) -> dict[str, str]:
        """Return each customer's value in a place, both as they are packed."""
        return {key: value for batch in self._at(session, place) for key, value in batch.rows() if value}

    def _at(self, session: Session, place: Place) -> Iterator[Packed]:
        return pack_batches(scan_at(session, self._shop.customers, [self._shop.key], place))

    def further(self, session: Session) -> Iterator[Packed]:
        """Yield the children's rows in the same shape."""
        for child in self._children:
            for batch in self._referring(session, child.reference, child.columns):
                columns = [batch.blank()] * len(self.columns)
                columns[child.start : child.start + len(child.columns)] = batch.columns
                yield Packed(batch.keys, columns)
        for place, position in self._distant:
            for batch in self._at(session, place):
                columns = [batch.blank()] * len(self.columns)
                columns[position] = batch.columns[0]
                yield Packed(batch.keys, columns)

    def details(self, session: Session, keys: Sequence[Cell]) -> list[list[Row]]:
        """For each key, the customer's own details and then its children's. All blank if it has gone."""
        table, width = self._shop.customers, len(self.columns)
        absent = (None,) * len(table.names)
        rows = [
            found[0] if found else absent
            for found in session.reads.lookup(self._shop.by_key, [(k,) for k in keys])
        ]
        reader = Reader(session)
        beside = zip(rows, *(value_at(reader, place, rows) for place in self._beside), strict=True)
        details = [
            [(*table.getter(self._own)(row), *values, *(None,) * width)[:width]] for row, *values in beside
        ]
        for place, position in self._distant:
            for own, values in zip(details, values_at(reader, place, rows), strict=True):
                own += [self._widened(position, (value,)) for value in values[:MOST_FURTHER]]
        for child in self._children:
            targets = list(map(table.getter(child.reference.targets), rows))
            for own, found in zip(details, session.reads.lookup(child.reference, targets), strict=True):
                own += [
                    self._widened(child.start, child.table.getter(child.columns)(row))
                    for row in found[:MOST_FURTHER]
                ]
        return details

    def merits(self, session: Session) -> Iterator[Merits]:
        """Yield what makes a customer the better one to keep."""
        for batch in self._referring(session, self._shop.owner, []):
            yield Merits(batch.keys, survivors.ORDER)
        keys = defaultdict[int, list[str]](list)
        for key, standing in self._standings(session):
            if standing != Standing.PLAIN:
                keys[standing].append(key)
        for step, holders in keys.items():
            yield Merits(SEPARATOR.join(holders), step * survivors.STANDING)

    def fingerprint(self, session: Session) -> list[str]:
        """Return hashes of all that a search reads. A server computes them itself."""
        shop = self._shop
        children = [(child.reference, child.columns) for child in self._children]
        own = {shop.key, *self._own, *self._signs, *shop.closing_columns()}
        hashes = []
        for reference, columns in [(shop.owner, []), *children, *self._logins]:
            own.update(reference.targets)
            read = {*reference.columns, *(name for name, _ in reference.where), *columns}
            hashes.append(session.reads.fingerprint(shop.table(reference.table), read))
        for place in (*self._beside, *(place for place, _ in self._distant)):
            hashes.append(digest(sorted(row for batch in self._at(session, place) for row in batch.rows())))
        return [*hashes, session.reads.fingerprint(shop.customers, own)]

    def _details(self, table: Table) -> list[Column]:
        """Return the columns that are compared. Where the mapping lists some of a child table's, only those are."""
        shop = self._shop
        mapped = {name for places in shop.roles.values() for owner, name in places if owner is table}
        names = [name for name in table.names if name in mapped or not mapped or table is shop.customers]
        beside = {place.column for place in self._beside if place.table is table}
        names = [name for name in names if name not in beside]
        secret = shop.secrets.get(table.name, ())
        return [
            Column(name, kind, mapped=name in mapped or kind is Kind.TENANT, secret=name in secret)
            for name in names
            if (kind := shop.detail(table, name)) and (table is shop.customers or name not in secret)
        ]

    def _standings(self, session: Session) -> Iterator[tuple[str, Standing]]:
        """Yield how each customer's account stands, if anything tells."""
        shop = self._shop
        with_login: set[str] = set()
        for reference, passwords in self._logins:
            for batch in self._referring(session, reference, passwords):
                with_login.update(key for key, *values in batch.rows() if any(map(str.strip, values)))
        columns = [*self._signs, *shop.closing_columns()]
        if not columns:
            yield from ((key, Standing.HAS_LOGIN) for key in with_login)
            return
        readers = [lru_cache(maxsize=256)(partial(self._standing, name)) for name in columns]
        for batch in session.reads.packed(shop.customers, shop.key, columns, ordered=False):
            for key, *values in batch.rows():
                said = {
                    *map(call, readers, values),
                    Standing.HAS_LOGIN if key in with_login else Standing.PLAIN,
                }
                yield key, Standing.CLOSED if Standing.CLOSED in said else max(said)

    def _standing(self, column: str, value: str) -> Standing:
        """Return what one value says about an account."""
        value = _unpadded(value)
        if column not in self._signs:
            return Standing.CLOSED if self._shop.closes(column, value) else Standing.PLAIN
        meaning = self._shop.meaning(self._shop.customers, column)
        # Django and Unix put a ! before a password that nobody can log in with.
        unusable = meaning == "password" and value.startswith("!")
        if unusable or cells.truthy(value) == (meaning == "guest"):
            return Standing.PLAIN
        return Standing.HAS_LOGGED_IN if meaning == "last_login" else Standing.HAS_LOGIN

    def _widened(self, start: int, values: Row) -> Row:
        return ((None,) * start + values + (None,) * len(self.columns))[: len(self.columns)]

    def _referring(self, session: Session, reference: Reference, columns: list[str]) -> Iterator[Packed]:
        """Yield these columns of the rows that a reference covers, each under its customer's key.

        The join is made here and not in SQL, where the columns may have no index.
        """
        customers, key, table = self._shop.customers, self._shop.key, self._shop.table(reference.table)
        holds_keys = table.column(reference.columns[0]).kind == customers.column(key).kind != "any"
        if reference.targets == (key,) and holds_keys and not reference.where and not columns:
            yield from session.reads.packed(table, reference.columns[0], columns, ordered=False)
            return
        owners = chain.from_iterable(session.reads.scan(customers, [key, *reference.targets]))
        keys = {tuple(map(str, row[1:])): row[0] for row in owners}
        width = len(reference.columns)
        batches = session.reads.scan(
            table, [*reference.columns, *columns], order=table.key if columns else (), where=reference.where
        )
        yield from pack_batches(
            (keys.get(tuple(map(str, row[:width]))), *row[width:]) for row in chain.from_iterable(batches)
        )


def _unpadded(flag: str) -> str:
    """A flag that is stored as bytes is off when they are zero."""
    return flag.strip("\0")
