"""The workspace as a whole: its news, recovery, the audit trail and exports."""

from typing import Literal

from fastapi import Response

from rehearsal.history.export import Format
from rehearsal.web.desk import AtDesk, routes
from rehearsal.web.wire import Limit, Offset, open_page

router = routes()


_KEYS_SHOWN = 8


@router.get("/overview")
async def overview(desk: AtDesk) -> Response:
    """Polled by every open page, so it reads the ledger and never a source."""

    def read() -> object:
        workspace = desk.workspace
        return {
            "sources": [
                {"name": one.name, "sample": one.sample, "customers": one.mapping["customers"]}
                for one in workspace.sources()
            ],
            "recent": workspace.plans(limit=25).items,
            "waiting": workspace.plans(status=("ready", "needs_review"), limit=1).total,
            "interrupted": workspace.interrupted(),
        }

    return await desk.look(read)


@router.post("/recover")
async def recover(desk: AtDesk) -> Response:
    return await desk.do(lambda: desk.workspace.recover())


@router.get("/audit")
async def audit(
    desk: AtDesk, plan: str | None = None, customer: str | None = None, offset: Offset = 0, limit: Limit = 25
) -> Response:
    def read() -> object:
        events = desk.workspace.audit(
            plan=plan, customer=customer, offset=offset, limit=limit + 1, newest_first=True
        )
        # One event can name every customer of a plan, and list every answer.
        brief = [
            {
                **event.model_dump(exclude={"customers", "details"}),
                "customers": event.customers[:_KEYS_SHOWN],
                "customer_count": len(event.customers),
                "details": {name: _brief(value) for name, value in event.details.items()},
            }
            for event in events
        ]
        return open_page(brief, offset, limit)

    return await desk.look(read)


def _brief(detail: object) -> object:
    if isinstance(detail, list | dict) and len(detail) > _KEYS_SHOWN:
        return f"{len(detail):,} entries"
    return detail


@router.get("/audit/verdict")
async def verify(desk: AtDesk) -> Response:
    return await desk.look(lambda: desk.workspace.verify_audit())


@router.get("/export/approvals")
async def export_approvals(desk: AtDesk, format: Format) -> Response:
    return await desk.look(lambda: {"text": desk.workspace.approvals(format=format)})


@router.get("/export/keys")
async def export_keys(desk: AtDesk, source: str, format: Format) -> Response:
    return await desk.look(lambda: {"text": desk.workspace.key_map(source, format=format)})


@router.get("/export/{what}")
async def export_plan(desk: AtDesk, what: Literal["report", "diff"], plan: str, format: Format) -> Response:
    return await desk.look(lambda: {"text": desk.workspace.export(plan, what, format=format)})
