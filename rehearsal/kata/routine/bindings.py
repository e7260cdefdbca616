"""Bindings say where a value comes from: a constant, an input, an earlier result, or text made of those."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Final, Literal, NamedTuple

from pydantic import Field

MISSING: Final[Any] = object()
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")

DataPath = tuple[str | int | None, ...]
"""Keys and positions. None is every member. A text's members are its lines, and an object's its values."""
Member = tuple[str | int, Any]


class BindingScope(NamedTuple):
    """What a binding may read: the inputs, the earlier steps' results and a loop's current item."""

    inputs: Mapping[str, Any]
    results: Sequence[Any]
    item: Member | None = None


def json_equal(left: object, right: object) -> bool:
    """Compare two values as JSON does, where true is not 1."""
    return left == right and isinstance(left, bool) == isinstance(right, bool)


def members(value: object) -> list[Member] | None:
    """Return the keys and values of an object, a list or a text's lines; None for anything else."""
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, str):
        value = [line for line in value.splitlines() if line]
    return list(enumerate(value)) if isinstance(value, list) else None


def follow(value: Any, path: DataPath) -> Any:
    """Return what a path leads to, or MISSING."""
    for position, key in enumerate(path):
        if key is None:
            found = follow_wildcard(value, path[position:])
            return MISSING if found is None else [member for _, member in found]
        if isinstance(key, str):
            value = value.get(key, MISSING) if isinstance(value, dict) else MISSING
        else:
            inside = value if isinstance(value, list) else [member for _, member in members(value) or ()]
            value = inside[key] if -len(inside) <= key < len(inside) else MISSING
    return value


def follow_wildcard(value: Any, path: DataPath) -> list[Member] | None:
    """Return all that a path with a wildcard reaches, each with the key of its last wildcard."""
    star = path.index(None)
    inside, rest = members(follow(value, path[:star])), path[star + 1 :]
    if inside is None:
        return None
    if None not in rest:
        found = [(key, follow(member, rest)) for key, member in inside]
        return None if any(member is MISSING for _, member in found) else found
    nested = [follow_wildcard(member, rest) for _, member in inside]
    return None if None in nested else [member for group in nested for member in group or ()]


def _dotted(start: str, path: DataPath) -> str:
    spelled: dict[str | int | None, str] = {None: "*", -1: "last"}
    return ".".join([start, *(spelled.get(key, str(key)) for key in path)])


@dataclass(frozen=True)
class Const:
    """A fixed value."""

    text: str
    """The value as JSON."""
    kind: Literal["const"] = "const"

    @classmethod
    def of(cls, value: object) -> "Const":
        return cls(json.dumps(value, sort_keys=True, ensure_ascii=False))

    @property
    def constant(self) -> Any:
        return json.loads(self.text)

    @property
    def label(self) -> str:
        return self.text

    def value(self, scope: BindingScope) -> Any:
        return self.constant


@dataclass(frozen=True)
class Input:
    """An input, or what is left of it without a prefix and a suffix."""

    name: str
    prefix: str = ""
    suffix: str = ""
    kind: Literal["input"] = "input"

    @property
    def label(self) -> str:
        cuts = (("after", self.prefix), ("before", self.suffix))
        return "{" + self.name + "".join(f" {word} {text!r}" for word, text in cuts if text) + "}"

    def value(self, scope: BindingScope) -> Any:
        return self.cut(scope.inputs.get(self.name, MISSING))

    def cut(self, value: Any) -> Any:
        """Return the value without the prefix and the suffix, or MISSING if it lacks them."""
        if not (self.prefix or self.suffix):
            return value
        if not (isinstance(value, str) and value.startswith(self.prefix) and value.endswith(self.suffix)):
            return MISSING
        return value[len(self.prefix) : len(value) - len(self.suffix)] or MISSING


@dataclass(frozen=True)
class Data:
    """Part of an earlier step's result. A loop's result is the list of its calls' results."""

    step: int
    path: DataPath
    take: Literal["value", "key", "number"] = "value"
    """What is at the path, the key that it is under, or the number that its text spells."""
    kind: Literal["data"] = "data"

    @property
    def label(self) -> str:
        taken = "" if self.take == "value" else f"{self.take} at "
        return "{" + taken + _dotted(f"step {self.step + 1}", self.path) + "}"

    def value(self, scope: BindingScope) -> Any:
        if self.take == "key":
            holder = follow(self._result(scope), self.path[:-1])
            return follow(list(holder), self.path[-1:]) if isinstance(holder, dict) else MISSING
        value = follow(self._result(scope), self.path)
        if self.take == "number":
            return json.loads(value) if isinstance(value, str) and _NUMBER.fullmatch(value) else MISSING
        return value

    def items(self, scope: BindingScope) -> list[Member] | None:
        """Return the members to loop over, or None if the result has no such collection."""
        return follow_wildcard(self._result(scope), self.path) if None in self.path else None

    def _result(self, scope: BindingScope) -> Any:
        return scope.results[self.step] if 0 <= self.step < len(scope.results) else MISSING


@dataclass(frozen=True)
class Item:
    """Part of a loop's current item or, with no path, its key."""

    path: DataPath | None
    kind: Literal["item"] = "item"

    @property
    def label(self) -> str:
        return "{item's key}" if self.path is None else "{" + _dotted("item", self.path) + "}"

    def value(self, scope: BindingScope) -> Any:
        if scope.item is None:
            return MISSING
        return scope.item[0] if self.path is None else follow(scope.item[1], self.path)


ValueSource = Annotated[Input | Data | Item, Field(discriminator="kind")]


def as_text(value: object) -> str | None:
    """Return a value as a template writes it, or None if it is not a text or a number."""
    return str(value) if type(value) in (str, int, float) else None


@dataclass(frozen=True)
class Template:
    """Text made of fixed parts and values."""

    parts: tuple[str | ValueSource, ...]
    kind: Literal["template"] = "template"

    @property
    def label(self) -> str:
        return '"' + "".join(part if isinstance(part, str) else part.label for part in self.parts) + '"'

    def value(self, scope: BindingScope) -> Any:
        texts = [part if isinstance(part, str) else as_text(part.value(scope)) for part in self.parts]
        return MISSING if None in texts else "".join(filter(None, texts))


@dataclass(frozen=True)
class ListOf:
    """A list whose members each have their own source."""

    parts: tuple[ValueSource, ...]
    kind: Literal["list"] = "list"

    @property
    def label(self) -> str:
        return "[" + ", ".join(part.label for part in self.parts) + "]"

    def value(self, scope: BindingScope) -> Any:
        values = [part.value(scope) for part in self.parts]
        return MISSING if any(value is MISSING for value in values) else values


Binding = Annotated[Const | Input | Data | Item | Template | ListOf, Field(discriminator="kind")]


def sources(binding: Binding) -> list[ValueSource]:
    """Return the inputs, results and items that a binding reads."""
    if isinstance(binding, Template | ListOf):
        return [part for part in binding.parts if not isinstance(part, str)]
    return [] if isinstance(binding, Const) else [binding]
