import pytest

from rehearsal import RehearsalError
from support.shops import apply, decide, evidence, kinds, merges, names, round_trip, undo

OWNER = "INTEGER REFERENCES customers (id)"


def merged(workspace, shop, proposal):
    workspace.connect("shop", shop.location)
    plan = decide(workspace, workspace.propose("shop", proposal), value="keep")
    apply(workspace, plan)
    return plan


@pytest.mark.sqlite_is_enough
def test_merges_are_undone_one_by_one_and_then_the_plan_is_undone(workspace, shop):
    shop.run(f"CREATE TABLE gifts (giver {OWNER}, taker {OWNER}); INSERT INTO gifts VALUES (2, 7)")
    before, plan = shop.dump(), merged(workspace, shop, merges((1, 2), (6, 7)))
    first = undo(workspace, plan, merges=[7])
    assert (shop.rows("SELECT * FROM gifts"), workspace.plan(plan.id).status) == ([(1, 7)], "applied")
    assert [merge.undone for merge in workspace.merges(plan.id).items] == [False, True]
    with pytest.raises(RehearsalError, match="undone already"):
        workspace.undo(plan.id, merges=[6])
    second = undo(workspace, plan)
    done = workspace.plan(plan.id)
    assert (shop.dump(), done.status, set(done.undos)) == (before, "undone", {first.plan, second.plan})


def test_only_an_applied_merge_plan_can_be_undone(workspace, lite):
    plan = merged(workspace, lite, merges((1, 2)))
    rival, reverse = workspace.undo(plan.id), undo(workspace, plan)
    for id in (plan.id, reverse.plan, workspace.propose("shop", merges((6, 7))).id):
        with pytest.raises(RehearsalError) as refusal:
            workspace.undo(id)
        assert refusal.value.code == "not_undoable"
    assert (workspace.plan(rival.id).status, workspace.refresh(rival.id).status) == ("stale", "empty")


def test_later_orders_and_edits_survive_and_are_pointed_out(workspace, shop):
    plan = merged(workspace, shop.run("ALTER TABLE orders ADD state VARCHAR(9)"), merges((1, 2)))
    shop.run("INSERT INTO orders VALUES (11, 1, 5, NULL); UPDATE orders SET state = 'shipped' WHERE id = 20")
    shop.run("UPDATE customers SET phone = NULL WHERE id IN (1, 3); DELETE FROM orders WHERE id = 30")
    reverse = workspace.undo(plan.id)
    assert [
        names(note.message, row) for note, row in zip(reverse.notes, ["id=20", "id=11"], strict=True)
    ] == [True] * 2
    assert not names(reverse.notes, "id=10")
    apply(workspace, reverse)
    assert shop.rows("SELECT id, customer_id, state FROM orders WHERE id < 21") == [
        (10, 1, None),
        (11, 1, None),
        (20, 2, "shipped"),
    ]


@pytest.mark.parametrize(
    ("change", "row"),
    [
        ("UPDATE orders SET customer_id = 3 WHERE id = 20", "orders id=20"),
        ("DELETE FROM orders WHERE id = 21", "orders id=21"),
        ("UPDATE customers SET name = 'Ines Silva' WHERE id = 1", "customers id=1"),
    ],
)
@pytest.mark.sqlite_is_enough
def test_a_change_to_what_must_be_restored_blocks_and_names_the_row(workspace, shop, change, row):
    plan = merged(
        workspace,
        shop,
        {"merges": [{"keep": 1, "remove": [2], "take": {"name": 2}}, {"keep": 6, "remove": [7]}]},
    )
    shop.run(change)
    reverse = workspace.undo(plan.id)
    assert (reverse.status, names(evidence(reverse), row)) == ("blocked", True)
    apply(workspace, workspace.set_aside(reverse.id, by="reviewer", reason="the rest"))
    assert shop.column("SELECT id FROM customers") == [1, 3, 4, 5, 6, 7]


def test_a_unique_value_taken_since_blocks(workspace, shop):
    shop.run(
        "ALTER TABLE customers ADD card INTEGER; UPDATE customers SET card = id;"
        "CREATE UNIQUE INDEX one ON customers (card)"
    )
    plan = merged(workspace, shop, merges((1, 2)))
    shop.run("UPDATE customers SET card = 2 WHERE id = 3")
    assert names(evidence(workspace.undo(plan.id)), "customers id=2")


def test_a_reused_key_is_left_to_its_new_owner(workspace, shop):
    shop.run(
        f"CREATE TABLE tags (who {OWNER}, tag VARCHAR(9), PRIMARY KEY (who, tag));"
        "INSERT INTO tags VALUES (6, 'a'), (7, 'a')"
    )
    plan = merged(workspace, shop, merges((6, 7)))
    shop.run(
        "INSERT INTO customers VALUES (7, 'New Person', 'new@example.com', NULL); INSERT INTO orders VALUES (71, 7, 1)"
    )
    shop.run("INSERT INTO tags VALUES (7, 'a')")
    reverse = workspace.undo(plan.id)
    assert (reverse.status, kinds(reverse)) == ("needs_review", ["key_reused"])
    apply(workspace, decide(workspace, reverse, key_reused="new_key"))
    [key] = shop.column("SELECT id FROM customers WHERE name = 'Lena Vogt' AND id <> 6")
    assert shop.rows("SELECT id, customer_id FROM orders WHERE id > 60") == [(70, key), (71, 7)]
    assert shop.column("SELECT who FROM tags") == [6, 7, key]
    assert f"\n7,{key}," in workspace.key_map("shop", format="csv")


def test_a_dropped_row_whose_key_was_reused_returns_with_its_children(workspace, lite):
    lite.run(
        f"CREATE TABLE carts (id INTEGER PRIMARY KEY, who {OWNER} UNIQUE); INSERT INTO carts VALUES (1, 1), (2, 2);"
        "CREATE TABLE lines (id INTEGER PRIMARY KEY, cart INTEGER REFERENCES carts); INSERT INTO lines VALUES (1, 2)"
    )
    plan = merged(workspace, lite, merges((1, 2)))
    lite.run("INSERT INTO carts (who) VALUES (3)")
    apply(workspace, decide(workspace, workspace.undo(plan.id), key_reused="new_key"))
    assert (lite.rows("SELECT * FROM carts"), lite.rows("SELECT * FROM lines")) == (
        [(1, 1), (2, 3), (3, 2)],
        [(1, 3)],
    )


def test_a_kept_key_that_is_now_a_strangers_is_asked_about(workspace, lite):
    plan = merged(workspace, lite, merges((1, 2)))
    lite.run("REPLACE INTO customers VALUES (1, 'New Person', 'new@example.com', NULL)")
    assert kinds(workspace.undo(plan.id)) == ["identity"]


@pytest.mark.sqlite_is_enough
def test_a_chain_of_merges_is_undone_last_first(workspace, shop):
    before, first, second = (
        shop.dump(),
        merged(workspace, shop, merges((1, 2))),
        merged(workspace, shop, merges((5, 1))),
    )
    assert "undo that first" in evidence(workspace.undo(first.id))
    undo(workspace, second)
    undo(workspace, first)
    assert shop.dump() == before


@pytest.mark.sqlite_is_enough
def test_merges_that_depend_on_each_other_are_undone_together(workspace, shop):
    shop.run(
        f"ALTER TABLE customers ADD referred_by {OWNER}; UPDATE customers SET referred_by = 7 WHERE id = 2"
    )
    before, plan = shop.dump(), merged(workspace, shop, merges((1, 2), (6, 7)))
    assert "merged into 6" in evidence(workspace.undo(plan.id, merges=[1]))
    undo(workspace, plan)
    assert shop.dump() == before


def test_a_column_added_since_gets_its_default(workspace, shop):
    plan = merged(workspace, shop, merges((1, 2)))
    shop.run(
        "ALTER TABLE customers ADD tier VARCHAR(9) NOT NULL DEFAULT 'basic'; ALTER TABLE orders ADD note VARCHAR(9)"
    )
    undo(workspace, plan)
    assert shop.rows("SELECT name, tier FROM customers WHERE id = 2") == [("INES  duarte", "basic")]


def test_a_column_renamed_since_blocks_rather_than_lose_its_value(workspace, lite):
    plan = merged(
        workspace, lite.run("ALTER TABLE customers ADD memo; UPDATE customers SET memo = id"), merges((1, 2))
    )
    lite.run("ALTER TABLE customers RENAME memo TO remark")
    assert names(evidence(workspace.undo(plan.id)), "memo")


def test_a_reference_that_dangled_before_is_restored_as_it_was(workspace, lite):
    lite.run(
        f"ALTER TABLE customers ADD referred_by {OWNER}; UPDATE customers SET referred_by = 404 WHERE id = 2"
    )
    before, plan = lite.dump(), merged(workspace, lite, merges((1, 2)))
    undo(workspace, plan)
    assert lite.dump() == before


@pytest.mark.parametrize(("choice", "owner"), [("leave", 6), ("restore", 7)])
def test_a_moved_row_that_may_have_been_replaced_is_asked_about(workspace, lite, choice, owner):
    plan = merged(workspace, lite.run("ALTER TABLE orders ADD created_at"), merges((6, 7)))
    lite.run("REPLACE INTO orders VALUES (70, 6, 5000, 'today')")
    reverse = workspace.undo(plan.id)
    assert kinds(reverse) == ["key_reused"]
    apply(workspace, decide(workspace, reverse, key_reused=choice))
    assert lite.column("SELECT customer_id FROM orders WHERE id = 70") == [owner]


@pytest.mark.sqlite_is_enough
def test_a_balance_that_was_spent_back_to_its_old_value_is_not_paid_again(workspace, shop):
    shop.run(
        "ALTER TABLE customers ADD credit INTEGER DEFAULT 0; UPDATE customers SET credit = 50 WHERE id = 2"
    )
    workspace.connect("shop", shop.location)
    apply(workspace, plan := decide(workspace, workspace.propose("shop", merges((1, 2))), value="sum"))
    shop.run("UPDATE customers SET credit = 0")
    reverse = workspace.undo(plan.id)
    assert (reverse.status, "credit" in evidence(reverse)) == ("blocked", True)


def test_a_row_that_is_no_longer_followed_is_not_handed_to_whoever_has_the_key_now(workspace, lite):
    lite.run("CREATE TABLE gift_cards (customer_id INTEGER); INSERT INTO gift_cards VALUES (2)")
    workspace.connect("shop", lite.location)
    apply(workspace, plan := decide(workspace, workspace.propose("shop", merges((1, 2))), reference="follow"))
    lite.run("INSERT INTO customers VALUES (2, 'New Person', NULL, NULL)")
    workspace.configure("shop", forget_answers=True)
    reverse = workspace.undo(plan.id)
    assert (reverse.status, "no longer followed" in evidence(reverse)) == ("blocked", True)


def test_a_column_with_a_new_type_gets_its_value_converted(workspace, shop):
    plan = merged(workspace, shop.run("ALTER TABLE customers ADD score INTEGER DEFAULT 5"), merges((1, 2)))
    shop.run(
        {
            "sqlite": "ALTER TABLE customers DROP score; ALTER TABLE customers ADD score REAL DEFAULT 5",
            "postgresql": "ALTER TABLE customers ALTER score TYPE numeric(9, 2)",
            "mysql": "ALTER TABLE customers MODIFY score DECIMAL(9, 2)",
        }[shop.dialect]
    )
    reverse = workspace.undo(plan.id)
    assert any("new type for score" in note.message for note in reverse.notes)
    apply(workspace, reverse)
    assert shop.column("SELECT count(*) FROM customers WHERE id = 2 AND score = 5") == [1]


def test_rows_under_a_partial_index_go_back_in_the_reverse_of_their_order(workspace, lite):
    lite.run("""
        CREATE TABLE lots (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, item TEXT,
            quantity INTEGER, UNIQUE (customer_id, item));
        CREATE UNIQUE INDEX one_single ON lots (customer_id) WHERE quantity = 1;
        INSERT INTO lots VALUES (1, 1, 'tea', 1), (2, 2, 'tea', 2), (3, 2, 'jam', 1)""")
    with round_trip(workspace, lite, merges((1, 2)), collision="sum"):
        assert lite.rows("SELECT * FROM lots") == [(1, 1, "tea", 3), (3, 1, "jam", 1)]
