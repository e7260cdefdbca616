"""From a shop's rows to normalised records, a column at a time."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from rehearsal import normalize
from rehearsal.matching import names
from rehearsal.matching.kinds import BIRTH_PARTS, NAME_PARTS, Field, Kind
from rehearsal.matching.memo import Memo

Cells = Sequence[Sequence[object]]
"""A batch of rows, column by column."""

_LONGEST = 200
_ONE_FIELD = (Kind.EMAIL, Kind.PHONE, Kind.STREET, Kind.POSTCODE, Kind.CITY)
_EXTENSION = re.compile(r"(?<=\d)\W*(x|ext\w*)\W*\d+\s*$", re.IGNORECASE)
_NOTHING = frozenset({"n a", "na", "none", "null", "unknown"})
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
        self.fields += [Field(kind, at[kind]) for kind in _ONE_FIELD if at[kind]]
        for kind in (Kind.REGION, Kind.ID, Kind.NUMBER, Kind.OTHER):
            self.fields += [Field(kind, (column,)) for column in at[kind]]
        parts = tuple(column for kind in NAME_PARTS for column in at[kind])
        self.name_columns = parts + at[Kind.NAME] or at[Kind.COMPANY]
        if parts or at[Kind.NAME]:
            self.fields += [Field(Kind.OTHER, (column,)) for column in at[Kind.COMPANY]]
        self._name_part = Memo(names.split_part).__getitem__
        self._clean = _BY_COLUMN | {
            kind: partial(_each, Memo(clean).__getitem__) for kind, clean in _BY_VALUE.items()
        }

    def records(self, cells: Cells) -> list[Sequence[str]]:
        """The normalised values, field by field. Several emails or phones stand a space apart."""
        return [
            *self._names(cells),
            *(self._values(field, cells) for field in self.fields[len(NAME_PARTS) :]),
        ]

    def _values(self, field: Field, cells: Cells) -> list[str]:
        clean, columns = self._clean[field.kind], [cells[column] for column in field.columns]
        if len(columns) == 1:
            return clean(columns[0])
        if field.kind is Kind.BIRTH:
            return [_birth_from_parts(parts) for parts in zip(*columns, strict=True)]
        cleaned = zip(*map(clean, columns), strict=True)
        if field.kind in (Kind.POSTCODE, Kind.CITY):
            return [next(filter(None, values), "") for values in cleaned]
        return [" ".join(dict.fromkeys(filter(None, values))) for values in cleaned]

    def _names(self, cells: Cells) -> list[Sequence[str]]:
        blank = [""] * len(cells[0])
        (given, junior), (middle, _), (family, senior) = (
            self._part(kind, cells) or (blank, blank) for kind in NAME_PARTS[:3]
        )
        generation = list(map(max, junior, senior)) if any(junior) else senior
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


def _each(clean: Callable[[object], str], values: Sequence[object]) -> list[str]:
    return list(map(clean, values))


def _emails(values: Sequence[object]) -> list[str]:
    addresses = _cut(normalize.emails(values))
    joined = "".join(addresses)
    if joined.isprintable() and " " not in joined:
        return addresses
    return ["".join(filter(str.isprintable, address)).replace(" ", "") for address in addresses]


def _phones(values: Sequence[object]) -> list[str]:
    numbers = normalize.phones(values)
    return [
        number if 5 < len(number) < 11 else _unusual_phone(value, number) if number else ""
        for value, number in zip(values, numbers, strict=True)
    ]


def _unusual_phone(value: object, digits: str) -> str:
    if isinstance(value, str) and "x" in value.lower():
        digits = normalize.phone(_EXTENSION.sub("", value[:_LONGEST]))
    return digits[:_LONGEST] if len(digits) > 5 else ""


def _phrases(values: Sequence[object]) -> list[str]:
    phrases = _cut(normalize.texts(values))
    return phrases if _NOTHING.isdisjoint(phrases) else ["" if p in _NOTHING else p for p in phrases]


def _codes(values: Sequence[object]) -> list[str]:
    return [phrase.replace(" ", "") if phrase.strip("0 ") else "" for phrase in _phrases(values)]


def _cut(values: list[str]) -> list[str]:
    return values if max(map(len, values)) <= _LONGEST else [value[:_LONGEST] for value in values]


def _birth(value: object) -> str:
    """YYYYMMDD. A date that reads two ways takes the first, as swapped days and months compare as close."""
    if normalize.is_placeholder(normalize.date(value)):
        return ""
    readings = normalize.date_readings(value)
    return "{:04}{:02}{:02}".format(*readings[0]) if readings else normalize.phone(value)[:_LONGEST]


def _birth_from_parts(parts: Sequence[object]) -> str:
    year, month, day = map(normalize.text, parts)
    written = f"{year}-{month:0>2}-{day:0>2}"
    return _birth(written) if year and month and day else ""


_BY_COLUMN: dict[Kind, Callable[[Sequence[object]], list[str]]] = {
    Kind.EMAIL: _emails,
    Kind.PHONE: _phones,
    **dict.fromkeys((Kind.STREET, Kind.CITY, Kind.REGION, Kind.OTHER), _phrases),
    **dict.fromkeys((Kind.POSTCODE, Kind.ID, Kind.NUMBER), _codes),
}
_BY_VALUE: dict[Kind, Callable[[object], str]] = {
    Kind.BIRTH: _birth,
    Kind.GENDER: lambda value: _GENDERS.get(normalize.text(value), ""),
}
