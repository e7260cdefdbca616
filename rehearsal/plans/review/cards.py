"""One card for each merge of a plan, and the decisions that a person's choices on it amount to."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from rehearsal.digests import digest
from rehearsal.drafting.draft import PlannedMerge
from rehearsal.errors import RehearsalError
from rehearsal.models import Card, CardChoices, Conflict, Decision, Key, Member, TableChanges
from rehearsal.plans import store
from rehearsal.plans.body import PlanBody
from rehearsal.plans.later_secrets import with_later_secrets
from rehearsal.plans.review import elsewhere
from rehearsal.plans.review.fields import PLANNED, Choice, MergeFields, is_about_the_row, upkeep_columns
from rehearsal.plans.review.outcomes import Members, Outcomes
from rehearsal.registry.context import Context
from rehearsal.rules import picks
from rehearsal.rules.conflicts import pair_id
from rehearsal.wording import listed


class Pick(NamedTuple):
    """What a decision of the kind `field` needs."""

    id: str
    customers: tuple[Key, ...]
    """The kept customer, and then the one whose value is taken, if that is another."""
    evidence: str


class Decided(NamedTuple):
    answers: dict[str, str]
    picks: list[Pick]
    overruled: list[Decision]
    """Earlier answers that would stand in the way of a pick."""


def load(context: Context, plan: str) -> "Cards":
    return Cards(with_later_secrets(context, *store.load(context, plan)))


class Cards:
    def __init__(self, body: PlanBody) -> None:
        self.plan = Outcomes(body)

    def card(self, customer: Key | None, leave_out: Sequence[Key] = ()) -> Card:
        """The card of a customer's merge as it would be without `leave_out`. With None, the plan's own questions."""
        if customer is None:
            questions = self._open(None, ())
            return Card(merge=None, label="", questions=tuple(questions), evidence=self.evidence(None))
        plan, merge = self.plan, self.plan.body.merge_of(customer)
        members, gone = plan.members(merge), self._leaving(merge, leave_out)
        choices = MergeFields(plan, merge, members, gone).choices() if members else []
        in_fields = {question.conflict.id for choice in choices for question in choice.questions}
        asked = [conflict for conflict in self._open(merge.keep, gone) if conflict.id not in in_fields]
        doubts = [conflict for conflict in asked if members and conflict.kind == "identity"]
        is_off = gone and len(gone) == len(merge.remove)
        return Card(
            merge=merge.keep,
            label=merge.label,
            members=tuple(
                Member(key=key, label=plan.label(members.rows[key]) if members else "", left_out=key in gone)
                for key in merge.customers
            ),
            fields=tuple(choice.field for choice in choices),
            doubts=tuple(doubts),
            questions=() if is_off else tuple(conflict for conflict in asked if conflict not in doubts),
            faults=tuple(self._faults.get(merge.keep, ())),
            notes=tuple(plan.notes[merge.keep]),
            tables=tuple(self._tables(merge)),
            evidence=self.evidence(merge),
        )

    def evidence(self, merge: PlannedMerge | None) -> str:
        """A hash of what a card shows of its customers and asks about them."""
        plan, members = self.plan, self.plan.members(merge) if merge else None
        rows = [plan.values(row, self._telling_columns) for row in members.rows.values()] if members else []
        asked = [
            [question.evidence, question.conflict.id in plan.open or question.conflict.kind == "identity"]
            for question in plan.questions[merge.keep if merge else None]
            # A plain choice between two of those rows' values comes and goes with picks and policies.
            if not (
                rows and question.conflict.choices == ("keep", "take") and is_about_the_row(plan, question)
            )
        ]
        about = plan.body.mapping.customers
        layout = [about.together, about.address, merge.customers if merge else ()]
        details = elsewhere.details(plan, merge) if merge and members else {}
        beside = [[name, *details[name].held.values()] for name in sorted(details)]
        return digest([plan.body.database, layout, rows, asked, *beside])[:16]

    def decide(self, given: CardChoices) -> Decided:
        """Turn the choices on one card into answers and picks. Accepting a card says that those who stay are one."""
        card = self.card(given.merge, given.leave_out)
        name = "the plan's own questions" if card.merge is None else f"the merge into {card.merge}"
        if given.evidence not in (None, card.evidence):
            raise RehearsalError("card_changed", f"What you saw of {name} has changed. Review it again.")
        decided = Decided({conflict.id: "same" for conflict in card.doubts}, [], [])
        own = {question.conflict.id for question in self.plan.questions[card.merge]}
        if strangers := [id[:80] for id in given.answers if id not in own]:
            raise RehearsalError("unknown_conflict", f"{listed(strangers)} is no conflict of {name}.")
        decided.answers.update(given.answers)
        if card.merge is None:
            return decided
        merge = self.plan.body.merge_of(card.merge)
        gone = [member.key for member in card.members if member.left_out]
        decided.answers.update({pair_id(merge.keep, key): "different" for key in gone})
        if len(gone) < len(merge.remove):
            members = self.plan.members(merge)
            choices = MergeFields(self.plan, merge, members, gone).choices() if members else []
            by_id = {choice.field.id: choice for choice in choices}
            for field, option in given.picks.items():
                if field not in by_id or members is None:
                    raise RehearsalError("invalid_answer", f"There is no field {field[:80]!r} in {name}.")
                self._pick(decided, merge, members, by_id[field], option)
        return decided

    def _pick(self, decided: Decided, merge: PlannedMerge, members: Members, choice: Choice, id: str) -> None:
        field = choice.field
        if id == field.selected and not field.open:
            return
        option = next((option for option in field.options if option.id == id), None)
        if option is None or option.id == PLANNED or not field.pickable:
            raise RehearsalError(
                "invalid_answer",
                f"The {listed(field.columns)} of the merge into {merge.keep} cannot be given that value. "
                "Pick one of the options on its card.",
            )
        if id in choice.answers:
            decided.answers.update(choice.answers[id])
            return
        salt = self.plan.body.database
        seen = (picks.value_hash(salt, self.plan.values(row, field.columns)) for row in members.rows.values())
        customers = tuple(dict.fromkeys((merge.keep, option.customers[0])))
        decided.picks.append(
            Pick(picks.pick_id(merge.keep, field.columns), customers, picks.evidence(id, seen))
        )
        earlier = (self.plan.decided.get(question.conflict.id) for question in choice.questions)
        decided.overruled.extend(filter(None, earlier))

    def _leaving(self, merge: PlannedMerge, typed: Sequence[Key]) -> list[Key]:
        removed = {str(key): key for key in merge.remove}
        if typed and self.plan.body.kind == "undo":
            raise RehearsalError(
                "invalid_answer", "A merge is undone whole, so nobody can be left out of it."
            )
        if typed and not removed:
            raise RehearsalError(
                "invalid_answer", "A claim has one customer, so nobody can be left out. Drop it instead."
            )
        if others := [str(key)[:80] for key in typed if str(key) not in removed]:
            raise RehearsalError(
                "invalid_answer",
                f"Customer {listed(others)} cannot be left out of the merge into {merge.keep}. Name one of "
                f"{listed(merge.remove)}, or drop the merge.",
            )
        return list(dict.fromkeys(removed[str(key)] for key in typed))

    def _open(self, keep: Key | None, gone: Collection[Key]) -> list[Conflict]:
        conflicts = (question.conflict for question in self.plan.questions[keep])
        return [
            conflict
            for conflict in conflicts
            if conflict.id in self.plan.open and not any(key in gone for key in conflict.customers)
        ]

    @cached_property
    def _telling_columns(self) -> tuple[str, ...]:
        upkeep = upkeep_columns(self.plan)
        return tuple(name for name in self.plan.masker.names if name not in upkeep)

    @cached_property
    def _faults(self) -> dict[Key, list[str]]:
        """Why each merge blocks the plan. Where a check omits its finding, the summary stands for it."""
        found: dict[Key, list[str]] = {}
        for check in self.plan.body.checks:
            for keep in check.merges:
                own = [finding.message for finding in check.evidence if finding.merge == keep]
                found.setdefault(keep, []).extend(own or [check.summary])
        return found

    def _tables(self, merge: PlannedMerge) -> Iterator[TableChanges]:
        counts = Counter((change.table, change.action) for change in self.plan.writes[merge.keep])
        for name in dict.fromkeys(name for name, _ in counts):
            updated, deleted, inserted = (counts[name, action] for action in ("update", "delete", "insert"))
            yield TableChanges(table=name, updated=updated, deleted=deleted, inserted=inserted)
