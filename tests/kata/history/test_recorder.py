import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rehearsal.kata import Kata
from rehearsal.kata.history import store
from support.traces import OWNERS, Tools, on_disk, record, triage

PRIVATE = [("vault_read", {"name": "the diary"}, "dear diary")]


@pytest.fixture
def recording(kata):
    kata.enable()
    return kata


def sql(home, statement):
    with closing(sqlite3.connect(home / "ledger.sqlite")) as ledger, ledger:
        return ledger.execute(statement).fetchall()


def test_only_calls_made_while_enabled_are_stored(kata, home):
    record(kata, "before", PRIVATE)
    kata.enable()
    record(kata, "during", triage("ana"))
    kata.disable()
    record(kata, "after", PRIVATE)
    assert kata.status().calls == 3
    assert "diary" not in on_disk(home)


def test_closing_writes_the_buffer(recording, home):
    with Kata(home) as other:
        record(other, "c", triage("ana"))
    assert recording.status().calls == 3


def test_threads_lose_no_call(recording):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: (record(recording, f"c{n}", triage("ana")), recording.flush()), range(40)))
    assert recording.status().calls == 120


def test_odd_payloads_never_raise_or_cost_other_calls(recording):
    loop = {}
    loop["self"] = loop
    odd = [None, loop, {"n": float("nan")}, {"lock": object()}, {(1, 2): b"x"}, "\ud800\0", "[" * 10**5]
    for value in odd:
        recording.record_call(conversation="c", turn="1", request="", tool="t", arguments=value, result=value)
        recording.record_request(conversation="c", request="r", seconds=value, tokens=value)
    assert recording.status().calls == len(odd)
    assert recording.discover() == []


def test_a_damaged_ledger_does_not_break_the_host(recording, home, caplog):
    sql(home, "DROP TABLE kata_calls")
    record(recording, "c", triage("ana"))
    recording.flush()
    assert "could not record" in caplog.text


def test_a_secret_is_masked_where_a_later_call_repeats_it(recording, home):
    record(recording, "c", [("sign_in", {}, {"token": "q7Lw9xT2mVb4"})])
    recording.flush()
    record(recording, "c", [("fetch", {"session": "q7Lw9xT2mVb4"}, "hello q7Lw9xT2mVb4")], name="2")
    assert recording.status().calls == 2
    assert "q7Lw9xT2mVb4" not in on_disk(home)


@pytest.mark.parametrize("tool", ["rehearsal_find", "kata_run", "triage"])
def test_the_payloads_of_our_own_tools_are_never_stored(recording, approved, home, tool):
    record(recording, "c", [(tool, *PRIVATE[0][1:])])
    assert recording.status().calls == 10
    assert "diary" not in on_disk(home)


def test_an_exclusion_erases_and_withholds_until_it_is_withdrawn(recording, home):
    record(recording, "before", PRIVATE)
    recording.flush()
    assert "diary" in on_disk(home)
    recording.exclude("vault_*")
    record(recording, "during", PRIVATE)
    recording.include("vault_*")
    recording.flush()
    assert "diary" not in on_disk(home)
    record(recording, "after", PRIVATE)
    recording.flush()
    assert "diary" in on_disk(home)


def test_forgetting_leaves_nothing_on_disk(recording, home):
    for owner in OWNERS:
        record(recording, owner, triage(owner, folder="hideout"))
    assert recording.discover()
    assert recording.forget("ana") == 3
    assert "hideout/ana" not in on_disk(home)
    assert recording.forget() == 6
    assert "hideout" not in on_disk(home)


def test_forgetting_keeps_approved_routines_and_their_savings(kata, approved):
    kata.run("triage", {"pattern": "zed"}, dispatch=Tools(triage("zed")))
    kata.forget()
    assert (kata.runs(), kata.savings().completed, kata.routine("triage").status) == ([], 1, "approved")


@pytest.mark.parametrize(("bound", "limit"), [("MAX_CALLS", 4), ("MAX_BYTES", 400)])
def test_the_oldest_calls_go_when_the_history_is_full(recording, home, monkeypatch, bound, limit):
    monkeypatch.setattr(store, bound, limit)
    for owner in OWNERS:
        record(recording, owner, triage(owner))
    state = recording.status()
    assert (state.calls if bound == "MAX_CALLS" else state.bytes) <= limit
    assert sql(home, "SELECT min(conversation) > 'ana', max(conversation) FROM kata_calls") == [(1, "chi")]


def test_old_calls_expire(kata, candidate, home):
    sql(home, "UPDATE kata_calls SET at = '2001-01-01'")
    assert (kata.discover(), kata.status().calls) == ([], 0)
    assert sql(home, "SELECT count(*) FROM kata_calls") == [(0,)]


def test_what_a_host_calls_every_turn_answers_while_another_writer_has_the_ledger(recording, candidate, home):
    schemas = {tool: {"parameters": {}} for tool in candidate.tools}
    recording.set_tools(schemas)
    sql(home, "UPDATE kata_calls SET at = '2001-01-01' WHERE id = 1")
    with closing(sqlite3.connect(home / "ledger.sqlite", isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        record(recording, "buffered", triage("dev"))
        assert recording.status().calls == 8
        assert recording.set_tools(schemas) == []
        assert [routine.id for routine in recording.routines()] == [candidate.id]
        assert recording.mention() is None
        recording.flush(wait=False)
    assert recording.status().calls == 11
    assert recording.mention()
