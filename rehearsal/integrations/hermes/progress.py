"""Shows the stages of long work in Hermes. Work that is quick shows nothing."""

import contextvars
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rehearsal.runtime import progress

EVERY_SECONDS = 2.0
WORKING = "Working"
"""The stage of work that has named none yet."""
ASKING = "Waiting for your answer"
"""The stage while a picker is open, which speaks for itself."""


@contextmanager
def shown(show: Callable[[str], None] | None) -> Iterator[None]:
    """Pass the stage that this block's work has reached to `show`, at intervals, and at last that it has ended.

    That happens on another thread, so that a slow or failing host never holds up work that has a shop locked.
    """
    if show is None:
        yield
        return
    stages = [WORKING]
    ended = threading.Event()

    def watch() -> None:
        last = None
        with suppress(Exception):
            while not ended.wait(EVERY_SECONDS):
                if (stage := stages[-1]) not in (last, ASKING):
                    show(f"Rehearsal: {stage}…")
                    last = stage
            if last:
                show("Rehearsal: finished.")

    # Hermes finds the session to post in from the caller's context.
    watcher = threading.Thread(target=contextvars.copy_context().run, args=(watch,), daemon=True)
    watcher.start()
    try:
        with progress.listen(stages.append):
            yield
    finally:
        ended.set()
        watcher.join(EVERY_SECONDS)
