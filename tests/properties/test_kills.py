"""Real processes, killed with SIGKILL or racing one another."""

import queue
import threading
from itertools import count
from pathlib import Path

import pytest

from rehearsal import Workspace
from support import faults, oracle, shops, stages, trials
from support.effort import FULL

# Enough to outgrow the page cache that `stages` leaves.
ORDERS = "INSERT INTO orders VALUES " + ", ".join(
    f"({n}, 2, 2, 100, '{'paid':20}')" for n in range(1000, 1400)
)


@pytest.fixture(params=["sqlite DELETE", "sqlite WAL", "postgresql", "mysql"])
def connected(request):
    dialect, *journal = request.param.split()
    with trials.fresh(dialect) as (workspace, shop):
        shop.run("".join(f"PRAGMA journal_mode = {mode};" for mode in journal) + trials.SHOP + ORDERS)
        workspace.connect("shop", shop.location, mapping={"fields": {"credit": "sum"}})
        yield workspace, shop


def ready(workspace, *group):
    plan = workspace.propose("shop", shops.merges(group or (1, 2)))
    return shops.decide(workspace, plan, identity="same", collision="keep")


def test_a_kill_at_each_stage_leaves_a_whole_source_and_a_true_status(connected):
    workspace, shop = connected
    original, plan, seen, spilled = oracle.Snapshot(shop, trials.MAP.links), None, set(), False

    def is_stage(statement):
        """Both sides of each commit, and in a full run each write too."""
        return FULL or statement.sql == "COMMIT"

    for stops in count(1):
        plan, stored = plan or ready(workspace), files(shop)
        with stages.child(stages.apply, workspace.home, plan) as child:
            while sum(map(is_stage, child.passed)) < stops and child.step():
                pass
        if child.outcome:
            break
        spilled |= files(shop) != stored and not child.committed
        # The product looks first, since any other reader would roll a hot journal back for it.
        truth, status = "applied" if child.committed else "ready", workspace.plan(plan.id).status
        seen.add((status, truth))
        assert status in ("applying", truth)
        assert len(workspace.interrupted()) == (status == "applying")
        if status == "applying":
            assert faults.attempt(workspace, plan) == "recovery_needed"
        assert [found.status for found in workspace.recover()] == [truth] * (status == "applying")
        assert workspace.plan(plan.id).status == truth
        if shop.dialect == "sqlite":
            assert shop.column("PRAGMA integrity_check") == ["ok"]
        if child.committed:
            oracle.assert_merged(
                workspace, plan, trials.MAP, original, oracle.Snapshot(shop, trials.MAP.links)
            )
            assert faults.attempt(workspace, plan) == "already_applied"
            shops.undo(workspace, plan)
            plan = None
        oracle.assert_same(original, oracle.Snapshot(shop))
    assert child.outcome == "applied"
    assert seen == {
        ("ready", "ready"),
        ("applying", "ready"),
        ("applying", "applied"),
        ("applied", "applied"),
    }
    assert spilled or shop.dialect != "sqlite"
    assert not workspace.verify_audit().problems


def files(shop):
    paths = [Path(shop.location + end) for end in ("", "-wal")] if shop.dialect == "sqlite" else []
    return [path.read_bytes() if path.exists() else b"" for path in paths]


@pytest.mark.sqlite_is_enough
@pytest.mark.parametrize("committed", [False, True])
def test_recover_leaves_a_running_application_alone(connected, committed):
    workspace, shop = connected
    before, plan = oracle.Snapshot(shop, trials.MAP.links), ready(workspace)
    with stages.child(stages.apply, workspace.home, plan) as child:
        while child.step()[:3] != ("source", "COMMIT", committed):
            pass
        assert workspace.interrupted() == []
        assert [found.status for found in workspace.recover()] == ["applying"]
        assert child.finish() == "applied"
    assert not workspace.plan(plan.id).receipt.recovered
    oracle.assert_merged(workspace, plan, trials.MAP, before, oracle.Snapshot(shop, trials.MAP.links))


def test_a_killed_rehearsal_leaves_no_copy_after_the_next_use(connected):
    workspace, shop = connected
    before, copies = oracle.Snapshot(shop), workspace.home / "copies"
    with stages.child(stages.propose, workspace.home, shops.merges((1, 2))) as child:
        while child.step().place != "source":
            pass
        Workspace(workspace.home).close()
        assert list(copies.iterdir()), "A copy that is in use must stay."
    assert bool(list(copies.rglob("*.sqlite"))) == (shop.dialect == "sqlite")
    with Workspace(workspace.home) as reopened:
        assert reopened.plans().total == 0
    assert list(copies.iterdir()) == []
    oracle.assert_same(before, oracle.Snapshot(shop))


@pytest.mark.parametrize("racers", [pytest.param("threads", marks=pytest.mark.sqlite_is_enough), "processes"])
def test_concurrent_applications_succeed_once(connected, racers):
    """Two plans remove the same customer, and each is applied three times at once."""
    workspace, shop = connected
    before, plans = oracle.Snapshot(shop, trials.MAP.links), [ready(workspace, 1, 2), ready(workspace, 3, 2)]
    if racers == "threads":
        start, outcomes = threading.Barrier(6), queue.Queue()

        def race(plan):
            start.wait()
            outcomes.put(faults.attempt(workspace, plan))

        running = [threading.Thread(target=race, args=(plan,)) for plan in plans * 3]
    else:
        start, outcomes = stages.processes.Barrier(6), stages.processes.Queue()
        running = [
            stages.processes.Process(target=stages.race, args=(start, outcomes, workspace.home, plan))
            for plan in plans * 3
        ]
    for racer in running:
        racer.start()
    found = sorted(outcomes.get(timeout=120) for _ in running)
    for racer in running:
        racer.join()
    assert found == ["already_applied"] * 2 + ["applied"] + ["stale_plan"] * 3
    (winner,) = [plan for plan in plans if workspace.plan(plan.id).status == "applied"]
    oracle.assert_merged(workspace, winner, trials.MAP, before, oracle.Snapshot(shop, trials.MAP.links))
    assert [event.event for event in workspace.audit()].count("applied") == 1
