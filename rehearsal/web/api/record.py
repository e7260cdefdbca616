"""The workspace as a whole: its news, recovery, the audit trail and exports."""

from typing import TYPE_CHECKING, Annotated, Literal

from fastapi import Depends, Response

from rehearsal.history import events
from rehearsal.history.export import Format
from rehearsal.ledger.audit import highest_seq
from rehearsal.registry import drafts
from rehearsal.web.state import State, routes
from rehearsal.web.wire import Limit, Offset, open_page

if TYPE_CHECKING:
    from rehearsal.workspace import Workspace

router = routes()

_KEYS_SHOWN = 8

Filters = Annotated[events.Filters, Depends()]


@router.get("/overview")
async def overview(state: State, by: str | None = None) -> Response:
    def read() -> object:
        # Read first, so that it is never newer than what comes with it.
        with state.context.ledger.read() as connection:
            position = highest_seq(connection)
        return {"position": position, "drafts": drafts.version(state.context), **news(state.workspace, by)}

    return await state.read(read)


def news(workspace: "Workspace", by: str | None = None) -> dict[str, object]:
    """Return what every open page polls for. It reads a few rows of the ledger, and never a source."""
    return {
        "sources": [
            {"name": one.name, "sample": one.sample, "customers": one.mapping["customers"]}
            for one in workspace.sources()
        ],
        "recent": workspace.plans(limit=25).items,
        "waiting": workspace.waiting(by=by, limit=0).total,
        "role": workspace.role,
        "interrupted": workspace.interrupted(),
    }


@router.post("/recover")
async def recover(state: State) -> Response:
    return await state.write(lambda: state.workspace.recover())


@router.get("/audit")
async def audit(state: State, filters: Filters, offset: Offset = 0, limit: Limit = 25) -> Response:
    def read() -> object:
        # One event can name every customer of a plan, and list every answer.
        brief = [
            {
                **event.model_dump(exclude={"customers", "details"}),
                "customers": event.customers[:_KEYS_SHOWN],
                "customer_count": len(event.customers),
                "details": {name: _brief(value) for name, value in event.details.items()},
                "kind": kind,
                "title": title,
                "changes": changes,
            }
            for event, kind, title, changes in events.matching(state.context, filters, offset, limit + 1)
        ]
        return open_page(brief, offset, limit)

    return await state.read(read)


@router.get("/audit/filters")
async def audit_filters(state: State) -> Response:
    return await state.read(lambda: events.offered(state.context))


def _brief(detail: object) -> object:
    if isinstance(detail, list | dict) and len(detail) > _KEYS_SHOWN:
        return f"{len(detail):,} entries"
    return detail


@router.get("/audit/verdict")
async def verify(state: State) -> Response:
    return await state.read(lambda: state.workspace.verify_audit())


@router.get("/export/events")
async def export_events(state: State, filters: Filters) -> Response:
    return await state.read(lambda: {"text": events.as_csv(events.matching(state.context, filters))})


@router.get("/export/approvals")
async def export_approvals(state: State, filters: Filters, format: Format) -> Response:
    of_merges = {name: getattr(filters, name) for name in ("plan", "source", "customer", "since", "until")}
    return await state.read(lambda: {"text": state.workspace.approvals(**of_merges, format=format)})


@router.get("/export/keys")
async def export_keys(state: State, source: str, format: Format) -> Response:
    return await state.read(lambda: {"text": state.workspace.key_map(source, format=format)})


@router.get("/export/{what}")
async def export_plan(state: State, what: Literal["report", "diff"], plan: str, format: Format) -> Response:
    return await state.read(lambda: {"text": state.workspace.export(plan, what, format=format)})
