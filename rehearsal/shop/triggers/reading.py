"""Reading from a trigger's text, and that of all it calls, what it does.

This only suggests effects and screens out what no count of rows could show. The database's accounting is the proof.
"""

from dataclasses import dataclass, field

from rehearsal.digests import digest
from rehearsal.shop.triggers.catalogue import Catalogue, Name, Routine, Trigger
from rehearsal.shop.triggers.tokens import Token, tokens

_BEFORE_A_STATEMENT = {";", "BEGIN", "THEN", "ELSE", "LOOP", "ATOMIC", ">>"}
_BEYOND_ROWS = {
    "ALTER", "ANALYZE", "CLUSTER", "COMMIT", "COPY", "CREATE", "DISCARD", "DO", "DROP", "GRANT", "IMPORT", "LOAD",
    "LOCK", "REASSIGN", "REFRESH", "REINDEX", "RESET", "REVOKE", "TRUNCATE",
}  # fmt: skip
_MODIFIERS = {"OR", "ABORT", "FAIL", "IGNORE", "REPLACE", "ROLLBACK", "LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED",
              "QUICK", "INTO", "FROM", "ONLY"}  # fmt: skip
_END = Token(";")


@dataclass
class Reading:
    """What one trigger's text says. Names are as the text spells them, and tables as Rehearsal does."""

    sets: list[str] = field(default_factory=list)
    appends: list[str] = field(default_factory=list)
    indexes: list[str] = field(default_factory=list)
    notifies: bool = False
    faults: list[str] = field(default_factory=list)
    """Why it cannot be accepted, each as a clause that follows "it"."""
    routines: list[Routine] = field(default_factory=list)
    definition: str = ""
    """Its own, followed by that of each routine that it calls."""

    @property
    def digest(self) -> str:
        return digest(self.definition)


def read(trigger: Trigger, catalogue: Catalogue) -> Reading:
    found = Reading(sets=list(trigger.sets))
    if trigger.body is None:
        found.faults.append("has a definition that this user may not read: grant TRIGGER on its table")
    else:
        _Scanner(trigger, catalogue, found, trigger.body, "").scan()
    # Scanning a routine adds those that it calls to the end of the list.
    for routine in found.routines:
        if routine.fault:
            found.faults.append(f"calls {routine.name}, which {routine.fault}")
        else:
            _Scanner(trigger, catalogue, found, routine.body, f" (in {routine.name})").scan()
    parts = [trigger.definition, *(routine.definition for routine in found.routines)]
    found.definition = "\n\n".join(part.strip() for part in parts if part)
    return found


class _Scanner:
    """Adds what one body does to a `Reading`."""

    def __init__(self, trigger: Trigger, catalogue: Catalogue, found: Reading, body: str, place: str) -> None:
        self._trigger, self._catalogue, self._found, self._place = trigger, catalogue, found, place
        self._dialect = catalogue.dialect
        self._tokens = list(tokens(body, catalogue.dialect))

    def scan(self) -> None:
        for n, token in enumerate(self._tokens):
            if self._text(n - 1) == ".":
                continue
            self._call(n)
            if token.name.upper() == "NEW" and self._text(n + 1) == "." and self._is_assigned(n):
                self._found.sets.append(self._at(n + 2).name)
            # A function can have a statement's name, as replace() does.
            elif self._text(n + 1) != "(" or token.text in ("EXECUTE", "COPY"):
                self._write(n)
                self._screen(n)

    def _at(self, n: int) -> Token:
        return self._tokens[n] if 0 <= n < len(self._tokens) else _END

    def _text(self, n: int) -> str:
        return self._at(n).text

    def _name(self, n: int) -> tuple[Name, int]:
        """The name that starts at `n`, and the position after it."""
        schema = None
        while self._text(n + 1) == ".":
            schema, n = self._at(n).name, n + 2
        return (schema, self._at(n).name), n + 1

    def _rest(self, n: int) -> list[Token]:
        """The tokens from `n` to the end of the statement."""
        end = n
        while self._text(end) != ";":
            end += 1
        return self._tokens[n:end]

    def _refuse(self, cause: str) -> None:
        self._found.faults.append(cause + self._place)

    def _call(self, n: int) -> None:
        name, after = self._name(n)
        called = self._text(after) == "(" or self._text(n - 1) == "CALL"
        # A table's name is followed by a list of its columns.
        if (
            not name[1]
            or not called
            or self._text(n - 1) in ("INTO", "INSERT", "IGNORE", "WITH", "RECURSIVE")
        ):
            return
        if name[1].lower() == "pg_notify":
            self._found.notifies = True
        known = self._found.routines
        known += [routine for routine in self._catalogue.routines(name) if routine not in known]

    def _is_assigned(self, n: int) -> bool:
        """Whether the NEW.column at `n` is given a value."""
        sign, first = self._text(n + 3), n
        if self._dialect == "sqlite":
            return False
        if sign == ":=":
            return True
        if self._dialect == "mysql":
            return sign == "=" and (self._text(n - 1) == "SET" or self._is_later_assignment(n))
        while self._text(first - 1) == ",":
            first -= 4 if self._text(first - 3) == "." else 2
        selected_into = self._text(first - 1) in ("INTO", "STRICT")
        return selected_into or (sign == "=" and self._text(n - 1) in _BEFORE_A_STATEMENT)

    def _is_later_assignment(self, n: int) -> bool:
        """Whether `n` follows a comma of a SET statement, outside any brackets."""
        if self._text(n - 1) != ",":
            return False
        depth = 0
        while self._text(n) not in (";", "SET"):
            depth += {")": 1, "(": -1}.get(self._text(n), 0)
            n -= 1
        return self._text(n) == "SET" and depth == 0

    def _write(self, n: int) -> None:
        verb, before = self._text(n), self._text(n - 1)
        if verb not in ("INSERT", "UPDATE", "DELETE", "REPLACE", "MERGE") or before in ("FOR", "OR"):
            return
        if verb == "UPDATE" and before in ("DO", "KEY"):
            if self._text(n - 2) != "NO":
                self._refuse("updates a row where its insert meets one")
            return
        start = n + 1
        while self._text(start) in _MODIFIERS:
            start += 1
        name, after = self._name(start)
        table = self._catalogue.table_named(name)
        replaces = any(token.text == "REPLACE" for token in self._tokens[n:start])
        if table and table in self._catalogue.indexes:
            self._found.indexes.append(table)
        elif verb == "DELETE":
            self._refuse(f"deletes rows of {table or name[1]}")
        elif verb == "UPDATE" and not replaces and table == self._trigger.table and self._dialect == "sqlite":
            self._own_update(after)
        elif verb != "INSERT" or replaces:
            self._refuse(f"changes rows of {table or name[1]}")
        elif table is None:
            self._refuse(f"inserts into {name[1]}, which is no table that can be accounted for")
        else:
            self._found.appends.append(table)

    def _own_update(self, n: int) -> None:
        """Read an UPDATE of the trigger's own table, which is how SQLite sets a column of the row being written."""
        depth, columns, condition = 0, [], None
        rest = self._rest(n)
        for position, token in enumerate(rest):
            depth += {"(": 1, ")": -1}.get(token.text, 0)
            if depth == 0 and token.text == "WHERE":
                condition = rest[position + 1 :]
                break
            if depth == 0 and token.text in ("SET", ","):
                columns.append(self._at(n + position + 1).name)
        if condition and _names_own_row(condition):
            self._found.sets += filter(None, columns)
        else:
            self._refuse(f"changes other rows of {self._trigger.table}")

    def _screen(self, n: int) -> None:
        word = self._text(n)
        starts_statement = self._text(n - 1) in _BEFORE_A_STATEMENT
        if word == "NOTIFY" and starts_statement:
            self._found.notifies = True
        elif word == "EXECUTE":
            self._refuse("runs SQL that it puts together")
        elif word in ("OUTFILE", "DUMPFILE"):
            self._refuse("writes a file")
        elif word == "ROLLBACK":
            self._refuse("can end the transaction")
        elif word in ("GLOBAL", "PERSIST") and self._text(n - 1) in ("SET", "@", ","):
            self._refuse("uses the server's global settings")
        elif starts_statement and word in _BEYOND_ROWS and self._text(n + 1) not in ("=", ":="):
            self._refuse(f"runs {word}")
        elif starts_statement and word == "SET" and self._dialect == "postgresql":
            self._refuse("changes a setting")


def _names_own_row(condition: list[Token]) -> bool:
    """Whether a WHERE clause compares some column with the same column of NEW or OLD."""
    names = [(token.name or token.text).upper() for token in condition]
    for n in range(len(names) - 2):
        if names[n] in ("NEW", "OLD") and names[n + 1] == ".":
            column = names[n + 2]
            if names[max(n - 2, 0) : n] in ([column, "="], [column, "IS"]):
                return True
            if names[n + 3 : n + 5] == ["=", column] or names[n + 3 : n + 7 : 3] == ["=", column]:
                return True
    return False
