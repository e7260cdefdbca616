"""Commands that make plans and read them."""

import sys
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from rehearsal.cli import context
from rehearsal.errors import RehearsalError
from rehearsal.render.text import Section

if TYPE_CHECKING:
    from rehearsal.models import Plan

Kind = Annotated[str | None, typer.Option("--kind", metavar="KIND", help="Only conflicts of this kind.")]
Table = Annotated[str | None, typer.Option("--table", metavar="TABLE", help="Only what concerns this table.")]
Column = Annotated[
    str | None, typer.Option("--column", metavar="COLUMN", help="Only conflicts over this column.")
]


def propose(
    name: context.Name,
    file: Annotated[
        str | None,
        typer.Argument(metavar="FILE", help="A proposal as JSON, CSV or .xlsx; - reads standard input."),
    ] = None,
    found: Annotated[bool, typer.Option("--found", help="Propose the likely groups of `find`.")] = False,
    guest_orders: Annotated[
        bool, typer.Option("--guest-orders", help="Claim the plain matches of `guest-orders`.")
    ] = False,
    doubtful: Annotated[
        bool, typer.Option("--doubtful", help="With --guest-orders: also those that the plan will ask about.")
    ] = False,
    by: context.By = None,
) -> None:
    """Rehearse merges or claims on a copy, and record the plan."""
    if found + guest_orders + (file is not None) != 1:
        raise typer.BadParameter("give either a proposal's FILE or --found or --guest-orders.")
    if doubtful and not guest_orders:
        raise typer.BadParameter("--doubtful goes with --guest-orders.")
    proposal = None if file is None else _read(file)
    with context.workspace() as workspace, context.working("Rehearsing"):
        if guest_orders:
            plan = workspace.propose_guest_orders(name, doubtful=doubtful, by=context.person(by))
        elif proposal is None:
            plan = workspace.propose_found(name, by=context.person(by))
        else:
            plan = workspace.propose(name, proposal, by=context.person(by))
    recorded(plan)


def refresh(plan: context.PlanId, by: context.By = None) -> None:
    """Rehearse again, keeping the decisions that still hold."""
    with context.workspace() as workspace, context.working("Rehearsing"):
        fresh = workspace.refresh(plan, by=context.person(by))
    recorded(fresh)


def plans(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Only this database's plans.")] = None,
    status: Annotated[
        list[str] | None, typer.Option("--status", metavar="STATUS", help="Only this status. Repeatable.")
    ] = None,
    waiting: Annotated[
        bool, typer.Option("--waiting", help="Only those that you can decide, approve or apply.")
    ] = False,
    by: context.By = None,
    offset: context.Offset = 0,
    limit: context.Limit = None,
) -> None:
    """List plans, newest first."""
    from rehearsal.models import Status
    from rehearsal.render import lists

    known = get_args(Status)
    wanted = [word for word in known if word in (status or ())]
    if len(wanted) < len(set(status or ())):
        raise typer.BadParameter(f"--status is one of {', '.join(known)}.")
    context.at_most_one(status=status, waiting=waiting)
    words = ([name] if name else []) + [word for each in wanted for word in ("--status", each)]
    with context.workspace() as workspace:
        if waiting:
            page = workspace.waiting(name, by=by, offset=offset, limit=limit or 30)
            words += ["--waiting", "--by", by] if by else ["--waiting"]
        else:
            page = workspace.plans(name, status=wanted or None, offset=offset, limit=limit or 30)
    context.show(page, lambda: lists.plans(page, *words, prefix=context.prefix()))


def review(
    plan: context.PlanId,
    show: Annotated[Section | None, typer.Option(help="Page through one of the plan's lists.")] = None,
    kind: Kind = None,
    table: Table = None,
    column: Column = None,
    customer: Annotated[
        str | None, typer.Option(metavar="KEY", help="Only what concerns this customer.")
    ] = None,
    offset: context.Offset = 0,
    limit: context.Limit = None,
) -> None:
    """Read a plan: checks, conflicts and every row change.

    Long lists are previews, and say so. --kind and --column narrow conflicts; --table and --customer
    narrow conflicts and row changes.
    """
    from rehearsal.render import plan as render
    from rehearsal.render import sections

    only = sections.Filter(kind, table, column, customer)
    narrowed: list[Section] = []
    if only.words():
        narrowed = ["conflicts"] if kind or column else ["conflicts", "changes"]
        if show not in (None, *narrowed):
            raise typer.BadParameter(f"these filters do not narrow {show}.")
    if offset and not show:
        raise typer.BadParameter("--offset pages through one list: add --show.")
    names = [show] if show else narrowed
    with context.workspace() as workspace:
        with context.working("Comparing the plan with its source"):
            current = workspace.plan(plan)
        if names:
            pages = {
                name: sections.fetch(workspace, current, name, only, offset, limit or 50) for name in names
            }
            data = pages[show] if show else pages
            context.show(data, lambda: render.excerpt(current, pages, only, prefix=context.prefix()))
        elif context.settings.json:
            lists = {
                "changes": workspace.changes(current.id, limit=limit or 50),
                "discarded": workspace.discarded(current.id, limit=limit or 50),
            }
            print(context.as_json({**dict(current), **lists}))
        else:
            context.say(render.review(workspace, current, prefix=context.prefix(), limit=limit))


def recorded(plan: "Plan") -> None:
    """Show a new plan, and exit with the status that says whether it is ready."""
    from rehearsal.render import plan as render

    context.show(plan, lambda: render.outcome(plan, prefix=context.prefix()))
    if plan.status != "ready":
        raise typer.Exit(context.NOT_READY)


def _read(file: str) -> dict[str, Any]:
    from rehearsal.files.proposals import MAX_PROPOSAL_BYTES, load_proposal, read_proposal

    if file != "-":
        return load_proposal(file)
    try:
        data = sys.stdin.buffer.read(MAX_PROPOSAL_BYTES + 1) if sys.stdin else b""
    except OSError as error:
        raise RehearsalError("invalid_proposal", f"Cannot read standard input: {error.strerror}.") from error
    return read_proposal(data, file)
