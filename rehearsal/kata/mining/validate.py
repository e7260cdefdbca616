"""The twelve checks that a routine must pass. All run offline, against a stub that answers from the history."""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rehearsal.kata.history.masking import SecretMasker
from rehearsal.kata.history.secret_patterns import MASK
from rehearsal.kata.mining import induce, walks
from rehearsal.kata.mining.identifiers import holds_id, is_id
from rehearsal.kata.mining.stub import Stub
from rehearsal.kata.mining.walks import MIN_CONVERSATIONS, Walk
from rehearsal.kata.models import Check, ToolSchema
from rehearsal.kata.routine import executor, toolbox
from rehearsal.kata.routine.bindings import Const, Data, Input, Item, Template, sources
from rehearsal.kata.routine.executor import RunOutcome, ToolAccess
from rehearsal.kata.routine.program import Argument, Program, Step

MIN_HELD_OUT = 0.9
MIN_CONFIDENCE = 0.05
MIN_CONFIDENCE_IF_RISKY = 0.7
"""A needless read wastes a moment. A needless write does harm."""


@dataclass(frozen=True)
class Trial:
    """A program with all that it is judged by: its examples, and the tools as they are and as they were."""

    program: Program
    examples: list[Walk]
    began: int
    tools: toolbox.Toolbox
    pinned: Mapping[str, ToolSchema]
    execute: Callable[[Program, Mapping[str, Any], ToolAccess], RunOutcome] = executor.execute

    @cached_property
    def sample(self) -> list[Walk]:
        return walks.sample(self.examples, induce.MAX_EXAMPLES)

    @cached_property
    def held_out(self) -> list[Walk]:
        return induce.held_out(self.program.steps, self.sample)

    @property
    def confidence(self) -> float:
        return len(self.examples) / max(self.began, 1)

    @property
    def is_confident(self) -> bool:
        # The first step is the call that the agent wanted anyway.
        risky = any(map(toolbox.is_risky, self.program.steps[1:]))
        return self.confidence >= (MIN_CONFIDENCE_IF_RISKY if risky else MIN_CONFIDENCE)

    def inputs(self, example: Walk) -> dict[str, Any]:
        return self.program.inputs_from(example.first.values) or {}

    def calls(self) -> Iterator[tuple[Step, dict[str, Any]]]:
        """Yield each sampled call's step and arguments."""
        for example in self.sample:
            for step, calls in zip(self.program.steps, example.calls, strict=False):
                yield from ((step, call.arguments or {}) for call in calls)

    def run(self, example: Walk, dispatch: Callable[..., str], timeout: float | None = None) -> RunOutcome:
        return self.execute(self.program, self.inputs(example), ToolAccess(dispatch, lambda _: True, timeout))


class _Failed(Exception):
    pass


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise _Failed(problem)


def _replay(trial: Trial) -> str:
    _require(trial.sample, "the history holds no example of it")
    for example in trial.sample:
        again = walks.replay(trial.program, example)
        _require(again and again.calls == example.calls, "it does not reproduce one of its examples")
    return f"reproduces the calls of {len(trial.sample)} examples"


def _held_out(trial: Trial) -> str:
    detail = f"built again without it, reproduces {len(trial.held_out)} of {len(trial.sample)} examples"
    _require(trial.sample and len(trial.held_out) >= MIN_HELD_OUT * len(trial.sample), detail)
    return detail


def _execution(trial: Trial) -> str:
    _require(trial.sample, "there is no example to run")
    for example in trial.sample:
        stub = Stub(trial.program, example)
        outcome = trial.run(example, stub)
        _require(outcome.status == "completed", outcome.message)
        expected = [call for calls in example.calls for call in calls]
        _require(stub.answered == expected, "the executor made other calls than the example's")
    return "the executor makes the same calls, one for one"


def schema_problem(schema: Mapping[str, Any], value: object) -> str | None:
    """Return why a value does not fit a JSON Schema, or None."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry

    try:
        # Without a registry of its own, the validator would fetch a schema's remote references.
        error = best_match(Draft202012Validator(schema, registry=Registry()).iter_errors(value))
    except Exception as cause:
        return f"the schema cannot be used ({type(cause).__name__})"
    if error is None:
        return None
    return "".join(f"{key}: " for key in error.path) + str(error.message)[:200]


def _input_schema(trial: Trial) -> str:
    first = trial.program.steps[0].arguments
    given = {s.name for argument in first for s in sources(argument.bindings[0]) if isinstance(s, Input)}
    _require(given == set(trial.program.inputs), "its inputs are not those of its first step")
    for example in trial.sample:
        problem = schema_problem(trial.program.input_schema, trial.inputs(example))
        _require(not problem, f"an example's inputs do not fit: {problem}")
    return "accepts every example's inputs, and no other field"


def _argument_schemas(trial: Trial) -> str:
    for step, arguments in trial.calls():
        schema = trial.tools.schema(step.tool)
        problem = schema and schema_problem(schema.parameters, arguments)
        _require(not problem, f"{step.tool}: {problem}")
    return "every call fits its tool's schema"


def _data_flow(trial: Trial) -> str:
    for position, step in enumerate(trial.program.steps):
        where = f"step {position + 1}"
        used = [source for argument in step.arguments for b in argument.bindings for source in sources(b)]
        for source in (*used, *step.each):
            sound = (
                (isinstance(source, Data) and 0 <= source.step < position)
                or (isinstance(source, Input) and source.name in trial.program.inputs)
                or (isinstance(source, Item) and step.each)
            )
            _require(sound, f"{where} uses {source.label}, which it cannot have")
        for argument in step.arguments:
            _require(not _freezes_id(argument), f"{where} freezes an id in {argument.name}")
        if step.command:
            script = step.command.script
            _require(script.text == step.command.text, f"{where} fills in a part of a command that is code")
            _require(not holds_id(" ".join(script.text)), f"{where} freezes an id in its command")
    return "every value comes from an input or an earlier step, and no id is frozen"


def _freezes_id(argument: Argument) -> bool:
    texts = [p for b in argument.bindings if isinstance(b, Template) for p in b.parts if isinstance(p, str)]
    constants = [binding.constant for binding in argument.bindings if isinstance(binding, Const)]
    return any(map(holds_id, texts)) or any(is_id(str(argument.field[-1]), value) for value in constants)


def _runs_with_fault(trial: Trial, fault: Exception) -> Iterator[tuple[Step, RunOutcome, int]]:
    """Yield, for each step, a run in which that step raises, and how many calls were made from there on."""
    _require(trial.sample, "there is no example to run")
    example = trial.sample[0]
    for position, step in enumerate(trial.program.steps):
        stub, before = Stub(trial.program, example), sum(map(len, example.calls[:position]))
        issued: list[str] = []

        def dispatch(
            tool: str, arguments: dict[str, Any], stub: Stub = stub, at: int = before, log: list[str] = issued
        ) -> str:
            if len(stub.answered) < at:
                return stub(tool, arguments)
            log.append(tool)
            raise fault

        outcome = trial.run(example, dispatch)
        _require(outcome.stopped_at == position + 1, f"the run does not end at step {position + 1}")
        yield step, outcome, len(issued)


def _failure_stops(trial: Trial) -> str:
    for step, outcome, issued in _runs_with_fault(trial, RuntimeError("injected")):
        _require(outcome.status == "failed", f"a failure of {step.tool} is reported as {outcome.status}")
        _require(issued <= (2 if step.effect == "read" else 1), f"calls go on after {step.tool} fails")
    return "a failure injected at each step ends the run there"


def _hang_not_repeated(trial: Trial) -> str:
    for step, outcome, issued in _runs_with_fault(trial, TimeoutError()):
        _require(outcome.status == "unknown" and issued == 1, f"{step.tool} is issued again after a time-out")
    released, calls = threading.Event(), []

    def hang(tool: str, arguments: dict[str, Any]) -> str:
        calls.append(tool)
        released.wait(5)
        return ""

    outcome = trial.run(trial.sample[0], hang, timeout=0.002)
    released.set()
    _require(outcome.status == "unknown" and len(calls) <= 1, "a step that hangs is not given up")
    return "a step that times out is reported as unknown and not issued again"


def _no_secrets(trial: Trial) -> str:
    for step in trial.program.steps:
        constants = {a.name: b.constant for a in step.arguments for b in a.bindings if isinstance(b, Const)}
        fixed = [constants, step.command.text if step.command else (), list(step.describe().values())]
        _require(
            MASK not in str(SecretMasker().value(fixed)), f"{step.tool} holds a secret or a masked value"
        )
    return "holds no secret and no masked value"


def _tools_unchanged(trial: Trial) -> str:
    for tool in trial.program.tools:
        _require(trial.tools.schema(tool) and tool in trial.pinned, f"{tool} is not available")
        _require(not trial.tools.changed(tool, trial.pinned[tool]), f"the schema of {tool} has changed")
    origin = "history shows" if trial.tools.host is None else "host lists"
    return f"the {origin} every tool, with the same schema"


def _effects(trial: Trial) -> str:
    for step in trial.program.steps:
        effect, _ = trial.tools.classify(step)
        _require(step.reason and effect == step.effect, f"{step.tool} is {effect}, not {step.effect}")
    for step, arguments in trial.calls():
        reason = toolbox.forbidden(step, arguments)
        _require(reason is None, reason or "")
    asking = sum(step.asks for step in trial.program.steps)
    return f"every step has an effect and a reason; {asking or 'none'} must ask first"


def _evidence(trial: Trial) -> str:
    _require(
        walks.recurs(trial.examples),
        f"it needs {MIN_CONVERSATIONS} separate conversations whose inputs differ",
    )
    followed = f"{len(trial.examples)} of {trial.began} runs that began this way went on this way"
    _require(trial.is_confident, f"only {followed}")
    return f"separate conversations with different inputs; {followed}"


_CHECKS = {
    "replay": _replay,
    "held_out": _held_out,
    "execution": _execution,
    "input_schema": _input_schema,
    "argument_schemas": _argument_schemas,
    "data_flow": _data_flow,
    "failure_stops": _failure_stops,
    "hang_not_repeated": _hang_not_repeated,
    "no_secrets": _no_secrets,
    "tools_unchanged": _tools_unchanged,
    "effects": _effects,
    "evidence": _evidence,
}


def validate(trial: Trial) -> tuple[Check, ...]:
    """Run every check, and return each one's verdict."""
    checks = []
    for name, check in _CHECKS.items():
        try:
            checks.append(Check(name=name, passed=True, detail=check(trial)))
        except _Failed as failure:
            checks.append(Check(name=name, passed=False, detail=str(failure)))
    return tuple(checks)
