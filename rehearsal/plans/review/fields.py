"""The fields of one merge: the values that each could end with, the one to suggest, and how a pick is recorded."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.drafting.draft import PlannedMerge
from rehearsal.models import CardField, Key, Option, Value
from rehearsal.plans.review import elsewhere
from rehearsal.plans.review.outcomes import Members, Outcomes
from rehearsal.rules import joins, picks
from rehearsal.rules.conflicts import Question, conflict_id
from rehearsal.rules.identity import side_label

_NEVER_SUGGESTED = {"amount", "closed", "open", "status", "state"}
"""Balances and closures, of which the commonest value is no likelier to be right."""
_LOGIN = {"username", "password", "has_login"}
_UPKEEP = {"bookkeeping", "last_login", "actor"}
_COMBINED = {"sum": "Add them up", "join": "Keep all the entries", "setting": "A setting, not a count"}
PLANNED = "planned"
"""The option for what the plan has worked out, where no member has that value."""


class Choice(NamedTuple):
    """A field, and what a pick in it answers."""

    field: CardField
    questions: Sequence[Question]
    """Its `value` questions, open or answered."""
    answers: dict[str, dict[str, str]]
    """For each option that answers to them can bring about, those answers. Any other takes a pick."""


class MergeFields:
    """The fields of a merge as they would be without the customers in `leave_out`."""

    def __init__(
        self, plan: Outcomes, merge: PlannedMerge, members: Members, leave_out: Collection[Key]
    ) -> None:
        self._plan, self._merge, self._members, self._leave_out = plan, merge, members, leave_out
        self._mapping = plan.body.mapping
        self._asked = [
            question
            for question in plan.questions[merge.keep]
            if not any(key in leave_out for key in question.conflict.customers)
        ]
        self._values = [q for q in self._asked if q.conflict.kind == "value" and len(q.conflict.sides) == 2]
        proposed = plan.proposed.get(merge.keep)
        self._taken = {name for d in plan.decisions[merge.keep] for name in picks.columns_of(d)}
        self._taken.update(proposed.take if proposed else ())
        self._fixed = self._fixed_columns()

    def choices(self) -> list[Choice]:
        """Every field, those that identify a person first."""
        grouped: dict[tuple[str, ...], list[Question]] = defaultdict(list)
        for question in self._values:
            unit = question.conflict.columns
            if (
                not is_about_the_row(self._plan, question)
                and self._taken.isdisjoint(unit)
                and not self._policy(unit)
            ):
                grouped[question.conflict.table, *unit].append(question)
        asked = list(map(self._elsewhere, grouped.values()))
        covered = {name for choice in asked for name in choice.field.columns}
        own = [self._in_row(unit) for unit in self._units(covered)]
        choices = [*own, *asked, *self._details(covered)]
        order = {name: n for n, name in enumerate(self._mapping.customers.shown_columns())}
        return sorted(choices, key=lambda one: min(order.get(name, len(order)) for name in one.field.columns))

    def _fixed_columns(self) -> set[str]:
        """The columns that nobody picks: keys, access, and what the database or the shop keeps up itself."""
        plan, stored = self._plan, self._plan.stored
        fixed = {*stored.key, *stored.generated} if stored else set()
        fixed.update(plan.body.set_by_effects(plan.table), upkeep_columns(plan))
        fixed.update(name for name, meaning in self._mapping.columns.items() if meaning in ("staff", "role"))
        fixed.update(name for name, policy in self._mapping.fields.items() if policy == "must_match")
        for group in self._mapping.customers.together:
            # A pick would move, unseen, the values that these travel with in other tables.
            if not all(name in plan.position for name in group):
                fixed.update(group)
        for question in plan.questions[self._merge.keep]:
            if question.conflict.kind == "access" and question.conflict.table == plan.table:
                fixed.update(question.conflict.columns)
        return fixed

    def _units(self, covered: Collection[str]) -> list[tuple[str, ...]]:
        """The columns that no other field covers, in the groups that travel together."""
        about = self._mapping.customers
        groups: dict[str, object] = dict.fromkeys(about.columns("address"), "address")
        groups |= {name: group for group in about.together for name in group}
        units: dict[object, tuple[str, ...]] = {}
        for name in self._plan.masker.names:
            if name != about.key and name not in covered:
                group = (name,) if name in self._fixed else groups.get(name, (name,))
                units[group] = (*units.get(group, ()), name)
        return list(units.values())

    def _in_row(self, unit: tuple[str, ...]) -> Choice:
        """A field of the customers' own rows, where every member's value is known."""
        plan, policy = self._plan, self._policy(unit)
        held = {key: plan.values(row, unit) for key, row in self._members.rows.items()}
        questions = [q for q in self._values if is_about_the_row(plan, q) and _names(q, unit)]
        is_taken = not self._taken.isdisjoint(unit)
        # What a take or a policy leaves to ask, such as a third customer's balance, is a question of its own.
        fixed = unit[0] in self._fixed or (is_taken and bool(questions))
        options, answers = self._held_options(unit, held), {}
        if questions and not (fixed or policy) and all(q.conflict.columns == unit for q in questions):
            answers = self._answers(options, questions)
            if any(plan.meaning(name) == "amount" for name in unit):
                # Someone's empty balance is no answer to where the others' go.
                options = [option for option in options if option.id in answers]
            options += self._combined(unit, held, questions, answers)
        elif any(set(question.conflict.choices) - {"keep", "take"} for question in questions):
            fixed = True

        result = plan.values(self._members.result, unit)
        planned = picks.value_hash(plan.body.database, result)
        current = planned if any(option.id == planned for option in options) else self._answered(answers)
        policy = None if is_taken else policy
        # The plan's value may rest on someone who is now left out.
        unsure = policy != "keep" and any(
            policy in ("sum", "join")
            or (held[key] == result and (policy or result != held[self._merge.keep]))
            for key in self._leave_out
        )
        if unsure and (policy or fixed):
            current = None
        elif current is None and not self._leave_out:
            options.append(
                Option(id=PLANNED, values=self._shown(unit, result), label="Worked out by the plan")
            )
            current = PLANNED

        in_doubt = not (policy or is_taken) and any(
            q.conflict.kind == "identity" and _names(q, unit) and self._is_open(q) for q in self._asked
        )
        to_confirm = not policy and (unsure or current is None)
        pickable = not fixed and (len(options) > 1 or bool(questions) or to_confirm)
        is_open = pickable and (in_doubt or to_confirm or any(map(self._is_open, questions)))
        if is_open and not (unsure and current == planned):
            current = self._suggestion(unit, options)
        field = self._field(plan.table, unit, held, options, questions, current)
        field = field.model_copy(update={"pickable": pickable, "open": is_open, "policy": policy})
        return Choice(field, [] if fixed else questions, answers)

    def _elsewhere(self, questions: Sequence[Question]) -> Choice:
        """A field in another table. Only the values that its conflicts show are known."""
        first = questions[0].conflict
        sides = {self._merge.keep: first.sides[0]}
        sides |= {question.conflict.customers[-1]: question.conflict.sides[1] for question in questions}
        unit = first.columns
        held: dict[Key, Row] = {key: tuple(map(side.values.get, unit)) for key, side in sides.items()}
        options = self._held_options(unit, held)
        answers = self._answers(options, questions)
        options += self._combined(unit, held, questions, answers)
        is_open = any(map(self._is_open, questions))
        selected = self._suggestion(unit, options) if is_open else self._answered(answers)
        if selected is None and not is_open:
            options.append(Option(id=PLANNED, values={}, label="As decided"))
            selected = PLANNED
        field = self._field(first.table, unit, held, options, questions, selected)
        return Choice(field.model_copy(update={"open": is_open}), questions, answers)

    def _details(self, covered: Collection[str]) -> Iterator[Choice]:
        """The names and contacts in other tables that no conflict asks about. They are shown, and not picked."""
        written = elsewhere.details(self._plan, self._merge)
        held = self._compared() | {name: detail.held for name, detail in written.items()}
        for name in sorted(held.keys() - set(covered)):
            rows: dict[Key, Row] = {key: (value,) for key, value in held[name].items()}
            if name in written:
                options, selected = self._settled(name, rows, written[name].result)
            elif self._plan.is_attribute(name) and all(
                key in rows and cells.blank(*rows[key]) for key in self._merge.remove
            ):
                options, selected = self._settled(name, rows, held[name].get(self._merge.keep))
            else:
                options, selected = [], None
            if not all(map(cells.blank, held[name].values())):
                field = self._field(self._plan.table, (name,), rows, options, (), selected)
                yield Choice(field.model_copy(update={"pickable": False}), (), {})

    def _compared(self) -> dict[str, dict[Key, Cell]]:
        """The members' values in other tables, as far as `identity` conflicts show them."""
        keys = {side_label(key, self._merge.keep): key for key in self._merge.customers}
        held: dict[str, dict[Key, Cell]] = defaultdict(dict)
        for question in self._plan.questions[self._merge.keep]:
            if question.conflict.kind == "identity":
                for side in question.conflict.sides:
                    for name in side.values.keys() - self._plan.position.keys():
                        held[name][keys[side.label]] = side.values[name]
        return held

    def _settled(self, name: str, held: dict[Key, Row], result: Cell) -> tuple[list[Option], str | None]:
        """The members' values, and the one that the plan ends with, unless that rests on someone who is left out."""
        options = self._held_options((name,), held)
        shown = self._shown((name,), (result,))
        same = next((option for option in options if option.values == shown), None)
        if same and (not self._leave_out or self._merge.keep in same.customers):
            return options, same.id
        if self._leave_out:
            return options, None
        return [*options, Option(id=PLANNED, values=shown, label="Worked out by the plan")], PLANNED

    def _field(
        self,
        table: str,
        unit: tuple[str, ...],
        held: dict[Key, Row],
        options: Sequence[Option],
        questions: Sequence[Question],
        selected: str | None,
    ) -> CardField:
        is_delicate = selected is None or self._is_login(unit)
        return CardField(
            id=conflict_id(table, *unit),
            columns=unit,
            identifies=not set(unit).isdisjoint(self._mapping.customers.shown_columns()),
            held={str(key): self._shown(unit, values) for key, values in held.items()},
            options=tuple(options),
            selected=selected,
            warnings=tuple(q.conflict.message for q in questions if is_delicate and self._is_open(q)),
        )

    def _held_options(self, unit: tuple[str, ...], held: dict[Key, Row]) -> list[Option]:
        """An option for each different value, in the order of the members who stay."""
        holders: dict[str, list[Key]] = defaultdict(list)
        for key, values in held.items():
            if key not in self._leave_out:
                # A conflict shows a secret as a mask, and two masks need not hide the same.
                told_apart = (*values, key) if cells.MASK in values else values
                holders[picks.value_hash(self._plan.body.database, told_apart)].append(key)
        return [
            Option(id=id, values=self._shown(unit, held[keys[0]]), customers=tuple(keys))
            for id, keys in holders.items()
        ]

    def _answers(self, options: Iterable[Option], questions: Sequence[Question]) -> dict[str, dict[str, str]]:
        """The answers that bring about the kept customer's value, and that of anyone who is asked about."""
        found = {}
        for option in options:
            donors = [q.conflict.id for q in questions if q.conflict.customers[-1] in option.customers]
            keeping = {question.conflict.id: "keep" for question in questions}
            if self._merge.keep in option.customers:
                found[option.id] = keeping
            elif donors:
                found[option.id] = keeping | {donors[0]: "take"}
        return found

    def _combined(
        self,
        unit: tuple[str, ...],
        held: dict[Key, Row],
        questions: Sequence[Question],
        answers: dict[str, dict[str, str]],
    ) -> Iterator[Option]:
        """The options that are no one member's value. Their answers are added to `answers`."""
        for choice, label in _COMBINED.items():
            offering = [question for question in questions if choice in question.conflict.choices]
            if not offering or (choice != "setting" and len(offering) < len(questions)):
                continue
            own = held[self._merge.keep]
            rows = [own, *(held[question.conflict.customers[-1]] for question in offering)]
            saved = (offering[0].saves or {}).get(choice)
            combined = () if choice == "setting" else saved.fields if saved else unit
            values = tuple(
                _combine(choice, [row[n] for row in rows]) if name in combined else own[n]
                for n, name in enumerate(unit)
            )
            answers[choice] = {q.conflict.id: "keep" for q in questions} | {
                q.conflict.id: choice for q in offering
            }
            yield Option(id=choice, values=self._shown(unit, values), label=label)

    def _answered(self, answers: dict[str, dict[str, str]]) -> str | None:
        """The option whose answers are the ones on record."""
        plan = self._plan
        for option, needed in answers.items():
            if all(
                id not in plan.open and plan.decided[id].choice == choice for id, choice in needed.items()
            ):
                return option
        return None

    def _suggestion(self, unit: tuple[str, ...], options: Sequence[Option]) -> str | None:
        """The commonest value that is not blank. A tie goes to the earlier member, and so to the kept one."""
        meanings = set(map(self._plan.meaning, unit))
        offered = {option.id for option in options}
        if (
            meanings & _NEVER_SUGGESTED
            or self._mapping.customers.deleted in unit
            or offered & {"sum", "setting"}
        ):
            return None
        if "join" in offered:
            return "join"
        filled = [one for one in options if one.customers and not all(map(cells.blank, one.values.values()))]
        foreign = filled and self._merge.keep not in filled[0].customers
        if foreign and not meanings & _LOGIN and any(map(self._plan.is_secret, unit)):
            # Another account's token or second factor would open, or lock, the kept one.
            return None
        if not filled or self._is_login(unit):
            return (filled or options)[0].id
        return max(filled, key=lambda option: len(option.customers)).id

    def _is_login(self, unit: tuple[str, ...]) -> bool:
        """Whether a person logs in with it, or it is secret. Another account's is never suggested over one's own."""
        plan = self._plan
        by_email = any(plan.meaning(name) == "password" for name in plan.masker.names)
        emails = self._mapping.customers.columns("email") if by_email else ()
        return any(plan.meaning(name) in _LOGIN or plan.is_secret(name) or name in emails for name in unit)

    def _policy(self, unit: tuple[str, ...]) -> str | None:
        """The policy that settles some of these columns. One that combines values matters most."""
        policies = [policy for policy in map(self._plan.policy, unit) if policy and policy != "ask"]
        return min(policies, key=lambda policy: policy not in _COMBINED, default=None)

    def _is_open(self, question: Question) -> bool:
        return question.conflict.id in self._plan.open

    def _shown(self, unit: tuple[str, ...], values: Row) -> dict[str, Value]:
        return {name: self._plan.masker.value(name, value) for name, value in zip(unit, values, strict=True)}


def is_about_the_row(plan: Outcomes, question: Question) -> bool:
    """Whether a question is about columns of the customers' own table."""
    conflict = question.conflict
    return conflict.table == plan.table and all(name in plan.position for name in conflict.columns)


def upkeep_columns(plan: Outcomes) -> set[str]:
    """The columns, such as `last_login`, that a shop changes all the time and that a policy settles."""
    mapping = plan.body.mapping
    settled = (name for name, policy in mapping.fields.items() if policy != "ask")
    return {name for name in settled if mapping.columns.get(name) in _UPKEEP}


def _names(question: Question, unit: tuple[str, ...]) -> bool:
    return not set(unit).isdisjoint(question.conflict.columns)


def _combine(choice: str, values: Sequence[Cell]) -> Cell:
    present = [value for value in values if not cells.blank(value)]
    if cells.MASK in present:
        return cells.MASK
    return cells.add(present) if choice == "sum" else joins.join(present)
