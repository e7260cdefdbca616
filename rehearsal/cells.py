"""Stored values, exactly as a database holds them, and how they are shown and added."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal, InvalidOperation
from typing import NamedTuple

Cell = int | float | str | bytes | None
"""Text that is not valid UTF-8 keeps its bytes as surrogates. A server's other types arrive as text."""

Row = tuple[Cell, ...]

MASK = "(secret)"
EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)

_PREVIEW = 2000
_ZERO_DATE = "0000-00-00"
FLAGS = {
    "t": "f", "true": "false", "y": "n", "yes": "no", "on": "off", "1": "0", "j": "n", "s": "n", "o": "n",
    "ja": "nein", "sí": "no", "si": "no", "oui": "non", "sim": "não", "tak": "nie", "да": "нет", "はい": "いいえ",
}  # fmt: skip
"""The ways to write that a flag is on, each with its way to write that it is off."""
_FALSE = frozenset({*FLAGS.values(), "nee", "nej", "nei", "nao"})
_NEVER = re.compile(r"(0001-01-01|1900-01-01|1970-01-01)([T ].*)?")
_STORED_BYTES = re.compile("\udcff([a-z0-9]+):((?:[0-9A-F]{2})*)\\Z")
_SHOWN_BYTES = re.compile(r" \[([a-z0-9]+) ((?:[0-9A-F]{2})*)\]\Z")


class StoredText(NamedTuple):
    """Text whose stored bytes cannot be worked out from its characters.

    Its cell is the text, the surrogate of the byte 0xFF, the character set, a colon, and the bytes in hexadecimal.
    Plans store such cells, so that form must never change.
    """

    text: str
    charset: str
    data: bytes


def stored_text(value: Cell) -> StoredText | None:
    """The parts of a cell that carries its stored bytes, or None for any other cell."""
    if isinstance(value, str) and "\udcff" in value and (found := _STORED_BYTES.search(value)):
        return StoredText(value[: found.start()], found[1], bytes.fromhex(found[2]))
    return None


def from_shown(text: str) -> str:
    """The cell that `show` writes as this text, if it is one that carries its stored bytes. Otherwise the text."""
    return _SHOWN_BYTES.sub("\udcff\\1:\\2", text)


def same(a: object, b: object) -> bool:
    """Equal down to the storage class, which `==` is not: it takes 1 for 1.0."""
    return a == b and repr(a) == repr(b)


def exact(rows: Iterable[Row | None]) -> Iterator[str]:
    """For each row, a text that is equal only for the `same` row. It is never stored."""
    return map(repr, rows)


def blank(value: Cell) -> bool:
    """Whether a value is empty: NULL, white space or a zero date. The number zero is not, nor is any byte."""
    if isinstance(value, str):
        return not value.strip() or value.startswith(_ZERO_DATE)
    return value is None or value == b""


def truthy(value: Cell) -> bool:
    """Whether a flag is on, or a date is set. The first day that a column can hold stands for none."""
    if isinstance(value, bytes):
        return any(value)
    if isinstance(value, str):
        return not blank(value) and value.strip().lower() not in _FALSE and not _NEVER.fullmatch(value)
    return bool(value)


def number(value: Cell) -> Decimal | None:
    """A float counts as its shortest decimal, so that 0.1 and 0.2 make 0.3."""
    if value is None or isinstance(value, bytes):
        return None
    try:
        found = Decimal(str(value))
    except InvalidOperation:
        return None
    return found if found.is_finite() and abs(found.adjusted()) < 1000 else None


def add(values: Iterable[Cell]) -> Cell:
    """The exact sum of the numbers among `values`, in their own kind of storage."""
    present = [(value, found) for value in values if (found := number(value)) is not None]
    if not present:
        return None
    total = Decimal(0)
    for _, found in present:
        total = EXACT.add(total, found)
    if all(isinstance(value, int) for value, _ in present):
        return int(total)
    return format(total, "f") if any(isinstance(value, str) for value, _ in present) else float(total)


def show(value: Cell, *, whole: bool = False) -> int | float | str | None:
    """A value that JSON can carry. Unless `whole`, a long one is cut and says so."""
    if isinstance(value, bytes):
        value = f"x'{value.hex()}'"
    elif isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if not isinstance(value, str):
        return value
    if not value.isascii():
        value = _STORED_BYTES.sub(r" [\1 \2]", value)
        value = value.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return value if whole or len(value) <= _PREVIEW else f"{value[:_PREVIEW]}… ({len(value):,} characters)"


def as_key(value: Cell) -> int | str:
    """A stored key as proposals and reports write it."""
    if isinstance(value, int):
        return value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value.hex() if isinstance(value, bytes) else str(show(value, whole=True))


def label(values: Mapping[str, object]) -> str:
    """`id=20`, or `customer_id=2, tag='vip'`, from values that are ready to show."""
    return ", ".join(f"{name}={brief(value)}" for name, value in values.items())


def brief(value: object) -> str:
    """A value as a message quotes it: `20`, `'vip'` or `NULL`. Long text is cut."""
    if value is None:
        return "NULL"
    return repr(value[:40] + "…" if isinstance(value, str) and len(value) > 40 else value)
