"""What the server lets each role of docs/teams.md do: through Rehearsal, and with SQL of its own."""

import json
from datetime import timedelta

import psycopg
import pytest

from rehearsal import RehearsalError
from rehearsal.digests import canonical, sha256
from support import shops, teams


@pytest.fixture
def plan(team, lite):
    """A ready plan from the agent, on a shop that needs two approvals."""
    team["alice"].connect("shop", lite.location, approvals=2)
    return team["hermes"].propose("shop", shops.merges((1, 2)), by="bob")


def code(call, *arguments, **options):
    with pytest.raises(RehearsalError) as refused:
        call(*arguments, **options)
    return refused.value.code


def allowed(team, role, statements):
    """Those of the statements that the server does not refuse to this role."""
    passed = []
    for statement in statements:
        try:
            team.sql(role, statement)
        except psycopg.errors.InsufficientPrivilege:
            continue
        passed.append(statement)
    return passed


def approval(plan, person):
    return f"INSERT INTO plan_approvals VALUES ('{plan.id}', '{person}', '{plan.digest}', '{person}', '', '')"


def event(team, name, person, **changes):
    """The SQL for a well-formed next event."""
    [last] = team["carol"].audit(limit=1, newest_first=True)
    fields = {"seq": last.seq + 1, "previous": last.hash, "event": name, "by": person, "role": person}
    body = canonical(last.model_dump(exclude={"hash", "reason"}) | fields | changes)
    return f"INSERT INTO audit_events VALUES ({last.seq + 1}, '{body}', '{sha256(body)}')"


def copied_plan(**changes):
    fields = json.dumps({"number": 99, "id": "abc", **changes})
    return f"INSERT INTO plans SELECT (jsonb_populate_record(plans, '{fields}')).* FROM plans"


def forgeries(team, plan):
    """What no role may do alone."""
    applying = "UPDATE plans SET state = 'applying', approved_by = session_user"
    return [
        approval(plan, "bob"),
        event(team, "approval_given", "bob"),
        event(team, "stale", "bob"),
        "INSERT INTO quorum_requests SELECT identity, 'bob', 'bob', 1 FROM quorums",
        "UPDATE quorums SET approvals = 1",
        "UPDATE quorums SET identity = 'other'",
        "DELETE FROM quorums",
        "TRUNCATE quorums",
        "UPDATE databases SET identity = 'other'",
        applying,
        f"CREATE TEMP TABLE quorums (identity text, approvals int); {applying}",
        "UPDATE plans SET state = 'applying'",
        "UPDATE plans SET state = 'applied'",
        "UPDATE plans SET digest = 'other'",
        copied_plan(state="applied"),
        copied_plan(proposed_by="bob"),
        "UPDATE plan_approvals SET person = 'bob'",
        "UPDATE audit_events SET body = body",
        "DELETE FROM audit_events",
        "UPDATE audit_head SET seq = 0",
        "ALTER TABLE plan_approvals DISABLE TRIGGER USER",
        "SET session_replication_role = replica",
        "SET ROLE bob",
    ]


@pytest.mark.parametrize("role", ["hermes", "carol"])
def test_the_server_stops_an_agent_and_an_auditor_from_approving(team, plan, lite, role):
    workspace, before = team[role], lite.dump()
    team["alice"].approve(plan.id, digest=plan.digest, by="alice")
    signed = {"digest": plan.digest, "by": "bob"}
    assert {
        code(workspace.approve, plan.id, **signed),
        code(workspace.apply, plan.id, **signed),
        code(workspace.configure, "shop", approvals=1),
        code(workspace.connect, "alias", lite.location),
        code(workspace.remove, "shop"),
        code(workspace.mark_different, "shop", 1, 2, by="bob", reason="no"),
        code(workspace.drop, plan.id, [1], by="bob", reason="no"),
        code(workspace.prune, timedelta(0)),
        code(workspace.erase, "shop", 1, by="bob"),
        code(workspace.sample),
    } == {"not_permitted"}
    own = [
        approval(plan, role),
        event(team, "approval_given", role),
        f"INSERT INTO quorum_requests SELECT identity, '{role}', '{role}', 1 FROM quorums",
        "UPDATE plan_bodies SET body = ''",
        "UPDATE sources SET detection = '{}'",
    ]
    assert allowed(team, role, [*forgeries(team, plan), *own]) == []
    assert lite.dump() == before


def test_an_agent_cannot_apply_where_one_approval_is_enough(team, lite):
    team["alice"].connect("shop", lite.location)
    plan, before = team["hermes"].propose("shop", shops.merges((1, 2))), lite.dump()
    assert code(team["hermes"].apply, plan.id, digest=plan.digest, by="alice") == "not_permitted"
    assert (lite.dump(), team["alice"].plan(plan.id).status) == (before, "ready")
    shops.apply(team["alice"], plan)
    assert allowed(team, "hermes", ["UPDATE plans SET state = 'stale'"]) == []
    assert allowed(team, "alice", ["UPDATE plans SET state = NULL", "DELETE FROM plans"]) == []


def test_a_reviewer_is_one_person_whatever_name_or_role_she_takes(team, plan):
    alice = team["alice"]
    [given] = alice.approve(plan.id, digest=plan.digest, by="bob").approvals
    assert (given.by, given.label, plan.proposed_by) == ("alice", "bob", "hermes")
    assert code(alice.apply, plan.id, digest=plan.digest, by="someone else") == "approval_needed"
    assert [code(alice.configure, "shop", approvals=1, by=name) for name in "ab"] == ["approval_needed"] * 2
    as_the_group = f"SET ROLE rehearsal_reviewer; {approval(plan, 'rehearsal_reviewer')}"
    off_the_chain = event(team, "stale", "alice", previous="0" * 64)
    assert allowed(team, "alice", [*forgeries(team, plan), as_the_group, off_the_chain]) == []
    honest = [event(team, "stale", "alice"), copied_plan(proposed_by="alice")]
    assert allowed(team, "alice", honest) == honest


def test_an_agent_looks_and_proposes_and_an_auditor_only_reads(team, plan, lite):
    agent, auditor = team["hermes"], team["carol"]
    assert agent.candidates("shop").total > 0
    lite.run("INSERT INTO orders VALUES (22, 2, 5)")
    assert agent.plan(plan.id).status == "stale"
    plan = agent.refresh(plan.id)
    team["alice"].approve(plan.id, digest=plan.digest, by="alice")
    shops.apply(team["bob"], plan)

    assert code(auditor.propose, "shop", shops.merges((6, 7))) == "not_permitted"
    assert (auditor.plan(plan.id).status, auditor.interrupted()) == ("applied", [])
    assert json.loads(auditor.approvals())[0]["approvers"] == ["alice", "bob"]
    assert json.loads(auditor.key_map("shop"))[0]["old"] == 2
    assert [event.role for event in auditor.audit(plan=plan.id)] == [*["hermes"] * 3, "alice", *["bob"] * 3]
    assert auditor.verify_audit().problems == ()


def test_an_auditor_sees_that_a_plan_is_stale_without_recording_it(team, plan, lite):
    lite.run("UPDATE customers SET name = 'Another' WHERE id = 2")
    seen = team["carol"].plan(plan.id)
    assert (seen.status, seen.reasons) == ("stale", ("customers id=2 has changed.",))
    assert "stale" not in [event.event for event in team["carol"].audit()]


def test_a_reviewer_decides_marks_and_prunes(team, plan):
    alice = team["alice"]
    asked = team["hermes"].propose("shop", shops.merges((3, 4)))
    assert shops.decide(alice, asked, identity="different").decisions[0].by == "alice"
    assert [pair.by for pair in team["bob"].pairs("shop")] == ["alice"]
    team["bob"].withdraw_different("shop", 3, 4, by="Bob", reason="wrong")
    assert alice.prune(timedelta(0)) == 3


def test_only_the_owner_creates_a_ledger_on_postgresql(tmp_path):
    with teams.team(tmp_path, empty=True) as team:
        team.administer("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        assert code(team.__getitem__, "hermes") == "ledger_not_ready"


def test_only_a_reviewer_discards_a_plan_and_nobody_reopens_it(team, plan):
    assert code(team["hermes"].discard, plan.id, by="bob", reason="no") == "not_permitted"
    assert allowed(team, "hermes", ["UPDATE plans SET state = 'discarded'"]) == []
    assert team["alice"].discard(plan.id, by="alice", reason="not now").status == "discarded"
    reopening = [
        f"UPDATE plans SET state = {state}" for state in ("NULL", "'stale'", "'applying'", "'applied'")
    ]
    assert allowed(team, "alice", reopening) == allowed(team, "hermes", reopening) == []
    assert team["alice"].prune(timedelta(0)) == 1
