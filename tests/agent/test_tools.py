import json

from rehearsal import agent
from rehearsal.agent import arguments, tools
from rehearsal.next_steps import TERMINAL
from rehearsal.shop import sample
from support.guests import GUESTS, claims
from support.shops import Shop


def test_the_stored_schemas_are_those_of_the_models():
    assert agent.schemas() == arguments.schemas(), "Run: python -m rehearsal.agent.arguments"


def test_the_tools_work_without_hermes_and_name_the_commands_of_their_host(tmp_path):
    def call(name, **given):
        text = tools.call(tmp_path / "home", name, given, prefix=TERMINAL)
        assert "/rehearsal" not in text
        assert "hermes" not in text.lower()
        return json.loads(text)

    shop = call("rehearsal_demo")["data"]["database"]
    assert "`rehearsal add PATH`" in call("rehearsal_databases")["next"]
    assert "`rehearsal review PLAN`" in call("rehearsal_inspect", database=shop)["next"]
    plan = call("rehearsal_propose", database=shop, **sample.WITH_ORDERS)
    assert f"`rehearsal resolve {plan['data']['plan']}`" in plan["next"]
    assert "`rehearsal plans`" in call("rehearsal_report", plan="none")["error"]
    assert "hermes" not in json.dumps(agent.schemas()).lower()


def test_a_model_that_passes_on_a_password_is_told_to_warn_the_user(tmp_path):
    given = {"database": "postgresql://me:hunter2@db.invalid/shop"}
    text = tools.call(tmp_path / "home", "rehearsal_inspect", given, prefix=TERMINAL)
    assert "Warn the user" in text and "hunter2" not in text


def test_a_model_lists_and_proposes_guest_orders_and_leaves_the_doubts_to_the_user(workspace, tmp_path):
    def call(name, **given):
        return json.loads(tools.call(workspace.home, name, {"database": "shop", **given}, prefix=TERMINAL))

    workspace.connect("shop", Shop("sqlite", tmp_path / "shop.sqlite").run(GUESTS).location)
    found = call("rehearsal_inspect", view="guest_orders", limit=3)["data"]["guest_orders"]
    assert (found["next_offset"], found["items"][2]["evidence"]) == (
        3,
        {"email": "same", "name": "different"},
    )
    proposal = claims(*((item["customer"], *item["orders"]) for item in found["items"]))
    plan = call("rehearsal_propose", **proposal)["data"]
    assert (plan["status"], plan["claims"], plan["conflicts"]["total"]) == ("needs_review", 3, 1)
    assert call("rehearsal_propose", **claims((1, 31)))["code"] == "order_has_owner"
    assert call("rehearsal_propose")["code"] == "invalid_arguments"


def test_a_model_reads_how_the_mapping_is_known_with_the_guesses_first(workspace):
    given = {"database": workspace.sample().name, "view": "facts", "limit": 50}
    facts = json.loads(tools.call(workspace.home, "rehearsal_inspect", given, prefix=TERMINAL))["data"][
        "facts"
    ]
    bases = {fact["subject"]: fact["basis"] for fact in facts["items"]}
    assert (facts["items"][0]["basis"], bases["customers.key"]) == ("guessed", "declared")
