"""Commands that write a source, reverse that, or settle whether it happened."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rehearsal.cli import context
from rehearsal.cli.plans import recorded
from rehearsal.errors import RehearsalError

if TYPE_CHECKING:
    from rehearsal.models import Plan
    from rehearsal.workspace import Workspace


def approve(plan: context.PlanId, reason: context.Reason = None, by: context.By = None) -> None:
    """Approve a ready plan, for someone else to apply.

    As for `apply`, the confirmation must be typed at a terminal.
    """
    from rehearsal.render import plan as render

    with context.workspace() as workspace:
        current = _ready(workspace, plan)
        context.require_terminal("Approving a plan")
        context.tell(render.approval(workspace, current, prefix=context.prefix()))
        context.confirm(f"approve {current.digest[:8]}", "Approving a plan")
        approved = workspace.approve(current.id, digest=current.digest, by=context.person(by), reason=reason)
    context.show(approved, lambda: render.approved(approved, prefix=context.home_prefix()))


def apply(plan: context.PlanId, reason: context.Reason = None, by: context.By = None) -> None:
    """Apply a ready plan, after a typed confirmation.

    The confirmation must be typed at a terminal. No option skips it.
    """
    with context.workspace() as workspace:
        current = _ready(workspace, plan)
        confirm(workspace, current)
        _write(workspace, current, by, reason)


def undo(
    plan: context.PlanId,
    merge: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="Undo only this customer's merge or claim. Repeatable."),
    ] = None,
    reason: context.Reason = None,
    by: context.By = None,
) -> None:
    """Rehearse the reverse of an applied plan.

    The result is a plan like any other. At a terminal you can confirm and apply it at once.
    """
    with context.workspace() as workspace:
        with context.working("Rehearsing the undo"):
            reverse = workspace.undo(plan, merges=merge or None, by=context.person(by))
        if reverse.status != "ready" or context.settings.json or not context.at_terminal():
            recorded(reverse)
            return
        try:
            confirm(workspace, reverse)
        except RehearsalError as error:
            if error.code not in ("not_confirmed", "no_answer"):
                raise
            context.say(f"Nothing was undone. To do it later: {context.prefix()} apply {reverse.id}")
        else:
            _write(workspace, reverse, by, reason)


def recover(
    settle: Annotated[
        str | None, typer.Option(metavar="PLAN", help="Record your finding on this uncertain plan.")
    ] = None,
    outcome: Annotated[
        Literal["applied", "not-applied"] | None, typer.Option(help="With --settle: what you found.")
    ] = None,
    reason: context.Reason = None,
    by: context.By = None,
) -> None:
    """Settle interrupted applications. Nothing is replayed."""
    from rehearsal.render import lists
    from rehearsal.render import plan as render

    if (settle is None) != (outcome is None):
        raise typer.BadParameter("--settle and --outcome go together.")
    with context.workspace(remind=False) as workspace:
        if settle is not None:
            found: Literal["applied", "not_applied"] = "applied" if outcome == "applied" else "not_applied"
            plan = workspace.settle(settle, found, by=context.person(by), reason=context.because(reason))
            steps = render.next_steps(plan, prefix=context.prefix())
            context.show(plan, lambda: render.heading(plan).gap().add(steps))
            return
        with context.working("Reading the sources"):
            recoveries = workspace.recover()
    context.show(recoveries, lambda: lists.recoveries(recoveries, prefix=context.prefix()))
    if any(item.status in ("uncertain", "applying") for item in recoveries):
        raise typer.Exit(1)


def confirm(workspace: "Workspace", plan: "Plan") -> None:
    """Show the plan, and return only if a person at a terminal types the start of its digest."""
    from rehearsal.render import plan as render

    context.require_terminal("Applying a plan")
    context.tell(render.approval(workspace, plan, prefix=context.prefix()))
    context.confirm(phrase(plan), "Applying a plan")


def phrase(plan: "Plan") -> str:
    return f"apply {plan.digest[:8]}"


def _write(workspace: "Workspace", plan: "Plan", by: str | None, reason: str | None) -> None:
    from rehearsal.render import plan as render

    with context.working("Applying"):
        receipt = workspace.apply(plan.id, digest=plan.digest, by=context.person(by), reason=reason)
    context.show(
        receipt, lambda: render.receipt(receipt, prefix=context.prefix(), undoable=plan.kind == "merge")
    )


def _ready(workspace: "Workspace", plan: str) -> "Plan":
    with context.working("Comparing the plan with its source"):
        current = workspace.plan(plan)
    if current.status != "ready":
        raise _not_ready(current)
    return current


def _not_ready(plan: "Plan") -> RehearsalError:
    from rehearsal.plans.status import refusal_code
    from rehearsal.render import plan as render

    steps = render.next_steps(plan, prefix=context.prefix()).plain()
    lines = [f"Plan {plan.id} is {plan.status}, and only a ready plan can be applied.", *plan.reasons, steps]
    return RehearsalError(refusal_code(plan.status), "\n".join(lines).strip())
