import json
import sqlite3
import threading
from contextlib import closing

import pytest

from rehearsal.kata import Kata
from rehearsal.kata.lifecycle.accounts import MIN_RUNS
from rehearsal.kata.models import StepBlocked
from support.traces import OWNERS, Tools, on_disk, text, triage, trips, write

LATER = ["get_traveller", "get_booking", "get_booking"]


@pytest.fixture
def declared(kata):
    for tool in ("find_traveller", "get_traveller", "get_booking"):
        kata.declare(tool, effect="read")


@pytest.fixture
def routine(declared, learn, approve):
    [found] = learn(trips(number, bookings=2 + number % 2) for number in range(4))
    return approve(found, read_ahead=True)


def tell(kata, call, turn=(), conversation="c", **options):
    """Report one call of the agent's, and return the tools of the steps that come back."""
    options.setdefault("dispatch", Tools(turn))
    return [step.tool for step in kata.read_ahead(conversation, *call, **options)]


# Approval


def test_an_approval_as_a_tool_does_not_allow_reading_ahead(kata, approve, approved):
    turn = triage("zed")
    assert approved.pays_ahead and tell(kata, turn[0], turn) == []
    assert approve(approved, read_ahead=True).digest == approved.digest
    assert tell(kata, turn[0], turn) == ["read_file", "terminal"]


def test_read_ahead_can_be_turned_off_with_no_history_left(kata, approve, routine):
    kata.forget()
    assert approve(routine).status == "approved"
    assert tell(kata, trips(9)[0], trips(9)) == []


def test_a_model_cannot_approve_it(home, candidate, refused):
    with Kata(home, face="tool") as model, refused("person_required"):
        model.approve(candidate.id, digest=candidate.digest, by="model", read_ahead=True)


def test_it_is_refused_unless_every_later_step_reads(learn, approve, refused):
    [found] = learn(map(trips, range(3)))
    assert not found.pays_ahead
    with refused("not_read_only"):
        approve(found, read_ahead=True)


@pytest.mark.parametrize(("folder", "pays"), [("/repo", True), ("/elsewhere", False)])
def test_it_may_not_move_the_agents_shell(learn, folder, pays):
    def turn(owner):
        return [
            ("terminal", {"command": f"cd /repo && grep -rl {owner} src"}, {"output": f"src/{owner}.py"}),
            ("terminal", {"command": f"cd {folder} && cat src/{owner}.py"}, {"output": "text"}),
        ]

    [found] = learn(map(turn, OWNERS))
    assert (found.effect, found.pays_ahead) == ("read", pays)


def test_it_is_refused_where_the_replay_loses_tokens(learn, approve, refused):
    def long_read(owner):
        search, (tool, arguments, _), _ = triage(owner)
        return [search, (tool, arguments, {"content": "word " * 4000})]

    [found] = learn([*map(long_read, OWNERS), *(triage(f"x{letter}")[:1] for letter in "abcdefghij")])
    assert found.ahead.requests_saved == 3 and not found.pays_ahead
    with refused("does_not_pay"):
        approve(found, read_ahead=True)


@pytest.mark.parametrize(
    "end", [lambda k: k.retire(1, by="x"), lambda k: k.declare("get_booking", effect="write")]
)
def test_a_retired_or_stale_routine_reads_nothing(kata, routine, end):
    end(kata)
    assert tell(kata, trips(9)[0], trips(9)) == []


def test_a_routine_that_was_altered_in_the_ledger_reads_nothing(kata, home, routine):
    with closing(sqlite3.connect(home / "ledger.sqlite")) as ledger, ledger:
        ledger.execute("UPDATE kata_routines SET body = replace(body, '\"bookings\"', '\"others\"')")
    assert tell(kata, trips(9)[0], trips(9)) == []


# Running


def test_the_later_steps_run_and_never_the_first(kata, routine):
    turn = trips(9)
    steps = kata.read_ahead("c", *turn[0], dispatch=(tools := Tools(turn)))
    assert [(s.tool, s.arguments, s.result) for s in steps] == [(t, a, text(r)) for t, a, r in turn[1:]]
    assert tools.names == LATER and kata.runs()[0].ahead


def test_the_routine_that_saves_most_is_the_one_that_runs(kata, declared, learn, approve):
    found = learn([*(trips(n, bookings=3) for n in range(6)), *(trips(n)[:2] for n in range(10, 14))])
    for routine in sorted(found, key=lambda routine: len(routine.steps)):
        approve(routine, read_ahead=True)
    assert len(found) > 1 and tell(kata, trips(99)[0], trips(99)) == LATER


def test_nothing_runs_after_a_call_that_failed_or_fits_nothing(kata, routine):
    tool, arguments, result = trips(9)[0]
    tools = Tools(trips(9))
    tell(kata, (tool, arguments, "Error: no such traveller"), dispatch=tools)
    tell(kata, (tool, arguments, result), dispatch=tools, failed=True)
    tell(kata, (tool, {"phone": "1"}, result), dispatch=tools)
    tell(kata, (tool, arguments, result), dispatch=tools, available=["get_traveller"])
    tell(kata, (None, object(), object()), dispatch=tools)
    assert tools.calls == []


@pytest.mark.parametrize("fault", [RuntimeError("busy"), StepBlocked("no"), TimeoutError(), "Error: gone"])
def test_a_read_that_fails_is_left_out_and_not_tried_again(kata, routine, fault):
    tools = Tools(trips(9), get_booking=fault)
    assert tell(kata, trips(9)[0], dispatch=tools) == ["get_traveller"]
    assert tell(kata, trips(9)[0], dispatch=tools) == []
    assert tools.names == ["get_traveller", "get_booking"]


def test_a_read_that_hangs_is_given_up(kata, routine):
    released, tools = threading.Event(), Tools(trips(9))

    def dispatch(tool, arguments):
        if tool == "get_booking":
            released.wait(60)
        return tools(tool, arguments)

    assert tell(kata, trips(9)[0], dispatch=dispatch, timeout=1) == ["get_traveller"]
    assert kata.runs()[0].status == "unknown"
    released.set()


def test_a_result_that_does_not_fit_is_left_out_whole_and_ends_the_run(kata, routine):
    tools = Tools(trips(9, bookings=5), get_booking="x" * 20_000)
    steps = kata.read_ahead("c", *trips(9)[0], dispatch=tools)
    assert [len(step.result) for step in steps[1:]] == [20_000]
    assert (tools.names, kata.runs()[0].status) == (LATER, "stopped")


def test_nothing_is_fetched_twice_between_writes(kata, routine):
    turn = trips(9)
    tell(kata, turn[1])
    tell(kata, turn[2])
    assert tell(kata, turn[0], turn) == ["get_booking"]
    tell(kata, ("terminal", {"command": "ls src"}, "a"))
    assert tell(kata, turn[0], turn) == []
    assert tell(kata, turn[0], turn, conversation="other") == LATER
    for write_call in (("cancel", {}, "Error: half done"), ("terminal", {"command": "rm a"}, "")):
        tell(kata, write_call)
        assert tell(kata, turn[0], turn) == LATER


def test_a_busy_ledger_delays_only_the_record(kata, home, routine):
    with closing(sqlite3.connect(home / "ledger.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert tell(kata, trips(9)[0], trips(9)) == LATER
    assert kata.savings().read_ahead.reads == 3


# Learning


def test_its_own_reads_are_neither_recorded_nor_read_ahead_of(kata, routine):
    kata.enable()
    before, tools = kata.status().calls, Tools(trips(9))

    def dispatch_with_the_hosts_hooks(tool, arguments):
        result = tools(tool, arguments)
        kata.record_call(
            conversation="c", turn="1", request="1", tool=tool, arguments=arguments, result=result
        )
        kata.read_ahead("c", tool, arguments, result, dispatch=tools)
        return result

    assert tell(kata, trips(9)[0], dispatch=dispatch_with_the_hosts_hooks) == LATER
    assert (kata.status().calls, kata.savings().read_ahead.asked_again) == (before, 0)


def test_an_import_drops_what_was_appended(kata, home, tmp_path):
    call = "find_traveller", {}, "user_1\n\n[Kata read ahead] the appended part"
    kata.import_history(write(tmp_path / "history.jsonl", [[call]]))
    assert "user_1" in on_disk(home) and "the appended part" not in on_disk(home)


def test_the_calls_that_it_saves_do_not_count_against_it(kata, learn, routine):
    learn(trips(number)[:1] for number in range(100, 160))
    assert kata.routine(routine.id).ahead == routine.ahead


def test_a_stored_run_is_masked(kata, home, routine):
    tools = Tools(trips(9), get_booking=json.dumps({"password": "hunter2-hunter2"}))
    assert "hunter2" in kata.read_ahead("c", *trips(9)[0], dispatch=tools)[1].result
    assert "hunter2" not in on_disk(home)


# Measuring


def test_reads_that_are_not_asked_for_again_save_what_they_did_in_the_replay(kata, routine):
    for number in range(20, 20 + MIN_RUNS):
        tell(kata, trips(number)[0], trips(number), conversation=str(number))
    savings = kata.savings()
    assert savings.saved.calls == savings.saved.requests == savings.read_ahead.requests == 3 * MIN_RUNS
    assert savings.saved.tokens > 3 * MIN_RUNS * 3900 and kata.routine(1).status == "approved"


def test_a_routine_whose_reads_are_all_asked_for_again_is_suspended(kata, approve, routine):
    for number in range(20, 21 + MIN_RUNS):
        for call in trips(number):
            tell(kata, call, trips(number), conversation=str(number))
    ahead, now = kata.savings().read_ahead, kata.routine(1)
    assert (ahead.asked_again, ahead.requests) == (ahead.reads, 0) and ahead.tokens < 0
    assert now.status == "suspended" and "asked again" in now.note
    assert tell(kata, trips(99)[0], trips(99)) == []

    approve(now, read_ahead=True)
    assert tell(kata, trips(99)[0], trips(99)) == LATER and kata.routine(1).status == "approved"


def refund(number):
    """A booking is read for its ticket's number, which the refund then passes on."""
    code, ticket = f"BK{number:05}", f"T{number:05}"
    return [
        ("find_traveller", {"email": f"t{number}@example.com"}, {"booking": code}),
        ("get_booking", {"code": code}, {"ticket": ticket, "notes": "word " * 1000}),
        ("refund", {"ticket": ticket, "reference": f"R{number:05}"}, "ok"),
    ]


def test_uses_are_counted_and_a_routine_is_suspended_when_they_stop(kata, declared, learn, approve):
    [found] = learn(map(refund, range(4)))
    approve(found, read_ahead=True)
    for number in range(10, 13):
        first, _, last = refund(number)
        tell(kata, first, refund(number), conversation=str(number))
        tell(kata, last, conversation=str(number))
    ahead = kata.savings().read_ahead
    assert (ahead.reads, ahead.used, ahead.requests) == (3, 3, 3) and ahead.tokens > 0

    for number in range(20, 120):
        tell(kata, refund(number)[0], refund(number), conversation=str(number))
    assert kata.routine(1).status == "suspended" and kata.savings().read_ahead.tokens < 0
