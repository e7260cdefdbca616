"""Where a server is, and where its password comes from. The two are never stored together."""

import os
import re
from collections.abc import Collection

import sqlalchemy as sa

from rehearsal.errors import NextStep, RehearsalError

_typed: dict[str, str] = {}
"""Passwords that came inside a URL, by location. They last as long as this process."""


class Address:
    def __init__(self, url: sa.URL, password_env: str | None, options: Collection[str]) -> None:
        # No message repeats the input: a password that was not escaped can end up in any part of it.
        if not url.database or "@" in f"{url.host}{url.database}" or not 0 <= (url.port or 0) < 2**16:
            raise _invalid(
                "Write a server's URL as dialect://user@host:port/database. In a password, write @ as %40."
            )
        given = {name: value for name, value in url.query.items() if isinstance(value, str)}
        password = given.pop("password", url.password)
        if url.query.keys() - given.keys() - {"password"} or given.keys() - set(options):
            raise _invalid(f"This URL takes only these options, each once: {', '.join(sorted(options))}.")
        if password_env is not None and not re.fullmatch(r"[A-Za-z_]\w*", password_env, re.ASCII):
            raise RehearsalError(
                "invalid_source",
                "That is not the name of an environment variable.",
                NextStep("name_password_variable"),
            )
        self.user, self.host, self.port, self.database = url.username, url.host, url.port, url.database
        self.options = given
        self.location = sa.URL.create(
            url.get_backend_name(), self.user, None, self.host, self.port, self.database, given
        ).render_as_string()
        self._variable = password_env
        self._given = password

    def password(self) -> str | None:
        """None leaves the driver to look in its usual places."""
        if self._variable is None:
            return self._given or _typed.get(self.location)
        if self._variable not in os.environ:
            raise RehearsalError(
                "password_missing",
                f"The password for {self.location} comes from the environment variable {self._variable}, "
                "which is not set. Set it and try again.",
            )
        return os.environ[self._variable]

    def accepted(self) -> None:
        """Only now is a URL's password kept, so that a mistyped one never replaces one that works."""
        if self._given and self._variable is None:
            _typed[self.location] = self._given

    def identity(self, dialect: str, host: str, port: object) -> str:
        host = host if host.startswith("/") else host.lower()
        return f"{dialect}://{'localhost' if host in ('127.0.0.1', '::1') else host}:{port}/{self.database}"


def _invalid(message: str) -> RehearsalError:
    return RehearsalError("invalid_source", message)
