"""Deciding. Each decision, and each refresh, makes a new plan and keeps the old one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from urllib.parse import unquote

from rehearsal.actor import Actor
from rehearsal.errors import NextStep, RehearsalError, listed
from rehearsal.ledger import audit, tables
from rehearsal.models import Conflict, Decision, Finding, Key, Plan
from rehearsal.plans import propose, store, undo, views
from rehearsal.plans.body import PlanBody
from rehearsal.plans.store import PlanRow
from rehearsal.proposal import checked_reason
from rehearsal.registry import connect, pairs
from rehearsal.registry.context import Context, SourceConfig, connected
from rehearsal.rules.conflicts import Question, conflict_id, in_order, pair_id
from rehearsal.rules.details import Person
from rehearsal.shop import vocabulary
from rehearsal.shop.mapping import Customers, ShopMapping


def answer(
    context: Context, actor: Actor, plan: str, answers: Mapping[str, str], reason: str, *, save: bool
) -> Plan:
    entry, body = _revisable(context, plan)
    reason = checked_reason(reason)
    if not isinstance(answers, Mapping) or not answers:
        raise RehearsalError("invalid_answer", 'Give at least one answer, such as {"3:4": "different"}.')
    asked = {question.conflict.id: question for question in body.questions}
    decisions: dict[str, Decision] = {}
    remember = ShopMapping()
    for id, choice in answers.items():
        conflict, evidence = asked.get(id) or _pair(entry, body, asked, id)
        if choice not in conflict.choices or conflict.id in decisions:
            raise RehearsalError(
                "invalid_answer",
                f"Answer the conflict {conflict.id} once, with one of: {listed(conflict.choices)}.",
            )
        excludes: Sequence[Key] = ()
        if choice in ("different", "reject") and conflict.merge is not None:
            excludes = [key for key in conflict.customers if key != conflict.merge]
            excludes = excludes or body.merge_of(conflict.merge).remove
        saving = conflict.kind == "reference" or (save and conflict.kind in ("value", "collision"))
        if saving:
            remember = _remember(remember, body, conflict, choice)
        decisions[conflict.id] = _decision(
            actor, reason, conflict.id, conflict.kind, choice, conflict.customers, excludes
        ).model_copy(update={"evidence": "" if excludes or saving else evidence})
    if save and remember == ShopMapping():
        raise RehearsalError(
            "invalid_answer", "Only `value` and `collision` answers can be saved. Answer without saving."
        )
    return _revise(context, actor, entry, body, list(decisions.values()), remember)


def matching(
    context: Context, plan: str, choice: str, kind: str | None, table: str | None, column: str | None
) -> dict[str, str]:
    entry, body = _revisable(context, plan)
    found = [conflict for conflict in body.conflicts if conflict.matches(kind, table, column)]
    bulk = [conflict for conflict in found if conflict.in_bulk]
    if answers := {conflict.id: choice for conflict in bulk if choice in conflict.choices}:
        return answers
    cause = "No matching open conflict takes that answer in bulk."
    if bulk:
        choices = dict.fromkeys(choice for conflict in bulk for choice in conflict.choices)
        raise RehearsalError("invalid_answer", f"{cause} Their choices are {listed(choices)}.")
    if found:
        raise RehearsalError("invalid_answer", f"{cause} Answer each `access` conflict by its id.")
    raise RehearsalError("invalid_answer", cause, NextStep("review", plan=entry.id))


def unsettled(context: Context, plan: str) -> list[Key]:
    entry, body = _revisable(context, plan)
    keys = [key for check in body.checks for key in check.merges]
    keys += [key for c in body.conflicts for key in (c.customers if c.merge is None else (c.merge,))]
    if not keys:
        raise RehearsalError("nothing_to_drop", f"No merge of plan {entry.id} is undecided or blocks it.")
    return keys


def drop(context: Context, actor: Actor, plan: str, customers: Sequence[Key], reason: str) -> Plan:
    entry, body = _revisable(context, plan)
    reason = checked_reason(reason)
    decisions = [
        _decision(
            actor,
            reason,
            conflict_id("drop", "merge", merge.keep),
            "drop",
            "drop",
            merge.customers,
            merge.remove,
        )
        for merge in dict.fromkeys(map(body.merge_of, customers))
    ]
    if not decisions:
        raise RehearsalError("nothing_to_drop", "Name a customer of each merge to drop.")
    return _revise(context, actor, entry, body, decisions, ShopMapping())


def refresh(context: Context, actor: Actor, plan: str) -> Plan:
    return _revise(context, actor, *_revisable(context, plan), [], ShopMapping())


def _revise(
    context: Context, actor: Actor, entry: PlanRow, body: PlanBody, new: list[Decision], remember: ShopMapping
) -> Plan:
    before = store.source(context, entry)
    source = replace(before, saved=before.saved.overlaid_with(remember))
    decisions = list({decision.conflict: decision for decision in (*body.decisions, *new)}.values())
    marked = [
        pairs.Remembered(Person(a, body.marks[a]), Person(b, body.marks[b]))
        for a, b in (decision.customers for decision in new if decision.choice == "different")
    ]
    if body.reverses:
        made = undo.again(context, source, body.reverses, body.proposal, decisions)
    else:
        notes = _lost_rules(context, source, body, deciding=bool(new))
        made = propose.again(context, source, body.proposal, decisions, marked, notes)
    with context.ledger.write() as connection:
        _refuse_closed(store.entry(connection, entry.id))
        if before not in connected(connection):
            raise RehearsalError("source_reconfigured", f"{before.name} was configured meanwhile. Try again.")
        if new:
            connect.save_answers(connection, source)
            pairs.add(connection, actor, source, marked, new[0].reason)
            audit.record(
                connection, "decided", actor, **entry.about, reason=new[0].reason,
                customers=dict.fromkeys(key for decision in new for key in decision.customers),
                answers={decision.conflict: decision.choice for decision in new}, saved=source != before,
            )  # fmt: skip
        added = store.add(context, connection, actor, source, *made, entry)
    return views.view(context, added, made.body)


def _lost_rules(context: Context, source: SourceConfig, body: PlanBody, *, deciding: bool) -> list[Finding]:
    """Answering one conflict must not shed, in passing, a rule that only the proposing program had."""
    rules = context.ruleset(source)
    lost = [
        stamp
        for stamp in body.setup["rules"]
        if stamp.split("@")[0] not in {rule.name for rule in rules.rules}
    ]
    if not lost or rules.faults:
        return []
    if deciding:
        raise RehearsalError(
            "rules_missing",
            f"The plan was rehearsed with {listed(lost)}, not enabled here.",
            NextStep("refresh_without_rule"),
        )
    return [Finding(message=f"Rehearsed without {listed(lost)}, which the earlier plan had.")]


def _revisable(context: Context, plan: str) -> tuple[PlanRow, PlanBody]:
    entry, body = store.load(context, plan)
    _refuse_closed(entry)
    return entry, body


def _refuse_closed(entry: PlanRow) -> None:
    if entry.state in tables.WRITTEN:
        cause = f"Plan {entry.id} is {entry.state}, so it cannot be revised."
        if entry.state in tables.UNSETTLED:
            raise RehearsalError("plan_closed", cause, NextStep("recover"))
        raise RehearsalError("plan_closed", f"{cause} Undo it, or propose a new one.")
    if entry.successor:
        raise RehearsalError(
            "superseded", f"Plan {entry.id} is superseded. Go on with plan {entry.successor}."
        )


def _pair(entry: PlanRow, body: PlanBody, asked: Mapping[str, Question], id: object) -> Question:
    """Any two customers of a merge can be told apart, whether or not a rule has asked."""
    typed = [unquote(part) for part in str(id).split(":")]
    members = (
        {str(key): (key, merge.keep) for merge in body.merges for key in merge.customers}
        if body.kind == "merge"
        else {}
    )
    if len(typed) != 2 or len({*typed} & members.keys()) != 2 or members[typed[0]][1] != members[typed[1]][1]:
        known = (
            f"Its open ones are {listed(c.id for c in body.conflicts)}."
            if body.conflicts
            else "It has no open one."
        )
        raise RehearsalError("unknown_conflict", f"Plan {entry.id} has no conflict {str(id)[:80]!r}. {known}")
    (a, keep), (b, _) = members[typed[0]], members[typed[1]]
    unasked = Conflict(
        id=pair_id(a, b), kind="identity", choices=("same", "different"), message="", merge=keep,
        customers=tuple(in_order((a, b))), table="", columns=(), sides=(), effects={},
    )  # fmt: skip
    return asked.get(unasked.id) or Question(unasked, "")


def _decision(
    actor: Actor,
    reason: str,
    id: str,
    kind: str,
    choice: str,
    customers: Sequence[Key],
    excludes: Sequence[Key],
) -> Decision:
    return Decision(
        conflict=id, kind=kind, choice=choice, customers=tuple(customers), by=actor.name or actor.account,
        reason=reason, face=actor.face, terminal=actor.terminal, evidence="", excludes=tuple(excludes),
    )  # fmt: skip


def _remember(saved: ShopMapping, body: PlanBody, conflict: Conflict, choice: str) -> ShopMapping:
    if conflict.kind == "value":
        columns = conflict.columns
        ruled = [
            name for name in columns if choice != "sum" or len(columns) == 1 or vocabulary.is_additive(name)
        ]
        together = Customers(together=(columns,) if len(columns) > 1 else ())
        part = ShopMapping.model_validate({"customers": together, "fields": dict.fromkeys(ruled, choice)})
        clash = any(saved.fields.get(name, choice) != choice for name in ruled)
    else:
        reference = conflict.kind == "reference"
        link = body.links[conflict.id if reference else conflict.table]
        part = ShopMapping(
            references=(link.model_copy(update={"action" if reference else "collision": choice}),)
        )
        clash = any(o.subject == link.subject and o.collision not in (None, choice) for o in saved.references)
    if clash:
        raise RehearsalError(
            "invalid_answer", f"Two different answers for {conflict.table} cannot both be saved."
        )
    return saved.overlaid_with(part)
