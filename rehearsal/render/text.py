"""Users' text, made safe for a terminal and for a shell."""

import re
import shlex
import unicodedata
from typing import Literal

Section = Literal["merges", "claims", "takes", "notes", "conflicts", "decisions", "changes", "discarded"]
"""The lists of a plan's review."""

# Letters and marks by category, yet drawn as nothing.
_INVISIBLE = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0]")


def safe(value: object) -> str:
    """Return one line in which every control, direction or invisible character is spelled as an escape."""
    text = str(value)
    if text.isprintable() and (text.isascii() or not _INVISIBLE.search(text)):
        return text
    return "".join(char if _visible(char) else ascii(char)[1:-1] for char in text)


def safe_lines(text: str) -> str:
    """Make each line of our own text `safe`."""
    return "\n".join(map(safe, text.split("\n")))


def cut(value: object, limit: int) -> str:
    """Return the first `limit` characters made `safe`, with the length if there are more."""
    text = str(value)
    return safe(text) if len(text) <= limit else f"{safe(text[:limit])}… ({len(text):,} characters)"


def cell(value: int | float | str | None, limit: int = 200) -> str:
    """Format a stored value. Text is quoted wherever it could be mistaken for another value."""
    if value is None:
        return "NULL"
    text = cut(value, limit)
    return f'"{text}"' if value in ("", "NULL") or text != text.strip() else text


def moment(timestamp: str) -> str:
    return f"{safe(timestamp[:16]).replace('T', ' ')} UTC"


def command(prefix: str, *words: object) -> str:
    """Return a command that can be pasted into a shell, whatever its words hold."""
    return " ".join([prefix, *(_quoted(str(word)) for word in words)])


def operand(word: object) -> tuple[object, ...]:
    """Return a command's last word, after `--` if it would be taken for an option."""
    return ("--", word) if str(word).startswith("-") else (word,)


def _quoted(word: str) -> str:
    if safe(word) == word:
        return shlex.quote(word)
    data = word.encode(errors="surrogateescape")
    return "$'" + "".join(chr(byte) if bytes([byte]).isalnum() else f"\\x{byte:02x}" for byte in data) + "'"


def _visible(char: str) -> bool:
    return (char.isprintable() or unicodedata.category(char) == "Zs") and not _INVISIBLE.match(char)
