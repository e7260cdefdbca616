"""Raising conflicts, and answering them from the decisions that still hold."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote

from rehearsal.digests import digest
from rehearsal.models import Conflict, Decision, Key, Side
from rehearsal.shop.mapping import ShopMapping

ALWAYS_SAVED = ("follow", "ignore", "revoke", "setting")
"""The choices that say something about the shop, and not about one merge."""


class Question(NamedTuple):
    """A conflict, with what is needed to record an answer to it."""

    conflict: Conflict
    evidence: str
    """A hash of what the person sees. A decision holds while this stays the same."""
    saves: Mapping[str, ShopMapping] | None = None
    """For each choice that can be saved, what that adds to the mapping. None if it follows from the choice."""


class ConflictCollector:
    """Gathers the conflicts of one plan."""

    def __init__(self, decisions: Iterable[Decision], salt: str) -> None:
        """`salt` keeps a hash that people see from confirming a guess at a secret."""
        self._decisions = {decision.conflict: decision for decision in decisions}
        self._salt = salt
        self.has_decisions = bool(self._decisions)
        self.asked: dict[str, Question] = {}

    def hash(self, value: object) -> str:
        return digest([self._salt, value])

    def is_decided(self, id: str, kind: str, evidence: object) -> bool:
        """Whether a person has answered this conflict on this evidence, even if a policy would settle it now."""
        decision = self._decisions.get(id)
        return decision is not None and decision.evidence == self._evidence(kind, evidence)

    def _evidence(self, kind: str, evidence: object) -> str:
        return self.hash([kind, evidence])[:32]

    def ask(
        self,
        id: str,
        kind: str,
        message: str,
        effects: Mapping[str, str],
        *,
        evidence: object,
        merge: Key | None,
        customers: Sequence[Key],
        table: str,
        columns: Sequence[str],
        sides: Iterable[Side],
        saves: Mapping[str, ShopMapping] | None = None,
    ) -> str | None:
        """The person's choice among `effects`, or None while the conflict is open."""
        conflict = Conflict(
            id=id, kind=kind, choices=tuple(effects), message=message, merge=merge, customers=tuple(customers),
            table=table, columns=tuple(columns), sides=tuple(sides), effects=dict(effects),
        )  # fmt: skip
        question = self.asked[id] = Question(conflict, self._evidence(kind, evidence), saves)
        decision = self._decisions.get(id)
        return decision.choice if decision and answers(decision, question) else None


def answers(decision: Decision, question: Question) -> bool:
    """Whether a decision settles a question."""
    return decision.evidence == question.evidence and decision.choice in question.conflict.choices


def decided_about(decision: Decision) -> tuple[Key, ...]:
    """The customers whose merges a decision concerns. A claim's other customers only share its email."""
    return decision.customers[:1] if decision.kind == "claim" else decision.customers


def conflict_id(*parts: object) -> str:
    """A conflict's id. Only an identity conflict's has two parts, so no key can imitate another kind's."""
    return ":".join(quote(str(part), safe="@", errors="backslashreplace") for part in parts)


def in_order(keys: Iterable[Key]) -> list[Key]:
    return sorted(keys, key=lambda key: (isinstance(key, str), key))


def pair_id(first: Key, second: Key) -> str:
    return conflict_id(*in_order((first, second)))
