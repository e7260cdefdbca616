"""What each release stored opens whole in this one."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rehearsal import RehearsalError, Workspace
from rehearsal.kata import Kata
from rehearsal.registry import drafts
from support import traces
from support.shops import Shop, apply, decide, merges, undo

RELEASED = Path(__file__).parent / "released"
WITH_OPEN_PLANS = sorted(RELEASED.glob("*-open-plans"))
WITH_EFFECTS = sorted(RELEASED.glob("*-effects"))
RELEASES = sorted(
    {path.parent for path in RELEASED.glob("*/ledger.sqlite")} - {*WITH_OPEN_PLANS, *WITH_EFFECTS}
)


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def home(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "home")


def test_its_plans_and_trail_are_read_and_its_merges_can_be_undone(home):
    with Workspace(home) as workspace:
        workspace.configure("shop", source=home / "shop.sqlite")
        plans = [workspace.plan(summary.id) for summary in reversed(workspace.plans("shop").items)]
        assert [plan.status for plan in plans] == ["superseded"] * 2 + ["applied"] * 3 + ["stale"] * 2
        assert [plan.erased for plan in plans[2:5]] == [False, False, True]
        assert all(json.loads(workspace.export(plan.id, "report"))["digest"] == plan.digest for plan in plans)
        assert workspace.verify_audit().problems == ()
        assert [(row["old"], row["new"]) for row in json.loads(workspace.key_map("shop"))] == [(2, 1), (9, 8)]
        assert workspace.propose("shop", merges((3, 4))).status == "blocked"
        undo(workspace, plans[2])
        apply(workspace, workspace.refresh(plans[-1].id))
    shop = Shop("sqlite", home / "shop.sqlite")
    assert shop.rows("SELECT id, photo, last_login, credit FROM customers WHERE id < 3") == [
        (1, None, None, None),
        (2, b"\x00\xff", "since the rehearsal", 0.1),
    ]
    assert shop.rows("SELECT * FROM tags") == [(1, "vip"), (2, "trade"), (2, "vip")]


def test_its_approved_routine_reads_ahead_only_after_an_approval_of_that(home):
    with Kata(home) as kata:
        [routine], turn = kata.routines("approved"), traces.triage("fay")
        assert kata.read_ahead("c", *turn[0], dispatch=traces.Tools(turn)) == []
        kata.import_history(traces.write(home / "history.jsonl", map(traces.triage, ("gus", "hal", "ida"))))
        kata.discover()
        assert kata.routine(routine.id).pays_ahead
        kata.approve(routine.id, digest=routine.digest, by="reviewer", read_ahead=True)
        assert len(kata.read_ahead("c", *turn[0], dispatch=traces.Tools(turn))) == 2


def test_its_approved_routine_still_runs(home):
    with Kata(home) as kata:
        [routine], turn = kata.routines("approved"), traces.triage("fay")
        run = kata.run(routine.id, routine.inputs_for(*turn[0][:2]), dispatch=traces.Tools(turn))
        assert (run.status, kata.savings().runs) == ("completed", 2)


class OpenPlans:
    """A copy of a workspace from `write_open_plans.py`, and what its release showed of it."""

    def __init__(self, fixture, home):
        self.home = shutil.copytree(fixture, home)
        self.shop = Shop("sqlite", home / "shop.sqlite")
        recorded = json.loads((home / "plans.json").read_text())
        self.shown, self.rows = recorded["plans"], recorded["rows"]
        # `configure` would tell the workspace that its shop has moved, which rightly makes every plan stale. An
        # upgrade moves nothing. So change only the paths that are opened, and no plan, identity or mapping.
        with closing(sqlite3.connect(home / "ledger.sqlite")) as ledger, ledger:
            paths = (self.shop.location, json.dumps([str(home / "pack.py")]))
            ledger.execute("UPDATE sources SET location = ?, rules = ?", paths)
        self.workspace = Workspace(home)

    def plan(self, name):
        return self.workspace.plan(self.shown[name]["plan"]["id"])


@pytest.fixture(params=WITH_OPEN_PLANS, ids=lambda path: path.name)
def old(request, tmp_path):
    opened = OpenPlans(request.param, tmp_path / "home")
    with opened.workspace:
        yield opened


def still_says(now, then):
    """Whether JSON has all that it had then. It may have gained fields."""
    if isinstance(then, dict):
        return all(name in now and still_says(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(still_says, now, then))
    return repr(now) == repr(then)


def test_each_plan_keeps_its_digest_its_status_and_all_that_it_showed(old):
    listed = {summary.id: summary.status for summary in old.workspace.plans().items}
    for name, then in old.shown.items():
        plan = old.plan(name)
        now = {
            "plan": plan.model_dump(mode="json"),
            "changes": old.workspace.changes(plan.id).model_dump(mode="json")["items"],
            "discarded": old.workspace.discarded(plan.id).model_dump(mode="json")["items"],
        }
        assert (plan.status, listed[plan.id]) == (then["plan"]["status"],) * 2, (name, plan.reasons)
        assert still_says(now, then), name
    assert old.workspace.verify_audit().problems == ()


@pytest.mark.parametrize(
    ("name", "removed"),
    [("ready in the touched scope", 4), ("ready in the database scope", 6), ("ready once decided", 10)],
)
def test_a_ready_plan_is_applied_by_its_old_digest_and_then_undone(old, name, removed):
    plan = old.plan(name)
    old.workspace.apply(plan.id, digest=old.shown[name]["plan"]["digest"], by="reviewer")
    assert removed not in old.shop.column("SELECT id FROM customers")
    assert old.shop.column(f"SELECT customer_id FROM orders WHERE id = {200 + removed}") == [removed - 1]
    undo(old.workspace, plan)
    assert old.shop.dump() == old.rows["last"]


def test_a_ready_plan_still_ignores_a_login_and_a_stranger(old):
    old.shop.run(
        "UPDATE customers SET last_login = 'today' WHERE id = 4; DELETE FROM tags WHERE customer_id = 7"
    )
    apply(old.workspace, old.plan("ready in the touched scope"))


@pytest.mark.parametrize(
    ("name", "change", "reason"),
    [
        (
            "ready in the touched scope",
            "UPDATE visits SET weight = 2 WHERE customer_id = 4",
            "A row of visits",
        ),
        ("ready in the touched scope", "ALTER TABLE tags ADD note", "The schema has changed in tags."),
        (
            "ready in the database scope",
            "DELETE FROM tags WHERE customer_id = 7",
            "Rows of tags have changed",
        ),
    ],
)
def test_a_ready_plan_turns_stale_for_what_changed_and_nothing_else(old, name, change, reason):
    old.shop.run(change)
    [found] = old.plan(name).reasons
    assert found.startswith(reason)


def test_an_open_conflict_is_decided_and_earlier_decisions_hold(old):
    plan = decide(old.workspace, old.plan("needs review"), **{"big-spenders": "accept"})
    assert [decision.kind for decision in plan.decisions] == ["identity", "big-spenders"]
    apply(old.workspace, plan)
    assert old.shop.column("SELECT id FROM customers WHERE id BETWEEN 7 AND 10") == [7, 9]


def test_the_marked_pair_still_blocks_its_merge(old):
    assert [pair.customers for pair in old.workspace.pairs("touched")] == [(11, 12)]
    assert old.workspace.refresh(old.plan("blocked by the marked pair").id).status == "blocked"


def test_an_applied_plan_is_undone_by_its_open_undo_and_a_new_one(old):
    apply(old.workspace, old.plan("ready undo"))
    rest = old.workspace.undo(old.plan("applied").id)
    assert rest.notes == ()
    apply(old.workspace, rest)
    assert old.shop.dump() == old.rows["first"]
    assert old.plan("applied").status == "undone"


def test_after_one_customer_is_erased_the_other_merge_is_still_undone(old):
    old.workspace.erase("touched", 14, by="reviewer")
    applied = old.plan("applied")
    assert (applied.erased, applied.digest) == (True, old.shown["applied"]["plan"]["digest"])
    assert b"Sam Reed" not in (old.home / "ledger.sqlite").read_bytes()
    with pytest.raises(RehearsalError) as refusal:
        old.workspace.undo(applied.id)
    assert refusal.value.code == "erased"
    old.shop.run("INSERT INTO orders (id, customer_id) VALUES (299, 1)")
    other = old.workspace.undo(applied.id, merges=[2])
    assert [note.message for note in other.notes] == [
        "Arrived since the merge, and left with customer 1: orders id=299."
    ]
    apply(old.workspace, other)
    for table in ("mailings", "visits"):
        assert set(old.shop.dump()[table]) <= set(old.rows["first"][table])
    assert old.shop.column("SELECT id FROM customers WHERE id IN (2, 14)") == [2]


def test_the_routine_that_was_approved_beside_them_still_runs(old):
    with Kata(old.home) as kata:
        [routine], turn = kata.routines("approved"), traces.triage("fay")
        run = kata.run(routine.id, routine.inputs_for(*turn[0][:2]), dispatch=traces.Tools(turn))
        assert run.status == "completed"


def test_an_undo_asks_about_the_kept_customers_use_of_a_row_that_goes_back(old):
    old.shop.run("UPDATE orders SET address_id = 102 WHERE id = 201")
    [conflict] = old.workspace.undo(old.plan("applied").id).conflicts
    assert conflict.kind == "later_reference"
    assert "orders id=201 refers to addresses id=102" in conflict.message


@pytest.mark.parametrize("fixture", WITH_EFFECTS, ids=lambda path: path.name)
def test_approved_triggers_claims_picks_and_drafts_still_hold(fixture, tmp_path):
    home = shutil.copytree(fixture, tmp_path / "home")
    shop, plans = Shop("sqlite", home / "shop.sqlite"), json.loads((home / "plans.json").read_text())
    with closing(sqlite3.connect(home / "ledger.sqlite")) as ledger, ledger:
        ledger.execute("UPDATE sources SET location = ?", (shop.location,))
    with Workspace(home) as workspace:
        where = drafts.place(workspace._context, "reason", plan=plans["claim"])
        assert drafts.read(workspace._context, where) == {"text": "typed, and not yet recorded"}
        apply(workspace, workspace.plan(plans["claim"]))
        applied = workspace.plan(plans["applied"])
        assert applied.receipt.logged == {"log": 1}
        assert shop.column("SELECT email FROM customers WHERE id < 3") == ["ines@work.example"]
        undo(workspace, applied)
        assert workspace.verify_audit().problems == ()
    assert shop.column("SELECT email FROM customers WHERE id < 3") == [
        "ines@example.com",
        "ines@work.example",
    ]
    assert shop.rows("SELECT id, customer_id FROM orders WHERE id IN (20, 100, 103)") == [
        (20, 2),
        (100, None),
        (103, 3),
    ]
