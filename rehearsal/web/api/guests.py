"""Guest orders: listing them, and proposing claims of them."""

from typing import Annotated

from fastapi import Response
from pydantic import BeforeValidator, Field

from rehearsal.proposal import few_fields
from rehearsal.web.api import outline
from rehearsal.web.state import State, routes
from rehearsal.web.wire import Body, Key, Limit, Offset

router = routes("/guest-orders")


class Claim(Body):
    customer: Key
    orders: Annotated[list[Key], Field(fail_fast=True)]


class Claiming(Body):
    claims: Annotated[list[Annotated[Claim, BeforeValidator(few_fields)]], Field(fail_fast=True)] | None = (
        None
    )
    """None claims all that are found and raise no question."""
    by: str | None = None


@router.get("")
async def guest_orders(state: State, source: str, offset: Offset = 0, limit: Limit = 10) -> Response:
    def read() -> object:
        page = state.workspace.guest_orders(source, offset=offset, limit=limit)
        [known] = (one for one in state.workspace.sources() if one.name == source)
        return {**dict(page), "has_email": bool(known.mapping.get("guests", {}).get("email"))}

    return await state.read(read)


@router.post("/claim")
async def claim(state: State, source: str, body: Claiming) -> Response:
    def propose() -> object:
        if body.claims is None:
            return outline.of(state.workspace.propose_guest_orders(source, by=body.by))
        return outline.of(state.workspace.propose(source, body.model_dump(include={"claims"}), by=body.by))

    return await state.write(propose)
