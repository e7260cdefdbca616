"""Explaining a server's error: its cause, the tables that it was about, and what to do."""

from collections.abc import Iterable
from typing import Literal

from rehearsal.errors import NextStep, RehearsalError
from rehearsal.wording import listed

Trouble = Literal[
    "password",
    "unreachable",
    "missing",
    "locked",
    "deadlock",
    "timeout",
    "privilege",
    "read_only",
    "full",
    "other",
]
"""`unreachable` is only for a connection that failed or was lost. `other` is any error that a server gave."""

_ADVICE: dict[Trouble, tuple[str, str]] = {
    "unreachable": (
        "source_unavailable",
        "Check that the server is running and can be reached, and try again.",
    ),
    "missing": ("source_missing", "Check the database's name."),
    "locked": ("source_locked", "Nothing was written. Try again when the other transaction has finished."),
    "deadlock": ("source_locked", "Nothing was written. Try again."),
    "timeout": (
        "source_unavailable",
        "Nothing was written. Allow this user longer statements, index the columns that refer to customers, "
        "or propose fewer merges at a time.",
    ),
    "privilege": (
        "missing_privilege",
        "To rehearse, the user must be able to read every row and make temporary tables; to apply, also to "
        "update, delete and insert. Grant that, or connect as another user.",
    ),
    "read_only": ("source_read_only", "Connect to the primary server, not to a replica."),
    "full": ("disk_full", "Free some space on the server and try again."),
    "other": (
        "source_unavailable",
        "Nothing was written. Put that right and try again; the server's log may say more.",
    ),
}

_NOTED = "rehearsal_tables"
"""The attribute in which an error carries the tables that it was about."""


def note_tables(error: BaseException, tables: Iterable[str]) -> None:
    """Remember which tables a driver's error was about. The first note stands, since it is the nearest."""
    if names := list(dict.fromkeys(tables)):
        vars(error).setdefault(_NOTED, names)


def subject(location: str, error: BaseException) -> str:
    """Return what could not be used: the tables noted for the error, or else the whole database."""
    names = vars(error).get(_NOTED)
    if not names:
        return location
    return f"{'table' if len(names) == 1 else 'tables'} {listed(names)} of {location}"


def refusal(trouble: Trouble, subject: str, cause: str, password_places: str) -> RehearsalError:
    """Return the error that says what could not be used, why, and what to do."""
    sentence = f"Cannot use {subject}: {cause.rstrip('.')}."
    if trouble == "password":
        return RehearsalError("password_missing", sentence, NextStep("give_password", detail=password_places))
    code, advice = _ADVICE[trouble]
    return RehearsalError(code, f"{sentence} {advice}")
