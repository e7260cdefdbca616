import pytest

from rehearsal import RehearsalError, Workspace
from support.shops import apply, decide, evidence, kinds, merges, undo

WHY = {"by": "reviewer", "reason": "called them"}


@pytest.fixture
def connected(workspace, lite):
    workspace.connect("shop", lite.location)
    return lite


@pytest.mark.sqlite_is_enough
def test_a_decision_makes_a_new_plan_and_keeps_the_old(workspace, shop):
    workspace.connect("shop", shop.location)
    first = workspace.propose("shop", merges((1, 2), (4, 3)))
    assert (first.status, [conflict.id for conflict in first.conflicts]) == ("needs_review", ["3:4"])
    second = workspace.resolve(first.id, {"3:4": "different"}, **WHY)
    old = workspace.plan(first.id)
    assert (old.status, old.successor, old.digest, old.conflicts) == (
        "superseded",
        second.id,
        first.digest,
        first.conflicts,
    )
    assert (second.parent, second.merges) == (first.id, 1)
    for attempt in (
        lambda: workspace.refresh(first.id),
        lambda: workspace.apply(first.id, digest=first.digest, by="x"),
    ):
        with pytest.raises(RehearsalError, match=second.id):
            attempt()
    apply(workspace, second)
    assert shop.column("SELECT id FROM customers") == [1, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("answers", "why", "code"),
    [
        ({}, WHY, "invalid_answer"),
        ({"3:4": "maybe"}, WHY, "invalid_answer"),
        ({"3:4": "same", "4:3": "different"}, WHY, "invalid_answer"),
        ({"1:3": "different"}, WHY, "unknown_conflict"),
        ({"nonsense": "same"}, WHY, "unknown_conflict"),
        ({"3:4": "same"}, {**WHY, "reason": " "}, "reason_required"),
        ({"3:4": "same"}, {**WHY, "by": ""}, "name_required"),
        ({"3:4": "same"}, {**WHY, "save": True}, "invalid_answer"),
    ],
)
def test_a_bad_answer_changes_nothing(workspace, connected, answers, why, code):
    plan = workspace.propose("shop", merges((1, 2), (3, 4)))
    with pytest.raises(RehearsalError) as refusal:
        workspace.resolve(plan.id, answers, **why)
    assert (refusal.value.code, workspace.plan(plan.id).status, workspace.pairs("shop")) == (
        code,
        "needs_review",
        [],
    )


def test_different_is_remembered_across_restarts_orders_and_groups_until_withdrawn(workspace, connected):
    plan = workspace.propose("shop", merges((3, 4)))
    assert workspace.resolve(plan.id, {"3:4": "different"}, **WHY).status == "empty"
    with Workspace(workspace.home) as later:
        for group in [(4, 3), (1, 3, 4)]:
            blocked = later.propose("shop", merges(group))
            assert (blocked.status, "marked as different" in evidence(blocked)) == ("blocked", True)
        later.withdraw_different("shop", "4", "3", **WHY)
        assert later.plan(blocked.id).status == "stale"
        assert later.propose("shop", merges((3, 4))).status == "needs_review"


def test_any_pair_can_be_told_apart_without_a_conflict(workspace, connected):
    plan, rival = workspace.propose("shop", merges((1, 2, 5))), workspace.propose("shop", merges((5, 1)))
    revised = workspace.resolve(plan.id, {"5:1": "different"}, **WHY)
    assert [merge.remove for merge in workspace.merges(revised.id).items] == [(2,)]
    with pytest.raises(RehearsalError, match="marked as different"):
        workspace.apply(rival.id, digest=rival.digest, by="reviewer")
    workspace.withdraw_different("shop", 1, 5, **WHY)
    assert [merge.remove for merge in workspace.merges(workspace.refresh(revised.id).id).items] == [(2, 5)]


def test_different_passes_to_the_survivor_and_back_with_an_undo(workspace, connected):
    workspace.mark_different("shop", 2, 5, **WHY)
    merged = workspace.propose("shop", merges((1, 2)))
    apply(workspace, merged)
    assert [(pair.customers, pair.marked) for pair in workspace.pairs("shop")] == [((1, 5), (2, 5))]
    assert workspace.propose("shop", merges((1, 5))).status == "blocked"
    undo(workspace, merged)
    assert [workspace.propose("shop", merges(group)).status for group in [(1, 5), (2, 5)]] == [
        "ready",
        "blocked",
    ]


def test_different_outlives_an_edit_but_does_not_pass_to_a_stranger_with_the_key(workspace, connected):
    workspace.mark_different("shop", 3, 4, **WHY)
    connected.run("UPDATE customers SET email = 'moved@example.org', phone = NULL WHERE id = 4")
    assert workspace.propose("shop", merges((3, 4))).status == "blocked"
    connected.run("REPLACE INTO customers SELECT 4, name, email, phone FROM customers WHERE id = 3")
    assert kinds(workspace.propose("shop", merges((3, 4)))) == ["identity"]
    connected.run(
        "UPDATE customers SET name = 'New Person', email = 'new@example.com', phone = NULL WHERE id IN (3, 4)"
    )
    assert workspace.propose("shop", merges((3, 4))).status == "ready"


def test_a_refresh_keeps_only_the_decisions_whose_evidence_is_unchanged(workspace, connected):
    connected.run("UPDATE customers SET email = 'l.vogt@example.org' WHERE id = 7")
    plan = decide(workspace, workspace.propose("shop", merges((3, 4), (6, 7), (1, 5))), identity="same")
    connected.run(
        "UPDATE customers SET phone = '+1 999 555 0100' WHERE id = 7; DELETE FROM customers WHERE id = 5"
    )
    fresh = workspace.refresh(plan.id)
    assert ([c.id for c in fresh.conflicts], [d.conflict for d in fresh.decisions], fresh.merges) == (
        ["6:7"],
        ["3:4"],
        2,
    )
    assert len(fresh.notes) == 2


def test_one_answer_covers_a_column_and_can_be_saved_and_forgotten(workspace, connected):
    connected.run(
        "ALTER TABLE customers ADD tier; ALTER TABLE customers ADD memo; UPDATE customers SET tier = id, memo = id"
    )
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    revised = workspace.resolve_all(plan.id, "take", column="TIER", save=True, **WHY)
    assert {conflict.columns for conflict in revised.conflicts} == {("memo",)}
    assert workspace.plans().total == 2
    assert [c.columns for c in workspace.propose("shop", merges((1, 5))).conflicts] == [("memo",)]
    assert workspace.configure("shop", mapping={"fields": {"tier": "min"}}).mapping["fields"] == {
        "tier": "min"
    }
    decide(workspace, workspace.refresh(revised.id), value="keep")
    assert "fields" not in workspace.configure("shop", mapping={}, forget_answers=True).mapping


def test_merges_can_be_dropped_or_set_aside(workspace, connected):
    plan = workspace.propose("shop", merges((1, 2), (3, 4), (6, 7)))
    dropped = workspace.drop(plan.id, [7], **WHY)
    assert (dropped.merges, kinds(dropped)) == (2, ["identity"])
    apply(workspace, workspace.set_aside(dropped.id, **WHY))
    assert connected.column("SELECT id FROM customers") == [1, 3, 4, 5, 6, 7]
    assert workspace.pairs("shop") == []


def test_conflict_ids_are_unambiguous_for_any_key(workspace, empty):
    empty.run(
        "CREATE TABLE customers (id VARCHAR(9) PRIMARY KEY, name VARCHAR(9));"
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id VARCHAR(9) REFERENCES customers (id));"
        "INSERT INTO customers VALUES ('a:b', 'Al'), ('c', 'Al'), ('a', 'Bo'), ('b:c', 'Bo')"
    )
    workspace.connect("shop", empty.location)
    plan = workspace.propose("shop", merges(("a:b", "c"), ("a", "b:c")))
    first, second = (conflict.id for conflict in plan.conflicts)
    apply(workspace, workspace.resolve(plan.id, {first: "same", second: "different"}, **WHY))
    assert empty.column("SELECT id FROM customers") == ["a", "a:b", "b:c"]


def test_an_older_plan_cannot_answer_otherwise_what_another_has_saved(workspace, connected):
    connected.run("CREATE TABLE memos (id INTEGER PRIMARY KEY, customer_id INTEGER)")
    connected.run("INSERT INTO memos VALUES (1, 2), (2, 7)")
    first, second = (workspace.propose("shop", merges(group)) for group in [(1, 2), (6, 7)])
    decide(workspace, first, reference="ignore")
    with pytest.raises(RehearsalError) as refusal:
        decide(workspace, second, reference="follow")
    assert refusal.value.code == "stale_plan"
    assert decide(workspace, second, reference="ignore").status == "ready"


def test_an_answer_is_not_saved_over_a_policy_that_is_newer_than_its_plan(workspace, connected):
    connected.run("ALTER TABLE customers ADD COLUMN brand TEXT; UPDATE customers SET brand = 'b' || id")
    plan = workspace.propose("shop", merges((1, 2)))
    workspace.configure("shop", mapping={"fields": {"brand": "must_match"}})
    with pytest.raises(RehearsalError) as refusal:
        workspace.resolve_all(plan.id, "keep", save=True, **WHY)
    assert refusal.value.code == "stale_plan"
    assert workspace.refresh(plan.id).status == "blocked"


def test_a_grant_outlasts_a_revoke_that_is_answered_for_another_merge(workspace, connected):
    connected.run(
        "CREATE TABLE api_tokens (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), token TEXT);"
        "INSERT INTO api_tokens VALUES (1, 2, 'a'), (2, 7, 'b')"
    )
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    first, second = (conflict.id for conflict in plan.conflicts)
    apply(workspace, workspace.resolve(plan.id, {first: "grant", second: "revoke"}, **WHY))
    assert connected.rows("SELECT id, customer_id FROM api_tokens") == [(1, 1)]


def test_a_sum_of_two_rows_is_asked_again_once_their_number_is_called_a_setting(workspace, connected):
    connected.run(
        "CREATE TABLE stamps (customer_id INTEGER PRIMARY KEY REFERENCES customers (id), n INTEGER);"
        "INSERT INTO stamps VALUES (1, 3), (2, 3), (6, 2), (7, 2)"
    )
    plan = workspace.propose("shop", merges((1, 2), (6, 7)))
    first, second = (conflict.id for conflict in plan.conflicts)
    revised = workspace.resolve(plan.id, {first: "sum", second: "setting"}, **WHY)
    assert [conflict.id for conflict in revised.conflicts] == [first]
    assert decide(workspace, revised, collision="keep").status == "ready"
