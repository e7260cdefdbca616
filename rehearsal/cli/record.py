"""Commands that read the record, export it, and thin it out."""

from datetime import UTC, date, datetime, time, timedelta
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rehearsal.cli import context
from rehearsal.cli.output import Output, deliver
from rehearsal.wording import counted, listed

if TYPE_CHECKING:
    from rehearsal.models import Erasure
    from rehearsal.workspace import Workspace

Csv = Annotated[bool, typer.Option("--csv", help="CSV that is safe to open in a spreadsheet.")]


def audit(
    plan: Annotated[
        str | None, typer.Option("--plan", metavar="PLAN", help="This plan, its revisions and its undos.")
    ] = None,
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Only this database.")] = None,
    customer: Annotated[str | None, typer.Option(metavar="KEY", help="Only this customer.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="From this ISO date or time.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Up to this one, included.")] = None,
    last: Annotated[
        int | None, typer.Option(min=1, max=10**9, metavar="N", help="Only the latest events.")
    ] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check the whole hash chain.")] = False,
    approvals: Annotated[bool, typer.Option("--approvals", help="One row for each applied merge.")] = False,
    csv: Csv = False,
    output: Output = None,
) -> None:
    """Print the audit trail as JSON Lines, or verify it."""
    context.at_most_one(verify=verify, approvals=approvals, last=last)
    if verify and any((plan, source, customer, since, until)):
        raise typer.BadParameter("--verify checks the whole chain, so it takes no filters.")
    if (csv or output) and not approvals:
        raise typer.BadParameter("--csv and --output go with --approvals.")
    start, end, form = _moment(since, time.min), _moment(until, time.max), _format(csv, output)
    with context.workspace() as workspace:
        if verify:
            _verify(workspace)
        elif approvals:
            rows = workspace.approvals(
                plan=plan, source=source, customer=customer, since=start, until=end, format=form
            )
            deliver(rows, output)
        else:
            events = workspace.audit(
                plan=plan, source=source, customer=customer, since=start, until=end,
                limit=last, newest_first=bool(last),
            )  # fmt: skip
            events = reversed(list(events)) if last else events
            if context.settings.json:
                print(context.as_json(list(events)))
                return
            for event in events:
                print(context.as_json(event, indent=None))


def export(
    what: Annotated[
        Literal["report", "diff", "key-map"],
        typer.Argument(metavar="WHAT", help="A plan's report or row diff, or a database's old-to-new keys."),
    ],
    subject: Annotated[str, typer.Argument(metavar="PLAN|NAME", help="The plan; for key-map, the database.")],
    csv: Csv = False,
    output: Output = None,
) -> None:
    """Export a report, a diff or the key map, as JSON or CSV.

    WHAT is report, diff or key-map. A FILE whose name ends in .csv implies --csv.
    """
    form = _format(csv, output)
    with context.workspace() as workspace, context.working("Exporting"):
        if what == "key-map":
            text = workspace.key_map(subject, format=form)
        else:
            text = workspace.export(subject, what, format=form)
    deliver(text, output)


def prune(
    older_than: Annotated[
        int, typer.Option(min=0, max=36500, metavar="DAYS", help="Keep plans younger than this.")
    ] = 30,
) -> None:
    """Delete old plans that were never applied."""
    with context.workspace() as workspace, context.working("Pruning"):
        pruned = workspace.prune(timedelta(days=older_than))
    message = f"Deleted {counted(pruned, 'unapplied plan')} older than {counted(older_than, 'day')}."
    context.show({"pruned": pruned}, lambda: message)


def erase(
    name: context.Name,
    customer: Annotated[str, typer.Argument(metavar="CUSTOMER", help="The customer's key.")],
    by: context.By = None,
) -> None:
    """Erase a customer from the workspace, for good.

    Shows what will go, and asks for a typed confirmation. The database itself is not changed.
    """
    context.require_terminal("Erasing a customer")
    with context.workspace() as workspace:
        with context.working("Looking"):
            planned = workspace.erase(name, customer, by=context.person(by), dry_run=True)
        for line in _what_will_go(name, planned):
            context.note(line)
        context.confirm(f"erase {customer}", "Erasing a customer")
        with context.working("Erasing"):
            done = workspace.erase(name, customer, by=context.person(by))
    message = (
        f"Erased customer {customer}: {counted(done.plans_deleted, 'plan')} deleted, "
        f"{done.plans_redacted:,} redacted, {counted(done.reasons_erased, 'reason')} erased, "
        f"{counted(done.pairs_forgotten, 'pair')} forgotten."
    )
    context.show(done, lambda: message)


def move_ledger(by: context.By = None) -> None:
    """Copy this workspace's ledger to the empty one at --ledger.

    Digests, undos and the audit chain stay valid, and the original is not changed. Run it as the new ledger's owner.
    """
    with context.workspace() as workspace, context.working("Moving the ledger"):
        moved = workspace.move_ledger(by=context.person(by))
    lines = [
        f"Moved the ledger, with its chain of {counted(moved.events, 'event')} intact.",
        f"Head before the move: {moved.head}",
        "The original is unchanged and still works, so set REHEARSAL_LEDGER wherever this workspace is used.",
    ]
    context.show(moved, lambda: "\n".join(lines))


def _what_will_go(name: str, planned: "Erasure") -> list[str]:
    facts = {
        "Customers": listed(planned.customers, 20),
        "Known as": listed(planned.names),
        "Unapplied plans to delete": listed(planned.deleted, 20),
        "Plans to redact": listed(planned.redacted, 20),
        "Merges that can never be undone afterwards": planned.merges_lost,
        "Reasons to erase": planned.reasons_erased,
        '"Different" pairs to forget': planned.pairs_forgotten,
        "Stored searches to delete": planned.searches_deleted,
        "Drafts to delete": planned.drafts_deleted,
    }
    lines = [f"  {label}: {value}" for label, value in facts.items() if value]
    return [
        f"This erases from the workspace's record of {name}:",
        *lines,
        "The database itself is not changed.",
    ]


def _verify(workspace: "Workspace") -> None:
    verdict = workspace.verify_audit()
    if verdict.problems:
        lines = ["The audit trail has been tampered with or damaged:", *(f"  {p}" for p in verdict.problems)]
    else:
        lines = [
            f"The audit trail is intact: {counted(verdict.events, 'event')}.",
            f"Head: {verdict.head}",
            "Keep the head somewhere else: only that reveals a rewrite of the whole chain.",
        ]
    context.show({"intact": not verdict.problems, **vars(verdict)}, lambda: "\n".join(lines))
    if verdict.problems:
        raise typer.Exit(1)


def _format(csv: bool, output: str | None) -> Literal["json", "csv"]:
    context.at_most_one(csv=csv and output in (None, "-"), json=context.settings.json)
    return "csv" if csv or (output or "").lower().endswith(".csv") else "json"


def _moment(text: str | None, of_day: time) -> datetime | None:
    """Parse an ISO time. A bare date stands for `of_day` on it, and a time without an offset is local."""
    if text is None:
        return None
    try:
        bare = len(text) <= len("2025-01-31")
        given = datetime.combine(date.fromisoformat(text), of_day) if bare else datetime.fromisoformat(text)
        return given.astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise typer.BadParameter(f"{text!r} is not a time like 2025-01-31 or 2025-01-31T09:00Z.") from None
