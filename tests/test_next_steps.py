import ast
import pickle
import re
from pathlib import Path
from typing import get_args

import pytest

import rehearsal
from rehearsal import RehearsalError
from rehearsal.next_steps import HERMES_TERMINAL, SLASH, Action, NextStep

PACKAGE = Path(rehearsal.__file__).parent
FACES = {"agent", "cli", "integrations", "render", "web", "next_steps.py"}
COMMAND_OR_FLAG = re.compile(r"`(hermes |/)?rehearsal |`/kata|(^|\s)--[a-z]")


def refusal(action):
    return RehearsalError("code", "It failed.", NextStep(action, plan="p1", source="shop", detail="{x}"))


def texts(path):
    """The string literals of a module, other than its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield node.value


def test_no_core_module_names_a_command_or_a_flag():
    core = [path for path in PACKAGE.rglob("*.py") if path.relative_to(PACKAGE).parts[0] not in FACES]
    # Its examples are other programs' commands.
    core.remove(PACKAGE / "kata" / "history" / "secret_patterns.py")
    assert core
    assert [(path.name, text) for path in core for text in texts(path) if COMMAND_OR_FLAG.search(text)] == []


def test_each_face_words_the_step_in_its_own_way():
    error = refusal("refresh")
    assert error.cause == "It failed."
    assert str(error) == error.message == "It failed. Rehearse it again with `rehearsal refresh p1`."
    assert error.for_commands("rehearsal --home x").endswith("with `rehearsal --home x refresh p1`.")
    assert error.for_commands(HERMES_TERMINAL).endswith("with `hermes rehearsal refresh p1`.")
    assert error.for_commands(SLASH).endswith("with `/rehearsal refresh p1`.")
    assert error.for_app() == "It failed. Rehearse it again."


def test_a_chat_is_given_only_commands_that_exist():
    assert "`/rehearsal list`" in refusal("list_plans").for_commands(SLASH)
    assert "`/rehearsal guest-orders shop`" in refusal("review_doubtful_claims").for_commands(SLASH)
    assert "`hermes rehearsal pairs`" in refusal("list_pairs").for_commands(SLASH)


def test_every_action_is_worded_for_every_face():
    for action in get_args(Action):
        error = refusal(action)
        assert error.message != error.cause
        assert "`rehearsal " not in error.for_commands(SLASH)
        assert not COMMAND_OR_FLAG.search(error.for_any_face())
        assert not COMMAND_OR_FLAG.search(error.for_app())
        assert "`" not in error.for_app()


def test_a_command_quoted_from_a_users_text_is_left_as_it_is():
    error = RehearsalError("unknown_plan", "There is no plan '`rehearsal recover`'.", NextStep("list_plans"))
    assert error.for_app() == error.cause
    assert error.for_commands(SLASH).startswith(error.cause)


@pytest.mark.parametrize("error", [RehearsalError("code", "It failed."), refusal("review")])
def test_an_error_survives_pickling(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (copy.args, vars(copy)) == ((error.code, error.message), vars(error))
