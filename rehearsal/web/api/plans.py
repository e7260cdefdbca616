"""Plans: proposing, reading a page at a time, deciding and applying."""

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import BeforeValidator, Field, Json, model_validator

from rehearsal.errors import RehearsalError
from rehearsal.models import Conflict, Plan, Status
from rehearsal.paging import paged
from rehearsal.proposal import few_fields
from rehearsal.runtime.actor import person_key
from rehearsal.shop import sample
from rehearsal.web.api import outline, review
from rehearsal.web.state import AppState, State, routes
from rehearsal.web.wire import Body, Key, Limit, Offset, Reasoned, Signed

router = routes("/plans")

SCRIPT = "Walkthrough script"
"""The proposer of the walkthrough's plans, so that nobody takes them for a model's or a person's."""

_SCRIPTS = {"deletion": sample.DELETION_ONLY, "orders": sample.WITH_ORDERS, "stale": sample.LAST_PAIR}


class Merge(Body):
    keep: Key
    remove: Annotated[list[Key], Field(fail_fast=True)]
    take: dict[str, Key] = {}  # noqa: RUF012


class Rehearsal(Body):
    by: str | None = None


class Selection(Rehearsal):
    merges: Annotated[list[Annotated[Merge, BeforeValidator(few_fields)]], Field(fail_fast=True)]

    _few_fields = model_validator(mode="before")(few_fields)


class Undo(Rehearsal):
    merges: list[Key] | None = None


class Answers(Reasoned):
    answers: dict[str, str]
    save: bool = False


class BulkAnswer(Reasoned, review.Bulk):
    pass


class Withdrawal(Reasoned):
    decisions: list[str]


class Drop(Reasoned):
    customers: list[Key]


class Approval(Signed):
    digest: str
    reason: str | None = None


class Settlement(Reasoned):
    outcome: Literal["applied", "not_applied"]


async def _made(state: AppState, make: Callable[[], Plan]) -> Response:
    return await state.write(lambda: outline.of(make()))


@router.get("")
async def plans(
    state: State,
    status: Annotated[list[Status] | None, Query()] = None,
    offset: Offset = 0,
    limit: Limit = 25,
) -> Response:
    return await state.read(lambda: state.workspace.plans(status=status, offset=offset, limit=limit))


@router.get("/waiting")
async def waiting(state: State, by: str | None = None, offset: Offset = 0, limit: Limit = 25) -> Response:
    return await state.read(lambda: state.workspace.waiting(by=by, offset=offset, limit=limit))


@router.post("")
async def propose(state: State, source: str, body: Selection) -> Response:
    proposal = body.model_dump(include={"merges"})
    return await _made(state, lambda: state.workspace.propose(source, proposal, by=body.by))


@router.post("/found")
async def propose_found(state: State, source: str, body: Rehearsal) -> Response:
    return await _made(state, lambda: state.workspace.propose_found(source, by=body.by))


@router.post("/scripted")
async def propose_scripted(
    state: State, source: str, step: Literal["deletion", "orders", "stale"]
) -> Response:
    def scripted() -> Plan:
        if not any(known.sample and known.name == source for known in state.workspace.sources()):
            raise RehearsalError(
                "not_a_sample", "The walkthrough runs on a sample shop only. Open one first."
            )
        return state.workspace.propose(source, _SCRIPTS[step], by=SCRIPT)

    return await _made(state, scripted)


@router.get("/{plan}")
async def read(state: State, plan: str, by: str = "") -> Response:
    def read_outline() -> object:
        found, role = state.open_plan(plan), state.workspace.role
        yours = (one.by == role if role else person_key(one.by) == person_key(by) for one in found.approvals)
        return {**outline.of(found), "approved_by_you": any(yours)}

    return await state.read(read_outline)


@router.get("/{plan}/conflicts")
async def conflicts(
    state: State, plan: str, topic: int | None = None, offset: Offset = 0, limit: Limit = 10
) -> Response:
    def read_page() -> object:
        shown = state.shown_plan(plan)
        labels = state.labels(shown)

        def labelled(conflict: Conflict) -> dict[str, object]:
            return {**dict(conflict), "label": None if conflict.merge is None else labels.get(conflict.merge)}

        return paged(outline.conflicts(shown, topic), offset, limit, labelled)

    return await state.read(read_page)


@router.get("/{plan}/changes")
async def changes(
    state: State,
    plan: str,
    table: str | None = None,
    merge: Annotated[Json[Key] | None, Query(description="A key as JSON, since 7 is not '7'.")] = None,
    offset: Offset = 0,
    limit: Limit = 25,
) -> Response:
    return await state.read(
        lambda: state.workspace.changes(plan, table=table, merge=merge, offset=offset, limit=limit)
    )


@router.get("/{plan}/{part}")
async def part(
    state: State,
    plan: str,
    part: Literal["merges", "claims", "discarded", "replaced", "decisions", "takes", "notes", "reasons"],
    offset: Offset = 0,
    limit: Limit = 25,
) -> Response:
    def read_part() -> object:
        if part in ("merges", "claims", "discarded", "replaced"):
            return getattr(state.workspace, part)(plan, offset=offset, limit=limit)
        return paged(getattr(state.shown_plan(plan), part), offset, limit)

    return await state.read(read_part)


@router.post("/{plan}/resolve")
async def resolve(state: State, plan: str, body: Answers) -> Response:
    return await _made(state, lambda: state.workspace.resolve(plan, **dict(body)))


@router.post("/{plan}/resolve-all")
async def resolve_all(state: State, plan: str, body: BulkAnswer) -> Response:
    def answer() -> Plan:
        answers = review.bulk_answers(state, plan, body)
        return state.workspace.resolve(plan, answers, by=body.by, reason=body.reason, save=body.save)

    return await _made(state, answer)


@router.post("/{plan}/withdraw")
async def withdraw(state: State, plan: str, body: Withdrawal) -> Response:
    return await _made(state, lambda: state.workspace.withdraw(plan, **dict(body)))


@router.post("/{plan}/discard")
async def discard(state: State, plan: str, body: Reasoned) -> Response:
    return await _made(state, lambda: state.workspace.discard(plan, **dict(body)))


@router.post("/{plan}/drop")
async def drop(state: State, plan: str, body: Drop) -> Response:
    return await _made(state, lambda: state.workspace.drop(plan, **dict(body)))


@router.post("/{plan}/set-aside")
async def set_aside(state: State, plan: str, body: Reasoned) -> Response:
    return await _made(state, lambda: state.workspace.set_aside(plan, **dict(body)))


@router.post("/{plan}/refresh")
async def refresh(state: State, plan: str, body: Rehearsal) -> Response:
    return await _made(state, lambda: state.workspace.refresh(plan, **dict(body)))


@router.post("/{plan}/undo")
async def undo(state: State, plan: str, body: Undo) -> Response:
    return await _made(state, lambda: state.workspace.undo(plan, **dict(body)))


@router.post("/{plan}/settle")
async def settle(state: State, plan: str, body: Settlement) -> Response:
    return await _made(state, lambda: state.workspace.settle(plan, **dict(body)))


@router.post("/{plan}/approve")
async def approve(state: State, plan: str, body: Approval) -> Response:
    def sign() -> Plan:
        review.require_recorded(state, plan)
        return state.workspace.approve(plan, **dict(body))

    return await _made(state, sign)


@router.post("/{plan}/apply")
async def apply(state: State, plan: str, body: Approval) -> Response:
    def write() -> object:
        review.require_recorded(state, plan)
        return state.workspace.apply(plan, **dict(body))

    return await state.write(write)
