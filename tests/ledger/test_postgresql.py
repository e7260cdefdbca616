"""A shared ledger from several homes at once: races, kills, outages, and what a machine lacks."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from rehearsal import RehearsalError, Workspace
from rehearsal.kata import Kata
from support import faults, shops, stages, teams
from support.effort import FULL

PACK = """
from rehearsal.rules import Rule

class Quiet(Rule):
    name = "quiet"

    def check(self, merge):
        return []
"""
DROP_CONNECTIONS = """
SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND usename = 'bob'
"""


@pytest.fixture
def plan(team, lite):
    """A plan that lacks only Bob's approval."""
    team["alice"].connect("shop", lite.location, approvals=2)
    return approved(team)


def approved(team):
    plan = team["hermes"].propose("shop", shops.merges((1, 2)))
    return team["alice"].approve(plan.id, digest=plan.digest, by="alice")


def merged(shop):
    return 2 not in shop.column("SELECT id FROM customers")


def refusal(call, *arguments, **options):
    with pytest.raises(RehearsalError) as refused:
        call(*arguments, **options)
    return refused.value


def is_commit(statement, place="source"):
    return (statement.place, statement.sql) == (place, "COMMIT")


def until_unlocked(team):
    """The server frees a killed process's lock only once it has noticed, and recovery waits just a moment."""
    deadline = time.monotonic() + 30
    while team.administer(
        "SELECT 1 FROM pg_locks JOIN pg_database ON oid = database "
        "WHERE locktype = 'advisory' AND datname = current_database()"
    ):
        assert time.monotonic() < deadline


def test_a_plan_applies_once_however_many_homes_race(team, plan, lite):
    team["bob"].approve(plan.id, digest=plan.digest, by="bob")
    roles = ["alice", "bob"] * 2
    start, outcomes = stages.processes.Barrier(len(roles)), stages.processes.Queue()
    for n, role in enumerate(roles):
        arguments = (start, outcomes, team.home(f"{role}-{n}"), plan, team.url(role))
        stages.processes.Process(target=stages.race, args=arguments, daemon=True).start()
    assert sorted(outcomes.get(timeout=120) for _ in roles) == ["already_applied"] * 3 + ["applied"]
    assert [event.event for event in team["carol"].audit()].count("applied") == 1
    assert merged(lite)


def test_many_homes_share_a_first_use_and_keep_one_chain(tmp_path):
    def work(n):
        with Workspace(tmp_path / str(n), ledger=team.url(teams.OWNER)) as workspace:
            for _ in range(10):
                refusal(workspace.remove, "nothing")

    with teams.team(tmp_path, empty=True) as team, ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
        verdict = team[teams.OWNER].verify_audit()
    assert (verdict.events, verdict.problems) == (40, ())


def test_another_home_leaves_a_live_application_alone_and_settles_a_killed_one(team, plan, lite):
    alice, seen = team["alice"], set()
    for stops in count(1):
        with stages.child(stages.apply, team.home("bob"), plan, team.url("bob")) as child:
            while sum(FULL or one.sql == "COMMIT" for one in child.passed) < stops and child.step():
                pass
            assert alice.interrupted() == []
            if child.passed and is_commit(child.passed[-1]):
                assert [found.status for found in alice.recover()] == ["applying"]
        if child.outcome:
            break
        until_unlocked(team)
        truth = "applied" if child.committed else "ready"
        settled = [found.status for found in alice.recover()]
        seen.update(settled)
        assert settled in ([], [truth])
        assert (alice.plan(plan.id).status, merged(lite)) == (truth, child.committed)
        if child.committed:
            assert alice.plan(plan.id).receipt.also_approved_by == ("alice",)
            undo = alice.undo(plan.id)
            alice.approve(undo.id, digest=undo.digest, by="alice")
            shops.apply(team["bob"], undo)
            plan = approved(team)
    assert seen == {"ready", "applied"}
    assert alice.verify_audit().problems == ()


@pytest.mark.parametrize(
    ("committed", "outcome"), [(False, "ledger_unavailable"), (True, "receipt_not_recorded")]
)
def test_an_application_that_loses_the_ledger_stops_and_says_what_it_did(
    team, plan, lite, committed, outcome
):
    def drop_connections(statement):
        is_write = statement.place == "source" and statement.writes and statement.done
        if is_write and is_commit(statement) == committed:
            team.administer(DROP_CONNECTIONS)

    with faults.applier(team.home("bob"), team.url("bob")) as apply:
        assert apply(plan, drop_connections) == outcome
    assert merged(lite) == committed
    assert [found.status for found in team["alice"].recover()] == ["applied" if committed else "ready"]


def test_nothing_is_applied_while_the_ledger_turns_us_away(team, plan, lite):
    bob = team["bob"]
    team.administer(f"ALTER DATABASE {team.database} CONNECTION LIMIT 0; {DROP_CONNECTIONS}")
    assert (faults.attempt(bob, plan), merged(lite)) == ("ledger_unavailable", False)
    team.administer(f"ALTER DATABASE {team.database} CONNECTION LIMIT -1")
    assert faults.attempt(bob, plan) == "applied"


def test_a_machine_without_the_file_or_the_pack_reads_the_plan_and_is_refused_the_rest(team, lite, tmp_path):
    pack = tmp_path / "pack.py"
    pack.write_text(PACK)
    team["alice"].connect("shop", lite.location, rules=[pack])
    plan, bob = team["alice"].propose("shop", shops.merges((1, 2))), team["bob"]
    assert plan.status == "ready"
    for path, code in ((pack, "invalid_rule"), (Path(lite.location), "source_missing")):
        path.rename(tmp_path / "away")
        assert bob.plan(plan.id).status == bob.plans().items[0].status == "ready"
        for error in (
            refusal(bob.propose, "shop", shops.merges((6, 7))),
            refusal(bob.refresh, plan.id),
            refusal(bob.approve, plan.id, digest=plan.digest, by="bob"),
            refusal(bob.apply, plan.id, digest=plan.digest, by="bob"),
        ):
            assert (error.code, str(path) in error.message, "machine" in error.message) == (code, True, True)
        (tmp_path / "away").rename(path)
    shops.apply(bob, plan)


def test_no_password_is_stored_and_kata_stays_on_its_machine(team, monkeypatch):
    monkeypatch.setenv("REHEARSAL_LEDGER", team.url("alice"))
    home = team.home("alice")
    with team.server.database() as url, Workspace(home) as alice, Kata(home) as kata:
        shops.Shop("postgresql", url).run(shops.PLAIN)
        alice.connect("shop", url.replace("@", f":{teams.PASSWORD}@"))
        shops.apply(alice, alice.propose("shop", shops.merges((1, 2))))
        kata.enable()
        assert kata.status().enabled
    names = team.administer("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    stored = {name: team.administer(f"SELECT * FROM {name}") for (name,) in names}
    assert len(stored["plans"]) == 1
    assert teams.PASSWORD not in repr(stored)
    assert "kata." not in repr(stored["audit_events"]) and not stored["kata_settings"]
    assert not any(teams.PASSWORD.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_wrong_url_is_refused_without_its_password_and_never_falls_back(team, tmp_path):
    right = team.url("alice")
    for url, code in (
        (right.replace("horse", "horse2"), "ledger_unavailable"),
        (f"{right}_other", "ledger_unavailable"),
        (right.replace("postgresql", "mysql"), "invalid_ledger"),
        (right.replace("horse", "horse@x"), "invalid_ledger"),
        (right.replace("://", ":/"), "invalid_ledger"),
        ("", "invalid_ledger"),
    ):
        error = refusal(Workspace, tmp_path / "home", ledger=url)
        assert (error.code, "correct" in error.message) == (code, False)
    assert list((tmp_path / "home").iterdir()) == []


# Moving a workspace's ledger


def files(home):
    return {path.name: path.read_bytes() for path in home.iterdir() if path.is_file()}


def test_a_moved_ledger_keeps_its_digests_undos_and_chain(tmp_path, lite):
    original = lite.dump()
    with teams.team(tmp_path, empty=True) as team:
        home = team.home(teams.OWNER)
        with Workspace(home) as local:
            local.connect("shop", lite.location, approvals=2, scope="touched")
            local.mark_different("shop", 3, 4, by="alice", reason="two people")
            applied, waiting = (local.propose("shop", shops.merges(pair)) for pair in ((1, 2), (6, 7)))
            for plan in (applied, waiting):
                local.approve(plan.id, digest=plan.digest, by="alice")
            shops.apply(local, applied)
            record = (local.plans(), local.pairs("shop"), local.key_map("shop"), local.approvals())
            events = list(local.audit())
        before = files(home)
        assert team[teams.OWNER].move_ledger().head == events[-1].hash
        assert refusal(team[teams.OWNER].move_ledger).code == "ledger_not_empty"
        assert files(home) == before
        team.administer(teams.GRANTS)

        alice, bob = team["alice"], team["bob"]
        assert (bob.plans(), bob.pairs("shop"), bob.key_map("shop"), bob.approvals()) == record
        assert list(bob.audit())[:-1] == events
        assert not bob.plan(applied.id).names_authenticated
        assert [faults.attempt(one, waiting) for one in (bob, alice)] == ["approval_needed", "applied"]
        for plan in (waiting, applied):
            undo = alice.undo(plan.id)
            assert [faults.attempt(one, undo) for one in (alice, bob)] == ["approval_needed", "applied"]
        assert (lite.dump(), bob.verify_audit().problems) == (original, ())


def test_a_released_ledger_moves_without_being_upgraded(team):
    home = team.home(teams.OWNER)
    home.mkdir()
    assert refusal(team[teams.OWNER].move_ledger).code == "nothing_to_move"
    for folder in (home, team.home("alice")):
        shutil.copytree(Path(__file__).parent / "released" / "0.1.0", folder, dirs_exist_ok=True)
    before = files(home)
    assert refusal(team["alice"].move_ledger).code == "not_permitted"
    team[teams.OWNER].move_ledger()
    assert files(home) == before
    with Workspace(home) as local:
        assert (team["carol"].plans(), team["carol"].approvals()) == (local.plans(), local.approvals())
    assert team["carol"].verify_audit().problems == ()
