"""Pausing the cycle collector while a plan's rows are in hand.

It would walk every one of them again and again, which costs a large plan a third of its time and frees nothing.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused_gc() -> Iterator[None]:
    """Only the caller that paused it resumes it, so it is never left off and never turned on unasked."""
    if paused := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if paused:
            gc.enable()
