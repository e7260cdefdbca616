"""Kata: its routines, their runs and what they saved."""

from typing import Annotated, Literal

from fastapi import Query, Response

from rehearsal.kata.models import Routine, RoutineStatus
from rehearsal.web.desk import AtDesk, routes
from rehearsal.web.wire import Body, Limit, Offset, Signed, open_page, page

router = routes("/kata")


class Recording(Body):
    enabled: bool


class Approval(Signed):
    digest: str
    name: str | None = None


class Refusal(Signed):
    reason: str | None = None


def _card(routine: Routine) -> object:
    return routine.model_dump(exclude={"program", "schemas"})


@router.get("")
async def status(desk: AtDesk) -> Response:
    return await desk.look(lambda: {"status": desk.kata.status(), "savings": desk.kata.savings()})


@router.post("/recording")
async def record(desk: AtDesk, body: Recording) -> Response:
    return await desk.do(lambda: desk.kata.enable() if body.enabled else desk.kata.disable())


@router.post("/discover")
async def discover(desk: AtDesk) -> Response:
    return await desk.do(lambda: {"candidates": len(desk.kata.discover())})


@router.get("/routines")
async def routines(
    desk: AtDesk,
    status: Annotated[list[RoutineStatus] | None, Query()] = None,
    offset: Offset = 0,
    limit: Limit = 25,
) -> Response:
    return await desk.look(lambda: page(list(map(_card, desk.kata.routines(*status or ()))), offset, limit))


@router.get("/routines/{routine}")
async def card(desk: AtDesk, routine: str) -> Response:
    return await desk.look(lambda: _card(desk.kata.routine(routine)))


@router.post("/routines/{routine}/approve")
async def approve(desk: AtDesk, routine: str, body: Approval) -> Response:
    return await desk.do(lambda: _card(desk.kata.approve(routine, **dict(body))))


@router.post("/routines/{routine}/{verb}")
async def refuse(desk: AtDesk, routine: str, verb: Literal["reject", "retire"], body: Refusal) -> Response:
    return await desk.do(lambda: _card(getattr(desk.kata, verb)(routine, **dict(body))))


@router.get("/runs")
async def runs(desk: AtDesk, routine: str | None = None, offset: Offset = 0, limit: Limit = 10) -> Response:
    return await desk.look(
        lambda: open_page(desk.kata.runs(routine, offset=offset, limit=limit + 1), offset, limit)
    )
