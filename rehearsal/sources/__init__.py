"""The databases that people connect: `base` says what a dialect provides, and each dialect has a package."""

import importlib
import os
import re
from pathlib import PurePath
from typing import TYPE_CHECKING

from rehearsal.errors import RehearsalError

if TYPE_CHECKING:
    from rehearsal.sources.base import Database

# A mistyped URL or a driver's own connection string must not be taken for a path, which an error would repeat.
_ADDRESS = re.compile(r"[\w+]{2,}://|^[^/\\]{2,}:.*@|:[^/\\]*@|\b(password|pwd)\s*=", re.IGNORECASE)


def open_database(location: str | os.PathLike[str], password_env: str | None = None) -> "Database":
    """Return the database at a path or a SQLAlchemy URL. Nothing is connected to yet."""
    import sqlalchemy as sa

    from rehearsal.sources.sqlite import SQLite

    if not isinstance(location, str) or not _ADDRESS.search(location) or os.path.isfile(location):  # noqa: PTH113
        return SQLite(location)
    try:
        url = sa.make_url(location.strip())
    except (sa.exc.ArgumentError, ValueError):
        # The text may hold a password, so neither it nor the parser's error is repeated.
        raise RehearsalError(
            "invalid_source", "That URL cannot be read. Write it as dialect://user@host:port/database."
        ) from None
    backend = url.get_backend_name()
    if backend == "sqlite":
        return SQLite.from_url(url)
    if backend in ("postgresql", "postgres"):
        _require("psycopg", extra="postgresql")
        from rehearsal.sources.postgresql import PostgreSQL

        return PostgreSQL(url, password_env)
    if backend in ("mysql", "mariadb"):
        _require("pymysql", extra="mysql")
        from rehearsal.sources.mysql import MySQL

        return MySQL(url, password_env)
    raise RehearsalError(
        "invalid_source", f"{backend} is not supported. Use SQLite, PostgreSQL, MySQL or MariaDB."
    )


def _require(driver: str, *, extra: str) -> None:
    try:
        importlib.import_module(driver)
    except ImportError:
        raise RehearsalError(
            "driver_missing",
            f"This database needs the driver {driver}, which cannot be imported. Install Rehearsal with the extra "
            f"`{extra}`: in its folder, run `pip install '.[{extra}]'`.",
        ) from None


def default_name(source: str) -> str:
    """Return the file's or the database's own name, in characters that need no quoting."""
    from anyascii import anyascii

    if "://" in source:
        from sqlalchemy import exc, make_url

        try:
            source = make_url(source).database or ""
        except (exc.ArgumentError, ValueError):
            source = ""
    return re.sub(r"[^\w.-]+", "-", anyascii(PurePath(source).stem)).strip("._-")[:60] or "shop"
