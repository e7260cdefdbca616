"""Telling whoever is waiting what long work is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("progress", default=None)


@contextmanager
def listen(listener: Callable[[str], None]) -> Iterator[None]:
    """Pass each stage of the work done in this block, on this thread, to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(stage: str) -> None:
    if listener := _listener.get():
        listener(stage)
