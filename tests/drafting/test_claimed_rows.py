"""Claims in shops that keep an order's owner in unusual ways."""

import pytest

from rehearsal import RehearsalError
from support.guests import GUESTS, claims, found, owners
from support.shops import Shop, apply, decide, evidence, kinds, merges, names, round_trip, undo


@pytest.fixture
def made(tmp_path):
    return Shop("sqlite", tmp_path / "shop.sqlite").run


def test_keys_of_the_databases_own_types_are_claimed(workspace, empty):
    kind, key = {
        "sqlite": ("BLOB", "x'{}'"),
        "postgresql": ("UUID", "'{}'"),
        "mysql": ("BINARY(16)", "x'{}'"),
    }[empty.dialect]
    customer, order = key.format("ab" * 16), key.format("cd" * 16)
    empty.run(
        f"""
        CREATE TABLE customers (id {kind} PRIMARY KEY, email VARCHAR(80));
        CREATE TABLE orders (id {kind} PRIMARY KEY, customer_id {kind} REFERENCES customers (id), email VARCHAR(80));
        INSERT INTO customers VALUES ({customer}, 'ines@example.com');
        INSERT INTO orders VALUES ({order}, NULL, 'ines@example.com');
        """
    )
    with round_trip(workspace, empty, claims(("ab" * 16, "cd" * 16))):
        assert empty.column(f"SELECT count(*) FROM orders WHERE customer_id = {customer}") == [1]
    apply(workspace, workspace.propose_guest_orders("shop"))


def test_an_owner_with_a_type_gets_that_type(workspace, made):
    shop = made(
        """
        CREATE TABLE customers (id INTEGER PRIMARY KEY, email);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, owner_type TEXT, owner_id INTEGER, email);
        INSERT INTO customers VALUES (1, 'ines@example.com');
        INSERT INTO orders VALUES (100, NULL, NULL, 'ines@example.com'), (101, 'firm', 9, 'ines@example.com');
        """
    )
    mapping = {
        "orders": {"customer": "owner_id"},
        "references": [{"table": "orders", "column": "owner_id", "where": {"owner_type": "customer"}}],
    }
    with round_trip(workspace, shop, claims((1, 100)), mapping):
        assert shop.rows("SELECT owner_type, owner_id FROM orders") == [("customer", 1), ("firm", 9)]
    assert found(workspace) == {1: (100,)}


def test_an_owner_in_a_row_of_its_own_is_claimed(workspace, made):
    shop = made(
        """
        CREATE TABLE customers (id INTEGER PRIMARY KEY, email);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, total);
        CREATE TABLE order_customer (order_id REFERENCES orders, customer_id REFERENCES customers, email);
        INSERT INTO customers VALUES (1, 'ines@example.com');
        INSERT INTO orders VALUES (10, 5), (100, 6);
        INSERT INTO order_customer VALUES (10, 1, 'ines@example.com'), (100, NULL, 'ines@example.com');
        """
    )
    mapping = {"orders": {"table": "orders", "customer": "order_customer.customer_id"}}
    with round_trip(workspace, shop, claims((1, 100)), mapping):
        assert shop.column("SELECT customer_id FROM order_customer") == [1, 1]
    assert found(workspace) == {1: (100,)}


def test_an_order_points_to_the_value_that_the_kept_customer_ends_with(workspace, made):
    shop = made(
        """
        CREATE TABLE customers (id INTEGER PRIMARY KEY, email, card TEXT UNIQUE, branch INTEGER, UNIQUE (branch, card));
        CREATE TABLE orders (
            id INTEGER PRIMARY KEY, branch INTEGER, card TEXT, email,
            FOREIGN KEY (branch, card) REFERENCES customers (branch, card)
        );
        INSERT INTO customers VALUES (1, 'ines@example.com', 'a', 1), (2, 'ines@example.com', 'b', 1);
        INSERT INTO orders VALUES (100, 1, NULL, 'ines@example.com'), (101, 2, NULL, 'ines@example.com');
        """
    )
    mapping = {"orders": {"customer": "card"}, "fields": {"branch": "keep"}}
    with round_trip(workspace, shop, merges((1, 2), take={"card": 2}) | claims((1, 100)), mapping):
        assert shop.rows("SELECT card FROM orders WHERE id = 100") == [("b",)]
    assert names(evidence(workspace.propose("shop", claims((1, 101)))), "its branch is not")


def test_a_merge_and_a_claim_that_change_one_order_are_undone_apart(workspace, made):
    shop = made(
        f"{GUESTS} ALTER TABLE orders ADD referrer_id REFERENCES customers; UPDATE orders SET referrer_id = 2"
    )
    with round_trip(workspace, shop, merges((1, 2)) | claims((3, 103)), identity="same") as plan:
        undo(workspace, plan, merges=[3])
        assert shop.rows("SELECT customer_id, referrer_id FROM orders WHERE id = 103") == [(None, 1)]


def test_an_order_that_would_collide_blocks_only_its_claim(workspace, made):
    shop = made(f"{GUESTS} CREATE UNIQUE INDEX one_each ON orders (customer_id) WHERE id IN (30, 103)")
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", claims((1, 100), (3, 103)))
    assert [claim.blocked for claim in workspace.claims(plan.id).items] == [False, True]


def test_a_trigger_on_what_a_claim_sets_is_refused_and_one_that_stamps_can_be_approved(workspace, made):
    shop = made(
        f"""{GUESTS}
        ALTER TABLE orders ADD is_guest DEFAULT 1; ALTER TABLE orders ADD updated_at;
        CREATE TRIGGER stamp AFTER UPDATE OF is_guest ON orders
        BEGIN UPDATE orders SET updated_at = CURRENT_TIMESTAMP WHERE id = NEW.id; END;
        """
    )
    mapping = {"guests": {"set": {"is_guest": 0}}}
    with pytest.raises(RehearsalError, match="trigger stamp"):
        workspace.connect("shop", shop.location, mapping=mapping, allow_inert=True)
    workspace.connect("shop", shop.location, mapping=mapping, allow_effects=True)
    apply(workspace, plan := workspace.propose("shop", claims((1, 100))))
    assert shop.rows("SELECT id, is_guest FROM orders WHERE updated_at IS NOT NULL") == [(100, 0)]
    undo(workspace, plan)
    assert (owners(shop), set(shop.column("SELECT is_guest FROM orders"))) == ({}, {1})


def test_a_marked_duplicate_no_longer_shares_its_email(workspace, made):
    shop = made(GUESTS)
    workspace.connect(
        "shop", shop.location, mapping={"customers": {"removal": "mark", "deleted": "deleted_at"}}
    )
    apply(
        workspace, decide(workspace, workspace.propose("shop", merges((5, 4))), identity="same", value="keep")
    )
    assert workspace.propose("shop", claims((5, 105))).status == "ready"


def test_a_claim_is_undone_after_the_merge_that_followed_it(workspace, made):
    shop = made(GUESTS)
    before = shop.dump()
    workspace.connect("shop", shop.location)
    apply(workspace, claim := workspace.propose("shop", claims((2, 102))))
    apply(workspace, merge := decide(workspace, workspace.propose("shop", merges((1, 2))), identity="same"))
    assert "undo that first" in evidence(workspace.undo(claim.id))
    undo(workspace, merge)
    undo(workspace, claim)
    assert shop.dump() == before


def test_an_undo_asks_about_what_the_customer_has_done_with_the_order_since(workspace, made):
    shop = made(
        f"{GUESTS} CREATE TABLE returns (order_id REFERENCES orders, customer_id NOT NULL REFERENCES customers)"
    )
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", claims((1, 100), (3, 103))))
    shop.run("INSERT INTO returns VALUES (100, 1)")
    reverse = workspace.undo(plan.id)
    assert kinds(reverse) == ["later_reference"]
    apply(workspace, decide(workspace, reverse, later_reference="reject"))
    assert owners(shop) == {100: 1}


def test_a_column_that_is_made_secret_later_is_hidden_in_a_claims_question(workspace, made):
    workspace.connect("shop", made(GUESTS).location)
    plan = workspace.propose("shop", claims((3, 104)))
    workspace.configure("shop", mapping={"customers": {"secret": "orders.billing_name"}})
    assert "Sami" not in workspace.export(plan.id, "report") + workspace.export(plan.id, "diff")
    assert "Sami" not in str(workspace.guest_orders("shop"))


def test_a_claim_says_that_it_leaves_a_count_of_orders_behind(workspace, made):
    shop = made(
        """
        CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT, orders_count INTEGER);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, email TEXT);
        WITH RECURSIVE n (id) AS (SELECT 1 UNION SELECT id + 1 FROM n WHERE id < 30)
        INSERT INTO customers SELECT id, 'c' || id || '@example.com', id % 4 FROM n;
        INSERT INTO orders (customer_id, email)
        SELECT a.id, a.email FROM customers a JOIN customers b ON b.id <= a.orders_count;
        INSERT INTO orders VALUES (100, NULL, 'c1@example.com');
        """
    )
    workspace.connect("shop", shop.location)
    [note] = workspace.propose("shop", claims((1, 100))).notes
    assert names(note.message, "orders_count")
    assert not any("orders_count" in note.message for note in workspace.propose("shop", merges((2, 3))).notes)
