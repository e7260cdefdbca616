"""Keeps the stored candidates in step with the history, and mentions each one once."""

import re
import time
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from rehearsal.kata.history import store
from rehearsal.kata.lifecycle import approval, catalog, settings
from rehearsal.kata.mining import discover
from rehearsal.kata.mining.discover import ValidProgram
from rehearsal.kata.mining.induce import unused_name
from rehearsal.kata.mining.replay import Replayer
from rehearsal.kata.mining.walks import Triggers
from rehearsal.kata.models import ADOPTED, AheadForecast, Routine
from rehearsal.kata.routine import toolbox
from rehearsal.kata.routine.program import Program
from rehearsal.ledger import Ledger, audit
from rehearsal.runtime.actor import Actor
from rehearsal.runtime.bulk import paused_gc

_WORTH_MENTIONING = 0.5
"""The least confidence for which Kata speaks up unasked."""
_SMALL_HISTORY = 500
_KEPT_SUPERSEDED = 50
_FILLER = ("get", "list", "by", "all", "mcp", "tool")


@paused_gc()
def refresh(ledger: Ledger, actor: Actor) -> list[Routine]:
    """Search the history, store the candidates, and return them, best first."""
    began = time.monotonic()
    with ledger.read() as connection:
        turns, last = store.turns(connection), store.last_call(connection)
        tools, stored = approval.toolbox_of(connection, turns), catalog.load(connection)
    starts = Triggers.of(turns)
    settled = [
        routine.program
        for routine in stored
        if routine.status == "rejected"
        or (routine.status in ("approved", "suspended", "retired") and not tools.staleness(routine))
    ]
    found = discover.discover(starts, tools, settled)
    replayer = Replayer(turns, tools)
    candidate_forecasts = [replayer.forecast(one.trial.program) for one in found]
    decided_forecasts = {r.number: replayer.forecast(r.program) for r in stored if _may_yet_read_ahead(r)}
    took = time.monotonic() - began

    with ledger.write() as connection:
        approval.mark_stale(connection, actor, tools)
        kept = _store(connection, list(zip(found, candidate_forecasts, strict=True)), starts)
        for routine in catalog.load(connection):
            if routine.number in decided_forecasts:
                catalog.save(connection, routine, ahead=decided_forecasts[routine.number])
        # Searching unasked may take a hundredth of the time once it is large enough to be felt.
        large = sum(len(turn.requests) for turn in turns) > _SMALL_HISTORY
        pause = timedelta(seconds=100 * took if large else 0)
        settings.save(connection, searched_to=last, search_after=audit.timestamp(datetime.now(UTC) + pause))
    return kept


def _may_yet_read_ahead(routine: Routine) -> bool:
    """Whether a decided routine could be approved to read ahead.

    One that does so now keeps its replay, because the later history lacks the calls that it has saved.
    """
    if routine.status == "approved":
        return not routine.read_ahead
    return routine.status in ("suspended", "retired")


def _store(
    connection: sa.Connection, found: list[tuple[ValidProgram, AheadForecast | None]], starts: Triggers
) -> list[Routine]:
    """Save the candidates that were found, and mark the other stored ones superseded."""
    stored = catalog.load(connection)
    programs = [candidate.trial.program for candidate, _ in found]
    kept = []
    for candidate, forecast in found:
        program = candidate.trial.program
        identical = [routine for routine in stored if routine.program == program]
        # Those found again in this search are its siblings, not its past.
        earlier = [
            routine
            for routine in stored
            if routine.program.outline == program.outline
            and (routine.program == program or routine.program not in programs)
        ]
        predecessors = [routine for routine in earlier if _does_same_job(candidate, routine, starts)]
        if any(r.status == "rejected" for r in predecessors) or any(
            r.status == "approved" for r in identical
        ):
            continue
        undecided = (r for r in identical if r.decided_by is None and r.status in ("candidate", "superseded"))
        routine = next(undecided, None) or _new(connection, candidate, earlier, predecessors)
        trial = candidate.trial
        proof = {
            "evidence": discover.evidence(trial),
            "checks": candidate.checks,
            "schemas": dict(trial.pinned),
            "ahead": forecast,
        }
        kept.append(catalog.save(connection, routine, status="candidate", note=None, **proof))
    numbers = {routine.number for routine in kept}
    for routine in stored:
        if routine.status == "candidate" and routine.number not in numbers:
            catalog.save(
                connection, routine, status="superseded", note="The history no longer supports it as it is."
            )
    superseded = [r for r in catalog.load(connection) if r.status == "superseded" and r.decided_by is None]
    catalog.drop_undecided(connection, superseded[:-_KEPT_SUPERSEDED])
    return kept


def _does_same_job(candidate: ValidProgram, routine: Routine, starts: Triggers) -> bool:
    """Whether a candidate does the job of a routine with the same outline, rather than a similar one."""
    theirs, ours = (
        {walk.first for walk in starts.sampled.occurrences(program)[0]}
        for program in (routine.program, candidate.trial.program)
    )
    return 2 * len(theirs & ours) >= len(theirs)


def _new(
    connection: sa.Connection, candidate: ValidProgram, earlier: list[Routine], predecessors: list[Routine]
) -> Routine:
    """Return a new routine for a candidate, as the next version after the `earlier` ones with its outline."""
    program = candidate.trial.program
    version = 1 + max((routine.version for routine in earlier), default=0)
    digest = catalog.digest_of(program, version)
    used = [r for r in predecessors if r.decided_by and r.status in ADOPTED]
    taken = {routine.name for routine in catalog.load(connection) if routine not in predecessors}
    return Routine(
        number=catalog.next_number(connection),
        id=f"r-{digest[:12]}",
        digest=digest,
        name=used[-1].name if used else _suggest_name(program, taken | set(candidate.trial.tools.shown)),
        version=version,
        replaces=used[-1].id if used else None,
        found_at=audit.now(),
        mentioned=not used and any(routine.mentioned for routine in predecessors),
        evidence=discover.evidence(candidate.trial),
        checks=candidate.checks,
        program=program,
        schemas=dict(candidate.trial.pinned),
    )


def _suggest_name(program: Program, taken: set[str]) -> str:
    """Return a free name with a word for each step, such as `search_read_wc`."""
    words: list[str] = []
    for step in program.steps:
        source = step.command.text[0] if step.command else step.tool
        fresh = [w for w in re.findall(r"[a-z][a-z0-9]*", source.lower()) if w not in (*_FILLER, *words)]
        if fresh:
            words.append(fresh[0])
    stem = "_".join(words)[:56]
    if len(words) < 2 or toolbox.matches(stem, toolbox.OWN_TOOLS):
        stem = f"run_{stem or 'steps'}"
    return unused_name(stem, taken)


def mention(ledger: Ledger, actor: Actor) -> Routine | None:
    """Return the best candidate that was never mentioned, and mark it so. New calls are searched first."""
    with ledger.read() as connection:
        chosen, last = settings.load(connection), store.last_call(connection)
        waiting = _best_unmentioned(connection)
    search_due = last != chosen.searched_to and audit.now() >= chosen.search_after
    if chosen.enabled_at is None or not (search_due or waiting) or ledger.is_busy():
        return None
    if search_due:
        refresh(ledger, actor)
    with ledger.write() as connection:
        best = _best_unmentioned(connection)
        if best is None:
            return None
        return catalog.save(connection, best, mentioned=True)


def _best_unmentioned(connection: sa.Connection) -> Routine | None:
    waiting = [
        routine
        for routine in catalog.load(connection)
        if routine.status == "candidate"
        and not routine.mentioned
        and routine.evidence.confidence >= _WORTH_MENTIONING
    ]
    return max(waiting, key=lambda routine: routine.evidence.requests_saved, default=None)
