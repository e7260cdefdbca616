"""Raising conflicts, and answering them from the decisions that still hold."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import quote

from rehearsal.digests import digest
from rehearsal.models import Conflict, Decision, Key, Side


class Question(NamedTuple):
    conflict: Conflict
    evidence: str


class ConflictCollector:
    def __init__(self, decisions: Iterable[Decision], salt: str) -> None:
        """`salt` keeps a hash that people see from confirming a guess at a secret."""
        self._decisions = {decision.conflict: decision for decision in decisions}
        self._salt = salt
        self.asked: dict[str, Question] = {}

    def hash(self, value: object) -> str:
        return digest([self._salt, value])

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
    ) -> str | None:
        """The person's choice among `effects`, or None while the conflict is open."""
        conflict = Conflict(
            id=id, kind=kind, choices=tuple(effects), message=message, merge=merge, customers=tuple(customers),
            table=table, columns=tuple(columns), sides=tuple(sides), effects=dict(effects),
        )  # fmt: skip
        question = self.asked[id] = Question(conflict, self.hash([kind, evidence])[:32])
        decision = self._decisions.get(id)
        return decision.choice if decision and answers(decision, question) else None


def answers(decision: Decision, question: Question) -> bool:
    return decision.evidence == question.evidence and decision.choice in question.conflict.choices


def conflict_id(*parts: object) -> str:
    """Only an identity conflict's id has two parts, so no key can imitate another kind's."""
    return ":".join(quote(str(part), safe="@", errors="backslashreplace") for part in parts)


def in_order(keys: Iterable[Key]) -> list[Key]:
    return sorted(keys, key=lambda key: (isinstance(key, str), key))


def pair_id(first: Key, second: Key) -> str:
    return conflict_id(*in_order((first, second)))
