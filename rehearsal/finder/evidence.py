"""Showing how the customers of a group compare, field by field."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import Literal

from rehearsal import normalize
from rehearsal.cells import MASK, Cell, blank, show
from rehearsal.matching.columns import Column
from rehearsal.matching.fields import CLOSE, DIFFERENT, LOOSE, MISSING, RIVAL, SAME, Field, Layout
from rehearsal.models import Evidence, Value
from rehearsal.rules.details import DETAILS
from rehearsal.shop.details import Kind

Rows = Sequence[Sequence[Cell]]
"""A customer's own values, and then those of each further address or phone."""

_VERDICTS: dict[int, Literal["same", "similar", "different", "missing"]] = {
    SAME: "same",
    CLOSE: "similar",
    LOOSE: "similar",
    RIVAL: "different",
    DIFFERENT: "different",
    MISSING: "missing",
}
_LABELS = {Kind.BIRTH: "birth_date", Kind.STREET: "address"}
_ASKED_ABOUT = {
    Kind.NAME: DETAILS["name"],
    Kind.EMAIL: DETAILS["email"],
    Kind.PHONE: DETAILS["phone"],
    Kind.BIRTH: DETAILS["birth_date"],
}


class Explainer:
    def __init__(self, columns: Sequence[Column], kinds: Sequence[Kind | None]) -> None:
        self._columns, self._layout = columns, Layout(kinds)

    def evidence(self, customers: Sequence[Rows], levels: str) -> tuple[Evidence, ...]:
        """Return each field's values, with the verdict of the two customers who agree on it least.

        `levels` is an `Entry`'s.
        """
        layout = self._layout
        by_field = [set(map(int, digits)) for digits in zip(*levels.split(), strict=True)]
        name_columns = layout.name_columns
        if all(blank(rows[0][at]) for rows in customers for at in name_columns):
            name_columns = layout.at[Kind.COMPANY]
        shown = [(Field("name", Kind.NAME, name_columns), set[int]().union(*by_field[: len(layout.names)]))]
        shown += zip(layout.details, by_field[len(layout.names) :], strict=True)
        found = []
        for field, seen in shown:
            level = max(seen - {MISSING}, default=MISSING)
            if level == LOOSE and field.kind in (Kind.BIRTH, Kind.ID, Kind.PHONE):
                level = DIFFERENT
            elif level == SAME and not _same_to_the_rules(customers, field):
                level = CLOSE
            values = tuple(_shown(rows, field) for rows in customers)
            if any(self._columns[at].secret for at in field.columns):
                values = tuple(None if value is None else MASK for value in values)
            # That two usernames or account numbers differ is no news.
            telling = level < DIFFERENT or field.kind not in (Kind.OTHER, Kind.NUMBER)
            if telling and any(value is not None for value in values):
                found.append(Evidence(field=self._label(field), values=values, verdict=_VERDICTS[level]))
        return tuple(found)

    def _label(self, field: Field) -> str:
        if len(field.columns) == 1:
            return self._columns[field.columns[0]].name
        return _LABELS.get(field.kind, field.kind.value)


def _same_to_the_rules(customers: Sequence[Rows], field: Field) -> bool:
    """Whether a plan would find no difference. The finder overlooks more, such as a missing given name."""
    detail = _ASKED_ABOUT.get(field.kind)
    if detail is None:
        return True
    everyone = []
    for rows in customers:
        lines = [[normalize.plain(row[at]) for at in field.columns if not blank(row[at])] for row in rows]
        if detail.joiner:
            lines = [[detail.joiner.join(parts)] for parts in lines if parts]
        if values := [value for parts in lines for value in parts]:
            everyone.append(values)
    return all(any(detail.same(a, b) for a, b in product(*pair)) for pair in combinations(everyone, 2))


def _shown(rows: Rows, field: Field) -> Value:
    lines = [
        parts for row in rows if (parts := [show(row[at]) for at in field.columns if not blank(row[at])])
    ]
    if len(lines) == 1 and len(lines[0]) == 1:
        return lines[0][0]
    between = {Kind.EMAIL: ", ", Kind.PHONE: ", ", Kind.BIRTH: "-"}.get(field.kind, " ")
    return " | ".join(dict.fromkeys(between.join(map(str, parts)) for parts in lines)) or None
