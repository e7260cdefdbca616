"""Taking a decision back, and discarding a plan."""

from datetime import timedelta

import pytest

from rehearsal import RehearsalError, Workspace
from support.shops import apply, kinds, merges

WHY = {"by": "reviewer", "reason": "on reflection"}


@pytest.fixture
def plan(workspace, lite):
    workspace.connect("shop", lite.location)
    return workspace.propose("shop", merges((1, 2), (3, 4)))


def code(call, *arguments, **options):
    with pytest.raises(RehearsalError) as refused:
        call(*arguments, **options)
    return refused.value.code


@pytest.mark.parametrize("choice", ["same", "different", "drop"])
def test_a_withdrawn_decision_leaves_the_plan_as_it_was_before(workspace, plan, choice):
    if choice == "drop":
        decided = workspace.drop(plan.id, [3], **WHY)
    else:
        decided = workspace.resolve(plan.id, {"3:4": choice}, **WHY)
    again = workspace.withdraw(decided.id, [decided.decisions[0].conflict], **WHY)
    assert (again.digest, workspace.plan(again.id).status, workspace.pairs("shop")) == (
        plan.digest,
        "needs_review",
        [],
    )
    [event] = [one for one in workspace.audit(plan=plan.id) if one.event == "withdrew_decision"]
    assert (event.by, list(event.details["answers"].values())) == ("reviewer", [choice])


def test_withdrawing_an_answer_about_the_shop_takes_it_out_of_the_mapping(workspace, lite):
    lite.run("CREATE TABLE notes (id INTEGER PRIMARY KEY, buyer INTEGER); INSERT INTO notes VALUES (1, 2)")
    link = {"table": "notes", "column": "buyer", "action": "ask"}
    before = workspace.connect("shop", lite.location, mapping={"references": [link]}).mapping
    plan = workspace.propose("shop", merges((1, 2)))
    [asked] = workspace.card(plan.id, None).questions
    followed = workspace.refresh(workspace.resolve(plan.id, {asked.id: "follow"}, **WHY).id)
    again = workspace.withdraw(followed.id, [asked.id], **WHY)
    assert (followed.status, kinds(again), workspace.inspect("shop").source.mapping) == (
        "ready",
        ["reference"],
        before,
    )


def test_only_a_person_withdraws_and_only_what_was_decided(workspace, plan):
    assert code(workspace.withdraw, plan.id, ["3:4"], **WHY) == "unknown_decision"
    with Workspace(workspace.home, face="tool") as agent:
        assert (
            code(agent.withdraw, plan.id, ["3:4"], **WHY)
            == code(agent.discard, plan.id, **WHY)
            == "person_required"
        )


def test_a_discarded_plan_waits_for_nobody_and_is_never_applied(workspace, plan):
    ready = workspace.resolve(plan.id, {"3:4": "same"}, **WHY)
    assert workspace.discard(ready.id, **WHY).status == "discarded"
    assert ([one.id for one in workspace.plans(status=["discarded"]).items], workspace.waiting().total) == (
        [ready.id],
        0,
    )
    assert code(workspace.apply, ready.id, digest=ready.digest, by="reviewer") == "not_ready"
    assert code(workspace.refresh, ready.id) == code(workspace.discard, ready.id, **WHY) == "plan_closed"
    assert workspace.prune(timedelta(0)) == 2


def test_an_applied_plan_is_not_discarded(workspace, plan):
    apply(workspace, ready := workspace.resolve(plan.id, {"3:4": "same"}, **WHY))
    assert (code(workspace.discard, ready.id, **WHY), workspace.plan(ready.id).status) == (
        "plan_closed",
        "applied",
    )


def test_a_second_undo_of_the_same_merge_is_listed_as_stale(workspace, plan):
    apply(workspace, ready := workspace.resolve(plan.id, {"3:4": "same"}, **WHY))
    first, second, other = (workspace.undo(ready.id, merges=keys) for keys in ([1], None, [3]))
    apply(workspace, first)
    listed = {one.id: one.status for one in workspace.plans().items}
    assert (listed[second.id], listed[other.id]) == ("stale", "ready")
