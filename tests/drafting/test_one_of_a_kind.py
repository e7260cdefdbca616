"""Defaults, links and counts that a customer should end with once."""

import pytest

from support.shops import kinds, merges, names, round_trip

PLACES = "CREATE TABLE places (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, kind TEXT, {flag} INTEGER);"
STORES = """
CREATE TABLE stores (id INTEGER PRIMARY KEY); INSERT INTO stores VALUES (1), (2);
CREATE TABLE members (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, store_id REFERENCES stores);
INSERT INTO members VALUES (1, 1, 1), (2, 2, 1), (3, 2, 2), (4, 6, 2), (5, 7, 2);
"""


def test_one_default_remains_for_each_kind(workspace, lite):
    lite.run(
        PLACES.format(flag="is_default")
        + """INSERT INTO places VALUES (1, 1, 'bill', 1), (2, 2, 'bill', 1), (3, 2, 'ship', 1),
            (4, 3, 'bill', 1), (5, 3, 'ship', 1)"""
    )
    with round_trip(workspace, lite, merges((1, 2))):
        assert lite.column("SELECT id FROM places WHERE is_default AND customer_id = 1") == [1, 3]


@pytest.mark.parametrize(("choice", "flagged"), [("keep", [1]), ("take", [3]), ("both", [1, 3])])
def test_a_flag_that_looks_like_a_default_is_asked_about(workspace, lite, choice, flagged):
    lite.run(
        PLACES.format(flag="c4")
        + "INSERT INTO places VALUES (1, 1, '', 1), (2, 1, '', 0), (3, 2, '', 1), (4, 2, '', 0)"
    )
    with round_trip(workspace, lite, merges((1, 2)), collision=choice):
        assert lite.column("SELECT id FROM places WHERE c4") == flagged
        assert lite.column("SELECT customer_id FROM places") == [1, 1, 1, 1]


@pytest.mark.parametrize(("choice", "stores"), [("keep", [1, 2]), ("both", [1, 1, 2])])
def test_a_link_table_lists_a_customer_twice_only_by_decision(workspace, lite, choice, stores):
    workspace.connect("shop", lite.run(STORES).location)
    plan = workspace.propose("shop", merges((1, 2)))
    workspace.resolve(plan.id, {plan.conflicts[0].id: choice}, by="reviewer", reason="checked", save=True)
    with round_trip(workspace, lite, merges((1, 2), (6, 7))):
        assert lite.column("SELECT store_id FROM members WHERE customer_id = 1") == stores


def usage(shop, column):
    return shop.run(
        f"""CREATE TABLE usage (customer_id INTEGER PRIMARY KEY REFERENCES customers, {column});
        INSERT INTO usage VALUES (1, 4), (2, 4), (6, 3), (7, 3)"""
    )


def test_equal_numbers_in_colliding_rows_are_asked_about_whatever_they_are_called(workspace, lite):
    with round_trip(workspace, usage(lite, "liczba INTEGER"), merges((1, 2)), collision="sum"):
        assert lite.column("SELECT liczba FROM usage WHERE customer_id = 1") == [8]


def test_a_setting_is_asked_about_once(workspace, lite):
    workspace.connect("shop", usage(lite, "liczba INTEGER").location)
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    assert kinds(plan) == ["collision", "collision"]
    assert (
        workspace.resolve(plan.id, {plan.conflicts[0].id: "setting"}, by="reviewer", reason="x").status
        == "ready"
    )


def test_a_decision_about_one_collision_outranks_a_saved_answer(workspace, lite):
    workspace.connect("shop", usage(lite, "liczba INTEGER").location)
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    first, second = plan.conflicts
    plan = workspace.resolve(plan.id, {first.id: "keep"}, by="reviewer", reason="x")
    plan = workspace.resolve(plan.id, {second.id: "sum"}, by="reviewer", reason="x", save=True)
    updated = [change.after for change in workspace.changes(plan.id, table="usage").items if change.after]
    assert updated == [{"customer_id": 6, "liczba": 6}]


def test_a_self_link_is_cleared_with_the_rows_that_hang_off_it(workspace, shop):
    shop.run(
        """CREATE TABLE friendships (id INTEGER PRIMARY KEY, a INTEGER REFERENCES customers (id),
            b INTEGER REFERENCES customers (id), UNIQUE (a, b));
        CREATE TABLE greetings (id INTEGER PRIMARY KEY, friendship_id INTEGER NOT NULL REFERENCES friendships (id));
        INSERT INTO friendships VALUES (1, 1, 2), (2, 2, 3); INSERT INTO greetings VALUES (1, 1), (2, 2)"""
    )
    workspace.connect("shop", shop.location)
    assert names(workspace.propose("shop", merges((1, 2))).conflicts[0].effects["clear"], "greetings")
    with round_trip(workspace, shop, merges((1, 2)), self_link="clear"):
        assert shop.rows("SELECT * FROM greetings") == [(2, 2)]


@pytest.mark.parametrize("choice", ["keep", "take"])
@pytest.mark.parametrize("indexes", [("a", "b"), ("lower(a)", "b"), ("lower(a)", "lower(b)")])
def test_a_chain_of_collisions_over_several_unique_indexes_is_settled(workspace, lite, choice, indexes):
    lite.run(
        f"""CREATE TABLE t (id INTEGER PRIMARY KEY, customer_id REFERENCES customers, a TEXT, b TEXT);
        CREATE UNIQUE INDEX one ON t (customer_id, {indexes[0]});
        CREATE UNIQUE INDEX two ON t (customer_id, {indexes[1]});
        CREATE TABLE below (t_id REFERENCES t);
        INSERT INTO t VALUES (1, 1, 'p', 'x'), (2, 1, 'q', 'y'), (3, 2, 'p', 'y'), (4, 2, 'q', 'z'), (5, 5, 'r', 'z'),
            (6, 5, 'q', 'x');
        INSERT INTO below SELECT id FROM t"""
    )
    with round_trip(workspace, lite, merges((1, 2, 5)), collision=choice):
        assert set(lite.column("SELECT customer_id FROM t")) == {1}
        assert lite.column("SELECT count(*) FROM below JOIN t ON t.id = t_id") == [6]


def test_two_rows_that_each_stand_in_the_way_of_the_other_are_asked_about(workspace, lite):
    lite.run(
        """CREATE TABLE t (id INTEGER PRIMARY KEY, giver REFERENCES customers, taker REFERENCES customers, code TEXT);
        CREATE UNIQUE INDEX one ON t (giver, lower(code)); CREATE UNIQUE INDEX two ON t (taker, lower(code));
        INSERT INTO t VALUES (1, 1, 2, 'p'), (2, 2, 1, 'P')"""
    )
    with round_trip(workspace, lite, merges((1, 2)), collision="keep"):
        assert lite.rows("SELECT giver, taker FROM t") == [(1, 1)]
