"""Making a payload fit to store: secrets masked, and its size bounded."""

import json
import re
from typing import Any

from rehearsal.kata.routine import results

MASK = "[kata:masked]"
"""Stands for a secret, or for the cut end of a long text. Nothing is learned from a value that holds it."""
MAX_PAYLOAD = 32_000


def _after(qualifiers: str, word: str) -> str:
    """A word that follows one of these. Looking behind it is much faster than seeking each of them."""
    behind = (f"(?<={before}{gap}{word})" for before in qualifiers.split() for gap in ("", "[_.-]"))
    return f"{word}(?:{'|'.join(behind)})"


# Most keys are no secret: primary_key, sortKey, cache_key.
_KEY = _after(
    "api access private secret account auth encryption decryption crypt signing master cookie hmac aes jwt "
    "license licence role admin consumer webhook subscription stripe openai anthropic sendgrid mailgun",
    "key",
)
_PASS = _after("[_-] db sql redis user admin root smtp mail ftp ssh proxy key store", "pass")
_NAMES = rf"pass(?:word|wd|phrase|code)|{_PASS}|pwd|secret|token|{_KEY}|credentials?|authorization|cookie|jwt"
_NAME_HINTS = (
    "pass",
    "pwd",
    "secret",
    "token",
    "key",
    "credential",
    "authorization",
    "cookie",
    "jwt",
    "_salt",
)
_ENDING = r"(?:_?(?:hash|base|value|confirm(?:ation)?))?"
# As environment variables are named: STRIPE_KEY, GITHUB_TOKEN_PROD.
_VARIABLE = r"(?<![A-Za-z0-9])(?:KEY|TOKEN|SECRET|PASS|PASSWORD|AUTH|(?<=_)SALT)(?:_[A-Z0-9_]{1,40})?"
_SECRET_KEY = re.compile(rf"(?i:(?:{_NAMES}|^pass|^auth|^pin|^otp|^cvv)s?{_ENDING})$|{_VARIABLE}$")
_NAME = rf"(?:(?i:(?:{_NAMES}){_ENDING})|{_VARIABLE})_?"
_QUOTE = r"""\\?["']"""
_LITERAL = r"""[bfruBFRU@]{0,2}(?:(?:\\?"|"{3})(?P<a>[^"\n]+?)\\?"|(?:'|'{3})(?P<b>[^'\n]+)')"""
# An `&` is part of a value unless it begins a query's next parameter.
_VALUE = rf"""(?:{_LITERAL}|["']?(?P<c>(?:[^\s"'&]|&(?![\w.-]{{1,40}}=))+))"""
# A tool that reads files may number their lines.
_GAP = r"\s*+(?:\d++[|:\t-]\s*+)?"
_ASSIGN = r"(?:=>|:=|[:=](?!=))"
_BEFORE_LITERAL = "|".join(
    (
        rf"{_QUOTE}\]?[ \t]*+{_ASSIGN}{_GAP}",  # environ["NAME"] = "x"
        rf"[ \t]*+(?::[\w .&|?<>\[\]]{{1,60}}|string *+)?:?={_GAP}",  # NAME: str = "x"
        rf"(?:{_QUOTE}[)\]])?[ \t]*+(?:\|\||\?[?:]|or )[ \t]*+",  # env.NAME || "x"
        rf"{_QUOTE}\) *+\{{ *+",  # fetch("NAME") { "x" }
    )
)
# Letters and digits, but no path, address, file name or call.
_RANDOM = re.compile(r"(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])(?![/~.]|.*://|.*\.\w{1,4}$)[^\s(\[]{8,}")
_MAX_REMEMBERED = 50

# The hints are substrings of the lowered text, and spare most texts the pattern's much slower scan.
_PATTERNS = [
    (hints, re.compile(pattern))
    for hints, pattern in (
        (
            ("private key",),
            r"(?s)-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----(?P<a>.*?)(?:-----END|\Z)",
        ),
        (("://",), r"://[^\s/:@]{0,200}:(?P<a>[^\s/]{1,200})@"),
        # A password with a slash in it, but no port or drive.
        (("://",), r"""://[\w.-]{1,200}:(?!\d+\b|[${/\\])(?P<a>[^\s@"']{1,200})@"""),
        (("://",), r"://(?P<a>[\w-]{20,200})@"),
        (("authorization", "cookie"), r"""(?i)(?:authorization|cookie): *(?P<a>[^\n"']+)"""),
        (("bearer ",), r"(?i)bearer (?P<a>[\w.~+/=-]{8,})"),
        # These come before the plain assignment, which would mask a type or a call and so hide the name.
        (
            _NAME_HINTS,
            rf"\({_GAP}{_QUOTE}[\w.:-]{{0,60}}?{_NAME}{_QUOTE} *+,{_GAP}(?:default ?[=:] ?)?{_LITERAL}",
        ),
        (_NAME_HINTS, rf"{_NAME}(?:{_BEFORE_LITERAL}){_LITERAL}"),
        (
            _NAME_HINTS,
            rf"{_NAME}(?:{_QUOTE})?,?(?=\s){_GAP}(?:{_QUOTE})?[Vv]alue(?:{_QUOTE})? ?[:=] *+{_VALUE}",
        ),
        (("<![cdata[",), rf"(?s){_NAME}>{_GAP}<!\[CDATA\[(?P<a>.*?)(?:\]\]>|\Z)"),
        (("crypt",), rf"crypt{_QUOTE} *+=> *+\[{_GAP}{_QUOTE}key{_QUOTE} *+=> *+{_LITERAL}"),
        (
            _NAME_HINTS,
            rf"""(?i)(?:{_NAMES}){_ENDING}(?:(?:{_QUOTE})?[ \t]*+{_ASSIGN}[ \t]*+{_VALUE}"""
            r"""|(?:>| is | )(?P<d>(?=[^\s<]{0,60}\d)[^\s<"']{8,}))""",
        ),
        # A test runner prints `PASS: name`.
        ((*_NAME_HINTS, "auth="), rf"{_VARIABLE}(?:[ \t]*+:?=(?!=)|(?<!PASS):)[ \t]*+{_VALUE}"),
        # A line of a .env file is no query.
        (_NAME_HINTS, rf"(?<![?&\w])[A-Z0-9_]{{1,80}}=(?P<a>{re.escape(MASK)}&[^\s\"']+)"),
        (("pass:",), r" pass:(?P<a>\S+)"),
        ((":aa",), r"\d{8}:(?P<a>AA[\w-]{30,})"),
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
            ("sb_secret_", "whsec_", "shpat_", "shpca_", "shppa_", "shpss_"),
            r"\b(?P<a>(?:sb_secret|whsec|shp(?:at|ca|pa|ss))_[\w+/=-]{10,})",
        ),
        (
            ("akia", "asia", "aiza", "hf_", "npm_", "pypi-", "gsk_", "xai-", "sg.", "ya29.", "eyj"),
            r"(?<![\w-])(?P<a>(?:AKIA|ASIA)[A-Z0-9]{16}|(?:hf|npm|gsk)_[A-Za-z0-9]{20,}"
            r"|(?:AIza|pypi-|xai-|SG\.|ya29\.|eyJ)[\w.-]{24,})",
        ),
    )
]
# JSON's escapes can hide a hint.
_ALL_HINTS = {hint for hints, _ in _PATTERNS for hint in hints} | {
    "auth",
    '"pin',
    '"otp',
    '"cvv',
    "\\/",
    "\\u00",
}
_ANY_HINT = re.compile("|".join(map(re.escape, sorted(_ALL_HINTS))))


class Masker:
    """A secret that it has found once is also masked where it stands again with nothing to mark it."""

    def __init__(self) -> None:
        self._found: dict[str, None] = {}

    def payload(self, arguments: object, result: str) -> tuple[str | None, str | None]:
        """A call's arguments and result as they are stored. None is withheld."""
        if not isinstance(arguments, dict):
            return None, None
        try:
            plain = json.dumps(arguments, default=str, allow_nan=False)
            if len(plain) > MAX_PAYLOAD:
                return None, None
            known = list(self._found)
            masked = self.value(json.loads(plain)), self.result(result)
            if list(self._found) != known:
                masked = self.value(json.loads(plain)), self.result(result)
            # SQLite cannot store half a surrogate pair.
            return json.dumps(masked[0]), masked[1].encode(errors="replace").decode()
        except (ValueError, TypeError, RecursionError):
            return None, None
        finally:
            # Source code is full of `token = self.token`. Only what looks random is sought in later calls.
            self._found = dict.fromkeys(filter(_RANDOM.fullmatch, self._found))

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [
                self._member(_option(before), item)
                for before, item in zip([None, *value], value, strict=False)
            ]
        if isinstance(value, dict):
            return {self.text(str(key)): self._member(_label(value, key), v) for key, v in value.items()}
        return value

    def text(self, text: str) -> str:
        if _ANY_HINT.search(lowered := text.lower()):
            for hints, pattern in _PATTERNS:
                if any(hint in lowered for hint in hints):
                    text = pattern.sub(self._hide, text)
        for secret in self._found:
            text = text.replace(secret, MASK)
        return text

    def result(self, text: str, limit: int = MAX_PAYLOAD) -> str:
        """JSON stays JSON, however it is masked or cut."""
        if len(text) <= limit and not _ANY_HINT.search(text.lower()):
            escaped = (json.dumps(secret, ensure_ascii=False)[1:-1] for secret in self._found)
            if not any(secret in text for secret in (*self._found, *escaped)):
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
        if len(secret) >= 6 and secret not in MASK and MASK not in secret:
            self._found[secret] = None
            if len(self._found) > _MAX_REMEMBERED:
                del self._found[next(iter(self._found))]


def _option(word: object) -> str:
    """In `["--password", "x"]`, a word is named by the one before it."""
    return word if isinstance(word, str) and word.startswith("--") and "=" not in word else ""


def _label(record: dict[Any, Any], key: object) -> str:
    """In `{"name": "Authorization", "value": "x"}`, a value is named by its sibling."""
    if key in ("value", "text", "Value"):
        for sibling in ("name", "key", "field", "label", "selector", "Name", "Key"):
            if isinstance(name := record.get(sibling), str) and _SECRET_KEY.search(name[-100:]):
                return name
    return str(key)


def shorten(value: Any, length: int) -> Any:
    if isinstance(value, str) and len(value) > length:
        # Cut between words: half a secret might no longer look like one.
        return value[: max(value.rfind(" ", 0, length), value.rfind("\n", 0, length)) + 1] + MASK
    if isinstance(value, list):
        return [shorten(item, max(length // 4, 300)) for item in value[:50]]
    if isinstance(value, dict):
        return {key: shorten(item, length) for key, item in value.items()}
    return value


def learnable(arguments: str | None) -> dict[str, Any] | None:
    """Stored arguments, unless a mask may have made different values equal."""
    return None if arguments is None or MASK in arguments else dict(json.loads(arguments))
