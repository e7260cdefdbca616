"""What every command shares: the workspace, output, and asking a person.

`--home`, `--ledger`, `--hermes`, `--log` and `--json` are added to every command and land in `settings`, so a command
declares none of them. A command raises RehearsalError to refuse, and `typer.BadParameter` for wrong usage.
"""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rehearsal.errors import RehearsalError
from rehearsal.render.text import command, safe, safe_lines

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

    from rehearsal.workspace import Workspace

NOT_READY = 3

By = Annotated[
    str | None, typer.Option(metavar="NAME", help="Your name, for the audit trail. Default: your OS account.")
]
Reason = Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the audit trail.")]
PlanId = Annotated[str, typer.Argument(metavar="PLAN", help="A plan's id, or any unique start of it.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="A connected database.")]
Offset = Annotated[int, typer.Option(min=0, max=10**9, metavar="N", help="Skip this many.")]
Limit = Annotated[int | None, typer.Option(min=1, max=10**9, metavar="N", help="Show at most this many.")]


@dataclass
class Settings:
    program: str = "rehearsal"
    default_home: Path | None = None
    home: Path | None = None
    ledger: str | None = None
    hermes: bool = False
    hermes_profile: str | None = None
    log: Path | None = None
    json: bool = False


settings = Settings()


def home() -> Path:
    """Return the workspace's folder. This also starts the log, which only work in a workspace writes to."""
    from rehearsal.runtime import log
    from rehearsal.runtime.home import default_home, hermes_home

    hermes = settings.hermes or settings.hermes_profile is not None
    at_most_one(home=settings.home, hermes=hermes)
    if settings.log:
        log.log_to(settings.log.expanduser())
    if hermes:
        return hermes_home(settings.hermes_profile)
    return settings.home or settings.default_home or default_home()


def prefix() -> str:
    """Return how a hinted command starts, so that it reaches this workspace and its ledger."""
    if settings.ledger is None:
        return home_prefix()
    from rehearsal.ledger import server_at

    # The URL is shown without its password, and not at all if one may be hidden in another part.
    shown = "URL"
    with suppress(RehearsalError):
        if (server := server_at(settings.ledger)).address.is_plain:
            shown = server.location
    return command(home_prefix(), "--ledger", shown)


def home_prefix() -> str:
    """Return how a hinted command starts for someone else, who has a role of their own on any shared ledger."""
    if settings.hermes_profile is not None:
        return command(settings.program, "--hermes-profile", settings.hermes_profile)
    if settings.hermes:
        return f"{settings.program} --hermes"
    return command(settings.program, "--home", settings.home) if settings.home else settings.program


@contextmanager
def workspace(*, remind: bool = True) -> Iterator["Workspace"]:
    """Open the workspace. With `remind`, first point to `recover` if an application was interrupted."""
    from rehearsal.workspace import Workspace

    with Workspace(home(), face="cli", ledger=settings.ledger) as opened:
        if remind:
            for plan in opened.interrupted():
                warning = f"Warning: applying plan {plan.id} to {plan.source} was interrupted."
                note(f"{warning} Run: {prefix()} recover")
        yield opened


@contextmanager
def working(stage: str) -> Iterator[None]:
    """Show the stages of long work on a terminal's standard error."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.text import Text

    from rehearsal.runtime import progress

    with (
        console(stderr=True).status(Text(safe(stage))) as status,
        progress.listen(lambda stage: status.update(Text(safe(stage)))),
    ):
        yield


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 120
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def show(data: object, report: Callable[[], "RenderableType"]) -> None:
    """Print the command's result: `data` (models, dataclasses, lists, dicts) with --json, or else the report."""
    if settings.json:
        print(as_json(data))
    else:
        say(report())


def say(report: "RenderableType") -> None:
    """Print text for a person. With --json it goes to standard error."""
    text = safe_lines(report) if isinstance(report, str) else report
    console(stderr=settings.json).print(text, crop=False)


def tell(report: "RenderableType") -> None:
    """Print what a question is about to standard error, so it is seen when the output is redirected."""
    sys.stdout.flush()
    console(stderr=True).print(report, crop=False)


def note(message: str) -> None:
    """Print a line to standard error."""
    print(safe(message), file=sys.stderr)


def as_json(data: object, *, indent: int | None = 2) -> str:
    """Return JSON in ASCII, so that no control or direction character reaches a terminal."""
    return json.dumps(data, indent=indent, default=_jsonable)


def person(by: str | None) -> str:
    from rehearsal.runtime.actor import Actor

    return Actor.here("cli").account if by is None else by


def at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def require_terminal(action: str) -> None:
    if not at_terminal():
        raise RehearsalError(
            "terminal_required",
            f"{action} needs a confirmation typed at a terminal, and piped text does not count. "
            "Nothing was changed. Run the command in a terminal.",
        )


def ask(question: str) -> str:
    """Ask on standard error, and return the line that is typed."""
    sys.stdout.flush()
    print(safe(question), end=" ", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        print(file=sys.stderr)
        raise RehearsalError("no_answer", "The input ended without an answer. Nothing was changed.")
    return answer.strip()


def because(reason: str | None) -> str:
    """Return the reason given, or else ask for one."""
    if reason is None and not at_terminal():
        raise typer.BadParameter("give --reason: the audit trail records why.")
    while reason is None:
        reason = ask("Why? (for the audit trail)") or None
    return reason


def confirm(phrase: str, action: str) -> None:
    """Refuse `action` (such as "Applying") unless a person at a terminal types `phrase`."""
    require_terminal(action)
    if ask(f'Type "{phrase}" to go ahead, or anything else to stop:') != safe(phrase):
        raise RehearsalError("not_confirmed", f'You did not type "{phrase}". Nothing was changed.')


def at_most_one(**given: object) -> None:
    """Refuse options that exclude each other. Each keyword is an option's name."""
    names = [f"--{name.replace('_', '-')}" for name, value in given.items() if value not in (None, False, [])]
    if len(names) > 1:
        raise typer.BadParameter(f"{' and '.join(names)} do not go together.")


def _jsonable(value: object) -> Any:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(value)
