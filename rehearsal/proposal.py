"""A proposal: which customers to merge, which guest orders to give to whom, and nothing else."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Annotated, Any, Self

from pydantic import (
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    StrictStr,
    ValidationError,
    field_validator,
    model_validator,
)

from rehearsal.errors import RehearsalError, invalid
from rehearsal.models import Key, Model
from rehearsal.wording import listed

MAX_MERGES = 50_000
MAX_CUSTOMERS = 100
MAX_CLAIMED_ORDERS = 50_000
MAX_BYTES = 16 * 2**20
MAX_REASON = 2000
_MAX_FIELDS = 2000

_Key = StrictInt | StrictStr


class Merge(Model):
    """Two or more customers that are one person."""

    model_config = ConfigDict(defer_build=False)

    keep: Annotated[_Key, Field(description="The key of the customer that stays.")]
    remove: Annotated[
        tuple[_Key, ...],
        Field(
            min_length=1,
            max_length=MAX_CUSTOMERS - 1,
            fail_fast=True,
            description="The keys of its duplicates.",
        ),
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


class Claim(Model):
    """Guest orders that are an existing customer's. That account will be able to see them."""

    model_config = ConfigDict(defer_build=False)

    customer: Annotated[_Key, Field(description="The key of the customer who gets them.")]
    orders: Annotated[
        tuple[_Key, ...],
        Field(min_length=1, fail_fast=True, description="The keys of orders that have no customer."),
    ]
    reason: Annotated[
        StrictStr | None, Field(max_length=MAX_REASON, description="Why they are that customer's.")
    ] = None


class Proposal(Model):
    merges: Annotated[tuple[Merge, ...], Field(max_length=MAX_MERGES)] = ()
    claims: tuple[Claim, ...] = ()

    @model_validator(mode="after")
    def _ask_for_something(self) -> Self:
        if not self.merges and not self.claims:
            raise ValueError("it needs at least 1 item in merges or in claims")
        return self

    @field_validator("claims", mode="before")
    @classmethod
    def _stop_at_first_faulty_claim(cls, claims: object) -> object:
        if isinstance(claims, str | bytes | Mapping) or not isinstance(claims, Iterable):
            return claims
        valid: list[Claim] = []
        orders = size = 0
        for item in claims:
            try:
                claim = Claim.model_validate(few_fields(item))
            except ValidationError:
                return [*valid, item]
            valid.append(claim)
            if (orders := orders + len(claim.orders)) > MAX_CLAIMED_ORDERS:
                raise _too_large(f"more than the limit of {MAX_CLAIMED_ORDERS:,} claimed orders")
            if (size := size + _size(claim, (claim.customer, *claim.orders))) > MAX_BYTES:
                raise _too_large(f"more than the limit of {MAX_BYTES // 2**20} MiB")
        refuse_repeated_orders(valid)
        return valid

    @field_validator("merges", mode="before")
    @classmethod
    def _stop_at_first_fault(cls, merges: object) -> object:
        """Check one merge at a time, so that refusing a huge proposal costs no more than its first fault."""
        if isinstance(merges, str | bytes | Mapping) or not isinstance(merges, Iterable):
            return merges
        items = list(islice(merges, MAX_MERGES + 1))
        if len(items) > MAX_MERGES:
            raise ValueError(f"at most {MAX_MERGES:,} merges fit in a proposal")
        valid: list[Merge] = []
        seen: set[object] = set()
        size = 0
        for item in items:
            try:
                merge = Merge.model_validate(few_fields(item))
            except ValidationError:
                # Pydantic finds the fault again, and says where it is.
                return [*valid, item]
            valid.append(merge)
            size += _size(merge, (*merge.customers, *merge.take, *merge.take.values()))
            if size > MAX_BYTES:
                raise _too_large(f"more than the limit of {MAX_BYTES // 2**20} MiB")
            expected = len(seen) + len(merge.customers)
            seen.update(merge.customers)
            if len(seen) < expected:
                refuse_repeats(valid)
        return valid


def parse(proposal: Proposal | Mapping[str, Any]) -> Proposal:
    """Return a valid proposal, or refuse it."""
    if isinstance(proposal, Proposal):
        proposal = proposal.model_dump()
    merges = proposal.get("merges")
    if isinstance(merges, list | tuple) and len(merges) > MAX_MERGES:
        raise _too_large(f"{len(merges):,} merges, and the limit is {MAX_MERGES:,}")
    try:
        return Proposal.model_validate(few_fields(proposal))
    except ValidationError as error:
        raise invalid("invalid_proposal", "proposal", error, _SHAPE) from None


def few_fields(content: object) -> object:
    """Return an object, or refuse it if it or its `take` has thousands of fields.

    Pydantic would build an error for each of them.
    """
    if isinstance(content, Mapping):
        take = content.get("take")
        if len(content) > _MAX_FIELDS or (isinstance(take, Mapping) and len(take) > _MAX_FIELDS):
            raise RehearsalError("invalid_proposal", f"An object has over {_MAX_FIELDS:,} fields. {_SHAPE}")
    return content


def refuse_repeats(merges: Iterable[Merge]) -> None:
    """Refuse merges that use a customer more than once."""
    uses = Counter(key for merge in merges for key in merge.customers)
    if repeated := [str(key)[:80] for key, count in uses.items() if count > 1]:
        raise RehearsalError(
            "invalid_proposal",
            f"The proposal uses customer {listed(repeated)} more than once. Put all the duplicates of one "
            "person in one merge.",
        )


def refuse_repeated_orders(claims: Iterable[Claim]) -> None:
    """Refuse claims that name an order more than once."""
    uses = Counter(key for claim in claims for key in claim.orders)
    if repeated := [str(key)[:80] for key, count in uses.items() if count > 1]:
        raise RehearsalError(
            "invalid_proposal",
            f"The proposal claims order {listed(repeated)} more than once. Name each order once, for one customer.",
        )


def _size(item: Merge | Claim, parts: Iterable[Key]) -> int:
    """Return an item's size as JSON. One whose `parts` alone are past the limit is not written out."""
    try:
        characters = sum(map(len, map(str, parts)))
        return (
            characters
            if characters > MAX_BYTES
            else len(item.model_dump_json(exclude_defaults=True).encode())
        )
    except ValueError:
        raise RehearsalError("invalid_proposal", f"The proposal holds unreadable text. {_SHAPE}") from None


def checked_reason(reason: object) -> str:
    """Return a person's reason, fit for the record, or refuse an empty or overlong one."""
    if not isinstance(reason, str) or not reason.strip() or len(reason) > MAX_REASON:
        raise RehearsalError("reason_required", f"Say why, in up to {MAX_REASON:,} characters.")
    return reason.strip().encode(errors="backslashreplace").decode()


_SHAPE = (
    'A proposal looks like {"merges": [{"keep": 1, "remove": [2]}]}, with up to '
    f"{MAX_CUSTOMERS} customers a merge; a merge may also have take, reassign and reason. Guest orders go "
    'beside or instead of the merges, as "claims": [{"customer": 1, "orders": [105]}].'
)


def _too_large(cause: str) -> RehearsalError:
    return RehearsalError("too_large", f"The proposal has {cause}. Split it into several.")
