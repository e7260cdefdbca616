"""The terms of a search as a person typed it, and whether they fit a customer's details."""

import re
import unicodedata

from rehearsal import digests, normalize
from rehearsal.errors import RehearsalError

_LONGEST = 200
_TERM = re.compile(r"(?<![^\s,;])\+?\(?\d(?:[\s()./‐-―-]{0,3}\d){4,}(?![^\s,;])|[^\s,;]+")
_NUMBER = re.compile(r"[\d\s()+./‐-―-]+")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_SHORTEST_PHONE = 7


def visible(text: str) -> str:
    """Return a search without its invisible characters, or refuse one that is too long."""
    # Text that is copied from a page or an address book often has marks of direction around it.
    shown = " ".join("".join(char for char in text if unicodedata.category(char) != "Cf").split())
    if len(text) > _LONGEST or not shown.isprintable():
        raise RehearsalError("invalid_search", f"Search for up to {_LONGEST} printable characters.")
    return shown


def split(text: str) -> list["Term"]:
    return [Term(typed) for typed in _TERM.findall(text) or [text]]


class Term:
    """A word of a search, or a number with all its groups of digits."""

    def __init__(self, typed: str) -> None:
        self._typed = typed
        key = typed.removeprefix("#")
        self._keys = {key, digests.canonical(key)}
        self._words = [_wanted(word) for word in typed.split()]
        self.digits = normalize.phone(typed).lstrip("0") if _NUMBER.fullmatch(typed) else ""

    def fits(self, key: str, details: str) -> bool:
        if key in self._keys:
            return True
        return all(any(spelling in details for spelling in word) for word in self._words)

    def dials(self, phone: str) -> bool:
        """Whether this is part of that phone number, or all of it with a country code or a trunk prefix."""
        stored = normalize.phone(phone).lstrip("0")
        if self.digits in stored:
            return True
        if len(stored) < _SHORTEST_PHONE or stored[-6:] != self.digits[-6:]:
            return False
        return self.digits.endswith(stored) or normalize.same_phone(self._typed, phone)


def _wanted(word: str) -> list[str]:
    """Return the spellings of a typed word, any of which will do."""
    lower = unicodedata.normalize("NFC", word).casefold()
    # Without its punctuation `#18` would fit any 18, and in Latin letters 王伟 would fit 王薇.
    is_latin = all("LATIN" in unicodedata.name(char, "") for char in lower if char.isalpha())
    if not is_latin or word.startswith("#") or not any(map(str.isalnum, word)):
        return [lower]
    return list(filter(None, {lower, normalize.text(lower), normalize.text(lower.translate(_UMLAUTS))}))


def spellings(details: str) -> str:
    """Return a customer's details as written and in plain letters, a line each: Müller, Muller and Mueller."""
    if details.isascii():
        return f"{details.lower()}\n{normalize.text(details)}"
    lower = unicodedata.normalize("NFC", details).casefold()
    return f"{lower}\n{normalize.text(lower)}\n{normalize.text(lower.translate(_UMLAUTS))}"
