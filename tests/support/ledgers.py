"""New ledgers without an Alembic run for each."""

from contextlib import contextmanager
from unittest import mock

import alembic.command

_TABLES = "SELECT name FROM sqlite_master"


@contextmanager
def replayed_migrations():
    """In the block, Alembic builds the first new SQLite ledger, and later ones get a copy of its tables."""
    upgrade, statements = alembic.command.upgrade, []

    def upgrade_or_replay(config, revision):
        connection = config.attributes["connection"]
        driver = connection.connection.driver_connection
        is_new = connection.dialect.name == "sqlite" and not driver.execute(_TABLES).fetchall()
        if revision != "head" or not is_new:
            upgrade(config, revision)
        elif statements:
            for statement in statements:
                driver.execute(statement)
        else:
            upgrade(config, revision)
            _begin, *dump, _commit = driver.iterdump()
            statements[:] = dump

    with mock.patch.object(alembic.command, "upgrade", upgrade_or_replay):
        yield
