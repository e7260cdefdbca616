"""Each kind of reference to a customer, on every dialect that has it. Every merge here is also undone."""

import pytest

from rehearsal import RehearsalError
from support.shops import apply, decide, evidence, kinds, merges, names, round_trip

OWNER = "INTEGER REFERENCES customers (id)"


def test_every_foreign_key_of_a_row_moves(workspace, shop):
    shop.run(f"CREATE TABLE gifts (id INTEGER PRIMARY KEY, giver {OWNER}, taker {OWNER})")
    shop.run("INSERT INTO gifts VALUES (1, 2, 7), (2, 3, 2), (3, 2, NULL)")
    with round_trip(workspace, shop, merges((1, 2), (6, 7))):
        assert shop.rows("SELECT * FROM gifts") == [(1, 1, 6), (2, 3, 1), (3, 1, None)]


@pytest.mark.parametrize("action", ["CASCADE", "SET NULL"])
def test_no_delete_rule_decides_anything_and_rows_that_look_alike_both_stay(workspace, shop, action):
    shop.run(f"CREATE TABLE calls (id INTEGER PRIMARY KEY, who {OWNER} ON DELETE {action}, topic VARCHAR(9))")
    shop.run("INSERT INTO calls VALUES (1, 1, 'refund'), (2, 2, 'refund')")
    with round_trip(workspace, shop, merges((1, 2))):
        assert shop.rows("SELECT * FROM calls") == [(1, 1, "refund"), (2, 1, "refund")]


def test_a_table_with_no_key_keeps_every_copy_of_a_row(workspace, shop):
    shop.run(f"CREATE TABLE hits (who {OWNER}, page VARCHAR(9))")
    shop.run("INSERT INTO hits VALUES (1, 'home'), (2, 'home'), (2, 'home'), (2, NULL), (3, 'home')")
    with round_trip(workspace, shop, merges((1, 2))):
        assert shop.rows("SELECT who, count(*) FROM hits GROUP BY who") == [(1, 4), (3, 1)]


def test_grandchildren_carry_a_composite_key_along(workspace, shop):
    shop.run(
        f"CREATE TABLE lists (owner {OWNER}, title VARCHAR(9), PRIMARY KEY (owner, title));"
        "CREATE TABLE wishes (id INTEGER PRIMARY KEY, holder INTEGER, title VARCHAR(9),"
        " FOREIGN KEY (holder, title) REFERENCES lists (owner, title));"
        "INSERT INTO lists VALUES (1, 'books'), (2, 'books'), (2, 'tools');"
        "INSERT INTO wishes VALUES (1, 1, 'books'), (2, 2, 'books'), (3, 2, 'tools')"
    )
    with round_trip(workspace, shop, merges((1, 2))):
        assert shop.rows("SELECT * FROM lists") == [(1, "books"), (1, "tools")]
        assert shop.column("SELECT holder FROM wishes") == [1, 1, 1]


def coded(shop):
    return shop.run(
        "ALTER TABLE customers ADD code VARCHAR(9); UPDATE customers SET code = 'C' || id;"
        "CREATE UNIQUE INDEX one_code ON customers (code);"
        "CREATE TABLE quotes (id INTEGER PRIMARY KEY, code VARCHAR(9) REFERENCES customers (code));"
        "INSERT INTO quotes VALUES (1, 'C1'), (2, 'C2')"
    )


@pytest.mark.parametrize(("choice", "code"), [("keep", "C1"), ("take", "C2")])
def test_a_reference_to_another_column_follows_the_value_that_stays(workspace, shop, choice, code):
    with round_trip(workspace, coded(shop), merges((1, 2)), value=choice):
        assert shop.column("SELECT code FROM quotes") == [code, code]


def test_a_row_that_arrives_under_a_taken_value_stays_with_the_kept_customer(workspace, shop):
    workspace.connect("shop", coded(shop).location)
    plan = workspace.propose("shop", merges((1, 2), take={"code": 2}))
    apply(workspace, plan)
    shop.run("INSERT INTO quotes VALUES (3, 'C2')")
    apply(workspace, workspace.undo(plan.id))
    assert shop.column("SELECT code FROM quotes WHERE id = 3") == ["C1"]
    assert shop.rows("SELECT * FROM quotes WHERE id < 3") == [(1, "C1"), (2, "C2")]


@pytest.mark.sqlite_is_enough
def test_a_row_cannot_move_to_a_customer_who_lacks_its_target(workspace, shop):
    coded(shop).run("DELETE FROM quotes WHERE id = 1; UPDATE customers SET code = NULL WHERE id = 1")
    workspace.connect("shop", shop.location, mapping={"fields": {"code": "keep"}})
    plan = workspace.propose("shop", merges((1, 2)))
    assert plan.status == "blocked"
    assert names(evidence(plan), "quotes id=2")


def test_keys_stored_in_another_type_or_case_still_move(workspace, tmp_path, lite):
    lite.run(
        "CREATE TABLE seen (id INTEGER PRIMARY KEY, who REFERENCES customers, what TEXT REFERENCES customers);"
        "INSERT INTO seen VALUES (1, '2', 2), (2, 2.0, NULL);"
        "ALTER TABLE customers ADD login TEXT COLLATE NOCASE; UPDATE customers SET login = 'u' || id;"
        "CREATE UNIQUE INDEX one_login ON customers (login);"
        "CREATE TABLE posts (login TEXT REFERENCES customers (login)); INSERT INTO posts VALUES ('U2')"
    )
    with round_trip(workspace, lite, merges((1, 2)), value="keep"):
        assert lite.rows("SELECT who, what FROM seen") == [(1, None), ("1", "1")]
        assert lite.column("SELECT login FROM posts") == ["u1"]
        assert lite.rows("PRAGMA foreign_key_check") == []


@pytest.mark.parametrize(("choice", "referrer"), [("clear", None), ("accept", 1)])
def test_a_customer_becomes_their_own_referrer_only_by_decision(workspace, shop, choice, referrer):
    shop.run(
        f"ALTER TABLE customers ADD referred_by {OWNER}; UPDATE customers SET referred_by = 2 WHERE id IN (1, 3)"
    )
    with round_trip(workspace, shop, merges((1, 2)), self_link=choice):
        assert shop.rows("SELECT id, referred_by FROM customers WHERE id < 4") == [(1, referrer), (3, 1)]


@pytest.mark.sqlite_is_enough
def test_a_cycle_of_referrers_is_asked_about(workspace, shop):
    shop.run(f"ALTER TABLE customers ADD referred_by {OWNER}")
    shop.run(
        "UPDATE customers SET referred_by = 3 WHERE id = 1; UPDATE customers SET referred_by = 2 WHERE id = 3"
    )
    workspace.connect("shop", shop.location)
    [conflict] = workspace.propose("shop", merges((1, 2))).conflicts
    assert (conflict.kind, set(conflict.customers)) == ("self_link", {1, 3})


@pytest.mark.parametrize(("choice", "held"), [("follow", [1, 6]), ("ignore", [2, 7])])
def test_a_column_that_only_looks_like_a_reference_is_asked_about_once(workspace, shop, choice, held):
    shop.run(
        "CREATE TABLE bans (id INTEGER PRIMARY KEY, banned_customer_id INTEGER); INSERT INTO bans VALUES (1, 2), (2, 7)"
    )
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2)))
    assert kinds(plan) == ["reference"]
    apply(workspace, decide(workspace, plan, reference=choice))
    apply(workspace, workspace.propose("shop", merges((6, 7))))
    assert shop.column("SELECT banned_customer_id FROM bans") == held


def test_following_a_column_whose_trigger_would_fire_is_refused_and_not_saved(workspace, lite):
    lite.run(
        "CREATE TABLE bans (customer_id INTEGER); INSERT INTO bans VALUES (2);"
        "CREATE TRIGGER noted AFTER UPDATE ON bans BEGIN DELETE FROM orders; END"
    )
    mapping = workspace.connect("shop", lite.location, allow_inert=True).mapping
    with pytest.raises(RehearsalError, match="noted"):
        decide(workspace, workspace.propose("shop", merges((1, 2))), reference="follow")
    assert workspace.sources()[0].mapping == mapping


@pytest.mark.parametrize("mapped", [True, False])
def test_a_polymorphic_reference_moves_only_its_own_type(workspace, shop, mapped):
    shop.run("CREATE TABLE files (id INTEGER PRIMARY KEY, subject_type VARCHAR(9), subject_id INTEGER)")
    shop.run("INSERT INTO files VALUES (1, 'Customer', 2), (2, 'Invoice', 2)")
    link = {"table": "files", "column": "subject_id", "where": {"subject_type": "Customer"}}
    mapping = {"references": [link]} if mapped else None
    with round_trip(workspace, shop, merges((1, 2)), mapping, **{} if mapped else {"reference": "follow"}):
        assert shop.rows("SELECT id, subject_id FROM files") == [(1, 1), (2, 2)]


def test_ignoring_a_foreign_key_in_the_mapping_cannot_orphan_its_rows(workspace, shop):
    shop.run(
        f"CREATE TABLE calls (id INTEGER PRIMARY KEY, who {OWNER} ON DELETE CASCADE); INSERT INTO calls VALUES (1, 2)"
    )
    workspace.connect(
        "shop",
        shop.location,
        mapping={"references": [{"table": "calls", "column": "who", "action": "ignore"}]},
    )
    assert names(evidence(workspace.propose("shop", merges((1, 2)))), "calls id=1")


def addresses(shop):
    """Address 20 says the same as 10, so a merge of customers 1 and 2 drops it."""
    return shop.run(
        f"CREATE TABLE addresses (id INTEGER PRIMARY KEY, who {OWNER}, street VARCHAR(9), UNIQUE (who, street));"
        "INSERT INTO addresses VALUES (10, 1, 'High St'), (20, 2, 'High St'), (30, 2, 'Low St')"
    )


@pytest.mark.parametrize(("choice", "held"), [("follow", [10, 30]), ("ignore", [20, 30])])
@pytest.mark.sqlite_is_enough
def test_a_column_that_looks_like_a_reference_to_a_dropped_row_is_asked_about(workspace, shop, choice, held):
    addresses(shop).run("CREATE TABLE parcels (id INTEGER PRIMARY KEY, shipping_address_id INTEGER)")
    shop.run("INSERT INTO parcels VALUES (1, 20), (2, 30)")
    with round_trip(workspace, shop, merges((1, 2)), reference=choice) as plan:
        assert [decision.conflict for decision in plan.decisions] == [
            "reference:parcels:shipping_address_id:addresses"
        ]
        assert shop.column("SELECT shipping_address_id FROM parcels") == held


@pytest.mark.sqlite_is_enough
def test_a_polymorphic_reference_to_a_dropped_row_moves_only_its_own_type(workspace, shop):
    addresses(shop).run("CREATE TABLE pins (id INTEGER PRIMARY KEY, item_type VARCHAR(9), item_id INTEGER)")
    shop.run("INSERT INTO pins VALUES (1, 'Address', 20), (2, 'Depot', 20)")
    with round_trip(workspace, shop, merges((1, 2)), reference="follow"):
        assert shop.rows("SELECT * FROM pins") == [(1, "Address", 10), (2, "Depot", 20)]


@pytest.mark.sqlite_is_enough
def test_a_column_that_looks_like_a_reference_to_a_rekeyed_row_is_asked_about(workspace, shop):
    shop.run("CREATE TABLE profiles (who INTEGER PRIMARY KEY REFERENCES customers (id))")
    shop.run("CREATE TABLE photos (id INTEGER PRIMARY KEY, profile_id INTEGER)")
    shop.run("INSERT INTO profiles VALUES (2); INSERT INTO photos VALUES (1, 2)")
    with round_trip(workspace, shop, merges((1, 2)), reference="follow"):
        assert shop.rows("SELECT * FROM photos") == [(1, 1)]


def test_a_column_that_means_another_table_is_not_taken_for_a_reference_to_a_dropped_row(workspace, lite):
    lite.run(
        f"CREATE TABLE customer_tags (id INTEGER PRIMARY KEY, who {OWNER}, tag_id, UNIQUE (who, tag_id));"
        "CREATE TABLE product_tags (tag_id); INSERT INTO product_tags VALUES (2);"
        "INSERT INTO customer_tags VALUES (1, 1, 2), (2, 2, 2)"
    )
    workspace.connect("shop", lite.location)
    assert workspace.propose("shop", merges((1, 2))).status == "ready"


def test_a_column_that_does_not_mean_the_customers_is_still_asked_about_for_a_dropped_row(workspace, lite):
    lite.run(
        f"CREATE TABLE loyalty_accounts (id INTEGER PRIMARY KEY, who {OWNER} UNIQUE);"
        "CREATE TABLE awards (account_id INTEGER);"
        "INSERT INTO loyalty_accounts VALUES (1, 1), (2, 2); INSERT INTO awards VALUES (2)"
    )
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    for id, choice in [
        ("reference:awards:account_id", "ignore"),
        ("reference:awards:account_id:loyalty_accounts", "follow"),
    ]:
        assert [conflict.id for conflict in plan.conflicts] == [id]
        plan = workspace.resolve(plan.id, {id: choice}, by="reviewer", reason="known")
    apply(workspace, plan)
    assert lite.column("SELECT account_id FROM awards") == [1]


@pytest.mark.parametrize(
    ("parent", "child", "asked"),
    [
        ("lookups (buyer_ref_id", "stats (buyer_ref_id INTEGER", True),
        ("ps_address (id_address", "ps_cart (id_address_delivery INTEGER", True),
        ("wishlist_item (id", "options (wishlist_item_id INTEGER", True),
        ("wishlist_item (id", "options (quote_item_id INTEGER", False),
        ("wishlist_item (item_id", "quote_item (item_id INTEGER PRIMARY KEY", False),
        ("customer_addresses (id", "depot_addresses (address_id INTEGER PRIMARY KEY", False),
    ],
)
def test_which_names_look_like_references_to_a_dropped_row(workspace, lite, parent, child, asked):
    lite.run(f"CREATE TABLE {parent} INTEGER PRIMARY KEY, who {OWNER} UNIQUE); CREATE TABLE {child})")
    lite.run(
        f"INSERT INTO {parent.split()[0]} VALUES (70, 1), (80, 2); INSERT INTO {child.split()[0]} VALUES (80)"
    )
    workspace.connect("shop", lite.location)
    assert kinds(workspace.propose("shop", merges((1, 2)))) == ["reference"] * asked


def test_rows_that_know_the_kept_customer_by_an_email_that_is_replaced_are_asked_about(workspace, lite):
    lite.run(
        "CREATE TABLE gift_cards (customer_email); INSERT INTO gift_cards SELECT email FROM customers WHERE id = 1"
    )
    with round_trip(
        workspace, lite, {"merges": [{"keep": 1, "remove": [2], "take": {"email": 2}}]}, reference="follow"
    ):
        assert lite.column("SELECT * FROM gift_cards") == ["Ines@Example.com"]


def test_a_type_that_names_another_table_is_not_offered_as_the_customers(workspace, lite):
    lite.run("CREATE TABLE admin_users (id); CREATE TABLE files (subject_type, subject_id)")
    lite.run("INSERT INTO files VALUES ('AdminUser', 2), ('Shop::Customer', 2)")
    workspace.connect("shop", lite.location)
    assert ["Shop::Customer" in c.message for c in workspace.propose("shop", merges((1, 2))).conflicts] == [
        True
    ]


def test_an_order_that_only_gets_another_address_is_not_counted_as_moved(workspace, lite):
    addresses(lite).run("ALTER TABLE orders ADD address_id; UPDATE orders SET address_id = 20")
    [own] = lite.column("SELECT count(*) FROM orders WHERE customer_id = 2")
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    assert "addresses id=20 (replaced by addresses id=10)" in plan.conflicts[0].message
    assert workspace.merges(decide(workspace, plan, reference="follow").id).items[0].orders_moved == own
    assert "orders.address_id" in workspace.inspect("shop").references


def test_a_type_that_is_the_customers_initial_is_asked_about(workspace, lite):
    lite.run("CREATE TABLE files (object_type, object_id); INSERT INTO files VALUES ('P', 2), ('C', 2)")
    workspace.connect("shop", lite.location)
    with round_trip(workspace, lite, merges((1, 2)), reference="follow"):
        assert lite.rows("SELECT * FROM files") == [("C", 1), ("P", 2)]
