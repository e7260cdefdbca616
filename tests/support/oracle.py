"""A second opinion on what a plan did. It reads the database itself, and shares no code with the product."""

import math
import re
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from decimal import Decimal
from typing import NamedTuple

from support import servers

EVERYTHING = 10**6


class Link(NamedTuple):
    table: str
    columns: tuple
    parent: str
    targets: tuple
    polymorphic: bool = False
    """It holds only in the rows whose `kind` is `customer`."""


class Map(NamedTuple):
    """What the test knows of a shop."""

    customers: str
    key: str
    orders: str
    links: list

    def linking(self, table):
        """The columns that say nothing of their own: references, and what is generated from one."""
        return {"derived", *(name for link in self.links if link.table == table for name in link.columns)}


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def connect(shop):
    if shop.dialect != "sqlite":
        return servers.connect(shop.location)
    connection = sqlite3.connect(shop.location, isolation_level=None)
    connection.text_factory = lambda text: text.decode(errors="surrogateescape")
    connection.execute("PRAGMA synchronous = OFF")
    return connection


def shown(value, lite):
    """A stored value as a plan is documented to show it."""
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, float) and (math.isinf(value) or not lite):
        return str(value).removesuffix(".0")
    if isinstance(value, str):
        return value.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return value


class Snapshot:
    """Every row, and for each link the parent that the database itself joins each row to."""

    def __init__(self, shop, links=(), tables=None):
        self.exact, self.rows, self.parents, lite = {}, {}, {}, shop.dialect == "sqlite"

        def viewed(names, values):
            return {name: shown(value, lite) for name, value in zip(names, values, strict=True)}

        with closing(connect(shop)) as connection:
            cursor, names = connection.cursor(), {}
            for table in tables or shop.tables():
                cursor.execute(f"SELECT * FROM {quote(table)}")
                names[table], found = [column[0] for column in cursor.description], cursor.fetchall()
                self.exact[table] = Counter(map(repr, found))
                self.rows[table] = [viewed(names[table], row) for row in found]
            for link in links:
                # SQLite's foreign keys compare with the parent's affinity, so the child sheds its own.
                match = " AND ".join(
                    f"p.{quote(target)} = {'+' * lite}c.{quote(name)}"
                    for name, target in zip(link.columns, link.targets, strict=True)
                )
                match += " AND c.kind = 'customer'" * link.polymorphic
                cursor.execute(
                    f"SELECT c.*, p.* FROM {quote(link.table)} c JOIN {quote(link.parent)} p ON {match}"
                )
                cut = len(names[link.table])
                self.parents[link] = {
                    repr(viewed(names[link.table], row[:cut])): viewed(names[link.parent], row[cut:])
                    for row in cursor.fetchall()
                }

    def orphans(self, link):
        return [
            row
            for row in self.rows[link.table]
            if repr(row) not in self.parents[link] and all(row[name] is not None for name in link.columns)
        ]


def changes(workspace, plan):
    return workspace.changes(plan.id, limit=EVERYTHING).items


def assert_same(before, after):
    """Down to each value's storage class."""
    for table, rows in before.exact.items():
        lost, gained = rows - after.exact[table], after.exact[table] - rows
        assert not lost and not gained, f"{table} lost {list(lost)} and gained {list(gained)}"


def assert_as_shown(workspace, plan, before, after):
    """The rows changed as the plan showed, and in no other way."""
    listed = changes(workspace, plan)
    for table, rows in before.rows.items():
        own = [change for change in listed if change.table == table]
        old, gone = Counter(map(repr, rows)), Counter(repr(c.before) for c in own if c.before)
        assert not gone - old, f"{table} never had {list(gone - old)}"
        expected = old - gone + Counter(repr(c.after) for c in own if c.after)
        found = Counter(map(repr, after.rows[table]))
        assert found == expected, f"{table} lacks {list(expected - found)} and has {list(found - expected)}"
    counted = Counter((change.table, change.action) for change in listed)
    for t in plan.tables:
        assert (t.updated, t.deleted, t.inserted) == tuple(
            counted[t.table, action] for action in ("update", "delete", "insert")
        )
    assert {t.table for t in plan.tables} == {change.table for change in listed}


def assert_no_new_orphan(before, after):
    for link in before.parents:
        assert len(after.orphans(link)) <= len(before.orphans(link)), (link, after.orphans(link))


def assert_orders_survive(about, before, after):
    linking = about.linking(about.orders)
    old, new = (
        Counter(_without(row, linking) for row in side.rows[about.orders]) for side in (before, after)
    )
    assert old == new


def assert_merged(workspace, plan, about, before, after):
    """All that is promised of an applied merge."""
    assert_as_shown(workspace, plan, before, after)
    assert_no_new_orphan(before, after)
    assert_orders_survive(about, before, after)
    merges = workspace.merges(plan.id, limit=EVERYTHING).items
    kept = {str(key): str(merge.keep) for merge in merges for key in merge.remove}
    old, new = ({_key(about, row) for row in side.rows[about.customers]} for side in (before, after))
    assert new == old - kept.keys()
    listed = changes(workspace, plan)
    assert all(change.merges and change.action != "insert" for change in listed)
    _assert_parents_kept(plan, about, listed, kept, before, after)
    _assert_values_accounted_for(workspace, plan, about, listed, after)
    for change in listed:
        own = [link for link in about.links if link.table == change.table != about.customers]
        true = {n for link in own if repr(change.before) in before.parents[link] for n in link.columns}
        stray = {name for link in own for name in link.columns} - true
        assert stray.isdisjoint(change.changed), f"It referred to nothing, and moved all the same: {change}"


def _assert_parents_kept(plan, about, listed, kept, before, after):
    """No row ends up under a stranger, or under nobody."""
    cleared = (d.customers for d in plan.decisions if d.choice == "clear")
    # A kept customer's own references can be taken from another, and any in a cycle can be cleared.
    free = {*kept.values(), *(str(key) for cycle in cleared for key in cycle)}
    futures = defaultdict(list)
    for change in listed:
        futures[change.table, repr(change.before)].append(change.after)
    for link, parents in before.parents.items():
        for row in before.rows[link.table]:
            parent = parents.get(repr(row))
            if not parent or (link.table == about.customers and _key(about, row) in free):
                continue
            for future in filter(None, futures.get((link.table, repr(row)), [row])):
                now = after.parents[link].get(repr(future))
                assert now, f"{row} of {link.table} became {future}, which has no parent in {link.parent}"
                if link.parent == about.customers:
                    assert _key(about, now) == kept.get(key := _key(about, parent), key), (link, row, future)
                elif (heir := futures.get((link.parent, repr(parent)), [parent])[0]) is not None:
                    assert now == heir, (link, row, future)


def _assert_values_accounted_for(workspace, plan, about, listed, after):
    """A value that is overwritten or deleted is listed as discarded, was added to another, or is still there."""
    discarded = workspace.discarded(plan.id, limit=EVERYTHING).items
    for change in listed:
        table = change.table
        others = [c for c in listed if c.table == table and c.after]
        for name in change.changed or change.before:
            value = change.before[name]
            names_a_row = name in about.linking(table) or f"{name}=" in change.row
            if names_a_row or value is None or not str(value).strip() or value == "x''":
                continue
            assert (
                any((d.table, d.column, d.value) == (table, name, value) for d in discarded)
                or any(row[name] == value for row in after.rows[table])
                or (re.fullmatch(r"-?[\d.e+]+", str(value)) and any(name in c.changed for c in others))
            ), f"{table}.{name} lost {value!r} of {change.row} without a word"


def assert_drops_were_asked(workspace, plan, about, asked, after):
    """A row is dropped only if another says the same, or if a person was shown it and decided."""
    for change in changes(workspace, plan):
        if change.action == "delete" and change.table != about.customers:
            ignored = {"id", *about.linking(change.table)}
            others = [
                c.before for c in changes(workspace, plan) if c.table == change.table and c is not change
            ]
            others.remove(change.before) if change.before in others else None
            twins = {_without(row, ignored) for row in (*after.rows[change.table], *others)}
            seen = [side.values for c in asked if c.table == change.table for side in c.sides]
            assert _without(change.before, ignored) in twins or change.before in seen, change


def assert_same_but_for_keys(about, before, after):
    """Each row is back, under the parent that it had, and `Guest` has been given nothing."""

    def said(table, row):
        return _without(row, about.linking(table) | ({about.key} if table == about.customers else set()))

    def family(snapshot):
        found = Counter(
            (table, said(table, row))
            for table, rows in snapshot.rows.items()
            for row in rows
            if row.get("name") != "Guest"
        )
        for link, parents in snapshot.parents.items():
            pairs = ((row, parents.get(repr(row))) for row in snapshot.rows[link.table])
            found.update((link, said(link.table, row), said(link.parent, up)) for row, up in pairs if up)
        return found

    old, new = family(before), family(after)
    assert old == new, f"lost {list(old - new)} and gained {list(new - old)}"


def _without(row, names):
    return repr({name: value for name, value in row.items() if name not in names})


def _key(about, customer):
    return str(customer[about.key]).removeprefix("x'").removesuffix("'")
