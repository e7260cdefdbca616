"""Recognises values that name one particular thing, which a routine must never hold as constants."""

import re
from functools import lru_cache

_ID_NAME = re.compile(r"(?i:(^|[_-])(ids?|uuid|guid|number|no|sku|pnr|ref|email))$|[a-z]Ids?$|[a-z]IDs?$")
_SETTING_NAME = re.compile(r"(?i)(^|_)(limit|timeout|max|size|port|width|height)(_|$)")
_PORT = re.compile(r"(://[\w.-]+):\d+")
_EMAIL_OR_AMOUNT = re.compile(r"[\w+-]@[\w-]+\.\w|\d\d\.\d\d\b")
_TOKEN = re.compile(r"[A-Za-z0-9]+")
_TECHNICAL = re.compile(
    r"(?i)utf-?\d+|sha-?\d+|base\d+|x86[_-]64|(u?int|float|arm|amd|win)\d+|iso-?8601|\d{1,3}0{2,}"
)
_CODE = re.compile(r"#\d+|[A-Za-z]+[-_#:]?\d{2,}|[A-Za-z]+[-#]\d+|[A-Z]+_?\d+")


def is_id(name: str, value: object) -> bool:
    """Whether an argument is an id, judged by its name or by the look of its value."""
    if value is None or isinstance(value, bool):
        return False
    if isinstance(value, list):
        return any(is_id(name, item) for item in value)
    if isinstance(value, dict):
        return any(holds_id(key) or is_id(key, item) for key, item in value.items())
    if value != "" and _ID_NAME.search(name):
        return True
    if isinstance(value, float) or (isinstance(value, int) and _SETTING_NAME.search(name)):
        return False
    return holds_id(str(value))


@lru_cache(maxsize=16384)
def holds_id(text: str) -> bool:
    """Whether a text holds a code, a hash, an email address or an amount."""
    if _EMAIL_OR_AMOUNT.search(text):
        return True
    words = [word for word in _PORT.sub(r"\1", text).split() if not _TECHNICAL.fullmatch(word)]
    return any(_CODE.fullmatch(word) or any(map(_is_id_token, _TOKEN.findall(word))) for word in words)


def _is_id_token(token: str) -> bool:
    digits = sum(map(str.isdigit, token))
    if not digits or _TECHNICAL.fullmatch(token):
        return False
    is_hex = len(token) >= 7 and re.fullmatch("[0-9a-f]+", token) is not None
    return digits >= 4 or is_hex or (len(token) >= 5 and token.isupper())
