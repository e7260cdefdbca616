"""What each column holds, where the shop's mapping leaves that open, judging by a sample of its values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rehearsal import normalize
from rehearsal.matching.names import is_given_name
from rehearsal.shop.details import BIRTH_PARTS, OF_ROLE, Kind


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind = Kind.OTHER
    """What the shop's mapping says that it holds. OTHER leaves that to its values."""
    mapped: bool = False
    """It has a role in the mapping, which its values cannot overrule."""
    secret: bool = False
    """It is compared, and its values are never shown."""


_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[/.-]\w{1,3}[/.-]\d\d(\d\d)?( .*)?|(19|20)\d\d[01]\d[0-3]\d")
_PHONE = re.compile(r"\+[\d ().-]{8,20}|\(?\d{2,5}\)?[ .-]\d{3,4}[ .-]?\d{3,4}")
_STREET = re.compile(r"\d+\w?,? [^\W\d]{2,}\.? \w.*")
_MOST_UNNAMED = 8


def kinds_of(columns: Sequence[Column], sample: Sequence[Sequence[str]]) -> list[Kind | None]:
    """A kind for each column, or None for one that says nothing about who a customer is."""
    values = [[value.strip()[:200] for value in column if value.strip()] for column in sample]
    kinds = [_kind(column, seen) for column, seen in zip(columns, values, strict=True)]
    _settle_names(kinds, columns, values)
    if Kind.BIRTH not in kinds:
        _birth_parts_by_values(kinds, values)
    if not all(part in kinds for part in BIRTH_PARTS):
        # On its own, "birth_day" is a date, and a year is one more clue.
        lone = {Kind.BIRTH_DAY: Kind.BIRTH, Kind.BIRTH_YEAR: Kind.OTHER, Kind.BIRTH_MONTH: Kind.OTHER}
        kinds = [kind and lone.get(kind, kind) for kind in kinds]
    unnamed = [index for index, kind in enumerate(kinds) if kind in (Kind.OTHER, Kind.NUMBER)]
    for index in sorted(unnamed, key=lambda index: -len(set(values[index])))[_MOST_UNNAMED:]:
        kinds[index] = None
    return kinds


def _kind(column: Column, values: list[str]) -> Kind | None:
    kind = column.kind
    if column.mapped:
        return kind
    if values and {value.lower() for value in values} <= {"0", "1", "true", "false", "yes", "no"}:
        return None
    if kind is Kind.OTHER and values:
        return _kind_by_values(values)
    return kind


def _kind_by_values(values: list[str]) -> Kind | None:
    if _share(values, lambda value: len(value) > 100 or value[0] in "{[") > 0.2:
        return None
    if _share(values, lambda value: "@" in value[1:] and " " not in value) > 0.7:
        return Kind.EMAIL
    if _share(values, _DATE.fullmatch) > 0.7:
        years = sorted(year for value in values for year, _, _ in normalize.date_readings(value))
        # Customers' births spread over a lifetime. A shop's own dates do not.
        spread = years[len(years) * 3 // 4] - years[len(years) // 4] if years else 0
        return Kind.BIRTH if spread >= 12 else None
    if _share(values, _PHONE.fullmatch) > 0.7:
        return Kind.PHONE
    if _share(values, _STREET.fullmatch) > 0.6:
        return Kind.STREET
    long_numbers = _share(values, lambda value: len(normalize.phone(value)) >= 6) > 0.8
    return Kind.NUMBER if long_numbers and len(set(values)) > len(values) * 0.4 else Kind.OTHER


def _birth_parts_by_values(kinds: list[Kind | None], values: list[list[str]]) -> None:
    """Find three neighbouring columns that hold a lifetime's years, months and days, in place."""
    parts = [
        _date_part(seen) if kind is Kind.OTHER else None for kind, seen in zip(kinds, values, strict=True)
    ]
    for start in range(len(parts) - 2):
        if set(parts[start : start + 3]) == set(BIRTH_PARTS):
            kinds[start : start + 3] = parts[start : start + 3]
            return


def _date_part(values: list[str]) -> Kind | None:
    if _share(values, str.isdecimal) < 0.9:
        return None
    numbers = sorted(int(value) for value in values if value.isdecimal())
    low, high = numbers[len(numbers) // 10], numbers[len(numbers) * 9 // 10]
    if 1900 <= low <= high - 25 <= 2050:
        return Kind.BIRTH_YEAR
    if 1 <= low <= 3 and 10 <= high <= 12:
        return Kind.BIRTH_MONTH
    return Kind.BIRTH_DAY if 1 <= low <= 6 and 25 <= high <= 31 else None


def _settle_names(kinds: list[Kind | None], columns: Sequence[Column], values: list[list[str]]) -> None:
    """Decide among the columns that could be a name, in place."""
    if taken := {column.kind for column in columns if column.mapped and column.kind in OF_ROLE["name"]}:
        if {Kind.GIVEN, Kind.FAMILY} <= taken or Kind.NAME in taken:
            # Any other name is a copy of the mapped one, or a recipient's.
            taken |= {Kind.NAME, Kind.GIVEN, Kind.FAMILY}
        for index, column in enumerate(columns):
            if kinds[index] in taken and not column.mapped:
                kinds[index] = None
    elif not {Kind.NAME, Kind.GIVEN, Kind.FAMILY} & set(kinds):
        _names_by_values(kinds, values)
    wholes = [index for index, kind in enumerate(kinds) if kind is Kind.NAME]
    mapped = [index for index in wholes if columns[index].mapped]
    if (Kind.GIVEN in kinds) != (Kind.FAMILY in kinds) and wholes:
        # "name" beside "surname", or "Vorname" beside "Name", is the other half.
        half = (mapped or wholes)[0]
        if _share(values[half], lambda value: " " in value) < 0.5:
            kinds[half] = Kind.GIVEN if Kind.FAMILY in kinds else Kind.FAMILY
    elif len(mapped) > 1 and Kind.GIVEN not in kinds:
        for index in mapped:
            kinds[index] = {mapped[0]: Kind.GIVEN, mapped[-1]: Kind.FAMILY}.get(index, Kind.MIDDLE)
    elif not mapped and wholes and len(values[wholes[0]]) >= max(map(len, values)) * 0.9:
        # Nearly every row has the first, so another is the name of something else, such as a plan.
        for index in wholes[1:]:
            kinds[index] = Kind.OTHER


def _names_by_values(kinds: list[Kind | None], values: list[list[str]]) -> None:
    unnamed = [index for index, kind in enumerate(kinds) if kind is Kind.OTHER and values[index]]
    known = {
        index: _share(values[index], lambda value: is_given_name(normalize.name(value).partition(" ")[0]))
        for index in unnamed
    }
    best = max(unnamed, key=known.__getitem__, default=None)
    if best is None or known[best] < 0.25:
        return
    if _share(values[best], lambda value: " " in value) > 0.5:
        kinds[best] = Kind.NAME
        return
    kinds[best] = Kind.GIVEN
    for index in (best + 1, best - 1):
        if index in unnamed and _share(values[index], str.isalpha) > 0.7:
            kinds[index] = Kind.FAMILY
            return


def _share(values: list[str], test: Callable[[str], object]) -> float:
    return sum(1 for value in values if test(value)) / (len(values) or 1)
