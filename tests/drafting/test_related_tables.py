"""Details and owners in other tables, copied columns, caches, states and a second id space."""

import pytest

from rehearsal import RehearsalError
from support.shops import apply, decide, kinds, merges, undo


def merge_and_undo(workspace, shop, check, proposal=None, **choices):
    before = shop.dump()
    plan = decide(workspace, workspace.propose("shop", proposal or merges((1, 2))), **choices)
    apply(workspace, plan)
    found = shop.rows(check)
    undo(workspace, plan)
    assert shop.dump() == before
    return found


def test_orders_that_reach_their_customer_through_another_table_are_detected(workspace, empty):
    empty.run("""
        CREATE TABLE customers (id INTEGER PRIMARY KEY, email VARCHAR(80));
        CREATE TABLE orders (id INTEGER PRIMARY KEY, total INTEGER);
        CREATE TABLE order_buyer (
            id INTEGER PRIMARY KEY, order_id INTEGER REFERENCES orders (id), buyer INTEGER REFERENCES customers (id)
        );
        INSERT INTO customers VALUES (1, 'ines@example.com'), (2, 'Ines@example.com'), (3, 'omar@example.com');
        INSERT INTO orders VALUES (10, 5), (20, 7), (30, 11);
        INSERT INTO order_buyer VALUES (1, 10, 1), (2, 20, 2), (3, 30, 3);
    """)
    orders = workspace.connect("shop", empty.location, scope="touched").mapping["orders"]
    assert (orders["table"], orders["customer"]) == ("orders", "order_buyer.buyer")
    totals = workspace.propose("shop", merges((1, 2))).after
    assert (totals.orders, totals.revenue[0].amount) == ((3, "23") if totals.whole_shop else (2, "12"))
    assert merge_and_undo(workspace, empty, "SELECT order_id, buyer FROM order_buyer") == [
        (10, 1),
        (20, 1),
        (30, 3),
    ]


def test_details_in_a_parent_and_in_its_children_are_detected(workspace, empty):
    empty.run("""
        CREATE TABLE person (id INTEGER PRIMARY KEY, firstname VARCHAR(40), lastname VARCHAR(40));
        CREATE TABLE emailaddress (id INTEGER PRIMARY KEY, person_id INTEGER REFERENCES person (id), email VARCHAR(80));
        CREATE TABLE customer (id INTEGER PRIMARY KEY, person_id INTEGER REFERENCES person (id));
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customer (id), total INTEGER);
        INSERT INTO person VALUES (3, 'Ines', 'Duarte'), (1, 'Ines', 'Duarte'), (2, 'Omar', 'Haddad');
        INSERT INTO emailaddress VALUES (1, 3, 'ines@example.com'), (2, 1, 'Ines@example.com'), (3, 2, 'o@example.org');
        INSERT INTO customer VALUES (1, 3), (2, 1), (3, 2);
        INSERT INTO orders VALUES (10, 1, 5), (20, 2, 7);
    """)
    workspace.connect("shop", empty.location)
    [candidate] = workspace.candidates("shop").items
    assert [(c.key, c.label) for c in candidate.customers] == [(1, "Ines Duarte"), (2, "Ines Duarte")]
    assert "identity" not in kinds(workspace.propose("shop", merges((1, 2))))
    assert "different names and emails" in workspace.propose("shop", merges((1, 3))).conflicts[0].message
    assert merge_and_undo(workspace, empty, "SELECT count(*) FROM person", value="keep") == [(3,)]
    with pytest.raises(RehearsalError, match="cannot be taken"):
        workspace.propose("shop", merges((1, 2), take={"person.lastname": 2}))


def test_a_one_to_one_table_can_be_settled_field_by_field(workspace, shop):
    shop.run("""
        CREATE TABLE profiles (id INTEGER PRIMARY KEY REFERENCES customers (id), bio TEXT, motto TEXT, points INTEGER);
        INSERT INTO profiles VALUES (1, NULL, 'Onward', 5), (2, 'Hello', 'Upward', 5);
    """)
    mapping = {"attributes": [{"table": "profiles"}], "fields": {"profiles.points": "sum"}}
    workspace.connect("shop", shop.location, mapping=mapping)
    assert [c.columns for c in workspace.propose("shop", merges((1, 2))).conflicts] == [("profiles.motto",)]
    assert merge_and_undo(workspace, shop, "SELECT * FROM profiles", value="keep") == [
        (1, "Hello", "Onward", 10)
    ]


KEYED = """
ALTER TABLE customers ADD seal VARCHAR(20);
ALTER TABLE orders ADD seal VARCHAR(20);
UPDATE customers SET seal = CASE id WHEN 1 THEN 'one' WHEN 2 THEN 'two' END;
UPDATE orders SET seal = CASE customer_id WHEN 1 THEN 'one' WHEN 2 THEN 'two' END;
"""
COPIES = {"references": [{"table": "orders", "column": "customer_id", "copies": {"seal": "seal"}}]}


@pytest.mark.parametrize(("choice", "seal"), [("keep", "one"), ("take", "two")])
def test_a_copied_column_follows_the_customer(workspace, shop, choice, seal):
    workspace.connect("shop", shop.run(KEYED).location, mapping=COPIES)
    found = merge_and_undo(workspace, shop, "SELECT id, seal FROM orders WHERE customer_id = 1", value=choice)
    assert found == [(10, seal), (20, seal), (21, seal)]


def test_an_order_placed_since_gets_the_restored_copy(workspace, lite):
    workspace.connect("shop", lite.run(KEYED).location, mapping=COPIES)
    apply(workspace, plan := decide(workspace, workspace.propose("shop", merges((1, 2))), value="take"))
    lite.run("INSERT INTO orders VALUES (99, 1, 5, 'two')")
    undo(workspace, plan)
    assert lite.rows("SELECT DISTINCT customer_id, seal FROM orders WHERE customer_id < 3") == [
        (1, "one"),
        (2, "two"),
    ]


def test_the_copy_of_a_secret_is_secret(workspace, lite):
    workspace.connect("shop", lite.run(KEYED).location, mapping=COPIES | {"customers": {"secret": "seal"}})
    plan = workspace.propose("shop", merges((1, 2)))
    assert {change.before["seal"] for change in workspace.changes(plan.id).items} == {"(secret)"}


def test_cache_rows_are_deleted_and_a_second_id_space_follows(workspace, shop):
    shop.run("""
        CREATE TABLE grid (entity INTEGER PRIMARY KEY, shown TEXT);
        CREATE TABLE lookup (customer_id INTEGER PRIMARY KEY, account INTEGER UNIQUE, city TEXT);
        CREATE TABLE stats (order_id INTEGER PRIMARY KEY, customer_id INTEGER);
        INSERT INTO grid VALUES (1, 'Ines'), (2, 'INES');
        INSERT INTO lookup VALUES (2, 3, 'Oslo'), (3, 1, 'Porto'), (1, 2, 'Faro');
        INSERT INTO stats VALUES (10, 3), (20, 1), (30, 2);
    """)
    references = [
        {"table": "grid", "column": "entity", "action": "delete"},
        {"table": "lookup", "column": "account", "collision": "keep"},
        {"table": "lookup", "column": "customer_id", "action": "ignore"},
        {"table": "stats", "column": "customer_id", "parent": "lookup"},
    ]
    workspace.connect("shop", shop.location, mapping={"references": references})
    found = merge_and_undo(
        workspace, shop, "SELECT order_id, customer_id FROM stats UNION SELECT entity, 0 FROM grid"
    )
    assert found == [(1, 0), (10, 3), (20, 3), (30, 2)]


def test_only_one_cart_stays_open(workspace, shop):
    shop.run("""
        CREATE TABLE carts (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), state VARCHAR(9));
        INSERT INTO carts VALUES (1, 2, 'Open'), (2, 2, 'Paid'), (3, 1, 'Open'), (4, 1, 'Paid');
    """)
    rule = {"table": "carts", "column": "customer_id", "exclusive": "state", "on": "Open", "off": "Saved"}
    workspace.connect("shop", shop.location, mapping={"references": [rule]})
    found = merge_and_undo(workspace, shop, "SELECT id, state FROM carts WHERE customer_id = 1")
    assert found == [(1, "Saved"), (2, "Paid"), (3, "Open"), (4, "Paid")]


def test_counts_in_an_object_that_names_both_customers_are_added(workspace, lite):
    lite.run("""
        CREATE TABLE promotions (id INTEGER PRIMARY KEY, uses TEXT);
        INSERT INTO promotions VALUES (1, '{"2": 3, "7": 1,  "1":4}'), (2, '{"1": 1, "2": 1, "3": 9}');
    """)
    rule = {"table": "promotions", "column": "uses", "path": "$.*~", "collision": "sum"}
    workspace.connect("shop", lite.location, mapping={"references": [rule]})
    found = merge_and_undo(workspace, lite, "SELECT uses FROM promotions")
    assert found == [('{"1": 2, "3": 9}',), ('{"1": 7, "7": 1}',)]
