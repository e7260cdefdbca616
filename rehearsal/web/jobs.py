"""Work runs on a thread of its own. A request that would wait long gets a job to ask after instead."""

import asyncio
import logging
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from fastapi import Response

from rehearsal.errors import RehearsalError
from rehearsal.runtime import progress
from rehearsal.web import wire

PATIENCE_SECONDS = 0.5
_KEPT_SECONDS = 600

_logger = logging.getLogger("rehearsal.web")


@dataclass
class _Job:
    answer: Future[Response] = field(default_factory=Future)
    stage: str | None = None
    asked_at: float = field(default_factory=time.monotonic)

    def perform(self, work: Callable[[], object]) -> None:
        try:
            with progress.listen(self._reached):
                response = wire.reply(work())
        except RehearsalError as error:
            response = wire.refused(error)
        except Exception as error:
            _logger.exception("A request to the review app failed")
            message = f"Rehearsal met a fault of its own ({type(error).__name__}). The server's log has more."
            response = wire.refusal(500, "internal_error", message)
        self.answer.set_result(response)

    def _reached(self, stage: str) -> None:
        self.stage = stage


class Jobs:
    """The work in progress. Use it from the event loop only."""

    def __init__(self) -> None:
        self._jobs: dict[str, _Job] = {}

    async def start(self, work: Callable[[], object], *, must_finish: bool) -> Response:
        """Start work on a thread, and wait a moment for its answer.

        The process outlives work that `must_finish`, so that Ctrl+C cuts no application short.
        """
        self._forget_abandoned()
        name = secrets.token_urlsafe(12)
        job = self._jobs[name] = _Job()
        threading.Thread(target=job.perform, args=(work,), name="rehearsal", daemon=not must_finish).start()
        return await self.wait(name)

    async def wait(self, name: str) -> Response:
        """Return the job's answer, or 202 with its stage if that takes longer than a moment."""
        job = self._jobs.get(name)
        if job is None:
            message = "The server no longer knows of that work. Reload the page to see how it ended."
            return wire.refusal(404, "unknown_job", message)
        job.asked_at = time.monotonic()
        await asyncio.wait([asyncio.wrap_future(job.answer)], timeout=PATIENCE_SECONDS)
        if not job.answer.done():
            return wire.reply({"job": name, "stage": job.stage}, 202)
        self._jobs.pop(name, None)
        return job.answer.result()

    def _forget_abandoned(self) -> None:
        cutoff = time.monotonic() - _KEPT_SECONDS
        self._jobs = {name: job for name, job in self._jobs.items() if job.asked_at > cutoff}
