"""Turning a person's answers into decisions. Each decision, and each refresh, makes a new plan."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote

from rehearsal import cells
from rehearsal.actor import Actor
from rehearsal.errors import NextStep, RehearsalError, listed
from rehearsal.models import Conflict, Decision, Key, Plan
from rehearsal.plans import propose, status, store
from rehearsal.plans.body import PlanBody
from rehearsal.plans.store import PlanRow
from rehearsal.proposal import checked_reason
from rehearsal.registry.context import Context
from rehearsal.rules.conflicts import ALWAYS_SAVED, Question, conflict_id, in_order, pair_id
from rehearsal.rules.fields import contradiction
from rehearsal.shop.mapping import ShopMapping


def answer(
    context: Context, actor: Actor, plan: str, answers: Mapping[str, str], reason: str, *, save: bool
) -> Plan:
    """Revise a plan with answers to its conflicts, by id. `save` also puts them in the source's mapping."""
    entry, body = _revisable(context, plan)
    reason = checked_reason(reason)
    if not isinstance(answers, Mapping) or not answers:
        raise RehearsalError("invalid_answer", 'Give at least one answer, such as {"3:4": "different"}.')
    asked = {question.conflict.id: question for question in body.questions}
    decisions: dict[str, Decision] = {}
    to_save = ShopMapping()
    for id, choice in answers.items():
        question = asked.get(id) or _pair_question(entry, body, asked, id)
        conflict = question.conflict
        if choice not in conflict.choices or conflict.id in decisions:
            raise RehearsalError(
                "invalid_answer",
                f"Answer the conflict {conflict.id} once, with one of: {listed(conflict.choices)}.",
            )
        excludes = _excluded_by(body, conflict, choice)
        about_the_shop = choice in ALWAYS_SAVED
        if about_the_shop or (save and conflict.kind in ("value", "collision")):
            to_save = _with_answer(to_save, _saved_as(entry, body, question, choice), conflict)
        decision = _decision(actor, reason, conflict.id, conflict.kind, choice, conflict.customers, excludes)
        # An answer that changes the merges, or what is known of the shop, ends its conflict, so there is no evidence
        # to compare. Any other keeps its evidence, and so outranks the policy that it saves.
        if not excludes and not about_the_shop:
            decision = decision.model_copy(update={"evidence": question.evidence})
        decisions[conflict.id] = decision
    if save and to_save == ShopMapping():
        raise RehearsalError(
            "invalid_answer", "Only `value` and `collision` answers can be saved. Answer without saving."
        )
    _refuse_contradictions(body, decisions)
    return propose.revise(context, actor, entry, body, list(decisions.values()), to_save)


def matching(
    context: Context, plan: str, choice: str, kind: str | None, table: str | None, column: str | None
) -> dict[str, str]:
    """This one answer for each open conflict that matches, offers it, and may be answered in bulk."""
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
    """A customer of each merge that is undecided or blocks the plan."""
    entry, body = _revisable(context, plan)
    keys = [key for check in body.checks for key in check.merges]
    for conflict in body.conflicts:
        keys += body.merges_in(conflict)
    if not keys:
        raise RehearsalError("nothing_to_drop", f"No merge of plan {entry.id} is undecided or blocks it.")
    return keys


def drop(context: Context, actor: Actor, plan: str, customers: Sequence[Key], reason: str) -> Plan:
    """Revise a plan without the merges that these customers are in."""
    entry, body = _revisable(context, plan)
    reason = checked_reason(reason)
    decisions = []
    for merge in dict.fromkeys(map(body.merge_of, customers)):
        id = conflict_id("drop", "merge", merge.keep)
        decisions.append(
            _decision(actor, reason, id, "drop", "drop", merge.customers, merge.remove or merge.customers)
        )
    if not decisions:
        raise RehearsalError("nothing_to_drop", "Name a customer of each merge to drop.")
    return propose.revise(context, actor, entry, body, decisions, ShopMapping())


def refresh(context: Context, actor: Actor, plan: str) -> Plan:
    """Revise a plan with no new decision."""
    entry, body = _revisable(context, plan)
    return propose.revise(context, actor, entry, body, [], ShopMapping())


def _revisable(context: Context, plan: str) -> tuple[PlanRow, PlanBody]:
    entry, body = store.load(context, plan)
    status.require_revisable(entry)
    return entry, body


def _excluded_by(body: PlanBody, conflict: Conflict, choice: str) -> Sequence[Key]:
    """The customers that an answer takes out of their merge."""
    if choice not in ("different", "reject") or conflict.merge is None:
        return ()
    named = [key for key in conflict.customers if key != conflict.merge]
    return named or body.merge_of(conflict.merge).remove or [conflict.merge]


def _pair_question(entry: PlanRow, body: PlanBody, asked: Mapping[str, Question], id: object) -> Question:
    """The identity question for an id such as `3:4`. Any two customers of a merge have one, asked or not."""
    typed = [unquote(part) for part in str(id).split(":")]
    if body.kind == "merge" and len(typed) == 2 and typed[0] != typed[1]:
        with suppress(RehearsalError):
            merge = body.merge_of(typed[0])
            pair = in_order(key for key in merge.customers if str(key) in typed)
            if len(pair) == 2:
                unasked = Conflict(
                    id=pair_id(*pair), kind="identity", choices=("same", "different"), message="",
                    merge=merge.keep, customers=tuple(pair), table="", columns=(), sides=(), effects={},
                )  # fmt: skip
                return asked.get(unasked.id) or Question(unasked, "")
    open_ids = [conflict.id for conflict in body.conflicts]
    known = f"Its open ones are {listed(open_ids)}." if open_ids else "It has no open one."
    raise RehearsalError("unknown_conflict", f"Plan {entry.id} has no conflict {str(id)[:80]!r}. {known}")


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


def _refuse_contradictions(body: PlanBody, new: Mapping[str, Decision]) -> None:
    """Refuse a `take` that another answer contradicts, by taking another value for the same column of the merge."""
    decisions = {decision.conflict: decision for decision in body.decisions} | dict(new)
    takes: dict[object, list[Conflict]] = defaultdict(list)
    for question in body.questions:
        conflict, decision = question.conflict, decisions.get(question.conflict.id)
        if conflict.kind == "value" and decision and decision.choice == "take":
            takes[conflict.merge, conflict.columns].append(conflict)
    for first, *others in takes.values():
        taken = first.sides[1].values
        differ = cells.MASK in taken.values() or any(other.sides[1].values != taken for other in others)
        if others and differ and any(conflict.id in new for conflict in (first, *others)):
            donors = [conflict.customers[1] for conflict in (first, *others)]
            raise RehearsalError("invalid_answer", contradiction(first.columns, donors))


def _saved_as(entry: PlanRow, body: PlanBody, question: Question, choice: str) -> ShopMapping:
    """The entry of a mapping that would give this answer from now on."""
    conflict = question.conflict
    if question.saves is not None:
        if choice not in question.saves:
            raise RehearsalError(
                "invalid_answer", f"`{choice}` cannot be saved for {conflict.id}. Answer without saving."
            )
        return question.saves[choice]
    if conflict.kind == "reference":
        return ShopMapping(
            references=(body.reference_rules[conflict.id].model_copy(update={"action": choice}),)
        )
    # The rest serves plans of format 1, whose questions do not say how they are saved.
    if conflict.kind == "collision":
        return ShopMapping(references=(body.reference_rules[conflict.table].saying(collision=choice),))
    if len(conflict.columns) == 1:
        return ShopMapping.parse({"fields": {conflict.columns[0]: choice}})
    raise RehearsalError(
        "invalid_answer", "An earlier release made this plan.", NextStep("refresh", plan=entry.id)
    )


def _with_answer(saved: ShopMapping, part: ShopMapping, conflict: Conflict) -> ShopMapping:
    """`saved` with one more answer, which must not contradict those in it."""
    both = saved.overlaid_with(part)
    if both.overlaid_with(saved) != both:
        raise RehearsalError(
            "invalid_answer", f"Two different answers for {conflict.table} cannot both be saved."
        )
    return both
