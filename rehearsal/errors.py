"""The one exception that users see."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class RehearsalError(Exception):
    """A refusal. `code` is stable; the message names the cause and the next step."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def listed(items: Iterable[object], limit: int = 10, separator: str = ", ") -> str:
    """The first few items for a message, saying how many more there are."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return separator.join(texts[:limit]) + more


def invalid(code: str, subject: str, error: "ValidationError", advice: str) -> RehearsalError:
    """Say where the input is wrong without repeating its values, which may be secret."""
    faults: dict[str, str] = {}
    for fault in error.errors(include_input=False, include_url=False):
        place = ".".join(str(part)[:60] for part in fault["loc"] if part not in ("int", "str"))
        if fault["type"] == "extra_forbidden":
            faults[place] = "unknown field"
        elif not any(known.startswith(f"{place}.") for known in faults):
            either = place in faults and fault["loc"][-1] == "str"
            faults[place] = "should be a whole number or text" if either else fault["msg"]
    found = listed((f"{place}: {text}" if place else text for place, text in faults.items()), 5, "; ")
    return RehearsalError(code, f"The {subject} is not valid ({found}). {advice}")
