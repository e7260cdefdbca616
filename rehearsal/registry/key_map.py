"""Where merged customers went, and how a customer is known again when a key alone cannot be trusted."""

import json
from collections import defaultdict
from typing import NamedTuple

import sqlalchemy as sa

from rehearsal import cells
from rehearsal.ledger import tables
from rehearsal.models import Key
from rehearsal.plans.body import PlanBody
from rehearsal.rules.details import Person


class Forward(NamedTuple):
    number: int
    plan: str
    old: Person
    new: Person
    """With the same key, it records that the kept customer's details changed."""
    undone_by: str | None
    restored_as: Key | None


class KeyMap:
    def __init__(self, connection: sa.Connection, database: str) -> None:
        table = tables.forwards
        rows = connection.execute(
            sa.select(table).where(table.c.database == database).order_by(table.c.number)
        )
        self.all = [
            Forward(
                row.number,
                row.plan,
                Person(json.loads(row.old), row.old_marks),
                Person(json.loads(row.new), row.new_marks),
                row.undone_by,
                row.restored_as and json.loads(row.restored_as),
            )
            for row in rows
        ]
        self._from: dict[Key, list[Forward]] = defaultdict(list)
        for forward in self.all:
            self._from[forward.old.key].append(forward)

    def follow(self, person: Person, since: int) -> Person:
        """Who this person is now, given the merges after the forward numbered `since`."""
        for forward in self._from.get(person.key, ()):
            if forward.number > since and person.may_be(forward.old.detail_hashes):
                if not forward.undone_by:
                    return self.follow(forward.new, forward.number)
                if forward.restored_as is not None:
                    return self.follow(person._replace(key=forward.restored_as), forward.number)
        return person


def latest(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(tables.forwards.c.number))) or 0


def undone(connection: sa.Connection, plan: str) -> dict[Key, str]:
    """The undone merges of a plan, each by its kept customer, with the plan that undid it."""
    table = tables.forwards
    query = sa.select(table.c.new, table.c.undone_by).where(
        table.c.plan == plan, table.c.undone_by.is_not(None)
    )
    return {json.loads(new): by for new, by in connection.execute(query.order_by(table.c.number))}


def record(connection: sa.Connection, plan: str, body: PlanBody) -> None:
    """Note what an applied plan did to keys."""
    table = tables.forwards
    if body.reverses is None:
        rows = [
            (body.database, plan, json.dumps(key), json.dumps(merge.keep), body.marks[key], merge.marks)
            for merge in body.merges
            for key in merge.customers
            if key != merge.keep or body.marks[key] != merge.marks
        ]
        connection.exec_driver_sql(
            "INSERT INTO forwards (database, plan, old, new, old_marks, new_marks) VALUES (?, ?, ?, ?, ?, ?)",
            rows,
        )
        return
    about = body.mapping.customers
    keys = {
        cells.as_key(rekey.old): json.dumps(cells.as_key(rekey.new))
        for rekey in body.rekeyed
        if (rekey.table, rekey.column) == (about.table, about.key)
    }
    members = set(body.customers)
    found = connection.execute(sa.select(table.c.number, table.c.old).where(table.c.plan == body.reverses))
    marked = [{"n": n, "key": keys.get(json.loads(old))} for n, old in found if json.loads(old) in members]
    update = table.update().where(table.c.number == sa.bindparam("n"))
    connection.execute(update.values(undone_by=plan, restored_as=sa.bindparam("key")), marked)
