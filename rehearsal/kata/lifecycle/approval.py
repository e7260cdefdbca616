"""A routine's standing: a person's decisions, and the changes that void them."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from rehearsal.actor import Actor
from rehearsal.errors import RehearsalError
from rehearsal.kata.history import store
from rehearsal.kata.history.schemas import infer_schemas
from rehearsal.kata.history.trace import Turn
from rehearsal.kata.lifecycle import catalog, settings
from rehearsal.kata.mining import discover, validate, walks
from rehearsal.kata.models import ADOPTED, Routine, RoutineStatus
from rehearsal.kata.routine import toolbox
from rehearsal.kata.routine.toolbox import Toolbox
from rehearsal.ledger import Ledger, audit

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{1,63}")
_ID = re.compile(r"r-[0-9a-f]{12}")
_NEXT: dict[RoutineStatus, str] = {
    "candidate": "A person must review and approve it first.",
    "approved": "To take it out of use, retire it.",
    "rejected": "A rejection is final.",
    "retired": "A person can approve it again.",
    "suspended": "Look at its runs. A person can approve it again.",
    "stale": "List the routines: a new version needs its own approval.",
    "superseded": "List the routines to see what stands now.",
}


def require(routine: Routine, *statuses: RoutineStatus) -> None:
    if routine.status not in statuses:
        state = "still a candidate" if routine.status == "candidate" else routine.status
        sentences = (
            f"Routine {routine.number} ({routine.name}) is {state}.",
            routine.note,
            _NEXT[routine.status],
        )
        raise RehearsalError(f"routine_{routine.status}", " ".join(filter(None, sentences)))


def require_intact(routine: Routine) -> None:
    if catalog.digest_of(routine.program, routine.version) != routine.digest:
        raise RehearsalError(
            "routine_altered",
            f"Routine {routine.number} was altered in the ledger and cannot be used. Retire it.",
        )


def toolbox_of(connection: sa.Connection, turns: Iterable[Turn] = ()) -> Toolbox:
    chosen = settings.load(connection)
    names = catalog.tool_names(catalog.load(connection))
    return Toolbox(chosen.declared, chosen.host_tools, infer_schemas(turns), names)


def note(connection: sa.Connection, event: str, actor: Actor, routine: Routine, **details: Any) -> None:
    audit.record(
        connection,
        event,
        actor,
        digest=routine.digest,
        routine=routine.id,
        version=routine.version,
        **details,
    )


def expire(connection: sa.Connection, actor: Actor, tools: Toolbox) -> list[Routine]:
    """Mark stale whatever was validated against tools that have changed since."""
    expired = []
    for routine in catalog.load(connection):
        if routine.status not in ("candidate", "approved", "suspended"):
            continue
        if cause := tools.staleness(routine):
            status = "stale" if routine.decided_by else "superseded"
            routine = catalog.save(connection, routine, status=status, note=cause)
            if routine.decided_by:
                note(connection, "kata.stale", actor, routine)
                expired.append(routine)
        elif (
            tools.host is not None
            and (listed := {**routine.schemas, **tools.schemas(routine.program)}) != routine.schemas
        ):
            # It was found in a history alone. From now on the host's schemas are the ones to hold it to.
            catalog.save(connection, routine, schemas=listed)
    return expired


def expire_by_history(ledger: Ledger, actor: Actor) -> None:
    """Where no host lists its tools, only new history can show that one has changed."""
    with ledger.read() as connection:
        in_use = any(routine.status in ("approved", "suspended") for routine in catalog.load(connection))
        if not in_use or settings.load(connection).host_tools is not None:
            return
        turns = store.turns(connection)
    with ledger.write() as connection:
        expire(connection, actor, toolbox_of(connection, turns))


def set_tools(ledger: Ledger, actor: Actor, schemas: Mapping[str, Mapping[str, Any]]) -> list[Routine]:
    # Only the parameters: hosts word a tool's description anew from one session to the next.
    listed = json.loads(json.dumps({n: s.get("parameters") or {} for n, s in schemas.items()}, default=str))
    with ledger.read() as connection:
        if settings.load(connection).host_tools == listed:
            return []
    with ledger.write() as connection:
        settings.save(connection, host_tools=listed, searched_to=0)
        return expire(connection, actor, toolbox_of(connection))


def declare(ledger: Ledger, actor: Actor, tool: str, effect: str) -> None:
    if effect not in ("read", "write", "external"):
        raise RehearsalError(
            "invalid_effect", "A tool's effect is read, write or external. Give one of those."
        )
    if "*" in settings.tool_name(tool):
        raise RehearsalError("invalid_tool_name", "A declaration is about one tool. Give its whole name.")
    with ledger.write() as connection:
        settings.save(
            connection, declared={**settings.load(connection).declared, tool: effect}, searched_to=0
        )
        audit.record(connection, "kata.declared", actor, tool=tool, effect=effect)
        expire(connection, actor, toolbox_of(connection))


def approvable(connection: sa.Connection, reference: int | str, name: str | None) -> Routine:
    routine = catalog.find(connection, reference)
    require(routine, "candidate", "suspended", "retired")
    require_intact(routine)
    name = routine.name if name is None else name
    if not isinstance(name, str) or not _NAME.fullmatch(name) or _ID.fullmatch(name):
        raise RehearsalError(
            "invalid_name", "A routine's name is 2 to 64 letters, digits, _ or -, and starts with a letter."
        )
    others = [other for other in catalog.load(connection) if other.id not in (routine.id, routine.replaces)]
    in_use = {other.name for other in others if other.status in ("approved", "suspended")}
    tools = toolbox_of(connection)
    is_tool = name not in tools.routines and (name in (tools.host or ()) or store.saw(connection, name))
    if name in in_use or is_tool or toolbox.matches(name, toolbox.OWN_TOOLS):
        raise RehearsalError("name_taken", f"{name} is a tool's name already, or reserved. Choose another.")
    return routine.model_copy(update={"name": name})


def approve(ledger: Ledger, actor: Actor, reference: int | str, digest: str, name: str | None) -> Routine:
    with ledger.read() as connection:
        routine = approvable(connection, reference, name)
        if digest != routine.digest:
            raise RehearsalError(
                "digest_mismatch", f"That is not the digest of routine {routine.number}. Review it again."
            )
        turns = store.turns(connection)
        tools = toolbox_of(connection, turns)
    examples, began = walks.Triggers.of(turns).occurrences(routine.program)
    trial = validate.Trial(routine.program, examples, began, tools, routine.schemas)
    checks = validate.validate(trial)
    if failed := [f"{check.name} ({check.detail})" for check in checks if not check.passed]:
        raise RehearsalError(
            "validation_failed",
            f"Routine {routine.number} no longer passes: {'; '.join(failed)}. List the routines again.",
        )

    with ledger.write() as connection:
        # Validation ran without the lock. Whatever voided the routine meanwhile has changed its status.
        routine = approvable(connection, routine.number, name)
        for other in catalog.load(connection):
            if other.id == routine.replaces and other.status in ADOPTED:
                catalog.save(
                    connection, other, status="superseded", note=f"Routine {routine.number} replaced it."
                )
        routine = _decide(connection, actor, routine, "approved")
        note(
            connection,
            "kata.approved",
            actor,
            routine,
            name=routine.name,
            effect=routine.effect,
            tools=routine.tools,
        )
        return catalog.save(connection, routine, checks=checks, evidence=discover.evidence(trial))


def _decide(connection: sa.Connection, actor: Actor, routine: Routine, status: RoutineStatus) -> Routine:
    return catalog.save(
        connection,
        routine,
        status=status,
        note=None,
        failures=0,
        decided_at=audit.now(),
        decided_by=actor.name,
    )


def reject(ledger: Ledger, actor: Actor, reference: int | str, reason: str | None) -> Routine:
    with ledger.write() as connection:
        routine = catalog.find(connection, reference)
        require(routine, "candidate")
        note(connection, "kata.rejected", actor, routine, reason=reason)
        return _decide(connection, actor, routine, "rejected")


def retire(ledger: Ledger, actor: Actor, reference: int | str, reason: str | None) -> Routine:
    with ledger.write() as connection:
        routine = catalog.find(connection, reference)
        require(routine, *ADOPTED)
        note(connection, "kata.retired", actor, routine, reason=reason)
        return _decide(connection, actor, routine, "retired")
