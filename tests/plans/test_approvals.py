"""Two-person approval, by typed names on a local ledger and by roles on a shared one."""

import json
from typing import NamedTuple

import pytest

from rehearsal import RehearsalError, Workspace
from rehearsal.render import plan as render
from support import shops, teams


class Person(NamedTuple):
    name: str
    workspace: Workspace

    def approve(self, plan, **more):
        return self.workspace.approve(plan.id, **{"digest": plan.digest, "by": self.name, **more})

    def apply(self, plan, **more):
        return self.workspace.apply(plan.id, **{"digest": plan.digest, "by": self.name, **more})

    def require(self, approvals):
        return self.workspace.configure("shop", approvals=approvals, by=self.name)

    def waiting(self):
        return [plan.id for plan in self.workspace.waiting(by=self.name).items]


@pytest.fixture(params=["sqlite", "postgresql"])
def people(request, tmp_path, lite):
    """Alice and Bob, with a shop that needs both."""

    def connected(first, second):
        first.connect("shop", lite.location, approvals=2, scope="touched")
        return Person("alice", first), Person("bob", second)

    if request.param == "sqlite":
        workspace = request.getfixturevalue("workspace")
        yield connected(workspace, workspace)
    else:
        with teams.team(tmp_path) as team:
            yield connected(team["alice"], team["bob"])


def refusal(call, *arguments, **options):
    with pytest.raises(RehearsalError) as refused:
        call(*arguments, **options)
    return refused.value.code


def test_a_merge_and_its_undo_each_take_two_people_and_the_record_shows_both(people, lite):
    alice, bob = people
    shared, original = alice.workspace.role is not None, lite.dump()
    plan = alice.workspace.propose("shop", shops.merges((1, 2)))
    assert alice.waiting() == bob.waiting() == [plan.id]
    alice.approve(plan, reason="same phone")
    assert refusal(alice.apply, plan, by=" ALICE ") == "approval_needed"
    assert (lite.dump(), alice.waiting(), bob.waiting()) == (original, [], [plan.id])

    receipt = bob.apply(plan)
    assert (receipt.by, receipt.also_approved_by) == ("bob", ("alice",))
    review = render.review(bob.workspace, bob.workspace.plan(plan.id)).plain()
    assert "Approved by alice and bob" in review
    assert ("not authenticated" in review) != shared

    undo = bob.workspace.undo(plan.id)
    assert refusal(bob.apply, undo) == "approval_needed"
    alice.apply(undo)
    assert lite.dump() == original
    [row] = json.loads(alice.workspace.approvals())
    assert (row["approvers"], row["undo_approvers"]) == (["alice", "bob"], ["bob", "alice"])
    assert (row["approvals_needed"], row["names_authenticated"]) == (2, shared)
    assert row["approvals"][0].endswith("same phone")
    assert alice.workspace.verify_audit().problems == ()


def test_only_the_ready_plan_with_that_digest_is_approved_and_a_revision_starts_with_none(people, lite):
    alice, bob = people
    undecided = alice.workspace.propose("shop", shops.merges((3, 4)))
    assert refusal(alice.approve, undecided) == "not_ready"
    plan = alice.workspace.propose("shop", shops.merges((1, 2)))
    assert refusal(alice.approve, plan, digest=undecided.digest) == "digest_mismatch"
    alice.approve(plan)
    revised = bob.workspace.refresh(plan.id)
    assert revised.approvals == ()
    assert refusal(bob.apply, plan) == "superseded"
    assert refusal(bob.apply, revised) == "approval_needed"
    lite.run("INSERT INTO orders VALUES (22, 2, 5)")
    assert refusal(alice.approve, revised) == "stale_plan"


def test_a_plan_that_both_approved_waits_for_either_to_apply_it(people):
    alice, bob = people
    plan = alice.workspace.propose("shop", shops.merges((1, 2)))
    for person in (alice, alice, bob):
        approved = person.approve(plan)
    assert [one.by for one in approved.approvals] == ["alice", "bob"]
    assert alice.waiting() == [plan.id]
    alice.require(3)
    assert refusal(alice.apply, plan) == "approval_needed"


def test_lowering_the_number_takes_two_each_time(people):
    alice, bob = people
    assert [refusal(alice.require, 1), refusal(alice.require, 1)] == ["approval_needed"] * 2
    assert bob.workspace.sources()[0].fewer_approvals_asked == {"alice": 1}
    assert bob.require(1).approvals == 1
    bob.apply(bob.workspace.propose("shop", shops.merges((1, 2))))

    assert bob.require(2).approvals == 2
    assert refusal(bob.require, 1) == "approval_needed"
    assert alice.require(2).fewer_approvals_asked == {}
    assert refusal(alice.require, 1) == "approval_needed"
    assert [refusal(alice.require, number) for number in (0, 11, "2", True)] == ["invalid_approvals"] * 4


def test_no_other_name_or_link_sheds_the_number(people, lite, tmp_path):
    workspace = people[0].workspace
    assert workspace.connect("alias", lite.location).approvals == 2
    assert refusal(workspace.connect, "alias", lite.location, approvals=1, by="alice") == "approval_needed"
    for name in ("shop", "alias"):
        workspace.remove(name)
    assert workspace.connect("shop", lite.location).approvals == 2
    elsewhere = shops.Shop("sqlite", tmp_path / "elsewhere.sqlite").run(shops.PLAIN)
    assert workspace.configure("shop", source=elsewhere.location).approvals == 2
    assert workspace.connect("afresh", lite.location).approvals == 2


def test_erasing_a_customer_takes_the_approvers_reasons_and_open_plans_along(people):
    alice, bob = people
    applied = alice.workspace.propose("shop", shops.merges((1, 2)))
    alice.approve(applied, reason="Ines rang")
    bob.apply(applied)
    alice.approve(alice.workspace.propose("shop", shops.merges((1, 5))), reason="Ines rang again")
    erased = bob.workspace.erase("shop", 1, by="bob")
    assert (erased.plans_deleted, erased.plans_redacted) == (1, 1)
    assert [event.reason for event in alice.workspace.audit() if event.reason] == []
    assert alice.workspace.verify_audit().problems == ()


def test_a_model_cannot_approve(workspace, lite):
    workspace.connect("shop", lite.location, approvals=2)
    plan = workspace.propose("shop", shops.merges((1, 2)))
    with Workspace(workspace.home, face="tool") as tool:
        assert refusal(Person("model", tool).approve, plan) == "person_required"
