"""Whom an erasure is about: their keys, their details, and the records that are theirs to be erased from."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import islice
from uuid import UUID

import sqlalchemy as sa

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.errors import RehearsalError
from rehearsal.history import records
from rehearsal.history.mentions import Mentions
from rehearsal.history.records import Records
from rehearsal.models import Key
from rehearsal.plans.body import PlanBody
from rehearsal.registry.context import Context, SourceConfig
from rehearsal.rules.details import detail_hasher
from rehearsal.shop.attributes import written
from rehearsal.shop.mapping import Customers
from rehearsal.shop.schema import Column, readings
from rehearsal.shop.shop import Shop
from rehearsal.sources import reader
from rehearsal.sources.records import CustomerRecords

_CUSTOMERS_COMPARED = 200


class Subject:
    """One person, under every key that a merge which still stands has joined to theirs."""

    def __init__(self, context: Context, connection: sa.Connection, source: SourceConfig, typed: Key) -> None:
        live = _LiveCustomers(context, source)
        own, earlier = records.of_source(context, connection, source)
        theirs = [own, *(other for other in earlier if _same_database(live, other, source.name))]
        self.databases = [found.id for found in theirs]
        """The ids under which the ledger has known this database."""
        known = {key for found in theirs for key in found.customers()}
        self.keys = _joined(theirs, _stored_key(live, known, typed, source.name))
        self._texts = set(map(str, self.keys))
        self.mentions = Mentions()
        self.names: set[str] = set()
        """As the shop and the plans spell them, for a person to check before they confirm."""
        for values in live.details(self.keys):
            if live.shop:
                self._learn(live.shop.mapping.customers, values)
        for found in theirs:
            for _, body in found.plans():
                self._learn_from_plan(body)

    def among(self, keys: Iterable[object]) -> bool:
        return any(str(key) in self._texts for key in keys)

    def _learn_from_plan(self, body: PlanBody) -> None:
        about = body.mapping.customers
        attributes: dict[tuple[object, ...], dict[str, Cell]] = defaultdict(dict)
        for change in body.writes:
            table = body.stored_tables[change.table]
            if change.table != about.table and not table.attribute:
                continue
            for side, values in enumerate(filter(None, (change.before, change.after))):
                row = dict(zip(table.names, values, strict=True))
                if change.table == about.table:
                    if self.among([cells.as_key(row[about.key or ""])]):
                        self._learn(about, row)
                elif self.among(owners := [cells.as_key(row[name]) for name in table.owners]):
                    key, value = map(row.__getitem__, table.attribute)
                    attributes[side, *owners][written(change.table, str(key))] = value
        for row in attributes.values():
            self._learn(about, row)

    def _learn(self, about: Customers, row: Mapping[str, Cell]) -> None:
        self.mentions.learn(about, row)
        shown = [row.get(column) for column in about.columns("name") if column not in about.secret]
        if name := " ".join(str(cells.show(part)) for part in shown if part):
            self.names.add(name)


class _LiveCustomers:
    """The source's customers. An erasure must not wait for a source that is gone, so that has none."""

    def __init__(self, context: Context, source: SourceConfig) -> None:
        self._context, self._source = context, source
        self.shop: Shop | None = None
        self._failed = False

    def rows(self, keys: Iterable[Key]) -> dict[Key, Row]:
        if not self._failed:
            with suppress(RehearsalError), self._source.database().read() as session:
                self.shop = self._context.shop(self._source, session)
                return reader.customers(self.shop, reader.Reader(session), keys)
        self._failed = True
        return {}

    def details(self, keys: Iterable[Key]) -> list[dict[str, Cell]]:
        """These customers' values by name, with those that they keep in other tables."""
        rows = self.rows(keys)
        if rows and self.shop:
            with suppress(RehearsalError), self._source.database().read() as session:
                shop = self.shop.on(session.schema)
                wide, widened = CustomerRecords(shop, reader.Reader(session), rows).widen(rows)
                return [dict(zip(wide.customers.names, row, strict=True)) for row in widened.values()]
        return []


def _same_database(live: _LiveCustomers, earlier: Records, name: str) -> bool:
    """Return whether most customers in these records are the same people in the source. With none, the name decides."""
    known = dict(islice(((k, v) for k, v in earlier.customers().items() if v), _CUSTOMERS_COMPARED))
    rows = live.rows(known)
    if not rows or live.shop is None:
        return name in earlier.names
    hashes = detail_hasher(live.shop, earlier.id)
    same = sum(not known[key].isdisjoint(hashes(row).split()) for key, row in rows.items())
    return same > len(rows) / 2


def _stored_key(live: _LiveCustomers, known: Collection[Key], typed: Key, name: str) -> Key:
    """Return the key as it is stored: by the source, or for a customer who is no longer there, by the ledger."""
    rows = live.rows([typed])
    if rows and live.shop:
        return live.shop.key_of(rows[typed])
    column = live.shop.customers.column(live.shop.key) if live.shop else None
    matches = [key for key in known if str(key) == str(typed)] or [
        key for key in known if _is_written_as(key, str(typed), column)
    ]
    if len(set(map(str, matches))) > 1:
        raise RehearsalError(
            "ambiguous_customer",
            f"That could be any of {sorted(map(str, matches))}. Give the key as it is stored.",
        )
    if not matches:
        raise RehearsalError(
            "unknown_customer",
            f"Neither {name} nor its history has a customer {str(typed)[:80]!r}, so nothing was erased. Check the "
            "key, and the database's name.",
        )
    return matches[0]


def _is_written_as(stored: Key, typed: str, column: Column | None) -> bool:
    """Return whether `typed` is another spelling of a key, such as 02 for 2, or a UUID in capitals."""
    if column and stored in map(cells.as_key, readings(column, typed)):
        return True
    if isinstance(stored, int):
        return bool(re.fullmatch(r"\s*[+-]?[0-9]{1,30}\s*", typed)) and int(typed) == stored
    with suppress(ValueError):
        return UUID(typed) == UUID(stored)
    ignores_case = column and (column.type == "citext" or not _heeds_case(column.collation))
    return bool(ignores_case) and typed.casefold() == stored.casefold()


def _heeds_case(collation: str | None) -> bool:
    return collation is None or collation.lower().endswith(("binary", "rtrim", "_bin", "_cs"))


def _joined(all_records: list[Records], customer: Key) -> list[Key]:
    """Return a customer's key, and those of everyone merged with them."""
    neighbours: dict[str, list[Key]] = defaultdict(list)
    for found in all_records:
        for forward in found.key_map:
            if not forward.undone_by:
                neighbours[str(forward.old.key)].append(forward.new.key)
                neighbours[str(forward.new.key)].append(forward.old.key)
            elif forward.restored_as is not None:
                neighbours[str(forward.restored_as)].append(forward.old.key)
    keys, pending = {str(customer): customer}, [customer]
    while pending:
        for other in neighbours[str(pending.pop())]:
            if str(other) not in keys:
                keys[str(other)] = other
                pending.append(other)
    return list(keys.values())
