"""What the kept customer ends with: takes, policies, balances, secrets and accounts."""

import pytest

from rehearsal import RehearsalError, Workspace
from support.shops import apply, decide, evidence, kinds, merges, round_trip


def with_column(shop, column, first, second):
    name = column.split()[0]
    shop.run(f"ALTER TABLE customers ADD {column}")
    return shop.run(
        f"UPDATE customers SET {name} = {first} WHERE id = 1; UPDATE customers SET {name} = {second} WHERE id = 2"
    )


@pytest.mark.parametrize(
    ("policy", "first", "second", "result"),
    [
        ("keep", 3, 8, 3),
        ("fill", "NULL", 8, 8),
        ("fill", 0, 8, 0),
        ("sum", 3, 8, 11),
        ("min", 3, 2, 2),
        ("max", 3, 10, 10),
    ],
)
@pytest.mark.sqlite_is_enough
def test_a_policy_settles_a_difference_without_asking(workspace, shop, policy, first, second, result):
    with_column(shop, "level INTEGER", first, second)
    with round_trip(workspace, shop, merges((1, 2)), {"fields": {"level": policy}}):
        assert shop.column("SELECT level FROM customers WHERE id = 1") == [result]


@pytest.mark.sqlite_is_enough
def test_customers_that_must_match_and_do_not_never_merge(workspace, shop):
    workspace.connect(
        "shop", with_column(shop, "store INTEGER", 1, 2).location, mapping={"fields": {"store": "must_match"}}
    )
    plan = workspace.propose("shop", merges((1, 2), take={"store": 2}))
    assert plan.status == "blocked"
    assert "must match" in evidence(plan)


@pytest.mark.sqlite_is_enough
def test_columns_that_travel_together_are_never_mixed(workspace, shop):
    with_column(with_column(shop, "town VARCHAR(9)", "'Porto'", "'Faro'"), "zip VARCHAR(9)", "NULL", "'8000'")
    mapping = {"customers": {"together": [["town", "zip"]]}, "fields": {"town": "fill", "zip": "fill"}}
    with round_trip(workspace, shop, merges((1, 2)), mapping):
        assert shop.rows("SELECT town, zip FROM customers WHERE id = 1") == [("Porto", None)]
    with round_trip(workspace, shop, merges((1, 2), take={"zip": 2}), mapping):
        assert shop.rows("SELECT town, zip FROM customers WHERE id = 1") == [("Faro", "8000")]


def test_a_unique_email_passes_to_the_survivor_and_the_take_silences_nothing(workspace, shop):
    shop.run(
        "UPDATE customers SET email = id || '@example.com'; CREATE UNIQUE INDEX one ON customers (email)"
    )
    with round_trip(workspace, shop, merges((1, 2), take={"email": 2}), identity="same") as plan:
        assert shop.column("SELECT email FROM customers WHERE id < 3") == ["2@example.com"]
        assert [(take.before, take.after) for take in plan.takes] == [("1@example.com", "2@example.com")]
        assert "1@example.com" in [item.value for item in workspace.discarded(plan.id).items]


def test_equal_balances_are_asked_about_and_add_exactly(workspace, shop):
    with round_trip(
        workspace, with_column(shop, "wallet DECIMAL(8, 2)", 0.1, 0.1), merges((1, 2)), value="sum"
    ):
        assert str(*shop.column("SELECT wallet FROM customers WHERE id = 1")) in ("0.2", "0.20")


@pytest.mark.sqlite_is_enough
def test_bookkeeping_columns_raise_no_noise(workspace, shop):
    with_column(
        with_column(shop, "created_at VARCHAR(20)", "'2020'", "'2024'"),
        "last_login VARCHAR(20)",
        "NULL",
        "'2025'",
    )
    workspace.connect("shop", shop.location)
    assert workspace.propose("shop", merges((1, 2))).status == "ready"


@pytest.mark.parametrize(
    ("change", "raised"),
    [
        ("name = 'Inês  DUARTE'", []),
        ("phone = NULL", []),
        ("name = 'Rui Duarte'", ["identity"]),
        ("email = 'other@example.com'", ["identity"]),
        ("phone = '+1 415 555 0999'", ["identity"]),
        ("email = NULL, phone = ''", ["identity"]),
        ("born = '1991-04-03'", ["identity"]),
        ("born = '0000-00-00'", []),
        ("born = '1990-04-03 00:00:00'", []),
    ],
)
def test_identities_are_compared_after_normalising(workspace, lite, change, raised):
    with_column(lite, "born TEXT", "'1990-04-03'", "NULL").run(f"UPDATE customers SET {change} WHERE id = 2")
    workspace.connect("shop", lite.location)
    assert kinds(workspace.propose("shop", merges((1, 2)))) == raised


def test_every_pair_in_a_merge_is_checked(workspace, lite):
    lite.run(
        "UPDATE customers SET phone = NULL WHERE id = 1; UPDATE customers SET phone = '+1 415 555 0999' WHERE id = 5"
    )
    workspace.connect("shop", lite.location)
    conflicts = workspace.propose("shop", merges((1, 5, 2))).conflicts
    assert [conflict.id for conflict in conflicts if conflict.kind == "identity"] == ["2:5"]


def accounts(shop):
    with_column(shop, "username VARCHAR(20)", "'ines'", "'ines2'")
    return with_column(shop, "password_hash VARCHAR(20)", "'hash-of-one'", "'hash-of-two'")


@pytest.mark.sqlite_is_enough
def test_a_login_is_one_decision_and_the_plan_says_which_one_stops(workspace, shop):
    with round_trip(workspace, accounts(shop), merges((1, 2)), value="take") as plan:
        assert shop.rows("SELECT username, password_hash FROM customers WHERE id = 1") == [
            ("ines2", "hash-of-two")
        ]
        assert len(plan.decisions) == 1
        assert [note.message for note in plan.notes] == [
            "Customer 1's login (username='ines') stops working."
        ]


def test_a_secret_is_never_shown_searched_or_exported(workspace, shop):
    accounts(shop).run(
        "CREATE TABLE apps (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), api_key VARCHAR(20))"
    )
    workspace.connect("shop", shop.run("INSERT INTO apps VALUES (1, 2, 'hash-of-key')").location)
    first = workspace.propose("shop", merges((1, 2)))
    plan = decide(workspace, first, value="take", access="grant")
    shown = [first, plan, apply(workspace, plan), workspace.customers("shop"), workspace.candidates("shop")]
    shown += [
        workspace.export(plan.id, what, format=f) for what in ("report", "diff") for f in ("json", "csv")
    ]
    shown += [workspace.undo(plan.id), list(workspace.audit()), workspace.approvals()]
    assert "hash-of" not in repr(shown)
    assert "(secret)" in workspace.export(plan.id, "diff")
    assert workspace.customers("shop", search="hash-of").total == 0


def test_a_column_made_secret_later_is_hidden_in_older_plans(workspace, lite):
    workspace.connect("shop", with_column(lite, "hint TEXT", "'first pet'", "'old pet'").location)
    plan = workspace.propose("shop", merges((1, 2)))
    assert "old pet" in workspace.export(plan.id, "report")
    workspace.configure("shop", mapping={"customers": {"secret": ["hint"]}})
    assert "pet" not in workspace.export(plan.id, "report") + workspace.export(plan.id, "diff")


def test_a_later_secret_stays_hidden_in_its_copies_and_once_the_source_is_removed(workspace, lite):
    with_column(lite, "hint TEXT", "'first pet'", "'old pet'").run("ALTER TABLE orders ADD memo TEXT")
    copies = {"references": [{"table": "orders", "column": "customer_id", "copies": {"memo": "hint"}}]}
    workspace.connect("shop", lite.location, mapping=copies)
    plan = workspace.propose("shop", merges((1, 2)))
    assert "first pet" in workspace.export(plan.id, "diff")
    workspace.configure("shop", mapping=copies | {"customers": {"secret": ["hint"]}})
    workspace.remove("shop")
    assert "pet" not in workspace.export(plan.id, "report") + workspace.export(plan.id, "diff")


@pytest.mark.parametrize("column", ["password_hash", "username", "points", "store"])
def test_a_model_cannot_take_a_secret_a_balance_or_what_must_match(workspace, lite, column):
    with_column(with_column(accounts(lite), "points INTEGER", 0, 5), "store INTEGER", 1, 1)
    workspace.connect("shop", lite.location, mapping={"fields": {"store": "must_match"}})
    with Workspace(workspace.home, face="tool") as model, pytest.raises(RehearsalError, match="cannot take"):
        model.propose("shop", merges((1, 2), take={column: 2}))


@pytest.mark.parametrize(("choice", "roles"), [("grant", ["admin", "buyer"]), ("drop", ["buyer"])])
@pytest.mark.sqlite_is_enough
def test_nobody_gains_a_role_without_a_decision(workspace, shop, choice, roles):
    shop.run(
        "CREATE TABLE customer_roles (customer_id INTEGER REFERENCES customers (id), role VARCHAR(9),"
        " PRIMARY KEY (customer_id, role))"
    )
    shop.run("INSERT INTO customer_roles VALUES (1, 'buyer'), (2, 'buyer'), (2, 'admin')")
    with round_trip(workspace, shop, merges((1, 2)), access=choice):
        assert shop.column("SELECT role FROM customer_roles WHERE customer_id = 1") == roles


def test_a_staff_account_is_asked_about_and_bulk_answers_skip_it(workspace, lite):
    workspace.connect(
        "shop", with_column(lite, "is_staff INTEGER", 0, 1).location, mapping={"fields": {"is_staff": "max"}}
    )
    plan = workspace.propose("shop", merges((1, 2)))
    assert kinds(plan) == ["access"]
    with pytest.raises(RehearsalError, match="by its id"):
        workspace.resolve_all(plan.id, "grant", by="reviewer", reason="all of them")
    apply(workspace, decide(workspace, plan, access="drop"))
    assert lite.column("SELECT is_staff FROM customers WHERE id = 1") == [0]


def test_odd_values_and_names_survive_a_merge_and_its_undo(workspace, lite):
    lite.run(
        """ALTER TABLE customers ADD "it's ""odd"":x%" BLOB; ALTER TABLE orders ADD placed DATETIME;
        ALTER TABLE customers ADD raw TEXT; ALTER TABLE customers ADD ratio;
        UPDATE customers SET "it's ""odd"":x%" = x'00ff', raw = CAST(x'61ff00' AS TEXT), ratio = 9e999 WHERE id = 2;
        UPDATE orders SET placed = 0.30000000000000004 WHERE id = 20"""
    )
    with round_trip(workspace, lite, merges((1, 2)), value="take") as plan:
        assert lite.rows("SELECT hex(raw), ratio FROM customers WHERE id = 1") == [("61FF00", float("inf"))]
        assert workspace.export(plan.id, "diff").isascii()


def test_a_sum_policy_does_not_add_different_currencies(workspace, lite):
    with_column(with_column(lite, "credit INTEGER", 5, 700), "currency TEXT", "'USD'", "'JPY'")
    mapping = {"customers": {"together": [["credit", "currency"]]}, "fields": {"credit": "sum"}}
    with round_trip(workspace, lite, merges((1, 2)), mapping, value="keep"):
        assert lite.rows("SELECT credit, currency FROM customers WHERE id = 1") == [(5, "USD")]


@pytest.mark.parametrize(("choice", "kind"), [("drop", "buyer"), ("grant", "admin")])
def test_a_take_cannot_bring_a_title(workspace, lite, choice, kind):
    with_column(lite, "user_type TEXT", "'buyer'", "'admin'")
    with round_trip(workspace, lite, merges((1, 2), take={"user_type": 2}), access=choice):
        assert lite.column("SELECT user_type FROM customers WHERE id = 1") == [kind]


def test_a_login_does_not_gain_the_kept_customers_roles_unasked(workspace, lite):
    lite.run(
        "CREATE TABLE user_roles (customer_id REFERENCES customers, role); INSERT INTO user_roles VALUES (1, 'admin');"
        "CREATE TABLE logins (customer_id REFERENCES customers, password); INSERT INTO logins VALUES (2, 'x')"
    )
    with round_trip(workspace, lite, merges((1, 2)), access="drop"):
        assert lite.rows("SELECT * FROM logins") == []
