"""Who is acting, as far as a process can tell."""

import getpass
import os
import sys
import unicodedata
from dataclasses import dataclass, replace
from typing import Literal

from rehearsal.errors import RehearsalError

Face = Literal["api", "cli", "web", "hermes", "tool"]
"""How a request arrived. `hermes` is a slash command; `tool` is a model's tool call."""


@dataclass(frozen=True)
class Actor:
    name: str | None
    account: str
    face: Face
    terminal: bool
    role: str | None = None
    """On a shared ledger, the role that the server authenticated. It is then also their `name`."""
    label: str | None = None
    """With a `role`, the name that they gave."""

    @property
    def shown(self) -> str:
        return self.name or self.account

    @property
    def key(self) -> str:
        """What tells two people apart: their role, or else their name."""
        return self.role or person_key(self.shown)

    def as_role(self, role: str | None) -> "Actor":
        """The same actor as a ledger knows them. A local ledger has no role, and takes their word."""
        return self if role is None else replace(self, name=role, role=role, label=self.name)

    @classmethod
    def here(cls, face: Face, name: str | None = None) -> "Actor":
        return cls(name, _account(), face, face != "tool" and _has_terminal())

    @classmethod
    def person(cls, face: Face, name: object) -> "Actor":
        """The actor of something that only a named person may do."""
        refuse_model(face)
        return cls.named(face, name)

    @classmethod
    def named(cls, face: Face, name: object) -> "Actor":
        if not isinstance(name, str) or not name.strip() or len(name) > 200 or not name.isprintable():
            raise RehearsalError(
                "name_required", "The audit trail needs your name: give up to 200 printable characters."
            )
        return cls.here(face, name.strip())


def person_key(name: str) -> str:
    """Return what is equal for one typed name, whatever its capitals and spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def refuse_model(face: Face) -> None:
    if face == "tool":
        raise RehearsalError("person_required", "Only a person may do this. Ask the user to run the command.")


def _account() -> str:
    if sys.platform != "win32":
        import pwd

        # The environment's idea of the user is whatever the caller says it is.
        try:
            return pwd.getpwuid(os.geteuid()).pw_name
        except KeyError:
            return f"uid {os.geteuid()}"
    return getpass.getuser()


def _has_terminal() -> bool:
    try:
        return sys.stdin is not None and sys.stdin.isatty()
    except ValueError:
        return False
