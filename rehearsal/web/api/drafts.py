"""What a person has chosen and not yet submitted, by topic: about a source, a plan or neither."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import AfterValidator, Field, JsonValue

from rehearsal.registry import drafts
from rehearsal.web.state import State, routes
from rehearsal.web.wire import Body, Key, exact

router = routes("/drafts")

Topic = Annotated[str, Query(pattern=r"^[\w .:-]{1,100}$")]


class Change(Body):
    name: str
    value: Annotated[JsonValue, AfterValidator(exact)] = None
    """None deletes the draft."""
    customers: Annotated[list[Key], Field(fail_fast=True)] = []  # noqa: RUF012


class Changes(Body):
    changes: Annotated[list[Change], Field(fail_fast=True)]


@router.get("")
async def read(state: State, topic: Topic, source: str | None = None, plan: str | None = None) -> Response:
    def entries() -> object:
        where = drafts.place(state.context, topic, source=source, plan=plan)
        return {"entries": list(drafts.read(state.context, where).items())}

    return await state.read(entries)


@router.post("")
async def write(
    state: State, body: Changes, topic: Topic, source: str | None = None, plan: str | None = None
) -> Response:
    def save() -> None:
        where = drafts.place(state.context, topic, source=source, plan=plan)
        drafts.write(state.context, where, (drafts.Change(**dict(change)) for change in body.changes))

    return await state.write(save)
