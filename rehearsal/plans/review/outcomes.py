"""A plan's rows and questions, sorted by merge. All of it is read from the plan, and none from the source."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from rehearsal import cells
from rehearsal.cells import Row
from rehearsal.drafting.draft import PlannedMerge
from rehearsal.masking import Masker
from rehearsal.models import Decision, Key, Replaced
from rehearsal.ops.changes import Change, changed
from rehearsal.plans.body import PlanBody
from rehearsal.rules.conflicts import Question, decided_about
from rehearsal.shop import attributes, spelling
from rehearsal.shop.mapping import Meaning, Policy
from rehearsal.shop.schema import Column, Table


class Members(NamedTuple):
    """The rows of one merge's customers as they were, the kept one first, and the row that the plan ends with."""

    rows: dict[Key, Row]
    result: Row


class Outcomes:
    def __init__(self, body: PlanBody) -> None:
        self.body = body
        self.table = body.mapping.customers.table or ""
        self.stored = body.stored_tables.get(self.table)
        self.masker = self.stored.masker if self.stored else Masker((), (), ())
        self.position = {name: n for n, name in enumerate(self.masker.names)}
        # A plan does not hold the schema, and only the columns' names matter to these.
        self._customers_table = Table(self.table, tuple(Column(name, "", "other") for name in self.position))
        self._attributes = attributes.Attributes(body.mapping, self._customers_table)
        self.open = {conflict.id for conflict in body.conflicts}
        self.decided = {decision.conflict: decision for decision in body.decisions}
        self.asked = {question.conflict.id: question for question in body.questions}
        self.merges = {key: merge for merge in body.merges for key in merge.customers}
        """By each of their customers."""
        self.proposed = {merge.keep: merge for merge in body.proposal}

    @cached_property
    def writes(self) -> dict[Key, list[Change]]:
        found = defaultdict(list)
        for change in self.body.writes:
            for keep in change.merges:
                found[keep].append(change)
        return found

    @cached_property
    def notes(self) -> dict[Key | None, list[str]]:
        found = defaultdict(list)
        for note in self.body.notes:
            found[note.merge].append(note.message)
        return found

    @cached_property
    def questions(self) -> dict[Key | None, list[Question]]:
        """Each merge's questions, open or answered. Those that belong to no merge are under None."""
        keeps, found = {merge.keep for merge in self.body.merges}, defaultdict(list)
        for question in self.body.questions:
            found[question.conflict.merge if question.conflict.merge in keeps else None].append(question)
        return found

    @cached_property
    def decisions(self) -> dict[Key | None, list[Decision]]:
        """The decisions about each proposed merge. Those about several, or none, are under None."""
        keeps = {key: merge.keep for merge in self.body.proposal for key in merge.customers}
        keeps |= {merge.keep: merge.keep for merge in self.body.claiming}
        found = defaultdict(list)
        for decision in self.body.decisions:
            merges = {keeps.get(key) for key in decided_about(decision)}
            found[merges.pop() if len(merges) == 1 else None].append(decision)
        return found

    @cached_property
    def _customers(self) -> dict[Key, Change]:
        at = self.position.get(self.body.mapping.customers.key or "")
        if at is None or self.body.kind != "merge":
            return {}
        own = (change for change in self.body.writes if change.table == self.table and change.before)
        return {cells.as_key(change.row[at]): change for change in own}

    def members(self, merge: PlannedMerge) -> Members | None:
        """None if the plan lacks their rows: it is an undo, or blocked, or only deletes, or they were erased."""
        removed = [self._customers.get(key) for key in merge.remove]
        rows = {key: change.row for key, change in zip(merge.remove, removed, strict=True) if change}
        heir = removed[0].heir if removed and removed[0] else None
        if heir is None or len(rows) < len(removed):
            return None
        kept = self._customers.get(merge.keep)
        return Members(
            {merge.keep: kept.row if kept else heir, **rows}, (kept.after if kept else None) or heir
        )

    def is_attribute(self, name: str) -> bool:
        return spelling.attribute(self._customers_table, name) is not None

    def meaning(self, name: str) -> Meaning | None:
        """What a column of the customers, or one of their attributes, holds."""
        attribute = spelling.attribute(self._customers_table, name)
        return self._attributes.meaning(*attribute) if attribute else self.body.mapping.columns.get(name)

    def policy(self, name: str) -> Policy | None:
        attribute = spelling.attribute(self._customers_table, name)
        return self._attributes.policy(*attribute) if attribute else self.body.mapping.fields.get(name)

    def is_secret(self, name: str) -> bool:
        if attribute := spelling.attribute(self._customers_table, name):
            return self._attributes.is_secret(*attribute)
        return name in self.masker.secret or name in self.body.mapping.customers.secret

    def values(self, row: Row, columns: tuple[str, ...]) -> Row:
        return tuple(row[self.position[name]] for name in columns)

    def label(self, row: Row) -> str:
        """What to call a customer: their name, or failing that their email."""
        about = self.body.mapping.customers
        for columns in (about.columns("name"), about.columns("email")):
            own = (self.masker.value(n, row[self.position[n]]) for n in columns if n in self.position)
            if text := " ".join(str(part) for part in own if not cells.blank(part)):
                return text[:120]
        return ""

    def replaced(self) -> Iterator[Replaced]:
        """Each value of a kept customer that the plan changes, whether by a take, a decision or a policy."""
        if self.body.kind != "merge":
            return
        extensions = {rule.table for rule in self.body.mapping.attributes} - {self.table}
        for merge in self.body.merges:
            kept = self._customers.get(merge.keep)
            elsewhere = (change for change in self.writes[merge.keep] if change.table in extensions)
            for change in filter(None, (kept, *elsewhere)):
                if change.before and change.after and change.heir is None:
                    yield from self._replaced_in(merge, change, change.before, change.after)

    def _replaced_in(
        self, merge: PlannedMerge, change: Change, before: Row, after: Row
    ) -> Iterator[Replaced]:
        """The values that change in one row, outside the columns that the database sets itself."""
        stored = self.body.stored_tables[change.table]
        skipped = {*self.body.set_by_effects(change.table), *stored.generated}
        if change.table != self.table:
            # A row that only comes to refer to the kept customer replaces nothing of theirs.
            skipped.update(stored.linking, stored.owners, stored.copied)
        masker, key = stored.masker.for_row(before), stored.attribute_key(before)
        for column in changed(stored.names, before, after):
            if column not in skipped:
                old, new = (masker.value(column, row[stored.names.index(column)]) for row in (before, after))
                name = column if change.table == self.table else f"{change.table}.{column}"
                name = name if key is None else attributes.written(change.table, key)
                yield Replaced(merge=merge.keep, label=merge.label, column=name, before=old, after=new)
