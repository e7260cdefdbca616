"""Making a payload fit to store: secrets masked, and its size bounded."""

import json
import re
from typing import Any

from rehearsal.kata import results

MASK = "[kata:masked]"
"""Stands for a secret, or for the cut end of a long text. Nothing is learned from a value that holds it."""
MAX_PAYLOAD = 32_000

_NAMES = (
    r"pass(?:word|wd|phrase|code)|[_-]pass|pwd|secret|token|(?:api|access|private|secret|account|auth)[_-]?key"
    r"|credentials?|authorization|cookie"
)
_NAME_HINTS = ("pass", "pwd", "secret", "token", "key", "credential", "authorization", "cookie")
_SECRET_KEY = re.compile(
    rf"(?:{_NAMES}|^pass|^auth|^pin|^otp|^cvv)s?(?:_?(?:hash|base|value))?$", re.IGNORECASE
)
_VALUE = r"""(?:"(?P<a>[^"\n]+)"|'(?P<b>[^'\n]+)'|["']?(?P<c>[^\s"'&]+))"""

# The hints are substrings of the lowered text, and spare most texts the pattern's much slower scan.
_PATTERNS = [
    (hints, re.compile(pattern))
    for hints, pattern in (
        (
            ("private key",),
            r"(?s)-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----(?P<a>.*?)(?:-----END|\Z)",
        ),
        (("://",), r"://[^\s/:@]{0,200}:(?P<a>[^\s/]{1,200})@"),
        (("authorization", "cookie"), r"""(?i)(?:authorization|cookie): *(?P<a>[^\n"']+)"""),
        (("bearer ",), r"(?i)bearer (?P<a>[\w.~+/=-]{8,})"),
        (_NAME_HINTS, rf"""(?i)(?:{_NAMES})(?:\\?["'])?[ \t]{{0,9}}(?:=>|[:=](?!=))[ \t]{{0,9}}{_VALUE}"""),
        (_NAME_HINTS, rf"(?i)(?:--[\w-]{{0,30}}(?:{_NAMES}|pass)|aws_secret_access_key) +(?!-){_VALUE}"),
        (("identified by", "password '"), r"(?i)(?:identified by|password) '(?P<a>[^'\n]+)'"),
        (("key=", "sig=", "signature=", "auth="), r"(?i)[?&-](?:key|sig|signature|auth)=(?P<a>[^\s&\"']+)"),
        (("mysql", "maria"), rf"(?:mysql|maria)[^\n|;]{{0,300}}? -p{_VALUE}"),
        (("sshpass", "login", "mongo"), rf"(?:sshpass|login|mongo)[^\n|;]{{0,300}}? -p ?{_VALUE}"),
        (("redis-cli",), rf"redis-cli[^\n|;]{{0,300}}? -a {_VALUE}"),
        (("curl",), rf"curl\b[^|;]{{0,500}}? (?:-[a-zA-Z]{{0,6}}[uU] ?|--(?:proxy-)?user[ =]){_VALUE}"),
        (("hooks.slack", "/webhooks/"), r"(?:hooks\.slack\.com/services|/api/webhooks)/(?P<a>[\w/-]+)"),
        (
            (
                "sk-",
                "k_live",
                "k_test",
                "ghp_",
                "gho_",
                "ghs_",
                "ghu_",
                "ghr_",
                "github_pat_",
                "glpat-",
                "xox",
            ),
            r"\b(?P<a>(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-)[\w-]{10,})",
        ),
        (
            ("akia", "asia", "aiza", "hf_", "npm_", "pypi-", "gsk_", "xai-", "sg.", "ya29.", "eyj"),
            r"(?<![\w-])(?P<a>(?:AKIA|ASIA)[A-Z0-9]{16}|(?:hf|npm|gsk)_[A-Za-z0-9]{20,}"
            r"|(?:AIza|pypi-|xai-|SG\.|ya29\.|eyJ)[\w.-]{24,})",
        ),
    )
]
_HINTS = {hint for hints, _ in _PATTERNS for hint in hints} | {'"auth', '"pin', '"otp', '"cvv'}


class Masker:
    """Masks one call. A secret found in its arguments is also masked where the result repeats it."""

    def __init__(self) -> None:
        self._found: set[str] = set()

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {self.text(str(key)): self._member(str(key), item) for key, item in value.items()}
        return value

    def text(self, text: str) -> str:
        lowered = text.lower()
        for hints, pattern in _PATTERNS:
            if any(hint in lowered for hint in hints):
                text = pattern.sub(self._hide, text)
        for secret in self._found:
            text = text.replace(secret, MASK)
        return text

    def result(self, text: str, limit: int = MAX_PAYLOAD) -> str:
        """JSON stays JSON, however it is masked or cut."""
        if len(text) <= limit and not self._found:
            lowered = text.lower()
            if not any(hint in lowered for hint in _HINTS):
                return text
        value = results.parse(text)
        if len(text) > limit:
            value = shorten(value, limit // 8)
        value = self.value(value)
        text = results.to_text(value)
        return text if len(text) <= limit else MASK

    def _member(self, key: str, value: Any) -> Any:
        counts = isinstance(value, int) and key.lower().endswith("tokens")
        if not value or value is True or counts or not _SECRET_KEY.search(key):
            return self.value(value)
        self._remember(str(value))
        return MASK

    def _hide(self, match: re.Match[str]) -> str:
        group = next(name for name, text in match.groupdict().items() if text is not None)
        self._remember(match[group])
        start, end = match.span(group)
        return match.string[match.start() : start] + MASK + match.string[end : match.end()]

    def _remember(self, secret: str) -> None:
        if len(secret) >= 6 and secret not in MASK and len(self._found) < 20:
            self._found.add(secret)


def shorten(value: Any, length: int) -> Any:
    if isinstance(value, str) and len(value) > length:
        # Cut between words: half a secret might no longer look like one.
        return value[: max(value.rfind(" ", 0, length), value.rfind("\n", 0, length)) + 1] + MASK
    if isinstance(value, list):
        return [shorten(item, max(length // 4, 300)) for item in value[:50]]
    if isinstance(value, dict):
        return {key: shorten(item, length) for key, item in value.items()}
    return value


def payload(arguments: object, result: str) -> tuple[str | None, str | None]:
    """A call's arguments and result as they are stored. None is withheld."""
    if not isinstance(arguments, dict):
        return None, None
    masker = Masker()
    try:
        plain = json.dumps(arguments, default=str)
        if len(plain) > MAX_PAYLOAD:
            return None, None
        masked = json.dumps(masker.value(json.loads(plain)), allow_nan=False)
        # SQLite cannot store half a surrogate pair.
        return masked, masker.result(result).encode(errors="replace").decode()
    except (ValueError, TypeError, RecursionError):
        return None, None


def learnable(arguments: str | None) -> dict[str, Any] | None:
    """Stored arguments, unless a mask may have made different values equal."""
    return None if arguments is None or MASK in arguments else dict(json.loads(arguments))
