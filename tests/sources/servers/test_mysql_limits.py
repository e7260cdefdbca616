"""A server's limits are worked around where they can be, and otherwise named before anyone approves."""

import pytest
import sqlalchemy as sa

from rehearsal import RehearsalError
from rehearsal.sources.mysql.reads import MySQLReads
from rehearsal.sources.server.sql import Sql
from support import servers, shops
from support.shops import apply, evidence, merges, names, round_trip, undo

PACKET = 2**19


@pytest.fixture
def shop(mysql):
    return mysql


@pytest.mark.parametrize(
    "kind", ["LONGBLOB", "LONGTEXT CHARACTER SET cp1251", "LONGTEXT CHECK (JSON_VALID(scan))"]
)
def test_rows_with_values_longer_than_a_packet_change_owner(workspace, shop, set_global, kind):
    value = f"""CONCAT('"', REPEAT('a', {PACKET}), '"')"""
    shop.run(f"""
        ALTER TABLE orders ADD scan {kind}; UPDATE orders SET scan = {value} WHERE id = 20;
        CREATE TABLE files (customer_id INT, scan {kind}, FOREIGN KEY (customer_id) REFERENCES customers (id));
        INSERT INTO files VALUES (2, {value}), (1, {value})""")
    set_global(max_allowed_packet=PACKET)
    with round_trip(workspace, shop, merges((1, 2))):
        assert shop.rows("SELECT customer_id, LENGTH(scan) FROM orders WHERE id = 20") == [(1, PACKET + 2)]
        assert shop.column("SELECT customer_id FROM files") == [1, 1]


def test_values_that_together_fill_several_packets_are_taken_and_restored(workspace, shop, set_global):
    shop.run(f"""
        ALTER TABLE customers ADD photo LONGBLOB, ADD bio LONGTEXT;
        UPDATE customers SET photo = REPEAT(x'00ff', {PACKET // 2}), bio = REPEAT('é''', {PACKET // 3}) WHERE id = 2""")
    values = shop.rows("SELECT photo, bio FROM customers WHERE id = 2")
    set_global(max_allowed_packet=PACKET)
    with round_trip(workspace, shop, merges((1, 2), take={"photo": 2, "bio": 2})):
        assert shop.rows("SELECT photo, bio FROM customers WHERE id = 1") == values


@pytest.mark.parametrize(
    ("kind", "size"), [("LONGBLOB", PACKET + 1), ("LONGTEXT CHARSET cp1251", PACKET // 2)]
)
def test_a_value_too_long_to_write_blocks_the_plan_by_name(workspace, shop, set_global, kind, size):
    shop.run(
        f"ALTER TABLE customers ADD photo {kind}; UPDATE customers SET photo = REPEAT(x'98', {size}) WHERE id = 2"
    )
    set_global(max_allowed_packet=PACKET)
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2), take={"photo": 2}))
    assert plan.status == "blocked" and names(evidence(plan), "customers", "photo", "max_allowed_packet")


def test_removing_a_value_too_long_to_restore_is_a_persons_decision(workspace, shop, set_global):
    shop.run(f"""
        ALTER TABLE customers ADD photo LONGBLOB;
        UPDATE customers SET photo = REPEAT('a', {PACKET + 1}) WHERE id IN (1, 2)""")
    set_global(max_allowed_packet=PACKET)
    workspace.connect("shop", shop.location)
    (conflict,) = workspace.propose("shop", merges((1, 2))).conflicts
    assert names(conflict.message, "customers", "photo", "max_allowed_packet")


@pytest.mark.parametrize(
    "columns",
    [
        pytest.param(["VARCHAR(64524) CHARACTER SET latin1 NOT NULL DEFAULT 'a''b'"], id="fills the row"),
        pytest.param(["VARCHAR(60) DEFAULT 'x'"] * 60, id="could overfill a page"),
    ],
)
def test_a_table_at_the_limit_of_its_width_is_merged(workspace, shop, user, columns):
    shop.run(f"""
        SET innodb_strict_mode = 0;
        ALTER TABLE customers MODIFY phone VARCHAR(89),
            {", ".join(f"ADD c{n} {kind}" for n, kind in enumerate(columns))}""")
    before = shop.dump()
    workspace.connect("shop", user(shop))
    apply(workspace, plan := workspace.propose("shop", merges((1, 2), (6, 7))))
    undo(workspace, plan)
    assert shop.dump() == before


def test_a_table_with_no_room_for_a_copy_is_named(workspace, shop):
    columns = ", ".join(f"ADD c{n} TINYINT" for n in range(1017 - 3))
    workspace.connect("shop", shop.run(f"ALTER TABLE orders {columns}").location)
    with pytest.raises(RehearsalError) as refused:
        workspace.propose("shop", merges((1, 2)))
    assert names(refused.value.message, "orders", "Too many columns")


def test_a_server_that_logs_statements_is_written(workspace):
    options = ["--log-bin", "--binlog-format=STATEMENT", "--server-id=1"]
    options += ["--loose-gtid-mode=OFF", "--loose-enforce-gtid-consistency=OFF"]
    with servers.MySQL(options=options) as server, server.database() as url:
        shop = shops.Shop("mysql", url).run(shops.PLAIN)
        with round_trip(workspace, shop, merges((1, 2))):
            assert shop.column("SELECT id FROM orders WHERE customer_id = 1") == [10, 20, 21]


def slow_down_hashing(monkeypatch, seconds):
    """Stands for tables that take this long to hash."""
    monkeypatch.setattr(MySQLReads, "row_hash", lambda *_: Sql(f"id + SLEEP({seconds} / 7)"))


def test_a_time_limit_of_the_whole_server_is_raised(workspace, shop, set_global, monkeypatch):
    workspace.connect("shop", shop.location, scope="database")
    slow_down_hashing(monkeypatch, 0.4)
    mariadb = servers.shared("mysql").is_mariadb
    set_global(**({"max_statement_time": 0.2} if mariadb else {"max_execution_time": 200}))
    assert workspace.propose("shop", merges((1, 2))).status == "ready"


def test_a_time_limit_of_the_users_own_stands_and_names_the_table(workspace, shop, user, monkeypatch):
    if not servers.shared("mysql").is_mariadb:
        pytest.skip("only MariaDB limits a user's statements")
    workspace.connect("shop", url := user(shop), scope="database")
    slow_down_hashing(monkeypatch, 30)
    shop.run(f"ALTER USER {sa.make_url(url).username} WITH MAX_STATEMENT_TIME 1")
    with pytest.raises(RehearsalError) as refused:
        workspace.propose("shop", merges((1, 2)))
    assert names(refused.value.message, "customers", "max_statement_time", "longer statements")
