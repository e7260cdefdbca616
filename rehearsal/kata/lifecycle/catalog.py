"""Loads and saves routines."""

import json
from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError

from rehearsal.digests import digest
from rehearsal.errors import RehearsalError
from rehearsal.kata.models import Routine
from rehearsal.kata.routine.program import Program
from rehearsal.kata.tables import ROUTINES, insert_row
from rehearsal.ledger.sql import JsonField


def digest_of(program: Program, version: int) -> str:
    """Return the digest that an approval names. It covers the format, inputs, steps, bindings and effects."""
    return digest({"program": program.model_dump(mode="json"), "version": version})


def load(connection: sa.Connection) -> list[Routine]:
    """Return every stored routine, oldest first."""
    return _load_where(connection, sa.true())


def load_approved(connection: sa.Connection) -> list[Routine]:
    """Return the approved routines without parsing the others, which is quick enough for every tool call."""
    return _load_where(connection, JsonField(ROUTINES.c.body, "status") == "approved")


def _load_where(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Routine]:
    routines = []
    for number, body in connection.execute(sa.select(ROUTINES).where(condition).order_by(ROUTINES.c.number)):
        try:
            routines.append(Routine.model_validate(json.loads(body)))
        except (ValidationError, ValueError) as error:
            raise RehearsalError(
                "routine_unreadable",
                f"Routine {number} is damaged or in a newer format. Upgrade Rehearsal or restore a backup.",
            ) from error
    return routines


def find(connection: sa.Connection, reference: int | str) -> Routine:
    """Return the routine with this number, id or name."""
    text = str(reference).strip()
    found = [r for r in load(connection) if text in (str(r.number), r.id, r.name)]
    if not found:
        raise RehearsalError(
            "unknown_routine", f"There is no routine {text[:80]!r}. List the routines to see their numbers."
        )
    # Versions share a name. It means the one in use, or else the latest.
    return max(found, key=lambda routine: (routine.status == "approved", routine.number))


def next_number(connection: sa.Connection) -> int:
    """Reserve a row, which `save` fills, and return its number."""
    return insert_row(connection, ROUTINES.insert().values(body=""))


def save(connection: sa.Connection, routine: Routine, **changes: Any) -> Routine:
    """Store a routine with these fields changed, and return it."""
    routine = routine.model_copy(update=changes)
    body = json.dumps(routine.model_dump(mode="json", include=set(Routine.model_fields)))
    connection.execute(ROUTINES.update().where(ROUTINES.c.number == routine.number).values(body=body))
    return routine


def drop_undecided(connection: sa.Connection, routines: list[Routine]) -> None:
    """Delete the routines that nobody has decided on. Their constants come from the history, and go with it."""
    numbers = [routine.number for routine in routines if routine.decided_by is None]
    connection.execute(ROUTINES.delete().where(ROUTINES.c.number.in_(numbers)))


def tool_names(routines: list[Routine]) -> set[str]:
    """Return the names that routines have, or once had, as tools."""
    return {routine.name for routine in routines if routine.decided_by and routine.status != "rejected"}
