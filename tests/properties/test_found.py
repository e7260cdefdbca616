"""The smallest form of each fault that a generative test has found."""

import gc
import sqlite3

import pytest

from support import faults, shops, trials
from support.shops import apply, decide, merges, undo

NUMBERED = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(80), email VARCHAR(80), number INTEGER UNIQUE);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total_cents INTEGER);
INSERT INTO customers VALUES
    (1, 'Ines Duarte', 'ines@example.com', 101), (2, 'Ines Duarte', 'ines@example.com', 102),
    (3, 'Lena Vogt', 'lena@example.com', 103), (4, 'Lena Vogt', 'lena@example.com', 104);
"""


def propose(trial, script, proposal, **options):
    workspace, shop = trial
    workspace.connect("shop", shop.run(script).location, **options)
    return workspace.propose("shop", proposal)


@pytest.mark.sqlite_is_enough
def test_a_unique_number_is_not_offered_for_adding_up(trial):
    (conflict,) = propose(trial, NUMBERED, merges((1, 2))).conflicts
    assert conflict.choices == ("keep", "take")


def test_a_default_that_is_demoted_without_moving_is_restored(trial):
    workspace, shop = trial
    cards = """
    CREATE TABLE cards (
        id INTEGER PRIMARY KEY, holder INTEGER REFERENCES customers (number), is_default INTEGER,
        UNIQUE (holder, is_default)
    );
    INSERT INTO cards VALUES (1, 101, 1), (2, 102, 1);
    """
    plan = propose(trial, NUMBERED + cards, merges((1, 2), take={"number": 2}))
    before = shop.dump()
    apply(workspace, plan)
    assert shop.rows("SELECT * FROM cards") == [(1, 102, 1), (2, 102, None)]
    undo(workspace, plan)
    assert shop.dump() == before


ONE_TAKES = {"merges": [{"keep": 1, "remove": [2], "take": {"number": 2}}, {"keep": 3, "remove": [4]}]}
GIFTS = """
CREATE TABLE gifts (
    id INTEGER PRIMARY KEY, giver INTEGER REFERENCES customers (number), taker INTEGER REFERENCES customers (number)
);
"""


def test_a_row_with_one_reference_moved_and_one_taken_returns_to_both_its_customers(trial):
    workspace, shop = trial
    plan = propose(trial, f"{NUMBERED}{GIFTS} INSERT INTO gifts VALUES (1, 102, 104)", ONE_TAKES)
    apply(workspace, plan := decide(workspace, plan, value="keep"))
    undo(workspace, plan, merges=[1])
    assert shop.rows("SELECT * FROM gifts") == [(1, 102, 103)]


def test_a_later_row_stays_with_the_kept_customer_in_each_of_its_references(trial):
    workspace, shop = trial
    plan = propose(trial, NUMBERED + GIFTS, merges((1, 2), take={"number": 2}))
    apply(workspace, plan)
    shop.run("INSERT INTO gifts VALUES (1, 102, 102)")
    undo(workspace, plan)
    assert shop.rows("SELECT * FROM gifts") == [(1, 101, 101)]


def test_a_sum_in_a_row_with_no_key_is_undone(lite):
    workspace, shop = lite
    carts = """
    CREATE TABLE carts (customer_id INTEGER REFERENCES customers (id), item TEXT, quantity INTEGER);
    CREATE UNIQUE INDEX one_line ON carts (customer_id, lower(item));
    INSERT INTO carts VALUES (1, 'Tea', 1), (2, 'tea', 2);
    """
    plan = propose(lite, NUMBERED + carts, merges((1, 2)))
    before = shop.dump()
    apply(workspace, plan := decide(workspace, plan, value="keep", collision="sum"))
    assert shop.rows("SELECT * FROM carts") == [(1, "Tea", 3)]
    undo(workspace, plan)
    assert shop.dump() == before


def test_a_row_that_an_earlier_undo_restored_is_no_later_arrival(trial):
    workspace, shop = trial
    gifts = (
        GIFTS.replace("\n)", ", UNIQUE (taker))") + "INSERT INTO gifts VALUES (1, 102, 104), (2, NULL, 103)"
    )
    plan = propose(trial, NUMBERED + gifts, ONE_TAKES)
    before = shop.dump()
    apply(workspace, plan := decide(workspace, plan, value="keep", collision="keep"))
    undo(workspace, plan, merges=[3])
    undo(workspace, plan, merges=[1])
    assert shop.dump() == before


def test_a_sum_past_64_bits_in_an_untyped_column_is_stored_as_sqlite_would(lite):
    workspace, shop = lite
    points = "ALTER TABLE customers ADD points; UPDATE customers SET points = 1 << 62, number = NULL;"
    apply(workspace, propose(lite, NUMBERED + points, merges((1, 2)), mapping={"fields": {"points": "sum"}}))
    assert shop.column("SELECT points FROM customers WHERE id = 1") == shop.column("SELECT (1 << 62) * 2")


def test_a_failed_commit_does_not_leave_the_ledger_locked(lite):
    workspace, shop = lite
    plan = propose(lite, shops.PLAIN, merges((1, 2)))

    def refuse_the_receipt(statement):
        if (
            statement[:3] == ("ledger", "COMMIT", False)
            and shop.column("SELECT 1 FROM customers WHERE id = 2") == []
        ):
            raise sqlite3.OperationalError("database or disk is full")

    with faults.applier(workspace.home) as watched:
        assert watched(plan, refuse_the_receipt) == "receipt_not_recorded"
        assert [found.status for found in workspace.recover()] == ["applied"]


def test_a_row_with_no_key_is_known_again_whatever_its_generated_columns_become(lite):
    workspace, shop = lite
    gifts = GIFTS.replace("id INTEGER PRIMARY KEY", "pair AS (giver + taker)")
    plan = propose(lite, f"{NUMBERED}{gifts} INSERT INTO gifts VALUES (102, 104)", ONE_TAKES)
    apply(workspace, plan := decide(workspace, plan, value="keep"))
    undo(workspace, plan, merges=[1])
    assert shop.rows("SELECT giver, taker FROM gifts") == [(102, 103)]


@pytest.mark.parametrize(
    ("dialect", "type"),
    [("sqlite", "TEXT COLLATE NOCASE"), ("mysql", "VARCHAR(9) COLLATE utf8mb4_general_ci")],
)
def test_a_newcomer_with_a_reused_key_gets_no_order_that_spelled_it_otherwise(dialect, type):
    script = f"""
    CREATE TABLE customers (id {type} PRIMARY KEY, name VARCHAR(80), email VARCHAR(80));
    CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id {type} REFERENCES customers (id));
    INSERT INTO customers VALUES ('ann', 'Ann Lee', 'ann@example.com'), ('lee', 'Ann Lee', 'ann@example.com');
    INSERT INTO orders VALUES (1, 'lee'), (2, 'LEE');
    """
    with trials.fresh(dialect) as (workspace, shop):
        apply(workspace, plan := propose((workspace, shop), script, merges(("ann", "lee"))))
        shop.run("INSERT INTO customers VALUES ('Lee', 'Lee Park', 'park@example.com')")
        apply(workspace, decide(workspace, workspace.undo(plan.id), key_reused="new_key"))
        assert shop.rows("SELECT * FROM orders") == [(1, "lee-1"), (2, "lee-1")]


def test_ctrl_c_during_a_write_does_not_leave_the_ledger_locked(lite):
    workspace, _ = lite
    plan = propose(lite, shops.PLAIN, merges((1, 2), (6, 7)))
    fault = faults.Fault("interrupt", 0, lambda statement: statement.sql.startswith("INSERT INTO forwards"))
    gc.disable()
    try:
        with faults.applier(workspace.home) as watched:
            assert watched(plan, fault) == "interrupted"
            assert [found.status for found in workspace.recover()] == ["applied"]
    finally:
        gc.enable()


def test_a_default_is_given_back_only_after_the_row_that_took_its_place_has_left(lite):
    workspace, shop = lite
    cards = """
    CREATE TABLE cards (
        id INTEGER PRIMARY KEY, holder INTEGER REFERENCES customers (id), payer INTEGER REFERENCES customers (id),
        issuer INTEGER REFERENCES customers (id), is_default INTEGER, slot AS (iif(is_default, holder, NULL)) UNIQUE
    );
    INSERT INTO cards VALUES (1, 1, 2, 4, 1), (2, 2, 1, 3, 1);
    """
    plan = propose(lite, NUMBERED + cards, merges((1, 2), (3, 4)))
    before = shop.dump()
    apply(workspace, plan := decide(workspace, plan, value="keep"))
    assert shop.column("SELECT is_default FROM cards") == [0, 1]
    undo(workspace, plan)
    assert shop.dump() == before


def test_a_strangers_order_never_follows_a_dropped_row_to_another_customer(lite):
    script = """
    CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT);
    CREATE TABLE quotes (
        customer_id INTEGER REFERENCES customers, code TEXT, agent_id INTEGER UNIQUE REFERENCES customers,
        PRIMARY KEY (customer_id, code)
    );
    CREATE TABLE orders (
        id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, code TEXT,
        FOREIGN KEY (customer_id, code) REFERENCES quotes
    );
    INSERT INTO customers VALUES (1, 'Ann', 'ann@example.com'), (2, 'Ann', 'ann@example.com'), (3, 'Bo', NULL);
    INSERT INTO quotes VALUES (1, 'a', 1), (3, 'b', 2);
    INSERT INTO orders VALUES (1, 3, 'b');
    """
    plan = decide(lite[0], propose(lite, script, merges((1, 2))), collision="keep")
    assert plan.status == "blocked"
    assert "orders id=1" in shops.evidence(plan)


def test_text_beside_a_sum_is_listed_as_discarded(lite):
    points = "ALTER TABLE customers ADD points; UPDATE customers SET number = NULL, points = iif(id = 2, 'n/a', id);"
    plan = propose(lite, NUMBERED + points, merges((1, 2, 3)))
    answers = {"value:2:points": "keep", "value:3:points": "sum"}
    plan = lite[0].resolve(plan.id, answers, by="reviewer", reason="checked")
    assert [loss.value for loss in lite[0].discarded(plan.id).items if loss.column == "points"] == ["n/a"]


def test_a_byte_that_looks_like_white_space_is_not_lost_as_blank(lite):
    masks = "ALTER TABLE customers ADD mask BLOB; UPDATE customers SET mask = x'0c' WHERE id = 2"
    plan = propose(lite, NUMBERED + masks, merges((1, 2)))
    assert ("mask",) in [conflict.columns for conflict in plan.conflicts]


def test_a_unique_generated_column_makes_a_collision_and_blocks_nothing(lite):
    cards = """
    CREATE TABLE cards (
        id INTEGER PRIMARY KEY, holder INTEGER REFERENCES customers (id), title TEXT, grade TEXT,
        gold INTEGER GENERATED ALWAYS AS (CASE WHEN grade = 'gold' THEN holder END) UNIQUE
    );
    INSERT INTO cards VALUES (1, 1, 'first', 'gold'), (2, 2, 'second', 'gold');
    """
    workspace, shop = lite
    plan = propose(lite, NUMBERED + cards, merges((1, 2)))
    apply(workspace, decide(workspace, plan, value="keep", collision="take"))
    assert shop.rows("SELECT holder, title FROM cards") == [(1, "second")]


def test_a_row_never_follows_a_dropped_row_away_from_its_other_parent(lite):
    items = """
    CREATE TABLE carts (owner INTEGER PRIMARY KEY REFERENCES customers (id));
    CREATE TABLE gifts (
        id INTEGER PRIMARY KEY, taker INTEGER UNIQUE REFERENCES customers (id),
        giver INTEGER UNIQUE REFERENCES customers (id)
    );
    CREATE TABLE items (id INTEGER PRIMARY KEY, who INTEGER REFERENCES carts (owner) REFERENCES gifts (giver));
    INSERT INTO carts VALUES (3), (4); INSERT INTO gifts VALUES (1, 1, 4), (2, 2, 3); INSERT INTO items VALUES (1, 3);
    """
    plan = decide(lite[0], propose(lite, NUMBERED + items, merges((1, 2))), value="keep", collision="keep")
    assert plan.status == "blocked" and shops.names(shops.evidence(plan), "items")


def test_a_new_binary_key_fits_its_column_on_mysql():
    with trials.fresh("mysql") as (workspace, shop):
        script = """
        CREATE TABLE customers (id BINARY(2) PRIMARY KEY, name VARCHAR(80), email VARCHAR(80));
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id BINARY(2) REFERENCES customers (id));
        INSERT INTO customers VALUES (x'01ff', 'Ines', 'ines@example.com'), (x'02ff', 'Ines', 'ines@example.com')
        """
        apply(workspace, plan := propose((workspace, shop), script, merges(("01ff", "02ff"))))
        shop.run("INSERT INTO customers VALUES (x'02ff', 'Guest', NULL)")
        apply(workspace, decide(workspace, workspace.undo(plan.id), key_reused="new_key"))
        assert shop.column("SELECT name FROM customers") == ["Guest", "Ines", "Ines"]


def test_a_row_that_loses_a_deleted_parent_keeps_its_customer(lite):
    roles = """
    CREATE TABLE customer_roles (holder INTEGER REFERENCES customers (id), title TEXT, PRIMARY KEY (holder, title));
    CREATE TABLE visits (
        id INTEGER PRIMARY KEY, holder INTEGER REFERENCES customers (id), title TEXT,
        FOREIGN KEY (holder, title) REFERENCES customer_roles (holder, title)
    );
    INSERT INTO customer_roles VALUES (2, 'buyer'); INSERT INTO visits VALUES (1, 2, 'buyer');
    """
    workspace, shop = lite
    plan = propose(lite, NUMBERED + roles, merges((1, 2)))
    apply(workspace, decide(workspace, plan, value="keep", access="drop"))
    assert shop.rows("SELECT * FROM visits") == [(1, 1, None)]


def test_a_row_that_loses_a_deleted_parent_keeps_a_customer_named_beside_a_type(lite):
    workspace, shop = lite
    shop.run(
        f"""{NUMBERED}
        CREATE TABLE customer_roles (holder INTEGER REFERENCES customers (id), title TEXT, PRIMARY KEY (holder, title));
        CREATE TABLE visits (
            id INTEGER PRIMARY KEY, kind TEXT, holder INTEGER, title TEXT,
            FOREIGN KEY (holder, title) REFERENCES customer_roles (holder, title)
        );
        INSERT INTO customer_roles VALUES (2, 'buyer'); INSERT INTO visits VALUES (1, 'customer', 2, 'buyer')"""
    )
    typed = {"table": "visits", "column": "holder", "where": {"kind": "customer"}}
    workspace.connect("shop", shop.location, mapping={"references": [typed]})
    plan = workspace.propose("shop", merges((1, 2)))
    apply(workspace, decide(workspace, plan, value="keep", access="drop"))
    assert shop.rows("SELECT * FROM visits") == [(1, "customer", 1, None)]
