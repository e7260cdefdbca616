"""Each check passes on a sound routine, and fails on one with the flaw that it looks for."""

from dataclasses import replace

import pytest

from rehearsal.kata.history.schemas import infer_schemas
from rehearsal.kata.history.trace import Call, ModelRequest, Turn
from rehearsal.kata.mining import discover, walks
from rehearsal.kata.mining.validate import validate
from rehearsal.kata.models import ToolSchema
from rehearsal.kata.routine import executor, toolbox
from rehearsal.kata.routine.bindings import Const, Data, Input
from support.traces import OWNERS, text, triage


def turns(made):
    return [
        Turn(
            str(number),
            [ModelRequest([Call(tool, given, text(result), True)]) for tool, given, result in turn],
        )
        for number, turn in enumerate(made)
    ]


@pytest.fixture
def trial():
    history = turns(map(triage, OWNERS))
    [found] = discover.discover(walks.Triggers.of(history), toolbox.Toolbox(shown=infer_schemas(history)))
    return found.trial


def with_step(trial, position, **changes):
    steps = list(trial.program.steps)
    steps[position] = type(steps[position])(**{**dict(steps[position].model_dump()), **changes})
    return replace(trial, program=trial.program.model_copy(update={"steps": tuple(steps)}))


def reading(trial, *bindings):
    return with_step(trial, 1, arguments=[{"field": ["path"], "bindings": bindings}])


def with_schema(trial, tool, parameters):
    host = {**trial.tools.shown, tool: parameters}
    return replace(trial, tools=replace(trial.tools, host={k: v for k, v in host.items() if v}))


def wrong_hit(trial):
    return reading(trial, Data(0, ("matches", 1, "path")))


def one_odd_example(trial):
    history = turns([triage("ana"), triage("ben"), triage("chi", folder="lib")])
    first = [{"field": ["path"], "bindings": [Input("path")]}, trial.program.steps[0].arguments[1]]
    program = with_step(trial, 0, arguments=first).program
    program = program.model_copy(update={"inputs": {**program.inputs, "path": ("string",)}})
    return replace(trial, program=program, examples=walks.Triggers.of(history).occurrences(program)[0])


def executor_skips_a_step(trial):
    def execute(program, inputs, host):
        return executor.execute(program.model_copy(update={"steps": program.steps[:-1]}), inputs, host)

    return replace(trial, execute=execute)


def executor_repeats_after(kind):
    def flaw(trial):
        def execute(program, inputs, host):
            def dispatch(tool, arguments):
                try:
                    return host.dispatch(tool, arguments)
                except kind:
                    return host.dispatch(tool, arguments)

            return executor.execute(program, inputs, replace(host, dispatch=dispatch))

        return replace(trial, execute=execute)

    return flaw


def executor_ignores_failures(trial):
    def execute(program, inputs, host):
        return replace(executor.execute(program, inputs, host), stopped_at=None)

    return replace(trial, execute=execute)


def unused_input(trial):
    inputs = {**trial.program.inputs, "extra": ("string",)}
    return replace(trial, program=trial.program.model_copy(update={"inputs": inputs}))


def pinned_otherwise(trial):
    pinned = {**trial.pinned, "read_file": ToolSchema(origin="host", parameters={"required": ["path"]})}
    return replace(with_schema(trial, "read_file", {"required": []}), pinned=pinned)


def code_filled_in(trial):
    return with_step(trial, 2, command={"argument": "command", "text": ["sh -c ", ""], "quotes": [""]})


FLAWS = [
    ("replay", wrong_hit, "does not reproduce"),
    ("held_out", one_odd_example, "2 of 3"),
    ("execution", executor_skips_a_step, "other calls"),
    ("input_schema", unused_input, "not those of its first step"),
    (
        "argument_schemas",
        lambda trial: with_schema(trial, "read_file", {"properties": {"path": {"type": "integer"}}}),
        "not of type",
    ),
    ("data_flow", lambda trial: reading(trial, Data(2, ("output",))), "cannot have"),
    ("data_flow", lambda trial: reading(trial, Const.of("orders/W1234567")), "freezes an id"),
    ("data_flow", code_filled_in, "is code"),
    ("failure_stops", executor_ignores_failures, "does not end"),
    ("failure_stops", executor_repeats_after(RuntimeError), "calls go on"),
    ("hang_not_repeated", executor_repeats_after(TimeoutError), "issued again"),
    ("no_secrets", lambda trial: reading(trial, Const.of("db://me:swordfish@host")), "holds a secret"),
    ("tools_unchanged", lambda trial: with_schema(trial, "terminal", None), "not available"),
    ("tools_unchanged", pinned_otherwise, "has changed"),
    ("effects", lambda trial: with_step(trial, 1, tool="write_file"), "is write, not read"),
    ("evidence", lambda trial: replace(trial, examples=trial.examples[:2]), "3 separate conversations"),
    ("evidence", lambda trial: replace(trial, began=1000), "only 3 of 1000"),
]


def test_a_sound_routine_passes_twelve_checks_and_each_has_a_flaw_below(trial):
    checks = validate(trial)
    assert [check.passed for check in checks] == [True] * 12
    assert {check.name for check in checks} == {name for name, _, _ in FLAWS}


@pytest.mark.parametrize(("name", "flaw", "detail"), FLAWS, ids=[f"{n}: {d}" for n, _, d in FLAWS])
def test_a_flaw_fails_its_check(trial, name, flaw, detail):
    [check] = [check for check in validate(flaw(trial)) if check.name == name]
    assert not check.passed
    assert detail in check.detail
