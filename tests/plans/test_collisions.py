"""Rows that would share a unique key. Every merge here is also undone."""

import pytest

from support.shops import apply, evidence, kinds, merges, names, round_trip

OWNER = "customer_id INTEGER REFERENCES customers (id)"


def discounts(shop, rows, clause=""):
    shop.run(
        f"CREATE TABLE discounts (id INTEGER PRIMARY KEY, {OWNER}, brand VARCHAR(9), uses INTEGER,"
        f" UNIQUE (customer_id, brand) {clause})"
    )
    return shop.run(f"INSERT INTO discounts VALUES {rows}")


def test_rows_that_say_the_same_are_kept_once_and_shown(workspace, shop):
    discounts(shop, "(1, 1, 'acme', 0), (2, 2, 'acme', 0), (3, 2, 'zeta', 0)")
    with round_trip(workspace, shop, merges((1, 2))) as plan:
        assert shop.rows("SELECT id, customer_id FROM discounts") == [(1, 1), (3, 1)]
        assert [c.action for c in workspace.changes(plan.id, table="discounts").items] == ["delete", "update"]


@pytest.mark.parametrize(
    ("choice", "row", "lost"), [("keep", (1, 3), [4]), ("take", (2, 4), [3]), ("sum", (1, 7), [])]
)
@pytest.mark.sqlite_is_enough
def test_rows_that_differ_need_a_decision_and_the_loss_is_listed(workspace, shop, choice, row, lost):
    discounts(shop, "(1, 1, 'acme', 3), (2, 2, 'acme', 4)")
    with round_trip(workspace, shop, merges((1, 2)), collision=choice) as plan:
        assert shop.rows("SELECT id, uses FROM discounts WHERE customer_id = 1") == [row]
        assert [
            item.value for item in workspace.discarded(plan.id).items if item.table == "discounts"
        ] == lost


def test_three_rows_add_up(workspace, shop):
    discounts(shop, "(1, 1, 'acme', 3), (2, 2, 'acme', 4), (3, 5, 'acme', 5)")
    with round_trip(workspace, shop, merges((1, 2, 5)), collision="sum"):
        assert shop.rows("SELECT * FROM discounts") == [(1, 1, "acme", 12)]


@pytest.mark.parametrize("clause", ["ON CONFLICT REPLACE", "ON CONFLICT IGNORE"])
def test_a_conflict_clause_decides_nothing(workspace, lite, clause):
    with round_trip(
        workspace,
        discounts(lite, "(1, 1, 'acme', 3), (2, 2, 'acme', 4)", clause),
        merges((1, 2)),
        collision="keep",
    ):
        assert lite.rows("SELECT id, uses FROM discounts") == [(1, 3)]


@pytest.mark.parametrize(
    "index",
    ["(customer_id, lower(brand))", "(customer_id, brand COLLATE NOCASE)", "(customer_id) WHERE uses > 2"],
)
def test_the_database_judges_what_is_unique(workspace, lite, index):
    discounts(lite, "(1, 1, 'acme', 3), (2, 2, 'ACME', 4), (3, 2, 'zeta', 0)")
    lite.run(f"CREATE UNIQUE INDEX judged ON discounts {index}")
    with round_trip(workspace, lite, merges((1, 2)), collision="take"):
        assert lite.rows("SELECT id, customer_id FROM discounts") == [(2, 1), (3, 1)]


@pytest.mark.parametrize(("choice", "stays"), [("keep", 1), ("take", 2)])
def test_a_dropped_rows_children_move_to_the_row_that_stays(workspace, shop, choice, stays):
    discounts(shop, "(1, 1, 'acme', 3), (2, 2, 'acme', 4)").run(
        "CREATE TABLE claims (id INTEGER PRIMARY KEY, discount INTEGER REFERENCES discounts (id) ON DELETE CASCADE);"
        "INSERT INTO claims VALUES (1, 1), (2, 2)"
    )
    with round_trip(workspace, shop, merges((1, 2)), collision=choice):
        assert shop.column("SELECT discount FROM claims") == [stays, stays]


def test_a_collision_between_orders_blocks_and_names_its_merge(workspace, shop):
    shop.run("UPDATE orders SET total_cents = 1200 WHERE id = 20")
    shop.run("CREATE UNIQUE INDEX once ON orders (customer_id, total_cents)")
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    assert (plan.status, kinds(plan)) == ("blocked", [])
    assert names(evidence(plan), "id=20", "id=10", "never dropped")
    assert [merge.blocked for merge in workspace.merges(plan.id).items] == [True, False]


@pytest.mark.parametrize("mapped", [True, False])
def test_a_second_default_is_demoted_and_not_deleted(workspace, shop, mapped):
    flag = "favourite" if mapped else "is_default"
    shop.run(f"CREATE TABLE places (id INTEGER PRIMARY KEY, {OWNER}, street VARCHAR(20), {flag} INTEGER)")
    shop.run("INSERT INTO places VALUES (1, 1, 'Rua A', 1), (2, 2, 'Rua B', 1), (3, 7, 'Weg C', 1)")
    mapping = (
        {"references": [{"table": "places", "column": "customer_id", "exclusive": flag}]} if mapped else None
    )
    with round_trip(workspace, shop, merges((1, 2), (6, 7)), mapping):
        assert shop.rows(f"SELECT id, customer_id, {flag} FROM places") == [(1, 1, 1), (2, 1, 0), (3, 6, 1)]


@pytest.mark.parametrize(("third", "asked"), [("0", ["collision"]), ("NULL", [])])
def test_a_flag_in_a_unique_key_becomes_null_unasked_only_if_other_rows_have_that(
    workspace, lite, third, asked
):
    lite.run(f"""
        CREATE TABLE places (id INTEGER PRIMARY KEY, {OWNER}, street TEXT, x1 BOOLEAN, UNIQUE (customer_id, x1));
        INSERT INTO places VALUES (1, 1, 'Rua A', 1), (2, 2, 'Rua B', 1), (3, 7, 'Weg C', {third})""")
    workspace.connect("shop", lite.location)
    assert [conflict.kind for conflict in workspace.propose("shop", merges((1, 2))).conflicts] == asked


def test_a_partial_index_on_a_default_demotes_with_no_mapping(workspace, lite):
    lite.run(
        f"CREATE TABLE places (id INTEGER PRIMARY KEY, {OWNER}, kind TEXT, is_default INTEGER);"
        "CREATE UNIQUE INDEX one_each ON places (customer_id, kind) WHERE is_default;"
        "INSERT INTO places VALUES (1, 1, 'bill', 1), (2, 2, 'bill', 1), (3, 2, 'ship', 1)"
    )
    with round_trip(workspace, lite, merges((1, 2))):
        assert lite.rows("SELECT id, is_default FROM places") == [(1, 1), (2, 0), (3, 1)]


@pytest.mark.sqlite_is_enough
def test_a_saved_answer_is_not_asked_again(workspace, shop):
    discounts(shop, "(1, 1, 'acme', 3), (2, 2, 'acme', 4), (3, 6, 'acme', 1), (4, 7, 'acme', 9)")
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2)))
    apply(
        workspace,
        workspace.resolve_all(plan.id, "sum", table="discounts", by="reviewer", reason="counts", save=True),
    )
    apply(workspace, workspace.propose("shop", merges((6, 7))))
    assert shop.column("SELECT uses FROM discounts") == [7, 10]
    assert 'collision = "sum"' in workspace.sources()[0].mapping_toml


def wallets(shop, currency):
    shop.run(f"CREATE TABLE wallets ({OWNER}, balance VARCHAR(9), currency VARCHAR(3), UNIQUE (customer_id))")
    return shop.run(f"INSERT INTO wallets VALUES (1, '5.00', 'USD'), (2, '5.00', '{currency}')")


def test_equal_balances_stored_as_text_do_not_say_the_same(workspace, shop):
    with round_trip(workspace, wallets(shop, "USD"), merges((1, 2)), collision="sum"):
        assert shop.column("SELECT balance FROM wallets") == ["10.00"]


def test_different_currencies_are_never_summed(workspace, lite):
    link = {"table": "wallets", "column": "customer_id", "collision": "sum"}
    workspace.connect("shop", wallets(lite, "JPY").location, mapping={"references": [link]})
    assert [c.choices for c in workspace.propose("shop", merges((1, 2))).conflicts] == [("keep", "take")]


@pytest.mark.parametrize(
    ("table", "key", "values", "says_something"),
    [
        ("stripe_customers", "stripe_id VARCHAR(9)", ("cus_A", "cus_B"), True),
        ("stripe_customers", "id VARCHAR(9)", ("cus_A", "cus_B"), True),
        ("telegram_accounts", "telegram_id INTEGER", (5551, 7772), True),
        ("social_logins", "google_id VARCHAR(9)", ("g1", "g2"), True),
        ("loyalty_cards", "member_no INTEGER", (7001, 7002), True),
        ("preferences", "pref_id INTEGER", (1, 2), False),
        ("preferences", "preference_uuid VARCHAR(9)", ("a1", "b2"), False),
        ("preferences", "mapping_id INTEGER", (1, 2), False),
        ("preferences", "entity_id INTEGER", (1, 2), False),
    ],
)
def test_rows_that_differ_only_in_a_key_that_says_something_need_a_decision(
    workspace, lite, table, key, values, says_something
):
    lite.run(f"CREATE TABLE {table} ({key} PRIMARY KEY, {OWNER} UNIQUE)")
    lite.run(f"INSERT INTO {table} VALUES ({values[0]!r}, 1), ({values[1]!r}, 2)")
    answers = {"collision": "keep"} if says_something else {}
    with round_trip(workspace, lite, merges((1, 2)), **answers) as plan:
        lost = [item.value for item in workspace.discarded(plan.id).items if item.table == table]
        assert lost == ([values[1]] if says_something else [])


@pytest.mark.parametrize("column", ["quantity", "amount", "balance", "uses_left"])
@pytest.mark.parametrize(("choice", "stays", "lost"), [("sum", 4, []), ("keep", 2, [2])])
def test_one_of_two_equal_amounts_is_not_lost_unasked_or_unlisted(
    workspace, lite, column, choice, stays, lost
):
    lite.run(f"CREATE TABLE held ({OWNER} UNIQUE, {column} INTEGER); INSERT INTO held VALUES (1, 2), (2, 2)")
    with round_trip(workspace, lite, merges((1, 2)), collision=choice) as plan:
        assert lite.rows("SELECT * FROM held") == [(1, stays)]
        assert [item.value for item in workspace.discarded(plan.id).items if item.table == "held"] == lost


def test_an_equal_balance_that_a_policy_does_not_keep_is_listed(workspace, lite):
    lite.run("ALTER TABLE customers ADD credit INTEGER DEFAULT 50")
    workspace.connect("shop", lite.location, mapping={"fields": {"credit": "keep"}})
    lost = workspace.discarded(workspace.propose("shop", merges((1, 2))).id).items
    assert [(item.row, item.value) for item in lost if item.column == "credit"] == [("id=2", 50)]
