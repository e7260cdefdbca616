"""The lists of a plan that can be of any length, a page at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from rehearsal.models import (
    ClaimInfo,
    Conflict,
    Decision,
    Discarded,
    Finding,
    MergeInfo,
    Page,
    Plan,
    RowChange,
    TableChanges,
    Taken,
)
from rehearsal.paging import paged
from rehearsal.render import conflicts
from rehearsal.render.report import Cell, Part, Report
from rehearsal.render.text import Section, cell, command, cut
from rehearsal.wording import counted, listed

if TYPE_CHECKING:
    from rehearsal.workspace import Workspace

_MARKS = {"update": ("~", "yellow"), "delete": ("-", "red"), "insert": ("+", "green")}
_SAMPLES = {"conflicts": "one of each sort", "changes": "the first of each table"}
_DECISION_GROUPS = 12


@dataclass(frozen=True)
class Filter:
    """Narrows conflicts; `table` and `customer` narrow row changes too."""

    kind: str | None = None
    table: str | None = None
    column: str | None = None
    customer: str | None = None

    def admits(self, conflict: Conflict) -> bool:
        concerned = self.customer in (None, *map(str, (conflict.merge, *conflict.customers)))
        return concerned and conflict.matches(self.kind, self.table, self.column)

    def words(self) -> list[str]:
        return [
            word for name, value in vars(self).items() if value is not None for word in (f"--{name}", value)
        ]


def fetch(
    workspace: "Workspace", plan: Plan, name: Section, only: Filter, offset: int, limit: int
) -> Page[Any]:
    match name:
        case "merges":
            return workspace.merges(plan.id, offset=offset, limit=limit)
        case "claims":
            return workspace.claims(plan.id, offset=offset, limit=limit)
        case "changes":
            return workspace.changes(
                plan.id, table=only.table, merge=only.customer, offset=offset, limit=limit
            )
        case "discarded":
            return workspace.discarded(plan.id, offset=offset, limit=limit)
        case "conflicts":
            return paged([item for item in plan.conflicts if only.admits(item)], offset, limit)
        case _:
            return paged(getattr(plan, name), offset, limit)


def preview(workspace: "Workspace", plan: Plan, name: Section, limit: int) -> Page[Any]:
    """Return a short list whole; of a long one, a conflict of each topic, rows of each table, or its start."""
    page = fetch(workspace, plan, name, Filter(), 0, limit)
    if page.total <= limit:
        return page
    items: list[Any] = list(page.items)
    if name == "conflicts":
        firsts: dict[object, Conflict] = {}
        for item in plan.conflicts:
            firsts.setdefault(conflicts.topic(item), item)
        items = list(firsts.values())[:limit]
    elif name == "changes":
        share = min(5, max(1, limit // len(plan.tables)))
        pages = (workspace.changes(plan.id, table=each.table, limit=share) for each in plan.tables[:limit])
        items = [change for part in pages for change in part.items]
    return page.model_copy(update={"items": tuple(items)})


def section(
    plan: Plan,
    name: Section,
    page: Page[Any],
    only: Filter | None = None,
    *,
    prefix: str = "rehearsal",
    sample: bool = False,
) -> Report:
    """Show one page under its heading, saying if it was cut. With `sample`, the page is a `preview`."""
    title, style, draw = _SECTIONS[name]
    if plan.kind == "undo" and name in ("merges", "claims"):
        title += " to undo"
    aside = proviso(plan) if name in ("changes", "discarded") else ""
    report = Report(prefix).heading(f"{title} ({page.total:,})", aside, style)
    if name == "changes" and not (only and only.words()):
        report.add(table_counts(plan.tables)).gap()
    if name == "decisions" and page.total > len(page.items):
        report.add(decision_counts(plan.decisions)).gap()
    if name == "conflicts" and page.items:
        if page.total > len(page.items):
            report.add(
                conflicts.grouped([item for item in plan.conflicts if not only or only.admits(item)])
            ).gap()
        report.line(("! at issue, ~ also differs", "dim"), indent=2)
    if not page.total and only and only.words():
        report.line(f"Nothing in this plan matches {command('', *only.words()).strip()}.", indent=2)
    if name == "notes":
        draw = partial(_notes, about=about(plan))
    draw(report, page)
    words = ("review", plan.id, "--show", name, *(only.words() if only else ()))
    if sample and name in _SAMPLES and page.total > len(page.items):
        report.line((f"Showing {len(page.items):,} of {page.total:,}: {_SAMPLES[name]}.", "yellow"), indent=2)
        return report.hint("All of them", *words, indent=2)
    return report.cut(page, *words)


def proviso(plan: Plan) -> str:
    return "provisional, until the conflicts are decided" if plan.conflicts else ""


def decision_counts(decisions: Sequence[Decision]) -> Report:
    """Count the decisions, in one row for all that a person made alike and for one reason."""
    alike = Counter((item.kind, item.choice, item.by, item.reason) for item in decisions)
    rows: list[list[Cell]] = [
        [f"{number:,}", kind, (choice, "bold"), by, cut(reason, 300)]
        for (kind, choice, by, reason), number in alike.most_common(_DECISION_GROUPS)
    ]
    report = Report().table(rows, ["made", "kind", "choice", "by", "reason"])
    if (more := len(alike) - _DECISION_GROUPS) > 0:
        report.line((f"And {counted(more, 'smaller group')}.", "yellow"), indent=2)
    return report


def table_counts(tables: tuple[TableChanges, ...]) -> Report:
    rows: list[list[Cell]] = []
    for table in tables:
        numbers = {"updated": table.updated, "deleted": table.deleted, "inserted": table.inserted}
        rows.append([table.table, ", ".join(f"{n:,} {verb}" for verb, n in numbers.items() if n)])
    return Report().table(rows)


def finding(item: Finding, about: str = "Merge into") -> str:
    return ("" if item.merge is None else f"{about} {item.merge}: ") + cut(item.message, 1000)


def _merges(report: Report, page: Page[MergeInfo]) -> None:
    rows: list[list[Cell]] = []
    for merge in page.items:
        flags = {
            "blocked": merge.blocked,
            "undecided": merge.open_conflicts > 0,
            "undone": merge.undone,
            "deletes only": not merge.reassign,
        }
        state = ", ".join(name for name, holds in flags.items() if holds)
        remark: list[Part] = [(f"[{state}] " if state else "", "yellow"), cut(merge.reason or "", 200)]
        removed = ", ".join(map(str, merge.remove))
        rows.append([str(merge.keep), removed, cut(merge.label, 60), f"{merge.orders_moved:,}", remark])
    report.table(rows, ["keep", "remove", "customer", "orders moved", ""])


def _claims(report: Report, page: Page[ClaimInfo]) -> None:
    rows: list[list[Cell]] = []
    for claim in page.items:
        flags = {
            "blocked": claim.blocked,
            "undecided": claim.open_conflicts > 0,
            "undone": claim.undone,
            "with the merge": claim.with_merge,
        }
        state = ", ".join(name for name, holds in flags.items() if holds)
        remark: list[Part] = [(f"[{state}] " if state else "", "yellow"), cut(claim.reason or "", 200)]
        rows.append([str(claim.customer), cut(claim.label, 60), listed(claim.orders), remark])
    report.table(rows, ["for", "customer", "guest orders", ""])


def _takes(report: Report, page: Page[Taken]) -> None:
    for take in page.items:
        what = f"! Customer {take.merge} takes {take.column} from customer {take.donor}: "
        report.line((what, "bold magenta"), f"{cell(take.before)} -> {cell(take.after)}", indent=2)


def about(plan: Plan) -> str:
    """Return what goes before the customer whom a finding of this plan concerns."""
    return "Customer" if plan.claims else "Merge into"


def _notes(report: Report, page: Page[Finding], about: str = "Merge into") -> None:
    for note in page.items:
        report.line(("* ", "bold yellow"), finding(note, about), indent=2, hang=2)


def _conflicts(report: Report, page: Page[Conflict]) -> None:
    for item in page.items:
        report.gap().add(conflicts.conflict(item))
    if page.total > len(page.items):
        report.gap()


def _decisions(report: Report, page: Page[Decision]) -> None:
    rows: Iterable[list[Cell]] = (
        [
            item.conflict if item.conflict.startswith(item.kind) else f"{item.conflict} ({item.kind})",
            (item.choice, "bold"),
            [f"{item.by}, {item.face}", ("" if item.terminal else ", no terminal", "bold yellow")],
            cut(item.reason, 300),
        ]
        for item in page.items
    )
    report.table(rows, ["conflict", "choice", "by", "reason"])


def _changes(report: Report, page: Page[RowChange]) -> None:
    for change in page.items:
        mark, style = _MARKS[change.action]
        before, after = change.before or {}, change.after or {}
        head: list[Part] = [(f"{mark} {change.table} {cut(change.row, 200)}", style)]
        if change.action == "update":
            details = [
                f"{name}: {cell(before.get(name))} -> "
                + ("(set by the server)" if name in change.stamped else cell(after.get(name)))
                for name in dict.fromkeys((*change.changed, *change.stamped))
            ]
            if len(details) == 1:
                head.append(f"  {details.pop()}")
        report.line(*head, (f"  # {change.note}" if change.note else "", "dim"), indent=2, hang=4)
        if change.action == "update":
            for detail in details:
                report.line(detail, indent=6, hang=2)
        else:
            report.flow([f"{name}={cell(value)}" for name, value in (before or after).items()], indent=6)


def _discarded(report: Report, page: Page[Discarded]) -> None:
    rows: Iterable[list[Cell]] = (
        [f"{item.table} {cut(item.row, 200)}", item.column, (cell(item.value), "red"), cell(item.instead)]
        for item in page.items
    )
    report.table(rows, ["row", "column", "discarded", "what stays"])


_SECTIONS: dict[Section, tuple[str, str, Callable[[Report, Page[Any]], None]]] = {
    "merges": ("Merges", "bold", _merges),
    "claims": ("Claims", "bold", _claims),
    "takes": ("Values that the proposal overwrites", "bold magenta", _takes),
    "notes": ("Notes", "bold", _notes),
    "conflicts": ("Open conflicts", "bold", _conflicts),
    "decisions": ("Decisions", "bold", _decisions),
    "changes": ("Row changes", "bold", _changes),
    "discarded": ("Discarded values", "bold", _discarded),
}
