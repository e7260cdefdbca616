"""The plugin in a real Hermes 0.19.0. Only the model is scripted."""

import re
import shlex
import sqlite3
import sys
from contextlib import closing

import pytest

import rehearsal
from rehearsal.shop import sample
from support.hermes import PLUGIN, Hermes, second_step
from support.scripted_model import calls

PROMPT = "Inspect the sample shop, propose merging duplicates without losing an order or a cent"

# Hermes's messaging gateway, with no platform connected, is handed one chat message.
GATEWAY = """
import asyncio, sys
from gateway.config import GatewayConfig, Platform
from gateway.platforms.base import MessageEvent
from gateway.run import GatewayRunner
from gateway.session import SessionSource

async def main():
    source = SessionSource(platform=Platform.TELEGRAM, chat_id="1", user_id="1", chat_type="dm")
    print(await GatewayRunner(GatewayConfig())._handle_message(MessageEvent(text=sys.argv[1], source=source)))

asyncio.run(main())
"""


def query(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def conversation():
    skill = yield "skill_view", {"name": f"{PLUGIN}:merge-customers"}
    assert "You look and propose" in skill["content"]
    shop = (yield "rehearsal_demo", {})["data"]["database"]
    found = (yield "rehearsal_inspect", {"database": shop})["data"]
    groups = [item["group"]["customers"] for item in found["duplicates"]["items"]]
    merges = [{"keep": min(group), "remove": [max(group)]} for group in groups]

    deletions = [{**merge, "reassign": False} for merge in merges]
    blocked = (yield "rehearsal_propose", {"database": shop, "merges": deletions})["data"]
    assert blocked["status"] == "blocked" and blocked["checks_failed"]

    revised = (yield "rehearsal_propose", {"database": shop, "merges": merges})["data"]
    assert [conflict["id"] for conflict in revised["conflicts"]["items"]] == ["3:4"]
    assert (revised["after"]["orders"], revised["after"]["revenue"]) == (14, found["totals"]["revenue"])

    refused = yield "rehearsal_propose", {"database": shop, "merges": merges, "approved": True}
    assert "approved: unknown field" in refused["error"]
    yield "rehearsal_apply", {"plan": revised["plan"], "digest": revised["digest"]}
    report = yield "rehearsal_report", {"plan": revised["plan"]}
    assert report["data"]["status"] == "needs_review"
    return f"/rehearsal resolve {revised['plan']} 3:4 same confirm {revised['digest'][:12]}"


def test_the_entry_point_brings_the_skill_the_tools_and_the_commands(tmp_path):
    with Hermes(tmp_path, "pip") as hermes, hermes.tui() as tui:
        assert "No broken requirements" in hermes.execute(hermes.python, "-m", "pip", "check")
        plan = tui.say(PROMPT, conversation()).results[-1]["data"]["plan"]
        assert "dpark@example.net" in tui.slash(f"/rehearsal review {plan}")


@pytest.mark.parametrize("install", ["git", pytest.param("pip", marks=pytest.mark.full_only)])
def test_the_agent_proposes_and_only_the_person_merges(tmp_path, install, customers):
    with Hermes(tmp_path, install) as hermes:
        assert not hermes.workspace.exists()

        turn = hermes.chat(PROMPT, conversation())
        plan = turn.results[-1]["data"]["plan"]
        with rehearsal.Workspace(hermes.workspace) as workspace:
            (source,) = workspace.sources()
        shop = source.location
        assert customers(shop) == list(range(1, 11))
        assert str(hermes.workspace) not in str(turn.results)
        orders = query(shop, "SELECT id, total_cents FROM orders")

        with hermes.tui() as tui:
            (elsewhere := tmp_path / "elsewhere").mkdir()
            tui.new_conversation(cwd=str(elsewhere))
            assert f"Database: {elsewhere / 'shop.db'}" in tui.slash("/rehearsal add shop.db")

            assert "dpark@example.net" in tui.slash(f"/rehearsal review {plan}")
            reply = tui.slash(second_step(tui.slash(f"/rehearsal resolve {plan} 3:4 different")))
            apply = re.search(r"/rehearsal apply \S+", reply)[0]
            confirmation = second_step(tui.slash(apply))
            assert len(customers(shop)) == 10
            assert "Applied" in tui.slash(confirmation)
            (report,) = tui.say(
                "Did it work?", calls(("rehearsal_report", {"plan": apply.split()[-1]}))
            ).results
            assert report["data"]["receipt"]["merges"] == 3

        assert customers(shop) == [1, 3, 4, 5, 7, 9, 10]
        assert query(shop, "SELECT id, total_cents FROM orders") == orders
        assert query(shop, "SELECT customer_id FROM orders WHERE id IN (109, 110, 112)") == [(1,), (5,), (7,)]
        assert query(shop, "PRAGMA foreign_key_check") == []


@pytest.fixture
def hermes(tmp_path):
    with Hermes(tmp_path) as hermes:
        yield hermes


@pytest.fixture
def ready(hermes):
    sample.create(hermes.cwd / "shop.db")
    with rehearsal.Workspace(hermes.workspace) as workspace:
        workspace.connect("shop", hermes.cwd / "shop.db")
        return workspace.propose("shop", sample.LAST_PAIR)


def test_a_person_connects_applies_and_undoes_at_the_interactive_prompt(hermes, ready, customers):
    sample.create(hermes.cwd / "My Shop.db")
    with hermes.cli() as cli:
        cli.slash(second_step(cli.slash("/rehearsal add My Shop.db", r"confirm \w{12}")), "Mapping")
        # A long path is folded.
        assert "MyShop.db" in "".join(cli.slash("/rehearsal list", "Read one").split())
        cli.slash(second_step(cli.slash(f"/rehearsal apply {ready.id}", r"confirm \w{12}")), "Applied")
        assert 8 not in customers(hermes.cwd / "shop.db")
        cli.slash(second_step(cli.slash(f"/rehearsal undo {ready.id}", r"confirm \w{12}")), "Applied")
        cli.slash("/rehearsal add postgresql://me:hunter2@db.invalid/shop", "hermes_history")
        assert "hunter2" in (hermes.home / ".hermes_history").read_text()
    assert 8 in customers(hermes.cwd / "shop.db")


def test_the_messaging_gateway_is_refused_even_when_started_from_the_tui(hermes, ready):
    hermes.env |= {
        "GATEWAY_ALLOW_ALL_USERS": "true",
        "HERMES_GATEWAY_SESSION": "1",
        "HERMES_INTERACTIVE": "1",
    }
    assert "works only in" in hermes.execute(hermes.python, "-c", GATEWAY, f"/rehearsal apply {ready.id}")


def test_the_workspace_is_the_command_lines_too_and_outlives_the_plugin(hermes, ready):
    assert f"hermes rehearsal apply {ready.id}" in hermes.run("rehearsal", "review", ready.id, "--limit", 1)
    assert "Usage: hermes rehearsal [OPTIONS]" in hermes.run("rehearsal", "--help")
    with pytest.raises(AssertionError, match="confirmation typed at a terminal"):
        hermes.run("rehearsal", "apply", ready.id)
    hermes.run("plugins", "update", PLUGIN)
    hermes.run("plugins", "remove", PLUGIN)
    assert not (hermes.home / "plugins" / PLUGIN).exists()
    assert ready.id in hermes.execute(sys.executable, "-m", "rehearsal", "--hermes", "plans")


def test_missing_and_old_dependencies_get_one_pip_command(hermes):
    old = (
        hermes.own_environment(without=("duckdb", "_duckdb", "psycopg", "structlog"))
        / "structlog-1.0.dist-info"
    )
    old.mkdir()
    (old / "METADATA").write_text("Name: structlog\nVersion: 1.0\n")
    with hermes.tui() as tui:
        command = shlex.split(tui.slash("/rehearsal").splitlines()[-1])
        (result,) = tui.say("Show me the sample", calls(("rehearsal_demo", {}))).results
    assert command[:4] == [str(hermes.python), "-m", "pip", "install"]
    assert {re.match(r"\w+", word)[0] for word in command[4:]} - {"pymysql"} == {
        "duckdb",
        "psycopg",
        "structlog",
    }
    assert "/rehearsal" in result["error"]
