"""Kata: its routines, their runs and what they saved."""

from typing import Annotated, Literal, get_args

from fastapi import Query, Response

from rehearsal.digests import sha256
from rehearsal.kata.models import Routine, RoutineStatus
from rehearsal.paging import paged
from rehearsal.web.state import State, routes
from rehearsal.web.wire import Body, Limit, Offset, Signed, open_page

router = routes("/kata")


class Recording(Body):
    enabled: bool


class Approval(Signed):
    digest: str
    name: str | None = None
    read_ahead: bool = False


class Refusal(Signed):
    reason: str | None = None


def _card(routine: Routine) -> object:
    return routine.model_dump(exclude={"program", "schemas"})


@router.get("")
async def status(state: State) -> Response:
    return await state.read(lambda: {"status": state.kata.status(), "savings": state.kata.savings()})


@router.get("/news")
async def news(state: State) -> Response:
    """Something that changes whenever a page about routines would."""

    def read() -> str:
        kata = state.kata
        shown = [kata.status(), kata.savings(), *kata.routines(*get_args(RoutineStatus)), *kata.runs(limit=1)]
        return sha256("".join(model.model_dump_json() for model in shown))

    return await state.read(lambda: {"digest": read()})


@router.post("/recording")
async def record(state: State, body: Recording) -> Response:
    return await state.write(lambda: state.kata.enable() if body.enabled else state.kata.disable())


@router.post("/discover")
async def discover(state: State) -> Response:
    return await state.write(lambda: {"candidates": len(state.kata.discover())})


@router.get("/routines")
async def routines(
    state: State,
    status: Annotated[list[RoutineStatus] | None, Query()] = None,
    offset: Offset = 0,
    limit: Limit = 25,
) -> Response:
    return await state.read(lambda: paged(state.kata.routines(*status or ()), offset, limit, _card))


@router.get("/routines/{routine}")
async def card(state: State, routine: str) -> Response:
    return await state.read(lambda: _card(state.kata.routine(routine)))


@router.post("/routines/{routine}/approve")
async def approve(state: State, routine: str, body: Approval) -> Response:
    return await state.write(lambda: _card(state.kata.approve(routine, **dict(body))))


@router.post("/routines/{routine}/{verb}")
async def refuse(state: State, routine: str, verb: Literal["reject", "retire"], body: Refusal) -> Response:
    return await state.write(lambda: _card(getattr(state.kata, verb)(routine, **dict(body))))


@router.get("/runs")
async def runs(state: State, routine: str | None = None, offset: Offset = 0, limit: Limit = 10) -> Response:
    return await state.read(
        lambda: open_page(state.kata.runs(routine, offset=offset, limit=limit + 1), offset, limit)
    )
