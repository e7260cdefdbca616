"""`/rehearsal resolve`: each way to decide. Every one asks first, and makes one new plan."""

import re

from rehearsal.errors import RehearsalError
from rehearsal.integrations.hermes.slash import Line
from rehearsal.models import Card, CardChoices, Conflict, Plan
from rehearsal.next_steps import SLASH
from rehearsal.render import cards, conflicts
from rehearsal.render import plan as plans
from rehearsal.render.report import Report
from rehearsal.render.text import command, cut, operand
from rehearsal.wording import counted, listed
from rehearsal.workspace import Workspace

_ON_A_CARD = {"--merge", "--pick", "--leave-out", "--accept"}
_PICK = re.compile(r"\s*([^=]+)=(\S+)")


def decide(workspace: Workspace, plan: Plan, line: Line) -> Plan:
    ways = {"--all": _decide_all, "--set-aside": _set_aside, "--drop": _drop, "--withdraw": _withdraw}
    chosen = [way for option, way in ways.items() if option in line.options]
    if line.words[1:]:
        chosen.append(_decide_one)
    if line.options.keys() & _ON_A_CARD or not chosen:
        chosen.append(_decide_merge)
    if len(chosen) > 1:
        raise RehearsalError(
            "usage",
            "Give only one of a merge's choices, a conflict, --all, --set-aside, --drop and --withdraw.",
        )
    if chosen[0] is not _decide_all and line.options.keys() & {"--kind", "--table", "--column", "--save"}:
        raise RehearsalError("usage", "--kind, --table, --column and --save go with --all CHOICE.")
    return chosen[0](workspace, plan, line, line.options.get("--reason", "Decided in Hermes"))


def _decide_merge(workspace: Workspace, plan: Plan, line: Line, reason: str) -> Plan:
    """Show the next merge's card, or the one named. What accepting it cannot settle is asked as a conflict."""
    waiting = dict(cards.in_turn(plan.conflicts))
    if not waiting and "--merge" not in line.options:
        raise _nothing_open(f"Plan {plan.id}")
    leave_out = line.options.get("--leave-out", "").split()
    card = workspace.card(
        plan.id, line.options.get("--merge", next(iter(waiting), None)), leave_out=leave_out
    )
    picked = _picks(card, line.options.get("--pick", ""))
    title = "About the whole plan" if card.merge is None else f"#{cut(card.merge, 40)} {cut(card.label, 60)}"
    details = Report(SLASH).heading(title, f"{counted(len(waiting), 'card')} to decide")
    details.add(cards.card(card, picked) if card.fields or leave_out else Report()).gap()
    asked = waiting.get(card.merge, [])
    in_fields = [conflict for conflict in asked if conflict not in card.questions]
    suggests = any(field.open and field.selected for field in card.fields)
    # A single value in doubt is quicker to answer by its conflict's own choices.
    worth_accepting = suggests and (len(in_fields) > 1 or "--accept" in line.options)
    if card.doubts or picked or leave_out or worth_accepting:
        return _accept(workspace, plan, line, reason, card, picked, details)
    if not asked:
        raise _nothing_open(f"The merge into {card.merge}")
    conflict = (in_fields or asked)[0]
    choice = _ask(plan, line, conflict, details)
    return workspace.resolve(plan.id, {conflict.id: choice}, by=line.by, reason=reason)


def _accept(
    workspace: Workspace,
    plan: Plan,
    line: Line,
    reason: str,
    card: Card,
    picked: dict[str, str],
    details: Report,
) -> Plan:
    """Ask whether the card stands as it is shown, or a doubtful pair are two people."""
    pickable = [field for field in card.fields if field.pickable]
    picks = {field.id: field.selected for field in pickable if field.selected} | picked
    stay = sum(not member.left_out for member in card.members)
    if card.questions or (stay > 1 and any(field.id not in picks for field in pickable if field.open)):
        details.line("What this card leaves open is asked afterwards.", indent=2)
    details.line("To change it, add --pick FIELD=CUSTOMER ... or --leave-out CUSTOMER ...", indent=2)
    details.line("For another card, add --merge CUSTOMER.", indent=2)
    accepting = line.text if "--accept" in line.options else f"{line.text} --accept"
    choices = {"same" if card.doubts else "accept": accepting}
    if card.doubts and len(card.members) == 2:
        choices["different"] = _answering(plan, line, card.doubts[0], "different")
    question = f"Accept this merge of plan {plan.id} as it is shown?"
    if line.choose(question, details, choices, plan.digest) == "different":
        return workspace.resolve(plan.id, {card.doubts[0].id: "different"}, by=line.by, reason=reason)
    gone = tuple(member.key for member in card.members if member.left_out)
    accepted = CardChoices(merge=card.merge, leave_out=gone, picks=picks, evidence=card.evidence)
    return workspace.resolve(plan.id, {}, cards=[accepted], by=line.by, reason=reason)


def _picks(card: Card, typed: str) -> dict[str, str]:
    """Read `FIELD=CUSTOMER ...` as an option for each field. A choice such as `sum` can stand for the customer."""
    if _PICK.sub("", typed).strip():
        raise RehearsalError("usage", "Give --pick a field and whose value it takes, such as email=4.")
    picks = {}
    for word, whose in _PICK.findall(typed):
        if (field := cards.named(card, word)) is None:
            names = listed((cards.name(one) for one in card.fields if one.pickable), 20, "; ") or "none"
            raise RehearsalError("invalid_answer", f"{cut(word, 60)} cannot be picked. These can: {names}.")
        offered = {str(key): one.id for one in field.options for key in one.customers or [one.id]}
        if (option := offered.get(whose) or offered.get(whose.removeprefix("#"))) is None:
            raise RehearsalError("invalid_answer", f"The choices for {word} are {listed(offered, 20)}.")
        picks[field.id] = option
    return picks


def _nothing_open(what: str) -> RehearsalError:
    advice = "To change a merge, give --merge CUSTOMER with --pick or --leave-out."
    return RehearsalError("unknown_conflict", f"{what} has no open conflict. {advice}")


def _decide_one(workspace: Workspace, plan: Plan, line: Line, reason: str) -> Plan:
    wanted, given = line.words[1], next(iter(line.words[2:]), None)
    conflict = next((item for item in plan.conflicts if item.id == wanted), None)
    if conflict is None:
        if given == "different":  # Open to any pair in a merge.
            question = f"Are {wanted} different people?"
            line.confirm(question, plans.heading(plan), "They are different", plan.digest)
            return workspace.resolve(plan.id, {wanted: given}, by=line.by, reason=reason)
        still_open = listed(item.id for item in plan.conflicts) or "none"
        raise RehearsalError("unknown_conflict", f"Plan {plan.id} has no such conflict. Open: {still_open}.")
    if given not in (None, *conflict.choices):
        raise RehearsalError(
            "invalid_answer", f"The choices for {conflict.id} are {listed(conflict.choices)}."
        )
    choice = _ask(plan, line, conflict, Report(), given)
    return workspace.resolve(plan.id, {conflict.id: choice}, by=line.by, reason=reason)


def _ask(plan: Plan, line: Line, conflict: Conflict, above: Report, given: str | None = None) -> str:
    """Return the person's answer to a conflict. If one is `given`, they only confirm it."""
    choices = {name: _answering(plan, line, conflict, name) for name in conflict.choices}
    question = f"How is conflict {conflict.id} of plan {plan.id} decided?"
    details = above.add(conflicts.conflict(conflict))
    return line.choose(question, details, {given: line.text} if given else choices, plan.digest)


def _answering(plan: Plan, line: Line, conflict: Conflict, choice: str) -> str:
    """Return the command that gives this answer, under the name and the reason that were typed."""
    who = (word for option in line.options.items() if option[0] not in _ON_A_CARD for word in option)
    return command(SLASH, "resolve", plan.id, *operand(conflict.id), choice, *who)


def _decide_all(workspace: Workspace, plan: Plan, line: Line, reason: str) -> Plan:
    choice = line.options["--all"]
    kind, table, column = (line.options.get(name) for name in ("--kind", "--table", "--column"))
    matching = [
        c for c in plan.conflicts if c.in_bulk and c.matches(kind, table, column) and choice in c.choices
    ]
    if not matching:
        raise RehearsalError(
            "invalid_answer",
            f"No such conflict of plan {plan.id} offers {choice}, and access is never answered in bulk. "
            f"See {SLASH} review {plan.id}.",
        )
    details = conflicts.grouped(matching)
    for item in matching[:3]:
        details.gap().add(conflicts.conflict(item))
    answers = {item.id: choice for item in matching}
    if "--save" in line.options:
        details.add(cards.preview(workspace.preview(plan.id, answers, save=True)))
    question = f"Answer {choice} to {counted(len(matching), 'conflict')} of plan {plan.id}?"
    line.confirm(question, details, f"Answer {choice} to all", plan.digest)
    return workspace.resolve(plan.id, answers, by=line.by, reason=reason, save="--save" in line.options)


def _set_aside(workspace: Workspace, plan: Plan, line: Line, reason: str) -> Plan:
    question = f"Leave every undecided or blocking merge out of plan {plan.id}?"
    line.confirm(question, plans.heading(plan), "Leave them out", plan.digest)
    return workspace.set_aside(plan.id, by=line.by, reason=reason)


def _drop(workspace: Workspace, plan: Plan, line: Line, reason: str) -> Plan:
    customer = line.options["--drop"]
    question = f"Take the merge or claim of customer {customer} out of plan {plan.id}?"
    line.confirm(question, plans.heading(plan), "Take it out", plan.digest)
    return workspace.drop(plan.id, [customer], by=line.by, reason=reason)


def _withdraw(workspace: Workspace, plan: Plan, line: Line, reason: str) -> Plan:
    wanted = line.options["--withdraw"]
    made = {decision.conflict: decision for decision in plan.decisions}
    if wanted not in made:
        known = listed(made) or "none"
        raise RehearsalError("unknown_decision", f"Plan {plan.id} has no such decision. Made: {known}.")
    question = f"Withdraw the answer {made[wanted].choice} to {wanted}, which {made[wanted].by} gave?"
    line.confirm(question, plans.heading(plan), "Withdraw it", plan.digest)
    return workspace.withdraw(plan.id, [wanted], by=line.by, reason=reason)
