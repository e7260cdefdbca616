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
    Const,
    Data,
    Input,
    Member,
    Scope,
    Template,
    same,
)
from rehearsal.kata.routine.shapes import Field, Shape, fields_of

Effect = Literal["read", "write", "external", "unknown"]
"""In rising order. `unknown` is a step that nothing classifies."""
EFFECTS: tuple[Effect, ...] = get_args(Effect)

MAX_STEPS = 8
MAX_ITEMS = 20


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Unsettled(Exception):
    """The data at hand does not settle a step's call."""


class Argument(Frozen):
    field: Field
    bindings: tuple[Binding, ...]
    """All that fitted the examples. They must agree at run time."""

    @property
    def name(self) -> str:
        return ".".join(map(str, self.field))

    @property
    def label(self) -> str:
        return " = ".join(binding.label for binding in self.bindings)

    def value(self, scope: Scope) -> Any:
        values = [value for binding in self.bindings if (value := binding.value(scope)) is not MISSING]
        if not values:
            raise Unsettled(f"{self.label} has no value")
        if not all(same(values[0], value) for value in values[1:]):
            raise Unsettled(f"the sources of {self.name} disagree ({self.label})")
        return values[0]


class Command(Frozen):
    """A shell command: fixed text around whole words, which are the arguments `(argument, 0)` onwards."""

    argument: str
    text: tuple[str, ...]
    quotes: tuple[shell.Quote, ...]


class Step(Frozen):
    tool: str
    arguments: tuple[Argument, ...]
    command: Command | None = None
    each: tuple[Data, ...] = ()
    """What the step loops over. If several lists fitted the examples, they must agree at run time."""
    effect: Effect = "unknown"
    reason: str = ""

    @property
    def asks(self) -> bool:
        return self.effect in ("external", "unknown")

    @cached_property
    def shape(self) -> Shape:
        script = (self.command.argument, self.command.text) if self.command else None
        return Shape(self.tool, tuple(argument.field for argument in self.arguments), script)

    @property
    def title(self) -> str:
        words = self.command.text[0].split()[:1] if self.command else []
        return self.tool + "".join(f" ({word})" for word in words) + (" for each" if self.each else "")

    @property
    def signature(self) -> str:
        call = f"{self.tool}({', '.join(f'{name}={value}' for name, value in self.describe().items())})"
        return f"{call} for each item of {self.loop}" if self.each else call

    @property
    def loop(self) -> str:
        return " = ".join(source.label for source in self.each)

    def describe(self) -> dict[str, str]:
        plain = {a.name: a.label for a in self.arguments if not _is_word(a.field)}
        if not self.command:
            return plain
        words = [a.label for a in self.arguments if _is_word(a.field)]
        return {self.command.argument: shell.join(self.command.text, words), **plain}

    @property
    def as_read(self) -> "Step":
        """For finding a loop's data, which repeated items do not change. Examples are of the step itself."""
        return self.model_copy(update={"effect": "read"})

    def calls(self, scope: Scope) -> list[dict[str, Any]]:
        """The arguments of each call that the step makes."""
        return [self.assemble(values) for values in self.values(scope)]

    def values(self, scope: Scope) -> list[list[Any]]:
        """Each call as its fields' values. A loop gives at most one call more than it may make."""
        if not self.each:
            return [[argument.value(scope) for argument in self.arguments]]
        lists = [items for source in self.each if (items := source.items(scope)) is not None]
        if not lists:
            raise Unsettled(f"{self.loop} has no value")
        first, *others = (self._over(items, scope) for items in lists)
        if not all(same_calls(first, other) for other in others):
            raise Unsettled(f"the lists to loop over disagree ({self.loop})")
        return first

    def _over(self, items: list[Member], scope: Scope) -> list[list[Any]]:
        distinct: list[list[Any]] = []
        for item in items:
            values = [argument.value(scope._replace(item=item)) for argument in self.arguments]
            if values not in distinct:
                distinct.append(values)
            elif self.effect != "read":
                # Two equal lines of a return are two restocks, but two lines of one order are one refund.
                raise Unsettled(
                    f"two items of {self.loop} give the same call, and only a read may skip a repeat, "
                    "so none was done"
                )
            if len(distinct) > MAX_ITEMS:
                break
        return distinct

    def assemble(self, values: list[Any]) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        words = []
        for argument, value in zip(self.arguments, values, strict=True):
            if _is_word(argument.field):
                if not shell.is_operand(value):
                    raise Unsettled(f"{argument.label} is not safe as a word of a shell command")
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
    format: Literal[1] = 1
    inputs: dict[str, tuple[str, ...]]
    """Each input's JSON types. All inputs are read off the first call."""
    steps: tuple[Step, ...]

    @property
    def effect(self) -> Effect:
        return max((step.effect for step in self.steps), key=EFFECTS.index)

    @property
    def tools(self) -> list[str]:
        return list(dict.fromkeys(step.tool for step in self.steps))

    @property
    def outline(self) -> list[tuple[Shape, bool]]:
        """What the versions of one routine share."""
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
        if tool != self.steps[0].tool or not isinstance(arguments, Mapping):
            return None
        shape, values = fields_of(tool, arguments)
        return self.inputs_from(values) if shape == self.steps[0].shape else None

    def inputs_from(self, values: list[Any]) -> dict[str, Any] | None:
        """As `inputs_for`, given the fields of a call that has the first step's shape."""
        inputs: dict[str, Any] = {}
        for argument, value in zip(self.steps[0].arguments, values, strict=True):
            match argument.bindings[0]:
                case Const(constant=constant) if same(constant, value):
                    continue
                case Input(name=name):
                    found = value
                case Template(parts=(str(prefix), Input(name=name), str(suffix))):
                    found = Input(name, prefix, suffix).cut(value)
                case _:
                    return None
            if not fits(found, self.inputs.get(name, ())) or not same(inputs.setdefault(name, found), found):
                return None
        return inputs


_JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


def json_type(value: object) -> str:
    return _JSON_TYPES.get(type(value), "null")


def fits(value: object, types: tuple[str, ...]) -> bool:
    kind = json_type(value)
    return value is not MISSING and (kind in types or (kind == "integer" and "number" in types))


def same_calls(left: list[list[Any]], right: list[list[Any]]) -> bool:
    """Whether two loops make the same calls, in any order."""
    return all(values in right for values in left) and all(values in left for values in right)


def _is_word(field: Field) -> bool:
    return isinstance(field[-1], int)
