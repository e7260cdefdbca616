"""Approves, rejects and retires routines, and marks them stale when their tools change."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from rehearsal.errors import RehearsalError
from rehearsal.kata.history import store
from rehearsal.kata.history.schemas import infer_schemas
from rehearsal.kata.history.trace import Turn
from rehearsal.kata.lifecycle import catalog, settings
from rehearsal.kata.mining import discover, validate, walks
from rehearsal.kata.mining.replay import Replayer
from rehearsal.kata.models import ADOPTED, AheadAccount, AheadSavings, Routine, RoutineStatus
from rehearsal.kata.routine import toolbox
from rehearsal.kata.routine.toolbox import Toolbox
from rehearsal.ledger import Ledger, audit
from rehearsal.runtime.actor import Actor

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
    """Raise unless the routine has one of these statuses."""
    if routine.status not in statuses:
        state = "still a candidate" if routine.status == "candidate" else routine.status
        sentences = (
            f"Routine {routine.number} ({routine.name}) is {state}.",
            routine.note,
            _NEXT[routine.status],
        )
        raise RehearsalError(f"routine_{routine.status}", " ".join(filter(None, sentences)))


def require_intact(routine: Routine) -> None:
    """Raise if the stored program no longer has the routine's digest."""
    if catalog.digest_of(routine.program, routine.version) != routine.digest:
        raise RehearsalError(
            "routine_altered",
            f"Routine {routine.number} was altered in the ledger and cannot be used. Retire it.",
        )


def toolbox_of(connection: sa.Connection, turns: Iterable[Turn] = ()) -> Toolbox:
    """Return what this workspace knows of the tools, with the schemas that `turns` show."""
    chosen = settings.load(connection)
    names = catalog.tool_names(catalog.load(connection))
    return Toolbox(chosen.declared, chosen.host_tools, infer_schemas(turns), names)


def record_event(
    connection: sa.Connection, event: str, actor: Actor, routine: Routine, **details: Any
) -> None:
    """Add an event about a routine to the audit trail."""
    audit.record(
        connection,
        event,
        actor,
        digest=routine.digest,
        routine=routine.id,
        version=routine.version,
        **details,
    )


def mark_stale(connection: sa.Connection, actor: Actor, tools: Toolbox) -> list[Routine]:
    """Mark stale the routines whose tools have changed, and return those that were approved."""
    expired = []
    for routine in catalog.load(connection):
        if routine.status not in ("candidate", "approved", "suspended"):
            continue
        if cause := tools.staleness(routine):
            status = "stale" if routine.decided_by else "superseded"
            routine = catalog.save(connection, routine, status=status, note=cause)
            if routine.decided_by:
                record_event(connection, "kata.stale", actor, routine)
                expired.append(routine)
        elif tools.host is not None:
            # A routine that was found in a history alone is held to the host's schemas from now on.
            listed = {**routine.schemas, **tools.schemas(routine.program)}
            if listed != routine.schemas:
                catalog.save(connection, routine, schemas=listed)
    return expired


def mark_stale_by_history(ledger: Ledger, actor: Actor) -> None:
    """Mark stale the routines that the history contradicts. It matters only where no host lists its tools."""
    with ledger.read() as connection:
        in_use = any(routine.status in ("approved", "suspended") for routine in catalog.load(connection))
        if not in_use or settings.load(connection).host_tools is not None:
            return
        turns = store.turns(connection)
    with ledger.write() as connection:
        mark_stale(connection, actor, toolbox_of(connection, turns))


def set_tools(ledger: Ledger, actor: Actor, schemas: Mapping[str, Mapping[str, Any]]) -> list[Routine]:
    """Store the host's tools, and return the approved routines that this made stale."""
    # Only the parameters: hosts word a tool's description anew from one session to the next.
    listed = json.loads(json.dumps({n: s.get("parameters") or {} for n, s in schemas.items()}, default=str))
    with ledger.read() as connection:
        if settings.load(connection).host_tools == listed:
            return []
    with ledger.write() as connection:
        settings.save(connection, host_tools=listed, searched_to=0)
        return mark_stale(connection, actor, toolbox_of(connection))


def declare(ledger: Ledger, actor: Actor, tool: str, effect: str) -> None:
    """Store a person's word on a tool's effect."""
    if effect not in ("read", "write", "external"):
        raise RehearsalError(
            "invalid_effect", "A tool's effect is read, write or external. Give one of those."
        )
    if "*" in settings.tool_name(tool):
        raise RehearsalError("invalid_tool_name", "A declaration is about one tool. Give its whole name.")
    with ledger.write() as connection:
        # Without a host's list, a tool may be declared before its first call is recorded.
        chosen = settings.load(connection)
        if chosen.host_tools is not None and not store.has_success(connection, tool):
            toolbox.require_known(tool, chosen.host_tools)
        settings.save(connection, declared={**chosen.declared, tool: effect}, searched_to=0)
        audit.record(connection, "kata.declared", actor, tool=tool, effect=effect)
        mark_stale(connection, actor, toolbox_of(connection))


def approvable(
    connection: sa.Connection, reference: int | str, name: str | None, read_ahead: bool
) -> Routine:
    """Return the routine as it would be approved, or raise if it cannot be."""
    routine = catalog.find(connection, reference)
    # A routine in use can be approved again to turn read-ahead on or off.
    if routine.status != "approved" or routine.read_ahead == read_ahead:
        require(routine, "candidate", "suspended", "retired")
    require_intact(routine)
    if read_ahead and (obstacle := routine.program.read_ahead_obstacle):
        raise RehearsalError(
            "not_read_only",
            f"Routine {routine.number} cannot read ahead: {obstacle}. Approve it without read-ahead, or first "
            "declare each tool that only reads.",
        )
    name = routine.name if name is None else name
    if not isinstance(name, str) or not _NAME.fullmatch(name) or _ID.fullmatch(name):
        raise RehearsalError(
            "invalid_name", "A routine's name is 2 to 64 letters, digits, _ or -, and starts with a letter."
        )
    others = [other for other in catalog.load(connection) if other.id not in (routine.id, routine.replaces)]
    # A new name must be nobody else's, or a name would no longer say which routine is meant.
    holding = ("approved", "suspended") if name == routine.name else ("candidate", "retired", *ADOPTED)
    for other in others:
        if other.status in holding and other.name.casefold() == name.casefold():
            raise RehearsalError(
                "name_taken", f"Routine {other.number} is called {other.name} already. Choose another name."
            )
    tools = toolbox_of(connection)
    is_tool = name not in tools.routines and (
        name in (tools.host or ()) or store.has_success(connection, name)
    )
    if is_tool or toolbox.matches(name, toolbox.OWN_TOOLS):
        raise RehearsalError("name_taken", f"{name} is a tool's name already, or reserved. Choose another.")
    return routine.model_copy(update={"name": name, "read_ahead": read_ahead})


def with_forecast(routine: Routine, turns: list[Turn], tools: Toolbox) -> Routine:
    """Return the routine with a fresh replay of reading ahead, or raise if that does not save tokens."""
    forecast = Replayer(turns, tools).forecast(routine.program)
    if forecast is None or not forecast.pays:
        raise RehearsalError(
            "does_not_pay",
            f"Routine {routine.number} cannot read ahead: replayed on the history, that saves no tokens. "
            "Approve it without read-ahead.",
        )
    return routine.model_copy(update={"ahead": forecast})


def approve(
    ledger: Ledger, actor: Actor, reference: int | str, digest: str, name: str | None, read_ahead: bool
) -> Routine:
    """Validate a routine again and approve it, superseding the version that it replaces."""
    with ledger.read() as connection:
        routine = approvable(connection, reference, name, read_ahead)
        if digest != routine.digest:
            raise RehearsalError(
                "digest_mismatch", f"That is not the digest of routine {routine.number}. Review it again."
            )
        turns = store.turns(connection)
        tools = toolbox_of(connection, turns)
    if routine.status == "approved" and not read_ahead:
        return _stop_reading_ahead(ledger, actor, routine)
    examples, began = walks.Triggers.of(turns).occurrences(routine.program)
    trial = validate.Trial(routine.program, examples, began, tools, routine.schemas)
    checks = validate.validate(trial)
    if failed := [f"{check.name} ({check.detail})" for check in checks if not check.passed]:
        raise RehearsalError(
            "validation_failed",
            f"Routine {routine.number} no longer passes: {'; '.join(failed)}. List the routines again.",
        )
    forecast = with_forecast(routine, turns, tools).ahead if read_ahead else None

    with ledger.write() as connection:
        # Validation ran without the lock. Whatever voided the routine meanwhile has changed its status.
        routine = approvable(connection, routine.number, name, read_ahead)
        if forecast:
            total = routine.ahead_account.total if routine.ahead_account else AheadSavings()
            account = AheadAccount(approved_on=forecast, total=total)
            routine = routine.model_copy(update={"ahead": forecast, "ahead_account": account})
        for other in catalog.load(connection):
            if other.id == routine.replaces and other.status in ADOPTED:
                catalog.save(
                    connection, other, status="superseded", note=f"Routine {routine.number} replaced it."
                )
        routine = _decide(connection, actor, routine, "approved")
        record_event(
            connection,
            "kata.approved",
            actor,
            routine,
            name=routine.name,
            effect=routine.effect,
            tools=routine.tools,
            read_ahead=read_ahead,
        )
        return catalog.save(connection, routine, checks=checks, evidence=discover.evidence(trial))


def _stop_reading_ahead(ledger: Ledger, actor: Actor, routine: Routine) -> Routine:
    """Keep a routine as a tool only. That allows nothing new, so it needs no evidence."""
    with ledger.write() as connection:
        routine = approvable(connection, routine.number, routine.name, read_ahead=False)
        require(routine, "approved")
        record_event(connection, "kata.approved", actor, routine, name=routine.name, read_ahead=False)
        return _decide(connection, actor, routine, "approved")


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
        record_event(connection, "kata.rejected", actor, routine, reason=reason)
        return _decide(connection, actor, routine, "rejected")


def retire(ledger: Ledger, actor: Actor, reference: int | str, reason: str | None) -> Routine:
    with ledger.write() as connection:
        routine = catalog.find(connection, reference)
        require(routine, *ADOPTED)
        record_event(connection, "kata.retired", actor, routine, reason=reason)
        return _decide(connection, actor, routine, "retired")
