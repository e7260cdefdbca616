"""Plans: proposing, reading a page at a time, deciding and applying."""

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import Json

from rehearsal.errors import RehearsalError
from rehearsal.models import Plan, Status
from rehearsal.shop import sample
from rehearsal.web.api import outline
from rehearsal.web.desk import AtDesk, Desk, routes
from rehearsal.web.wire import Body, Key, Limit, Offset, Reasoned, Signed, page

router = routes("/plans")

SCRIPT = "Walkthrough script"
"""The proposer of the walkthrough's plans, so that nobody takes them for a model's or a person's."""

_SCRIPTS = {"deletion": sample.DELETION_ONLY, "orders": sample.WITH_ORDERS, "stale": sample.LAST_PAIR}


class Merge(Body):
    keep: Key
    remove: list[Key]
    take: dict[str, Key] = {}  # noqa: RUF012


class Rehearsal(Body):
    by: str | None = None


class Selection(Rehearsal):
    merges: list[Merge]


class Undo(Rehearsal):
    merges: list[Key] | None = None


class Answers(Reasoned):
    answers: dict[str, str]
    save: bool = False


class BulkAnswer(Reasoned):
    choice: str
    kind: str
    table: str | None = None
    column: str | None = None
    save: bool = False


class Drop(Reasoned):
    customers: list[Key]


class Approval(Signed):
    digest: str
    reason: str | None = None


class Settlement(Reasoned):
    outcome: Literal["applied", "not_applied"]


async def _made(desk: Desk, make: Callable[[], Plan]) -> Response:
    return await desk.do(lambda: outline.of(make()))


@router.get("")
async def plans(
    desk: AtDesk,
    status: Annotated[list[Status] | None, Query()] = None,
    offset: Offset = 0,
    limit: Limit = 25,
) -> Response:
    return await desk.look(lambda: desk.workspace.plans(status=status, offset=offset, limit=limit))


@router.post("")
async def propose(desk: AtDesk, source: str, body: Selection) -> Response:
    proposal = body.model_dump(include={"merges"})
    return await _made(desk, lambda: desk.workspace.propose(source, proposal, by=body.by))


@router.post("/found")
async def propose_found(desk: AtDesk, source: str, body: Rehearsal) -> Response:
    return await _made(desk, lambda: desk.workspace.propose_found(source, by=body.by))


@router.post("/scripted")
async def propose_scripted(
    desk: AtDesk, source: str, step: Literal["deletion", "orders", "stale"]
) -> Response:
    def scripted() -> Plan:
        if not any(known.sample and known.name == source for known in desk.workspace.sources()):
            raise RehearsalError(
                "not_a_sample", "The walkthrough runs on a sample shop only. Open one first."
            )
        return desk.workspace.propose(source, _SCRIPTS[step], by=SCRIPT)

    return await _made(desk, scripted)


@router.get("/{plan}")
async def read(desk: AtDesk, plan: str) -> Response:
    return await desk.look(lambda: outline.of(desk.open_plan(plan)))


@router.get("/{plan}/conflicts")
async def conflicts(
    desk: AtDesk, plan: str, topic: int | None = None, offset: Offset = 0, limit: Limit = 10
) -> Response:
    def read_page() -> object:
        shown = desk.shown_plan(plan)
        found, labels = outline.conflicts(shown, topic), desk.labels(shown)
        items = [
            {**dict(conflict), "label": None if conflict.merge is None else labels.get(conflict.merge)}
            for conflict in found[offset : offset + limit]
        ]
        return {"items": items, "total": len(found), "offset": offset}

    return await desk.look(read_page)


@router.get("/{plan}/changes")
async def changes(
    desk: AtDesk,
    plan: str,
    table: str | None = None,
    merge: Annotated[Json[Key] | None, Query(description="A key as JSON, since 7 is not '7'.")] = None,
    offset: Offset = 0,
    limit: Limit = 25,
) -> Response:
    return await desk.look(
        lambda: desk.workspace.changes(plan, table=table, merge=merge, offset=offset, limit=limit)
    )


@router.get("/{plan}/{part}")
async def part(
    desk: AtDesk,
    plan: str,
    part: Literal["merges", "discarded", "decisions", "takes", "notes", "reasons"],
    offset: Offset = 0,
    limit: Limit = 25,
) -> Response:
    def read_part() -> object:
        if part in ("merges", "discarded"):
            return getattr(desk.workspace, part)(plan, offset=offset, limit=limit)
        return page(getattr(desk.shown_plan(plan), part), offset, limit)

    return await desk.look(read_part)


@router.post("/{plan}/resolve")
async def resolve(desk: AtDesk, plan: str, body: Answers) -> Response:
    return await _made(desk, lambda: desk.workspace.resolve(plan, **dict(body)))


@router.post("/{plan}/resolve-all")
async def resolve_all(desk: AtDesk, plan: str, body: BulkAnswer) -> Response:
    return await _made(desk, lambda: desk.workspace.resolve_all(plan, **dict(body)))


@router.post("/{plan}/drop")
async def drop(desk: AtDesk, plan: str, body: Drop) -> Response:
    return await _made(desk, lambda: desk.workspace.drop(plan, **dict(body)))


@router.post("/{plan}/set-aside")
async def set_aside(desk: AtDesk, plan: str, body: Reasoned) -> Response:
    return await _made(desk, lambda: desk.workspace.set_aside(plan, **dict(body)))


@router.post("/{plan}/refresh")
async def refresh(desk: AtDesk, plan: str, body: Rehearsal) -> Response:
    return await _made(desk, lambda: desk.workspace.refresh(plan, **dict(body)))


@router.post("/{plan}/undo")
async def undo(desk: AtDesk, plan: str, body: Undo) -> Response:
    return await _made(desk, lambda: desk.workspace.undo(plan, **dict(body)))


@router.post("/{plan}/settle")
async def settle(desk: AtDesk, plan: str, body: Settlement) -> Response:
    return await _made(desk, lambda: desk.workspace.settle(plan, **dict(body)))


@router.post("/{plan}/apply")
async def apply(desk: AtDesk, plan: str, body: Approval) -> Response:
    return await desk.do(lambda: desk.workspace.apply(plan, **dict(body)))
