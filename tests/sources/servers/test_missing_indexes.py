"""A reference that has no index is read as seldom as can be, and a plan says which index would help."""

import pytest

from rehearsal.sources.server import indexes
from support.faults import watching
from support.guests import KEY_VALUE, KEY_VALUE_MAPPING
from support.shops import apply, decide, merges


@pytest.fixture
def plan(workspace, empty, monkeypatch):
    monkeypatch.setattr(indexes, "MANY_ROWS", 4)
    empty.run(f"{KEY_VALUE} CREATE INDEX by_post ON meta (post_id); CREATE INDEX by_name ON meta (name)")
    workspace.connect("shop", empty.location, mapping=KEY_VALUE_MAPPING)
    return decide(workspace, workspace.propose("shop", merges((1, 2))), identity="same", value="keep")


def advice(plan):
    return [note.message for note in plan.notes if note.message.startswith("No index")]


def test_a_plan_gives_the_statement_for_a_large_tables_missing_index(workspace, empty, plan):
    [note] = advice(plan)
    assert "meta.content where name = 'buyer'" in note
    empty.run(note.partition("refresh the plan: ")[2])
    refreshed = decide(workspace, workspace.refresh(plan.id), identity="same", value="keep")
    assert advice(refreshed) == []
    apply(workspace, refreshed)
    assert empty.column("SELECT content FROM meta WHERE id = 1") == ["1"]


def test_the_rows_of_other_keys_do_not_count_where_an_index_skips_them(workspace, plan, monkeypatch):
    monkeypatch.setattr(indexes, "MANY_ROWS", 5)
    assert advice(workspace.refresh(plan.id)) == []


@pytest.mark.parametrize("empty", ["mysql"], indirect=True)
def test_rehearsing_and_applying_each_look_for_the_owners_once(workspace, plan):
    scans = []

    def note(statement):
        if statement.done and "FORCE INDEX (`by_name`) STRAIGHT_JOIN" in statement.sql:
            scans.append("FOR UPDATE" in statement.sql)

    with watching(note):
        apply(workspace, workspace.refresh(plan.id))
    assert scans == [False, True]


@pytest.mark.parametrize("empty", ["mysql"], indirect=True)
def test_guest_orders_are_found_through_an_index_of_any_name(workspace, empty):
    empty.run(f'{KEY_VALUE} CREATE INDEX "100% `s" ON meta (name)')
    workspace.connect("shop", empty.location, mapping=KEY_VALUE_MAPPING)
    plan = workspace.propose("shop", merges((1, 2)))
    assert "orders 100, 101" in " ".join(note.message for note in plan.notes)
