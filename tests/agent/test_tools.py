import json

from rehearsal import agent
from rehearsal.agent import arguments, tools
from rehearsal.next_steps import TERMINAL
from rehearsal.shop import sample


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
