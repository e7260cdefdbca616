"""Telling whether free text names a person. Only whole names, addresses and numbers count."""

import re
from collections.abc import Mapping

from rehearsal import normalize
from rehearsal.cells import Cell
from rehearsal.shop.mapping import Customers

_DIGIT_GROUPS = re.compile(r"\+?\d+(?:[\s()./-]{1,3}\d+)*")
_MOST_GROUPS = 7
_POSSESSIVE = re.compile(r"['’]s\b")


class Mentions:
    """One person's names, emails, phones and birth dates."""

    def __init__(self) -> None:
        self._phrases: set[str] = set()
        self._emails: set[str] = set()
        self._phones: set[str] = set()

    def learn(self, about: Customers, row: Mapping[str, Cell]) -> None:
        """Take in the details of one of their rows."""
        name = normalize.name(" ".join(normalize.plain(row.get(column)) for column in about.columns("name")))
        words = name.split()
        # "Ana Maria Silva" is also written "Ana Silva" and "Silva, Ana Maria".
        for given in (words[:-1], words[:-1][:1]):
            self._add_phrase([*given, *words[-1:]])
            self._add_phrase([*words[-1:], *given])
        birth_date = normalize.text(
            " ".join(normalize.plain(row.get(n)) for n in about.columns("birth_date"))
        )
        if len(birth_date) >= len("1 2 85"):
            self._phrases.add(birth_date)
        self._emails.update(normalize.email(row.get(column)) for column in about.columns("email"))
        self._phones.update(normalize.plain(row.get(column)) for column in about.columns("phone"))

    def found_in(self, text: str | None) -> bool:
        if not text:
            return False
        # Normalising drops apostrophes, which would make "Li's" another word.
        words = f" {normalize.text(text)} | {normalize.text(_POSSESSIVE.sub(' ', text))} "
        return (
            any(f" {phrase} " in words for phrase in self._phrases)
            or any(_has_email(text.lower(), email) for email in self._emails if "@" in email)
            or any(_has_phone(run, phone) for run in _DIGIT_GROUPS.findall(text) for phone in self._phones)
        )

    def _add_phrase(self, words: list[str]) -> None:
        phrase = " ".join(words)
        if len(phrase) > 3 and not normalize.is_placeholder(phrase):
            self._phrases.add(phrase)


def _has_email(text: str, email: str) -> bool:
    """Return whether the text holds this address, and not just a longer one that ends or starts with it."""
    return re.search(rf"(?<![\w.+-]){re.escape(email)}(?![\w-]|\.\w)", text) is not None


def _has_phone(run: str, phone: str) -> bool:
    """Return whether a run of digit groups is this number without its area code, or holds all of it."""
    digits = normalize.phone(run)
    if len(digits) < 7:
        return False
    if normalize.phone(phone).endswith(digits):
        return True
    groups = re.findall(r"\+?\d+", run)
    for start in range(len(groups)):
        for length in range(1, _MOST_GROUPS + 1):
            if normalize.same_phone("".join(groups[start : start + length]), phone):
                return True
    return False
