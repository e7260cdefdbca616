"""Recovery from states made by failing the ledger. Real processes are killed in tests/properties."""

import sqlite3
from contextlib import closing

import pytest

from rehearsal import RehearsalError
from support.shops import apply, merges, names, undo


def lose_receipt(workspace, plan):
    with closing(sqlite3.connect(workspace.home / "ledger.sqlite", isolation_level=None)) as ledger:
        ledger.execute(
            "CREATE TRIGGER full BEFORE UPDATE OF receipt ON plans BEGIN SELECT RAISE(ABORT, 'disk is full'); END"
        )
        with pytest.raises(RehearsalError, match="was applied and committed") as error:
            apply(workspace, plan)
        ledger.execute("DROP TRIGGER full")
    assert error.value.code == "receipt_not_recorded"


@pytest.fixture
def interrupted(workspace, shop):
    workspace.connect("shop", shop.location, scope="touched")
    plan = workspace.propose("shop", merges((1, 2)))
    lose_receipt(workspace, plan)
    return plan


def test_nothing_else_is_applied_until_recovery_has_recorded_the_receipt(workspace, shop, interrupted):
    other = workspace.propose("shop", merges((6, 7)))
    with pytest.raises(RehearsalError, match="rehearsal recover"):
        apply(workspace, other)
    assert [plan.id for plan in workspace.interrupted()] == [interrupted.id]
    before = shop.run("UPDATE orders SET total_cents = 1 WHERE id = 20").dump()
    assert [found.status for found in workspace.recover()] == ["applied"]
    receipt = workspace.plan(interrupted.id).receipt
    assert (shop.dump(), receipt.recovered, receipt.by, workspace.recover()) == (before, True, "reviewer", [])
    apply(workspace, other)
    undo(workspace, interrupted)


def test_a_source_that_holds_the_state_before_makes_the_plan_ready_again(workspace, shop, interrupted):
    shop.run("INSERT INTO customers VALUES (2, 'INES  duarte', 'Ines@Example.com', '(415) 555-0110')")
    shop.run("UPDATE orders SET customer_id = 2 WHERE id IN (20, 21)")
    assert [found.status for found in workspace.recover()] == ["ready"]
    apply(workspace, workspace.plan(interrupted.id))


def test_a_newcomer_with_the_removed_key_does_not_confuse_it(workspace, shop, interrupted):
    shop.run("INSERT INTO customers VALUES (2, 'New Person', NULL, NULL)")
    assert [found.status for found in workspace.recover()] == ["applied"]


@pytest.mark.parametrize(("outcome", "status"), [("applied", "applied"), ("not_applied", "stale")])
@pytest.mark.sqlite_is_enough
def test_a_mixed_state_is_uncertain_until_a_person_settles_it(workspace, shop, interrupted, outcome, status):
    shop.run("UPDATE orders SET customer_id = 3 WHERE id = 21")
    [found] = workspace.recover()
    assert (found.status, names(found.rows[0], "orders id=21")) == ("uncertain", True)
    assert workspace.plan(interrupted.id).reasons == found.rows
    assert workspace.settle(interrupted.id, outcome, by="reviewer", reason="looked").status == status
    with pytest.raises(RehearsalError, match="not waiting"):
        workspace.settle(interrupted.id, outcome, by="reviewer", reason="again")


def test_an_interrupted_undo_is_recovered_too(workspace, shop):
    shop.run(
        "CREATE TABLE hits (who INTEGER REFERENCES customers (id)); INSERT INTO hits VALUES (1), (2), (2)"
    )
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2)))
    apply(workspace, plan)
    lose_receipt(workspace, workspace.undo(plan.id))
    assert ([found.status for found in workspace.recover()], workspace.plan(plan.id).status) == (
        ["applied"],
        "undone",
    )


def test_a_source_out_of_reach_leaves_the_plan_waiting(workspace, lite, tmp_path):
    workspace.connect("shop", lite.location)
    lose_receipt(workspace, workspace.propose("shop", merges((1, 2))))
    (tmp_path / "shop.sqlite").rename(tmp_path / "moved.sqlite")
    assert [(found.status, "no file" in found.message) for found in workspace.recover()] == [
        ("applying", True)
    ]
    workspace.configure("shop", source=tmp_path / "moved.sqlite")
    assert [found.status for found in workspace.recover()] == ["applied"]


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        ("UPDATE customers SET last_login = 'today'", "ready"),
        ("UPDATE customers SET last_login = 'today'; DELETE FROM carts WHERE id = 2", "uncertain"),
        ("UPDATE customers SET phone = NULL; DELETE FROM carts WHERE id = 2", "uncertain"),
    ],
)
def test_a_removed_customer_who_is_still_there_is_never_taken_for_merged(workspace, lite, edit, status):
    lite.run(
        "ALTER TABLE customers ADD last_login; DELETE FROM orders WHERE customer_id = 2;"
        "CREATE TABLE carts (id INTEGER PRIMARY KEY, customer_id UNIQUE REFERENCES customers (id));"
        "INSERT INTO carts VALUES (1, 1), (2, 2)"
    )
    workspace.connect("shop", lite.location)
    lose_receipt(workspace, workspace.propose("shop", merges((1, 2))))
    lite.run(
        "INSERT INTO customers VALUES (2, 'INES  duarte', 'Ines@Example.com', '(415) 555-0110', NULL);"
        f"INSERT INTO carts VALUES (2, 2); {edit}"
    )
    assert [found.status for found in workspace.recover()] == [status]
