"""The two ways in for someone new: the walkthrough and the review app."""

from typing import Annotated

import typer

from rehearsal.cli import context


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

    web.serve(context.home(), port=port, open_browser=not no_browser)
