"""What each release stored opens whole in this one."""

import json
import shutil
from pathlib import Path

import pytest

from rehearsal import Workspace
from rehearsal.kata import Kata
from support import traces
from support.shops import Shop, apply, merges, undo

RELEASES = sorted(path.parent for path in (Path(__file__).parent / "released").glob("*/ledger.sqlite"))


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


def test_its_approved_routine_still_runs(home):
    with Kata(home) as kata:
        [routine], turn = kata.routines("approved"), traces.triage("fay")
        run = kata.run(routine.id, routine.inputs_for(*turn[0][:2]), dispatch=traces.Tools(turn))
        assert (run.status, kata.savings().runs) == ("completed", 2)
