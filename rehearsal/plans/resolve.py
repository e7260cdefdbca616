"""Turning a person's answers into decisions. Each decision, and each refresh, makes a new plan."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote

from rehearsal import cells
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.models import CardChoices, Conflict, Decision, Key, Plan, Preview
from rehearsal.plans import propose, rehearse, status, store, views
from rehearsal.plans.body import PlanBody
from rehearsal.plans.later_secrets import with_later_secrets
from rehearsal.plans.propose import Revision
from rehearsal.plans.review.cards import Cards
from rehearsal.plans.review.preview import compare
from rehearsal.plans.store import PlanRow
from rehearsal.proposal import checked_reason
from rehearsal.registry.context import Context
from rehearsal.rules import picks
from rehearsal.rules.conflicts import ALWAYS_SAVED, Question, conflict_id, in_order, pair_id
from rehearsal.rules.fields import contradiction
from rehearsal.runtime.actor import Actor
from rehearsal.shop.mapping import ShopMapping
from rehearsal.wording import listed


def answer(
    context: Context,
    actor: Actor,
    plan: str,
    answers: Mapping[str, str],
    reason: str,
    *,
    save: bool,
    cards: Sequence[CardChoices] = (),
) -> Plan:
    """Revise a plan with answers to its conflicts, by id, and with accepted cards.

    `save` also puts the answers in the source's mapping.
    """
    entry, body = _revisable(context, plan)
    revision = _revision(actor, entry, body, answers, cards, checked_reason(reason), save=save)
    _refuse_overruling(context, entry, body, revision.to_save)
    return propose.revise(context, actor, entry, body, revision)


def preview(
    context: Context, plan: str, answers: Mapping[str, str], cards: Sequence[CardChoices], *, save: bool
) -> Preview:
    """Rehearse what `answer` would, record nothing, and say how the plan would change."""
    entry, body = _revisable(context, plan)
    revision = _revision(context.actor(), entry, body, answers, cards, "", save=save)
    _refuse_overruling(context, entry, body, revision.to_save)
    made = propose.rehearse_revision(context, revision.source(store.source(context, entry)), body, revision)
    asked = {question.conflict.id: question.conflict for question in body.questions}
    answered = {
        key
        for decision in revision.new
        if decision.conflict not in asked or asked[decision.conflict].merge is not None
        for key in decision.customers
    }
    answered.update(merge.keep for merge in body.merges if not answered.isdisjoint(merge.remove))
    before, after = (with_later_secrets(context, entry, one) for one in (body, made.body))
    return compare(before, after, answered, revision.to_save)


def _revision(
    actor: Actor,
    entry: PlanRow,
    body: PlanBody,
    answers: Mapping[str, str],
    cards: Sequence[CardChoices],
    reason: str,
    *,
    save: bool,
) -> Revision:
    if not answers and not cards:
        raise RehearsalError("invalid_answer", 'Give at least one answer, such as {"3:4": "different"}.')
    deck = Cards(body)
    decided = [deck.decide(given) for given in cards]
    merges = {None if given.merge is None else body.merge_of(given.merge).keep for given in cards}
    if len(merges) < len(cards):
        raise RehearsalError("invalid_answer", "Give each merge's choices once.")
    on_cards = {id: choice for one in decided for id, choice in one.answers.items()}
    if clashing := [id for id, choice in answers.items() if on_cards.get(id, choice) != choice]:
        raise RehearsalError(
            "invalid_answer", f"{listed(clashing)} is answered otherwise on its merge's card."
        )
    decisions, to_save = _decisions(actor, entry, body, {**on_cards, **answers}, reason, save=save)
    for pick in (pick for one in decided for pick in one.picks):
        choice = "take" if len(pick.customers) > 1 else "keep"
        decision = _decision(actor, reason, pick.id, picks.KIND, choice, pick.customers, ())
        decisions.append(decision.model_copy(update={"evidence": pick.evidence}))
    overruled = [decision for one in decided for decision in one.overruled]
    return Revision(decisions, to_save, overruled, reason=reason)


def _decisions(
    actor: Actor, entry: PlanRow, body: PlanBody, answers: Mapping[str, str], reason: str, *, save: bool
) -> tuple[list[Decision], ShopMapping]:
    """The decision for each answer, and what they add to the mapping."""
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
    return list(decisions.values()), to_save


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
    return propose.revise(context, actor, entry, body, Revision(decisions, reason=reason))


def refresh(context: Context, actor: Actor, plan: str) -> Plan:
    """Revise a plan with no new decision, and rely on nothing that was measured before."""
    entry, body = _revisable(context, plan)
    rehearse.forget_survey(context, store.source(context, entry))
    return propose.revise(context, actor, entry, body, Revision())


def withdraw(context: Context, actor: Actor, plan: str, ids: Sequence[str], reason: str) -> Plan:
    """Revise a plan without these decisions, the pairs that they marked, or what they said about the shop."""
    entry, body = _revisable(context, plan)
    reason, made = checked_reason(reason), {decision.conflict: decision for decision in body.decisions}
    if not ids or any(id not in made for id in ids):
        unknown = listed(repr(id[:80]) for id in ids if id not in made) or "named"
        known = f"Its decisions are {listed(made)}." if made else "It has none."
        raise RehearsalError("unknown_decision", f"Plan {entry.id} has no decision {unknown}. {known}")
    withdrawn, to_forget = [made[id] for id in dict.fromkeys(ids)], ShopMapping()
    for decision in withdrawn:
        if decision.choice in ALWAYS_SAVED:
            to_forget = to_forget.overlaid_with(_saved_by(context, entry, decision))
    revision = Revision(withdrawn=withdrawn, to_forget=to_forget, reason=reason)
    return propose.revise(context, actor, entry, body, revision)


def discard(context: Context, actor: Actor, plan: str, reason: str) -> Plan:
    """Close a plan that was never applied."""
    entry, body = store.load(context, plan)
    with context.ledger.write() as connection:
        entry = status.mark_discarded(connection, actor, entry, body, checked_reason(reason))
    return views.view(context, entry, body)


def _saved_by(context: Context, entry: PlanRow, decision: Decision) -> ShopMapping:
    """What a decision about the shop put into the mapping. The revision that last asked its question knows."""
    with suppress(RehearsalError):
        while entry.parent:
            entry, body = store.load(context, entry.parent)
            for question in body.questions:
                if question.conflict.id == decision.conflict:
                    return _saved_as(entry, body, question, decision.choice)
    raise RehearsalError(
        "not_withdrawable",
        f"The answer to {decision.conflict} is saved in the mapping, and the plan that asked for it has been "
        "deleted. Correct the mapping instead.",
    )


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
        conflict=id, kind=kind, choice=choice, customers=tuple(customers), by=actor.shown,
        reason=reason, face=actor.face, terminal=actor.terminal, evidence="", excludes=tuple(excludes),
    )  # fmt: skip


def _refuse_contradictions(body: PlanBody, new: Mapping[str, Decision]) -> None:
    """Refuse a `take` that another answer contradicts, by taking another value for the same column of the merge."""
    decisions = {decision.conflict: decision for decision in body.decisions} | dict(new)
    takes: dict[object, list[Conflict]] = defaultdict(list)
    leaving = {key for decision in new.values() for key in decision.excludes}
    for question in body.questions:
        conflict, decision = question.conflict, decisions.get(question.conflict.id)
        stays = leaving.isdisjoint(conflict.customers)
        if conflict.kind == "value" and decision and decision.choice == "take" and stays:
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


def _refuse_overruling(context: Context, entry: PlanRow, body: PlanBody, to_save: ShopMapping) -> None:
    """Refuse to save an answer on a subject that the mapping has settled otherwise since the plan asked."""
    wanted = _entries(to_save)
    if not wanted:
        return
    chosen = store.source(context, entry).chosen
    if chosen.plain() == body.setup.mapping:
        return
    then, now = _entries(ShopMapping.parse(body.setup.mapping)), _entries(chosen)
    if any(now.get(subject, said) not in (said, then.get(subject)) for subject, said in wanted.items()):
        raise RehearsalError(
            "stale_plan",
            f"Since plan {entry.id} asked this, the mapping has been given another answer. Nothing was recorded.",
            NextStep("refresh_stale", plan=entry.id),
        )


def _entries(mapping: ShopMapping) -> dict[object, object]:
    """What a mapping says on each subject on which an answer can be saved."""
    found: dict[object, object] = {("field", name): policy for name, policy in mapping.fields.items()}
    found |= {("column", name): meaning for name, meaning in mapping.columns.items()}
    for rule in mapping.references:
        parts = rule.model_dump(include={"action", "collision", "unique"}, exclude_none=True)
        found |= {(rule.subject, rule.parent, part): said for part, said in parts.items()}
    return found


def _with_answer(saved: ShopMapping, part: ShopMapping, conflict: Conflict) -> ShopMapping:
    """`saved` with one more answer, which must not contradict those in it."""
    both = saved.overlaid_with(part)
    if both.overlaid_with(saved) != both:
        raise RehearsalError(
            "invalid_answer", f"Two different answers for {conflict.table} cannot both be saved."
        )
    return both
