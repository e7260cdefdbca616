"""Bringing a ledger to the current schema, with Alembic alone."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from rehearsal.errors import RehearsalError

if TYPE_CHECKING:
    from alembic.config import Config

# Listed here, oldest first, so that opening a current ledger need not import Alembic.
REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006", "0007", "0008")

# Alembic keeps the running migration in module globals.
_one_at_a_time = threading.Lock()


def is_current(connection: sa.Connection, location: str) -> bool:
    """Return whether the ledger needs no upgrade. Refuses another program's database, and a newer ledger."""
    tables = sa.inspect(connection).get_table_names()
    if not tables:
        return False
    if "alembic_version" not in tables:
        raise RehearsalError(
            "not_a_ledger", f"{location} is some other database. Move it away, or choose another workspace."
        )
    revision = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if revision not in REVISIONS:
        raise RehearsalError(
            "ledger_too_new",
            f"The ledger {location} was written by a newer Rehearsal (revision {revision}) and was left "
            "untouched. Upgrade Rehearsal, or choose another workspace.",
        )
    return bool(revision == REVISIONS[-1])


def config() -> "Config":
    from alembic.config import Config

    here = Path(__file__).resolve().parent
    # A wheel carries the migrations inside the package; a checkout has them at its root.
    scripts = here / "migrations" if (here / "migrations").is_dir() else here.parents[1] / "migrations"
    settings = Config()
    settings.set_main_option("script_location", str(scripts).replace("%", "%%"))
    return settings


def to_head(connection: sa.Connection) -> None:
    """Run the missing migrations in the caller's transaction."""
    from alembic import command

    settings = config()
    settings.attributes["connection"] = connection
    with _one_at_a_time:
        command.upgrade(settings, "head")
