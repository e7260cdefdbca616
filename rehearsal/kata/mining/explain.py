"""Finds every way in which a recorded value could have come from the inputs and the earlier results."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any, Literal

from rehearsal.kata.history.secret_patterns import MASK
from rehearsal.kata.history.trace import Call
from rehearsal.kata.mining.identifiers import holds_id, is_id
from rehearsal.kata.mining.walks import Walk
from rehearsal.kata.routine.bindings import (
    Binding,
    BindingScope,
    Const,
    Data,
    DataPath,
    Input,
    Item,
    ListOf,
    Template,
    ValueSource,
    as_text,
    json_equal,
    members,
    sources,
)
from rehearsal.kata.routine.shapes import FieldPath

_MAX_PLACES = 1500
_MAX_MEMBERS = 60
_MAX_LINES = 20
_MAX_TEMPLATE = 2000
_CODE_ARGUMENTS = ("code", "script", "program", "sql")
_BARE = re.compile(r"[\w#./:-]+")
_SQL = re.compile(
    r"(?is)\s*(select\b.*\bfrom|insert\s+into|update\b.*\bset|delete\s+from|with\b.*\bselect)\b"
)

Location = tuple[DataPath, Literal["value", "key"]]


class _Index:
    """Where each value stands in one result."""

    def __init__(self, result: Any) -> None:
        self.scalars: dict[str | float, list[Location]] = defaultdict(list)
        self.lists: list[tuple[DataPath, list[Any]]] = []
        for value, (path, take) in islice(_places(result, ()), _MAX_PLACES):
            if isinstance(value, list):
                self.lists.append((path, value))
            elif type(value) in (str, int, float) and value != "":
                self.scalars[value].append((path, take))
        self.texts = [(text, value) for value in self.scalars if len(text := str(value)) <= _MAX_TEMPLATE]


def _places(value: Any, path: DataPath) -> Iterator[tuple[Any, Location]]:
    """Yield the values and keys inside a result, each with where it stands."""
    yield value, (path, "value")
    if len(path) >= 8 or (isinstance(value, str) and "\n" not in value):
        return
    inside = members(value) or []
    limit = _MAX_LINES if isinstance(value, str) else _MAX_MEMBERS
    for position, (key, member) in enumerate(inside[:limit]):
        if isinstance(key, str):
            yield key, ((*path, position), "key")
        # An id must not be frozen into a path either.
        yield from _places(member, (*path, key if isinstance(key, str) and not holds_id(key) else position))
    if len(inside) > 1 and not isinstance(value, dict):
        yield from _places(inside[-1][1], (*path, -1))


@lru_cache(maxsize=2048)
def _index(call: Call) -> _Index:
    return _Index(call.result)


def release() -> None:
    """Empty the cache that holds on to the searched history."""
    _index.cache_clear()


def pattern(binding: Binding) -> Binding:
    """Return a binding without its positions, so that a search's first and second hit compare equal."""
    if isinstance(binding, Template | ListOf):
        parts: Any = tuple(part if isinstance(part, str) else pattern(part) for part in binding.parts)
        return replace(binding, parts=parts)
    if isinstance(binding, Data):
        return Data(binding.step, tuple(0 if isinstance(k, int) else k for k in binding.path), binding.take)
    return binding


class BindingFinder:
    """Explains values by what the model had seen at one point of a walk."""

    def __init__(self, walk: Walk, inputs: Mapping[str, Any], steps: int, loops: list[bool]) -> None:
        self._inputs = inputs
        self._scope = walk.scope(inputs, steps)
        self._indexes: list[tuple[int, DataPath, _Index]] = [
            (step, (position,) if loops[step] else (), _index(call))
            for step, calls in enumerate(walk.calls[:steps])
            for position, call in enumerate(calls)
        ]

    def bindings(self, field: FieldPath, value: Any) -> list[Binding]:
        """Return every binding that gives this value. An id is never explained as a constant."""
        name = next(key for key in reversed(field) if isinstance(key, str))
        found: list[Binding] = []
        # Nothing flows into a program's text. A booking code is no program.
        if name not in _CODE_ARGUMENTS or _BARE.fullmatch(str(value)):
            if isinstance(value, list):
                found += self._lists(value)
            found += self._exact(value)
            if isinstance(value, str) and len(value) <= _MAX_TEMPLATE and not _SQL.match(value):
                found += self._templates(value, cuts=not found)
        return found if is_id(name, value) else [*found, Const.of(value)]

    def _exact(self, value: Any) -> list[ValueSource]:
        """Return the inputs and the places in results that hold exactly this value."""
        found: list[ValueSource] = [
            Input(name) for name, given in self._inputs.items() if json_equal(given, value)
        ]
        if type(value) in (str, int, float):
            found += self._data(value)
        if type(value) in (int, float):
            found += [replace(data, take="number") for data in self._data(str(value)) if data.take == "value"]
        return found

    def _data(self, value: str | float) -> list[Data]:
        """Return where a value stands. Of places that differ only by position, the first and the last count."""
        found: dict[object, Data] = {}
        for step, prefix, index in self._indexes:
            for path, take in index.scalars.get(value, ()):
                data = Data(step, prefix + path, take)
                found.setdefault((pattern(data), -1 in path), data)
        return list(found.values())[:12]

    def _lists(self, value: list[Any]) -> list[Binding]:
        """Return the bindings that give this list: copied whole, gathered from members, or built of values."""
        found: list[Binding] = [
            Data(step, prefix + path)
            for step, prefix, index in self._indexes
            for path, recorded in index.lists
            if recorded == value
        ]
        parts = [self._exact(item) for item in value[:_MAX_MEMBERS]]
        if not parts or not all(parts):
            return found
        for source in parts[0]:
            if isinstance(source, Data) and source.take == "value":
                gathered = (Data(source.step, each.path + rest) for each, rest in collections(source))
                found += [data for data in gathered if data.value(self._scope) == value]
        if len(value) <= 5:
            found += [ListOf((first, *(others[0] for others in parts[1:]))) for first in parts[0]]
        return found

    def _templates(self, value: str, *, cuts: bool) -> list[Template]:
        """Return the templates that give this text. With `cuts`, they may use a part of an input."""
        pieces: dict[str, list[ValueSource]] = defaultdict(list)
        for name, given in self._inputs.items():
            text = as_text(given)
            if text and given != value and _stands_in(text, value):
                pieces[text].append(Input(name))
            elif cuts and isinstance(given, str) and (cut := _shared_part(name, given, value)):
                pieces[cut.cut(given)].append(cut)
        inside = {
            scalar: text
            for _, _, index in self._indexes
            for text, scalar in index.texts
            if text in value and scalar != value and MASK not in text and _stands_in(text, value)
        }
        for scalar, text in inside.items():
            pieces[text] += [data for data in self._data(scalar) if data.take == "value" or holds_id(text)]
        longest = sorted((text for text in pieces if pieces[text]), key=len, reverse=True)[:6]
        # Each piece alone, all together, and all but one: a piece may be there by chance.
        choices = [[text] for text in longest] + [longest] + [[t for t in longest if t != u] for u in longest]
        found = [
            _fill(value, {text: pieces[text][min(rank, len(pieces[text]) - 1)] for text in texts})
            for texts in filter(None, choices)
            for rank in range(min(3, max(len(pieces[text]) for text in texts)))
        ]
        return [
            template
            for template in dict.fromkeys(found)
            if not any(isinstance(part, str) and holds_id(part) for part in template.parts)
        ]


def _find_whole(text: str, value: str) -> int:
    """Return where `text` first stands in `value` without splitting a run of letters and digits, or -1."""
    start = value.find(text)
    while start >= 0:
        end = start + len(text)
        joined_before = text[0].isalnum() and value[start - 1 : start].isalnum()
        if not joined_before and not (text[-1].isalnum() and value[end : end + 1].isalnum()):
            break
        start = value.find(text, start + 1)
    return start


def _stands_in(text: str, value: str) -> bool:
    return any(map(str.isalnum, text)) and _find_whole(text, value) >= 0


def _shared_part(name: str, given: str, value: str) -> Input | None:
    """Return the longest run of an input's words that the value holds too: `cart.py` in `tests/test_cart.py`."""
    words = list(islice(re.finditer(r"[^\W_]+", given), 9))
    if len(words) == 9:
        return None
    spans = [(first.start(), last.end()) for at, first in enumerate(words) for last in words[at:]]
    for start, end in sorted(spans, key=lambda span: span[0] - span[1]):
        if 3 <= end - start < len(given) and _find_whole(given[start:end], value) >= 0:
            prefix, suffix = given[:start], given[end:]
            return None if holds_id(prefix) or holds_id(suffix) else Input(name, prefix, suffix)
    return None


def _fill(value: str, holes: Mapping[str, ValueSource]) -> Template:
    """Return the value as a template, with each of the texts in `holes` replaced by its source."""

    def split(rest: str, texts: list[str]) -> Iterator[str | ValueSource]:
        while texts and (start := _find_whole(texts[0], rest)) >= 0:
            yield from split(rest[:start], texts[1:])
            yield holes[texts[0]]
            rest = rest[start + len(texts[0]) :]
        if rest and texts:
            yield from split(rest, texts[1:])
        elif rest:
            yield rest

    return Template(tuple(split(value, list(holes))))


def collections(data: Data) -> Iterator[tuple[Data, DataPath]]:
    """Yield the collections that a place may be a member of, each with the path from the member to the place."""
    for position in reversed(range(len(data.path))):
        before, rest = data.path[:position], data.path[position + 1 :]
        nested = tuple(None if isinstance(key, int) else key for key in before)
        for prefix in dict.fromkeys([before, nested]):
            yield Data(data.step, (*prefix, None)), rest


def loops_for(bindings: list[Binding]) -> list[Data]:
    """Return the collections that these bindings could be looping over."""
    places = (source for binding in bindings for source in sources(binding) if isinstance(source, Data))
    return list(
        dict.fromkeys(each for data in places if None not in data.path for each, _ in collections(data))
    )


def in_loop(binding: Binding, each: Data) -> Binding:
    """Return the binding rewritten to read the current item wherever it read a member of `each`."""
    if isinstance(binding, Template | ListOf):
        parts: Any = tuple(part if isinstance(part, str) else in_loop(part, each) for part in binding.parts)
        return replace(binding, parts=parts)
    if not isinstance(binding, Data) or binding.step != each.step or len(binding.path) < len(each.path):
        return binding
    if not all(key is None or key == other for key, other in zip(each.path, binding.path, strict=False)):
        return binding
    rest = binding.path[len(each.path) :]
    if binding.take == "value":
        return Item(rest)
    return Item(None) if binding.take == "key" and not rest else binding


def uses_item(binding: Binding) -> bool:
    return any(isinstance(source, Item) for source in sources(binding))


def values_over(binding: Binding, each: Data, scope: BindingScope) -> list[Any] | None:
    """Return the binding's value for each item of a collection, or None if there is no such collection."""
    items = each.items(scope)
    return None if items is None else [binding.value(scope._replace(item=item)) for item in items]
