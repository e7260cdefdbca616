import sqlite3
from contextlib import closing

import pytest

from rehearsal import RehearsalError
from rehearsal.ops.execute import execute
from rehearsal.ops.operations import gather
from support import faults
from support.shops import apply, evidence, merges, names, undo


def refusal(workspace, plan, digest=None):
    with pytest.raises(RehearsalError) as caught:
        workspace.apply(plan.id, digest=plan.digest if digest is None else digest, by="reviewer")
    return caught.value


def in_ledger(workspace, script):
    with closing(sqlite3.connect(workspace.home / "ledger.sqlite")) as ledger:
        ledger.executescript(script)


@pytest.mark.sqlite_is_enough
def test_a_plan_applies_once_and_only_by_its_whole_digest(workspace, shop):
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2)))
    assert {refusal(workspace, plan, d).code for d in ("", plan.digest[:16], "0" * 64)} == {"digest_mismatch"}
    receipt = apply(workspace, plan)
    assert shop.column("SELECT customer_id FROM orders WHERE id < 30") == [1, 1, 1]
    assert (workspace.plan(plan.id).receipt, receipt.by, receipt.digest) == (receipt, "reviewer", plan.digest)
    assert refusal(workspace, plan).code == "already_applied"
    undo(workspace, plan)
    assert refusal(workspace, plan).code == "already_applied"


@pytest.mark.parametrize("scope", ["database", "touched"])
@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("INSERT INTO orders VALUES (22, 2, 1)", "from 2 to 3"),
        ("INSERT INTO orders VALUES (11, 1, 1)", "from 1 to 2"),
        ("UPDATE orders SET total_cents = 0 WHERE id = 20", "A row of orders"),
        ("UPDATE customers SET email = 'x@example.com' WHERE id = 1", "customers id=1 has changed"),
        ("ALTER TABLE orders ADD note VARCHAR(9)", "schema has changed in orders"),
    ],
)
def test_a_change_that_the_plan_relies_on_makes_it_stale(workspace, shop, scope, change, said):
    workspace.connect("shop", shop.location, scope=scope)
    plan = workspace.propose("shop", merges((1, 2)))
    before = shop.run(change).dump()
    error = refusal(workspace, plan)
    assert (error.code, said in error.message, shop.dump()) == ("stale_plan", True, before)
    assert workspace.plans().items[0].status == "stale"
    assert workspace.refresh(plan.id).status in ("ready", "needs_review")


@pytest.mark.parametrize(("scope", "status"), [("database", "stale"), ("touched", "ready")])
def test_another_customers_order_counts_only_in_the_database_scope(workspace, shop, scope, status):
    workspace.connect("shop", shop.location, scope=scope)
    plan = workspace.propose("shop", merges((1, 2)))
    shop.run("INSERT INTO orders VALUES (31, 3, 1)")
    assert workspace.plan(plan.id).status == status


@pytest.mark.parametrize("new", ["1.0", "'1'", "x'31'", "1.0000000000000002"])
def test_the_database_scope_notices_a_change_of_storage_class(workspace, lite, new):
    workspace.connect("shop", lite.run("CREATE TABLE misc (v); INSERT INTO misc VALUES (1)").location)
    plan = workspace.propose("shop", merges((1, 2)))
    lite.run(f"UPDATE misc SET v = {new}")
    assert names(refusal(workspace, plan), "misc")


def test_a_vacuum_changes_no_row(workspace, lite):
    lite.run("CREATE TABLE misc (v); INSERT INTO misc VALUES (1), (2), (3); DELETE FROM misc WHERE v = 1")
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    lite.run("VACUUM")
    assert apply(workspace, plan).merges == 1


def test_a_login_meanwhile_does_not_stop_the_plan_and_is_what_an_undo_restores(workspace, shop):
    workspace.connect(
        "shop", shop.run("ALTER TABLE customers ADD last_login VARCHAR(9)").location, scope="touched"
    )
    plan = workspace.propose("shop", merges((1, 2), take={"name": 2}))
    before = shop.run("UPDATE customers SET last_login = 'today'").dump()
    apply(workspace, plan)
    undo(workspace, plan)
    assert shop.dump() == before


@pytest.mark.parametrize("change", [{"scope": "touched"}, {"mapping": {"fields": {"name": "fill"}}}])
def test_a_plan_is_stale_once_its_source_is_configured_otherwise(workspace, lite, change):
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    workspace.configure("shop", **change)
    assert (workspace.plans().items[0].status, refusal(workspace, plan).code) == ("stale", "stale_plan")


def test_a_plan_edited_in_the_ledger_is_refused(workspace, lite):
    workspace.connect("shop", lite.location)
    plan, before = workspace.propose("shop", merges((1, 2))), lite.dump()
    in_ledger(workspace, "UPDATE plan_bodies SET body = replace(body, '[20,1,3450]', '[20,3,3450]')")
    assert (refusal(workspace, plan).code, lite.dump()) == ("plan_edited", before)


def test_readiness_is_never_read_from_a_stored_status(workspace, lite):
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((3, 4)))
    in_ledger(workspace, "UPDATE plans SET readiness = 'ready', open_conflicts = 0, state = 'ready'")
    assert (refusal(workspace, plan).code, workspace.plan(plan.id).status) == ("not_ready", "needs_review")


@pytest.mark.parametrize(
    ("stray", "check"),
    [
        ("DELETE FROM {copy}.orders WHERE id = {order}", "orders_survive"),
        ("UPDATE {copy}.orders SET total_cents = 1 WHERE id = {order}", "totals_equal"),
        ("UPDATE {copy}.orders SET customer_id = 404 WHERE id = {order}", "references_intact"),
        ("UPDATE {copy}.customers SET phone = NULL WHERE id = {customer}", "changes_explained"),
    ],
)
@pytest.mark.parametrize("whole", [False, True], ids=["scratch tables", "whole copy"])
def test_the_checks_catch_a_mistake_of_the_executors_own(workspace, lite, monkeypatch, stray, check, whole):
    # Only a whole copy, which a trigger calls for, has a stranger's rows to damage.
    rows = {"order": 30, "customer": 6} if whole else {"order": 10, "customer": 1}
    if whole:
        lite.run("CREATE TABLE other (n); CREATE TRIGGER idle AFTER INSERT ON other BEGIN SELECT 1; END")

    def faulty(session, operations):
        execute(session, operations)
        session.connection.exec_driver_sql(stray.format(copy=session.database, **rows))

    monkeypatch.setattr("rehearsal.ops.trial.execute", faulty)
    workspace.connect("shop", lite.location, allow_inert=True)
    plan = workspace.propose("shop", merges((1, 2)))
    assert check in [found.name for found in plan.checks if not found.passed], evidence(plan)


def test_a_result_that_differs_from_the_rehearsal_is_rolled_back(workspace, lite, monkeypatch):
    workspace.connect("shop", lite.location)
    plan, before = workspace.propose("shop", merges((1, 2))), lite.dump()
    monkeypatch.setattr("rehearsal.plans.apply.gather", lambda schema, changes: gather(schema, changes[:-1]))
    error = refusal(workspace, plan)
    assert (error.code, names(error, "id=21"), lite.dump()) == ("verification_failed", True, before)
    monkeypatch.undo()
    apply(workspace, workspace.plan(plan.id))


def test_a_locked_source_is_refused_and_the_plan_stays_ready(workspace, lite):
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    with closing(sqlite3.connect(lite.location)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert refusal(workspace, plan).code == "source_locked"
    apply(workspace, workspace.plan(plan.id))


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
@pytest.mark.parametrize(
    ("just_before", "change", "outcome"),
    [
        ("BEGIN IMMEDIATE", "INSERT INTO orders VALUES (22, 2, 1)", "stale_plan"),
        ("BEGIN IMMEDIATE", "ALTER TABLE orders ADD note TEXT", "stale_plan"),
        ("BEGIN IMMEDIATE", "INSERT INTO orders VALUES (31, 3, 1)", "applied"),
        ('JOIN main."orders"', "UPDATE customers SET name = 'Another' WHERE id = 2", "stale_plan"),
        ('JOIN main."orders"', "ALTER TABLE orders RENAME TO sales", "stale_plan"),
    ],
)
def test_a_write_between_the_comparison_and_the_lock_is_seen(
    workspace, lite, journal, just_before, change, outcome
):
    lite.run(f"PRAGMA journal_mode = {journal}")
    workspace.connect("shop", lite.location, scope="touched")
    plan, left = workspace.propose("shop", merges((1, 2))), []

    def write_meanwhile(statement):
        if statement.place == "source" and just_before in statement.sql and not left:
            left.append(None)
            left[0] = lite.run(change).dump()

    with faults.applier(workspace.home) as apply_watched:
        assert apply_watched(plan, write_meanwhile) == outcome
    assert (lite.dump() == left[0]) == (outcome == "stale_plan")


def test_a_reader_that_holds_up_the_commit_leaves_the_plan_ready(workspace, lite):
    workspace.connect("shop", lite.location)
    plan, before = workspace.propose("shop", merges((1, 2))), lite.dump()
    with closing(sqlite3.connect(lite.location, isolation_level=None)) as other:
        other.executescript("BEGIN; SELECT * FROM orders")
        assert refusal(workspace, plan).code == "source_locked"
    assert (lite.dump(), workspace.plan(plan.id).status) == (before, "ready")
