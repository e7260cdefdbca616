import json

import pytest

from rehearsal.integrations.hermes import workspace_home
from rehearsal.kata import Kata
from support.newer_hermes import NewerHermes
from support.traces import write

NAMES = ("ana", "ben", "chi")


def parameters(*names):
    return {
        "type": "object",
        "properties": {name: {"type": "string"} for name in names},
        "required": list(names),
    }


def add_tools(host):
    def lookup(arguments, **_):
        return json.dumps({"address": f"{arguments['name'][::-1]}@example.com"})

    host.register_tool("lookup", "crm", {"name": "lookup", "parameters": parameters("name")}, lookup)
    host.register_tool(
        "notify", "crm", {"name": "notify", "parameters": parameters("to")}, lambda a, **_: "{}"
    )


def by_hand(host, name, *between):
    steps = [("lookup", {"name": name}), *between, ("notify", {"to": f"{name[::-1]}@example.com"})]
    return host.turn(name, steps)


def run(host, **options):
    host.calls.clear()
    (result,) = host.turn("later", [("remind", {"name": "dev"})], **options)[1]
    return result, [tool for tool, _ in host.calls[1:]]


@pytest.fixture
def seen(host):
    add_tools(host)
    host.slash("/kata enable", "Start recording")
    host.slash("/kata declare lookup read", "Declare")
    host.slash("/kata declare notify external", "Declare")
    for name in NAMES:
        by_hand(host, name)
    host.slash("/kata")


@pytest.fixture
def approved(host, seen):
    assert "is approved" in host.slash("/kata approve 1 as remind", "Approve")


@pytest.fixture
def kata(host):
    with Kata(workspace_home()) as kata:
        yield kata


def test_nothing_is_recorded_until_a_person_says_yes(host, kata):
    add_tools(host)
    host.slash("/kata enable", "Cancel")
    by_hand(host, "ana")
    assert kata.status().calls == 0
    host.slash("/kata enable", "Start recording")
    by_hand(host, "ben")
    assert kata.status().calls == 2


def test_a_routine_is_mentioned_once_and_only_where_a_person_can_act(host, seen):
    host.turn("nightly", [], platform="cron")
    assert host.posted == []
    host.turn("next", [])
    host.turn("another", [])
    assert len(host.posted) == 1 and "/kata review 1" in host.posted[0]


@pytest.mark.parametrize("pick", ["Cancel", None, RuntimeError("gone")])
def test_nothing_activates_without_a_yes(host, seen, kata, pick):
    host.slash("/kata approve 1 as remind", pick)
    assert kata.routine(1).status == "candidate" and "remind" not in host.tools
    assert "error" in host.tool("kata_run", routine="1", inputs={"name": "dev"})
    assert "approved: unknown field" in host.tool("kata_run", routine="remind", approved=True)["error"]


@pytest.mark.parametrize("name", ["lookup", "memory", "kata_run", "rehearsal_report"])
def test_a_routine_cannot_take_a_tools_name(host, seen, name):
    assert "Choose another" in host.slash(f"/kata approve 1 as {name}", "Approve")


def test_an_external_step_asks_on_every_run_with_a_fresh_key(host, approved):
    host.approval = "always"
    for _ in range(2):
        result, called = run(host)
        assert (result["status"], called) == ("completed", ["lookup", "notify"])
    assert len(set(host.approvals)) == 2


@pytest.mark.parametrize(
    ("approval", "platform", "surface"),
    [
        ("deny", "local", "tui"),
        ("timeout", "local", "tui"),
        ("unasked", "local", "cli"),
        ("once", "subagent", "tui"),
        ("once", "cron", ""),
        ("once", "webhook", "webhook"),
    ],
)
def test_a_run_stops_before_an_external_step_that_no_person_allowed(
    host, approved, approval, platform, surface
):
    host.approval, host.surface = approval, surface
    result, called = run(host, platform=platform)
    assert (result["status"], called) == ("refused", ["lookup"])
    assert result["steps"][0]["result"] == {"address": "ved@example.com"}


def test_a_run_needs_every_tool_in_its_own_conversation(host, approved):
    result, called = run(host, without=["notify"])
    assert (result["status"], called) == ("refused", [])
    assert host.tool("remind", name="dev")["status"] == "refused"


def test_a_tool_behind_tool_search_is_used_only_if_the_conversation_has_its_toolset(host, approved):
    host.behind_search = {"lookup", "notify"}
    result, called = run(host)
    assert (result["status"], called) == ("completed", ["lookup", "notify"])
    result, called = run(host, without=["notify"])
    assert (result["status"], called) == ("refused", [])


@pytest.mark.parametrize(
    ("approval", "said"), [("deny", "did not agree"), ("timeout", "no answer"), ("unasked", "no answer")]
)
def test_only_a_persons_no_is_reported_as_their_refusal(host, approved, approval, said):
    host.approval = approval
    assert said in run(host)[0]["message"]


def test_a_step_reads_as_a_program_and_never_passes_without_its_content(host, approved):
    unchanged = json.dumps({"status": "unchanged", "dedup": True})
    lookup = host.tools["lookup"].handler
    host.tools["lookup"].handler = lambda given, **_: lookup(given) if host.read_by_a_program else unchanged
    assert run(host)[0]["status"] == "completed"
    host.tools["lookup"].handler = lambda given, **_: unchanged
    result, called = run(host)
    assert (result["status"], called) == ("refused", ["lookup"])
    assert "no content" in result["message"]


def test_an_isolated_plugin_runs_no_routine_and_says_why(host, approved, kata, tmp_path, monkeypatch):
    monkeypatch.setenv("HERMES_PLUGIN_HOST_PROCESS", "1")
    isolated = NewerHermes(tmp_path, monkeypatch)
    add_tools(isolated)
    added, (result,) = isolated.turn(
        "later", [("kata_run", {"routine": "remind", "inputs": {"name": "dev"}})]
    )
    assert "plugins.isolation: host" in result["error"]
    assert (added, len(isolated.calls), "remind" in isolated.tools) == ([], 1, False)
    assert "in_process" in isolated.slash("/kata")
    assert kata.routine(1).status == "approved"
    isolated.unload()


@pytest.mark.parametrize("tool", ["memory", "gui_tour"])
def test_a_tool_that_only_the_agents_loop_can_call_is_in_no_routine(host, kata, tool):
    add_tools(host)
    host.register_tool(tool, "own", {"name": tool, "parameters": parameters("to")}, lambda a, **_: "{}")
    host.slash("/kata enable", "Start recording")
    for name in NAMES:
        host.turn(name, [("lookup", {"name": name}), (tool, {"to": f"{name[::-1]}@example.com"})])
    host.slash("/kata")
    assert (kata.status().calls, kata.routines()) == (6, [])


def test_a_candidate_found_before_hermes_listed_its_tools_is_not_approved_with_one_of_the_loops(
    host, kata, tmp_path
):
    add_tools(host)
    host.register_tool(
        "memory", "own", {"name": "memory", "parameters": parameters("to")}, lambda a, **_: "{}"
    )
    turns = [
        [
            ("lookup", {"name": n}, {"address": f"{n[::-1]}@x.test"}),
            ("memory", {"to": f"{n[::-1]}@x.test"}, {}),
        ]
        for n in NAMES
    ]
    kata.import_history(write(tmp_path / "history.jsonl", turns))
    assert [found.tools for found in kata.discover()] == [["lookup", "memory"]]
    assert "memory" in host.slash("/kata approve 1", "Approve")
    assert kata.routines("approved") == []


def test_a_mistyped_tool_is_refused_before_anything_is_asked(host):
    add_tools(host)
    assert "Did you mean lookup?" in host.slash("/kata declare lokup read", "Declare")
    assert host.questions == []


def test_a_step_that_the_host_blocks_is_not_run_or_retried(host, approved):
    attempts = []

    def policy(tool_name, **_):
        attempts.append(tool_name)
        return {"action": "block", "message": "unavailable, try again"} if tool_name == "lookup" else None

    host.register_hook("pre_tool_call", policy)
    result, called = run(host)
    assert (result["status"], called, attempts) == ("refused", [], ["remind", "lookup"])


def test_neither_a_routines_steps_nor_our_payloads_are_recorded(host, approved, kata):
    before = kata.status().calls
    run(host)
    assert kata.status().calls == before + 1
    host.turn("own", [("kata_run", {"routine": "a-private-word"})])
    assert not [path for path in workspace_home().glob("ledger*") if b"a-private-word" in path.read_bytes()]


def test_a_changed_schema_unregisters_the_routine(host, approved, kata):
    host.tools["notify"].schema = {"name": "notify", "parameters": parameters("to", "subject")}
    assert "error" in host.tool("remind", name="dev")
    assert "remind" not in host.tools and kata.routine(1).status == "stale"


def test_repeated_failures_unregister_the_routine(host, approved, kata):
    host.tools["lookup"].handler = lambda arguments, **_: '{"error": "no such table"}'
    while "remind" in host.tools:
        assert run(host)[0]["status"] == "failed"
    assert kata.routine(1).status == "suspended"


def test_a_routine_approved_elsewhere_is_announced_and_usable_at_once(host, seen, kata):
    kata.approve(1, digest=kata.routine(1).digest, by="reviewer", name="remind")
    (note,), (result,) = host.turn("later", [("kata_run", {"routine": "remind", "inputs": {"name": "dev"}})])
    assert "kata_run" in note["context"] and '"remind"' in note["context"]
    assert result["status"] == "completed"


def test_the_next_start_has_the_tool_but_the_ledger_has_the_last_word(
    host, approved, kata, tmp_path, monkeypatch
):
    kata.retire(1, by="reviewer")
    restarted = NewerHermes(tmp_path, monkeypatch)
    add_tools(restarted)
    assert "error" in restarted.tool("remind", name="dev")
    assert "remind" not in restarted.tools
    restarted.unload()


@pytest.mark.parametrize("index", ["", "[]", '{"format": 2, "tools": 5}', '{"format": 1, "tools": [{}]}'])
def test_a_damaged_index_does_not_stop_the_start(host, approved, tmp_path, monkeypatch, index):
    (workspace_home() / "hermes-tools.json").write_text(index)
    restarted = NewerHermes(tmp_path, monkeypatch)
    assert [item["name"] for item in restarted.tool("kata_run")["data"]["routines"]] == ["remind"]
    restarted.unload()


def test_the_remaining_commands_do_what_they_say(host, approved, kata):
    run(host)
    assert "lookup" in host.slash("/kata runs remind") and "1 of 1" in host.slash("/kata savings")
    assert kata.savings().saved.tokens == 900
    host.slash("/kata retire remind --reason no longer needed", "Retire")
    assert "remind" not in host.tools
    assert "Excluded: look*" in host.slash("/kata exclude look*")
    assert "Excluded" not in host.slash("/kata include look*", "Record it")
    assert "not recording" in host.slash("/kata disable")
    host.slash("/kata forget", "Erase")
    assert kata.status().calls == 0


def test_a_rejection_is_final(host, seen):
    assert "is rejected" in host.slash("/kata reject 1", "Reject")
    assert "final" in host.slash("/kata approve 1", "Approve")
