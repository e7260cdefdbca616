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
# In a URL, where digits after the colon are a port; or in one that lacks its scheme or a slash.
_AFTER_USER = re.compile(r":/+[^\s/:@]*:(?!\d+[/?\s])[^@]{1,200}@|(?:^|\s)[^\s/\\@]+:[^\s/\\]+@")


def labels_password(text: str) -> bool:
    """Return whether the text has something like `password=`, escaped or not."""
    return bool(_LABELLED.search(unquote(text)))


def holds_password(address: str) -> bool:
    """Return whether a database's address has a password in it, labelled or after the user's name."""
    return labels_password(address) or bool(_AFTER_USER.search(address))


def may_hold_password(text: str) -> bool:
    """Return whether the text looks like a URL or a driver's connection string, however mistyped."""
    return labels_password(text) or bool(_CONNECTION_STRING.search(text))
