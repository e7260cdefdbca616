"""The workspace's own database: its tables, its upgrades, the audit trail, and a module for each dialect."""

import re
from typing import TYPE_CHECKING, cast

from rehearsal.errors import RehearsalError
from rehearsal.ledger.base import Ledger
from rehearsal.ledger.sqlite import SQLiteLedger
from rehearsal.runtime.home import Home
from rehearsal.sources import open_database

if TYPE_CHECKING:
    from rehearsal.sources.postgresql import PostgreSQL

__all__ = ["Ledger", "open_ledger", "server_at"]


def open_ledger(home: Home, url: str | None = None) -> Ledger:
    """Open the shared ledger at `url`, or else the workspace's own, creating or upgrading it if need be."""
    if url is None:
        return SQLiteLedger(home)
    server = server_at(url)
    from rehearsal.ledger.postgresql import PostgreSQLLedger

    try:
        home.create()
    except OSError as error:
        raise RehearsalError(
            "ledger_unavailable", f"Cannot make the workspace {home.path}: {error.strerror}. Choose another."
        ) from None
    return PostgreSQLLedger(server)


def server_at(url: str) -> "PostgreSQL":
    """Check a shared ledger's URL, without connecting. The URL may hold a password, so no refusal repeats it."""
    if not re.match(r"\s*postgres(ql)?(\+\w+)?://", url):
        raise RehearsalError(
            "invalid_ledger", "A shared ledger is on PostgreSQL. Give it as postgresql://role@host/database."
        )
    try:
        return cast("PostgreSQL", open_database(url))
    except RehearsalError as error:
        if error.code != "invalid_source":
            raise
        raise RehearsalError("invalid_ledger", f"The ledger's URL is not usable. {error.cause}") from None
