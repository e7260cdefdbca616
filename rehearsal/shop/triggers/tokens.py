"""Splitting SQL into tokens, so that nothing in a comment or a string is taken for a statement."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_QUOTED = r'"(?:[^"]|"")*"'
_BACKQUOTED = r"`(?:[^`]|``)*`"
_STRING = r"'(?:[^']|'')*'"
_ESCAPED_STRING = r"'(?:[^'\\]|''|\\.)*'"
_COMMENT = r"/\*.*?(?:\*/|\Z)"


def _pattern(skip: str, string: str, quoted: str) -> re.Pattern[str]:
    word = r"[\w$\x80-\U0010ffff]+"
    return re.compile(
        rf"(?P<skip>\s+|{skip})|(?P<string>{string})|(?P<quoted>{quoted})|(?P<word>{word})|:=|<=>|>>|.",
        re.DOTALL,
    )


_PATTERNS = {
    "sqlite": _pattern(rf"--[^\n]*|{_COMMENT}", _STRING, rf"{_QUOTED}|{_BACKQUOTED}|\[[^\]]*\]"),
    "postgresql": _pattern(
        r"--[^\n\r]*",
        rf"[eE]{_ESCAPED_STRING}|{_STRING}|\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$",
        _QUOTED,
    ),
    # The server runs what stands in a comment that starts with an exclamation mark.
    "mysql": _pattern(
        rf"/\*M?!\d*|--(?=\s)[^\n]*|\#[^\n]*|{_COMMENT}|\*/",
        _ESCAPED_STRING,
        rf'"(?:[^"\\]|""|\\.)*"|{_BACKQUOTED}',
    ),
}


class Token(NamedTuple):
    text: str
    """A keyword or a name in upper case, or a sign. It is empty for a string and for a quoted name."""
    name: str = ""
    """The name that it would be, without its quotes."""


def tokens(sql: str, dialect: str) -> Iterator[Token]:
    pattern, position = _PATTERNS[dialect], 0
    while found := pattern.match(sql, position):
        if dialect == "postgresql" and sql.startswith("/*", position):
            position = _after_nested_comment(sql, position)
            continue
        position, text = found.end(), found[0]
        if found["word"]:
            yield Token(text.upper(), text)
        elif found["quoted"]:
            yield Token("", text[1:-1].replace(text[0] * 2, text[0]))
        elif found["string"]:
            yield Token("")
        elif not found["skip"]:
            yield Token(text)


def _after_nested_comment(sql: str, start: int) -> int:
    depth = 0
    for mark in re.finditer(r"/\*|\*/", sql[start:]):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return start + mark.end()
    return len(sql)
