"""The one exception that users see."""

import errno
from typing import TYPE_CHECKING

from rehearsal import next_steps
from rehearsal.next_steps import NextStep
from rehearsal.wording import listed

if TYPE_CHECKING:
    from pydantic import ValidationError


__all__ = ["NextStep", "RehearsalError", "cannot_write", "invalid"]

_FAULTS_READ = 200


class RehearsalError(Exception):
    """A refusal, with a stable `code` and a `message` that names the cause and the next step.

    A step that needs a command, a flag or a page is given as `next_step`, and the text passed in is then only
    the `cause`. `message` words that step for a terminal; the methods word it for the other faces.
    """

    def __init__(self, code: str, message: str, next_step: NextStep | None = None) -> None:
        self.code = code
        self.cause = message
        self.next_step = next_step
        self.message = self.for_commands(next_steps.TERMINAL)
        super().__init__(code, self.message)

    def __str__(self) -> str:
        return self.message

    def for_commands(self, prefix: str) -> str:
        """Return the message for a face whose commands start with `prefix`."""
        if self.next_step is None:
            return self.cause
        return next_steps.for_commands(self.cause, self.next_step, prefix)

    def for_app(self) -> str:
        """Return the message for the review app."""
        if self.next_step is None:
            return self.cause
        return next_steps.for_app(self.cause, self.next_step)

    def for_any_face(self) -> str:
        """Return the message without a command or a page, for text that is stored."""
        if self.next_step is None:
            return self.cause
        return next_steps.for_any_face(self.cause, self.next_step)


def cannot_write(what: str, error: Exception) -> RehearsalError:
    """Return the refusal for a file that could not be written, coded and advised by what the system reported."""
    number, name = getattr(error, "errno", None), getattr(error, "sqlite_errorname", "")
    cause = f"Cannot write {what}: {getattr(error, 'strerror', None) or error}."
    if number in (errno.ENOSPC, errno.EDQUOT) or name == "SQLITE_FULL":
        return RehearsalError("disk_full", f"{cause} Free some space and try again.")
    if number in (errno.EACCES, errno.EPERM):
        return RehearsalError("unwritable", f"{cause} Check that you own that folder and may write to it.")
    if number in (errno.EMFILE, errno.ENFILE):
        return RehearsalError(
            "unwritable", f"{cause} Close other programs, or raise the limit on open files."
        )
    return RehearsalError("unwritable", f"{cause} Check that folder and its disk.")


def invalid(code: str, subject: str, error: "ValidationError", advice: str) -> RehearsalError:
    """Say where the input is wrong without repeating its values, which may be secret."""
    faults: dict[str, str] = {}
    for fault in error.errors(include_input=False, include_url=False)[:_FAULTS_READ]:
        place = ".".join(str(part)[:60] for part in fault["loc"] if part not in ("int", "str"))
        if fault["type"] == "extra_forbidden":
            faults[place] = "unknown field"
        elif not any(known.startswith(f"{place}.") for known in faults):
            either = place in faults and fault["loc"][-1] == "str"
            faults[place] = "should be a whole number or text" if either else fault["msg"]
    found = listed((f"{place}: {text}" if place else text for place, text in faults.items()), 5, "; ")
    return RehearsalError(code, f"The {subject} is not valid ({found}). {advice}")
