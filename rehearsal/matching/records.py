"""From a shop's rows to normalised records, a column at a time."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from rehearsal import normalize
from rehearsal.matching import names
from rehearsal.matching.kinds import BIRTH_PARTS, NAME_PARTS, Field, Kind

Cells = Sequence[Sequence[object]]
"""A batch of rows, column by column."""

_LONGEST = 200
_SEVERAL = (Kind.EMAIL, Kind.PHONE)
_EXTENSION = re.compile(r"(?<=\d)\W*(x|ext\w*)\W*\d+\s*$", re.IGNORECASE)
_GENDERS = {"m": "m", "male": "m", "man": "m", "f": "f", "female": "f", "w": "f", "woman": "f"}


class Layout:
    """Which fields a table has. The first four are always the parts of the name."""

    def __init__(self, kinds: Sequence[Kind | None]) -> None:
        self._at = {kind: tuple(i for i, found in enumerate(kinds) if found is kind) for kind in Kind}
        at = self._at
        self._wholes = at[Kind.NAME] + at[Kind.COMPANY]
        self.fields = [Field(kind, at[kind]) for kind in NAME_PARTS]
        if not at[Kind.BIRTH] and at[Kind.BIRTH_DAY]:
            self.fields.append(Field(Kind.BIRTH, tuple(at[part][0] for part in BIRTH_PARTS)))
        self.fields += [Field(kind, at[kind][:1]) for kind in (Kind.BIRTH, Kind.GENDER) if at[kind]]
        self.fields += [Field(kind, at[kind]) for kind in (*_SEVERAL, Kind.STREET) if at[kind]]
        for kind in (Kind.POSTCODE, Kind.CITY, Kind.REGION, Kind.ID, Kind.NUMBER, Kind.OTHER):
            self.fields += [Field(kind, (column,)) for column in at[kind]]
        if at[Kind.NAME] or at[Kind.GIVEN] or at[Kind.FAMILY]:
            self.fields += [Field(Kind.OTHER, (column,)) for column in at[Kind.COMPANY]]
        # Most columns repeat a few values, and these caches end with the search.
        remember = lru_cache(maxsize=1 << 16, typed=True)
        self._name_part = remember(names.split_part)
        self._clean = {kind: clean if kind in _UNIQUE else remember(clean) for kind, clean in _CLEAN.items()}

    def records(self, cells: Cells) -> list[Sequence[str]]:
        """The normalised values, field by field. Several emails or phones stand a space apart."""
        return [
            *self._names(cells),
            *(self._values(field, cells) for field in self.fields[len(NAME_PARTS) :]),
        ]

    def _values(self, field: Field, cells: Cells) -> list[str]:
        clean, columns = self._clean[field.kind], [cells[column] for column in field.columns]
        if len(columns) == 1:
            return list(map(clean, columns[0]))
        if field.kind is Kind.BIRTH:
            return [_birth_from_parts(parts) for parts in zip(*columns, strict=True)]
        cleaned = zip(*(map(clean, column) for column in columns), strict=True)
        return [" ".join(dict.fromkeys(filter(None, values))) for values in cleaned]

    def _names(self, cells: Cells) -> list[Sequence[str]]:
        blank = [""] * len(cells[0])
        (given, junior), (middle, _), (family, senior) = (
            self._part(kind, cells) or (blank, blank) for kind in NAME_PARTS[:3]
        )
        generation = list(map(max, junior, senior))
        for column in self._at[Kind.GENERATION]:
            generation = list(map(max, generation, map(names.generation, cells[column])))
        parts: list[Sequence[str]] = [given, middle, family, generation]
        for column in self._wholes:
            # A whole name, and then a company's, stands in where the parts are empty.
            filled = (
                name if whole is None or name[0] or name[2] else names.split_whole(whole)
                for name, whole in zip(zip(*parts, strict=True), cells[column], strict=True)
            )
            parts = list(zip(*filled, strict=True))
        return parts

    def _part(self, kind: Kind, cells: Cells) -> list[Sequence[str]]:
        columns = [cells[column] for column in self._at[kind]]
        if len(columns) > 1:
            columns = [[" ".join(map(normalize.plain, values)) for values in zip(*columns, strict=True)]]
        return list(zip(*map(self._name_part, columns[0]), strict=True)) if columns else []


def _email(value: object) -> str:
    address = normalize.email(value)[:_LONGEST]
    return address if address.isprintable() and " " not in address else "".join(address.split())


def _phone(value: object) -> str:
    if isinstance(value, str) and ("x" in value or "X" in value):
        value = _EXTENSION.sub("", value)
    digits = normalize.phone(value)
    return digits[:_LONGEST] if len(digits) > 5 else ""


def _birth(value: object) -> str:
    """YYYYMMDD. A date that reads two ways takes the first, as swapped days and months compare as close."""
    if normalize.is_placeholder(normalize.date(value)):
        return ""
    readings = normalize.date_readings(value)
    return "{:04}{:02}{:02}".format(*readings[0]) if readings else normalize.phone(value)[:_LONGEST]


def _birth_from_parts(parts: Sequence[object]) -> str:
    year, month, day = map(normalize.text, parts)
    return _birth(f"{year}-{month}-{day}") if year and month and day else ""


def _words(value: object) -> str:
    words = normalize.text(value)[:_LONGEST]
    return "" if words in ("n a", "na", "none", "null", "unknown") else words


def _code(value: object) -> str:
    code = _words(value).replace(" ", "")
    return code if code.strip("0") else ""


_CLEAN: dict[Kind, Callable[[object], str]] = {
    Kind.EMAIL: _email,
    Kind.PHONE: _phone,
    Kind.BIRTH: _birth,
    Kind.GENDER: lambda value: _GENDERS.get(normalize.text(value), ""),
    **dict.fromkeys((Kind.STREET, Kind.CITY, Kind.REGION, Kind.OTHER), _words),
    **dict.fromkeys((Kind.POSTCODE, Kind.ID, Kind.NUMBER), _code),
}
_UNIQUE = (Kind.EMAIL, Kind.PHONE, Kind.STREET, Kind.ID, Kind.NUMBER)
