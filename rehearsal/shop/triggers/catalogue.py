"""What a database says of its triggers, and of all that they can call or write."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

Name = tuple[str | None, str]
"""A schema, if one was written, and a name in it."""


class Routine(NamedTuple):
    """A function or a procedure that a trigger calls."""

    name: str
    definition: str = ""
    body: str = ""
    fault: str = ""
    """Why nothing can be told of what it does, as a clause that follows its name."""


class Trigger(NamedTuple):
    table: str
    name: str
    definition: str
    """As a person is shown it, with every setting that bears on what it does."""
    body: str | None
    """What it runs, with its condition. None if this user may not read that."""
    sets: tuple[str, ...] = ()
    """The columns that it sets through a function that the database itself provides."""
    parents: tuple[str, ...] = ()
    """The tables whose writes fire it through a foreign key's action, even if that action finds no row."""


@dataclass(frozen=True)
class Catalogue:
    dialect: str
    triggers: Sequence[Trigger]
    routines: Callable[[Name], Sequence[Routine]]
    """The routines that a call may mean. There are none for a keyword or a harmless built-in function."""
    tables: Mapping[tuple[str, str], str]
    """By schema and name, what Rehearsal calls each table."""
    unfit_logs: Mapping[str, str] = field(default_factory=dict)
    """Why a table's new rows could not be accounted for, as a clause that follows its name."""
    indexes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each full-text index, with the tables in which the database stores it."""

    def table_named(self, name: Name) -> str | None:
        """The table that a statement means by this name, unless that is in doubt."""
        schema, bare = name
        found = {
            label
            for (its_schema, its_name), label in self.tables.items()
            if its_name.lower() == bare.lower() and (schema is None or schema.lower() == its_schema.lower())
        }
        if bare in found:
            return bare
        return found.pop() if len(found) == 1 else None
