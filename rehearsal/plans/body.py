"""A plan's content: everything that its digest covers."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from rehearsal import digests
from rehearsal.bulk import paused_gc
from rehearsal.cells import Row
from rehearsal.drafting.draft import PlannedMerge, Rekey
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.models import Check, Conflict, Decision, Finding, Key, Status, TableChanges, Taken, Totals
from rehearsal.ops.changes import Change
from rehearsal.proposal import Merge
from rehearsal.rules.conflicts import Question, answers
from rehearsal.shop.mapping import ReferenceRule, ShopMapping
from rehearsal.shop.schema import Reference
from rehearsal.sources.reader import Watch

FORMAT = 1


class StoredTable(NamedTuple):
    """Enough of a table to read its stored rows without the source."""

    names: tuple[str, ...]
    key: tuple[str, ...]
    secret: tuple[str, ...]
    stamped: tuple[str, ...]
    generated: tuple[str, ...]
    linking: tuple[str, ...]
    owners: tuple[str, ...]
    """The columns that hold a customer's key."""
    telling: tuple[str, ...] = ()
    """The key, if it is one column that says something, such as a card's number."""


@dataclass(frozen=True)
class PlanBody:
    kind: Literal["merge", "undo"]
    database: str
    setup: dict[str, Any]
    """The source's identity, mapping, scope and rules, as the ledger had them."""
    mapping: ShopMapping
    schema: str
    definitions: dict[str, str]
    """A hash of each table's definition, to say which one changed."""
    fingerprints: dict[str, str]
    reverses: str | None
    proposal: list[Merge]
    marks: dict[Key, str]
    apart: list[tuple[Key, Key]]
    """The pairs marked different that the proposal puts in one merge."""
    decisions: list[Decision]
    questions: list[Question]
    links: dict[str, ReferenceRule]
    """The mapping entry that an answer would be saved in: by conflict, or for collisions by table."""
    merges: list[PlannedMerge]
    checks: list[Check]
    notes: list[Finding]
    takes: list[Taken]
    changes: list[Change]
    """As measured. The operations are a function of these."""
    tables: list[TableChanges]
    shapes: dict[str, StoredTable]
    watches: list[Watch]
    dangling: list[tuple[str, Row]]
    """References of changed rows that had no parent already."""
    stayed: list[str]
    """Tags of the rows that became the kept customer's without moving, because it took their target."""
    rekeyed: list[Rekey]
    before: Totals
    after: Totals

    @cached_property
    def conflicts(self) -> list[Conflict]:
        """The open ones."""
        made = {decision.conflict: decision for decision in self.decisions}
        return [
            q.conflict
            for q in self.questions
            if q.conflict.id not in made or not answers(made[q.conflict.id], q)
        ]

    @property
    def readiness(self) -> Status:
        if not all(check.passed for check in self.checks):
            return "blocked"
        return "empty" if not self.merges else "needs_review" if self.conflicts else "ready"

    @property
    def customers(self) -> list[Key]:
        return [key for merge in self.merges for key in merge.customers]

    @cached_property
    def _by_customer(self) -> dict[str, PlannedMerge]:
        return {str(key): merge for merge in self.merges for key in merge.customers}

    def merge_of(self, customer: Key) -> PlannedMerge:
        if (found := self._by_customer.get(str(customer))) is None:
            raise RehearsalError(
                "unknown_customer",
                f"Customer {str(customer)[:80]!r} is in no merge of this plan.",
                NextStep("review"),
            )
        return found

    def text(self) -> str:
        stored = {field.name: getattr(self, field.name) for field in fields(self)}
        stored["marks"] = list(self.marks.items())
        return digests.canonical({"format": FORMAT, **stored}, sort=False, default=_plain)

    @classmethod
    @paused_gc()
    def parse(cls, text: str) -> "PlanBody":
        stored = digests.restore(text)
        if stored.pop("format") != FORMAT:
            raise RehearsalError("plan_too_new", "A newer Rehearsal wrote this plan. Upgrade to read it.")
        for name, read in _ONE.items():
            stored[name] = read(stored[name])
        for name, read in _EACH.items():
            stored[name] = list(map(read, stored[name]))
        return cls(**stored)


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_defaults=True)
    return vars(value)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _change(stored: list[Any]) -> Change:
    table, before, after, merges, note, causes, heir = stored
    return Change(
        table, before and tuple(before), after and tuple(after), tuple(merges), note,
        _frozen(causes) if causes else (), heir and tuple(heir),
    )  # fmt: skip


def _watch(stored: list[Any]) -> Watch:
    reference, values, ignored, results = stored
    parts = {name: _frozen(value) for name, value in reference.items()}
    return Watch(Reference(**parts), list(map(tuple, values)), tuple(ignored), results)


def _record(stored: list[Any]) -> PlannedMerge:
    return PlannedMerge._make([tuple(value) if type(value) is list else value for value in stored])


_ONE: Mapping[str, Any] = {
    "mapping": ShopMapping.model_validate,
    "marks": dict,
    "links": lambda links: {name: ReferenceRule.model_validate(link) for name, link in links.items()},
    "shapes": lambda shapes: {name: StoredTable(*_frozen(shape)) for name, shape in shapes.items()},
    "before": Totals.model_validate,
    "after": Totals.model_validate,
}
_EACH: Mapping[str, Any] = {
    "proposal": Merge.model_validate,
    "apart": tuple,
    "decisions": Decision.model_validate,
    "questions": lambda stored: Question(Conflict.model_validate(stored[0]), stored[1]),
    "merges": _record,
    "checks": Check.model_validate,
    "notes": Finding.model_validate,
    "takes": Taken.model_validate,
    "changes": _change,
    "tables": TableChanges.model_validate,
    "watches": _watch,
    "dangling": _frozen,
    "rekeyed": Rekey._make,
}
