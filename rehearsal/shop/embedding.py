"""Keys inside a cell: in JSON, in a delimited list, or in text such as `gid://shop/Customer/7`.

A key is found by its place in the cell's text, so that replacing it leaves every other byte as it was.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rehearsal import cells
from rehearsal.cells import Cell

Form = Literal["path", "delimiter", "pattern"]
FORMS: tuple[Form, ...] = ("path", "delimiter", "pattern")
Step = tuple[Literal["item", "member", "name"], str]
"""One step down a JSON value: to an array's item, to an object's member, or to that member's name."""

KEY = "{key}"
KEY_TEXT = r"[0-9A-Za-z]+(?:[-_][0-9A-Za-z]+)*"

_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{}:,]|[^\s\[\]{}:,"]+')
_STEP = re.compile(r'\[\*\]|\.\*~|\.\*|\.(?:"(?:[^"\\]|\\.)*"|[\w-]+)')
_MEMBERS_NUMBER = re.compile(r'"\s*:\s*(-?\d+(?:\.\d+)?)\s*[,}]')
_PADDING = " \t\r\n\"'{}[]"


class Span(NamedTuple):
    """A key, and where it stands in a cell's text."""

    key: str
    start: int
    end: int
    within: int | None = None
    """If it names a member of a JSON object, where that object starts. No two names in it may be equal."""


@dataclass(frozen=True)
class Embedding:
    """How a column's cells hold keys."""

    form: Form
    text: str

    def __str__(self) -> str:
        return {"path": f"at {self.text}", "delimiter": f"in a list with {self.text!r}"}.get(
            self.form, f"as {self.text}"
        )

    @property
    def fault(self) -> str | None:
        """What is wrong with the text, as a mapping gave it."""
        if self.form == "path" and not re.fullmatch(rf"\$({_STEP.pattern})*", self.text):
            return '`path` is a path such as "$.owner.id", "$.ids[*]" or, for the names in an object, "$.*~"'
        if self.form == "pattern" and (self.text.count(KEY) != 1 or self.text == KEY):
            return '`pattern` is text with {key} in it once, such as "customers,{key}"'
        return None if self.text else "`delimiter` cannot be empty"

    def keys(self, cell: Cell) -> list[str]:
        """The keys in a cell, each once."""
        return list(dict.fromkeys(place.key for place in self.places(cell)))

    def places(self, cell: Cell) -> list[Span]:
        """Every key in a cell. A cell of another form has none."""
        if cell is None:
            return []
        text = _text(cell)
        if self.form == "path":
            wanted = _STEP.findall(self.text)
            return [place for path, place in json_places(text) if _follows(path, wanted)]
        if self.form == "delimiter":
            return list(_list_places(text, self.text))
        before, after = map(re.escape, self.text.split(KEY))
        found = re.finditer(rf"(?<![\w]){before}({KEY_TEXT}){after}(?![\w-])", text)
        return [Span(match[1], *match.span(1)) for match in found]

    def replaced(self, cell: Cell, new_keys: Mapping[str, str], *, adding: bool = False) -> Cell:
        """The cell with these keys replaced.

        Raises `ValueError` if a JSON object would have a name twice, unless `adding` and both members are numbers.
        """
        places = self.places(cell)
        if not any(place.key in new_keys for place in places):
            return cell
        text = _text(cell)
        while clash := _first_clash(places, new_keys):
            if not adding or (added := _added(text, *clash)) is None:
                raise ValueError("an object in it has an entry for each of the two")
            text, places = added, self.places(added)
        for place in reversed(places):
            if place.key in new_keys:
                text = text[: place.start] + new_keys[place.key] + text[place.end :]
        if isinstance(cell, bytes):
            return text.encode(errors="surrogateescape")
        return text


def _first_clash(places: list[Span], new_keys: Mapping[str, str]) -> tuple[Span, Span] | None:
    """Two members of one object that would come to have the same name."""
    seen: dict[tuple[int, str], Span] = {}
    for place in places:
        if place.within is not None:
            first = seen.setdefault((place.within, new_keys.get(place.key, place.key)), place)
            if first.key != place.key:
                return first, place
    return None


def _added(text: str, first: Span, later: Span) -> str | None:
    """The text without the later member, whose number is added to the first one's. None if either has no number."""
    ours, theirs = (_MEMBERS_NUMBER.match(text, span.end) for span in (first, later))
    if not ours or not theirs:
        return None
    comma = text.rindex(",", 0, later.start)
    total = str(cells.add([ours[1], theirs[1]]))
    return f"{text[: ours.start(1)]}{total}{text[ours.end(1) : comma]}{text[theirs.end(1) :]}"


def key_text(key: Cell) -> str:
    """A stored key as it is written inside another cell."""
    return str(cells.as_key(key))


def json_places(text: str) -> Iterator[tuple[tuple[Step, ...], Span]]:
    """Each number, string and member's name in a JSON text, with the path to it. Other text has none."""
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return
    path: list[Step] = []
    starts: list[int] = []
    is_name = False
    for token in _JSON_TOKEN.finditer(text):
        word = token[0]
        if word in ("[", "{"):
            path.append(("item", "") if word == "[" else ("member", ""))
            starts.append(token.start())
        elif word in ("]", "}"):
            path.pop()
            starts.pop()
        elif word not in (",", ":", "true", "false", "null"):
            quote = int(word[0] == '"')
            place = Span(json.loads(word) if quote else word, token.start() + quote, token.end() - quote)
            if is_name:
                path[-1] = ("member", place.key)
                yield (*path[:-1], ("name", "")), place._replace(within=starts[-1])
            else:
                yield tuple(path), place
        is_name = word in ("{", ",") and path[-1][0] == "member"


def written_step(step: Step) -> str:
    """A step as a `path` path writes it."""
    kind, name = step
    if kind == "member":
        return "." + (name if re.fullmatch(r"[\w-]+", name) else json.dumps(name))
    return "[*]" if kind == "item" else ".*~"


def _follows(path: tuple[Step, ...], wanted: list[str]) -> bool:
    if len(path) != len(wanted):
        return False
    for (kind, name), written in zip(path, wanted, strict=True):
        named = written in (".*", f".{name}") or (
            written.startswith('."') and json.loads(written[1:]) == name
        )
        if not (named if kind == "member" and written != ".*~" else written == written_step((kind, name))):
            return False
    return True


def _list_places(text: str, delimiter: str) -> Iterator[Span]:
    """The entries of a list, without the spaces, quotes and brackets around them."""
    start = 0
    for entry in text.split(delimiter):
        if key := entry.strip(_PADDING):
            first = start + entry.index(key)
            yield Span(key, first, first + len(key))
        start += len(entry) + len(delimiter)


def _text(cell: Cell) -> str:
    return cell.decode(errors="surrogateescape") if isinstance(cell, bytes) else str(cell)
