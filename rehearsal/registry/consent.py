"""A person's approval of a source's triggers."""

from collections.abc import Callable, Sequence
from typing import Any

from pydantic import TypeAdapter

from rehearsal.errors import RehearsalError
from rehearsal.models import Effects
from rehearsal.shop.schema import Effect
from rehearsal.shop.triggers.review import Review

Consent = bool | Callable[[Effects], bool]
"""Whether to accept the effects, or a function that is shown them and says whether."""

Approval = tuple[Effect, ...] | None
"""The approved effects. None means that a person has not opted in."""


def renewed(review: Review, earlier: Sequence[Effect], consent: Consent | None) -> tuple[Effect, ...]:
    """The effects that are approved from now on. Without `consent`, only those of triggers that have not changed."""
    acceptable = review.acceptable()
    if consent:
        return acceptable
    known = {(effect.table, effect.cause, effect.digest) for effect in earlier}
    return tuple(effect for effect in acceptable if (effect.table, effect.cause, effect.digest) in known)


def ask(review: Review, consent: Consent | None) -> None:
    """Show the effects to whoever wants to see them first, and raise unless they are accepted."""
    if callable(consent) and not consent(review.shown()):
        raise RehearsalError("not_confirmed", "The effects were not accepted. Nothing was changed.")


def stored(approval: Approval) -> list[dict[str, Any]] | None:
    return None if approval is None else [effect._asdict() for effect in approval]


def restored(entries: list[dict[str, Any]] | None) -> Approval:
    return None if entries is None else TypeAdapter(tuple[Effect, ...]).validate_python(entries)


def for_event(approval: Approval) -> dict[str, Any]:
    """What the audit trail records of an approval: each trigger, its effects and the hash of its definition."""
    if approval is None:
        return {}
    recorded = ("table", "cause", "sets", "appends", "indexes", "notifies", "digest")
    return {"effects": [{name: getattr(effect, name) for name in recorded} for effect in approval]}
