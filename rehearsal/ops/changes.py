"""What happens to one row, and how measured differences are matched with what was meant."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from rehearsal.cells import Row, exact, same
from rehearsal.models import Key
from rehearsal.shop.schema import Schema, Table
from rehearsal.sources.base import Difference

Action = Literal["delete", "update", "insert"]

[_NO_ROW] = exact([None])


class Change(NamedTuple):
    """What happens to one row. A deletion has no `after`, and an insertion no `before`."""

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
        """The row as it was, or an inserted one as it will be."""
        return self.before or self.after or ()

    @property
    def action(self) -> Action:
        if self.before is None:
            return "insert"
        return "delete" if self.after is None else "update"


def changed(names: Iterable[str], before: Row, after: Row) -> tuple[str, ...]:
    """The columns in which two rows differ."""
    found = []
    for name, old, new in zip(names, before, after, strict=True):
        # Only a float can equal a value and yet be stored otherwise.
        if old is not new and (old != new or (float in (type(old), type(new)) and not same(old, new))):
            found.append(name)
    return tuple(found)


def _contents(table: Table, rows: Sequence[Row | None]) -> list[str]:
    """Each row's exact content, without the columns that the database works out itself."""
    kept = table.getter(name for name in table.names if name not in table.generated)
    if table.generated:
        rows = [kept(row) if row else None for row in rows]
    return list(exact(rows))


class Outcome(NamedTuple):
    """How the measured differences compare with the intended changes."""

    changes: list[Change]
    """The intended changes that were seen, with their rows as measured."""
    missing: list[Change]
    unexplained: list[Change]


def reconcile(schema: Schema, intended: Iterable[Change], measured: Mapping[str, Difference]) -> Outcome:
    """Match what was measured with what was intended.

    Rows are compared as multisets of their content, so nothing here rests on a key or a rowid.
    """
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
    if not table.generated and surplus.items() == deficit.items():
        outcome.changes.extend(intended)
        return
    surplus.subtract(deficit)
    seen = dict(zip(chain(left, came), chain(measured.gone, measured.come), strict=True))
    for change, before, after in zip(intended, befores, afters, strict=True):
        if surplus[before] > 0 or surplus[after] < 0:
            outcome.missing.append(change)
            if change.before:
                surplus[before] -= 1
            if change.after:
                surplus[after] += 1
        elif table.generated and change.after and after in seen:
            outcome.changes.append(change._replace(after=seen[after]))
        else:
            outcome.changes.append(change)
    gone = [seen[content] for content in (-surplus).elements() if content in seen]
    come = [seen[content] for content in (+surplus).elements() if content in seen]
    outcome.unexplained.extend(_as_changes(table, gone, come))


def _as_changes(table: Table, gone: list[Row], come: list[Row]) -> Iterator[Change]:
    """Rows that went and came, as an update where two share a key, and otherwise as deletions and insertions."""
    unmatched = {table.key_of(row): row for row in come if table.keyed(row)}
    for row in gone:
        yield Change(table.name, row, unmatched.pop(table.key_of(row), None))
    for row in come:
        if not table.keyed(row) or table.key_of(row) in unmatched:
            yield Change(table.name, None, row)
