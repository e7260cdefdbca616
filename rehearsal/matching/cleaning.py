"""Normalising a whole packed column at once. Only the unusual values are handled one by one."""

import re
from collections.abc import Callable
from functools import lru_cache

from rehearsal import normalize
from rehearsal.matching import firms
from rehearsal.matching.fields import Field
from rehearsal.normalize import IDEOGRAPHS
from rehearsal.packed import SEPARATOR, Packed
from rehearsal.shop.details import Kind

_LONGEST = 200
_FAMILY_FIRST = re.compile(f"(?<![^{SEPARATOR}])([{IDEOGRAPHS}]) ?([{IDEOGRAPHS}]{{1,3}})(?![^{SEPARATOR}])")
_NOT_ASCII = re.compile("[^\0-\x7f]+")
_EXTENSION = re.compile(
    rf"(?<=\d)[ ,(.-]{{0,3}}(x|ext[a-z]*)[ .:#]*\d+[ )]*(?![^{SEPARATOR}])", re.IGNORECASE
)
_spelt = lru_cache(maxsize=1 << 15)(normalize.in_latin)
_DIRECTIONS = ("north", "south", "east", "west")
_GENDERS = {
    **dict.fromkeys("m male man mr sir herr monsieur senor dhr".split(), "m"),  # noqa: SIM905
    **dict.fromkeys("f w female woman mrs ms miss frau mme mlle madame sra senora mevr".split(), "f"),  # noqa: SIM905
}


def _lower_case(keep: str) -> bytes:
    """Return a table for `bytes.translate` that lowers letters and turns punctuation into spaces."""
    characters = map(chr, range(128))
    return "".join(c.lower() if c.isalnum() or c in keep else " " for c in characters).encode().ljust(256)


_WORDS = _lower_case(keep=SEPARATOR)
_NAMES = _lower_case(keep=SEPARATOR + ",&")
_NOT_DIGITS = bytes(b for b in range(256) if chr(b) not in "0123456789" + SEPARATOR)
_IN_PLAIN_EMAILS = bytes(b for b in range(33, 127) if chr(b) not in "<:") + SEPARATOR.encode()


def field_columns(field: Field, batch: Packed) -> list[str]:
    """Return the normalised columns of a field. A date in three columns becomes one."""
    columns = [batch.columns[at] for at in field.columns]
    if field.kind is Kind.BIRTH and len(columns) > 1:
        parts = zip(*(words(column).split(SEPARATOR) for column in columns), strict=True)
        columns = [SEPARATOR.join(f"{y}-{m:0>2}-{d:0>2}" if y and m and d else "" for y, m, d in parts)]
    return list(map(_CLEANERS.get(field.kind, words), columns))


def words(column: str, table: bytes = _WORDS) -> str:
    """Return `normalize.text` of each value."""
    text = _ascii(column).translate(table, b"'`")
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    edge = SEPARATOR.encode()
    return text.replace(b" " + edge, edge).replace(edge + b" ", edge).strip(b" ").decode()


def name_parts(column: str) -> str:
    return words(column if column.isascii() else firms.mark_native_forms(column))


def whole_names(column: str) -> str:
    """Return `words` that keep their commas, since a comma shows that the family name comes first."""
    if not column.isascii():
        column = _FAMILY_FIRST.sub(r"\1,\2", firms.mark_native_forms(column))
    return words(column, _NAMES)


def storable(column: str) -> str:
    """Return the values as written, less any bytes that are not UTF-8."""
    return column.encode(errors="replace").decode()


def _ascii(column: str) -> bytes:
    return (column if column.isascii() else _NOT_ASCII.sub(lambda run: _spelt(run[0]), column)).encode()


def _codes(column: str) -> str:
    return _ascii(column).translate(_WORDS).translate(None, b" ").decode()


def _streets(column: str) -> str:
    streets = words(column)
    for direction in _DIRECTIONS:
        streets = streets.replace(f" {direction} ", f" {direction[0]} ")
    return streets


def _emails(column: str) -> str:
    if column.isascii() and not column.encode().translate(None, _IN_PLAIN_EMAILS):
        return column.lower()
    return storable(SEPARATOR.join(map(normalize.email, column.split(SEPARATOR))).replace(" ", ""))


def _phones(column: str) -> str:
    if "x" in column or "X" in column:
        column = _EXTENSION.sub("", column)
    return _ascii(column).translate(None, _NOT_DIGITS).decode()


def _each_distinct(clean: Callable[[str], str]) -> Callable[[str], str]:
    """Return a cleaner for a column that repeats a few values."""

    def clean_column(column: str) -> str:
        values = column.split(SEPARATOR)
        cleaned = {value: clean(value[:_LONGEST]) for value in set(values)}
        return SEPARATOR.join(map(cleaned.__getitem__, values))

    return clean_column


def _births(column: str) -> str:
    """Return YYYYMMDD. A date that reads two ways takes the first: swapped days and months compare as close."""
    shapes = _ascii(column).translate(bytes.maketrans(b"123456789", b"0" * 9))
    if shapes.replace(b"0000-00-00", b"").strip(SEPARATOR.encode()):
        return _each_distinct(_birth)(column)
    return _phones(column)


def _birth(value: str) -> str:
    readings = normalize.date_readings(value)
    return "{:04}{:02}{:02}".format(*readings[0]) if readings else normalize.phone(value)


_CLEANERS: dict[Kind, Callable[[str], str]] = {
    Kind.EMAIL: _emails,
    Kind.PHONE: _phones,
    Kind.STREET: _streets,
    Kind.BIRTH: _births,
    Kind.GENDER: _each_distinct(lambda value: _GENDERS.get(normalize.text(value), "")),
    Kind.TENANT: storable,
    **dict.fromkeys((Kind.POSTCODE, Kind.ID, Kind.NUMBER), _codes),
}
