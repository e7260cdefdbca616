"""What happens to one row, and how measured differences are matched with what was meant."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from rehearsal.cells import Row, same
from rehearsal.models import Key
from rehearsal.sources.schema import Schema, Table
from rehearsal.sources.session import Difference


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


def firm(table: Table) -> Callable[[Row], str]:
    """A row's exact content, without the columns that the database works out itself."""
    if not table.loose:
        return repr
    kept = table.getter(name for name in table.names if name not in table.loose)
    return lambda row: repr(kept(row))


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
    content = firm(table)
    # For each content: how many more rows have it than the intended changes account for.
    surplus: dict[str, int] = defaultdict(int)
    seen: dict[str, Row] = {}
    for rows, step in ((measured.gone, -1), (measured.come, 1)):
        for row in rows:
            seen[text := content(row)] = row
            surplus[text] += step
    texts = [(c.before and content(c.before), c.after and content(c.after)) for c in intended]
    for before, after in texts:
        if before:
            surplus[before] += 1
        if after:
            surplus[after] -= 1
    for change, (before, after) in zip(intended, texts, strict=True):
        if (before and surplus[before] > 0) or (after and surplus[after] < 0):
            outcome.missing.append(change)
            if before:
                surplus[before] -= 1
            if after:
                surplus[after] += 1
        elif table.loose and change.after and after in seen:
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
