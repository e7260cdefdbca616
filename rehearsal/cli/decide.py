"""Commands with which a person decides."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from rehearsal.cli import context
from rehearsal.cli.plans import Column, Kind, Table, recorded
from rehearsal.errors import RehearsalError, listed
from rehearsal.wording import counted

if TYPE_CHECKING:
    from rehearsal.models import Conflict, Key, Plan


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
    reason: context.Reason = None,
    by: context.By = None,
) -> None:
    """Decide conflicts, which makes one new plan.

    With no choice, it walks through the conflicts at a terminal. With --choice and any of --kind, --table
    and --column, it answers all that match, except access conflicts.
    """
    from rehearsal.render.sections import Filter

    only = Filter(kind, table, column)
    if answer and choice:
        raise typer.BadParameter("give the choice once.")
    choice = answer or choice
    if conflict and only.words():
        raise typer.BadParameter("give a CONFLICT or filters, not both.")
    if (drop or set_aside) and (conflict or only.words()):
        raise typer.BadParameter("--drop and --set-aside take no CONFLICT and no filters.")
    context.at_most_one(drop=drop, set_aside=set_aside, choice=choice)
    context.at_most_one(drop=drop, set_aside=set_aside, save=save)
    if choice and not conflict and not only.words():
        raise typer.BadParameter("say what the choice answers: a CONFLICT, or --kind, --table or --column.")
    who = context.person(by)
    with context.workspace() as workspace:
        answers = {conflict: choice} if conflict and choice else {}
        if not (choice or drop or set_aside):
            current = workspace.plan(plan)
            answers = _walk(_to_ask(current, conflict, [c for c in current.conflicts if only.admits(c)]))
        why = context.because(reason)
        with context.working("Rehearsing with your decisions"):
            if answers:
                revised = workspace.resolve(plan, answers, by=who, reason=why, save=save)
            elif choice:
                revised = workspace.resolve_all(
                    plan, choice, kind=kind, table=table, column=column, by=who, reason=why, save=save
                )
            elif drop:
                revised = workspace.drop(plan, drop, by=who, reason=why)
            else:
                revised = workspace.set_aside(plan, by=who, reason=why)
    recorded(revised)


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


def _walk(conflicts: Sequence["Conflict"]) -> dict[str, str]:
    """Ask about each conflict in turn. Nothing is recorded until the end, so that one plan results."""
    from rehearsal.render import conflicts as render
    from rehearsal.render.report import Report

    answers: dict[str, str] = {}
    if len(conflicts) > 1:
        context.tell(
            Report().line((counted(len(conflicts), "open conflict"), "bold")).add(render.grouped(conflicts))
        )
        context.note('Type a choice, "skip" to leave one open, or "done" to stop and record your answers.')
    # Who is who comes first: the questions about a customer who leaves a merge go with them.
    conflicts = sorted(conflicts, key=lambda item: item.kind != "identity")
    gone: set[Key] = set()

    def waiting(item: "Conflict") -> bool:
        return item.id not in answers and (item.merge is None or gone.isdisjoint(item.customers))

    for at, item in enumerate(conflicts):
        if not waiting(item):
            continue
        alike = [
            other for other in conflicts[at:] if waiting(other) and render.topic(other) == render.topic(item)
        ]
        bulk = len(alike) > 1 and item.in_bulk
        context.tell(
            Report().line().line((f"{at + 1:,} of {len(conflicts):,}", "dim")).add(render.conflict(item))
        )
        offered = [*item.choices, "skip", "done"]
        if bulk:
            offered += [f"{name} all" for name in item.choices]
            context.note(f'Add "all" to answer the {len(alike):,} like this, as in "{item.choices[0]} all".')
        question = f"{', '.join(item.choices)}, skip or done?"
        while (typed := " ".join(context.ask(question).lower().split())) not in offered:
            context.note("That is not one of the choices.")
        if typed == "done":
            break
        if typed == "skip":
            continue
        covered = alike if typed.endswith(" all") else [item]
        for answered in covered:
            answers[answered.id] = typed.split()[0]
            if answers[answered.id] == "different":
                gone |= set(answered.customers) - {answered.merge}
    if not answers:
        raise RehearsalError("nothing_decided", "You answered no conflict, so the plan is as it was.")
    return answers
