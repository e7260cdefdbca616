"""Makes a payload fit to store: its secrets masked and its size bounded."""

import json
import re
from typing import Any

from rehearsal.kata.history.secret_patterns import MASK, PATTERNS, SECRET_KEY
from rehearsal.kata.routine import results

MAX_PAYLOAD = 32_000

# Letters and digits, but no path, address, file name or call.
_RANDOM = re.compile(r"(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])(?![/~.]|.*://|.*\.\w{1,4}$)[^\s(\[]{8,}")
_MAX_REMEMBERED = 50

# Any pattern's hint, a secret field's name, or a JSON escape that could hide either.
_ALL_HINTS = {hint for row in PATTERNS for hint in row.hints} | {
    "auth",
    '"pin',
    '"otp',
    '"cvv',
    "\\/",
    "\\u00",
}
_ANY_HINT = re.compile("|".join(map(re.escape, sorted(_ALL_HINTS))))


class SecretMasker:
    """Masks secrets. One that it has found once is also masked where it stands again with nothing to mark it."""

    def __init__(self) -> None:
        self._found: dict[str, None] = {}

    def payload(self, arguments: object, result: str) -> tuple[str | None, str | None]:
        """Return a call's arguments and result as they are stored, or None for both if they cannot be."""
        if not isinstance(arguments, dict):
            return None, None
        try:
            plain = json.dumps(arguments, default=str, allow_nan=False)
            if len(plain) > MAX_PAYLOAD:
                return None, None
            known = list(self._found)
            masked_arguments, masked_result = self.value(json.loads(plain)), self.result(result)
            if list(self._found) != known:
                # A secret that was found late may also stand earlier.
                masked_arguments, masked_result = self.value(json.loads(plain)), self.result(result)
            # SQLite cannot store half a surrogate pair.
            return json.dumps(masked_arguments), masked_result.encode(errors="replace").decode()
        except (ValueError, TypeError, RecursionError):
            return None, None
        finally:
            # Source code is full of `token = self.token`. Only what looks random is sought in later calls.
            self._found = dict.fromkeys(filter(_RANDOM.fullmatch, self._found))

    def value(self, value: Any) -> Any:
        """Return a copy of a JSON value with its secrets masked."""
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
        """Return a text with its secrets masked."""
        if _ANY_HINT.search(lowered := text.lower()):
            for row in PATTERNS:
                if any(hint in lowered for hint in row.hints):
                    text = row.regex.sub(self._hide, text)
        for secret in self._found:
            text = text.replace(secret, MASK)
        return text

    def result(self, text: str, limit: int = MAX_PAYLOAD) -> str:
        """Return a result masked and cut to `limit` characters. JSON stays JSON."""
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
        if not value or value is True or counts or not SECRET_KEY.search(key):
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
    """Return the word if it is an option that names the next word, as in `["--password", "x"]`."""
    return word if isinstance(word, str) and word.startswith("--") and "=" not in word else ""


def _label(record: dict[Any, Any], key: object) -> str:
    """Return a field's name, or a sibling's value that names it: `{"name": "Authorization", "value": "x"}`."""
    if key in ("value", "text", "Value"):
        for sibling in ("name", "key", "field", "label", "selector", "Name", "Key"):
            if isinstance(name := record.get(sibling), str) and SECRET_KEY.search(name[-100:]):
                return name
    return str(key)


def shorten(value: Any, length: int) -> Any:
    """Return a copy of a JSON value with its long texts and lists cut."""
    if isinstance(value, str) and len(value) > length:
        # Cut between words: half a secret might no longer look like one.
        return value[: max(value.rfind(" ", 0, length), value.rfind("\n", 0, length)) + 1] + MASK
    if isinstance(value, list):
        return [shorten(item, max(length // 4, 300)) for item in value[:50]]
    if isinstance(value, dict):
        return {key: shorten(item, length) for key, item in value.items()}
    return value


def learnable(arguments: str | None) -> dict[str, Any] | None:
    """Return stored arguments as a dict, or None if a mask may have made different values equal."""
    return None if arguments is None or MASK in arguments else dict(json.loads(arguments))
