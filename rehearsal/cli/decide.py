"""Commands with which a person decides."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from rehearsal.cli import context
from rehearsal.cli.plans import Column, Kind, Table, recorded
from rehearsal.errors import RehearsalError
from rehearsal.wording import listed

if TYPE_CHECKING:
    from rehearsal.models import Conflict, Plan
    from rehearsal.render.sections import Filter


def resolve(
    plan: context.PlanId,
    conflict: Annotated[
        str | None, typer.Argument(metavar="CONFLICT", help="A conflict's id, such as 3:4.")
    ] = None,
    answer: Annotated[str | None, typer.Argument(metavar="CHOICE", help="One of its choices.")] = None,
    choice: Annotated[
        str | None,
        typer.Option("--choice", metavar="CHOICE", help="The answer to CONFLICT, or to all that match."),
    ] = None,
    kind: Kind = None,
    table: Table = None,
    column: Column = None,
    save: Annotated[
        bool, typer.Option("--save", help="Save value and collision answers to the mapping.")
    ] = False,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="CUSTOMER", help="Take this customer's merge out of the plan. Repeatable."),
    ] = None,
    set_aside: Annotated[
        bool, typer.Option("--set-aside", help="Take out every merge that is undecided or blocked.")
    ] = False,
    withdraw: Annotated[
        list[str] | None,
        typer.Option(metavar="DECISION", help="Take back the decision with this conflict id. Repeatable."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what the answers would change, and record nothing.")
    ] = False,
    reason: context.Reason = None,
    by: context.By = None,
) -> None:
    """Decide conflicts, which makes one new plan.

    With no choice, it goes through the plan merge by merge at a terminal. With --choice and any of --kind, --table
    and --column, it answers all that match, except access conflicts.
    """
    from rehearsal.cli import walk
    from rehearsal.render import cards
    from rehearsal.render.sections import Filter
    from rehearsal.rules.conflicts import ALWAYS_SAVED

    only = Filter(kind, table, column)
    if answer and choice:
        raise typer.BadParameter("give the choice once.")
    choice = answer or choice
    if conflict and only.words():
        raise typer.BadParameter("give a CONFLICT or filters, not both.")
    if (drop or set_aside or withdraw) and (conflict or only.words()):
        raise typer.BadParameter("--drop, --set-aside and --withdraw take no CONFLICT and no filters.")
    for option in ({"choice": choice}, {"save": save}, {"dry_run": dry_run}):
        context.at_most_one(drop=drop, set_aside=set_aside, withdraw=withdraw, **option)
    if choice and not conflict and not only.words():
        raise typer.BadParameter("say what the choice answers: a CONFLICT, or --kind, --table or --column.")
    who = context.person(by)
    with context.workspace() as workspace:
        given = walk.Walk({conflict: choice} if conflict and choice else {})
        if not (choice or drop or set_aside or withdraw):
            current = workspace.plan(plan)
            asked = _to_ask(current, conflict, [c for c in current.conflicts if only.admits(c)])
            # A pick on a card says nothing that could be saved.
            narrowed = conflict or only.words() or save
            given = walk.by_conflict(asked) if narrowed else walk.by_merge(workspace, current)
        is_wide = save or any(word in ALWAYS_SAVED for word in (choice, *given.choices()))
        if dry_run or (is_wide and context.at_terminal()):
            with context.working("Rehearsing what this would change"):
                answers = (
                    given.answers if conflict or not choice else _in_bulk(workspace.plan(plan), only, choice)
                )
                found = workspace.preview(plan, answers, save=save, cards=given.accepted)
            if dry_run:
                context.show(found, lambda: cards.preview(found))
                return
            context.tell(cards.preview(found))
        why = context.because(reason)
        with context.working("Rehearsing with your decisions"):
            if given.answers or given.accepted:
                revised = workspace.resolve(
                    plan, given.answers, cards=given.accepted, by=who, reason=why, save=save
                )
            elif choice:
                revised = workspace.resolve_all(
                    plan, choice, kind=kind, table=table, column=column, by=who, reason=why, save=save
                )
            elif drop:
                revised = workspace.drop(plan, drop, by=who, reason=why)
            elif withdraw:
                revised = workspace.withdraw(plan, withdraw, by=who, reason=why)
            else:
                revised = workspace.set_aside(plan, by=who, reason=why)
    recorded(revised)


def discard(plan: context.PlanId, reason: context.Reason = None, by: context.By = None) -> None:
    """Close a plan that you will not apply."""
    from rehearsal.render.plan import discarded

    with context.workspace() as workspace:
        closed = workspace.discard(plan, by=context.person(by), reason=context.because(reason))
    context.show(closed, lambda: discarded(closed))


def pairs(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A connected database. Default: list them all.")
    ] = None,
    mark: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="KEY KEY", help="Mark two customers as different people."),
    ] = None,
    withdraw: Annotated[
        tuple[str, str] | None, typer.Option(metavar="KEY KEY", help="Withdraw such a mark.")
    ] = None,
    reason: context.Reason = None,
    by: context.By = None,
) -> None:
    """List, mark and withdraw pairs of different people."""
    from rehearsal.render import lists

    context.at_most_one(mark=mark, withdraw=withdraw)
    with context.workspace() as workspace:
        if keys := mark or withdraw:
            if name is None:
                raise typer.BadParameter("give the database's NAME.")
            change = workspace.mark_different if mark else workspace.withdraw_different
            change(name, *keys, by=context.person(by), reason=context.because(reason))
            context.note(f"{'Marked' if mark else 'Withdrew the mark on'} {keys[0]} and {keys[1]}.")
        names = [source.name for source in workspace.sources()] if name is None else [name]
        found = [(each, pair) for each in names for pair in workspace.pairs(each)]
    context.show([{"source": each, **dict(pair)} for each, pair in found], lambda: lists.pairs(found))


def _to_ask(plan: "Plan", wanted: str | None, matching: Sequence["Conflict"]) -> list["Conflict"]:
    """Return the conflicts to ask about, or refuse if there are none or there is no terminal."""
    if plan.status not in ("needs_review", "blocked") or not plan.conflicts:
        review = f"{context.prefix()} review {plan.id}"
        raise RehearsalError(
            "nothing_to_decide",
            f"Plan {plan.id} is {plan.status}, with nothing to decide. Run: {review}",
        )
    found = [item for item in matching if wanted in (None, item.id)]
    if not found:
        open_ids = listed(item.id for item in plan.conflicts)
        raise RehearsalError("unknown_conflict", f"Plan {plan.id} has no such conflict. Open: {open_ids}.")
    if not context.at_terminal():
        example = f"{found[0].id} --choice {'|'.join(found[0].choices)} --reason TEXT"
        raise typer.BadParameter(f"there is no terminal to ask at, so give the answer: {example}")
    return found


def _in_bulk(plan: "Plan", only: "Filter", choice: str) -> dict[str, str]:
    """Return the answers that `resolve_all` would give."""
    found = {c.id: choice for c in plan.conflicts if only.admits(c) and c.in_bulk and choice in c.choices}
    if not found:
        raise RehearsalError("invalid_answer", "No matching open conflict takes that answer in bulk.")
    return found
