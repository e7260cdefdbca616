import json

import pytest

from support.shops import apply, decide, evidence, merges, names, round_trip, undo

LISTS = {"references": [{"table": "lists", "column": "who", "delimiter": ","}]}


def lists(shop, *cells):
    shop.run("CREATE TABLE lists (n INTEGER, who VARCHAR(40))")
    return shop.run(
        "INSERT INTO lists VALUES " + ", ".join(f"({n}, '{cell}')" for n, cell in enumerate(cells))
    )


def test_keys_in_lists_json_and_text_follow_and_come_back(workspace, shop):
    lists(shop, "3, 2,12", "7,2", "20")
    kind = "jsonb" if shop.dialect == "postgresql" else "JSON"
    shop.run(f"CREATE TABLE events (id INTEGER PRIMARY KEY, body {kind}, res VARCHAR(40))")
    shop.run(
        """INSERT INTO events VALUES (1, '{"to": [2, 3], "n": 2}', 'customers,2'), (2, '{"n": 2}', 'tags,2')"""
    )
    entries = [
        {"table": "events", "column": "body", "path": "$.to[*]"},
        {"table": "events", "column": "res", "pattern": "customers,{key}"},
    ]
    with round_trip(
        workspace, shop, merges((1, 2), (6, 7)), {"references": [*LISTS["references"], *entries]}
    ):
        assert shop.rows("SELECT * FROM lists") == [(0, "3, 1,12"), (1, "6,1"), (2, "20")]
        [(body, res)] = shop.rows("SELECT body, res FROM events WHERE id = 1")
        assert (json.loads(body) if isinstance(body, str) else body, res) == (
            {"to": [1, 3], "n": 2},
            "customers,1",
        )


def test_a_cell_that_comes_to_hold_a_removed_key_makes_the_plan_stale(workspace, shop):
    workspace.connect("shop", lists(shop, "2").location, mapping=LISTS, scope="touched")
    plan = workspace.propose("shop", merges((1, 2)))
    shop.run("INSERT INTO lists VALUES (5, '4,2')")
    assert workspace.plan(plan.id).status == "stale"


def test_a_key_that_would_dangle_inside_a_cell_blocks(workspace, lite):
    workspace.connect("shop", lists(lite, "3,5").location, mapping=LISTS)
    plan = workspace.propose("shop", merges((1, 5), reassign=False))
    assert plan.status == "blocked" and names(evidence(plan), "lists", "who")


def test_a_list_that_named_both_says_that_it_names_one_twice(workspace, lite):
    with round_trip(workspace, lists(lite, "1,2"), merges((1, 2)), LISTS) as plan:
        assert lite.column("SELECT who FROM lists") == ["1,1"] and names(plan.notes[0].message, "twice")


def test_an_object_with_an_entry_for_both_blocks_and_loses_neither(workspace, lite):
    mapping = {"references": [{"table": "lists", "column": "who", "path": "$.*~"}]}
    workspace.connect("shop", lists(lite, '{"1": 5, "2": 7}').location, mapping=mapping)
    plan = workspace.propose("shop", merges((1, 2)))
    assert plan.status == "blocked" and names(evidence(plan), "an entry for each")


@pytest.mark.parametrize(("choice", "terms"), [("keep", "net 30"), ("take", "net 60")])
def test_rows_that_collide_through_an_embedded_key_are_asked_about(workspace, lite, choice, terms):
    lite.run(
        """CREATE TABLE settings (id INTEGER PRIMARY KEY, res TEXT UNIQUE, terms TEXT);
        INSERT INTO settings VALUES (1, 'customers,2', 'net 60'), (2, 'customers,1', 'net 30')"""
    )
    with round_trip(workspace, lite, merges((1, 2)), reference="follow", collision=choice):
        assert lite.rows("SELECT res, terms FROM settings") == [("customers,1", terms)]


def test_an_undo_under_a_new_key_puts_that_key_into_the_cell(workspace, lite):
    workspace.connect("shop", lists(lite, "3,7").location, mapping=LISTS)
    plan = workspace.propose("shop", merges((6, 7)))
    apply(workspace, plan)
    lite.run("INSERT INTO customers VALUES (7, 'A Stranger', 's@example.com', '')")
    apply(workspace, decide(workspace, workspace.undo(plan.id), key_reused="new_key"))
    [new] = lite.column("SELECT id FROM customers WHERE email = 'LENA@example.com'")
    assert new != 7 and lite.column("SELECT who FROM lists") == [f"3,{new}"]


def test_merges_that_share_a_cell_are_undone_together(workspace, lite):
    workspace.connect("shop", lists(lite, "2,7").location, mapping=LISTS)
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    apply(workspace, plan)
    assert names(evidence(workspace.undo(plan.id, merges=[1])), "together")
    undo(workspace, plan)
    assert lite.column("SELECT who FROM lists") == ["2,7"]
