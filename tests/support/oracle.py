"""A second opinion on what a plan did. It reads the database itself, and shares no code with the product."""

import math
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import closing
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import unquote
from uuid import UUID

from support import servers

EVERYTHING = 10**6
_BLANK = re.compile(r"\s*|x''|\{\}|\[\]|0000-00-00[ 0:.]*")
# Type codes of MySQL's protocol.
_MYSQL_FLOATS, _MYSQL_ENUM_OR_CHAR = (4, 5), 254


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
    odd: frozenset = frozenset()
    """Each (table, column) of an odd type. It is judged by its stored bytes alone, however a plan shows it."""
    word: Callable[[str], str] = str
    """Gives the shop's own name for a column such as `id`."""

    def linking(self, table):
        """The columns that say nothing of their own: references, and what is generated from one."""
        return {
            self.word("derived"),
            *(name for link in self.links if link.table == table for name in link.columns),
        }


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
    if isinstance(value, Decimal | UUID):
        return str(value)
    if isinstance(value, float) and (math.isinf(value) or not lite):
        return str(value).removesuffix(".0")
    if isinstance(value, str):
        return value.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return value


def _as_stored(dialect, column, type_code):
    """SQL for a column's value that passes through no character set, and no rounding to text."""
    if dialect == "postgresql":
        # The binary form, less the row's header: its width and the type's number.
        return f"encode(substr(record_send(ROW({column})), 9), 'hex')"
    if dialect == "sqlite":
        return column
    if type_code in _MYSQL_FLOATS:
        return f"CAST(CAST({column} AS DOUBLE) AS CHAR)"
    digits = f"HEX(CAST({column} AS BINARY))"
    # An ENUM's '' can be a member or the mark of a wrong value. Only its number tells.
    return f"CONCAT({digits}, ' ', {column} + 0)" if type_code == _MYSQL_ENUM_OR_CHAR else digits


class Snapshot:
    """Every row, and for each link the parent that the database itself joins each row to.

    `stored` has each table's rows as the database holds them. `rows` has the same rows, in the same order, as a
    plan would show them, less the `odd` columns.
    """

    def __init__(self, shop, links=(), tables=None, odd=frozenset()):
        self.stored, self.rows, self.parents, self.odd = {}, {}, {}, odd
        self._dialect, self._columns = shop.dialect, {}
        with closing(connect(shop)) as connection:
            cursor = connection.cursor()
            for table in tables or shop.tables():
                self._read(cursor, table)
            for link in links:
                self._join(cursor, link)

    @classmethod
    def of(cls, shop, about, tables=None):
        return cls(shop, about.links, tables, about.odd)

    def _read(self, cursor, table):
        cursor.execute(f"SELECT * FROM {quote(table)} LIMIT 0")
        names = [column[0] for column in cursor.description]
        stored = [_as_stored(self._dialect, quote(column[0]), column[1]) for column in cursor.description]
        self._columns[table] = plain = [name for name in names if (table, name) not in self.odd]
        cursor.execute(f"SELECT {', '.join([*map(quote, plain), *stored])} FROM {quote(table)}")
        found, cut = cursor.fetchall(), len(plain)
        self.rows[table] = [self._viewed(table, row[:cut]) for row in found]
        self.stored[table] = [dict(zip(names, map(repr, row[cut:]), strict=True)) for row in found]

    def _join(self, cursor, link):
        # SQLite's foreign keys compare with the parent's affinity, so the child sheds its own.
        child = "+c" if self._dialect == "sqlite" else "c"
        pairs = zip(link.columns, link.targets, strict=True)
        match = [f"p.{quote(target)} = {child}.{quote(name)}" for name, target in pairs]
        if link.polymorphic:
            match.append("c.kind = 'customer'")
        own = [f"c.{quote(name)}" for name in self._columns[link.table]]
        parent = [f"p.{quote(name)}" for name in self._columns[link.parent]]
        cursor.execute(
            f"SELECT {', '.join(own + parent)} FROM {quote(link.table)} c "
            f"JOIN {quote(link.parent)} p ON {' AND '.join(match)}"
        )
        self.parents[link] = {
            repr(self._viewed(link.table, row[: len(own)])): self._viewed(link.parent, row[len(own) :])
            for row in cursor.fetchall()
        }

    def _viewed(self, table, values):
        lite = self._dialect == "sqlite"
        return {name: shown(value, lite) for name, value in zip(self._columns[table], values, strict=True)}

    def plain(self, table, row):
        """A row of a plan, less the odd columns."""
        return row and {name: value for name, value in row.items() if (table, name) not in self.odd}

    def stored_as(self, table, row):
        """The stored form of each row that looks like this one of `rows`."""
        pairs = zip(self.rows[table], self.stored[table], strict=True)
        return [stored for viewed, stored in pairs if repr(viewed) == repr(row)]

    def orphans(self, link):
        return [
            row
            for row in self.rows[link.table]
            if repr(row) not in self.parents[link] and all(row[name] is not None for name in link.columns)
        ]


def changes(workspace, plan):
    return workspace.changes(plan.id, limit=EVERYTHING).items


def plain_changes(workspace, plan, snapshot):
    """The plan's changes, with rows that can be compared with the snapshot's `rows`."""
    return [
        change.model_copy(
            update={side: snapshot.plain(change.table, getattr(change, side)) for side in ("before", "after")}
        )
        for change in changes(workspace, plan)
    ]


def assert_same(before, after):
    """Down to each value's stored bytes and storage class."""
    for table in before.stored:
        old, new = (Counter(map(repr, side.stored[table])) for side in (before, after))
        lost, gained = old - new, new - old
        assert not lost and not gained, f"{table} lost {list(lost)} and gained {list(gained)}"


def assert_as_shown(workspace, plan, before, after):
    """The rows changed as the plan showed, and in no other way."""
    listed = plain_changes(workspace, plan, before)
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
    for table, name in before.odd:
        _assert_bytes_kept(table, name, [change for change in listed if change.table == table], before, after)


def _assert_bytes_kept(table, name, listed, before, after):
    """Each row still has the bytes that it had in an odd column, unless the plan showed that column change."""
    for row, stored in zip(after.rows[table], after.stored[table], strict=True):
        own = [change for change in listed if repr(change.after) == repr(row)]
        if any(change.action == "insert" or name in change.changed for change in own):
            continue
        origins = [row, *(change.before for change in own)]
        held = [old[name] for origin in origins for old in before.stored_as(table, origin)]
        assert stored[name] in held, f"{table}.{name} of {row} went from {held} to {stored[name]} unshown"


def assert_no_new_orphan(before, after):
    for link in before.parents:
        assert len(after.orphans(link)) <= len(before.orphans(link)), (link, after.orphans(link))


def assert_orders_survive(about, before, after):
    linking = about.linking(about.orders)
    old, new = (
        Counter(_without(row, linking) for row in side.stored[about.orders]) for side in (before, after)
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
    listed = plain_changes(workspace, plan, before)
    assert all(change.merges and change.action != "insert" for change in listed)
    _assert_parents_kept(plan, about, listed, kept, before, after)
    _assert_values_accounted_for(workspace, plan, about, listed, after)
    _assert_odd_values_accounted_for(workspace, plan, before, after)
    for change in listed:
        own = [link for link in about.links if link.table == change.table != about.customers]
        true = {n for link in own if repr(change.before) in before.parents[link] for n in link.columns}
        stray = {name for link in own for name in link.columns} - true
        assert stray.isdisjoint(change.changed), f"It referred to nothing, and moved all the same: {change}"


def _deletes_on_request(plan):
    """Whether a person chose to delete a row with nothing in its place, so that its children have no heir."""
    return any(decision.choice in ("clear", "drop", "revoke") for decision in plan.decisions)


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
                if (
                    not now
                    and _deletes_on_request(plan)
                    and None in futures.get((link.parent, repr(parent)), ())
                ):
                    assert link.parent != about.customers and None in (future[name] for name in link.columns)
                    continue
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
            value = change.before.get(name)
            names_a_row = name in about.linking(table) or f"{name}=" in change.row
            if names_a_row or value is None or not str(value).strip() or value == "x''":
                continue
            assert (
                any((d.table, d.column, d.value) == (table, name, value) for d in discarded)
                or any(row[name] == value for row in after.rows[table])
                or (re.fullmatch(r"-?[\d.e+]+", str(value)) and any(name in c.changed for c in others))
            ), f"{table}.{name} lost {value!r} of {change.row} without a word"


def _assert_odd_values_accounted_for(workspace, plan, before, after):
    """No bytes appear in an odd column but by a decision to add, join or lower a flag, and none vanish unsaid."""
    discarded = {(d.table, d.column) for d in workspace.discarded(plan.id, limit=EVERYTHING).items}
    combining = any(decision.choice in ("sum", "join") for decision in plan.decisions)
    listed = changes(workspace, plan)
    for table, name in before.odd:
        old, new = ({row[name] for row in side.stored[table]} for side in (before, after))
        own = [change for change in listed if change.table == table]
        if any(f"{name}=" in change.row for change in own if change.action == "delete"):
            # It names the deleted row wherever the plan shows that.
            discarded.add((table, name))
        lowered = any(
            unquote(decision.conflict).startswith(f"collision:{table}:{name}:") for decision in plan.decisions
        )
        if (combining or lowered) and any(name in change.changed for change in own):
            continue
        assert new <= old, f"{table}.{name} held {old} and now has {new - old}"
        overwritten = [c.before[name] for c in own if c.action == "delete" or name in c.changed]
        # Some of what vanished may have been blank.
        blanks = {value for value in overwritten if value is None or _BLANK.fullmatch(str(value))}
        assert len(old - new) <= len(blanks) or (table, name) in discarded, (
            f"{table}.{name} lost {old - new} without a word"
        )


def assert_drops_were_asked(workspace, plan, about, asked, before, after):
    """A row is dropped only if another stores the same, or if a person decided on it or on its parent."""
    listed = plain_changes(workspace, plan, before)
    deleted = [(c.table, c.before) for c in listed if c.action == "delete" and c.table != about.customers]
    for change in listed:
        table = change.table
        if change.action != "delete" or table == about.customers:
            continue
        links = [link for link in about.links if link.table == table]
        parents = [(link.parent, before.parents[link].get(repr(change.before))) for link in links]
        if _deletes_on_request(plan) and any(parent in deleted for parent in parents):
            continue
        ignored = {about.word("id"), *about.linking(table)}
        others = [c.before for c in listed if c.table == table and c.before != change.before]
        stored = [*after.stored[table], *(row for other in others for row in before.stored_as(table, other))]
        twins = {_without(row, ignored) for row in stored}
        seen = [before.plain(table, side.values) for c in asked if c.table == table for side in c.sides]
        has_twin = any(_without(row, ignored) in twins for row in before.stored_as(table, change.before))
        assert has_twin or change.before in seen, f"Dropped unasked: {change}"


def assert_same_but_for_keys(about, before, after):
    """Each row is back, under the parent that it had, and `Guest` has been given nothing."""

    def said(table, row):
        return _without(row, about.linking(table) | ({about.key} if table == about.customers else set()))

    def family(snapshot):
        found = Counter(
            (table, said(table, stored))
            for table, rows in snapshot.rows.items()
            for row, stored in zip(rows, snapshot.stored[table], strict=True)
            if row.get(about.word("name")) != "Guest"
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
