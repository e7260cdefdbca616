"""Commands that write a source, reverse that, or settle whether it happened."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rehearsal.cli import shell
from rehearsal.cli.plans import recorded
from rehearsal.errors import RehearsalError

if TYPE_CHECKING:
    from rehearsal.models import Plan
    from rehearsal.workspace import Workspace

# As `Workspace.apply` would refuse a plan with that status.
_CODES = {
    "superseded": "superseded",
    "stale": "stale_plan",
    **dict.fromkeys(("applied", "undone"), "already_applied"),
    **dict.fromkeys(("applying", "uncertain"), "recovery_needed"),
}


def apply(plan: shell.PlanId, reason: shell.Reason = None, by: shell.By = None) -> None:
    """Apply a ready plan, after a typed confirmation.

    The confirmation must be typed at a terminal. No option skips it.
    """
    with shell.workspace() as workspace:
        with shell.working("Comparing the plan with its source"):
            current = workspace.plan(plan)
        if current.status != "ready":
            raise _not_ready(current)
        approve(workspace, current)
        _write(workspace, current, by, reason)


def undo(
    plan: shell.PlanId,
    merge: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Undo only this customer's merge. Repeatable.")
    ] = None,
    reason: shell.Reason = None,
    by: shell.By = None,
) -> None:
    """Rehearse the reverse of an applied plan.

    The result is a plan like any other. At a terminal you can confirm and apply it at once.
    """
    with shell.workspace() as workspace:
        with shell.working("Rehearsing the undo"):
            reverse = workspace.undo(plan, merges=merge or None, by=shell.person(by))
        if reverse.status != "ready" or shell.settings.json or not shell.at_terminal():
            recorded(reverse)
            return
        try:
            approve(workspace, reverse)
        except RehearsalError as error:
            if error.code not in ("not_confirmed", "no_answer"):
                raise
            shell.say(f"Nothing was undone. To do it later: {shell.prefix()} apply {reverse.id}")
        else:
            _write(workspace, reverse, by, reason)


def recover(
    settle: Annotated[
        str | None, typer.Option(metavar="PLAN", help="Record your finding on this uncertain plan.")
    ] = None,
    outcome: Annotated[
        Literal["applied", "not-applied"] | None, typer.Option(help="With --settle: what you found.")
    ] = None,
    reason: shell.Reason = None,
    by: shell.By = None,
) -> None:
    """Settle interrupted applications. Nothing is replayed."""
    from rehearsal.render import lists
    from rehearsal.render import plan as render

    if (settle is None) != (outcome is None):
        raise typer.BadParameter("--settle and --outcome go together.")
    with shell.workspace(remind=False) as workspace:
        if settle is not None:
            found: Literal["applied", "not_applied"] = "applied" if outcome == "applied" else "not_applied"
            plan = workspace.settle(settle, found, by=shell.person(by), reason=shell.because(reason))
            steps = render.next_steps(plan, prefix=shell.prefix())
            shell.show(plan, lambda: render.heading(plan).gap().add(steps))
            return
        with shell.working("Reading the sources"):
            recoveries = workspace.recover()
    shell.show(recoveries, lambda: lists.recoveries(recoveries, prefix=shell.prefix()))
    if any(item.status in ("uncertain", "applying") for item in recoveries):
        raise typer.Exit(1)


def approve(workspace: "Workspace", plan: "Plan") -> None:
    """Show the plan, and return only if a person at a terminal types the start of its digest."""
    from rehearsal.render import plan as render

    shell.require_terminal("Applying a plan")
    shell.tell(render.approval(workspace, plan, prefix=shell.prefix()))
    shell.confirm(phrase(plan), "Applying a plan")


def phrase(plan: "Plan") -> str:
    return f"apply {plan.digest[:8]}"


def _write(workspace: "Workspace", plan: "Plan", by: str | None, reason: str | None) -> None:
    from rehearsal.render import plan as render

    with shell.working("Applying"):
        receipt = workspace.apply(plan.id, digest=plan.digest, by=shell.person(by), reason=reason)
    shell.show(receipt, lambda: render.receipt(receipt, prefix=shell.prefix(), undoable=plan.kind == "merge"))


def _not_ready(plan: "Plan") -> RehearsalError:
    from rehearsal.render import plan as render

    steps = render.next_steps(plan, prefix=shell.prefix()).plain()
    lines = [f"Plan {plan.id} is {plan.status}, and only a ready plan can be applied.", *plan.reasons, steps]
    return RehearsalError(_CODES.get(plan.status, "not_ready"), "\n".join(lines).strip())
