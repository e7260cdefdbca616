"""What each column holds, from the mapping's role, the column's name and a sample of its values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from rehearsal import normalize
from rehearsal.matching.kinds import BIRTH_PARTS, NAME_PARTS, PLACES, Kind
from rehearsal.matching.names import is_given_name

Role = Literal["name", "email", "phone", "birth_date", "address"]


@dataclass(frozen=True)
class Column:
    name: str
    role: Role | None = None
    """What the mapping says, if anything."""
    secret: bool = False
    """It is compared, and its values are never shown."""


# The first match wins. Each is searched in the name's words, so `\b` marks a whole word.
_NAMED: tuple[tuple[Kind | None, str], ...] = (
    (Kind.BIRTH, r"^born (on|at)$"),
    (Kind.EMAIL, r"^(login|registered) e ?mail$"),
    (
        None,
        r"\b(at|on|created|updated|modified|deleted|joined|registered|signup|since|login|seen|time|timestamp"
        r"|is|has|accepts|verified|confirmed|opt|optin|consent|type|status|hash|token|ip|mac|url|avatar|notes?"
        r"|comments?|total|count|balance|credit|points|amount|spent|age|title|salutation|prefix|ext|extension"
        r"|lat|latitude|lon|lng|longitude|version|fax|user ?name|dod|death|expir\w+|orders)\b",
    ),
    (Kind.OTHER, r"\b(birth ?(place|city|town|country|state)|(place|city|country) of birth|nick ?name)\b"),
    (Kind.OTHER, r"\b(mother|father|spouse|parent|emergency|referr\w+|rep|manager|agent|maiden)s?\b"),
    (Kind.EMAIL, r"e ?mail(?!ing)|\b(mail$|correo|courriel)"),
    (Kind.PHONE, r"phone|telefo|\b(tel|mobil\w*|cell\w*|handy|movil|celular|portable|msisdn|whatsapp)\b"),
    (Kind.BIRTH_YEAR, r"^(by|yob|byear)$|\b(birth|dob) ?(year|yr)|year ?(of )?birth"),
    (Kind.BIRTH_MONTH, r"^(bm|bmonth)$|\b(birth|dob) ?month|month ?(of )?birth"),
    (Kind.BIRTH_DAY, r"^bd$|\b(birth|dob) day|day ?of ?birth"),
    (
        Kind.BIRTH,
        r"birth(?! name)|\b(dob|born|bday|bdate|geb(urts\w*)?|geboorte\w*)\b|naissance|nac?s?cimi?ento",
    ),
    (
        Kind.ID,
        r"\b(ssn|sin|nino?|nhs|tin|itin|ein|vat|cpf|cnpj|dni|nif|bsn|pesel|aadhaar|personnummer|dl)\b|passport"
        r"|soc(ial)? ?sec|driv\w* ?licen[cs]e|\bid (no|num\w*)$|national ?(id|ins|n[ou])"
        r"|\btax ?(id|n[ou]|code)|\bid ?card|fiscal",
    ),
    (Kind.GENDER, r"\b(gender|sex[oe]?|geschlecht)\b"),
    (Kind.POSTCODE, r"\bzip|\bpost(al)? ?code|\b(postal|plz|postleitzahl|cep|pincode)$"),
    (Kind.CITY, r"\b(city|town|suburb|locality|municipality|village|ort|stadt|ville|ciudad|cidade|citta)\b"),
    (Kind.REGION, r"\b(state|province|region|county|country|district|prefecture|land|pays|pais)\b"),
    (Kind.OTHER, r"\b(id|key|uuid|guid)$"),
    (
        Kind.STREET,
        r"street|add?ress|\b(addr\w*|line ?\d|house|building|apt|apartment|unit|suite|flat|road|strasse"
        r"|hausnummer|rue|calle|direccion|endereco|indirizzo)\b",
    ),
    (Kind.COMPANY, r"\b(company|organi[sz]ation|org|business|firma?|employer|empresa|societe)\b"),
    (Kind.GENERATION, r"\b(suffix|sufx)\b"),
    (Kind.NAME, r"\bfull ?name|\bfirst and\b|\b(nombre completo|nom complet)\b"),
    (Kind.MIDDLE, r"\b(middle\w*|midl|m ?name|mi|patronym\w*)\b"),
    (Kind.GIVEN, r"\b(first|given|fore|christian|f) ?(names?|nm)\b|\b(first|given)$|vorname|prenom|voornaam"),
    (
        Kind.FAMILY,
        r"\b(last|family|sur|l) ?(names?|nm)\b|\b(last|family)$|nachname|familienname|apellido|cognome"
        r"|sobrenome|achternaam|famille",
    ),
    (Kind.NAME, r"name\b|\b(nom|nome|nombre|naam|customer|client|contact|person)$"),
)
_ALLOWED: dict[Role, tuple[Kind, ...]] = {
    "name": (Kind.NAME, *NAME_PARTS),
    "email": (Kind.EMAIL,),
    "phone": (Kind.PHONE,),
    "birth_date": (Kind.BIRTH, *BIRTH_PARTS),
    "address": PLACES,
}
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[/.-]\w{1,3}[/.-]\d\d(\d\d)?( .*)?|(19|20)\d\d[01]\d[0-3]\d")
_PHONE = re.compile(r"\+[\d ().-]{8,20}|\(?\d{2,5}\)?[ .-]\d{3,4}[ .-]?\d{3,4}")
_STREET = re.compile(r"\d+\w?,? [^\W\d]{2,}\.? \w.*")
_MOST_UNNAMED = 8


def kinds_of(columns: Sequence[Column], sample: Sequence[Sequence[object]]) -> list[Kind | None]:
    """A kind for each column, or None for one that says nothing about who a customer is."""
    values = [
        [written for row in sample if (written := normalize.plain(row[index]).strip())]
        for index in range(len(columns))
    ]
    kinds = [_kind(column, seen) for column, seen in zip(columns, values, strict=True)]
    _settle_names(kinds, columns, values)
    if not all(part in kinds for part in BIRTH_PARTS):
        # On its own, "birth_day" is a date, and a year is one more clue.
        lone = {Kind.BIRTH_DAY: Kind.BIRTH, Kind.BIRTH_YEAR: Kind.OTHER, Kind.BIRTH_MONTH: Kind.OTHER}
        kinds = [kind and lone.get(kind, kind) for kind in kinds]
    unnamed = [index for index, kind in enumerate(kinds) if kind in (Kind.OTHER, Kind.NUMBER)]
    for index in sorted(unnamed, key=lambda index: -len(set(values[index])))[_MOST_UNNAMED:]:
        kinds[index] = None
    return kinds


def kind_by_name(name: str) -> Kind | None:
    """What a column's name alone says: OTHER for nothing, None for bookkeeping."""
    words = normalize.text(re.sub(r"(?<=[a-z])(?=[A-Z\d])", " ", name))
    return next((kind for kind, pattern in _NAMED if re.search(pattern, words)), Kind.OTHER)


def _kind(column: Column, values: list[str]) -> Kind | None:
    kind = kind_by_name(column.name)
    if column.role:
        return kind if kind in _ALLOWED[column.role] else _ALLOWED[column.role][0]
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


def _settle_names(kinds: list[Kind | None], columns: Sequence[Column], values: list[list[str]]) -> None:
    """Decide among the columns that could be a name, in place."""
    if any(column.role == "name" for column in columns):
        taken = {kind for kind, column in zip(kinds, columns, strict=True) if column.role == "name"}
        if {Kind.GIVEN, Kind.FAMILY} <= taken or Kind.NAME in taken:
            # Any other name is a copy of the mapped one, or a recipient's.
            taken |= {Kind.NAME, Kind.GIVEN, Kind.FAMILY}
        for index, column in enumerate(columns):
            if kinds[index] in taken and not column.role:
                kinds[index] = None
    elif not {Kind.NAME, Kind.GIVEN, Kind.FAMILY} & set(kinds):
        _names_by_values(kinds, values)
    wholes = [index for index, kind in enumerate(kinds) if kind is Kind.NAME]
    mapped = [index for index in wholes if columns[index].role]
    if (Kind.GIVEN in kinds) != (Kind.FAMILY in kinds) and wholes:
        # "name" beside "surname", or "Vorname" beside "Name", is the other half.
        half = (mapped or wholes)[0]
        if _share(values[half], lambda value: " " in value) < 0.5:
            kinds[half] = Kind.GIVEN if Kind.FAMILY in kinds else Kind.FAMILY
    elif len(mapped) > 1 and Kind.GIVEN not in kinds:
        for index in mapped:
            kinds[index] = {mapped[0]: Kind.GIVEN, mapped[-1]: Kind.FAMILY}.get(index, Kind.MIDDLE)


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
