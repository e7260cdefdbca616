"""One normalising of names and contact details, for the finder and the rules alike.

Each function takes a stored value and returns "" when it says nothing.
"""

import re

from anyascii import anyascii

_NOT_WORD = re.compile(r"[^a-z0-9]+")
_NOT_DIGIT = re.compile(r"\D+")


def text(value: object) -> str:
    """Lower-case ASCII words, one space apart."""
    return "" if value is None else _NOT_WORD.sub(" ", anyascii(str(value)).lower()).strip()


def name(value: object) -> str:
    return text(value)


def email(value: object) -> str:
    return "" if value is None else str(value).strip().casefold()


def phone(value: object) -> str:
    return "" if value is None else _NOT_DIGIT.sub("", str(value))


def date(value: object) -> str:
    return text(value)


def same_name(a: object, b: object) -> bool:
    return name(a) == name(b)


def same_phone(a: object, b: object) -> bool:
    return phone(a) == phone(b)


def same_date(a: object, b: object) -> bool:
    return date(a) == date(b)


def is_placeholder(normalised: str) -> bool:
    """Whether a normalised email, phone or date is the kind that people enter to skip a field."""
    return len(set(normalised)) <= 1
