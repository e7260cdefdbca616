"""The Hermes Agent plugin.

Starting imports only the standard library and writes nothing, so each handler imports its own work.
"""

import argparse
import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

from rehearsal import agent
from rehearsal.integrations.hermes import install, progress
from rehearsal.integrations.hermes.host import LOCAL_SURFACES, Host, workspace_home
from rehearsal.integrations.hermes.observer import Observer
from rehearsal.integrations.hermes.read_ahead import ReadAhead
from rehearsal.integrations.hermes.routines import TOOLSET, Routines
from rehearsal.next_steps import HERMES_TERMINAL, SLASH

__all__ = ["register", "workspace_home"]

_HERE = Path(__file__).parent
_PASSWORD_TYPED = (
    "Nothing was changed. Warning: that line holds a password, and Hermes has already saved it in plain text in its "
    "history (.hermes_history in the profile's folder, or the chat itself). Delete it there, or change the password."
    "\n\nLeave the password out of the URL. Put it in an environment variable, and name that with --password-env."
)


def register(ctx: Any) -> None:
    host = Host(ctx)
    routines = Routines(host)
    observer = Observer(host, routines)

    for schema in agent.schemas():
        if schema["name"] == "rehearsal_inspect":
            schema["description"] += " The skill hermes-rehearsal:merge-customers has the workflow."
        toolset = TOOLSET if schema["name"] == "kata_run" else "rehearsal"
        host.add_tool(toolset, schema, partial(_tool, host, routines, schema["name"]))
    routines.restore()
    host.on_unload(routines.close)

    for name, description, hint in (
        (
            "rehearsal",
            "Review, decide, apply and undo customer merges",
            "[list|add|review|resolve|apply|undo]",
        ),
        ("kata", "Review and approve the agent's repeated routines", "[enable|review|approve|reject|retire]"),
    ):
        ctx.register_command(name, partial(_command, host, routines, name), description, hint)
    ctx.register_cli_command(
        "rehearsal", "Rehearsal's command line, on this profile", _take_all, _command_line
    )
    ctx.register_skill("merge-customers", _HERE / "skill" / "SKILL.md", "Merge duplicate customers safely")

    ctx.register_middleware("llm_request", routines.note_request)
    ctx.register_hook("pre_llm_call", observer.before_turn)
    ctx.register_hook("post_api_request", observer.after_request)
    ctx.register_hook("post_tool_call", observer.after_call)
    ctx.register_hook("transform_tool_result", ReadAhead(routines).extend_result)
    ctx.register_hook("post_approval_response", host.note_answer)
    ctx.register_hook("on_session_end", observer.after_turn)


def _tool(host: Host, routines: Routines, name: str, arguments: object, /, **ids: Any) -> str:
    if install.advice():
        return json.dumps({"error": "Rehearsal is not fully installed. Ask the user to run /rehearsal."})
    if name == "kata_run":
        return routines.run_named(arguments, ids)
    from rehearsal.agent import tools

    with progress.shown(host.status_line()):
        return tools.call(workspace_home(), name, arguments, prefix=SLASH)


def _take_all(parser: argparse.ArgumentParser) -> None:
    # No word starts with this, so options and --help reach our own parser too.
    parser.prefix_chars = "\0"
    parser.add_argument("words", nargs=argparse.REMAINDER)


def _command_line(parsed: argparse.Namespace) -> None:
    if advice := install.advice():
        sys.exit(advice)
    from rehearsal.cli import main

    main(parsed.words, program=HERMES_TERMINAL, home=workspace_home())


def _holds_password(line: str) -> bool:
    """Whether a slash command has an address with a password. Without a URL, only `add` is taken to have an address."""
    from rehearsal.sources.passwords import holds_password

    has_address = "://" in line or line.lower().split()[:1] == ["add"]
    return has_address and holds_password(line[:2000])


def _command(host: Host, routines: Routines, name: str, line: str, /) -> str:
    # Before any other refusal, which would leave the person unaware that the password is now stored.
    if _holds_password(line):
        return _PASSWORD_TYPED
    if host.surface() not in LOCAL_SURFACES:
        return (
            f"/{name} works only in Hermes's own CLI, TUI and Desktop, and this is not known to be one of "
            "them. Nothing was changed. Run it there, or use `hermes rehearsal` in a terminal."
        )
    if advice := install.advice():
        return advice
    if name == "kata":
        from rehearsal.integrations.hermes import kata_commands

        return kata_commands.run(host, routines, line)
    from rehearsal.integrations.hermes import merge_commands

    return merge_commands.run(host, line)
