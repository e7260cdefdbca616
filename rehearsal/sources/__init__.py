"""The databases that people connect: `base` says what a dialect provides, and each dialect has a package."""

import importlib
import os
import re
from contextlib import suppress
from pathlib import PurePath
from typing import TYPE_CHECKING

from rehearsal.errors import RehearsalError
from rehearsal.next_steps import NextStep
from rehearsal.sources.passwords import labels_password, may_hold_password

if TYPE_CHECKING:
    import sqlalchemy as sa

    from rehearsal.sources.base import Database


def open_database(location: str | os.PathLike[str], password_env: str | None = None) -> "Database":
    """Return the database at a path or a SQLAlchemy URL. Nothing is connected to yet."""
    from rehearsal.sources.sqlite import SQLite

    if isinstance(location, str) and not os.path.exists(location):  # noqa: PTH110
        location = _as_meant(location)
    # A mistyped URL must not be taken for a path, which an error would repeat.
    if not isinstance(location, str) or not may_hold_password(location) or os.path.isfile(location):  # noqa: PTH113
        return SQLite(location)
    url = _parse_url(location.strip())
    backend = url.get_backend_name()
    if backend == "sqlite":
        if labels_password(location) and not os.path.isfile(url.database or ""):  # noqa: PTH113
            raise RehearsalError(
                "invalid_source", "Give a SQLite database as its file's path, with no password."
            )
        return SQLite.from_url(url)
    if backend in ("postgresql", "postgres"):
        _require("psycopg", "psycopg[binary]>=3.2,<4")
        from rehearsal.sources.postgresql import PostgreSQL

        return PostgreSQL(url, password_env)
    if backend in ("mysql", "mariadb"):
        _require("pymysql", "pymysql>=1.1,<2")
        from rehearsal.sources.mysql import MySQL

        return MySQL(url, password_env)
    raise RehearsalError(
        "invalid_source", f"{backend} is not supported. Use SQLite, PostgreSQL, MySQL or MariaDB."
    )


def _as_meant(pasted: str) -> str:
    """Return a location without the quotes that file managers copy it with, and a `file:` URL as its path."""
    text = pasted.strip()
    if len(text) > 2 and text[0] + text[-1] in ('""', "''", "“”", "‘’"):
        text = text[1:-1]
    if re.match(r"file:(//(localhost)?/|/(?!/))", text, re.IGNORECASE):
        from urllib.parse import urlsplit
        from urllib.request import url2pathname

        return url2pathname(urlsplit(text).path)
    return text


def _parse_url(text: str) -> "sa.URL":
    """Parse a URL. It may hold a password, so an error repeats neither it nor the parser's words."""
    import sqlalchemy as sa

    # Where a password has an @ of its own, the parser takes the rest of it for the host.
    if not re.search(r"://[^/:]*:[^@/]*@.*@", text):
        with suppress(sa.exc.ArgumentError, ValueError):
            return sa.make_url(text)
    raise RehearsalError(
        "invalid_source",
        "That URL cannot be read. Write it as dialect://user@host:port/database. In a password, write @ as %40.",
    )


def _require(driver: str, requirement: str) -> None:
    """Raise, with the command that installs it, if the driver cannot be imported."""
    try:
        importlib.import_module(driver)
    except ImportError:
        raise RehearsalError(
            "driver_missing",
            f"This database needs the driver {driver}, which cannot be imported.",
            NextStep("install_driver", detail=requirement),
        ) from None


def default_name(source: str) -> str:
    """Return the file's or the database's own name, in characters that need no quoting."""
    from anyascii import anyascii

    source = _as_meant(source)
    if "://" in source:
        from sqlalchemy import exc, make_url

        try:
            source = make_url(source).database or ""
        except (exc.ArgumentError, ValueError):
            source = ""
    if labels_password(source):
        return "shop"
    return re.sub(r"[^\w.-]+", "-", anyascii(PurePath(source).stem)).strip("._-")[:60] or "shop"
