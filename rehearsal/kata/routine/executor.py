"""Runs a program: one call after another, with no model between them, until one does not succeed."""

import contextvars
import copy
import json
import re
import secrets
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from rehearsal.kata.models import (
    Confirm,
    Dispatch,
    Question,
    Routine,
    Run,
    RunStatus,
    Saved,
    StepBlocked,
    StepTrace,
)
from rehearsal.kata.routine import results, toolbox
from rehearsal.kata.routine.bindings import BindingScope
from rehearsal.kata.routine.program import MAX_ITEMS, Program, Step, UndeterminedCall
from rehearsal.kata.routine.shapes import split_call

_TIMED_OUT = re.compile(r"(?i)timed out|^exit code 124$")
_UNKNOWN = "it timed out, so its outcome is unknown. It may still take effect: check before repeating it"
_PASSING = re.compile(
    r"(?i)temporar|transient|try again|unavailable|connection|\bbusy\b|\blocked\b|\b50[23]\b"
)


@dataclass(frozen=True)
class ToolAccess:
    """How to reach the tools and the person, and how long to wait for a call."""

    dispatch: Dispatch
    confirm: Confirm | None = None
    timeout: float | None = None
    retry: bool = True


@dataclass
class RunOutcome:
    """How a run ended, and the calls that it made."""

    status: RunStatus = "completed"
    stopped_at: int | None = None
    message: str = "Every step ran."
    traces: list[StepTrace] = field(default_factory=list)

    def as_run(self, routine: Routine, inputs: dict[str, Any], at: str, seconds: float, saved: Saved) -> Run:
        """Return the run that is to be stored, which gives it its id."""
        return Run(
            id=0,
            routine=routine.id,
            name=routine.name,
            at=at,
            inputs=inputs,
            status=self.status,
            stopped_at=self.stopped_at,
            message=self.message,
            steps=tuple(self.traces),
            seconds=seconds,
            saved=saved,
        )


@dataclass(frozen=True)
class _Attempt:
    status: RunStatus
    result: str = ""
    problem: str | None = None
    may_pass: bool = False
    """Whether trying again might help."""


class Halt(Exception):
    """Ends a run with this status."""

    def __init__(self, status: RunStatus, reason: str) -> None:
        self.status, self.reason = status, reason


def execute(
    program: Program,
    inputs: Mapping[str, Any],
    host: ToolAccess,
    name: str = "A routine",
    *,
    first_result: str | None = None,
) -> RunOutcome:
    """Run the steps in order, and stop at the first call that does not succeed.

    With `first_result`, the first call has been made already, and the run begins at the second step.
    """
    traces: list[StepTrace] = []
    decoded: list[Any] = [] if first_result is None else [results.decode(first_result)]
    done = len(decoded)
    for number, step in enumerate(program.steps[done:], done + 1):
        try:
            calls = _plan(step, BindingScope(inputs, decoded))
            answers = []
            for arguments in calls[:MAX_ITEMS]:
                if step.asks:
                    _ask(host.confirm, f"{name}, step {number}", step, arguments)
                trace, problem = _call(host, number, step, arguments)
                traces.append(trace)
                if problem is not None:
                    raise Halt(trace.status, problem)
                answers.append(results.decode(trace.result))
            if len(calls) > MAX_ITEMS:
                raise Halt("stopped", f"only the first {MAX_ITEMS} items were done, and there are more")
        except Halt as halt:
            message = f"Step {number} ({step.tool}): {halt.reason[:500].rstrip('.')}. No later step ran."
            return RunOutcome(halt.status, number, message, traces)
        decoded.append(answers if step.each else answers[0])
    return RunOutcome(traces=traces)


def _plan(step: Step, scope: BindingScope) -> list[dict[str, Any]]:
    """Return the arguments of all of a step's calls, checked before the first is made."""
    try:
        calls = step.calls(scope)
    except UndeterminedCall as cause:
        raise Halt("stopped", str(cause)) from cause
    if len(calls) > MAX_ITEMS and toolbox.is_risky(step):
        raise Halt("stopped", f"there are more than {MAX_ITEMS} items, so none was done")
    for arguments in calls:
        if reason := toolbox.forbidden(step, arguments):
            raise Halt("refused", reason)
        shape, _ = split_call(step.tool, arguments)
        if shape.script != step.shape.script:
            raise Halt("stopped", "with these values the command would not be the approved one")
    return calls


def _ask(confirm: Confirm | None, where: str, step: Step, arguments: dict[str, Any]) -> None:
    """Ask the person about one call, and halt the run unless they agree."""
    if confirm is None:
        raise Halt("refused", f"it needs a person's consent ({step.reason}), and nobody can be asked here")
    # ASCII JSON: values from results must not be able to redraw the question.
    question = Question(
        f"{where}: call {step.tool} with {json.dumps(arguments)}? Asked because {step.reason}."
    )
    question.key = f"kata:{secrets.token_hex(16)}"
    question.tool, question.arguments = step.tool, copy.deepcopy(arguments)
    try:
        agreed = confirm(question) is True
    except Exception as error:
        raise Halt("refused", f"the person could not be asked: {error}") from error
    if not agreed:
        raise Halt("refused", "the person did not agree")


def _call(
    host: ToolAccess, number: int, step: Step, arguments: dict[str, Any]
) -> tuple[StepTrace, str | None]:
    """Make one call, and return its trace and what went wrong. A read is retried once after a passing error."""
    began = time.perf_counter()
    attempts = 1
    attempt = _attempt(host, step.tool, arguments)
    if attempt.may_pass and host.retry and step.effect == "read":
        attempts = 2
        attempt = _attempt(host, step.tool, arguments)
    trace = StepTrace(
        step=number,
        tool=step.tool,
        arguments=arguments,
        status=attempt.status,
        result=attempt.result,
        attempts=attempts,
        seconds=time.perf_counter() - began,
    )
    return trace, attempt.problem


def _attempt(host: ToolAccess, tool: str, arguments: dict[str, Any]) -> _Attempt:
    """Dispatch a call once, and judge what it returned or raised."""
    try:
        text = results.to_text(call_within(host.timeout, host.dispatch, tool, copy.deepcopy(arguments)))
    except Halt as halt:
        return _Attempt(halt.status, problem=halt.reason)
    except TimeoutError:
        return _Attempt("unknown", problem=_UNKNOWN)
    except StepBlocked as block:
        return _Attempt("refused", problem=str(block) or "the host blocked it")
    except Exception as error:
        # Few libraries' time-outs derive from TimeoutError.
        if "timeout" in type(error).__name__.lower() or _TIMED_OUT.search(str(error)):
            return _Attempt("unknown", problem=_UNKNOWN)
        return _Attempt("failed", problem=f"{type(error).__name__}: {error}", may_pass=True)
    problem = results.failure(text)
    if problem is None:
        return _Attempt("completed", text)
    if _TIMED_OUT.search(problem):
        return _Attempt("unknown", text, _UNKNOWN)
    if isinstance(answer := results.parse(text), dict) and answer.get("status") == "blocked":
        return _Attempt("refused", text, problem)
    return _Attempt("failed", text, problem, may_pass=bool(_PASSING.search(problem)))


def call_within(seconds: float | None, dispatch: Dispatch, tool: str, arguments: dict[str, Any]) -> object:
    """Call the tool, on a worker thread if the call has a time limit."""
    if seconds is None:
        return dispatch(tool, arguments)
    answer: Future[object] = Future()

    def work() -> None:
        try:
            answer.set_result(dispatch(tool, arguments))
        except BaseException as error:
            answer.set_exception(error)

    # A daemon, unlike a pool's worker, does not keep the process alive for a call that never returns.
    threading.Thread(
        target=contextvars.copy_context().run, args=(work,), name="kata-step", daemon=True
    ).start()
    return answer.result(seconds)
