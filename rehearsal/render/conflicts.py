"""Conflicts, side by side."""

from collections import Counter
from collections.abc import Sequence

from rehearsal.models import Conflict, Side
from rehearsal.render.report import Cell, Report
from rehearsal.render.text import cell, cut
from rehearsal.wording import counted, listed

_SIDES = 3
_CONTEXT = 10
_GROUPS = 20


def conflict(item: Conflict) -> Report:
    """Show what is in question, the rows concerned, and what each choice would do."""
    report = Report().line(("? ", "bold yellow"), (item.id, "bold"), (f"  {item.kind}", "yellow"), indent=2)
    report.line(cut(item.message, 600), indent=4)
    report.add(side_by_side(item.sides, item.columns))
    choices: list[list[Cell]] = [[(name, "bold cyan"), item.effects.get(name, "")] for name in item.choices]
    return report.gap().table(choices, indent=6)


def side_by_side(sides: Sequence[Side], at_issue: Sequence[str] = ()) -> Report:
    """Show rows side by side. `!` marks a column at issue, and `~` another that differs."""
    names = list(dict.fromkeys(name for side in sides for name in side.values))
    differing = {name for name in names if len({repr(side.values.get(name)) for side in sides}) > 1}
    blank = {name for name in names if all(side.values.get(name) in (None, "") for side in sides)}
    context = [name for name in names if name not in at_issue]
    context.sort(key=lambda name: (name not in differing, name in blank))
    hidden = context[_CONTEXT:]
    report = Report()
    # More rows than fit across a terminal continue in further tables.
    for start in range(0, len(sides), _SIDES):
        part = sides[start : start + _SIDES]
        rows: list[list[Cell]] = []
        for name in names:
            if name in hidden:
                continue
            mark, style = " ", ""
            if name in at_issue:
                mark, style = "!", "bold yellow"
            elif name in differing:
                mark = "~"
            values = (cell(side.values[name]) if name in side.values else "" for side in part)
            rows.append([(f"{mark} {name}", style), *((value, style) for value in values)])
        report.table(rows, ["", *(cut(side.label, 60) for side in part)], indent=4)
    if hidden:
        report.line((f"Not shown: {listed(hidden)}", "dim"), indent=6)
    return report


def topic(item: Conflict) -> tuple[str, str, tuple[str, ...], tuple[str, ...]]:
    """Return what conflicts that ask the same question have in common."""
    return item.kind, item.table, item.columns, item.choices


def grouped(conflicts: Sequence[Conflict]) -> Report:
    """Count the conflicts of each topic, in the terms that answer them in bulk."""
    groups = Counter(map(topic, conflicts))
    rows = [
        [f"{number:,}", kind, table, ", ".join(columns), " | ".join(choices)]
        for (kind, table, columns, choices), number in groups.most_common(_GROUPS)
    ]
    report = Report().table(rows, ["open", "kind", "table", "columns", "choices"])
    if len(groups) > _GROUPS:
        report.line((f"And {counted(len(groups) - _GROUPS, 'smaller group')}.", "yellow"), indent=2)
    return report
