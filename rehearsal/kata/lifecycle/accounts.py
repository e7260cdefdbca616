"""Prices what became of a routine's reads ahead, and suspends a routine that loses tokens."""

import math
from collections.abc import Iterable

import sqlalchemy as sa

from rehearsal.kata.lifecycle import approval, catalog
from rehearsal.kata.models import AheadForecast, AheadSavings, Routine
from rehearsal.runtime.actor import Actor

MIN_RUNS = 10
"""A routine is not judged on fewer."""
_RECENT_RUNS = 100
"""At this many runs the recent counts are halved, so that a good past cannot hide a bad present."""


def rank(routine: Routine) -> float:
    """Return a routine's rank among those that could read ahead of one call."""
    return routine.ahead_account.approved_on.rank if routine.ahead_account else 0


def added(parts: Iterable[AheadSavings]) -> AheadSavings:
    """Return the sum of several savings."""
    listed = [part.model_dump() for part in parts]
    return AheadSavings(**{name: sum(part[name] for part in listed) for name in AheadSavings.model_fields})


def priced(counts: AheadSavings, replay: AheadForecast, *, benefit_of_doubt: bool = False) -> AheadSavings:
    """Return the counts with the requests and tokens that they come to, at the replay's rates.

    A hit that the model only reads, or answers from, leaves no sign in its calls. So to the uses that were
    seen we add the replay's share of such hits, among the expected hits that were not asked for again.
    """
    expected = max(counts.reads * replay.hits / replay.reads - counts.asked_again, 0)
    expected_seen = expected * replay.hits_seen_used / replay.hits
    hits = counts.used + expected - expected_seen
    if benefit_of_doubt:
        # Two standard deviations of a count, so that a few quiet conversations suspend nothing.
        hits += 2 * math.sqrt(expected_seen)
    hits = min(hits, max(counts.reads - counts.asked_again, 0))
    requests = hits * replay.requests_saved / replay.hits
    saved = hits * (replay.tokens_saved + replay.tokens_carried) / replay.hits
    spent = counts.tokens_appended * replay.tokens_carried / replay.tokens_appended
    net = {"calls": round(hits), "requests": round(requests), "tokens": round(saved - spent)}
    return counts.model_copy(update=net)


def add(connection: sa.Connection, actor: Actor, routine: Routine, counts: AheadSavings) -> None:
    """Add new counts to a routine's account, and suspend the routine if its recent runs lose tokens."""
    account = routine.ahead_account
    assert account is not None
    total = priced(added([account.total, counts]), account.approved_on)
    recent = priced(added([account.recent, counts]), account.approved_on)
    loses = recent.runs >= MIN_RUNS and priced(recent, account.approved_on, benefit_of_doubt=True).tokens < 0
    if loses and routine.status == "approved" and routine.read_ahead:
        note = (
            f"Reading ahead lost about {-recent.tokens:,} tokens: of {recent.reads:,} recent reads, the model "
            f"was seen to use {recent.used:,} and asked again for {recent.asked_again:,}."
        )
        routine = routine.model_copy(update={"status": "suspended", "note": note})
        approval.record_event(connection, "kata.suspended", actor, routine, read_ahead=True)
    if recent.runs >= _RECENT_RUNS:
        recent = AheadSavings(**{name: value // 2 for name, value in recent})
    catalog.save(
        connection, routine, ahead_account=account.model_copy(update={"total": total, "recent": recent})
    )
