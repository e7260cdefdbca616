import sqlite3

import pytest

from rehearsal import RehearsalError, Workspace
from support.shops import apply, evidence, kinds, merges, names


def test_a_rehearsal_measures_the_rows_and_writes_nothing(workspace, shop):
    before = shop.dump()
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2, 5)))
    assert (plan.status, plan.summary) == ("ready", "Merges 3 customers into 1 and moves 2 orders.")
    assert [(c.table, c.action, c.row, c.changed) for c in workspace.changes(plan.id).items] == [
        ("customers", "delete", "id=2", ()),
        ("customers", "delete", "id=5", ()),
        ("orders", "update", "id=20", ("customer_id",)),
        ("orders", "update", "id=21", ("customer_id",)),
    ]
    assert plan.before.revenue == plan.after.revenue != ()
    assert plan.before.customers - plan.after.customers == 2
    assert shop.dump() == before
    assert list((workspace.home / "copies").iterdir()) == []


def test_deleting_alone_is_blocked_and_names_the_orders(workspace, shop):
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2), reassign=False))
    assert plan.status == "blocked"
    assert names(evidence(plan), "id=20", "id=21")
    with pytest.raises(RehearsalError, match="blocked"):
        workspace.apply(plan.id, digest=plan.digest, by="reviewer")


@pytest.mark.sqlite_is_enough
def test_deleting_a_customer_that_nothing_refers_to_is_allowed(workspace, shop):
    workspace.connect("shop", shop.location)
    apply(workspace, workspace.propose("shop", merges((1, 5), reassign=False)))
    assert 5 not in shop.column("SELECT id FROM customers")


def test_an_old_orphan_is_reported_and_blocks_nothing(workspace, lite):
    workspace.connect("shop", lite.run("INSERT INTO orders VALUES (99, 404, 1)").location)
    plan = workspace.propose("shop", merges((1, 2)))
    [check] = [check for check in plan.checks if check.name == "references_intact"]
    assert (plan.status, check.passed) == ("ready", True)
    assert "1 row had no parent already" in check.evidence[0].message


def test_the_merge_that_the_database_refuses_is_named_and_can_be_set_aside(workspace, empty):
    empty.run(
        "CREATE TABLE customers (id INTEGER PRIMARY KEY, email VARCHAR(40));"
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id),"
        " CHECK (customer_id <> 3));"
        "INSERT INTO customers VALUES (1, 'a@b.co'), (2, 'a@b.co'), (3, 'c@d.co'), (4, 'c@d.co');"
        "INSERT INTO orders VALUES (20, 2), (40, 4)"
    )
    workspace.connect("shop", empty.location)
    plan = workspace.propose("shop", merges((1, 2), (3, 4)))
    assert [(check.name, check.merges) for check in plan.checks if not check.passed] == [
        ("operations_run", (3,))
    ]
    assert names(evidence(plan), "id=40")
    apply(workspace, workspace.set_aside(plan.id, by="reviewer", reason="later"))
    assert empty.rows("SELECT * FROM orders") == [(20, 1), (40, 4)]


@pytest.mark.parametrize(
    ("proposal", "code"),
    [
        ({}, "invalid_proposal"),
        ("DROP TABLE customers", "invalid_proposal"),
        ({"merges": []}, "invalid_proposal"),
        (merges((1,)), "invalid_proposal"),
        (merges((1, 1)), "invalid_proposal"),
        (merges((1, "01")), "invalid_proposal"),
        (merges((1, 2), (2, 5)), "invalid_proposal"),
        (merges((1, True)), "invalid_proposal"),
        (merges((1, 2), approved=True), "invalid_proposal"),
        (merges((1, 2), take={"nope": 2}), "invalid_proposal"),
        (merges((1, 2), take={"id": 2}), "invalid_proposal"),
        (merges((1, 2), take={"email": 3}), "invalid_proposal"),
        (merges(range(101)), "invalid_proposal"),
        (merges((1, 404)), "unknown_customer"),
        (merges((1, 10**30)), "unknown_customer"),
        (merges((1, "2 OR 1=1")), "unknown_customer"),
        ({"merges": [{"keep": 1, "remove": [2]}] * 50_001}, "too_large"),
    ],
    ids=range(17),
)
def test_a_bad_proposal_is_refused_on_the_record(workspace, lite, proposal, code):
    workspace.connect("shop", lite.location)
    with pytest.raises(RehearsalError) as refusal:
        workspace.propose("shop", proposal)
    assert refusal.value.code == code
    assert workspace.plans().total == 0
    last = list(workspace.audit())[-1]
    assert (last.event, last.source, last.details["code"]) == ("refused", "shop", code)


def test_keys_and_columns_are_read_as_the_source_spells_them(workspace, shop):
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges(("1", "2"), take={"EMAIL": 2}))
    assert [(take.merge, take.column, take.after) for take in plan.takes] == [
        (1, "email", "Ines@Example.com")
    ]


def test_the_digest_covers_the_proposal_and_the_data(workspace, lite):
    workspace.connect("shop", lite.location)
    first, again, other = (workspace.propose("shop", merges(group)) for group in [(1, 2), (1, 2), (2, 1)])
    lite.run("UPDATE orders SET total_cents = 1 WHERE id = 30")
    later = workspace.propose("shop", merges((1, 2)))
    assert first.id != again.id
    assert first.digest == again.digest
    assert len({first.digest, other.digest, later.digest}) == 3


def test_committed_rows_still_in_the_write_ahead_log_are_rehearsed(workspace, lite):
    application = sqlite3.connect(lite.location, isolation_level=None)
    application.executescript("PRAGMA journal_mode = WAL; INSERT INTO orders VALUES (22, 2, 1); BEGIN;")
    application.execute("INSERT INTO orders VALUES (23, 2, 1)")
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    application.close()
    assert [c.row for c in workspace.changes(plan.id, table="orders").items] == ["id=20", "id=21", "id=22"]


def test_lists_are_paged_and_a_prefix_names_a_plan(workspace, lite):
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    page = workspace.changes(plan.id[:8], offset=1, limit=2)
    assert (page.total, page.offset, len(page.items)) == (5, 1, 2)
    assert [change.row for change in workspace.changes(plan.id, merge="7").items] == ["id=7", "id=70"]
    for typed in ("", "%", "zzz"):
        with pytest.raises(RehearsalError, match="no plan"):
            workspace.plan(typed)


def test_a_model_can_look_and_propose_and_nothing_else(workspace, lite):
    workspace.connect("shop", lite.location)
    with Workspace(workspace.home, face="tool") as model:
        ready, open_ = model.propose("shop", merges((1, 2))), model.propose("shop", merges((3, 4)))
        assert kinds(open_) == ["identity"]
        for attempt in (
            lambda: model.apply(ready.id, digest=ready.digest, by="model"),
            lambda: model.resolve(open_.id, {"3:4": "same"}, by="model", reason="sure"),
            lambda: model.connect("other", lite.location),
            lambda: model.undo(ready.id),
            lambda: model.erase("shop", 1, by="model"),
        ):
            with pytest.raises(RehearsalError, match="Only a person"):
                attempt()
