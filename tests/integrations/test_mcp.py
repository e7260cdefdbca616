"""`rehearsal mcp` as a real process, with the SDK's own client."""

import json
import re
import shlex
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from rehearsal import Workspace, agent
from rehearsal.cli import main
from rehearsal.shop import sample

ROOT = Path(__file__).parents[2]


@contextmanager
def connected(folder, *options, env=None, mode="auto"):
    """Start the server as the docs configure it."""
    (configured,) = re.findall(r"```json\n(.*?)```", (ROOT / "docs" / "mcp.md").read_text(), re.DOTALL)
    entry = json.loads(configured)["mcpServers"]["rehearsal"]
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", entry["command"], *entry["args"], *options],
        env={"HOME": str(folder), "PYTHONPATH": str(ROOT), **(env or {})},
        cwd=folder,
    )
    client = Client(stdio_client(server, errlog=sys.__stderr__), mode=mode)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        stages = []

        async def note(step, _total, stage):
            stages.append((step, stage))

        def call(name, **arguments):
            result = portal.call(partial(client.call_tool, name, arguments, progress_callback=note))
            answer = json.loads(result.content[0].text)
            assert result.is_error == ("error" in answer)
            return answer

        yield SimpleNamespace(
            call=call, tools=portal.call(client.list_tools).tools, folder=folder, stages=stages
        )


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with connected(tmp_path_factory.mktemp("mcp"), "--home", "my workspace") as client:
        yield client


def test_the_tools_are_those_of_hermes_and_the_readers_are_marked(client):
    served = [
        {"name": t.name, "description": t.description, "parameters": t.input_schema} for t in client.tools
    ]
    assert served == [schema for schema in agent.schemas() if schema["name"] != "kata_run"]
    readers = [tool.name for tool in client.tools if tool.annotations.read_only_hint]
    assert readers == ["rehearsal_databases", "rehearsal_inspect", "rehearsal_report"]
    assert {tool.annotations.destructive_hint for tool in client.tools} == {False}


def test_the_agent_proposes_and_the_person_finds_the_plan_where_the_result_says(client, capsys):
    shop = client.folder / "shop.sqlite"
    sample.create(shop)
    before = shop.read_bytes()
    with Workspace(client.folder / "my workspace") as workspace:
        workspace.connect("shop", shop)
        assert client.call("rehearsal_inspect", database="shop")["data"]["duplicates"]["total"] == 4
        answer = client.call("rehearsal_propose", database="shop", **sample.WITH_ORDERS)
        assert (answer["data"]["status"], shop.read_bytes()) == ("needs_review", before)

        (review,) = set(re.findall(r"`rehearsal ([^`]* review [^`]*)`", answer["next"]))
        with pytest.raises(SystemExit, match="0"):
            main(shlex.split(review))
        assert "dpark@example.net" in capsys.readouterr().out

        plan = workspace.resolve(
            answer["data"]["plan"], {"3:4": "different"}, by="person", reason="Namesakes"
        )
        workspace.apply(plan.id, digest=plan.digest, by="person")
    assert client.call("rehearsal_report", plan=plan.id)["data"]["receipt"]["by"] == "person"


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("rehearsal_apply", {"plan": "p"}, "Only the user"),
        ("kata_run", {}, "There is no such tool"),
        (
            "rehearsal_propose",
            {"database": "shop", **sample.LAST_PAIR, "approved": True},
            "approved: unknown",
        ),
        ("rehearsal_inspect", {"database": "shop", "limit": "many"}, "limit"),
        ("rehearsal_inspect", {"database": "other.sqlite"}, "No database is connected as"),
        ("rehearsal_report", {"plan": "none"}, "my workspace' plans`"),
    ],
)
def test_a_call_that_cannot_be_served_is_an_error_that_says_why(client, tool, arguments, said):
    assert said in client.call(tool, **arguments)["error"]


def test_an_older_client_is_served_and_a_workspace_in_its_environment_is_named(tmp_path):
    with connected(tmp_path, env={"REHEARSAL_HOME": "elsewhere"}, mode="legacy") as client:
        assert f"`rehearsal --home {tmp_path / 'elsewhere'} list`" in client.call("rehearsal_demo")["next"]


def test_without_the_extra_the_command_names_it(monkeypatch, capsys, tmp_path):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(SystemExit, match="1"):
        main(["mcp", "--home", str(tmp_path)])
    printed = capsys.readouterr()
    assert (printed.out, "[mcp]" in printed.err) == ("", True)


@pytest.mark.full_only
def test_the_agent_proposes_into_a_shared_ledger_and_learns_nothing_of_its_server(team, tmp_path):
    sample.create(tmp_path / "shop.db")
    team["alice"].connect("shop", tmp_path / "shop.db", approvals=2)
    with connected(tmp_path, env={"REHEARSAL_LEDGER": team.url("hermes")}) as client:
        proposed = client.call("rehearsal_propose", database="shop", **sample.LAST_PAIR)
        assert [(plan.proposed_by, plan.face) for plan in team["bob"].waiting().items] == [("hermes", "tool")]
        team.administer(f"ALTER DATABASE {team.database} CONNECTION LIMIT 0")
        refused = client.call("rehearsal_databases")
    assert "rehearsal approve" in json.dumps(proposed)
    assert refused["code"] == "ledger_unavailable"
    assert not re.search(rf"127\.0|horse|{team.database}", json.dumps([proposed, refused]))


def test_a_client_that_asks_for_progress_is_told_each_stage(tmp_path):
    with connected(tmp_path) as client:
        shop = client.call("rehearsal_demo")["data"]["database"]
        client.stages.clear()
        client.call("rehearsal_propose", database=shop, **sample.WITH_ORDERS)
    steps, stages = zip(*client.stages, strict=True)
    assert len(set(stages)) > 1 and steps == tuple(range(1, len(steps) + 1))
