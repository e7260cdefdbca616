"""Showing how the customers of a group compare, field by field."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product, starmap
from typing import Literal

from rehearsal.cells import MASK, Cell, blank, show
from rehearsal.matching.columns import Column
from rehearsal.matching.compare import Comparer, Record
from rehearsal.matching.kinds import CLOSE, DIFFERENT, LOOSE, MISSING, NAME_PARTS, SAME, Field, Kind
from rehearsal.matching.records import Layout
from rehearsal.models import Evidence, Value

Rows = Sequence[Sequence[Cell]]
"""A customer's own values, and then those of each further address or phone."""

_VERDICTS: dict[int, Literal["same", "similar", "different", "missing"]] = {
    SAME: "same",
    CLOSE: "similar",
    LOOSE: "similar",
    DIFFERENT: "different",
    MISSING: "missing",
}
_LABELS = {Kind.BIRTH: "birth_date", Kind.STREET: "address"}
_ALL_PAIRS_UP_TO = 10


class Explainer:
    def __init__(
        self, columns: Sequence[Column], kinds: Sequence[Kind | None], common_given: Mapping[str, int]
    ) -> None:
        self._columns, self._layout = columns, Layout(kinds)
        self._comparer = Comparer(self._layout.fields, common_given)

    def evidence(self, customers: Sequence[Rows]) -> tuple[Evidence, ...]:
        """A field's verdict is that of the two customers who agree on it least."""
        levels = list(zip(*self._levels(customers), strict=True))
        name = [level for part in levels[: len(NAME_PARTS)] for level in part]
        shown = [(Field(Kind.NAME, self._layout.name_columns), name)]
        shown += list(zip(self._layout.fields, map(list, levels), strict=True))[len(NAME_PARTS) :]
        found = []
        for field, seen in shown:
            level = max((level for level in seen if level != MISSING), default=MISSING)
            if level == LOOSE and field.kind in (Kind.BIRTH, Kind.ID, Kind.PHONE):
                level = DIFFERENT
            values = tuple(_shown(rows, field) for rows in customers)
            if any(self._columns[at].secret for at in field.columns):
                values = tuple(None if value is None else MASK for value in values)
            # That two usernames or account numbers differ is no news.
            telling = level < DIFFERENT or field.kind not in (Kind.OTHER, Kind.NUMBER)
            if telling and any(value is not None for value in values):
                found.append(Evidence(field=self._label(field), values=values, verdict=_VERDICTS[level]))
        return tuple(found)

    def _levels(self, customers: Sequence[Rows]) -> Iterator[list[int]]:
        """For pairs of customers, the best level of each field among their records."""
        records = [self._records(rows) for rows in customers]
        few = len(records) <= _ALL_PAIRS_UP_TO
        for one, other in combinations(records, 2) if few else product(records[:1], records[1:]):
            yield list(map(min, zip(*starmap(self._comparer.pair, product(one, other)), strict=True)))

    def _records(self, rows: Rows) -> list[Record]:
        records: list[Record] = []
        for values in zip(*self._layout.records(list(zip(*rows, strict=True))), strict=True):
            choices = (
                value.split(" ") if field.several else [value]
                for field, value in zip(self._layout.fields, values, strict=True)
            )
            records += product(*choices)
        return records

    def _label(self, field: Field) -> str:
        if len(field.columns) == 1:
            return self._columns[field.columns[0]].name
        return _LABELS.get(field.kind, field.kind.value)


def _shown(rows: Rows, field: Field) -> Value:
    lines = [
        parts for row in rows if (parts := [show(row[at]) for at in field.columns if not blank(row[at])])
    ]
    if len(lines) == 1 and len(lines[0]) == 1:
        return lines[0][0]
    between = ", " if field.several else "-" if field.kind is Kind.BIRTH else " "
    return " | ".join(dict.fromkeys(between.join(map(str, parts)) for parts in lines)) or None
