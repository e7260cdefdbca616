import pytest

from support.shops import kinds, merges, names, round_trip

TOKEN = "9f86d081884c7d659a2feaa0c55ad015"
LOGINS = """
CREATE TABLE logins (id INTEGER PRIMARY KEY, customer_id INTEGER UNIQUE REFERENCES customers (id), password VARCHAR(9));
CREATE TABLE sessions (id INTEGER PRIMARY KEY, login_id INTEGER REFERENCES logins (id), token VARCHAR(9));
INSERT INTO logins VALUES (1, 1, 'a'), (2, 2, 'b');
INSERT INTO sessions VALUES (1, 1, 's1'), (2, 2, 's2');
"""


def tokens(shop):
    return shop.run(
        f"""CREATE TABLE t1 (customer_id INTEGER REFERENCES customers (id), c1 VARCHAR(40), c2 VARCHAR(20));
        INSERT INTO t1 VALUES (2, '{TOKEN}', '2999-01-01'), (7, '{TOKEN[::-1]}', '2999-01-01')"""
    )


@pytest.mark.parametrize(("choice", "owners"), [("grant", [1, 7]), ("drop", [7])])
def test_a_random_value_beside_an_expiry_changes_hands_only_by_decision(workspace, lite, choice, owners):
    with round_trip(workspace, tokens(lite), merges((1, 2)), access=choice) as plan:
        assert lite.column("SELECT customer_id FROM t1") == owners
        assert TOKEN not in workspace.changes(plan.id).model_dump_json()


def test_revoking_is_asked_once(workspace, lite):
    with round_trip(workspace, tokens(lite), merges((1, 2)), access="revoke"):
        assert lite.column("SELECT customer_id FROM t1") == [7]
    assert workspace.propose("shop", merges((6, 7))).status == "ready"


def test_revoked_rows_go_with_their_own_tokens_and_come_back(workspace, shop):
    shop.run(
        """CREATE TABLE sessions (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id));
        CREATE TABLE refresh_tokens (session_id INTEGER NOT NULL REFERENCES sessions (id), token VARCHAR(9));
        INSERT INTO sessions VALUES (1, 1), (2, 2); INSERT INTO refresh_tokens VALUES (1, 'a'), (2, 'b')"""
    )
    mapping = {"references": [{"table": "sessions", "column": "customer_id", "action": "revoke"}]}
    with round_trip(workspace, shop, merges((1, 2)), mapping):
        assert shop.rows("SELECT * FROM sessions") == [(1, 1)]
        assert shop.rows("SELECT * FROM refresh_tokens") == [(1, "a")]


def test_revoking_asks_before_other_rows_go_too_and_never_takes_an_order(workspace, lite):
    lite.run(
        """CREATE TABLE sessions (id INTEGER PRIMARY KEY, customer_id REFERENCES customers);
        CREATE TABLE basket_lines (session_id NOT NULL REFERENCES sessions, sku);
        ALTER TABLE orders ADD session_id REFERENCES sessions;
        INSERT INTO sessions VALUES (2, 2); INSERT INTO basket_lines VALUES (2, 'A');
        UPDATE orders SET session_id = 2 WHERE id = 20"""
    )
    mapping = {"references": [{"table": "sessions", "column": "customer_id", "action": "revoke"}]}
    workspace.connect("shop", lite.location, mapping=mapping)
    [conflict] = workspace.propose("shop", merges((1, 2))).conflicts
    assert names(conflict.effects["drop"], "basket_lines", "orders")
    with round_trip(workspace, lite, merges((1, 2)), mapping, access="drop"):
        assert lite.rows("SELECT customer_id, session_id FROM orders WHERE id = 20") == [(1, None)]


def test_a_dropped_login_takes_its_sessions_with_it(workspace, lite):
    with round_trip(workspace, lite.run(LOGINS), merges((1, 2)), collision="keep"):
        assert lite.rows("SELECT * FROM sessions") == [(1, 1, "s1")]


def test_the_sessions_of_a_login_that_changes_hands_are_asked_about(workspace, lite):
    with round_trip(workspace, lite.run(LOGINS), merges((1, 2)), collision="take", access="drop"):
        assert lite.rows("SELECT customer_id, password FROM logins") == [(1, "b")]
        assert lite.rows("SELECT * FROM sessions") == []


def test_a_wishlist_with_a_share_token_is_not_access(workspace, lite):
    lite.run(
        f"""CREATE TABLE wishlists (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, title, share_token);
        INSERT INTO wishlists VALUES (1, 2, 'later', '{TOKEN}')"""
    )
    workspace.connect("shop", lite.location)
    assert kinds(workspace.propose("shop", merges((1, 2)))) == []


PASSWORDS = """ALTER TABLE customers ADD password; ALTER TABLE customers ADD reset_token;
ALTER TABLE customers ADD is_guest;
UPDATE customers SET password = 'hash ' || id, reset_token = 'token ' || id, is_guest = (id = 2)"""


def test_a_policy_for_a_token_does_not_settle_the_password(workspace, lite):
    mapping = {"fields": {"reset_token": "keep"}}
    with round_trip(workspace, lite.run(PASSWORDS), merges((1, 5)), mapping, value="take"):
        assert lite.rows("SELECT password, reset_token FROM customers WHERE id = 1") == [
            ("hash 5", "token 1")
        ]


def test_a_guests_stand_in_password_is_no_loss_but_an_accounts_is(workspace, lite):
    mapping = {"customers": {"together": [["password", "is_guest"]]}}
    with round_trip(workspace, lite.run(PASSWORDS), merges((1, 2)), mapping) as plan:
        assert not plan.notes
    [conflict] = workspace.propose("shop", merges((2, 1))).conflicts
    assert names(conflict.message, "guest", "login")
    with round_trip(workspace, lite, merges((2, 1)), mapping, value="take"):
        assert lite.rows("SELECT password, is_guest FROM customers WHERE id = 2") == [("hash 1", 0)]


@pytest.mark.parametrize(
    ("title", "asked"), [("Administrador", ["access"]), ("Administración de fincas", [])]
)
@pytest.mark.parametrize(
    "tables",
    [
        """CREATE TABLE t1 (id INTEGER PRIMARY KEY, c1 TEXT); INSERT INTO t1 VALUES (8, '{}'), (9, 'Cliente');
        CREATE TABLE t2 (c1 REFERENCES customers, c2 REFERENCES t1); INSERT INTO t2 VALUES (1, 9), (2, 8)""",
        "CREATE TABLE t2 (c1 REFERENCES customers, c2 TEXT); INSERT INTO t2 VALUES (1, 'Cliente'), (2, '{}')",
    ],
    ids=["linked", "inline"],
)
def test_an_administrators_role_is_known_by_its_title(workspace, lite, tables, title, asked):
    workspace.connect("shop", lite.run(tables.format(title)).location)
    assert kinds(workspace.propose("shop", merges((1, 2)))) == asked


@pytest.mark.parametrize(
    ("column", "value"), [("TEXT PRIMARY KEY", "9f86d081-884c-4d65-9a2f-eaa0c55ad015"), ("TEXT", "048213")]
)
def test_a_uuid_key_or_a_short_code_beside_an_expiry_is_a_credential(workspace, lite, column, value):
    lite.run(
        f"""CREATE TABLE t1 (c1 {column}, c2 REFERENCES customers, c3 TEXT);
        INSERT INTO t1 VALUES ('{value}', 2, '2999-01-01')"""
    )
    with round_trip(workspace, lite, merges((1, 2)), access="drop"):
        assert lite.rows("SELECT * FROM t1") == []


@pytest.mark.parametrize(
    "things",
    [
        "(id INTEGER PRIMARY KEY, title TEXT, created_by TEXT); INSERT INTO t1 VALUES (8, 'Mug', 'admin')",
        "(id INTEGER PRIMARY KEY, c1 TEXT); INSERT INTO t1 VALUES (8, 'admin'), (9, 'admin')",
        "(id INTEGER PRIMARY KEY, username TEXT, password TEXT); INSERT INTO t1 VALUES (8, 'admin', 'x')",
    ],
    ids=["maker", "repeated", "login"],
)
def test_a_link_to_a_row_that_only_mentions_an_admin_is_no_role(workspace, lite, things):
    lite.run(
        f"""CREATE TABLE t1 {things};
        CREATE TABLE t2 (c1 REFERENCES customers, c2 REFERENCES t1); INSERT INTO t2 VALUES (2, 8)"""
    )
    with round_trip(workspace, lite, merges((1, 2))):
        assert lite.rows("SELECT * FROM t2") == [(1, 8)]


def test_a_row_that_an_admin_added_is_no_role(workspace, lite):
    lite.run("CREATE TABLE t1 (c1 REFERENCES customers, source TEXT); INSERT INTO t1 VALUES (2, 'admin')")
    with round_trip(workspace, lite, merges((1, 2))):
        assert lite.rows("SELECT * FROM t1") == [(1, "admin")]


@pytest.mark.parametrize(("date", "asked"), [("starts_at", []), ("expires_at", ["access"])])
def test_a_uuid_id_is_a_credential_only_beside_a_date_that_is_named_as_an_expiry(
    workspace, lite, date, asked
):
    lite.run(
        f"""CREATE TABLE t1 (id TEXT PRIMARY KEY, c2 REFERENCES customers, {date} TEXT);
        INSERT INTO t1 VALUES ('9f86d081-884c-4d65-9a2f-eaa0c55ad015', 2, '2999-01-01')"""
    )
    workspace.connect("shop", lite.location)
    assert kinds(workspace.propose("shop", merges((1, 2)))) == asked
