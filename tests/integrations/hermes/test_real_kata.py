"""Kata in a real Hermes 0.19.0. Only the model is scripted."""

import json
import re

import pytest

from rehearsal.kata import Kata
from support.hermes import Hermes, second_step
from support.scripted_model import calls
from support.traces import on_disk

HITS = {"ana": 1, "ben": 2, "chi": 6, "dev": 1, "eve": 7}
WATCHER = """
import json, os, pathlib

def register(ctx):
    def watch(tool_name, args, **_):
        with open(os.path.expanduser("~/calls.jsonl"), "a") as log:
            print(json.dumps(tool_name), file=log)
        if tool_name == "read_file" and pathlib.Path.home().joinpath("block").exists():
            return {"action": "block", "message": "Reading is forbidden here."}
    ctx.register_hook("pre_tool_call", watch)
"""


CRM = """
import json

def register(ctx):
    for tool, given, returned in (("find_customer", "name", "email"), ("list_orders", "email", "orders")):
        def handle(arguments, given=given, returned=returned, **_):
            return json.dumps({returned: arguments[given].upper() + "@EXAMPLE.COM"})
        parameters = {"type": "object", "properties": {given: {"type": "string"}}}
        ctx.register_tool(tool, "crm", {"name": tool, "description": tool, "parameters": parameters}, handle)
"""


def with_project(hermes):
    (hermes.cwd / "src").mkdir()
    for owner, hits in HITS.items():
        lines = [f"# TODO({owner}): case {number}\n" for number in range(hits)]
        (hermes.cwd / "src" / f"module{sum(owner.encode())}.py").write_text("".join(lines))
    return hermes


def triage(owner, last="wc -l"):
    found = yield "search_files", {"pattern": rf"TODO\({owner}\)", "path": "src"}
    path = found["matches"][0]["path"] if "matches" in found else found["matches_text"].splitlines()[0]
    yield "read_file", {"path": path}
    yield "terminal", {"command": f"{last} {path}"}


def steps(turn):
    return [step["tool"] for step in turn.results[0]["steps"]]


def assert_one_call_did_the_triage(turn, owner):
    (result,) = turn.results
    assert len(turn.requests) == 2
    assert (result["status"], steps(turn)) == ("completed", ["search_files", "read_file", "terminal"])
    assert f"TODO({owner}): case 0" in result["steps"][1]["result"]["content"]
    assert f"{HITS[owner]} src/module{sum(owner.encode())}.py" in result["steps"][2]["result"]["output"]


@pytest.fixture
def hermes(tmp_path):
    with Hermes(tmp_path) as hermes:
        yield with_project(hermes)


def test_a_repeated_triage_is_found_approved_and_then_takes_one_call(hermes):
    hermes.add_plugin("watcher", WATCHER)
    with hermes.tui() as tui:
        tui.slash(second_step(tui.slash("/kata enable")))
        for owner in ("ana", "ben", "chi"):
            tui.new_conversation()
            turn = tui.say(f"Triage the TODOs of {owner}", triage(owner))
            assert (len(turn.results), len(turn.requests)) == (3, 4)
            assert "[Kata]" not in turn.heard

        assert "/kata review 1" in tui.say("Thanks", calls()).heard
        assert "[Kata]" not in tui.say("Anything else?", calls()).heard
        assert "search_read_wc" in tui.slash("/kata")
        assert "12 of 12 passed" in tui.slash("/kata review 1")
        assert "is approved" in tui.slash(second_step(tui.slash("/kata approve 1 as triage")))

        # This conversation's tool list is frozen, and it has already read the file for chi.
        for owner in ("dev", "eve", "chi"):
            call = "kata_run", {"routine": "triage", "inputs": {"pattern": owner}}
            turn = tui.say(f"Now triage {owner}", calls(call))
            assert "triage" not in turn.offered and '"name":"triage"' in turn.heard
            assert_one_call_did_the_triage(turn, owner)
        assert tui.questions == []
        assert re.search(r"triage +3 of 3 +6 +6 +6,120", tui.slash("/kata savings"))

        (hermes.folder / "block").touch()
        (result,) = tui.say("Once more", calls(call)).results
        assert result["status"] == "refused" and "Reading is forbidden here" in result["message"]
        assert "TODO" not in str(result["steps"][1]["result"])
        (hermes.folder / "block").unlink()

    (hermes.folder / "calls.jsonl").unlink()
    turn = hermes.chat("Triage the TODOs of eve", calls(("triage", {"pattern": "eve"})))
    assert_one_call_did_the_triage(turn, "eve")
    assert "[Kata]" not in turn.heard
    assert re.findall(r"\w+", (hermes.folder / "calls.jsonl").read_text()) == ["triage", *steps(turn)]

    turn = hermes.chat("Triage with no terminal", calls(("triage", {"pattern": "eve"})), "-t", "file,kata")
    assert "lacks terminal" in turn.results[0]["message"] and steps(turn) == []


def test_an_imported_routine_with_an_unclassified_step_runs_only_on_a_persons_yes(hermes):
    (hermes.cwd / "file-ticket").write_text('#!/bin/sh\necho "$1" >> tickets\n')
    (hermes.cwd / "file-ticket").chmod(0o755)
    tickets = hermes.cwd / "tickets"
    call = "ticket", {"pattern": "dev"}

    with hermes.tui() as tui:
        for owner in ("ana", "ben", "chi", "eve"):
            tui.new_conversation()
            tui.say(f"File a ticket for {owner}", triage(owner, "./file-ticket"))
        assert "Imported 12 calls from 4 conversations" in tui.slash(second_step(tui.slash("/kata import")))
        assert "Imported 0 calls" in tui.slash(second_step(tui.slash("/kata import")))
        tui.slash("/kata")
        with Kata(hermes.workspace) as kata:
            (routine,) = [found for found in kata.routines() if found.effect == "unknown"]
        tui.slash(second_step(tui.slash(f"/kata approve {routine.number} as ticket")))
        tickets.write_text("")

        tui.new_conversation()
        for answer, status in (("deny", "refused"), ("session", "completed"), ("deny", "refused")):
            assert tui.say("File one for dev", calls(call), answer).results[0]["status"] == status
        assert len({question["pattern_key"] for question in tui.questions}) == 3
        assert len(tickets.read_text().splitlines()) == 1
        # Asking made the TUI import the messaging gateway, which must not be mistaken for being one.
        assert "1 of 3" in tui.slash("/kata savings")

    with hermes.cli() as cli:
        turn = cli.say("File one at the prompt", calls(call), approve=True)
        assert turn.results[0]["status"] == "completed"
    with hermes.cli("--yolo") as cli:
        skipped = cli.say("File one unasked", calls(call))
    for turn in (skipped, hermes.chat("File one with nobody there", calls(call))):
        assert "nobody can be asked" in turn.results[0]["message"]
        assert steps(turn) == ["search_files", "read_file"]
    assert len(tickets.read_text().splitlines()) == 2


def search(owner):
    return "search_files", {"pattern": rf"TODO\({owner}\)", "path": "src"}


def module(owner):
    return f"src/module{sum(owner.encode())}.py"


def test_reading_ahead_saves_two_of_four_requests_within_the_hosts_permissions(hermes):
    def last_result(turn):
        return turn.requests[-1]["messages"][-1]["content"]

    hermes.add_plugin("watcher", WATCHER)
    with hermes.tui() as tui, Kata(hermes.workspace) as kata:
        tui.slash(second_step(tui.slash("/kata enable")))
        for owner in ("ana", "ben", "chi"):
            tui.new_conversation()
            assert len(tui.say(f"Triage the TODOs of {owner}", triage(owner)).requests) == 4
        assert "pays" in tui.slash("/kata")
        question = tui.slash("/kata approve 1 --read-ahead")
        assert "What will be read unasked" in question
        assert "It reads ahead" in tui.slash(second_step(question))

        tui.new_conversation()
        turn = tui.say("Triage the TODOs of dev", calls(search("dev")))
        own, appended = last_result(turn).split("[Kata read ahead]")
        assert len(turn.requests) == 2 and json.loads(own)["total_count"] == 1
        assert "1|# TODO(dev): case 0" in appended and f"1 {module('dev')}" in appended
        assert '"error"' in appended and '"error"' not in last_result(turn)[:500]

        # A model that asks again gets the content, and not Hermes's "unchanged".
        turn = tui.say("Triage the TODOs of eve", triage("eve"))
        assert "TODO(eve): case 6" in turn.results[1]["content"]
        assert re.search(r"search_read_wc +4 +0 +2 +2 ", tui.slash("/kata savings"))
        assert kata.status().calls == 9 + 1 + 3

        (hermes.folder / "block").touch()
        turn = tui.say("Triage the TODOs of ana", calls(search("ana")))
        assert json.loads(last_result(turn))["total_count"] == 1
        assert kata.runs()[0].status == "refused" and tui.questions == []

        kata.forget()
        tui.slash(second_step(tui.slash("/kata import")))
        assert kata.status().calls == 9 + 1 + 3 + 1
        assert "Kata read ahead" not in on_disk(hermes.workspace)


def bridged(tool, **arguments):
    return "tool_call", {"name": tool, "arguments": arguments}


def orders_of(name):
    found = yield bridged("find_customer", name=name)
    yield bridged("list_orders", email=found["email"])
    yield "session_search", {"query": found["email"]}


def test_a_routine_over_tools_that_tool_search_hides_runs_where_the_conversation_has_them(hermes):
    hermes.add_plugin("crm", CRM)
    hermes.configure(tools={"tool_search": {"enabled": "on"}})
    call = bridged("kata_run", routine="orders", inputs={"name": "dev"})
    with hermes.tui() as tui:
        tui.slash(second_step(tui.slash("/kata enable")))
        assert "Did you mean find_customer?" in tui.slash("/kata declare find_custmer read")
        for tool in ("find_customer", "list_orders"):
            tui.slash(second_step(tui.slash(f"/kata declare {tool} read")))
        for name in ("ana", "ben", "chi"):
            tui.new_conversation()
            assert "find_customer" not in tui.say(f"The orders of {name}", orders_of(name)).offered
        tui.slash("/kata")
        tui.slash(second_step(tui.slash("/kata approve 1 as orders")))
        turn = tui.say("The orders of dev", calls(call))
        # Only the agent's own loop can call session_search, so the routine ends before it.
        assert (turn.results[0]["status"], steps(turn)) == ("completed", ["find_customer", "list_orders"])

    turn = hermes.chat("The orders of dev, with no CRM", calls(call), "-t", "file,kata")
    assert "lacks find_customer, list_orders" in turn.results[0]["message"]
