"""Sources, and the duplicates in them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from rehearsal.models import Candidate, Fact, Group, Inspection, Page, Source
from rehearsal.render import effects
from rehearsal.render.plan import amount, revenue_label
from rehearsal.render.report import Cell, Report
from rehearsal.render.text import cell, cut
from rehearsal.shop.mapping import ShopMapping
from rehearsal.wording import counted, listed

_SCOPES = {
    "database": "any change to the database makes a plan stale",
    "touched": "only a change to the rows that a plan relies on makes it stale",
}
_VERDICTS = {"same": "green", "similar": "green", "different": "bold yellow", "missing": "dim"}
_ACROSS = 4
_LISTED = 10


def source(item: Source, verb: str = "Connected", *, prefix: str = "rehearsal") -> Report:
    """Show a source that was just connected or configured, with what was detected."""
    report = Report(prefix).line((f"{verb} {item.name}.", "bold green")).gap().add(_settings(item, prefix))
    report.gap().shell_hint("If the mapping is wrong", "configure", item.name, "--mapping", "FILE.toml")
    return report.shell_hint("See its totals and duplicates", "inspect", item.name)


def sources(items: Sequence[Source], *, prefix: str = "rehearsal") -> Report:
    if not items:
        return Report(prefix).line("No database is connected.").hint("Connect one", "add", "PATH")
    rows: list[list[Cell]] = [
        [(item.name, "bold"), item.dialect, item.scope, item.location] for item in items
    ]
    return Report(prefix).table(rows, ["name", "kind", "scope", "location"], indent=0)


def inspection(
    found: Inspection, page: Page[Candidate], *, full: bool = False, prefix: str = "rehearsal"
) -> Report:
    """Show a shop and a page of its duplicates. Unless `full`, long lists are cut and the facts only counted."""
    name, totals = found.source.name, found.totals
    report = _settings(found.source, prefix).heading("Totals")
    rows = [["customers", f"{totals.customers:,}"], ["orders", f"{totals.orders:,}"]]
    report.table(
        rows + [[revenue_label(totals.column, item.currency), amount(item)] for item in totals.revenue]
    )
    lists = {
        "References that a merge follows": found.references,
        "Columns that look like references, which a plan will ask about": found.suspects,
        "Secret columns, never shown": [f"{t.name}.{column}" for t in found.tables for column in t.secret],
        "Accepted as inert": found.inert,
    }
    if found.effects and not full:
        triggers = (trigger for group in found.effects.groups for trigger in group.triggers)
        lists["Accepted triggers"] = [f"{trigger.name} on {trigger.table}" for trigger in triggers]
        lists["Generated columns, never written"] = found.effects.generated
    for title, items in lists.items():
        if items and full:
            report.heading(title).table([item] for item in items)
        elif items:
            report.heading(f"{title} ({len(items):,})").flow(_first(items), indent=2)
    if full:
        report.add(effects.summary(found.effects) if found.effects else Report()).add(_facts(found.facts))
    else:
        report.add(_bases(found.facts)).hint("See each, and whole lists", "inspect", name, "--full", indent=2)
    report.heading(f"Candidate duplicates ({page.total:,})")
    for candidate in page.items:
        report.add(_group(candidate.group))
        for item in candidate.conflicts:
            report.line((f"? {item.kind}: ", "yellow"), cut(item.message, 600), indent=4, hang=2)
        for reason in candidate.forbidden:
            report.line(("Forbidden: ", "bold red"), cut(reason, 600), indent=4)
        if not candidate.conflicts and not candidate.forbidden:
            report.line(("No conflict.", "green"), indent=4)
    report.gap().cut(page, "inspect", name)
    return report.add(_proposing(name, prefix)) if page.total else report


def groups(name: str, page: Page[Group], likely: int, *words: object, prefix: str = "rehearsal") -> Report:
    """Show a page of groups. `likely` counts that tier in the whole list, and `words` repeat its filters."""
    if not page.total:
        return Report().line(f"No duplicates were found in {name}.")
    summary = (
        f"{counted(page.total, 'group')} in {name}: {likely:,} likely, {page.total - likely:,} to review."
    )
    report = Report(prefix).line((summary, "bold"))
    for group in page.items:
        report.add(_group(group))
    return report.gap().cut(page, "find", name, *words).add(_proposing(name, prefix, likely=likely > 0))


def _first(items: Sequence[str]) -> list[str]:
    more = len(items) - _LISTED
    return [*items[:_LISTED], f"and {more:,} more"] if more > 1 else list(items)


def _bases(facts: Sequence[Fact]) -> Report:
    """The facts counted by how they are known, with the guesses about the customers' and orders' main parts."""
    counts = sorted(
        Counter(fact.basis for fact in facts).items(), key=lambda item: (item[0] != "guessed", item)
    )
    report = Report().heading("How each part is known", "a mapping overrules any of them")
    report.flow([f"{number:,} {basis}" for basis, number in counts], indent=2)
    guesses = dict.fromkeys(
        fact.subject
        for fact in facts
        if fact.basis == "guessed" and fact.subject.startswith(("customers.", "orders.", "guests."))
        if fact.subject != "customers.secret"
    )
    if guesses:
        report.line(("Check these guesses: ", "bold yellow"), ", ".join(guesses), indent=2, hang=2)
    return report


def _facts(facts: Sequence[Fact]) -> Report:
    """The facts, grouped by how they are known. The guesses come first, since they are what a person should check."""
    groups: dict[tuple[str, str], list[list[Cell]]] = defaultdict(list)
    for fact in sorted(facts, key=lambda fact: (fact.basis != "guessed", fact.basis)):
        groups[fact.basis, fact.why].append([fact.subject, fact.value])
    report = Report().heading("How each part is known", "a mapping overrules any of them")
    for (basis, why), rows in groups.items():
        report.line((basis, "bold yellow" if basis == "guessed" else "bold"), f": {why}", indent=2, hang=2)
        report.table(rows, indent=4)
    return report


def _settings(item: Source, prefix: str) -> Report:
    report = Report(prefix).verbatim((item.name, "bold"), f"  {item.dialect}  {item.location}")
    if item.profile:
        how = "recognised from the schema" if item.profile_choice == "auto" else "as you chose"
        report.line("Profile: ", (item.profile, "bold"), f" ({item.profile_title}), {how}.")
    if item.profile_unused and item.profile_choice == "file":
        lacking = (
            f"Left out, because the database lacks what they name: {listed(item.profile_unused, 20, '; ')}."
        )
        report.line((lacking, "yellow"))
    report.line(f"Scope: {item.scope} ({_SCOPES[item.scope]}).")
    if item.approvals > 1:
        report.line(f"Approvals: {item.approvals} different people must approve each plan.")
    for person, wanted in item.fewer_approvals_asked.items():
        report.line((f"{person} has asked to lower that to {wanted}.", "yellow"))
    if item.rules:
        report.line(f"Rule packs: {', '.join(item.rules)}")
    if item.allow_effects:
        report.line(
            "Generated columns, approved triggers, and whatever takes no part in a merge are accepted."
        )
    elif item.allow_inert:
        report.line("Views, virtual tables and triggers that take no part in a merge are accepted.")
    report.heading("Mapping", "its main parts" if item.profile else "as detected, with what you gave")
    # What each column holds runs to pages in a large shop, and `inspect` lists it with its basis.
    brief = ShopMapping.parse({**item.mapping, "columns": {}})
    if item.profile:
        shown = brief.customers.model_copy(update={"secret": (), "not_secret": (), "together": ()})
        brief = ShopMapping(customers=shown, orders=brief.orders)
    for line in brief.toml().strip().split("\n"):
        report.verbatim((line, "cyan" if line.startswith("[") else ""), indent=2)
    return report


def _group(group: Group) -> Report:
    tier = (group.tier, "bold green" if group.tier == "likely" else "bold yellow")
    keys = ", ".join(map(str, group.customers))
    keep = f"  keep {group.keep}: {group.why}"
    report = Report().gap().line(tier, (f"  {keys}", "bold"), keep, f"  score {group.score:.2f}", indent=2)
    for start in range(0, len(group.customers), _ACROSS):
        part = slice(start, start + _ACROSS)
        rows: list[list[Cell]] = [
            [item.field, (item.verdict, _VERDICTS[item.verdict]), *(cell(v, 100) for v in item.values[part])]
            for item in group.evidence
        ]
        report.table(rows, ["", "", *(f"customer {key}" for key in group.customers[part])], indent=4)
    return report


def _proposing(name: str, prefix: str, *, likely: bool = True) -> Report:
    report = Report(prefix).gap()
    if likely:
        report.shell_hint("Rehearse the likely groups", "propose", name, "--found")
    return report.shell_hint("Get a sheet to edit and propose", "find", name, "--csv")
