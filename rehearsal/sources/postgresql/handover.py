"""Passing a value that rows refer to from one parent to another, without setting off a foreign key's action.

PostgreSQL runs CASCADE, SET NULL and RESTRICT for the parent that gave a value up, even though another holds it
by the end of the statement. So no statement may do both: the value's rows make a detour, in a round of their own.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.digests import sha256
from rehearsal.shop.schema import Column, Event, Reference, Table
from rehearsal.sources.base import Edit, Session

# A row's states, in order. The plan's own work happens between the middle two.
_START, _BEFORE, _AFTER, _END = range(4)


@dataclass(eq=False)
class _Path:
    states: list[Row | None]


class Handover:
    def __init__(self, session: Session, edits: Iterable[Edit], keys: Mapping[Reference, set[Event]]) -> None:
        """`keys` are the foreign keys, each with the events that make it act."""
        self._session, self._keys = session, keys
        self._paths: dict[str, list[_Path]] = defaultdict(list)
        for edit in edits:
            self._paths[edit.table].append(_Path([edit.before, edit.before, edit.after, edit.after]))

    def arrange(self) -> bool:
        """Whether any value changes hands."""
        found = False
        # A detour takes whole families of rows along, which settles most of what is handed over below it.
        for by_detour in (True, False):
            for key in self._keys:
                table, pairs = self._session.schema.tables[key.parent], list(self._pairs(key))
                found |= bool(pairs)
                if by_detour:
                    self._detour(table, key.targets, pairs)
                    continue
                for giver, taker in pairs:
                    # The row that has the value keeps it, and takes on the other's content.
                    giver.states[_AFTER:], taker.states[_AFTER:] = (
                        taker.states[_AFTER:],
                        giver.states[_AFTER:],
                    )
        return found

    def rounds(self) -> Iterator[list[tuple[str, Row | None, Row | None]]]:
        for first, second in pairwise((_START, _BEFORE, _AFTER, _END)):
            yield [
                (name, path.states[first], path.states[second])
                for name, paths in self._paths.items()
                for path in paths
                if not cells.same(path.states[first], path.states[second])
            ]

    def _pairs(self, key: Reference) -> Iterator[tuple[_Path, _Path]]:
        """The row that gives a value up, and the row that takes it."""
        target = self._session.schema.tables[key.parent].getter(key.targets)
        givers, takers = {}, {}
        for path in self._paths[key.parent] if self._keys[key] else ():
            old, new = (row and target(row) for row in path.states[_BEFORE:_END])
            if old != new:
                if old and None not in old and ("update" if new else "delete") in self._keys[key]:
                    givers[old] = path
                takers[new] = path
        return ((giver, takers[value]) for value, giver in givers.items() if value in takers)

    def _detour(self, table: Table, targets: tuple[str, ...], pairs: list[tuple[_Path, _Path]]) -> None:
        """The row that is there throughout changes its value in another round than the one that comes or goes."""
        linking = {name for key in table.foreign_keys for name in key.columns}
        moves: dict[int, dict[_Path, Row]] = {_BEFORE: {}, _AFTER: {}}
        for giver, taker in pairs:
            path, state, other = (
                (giver, _BEFORE, _AFTER) if giver.states[_AFTER] else (taker, _AFTER, _BEFORE)
            )
            if (row := path.states[state]) and (beyond := path.states[other]):
                values = {
                    n: beyond[n] for n in map(table.position.__getitem__, targets) if beyond[n] != row[n]
                }
                # A value that refers to another table is good only on its own side of the plan's work.
                if linking.isdisjoint(table.names[n] for n in values):
                    filled = {
                        n: _stand_in(table.columns[n], row[n]) if v is None else v for n, v in values.items()
                    }
                    moves[state][path] = tuple(filled.get(n, cell) for n, cell in enumerate(row))
        for state, rows in moves.items():
            self._move(table, state, rows)

    def _move(self, table: Table, state: int, rows: dict[_Path, Row]) -> None:
        """Change these rows in one state, along with all that refer to them."""
        pairs = [(path.states[state] or row, row) for path, row in rows.items()]
        for path, row in rows.items():
            path.states[state] = row
        for key in self._keys:
            if key.parent == table.name:
                target = table.getter(key.targets)
                if renamed := {target(old): target(new) for old, new in pairs if target(old) != target(new)}:
                    self._follow(key, state, {old: new for old, new in renamed.items() if None not in old})

    def _follow(self, key: Reference, state: int, renamed: dict[Row, Row]) -> None:
        table, paths = self._session.schema.tables[key.table], self._paths[key.table]
        held, known = table.getter(key.columns), Counter(path.states[_START] or () for path in paths)
        for new, rows in zip(
            list(renamed.values()), self._session.reads.lookup(key, list(renamed)), strict=True
        ):
            paths += (_Path([row] * 4) for row in (Counter(rows) - known).elements())
            # A child can spell the value in another way.
            renamed.update(dict.fromkeys(map(held, rows), new))
        moved = {}
        for path in paths:
            if (row := path.states[state]) and held(row) in renamed:
                values = dict(zip(key.columns, renamed[held(row)], strict=True))
                moved[path] = tuple(map(values.get, table.names, row))
        self._move(table, state, moved)


def _stand_in(column: Column, value: Cell) -> Cell:
    """Rows cannot refer to NULL, so their detour is by a value of the same form. Nobody else ever sees it."""
    if isinstance(value, int):
        return ~value
    noise = sha256(repr(value))
    if isinstance(value, bytes):
        return bytes.fromhex(noise)[: len(value)]
    if column.type == "uuid":
        return f"{noise[:8]}{str(value)[8:]}"
    # Only digits and letters are replaced, and each by its own kind, so that a check of the format still passes.
    kinds = ("0123456789", "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    text = str(value)
    return (
        "".join(
            next(
                (kind[(kind.index(char) + 1 + step % 9) % len(kind)] for kind in kinds if char in kind), char
            )
            for char, step in zip(text, bytes.fromhex(noise), strict=False)
        )
        + text[32:]
    )
