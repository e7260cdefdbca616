"""Buffers what the host reports, so that masking and writing happen off its path."""

import atexit
import copy
import logging
import threading
from collections.abc import Callable
from typing import NamedTuple

from rehearsal.kata.history.importing import RawCall
from rehearsal.kata.routine import results
from rehearsal.ledger import audit

_DELAY = 1.0
_MAX_ENTRIES = 50_000
_MAX_CHARACTERS = 64_000_000

_logger = logging.getLogger("rehearsal.kata")


class FinishedCall(NamedTuple):
    at: str
    place: tuple[str, str, str]
    call: RawCall
    duration_ms: float | None


class RequestCost(NamedTuple):
    at: str
    conversation: str
    request: str
    seconds: float | None
    tokens: int | None


Entry = FinishedCall | RequestCost


class Recorder:
    """Collects calls and request costs, and hands them to `write` every second and at exit.

    Nothing here raises: a host must never fail because Kata could not record.
    """

    def __init__(self, write: Callable[[list[Entry], bool], bool]) -> None:
        """`write(entries, wait)` returns False if it would have had to wait, and so stored nothing."""
        self._write = write
        self._entries: list[Entry] = []
        self._characters = 0
        self._timer: threading.Timer | None = None
        self._buffering = threading.Lock()
        self._writing = threading.Lock()
        atexit.register(self.flush)

    def call(
        self,
        conversation: str,
        turn: str,
        request: str,
        tool: str,
        arguments: object,
        result: object,
        failed: bool,
        duration_ms: float | None,
    ) -> None:
        try:
            if not (conversation and turn):
                return
            at = audit.now()
            try:
                # The host may go on to edit the arguments.
                call = RawCall(_name(tool), _snapshot(arguments), results.to_text(result), not failed)
            except Exception:
                call = RawCall(_name(tool), None, "", ok=False)
            if self._characters > _MAX_CHARACTERS:
                call = call._replace(arguments=None, result="")
            place = (_name(conversation), _name(turn), _name(request or at))
            self._add(FinishedCall(at, place, call, _number(duration_ms)), len(call.result))
        except Exception as error:
            _logger.debug("A call was not recorded: %s", type(error).__name__)

    def request(self, conversation: str, request: str, seconds: float | None, tokens: int | None) -> None:
        try:
            if conversation and request:
                number = _number(tokens)
                count = None if number is None else int(number)
                self._add(
                    RequestCost(audit.now(), _name(conversation), _name(request), _number(seconds), count), 0
                )
        except Exception as error:
            _logger.debug("A request was not recorded: %s", type(error).__name__)

    def _add(self, entry: Entry, characters: int) -> None:
        with self._buffering:
            if len(self._entries) < _MAX_ENTRIES:
                self._entries.append(entry)
                self._characters += characters
            self._schedule()

    def _schedule(self) -> None:
        if self._timer is None:
            self._timer = threading.Timer(_DELAY, self.flush, kwargs={"wait": False})
            self._timer.daemon = True
            self._timer.start()

    def flush(self, *, wait: bool = True) -> None:
        """Write the buffer. Without `wait`, a busy ledger leaves it for the next try, a second later."""
        with self._writing:
            with self._buffering:
                entries, characters = self._entries, self._characters
                self._entries, self._characters = [], 0
                if self._timer is not None:
                    self._timer.cancel()
                self._timer = None
            try:
                if entries and not self._write(entries, wait):
                    with self._buffering:
                        self._entries = entries + self._entries
                        self._characters += characters
                        self._schedule()
            except Exception as error:
                _logger.warning("Kata could not record %d entries: %s", len(entries), type(error).__name__)

    def close(self) -> None:
        self.flush()
        atexit.unregister(self.flush)


def _snapshot(arguments: object) -> dict[str, object] | None:
    return copy.deepcopy(arguments) if isinstance(arguments, dict) else None


def _name(value: object) -> str:
    return str(value)[:200].encode(errors="replace").decode()


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e15 else None
