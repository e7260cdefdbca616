"""What the user may do. MySQL hides from its catalogue whatever a user has no privilege on."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_QUOTED = r"`(?:[^`]|``)*`"
_GRANT = re.compile(
    rf"(GRANT|REVOKE) ((?:{_QUOTED}|[^`])+?) ON (\*|{_QUOTED})\.(\*|{_QUOTED}) (?:TO|FROM) ({_QUOTED}|\w*)"
)
_ALL = "ALL PRIVILEGES"
_WRITING = {"INSERT", "UPDATE", "DELETE", _ALL}
_WILDCARDS = {"%": ".*", "_": "."}


class _Grant(NamedTuple):
    """One line of SHOW GRANTS. None stands for every database, or every table."""

    granted: bool
    privileges: set[str]
    column_privileges: set[str]
    database: str | None
    table: str | None
    grantee: str

    def lists(self, privilege: str) -> bool:
        return privilege in self.privileges or _ALL in self.privileges


class Grants:
    """A user's privileges, from the lines of SHOW GRANTS, which cover the active roles too.

    `patterns` says whether % and _ are wildcards in a database's name, as they are without `partial_revokes`.
    """

    def __init__(self, lines: Iterable[str], *, patterns: bool = True) -> None:
        self._grants = [_parse(found) for found in map(_GRANT.match, lines) if found]
        self._patterns = patterns

    def allow(self, privilege: str, database: str | None = None, table: str | None = None) -> bool:
        """Return whether it is surely held on this table; with none, on the database; with neither, everywhere."""
        listing = [grant for grant in self._grants if grant.lists(privilege)]
        everywhere = any(grant.database is None for grant in listing)
        if database is None:
            return everywhere
        if everywhere and not any(not grant.granted and grant.database == database for grant in listing):
            return True
        if table and any((grant.database, grant.table) == (database, table) for grant in listing):
            return True
        grantees = {grant.grantee for grant in listing}
        return any(self._allow_on_database(privilege, database, grantee) for grantee in grantees)

    def may_write(self, database: str, table: str) -> bool:
        """Return whether any grant could let the user insert, delete, or update even one column."""
        return any(
            grant.granted
            and _WRITING & (grant.privileges | grant.column_privileges)
            # Some servers compare names without their case.
            and (grant.database is None or _matches(grant.database.lower(), database.lower()))
            and (grant.table is None or grant.table.lower() == table.lower())
            for grant in self._grants
        )

    def _allow_on_database(self, privilege: str, database: str, grantee: str) -> bool:
        """Of the grants whose patterns match a database, the server heeds only one of the most specific."""
        matching = [
            (_specificity(grant.database), grant)
            for grant in self._grants
            if grant.granted and grant.grantee == grantee and grant.database and grant.table is None
            if grant.database == database or (self._patterns and _matches(grant.database, database))
        ]
        most = max((rank for rank, _ in matching), default=None)
        return bool(matching) and all(grant.lists(privilege) for rank, grant in matching if rank == most)


def _parse(line: re.Match[str]) -> _Grant:
    verb, listed, database, table, grantee = line.groups()
    privileges = re.sub(rf" \((?:{_QUOTED}|[^`)])*\)", "()", listed).split(", ")
    return _Grant(
        verb == "GRANT",
        {name for name in privileges if not name.endswith("()")},
        {name.removesuffix("()") for name in privileges if name.endswith("()")},
        _unquote(database),
        _unquote(table),
        grantee,
    )


def _unquote(name: str) -> str | None:
    return None if name == "*" else name[1:-1].replace("``", "`")


def _characters(pattern: str) -> list[str]:
    """Split a pattern, which is written as for LIKE, keeping each backslash with the character that it escapes."""
    return re.findall(r"\\.|.", pattern)


def _matches(pattern: str, database: str) -> bool:
    parts = (_WILDCARDS.get(part) or re.escape(part[-1]) for part in _characters(pattern))
    return pattern == database or bool(re.fullmatch("".join(parts), database))


def _specificity(pattern: str) -> int:
    """Return how many characters come before the first wildcard, or more than any name has if there is none."""
    return next((n for n, part in enumerate(_characters(pattern)) if part in _WILDCARDS), 1000)
