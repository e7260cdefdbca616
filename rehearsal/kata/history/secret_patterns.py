"""The table of patterns by which secrets are recognised."""

import re
from dataclasses import dataclass
from functools import cached_property

MASK = "[kata:masked]"
"""Stands for a secret, or for the cut end of a long text. Nothing is learned from a value that holds it."""


@dataclass(frozen=True)
class SecretPattern:
    """One way in which a secret is written."""

    name: str
    example: str
    """With `{}` where the secret stands."""
    hints: tuple[str, ...]
    """The pattern is tried only if the text, in lower case, holds one of these. That is many times faster."""
    pattern: str
    """The first named group that matches is the secret."""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)


def _after(qualifiers: str, word: str) -> str:
    """Return a pattern for a word that follows one of the qualifiers.

    Looking behind the word is much faster than seeking each qualifier.
    """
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
SECRET_KEY = re.compile(rf"(?i:(?:{_NAMES}|^pass|^auth|^pin|^otp|^cvv)s?{_ENDING})$|{_VARIABLE}$")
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

PATTERNS = (
    SecretPattern(
        "private key",
        "-----BEGIN PGP PRIVATE KEY BLOCK-----\n{}\n-----END PGP PRIVATE KEY BLOCK-----",
        ("private key",),
        r"(?s)-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----(?P<a>.*?)(?:-----END|\Z)",
    ),
    SecretPattern(
        "password in a URL",
        "postgresql://me:{}@db/shop",
        ("://",),
        r"://[^\s/:@]{0,200}:(?P<a>[^\s/]{1,200})@",
    ),
    SecretPattern(
        "password with a slash in a URL, but no port or drive",
        "postgresql://me:ab/{}@db/shop",
        ("://",),
        r"""://[\w.-]{1,200}:(?!\d+\b|[${/\\])(?P<a>[^\s@"']{1,200})@""",
    ),
    SecretPattern("token in a URL", "https://{}@example.com/repo", ("://",), r"://(?P<a>[\w-]{20,200})@"),
    SecretPattern(
        "HTTP header",
        "Authorization: Basic {}",
        ("authorization", "cookie"),
        r"""(?i)(?:authorization|cookie): *(?P<a>[^\n"']+)""",
    ),
    SecretPattern("bearer token", "Bearer {}", ("bearer ",), r"(?i)bearer (?P<a>[\w.~+/=-]{8,})"),
    # These come before the plain assignment, which would mask a type or a call and so hide the name.
    SecretPattern(
        "argument after a secret's name",
        "env('DB_PASSWORD', '{}')",
        _NAME_HINTS,
        rf"\({_GAP}{_QUOTE}[\w.:-]{{0,60}}?{_NAME}{_QUOTE} *+,{_GAP}(?:default ?[=:] ?)?{_LITERAL}",
    ),
    SecretPattern(
        "literal after a type, an index or a fallback",
        'password: str = "{}"',
        _NAME_HINTS,
        rf"{_NAME}(?:{_BEFORE_LITERAL}){_LITERAL}",
    ),
    SecretPattern(
        "name and value pair",
        "- name: DB_PASSWORD\n  value: {}",
        _NAME_HINTS,
        rf"{_NAME}(?:{_QUOTE})?,?(?=\s){_GAP}(?:{_QUOTE})?[Vv]alue(?:{_QUOTE})? ?[:=] *+{_VALUE}",
    ),
    SecretPattern(
        "XML character data",
        "<password><![CDATA[{}]]></password>",
        ("<![cdata[",),
        rf"(?s){_NAME}>{_GAP}<!\[CDATA\[(?P<a>.*?)(?:\]\]>|\Z)",
    ),
    SecretPattern(
        "encryption key in a PHP array",
        "'crypt' => ['key' => '{}']",
        ("crypt",),
        rf"crypt{_QUOTE} *+=> *+\[{_GAP}{_QUOTE}key{_QUOTE} *+=> *+{_LITERAL}",
    ),
    SecretPattern(
        "assignment",
        "password={}",
        _NAME_HINTS,
        rf"""(?i)(?:{_NAMES}){_ENDING}(?:(?:{_QUOTE})?[ \t]*+{_ASSIGN}[ \t]*+{_VALUE}"""
        r"""|(?:>| is | )(?P<d>(?=[^\s<]{0,60}\d)[^\s<"']{8,}))""",
    ),
    SecretPattern(
        "environment variable, but no test runner's `PASS: name`",
        "ACME_KEY={}",
        (*_NAME_HINTS, "auth="),
        rf"{_VARIABLE}(?:[ \t]*+:?=(?!=)|(?<!PASS):)[ \t]*+{_VALUE}",
    ),
    SecretPattern(
        "rest of a .env line, which is no query",
        "DB_PASSWORD=[kata:masked]&x={}",
        _NAME_HINTS,
        rf"(?<![?&\w])[A-Z0-9_]{{1,80}}=(?P<a>{re.escape(MASK)}&[^\s\"']+)",
    ),
    SecretPattern("OpenSSL pass phrase", "openssl rsa -passin pass:{}", ("pass:",), r" pass:(?P<a>\S+)"),
    SecretPattern("Telegram bot token", "12345678:AA{}", (":aa",), r"\d{8}:(?P<a>AA[\w-]{30,})"),
    SecretPattern(
        "long option",
        "deploy --password {}",
        _NAME_HINTS,
        rf"(?i)(?:--[\w-]{{0,30}}(?:{_NAMES}|pass)|aws_secret_access_key) +(?!-){_VALUE}",
    ),
    SecretPattern(
        "SQL password",
        "CREATE USER me IDENTIFIED BY '{}'",
        ("identified by", "password '"),
        r"(?i)(?:identified by|password) '(?P<a>[^'\n]+)'",
    ),
    SecretPattern(
        "signed URL",
        "/file?sig={}",
        ("key=", "sig=", "signature=", "auth="),
        r"(?i)[?&-](?:key|sig|signature|auth)=(?P<a>[^\s&\"']+)",
    ),
    SecretPattern(
        "mysql -p", "mysql -u root -p{}", ("mysql", "maria"), rf"(?:mysql|maria)[^\n|;]{{0,300}}? -p{_VALUE}"
    ),
    SecretPattern(
        "other commands' -p",
        "sshpass -p {}",
        ("sshpass", "login", "mongo"),
        rf"(?:sshpass|login|mongo)[^\n|;]{{0,300}}? -p ?{_VALUE}",
    ),
    SecretPattern(
        "redis-cli -a", "redis-cli -a {}", ("redis-cli",), rf"redis-cli[^\n|;]{{0,300}}? -a {_VALUE}"
    ),
    SecretPattern(
        "curl -u",
        "curl -u me:{}",
        ("curl",),
        rf"curl\b[^|;]{{0,500}}? (?:-[a-zA-Z]{{0,6}}[uU] ?|--(?:proxy-)?user[ =]){_VALUE}",
    ),
    SecretPattern(
        "webhook URL",
        "/api/webhooks/{}",
        ("hooks.slack", "/webhooks/"),
        r"(?:hooks\.slack\.com/services|/api/webhooks)/(?P<a>[\w/-]+)",
    ),
    SecretPattern(
        "API or repository token",
        "ghp_{}",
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
    SecretPattern(
        "shop or webhook token",
        "whsec_{}",
        ("sb_secret_", "whsec_", "shpat_", "shpca_", "shppa_", "shpss_"),
        r"\b(?P<a>(?:sb_secret|whsec|shp(?:at|ca|pa|ss))_[\w+/=-]{10,})",
    ),
    SecretPattern(
        "cloud or package token",
        "npm_{}",
        ("akia", "asia", "aiza", "hf_", "npm_", "pypi-", "gsk_", "xai-", "sg.", "ya29.", "eyj"),
        r"(?<![\w-])(?P<a>(?:AKIA|ASIA)[A-Z0-9]{16}|(?:hf|npm|gsk)_[A-Za-z0-9]{20,}"
        r"|(?:AIza|pypi-|xai-|SG\.|ya29\.|eyJ)[\w.-]{24,})",
    ),
)
