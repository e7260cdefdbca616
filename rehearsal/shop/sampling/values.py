"""What a column's values look like: flags, dates, random tokens and so on."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from rehearsal import cells, normalize
from rehearsal.cells import Cell

ENOUGH = 20
"""From this many rows on, what they all have in common is no coincidence."""

_FLAGS = {*cells.FLAGS, *cells.FLAGS.values(), "\x00", "\x01"}
_DATE = re.compile(r"\d{4}[-/.]\d\d?([-/.]\d\d?([T ].*)?)?|\d\d?[/. -]\w{1,9}[/. -]\d\d(\d\d)?([T ,].*)?")
_UUID = re.compile(r"\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?", re.IGNORECASE)
_IP_ADDRESS = re.compile(r"(\d{1,3}(\.\d{1,3}){3}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*)(/\d+)?", re.IGNORECASE)
_PASSWORD_HASH = re.compile(
    r"\$(2[abxy]?|argon2\w*|[PHS156]|wp|scrypt|pbkdf2[\w-]*)\$.{16,}|(pbkdf2|argon2|bcrypt|scrypt)[\w:]*\$.{16,}"
)
_TOKEN = re.compile(r"[\w+/=.|$-]{16,}", re.ASCII)
_LONG_TOKEN = 24
_MONEY = re.compile(r"-?\d+\.\d{2,6}|-?\d+(\.\d{3})*,\d\d|-?[$€£¥] ?\d[\d.,]*|-?\d[\d.,]* ?[$€£円]")
_SECONDS_SINCE_1980 = range(315_532_800, 4_102_444_800)


def mostly(values: Sequence[Cell], test: Callable[[Cell], bool]) -> bool:
    """Whether there are values, and nine in ten of them pass."""
    return bool(values) and 10 * sum(map(test, values)) >= 9 * len(values)


def is_flag(value: Cell) -> bool:
    return normalize.plain(value).strip().lower() in _FLAGS


def is_whole(value: Cell) -> bool:
    number = cells.number(value)
    return number is not None and number == number.to_integral_value()


def is_year(value: Cell) -> bool:
    return re.fullmatch(r"(18|19|20|21)\d\d", normalize.plain(value)) is not None


def is_written_date(value: Cell) -> bool:
    return isinstance(value, str) and cells.number(value) is None and bool(_DATE.fullmatch(value.strip()))


def is_moment(value: Cell) -> bool:
    """Whether a value could be a date: written out, a year, or seconds or milliseconds since 1970."""
    if (number := cells.number(value)) is None:
        return is_written_date(value)
    counted = int(number) in _SECONDS_SINCE_1980 or int(number) // 1000 in _SECONDS_SINCE_1980
    return counted or is_year(value) or bool(re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d", str(value)))


def is_uuid(value: Cell) -> bool:
    return len(value) == 16 if isinstance(value, bytes) else bool(_UUID.fullmatch(str(value)))


def is_ip_address(value: Cell) -> bool:
    return bool(_IP_ADDRESS.fullmatch(str(value)))


def is_user_agent(value: Cell) -> bool:
    return isinstance(value, str) and value.startswith("Mozilla/")


def is_email(value: Cell) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"[^@\s]+@[^@\s]+\.\w+", value.strip()))


def is_phone(value: Cell) -> bool:
    """Whether a value is a phone number with its country code. One without could be any number."""
    return isinstance(value, str) and bool(re.fullmatch(r"\+\d[\d ()/-]{7,20}", value.strip()))


def is_full_name(value: Cell) -> bool:
    """Whether a value is two or more words with no digit or bracket, as a person's whole name is."""
    return isinstance(value, str) and bool(re.fullmatch(r"[^\s\d{\[@]+( [^\s\d{\[@]+){1,5}", value.strip()))


def is_hex_digest(value: Cell) -> bool:
    """Whether a value is as long as an MD5 or a SHA in hexadecimal."""
    hexadecimal = isinstance(value, str) and bool(re.fullmatch("[0-9a-fA-F]+", value))
    return hexadecimal and len(str(value)) in (32, 40, 64, 128)


def is_password_hash(value: Cell) -> bool:
    return isinstance(value, str) and bool(_PASSWORD_HASH.fullmatch(value))


def is_money_text(value: Cell) -> bool:
    return isinstance(value, str) and bool(_MONEY.fullmatch(value))


def is_random(value: Cell) -> bool:
    """Whether a value is long, and changes between digits and letters too often to be words or a number."""
    if isinstance(value, bytes):
        return 16 < len(value) <= 256 and 2 * len(set(value)) > min(len(value), 128)
    if not isinstance(value, str) or not _TOKEN.fullmatch(value):
        return False
    classes = [(char.isdigit(), char.isupper()) for char in value if char.isalnum()]
    return 5 * sum(first != second for first, second in pairwise(classes)) >= len(value)


def is_token(value: Cell) -> bool:
    """Whether a value is random and long enough to be worth hiding, whatever it is called."""
    return isinstance(value, str) and len(value) >= _LONG_TOKEN and is_random(value)


def is_list(value: Cell) -> bool:
    """Whether a value is short entries with a comma, a semicolon or a bar between them and no space."""
    return isinstance(value, str) and bool(re.fullmatch(r"[\w.:-]+([,;|][\w.:-]+)+", value))
