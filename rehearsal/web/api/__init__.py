"""The router that all three hosts mount. It has no guard of its own: each host puts one in front."""

from collections.abc import Callable
from pathlib import Path

from fastapi import APIRouter, Depends, Request, Response

from rehearsal.web.api import plans, record, routines, sources
from rehearsal.web.desk import Desk
from rehearsal.web.jobs import Jobs


def create_router(home: Callable[[], Path]) -> APIRouter:
    """`home` is asked on each request, because Hermes can switch profiles while it runs."""
    jobs = Jobs()
    desks: dict[Path, Desk] = {}

    async def seat(request: Request) -> None:
        folder = home()
        request.state.rehearsal_desk = desks.setdefault(folder, Desk(folder, jobs))

    router = APIRouter(dependencies=[Depends(seat)])
    for part in (sources, plans, record, routines):
        router.include_router(part.router)

    @router.get("/jobs/{name}")
    async def job(name: str) -> Response:
        return await jobs.wait(name)

    return router
