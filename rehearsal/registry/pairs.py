"""Pairs of customers that a person has marked as different people."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import sqlalchemy as sa

from rehearsal.errors import NextStep, RehearsalError
from rehearsal.ledger import audit, tables
from rehearsal.models import Key, Pair
from rehearsal.proposal import Merge, checked_reason
from rehearsal.registry import key_map
from rehearsal.registry.context import Context, SourceConfig
from rehearsal.registry.key_map import KeyMap
from rehearsal.rules.conflicts import in_order
from rehearsal.rules.details import Person, detail_hasher
from rehearsal.runtime.actor import Actor
from rehearsal.shop.shop import Shop
from rehearsal.sources import reader
from rehearsal.sources.base import Session


class Remembered(NamedTuple):
    """A pair marked as different. One that is not stored yet has no `number` and no `view`."""

    first: Person
    second: Person
    """Both as they are after any later merges."""
    number: int = 0
    view: Pair | None = None

    @property
    def keys(self) -> tuple[Key, Key]:
        low, high = in_order((self.first.key, self.second.key))
        return low, high

    def holds(self, hashes: Mapping[Key, str]) -> bool:
        """Whether both keys still belong to the people who were marked."""
        return all(
            own.key in hashes and _still(own, other, hashes[own.key])
            for own, other in ((self.first, self.second), (self.second, self.first))
        )


def _still(own: Person, other: Person, hashes: str) -> bool:
    """Return whether the customer with these hashes is still `own`, and has not become `other`.

    Namesakes share a name, so a shared detail only counts while nothing points to the other of the two.
    """
    mine, theirs, now = (set(text.split()) for text in (own.detail_hashes, other.detail_hashes, hashes))
    only_mine, only_theirs = mine - theirs, theirs - mine
    became_the_other = only_mine and now.isdisjoint(only_mine) and not now.isdisjoint(only_theirs)
    return own.may_be(hashes) and not became_the_other


def remembered(connection: sa.Connection, database: str) -> list[Remembered]:
    """Return a database's pairs, followed through the merges since each was marked."""
    table = tables.pairs
    rows = connection.execute(
        sa.select(table).where(table.c.database == database).order_by(table.c.number)
    ).all()
    if not rows:
        return []
    merged, found = KeyMap(connection, database), []
    for row in rows:
        a, b = map(Person._make, row.customers)
        pair = Remembered(merged.follow(a, row.since), merged.follow(b, row.since), row.number)
        view = Pair(customers=pair.keys, marked=(a.key, b.key), by=row.by, reason=row.reason, at=row.at)
        found.append(pair._replace(view=view))
    return found


def within(
    known: Sequence[Remembered], merges: Iterable[Merge], hashes: Mapping[Key, str]
) -> list[tuple[Key, Key]]:
    """Return the pairs that one of these merges would join. `hashes` may also have customers who are in none."""
    if not known:
        return []
    group = {key: merge.keep for merge in merges for key in merge.customers}
    joined = (
        pair.keys
        for pair in known
        if pair.first.key != pair.second.key
        and pair.first.key in group
        and group[pair.first.key] == group.get(pair.second.key)
        and pair.holds(hashes)
    )
    return sorted(set(joined), key=repr)


def doubted(known: Iterable[Remembered], hashes: Mapping[Key, str]) -> set[tuple[Key, Key]]:
    """Return the pairs of which one now looks just like the other: after an edit, or as a newcomer with that key."""
    return {
        pair.keys
        for pair in known
        if all(one.key in hashes and one.may_be(hashes[one.key]) for one in (pair.first, pair.second))
        and not pair.holds(hashes)
    }


def in_source(
    context: Context, source: SourceConfig, shop: Shop, session: Session
) -> tuple[list[tuple[Key, Key]], list[tuple[Key, Key]]]:
    """Return the pairs that hold in the source as it is, and those in doubt, under the keys that they have now."""
    with context.ledger.read() as connection:
        known = remembered(connection, source.id)
    rows = reader.customers(shop, reader.Reader(session), (key for pair in known for key in pair.keys))
    hash_details = detail_hasher(shop, source.id)
    hashes = {key: hash_details(row) for key, row in rows.items()}
    holding = {pair.keys for pair in known if pair.holds(hashes)}
    return sorted(holding, key=repr), sorted(doubted(known, hashes) - holding, key=repr)


def listing(context: Context, name: str) -> list[Pair]:
    source = context.source(name)
    with context.ledger.read() as connection:
        return [pair.view for pair in remembered(connection, source.id) if pair.view]


def mark_apart(
    context: Context, actor: Actor, name: str, these: Sequence[Key], those: Sequence[Key], reason: str
) -> None:
    """Mark each of `these` customers as a different person from each of `those`, outside any plan."""
    source, reason, keys = context.source(name), checked_reason(reason), (*these, *those)
    with source.database().read() as session:
        shop = context.shop(source, session)
        rows = reader.customers(shop, reader.Reader(session), keys)
    if missing := [key for key in keys if key not in rows]:
        raise reader.unknown(shop, missing)
    hash_details = detail_hasher(shop, source.id)
    people = {key: Person(shop.key_of(row), hash_details(row)) for key, row in rows.items()}
    if len({person.key for person in people.values()}) < len(keys):
        raise RehearsalError("invalid_pair", "That is one customer, named twice. Give two.")
    new = [Remembered(people[first], people[second]) for first, second in product(these, those)]
    with context.ledger.write() as connection:
        add(connection, actor, source, new, reason)
        for pair in new:
            customers = (pair.first.key, pair.second.key)
            audit.record(
                connection, "marked_different", actor, source=name, customers=customers, reason=reason
            )


def add(
    connection: sa.Connection, actor: Actor, source: SourceConfig, new: Sequence[Remembered], reason: str
) -> None:
    """Store those of these pairs that are not marked already."""
    hashes = dict(person for pair in new for person in (pair.first, pair.second))
    known = {pair.keys for pair in remembered(connection, source.id) if pair.holds(hashes)}
    since = key_map.latest(connection)
    about = {"database": source.id, "by": actor.name, "reason": reason, "at": audit.now(), "since": since}
    if rows := [{**about, "customers": (pair.first, pair.second)} for pair in new if pair.keys not in known]:
        connection.execute(tables.pairs.insert(), rows)


def withdraw(context: Context, actor: Actor, name: str, keys: tuple[Key, Key], reason: str) -> None:
    """Unmark a pair, named by its keys as they were marked or as they are now."""
    source, reason, wanted = context.source(name), checked_reason(reason), set(map(str, keys))
    with context.ledger.write() as connection:
        found = [
            pair
            for pair in remembered(connection, source.id)
            if pair.view and wanted in (set(map(str, pair.keys)), set(map(str, pair.view.marked)))
        ]
        if not found:
            raise RehearsalError(
                "unknown_pair", "Those two are not marked as different.", NextStep("list_pairs")
            )
        forget(connection, found)
        audit.record(
            connection, "withdrew_different", actor, source=name, customers=found[0].keys, reason=reason
        )


def forget(connection: sa.Connection, found: Iterable[Remembered]) -> None:
    for pair in found:
        connection.execute(tables.pairs.delete().where(tables.pairs.c.number == pair.number))
