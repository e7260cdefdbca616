"""What the user may do. MySQL hides from its catalogue whatever a user has no privilege on."""

import re
from collections.abc import Iterable

_NAME = r"\*|`(?:[^`]|``)*`"
_GRANT = re.compile(rf"(GRANT|REVOKE) (.+?) ON ({_NAME})\.({_NAME}) (?:TO|FROM) ")


class Grants:
    def __init__(self, lines: Iterable[str]) -> None:
        """`lines` are those of SHOW GRANTS, which covers the active roles too."""
        self._rules = [
            (found[1] == "GRANT", set(found[2].split(", ")), _unquote(found[3]), _unquote(found[4]))
            for found in map(_GRANT.match, lines)
            if found
        ]

    def allow(self, privilege: str, database: str | None = None, table: str | None = None) -> bool:
        """Whether it is held on this table; with none, on the whole database; with neither, everywhere."""
        verdicts = [
            granted
            for granted, privileges, pattern, name in self._rules
            if privileges & {privilege, "ALL PRIVILEGES"}
            and name in (None, table)
            and (pattern is None or (database is not None and _matches(pattern, database)))
        ]
        return bool(verdicts) and all(verdicts)


def _unquote(name: str) -> str | None:
    return None if name == "*" else name[1:-1].replace("``", "`")


def _matches(pattern: str, database: str) -> bool:
    wild = {"%": ".*", "_": "."}
    parts = (wild.get(part) or re.escape(part[-1]) for part in re.findall(r"\\.|.", pattern))
    return pattern == database or bool(re.fullmatch("".join(parts), database))
