"""What the routes work with: one workspace's façades, called off the event loop."""

import threading
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from rehearsal.errors import RehearsalError
from rehearsal.models import Key, Plan
from rehearsal.web import wire
from rehearsal.web.jobs import Jobs
from rehearsal.wording import listed

if TYPE_CHECKING:
    from rehearsal.kata import Kata
    from rehearsal.registry.context import Context
    from rehearsal.workspace import Workspace


class AppState:
    """Opens each façade on first use, so that a host which never shows the app pays nothing for it."""

    def __init__(self, home: Path, jobs: Jobs, ledger: str | None) -> None:
        self._ledger = ledger
        self._home = home
        self._jobs = jobs
        self._opening = threading.Lock()
        self._workspace: Workspace | None = None
        self._kata: Kata | None = None
        self._shown: Plan | None = None
        self._labels: dict[str, dict[Key, str]] = {}

    @property
    def workspace(self) -> "Workspace":
        from rehearsal.workspace import Workspace

        with self._opening:
            self._workspace = self._workspace or Workspace(self._home, face="web", ledger=self._ledger)
            return self._workspace

    @property
    def context(self) -> "Context":
        """For what only the app needs, and so is no part of the public `Workspace`."""
        return self.workspace._context

    @property
    def kata(self) -> "Kata":
        from rehearsal.kata import Kata

        with self._opening:
            self._kata = self._kata or Kata(self._home, face="web")
            return self._kata

    def open_plan(self, plan: str) -> Plan:
        self._shown = current = self.workspace.plan(plan)
        self._labels = {}
        return current

    def shown_plan(self, plan: str) -> Plan:
        """Return the plan as last opened. Its lists never change, and turning a page need not read the source."""
        shown = self._shown
        return shown if shown and shown.id == plan else self.open_plan(plan)

    def labels(self, plan: Plan) -> dict[Key, str]:
        """Return whom each merge is about, by its kept customer."""
        labels = self._labels.get(plan.id)
        if labels is None:
            merges = self.workspace.merges(plan.id, limit=plan.merges).items
            labels = self._labels[plan.id] = {merge.keep: merge.label for merge in merges}
        return labels

    async def read(self, work: Callable[[], object]) -> Response:
        return await self._jobs.start(work, must_finish=False)

    async def write(self, work: Callable[[], object]) -> Response:
        return await self._jobs.start(work, must_finish=True)


async def _state(request: Request) -> AppState:
    state: AppState = request.state.rehearsal_state
    return state


State = Annotated[AppState, Depends(_state)]


class _Route(APIRoute):
    """Refuses in our own words, whoever's app this is, and without echoing a malformed request."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handler(request: Request) -> Response:
            try:
                return wire.oversized(request) or await handle(request)
            except RehearsalError as error:
                return wire.refused(error)
            except RequestValidationError as error:
                faults = (f"{'.'.join(map(str, f['loc']))[:80]}: {f['msg']}" for f in error.errors())
                message = f"The request is not valid ({listed(faults, 3, '; ')}). Correct it and try again."
                return wire.refusal(422, "invalid_request", message)

        return handler


def routes(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=_Route)
