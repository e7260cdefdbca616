"""The tree of commands, and the options that all of them take."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_command, get_group

from rehearsal import __version__
from rehearsal.cli import apply, context, decide, demo, kata, plans, record, sources

_COMMANDS = (
    demo.demo, demo.serve, demo.mcp,
    sources.add, sources.configure, sources.list_, sources.remove, sources.inspect, sources.find,
    sources.guest_orders, plans.propose, plans.plans, plans.review, decide.resolve, plans.refresh,
    decide.discard, decide.pairs,
    apply.approve, apply.apply, apply.undo, apply.recover,
    record.audit, record.export, record.prune, record.erase, record.move_ledger,
)  # fmt: skip


def build() -> TyperGroup:
    app = _typer()
    app.callback()(_root)
    for function in _COMMANDS:
        app.command(function.__name__.rstrip("_").replace("_", "-"))(function)
    app.add_typer(kata.app)
    root = get_group(app)
    shared = _typer()
    shared.command()(_shared)
    options = get_command(shared).params
    for command in walk(root):
        command.params.extend(options)
    if log := os.environ.get("REHEARSAL_LOG"):
        context.settings.log = Path(log)
    return root


def walk(command: Any) -> Iterator[Any]:
    """Yield a command and all below it. Typer keeps their common class private."""
    yield command
    for child in getattr(command, "commands", {}).values():
        yield from walk(child)


def _typer() -> typer.Typer:
    # Rich takes longer to draw the help than the whole process may.
    return typer.Typer(
        add_completion=False, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]}
    )


def _version(wanted: bool) -> None:
    if wanted:
        print(f"rehearsal {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Merge duplicate customers safely: rehearse on a copy, review, apply, undo.

    New here? Run `rehearsal demo`.
    """


def _remember(parameter: typer.CallbackParam, value: object) -> None:
    if value == "":
        raise typer.BadParameter("it is empty.")
    if value:
        name = str(parameter.name)
        setattr(context.settings, name, Path(str(value)) if name in ("home", "log") else value)


def _option(name: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=help, metavar=metavar, callback=_remember, expose_value=False)


def _shared(
    json: Annotated[bool, _option("--json", "Print only JSON on standard output.")] = False,
    home: Annotated[str | None, _option("--home", "The workspace. Default: REHEARSAL_HOME.", "DIR")] = None,
    ledger: Annotated[
        str | None, _option("--ledger", "A team's ledger on PostgreSQL. Default: REHEARSAL_LEDGER.", "URL")
    ] = None,
    hermes: Annotated[bool, _option("--hermes", "Use the workspace of the Hermes plugin.")] = False,
    hermes_profile: Annotated[
        str | None, _option("--hermes-profile", "As --hermes, in this Hermes profile.", "NAME")
    ] = None,
    log: Annotated[
        str | None, _option("--log", "Append audit events here. Default: REHEARSAL_LOG.", "FILE")
    ] = None,
) -> None:
    """Declare the options that `build` copies to every command, so they go before or after its name."""
