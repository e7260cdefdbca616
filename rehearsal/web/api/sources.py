"""Databases, their customers and their duplicates. A source's name travels in the query, as `source`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import Response
from pydantic import Field

from rehearsal.errors import RehearsalError
from rehearsal.finder import browse, picks
from rehearsal.models import Effects, Source, Tier
from rehearsal.paging import paged
from rehearsal.registry import mapping_text
from rehearsal.shop.profiles import shipped
from rehearsal.web.state import AppState, State, routes
from rehearsal.web.wire import Body, Key, Limit, Offset, Reasoned, Signed

router = routes()


class Settings(Body):
    """What is left out is detected when connecting, and stays as it is afterwards."""

    mapping: str | dict[str, Any] | None = None
    """TOML text, or its content."""
    profile: str | None = None
    """A shipped profile's name, the path of a file, `auto` or `none`."""
    profile_toml: str | None = None
    """A person's own profile, as text."""
    scope: str | None = None
    rules: list[str] | None = None
    allow_inert: bool | None = None
    allow_effects: bool | None = None
    effects_digest: str | None = None
    """That of the effects which the person was shown. Without it they come back, and nothing is changed."""
    password_env: str | None = None
    approvals: int | None = None
    by: str | None = None

    def given(self) -> dict[str, Any]:
        options = self.model_dump(include=set(Settings.model_fields) - {"effects_digest"}, exclude_none=True)
        if self.allow_effects:
            options["allow_effects"] = self._accepts
        if isinstance(self.mapping, str):
            options["mapping"] = mapping_text.parse(self.mapping)
        if text := options.pop("profile_toml", None):
            options["profile"] = mapping_text.parse(text, "profile")
        return options

    def keep_text(self, state: AppState, source: Source) -> Source:
        if isinstance(self.mapping, str):
            mapping_text.keep(state.context, source.name, self.mapping)
        return source

    def _accepts(self, effects: Effects) -> bool:
        if effects.digest != self.effects_digest:
            raise _Unseen(effects)
        return True


class _Unseen(Exception):
    """The person has not been shown these effects yet."""


def _or_effects(work: Callable[[], Source]) -> Source | dict[str, Effects]:
    """Return the source that `work` connects or configures, or the effects that have to be accepted first."""
    try:
        return work()
    except _Unseen as unseen:
        return {"effects_to_accept": unseen.args[0]}


class Connection(Settings):
    name: str
    location: str


class Reconnection(Settings):
    location: str | None = None
    version: str | None = None
    """That of the mapping which the person edited. If it has changed since, nothing is saved."""


class Removal(Body):
    by: str | None = None


class Pair(Reasoned):
    first: Key
    second: Key


class Erasing(Signed):
    customer: Key
    dry_run: bool


class Keys(Body):
    keys: Annotated[list[Key], Field(min_length=1, max_length=1000, fail_fast=True)]


class Order(Body):
    customer: Key


@router.post("/sample")
async def open_sample(state: State) -> Response:
    return await state.write(lambda: state.workspace.sample())


@router.post("/sample/order")
async def simulate_order(state: State, source: str, body: Order) -> Response:
    return await state.write(lambda: state.workspace.simulate_order(source, body.customer))


@router.get("/profiles")
async def profiles(state: State) -> Response:
    return await state.read(lambda: [{"name": name, "title": one.title} for name, one in shipped().items()])


@router.get("/sources")
async def sources(state: State) -> Response:
    return await state.read(lambda: state.workspace.sources())


@router.post("/sources")
async def connect(state: State, body: Connection) -> Response:
    def work() -> Source:
        return body.keep_text(state, state.workspace.connect(body.name, body.location, **body.given()))

    return await state.write(lambda: _or_effects(work))


@router.get("/source")
async def inspect(state: State, source: str) -> Response:
    return await state.read(lambda: state.workspace.inspect(source))


@router.get("/source/mapping")
async def editable_mapping(state: State, source: str) -> Response:
    return await state.read(lambda: mapping_text.editable(state.context, source)._asdict())


@router.post("/source/configure")
async def configure(state: State, source: str, body: Reconnection) -> Response:
    # The page edits the saved answers with what was given, so one that is left out was withdrawn.
    forget = any(body.given().get("mapping", {}).values())

    def work() -> Source:
        with mapping_text.unchanged_since(state.context, source, body.version):
            done = state.workspace.configure(
                source, source=body.location, forget_answers=forget, **body.given()
            )
            return body.keep_text(state, done)

    return await state.write(lambda: _or_effects(work))


@router.post("/source/remove")
async def remove(state: State, source: str, body: Removal | None = None) -> Response:
    return await state.write(lambda: state.workspace.remove(source, by=body.by if body else None))


@router.post("/source/erase")
async def erase(state: State, source: str, body: Erasing) -> Response:
    return await state.write(
        lambda: state.workspace.erase(source, body.customer, by=body.by, dry_run=body.dry_run)
    )


@router.get("/customers")
async def customers(
    state: State, source: str, search: str | None = None, offset: Offset = 0, limit: Limit = 25
) -> Response:
    return await state.read(
        lambda: state.workspace.customers(source, search=search, offset=offset, limit=limit)
    )


@router.post("/customers/read")
async def customers_by_key(state: State, source: str, body: Keys) -> Response:
    """These customers, and which of their values can be picked if they are merged."""

    def read() -> object:
        with browse.opened(state.context, source) as (shop, session):
            [pickable] = picks.pickable(shop, session, [body.keys])
        found = state.workspace.customers(source, keys=body.keys, limit=len(body.keys))
        return {"customers": found.items, "pickable": pickable}

    return await state.read(read)


@router.get("/candidates")
async def candidates(
    state: State, source: str, tier: Tier | None = None, offset: Offset = 0, limit: Limit = 20
) -> Response:
    return await state.read(lambda: state.workspace.candidates(source, tier=tier, offset=offset, limit=limit))


@router.get("/pairs")
async def pairs(state: State, source: str, offset: Offset = 0, limit: Limit = 25) -> Response:
    def read() -> object:
        marked = state.workspace.pairs(source)
        keys = [key for pair in marked[offset : offset + limit] for key in pair.customers]
        # A pair can be withdrawn even while its database cannot be read.
        names: dict[Any, str] = {}
        with suppress(RehearsalError):
            names = browse.labels(state.context, source, keys) if keys else {}
        return paged(
            marked, offset, limit, lambda p: {**dict(p), "labels": list(map(names.get, p.customers))}
        )

    return await state.read(read)


@router.post("/pairs/{action}")
async def change_pair(state: State, action: Literal["mark", "withdraw"], source: str, body: Pair) -> Response:
    def change() -> None:
        verb = state.workspace.mark_different if action == "mark" else state.workspace.withdraw_different
        verb(source, body.first, body.second, by=body.by, reason=body.reason)

    return await state.write(change)
