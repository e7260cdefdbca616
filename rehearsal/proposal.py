"""A proposal: which customers to merge, and nothing else."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import ConfigDict, Field, StrictBool, StrictInt, StrictStr, ValidationError

from rehearsal.errors import RehearsalError, invalid
from rehearsal.models import Key, Model

MAX_MERGES = 50_000
MAX_CUSTOMERS = 100
MAX_BYTES = 16 * 2**20
MAX_REASON = 2000

_Key = StrictInt | StrictStr


class Merge(Model):
    """Two or more customers that are one person."""

    model_config = ConfigDict(defer_build=False)

    keep: Annotated[_Key, Field(description="The key of the customer that stays.")]
    remove: Annotated[
        tuple[_Key, ...],
        Field(min_length=1, max_length=MAX_CUSTOMERS - 1, description="The keys of its duplicates."),
    ]
    take: Annotated[
        dict[str, _Key], Field(description="For a column, the customer whose value it ends with.")
    ] = {}  # noqa: RUF012
    reassign: Annotated[
        StrictBool, Field(description="False deletes the duplicates without moving their rows.")
    ] = True
    reason: Annotated[
        StrictStr | None, Field(max_length=MAX_REASON, description="Why they are one person.")
    ] = None

    @property
    def customers(self) -> tuple[Key, ...]:
        return (self.keep, *self.remove)


class Proposal(Model):
    merges: Annotated[tuple[Merge, ...], Field(min_length=1, max_length=MAX_MERGES)]


def parse(proposal: Proposal | Mapping[str, Any]) -> Proposal:
    if isinstance(proposal, Proposal):
        proposal = proposal.model_dump()
    merges = proposal.get("merges") if isinstance(proposal, Mapping) else None
    if isinstance(merges, list | tuple) and len(merges) > MAX_MERGES:
        raise _too_large(f"{len(merges):,} merges, and the limit is {MAX_MERGES:,}")
    try:
        parsed = Proposal.model_validate(proposal)
        size = len(json.dumps(parsed.model_dump(exclude_defaults=True), ensure_ascii=False).encode())
    except ValidationError as error:
        raise invalid("invalid_proposal", "proposal", error, _SHAPE) from None
    except ValueError:
        raise RehearsalError("invalid_proposal", f"The proposal holds unreadable text. {_SHAPE}") from None
    if size > MAX_BYTES:
        raise _too_large(f"{size / 2**20:.1f} MiB, and the limit is {MAX_BYTES // 2**20} MiB")
    return parsed


def checked_reason(reason: object) -> str:
    """Why a person did something, fit for the record."""
    if not isinstance(reason, str) or not reason.strip() or len(reason) > MAX_REASON:
        raise RehearsalError("reason_required", f"Say why, in up to {MAX_REASON:,} characters.")
    return reason.strip().encode(errors="backslashreplace").decode()


_SHAPE = (
    'A proposal looks like {"merges": [{"keep": 1, "remove": [2]}]}, with up to '
    f"{MAX_CUSTOMERS} customers a merge; a merge may also have take, reassign and reason."
)


def _too_large(cause: str) -> RehearsalError:
    return RehearsalError("too_large", f"The proposal has {cause}. Split it into several.")
