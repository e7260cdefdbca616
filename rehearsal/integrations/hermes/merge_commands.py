"""`/rehearsal`: what only a person may do with a shop."""

import re
from dataclasses import replace
from typing import get_args

from rehearsal.errors import RehearsalError
from rehearsal.files.proposals import load_proposal
from rehearsal.integrations.hermes import deciding, slash
from rehearsal.integrations.hermes.host import Host, workspace_home
from rehearsal.integrations.hermes.slash import Command, Line
from rehearsal.models import Effects, Plan
from rehearsal.registry import profile_option
from rehearsal.render import effects, guests, lists, sections, shop
from rehearsal.render import plan as plans
from rehearsal.render.report import Report
from rehearsal.render.text import Section, command
from rehearsal.sources import default_name
from rehearsal.workspace import Workspace

PREFIX = "/rehearsal"
_PAGE = 50


def run(host: Host, typed: str) -> str:
    return slash.run(host, PREFIX, typed, COMMANDS, _act)


def _act(chosen: Command[Workspace], line: Line) -> Report:
    with Workspace(workspace_home(), face="hermes") as workspace:
        report = chosen.run(workspace, line)
        if chosen.run is not _recover:
            for plan in workspace.interrupted():
                report.gap().add(Report(PREFIX).hint(f"Applying plan {plan.id} was interrupted", "recover"))
        return report


def _list(workspace: Workspace, _: Line) -> Report:
    report = shop.sources(workspace.sources(), prefix=PREFIX)
    return report.gap().add(lists.plans(workspace.plans(limit=20), prefix=PREFIX))


def _add(workspace: Workspace, line: Line) -> Report:
    options = line.options
    is_url = "://" in line.subject
    source = line.subject if is_url else line.path(line.subject)
    name = options.get("--name") or default_name(str(source))
    mapping = line.path(options["--mapping"]) if "--mapping" in options else None
    profile = options.get("--profile")
    if profile and profile_option.is_file(profile):
        profile = str(line.path(profile))
    if not re.fullmatch(r"[0-9]{1,9}", options.get("--approvals", "1")):
        raise RehearsalError("usage", "Give --approvals a number, such as 2.")
    details = Report().verbatim(f"Database: {source}")
    if mapping:
        details.verbatim(f"Mapping: {mapping}")
    if profile:
        details.verbatim(f"Profile: {profile}")
    details.line(
        "The agent will be able to read its customers, and what it reads reaches your model provider."
    )
    question, with_effects = f"Connect this database as {name}?", "--allow-effects" in options

    def accepts(found: Effects) -> bool:
        # The digest covers the definitions, so a trigger that changes between the two steps is shown again.
        line.confirm(
            question, details.add(effects.review(found)), "Connect, and accept these effects", found.digest
        )
        return True

    if not with_effects:
        line.confirm(question, details, "Connect")
    connected = workspace.connect(
        name,
        source,
        mapping=mapping,
        profile=profile,
        scope=options.get("--scope"),
        allow_inert="--allow-inert" in options,
        allow_effects=accepts if with_effects else False,
        password_env=options.get("--password-env"),
        approvals=int(options["--approvals"]) if "--approvals" in options else None,
        by=line.by,
    )
    return shop.source(connected, prefix=PREFIX)


def _guest_orders(workspace: Workspace, line: Line) -> Report:
    name, offset = line.words[0], line.options.get("--offset", "0")
    if not re.fullmatch(r"[0-9]{1,9}", offset):
        raise RehearsalError("usage", "Give --offset a number.")
    page = workspace.guest_orders(name, offset=int(offset), limit=10)
    [source] = (one for one in workspace.sources() if one.name == name)
    return guests.found(source, page, prefix=PREFIX)


def _propose(workspace: Workspace, line: Line) -> Report:
    name, file, options = line.words[0], " ".join(line.words[1:]), line.options
    if bool(file) + ("--found" in options) + ("--guest-orders" in options) != 1:
        raise RehearsalError("usage", "Give either a proposal's FILE or --found or --guest-orders.")
    if "--doubtful" in options and "--guest-orders" not in options:
        raise RehearsalError("usage", "--doubtful goes with --guest-orders.")
    if file:
        plan = workspace.propose(name, load_proposal(str(line.path(file))), by=line.by)
    elif "--found" in options:
        plan = workspace.propose_found(name, by=line.by)
    else:
        plan = workspace.propose_guest_orders(name, doubtful="--doubtful" in options, by=line.by)
    return plans.outcome(plan, prefix=PREFIX)


def _review(workspace: Workspace, line: Line) -> Report:
    plan = workspace.plan(line.words[0])
    if not line.options:
        return plans.review(workspace, plan, prefix=PREFIX)
    name = next((name for name in get_args(Section) if name == line.options.get("--show")), None)
    offset = line.options.get("--offset", "0")
    if name is None or not re.fullmatch(r"[0-9]{1,9}", offset):
        raise RehearsalError(
            "usage", f"Give --show with one of {', '.join(get_args(Section))}, and a number for --offset."
        )
    page = sections.fetch(workspace, plan, name, sections.Filter(), int(offset), _PAGE)
    return plans.excerpt(plan, {name: page}, sections.Filter(), prefix=PREFIX)


def _resolve(workspace: Workspace, line: Line) -> Report:
    plan = workspace.plan(line.words[0])
    if plan.status not in ("ready", "needs_review", "blocked"):
        return _refusal(plan, "It takes no decisions.")
    return plans.outcome(deciding.decide(workspace, plan, line), prefix=PREFIX)


def _discard(workspace: Workspace, line: Line) -> Report:
    plan = workspace.plan(line.words[0])
    line.confirm(f"Discard plan {plan.id}?", plans.heading(plan), "Discard", plan.digest)
    reason = line.options.get("--reason", "Discarded in Hermes")
    return plans.discarded(workspace.discard(plan.id, by=line.by, reason=reason))


def _refresh(workspace: Workspace, line: Line) -> Report:
    return plans.outcome(workspace.refresh(line.words[0], by=line.by), prefix=PREFIX)


def _approve(workspace: Workspace, line: Line) -> Report:
    plan = workspace.plan(line.words[0])
    if plan.status != "ready":
        return _refusal(plan, "Only a ready plan can be approved.")
    details = plans.approval(workspace, plan, prefix=PREFIX)
    line.confirm(f"Approve plan {plan.id} for {plan.source}?", details, "Approve", plan.digest)
    approved = workspace.approve(plan.id, digest=plan.digest, by=line.by, reason=line.options.get("--reason"))
    return plans.approved(approved, prefix=PREFIX)


def _apply(workspace: Workspace, line: Line) -> Report:
    return _confirm_and_apply(workspace, workspace.plan(line.words[0]), line)


def _undo(workspace: Workspace, line: Line) -> Report:
    # Taken off the line, whose other options go on to `apply`.
    merges = [*line.words[1:], *filter(None, [line.options.pop("--merge", None)])]
    plan = workspace.undo(line.words[0], merges=merges or None, by=line.by)
    # The reverse is a plan like any other, so the second step applies that plan and makes no other.
    return _confirm_and_apply(
        workspace, plan, replace(line, text=command(PREFIX, "apply", plan.id, *line.option_words), typed=None)
    )


def _confirm_and_apply(workspace: Workspace, plan: Plan, line: Line) -> Report:
    if plan.status != "ready":
        return _refusal(plan, "Only a ready plan can be applied.")
    details = plans.approval(workspace, plan, prefix=PREFIX)
    line.confirm(f"Apply plan {plan.id} to {plan.source}?", details, f"Apply to {plan.source}", plan.digest)
    receipt = workspace.apply(plan.id, digest=plan.digest, by=line.by, reason=line.options.get("--reason"))
    return plans.receipt(receipt, prefix=PREFIX, undoable=plan.kind == "merge")


def _recover(workspace: Workspace, _: Line) -> Report:
    return lists.recoveries(workspace.recover(), prefix=PREFIX)


def _refusal(plan: Plan, why: str) -> Report:
    return Report().line(f"Nothing was changed. {why}").gap().add(plans.outcome(plan, prefix=PREFIX))


_WHO = "[--by NAME] [--reason TEXT]"
COMMANDS: dict[str, Command[Workspace]] = {
    "list": Command("list", "The connected databases and the latest plans.", _list),
    "add": Command(
        "add PATH [--name NAME] [--mapping FILE] [--profile PROFILE] [--scope SCOPE] [--allow-inert] "
        "[--allow-effects] [--password-env VARIABLE] [--approvals N] [--by NAME]",
        "Connect a database, by its path or its URL.",
        _add,
        (1, 100),
    ),
    "guest-orders": Command(
        "guest-orders NAME [--offset N]",
        "The guest orders that have a customer's email.",
        _guest_orders,
        (1, 1),
    ),
    "propose": Command(
        "propose NAME [FILE] [--found] [--guest-orders [--doubtful]] [--by NAME]",
        "Rehearse a proposal's file, the likely duplicates, or claims of the guest orders.",
        _propose,
        (1, 100),
    ),
    "review": Command(
        "review PLAN [--show LIST [--offset N]]",
        "A plan's checks, conflicts and row changes, or a page of one of its lists.",
        _review,
        (1, 1),
    ),
    "resolve": Command(
        "resolve PLAN [--merge CUSTOMER] [--pick FIELD=CUSTOMER ...] [--leave-out CUSTOMER ...] [--accept] "
        "[CONFLICT [CHOICE]] [--all CHOICE [--kind KIND] [--table TABLE] [--column COLUMN] "
        f"[--save]] [--set-aside] [--drop CUSTOMER] [--withdraw DECISION] {_WHO}",
        "Decide the next merge, one conflict or all of a sort; leave merges out; or take a decision back.",
        _resolve,
        (1, 3),
    ),
    "refresh": Command("refresh PLAN [--by NAME]", "Rehearse a stale plan again.", _refresh, (1, 1)),
    "discard": Command(f"discard PLAN {_WHO}", "Close a plan that you will not apply.", _discard, (1, 1)),
    "approve": Command(
        f"approve PLAN {_WHO}", "Approve a plan, for someone else to apply.", _approve, (1, 1)
    ),
    "apply": Command(f"apply PLAN {_WHO}", "Write a ready plan to its database.", _apply, (1, 1)),
    "undo": Command(
        f"undo PLAN [CUSTOMER ...] [--merge CUSTOMER] {_WHO}",
        "Reverse an applied plan, or these customers' merges and claims.",
        _undo,
        (1, 1000),
    ),
    "recover": Command("recover", "Settle an interrupted application.", _recover),
}
