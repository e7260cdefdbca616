"""A plan as its page first needs it: the same size for three merges as for ten thousand."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from rehearsal.models import Conflict, Plan
from rehearsal.render import statuses

_PAGED = ("conflicts", "decisions", "takes", "notes", "reasons")


@dataclass(frozen=True)
class Topic:
    """Conflicts that can be answered together, named by the filters of `Workspace.resolve_all`."""

    kind: str
    table: str | None
    column: str | None

    @classmethod
    def of(cls, conflict: Conflict) -> "Topic":
        by_column = conflict.kind in ("value", "reference") and conflict.columns
        by_table = conflict.kind in ("value", "reference", "collision")
        return cls(
            conflict.kind, conflict.table if by_table else None, conflict.columns[0] if by_column else None
        )

    def covers(self, conflict: Conflict) -> bool:
        return conflict.matches(self.kind, self.table, self.column)


def _topics(plan: Plan) -> list[Topic]:
    return list(dict.fromkeys(map(Topic.of, plan.conflicts)))


def conflicts(plan: Plan, topic: int | None) -> list[Conflict]:
    """Return the open conflicts: all, or those of the topic at this position in the outline."""
    if topic is None:
        return list(plan.conflicts)
    try:
        chosen = _topics(plan)[topic]
    except IndexError:
        return []
    return [conflict for conflict in plan.conflicts if chosen.covers(conflict)]


def of(plan: Plan) -> dict[str, Any]:
    """Return the plan with counts in place of its long lists, and with its verdict and topics."""
    left_out: dict[str, Any] = {**dict.fromkeys(_PAGED, True), "checks": {"__all__": {"merges"}}}
    return {
        **plan.model_dump(exclude=left_out),
        "verdict": statuses.for_app(plan),
        "missing_approvals": statuses.missing_approvals(plan),
        "counts": {name: len(getattr(plan, name)) for name in _PAGED},
        "topics": [_summary(topic, plan) for topic in _topics(plan)],
    }


def _summary(topic: Topic, plan: Plan) -> dict[str, Any]:
    covered = list(filter(topic.covers, plan.conflicts))
    offers = Counter(choice for conflict in covered for choice in conflict.choices)
    return {"filter": topic, "count": len(covered), "offers": offers}
