"""What to do after a refusal, and how each face words it.

The core names an action and its arguments. Only this module knows the commands, flags and pages that do it.
"""

import re
import sys
from importlib import util
from typing import Literal, NamedTuple

TERMINAL = "rehearsal"
"""How a command starts at a terminal."""
HERMES_TERMINAL = "hermes rehearsal"
"""How a command starts where the plugin offers it. An install from git brings no `rehearsal` program."""
SLASH = "/rehearsal"
"""How a command starts in a Hermes chat. The model's tools name these too, for the user to run."""

Action = Literal[
    "list_plans",
    "list_pairs",
    "review",
    "review_doubtful_pairs",
    "review_doubtful_claims",
    "propose_in_parts",
    "refresh_stale",
    "refresh",
    "refresh_without_rule",
    "second_approval",
    "undo_other_merges",
    "recover",
    "recover_first",
    "recover_when_reachable",
    "recover_receipt",
    "recover_commit",
    "recover_journal",
    "verify_audit",
    "connect",
    "reconnect",
    "connect_under_new_name",
    "rename_or_relink",
    "check_path_or_relink",
    "restore_rule_pack",
    "give_mapping",
    "correct_mapping",
    "choose_profile",
    "accept_inert",
    "accept_effects",
    "approve_effects_again",
    "remove_active",
    "remove_active_and_accept_inert",
    "convert_tables",
    "install_driver",
    "give_password",
    "name_password_variable",
]


class NextStep(NamedTuple):
    """An action that would get past a refusal, and what it is about."""

    action: Action
    plan: str = ""
    source: str = ""
    detail: str = ""
    """Text that the step quotes: a count, a list of names or a mapping."""


class _Words(NamedTuple):
    """One action's sentences. They may quote `{plan}`, `{source}` and `{detail}`."""

    typed: str
    """For a face that takes commands. `{command}` is `command`, as that face spells it."""
    command: str
    app: str
    """For the review app. Empty if the page already shows what the command would."""
    neutral: str | None = None
    """For text that is stored, and read later in any face. Defaults to nothing beyond the cause."""
    follows_cause: bool = True
    """False if the sentences state the cause themselves."""


_NOTICE = "Use the notice at the top of the page"
_PASSWORD = (
    "Check the user and the password. Rehearsal stores no password, not even one given in the URL: put it in "
    "{detail}, or in a variable that you name "
)
_REMOVE = "Remove them, or merge in a copy without them; "
_REMOVE_TYPED = _REMOVE + "--allow-inert does not cover them."
_REMOVE_APP = _REMOVE + "accepting views and triggers does not cover them."
_CONVERT = (
    "Back the database up, run these statements in it, and try again. Each rebuilds its table, and holds up "
    "writes to it meanwhile:\n\n{detail}"
)
_ACCEPT = "These take no part in a merge, and are refused until you accept them "
_ACCEPT_TYPED = _ACCEPT + "with --allow-inert: {detail}."
_ACCEPT_APP = _ACCEPT + "in the options: {detail}."

_WORDS: dict[Action, _Words] = {
    "list_plans": _Words("See {command}.", "plans", app=""),
    "list_pairs": _Words("See {command}.", "pairs", app=""),
    "review": _Words("See {command}.", "review {plan}", app=""),
    "review_doubtful_pairs": _Words(
        "See {command} for the pairs to review ({detail}). To merge others, propose them by their keys.",
        "find {source}",
        app="Look under “Needs a look” for the pairs to review ({detail}). "
        "To merge others, propose them by their keys.",
    ),
    "review_doubtful_claims": _Words(
        "See {command} for those that need a person ({detail}).",
        "guest-orders {source}",
        app="Select those that need a look ({detail}), and the plan will ask about them.",
    ),
    "propose_in_parts": _Words(
        "Save them with {command}, and propose the sheet in parts.",
        "find {source} --csv",
        app="Select some of the groups, and rehearse those.",
    ),
    "refresh_stale": _Words(
        "Rehearse it again with {command}, which keeps the decisions that still hold.",
        "refresh {plan}",
        app="Rehearse it again, which keeps the decisions that still hold.",
    ),
    "refresh": _Words("Rehearse it again with {command}.", "refresh {plan}", app="Rehearse it again."),
    "refresh_without_rule": _Words(
        "Decide it where that rule is enabled, or go on without the rule by {command}.",
        "refresh",
        app="Decide it where that rule is enabled, or go on without the rule by rehearsing again.",
    ),
    "second_approval": _Words(
        "Ask another reviewer to run {command}.",
        "apply {plan}",
        app="Another reviewer finds it under “Waiting for you”.",
    ),
    "undo_other_merges": _Words(
        "Any other merge of the plan can: choose it with --merge.",
        "",
        app="Any other merge of the plan can: choose it under Merges.",
    ),
    "recover": _Words("Run {command}.", "recover", app=f"{_NOTICE}."),
    "recover_first": _Words("Run {command} first.", "recover", app=f"{_NOTICE} first."),
    "recover_when_reachable": _Words(
        "Run {command} once the source can be reached.",
        "recover",
        app=f"{_NOTICE} once the source can be reached.",
    ),
    "recover_receipt": _Words("Run {command} to record it.", "recover", app=f"{_NOTICE} to record it."),
    "recover_commit": _Words(
        "Run {command}, which finds out from the rows.",
        "recover",
        app=f"{_NOTICE}, which finds out from the rows.",
    ),
    # The app shows no notice for a write that the shop itself left unfinished.
    "recover_journal": _Words(
        "Run {command}, or open it once with its own application.",
        "recover",
        app="Open it once with its own application.",
        neutral="Open it once with its own application.",
    ),
    "verify_audit": _Words(
        "Run {command}.", "audit --verify", app="Verify the chain on the Audit trail page."
    ),
    "connect": _Words(
        "A person connects one with {command}.", "add", app="A person connects one on the Start page."
    ),
    "reconnect": _Words(
        "Connect it again with {command}.",
        "add",
        app="Connect it again on the Start page.",
        neutral="Connect it again.",
    ),
    "connect_under_new_name": _Words(
        "Connect it with {command} under another name.",
        "add",
        app="Connect it on the Start page under another name.",
    ),
    "rename_or_relink": _Words(
        "Choose another name; or, if that database has moved, re-link it with {command}.",
        "configure",
        app="Choose another name; or, if that database has moved, re-link it on the Database page.",
    ),
    "check_path_or_relink": _Words(
        "Check the path; if a connected database has moved, re-link it with {command}.",
        "configure",
        app="Check the path; if a connected database has moved, re-link it on the Database page.",
        neutral="Check the path; if a connected database has moved, re-link it.",
    ),
    "restore_rule_pack": _Words(
        "Restore it, or change the rules with {command}.",
        "configure",
        app="Restore it, or change the rules on the Database page.",
        neutral="Restore it, or configure the database with other rules.",
    ),
    "give_mapping": _Words(
        "Correct this mapping, save it as a TOML file and pass it with --mapping:\n\n{detail}",
        "",
        app="Put the right names into this mapping, and try again:\n\n{detail}",
    ),
    "correct_mapping": _Words(
        "Correct the mapping; if the schema has changed, {command} detects it afresh.",
        "configure NAME",
        app="Correct the mapping, or leave that entry out to have it detected.",
        neutral="Correct the mapping, or configure the database again to detect it afresh.",
    ),
    "choose_profile": _Words(
        "Choose one, as in --profile {detail}.", "", app="Choose one as the profile, in the options."
    ),
    "accept_inert": _Words(_ACCEPT_TYPED, "", app=_ACCEPT_APP, follows_cause=False),
    "accept_effects": _Words(
        "To see what each does and approve it, add --allow-effects.",
        "",
        app="To see what each does and approve it, accept triggers and generated columns in the options.",
    ),
    "approve_effects_again": _Words(
        "A person reads and approves it with {command}.",
        "configure {source} --allow-effects",
        app="Save the settings on the Database page, to read and approve it.",
        neutral="A person has to approve the database's triggers again.",
    ),
    "remove_active": _Words(_REMOVE_TYPED, "", app=_REMOVE_APP),
    "remove_active_and_accept_inert": _Words(
        f"{_REMOVE_TYPED} {_ACCEPT_TYPED}", "", app=f"{_REMOVE_APP}\n\n{_ACCEPT_APP}"
    ),
    "convert_tables": _Words(_CONVERT, "", app=_CONVERT, neutral=_CONVERT),
    "install_driver": _Words(
        "Run `{install}`, and try again.",
        "",
        app="Add the package {detail} to the Python that runs this app, and try again.",
        neutral="Install the package {detail}.",
    ),
    "give_password": _Words(
        _PASSWORD + "with --password-env, in {command} or `configure`.",
        "add",
        app=_PASSWORD + "in the options.",
        neutral=_PASSWORD + "when you connect or configure the database.",
    ),
    "name_password_variable": _Words(
        "--password-env takes the name of an environment variable, not the password.",
        "",
        app="Give the name of an environment variable, not the password.",
        follows_cause=False,
    ),
}

_SLASH_VERBS = {"plans": "list"} | {
    verb: verb
    for verb in (
        "add", "guest-orders", "propose", "review", "resolve", "refresh", "discard", "approve", "apply", "undo",
        "recover",
    )
}  # fmt: skip


def quote(prefix: str, command: str) -> str:
    """Return a command in backticks, as it is typed after `prefix`."""
    return f"`{_spell(prefix, command)}`"


def at_terminal(prefix: str) -> str:
    """Return how the reader whose commands start with `prefix` starts one at a terminal."""
    return HERMES_TERMINAL if prefix.startswith("/") else prefix


def install_command(*requirements: str) -> str:
    """Return the command that adds packages to the running Python, which may be Hermes's own."""
    if util.find_spec("pip"):
        words = [sys.executable, "-m", "pip", "install", *requirements]
    else:
        words = ["uv", "pip", "install", "--python", sys.executable, *requirements]
    # Double quotes, because they mean the same to a POSIX shell and to cmd.exe.
    return " ".join(f'"{word}"' if re.search(r"[^\w./\\:-]", word) else word for word in words)


def _spell(prefix: str, command: str) -> str:
    """Return the whole command. One that a chat lacks is given for Hermes's terminal."""
    if not prefix.startswith("/"):
        return f"{prefix} {command}"
    verb, space, rest = command.partition(" ")
    if verb in _SLASH_VERBS:
        return f"{SLASH} {_SLASH_VERBS[verb]}{space}{rest}"
    return f"{HERMES_TERMINAL} {command}"


def for_commands(cause: str, step: NextStep, prefix: str) -> str:
    """Return the cause and the step, for a face whose commands start with `prefix`."""
    return _worded(cause, step, _WORDS[step.action].typed, prefix)


def for_app(cause: str, step: NextStep) -> str:
    """Return the cause and the step, naming the review app's pages where it has one for the step."""
    return _worded(cause, step, _WORDS[step.action].app, TERMINAL)


def for_any_face(cause: str, step: NextStep) -> str:
    """Return the cause and the step without a command or a page, for text that is stored."""
    return _worded(cause, step, _WORDS[step.action].neutral or "", TERMINAL)


def _worded(cause: str, step: NextStep, template: str, prefix: str) -> str:
    if not template:
        return cause
    words, arguments = _WORDS[step.action], step._asdict()
    command = quote(prefix, words.command.format(**arguments).strip())
    install = install_command(step.detail) if step.action == "install_driver" else ""
    sentences = template.format(command=command, install=install, **arguments)
    return f"{cause} {sentences}" if words.follows_cause else sentences
