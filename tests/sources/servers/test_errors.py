"""A server's error names the table and the cause. Only a failed connection is blamed on a stopped server."""

from contextlib import closing

import pytest

from rehearsal import RehearsalError
from rehearsal.sources import open_database
from support import servers
from support.shops import merges, names


def test_an_error_of_a_running_server_names_the_table(shop):
    with pytest.raises(RehearsalError) as refused, open_database(shop.location).read() as session:
        orders = session.schema.tables["orders"]
        shop.run("ALTER TABLE orders DROP COLUMN total_cents")
        list(session.reads.scan(orders, orders.names))
    assert "Cannot use table orders of" in refused.value.message
    assert "is running" not in refused.value.message


def test_postgresql_names_the_table_whose_statement_timed_out(workspace, postgresql):
    workspace.connect("shop", f"{postgresql.location}?options=-cstatement_timeout%3D900")
    postgresql.run("""
        CREATE FUNCTION slow() RETURNS bool LANGUAGE sql AS 'SELECT pg_sleep(9) IS NOT NULL';
        ALTER TABLE orders ADD CHECK (slow()) NOT VALID""")
    with pytest.raises(RehearsalError) as refused:
        workspace.propose("shop", merges((1, 2)))
    assert names(refused.value.message, "orders", "statement timeout", "longer statements")


def test_postgresql_names_the_table_that_is_locked(workspace, postgresql):
    workspace.connect("shop", postgresql.location)
    with closing(servers.connect(postgresql.location, autocommit=False)) as other:
        other.execute("LOCK TABLE orders")
        with pytest.raises(RehearsalError, match="table orders of") as refused:
            workspace.propose("shop", merges((1, 2)))
    assert refused.value.code == "source_locked"


def test_postgresql_that_turns_a_user_away_is_not_said_to_be_down(workspace, postgresql, user):
    url = user(postgresql)
    postgresql.run(f"ALTER USER {url.split('//')[1].split(':')[0]} CONNECTION LIMIT 0")
    with pytest.raises(RehearsalError, match="too many connections") as refused:
        workspace.connect("shop", url)
    assert "is running" not in refused.value.message
