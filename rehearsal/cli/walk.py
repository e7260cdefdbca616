"""Asking a person at a terminal about a plan. Nothing is recorded until the end, so that one plan results."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rehearsal.cli import context
from rehearsal.errors import RehearsalError
from rehearsal.models import Card, CardChoices, CardField, Conflict, Key, Plan
from rehearsal.render import cards, conflicts
from rehearsal.render.report import Report
from rehearsal.render.text import cut
from rehearsal.wording import counted, listed
from rehearsal.workspace import Workspace

_HELP = (
    "Enter accepts a merge as it is shown. Type a field's name to pick another value, or a customer, as in #12, to "
    'leave them out or bring them back. "skip" leaves a merge open, and "done" stops and records your answers.'
)


class _Skipped(Exception):
    pass


class _Done(Exception):
    pass


@dataclass
class Walk:
    """What a person has answered so far."""

    answers: dict[str, str] = field(default_factory=dict)
    accepted: list[CardChoices] = field(default_factory=list)

    def choices(self) -> list[str]:
        on_cards = (word for card in self.accepted for word in (*card.answers.values(), *card.picks.values()))
        return [*self.answers.values(), *on_cards]

    def require_something(self) -> "Walk":
        if not self.answers and not self.accepted:
            raise RehearsalError("nothing_decided", "You answered no conflict, so the plan is as it was.")
        return self


def by_conflict(asked: Sequence[Conflict]) -> Walk:
    """Ask about each of these conflicts in turn."""
    walk = Walk()
    if len(asked) > 1:
        context.tell(
            Report().line((counted(len(asked), "open conflict"), "bold")).add(conflicts.grouped(asked))
        )
        context.note('Type a choice, "skip" to leave one open, or "done" to stop and record your answers.')
    # Who is who comes first: the questions about a customer who leaves a merge go with them.
    asked = sorted(asked, key=lambda item: item.kind != "identity")
    for at, item in enumerate(asked):
        waiting = _waiting(asked[at:], walk.answers, asked)
        if not waiting or waiting[0] is not item:
            continue
        context.tell(Report().line().line((f"{at + 1:,} of {len(asked):,}", "dim")))
        try:
            walk.answers |= _ask_conflict(item, waiting)
        except _Skipped:
            continue
        except _Done:
            break
    return walk.require_something()


def by_merge(workspace: Workspace, plan: Plan) -> Walk:
    """Show the card of each merge that has an open conflict, after the conflicts that belong to none."""
    walk = Walk()
    todo = cards.in_turn(plan.conflicts)
    context.note(_HELP)
    for at, (keep, asked) in enumerate(todo):
        if not _waiting(asked, walk.answers, asked):
            continue
        later = [conflict for _, some in todo[at:] for conflict in some]
        try:
            _Desk(workspace, plan.id, keep, walk, later, f"{at + 1:,} of {len(todo):,}").decide()
        except _Skipped:
            continue
        except _Done:
            break
    return walk.require_something()


class _Desk:
    """One card, until it is accepted. `later` are its own conflicts and those of the cards to come."""

    def __init__(
        self,
        workspace: Workspace,
        plan: str,
        keep: Key | None,
        walk: Walk,
        later: Sequence[Conflict],
        place: str,
    ) -> None:
        self._workspace, self._plan, self._keep, self._walk = workspace, plan, keep, walk
        self._later, self._place = later, place
        self._own = [conflict for conflict in later if conflict.merge == keep]
        self._picks: dict[str, str] = {}
        # An answer to all may have settled some of this merge already, and the card starts from that.
        self._gone = list(_left_out(self._own, walk.answers))
        self._card = self._load()
        for one in self._card.fields:
            given = {walk.answers.get(conflict.id) for conflict in self._values_of(one)}
            if len(given) == 1 and (option := self._option_for(one, given.pop())):
                self._picks[one.id] = option

    def decide(self) -> None:
        title = "About the whole plan" if self._keep is None else cut(self._card.label, 60)
        context.tell(Report().line().line((f"{self._place}  ", "dim"), (title, "bold")))
        is_accepted = False
        while self._card.fields:
            context.tell(cards.card(self._card, self._picks))
            has_only_questions = not (
                self._card.doubts or self._gone or any(one.open for one in self._card.fields)
            )
            if has_only_questions and self._card.questions:
                break
            if is_accepted := self._command():
                break
            if not _waiting(self._own, self._walk.answers, self._own):
                if self._shows_more_than_answers():
                    self._record({})
                return
        waiting = _waiting(self._later, self._walk.answers, self._later)
        answers: dict[str, str] = {}
        try:
            for question in self._card.questions:
                if question.id not in self._walk.answers:
                    given = _ask_conflict(question, waiting)
                    answers[question.id] = given.pop(question.id)
                    self._walk.answers |= given
        except (_Skipped, _Done):
            if is_accepted or answers:
                self._record(answers)
            raise
        self._record(answers)

    def _shows_more_than_answers(self) -> bool:
        """Whether the card leaves someone out, or ends with a value that was picked or is not the kept customer's."""
        suggested = (o for one in self._card.fields if one.open for o in one.options if o.id == one.selected)
        return bool(self._gone or self._picks) or any(self._keep not in o.customers for o in suggested)

    def _record(self, answers: dict[str, str]) -> None:
        """Add the card as it stands to the walk, with these answers to its questions."""
        if not self._card.fields:
            self._walk.answers |= answers
            return
        picks = {
            one.id: picked for one in self._card.fields if (picked := self._picked(one)) and one.pickable
        }
        # What was chosen on the card outranks an answer to all.
        for conflict in self._own:
            given_to_all = self._walk.answers.pop(conflict.id, None)
            if given_to_all and conflict in self._card.questions:
                answers.setdefault(conflict.id, given_to_all)
        self._walk.accepted.append(
            CardChoices(merge=self._keep, leave_out=tuple(self._gone), picks=picks, answers=answers)
        )

    def _command(self) -> bool:
        """Take one command. Returns whether it accepts the card, which is otherwise shown again."""
        quick = self._quick_answers()
        words = list(quick.choices) if quick else []
        alike = _alike(quick, _waiting(self._later, self._walk.answers, self._later)) if quick else []
        if len(alike) > 1:
            context.note(f'Add "all" to answer the {len(alike):,} like this, as in "{words[0]} all".')
        while True:
            typed = " ".join(context.ask(f"Enter accepts. Or {', '.join([*words, 'skip'])} or done?").split())
            word = _unless_leaving(typed.lower())
            if word in ("", "accept"):
                return self._is_complete()
            if quick and len(alike) > 1 and word in (f"{choice} all" for choice in words):
                self._pick_as(quick, word.split()[0])
                self._answer_all(alike, word.split()[0])
                return False
            if word in words and quick:
                return self._quickly(quick, word)
            if self._toggle(typed) or self._pick_named(word):
                return False
            context.note("That is not one of the choices, a field, or a customer who can be left out.")

    def _quick_answers(self) -> Conflict | None:
        """The conflict whose choices can be typed as words: who is who, or else the only open field's."""
        open_fields = [one for one in self._card.fields if one.open]
        if len(self._gone) + 1 == len(self._card.members):
            return None
        if doubts := [doubt for doubt in self._card.doubts if doubt.id not in self._walk.answers]:
            pair = len(self._card.members) - len(self._gone) == 2
            return doubts[0] if pair else doubts[0].model_copy(update={"choices": ("same",)})
        asked = [conflict for one in open_fields for conflict in self._values_of(one)]
        return asked[0] if len(asked) == 1 else None

    def _quickly(self, quick: Conflict, word: str) -> bool:
        if word == "different":
            self._gone = [member.key for member in self._card.members[1:]]
            self._card = self._load()
            return True
        self._pick_as(quick, word)
        return self._is_complete()

    def _pick_as(self, quick: Conflict, word: str) -> None:
        for one in self._card.fields:
            if quick in self._values_of(one) and (option := self._option_for(one, word)):
                self._picks[one.id] = option

    def _answer_all(self, alike: Sequence[Conflict], choice: str) -> None:
        staying = (conflict for conflict in alike if set(self._gone).isdisjoint(conflict.customers))
        self._walk.answers |= {conflict.id: choice for conflict in staying}
        self._gone = list(dict.fromkeys([*self._gone, *_left_out(self._own, self._walk.answers)]))
        self._card = self._load()

    def _toggle(self, typed: str) -> bool:
        for member in self._card.members[1:]:
            if typed.removeprefix("#") == str(member.key):
                self._gone = [key for key in self._gone if key != member.key]
                self._gone += [] if member.left_out else [member.key]
                self._card = self._load()
                return True
        return False

    def _pick_named(self, word: str) -> bool:
        if one := cards.named(self._card, word):
            self._pick(one)
        return one is not None

    def _pick(self, one: CardField) -> None:
        context.tell(cards.options(one))
        numbers = [str(number) for number in range(1, len(one.options) + 1)]
        offered = {number: option.id for number, option in zip(numbers, one.options, strict=True)}
        # The words that answer this field's conflicts everywhere else, such as `sum`.
        for conflict in self._values_of(one):
            offered |= {word: id for word in conflict.choices if (id := self._option_for(one, word))}
        if len(self._values_of(one)) > 1:
            offered.pop("take", None)
        while (
            typed := _unless_leaving(context.ask(f"{listed(numbers, 100)}, skip or done?").lower())
        ) not in offered:
            context.note("That is not one of the choices. Type the number before a value.")
        self._picks[one.id] = offered[typed]

    def _is_complete(self) -> bool:
        """Ask for each open field that has no suggestion. Returns whether there was none."""
        is_off = len(self._gone) + 1 == len(self._card.members)
        unpicked = [one for one in self._card.fields if one.open and not self._picked(one) and not is_off]
        for one in unpicked:
            self._pick(one)
        return not unpicked

    def _picked(self, one: CardField) -> str | None:
        return self._picks.get(one.id, one.selected)

    def _values_of(self, one: CardField) -> list[Conflict]:
        """The open conflicts that a field stands for."""
        return [
            conflict
            for conflict in self._own
            if conflict.kind == "value" and one.pickable and conflict.columns == one.columns
            if not any(key in self._gone for key in conflict.customers)
        ]

    def _option_for(self, one: CardField, choice: str | None) -> str | None:
        """The option that this answer to each of a field's conflicts amounts to."""
        holder = {"keep": self._keep, "take": next((c.customers[-1] for c in self._values_of(one)), None)}
        wanted = holder.get(choice or "")
        return next((o.id for o in one.options if o.id == choice or wanted in o.customers), None)

    def _load(self) -> Card:
        card = self._workspace.card(self._plan, self._keep, leave_out=self._gone)
        offered = {(one.id, option.id) for one in card.fields for option in one.options}
        self._picks = dict(pick for pick in self._picks.items() if pick in offered)
        return card


def _ask_conflict(item: Conflict, waiting: Sequence[Conflict]) -> dict[str, str]:
    """Ask about one conflict. The answer may be for all those waiting that are like it."""
    alike = _alike(item, waiting)
    context.tell(conflicts.conflict(item))
    offered = list(item.choices)
    if len(alike) > 1:
        offered += [f"{name} all" for name in item.choices]
        context.note(f'Add "all" to answer the {len(alike):,} like this, as in "{item.choices[0]} all".')
    question = f"{', '.join(item.choices)}, skip or done?"
    while (typed := _unless_leaving(" ".join(context.ask(question).lower().split()))) not in offered:
        context.note("That is not one of the choices.")
    return {one.id: typed.split()[0] for one in (alike if typed.endswith(" all") else [item])}


def _unless_leaving(typed: str) -> str:
    if typed == "skip":
        raise _Skipped
    if typed == "done":
        raise _Done
    return typed


def _alike(item: Conflict, waiting: Sequence[Conflict]) -> list[Conflict]:
    """Those that one answer may cover. A conflict that offers fewer choices than usual has none."""
    return [other for other in waiting if item.in_bulk and conflicts.topic(other) == conflicts.topic(item)]


def _waiting(some: Sequence[Conflict], answers: dict[str, str], asked: Sequence[Conflict]) -> list[Conflict]:
    """Those of `some` that are not answered, and not about a customer whom an answer to `asked` leaves out."""
    gone = _left_out(asked, answers)
    return [
        one for one in some if one.id not in answers and (one.merge is None or gone.isdisjoint(one.customers))
    ]


def _left_out(asked: Sequence[Conflict], answers: dict[str, str]) -> set[Key]:
    different = (conflict for conflict in asked if answers.get(conflict.id) == "different")
    return {key for conflict in different for key in conflict.customers if key != conflict.merge}
