import sqlite3
from contextlib import closing

import pytest

from rehearsal.kata import Kata
from rehearsal.ledger import audit, open_ledger
from rehearsal.runtime.home import Home
from support.traces import OWNERS, Tools, triage, trips, write

MORE = ("dev", "eli", "fay")


def schemas(**changes):
    parameters = {tool: {"type": "object"} for tool in ("search_files", "read_file", "terminal")} | changes
    return {tool: {"description": "A tool.", "parameters": p} for tool, p in parameters.items()}


def run(kata, routine):
    return kata.run(routine.id, {"pattern": "zed"}, dispatch=Tools(triage("zed")))


def test_a_candidate_does_not_run(kata, candidate, refused):
    with refused("routine_candidate"):
        run(kata, candidate)


def test_approval_is_audited_with_its_digest(home, approved):
    ledger = open_ledger(Home(home))
    with closing(ledger), ledger.read() as connection:
        [event] = [event for event in audit.events(connection) if event.event == "kata.approved"]
    assert (event.by, event.digest, event.details["effect"]) == ("reviewer", approved.digest, "read")


def test_approval_needs_the_digest_and_a_name(kata, candidate, refused):
    with refused("digest_mismatch"):
        kata.approve(candidate.id, digest="0" * 64, by="reviewer")
    with refused("name_required"):
        kata.approve(candidate.id, digest=candidate.digest, by=" ")
    assert kata.routine(candidate.id).status == "candidate"


def test_a_model_can_neither_decide_nor_change_what_is_recorded(home, candidate, refused):
    with Kata(home, face="tool") as model:
        for attempt in (
            lambda: model.approve(candidate.id, digest=candidate.digest, by="model"),
            lambda: model.reject(candidate.id, by="model"),
            lambda: model.retire(candidate.id, by="model"),
            lambda: model.declare("terminal", effect="read"),
            lambda: model.include("terminal"),
            lambda: model.import_history("history.jsonl"),
            model.enable,
            model.forget,
        ):
            with refused("person_required"):
                attempt()


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("read_file", "name_taken"),
        ("kata_run", "name_taken"),
        ("two words", "invalid_name"),
        ("7", "invalid_name"),
    ],
)
def test_a_name_must_be_free_and_fit_a_tool(approve, candidate, refused, name, code):
    with refused(code):
        approve(candidate, name=name)


def test_no_routine_takes_anothers_name_so_a_retired_one_can_come_back(kata, learn, approve, refused):
    first, second = learn([*map(triage, OWNERS), *map(trips, range(3))])[:2]
    with refused("name_taken"):
        approve(first, name=second.name)
    kata.retire(approve(first, name="mine").id, by="reviewer")
    with refused("name_taken"):
        approve(second, name="Mine")
    assert (approve(first).status, kata.routine("mine").id) == ("approved", first.id)


def test_approval_validates_again(kata, approve, candidate, refused, tmp_path):
    kata.import_history(write(tmp_path / "more.jsonl", (triage(f"owner{n}")[:1] for n in range(80))))
    with refused("validation_failed") as raised:
        approve(candidate)
    assert "only 3 of 83" in str(raised.value)


def test_a_rejection_outlives_more_evidence_declarations_and_forgetting(
    kata, candidate, learn, approve, refused
):
    kata.reject(candidate.id, by="reviewer")
    assert learn(map(triage, MORE)) == []
    kata.declare("read_file", effect="external")
    kata.forget()
    assert learn(map(triage, OWNERS)) == []
    with refused("routine_rejected"):
        approve(candidate)


def test_an_approved_routine_is_not_proposed_again(approved, learn):
    assert learn(map(triage, MORE)) == []


def test_a_changed_routine_is_a_new_version_that_needs_its_own_approval(
    kata, approved, learn, approve, refused
):
    [wider] = learn(triage(owner, folder=owner * 2) for owner in MORE)
    assert (wider.version, wider.replaces, wider.name) == (2, approved.id, "triage")
    assert run(kata, approved).status == "completed"
    with refused("routine_candidate"):
        run(kata, wider)
    approve(wider)
    assert (kata.routine("triage").id, kata.routine(approved.id).status) == (wider.id, "superseded")


def test_the_digest_covers_the_effects(kata, learn, approve, refused):
    [before] = learn(map(trips, range(3)))
    for tool in before.tools:
        kata.declare(tool, effect="read")
    with refused("routine_superseded"):
        approve(before)
    [after] = kata.discover()
    assert (before.effect, after.effect) == ("unknown", "read")
    assert before.digest != after.digest


def test_a_declaration_makes_an_approved_routine_stale(kata, approved, refused):
    kata.declare("read_file", effect="write")
    with refused("routine_stale"):
        run(kata, approved)


def test_a_declaration_cannot_vouch_for_every_shell_command(kata, learn):
    kata.declare("terminal", effect="read")
    [found] = learn(triage(owner, command="rm") for owner in OWNERS)
    assert found.effect == "unknown"


@pytest.mark.parametrize(("tool", "effect"), [("get_*", "read"), ("", "read"), ("get_x", "harmless")])
def test_a_declaration_is_one_tool_and_one_of_three_effects(kata, refused, tool, effect):
    with refused("invalid_tool_name" if effect == "read" else "invalid_effect"):
        kata.declare(tool, effect=effect)


def test_a_changed_host_schema_makes_a_routine_stale(kata, approved, approve, refused):
    assert kata.set_tools(schemas()) == []
    assert kata.set_tools({name: {**s, "description": "Reworded."} for name, s in schemas().items()}) == []
    [stale] = kata.set_tools(schemas(read_file={"type": "object", "required": ["path"]}))
    assert (stale.id, stale.status) == (approved.id, "stale")
    with refused("routine_stale"):
        run(kata, approved)
    [again] = kata.discover()
    assert run(kata, approve(again)).status == "completed"


def test_an_argument_renamed_in_an_imported_history_makes_a_routine_stale(kata, approved, refused, tmp_path):
    renamed = ([("read_file", {"file": owner}, "")] for owner in MORE)
    kata.import_history(write(tmp_path / "more.jsonl", renamed))
    with refused("routine_stale"):
        run(kata, approved)


def test_a_retired_routine_runs_only_once_approved_again(kata, approved, approve, refused):
    kata.retire("triage", by="reviewer")
    assert kata.discover() == []
    with refused("routine_retired"):
        run(kata, approved)
    assert run(kata, approve(approved)).status == "completed"


@pytest.mark.parametrize(("new", "code"), [("wc -c", "routine_altered"), ('"', "routine_unreadable")])
def test_a_routine_edited_in_the_ledger_does_not_run(kata, home, approved, refused, new, code):
    with closing(sqlite3.connect(home / "ledger.sqlite")) as ledger, ledger:
        ledger.execute("UPDATE kata_routines SET body = replace(body, 'wc -l', ?)", [new])
    with refused(code):
        run(kata, approved)


def test_a_tool_that_the_host_does_not_list_cannot_be_declared(kata, refused):
    kata.declare("not_called_yet", effect="read")
    kata.set_tools({"get_order": {"parameters": {}}})
    with refused("unknown_tool") as raised:
        kata.declare("get_ordre", effect="read")
    assert "Did you mean get_order?" in raised.value.message
    assert "get_ordre" not in kata.status().declared
