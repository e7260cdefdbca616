"""`rehearsal kata`: recording, reviewing and measuring routines."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rehearsal.cli import context
from rehearsal.wording import counted

if TYPE_CHECKING:
    from rehearsal.kata.facade import Kata
    from rehearsal.kata.models import Routine

app = typer.Typer(name="kata", add_completion=False, rich_markup_mode=None)

Reference = Annotated[str, typer.Argument(metavar="ROUTINE", help="A routine's number, id or name.")]
Tool = Annotated[str, typer.Argument(metavar="TOOL", help="A tool's name.")]
File = Annotated[str, typer.Argument(metavar="FILE", help="OpenAI-format JSON Lines, or a Hermes state.db.")]


@contextmanager
def _open() -> Iterator["Kata"]:
    from rehearsal.kata.facade import Kata

    with Kata(context.home(), face="cli") as kata:
        yield kata


def _prefix() -> str:
    return f"{context.prefix()} kata"


def _show_status(kata: "Kata") -> None:
    from rehearsal.render import kata as render

    state = kata.status()
    context.show(state, lambda: render.status(state, prefix=_prefix()))


def _show_decision(routine: "Routine") -> None:
    from rehearsal.render import kata as render

    context.show(routine, lambda: render.decided(routine))


@app.callback(invoke_without_command=True)
def _root(parsed: typer.Context) -> None:
    """Turn an agent's repeated tool calls into approved tools.

    With no command, list the routines. New here? Run `rehearsal kata demo`.
    """
    if parsed.invoked_subcommand is None:
        list_()


@app.command()
def demo() -> None:
    """Watch a routine be found, approved and run. It needs no model."""
    from rehearsal.kata.demo import demo as play
    from rehearsal.render import kata as render

    shown = play()
    context.show(shown, lambda: render.demo(shown))


@app.command()
def status() -> None:
    """Show whether Kata records, what it holds, and where."""
    with _open() as kata:
        _show_status(kata)


@app.command()
def enable() -> None:
    """Start recording tool calls."""
    with _open() as kata:
        kata.enable()
        _show_status(kata)


@app.command()
def disable() -> None:
    """Stop recording. What was recorded stays."""
    with _open() as kata:
        kata.disable()
        _show_status(kata)


@app.command()
def exclude(tool: Tool) -> None:
    """Never store a tool's payloads, and erase those stored. * is a wildcard."""
    with _open() as kata:
        kata.exclude(tool)
        _show_status(kata)


@app.command()
def include(tool: Tool) -> None:
    """Withdraw an exclusion."""
    with _open() as kata:
        kata.include(tool)
        _show_status(kata)


@app.command()
def forget(
    conversation: Annotated[str | None, typer.Option(metavar="ID", help="Only this conversation.")] = None,
) -> None:
    """Erase recorded calls, run traces and undecided candidates."""
    with _open() as kata:
        calls = kata.forget(conversation)
    context.show({"forgotten": calls}, lambda: f"Forgot {counted(calls, 'call')}. Approved routines stay.")


@app.command("import")
def import_(file: File) -> None:
    """Learn from past conversations. Nothing is imported twice."""
    from rehearsal.render import kata as render

    with _open() as kata, context.working("Importing"):
        result = kata.import_history(file)
    context.show(result, lambda: render.imported(result, prefix=_prefix()))


@app.command()
def declare(
    tool: Tool, effect: Annotated[Literal["read", "write", "external"], typer.Argument(metavar="EFFECT")]
) -> None:
    """Say what a tool does: read, write or external.

    Routines that use the tool go stale if their effect changes. Each new version needs its own approval.
    """
    from rehearsal.render import kata as render

    with _open() as kata:
        kata.declare(tool, effect=effect)
        state = kata.status()
    context.show(state, lambda: render.declared(state, prefix=_prefix()))


@app.command("list")
def list_(
    everything: Annotated[
        bool, typer.Option("--all", help="Also the rejected, retired and superseded.")
    ] = False,
) -> None:
    """Look for routines, and list the candidates, best first, and those in use."""
    from rehearsal.kata.models import ADOPTED
    from rehearsal.render import kata as render

    with _open() as kata, context.working("Looking for routines"):
        found = kata.discover() + kata.routines(*ADOPTED)
        found += kata.routines("rejected", "retired", "superseded") if everything else []
        state = kata.status()
    report = render.routines(found, prefix=_prefix())
    context.show(found, lambda: report if found else report.gap().add(render.status(state, prefix=_prefix())))


@app.command()
def review(routine: Reference) -> None:
    """Show a routine's card."""
    from rehearsal.render import kata as render

    with _open() as kata:
        found = kata.routine(routine)
    context.show(found, lambda: render.card(found, prefix=_prefix()))


@app.command()
def approve(
    routine: Reference,
    naming: Annotated[
        list[str] | None, typer.Argument(metavar="[as NAME]", help="The new tool's name.")
    ] = None,
    read_ahead: Annotated[
        bool,
        typer.Option("--read-ahead", help="Also run its later reads unasked, after the agent's first call."),
    ] = False,
    by: context.By = None,
) -> None:
    """Approve a routine, after a typed confirmation.

    The confirmation must be typed at a terminal. No option skips it.
    """
    from rehearsal.render import kata as render

    if naming and (len(naming) != 2 or naming[0] != "as"):
        raise typer.BadParameter("name it like this: approve 1 as triage")
    with _open() as kata:
        found = kata.approvable(routine, name=naming[1] if naming else None, read_ahead=read_ahead)
        context.require_terminal("Approving a routine")
        context.tell(render.approval(found))
        context.confirm(f"approve {found.digest[:8]}", "Approving a routine")
        with context.working("Validating again"):
            approved = kata.approve(
                found.number,
                digest=found.digest,
                by=context.person(by),
                name=found.name,
                read_ahead=read_ahead,
            )
    _show_decision(approved)


@app.command()
def reject(routine: Reference, reason: context.Reason = None, by: context.By = None) -> None:
    """Refuse a candidate for good."""
    with _open() as kata:
        _show_decision(kata.reject(routine, by=context.person(by), reason=reason))


@app.command()
def retire(routine: Reference, reason: context.Reason = None, by: context.By = None) -> None:
    """Take a routine out of use."""
    with _open() as kata:
        _show_decision(kata.retire(routine, by=context.person(by), reason=reason))


@app.command()
def runs(
    routine: Annotated[str | None, typer.Argument(metavar="[ROUTINE]", help="Only this routine's.")] = None,
    offset: context.Offset = 0,
    limit: context.Limit = None,
) -> None:
    """Show the traces of the latest runs."""
    from rehearsal.render import kata as render

    with _open() as kata:
        found = kata.runs(routine, offset=offset, limit=limit or 10)
    context.show(found, lambda: render.runs(found))


@app.command()
def savings() -> None:
    """Show the calls, requests, tokens and time that your runs saved."""
    from rehearsal.render import kata as render

    with _open() as kata:
        total = kata.savings()
    context.show(total, lambda: render.savings(total))


@app.command()
def backtest(
    file: File,
    routines: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="How many to mine.")] = 10,
    read: Annotated[
        list[str] | None,
        typer.Option(metavar="TOOL", help="A tool that only reads; * is a wildcard. Repeatable."),
    ] = None,
) -> None:
    """Mine half of a history, and count what that saves on the other half."""
    from rehearsal.render import kata as render

    with _open() as kata, context.working("Backtesting"):
        result = kata.backtest(file, routines=routines, reads=read or ())
    context.show(result, lambda: render.backtest(result))
