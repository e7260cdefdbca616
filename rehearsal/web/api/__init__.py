"""The router that all three hosts mount. It has no guard of its own: each host puts one in front."""

from collections.abc import Callable
from pathlib import Path

from fastapi import APIRouter, Depends, Request, Response

from rehearsal.web.api import drafts, guests, plans, queue, record, review, routines, sources
from rehearsal.web.jobs import Jobs
from rehearsal.web.state import AppState


def create_router(home: Callable[[], Path], ledger: str | None = None) -> APIRouter:
    """Return the app's routes. `home` is asked on each request, because Hermes can switch profiles."""
    jobs = Jobs()
    states: dict[Path, AppState] = {}

    async def attach_state(request: Request) -> None:
        folder = home()
        request.state.rehearsal_state = states.setdefault(folder, AppState(folder, jobs, ledger))

    router = APIRouter(dependencies=[Depends(attach_state)])
    for part in (sources, plans, review, record, routines, drafts, guests, queue):
        router.include_router(part.router)

    @router.get("/jobs/{name}")
    async def job(name: str) -> Response:
        return await jobs.wait(name)

    return router
