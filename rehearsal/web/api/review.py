"""Reviewing a plan merge by merge. A reviewer's choices are drafts until they record them."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Query, Response
from pydantic import Field

from rehearsal.errors import RehearsalError
from rehearsal.models import CardChoices, Decision, Key
from rehearsal.paging import paged
from rehearsal.web import wire
from rehearsal.web.api import outline
from rehearsal.web.state import AppState, State, routes
from rehearsal.web.wire import Body, Limit, Offset, Reasoned
from rehearsal.wording import counted

if TYPE_CHECKING:
    from rehearsal.plans.review.cards import Cards
    from rehearsal.registry.drafts import Place
    from rehearsal.rules.conflicts import Question

router = routes("/review")


class Wanted(Body):
    merge: wire.Key | None
    leave_out: list[wire.Key] = []  # noqa: RUF012


class Batch(Body):
    cards: Annotated[list[Wanted], Field(max_length=50)]


class Accepted(Wanted):
    """A draft. `stamp` is new with each change to it."""

    picks: dict[str, str]
    answers: dict[str, str]
    evidence: str
    stamp: str

    def choices(self) -> CardChoices:
        return CardChoices(**self.model_dump(exclude={"stamp"}))


class Record(Reasoned):
    cards: list[Accepted]


class Bulk(Body):
    choice: str
    kind: str
    table: str | None = None
    column: str | None = None
    save: bool = False


class Trial(Body):
    cards: list[Accepted] = []  # noqa: RUF012
    bulk: Bulk | None = None


@router.get("/{plan}")
async def merges(state: State, plan: str) -> Response:
    def read() -> object:
        from rehearsal.plans import store
        from rehearsal.plans.review import index
        from rehearsal.registry import key_map

        with state.context.ledger.read() as connection:
            undone = list(key_map.undone(connection, store.entry(connection, plan).id))
        deck = _cards(state, plan)
        return {
            "entries": list(index.entries(deck)),
            "undone": undone,
            "replaced": len(list(deck.plan.replaced())),
        }

    return await state.read(read)


@router.get("/{plan}/search")
async def search(state: State, plan: str, text: Annotated[str, Query(max_length=200)]) -> Response:
    from rehearsal.plans.review import index

    return await state.read(lambda: index.search(_cards(state, plan).plan, text))


@router.post("/{plan}/cards")
async def cards(state: State, plan: str, body: Batch) -> Response:
    def read() -> object:
        deck = _cards(state, plan)
        shown = [deck.card(one.merge, one.leave_out) for one in body.cards]
        made = [deck.plan.decisions[card.merge] for card in shown]
        described = iter(_described(state, plan, deck, [decision for some in made for decision in some]))
        return [
            {**card.model_dump(), "decisions": [next(described) for _ in some]}
            for card, some in zip(shown, made, strict=True)
        ]

    return await state.read(read)


@router.get("/{plan}/decisions")
async def decisions(state: State, plan: str, offset: Offset = 0, limit: Limit = 25) -> Response:
    def read() -> object:
        deck = _cards(state, plan)
        page = paged(deck.plan.body.decisions[::-1], offset, limit)
        return {**dict(page), "items": _described(state, plan, deck, page.items)}

    return await state.read(read)


@router.post("/{plan}/preview")
async def preview(state: State, plan: str, body: Trial) -> Response:
    def rehearse() -> object:
        answers, save = (bulk_answers(state, plan, body.bulk), body.bulk.save) if body.bulk else ({}, False)
        return state.workspace.preview(plan, answers, save=save, cards=[one.choices() for one in body.cards])

    return await state.read(rehearse)


@router.post("/{plan}/record")
async def record(state: State, plan: str, body: Record) -> Response:
    def decide() -> object:
        from rehearsal.registry import drafts

        accepted = [one.choices() for one in body.cards]
        revised = state.workspace.resolve(plan, {}, cards=accepted, by=body.by, reason=body.reason)
        # A draft that another tab has changed meanwhile has another stamp, and stays.
        stamps, (where, found) = {one.stamp for one in body.cards}, _drafts(state, plan)
        done = [name for name, draft in found.items() if str(draft.get("stamp")) in stamps]
        drafts.write(state.context, where, (drafts.Change(name, None) for name in done))
        return outline.of(revised)

    return await state.write(decide)


def bulk_answers(state: AppState, plan: str, bulk: Bulk) -> dict[str, str]:
    """Return the answer for each matching conflict, except in merges that the reviewer has begun or must pick in."""
    from rehearsal.plans import resolve

    answers = resolve.matching(state.context, plan, bulk.choice, bulk.kind, bulk.table, bulk.column)
    questions = _cards(state, plan).plan.questions
    begun = {question.conflict.id for merge in _begun(state, plan) for question in questions[merge]}
    if bulk.choice == "take":
        begun.update(id for asked in questions.values() for id in _rival_values(asked))
    if rest := {id: choice for id, choice in answers.items() if id not in begun}:
        return rest
    raise RehearsalError(
        "invalid_answer",
        "In every merge that this would answer you have made choices, or there are several values to take. "
        "Decide those on their cards.",
    )


def _rival_values(questions: Iterable["Question"]) -> list[str]:
    """Return the conflicts of one merge that offer different values for the same field."""
    values = [question.conflict for question in questions if question.conflict.kind == "value"]
    return [
        one.id
        for one in values
        if any(
            other.columns == one.columns and other.sides[1].values != one.sides[1].values for other in values
        )
    ]


def require_recorded(state: AppState, plan: str) -> None:
    """Refuse to approve a plan while its cards show choices that it does not hold."""
    from rehearsal.plans import store

    if store.find(state.context, plan).open and (begun := _begun(state, plan)):
        raise RehearsalError(
            "choices_not_recorded",
            f"Your choices in {counted(len(begun), 'merge')} are not part of this plan. Record or clear them first.",
        )


def _begun(state: AppState, plan: str) -> list[Key | None]:
    """Return the plan's merges of which the reviewer has a draft. None stands for the plan's own questions."""
    drafted = {repr(draft.get("merge")) for draft in _drafts(state, plan)[1].values()}
    if not drafted:
        return []
    outcomes = _cards(state, plan).plan
    present: list[Key | None] = [merge.keep for merge in outcomes.body.merges]
    if any(question.conflict.id in outcomes.open for question in outcomes.questions[None]):
        present.append(None)
    return [merge for merge in present if repr(merge) in drafted]


def _drafts(state: AppState, plan: str) -> tuple["Place", dict[str, dict[str, Any]]]:
    """Return where a plan's drafts are, and the drafts. An undo is of the same family, so its kind is the topic."""
    from rehearsal.plans import store
    from rehearsal.registry import drafts

    where = drafts.place(state.context, store.find(state.context, plan).kind, plan=plan)
    found = drafts.read(state.context, where)
    return where, {name: draft for name, draft in found.items() if isinstance(draft, dict)}


def _cards(state: AppState, plan: str) -> "Cards":
    from rehearsal.plans.review import cards

    return cards.load(state.context, plan)


def _described(state: AppState, plan: str, deck: "Cards", made: Iterable[Decision]) -> list[object]:
    from rehearsal.plans.review import index

    made, names = list(made), {}
    # The plan holds no row of a customer who has left it. Without the source, their key is shown alone.
    if gone := [key for one in made if one.excludes for key in one.customers if key not in deck.plan.merges]:
        with suppress(RehearsalError):
            found = state.workspace.customers(state.shown_plan(plan).source, keys=gone, limit=len(gone))
            names = {customer.key: customer.label for customer in found.items}
    return [index.describe(deck.plan, decision, names) for decision in made]
