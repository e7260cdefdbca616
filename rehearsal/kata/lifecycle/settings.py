"""Stores what a person has chosen, and what the host has said of its tools."""

import json
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from rehearsal.errors import RehearsalError
from rehearsal.kata.routine.program import Effect, Frozen
from rehearsal.kata.tables import SETTINGS
from rehearsal.ledger import Ledger, audit
from rehearsal.runtime.actor import Actor


class KataSettings(Frozen):
    enabled_at: str | None = None
    excluded: tuple[str, ...] = ()
    declared: dict[str, Effect] = Field(default_factory=dict)
    host_tools: dict[str, dict[str, Any]] | None = None
    searched_to: int = 0
    """The last call that discovery has seen."""
    search_after: str = ""
    """When discovery may next run unasked."""


def load(connection: sa.Connection) -> KataSettings:
    return KataSettings(
        **{name: json.loads(value) for name, value in connection.execute(sa.select(SETTINGS))}
    )


def save(connection: sa.Connection, **changes: object) -> None:
    for name, value in changes.items():
        connection.execute(SETTINGS.delete().where(SETTINGS.c.name == name))
        connection.execute(SETTINGS.insert().values(name=name, value=json.dumps(value)))


def tool_name(tool: object) -> str:
    """Return a tool's name, or raise if it cannot be one."""
    if not isinstance(tool, str) or not 0 < len(tool) <= 200 or not tool.isprintable() or " " in tool:
        raise RehearsalError(
            "invalid_tool_name", "Give one tool's name, of up to 200 characters and with no spaces."
        )
    return tool


def switch(ledger: Ledger, actor: Actor, *, enabled: bool) -> None:
    """Turn recording on or off."""
    with ledger.write() as connection:
        if (load(connection).enabled_at is not None) != enabled:
            save(connection, enabled_at=audit.now() if enabled else None)
            audit.record(connection, "kata.enabled" if enabled else "kata.disabled", actor)


def include(ledger: Ledger, actor: Actor, tool: str) -> None:
    """Withdraw an exclusion."""
    with ledger.write() as connection:
        excluded = load(connection).excluded
        if tool_name(tool) not in excluded:
            listed = ", ".join(excluded) or "none"
            raise RehearsalError("not_excluded", f"{tool} is not excluded. The exclusions are: {listed}.")
        save(connection, excluded=[pattern for pattern in excluded if pattern != tool])
        audit.record(connection, "kata.included", actor, tool=tool)
