"""The audit trail, the exports, and what is deleted from the ledger."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from rehearsal import RehearsalError
from support.shops import apply, merges, undo


@pytest.fixture
def plan(workspace, lite):
    workspace.connect("shop", lite.location)
    first = workspace.propose("shop", merges((1, 2), (3, 4), (6, 7), reason="alike"), by="agent")
    decided = workspace.resolve(
        first.id, {"3:4": "same"}, by="Dana", reason="=Omar Haddad rang, as did ines@example.com"
    )
    workspace.apply(decided.id, digest=decided.digest, by="Kim", reason="weekly run")
    return decided


def sheet(text):
    return list(csv.DictReader(io.StringIO(text)))


def stored(workspace):
    return b"".join(path.read_bytes() for path in workspace.home.rglob("*") if path.is_file()).lower()


def test_each_step_is_an_event_with_keys_and_no_contact_details(workspace, plan):
    events = list(workspace.audit())
    assert [(event.event, event.by) for event in events] == [
        ("connected", None), ("proposed", "agent"), ("decided", "Dana"), ("revised", "Dana"),
        ("approved", "Kim"), ("applied", "Kim"),
    ]  # fmt: skip
    assert (events[-1].digest, events[-1].customers, events[-1].face) == (
        plan.digest,
        [1, 2, 3, 4, 6, 7],
        "api",
    )
    assert "example.com" not in repr([event.model_dump(exclude={"reason"}) for event in events])


def test_events_are_filtered_by_plan_customer_and_time(workspace, plan):
    other = workspace.propose("shop", merges((1, 5)))
    reverse = workspace.undo(plan.id)
    assert {event.plan for event in workspace.audit(plan=plan.id[:6])} == {plan.parent, plan.id, reverse.id}
    assert [event.plan for event in workspace.audit(customer=5)] == [other.id]
    assert (
        list(workspace.audit(since=datetime.now(UTC)))
        == list(workspace.audit(until=datetime(2001, 1, 1)))
        == []
    )


def test_a_removed_source_keeps_its_record_and_a_misspelt_one_is_refused(workspace, plan):
    workspace.remove("shop")
    assert len(json.loads(workspace.approvals(source="shop"))) == 3
    with pytest.raises(RehearsalError, match="shpo"):
        list(workspace.audit(source="shpo"))


def test_an_auditor_gets_one_row_for_each_merge(workspace, plan):
    reverse = undo(workspace, plan, merges=[6])
    rows = sheet(workspace.approvals(format="csv"))
    assert [(r["keep"], r["remove"], r["decided_by"], r["undone_by_plan"]) for r in rows] == [
        ("1", "2", "", ""), ("3", "4", "Dana", ""), ("6", "7", "", reverse.plan),
    ]  # fmt: skip
    assert {(r["proposed_by"], r["approved_by"], r["approval_reason"], r["digest"]) for r in rows} == {
        ("agent", "Kim", "weekly run", plan.digest)
    }
    assert [row["keep"] for row in json.loads(workspace.approvals(customer=4))] == [3]


def test_the_diff_is_complete_and_safe_in_a_spreadsheet(workspace, lite):
    lite.run(f"UPDATE customers SET name = '=1+1', phone = '{'9' * 3000}' WHERE id = 2")
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    cells = {
        (row["row"], row["column"]): row["before"]
        for row in sheet(workspace.export(plan.id, "diff", format="csv"))
    }
    assert (cells["id=2", "name"], len(cells["id=2", "phone"]), cells["id=21", "customer_id"]) == (
        "'=1+1",
        3000,
        "2",
    )
    assert len(json.loads(workspace.export(plan.id, "diff"))["changes"]) == 3
    assert json.loads(workspace.export(plan.id, "report"))["digest"] == plan.digest
    assert plan.digest in [row["value"] for row in sheet(workspace.export(plan.id, "report", format="csv"))]


def test_the_key_map_follows_chains_and_respects_undo(workspace, plan):
    def keys():
        return {row["old"]: row["new"] for row in json.loads(workspace.key_map("shop"))}

    later = workspace.propose("shop", merges((5, 1)))
    apply(workspace, later)
    assert keys() == {1: 5, 2: 5, 4: 3, 7: 6}
    undo(workspace, later)
    undo(workspace, plan, merges=[3])
    assert keys() == {2: 1, 7: 6}


def test_the_key_map_does_not_follow_a_reused_key(workspace, lite, plan):
    lite.run(
        "DELETE FROM orders WHERE id = 70;"
        "REPLACE INTO customers SELECT 6, name, email, phone FROM customers WHERE id = 5"
    )
    apply(workspace, workspace.propose("shop", merges((5, 6))))
    assert [(row["old"], row["new"]) for row in json.loads(workspace.key_map("shop"))][-2:] == [
        (7, 6),
        (6, 5),
    ]


def test_pruning_deletes_only_old_unapplied_plans(workspace, plan):
    workspace.propose("shop", merges((1, 5)))
    assert [workspace.prune(timedelta(days=days)) for days in (1, 0)] == [0, 2]
    assert [found.id for found in workspace.plans().items] == [plan.id]
    assert len(list(workspace.audit(plan=plan.parent))) == 5
    undo(workspace, plan)


@pytest.mark.parametrize("key", [1, "2"])
def test_an_erasure_leaves_no_trace_ends_that_undo_and_keeps_the_chain(workspace, lite, plan, key):
    workspace.undo(plan.id)
    workspace.mark_different("shop", 1, 3, by="Dana", reason="neighbours")
    workspace.mark_different("shop", 3, 6, by="Dana", reason="said so, and so did Ines Duarte")
    workspace.find("shop")
    before = lite.dump()
    assert b"duarte" in stored(workspace)
    done = workspace.erase("shop", key, by="Kim")
    assert (done.plans_deleted, done.plans_redacted, done.pairs_forgotten) == (2, 1, 1)
    assert not [
        text for text in (b"duarte", b"ines@", b"555-0110", b"neighbours") if text in stored(workspace)
    ]
    assert (workspace.verify_audit().problems, workspace.plan(plan.id).erased, lite.dump()) == (
        (),
        True,
        before,
    )
    with pytest.raises(RehearsalError, match="erased"):
        workspace.undo(plan.id)
    undo(workspace, plan, merges=[3, 6])
    assert len(sheet(workspace.approvals(format="csv"))) == 3


def test_an_erasure_reaches_a_row_that_someone_elses_merge_changed(workspace, lite):
    lite.run(
        "ALTER TABLE customers ADD referred_by REFERENCES customers; UPDATE customers SET referred_by = 2 WHERE id = 3"
    )
    workspace.connect("shop", lite.location)
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    assert b"omar" in stored(workspace)
    workspace.erase("shop", 3, by="Kim")
    assert b"omar" not in stored(workspace)
