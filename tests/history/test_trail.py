"""What an auditor is told is what the chain covers."""

import json
import sqlite3
from contextlib import closing

import pytest

from rehearsal import RehearsalError
from support.shops import Shop, apply, merges, undo


def edit(workspace, script):
    with closing(sqlite3.connect(workspace.home / "ledger.sqlite")) as ledger:
        ledger.executescript(script)


@pytest.fixture
def plan(workspace, lite):
    workspace.connect("shop", lite.location)
    made = workspace.propose("shop", merges((1, 2), (6, 7)), by="agent")
    apply(workspace, made)
    return made


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE plans SET approved_by = 'Other', receipt = json_set(receipt, '$.by', 'Other')",
        "UPDATE plans SET receipt = json_set(receipt, '$.applied_at', '2001-01-01T00:00:00.000000Z')",
        "UPDATE plans SET proposed_by = 'Other', face = 'Other', source = 'Other', digest = 'Other'",
        "UPDATE plans SET receipt = NULL",
        "UPDATE forwards SET undone_by = NULL",
    ],
)
def test_an_edit_outside_the_chain_does_not_change_the_approvals(workspace, plan, script):
    def approvals():
        # To the year: without a sound receipt, the time is the event's.
        rows = json.loads(workspace.approvals())
        return [row | {name: str(row[name])[:4] for name in ("applied_at", "undone_at")} for row in rows]

    reverse = undo(workspace, plan, merges=[6])
    before = approvals()
    assert [(row["proposed_by"], row["undone_by_plan"]) for row in before] == [
        ("agent", None),
        ("agent", reverse.plan),
    ]
    edit(workspace, script)
    assert approvals() == before


@pytest.mark.parametrize("event", ["approved", "applied"])
def test_a_missing_event_does_not_hide_a_merge(workspace, plan, event):
    edit(workspace, f"DELETE FROM audit_events WHERE json_extract(body, '$.event') = '{event}'")
    with pytest.raises(RehearsalError, match=plan.id):
        workspace.approvals()


def test_every_event_of_an_undo_is_found_by_its_customers(workspace, plan):
    start = len(list(workspace.audit(customer=7)))
    undo(workspace, plan)
    assert [event.event for event in workspace.audit(customer=7)][start:] == [
        "proposed",
        "approved",
        "applied",
        "undone",
    ]


def test_a_customer_is_found_under_another_spelling_of_their_number(workspace, plan):
    assert list(workspace.audit(customer="02")) == list(workspace.audit(customer=2)) != []
    assert [row["keep"] for row in json.loads(workspace.approvals(customer="02"))] == [1]


def test_a_text_key_is_found_as_it_is_and_a_uuid_in_capitals_too(workspace, tmp_path):
    uuid, shop = "6f9619ff-8b86-d011-b42d-00c04fc964ff", Shop("sqlite", str(tmp_path / "text.sqlite"))
    shop.run(
        "CREATE TABLE customers (id TEXT PRIMARY KEY, name TEXT, email TEXT);"
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id TEXT REFERENCES customers, total_cents INT);"
        f"INSERT INTO customers (id) VALUES ('2'), ('02'), ('03'), ('{uuid}')"
    )
    workspace.connect("text", shop.location)
    workspace.propose("text", merges(("2", "03", uuid)))
    found = [len(list(workspace.audit(customer=key))) for key in ("2", "02", "03", "3", uuid.upper())]
    assert found == [1, 0, 1, 0, 1]


def test_a_key_that_is_no_valid_text_is_refused_at_once(workspace):
    with pytest.raises(RehearsalError, match="UTF-8"):
        workspace.audit(customer="\ud800")


def test_a_change_of_mapping_says_who_and_can_be_taken_back(workspace, lite):
    first = workspace.connect("shop", lite.location, mapping={"fields": {"phone": "take"}}, by="Dana")
    second = workspace.configure("shop", mapping={"fields": {"email": "must_match"}}, by="Kim")
    connected, configured = workspace.audit()
    assert (connected.by, configured.by) == ("Dana", "Kim")
    assert (configured.details["mapping_before"], configured.details["mapping_after"]) == (
        first.mapping,
        second.mapping,
    )
    again = workspace.configure("shop", mapping=configured.details["mapping_before"], forget_answers=True)
    assert again.mapping == first.mapping != second.mapping


def test_a_saved_answer_is_a_change_of_mapping(workspace, lite):
    lite.run("ALTER TABLE customers ADD nickname TEXT; UPDATE customers SET nickname = 'n' || id")
    before = workspace.connect("shop", lite.location).mapping
    workspace.resolve_all(
        workspace.propose("shop", merges((1, 2))).id, "take", by="Kim", reason="newer", save=True
    )
    [decided] = [event for event in workspace.audit() if event.event == "decided"]
    assert decided.details["mapping_before"] == before
    assert decided.details["mapping_after"] == workspace.sources()[0].mapping != before
