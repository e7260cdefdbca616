"""Recognising text that may hold a database's password, so that no message repeats it."""

import re
from urllib.parse import unquote

_LABELLED = re.compile(r"(pass(word|wd|phrase)?|pwd)\s*[=:]", re.IGNORECASE)
_CONNECTION_STRING = re.compile(
    r"""
    [\w+]{2,}://              # any URL
    | ^[^/\\]{2,}:.*@         # one with a slash missing
    | :[^/\\]*@               # user:password@host
    | ^[^/\\]+/[^/\\]+@       # user/password@host
    | ^[^/\\]+=               # name=value
    | \s-p\S                  # the mysql client's -ppassword
    """,
    re.VERBOSE,
)


def labels_password(text: str) -> bool:
    """Return whether the text has something like `password=`, escaped or not."""
    return bool(_LABELLED.search(unquote(text)))


def may_hold_password(text: str) -> bool:
    """Return whether the text looks like a URL or a driver's connection string, however mistyped."""
    return labels_password(text) or bool(_CONNECTION_STRING.search(text))
