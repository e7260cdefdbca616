"""A shop's triggers and generated columns, as a person reads them before approving."""

from rehearsal.models import Effects, TriggerGroup
from rehearsal.render.report import Report
from rehearsal.wording import counted, listed


def review(found: Effects) -> Report:
    """Show each group of triggers with its definitions, and what accepting them means."""
    report = summary(found, definitions=True).gap()
    return report.line(
        "Triggers are never switched off. An application is rolled back if they write anything else. An undo does "
        "not restore the columns that they set, and neither a merge nor an undo changes the rows in a log. "
        "What they do was read from their text: "
        "correct it under [[triggers]] in the mapping, and check that none reaches outside the database."
    )


def summary(found: Effects, *, definitions: bool = False) -> Report:
    report = Report()
    firing = [group for group in found.groups if group.fires]
    if firing:
        report.heading("Triggers that a merge or its undo could fire")
    else:
        report.gap().line("No merge or undo can fire a trigger.")
    for group in firing:
        report.gap().line((_title(group), "bold"), indent=2).flow(_names(group), indent=4)
        if definitions:
            report.add(_definitions(group))
    if dormant := [group for group in found.groups if not group.fires]:
        report.heading("Other triggers", "these fire only if an answer makes a merge write their table")
        for group in dormant:
            tables = dict.fromkeys(trigger.table for trigger in group.triggers)
            report.line(f"{_title(group)} On {listed(tables, 5)}.", indent=2, hang=2)
    if found.generated:
        report.heading("Generated columns", "never written; a plan shows their new values")
        report.flow(found.generated, indent=2)
    return report


def _title(group: TriggerGroup) -> str:
    if len(group.triggers) == 1:
        return f"1 trigger {group.does}."
    return f"Each of {counted(len(group.triggers), 'trigger')} {group.does}."


def _names(group: TriggerGroup) -> list[str]:
    return [f"{trigger.name} on {trigger.table}" for trigger in group.triggers]


def _definitions(group: TriggerGroup) -> Report:
    """Show every definition, and a function that several triggers call only once."""
    report = Report()
    parts = (part for trigger in group.triggers for part in trigger.definition.split("\n\nCREATE "))
    for part in dict.fromkeys(part.removeprefix("CREATE ") for part in parts):
        report.gap()
        for line in f"CREATE {part}".splitlines():
            report.line((line.expandtabs(4), "dim"), indent=6, hang=4)
    return report
