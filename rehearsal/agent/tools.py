"""The tools that a model can call. They look and propose; the workspace refuses them anything else."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rehearsal.agent import arguments, results
from rehearsal.errors import RehearsalError
from rehearsal.models import Model, Page, Plan, Source
from rehearsal.next_steps import at_terminal, quote
from rehearsal.paging import paged
from rehearsal.render import sections, statuses
from rehearsal.sources.passwords import holds_password
from rehearsal.workspace import Workspace


class _Answer(NamedTuple):
    data: dict[str, Any]
    next_step: str


_LOCATION = re.compile(r"""\b[a-z][\w+]*://\S+|(?<![\w/`])(?:[A-Za-z]:\\|\\\\|/(?=[^\s/]+/))[^\s'"]+""")


def call(home: Path, name: str, given: object, *, prefix: str, ledger: str | None = None) -> str:
    """Run a tool, and return its result or its error as JSON. `prefix` starts the user's commands."""
    sources: list[Source] = []
    try:
        if name not in NAMES:
            raise RehearsalError(
                "unknown_tool",
                f"There is no such tool. The tools are {', '.join(NAMES)}. Only the user connects, decides or applies.",
            )
        _refuse_password(given, prefix)
        request = arguments.parse(name, given)
        with Workspace(home, face="tool", ledger=ledger) as workspace:
            home, sources = workspace.home, workspace.sources()
            conceal = _concealer(home, sources, prefix)
            answer = _HANDLERS[type(request)](workspace, request, prefix)
            return results.result(answer.data, answer.next_step, conceal)
    except RehearsalError as error:
        message = _concealer(home, sources, prefix)(error.for_commands(prefix))
        if error.code == "ledger_unavailable" and "://" in error.cause:
            # The driver's words name the server's host and the role.
            message = f"The shared ledger cannot be used. The user sees why with {quote(prefix, 'plans')}."
        return results.error(
            error.code, _outside_commands(message, prefix, partial(_LOCATION.sub, "[location]"))
        )
    except Exception as error:
        # Only its type: the host would pass on its text, which may hold a statement and its values.
        advice = f"No shop was changed. Tell the user, who can try the same with `{at_terminal(prefix)}`."
        return results.error(
            "internal_error", f"Rehearsal met an unexpected {type(error).__name__}. {advice}"
        )


def _refuse_password(given: object, prefix: str) -> None:
    """Refuse a URL with a password in place of a database's name, and have the model warn the user."""
    if isinstance(given, dict) and holds_password(str(given.get("database"))[:2000]):
        raise RehearsalError(
            "password_typed",
            "That holds a password. Warn the user that it is now in this conversation's history and has reached the "
            "model's provider, so they should change it. They connect a database themselves, with "
            f"`{prefix} add URL --password-env VARIABLE` and no password in the URL.",
        )


def _concealer(home: Path, sources: list[Source], prefix: str) -> Callable[[str], str]:
    """Return a function that hides databases' locations in a text, to keep them from the model's provider."""
    places = sorted([str(home), *(source.location for source in sources)], key=len, reverse=True)
    pattern = re.compile("|".join(map(re.escape, places)))
    servers = [source for source in sources if "://" in source.location]

    def conceal(text: str) -> str:
        # What a driver says of a server names its host, address and user in words of its own.
        if server := next((source for source in servers if source.location in text), None):
            inspect = quote(prefix, f"inspect {server.name}")
            return f"The server of {server.name} cannot be used. The user sees why with {inspect}."
        return _outside_commands(text, prefix, partial(pattern.sub, "[location]"))

    return conceal


def _outside_commands(text: str, prefix: str, hide: Callable[[str], str]) -> str:
    """Apply `hide` to all of a text but the start of the user's commands, which may name the workspace's folder."""
    start = f"`{prefix} "
    return start.join(map(hide, text.split(start)))


def _demo(workspace: Workspace, _: arguments.Demo, prefix: str) -> _Answer:
    name = workspace.sample().name
    data = {"database": name, "totals": workspace.inspect(name).totals.model_dump()}
    return _Answer(data, f"Call rehearsal_inspect on this database. The user sees it with `{prefix} list`.")


def _databases(workspace: Workspace, request: arguments.Databases, prefix: str) -> _Answer:
    page = paged([_source(source) for source in workspace.sources()], request.offset, 100)
    return _Answer(
        {"databases": _as_data(page)},
        "Call rehearsal_inspect on one, or rehearsal_demo for a sample shop. "
        f"The user connects their own with `{prefix} add PATH`.",
    )


def _inspect(workspace: Workspace, request: arguments.Inspect, prefix: str) -> _Answer:
    name, offset, limit = request.database, request.offset, request.limit
    propose = f"Call rehearsal_propose with the merges you choose. The user then runs `{prefix} review PLAN`."
    if request.view == "customers" or request.search or request.keys:
        keys = request.keys or None
        customers = workspace.customers(
            name, search=request.search or None, keys=keys, offset=offset, limit=limit
        )
        return _Answer({"customers": _as_data(customers)}, propose)
    if request.view == "guest_orders":
        return _guest_orders(workspace, request, prefix)
    if request.view == "facts":
        facts = sorted(workspace.inspect(name).facts, key=lambda fact: fact.basis != "guessed")
        return _Answer(
            {"facts": _as_data(paged(facts, offset, limit))},
            "Tell the user of any guess that looks wrong. They correct it with "
            f"{quote(prefix, f'configure {name} --mapping FILE')}.",
        )
    data: dict[str, Any] = {}
    if request.view != "duplicates":
        found = workspace.inspect(name)
        if request.view == "overview":
            mapping = found.source.mapping
            if found.source.profile:
                # All that a profile says would leave no room for the duplicates.
                mapping = {section: mapping[section] for section in ("customers", "orders")}
            data = _source(found.source) | {"mapping": mapping}
            data |= found.model_dump(exclude={"source", "tables", "facts", "effects"})
        main = [found.source.mapping[role]["table"] for role in ("customers", "orders")]
        referring = {reference.rpartition(".")[0] for reference in found.references}
        tables = sorted(found.tables, key=lambda table: (table.name not in main, table.name not in referring))
        data["tables"] = _as_data(paged(tables, offset if request.view == "tables" else 0, limit))
    if request.view != "tables":
        candidates = workspace.candidates(name, tier=request.tier, offset=offset, limit=limit)
        # The evidence and a conflict's sides repeat the customers' values, and its effects are for the user.
        data["duplicates"] = _as_data(candidates, {"conflicts": {"__all__": {"sides", "effects"}}})
        for candidate in data["duplicates"]["items"]:
            group = candidate["group"]
            group["evidence"] = {item["field"]: item["verdict"] for item in group["evidence"]}
    return _Answer(data, f"{propose} To read on in a list, give its name as the view, with its next_offset.")


def _guest_orders(workspace: Workspace, request: arguments.Inspect, prefix: str) -> _Answer:
    found = _as_data(workspace.guest_orders(request.database, offset=request.offset, limit=request.limit))
    for item in found["items"]:
        # The verdicts are enough to propose by, and the provider need not see what the guests typed.
        item["evidence"] = {field["field"]: field["verdict"] for field in item["evidence"]}
    return _Answer(
        {"guest_orders": found},
        "Call rehearsal_propose with the claims you choose. The user is asked about any doubtful order, and then "
        f"runs `{prefix} review PLAN`.",
    )


def _propose(workspace: Workspace, request: arguments.Propose, prefix: str) -> _Answer:
    return _summary(workspace.propose(request.database, request.model_dump(exclude={"database"})), prefix)


def _report(workspace: Workspace, request: arguments.Report, prefix: str) -> _Answer:
    if not request.plan:
        plans = workspace.plans(offset=request.offset, limit=request.limit)
        return _Answer(
            {"plans": _as_data(plans)}, f"Ask again with a plan's id. The user runs `{prefix} review PLAN`."
        )
    plan = workspace.plan(request.plan)
    if request.section is None:
        return _summary(plan, prefix)
    page = sections.fetch(workspace, plan, request.section, sections.Filter(), request.offset, request.limit)
    data = {"plan": plan.id, "status": plan.status, request.section: _as_data(page)}
    return _Answer(data, statuses.for_model(plan, prefix))


def _summary(plan: Plan, prefix: str) -> _Answer:
    fields = {
        "digest",
        "status",
        "kind",
        "source",
        "summary",
        "merges",
        "claims",
        "before",
        "after",
        "tables",
    }
    fields |= {"reasons", "receipt", "successor", "reverses", "undos"}
    data = {"plan": plan.id} | {
        name: value for name, value in plan.model_dump(include=fields).items() if value
    }
    if plan.approvals_needed > 1:
        data |= {"approvals_needed": plan.approvals_needed, "approved_by": [one.by for one in plan.approvals]}
    data["checks_passed"] = [check.name for check in plan.checks if check.passed]
    data["checks_failed"] = [check.model_dump() for check in plan.checks if not check.passed]
    data["conflicts"] = _as_data(paged(plan.conflicts, 0, 10))
    for name in ("takes", "notes", "decisions"):
        if items := getattr(plan, name):
            data[name] = _as_data(paged(items, 0, 10))
    next_step = statuses.for_model(plan, prefix)
    where = f"{quote(prefix, f'review {plan.id}')}, or the app that {quote(prefix, 'serve')} opens"
    more = "To read on in a list, give its name as rehearsal_report's section."
    return _Answer(data, f"{next_step} Tell the user where to review this plan: {where}. {more}")


def _source(source: Source) -> dict[str, Any]:
    return source.model_dump(include={"name", "dialect", "scope", "sample", "profile"}, exclude_none=True)


def _as_data(page: Page[Any], exclude: Any = None) -> dict[str, Any]:
    items = [item.model_dump(exclude=exclude) if isinstance(item, Model) else item for item in page.items]
    return {"total": page.total, "offset": page.offset, "items": items}


_HANDLERS: dict[type[Model], Callable[[Workspace, Any, str], _Answer]] = {
    arguments.Demo: _demo,
    arguments.Databases: _databases,
    arguments.Inspect: _inspect,
    arguments.Propose: _propose,
    arguments.Report: _report,
}
NAMES = tuple(name for name, model in arguments.TOOLS.items() if model in _HANDLERS)
"""The tools that `call` runs. `kata_run` is not one: only a host can call its own tools."""
