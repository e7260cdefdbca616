"""The command line. Commands parse, call and show, and import what is heavy only when they run."""

import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import typer

from rehearsal.cli import context
from rehearsal.cli.app import build
from rehearsal.errors import RehearsalError
from rehearsal.render.text import safe_lines
from rehearsal.sources.passwords import labels_password


def main(
    arguments: Sequence[str] | None = None, *, program: str = "rehearsal", home: Path | None = None
) -> NoReturn:
    """Run one command, and exit with its status. A host gives its own `program` name and default `home`."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Known before parsing, so that wrong usage is reported as JSON too.
    context.settings = context.Settings(program, home, json="--json" in arguments)
    try:
        status = _run(arguments)
        sys.stdout.flush()
    except OSError as error:
        # What is still buffered would fail again when Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            with suppress(OSError):
                context.note(f"Error: {error.strerror}. The output is incomplete; any work done is recorded.")
        status = 1
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    try:
        root = build()
        with root.make_context(context.settings.program, arguments or ["--help"]) as parsed:
            root.invoke(parsed)
    except typer.Exit as done:
        return done.exit_code
    except RehearsalError as error:
        # The next approval is someone else's, under a role of their own.
        prefix = context.home_prefix() if error.code == "approval_needed" else context.prefix()
        return _fail(error.code, error.for_commands(prefix), 1)
    except typer.TyperException as error:
        where = getattr(getattr(error, "ctx", None), "command_path", context.settings.program)
        problem = _usage_problem(error)
        if _may_repeat_password(problem, arguments):
            problem = (
                "Some arguments are wrong. They may hold a password, so they are not repeated. Quote a URL."
            )
        return _fail("usage", f"{problem}\nSee: {where} --help", 2)
    except (KeyboardInterrupt, typer.Abort):
        context.note("")
        return _fail("interrupted", f"Interrupted. `{context.prefix()} plans` shows what was recorded.", 130)
    except UnicodeError:
        return _fail("invalid_text", "Something given is not valid UTF-8 text. Type it again.", 1)
    except Exception as error:
        if isinstance(error, OSError) or os.environ.get("REHEARSAL_TRACEBACK"):
            raise
        # Only its type: the text of an error that nobody foresaw may hold customers' data or a password.
        advice = f"`{context.prefix()} plans` shows what was recorded. Set REHEARSAL_TRACEBACK=1 for details to report."
        return _fail("internal_error", f"Rehearsal met an unexpected {type(error).__name__}. {advice}", 1)
    return 0


def _usage_problem(error: typer.TyperException) -> str:
    """Return what is wrong with the command. A command's own complaint needs no heading from Typer."""
    if isinstance(error, typer.BadParameter) and error.param is None and error.param_hint is None:
        return error.message
    return error.format_message()


def _may_repeat_password(message: str, arguments: list[str]) -> bool:
    """Return whether a usage error quotes a URL or a password, or a word that may have been cut off from one."""
    for n, argument in enumerate(arguments):
        if "://" in argument or labels_password(argument):
            return any(word in message for word in arguments[n:] if not word.startswith("--"))
    return False


def _fail(code: str, message: str, status: int) -> int:
    if context.settings.json:
        print(context.as_json({"error": {"code": code, "message": message}}))
    else:
        sys.stdout.flush()
        print(f"Error: {safe_lines(message)}", file=sys.stderr)
    return status
