"""Letting the database judge uniqueness, by trying the moves in a savepoint."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rehearsal import cells, normalize
from rehearsal.cells import Cell, Row
from rehearsal.drafting.defaults import lowered
from rehearsal.drafting.graph import Node
from rehearsal.ops import bisect
from rehearsal.ops.changes import Change, changed
from rehearsal.ops.execute import execute
from rehearsal.ops.operations import gather
from rehearsal.shop.schema import Table
from rehearsal.sources.base import Rejected, Session


class Clash(NamedTuple):
    """A row that the database will not move, with its objection and the row that is in the way."""

    mover: Node
    message: str
    blocker: Node | None = None
    demotion: dict[str, Cell] | None = None
    """Flags that the mover can give up, and then collide with nothing."""


def _move_order(node: Node) -> int:
    """The sort key of a move. A row that only gives up a flag makes room, so it goes first."""
    written = changed(node.table.names, node.old, node.new) if node.demoted else ()
    return -1 if node.demoted and node.demoted.keys() >= set(written) else node.precedence()


class Probe:
    def __init__(self, session: Session, table: Table, flags: Sequence[str]) -> None:
        """`flags` are the default flags, which a row may give up to get in."""
        self._session = session
        self._flags = flags
        self._table = table

    def clashes(self, nodes: Sequence[Node], siblings: Callable[[Node], Sequence[Node]]) -> list[Clash]:
        """Try to move the rows, and return each that a unique key refuses. Nothing stays written."""
        movers = [node for node in nodes if not node.dropped and not cells.same(node.new, node.old)]
        try:
            with self._session.savepoint(keep=False):
                self._write([self._change(node.old, None) for node in nodes if node.dropped])
                refused = dict(bisect.refused(sorted(movers, key=_move_order), self._move))
                return [self._diagnose(mover, list(siblings(mover)), refused) for mover in refused]
        except Rejected:
            # Some other constraint. Running the plan will meet it too, and name the row.
            return []

    def _move(self, movers: Sequence[Node]) -> str | None:
        return self._attempt([self._change(mover.old, mover.new) for mover in movers], keep=True)

    def _diagnose(self, mover: Node, others: list[Node], refused: Mapping[Node, str]) -> Clash:
        """What would let a refused row in. Another refused row is still where it was, and can be in the way there."""
        table, message = self._table, refused[mover]
        values = dict(zip(table.names, mover.new, strict=True))
        flags = {
            name: lowered(table, name, values[name]) for name in self._flags if cells.truthy(values[name])
        }
        demotions = [{name: off} for name, off in flags.items()]
        if len(flags) > 1:
            demotions.append(flags)
        for demotion in demotions:
            row = tuple(demotion.get(name, value) for name, value in zip(table.names, mover.new, strict=True))
            if not self._attempt([self._change(mover.old, row)]):
                return Clash(mover, message, demotion=demotion)

        def frees(count: int) -> bool:
            cleared = [self._change(row.old if row in refused else row.new, None) for row in others[:count]]
            return not self._attempt([*cleared, self._change(mover.old, mover.new)])

        # The shortest run of likely rows whose removal lets the mover in ends with one that blocks it.
        others.sort(key=lambda other: (other in refused, -self._likeness(mover.new, other.new)))
        if others and frees(1):
            return Clash(mover, message, others[0])
        if len(others) < 2 or not frees(len(others)):
            return Clash(mover, message)
        return Clash(mover, message, others[bisect.shortest_prefix(len(others), frees) - 1])

    @staticmethod
    def _likeness(a: Row, b: Row) -> int:
        return sum(x == y or normalize.text(x) == normalize.text(y) for x, y in zip(a, b, strict=True))

    def _change(self, before: Row, after: Row | None) -> Change:
        return Change(self._table.name, before, after)

    def _write(self, changes: list[Change]) -> None:
        execute(self._session, gather(self._session.schema, changes))

    def _attempt(self, changes: list[Change], *, keep: bool = False) -> str | None:
        """The database's objection, if the changes break a unique key."""
        try:
            with self._session.savepoint(keep=keep):
                self._write(changes)
        except Rejected as error:
            if not error.unique:
                raise
            return str(error)
        return None
