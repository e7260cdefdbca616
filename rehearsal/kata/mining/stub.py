"""A dispatcher that answers from a recorded turn and touches nothing."""

from typing import Any

from rehearsal.kata.history.trace import Call
from rehearsal.kata.mining.walks import Walk
from rehearsal.kata.models import StepBlocked
from rehearsal.kata.routine.program import MAX_ITEMS, Program
from rehearsal.kata.routine.shapes import split_call


class Stub:
    """Answers a call only if the agent made it next. Loop members and parallel calls may come in any order.

    Unless `verbatim`, a shell command may quote its words differently.
    """

    def __init__(self, program: Program, start: Walk, *, verbatim: bool = False) -> None:
        self._requests = start.turn.requests[start.start : start.start + len(program.steps) * MAX_ITEMS]
        self._looped = {step.tool for step in program.steps if step.each}
        self._verbatim = verbatim
        self.answered: list[Call] = []
        self._unexpected: str | None = None

    def __call__(self, tool: str, arguments: dict[str, Any]) -> str:
        for request in self._requests:
            waiting = [call for call in request.calls if call not in self.answered]
            for call in waiting:
                if call.tool == tool and self._equal(call, arguments):
                    self.answered.append(call)
                    return call.text if call.ok else "Error: this call failed when it was recorded"
            if waiting and not (tool in self._looped and all(call.tool == tool for call in waiting)):
                break
        self._unexpected = tool
        raise StepBlocked("the agent did not make this call here")

    def _equal(self, call: Call, arguments: dict[str, Any]) -> bool:
        if self._verbatim or call.arguments is None:
            return call.arguments == arguments
        return call.fields == split_call(call.tool, arguments)

    @property
    def _complete(self) -> int:
        """How many requests in a row had all their calls made."""
        for number, request in enumerate(self._requests):
            if not set(request.calls) <= set(self.answered):
                return number
        return len(self._requests)

    @property
    def diverged(self) -> str | None:
        """The tool of a call that the agent did not make there, or None."""
        reached = {call for request in self._requests[: self._complete + 1] for call in request.calls}
        return self._unexpected or next((call.tool for call in self.answered if call not in reached), None)

    @property
    def saved(self) -> int:
        """How many later requests the run made needless; 0 if it diverged."""
        later = self._requests[1 : self._complete]
        return 0 if self.diverged else sum(all(call.ok for call in request.calls) for request in later)
