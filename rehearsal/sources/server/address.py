"""Where a server is, and where its password comes from. The two are never stored together."""

import os
import re
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from rehearsal.errors import NextStep, RehearsalError
from rehearsal.sources.passwords import labels_password

_url_passwords: dict[str, str] = {}
"""Passwords that came inside a URL, by location. They last as long as this process."""


class Address:
    """A server's URL, checked and taken apart. `options` are the names that its query may have."""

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
        if _has_misplaced_password(url, given):
            raise _invalid(
                "A password or an option seems to be in the wrong part of this URL. Write it as "
                "dialect://user@host:port/database?option=value&option=value, and leave the password out."
            )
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
        self.is_plain = _is_plain(url, given)
        """Whether each part looks like a name. Any other may be a name and a password, run together."""
        self._variable = password_env
        self._url_password = password

    def password(self) -> str | None:
        """Return the password, or None to let the driver look in its usual places."""
        if self._variable is None:
            return self._url_password or _url_passwords.get(self.location)
        if self._variable not in os.environ:
            raise RehearsalError(
                "password_missing",
                f"The database's password comes from the environment variable {self._variable}, "
                "which is not set. Set it and try again.",
            )
        return os.environ[self._variable]

    def remember_password(self) -> None:
        """Keep the URL's password. Call it once the server has accepted it, so that a typo replaces no good one."""
        if self._url_password and self._variable is None:
            _url_passwords[self.location] = self._url_password

    def identity(self, dialect: str, host: str, port: object) -> str:
        """Return a text that is equal for the usual spellings of one database's address."""
        if host in ("127.0.0.1", "::1"):
            host = "localhost"
        elif not host.startswith("/"):
            host = host.lower()
        return f"{dialect}://{host}:{port}/{self.database}"


def _has_misplaced_password(url: sa.URL, options: Mapping[str, str]) -> bool:
    """Return whether a wrong separator has left a password, or what could be one, inside another part."""
    parts = [url.username or "", url.host or "", url.database or "", *options.values()]
    # PostgreSQL's `options` is itself a list of name=value.
    values = [value for name, value in options.items() if name != "options"]
    return (
        any(map(labels_password, parts))
        or any(re.search("[;&?=]", value) for value in values)
        or not re.fullmatch(r"[\w.:%,-]*", url.host or "")
    )


def _is_plain(url: sa.URL, options: Mapping[str, str]) -> bool:
    values = [value for name, value in options.items() if name != "options"]
    return bool(
        re.fullmatch(r"[\w.$@-]*", url.username or "")
        and re.fullmatch(r"[\w.$-]*", url.database or "")
        and all(re.fullmatch(r"[\w.,/~@-]*", value) for value in values)
    )


def _invalid(message: str) -> RehearsalError:
    return RehearsalError("invalid_source", message)
