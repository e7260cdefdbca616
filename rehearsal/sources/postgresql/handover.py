"""Passing a value that rows refer to from one parent to another, without setting off a foreign key's action.

PostgreSQL runs CASCADE, SET NULL and RESTRICT for the parent that gave a value up, even though another holds it
by the end of the statement. So no statement may do both: the value's rows make a detour, in a round of their own.
"""

import string
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.digests import sha256
from rehearsal.shop.schema import Column, Event, Reference, Table
from rehearsal.sources.base import Session
from rehearsal.sources.base.writes import Edit, Rejected

# A row's states, in order. The plan's own work happens between the middle two.
_START, _BEFORE, _AFTER, _END = range(4)


@dataclass(eq=False)
class _RowHistory:
    """One row in each of the four states. None means that it does not exist then."""

    states: list[Row | None]


class Handover:
    """Splits edits into three rounds, so that no statement both takes a value from a row and gives it to another."""

    def __init__(self, session: Session, edits: Iterable[Edit], keys: Mapping[Reference, set[Event]]) -> None:
        """`keys` are the foreign keys, each with the events that make it act."""
        self._session, self._keys = session, keys
        self._histories: dict[str, list[_RowHistory]] = defaultdict(list)
        for edit in edits:
            self._histories[edit.table].append(
                _RowHistory([edit.before, edit.before, edit.after, edit.after])
            )

    def arrange(self) -> bool:
        """Work out the rounds, and return whether any value changes hands. Raise if no rounds would do."""
        if not self._make_detours():
            return False
        for key in self._keys:
            if pairs := self._handovers(key):
                for giver, taker in pairs:
                    # The row that has the value keeps it, and takes on the other's content.
                    taken = taker.states[_AFTER:]
                    taker.states[_AFTER:] = giver.states[_AFTER:]
                    giver.states[_AFTER:] = taken
                # That content may hold another key, which now changes hands.
                self._make_detours()
        # Two keys of one table can each want the other row to stay.
        for key in self._keys:
            if any(self._has_children(key, taker) for _, taker in self._handovers(key)):
                message = f"a foreign key of {key.table} would act on its rows as a key of {key.parent} changes hands"
                raise Rejected(message, unique=False)
        return True

    def rounds(self) -> Iterator[list[tuple[str, Row | None, Row | None]]]:
        """Yield each round's edits, as (table, before, after)."""
        for first, second in pairwise((_START, _BEFORE, _AFTER, _END)):
            yield [
                (name, history.states[first], history.states[second])
                for name, histories in self._histories.items()
                for history in histories
                if self._needs_writing(name, history.states[first], history.states[second])
            ]

    def _needs_writing(self, name: str, before: Row | None, after: Row | None) -> bool:
        """Return whether two states of a row differ in more than its generated columns."""
        table = self._session.schema.tables[name]
        if not before or not after or not table.generated:
            return not cells.same(before, after)
        written = table.getter(column for column in table.names if column not in table.generated)
        return not cells.same(written(before), written(after))

    def _make_detours(self) -> bool:
        """Make a detour for each handover that can have one, and return whether there was any handover."""
        tables, found = self._session.schema.tables, False
        # A detour takes whole families of rows along, which settles most of what is handed over below it.
        for key in self._keys:
            if pairs := self._handovers(key):
                found = True
                self._detour(tables[key.parent], key.targets, pairs)
        return found

    def _handovers(self, key: Reference) -> list[tuple[_RowHistory, _RowHistory]]:
        """Return each parent that sets off the key's action by giving a value up, with the one that takes it."""
        events = self._keys[key]
        if not events:
            return []
        target = self._session.schema.tables[key.parent].getter(key.targets)
        givers, takers = {}, {}
        for history in self._histories[key.parent]:
            before, after = history.states[_BEFORE], history.states[_AFTER]
            old = target(before) if before else None
            new = target(after) if after else None
            if old == new:
                continue
            event = "update" if new else "delete"
            if old and None not in old and event in events:
                givers[old] = history
            takers[new] = history
        return [(giver, takers[value]) for value, giver in givers.items() if value in takers]

    def _has_children(self, key: Reference, parent: _RowHistory) -> bool:
        """Return whether any row refers, now or after the plan's work, to the value that this parent takes."""
        tables = self._session.schema.tables
        value = tables[key.parent].getter(key.targets)(parent.states[_AFTER] or ())
        value_of = tables[key.table].getter(key.columns)
        planned = (history.states[_AFTER] for history in self._histories.get(key.table, ()))
        return any(row and value_of(row) == value for row in planned) or any(
            self._session.reads.lookup(key, [value])
        )

    def _detour(
        self, table: Table, targets: tuple[str, ...], pairs: list[tuple[_RowHistory, _RowHistory]]
    ) -> None:
        """Move one half of each handover out of the middle round.

        A giver that stays gives its value up a round earlier. If it is deleted, the taker takes it a round later.
        """
        linking = {name for key in table.foreign_keys for name in key.columns}
        positions = [table.position[name] for name in targets]
        moves: dict[int, dict[_RowHistory, Row]] = {_BEFORE: {}, _AFTER: {}}
        for giver, taker in pairs:
            if giver.states[_AFTER]:
                history, state, other_state = giver, _BEFORE, _AFTER
            else:
                history, state, other_state = taker, _AFTER, _BEFORE
            row, other = history.states[state], history.states[other_state]
            if not row or not other:
                continue
            changed = [n for n in positions if other[n] != row[n]]
            # A value that refers to another table is good only on its own side of the plan's work.
            if not linking.isdisjoint(table.names[n] for n in changed):
                continue
            moved = list(row)
            for n in changed:
                moved[n] = _placeholder(table.columns[n], row[n]) if other[n] is None else other[n]
            moves[state][history] = tuple(moved)
        for state, rows in moves.items():
            self._move(table, state, rows)

    def _move(self, table: Table, state: int, rows: dict[_RowHistory, Row]) -> None:
        """Change these rows in one state, along with all that refer to them."""
        pairs = [(history.states[state] or row, row) for history, row in rows.items()]
        for history, row in rows.items():
            history.states[state] = row
        for key in self._keys:
            if key.parent != table.name:
                continue
            target = table.getter(key.targets)
            renamed = {target(old): target(new) for old, new in pairs if target(old) != target(new)}
            if renamed:
                self._move_children(key, state, {old: new for old, new in renamed.items() if None not in old})

    def _move_children(self, key: Reference, state: int, renamed: dict[Row, Row]) -> None:
        """Make the rows that refer to each old value refer to its new one, in one state."""
        table, histories = self._session.schema.tables[key.table], self._histories[key.table]
        value_of = table.getter(key.columns)
        known = Counter(history.states[_START] or () for history in histories)
        children = self._session.reads.lookup(key, list(renamed))
        for new, rows in zip(list(renamed.values()), children, strict=True):
            for row in (Counter(rows) - known).elements():
                histories.append(_RowHistory([row, row, row, row]))
            # A child can spell the value in another way.
            renamed.update(dict.fromkeys(map(value_of, rows), new))
        moved = {}
        for history in histories:
            child = history.states[state]
            if child and value_of(child) in renamed:
                values = dict(zip(key.columns, renamed[value_of(child)], strict=True))
                moved[history] = tuple(map(values.get, table.names, child))
        self._move(table, state, moved)


def _placeholder(column: Column, value: Cell) -> Cell:
    """Return another value of the same form, for a detour: rows cannot refer to NULL. Nobody else ever sees it."""
    if isinstance(value, int):
        return ~value
    noise = sha256(repr(value))
    if isinstance(value, bytes):
        return bytes.fromhex(noise)[: len(value)]
    if column.type == "uuid":
        return f"{noise[:8]}{str(value)[8:]}"
    text, steps = str(value), bytes.fromhex(noise)
    return "".join(map(_shift, text, steps)) + text[len(steps) :]


def _shift(character: str, step: int) -> str:
    """Return another digit for a digit and another letter for a letter, so that a check of the format still passes."""
    for alphabet in (string.digits, string.ascii_lowercase, string.ascii_uppercase):
        if character in alphabet:
            return alphabet[(alphabet.index(character) + 1 + step % 9) % len(alphabet)]
    return character
