"""Commands that connect databases and look into them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rehearsal.cli import context
from rehearsal.cli.output import Output, deliver
from rehearsal.sources import default_name

if TYPE_CHECKING:
    from rehearsal.models import Effects

Mapping = Annotated[str | None, typer.Option(metavar="FILE", help="A TOML mapping. The rest is detected.")]
Profile = Annotated[
    str | None,
    typer.Option(
        metavar="PROFILE",
        help="A platform's profile, your own file, none, or auto (as at first) to recognise it.",
    ),
]
Scope = Annotated[
    Literal["database", "touched"] | None,
    typer.Option(help="What makes a plan stale: any change, or one to the rows that it relies on."),
]
Rules = Annotated[
    list[str] | None, typer.Option(metavar="PACK", help="A rule pack's name or file. Repeat for several.")
]
PasswordEnv = Annotated[
    str | None, typer.Option(metavar="VARIABLE", help="The environment variable with a server's password.")
]
Approvals = Annotated[
    int | None,
    typer.Option(metavar="N", help="How many different people must approve each plan. At first 1."),
]
_INERT = "Accept views, virtual tables and triggers that take no part in a merge."
_EFFECTS = "Also accept generated columns and the triggers that are there now. Shows them first, and asks."


def add(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A SQLite file, or a SQLAlchemy URL.")],
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="What to call it. Default: its file or database."),
    ] = None,
    mapping: Mapping = None,
    profile: Profile = None,
    scope: Scope = None,
    rules: Rules = None,
    allow_inert: Annotated[bool, typer.Option("--allow-inert", help=_INERT)] = False,
    allow_effects: Annotated[bool, typer.Option("--allow-effects", help=_EFFECTS)] = False,
    password_env: PasswordEnv = None,
    approvals: Approvals = None,
    by: context.By = None,
) -> None:
    """Connect a database and show what was detected."""
    from rehearsal.render import shop

    with context.workspace() as workspace, _reading_schema() as accepts:
        added = workspace.connect(
            default_name(source) if name is None else name,
            source,
            mapping=mapping,
            profile=profile,
            scope=scope,
            rules=rules or (),
            allow_inert=allow_inert,
            allow_effects=accepts if allow_effects else allow_effects,
            password_env=password_env,
            approvals=approvals,
            by=context.person(by),
        )
    context.show(added, lambda: shop.source(added, "Connected", prefix=context.prefix()))
    _warn_of_password(source, password_env, added.name)


def configure(
    name: context.Name,
    source: Annotated[
        str | None, typer.Option("--source", metavar="SOURCE", help="Where the database has moved to.")
    ] = None,
    mapping: Mapping = None,
    profile: Profile = None,
    scope: Scope = None,
    rules: Rules = None,
    no_rules: Annotated[bool, typer.Option("--no-rules", help="Stop using any rule pack.")] = False,
    allow_inert: Annotated[bool | None, typer.Option("--allow-inert/--no-allow-inert", help=_INERT)] = None,
    allow_effects: Annotated[
        bool | None, typer.Option("--allow-effects/--no-allow-effects", help=_EFFECTS)
    ] = None,
    password_env: PasswordEnv = None,
    approvals: Approvals = None,
    forget_answers: Annotated[
        bool, typer.Option("--forget-answers", help="Forget the answers that were saved to the mapping.")
    ] = False,
    by: context.By = None,
) -> None:
    """Change a database's settings, or re-link a moved one.

    Its history is kept. Open plans turn stale when the mapping, the profile or the rules change.
    """
    from rehearsal.render import shop

    context.at_most_one(rules=rules, no_rules=no_rules)
    with context.workspace() as workspace, _reading_schema() as accepts:
        changed = workspace.configure(
            name,
            source=source,
            mapping=mapping,
            profile=profile,
            scope=scope,
            rules=() if no_rules else rules or None,
            allow_inert=allow_inert,
            allow_effects=accepts if allow_effects else allow_effects,
            password_env=password_env,
            approvals=approvals,
            forget_answers=forget_answers,
            by=context.person(by),
        )
    context.show(changed, lambda: shop.source(changed, "Configured", prefix=context.prefix()))
    _warn_of_password(source, password_env, changed.name)


@contextmanager
def _reading_schema() -> Iterator[Callable[["Effects"], bool]]:
    """Show the progress of connecting. Yields what asks a person at a terminal to accept the triggers."""
    from rehearsal.render import effects

    def accepts(found: "Effects") -> bool:
        spinner.close()  # It would overwrite the question.
        context.tell(effects.review(found))
        context.confirm("accept", "Accepting triggers and generated columns")
        spinner.enter_context(context.working("Connecting"))
        return True

    with ExitStack() as spinner:
        spinner.enter_context(context.working("Reading the schema"))
        yield accepts


def _warn_of_password(address: str | None, password_env: str | None, name: str) -> None:
    """Say that a password in the URL ends with this command, before the next one fails without it."""
    from rehearsal.render.text import command
    from rehearsal.sources.passwords import holds_password

    if address and "://" in address and holds_password(address) and not password_env:
        configure = command(context.prefix(), "configure", name, "--password-env", "VARIABLE")
        context.note(
            "The password in the URL is not stored, so later commands will not have it. Unless it is in the "
            f"driver's own password file, put it in an environment variable and run: {configure}"
        )


def list_() -> None:
    """List the connected databases."""
    from rehearsal.render import shop

    with context.workspace() as workspace:
        sources = workspace.sources()
    context.show(sources, lambda: shop.sources(sources, prefix=context.prefix()))


def remove(name: context.Name, by: context.By = None) -> None:
    """Disconnect a database, keeping its history."""
    with context.workspace() as workspace:
        workspace.remove(name, by=context.person(by))
    context.show(
        {"removed": name}, lambda: f"Disconnected {name}. The database and its history are untouched."
    )


def inspect(
    name: context.Name,
    full: Annotated[
        bool,
        typer.Option("--full", help="Show every list whole, and how each entry of the mapping is known."),
    ] = False,
    offset: context.Offset = 0,
    limit: context.Limit = None,
) -> None:
    """Show totals, the mapping and candidate duplicates."""
    from rehearsal.render import shop

    with context.workspace() as workspace, context.working("Reading the shop"):
        found = workspace.inspect(name)
        page = workspace.candidates(
            name, offset=offset, limit=limit or (10 if full or context.settings.json else 5)
        )
    context.show(
        {**dict(found), "candidates": page},
        lambda: shop.inspection(found, page, full=full, prefix=context.prefix()),
    )


def find(
    name: context.Name,
    csv: Annotated[bool, typer.Option("--csv", help="Print a sheet to edit and hand to `propose`.")] = False,
    output: Output = None,
    tier: Annotated[Literal["likely", "review"] | None, typer.Option(help="Only this tier.")] = None,
    offset: context.Offset = 0,
    limit: context.Limit = None,
) -> None:
    """Find likely duplicates, with the evidence."""
    from rehearsal.paging import paged
    from rehearsal.render import shop

    if output and not csv:
        raise typer.BadParameter("--output writes the sheet: add --csv.")
    for option, value in {"tier": tier, "offset": offset, "limit": limit}.items():
        context.at_most_one(csv=csv, **{option: value})
    context.at_most_one(csv=csv and not output, json=context.settings.json)
    with context.workspace() as workspace, context.working("Looking for duplicates"):
        found = workspace.found_sheet(name) if csv else workspace.find(name)
    if isinstance(found, str):
        deliver(found, output)
        return
    groups = [group for group in found if tier in (None, group.tier)]
    page = paged(groups, offset, limit or (len(groups) if context.settings.json else 20))
    likely = sum(group.tier == "likely" for group in groups)
    words = ("--tier", tier) if tier else ()
    context.show(page, lambda: shop.groups(name, page, likely, *words, prefix=context.prefix()))


def guest_orders(name: context.Name, offset: context.Offset = 0, limit: context.Limit = None) -> None:
    """Find guest orders that have a customer's email."""
    from rehearsal.render import guests

    with context.workspace() as workspace, context.working("Looking for guest orders"):
        page = workspace.guest_orders(name, offset=offset, limit=limit or 20)
        [source] = (one for one in workspace.sources() if one.name == name)
    context.show(page, lambda: guests.found(source, page, prefix=context.prefix()))
