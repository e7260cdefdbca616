"""The union of JSON arrays, JSON objects or delimited lists. Each entry keeps the text that it was written in."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from rehearsal.cells import Cell

_DECODER = json.JSONDecoder(parse_float=Decimal, parse_int=Decimal)
_GAP = re.compile(r"[\s,:]*")
_DELIMITER = re.compile(r"\s*[;|]\s*|\s*\n"), re.compile(r"\s*,\s*")
_STRUCTURE = re.compile(r'[\[\]{}"]|^[(<]')
"""What a plain list never has, and a serialised value, a point or a range does."""
_ARRAY_ITEM = r'"(?:[^"\\]|\\.)*"|[^,{}"]+'
_SQL_ARRAY = re.compile(rf"\{{(?:{_ARRAY_ITEM})(?:,(?:{_ARRAY_ITEM}))*\}}")


class Entry(NamedTuple):
    name: object
    """What makes two entries clash: an object's key, and otherwise the value itself."""
    value: object
    text: str


class Collection(NamedTuple):
    """A value, taken apart."""

    brackets: str
    """`[]` or `{}`, or empty for a delimited list."""
    separator: str
    entries: list[Entry]
    is_json: bool = True

    def written(self, entries: Sequence[Entry]) -> str:
        return self.brackets[:1] + self.separator.join(entry.text for entry in entries) + self.brackets[1:]


def is_collection(value: Cell) -> bool:
    """Whether a value has brackets or a delimiter, and so is plainly more than one piece of text."""
    found = _parse(value)
    return found is not None and bool(found.brackets or found.separator)


def join(values: Sequence[Cell]) -> str | None:
    """The union of values of one form, in which the earlier entry wins a clash. None if their forms differ."""
    parsed = _alike(values)
    if parsed is None:
        return None
    entries = list(parsed[0].entries)
    names = {entry.name for entry in entries}
    for other in parsed[1:]:
        for entry in other.entries:
            if entry.name not in names:
                names.add(entry.name)
                entries.append(entry)
    if len(entries) == len(parsed[0].entries):
        return str(values[0])
    separator = next((part.separator for part in parsed if part.separator), ",")
    return parsed[0]._replace(separator=separator).written(entries)


def missing(value: Cell, within: Cell) -> str | None:
    """The entries of `value` that `within` lacks, as text: empty if there is none, and None if the forms differ."""
    parsed = _alike([value, within])
    if parsed is None:
        return None
    present = {(entry.name, entry.value) for entry in parsed[1].entries}
    lacking = [entry for entry in parsed[0].entries if (entry.name, entry.value) not in present]
    return parsed[0]._replace(separator=parsed[0].separator or ",").written(lacking) if lacking else ""


def _alike(values: Sequence[Cell]) -> list[Collection] | None:
    parsed = [found for value in values if (found := _parse(value))]
    brackets = {part.brackets for part in parsed}
    # `{}` is both an empty JSON object and an empty SQL array.
    languages = {part.is_json for part in parsed if part.entries}
    delimiters = {part.separator.strip() for part in parsed if part.separator}
    if len(parsed) < len(values) or max(len(brackets), len(languages), len(delimiters)) > 1:
        return None
    return parsed


def _parse(value: Cell) -> Collection | None:
    if not isinstance(value, str):
        return None
    text = value.strip()
    if text.startswith(("[", "{")):
        return _parse_json(text) or _parse_sql_array(text)
    if _STRUCTURE.search(text):
        return None
    for delimiter in _DELIMITER:
        if found := delimiter.search(text):
            items = filter(None, delimiter.split(text))
            return Collection("", found[0], [Entry(item, item, item) for item in items])
    return Collection("", "", [Entry(text, text, text)])


def _parse_json(text: str) -> Collection | None:
    try:
        _DECODER.decode(text)
        pieces = list(_json_pieces(text))
    except (ValueError, RecursionError):
        return None
    if text[0] == "[":
        entries = [Entry(value, value, text[start:end]) for value, start, end in pieces]
    else:
        members = zip(pieces[::2], pieces[1::2], strict=True)
        entries = [Entry(key, value, text[start:end]) for (key, start, _), (value, _, end) in members]
    separator = ", " if re.search(r'(, |": )', text) else ","
    return Collection(text[0] + text[-1], separator, entries)


def _json_pieces(text: str) -> Iterator[tuple[object, int, int]]:
    """Each key and value at the top level of valid JSON, with where it starts and ends."""
    end = 1
    while (gap := _GAP.match(text, end)) and gap.end() < len(text) - 1:
        value, end = _DECODER.raw_decode(text, gap.end())
        yield _comparable(value), gap.end(), end


def _comparable(value: object) -> object:
    """A JSON value that can be hashed, and in which `true` is not 1."""
    if isinstance(value, dict):
        return frozenset((key, _comparable(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_comparable, value))
    return type(value), value


def _parse_sql_array(text: str) -> Collection | None:
    """PostgreSQL's `{a,"b c"}`."""
    if not _SQL_ARRAY.fullmatch(text):
        return None
    items = re.findall(_ARRAY_ITEM, text[1:-1])
    return Collection("{}", ",", [Entry(item, item, item) for item in items], is_json=False)
