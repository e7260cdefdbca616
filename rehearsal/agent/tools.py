"""The tools that a model can call. They look and propose; the workspace refuses them anything else."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rehearsal.agent import arguments, results
from rehearsal.errors import RehearsalError
from rehearsal.models import Model, Page, Plan, Source, Status
from rehearsal.next_steps import SLASH
from rehearsal.paging import paged
from rehearsal.render import sections
from rehearsal.workspace import Workspace

_Answer = tuple[dict[str, Any], str]
"""The data, and the next step."""

_NEXT: dict[Status, str] = {
    "ready": "Nothing is written yet. The user runs `/rehearsal review {id}`, then `/rehearsal apply {id}`.",
    "needs_review": "Explain each conflict. Only the user can decide them, with `/rehearsal resolve {id}`.",
    "blocked": "Read the failed checks and propose again. The user can look with `/rehearsal review {id}`.",
    "empty": "The user's decisions left nothing to apply; `/rehearsal review {id}` shows them.",
    "superseded": "Read plan {successor} instead. The user runs `/rehearsal review {successor}`.",
    "stale": "The shop changed after the rehearsal. The user runs `/rehearsal refresh {id}`.",
    "applying": "If it stays like this it was interrupted, and the user runs `/rehearsal recover`.",
    "applied": "It is applied. The user can read the receipt with `/rehearsal review {id}`.",
    "undone": "It was undone; `/rehearsal review {id}` shows the user by which plan.",
    "uncertain": "Propose nothing more for this shop until the user has run `/rehearsal recover`.",
}
_PROPOSE = "Call rehearsal_propose with the merges you choose. The user then runs `/rehearsal review PLAN`."
_LOCATION = re.compile(r"""\b[a-z][\w+]*://\S+|(?<![\w/`])(?:[A-Za-z]:\\|\\\\|/(?=[^\s/]+/))[^\s'"]+""")


def call(home: Path, name: str, given: object) -> str:
    sources: list[Source] = []
    try:
        request = arguments.parse(name, given)
        with Workspace(home, face="tool") as workspace:
            home, sources = workspace.home, workspace.sources()
            conceal = _concealer(home, sources)
            return results.result(*_HANDLERS[type(request)](workspace, request), conceal)
    except RehearsalError as error:
        message = _LOCATION.sub("[location]", _concealer(home, sources)(error.for_commands(SLASH)))
        return results.error(error.code, message)
    except Exception as error:
        # Only its type: Hermes would pass on its text, which may hold a statement and its values.
        advice = "No shop was changed. Tell the user, who can try the same with `hermes rehearsal`."
        return results.error(
            "internal_error", f"Rehearsal met an unexpected {type(error).__name__}. {advice}"
        )


def _concealer(home: Path, sources: list[Source]) -> Callable[[str], str]:
    """Where a database lives is not for a model's provider to know."""
    places = sorted([str(home), *(source.location for source in sources)], key=len, reverse=True)
    pattern = re.compile("|".join(map(re.escape, places)))
    servers = [source for source in sources if "://" in source.location]

    def conceal(text: str) -> str:
        # What a driver says of a server names its host, address and user in words of its own.
        if server := next((source for source in servers if source.location in text), None):
            why = f"The user sees why with `hermes rehearsal inspect {server.name}`."
            return f"The server of {server.name} cannot be used. {why}"
        return pattern.sub("[location]", text)

    return conceal


def _demo(workspace: Workspace, _: arguments.Demo) -> _Answer:
    name = workspace.sample().name
    data = {"database": name, "totals": workspace.inspect(name).totals.model_dump()}
    return data, "Call rehearsal_inspect on this database. The user sees it with `/rehearsal list`."


def _databases(workspace: Workspace, request: arguments.Databases) -> _Answer:
    page = paged([_source(source) for source in workspace.sources()], request.offset, 100)
    return {"databases": _page(page)}, (
        "Call rehearsal_inspect on one, or rehearsal_demo for a sample shop. "
        "The user connects their own with `/rehearsal add PATH`."
    )


def _inspect(workspace: Workspace, request: arguments.Inspect) -> _Answer:
    name, offset, limit = request.database, request.offset, request.limit
    if request.view == "customers" or request.search or request.keys:
        keys = request.keys or None
        customers = workspace.customers(
            name, search=request.search or None, keys=keys, offset=offset, limit=limit
        )
        return {"customers": _page(customers)}, _PROPOSE
    data: dict[str, Any] = {}
    if request.view != "duplicates":
        found = workspace.inspect(name)
        if request.view == "overview":
            data = _source(found.source) | {"mapping": found.source.mapping}
            data |= found.model_dump(exclude={"source", "tables"})
        main = [found.source.mapping[role]["table"] for role in ("customers", "orders")]
        referring = {reference.rpartition(".")[0] for reference in found.references}
        tables = sorted(found.tables, key=lambda table: (table.name not in main, table.name not in referring))
        data["tables"] = _page(paged(tables, offset if request.view == "tables" else 0, limit))
    if request.view != "tables":
        candidates = workspace.candidates(name, tier=request.tier, offset=offset, limit=limit)
        # The evidence and a conflict's sides repeat the customers' values, and its effects are for the user.
        data["duplicates"] = _page(candidates, {"conflicts": {"__all__": {"sides", "effects"}}})
        for group in (item["group"] for item in data["duplicates"]["items"]):
            group["evidence"] = {item["field"]: item["verdict"] for item in group["evidence"]}
    return data, f"{_PROPOSE} To read on in a list, give its name as the view, with its next_offset."


def _propose(workspace: Workspace, request: arguments.Propose) -> _Answer:
    return _summary(workspace.propose(request.database, request.model_dump(include={"merges"})))


def _report(workspace: Workspace, request: arguments.Report) -> _Answer:
    if not request.plan:
        plans = workspace.plans(offset=request.offset, limit=request.limit)
        return {"plans": _page(plans)}, "Ask again with a plan's id. The user runs `/rehearsal review PLAN`."
    plan = workspace.plan(request.plan)
    if request.section is None:
        return _summary(plan)
    page = sections.fetch(workspace, plan, request.section, sections.Filter(), request.offset, request.limit)
    return {"plan": plan.id, "status": plan.status, request.section: _page(page)}, _next(plan)


def _summary(plan: Plan) -> _Answer:
    fields = {"digest", "status", "kind", "source", "summary", "merges", "before", "after", "tables"}
    fields |= {"reasons", "receipt", "successor", "reverses", "undos"}
    data = {"plan": plan.id} | {
        name: value for name, value in plan.model_dump(include=fields).items() if value
    }
    data["checks_passed"] = [check.name for check in plan.checks if check.passed]
    data["checks_failed"] = [check.model_dump() for check in plan.checks if not check.passed]
    data["conflicts"] = _page(paged(plan.conflicts, 0, 10))
    for name in ("takes", "notes", "decisions"):
        if items := getattr(plan, name):
            data[name] = _page(paged(items, 0, 10))
    return data, f"{_next(plan)} To read on in a list, give its name as rehearsal_report's section."


def _next(plan: Plan) -> str:
    return _NEXT[plan.status].format(id=plan.id, successor=plan.successor)


def _source(source: Source) -> dict[str, Any]:
    return source.model_dump(include={"name", "dialect", "scope", "sample"})


def _page(page: Page[Any], exclude: Any = None) -> dict[str, Any]:
    items = [item.model_dump(exclude=exclude) if isinstance(item, Model) else item for item in page.items]
    return {"total": page.total, "offset": page.offset, "items": items}


_HANDLERS: dict[type[Model], Callable[[Workspace, Any], _Answer]] = {
    arguments.Demo: _demo,
    arguments.Databases: _databases,
    arguments.Inspect: _inspect,
    arguments.Propose: _propose,
    arguments.Report: _report,
}
