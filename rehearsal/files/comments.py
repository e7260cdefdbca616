"""Carrying a person's comments over to a TOML text that was written anew."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

_STRING = r""""(?:\\.|[^"\\])*"|'[^']*'"""
_CODE = re.compile(rf"""(?:{_STRING}|[^#"'])*""")
_HEADING = re.compile(r"\[\[?\s*([\w.-]+)\s*\]\]?")
_KEY = re.compile(rf"({_STRING}|[\w.-]+)\s*=")

_Place = tuple[str, int, str]
"""A section, how many of that name have begun, and a key in it. A heading has no key."""


def carried_over(old: str, new: str) -> str:
    """Return `new` with each comment of `old` at the same entry. Those of an entry that has gone come last."""
    above: dict[_Place, list[str]] = defaultdict(list)
    beside: dict[_Place, list[str]] = defaultdict(list)
    waiting: list[str] = []
    for place, code, comment in _lines(old):
        if code:
            above[place] += waiting
            waiting = []
        if comment:
            (beside[place] if code else waiting).append(comment)
    lines = []
    for place, code, _ in _lines(new):
        if code:
            lines += above.pop(place, [])
            code = "  ".join([code, *beside.pop(place, [])])
        lines.append(code)
    left = [comment for comments in (*above.values(), *beside.values(), waiting) for comment in comments]
    return "".join(f"{line}\n" for line in (*lines, *left))


def _lines(text: str) -> Iterator[tuple[_Place, str, str]]:
    """Yield each line's entry, code and comment. The further lines of a long value belong to its entry."""
    section, key, begun = "", "", Counter[str]()
    for line in text.removesuffix("\n").split("\n"):
        end = match.end() if (match := _CODE.match(line)) else 0
        code, comment = (
            (line[:end].strip(), line[end:].strip()) if line[end:][:1] == "#" else (line.strip(), "")
        )
        if heading := _HEADING.fullmatch(code):
            section, key = heading[1], ""
            begun[section] += 1
        elif entry := _KEY.match(code):
            key = entry[1].strip("\"'").casefold()
        yield (section, begun[section], key), code, comment
