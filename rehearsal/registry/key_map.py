"""Where merged customers went, and how a customer is known again when a key alone cannot be trusted."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from rehearsal.ledger import tables
from rehearsal.models import Key
from rehearsal.rules.details import Person


class Forward(NamedTuple):
    """One customer of an applied merge: who they were, and who they became."""

    number: int
    plan: str
    old: Person
    new: Person
    """With the same key, it records that the kept customer's details changed, or that they got guest orders."""
    undone_by: str | None
    restored_as: Key | None


class KeyMap:
    """All the forwards of one database, oldest first."""

    def __init__(self, connection: sa.Connection, database: str) -> None:
        table = tables.key_map
        rows = connection.execute(
            sa.select(table).where(table.c.database == database).order_by(table.c.number)
        )
        self.all = [
            Forward(
                row.number,
                row.plan,
                Person(row.old, row.old_detail_hashes),
                Person(row.new, row.new_detail_hashes),
                row.undone_by,
                row.restored_as,
            )
            for row in rows
        ]
        self._from: dict[Key, list[Forward]] = defaultdict(list)
        for forward in self.all:
            self._from[forward.old.key].append(forward)

    def after(self, plan: str) -> list[Forward]:
        """Return the customers that were merged away after this plan, and that no undo has restored."""
        last = max((forward.number for forward in self.all if forward.plan == plan), default=0)
        return [f for f in self.all if f.number > last and not f.undone_by and f.old.key != f.new.key]

    def follow(self, person: Person, since: int) -> Person:
        """Return who this person is now, given the merges after the forward numbered `since`."""
        for forward in self._from.get(person.key, ()):
            if forward.number > since and person.may_be(forward.old.detail_hashes):
                if not forward.undone_by:
                    return self.follow(forward.new, forward.number)
                if forward.restored_as is not None:
                    return self.follow(person._replace(key=forward.restored_as), forward.number)
        return person


def latest(connection: sa.Connection) -> int:
    """Return the number of the newest forward, or 0."""
    return connection.scalar(sa.select(sa.func.max(tables.key_map.c.number))) or 0


def undone(connection: sa.Connection, plan: str) -> dict[Key, str]:
    """Return the undone merges of a plan, each by its kept customer, with the plan that undid it."""
    table = tables.key_map
    query = sa.select(table.c.new, table.c.undone_by).where(
        table.c.plan == plan, table.c.undone_by.is_not(None)
    )
    return {row.new: row.undone_by for row in connection.execute(query.order_by(table.c.number))}


def is_undone(connection: sa.Connection, plan: str) -> bool:
    """Return whether all the merges and claims of an applied plan have been undone."""
    table = tables.key_map
    standing = sa.select(table.c.number).where(table.c.plan == plan, table.c.undone_by.is_(None))
    return connection.scalar(standing.limit(1)) is None


def customers(connection: sa.Connection, plan: str) -> list[Key]:
    """Return the customers of an applied plan, with any new keys that an undo gave them."""
    table = tables.key_map
    query = sa.select(table.c.new, table.c.old, table.c.restored_as).where(table.c.plan == plan)
    keys = (key for row in connection.execute(query.order_by(table.c.number)) for key in row)
    return [key for key in dict.fromkeys(keys) if key is not None]


def record_merges(
    connection: sa.Connection, database: str, plan: str, moves: Iterable[tuple[Person, Person]]
) -> None:
    """Store who each customer of an applied plan was, and who they became."""
    rows = [
        {
            "database": database,
            "plan": plan,
            "old": old.key,
            "new": new.key,
            "old_detail_hashes": old.detail_hashes,
            "new_detail_hashes": new.detail_hashes,
        }
        for old, new in moves
    ]
    if rows:
        connection.execute(tables.key_map.insert(), rows)


def record_undo(
    connection: sa.Connection, undo: str, plan: str, customers: Iterable[Key], new_keys: Mapping[Key, Key]
) -> None:
    """Mark these customers' merges in `plan` as undone. `new_keys` has those who came back under another key."""
    table, restored = tables.key_map, set(customers)
    rows = connection.execute(sa.select(table.c.number, table.c.old).where(table.c.plan == plan))
    updates = [
        {"target": row.number, "undone_by": undo, "restored_as": new_keys.get(row.old)}
        for row in rows
        if row.old in restored
    ]
    if updates:
        connection.execute(table.update().where(table.c.number == sa.bindparam("target")), updates)
