"""A merge's card, and what some answers would change."""

from collections.abc import Iterable, Mapping

from rehearsal.models import Card, CardField, Conflict, Key, Option, Preview, Value
from rehearsal.render import sections
from rehearsal.render.report import Cell, Report
from rehearsal.render.text import cell, cut
from rehearsal.wording import counted, listed

_BESIDE_THE_KEPT = 3


def in_turn(conflicts: Iterable[Conflict]) -> list[tuple[Key | None, list[Conflict]]]:
    """Group conflicts by their card: the plan's own first, and then the merges that may be of different people."""
    own: dict[Key | None, list[Conflict]] = {}
    for conflict in conflicts:
        own.setdefault(conflict.merge, []).append(conflict)
    return sorted(
        own.items(), key=lambda item: (item[0] is not None, all(one.kind != "identity" for one in item[1]))
    )


def card(shown: Card, picks: Mapping[str, str]) -> Report:
    """Show a merge's customers side by side, and the customer that it ends with. `!` marks a field to decide."""
    report = Report()
    others = [member for member in shown.members[1:] if not member.left_out]
    fields = [field for field in shown.fields if field.identifies or field.open or len(field.options) > 1]
    # More customers than fit across a terminal continue in further tables, each with the kept one.
    for start in range(0, len(others) if fields else 0, _BESIDE_THE_KEPT):
        members = [shown.members[0], *others[start : start + _BESIDE_THE_KEPT]]
        rows: list[list[Cell]] = [
            [
                (f"{'!' if field.open else ' '} {name(field)}", "bold yellow" if field.open else ""),
                *(_values(field.held.get(str(member.key))) for member in members),
                _result(field, picks.get(field.id, field.selected)),
            ]
            for field in fields
        ]
        titles = [
            f"#{cut(member.key, 40)}{' (kept)' if member.key == shown.merge else ''}" for member in members
        ]
        report.table(rows, ["", *titles, "result"], indent=2).gap()
    if gone := [member.key for member in shown.members if member.left_out]:
        report.line((f"Left out, and remembered as someone else: {listed(gone, 100)}.", "yellow"), indent=2)
    lines = [*doubts(shown), *(line for field in shown.fields for line in field.warnings), *shown.notes]
    for line in lines if others else ():
        report.line(("* ", "bold yellow"), cut(line, 600), indent=2, hang=2)
    for fault in shown.faults:
        report.line(("Blocks the plan: ", "bold red"), cut(fault, 600), indent=2, hang=2)
    return report


def doubts(shown: Card) -> list[str]:
    """Say why the customers may not be one person, in one line for all the details that differ."""
    differing = dict.fromkeys(column for doubt in shown.doubts for column in doubt.columns)
    lines = [doubt.message for doubt in shown.doubts if not doubt.columns]
    return [f"Are they one person? They differ in {listed(differing, 20)}.", *lines] if differing else lines


def name(field: CardField) -> str:
    """What to call a field. An attribute goes by its key, without its table."""
    return ", ".join(map(_short, field.columns))


def named(shown: Card, word: str) -> CardField | None:
    """Return the field that a person means by a word, if they can pick it. Any of its columns names it."""
    for field in shown.fields:
        names = (name(field), *field.columns, *map(_short, field.columns))
        if field.pickable and word.lower() in map(str.lower, names):
            return field
    return None


def options(field: CardField) -> Report:
    """Show a field's options, numbered from 1."""
    rows: list[list[Cell]] = [
        [(str(number), "bold cyan"), _values(option.values), _whose(option)]
        for number, option in enumerate(field.options, 1)
    ]
    return Report().line((name(field), "bold"), indent=2).table(rows, indent=4)


def preview(found: Preview) -> Report:
    """Show what some answers would change."""
    report = Report().heading("What this changes")
    settled, changed = counted(found.conflicts_settled, "conflict"), counted(found.merges_changed, "merge")
    report.line(f"It settles {settled}, and changes the outcome of {changed}.", indent=2)
    warnings = {
        f"{found.unasked:,} of them would change only because the answer is saved.": found.unasked,
        f"It takes {counted(found.left_out, 'customer')} out of the merges.": found.left_out,
        f"It raises {counted(found.conflicts_raised, 'new conflict')}.": found.conflicts_raised,
        "It blocks the plan.": found.blocks,
    }
    for warning in (text for text, holds in warnings.items() if holds):
        report.line((warning, "bold yellow"), indent=2)
    rows: list[list[Cell]] = [
        [f"#{one.merge} {cut(one.label, 60)}", one.column, (cell(one.before), "red"), cell(one.after)]
        for one in found.values
    ]
    report.gap().table(rows, ["customer", "column", "without it", "with it"])
    if (more := found.values_changed - len(found.values)) > 0:
        report.line((f"And {counted(more, 'more value')}.", "yellow"), indent=2)
    if found.tables:
        report.heading("Row changes afterwards").add(sections.table_counts(found.tables))
    if found.saves:
        report.heading("Saved to the mapping, for this plan and every later one")
        for line in found.saves.splitlines():
            report.verbatim(line, indent=2)
    return report


def _short(column: str) -> str:
    return column.partition("[")[2].removesuffix("]") or column


def _values(values: Mapping[str, Value] | None) -> str:
    return ", ".join(cell(value, 80) for value in (values or {}).values())


def _whose(option: Option) -> str:
    return option.label or listed(f"#{key}" for key in option.customers)


def _result(field: CardField, selected: str | None) -> Cell:
    option = next((option for option in field.options if option.id == selected), None)
    if not field.options:
        return ("in another table", "dim")
    if option is None and field.open:
        return ("to be picked", "bold yellow")
    if option is None:
        return (f"by its policy, {field.policy}" if field.policy else "worked out when you record", "dim")
    return (_values(option.values) or option.label, "bold")
