"""Short lists: plans, pairs and recoveries."""

from collections.abc import Sequence

from rehearsal.models import Page, Pair, PlanSummary, Recovery
from rehearsal.plans.store import NOTHING
from rehearsal.render.plan import add_hint, status
from rehearsal.render.report import Cell, Report
from rehearsal.render.statuses import BY_STATUS
from rehearsal.render.text import cut, moment


def plans(page: Page[PlanSummary], *words: object, prefix: str = "rehearsal") -> Report:
    """Show a page of plans. `words` repeat the list's filters."""
    if not page.total:
        return Report().line("There are no such plans." if words else "There are no plans yet.")
    rows: list[list[Cell]] = [
        [
            (plan.id, "bold"),
            status(plan.status),
            plan.source,
            _merges(plan) + (" to undo" if plan.kind == "undo" else ""),
            f"{plan.open_conflicts:,}",
            moment(plan.created_at),
        ]
        for plan in page.items
    ]
    report = Report(prefix).table(rows, ["plan", "status", "source", "merges", "conflicts", "made"], indent=0)
    report.cut(page, "plans", *words)
    return report.gap().hint("Read one", "review", page.items[0].id) if page.items else report


def _merges(plan: PlanSummary) -> str:
    """Return the number of a plan's merges. Only a plan of claims has none and yet is not empty."""
    return f"{plan.merges:,}" if plan.merges or plan.summary == NOTHING else "guest orders"


def pairs(items: Sequence[tuple[str, Pair]]) -> Report:
    """Show the pairs of different people. Each comes with its source's name."""
    if not items:
        return Report().line("No customers are marked as different people.")
    rows = []
    for name, pair in items:
        people = "{} and {}".format(*pair.customers)
        if set(pair.marked) != set(pair.customers):
            people += " (marked as {} and {})".format(*pair.marked)
        rows.append([name, people, pair.by, moment(pair.at), cut(pair.reason, 300)])
    return Report().table(rows, ["source", "different people", "by", "when", "reason"], indent=0)


def recoveries(items: Sequence[Recovery], *, prefix: str = "rehearsal") -> Report:
    report = Report(prefix)
    if not items:
        return report.line("No application was interrupted: there is nothing to recover.")
    for item in items:
        report.gap().line((f"Plan {item.plan} for {item.source}: ", "bold"), status(item.status))
        report.line(item.message)
        for row in item.rows:
            report.line(("* ", "bold red"), cut(row, 1000), indent=2)
        if item.status in ("uncertain", "ready"):
            for hint in BY_STATUS[item.status].hints:
                add_hint(report, hint, item.plan)
    return report
