"""What the user may do. MySQL hides from its catalogue whatever a user has no privilege on."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_NAME = r"\*|`(?:[^`]|``)*`"
_GRANT = re.compile(rf"(GRANT|REVOKE) (.+?) ON ({_NAME})\.({_NAME}) (?:TO|FROM) ")


class _Grant(NamedTuple):
    """One line of SHOW GRANTS. None stands for every database, or every table."""

    granted: bool
    privileges: set[str]
    database_pattern: str | None
    table: str | None

    def covers(self, privilege: str, database: str | None, table: str | None) -> bool:
        if not self.privileges & {privilege, "ALL PRIVILEGES"} or self.table not in (None, table):
            return False
        if self.database_pattern is None:
            return True
        return database is not None and _matches(self.database_pattern, database)


class Grants:
    """A user's privileges, from the lines of SHOW GRANTS, which cover the active roles too."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._grants = [
            _Grant(found[1] == "GRANT", set(found[2].split(", ")), _unquote(found[3]), _unquote(found[4]))
            for found in map(_GRANT.match, lines)
            if found
        ]

    def allow(self, privilege: str, database: str | None = None, table: str | None = None) -> bool:
        """Return whether it is held on this table; with none, on the whole database; with neither, everywhere."""
        verdicts = [grant.granted for grant in self._grants if grant.covers(privilege, database, table)]
        return bool(verdicts) and all(verdicts)


def _unquote(name: str) -> str | None:
    return None if name == "*" else name[1:-1].replace("``", "`")


def _matches(pattern: str, database: str) -> bool:
    """Return whether a grant's pattern, which is written as for LIKE, covers the database."""
    wild = {"%": ".*", "_": "."}
    parts = (wild.get(part) or re.escape(part[-1]) for part in re.findall(r"\\.|.", pattern))
    return pattern == database or bool(re.fullmatch("".join(parts), database))
