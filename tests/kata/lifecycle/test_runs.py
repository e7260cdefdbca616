import json
import subprocess
import threading

import pytest

from rehearsal.kata.lifecycle.runs import MAX_FAILURES
from rehearsal.kata.models import StepBlocked
from rehearsal.kata.routine.program import MAX_ITEMS
from support.traces import OWNERS, Tools, on_disk, record, search_result, triage, trips

ZED = {"pattern": "zed"}
TRAVELLER = {"email": "t9@example.com"}


@pytest.fixture
def bookings(kata, learn, approve):
    """An approved routine that loops, with its last tool declared as given."""

    def make(effect):
        for tool, declared in {
            "find_traveller": "read",
            "get_traveller": "read",
            "get_booking": effect,
        }.items():
            if declared:
                kata.declare(tool, effect=declared)
        [found] = learn(trips(number, bookings=number) for number in (2, 3, 4))
        return approve(found).id

    return make


@pytest.mark.parametrize("hits", [1, 4, 5, 30])
def test_a_run_makes_the_calls_that_the_agent_would(kata, approved, hits):
    tools = Tools(turn := triage("zed", hits=hits))
    run = kata.run("triage", ZED, dispatch=tools)
    assert (run.status, tools.calls) == ("completed", [call[:2] for call in turn])
    assert [step.arguments for step in kata.runs("triage")[0].steps] == [call[1] for call in turn]


@pytest.mark.parametrize("inputs", [{}, {"pattern": 1}, {**ZED, "approved": True}, None, {"pattern": {1}}])
def test_bad_inputs_are_refused_before_any_step(kata, approved, refused, inputs):
    with refused("invalid_inputs"):
        kata.run("triage", inputs, dispatch=(tools := Tools([])))
    assert tools.calls == []


def test_a_run_stops_at_the_first_failure_and_returns_what_it_has(kata, approved):
    tools = Tools(triage("zed"), read_file={"error": "No such file"})
    run = kata.run("triage", ZED, dispatch=tools)
    assert (run.status, run.stopped_at, tools.names) == ("failed", 2, ["search_files", "read_file"])
    report = json.loads(run.for_model())
    assert report["steps"][0]["result"]["matches"][0]["path"] == "src/zed.py"
    assert "No such file" in report["message"]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ('{"output": "a\\n\\"b\\"", "error": null}', {"result": {"output": 'a\n"b"'}}),
        ('{"total": 19.90}\n\n[Hint: more]', {"result": {"total": 19.9}, "hint": "[Hint: more]"}),
        ('{"total": 0.12345678901234567890123}', None),
        ('{"total": NaN}', None),
        ('{"line": 1}\n{"line": 2}', None),
        ("007", None),
    ],
)
def test_the_model_gets_json_as_json_unless_that_would_change_it(kata, approved, text, fields):
    run = kata.run("triage", ZED, dispatch=lambda *_: text)
    step = json.loads(run.for_model())["steps"][0]
    assert {key: step[key] for key in step.keys() & {"result", "hint"}} == (fields or {"result": text})


def test_a_result_without_the_data_stops_the_run(kata, approved):
    run = kata.run("triage", ZED, dispatch=Tools(triage("zed", hits=0)))
    assert (run.status, len(run.steps)) == ("stopped", 1)


def test_sources_that_always_agreed_stop_the_run_when_they_differ(kata, learn, approve):
    def turn(name, payer=None):
        order = {"buyer": f"{name}-user", "payer": payer or f"{name}-user"}
        return [
            ("search_files", {"pattern": name.upper()}, order),
            ("read_file", {"path": f"{name}-user"}, ""),
        ]

    routine = approve(*learn(map(turn, OWNERS)))
    assert kata.run(routine.id, {"pattern": "ZED"}, dispatch=Tools(turn("zed"))).status == "completed"
    run = kata.run(routine.id, {"pattern": "ZED"}, dispatch=Tools(turn("zed", payer="another")))
    assert (run.status, len(run.steps)) == ("stopped", 1)
    assert "disagree" in run.message


@pytest.mark.parametrize(("effect", "attempts"), [("read", 2), ("write", 1), ("external", 1), (None, 1)])
def test_only_a_read_is_retried(kata, bookings, effect, attempts):
    tools = Tools(trips(9), get_booking=ConnectionError("reset"))
    run = kata.run(bookings(effect), TRAVELLER, dispatch=tools, confirm=lambda _: True)
    assert (run.status, tools.names.count("get_booking")) == ("failed", attempts)


@pytest.mark.parametrize(
    "late", [TimeoutError(), subprocess.TimeoutExpired("cat", 1), {"error": "Command timed out"}]
)
def test_a_time_out_is_unknown_and_not_retried(kata, approved, late):
    tools = Tools(triage("zed"), read_file=late)
    assert kata.run("triage", ZED, dispatch=tools).status == "unknown"
    assert tools.names == ["search_files", "read_file"]


def test_a_hung_step_is_given_up(kata, approved):
    release = threading.Event()
    run = kata.run("triage", ZED, dispatch=lambda *_: release.wait(30), timeout=0.05)
    release.set()
    assert (run.status, [step.attempts for step in run.steps]) == ("unknown", [1])


def test_a_call_that_the_host_blocks_is_not_retried(kata, approved):
    tools = Tools(triage("zed"), read_file=StepBlocked("policy"))
    assert kata.run("triage", ZED, dispatch=tools).status == "refused"
    assert tools.names == ["search_files", "read_file"]


def test_no_step_runs_if_the_conversation_lacks_a_tool(kata, approved):
    tools = Tools(triage("zed"))
    run = kata.run("triage", ZED, dispatch=tools, available={"search_files", "read_file"})
    assert (run.status, tools.calls) == ("refused", [])


@pytest.mark.parametrize("effect", ["external", None])
def test_each_external_or_unclassified_call_asks_with_a_fresh_key(kata, bookings, effect):
    routine, asked = bookings(effect), []
    for _ in range(2):
        run = kata.run(routine, TRAVELLER, dispatch=Tools(trips(9)), confirm=lambda q: not asked.append(q))
        assert run.status == "completed"
    assert len({question.key for question in asked}) == 4
    assert "BK00900" in asked[0]


@pytest.mark.parametrize("confirm", [None, lambda _: False, lambda _: "no", lambda _: 1 / 0])
def test_without_a_yes_the_run_stops_before_the_step(kata, bookings, confirm):
    tools = Tools(trips(9))
    run = kata.run(bookings("external"), TRAVELLER, dispatch=tools, confirm=confirm)
    assert (run.status, tools.names) == ("refused", ["find_traveller", "get_traveller"])


@pytest.mark.parametrize(
    ("effect", "items", "made", "status"),
    [
        ("read", 0, 0, "completed"),
        ("read", MAX_ITEMS, MAX_ITEMS, "completed"),
        ("read", MAX_ITEMS + 1, MAX_ITEMS, "stopped"),
        ("write", MAX_ITEMS + 1, 0, "stopped"),
    ],
)
def test_a_loop_is_capped(kata, bookings, effect, items, made, status):
    tools = Tools(trips(9, bookings=items))
    assert kata.run(bookings(effect), TRAVELLER, dispatch=tools).status == status
    assert tools.names.count("get_booking") == made


@pytest.mark.parametrize(("effect", "made"), [("read", 2), ("write", 0), ("external", 0), (None, 0)])
def test_only_a_read_skips_a_repeated_item(kata, bookings, effect, made):
    tools = Tools(trips(9), get_traveller={"bookings": ["BK00900", "BK00901", "BK00900"]})
    run = kata.run(bookings(effect), TRAVELLER, dispatch=tools, confirm=lambda _: True)
    assert (run.status, tools.names.count("get_booking")) == ("completed" if made else "stopped", made)
    assert made or "the same call" in run.message


@pytest.mark.parametrize(("effect", "examples"), [("read", 8), ("write", 7)])
def test_a_run_that_skipped_a_repeat_is_an_example_only_of_a_read(kata, learn, effect, examples):
    kata.declare("get_booking", effect=effect)
    turns = [trips(number, bookings=2 + number % 2) for number in range(8)]
    turns[0][1][2]["bookings"] *= 2
    [found] = learn(turns)
    assert (found.tools[-1], found.evidence.examples, found.evidence.began) == ("get_booking", examples, 8)


@pytest.mark.parametrize("name", ["a b.py", "it's.py", "$(touch made)", "x; touch made", "`touch made`", "*"])
def test_a_path_from_a_result_stays_one_word_in_a_real_shell(kata, approved, tmp_path, name):
    (folder := tmp_path / "project").mkdir()
    (folder / name).write_text("one\ntwo\n")
    tools = Tools([], search_files=search_result(name), read_file="", terminal="")
    assert kata.run("triage", ZED, dispatch=tools).status == "completed"
    output = subprocess.check_output(tools.calls[2][1]["command"], shell=True, cwd=folder, text=True)
    assert output.split(maxsplit=1) == ["2", f"{name}\n"]
    assert [path.name for path in folder.iterdir()] == [name]


@pytest.mark.parametrize("name", ["--files0-from=list", "a\nb", "", 7])
def test_a_value_that_is_no_safe_word_stops_the_run(kata, approved, name):
    tools = Tools([], search_files=search_result(name), read_file="")
    assert kata.run("triage", ZED, dispatch=tools).status == "stopped"
    assert "terminal" not in tools.names


@pytest.mark.parametrize(
    "decision",
    [("rehearsal_propose", {}, "ok"), ("terminal", {"command": "rehearsal apply latest"}, {"exit_code": 0})],
)
def test_no_routine_is_proposed_that_decides_anything(learn, decision):
    [found] = learn([*triage(owner)[:2], decision] for owner in OWNERS)
    assert found.tools == ["search_files", "read_file"]


def test_failures_in_a_row_suspend_a_routine(kata, approved, approve, refused):
    def fail(times):
        for _ in range(times):
            kata.run("triage", ZED, dispatch=lambda *_: "Error: broken")

    fail(MAX_FAILURES - 1)
    kata.run("triage", ZED, dispatch=Tools(triage("zed")))
    fail(MAX_FAILURES)
    with refused("routine_suspended"):
        fail(1)
    assert approve(approved).status == "approved"


def test_a_stored_trace_is_masked_and_the_returned_one_is_not(kata, home, approved):
    run = kata.run("triage", ZED, dispatch=Tools(triage("zed"), read_file="API_KEY=swordfish"))
    assert "swordfish" in run.for_model()
    assert "swordfish" not in on_disk(home)


def test_a_trace_keeps_no_payload_of_an_excluded_tool(kata, home, approved):
    kata.exclude("read_file")
    kata.run("triage", ZED, dispatch=Tools(triage("zed"), read_file="the diary"))
    assert "the diary" not in on_disk(home)


def test_savings_count_completed_runs_at_the_recorded_cost(kata, approve):
    kata.enable()
    for owner in OWNERS:
        record(kata, owner, triage(owner), seconds=1.5, tokens=1000)
    routine = approve(*kata.discover())
    assert kata.savings().runs == 0
    for hits in (2, 0, 2):
        kata.run(routine.id, ZED, dispatch=Tools(triage("zed", hits=hits)))
    total = kata.savings()
    assert (total.runs, total.completed) == (3, 2)
    assert total.saved.model_dump() == {"calls": 4, "requests": 4, "tokens": 4000, "seconds": 6.0}


def test_tokens_and_time_are_not_guessed_for_an_imported_history(kata, approved):
    saved = kata.run("triage", ZED, dispatch=Tools(triage("zed"))).saved
    assert (saved.requests, saved.tokens, saved.seconds) == (2, None, None)
