"""Audit events on their way out through structlog."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path

from rehearsal.errors import RehearsalError

_logger = logging.getLogger("rehearsal.audit")


def emit(event: str, fields: Mapping[str, object]) -> None:
    import structlog

    if structlog.is_configured():
        structlog.get_logger(_logger.name).info(event, **fields)
    # Unconfigured structlog would print. The standard logger is silent until someone listens.
    if _logger.isEnabledFor(logging.INFO) and (_logger.handlers or not structlog.is_configured()):
        renderer = structlog.processors.JSONRenderer()
        structlog.wrap_logger(_logger, [renderer], structlog.stdlib.BoundLogger).info(event, **fields)


def log_to(path: Path) -> None:
    """Append every later event to `path` as JSON Lines, and to no earlier file."""
    try:
        os.close(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600))
        handler = logging.FileHandler(path, encoding="utf-8", delay=True)
    except OSError as error:
        raise RehearsalError(
            "unwritable", f"Cannot write the log {path}: {error.strerror}. Choose another file."
        ) from error
    for earlier in _logger.handlers:
        earlier.close()
    _logger.handlers = [handler]
    _logger.setLevel(logging.INFO)
    _logger.propagate = False
