"""Parses a shell command into fixed text and words that may vary, and puts it together again.

Only plain commands joined by pipes, `&&`, `||` and `;` are understood. Anything else is opaque: it has no
word that may vary, and is never a read.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

from rehearsal.kata.routine import commands

if TYPE_CHECKING:
    from tree_sitter import Language, Node

Quote = Literal["", "'", '"']

_MAX_LENGTH = 4096
_JOINERS = ("|", "&&", "||", ";")
_PLAIN = re.compile(r"[\w@%+=:,./^-]+")
_EXPANDING = re.compile(r"[\w@%+=:,./^~*?\[\]{}!-]+")
_INERT_IN_QUOTES = re.compile(r'(?:[^$`"\\!]|\\[^$`"\\\n!])*')
_SILENCE = re.compile(r"[12&]?> ?/dev/null|[12]?>&[12]|< ?(?!/dev/)[\w./-]+")
_TO_FILE = re.compile(r"[12&]?>>? ?[\w./-]+")


@dataclass(frozen=True)
class Script:
    """A parsed command: its fixed text, the words that may vary, and its effect."""

    text: tuple[str, ...]
    """The fixed text before, between and after the words."""
    words: tuple[str, ...]
    quotes: tuple[Quote, ...]
    effect: Literal["read", "external", "unknown"]
    reason: str
    folders: tuple[str, ...] = ()
    """Where its `cd` commands go, in order."""


class _Word(NamedTuple):
    value: str
    start: int
    end: int
    quote: Quote | None
    """None unless the word could be written again from its value alone."""
    expands: bool = False


class _Opaque(Exception):
    """Raised for a command that is not understood. The message says why."""


def is_operand(value: object) -> bool:
    """Whether a value, once quoted, can only be data. A leading dash would make it an option."""
    return isinstance(value, str) and value.isprintable() and value[:1] not in ("", "-")


def quote(value: str, style: Quote) -> str:
    """Quote one whole word, in the examples' style where that is safe for this value."""
    if (style == '"' and _INERT_IN_QUOTES.fullmatch(value)) or (style == "'" and "'" not in value):
        return f"{style}{value}{style}"
    return shlex.quote(value)


def join(text: Sequence[str], words: Sequence[str]) -> str:
    """Put the words between the pieces of fixed text."""
    return "".join(fixed + word for fixed, word in zip(text, [*words, ""], strict=True))


def _parse(command: str) -> Script:
    from tree_sitter import Parser

    source = command.encode()
    root = Parser(_bash()).parse(source).root_node
    if root.has_error or source[: root.start_byte].strip(b" \t\n") or source[root.end_byte :].strip(b" \t\n"):
        raise _Opaque("it does not parse")
    nodes = list(_simple_parts(root, source))
    lines = [[_word(child, source) for child in node.children] for node in nodes if node.type == "command"]
    redirects = [_text(node, source) for node in nodes if node.type == "file_redirect"]
    if not lines or any(line[0].quote != "" for line in lines):
        raise _Opaque("it names no plain command")
    if not all(_SILENCE.fullmatch(text) or _TO_FILE.fullmatch(text) for text in redirects):
        raise _Opaque("it has an unusual redirection")

    variable = _variable_words(lines)
    starts = [0, *(word.end for word in variable)]
    ends = [*(word.start for word in variable), len(source)]
    text = tuple(source[start:end].decode() for start, end in zip(starts, ends, strict=True))
    words, quotes = tuple(word.value for word in variable), tuple(word.quote or "" for word in variable)
    folders = tuple(line[-1].value for line in lines if line[0].value == "cd")
    return Script(text, words, quotes, *_classify(lines, redirects), folders)


def parse(command: str) -> Script:
    """Parse a command. One that is not understood is all fixed text, with the effect `unknown`."""
    try:
        # Where tree-sitter and a shell could split words differently, believe neither.
        if len(command) > _MAX_LENGTH or "\\\n" in command or not re.sub("[\t\n]", "", command).isprintable():
            raise _Opaque("it is very long or holds unusual characters")
        return _parse(command)
    except (_Opaque, RecursionError) as cause:
        return Script((command,), (), (), "unknown", f"the command is not understood: {cause}")


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _text(node: "Node", source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode()


def _simple_parts(node: "Node", source: bytes) -> Iterator["Node"]:
    """Yield the commands and redirections, in order."""
    for left, right in pairwise(node.children):
        gap = source[left.end_byte : right.start_byte]
        within_line = node.type in ("command", "redirected_statement")
        if gap.strip(b" \t" if within_line else b" \t\n") or (node.type == "command" and not gap):
            raise _Opaque("its words are ambiguous")
    if node.type in ("command", "file_redirect"):
        yield node
    elif node.type in ("program", "list", "pipeline", "redirected_statement"):
        for child in node.children:
            yield from _simple_parts(child, source)
    elif node.type not in _JOINERS:
        raise _Opaque(f"it uses {node.type.replace('_', ' ')}")


def _word(node: "Node", source: bytes) -> _Word:
    """Return a word's value and how it is quoted."""
    text, span = _text(node, source), (node.start_byte, node.end_byte)
    if node.type in ("word", "number", "command_name", "concatenation") and _EXPANDING.fullmatch(text):
        return _Word(text, *span, "") if _PLAIN.fullmatch(text) else _Word(text, *span, None, expands=True)
    if node.type == "raw_string":
        return _Word(text[1:-1], *span, "'")
    if node.type == "string" and text[0] == '"' and _INERT_IN_QUOTES.fullmatch(text[1:-1]):
        return _Word(text[1:-1], *span, '"')
    if node.type == "concatenation":
        parts = [_word(child, source) for child in node.children]
        if sum(part.end - part.start for part in parts) == node.end_byte - node.start_byte:
            value = "".join(part.value for part in parts)
            # A value with an apostrophe is quoted in pieces.
            return _Word(
                value, *span, "'" if shlex.quote(value) == text else None, any(p.expands for p in parts)
            )
    raise _Opaque("a word of it is computed or escaped")


def _variable_words(lines: list[list[_Word]]) -> list[_Word]:
    """Return the words that are only data; none if any command may run what it is given."""
    variable = []
    for name, *words in lines:
        first = commands.first_free_word(name.value, [word.value for word in words])
        if first is None:
            return []
        variable += [word for word in words[first:] if word.quote is not None and is_operand(word.value)]
    return variable


def _classify(
    lines: list[list[_Word]], redirects: list[str]
) -> tuple[Literal["read", "external", "unknown"], str]:
    """Return the effect of the whole command, and the reason for it."""
    calls = [(name.value, [w.value for w in words], any(w.expands for w in words)) for name, *words in lines]
    for name, words, _ in calls:
        if commands.is_external(name, words):
            return "external", f"`{name}` reaches other machines"
    for name, words, expands in calls:
        if not commands.only_reads(name, words, expands=expands):
            return "unknown", f"`{name}` is not known to only read when used like this"
    if not all(map(_SILENCE.fullmatch, redirects)):
        return "unknown", "the command redirects into a file"
    names = ", ".join(dict.fromkeys(f"`{name}`" for name, _, _ in calls))
    return "read", f"with these options, {names} can only read"
