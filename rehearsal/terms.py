"""The terms of a search as a person typed it, and whether they fit a customer's details."""

import re
import string
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from anyascii import anyascii

from rehearsal import digests, normalize
from rehearsal.errors import RehearsalError
from rehearsal.packed import SEPARATOR

_LONGEST = 200
_TERM = re.compile(r"(?<![^\s,;])\+?\(?\d(?:[\s()./‐-―-]{0,3}\d){4,}(?![^\s,;])|[^\s,;]+")
_NUMBER = re.compile(r"[\d\s()+./‐-―-]+")
_UMLAUTS = {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"}
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_SIGNS = str.maketrans(dict.fromkeys(f"{string.punctuation}\t\r\n", " ") | dict.fromkeys("'`"))
_latin = lru_cache(maxsize=4096)(anyascii)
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
        self._words = [_wanted(word) for word in typed.split()] or [{typed}]
        self.digits = normalize.phone(typed).lstrip("0") if _NUMBER.fullmatch(typed) else ""

    def fits(self, key: str, details: str) -> bool:
        return bool(self.fitting([key], [details]))

    def fitting(self, keys: Sequence[str], everyone: Sequence[str]) -> set[int]:
        """Return the positions of the customers whose key this is, or whose `spellings` hold all its words."""
        holding = (
            {n for wanted in word for n, details in enumerate(everyone) if wanted in details}
            for word in self._words
        )
        return set.intersection(*holding) | {n for n, key in enumerate(keys) if key in self._keys}

    def dials(self, phone: str) -> bool:
        """Whether this is part of that phone number, or all of it with a country code or a trunk prefix."""
        stored = normalize.phone(phone).lstrip("0")
        if self.digits in stored:
            return True
        if len(stored) < _SHORTEST_PHONE or stored[-6:] != self.digits[-6:]:
            return False
        return self.digits.endswith(stored) or normalize.same_phone(self._typed, phone)


def _wanted(word: str) -> set[str]:
    """Return the spellings of a typed word, any of which will do."""
    # Without its punctuation `#18` would fit any 18, and in Latin letters 王伟 would fit 王薇.
    is_latin = all("LATIN" in unicodedata.name(char, "") for char in word if char.isalpha())
    written, *plain = _each_spelling(word)
    if not is_latin or word.startswith("#"):
        return {written}
    return {written, *filter(None, map(str.strip, plain))}


def spellings(details: str) -> str:
    """Return a customer's details as written and in plain letters, a line each: Müller, Muller and Mueller."""
    return "\n".join(_each_spelling(details))


def spellings_of_many(everyone: Iterable[str]) -> list[str]:
    """Return the `spellings` of each, by a few calls on all of them at once. None may hold `SEPARATOR`."""
    each = (text.split(SEPARATOR) for text in _each_spelling(SEPARATOR.join(everyone)))
    return list(map("\n".join, zip(*each, strict=True)))


def _each_spelling(text: str) -> list[str]:
    written = respelled = unicodedata.normalize("NFC", text).casefold()
    for letter, pair in _UMLAUTS.items():
        respelled = respelled.replace(letter, pair)
    return [written, *map(_plain, dict.fromkeys((written, respelled)))]


def _plain(text: str) -> str:
    """Return a text in ASCII letters and digits, with a space for other signs and none for an apostrophe."""
    latin = text if text.isascii() else _NOT_ASCII.sub(lambda match: _latin(match[0]).lower(), text)
    return latin.translate(_SIGNS)
