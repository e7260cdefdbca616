"""A plan as a person reads it: in review, before approval, and once applied."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from rehearsal.models import Page, Plan, Receipt, Revenue, Status, Totals
from rehearsal.paging import paged
from rehearsal.render import conflicts, sections, statuses
from rehearsal.render.report import Cell, Report
from rehearsal.render.text import Section, cut, moment
from rehearsal.wording import counted, listed

if TYPE_CHECKING:
    from rehearsal.workspace import Workspace

_PREVIEWS: dict[Section, int] = {
    "takes": 20, "notes": 20, "merges": 10, "claims": 10, "conflicts": 12, "decisions": 10, "changes": 20,
    "discarded": 10,
}  # fmt: skip
_AT_A_GLANCE = 3
_MOST_DECIMALS = 8

NOT_AUTHENTICATED = "Names on a local ledger are not authenticated: anyone can type any."


def review(
    workspace: "Workspace", plan: Plan, *, prefix: str = "rehearsal", limit: int | None = None
) -> Report:
    """Show the whole plan. Each list is cut to `limit`, or to a preview that suits it."""
    report = heading(plan).add(checks(plan)).add(totals(plan.before, plan.after))
    for name, preview in _PREVIEWS.items():
        if limit:
            page = sections.fetch(workspace, plan, name, sections.Filter(), 0, limit)
        else:
            page = sections.preview(workspace, plan, name, preview)
        if page.total:
            report.add(sections.section(plan, name, page, prefix=prefix, sample=not limit))
    report.add(approvals(plan)).gap().add(_closing(plan))
    if plan.receipt:
        report.add(_afterwards(plan.receipt))
    return report.gap().add(next_steps(plan, prefix=prefix))


def excerpt(
    plan: Plan, pages: Mapping[Section, Page[Any]], only: sections.Filter, *, prefix: str = "rehearsal"
) -> Report:
    """Show pages of a plan's lists, without the rest."""
    report = heading(plan)
    for name, page in pages.items():
        report.add(sections.section(plan, name, page, only, prefix=prefix))
    return report


def outcome(plan: Plan, *, prefix: str = "rehearsal") -> Report:
    """Show a plan that was just made, in brief."""
    report = Report(prefix).add(heading(plan)).add(checks(plan, passed=False))
    report.add(_lists(plan, ("takes", "notes"), prefix))
    if plan.decisions:
        report.heading(f"Decisions ({len(plan.decisions):,})").add(sections.decision_counts(plan.decisions))
    if len(plan.conflicts) > _AT_A_GLANCE:
        report.heading(f"Open conflicts ({len(plan.conflicts):,})").add(conflicts.grouped(plan.conflicts))
    elif plan.conflicts:
        report.add(sections.section(plan, "conflicts", paged(plan.conflicts, 0, _AT_A_GLANCE), prefix=prefix))
    if plan.tables:
        report.heading("Row changes", sections.proviso(plan)).add(sections.table_counts(plan.tables))
    report.add(approvals(plan)).gap().hint("Read it all", "review", plan.id)
    return report.add(next_steps(plan, prefix=prefix))


def approval(workspace: "Workspace", plan: Plan, *, prefix: str = "rehearsal") -> Report:
    """Show what a person must see before they approve a plan."""
    report = Report(prefix).add(heading(plan)).add(checks(plan, passed=False))
    report.add(totals(plan.before, plan.after))
    if plan.merges:
        report.add(sections.section(plan, "merges", workspace.merges(plan.id, limit=10), prefix=prefix))
    if plan.claims:
        report.add(sections.section(plan, "claims", workspace.claims(plan.id, limit=10), prefix=prefix))
    report.add(_lists(plan, ("takes", "notes", "decisions"), prefix))
    report.heading("Row changes").add(sections.table_counts(plan.tables))
    if replaced := workspace.replaced(plan.id, limit=0).total:
        report.line(f"{counted(replaced, 'value')} of the kept customers will change.", indent=2)
    if discarded := workspace.discarded(plan.id, limit=1).total:
        report.line(f"{counted(discarded, 'value')} will be discarded.", indent=2)
    report.hint("Every row", "review", plan.id, indent=2)
    if unattended := [decision for decision in plan.decisions if not decision.terminal]:
        which = listed((f"{one.conflict} = {one.choice} (by {one.by}, {one.face})" for one in unattended), 3)
        warning = f"Warning: {counted(len(unattended), 'decision')} made with no terminal attached: {which}."
        report.gap().line((warning, "bold yellow"), " A script or an agent can do that under any name.")
    return report.add(approvals(plan)).gap().verbatim("Digest: ", (plan.digest, "bold"))


def discarded(plan: Plan) -> Report:
    return Report().verbatim(f"Discarded plan {plan.id}. It wrote nothing, and is kept for the record.")


def approved(plan: Plan, *, prefix: str = "rehearsal") -> Report:
    """Show a plan that has just been approved, and not applied."""
    report = Report(prefix).line((f"Approved plan {plan.id}. Nothing has been written.", "bold green"))
    return report.add(approvals(plan)).gap().add(next_steps(plan, prefix=prefix))


def approvals(plan: Plan) -> Report:
    """Show who has approved a plan, unless applying it is the only approval that it takes."""
    report = Report()
    wanted = plan.approvals_needed > 1 and plan.status in ("ready", "needs_review")
    if not plan.approvals and not wanted:
        return report
    report.heading("Approvals", f"{len(plan.approvals)} of {plan.approvals_needed}" if wanted else "")
    for one in plan.approvals:
        label = f' (as "{one.label}")' if one.label not in (None, one.by) else ""
        report.line(f"{one.by}{label}, {moment(one.at)}", indent=2)
    if plan.names_authenticated:
        return report.line(
            ("Each is a database role, as the ledger's server authenticated it.", "dim"), indent=2
        )
    return report.line((NOT_AUTHENTICATED, "yellow"), indent=2)


def receipt(done: Receipt, *, prefix: str = "rehearsal", undoable: bool = True) -> Report:
    report = Report(prefix).line((f"Applied plan {done.plan} to {done.source}.", "bold green"))
    report.add(sections.table_counts(done.tables)).line(_approved(done)).verbatim(f"Digest: {done.digest}")
    report.add(_afterwards(done))
    return report.gap().hint("To reverse it", "undo", done.plan) if undoable else report


def heading(plan: Plan) -> Report:
    title = f"{'Undo plan' if plan.kind == 'undo' else 'Plan'} {plan.id} for {plan.source}: "
    report = Report().line((title, "bold"), status(plan.status)).line(plan.summary)
    report.line((statuses.guidance(plan).meaning, "dim"))
    if plan.erased:
        report.line(("A customer's details were erased from this plan.", "yellow"))
    if plan.reasons:
        report.heading("Rows that differ" if plan.status == "uncertain" else "What changed")
        for reason in plan.reasons:
            report.line(("* ", "bold red"), cut(reason, 1000), indent=2, hang=2)
    return report


def status(word: Status) -> tuple[str, str]:
    return word, f"bold {statuses.BY_STATUS[word].colour}"


def checks(plan: Plan, *, passed: bool = True) -> Report:
    """Show the checks and their evidence. Without `passed`, those that passed are only counted."""
    good = sum(check.passed for check in plan.checks)
    report = Report().heading("Checks", f"{good} of {len(plan.checks)} passed")
    shown = [check for check in plan.checks if passed or not check.passed]
    width = max((len(check.name) for check in shown), default=0)
    for check in shown:
        verdict = ("pass", "green") if check.passed else ("FAIL", "bold red")
        report.table([[[verdict, f"  {check.name:{width}}"], check.summary]])
        for item in check.evidence:
            report.line(sections.finding(item, sections.about(plan)), indent=8, hang=2)
        if check.omitted:
            report.line((f"And {check.omitted:,} more.", "yellow"), indent=8)
            if check.merges:
                report.line(f"At fault: the merges into {listed(check.merges, 30)}.", indent=8)
    return report


def totals(before: Totals, after: Totals) -> Report:
    figures = [
        ("customers", f"{before.customers:,}", f"{after.customers:,}"),
        ("orders", f"{before.orders:,}", f"{after.orders:,}"),
    ]
    old, new = ({item.currency: amount(item) for item in side.revenue} for side in (before, after))
    for currency in old | new:
        figures.append(
            (revenue_label(before.column, currency), old.get(currency, "0"), new.get(currency, "0"))
        )
    rows: list[list[Cell]] = [
        [name, [was, (" unchanged", "dim") if was == now else f" -> {now}"]] for name, was, now in figures
    ]
    aside = "" if before.whole_shop else "of the merged customers only"
    return Report().heading("Totals", aside).table(rows)


def amount(revenue: Revenue) -> str:
    """Return a total without its column's padding, and rounded if its many decimals show that floats went into it."""
    exact = Decimal(revenue.amount)
    if len(revenue.amount.partition(".")[2]) > _MOST_DECIMALS:
        return f"{exact:,.2f}"
    return re.sub(r"(\.\d\d+?)0+$", r"\1", f"{exact:,f}")


def revenue_label(column: str | None, currency: str | None) -> str:
    return f"sum of {column}" + (f" in {currency}" if currency else "")


def next_steps(plan: Plan, *, prefix: str = "rehearsal") -> Report:
    """Return the hints that suit a plan's status."""
    report = Report(prefix)
    for hint in statuses.guidance(plan).hints:
        if hint.when(plan):
            more_words = hint.more_words(plan, prefix) if hint.more_words else ()
            add_hint(report, hint, plan.id, *more_words)
    return report


def add_hint(report: Report, hint: statuses.Hint, plan_id: str, *more_words: object) -> None:
    if not hint.command:
        report.line(hint.purpose)
    elif hint.terminal_only:
        report.shell_hint(hint.purpose, *hint.words(plan_id), *more_words)
    else:
        report.hint(hint.purpose, *hint.words(plan_id), *more_words)


def _lists(plan: Plan, names: Iterable[Section], prefix: str) -> Report:
    report = Report(prefix)
    for name in names:
        if items := getattr(plan, name):
            report.add(sections.section(plan, name, paged(items, 0, _PREVIEWS[name]), prefix=prefix))
    return report


def _closing(plan: Plan) -> Report:
    origin = f"Proposed by {plan.proposed_by} ({plan.face}), {moment(plan.created_at)}. Scope: {plan.scope}."
    links = {"Revises": plan.parent, "Reverses": plan.reverses, "Undone by": ", ".join(plan.undos)}
    report = Report().line(origin, *(f" {name} {value}." for name, value in links.items() if value))
    if plan.rules:
        report.line((f"Rules: {', '.join(plan.rules)}", "dim"))
    if plan.receipt:
        report.line(_approved(plan.receipt))
    report.verbatim("Digest: ", (plan.digest, "bold"))
    verbs = {"updated": "to update", "deleted": "to delete", "inserted": "to insert"}
    numbers = (
        f"{sum(getattr(table, past) for table in plan.tables):,} {past if plan.receipt else future}"
        for past, future in verbs.items()
    )
    waiting = f", with {counted(len(plan.conflicts), 'open conflict')}" if plan.conflicts else ""
    report.gap().line((f"Plan {plan.id}: ", "bold"), status(plan.status), waiting)
    return report.line(f"Rows: {', '.join(numbers)}.")


def _afterwards(done: Receipt) -> Report:
    """What the shop's owner should run. The lines are not wrapped, so that a command can be copied."""
    report = Report()
    if done.afterwards:
        report.heading("Now do this in your shop", "Rehearsal runs none of it")
    for step in done.afterwards:
        report.verbatim(f"* {step}", indent=2)
    return report


def _approved(done: Receipt) -> str:
    text = f"Approved by {' and '.join((*done.also_approved_by, done.by))}, {moment(done.applied_at)}."
    if done.lock_seconds is not None:
        text += f" The source was locked for {done.lock_seconds:.2f} s."
    for log, rows in done.logged.items():
        text += f" Triggers added {counted(rows, 'row')} to {log}."
    return text + (" Confirmed from the source after an interruption." if done.recovered else "")
