"""Rehearse a customer merge on a copy, approve the exact row changes, apply them, and undo them."""

from typing import TYPE_CHECKING, Any

from rehearsal.errors import RehearsalError
from rehearsal.runtime.progress import listen as on_progress

if TYPE_CHECKING:
    from rehearsal.workspace import Workspace

__all__ = ["RehearsalError", "Workspace", "on_progress"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    # SQLAlchemy and pydantic take longer to import than `--help` or a plugin's start may.
    if name == "Workspace":
        from rehearsal.workspace import Workspace

        return Workspace
    raise AttributeError(f"module 'rehearsal' has no attribute {name!r}")
