"""What Kata hands to its faces. `model_dump(mode="json")` gives each as JSON."""

import json
from collections.abc import Callable, Mapping
from typing import Any, Literal

from pydantic import computed_field

from rehearsal.kata.routine import results
from rehearsal.kata.routine.program import Effect, Frozen, Program

RoutineStatus = Literal["candidate", "approved", "rejected", "retired", "stale", "suspended", "superseded"]
"""Only `approved` runs. A `candidate` or a `suspended` routine can be approved."""

ADOPTED: tuple[RoutineStatus, ...] = ("approved", "suspended", "stale")
"""Approved once, and not yet retired."""

RunStatus = Literal["completed", "stopped", "failed", "refused", "unknown"]
"""`stopped`: a result did not settle the next call. `refused`: the host or the person said no.
`unknown`: a step timed out, and may still take effect."""


CHARACTERS_PER_TOKEN = 4


class Question(str):
    """What `confirm` is asked. `key` is never used twice, so no earlier answer can stand for this one."""

    key: str
    tool: str
    arguments: dict[str, Any]


class StepBlocked(Exception):
    """Raised by `dispatch` when the host will not run a call. The run is `refused`, with no retry."""


Dispatch = Callable[[str, dict[str, Any]], str]
Confirm = Callable[[Question], bool]


class Check(Frozen):
    """The verdict of one of the checks that a routine must pass."""

    name: str
    passed: bool
    detail: str


class Evidence(Frozen):
    """Why a routine was proposed."""

    examples: int
    """Recorded runs that it reproduces."""
    conversations: int
    began: int
    """Recorded calls that fit its first step, wherever they led."""
    confidence: float
    """`examples` over `began`."""
    held_out_tried: int
    held_out_reproduced: int
    requests_saved: int
    """Model requests that it would have saved over all its examples."""
    requests_per_run: int
    tokens_per_request: int | None
    seconds_per_request: float | None
    """This and the two above are medians over the examples; None where the history does not say."""
    example_inputs: dict[str, Any] = {}  # noqa: RUF012
    """Made-up inputs in the form of the recorded ones."""


class StepCard(Frozen):
    """A step in words."""

    number: int
    tool: str
    arguments: dict[str, str]
    """Where each value comes from: `"src"`, `"TODO({pattern})"`, `{step 1.matches.0.path}`."""
    each: str | None
    effect: Effect
    reason: str
    asks: bool


class ToolSchema(Frozen):
    """A tool's parameters, and who said so."""

    origin: Literal["host", "history"]
    parameters: dict[str, Any]


class AheadForecast(Frozen):
    """What reading ahead with one routine would have done in the history's conversations."""

    conversations: int
    triggers: int
    """Calls that fitted the first step."""
    reads: int
    hits: int
    """Reads that made a later request needless."""
    hits_seen_used: int
    """Hits whose result gave a value to a later call."""
    requests_saved: int
    tokens_saved: int
    """Net of `tokens_carried`."""
    tokens_appended: int
    tokens_carried: int
    """The appended tokens, counted in each later request that sent them."""

    @property
    def pays(self) -> bool:
        return self.tokens_saved > 0 and self.requests_saved > 0

    @property
    def rank(self) -> float:
        """Of the routines that fit a call, the one with the highest rank reads ahead."""
        return self.tokens_saved / max(self.triggers, 1)


class AheadSavings(Frozen):
    """What became of the reads that were made ahead."""

    runs: int = 0
    reads: int = 0
    tokens_appended: int = 0
    used: int = 0
    """Reads whose result gave a value to a later call."""
    asked_again: int = 0
    """Reads that the model then made itself."""
    calls: int = 0
    requests: int = 0
    tokens: int = 0
    """This and the two above are net estimates. Tokens are negative where reading ahead lost."""


class AheadAccount(Frozen):
    """A routine's record as read-ahead. This is a stored form."""

    approved_on: AheadForecast
    """The replay that its approval saw, which prices its reads. Later history lacks the calls that it saves."""
    total: AheadSavings = AheadSavings()
    recent: AheadSavings = AheadSavings()
    """Since the approval, with older runs weighing less."""


class Routine(Frozen):
    """One version of a routine, with all that its card shows."""

    number: int
    """What a person types. It never changes and is never reused."""
    id: str
    digest: str
    name: str
    """The tool's name: a suggestion until it is approved."""
    version: int
    replaces: str | None = None
    status: RoutineStatus = "candidate"
    note: str | None = None
    """Why it has that status."""
    found_at: str
    decided_at: str | None = None
    decided_by: str | None = None
    mentioned: bool = False
    failures: int = 0
    """Failed runs in a row."""
    evidence: Evidence
    checks: tuple[Check, ...]
    program: Program
    schemas: dict[str, ToolSchema]
    ahead: AheadForecast | None = None
    """None if a later step is not a read, or until the next discovery."""
    read_ahead: bool = False
    """Whether its latest approval lets it read ahead."""
    ahead_account: AheadAccount | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def pays_ahead(self) -> bool:
        """Whether all later steps read, and replaying the history says that reading them ahead saves tokens."""
        return self.ahead is not None and self.ahead.pays

    @computed_field  # type: ignore[prop-decorator]
    @property
    def effect(self) -> Effect:
        """The highest effect of any step."""
        return self.program.effect

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tools(self) -> list[str]:
        """The only tools that it may call."""
        return self.program.tools

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        return ", then ".join(step.title for step in self.program.steps)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def input_schema(self) -> dict[str, Any]:
        return self.program.input_schema

    @computed_field  # type: ignore[prop-decorator]
    @property
    def steps(self) -> list[StepCard]:
        return [
            StepCard(
                number=number,
                tool=step.tool,
                arguments=step.describe(),
                each=step.loop or None,
                effect=step.effect,
                reason=step.reason,
                asks=step.asks,
            )
            for number, step in enumerate(self.program.steps, 1)
        ]

    def inputs_for(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any] | None:
        """The inputs that make the routine begin with this call; None unless it fits the first step."""
        return self.program.inputs_for(tool, arguments)

    def tool_schema(self) -> dict[str, Any]:
        """Return the routine as a tool: `name`, `description` and `parameters`.

        A host that hides its tools lists each by the start of its first sentence, so that says what is done.
        """
        first, *later = self.program.steps
        given = " and ".join(argument.label for argument in first.arguments if argument.inputs)
        opening = f"{first.title} on {given}" if given else first.title
        outline = ", then ".join([opening, *(step.title for step in later)])
        parameters = self.input_schema
        for name, field in parameters["properties"].items():
            field["description"] = self._describe_input(name)
        steps = "; ".join(f"{n}. {step.signature}" for n, step in enumerate(self.program.steps, 1))
        return {
            "name": self.name,
            "description": f"Run {outline}. It makes these calls in one go and returns every result: {steps}. "
            "Use it instead of making them one by one. If it stops early, carry on from its results.",
            "parameters": parameters,
        }

    def _describe_input(self, name: str) -> str:
        """Say where an input goes in the first call, with an example."""
        first = self.program.steps[0]
        argument = next(argument for argument in first.arguments if name in argument.inputs)
        where = (
            first.command.argument if first.command and isinstance(argument.field[-1], int) else argument.name
        )
        whole = first.describe()[where]
        text = f"The {where} of {first.tool}."
        if whole != f"{{{name}}}":
            text = f"Only the part {{{name}}} of the {where} of {first.tool}, which is {whole}."
        if name in self.evidence.example_inputs:
            text += (
                f" A made-up example: {json.dumps(self.evidence.example_inputs[name], ensure_ascii=False)}"
            )
        return text


class StepTrace(Frozen):
    """One call of a run. A step that loops has one for each item."""

    step: int
    tool: str
    arguments: dict[str, Any]
    status: RunStatus
    result: str
    attempts: int
    seconds: float


class Saved(Frozen):
    """Calls and requests that the model did not have to make, priced at those that it once made by hand."""

    calls: int = 0
    requests: int = 0
    tokens: int | None = None
    seconds: float | None = None


class Run(Frozen):
    """One run of a routine, with every call that it made."""

    format: Literal[1] = 1
    id: int
    routine: str
    name: str
    at: str
    inputs: dict[str, Any]
    status: RunStatus
    stopped_at: int | None
    message: str
    steps: tuple[StepTrace, ...]
    seconds: float
    saved: Saved
    ahead: bool = False
    """Whether it read ahead of the agent's own call. What that saved is known only later, in `Savings`."""

    def for_model(self) -> str:
        """Return the tool result: compact JSON with every result so far, and why the run ended.

        A result that is JSON is nested as JSON. As text, each of its quotes and newlines would be escaped again.
        """
        calls = [
            step.model_dump(include={"tool", "arguments", "status"}) | results.nested(step.result)
            for step in self.steps
        ]
        report = {"routine": self.name, "status": self.status, "message": self.message, "steps": calls}
        return json.dumps(report, ensure_ascii=False, separators=(",", ":"))


class RoutineSavings(Frozen):
    """What one routine's runs saved."""

    routine: str
    name: str
    runs: int
    completed: int
    saved: Saved
    read_ahead: AheadSavings = AheadSavings()
    """Its part of `runs` and `saved`."""


class Savings(Frozen):
    """What the runs saved, in all and for each routine. As a tool, only a completed run saves."""

    runs: int
    completed: int
    saved: Saved
    routines: tuple[RoutineSavings, ...]
    read_ahead: AheadSavings = AheadSavings()
    """Its part of `runs` and `saved`."""


class Status(Frozen):
    """Whether Kata records, what it holds, and its bounds."""

    enabled: bool
    excluded: tuple[str, ...]
    declared: dict[str, Effect]
    calls: int
    conversations: int
    bytes: int
    path: str
    max_calls: int
    max_bytes: int
    max_days: int


class BadLine(Frozen):
    """A line of a history that could not be read."""

    line: int
    """In a Hermes database, the message's id."""
    problem: str


class Imported(Frozen):
    """What an import added."""

    conversations: int
    calls: int
    already_known: int
    """Conversations that added nothing, because they were recorded or imported before."""
    dropped: int
    """The oldest calls, which left to keep the history within its bounds."""
    bad_lines: tuple[BadLine, ...]


class AheadBacktest(Frozen):
    """What read-ahead would have saved, with the routines that paid on the half that they were mined from."""

    routines: tuple[int, int]
    reads: int
    hits: int
    requests_saved: int
    tokens_saved: int
    requests_percent: float
    tokens_percent: float
    cached_cost_percent: float
    """Tokens again, with the previous request's input at a tenth of the price."""
    undeclared: tuple[str, ...]
    """The tools that were counted as writes, because nobody has said what they do."""


class Backtest(Frozen):
    """What routines would have saved on conversations that they were not mined from."""

    conversations: int
    requests: int
    routines: tuple[int, int]
    """How many were tested on each fold."""
    saved: int
    """With the best choice at each trigger: an upper estimate."""
    fired: int
    fired_saved: int
    diverged: int
    diverged_not_read: int
    read_ahead: AheadBacktest
    bad_lines: tuple[BadLine, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def best_choice_percent(self) -> float:
        return round(100 * self.saved / max(self.requests, 1), 2)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def always_fired_percent(self) -> float:
        return round(100 * (self.fired_saved - self.diverged) / max(self.requests, 1), 2)
