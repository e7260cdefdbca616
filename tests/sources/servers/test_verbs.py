import pytest

from rehearsal import RehearsalError
from rehearsal.sources import open_database
from rehearsal.sources.base import CopyOptions
from support.shops import apply, decide, evidence, kinds, merges, names, undo


def test_a_merge_is_rehearsed_applied_and_undone(workspace, shop):
    before = shop.dump()
    assert workspace.connect("shop", shop.location).scope == "touched"
    plan = workspace.propose("shop", merges((1, 2, 5), (6, 7)))
    assert shop.dump() == before
    apply(workspace, plan)
    assert shop.column("SELECT id FROM customers") == [1, 3, 4, 6]
    assert shop.rows("SELECT id, customer_id FROM orders") == [
        (10, 1),
        (20, 1),
        (21, 1),
        (30, 3),
        (40, 4),
        (70, 6),
    ]
    undo(workspace, plan)
    assert shop.dump() == before


def test_duplicates_are_found_with_their_evidence(workspace, shop):
    shop.run("""
        CREATE TABLE addresses (id INT PRIMARY KEY, customer_id INT, street TEXT, city TEXT,
            FOREIGN KEY (customer_id) REFERENCES customers (id));
        INSERT INTO addresses VALUES (1, 6, '4 Mill Lane', 'Leeds'), (2, 7, '4 Mill Lane', 'Leeds')""")
    workspace.connect("shop", shop.location)
    likely = [group for group in workspace.find("shop") if group.tier == "likely"]
    assert sorted(group.customers for group in likely) == [(1, 2, 5), (6, 7)]
    assert "Mill Lane" in str([list(group.evidence) for group in likely])
    assert workspace.candidates("shop").total >= 2
    assert workspace.propose_found("shop").status == "ready"


@pytest.mark.parametrize(
    ("search", "keys"),
    [("DUARTE", [1, 2, 5]), ("omar .org", [4]), ("7", [7]), ("%", []), ("_", []), ("'\\", []), ("😀", [])],
)
def test_customers_are_searched(workspace, shop, search, keys):
    workspace.connect("shop", shop.location)
    assert [customer.key for customer in workspace.customers("shop", search=search).items] == keys


def test_inspecting_counts_the_whole_shop(workspace, shop):
    workspace.connect("shop", shop.location)
    found = workspace.inspect("shop")
    assert (found.totals.customers, found.totals.orders, found.totals.revenue[0].amount) == (7, 6, "10699")
    assert found.references == ("orders.customer_id",)


def test_a_user_who_can_only_read_rehearses_and_another_applies(workspace, shop, user):
    before = shop.dump()
    workspace.connect("shop", user(shop, "SELECT"))
    plan = workspace.propose("shop", merges((1, 2)))
    with pytest.raises(RehearsalError) as refused:
        apply(workspace, plan)
    assert refused.value.code == "missing_privilege"
    assert shop.dump() == before
    workspace.configure("shop", source=user(shop))
    apply(workspace, workspace.plan(plan.id))
    assert shop.column("SELECT id FROM customers") == [1, 3, 4, 5, 6, 7]


def test_a_user_without_temporary_tables_is_told_what_to_grant(workspace, shop, user):
    with pytest.raises(RehearsalError, match="temporary tables") as refused:
        workspace.connect("shop", user(shop, "SELECT", temporary=False))
        workspace.propose("shop", merges((1, 2)))
    assert refused.value.code == "missing_privilege"


def test_a_copy_reads_one_snapshot(shop, tmp_path):
    with open_database(shop.location).copy(tmp_path, CopyOptions()) as copy:
        orders = copy.source.schema.tables["orders"]
        (first,) = copy.source.reads.lookup(orders.foreign_keys[0], [(2,)])
        copy.include(orders, [first])
        shop.run("INSERT INTO orders VALUES (22, 2, 5)")
        assert copy.source.reads.lookup(orders.foreign_keys[0], [(2,)]) == [first]
        assert copy.scratch.reads.count(orders) == 2


def test_only_the_database_scope_minds_another_customers_order(workspace, shop):
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2)))
    shop.run("INSERT INTO orders VALUES (31, 3, 5)")
    apply(workspace, workspace.plan(plan.id))
    workspace.configure("shop", scope="database")
    plan = workspace.propose("shop", merges((6, 7)))
    shop.run("UPDATE orders SET total_cents = 6 WHERE id = 31")
    assert workspace.plan(plan.id).status == "stale"
    apply(workspace, workspace.refresh(plan.id))


def test_a_check_constraint_blocks_the_plan_by_name(workspace, shop):
    shop.run("ALTER TABLE orders ADD CONSTRAINT small_for_one CHECK (customer_id <> 1 OR total_cents < 2000)")
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    assert plan.status == "blocked"
    assert names(evidence(plan), "small_for_one", "id=20")


def test_a_clash_with_a_row_that_was_not_copied_blocks_the_undo(workspace, shop):
    shop.run("DELETE FROM orders WHERE id = 70")
    shop.run("DELETE FROM customers WHERE id = 7; CREATE UNIQUE INDEX sole_phone ON customers (phone)")
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    shop.run("INSERT INTO customers VALUES (8, 'Noor Aziz', NULL, '(415) 555-0110')")
    reverse = workspace.undo(plan.id)
    assert reverse.status == "blocked"
    assert names(evidence(reverse), "sole_phone")


def test_a_restored_row_gets_the_default_of_a_column_added_since(workspace, shop):
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    shop.run("ALTER TABLE customers ADD tier VARCHAR(9) NOT NULL DEFAULT '10%'")
    undo(workspace, plan)
    assert shop.column("SELECT tier FROM customers WHERE id = 2") == ["10%"]


def test_rows_without_a_key_move_and_return_copy_by_copy(workspace, shop):
    shop.run("""
        CREATE TABLE visits (customer_id INT, page VARCHAR(9), weight FLOAT, extra JSON,
            FOREIGN KEY (customer_id) REFERENCES customers (id));
        INSERT INTO visits VALUES (1, 'a', 0.1, '{}'), (2, 'a', 0.1, '{}'), (2, 'a', 0.1, '{}'),
            (2, 'A', 0.1, '{}'), (2, NULL, NULL, NULL), (3, 'a', 0.1, '{}')""")
    before = shop.dump()
    workspace.connect("shop", shop.location)
    apply(workspace, plan := workspace.propose("shop", merges((1, 2))))
    assert shop.column("SELECT customer_id FROM visits") == [1, 1, 1, 1, 1, 3]
    undo(workspace, plan)
    assert shop.dump() == before


def test_odd_names_stay_names(workspace, shop):
    shop.run("""
        CREATE TABLE "50% :off; `x`" ("who%(x)s" INT, "a ""b" VARCHAR(9), "select" INT, "n" INT,
            PRIMARY KEY ("who%(x)s", "a ""b"), FOREIGN KEY ("who%(x)s") REFERENCES customers (id));
        INSERT INTO "50% :off; `x`" VALUES (1, '%s', 1, 1), (2, '%s', 2, 1), (2, ''':x', 3, 1), (2, '"', 3, 1)""")
    before = shop.dump()
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2)))
    assert kinds(plan) == ["collision"]
    apply(workspace, plan := decide(workspace, plan, collision="take"))
    assert shop.rows('SELECT "who%(x)s", "select" FROM "50% :off; `x`"') == [(1, 2), (1, 3), (1, 3)]
    undo(workspace, plan)
    assert shop.dump() == before
