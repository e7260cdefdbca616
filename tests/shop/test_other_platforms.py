"""Shapes that platforms with no profile have, each cut down to the tables that show it."""

import pytest

from rehearsal import RehearsalError
from support.shops import Shop, merges, round_trip

TOKEN = "9f86d081884c7d659a2feaa0c55ad015"


def shop_of(tmp_path, script):
    return Shop("sqlite", tmp_path / "other.sqlite").run(script)


def detected(workspace, shop):
    mapping = workspace.connect("shop", shop.location).mapping
    return mapping["customers"]["table"], mapping["orders"]["table"], mapping["orders"]["customer"]


def test_a_key_called_uid_is_found_under_that_name_in_other_tables(workspace, tmp_path):
    shop = shop_of(
        tmp_path,
        """CREATE TABLE users (uid INTEGER PRIMARY KEY, name TEXT, mail TEXT);
        CREATE TABLE shop_order (order_id INTEGER PRIMARY KEY, revision_id INTEGER, uid INTEGER);
        CREATE TABLE shop_order_revision (revision_id INTEGER PRIMARY KEY, revision_uid INTEGER, mail TEXT);
        INSERT INTO users VALUES (1, 'Ada', 'a@example.com'), (2, 'Ada', 'a@example.com');
        INSERT INTO shop_order VALUES (9, 7, 2); INSERT INTO shop_order_revision VALUES (7, 2, 'a@example.com')""",
    )
    assert detected(workspace, shop) == ("users", "shop_order", "uid")
    with round_trip(workspace, shop, merges((1, 2)), reference="follow"):
        assert shop.rows("SELECT uid, revision_uid FROM shop_order, shop_order_revision") == [(1, 1)]


def test_a_table_of_the_customers_emails_is_not_the_customers(workspace, tmp_path):
    shop = shop_of(
        tmp_path,
        """CREATE TABLE x_customers (id INTEGER PRIMARY KEY, email TEXT);
        CREATE TABLE x_customer_emails (id INTEGER PRIMARY KEY, customer_id INTEGER, email TEXT);
        CREATE TABLE x_orders (id INTEGER PRIMARY KEY, customer_id INTEGER)""",
    )
    assert detected(workspace, shop) == ("x_customers", "x_orders", "customer_id")


def test_of_several_tables_of_orders_the_one_in_use_is_chosen(workspace, tmp_path):
    shop = shop_of(
        tmp_path,
        """CREATE TABLE partner (id INTEGER PRIMARY KEY, email TEXT);
        CREATE TABLE pos_order (id INTEGER PRIMARY KEY, partner_id INTEGER REFERENCES partner);
        CREATE TABLE sale_order (id INTEGER PRIMARY KEY, partner_id INTEGER REFERENCES partner)""",
    )
    with pytest.raises(RehearsalError, match="ambiguous"):
        detected(workspace, shop)
    shop.run("INSERT INTO partner VALUES (1, 'a@example.com'); INSERT INTO sale_order VALUES (1, 1)")
    assert detected(workspace, shop) == ("partner", "sale_order", "partner_id")


@pytest.mark.parametrize(
    ("total", "other"),
    [("OrderTotal", "OrderSubtotalInclTax"), ("total_gross_amount", "undiscounted_total_gross_amount")],
)
def test_the_total_is_what_was_paid(workspace, lite, total, other):
    lite.run(
        f"ALTER TABLE orders RENAME total_cents TO {total}; ALTER TABLE orders ADD {other} INT DEFAULT 9999"
    )
    assert workspace.connect("shop", lite.location).mapping["orders"]["total"] == total


def test_a_table_that_shares_the_customers_keys_is_asked_about(workspace, lite):
    lite.run(
        """CREATE TABLE customers_info (customers_info_id INTEGER PRIMARY KEY, remark TEXT);
        CREATE TABLE customer_groups (id INTEGER PRIMARY KEY, label TEXT);
        ALTER TABLE customers ADD customer_group_id INTEGER;
        INSERT INTO customers_info SELECT id, 'x' FROM customers;
        INSERT INTO customer_groups SELECT id, 'x' FROM customers"""
    )
    with round_trip(workspace, lite, merges((1, 2)), reference="follow"):
        assert lite.column("SELECT customers_info_id FROM customers_info") == [1, 3, 4, 5, 6, 7]
        assert lite.column("SELECT count(*) FROM customer_groups") == [7]


def test_one_long_key_among_other_values_is_asked_about(workspace, tmp_path):
    shop = shop_of(
        tmp_path,
        """CREATE TABLE customer (id TEXT PRIMARY KEY, name TEXT, email TEXT);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id TEXT REFERENCES customer);
        CREATE TABLE rule (operand TEXT);
        INSERT INTO customer VALUES ('cus_01HA2', 'Ada', 'a@example.com'), ('cus_01HB3', 'Ada', 'a@example.com');
        INSERT INTO rule VALUES ('cus_01HB3'), ('gbp'), ('reg_01HC4'), ('two words')""",
    )
    with round_trip(workspace, shop, merges(("cus_01HA2", "cus_01HB3")), reference="follow"):
        assert shop.column("SELECT operand FROM rule WHERE operand LIKE 'cus%'") == ["cus_01HA2"]


@pytest.mark.parametrize(
    ("table", "owners", "suspected"),
    [("sessions", (1, 2, 3), False), ("places", (7, 6, 5), False), ("places", (1, 2, 3), True)],
)
def test_small_numbers_refer_only_to_rows_of_the_same_customer(workspace, lite, table, owners, suspected):
    lite.run(
        f"""CREATE TABLE {table} (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, n, UNIQUE (customer_id, n));
        INSERT INTO {table} VALUES (11, {owners[0]}, 'a'), (12, {owners[1]}, 'b'), (13, {owners[2]}, 'c');
        ALTER TABLE orders ADD category_id INTEGER;
        UPDATE orders SET category_id = 10 + customer_id WHERE customer_id < 4"""
    )
    rules = workspace.connect("shop", lite.location).mapping.get("references", [])
    assert any("category_id" in rule["column"] for rule in rules) == suspected


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE online (customer_id INT, session_id TEXT); INSERT INTO online VALUES (2, '{}')",
        "CREATE TABLE sessions (user_id INT, sid TEXT); INSERT INTO sessions VALUES (2, '{}')",
        "CREATE TABLE api_keys (user_id INT, consumer_key TEXT); INSERT INTO api_keys VALUES (2, '{}')",
        "CREATE TABLE meta (user_id INT, meta_key, meta_value); INSERT INTO meta VALUES (2, 'reset_token', '{}')",
    ],
)
def test_a_question_about_a_reference_shows_no_token(workspace, lite, script):
    workspace.connect("shop", lite.run(script.format(TOKEN)).location)
    plan = workspace.propose("shop", merges((1, 2)))
    assert [conflict.kind for conflict in plan.conflicts] == ["reference"]
    assert TOKEN not in plan.model_dump_json()


def test_a_token_among_attributes_that_go_by_store_stays_behind(workspace, lite):
    lite.run(
        f"""CREATE TABLE extra (id INTEGER PRIMARY KEY, owner INT, grp TEXT, key TEXT, value TEXT, store_id INT);
        INSERT INTO extra VALUES (1, 2, 'Customer', 'RecoveryToken', '{TOKEN}', 0), (2, 2, 'Order', 'Gift', 'yes', 0)"""
    )
    mapping = {"references": [{"table": "extra", "column": "owner", "where": {"grp": "Customer"}}]}
    with round_trip(workspace, lite, merges((1, 2)), mapping, value="keep") as plan:
        assert lite.rows("SELECT id, owner FROM extra") == [(2, 2)]
        assert TOKEN not in workspace.changes(plan.id).model_dump_json()


def test_a_login_at_a_provider_changes_hands_only_by_decision(workspace, lite):
    lite.run(
        """CREATE TABLE social_accounts (customer_id REFERENCES customers, provider_name TEXT, provider_id TEXT);
        INSERT INTO social_accounts VALUES (2, 'google', '1029384756')"""
    )
    with round_trip(workspace, lite, merges((1, 2)), access="drop"):
        assert lite.rows("SELECT * FROM social_accounts") == []


def test_a_key_inside_a_login_is_asked_about_with_a_warning(workspace, lite):
    lite.run(
        """CREATE TABLE auth_identity (data TEXT); INSERT INTO auth_identity VALUES ('{"customer_id": 2}')"""
    )
    workspace.connect("shop", lite.location)
    [conflict] = workspace.propose("shop", merges((1, 2))).conflicts
    assert "open the kept customer's account" in conflict.message


@pytest.mark.parametrize("columns", ["amount_total NUMERIC, access_token", "is_open INTEGER, wishlist_token"])
def test_an_invoice_or_a_list_with_a_token_of_its_own_is_no_credential(workspace, lite, columns):
    lite.run(
        f"""CREATE TABLE moves (customer_id REFERENCES customers, {columns} TEXT);
        INSERT INTO moves VALUES (2, 1, '{TOKEN}')"""
    )
    with round_trip(workspace, lite, merges((1, 2))) as plan:
        assert lite.column("SELECT customer_id FROM moves") == [1]
        assert TOKEN not in workspace.changes(plan.id).model_dump_json()


def test_a_user_is_no_customer_where_users_have_a_table_under_the_same_prefix(workspace, tmp_path):
    shop = shop_of(
        tmp_path,
        """CREATE TABLE wp_users (id INTEGER PRIMARY KEY, login TEXT);
        CREATE TABLE wp_shop_customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT);
        CREATE TABLE wp_shop_orders (id INTEGER PRIMARY KEY, customer_id REFERENCES wp_shop_customers, user_id INT);
        INSERT INTO wp_users VALUES (2, 'clerk'); INSERT INTO wp_shop_orders VALUES (1, 2, 2);
        INSERT INTO wp_shop_customers VALUES (1, 'Ada', 'a@example.com'), (2, 'Ada', 'a@example.com')""",
    )
    with round_trip(workspace, shop, merges((1, 2))):
        assert shop.rows("SELECT * FROM wp_shop_orders") == [(1, 1, 2)]


def test_a_prefix_that_is_run_together_with_every_name_is_seen_through(workspace, tmp_path):
    shop = shop_of(
        tmp_path,
        """CREATE TABLE oxuser (OXID TEXT PRIMARY KEY, OXUSERNAME TEXT);
        CREATE TABLE oxorder (OXID TEXT PRIMARY KEY, OXUSERID TEXT);
        INSERT INTO oxuser VALUES ('a1', 'a@example.com'); INSERT INTO oxorder VALUES ('o1', 'a1')""",
    )
    assert detected(workspace, shop) == ("oxuser", "oxorder", "OXUSERID")


def test_posts_that_may_have_a_password_and_a_log_of_downloads_give_no_access(workspace, lite):
    lite.run(
        """CREATE TABLE posts (customer_id REFERENCES customers, title TEXT, post_password TEXT);
        CREATE TABLE download_log (customer_id REFERENCES customers, permission_id INTEGER, file TEXT);
        INSERT INTO posts VALUES (2, 'Hello', ''); INSERT INTO download_log VALUES (2, 90, 'a.pdf')"""
    )
    with round_trip(workspace, lite, merges((1, 2))):
        assert lite.rows("SELECT p.customer_id, d.customer_id FROM posts p, download_log d") == [(1, 1)]


@pytest.mark.parametrize(
    ("column", "values", "meaning"),
    [
        ("login INTEGER", (0, 1700000000), "last_login"),
        ("login TEXT", ("'2024-05-01 10:00'", "'2024-06-01 10:00'"), "last_login"),
        ("login TEXT", ("'ada'", "'ek'"), "username"),
        ("login INTEGER UNIQUE", (2025550123, 2025550124), "username"),
        ("name TEXT UNIQUE", ("'ada'", "'ek'"), "username"),
        ("name TEXT", ("'Ada'", "'Ada'"), None),
    ],
)
def test_a_username_is_told_by_its_values_and_its_uniqueness(workspace, tmp_path, column, values, meaning):
    shop = shop_of(
        tmp_path,
        f"""CREATE TABLE users (id INTEGER PRIMARY KEY, mail TEXT, pass TEXT, {column});
        CREATE TABLE orders (id INTEGER PRIMARY KEY, user_id INTEGER REFERENCES users);
        INSERT INTO users VALUES (1, 'a@example.com', 'x', {values[0]}), (2, 'a@example.com', 'y', {values[1]})""",
    )
    assert workspace.connect("shop", shop.location).mapping["columns"].get(column.split()[0]) == meaning


@pytest.mark.parametrize(
    ("column", "hidden"), [("payment_key", True), ("receipt", True), ("charge_id", False)]
)
def test_a_random_value_that_opens_an_order_is_secret(workspace, lite, column, hidden):
    lite.run(f"ALTER TABLE orders ADD {column} TEXT; UPDATE orders SET {column} = id || '{TOKEN}'")
    secret = workspace.connect("shop", lite.location).mapping["customers"].get("secret", [])
    assert (f"orders.{column}" in secret) == hidden


@pytest.mark.parametrize("author", ["create_uid", "created_by_id"])
def test_a_link_is_the_same_whoever_made_it(workspace, lite, author):
    lite.run(
        f"""CREATE TABLE ties (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, tag_id INT, {author} INT);
        INSERT INTO ties VALUES (1, 1, 50, 801), (2, 2, 50, 802)"""
    )
    with round_trip(workspace, lite, merges((1, 2)), collision="keep"):
        assert lite.column("SELECT id FROM ties") == [1]


@pytest.mark.parametrize(("column", "suspected"), [("number", False), ("payer", True)])
def test_the_number_of_a_customers_document_is_no_reference(workspace, lite, column, suspected):
    lite.run(
        f"""INSERT INTO customers (id, name) VALUES (8, 'Bo'), (9, 'Cy');
        CREATE TABLE parcels (customer_id REFERENCES customers, {column} TEXT);
        INSERT INTO parcels SELECT 3, id FROM customers"""
    )
    workspace.connect("shop", lite.location)
    facts = workspace.inspect("shop").facts
    assert any(fact.subject == f"references.parcels.{column}" for fact in facts) == suspected


def test_a_code_in_a_currency_is_something_to_spend_and_moves(workspace, lite):
    lite.run(
        f"""CREATE TABLE giftcard (customer_id REFERENCES customers, secret TEXT, currency TEXT, expires TEXT);
        INSERT INTO giftcard VALUES (2, '{TOKEN}', 'EUR', NULL)"""
    )
    with round_trip(workspace, lite, merges((1, 2))) as plan:
        assert lite.column("SELECT customer_id FROM giftcard") == [1]
        assert TOKEN not in workspace.changes(plan.id).model_dump_json()


def test_of_several_forms_of_a_name_the_written_one_is_the_name(workspace, tmp_path):
    shop = shop_of(
        tmp_path,
        """CREATE TABLE customers (id INTEGER PRIMARY KEY, bank_name TEXT, name_parts TEXT, name_cached TEXT);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id REFERENCES customers);
        INSERT INTO customers VALUES (1, 'North Bank', '{"full": "Ada Ek"}', 'Ada Ek')""",
    )
    assert workspace.connect("shop", shop.location).mapping["customers"]["name"] == ["name_cached"]


def test_a_random_code_beside_a_token_is_hidden_too(workspace, lite):
    lite.run(
        f"""CREATE TABLE ssogrant (customer_id REFERENCES customers, token TEXT, from_code TEXT, expires TEXT);
        INSERT INTO ssogrant VALUES (2, '{TOKEN[::-1]}', '{TOKEN}', NULL)"""
    )
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    assert [conflict.kind for conflict in plan.conflicts] == ["access"]
    assert TOKEN not in plan.model_dump_json()
