"""Commands that start another way in: the walkthrough, the review app and the MCP server."""

import os
from typing import Annotated

import typer

from rehearsal.cli import context
from rehearsal.errors import RehearsalError


def demo() -> None:
    """Walk through a merge on a fresh sample shop.

    With no terminal it answers for itself, on its own sample only.
    """
    from rehearsal.cli.walkthrough import Walkthrough

    with context.workspace() as workspace:
        result = Walkthrough(workspace).run()
    if context.settings.json:
        print(context.as_json(result))


def serve(
    port: Annotated[
        int, typer.Option("--port", min=0, max=65535, metavar="PORT", help="The port, on loopback.")
    ] = 8765,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")] = False,
) -> None:
    """Run the review app on this machine."""
    from rehearsal import web

    web.serve(context.home(), port=port, open_browser=not no_browser, ledger=context.settings.ledger)


def mcp() -> None:
    """Serve an agent's tools over MCP, on standard input and output.

    The tools look and propose. None connects a database, decides a conflict or applies a plan.
    """
    try:
        from mcp import Client  # noqa: F401 (version 1 of the SDK lacks it)
    except ImportError:
        raise RehearsalError(
            "extra_missing",
            "This needs version 2 of the MCP SDK. Install Rehearsal with the extra `mcp`, apart from Hermes: in its "
            "folder, run `pip install '.[mcp]'`.",
        ) from None
    from rehearsal.integrations.mcp import serve

    home = context.home().expanduser().absolute()
    # The user's terminal has neither the client's folder nor its environment, so commands name the workspace.
    if context.settings.home or os.environ.get("REHEARSAL_HOME"):
        context.settings.home = home
    if context.at_terminal():
        context.note("Waiting for an MCP client, which should start this command itself. Ctrl+C stops.")
    serve(home, prefix=context.home_prefix(), ledger=context.settings.ledger)
