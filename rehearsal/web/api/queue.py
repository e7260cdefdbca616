"""The queue of duplicates: a page of it, rehearsing it as the person has chosen, and setting customers apart."""

from typing import Annotated

from fastapi import Response
from pydantic import Field

from rehearsal.finder.queue import Order, Queue, Show
from rehearsal.models import Tier
from rehearsal.proposal import MAX_CUSTOMERS
from rehearsal.registry import pairs
from rehearsal.web.state import State, routes
from rehearsal.web.wire import Body, Key, Limit, Offset, Reasoned

router = routes("/queue")

_Keys = Annotated[list[Key], Field(min_length=1, max_length=MAX_CUSTOMERS, fail_fast=True)]


class Rehearsal(Body):
    which: str
    by: str | None = None


class Parting(Reasoned):
    these: _Keys
    those: _Keys


@router.get("")
async def page(
    state: State,
    source: str,
    search: str | None = None,
    tier: Tier | None = None,
    show: Show | None = None,
    order: Order = "best",
    group: str | None = None,
    offset: Offset = 0,
    limit: Limit = 10,
) -> Response:
    """If `group` is listed but is not on the page at `offset`, this is the page that holds it."""

    def read() -> object:
        queue = Queue(state.context, source)
        positions, start = queue.positions(search, tier, show, order), offset
        if group and queue.index(positions[start : start + limit], group) is None:
            at = queue.index(positions, group)
            start = offset if at is None else at - at % limit
        return {
            "items": [
                {
                    **dict(one.candidate),
                    **{name: value for name, value in vars(one).items() if name != "candidate"},
                }
                for one in queue.listed(positions[start : start + limit])
            ],
            "total": len(positions),
            "offset": start,
            "groups": len(queue.found),
            "likely": queue.found.likely,
            "moved": queue.moved,
            "unselected": queue.unselected,
        }

    return await state.read(read)


@router.post("/rehearse")
async def rehearse(state: State, source: str, body: Rehearsal) -> Response:
    def propose() -> object:
        proposal, waiting = Queue(state.context, source).proposal(body.which)
        return {"plan": state.workspace.propose(source, proposal, by=body.by).id, "waiting": waiting}

    return await state.write(propose)


@router.post("/apart")
async def mark_apart(state: State, source: str, body: Parting) -> Response:
    def mark() -> None:
        with state.context.acting("mark_different", body.by, source=source, named=True) as actor:
            pairs.mark_apart(state.context, actor, source, body.these, body.those, body.reason)

    return await state.write(mark)
