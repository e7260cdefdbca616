import pytest

from rehearsal import RehearsalError
from support import shops, triggers
from support.shops import apply, evidence, merges, round_trip, undo

MARK = {"customers": {"deleted": "gone", "removal": "mark"}}


@pytest.mark.parametrize("nullable", ["", "NOT NULL"])
def test_a_marked_customer_gives_up_the_unique_value_that_the_survivor_takes(workspace, empty, nullable):
    empty.run(
        f"""CREATE TABLE customers (id INTEGER PRIMARY KEY, email VARCHAR(60) {nullable} UNIQUE, phone VARCHAR(20),
            gone TIMESTAMP NULL);
        CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id));
        INSERT INTO customers VALUES (1, 'a@example.com', '4155550110', NULL), (2, 'b@example.com', '4155550110', NULL);
        INSERT INTO orders VALUES (10, 2)"""
    )
    with round_trip(workspace, empty, merges((1, 2), take={"email": 2}), MARK, identity="same") as plan:
        freed = "merged-2@merged.invalid" if nullable else None
        assert empty.rows("SELECT id, email FROM customers") == [(1, "b@example.com"), (2, freed)]
        assert empty.column("SELECT id FROM customers WHERE gone IS NOT NULL") == [2]
        assert empty.column("SELECT customer_id FROM orders") == [1]
        assert [item.value for item in workspace.discarded(plan.id).items] == ["a@example.com"]


@pytest.mark.parametrize(
    ("column", "other", "marked"),
    [
        ("INTEGER NOT NULL DEFAULT 0", "0", "gone = 1"),
        ("TEXT DEFAULT 'N'", "'Y'", "gone = 'Y'"),
        ("TEXT DEFAULT 'N'", "'J'", "gone = 'J'"),
        ("TEXT DEFAULT 'nein'", "'ja'", "gone = 'ja'"),
        ("TEXT DEFAULT '1970-01-01 00:00:00'", "'2020-01-01 10:00:00'", "gone > '2021'"),
        ("INTEGER", "1700000000", "gone > 1700000000"),
        ("TEXT DEFAULT '0000-00-00 00:00:00'", "'2020-01-01 10:00:00'", "gone > '2021'"),
    ],
)
def test_the_mark_is_written_as_the_shop_writes_it(workspace, lite, column, other, marked):
    lite.run(f"ALTER TABLE customers ADD gone {column}; UPDATE customers SET gone = {other} WHERE id = 4")
    with round_trip(workspace, lite, merges((1, 2)), MARK):
        assert lite.column(f"SELECT id FROM customers WHERE {marked} AND id <> 4") == [2]


def test_a_marked_customer_follows_the_row_that_replaces_its_own(workspace, lite):
    lite.run(
        """CREATE TABLE places (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, line,
            UNIQUE (customer_id, line));
        INSERT INTO places VALUES (8, 1, 'Elm St'), (9, 2, 'Elm St');
        ALTER TABLE customers ADD gone BOOLEAN; ALTER TABLE customers ADD home REFERENCES places;
        UPDATE customers SET home = id + 7 WHERE id < 3"""
    )
    with round_trip(workspace, lite, merges((1, 2)), MARK, value="keep"):
        assert lite.rows("SELECT id, home, gone FROM customers WHERE id < 3") == [(1, 8, None), (2, 8, 1)]


def test_one_of_several_marking_merges_is_undone(workspace, lite):
    workspace.connect("shop", lite.run("ALTER TABLE customers ADD gone BOOLEAN").location, mapping=MARK)
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    apply(workspace, plan)
    undo(workspace, plan, merges=[6])
    assert lite.column("SELECT id FROM customers WHERE gone") == [2]


def test_marking_needs_a_column(workspace, lite):
    with pytest.raises(RehearsalError, match="deleted"):
        workspace.connect("shop", lite.location, mapping={"customers": {"removal": "mark"}})


def test_a_marked_customer_loses_what_the_mapping_says_would_let_them_in(workspace, lite):
    lite.run(
        """ALTER TABLE customers ADD gone BOOLEAN; ALTER TABLE customers ADD password NOT NULL DEFAULT 'hash';
        ALTER TABLE customers ADD reset_code DEFAULT 'pending'"""
    )
    mapping = {"customers": {**MARK["customers"], "clear": ["EMAIL", "password"], "set": {"Reset_Code": ""}}}
    with round_trip(workspace, lite, merges((1, 2)), mapping):
        assert lite.rows("SELECT id, email, password, reset_code FROM customers WHERE id < 3") == [
            (1, "ines@example.com", "hash", "pending"),
            (2, None, "merged-2", ""),
        ]


def test_a_marked_customer_cannot_lose_its_key(workspace, lite):
    lite.run("ALTER TABLE customers ADD gone BOOLEAN")
    with pytest.raises(RehearsalError, match="Take id out"):
        workspace.connect("shop", lite.location, mapping={"customers": {**MARK["customers"], "clear": "id"}})


def with_profiles(empty):
    return empty.run(
        f"""{shops.PLAIN} ALTER TABLE customers ADD gone INTEGER;
        CREATE TABLE profiles (customer_id INTEGER PRIMARY KEY REFERENCES customers (id));
        INSERT INTO profiles VALUES (1), (2)"""
    )


def add_sign_up_trigger(shop):
    return triggers.create(shop, "sign_up", "customers", "INSERT", "INSERT INTO profiles VALUES (NEW.id)")


def test_a_sign_up_trigger_is_no_obstacle_where_customers_are_marked(workspace, empty):
    before = add_sign_up_trigger(with_profiles(empty)).dump()
    with pytest.raises(RehearsalError, match="sign_up"):
        workspace.connect("shop", empty.location, allow_effects=True)
    workspace.connect("shop", empty.location, mapping=MARK, allow_effects=True)
    plan = workspace.propose("shop", merges((1, 2)))
    apply(workspace, plan)
    assert empty.column("SELECT customer_id FROM profiles") == [1]
    undo(workspace, plan)
    assert empty.dump() == before


def test_an_update_trigger_still_counts_where_customers_are_marked(workspace, lite):
    lite.run("ALTER TABLE customers ADD gone BOOLEAN")
    triggers.create(lite, "wipe", "customers", "UPDATE", "DELETE FROM orders")
    with pytest.raises(RehearsalError, match="wipe"):
        workspace.connect("shop", lite.location, mapping=MARK, allow_effects=True)


def test_the_undo_of_a_deletion_does_not_fire_a_trigger_that_marking_let_pass(workspace, empty):
    workspace.connect("shop", with_profiles(empty).location)
    plan = workspace.propose("shop", merges((1, 2)))
    apply(workspace, plan)
    add_sign_up_trigger(empty)
    workspace.configure("shop", mapping=MARK, allow_inert=True)
    with pytest.raises(RehearsalError, match="would fire trigger sign_up"):
        workspace.undo(plan.id)


def test_a_mark_that_every_customer_seems_to_have_is_refused_until_it_is_given(workspace, lite):
    more = ", ".join(f"({key})" for key in range(8, 30))
    lite.run(f"ALTER TABLE customers ADD gone TEXT DEFAULT 'ei'; INSERT INTO customers (id) VALUES {more}")
    with pytest.raises(RehearsalError) as refusal:
        workspace.connect("shop", lite.location, mapping=MARK)
    assert refusal.value.code == "invalid_mapping"
    with round_trip(
        workspace, lite, merges((1, 2)), {"customers": MARK["customers"] | {"set": {"gone": "kyllä"}}}
    ):
        assert lite.column("SELECT id FROM customers WHERE gone = 'kyllä'") == [2]


def test_a_ban_until_the_last_day_of_time_still_closes_an_account(workspace, lite):
    lite.run("ALTER TABLE customers ADD banned_until TEXT")
    lite.run("UPDATE customers SET banned_until = '9999-12-31' WHERE id = 1")
    workspace.connect("shop", lite.location)
    assert [c.columns for c in workspace.propose("shop", merges((1, 2))).conflicts] == [("banned_until",)]


@pytest.mark.parametrize(
    ("live", "gone"),
    [("nein", "ja"), ("1970-01-01 00:00:00", "2024-05-01 10:00:00"), ("9999-12-31", "2024-05-01")],
)
def test_customers_are_offered_however_the_shop_writes_that_they_are_not_deleted(workspace, lite, live, gone):
    lite.run(
        f"ALTER TABLE customers ADD deleted TEXT DEFAULT '{live}'; UPDATE customers SET deleted = '{gone}' WHERE id = 7"
    )
    workspace.connect("shop", lite.location, mapping={"customers": {"deleted": "deleted"}})
    assert [group.customers for group in workspace.find("shop") if group.tier == "likely"] == [(1, 2, 5)]


@pytest.mark.parametrize("again", [(1, 2), (6, 2), (2, 6)])
def test_a_marked_customer_is_not_merged_a_second_time(workspace, lite, again):
    workspace.connect("shop", lite.run("ALTER TABLE customers ADD gone BOOLEAN").location, mapping=MARK)
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    plan = workspace.propose("shop", merges(again))
    assert plan.status == "blocked"
    assert "2 has been merged into 1 already" in evidence(plan)


@pytest.mark.parametrize(("column", "word"), [("deleted_by", "maria"), ("closed_reason", "fraud")])
def test_a_mark_does_not_repeat_who_deleted_another_customer_or_why(workspace, lite, column, word):
    lite.run(
        f"ALTER TABLE customers ADD {column} TEXT; UPDATE customers SET {column} = '{word}' WHERE id = 4"
    )
    with round_trip(workspace, lite, merges((1, 2)), {"customers": {"removal": "mark", "deleted": column}}):
        assert lite.rows(f"SELECT id, {column} FROM customers WHERE {column} IS NOT NULL") == [
            (2, "1"),
            (4, word),
        ]


def test_a_status_is_the_mark_only_if_it_says_deleted(workspace, lite):
    mapping = {"customers": {"deleted": "status", "removal": "mark"}}
    lite.run("ALTER TABLE customers ADD status TEXT DEFAULT 'active'")
    lite.run("UPDATE customers SET status = 'banned' WHERE id = 7")
    with pytest.raises(RehearsalError, match="which one means deleted"):
        workspace.connect("shop", lite.location, mapping=mapping)
    lite.run("UPDATE customers SET status = 'deleted' WHERE id = 6")
    with round_trip(workspace, lite, merges((1, 2)), mapping):
        assert lite.column("SELECT id FROM customers WHERE status = 'deleted' ORDER BY id") == [2, 6]
