"""What happens to one row, and how measured differences are matched with what was meant."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from rehearsal.cells import Row, exact, same
from rehearsal.models import Key
from rehearsal.shop.schema import Schema, Table
from rehearsal.sources.base import Difference

[_NO_ROW] = exact([None])


class Change(NamedTuple):
    """A deletion has no `after`, and an insertion no `before`."""

    table: str
    before: Row | None
    after: Row | None
    merges: tuple[Key, ...] = ()
    """The merges that cause it, each by its kept customer. Empty when nothing explains it."""
    note: str = ""
    causes: tuple[tuple[str, Key], ...] = ()
    """Which merge changes which column, when there are several."""
    heir: Row | None = None
    """For a dropped row, the row that stays in its place."""

    @property
    def row(self) -> Row:
        return self.before or self.after or ()


def changed(names: Iterable[str], before: Row, after: Row) -> tuple[str, ...]:
    return tuple(
        [name for name, a, b in zip(names, before, after, strict=True) if a is not b and not same(a, b)]
    )


def _contents(table: Table, rows: Sequence[Row | None]) -> list[bytes]:
    """Each row's exact content, without the columns that the database works out itself."""
    kept = table.getter(name for name in table.names if name not in table.server_set)
    return list(exact((row and kept(row) for row in rows) if table.server_set else rows))


class Outcome(NamedTuple):
    changes: list[Change]
    """The intended changes that were seen, with their rows as measured."""
    missing: list[Change]
    unexplained: list[Change]


def reconcile(schema: Schema, intended: Iterable[Change], measured: Mapping[str, Difference]) -> Outcome:
    """Rows are compared as multisets of their content, so nothing here rests on a key or a rowid."""
    by_table = defaultdict(list)
    for change in intended:
        by_table[change.table].append(change)
    outcome = Outcome([], [], [])
    for name in dict.fromkeys([*by_table, *measured]):
        _reconcile(schema.tables[name], by_table[name], measured.get(name, Difference([], [])), outcome)
    return outcome


def _reconcile(table: Table, intended: list[Change], measured: Difference, outcome: Outcome) -> None:
    left, came = _contents(table, measured.gone), _contents(table, measured.come)
    befores = _contents(table, [change.before for change in intended])
    afters = _contents(table, [change.after for change in intended])
    # For each content: how many more rows have it than the intended changes account for.
    surplus, deficit = Counter(chain(came, befores)), Counter(chain(left, afters))
    del surplus[_NO_ROW], deficit[_NO_ROW]
    if not table.server_set and dict.__eq__(surplus, deficit):
        outcome.changes.extend(intended)
        return
    surplus.subtract(deficit)
    seen = dict(zip(chain(left, came), chain(*measured), strict=True))
    for change, before, after in zip(intended, befores, afters, strict=True):
        if surplus[before] > 0 or surplus[after] < 0:
            outcome.missing.append(change)
            surplus[before] -= bool(change.before)
            surplus[after] += bool(change.after)
        elif table.server_set and change.after and after in seen:
            # A stamp stays as intended: the one in a rehearsal says nothing of the one to come.
            cells = zip(table.columns, seen[after], change.after, strict=True)
            outcome.changes.append(change._replace(after=tuple(a if c.generated else b for c, a, b in cells)))
        else:
            outcome.changes.append(change)
    gone = [
        seen[text] for text, count in surplus.items() if count < 0 and text in seen for _ in range(-count)
    ]
    come = [seen[text] for text, count in surplus.items() if count > 0 and text in seen for _ in range(count)]
    successors = {table.identity(row): row for row in come if table.keyed(row)}
    outcome.unexplained.extend(
        Change(table.name, row, successors.pop(table.identity(row), None)) for row in gone
    )
    outcome.unexplained.extend(
        Change(table.name, None, row)
        for row in come
        if not table.keyed(row) or table.identity(row) in successors
    )
