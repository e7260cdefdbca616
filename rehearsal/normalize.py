"""One normalising of names and contact details, for the finder and the rules alike.

Each function takes a stored value and returns "" when it says nothing. The `same_*` functions mean
"equal after normalising": they accept no typo and no nickname, and where a format is ambiguous they
answer no, so that a person is asked.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

from anyascii import anyascii

from rehearsal import cells

_WORD_BYTES = bytes(ord(chr(b).lower()) if b < 128 and chr(b).isalnum() else 32 for b in range(256))
_NOT_DIGIT_BYTES = bytes(b for b in range(256) if not 48 <= b <= 57)
# One of these characters is a syllable or a word, and names are written without spaces.
IDEOGRAPHS = "\u3400-\u9fff\uf900-\ufaff\uac00-\ud7a3"
_IDEOGRAPH = re.compile(f"([{IDEOGRAPHS}])")
_VIETNAMESE = re.compile("[\u1ea0-\u1ef9\u01a0\u01a1\u01af\u01b0]")
_BRACKETED_EMAIL = re.compile(r"[^<>@]*<\s*([^<>\s]+@[^<>\s]+)\s*>")
_INTERNATIONAL = re.compile(r"(?:tel:)?[\s(]*(?:\+|00|011(?=[\s\d-]{11}))", re.IGNORECASE)

_TIME = re.compile(r"[T ]\s*\d{1,2}:\d\d.*")
_ISO_DATE = re.compile(r"([0-9]{4})-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])")
_DATE_PART = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]+)")
_MONTH_NAMES = (
    "january januar janvier enero",
    "february februar fevrier febrero",
    "march marz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august aout agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember decembre diciembre",
)
# A fixed pivot, because an answer must not depend on the day it is asked.
_LAST_SHORT_YEAR = 29

_NO_VALUE = re.compile(r"n/?a|none|null|nil|nan|unknown|undefined|not? ?(given|provided|available)|tbd")
NO_EMAIL = re.compile(
    r"(no[._-]?(e?-?mail|reply|ne|body|name)?|do[._-]?not[._-]?reply|n/?a|null|unknown|test|dummy|fake"
    r"|placeholder|guest|anonymous|deleted|asdf|x{3,})@.*"
    r"|.*@(no-?e?mail|none|null|unknown)\.[a-z]+"
)
NO_DATE = frozenset(
    {"0001-01-01", "1753-01-01", "1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1901-01-01"}
    | {"1970-01-01", "9999-12-31"}
)


def plain(value: object) -> str:
    """A stored value as text. A whole number has no fraction, whatever type the column gave it."""
    if isinstance(value, str):
        stored = None if value.isascii() else cells.stored_text(value)
        # Where a character was lost, only the bytes tell two texts apart.
        return stored.text if stored and stored.text and "?" not in stored.text else value
    if value is None:
        return ""
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value).decode(errors="backslashreplace")
    if isinstance(value, float | Decimal):
        return re.sub(r"\.0*$", "", str(value))
    return str(value)


def text(value: object) -> str:
    """Lower-case ASCII words, one space apart."""
    written = plain(value)
    if not written.isascii():
        written = in_latin(written)
    return b" ".join(written.encode().translate(_WORD_BYTES, b"'`").split()).decode()


def in_latin(written: str) -> str:
    """The text in ASCII, with each ideograph as a word of its own."""
    return anyascii(_IDEOGRAPH.sub(r" \1 ", written))


def name(value: object) -> str:
    """The words of a name, given name first when a comma shows the order: "Holt, Mira" is "mira holt"."""
    family, comma, given = plain(value).partition(",")
    return text(f"{given} {family}" if comma else family)


def email(value: object) -> str:
    """The address in lower case, without a display name or `mailto:`."""
    written = plain(value)
    if not written.isascii():
        visible = (char for char in written if unicodedata.category(char) != "Cf")
        written = unicodedata.normalize("NFKC", "".join(visible))
    written = written.strip().lower()
    if "<" in written and (match := _BRACKETED_EMAIL.fullmatch(written)):
        written = match[1]
    return written.removeprefix("mailto:") or written


def phone(value: object) -> str:
    """The digits of a phone number. `same_phone` also knows country codes and trunk prefixes."""
    written = plain(value)
    if not written.isascii():
        written = "".join(str(unicodedata.decimal(char, "")) for char in written)
    return written.encode().translate(None, _NOT_DIGIT_BYTES).decode()


def date(value: object) -> str:
    """A date as YYYY-MM-DD. One that reads two ways, or not at all, keeps its parts in their order."""
    readings = date_readings(value)
    if len(readings) == 1:
        return "{:04}-{:02}-{:02}".format(*readings[0])
    if readings:
        year, first, second = readings[0]
        return f"{first:02}/{second:02}/{year:04}"
    return text(value)


def date_readings(value: object) -> list[tuple[int, int, int]]:
    """Each (year, month, day) that a value may mean: two for 01/02/1985, month first, and none for junk."""
    written = _TIME.sub("", plain(value).strip())
    if iso := _ISO_DATE.fullmatch(written):
        return [(int(iso[1]), int(iso[2]), int(iso[3]))]
    numbers: list[str] = []
    months: set[int] = set()
    for number, word in _DATE_PART.findall(anyascii(written).lower()):
        if number:
            numbers.append(number)
        elif len(word) >= 3:
            months.update(n for n, names in enumerate(_MONTH_NAMES, 1) if f" {word}" in f" {names}")
    orders = _orders(numbers, months, day_first="." in written)
    readings = [(_year(year), int(month), int(day)) for year, month, day in orders]
    return [(y, m, d) for y, m, d in dict.fromkeys(readings) if 1 <= m <= 12 and 1 <= d <= 31]


def moments(value: object) -> list[datetime]:
    """Each instant that a date, a time or a count of seconds since 1970 may mean. With no zone it is UTC."""
    written = plain(value).strip()
    if re.fullmatch(r"\d{9,10}(\d{3})?", written):
        return [datetime.fromtimestamp(int(written[:10]), UTC)]
    with suppress(ValueError):
        moment = datetime.fromisoformat(written.removesuffix(" UTC"))
        return [moment if moment.tzinfo else moment.replace(tzinfo=UTC)]
    found = []
    for reading in date_readings(value):
        with suppress(ValueError):
            found.append(datetime(*reading, tzinfo=UTC))
    return found


def _orders(numbers: list[str], months: set[int], *, day_first: bool) -> list[tuple[str, str, str]]:
    if len(numbers) == 1 and len(digits := numbers[0]) == 8 and not months:
        if "1500" <= digits[:4] <= "2099" and digits[4:6] <= "12":
            return [(digits[:4], digits[4:6], digits[6:])]
        numbers = [digits[:2], digits[2:4], digits[4:]] if "1500" <= digits[4:] <= "2099" else []
    if any(len(number) > 4 for number in numbers):
        return []
    if len(months) == 1 and len(numbers) == 2:
        day, year = sorted(numbers, key=lambda number: len(number) == 4)
        return [(year, str(min(months)), day)]
    if months or len(numbers) != 3:
        return []
    first, second, third = numbers
    if len(first) == 4 or int(first) > 31:
        return [(first, second, third)]
    return [(third, second, first)] if day_first else [(third, first, second), (third, second, first)]


def _year(written: str) -> int:
    year = int(written)
    if len(written) > 2:
        return year
    return year + (2000 if year <= _LAST_SHORT_YEAR else 1900)


def same_name(a: object, b: object) -> bool:
    """Whether two names have the same words, whatever their order, case or script. One may lack its accents."""
    if a == b:
        return True
    words = sorted(text(a).split())
    if words != sorted(text(b).split()):
        return False
    if not words:
        return _same_writing(a, b)
    # Transliteration loses detail: 王伟 and 王薇 are both Wang Wei.
    own_a, own_b = _other_script(a), _other_script(b)
    return (not own_a or not own_b or own_a == own_b) and not _marks_differ(a, b)


def _marks_differ(a: object, b: object) -> bool:
    """Whether two spellings of the same Latin words both have marks, and not the same ones: Thúy and Thủy."""
    first, second = _marked_words(a), _marked_words(b)
    if not any(first.values()) or not any(second.values()):
        return False
    pairs = [(marks, second[word]) for word, marks in first.items() if word in second]
    # In Vietnamese a word without a tone mark is another word. Elsewhere writers leave out some of the accents.
    if any(_VIETNAMESE.search(unicodedata.normalize("NFC", plain(name))) for name in (a, b)):
        return any(own != other for own, other in pairs)
    return not all(own <= other or other <= own for own, other in pairs)


def _marked_words(value: object) -> dict[str, Counter[str]]:
    """Each word without its marks, and the marks and special letters that it has."""
    words: dict[str, Counter[str]] = defaultdict(Counter)
    for word in re.findall(r"[\w\u0300-\u036f]+", unicodedata.normalize("NFD", plain(value).casefold())):
        words[text(word)].update(char for char in word if "\x7f" < char < "\u0370")
    return words


def _other_script(value: object) -> list[str]:
    """The words that are not in Latin letters, without the accents that writers often leave out."""
    decomposed = unicodedata.normalize("NFKD", _IDEOGRAPH.sub(r" \1 ", plain(value)).casefold())
    kept = (
        char if unicodedata.category(char)[0] in "LMS" else " "
        for char in decomposed
        if char > "\u036f" or char in " ,-"
    )
    return sorted("".join(kept).split())


def _same_writing(a: object, b: object) -> bool:
    return plain(a).casefold().split() == plain(b).casefold().split()


def same_phone(a: object, b: object) -> bool:
    """Whether two values are one number, with or without its country code and trunk prefix."""
    if a == b:
        return True
    digits_a, digits_b = phone(a), phone(b)
    if not digits_a or not digits_b:
        return _same_writing(a, b)
    if digits_a == digits_b:
        # 1-800-FLOWERS is not 1-800-CONTACT.
        return len(digits_a) >= 7 or text(a).replace(" ", "") == text(b).replace(" ", "")
    if digits_a[-6:] != digits_b[-6:] or min(len(digits_a), len(digits_b)) < 7:
        return False
    return _dials_the_same(a, b) or _dials_the_same(b, a)


def _dials_the_same(full: object, other: object) -> bool:
    """Whether `other`, dialled in the country whose code `full` starts with, reaches `full`."""
    import phonenumbers

    written, dialled = anyascii(plain(full)), anyascii(plain(other))
    prefix = _INTERNATIONAL.match(written)
    if not prefix and not _INTERNATIONAL.match(dialled) and phone(full) == "0" + phone(other):
        return True
    try:
        number = phonenumbers.parse("+" + written[prefix.end() if prefix else 0 :])
        region = phonenumbers.region_code_for_country_code(number.country_code or 0)
        if other_prefix := _INTERNATIONAL.match(dialled):
            dialled = "+" + dialled[other_prefix.end() :]
        reached = phonenumbers.parse(dialled, region)
    except phonenumbers.NumberParseException:
        return False
    if not prefix and phonenumbers.is_possible_number_with_reason(number) != 0:
        return False
    return number == reached


def same_date(a: object, b: object) -> bool:
    """Whether two values are one day. 01/02/1985 equals neither 1985-01-02 nor 1985-02-01."""
    if a == b:
        return True
    normalised = date(a)
    return normalised == date(b) and (bool(normalised) or _same_writing(a, b))


def is_placeholder(normalised: str) -> bool:
    """Whether a normalised email, phone or date is the kind that people enter to skip a field."""
    if "@" in normalised:
        return NO_EMAIL.fullmatch(normalised) is not None
    if normalised.isdigit():
        repeated = len(set(normalised[-9:])) == 1
        return repeated or normalised in "01234567890" or normalised in "9876543210"
    if normalised in NO_DATE or _NO_VALUE.fullmatch(normalised):
        return True
    return len({char for char in normalised if char.isalnum()}) <= 1
