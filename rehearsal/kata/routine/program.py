"""A routine's program: steps, and where each argument comes from. It is plain data with a digest."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict

from rehearsal.kata.routine import shell
from rehearsal.kata.routine.bindings import (
    MISSING,
    Binding,
    BindingScope,
    Const,
    Data,
    Input,
    Member,
    Template,
    json_equal,
    sources,
)
from rehearsal.kata.routine.shapes import CallShape, FieldPath, split_call

Effect = Literal["read", "write", "external", "unknown"]
"""In rising order. `unknown` is a step that nothing classifies."""
EFFECTS: tuple[Effect, ...] = get_args(Effect)

MAX_STEPS = 8
MAX_ITEMS = 20


class Frozen(BaseModel):
    """A model that cannot be changed once it is made."""

    model_config = ConfigDict(frozen=True)


class UndeterminedCall(Exception):
    """Raised when the inputs and results do not determine a step's call."""


class Argument(Frozen):
    """One field of a call, and where its value comes from."""

    field: FieldPath
    bindings: tuple[Binding, ...]
    """All that fitted the examples. They must agree at run time."""

    @property
    def name(self) -> str:
        return ".".join(map(str, self.field))

    @property
    def label(self) -> str:
        return " = ".join(binding.label for binding in self.bindings)

    @property
    def inputs(self) -> list[str]:
        """The names of the routine's inputs that the value is made from."""
        return [source.name for source in sources(self.bindings[0]) if isinstance(source, Input)]

    def value(self, scope: BindingScope) -> Any:
        """Return the value on which all the bindings agree."""
        values = [value for binding in self.bindings if (value := binding.value(scope)) is not MISSING]
        if not values:
            raise UndeterminedCall(f"{self.label} has no value")
        if not all(json_equal(values[0], value) for value in values[1:]):
            raise UndeterminedCall(f"the sources of {self.name} disagree ({self.label})")
        return values[0]


class ShellCommand(Frozen):
    """A shell command: fixed text around whole words, which are the arguments `(argument, 0)` onwards."""

    argument: str
    text: tuple[str, ...]
    quotes: tuple[shell.Quote, ...]

    @property
    def script(self) -> shell.Script:
        """The command as it parses with a plain word in each place."""
        return shell.parse(shell.join(self.text, ["word"] * len(self.quotes)))


class Step(Frozen):
    """One tool call, or one for each item of a list."""

    tool: str
    arguments: tuple[Argument, ...]
    command: ShellCommand | None = None
    each: tuple[Data, ...] = ()
    """What the step loops over. If several lists fitted the examples, they must agree at run time."""
    effect: Effect = "unknown"
    reason: str = ""

    @property
    def asks(self) -> bool:
        """Whether a person must agree to each call."""
        return self.effect in ("external", "unknown")

    @cached_property
    def shape(self) -> CallShape:
        script = (self.command.argument, self.command.text) if self.command else None
        return CallShape(self.tool, tuple(argument.field for argument in self.arguments), script)

    @property
    def folders(self) -> tuple[str, ...]:
        """Where its command moves the shell, in order."""
        return self.command.script.folders if self.command else ()

    @property
    def title(self) -> str:
        """A short name, such as `terminal (wc)` or `get_order for each`."""
        title = self.tool
        if self.command and (words := self.command.text[0].split()):
            title += f" ({words[0]})"
        if self.each:
            title += " for each"
        return title

    @property
    def signature(self) -> str:
        """The call in words, with the source of each argument."""
        call = f"{self.tool}({', '.join(f'{name}={value}' for name, value in self.describe().items())})"
        return f"{call} for each item of {self.loop}" if self.each else call

    @property
    def loop(self) -> str:
        """The list that the step loops over, in words."""
        return " = ".join(source.label for source in self.each)

    def describe(self) -> dict[str, str]:
        """Return each argument's name and its source in words."""
        plain = {a.name: a.label for a in self.arguments if not _is_word(a.field)}
        if not self.command:
            return plain
        words = [a.label for a in self.arguments if _is_word(a.field)]
        return {self.command.argument: shell.join(self.command.text, words), **plain}

    @property
    def as_read(self) -> "Step":
        """A copy of the step that counts as a read.

        A read skips repeated items, which must not matter when looking for the list that a step loops over.
        """
        return self.model_copy(update={"effect": "read"})

    def calls(self, scope: BindingScope) -> list[dict[str, Any]]:
        """Return the arguments of each call that the step makes."""
        return [self.assemble(values) for values in self.values(scope)]

    def values(self, scope: BindingScope) -> list[list[Any]]:
        """Return the fields' values for each call. A loop gives at most `MAX_ITEMS + 1` calls."""
        if not self.each:
            return [[argument.value(scope) for argument in self.arguments]]
        lists = [items for source in self.each if (items := source.items(scope)) is not None]
        if not lists:
            raise UndeterminedCall(f"{self.loop} has no value")
        first, *others = (self._values_for_items(items, scope) for items in lists)
        if not all(same_calls(first, other) for other in others):
            raise UndeterminedCall(f"the lists to loop over disagree ({self.loop})")
        return first

    def _values_for_items(self, items: list[Member], scope: BindingScope) -> list[list[Any]]:
        distinct: list[list[Any]] = []
        for item in items:
            values = [argument.value(scope._replace(item=item)) for argument in self.arguments]
            if values not in distinct:
                distinct.append(values)
            elif self.effect != "read":
                # Two equal lines of a return are two restocks, but two lines of one order are one refund.
                raise UndeterminedCall(
                    f"two items of {self.loop} give the same call, and only a read may skip a repeat, "
                    "so none was done"
                )
            if len(distinct) > MAX_ITEMS:
                break
        return distinct

    def assemble(self, values: list[Any]) -> dict[str, Any]:
        """Build a call's arguments from its fields' values, quoting the words of a shell command."""
        arguments: dict[str, Any] = {}
        words = []
        for argument, value in zip(self.arguments, values, strict=True):
            if _is_word(argument.field):
                if not shell.is_operand(value):
                    raise UndeterminedCall(f"{argument.label} is not safe as a word of a shell command")
                words.append(value)
                continue
            target: dict[Any, Any] = arguments
            for key in argument.field[:-1]:
                target = target.setdefault(key, {})
            target[argument.field[-1]] = value
        if self.command:
            quoted = map(shell.quote, words, self.command.quotes)
            arguments[self.command.argument] = shell.join(self.command.text, list(quoted))
        # A copy, so that a tool that edits its arguments cannot edit the program or an earlier result.
        return dict(json.loads(json.dumps(arguments)))


class Program(Frozen):
    """A routine's inputs and steps. This is the stored form that its digest covers."""

    format: Literal[1] = 1
    inputs: dict[str, tuple[str, ...]]
    """Each input's JSON types. All inputs are read off the first call."""
    steps: tuple[Step, ...]

    @property
    def effect(self) -> Effect:
        return max((step.effect for step in self.steps), key=EFFECTS.index)

    @property
    def read_ahead_obstacle(self) -> str | None:
        """Why its later steps may not run unasked, or None."""
        # A `cd` outlasts its command, so it may only go where the agent's own call has just gone.
        here = self.steps[0].folders[-1:]
        for number, step in enumerate(self.steps[1:], 2):
            if step.effect != "read":
                return f"step {number} ({step.tool}) is not a read, because {step.reason}"
            if not set(step.folders) <= set(here):
                return f"step {number} ({step.tool}) would move the agent's shell to another folder"
        return None

    @property
    def tools(self) -> list[str]:
        return list(dict.fromkeys(step.tool for step in self.steps))

    @property
    def outline(self) -> list[tuple[CallShape, bool]]:
        """Each step's shape and whether it loops, which all versions of one routine share."""
        return [(step.shape, bool(step.each)) for step in self.steps]

    @property
    def input_schema(self) -> dict[str, Any]:
        properties = {
            name: {"type": types[0] if len(types) == 1 else list(types)}
            for name, types in self.inputs.items()
        }
        return {
            "type": "object",
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }

    def inputs_for(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any] | None:
        """Return the inputs that make the first step this call, or None if the call does not fit."""
        if tool != self.steps[0].tool or not isinstance(arguments, Mapping):
            return None
        shape, values = split_call(tool, arguments)
        return self.inputs_from(values) if shape == self.steps[0].shape else None

    def inputs_from(self, values: list[Any]) -> dict[str, Any] | None:
        """Like `inputs_for`, given the values of a call that has the first step's shape."""
        inputs: dict[str, Any] = {}
        for argument, value in zip(self.steps[0].arguments, values, strict=True):
            match argument.bindings[0]:
                case Const(constant=constant) if json_equal(constant, value):
                    continue
                case Input(name=name):
                    found = value
                case Template(parts=(str(prefix), Input(name=name), str(suffix))):
                    found = Input(name, prefix, suffix).cut(value)
                case _:
                    return None
            if not fits(found, self.inputs.get(name, ())) or not json_equal(
                inputs.setdefault(name, found), found
            ):
                return None
        return inputs


_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


def json_type(value: object) -> str:
    return _JSON_TYPES.get(type(value), "null")


def fits(value: object, types: tuple[str, ...]) -> bool:
    """Whether a value has one of these JSON types."""
    kind = json_type(value)
    return value is not MISSING and (kind in types or (kind == "integer" and "number" in types))


def same_calls(left: list[list[Any]], right: list[list[Any]]) -> bool:
    """Whether two loops make the same calls, in any order."""
    return all(values in right for values in left) and all(values in left for values in right)


def _is_word(field: FieldPath) -> bool:
    return isinstance(field[-1], int)
