"""A line for each merge of a plan, by which a reviewer finds it, and a line for each decision."""

from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from rehearsal import normalize, terms
from rehearsal.drafting.draft import PlannedMerge
from rehearsal.models import Decision, Key, Model, Value
from rehearsal.plans.review.cards import Cards
from rehearsal.plans.review.fields import is_about_the_row
from rehearsal.plans.review.outcomes import Outcomes
from rehearsal.rules import picks
from rehearsal.rules.identity import side_label


class Entry(Model):
    merge: Key | None
    label: str
    remove: tuple[Key, ...]
    orders_moved: int
    open_conflicts: int
    blocked: bool
    evidence: str
    claimed: tuple[Key, ...] = ()


class Described(Model):
    """A decision, with what its ids stand for."""

    decision: Decision
    names: tuple[str, ...]
    """For each of its customers, their name if it is known."""
    subject: str
    """The columns, or the table, that it is about."""
    effect: str
    stays: tuple[Value, ...]
    goes: tuple[Value, ...]


def entries(cards: Cards) -> Iterator[Entry]:
    """First the conflicts that belong to no merge, if any is open, and then each merge."""
    plan = cards.plan
    blocked = {key for check in plan.body.checks for key in check.merges}

    def open_in(keep: Key | None) -> int:
        return sum(question.conflict.id in plan.open for question in plan.questions[keep])

    if general := open_in(None):
        yield Entry(
            merge=None, label="", remove=(), orders_moved=0, open_conflicts=general, blocked=False,
            evidence=cards.evidence(None),
        )  # fmt: skip
    for merge in plan.body.merges:
        yield Entry(
            merge=merge.keep, label=merge.label, remove=merge.remove, orders_moved=merge.orders_moved,
            open_conflicts=open_in(merge.keep), blocked=merge.keep in blocked, evidence=cards.evidence(merge),
            claimed=merge.claimed,
        )  # fmt: skip


def search(plan: Outcomes, text: str) -> list[Key]:
    """The merges with a member or a claimed order of this key, or a member whom every term fits."""
    text = terms.visible(text)
    wanted, phones = terms.split(text), plan.body.mapping.customers.columns("phone")

    def fits(key: Key, values: Mapping[str, object]) -> bool:
        details = terms.spellings(" ".join(map(normalize.plain, values.values())))
        numbers = [normalize.plain(values.get(name)) for name in phones]
        return all(
            term.fits(str(key), details) or (term.digits and any(map(term.dials, numbers))) for term in wanted
        )

    def matches(merge: PlannedMerge) -> bool:
        if text.removeprefix("#") in map(str, (*merge.customers, *merge.claimed)):
            return True
        return any(fits(key, values) for key, values in _known(plan, merge).items())

    return [merge.keep for merge in plan.body.merges if matches(merge)]


def describe(plan: Outcomes, decision: Decision, others: Mapping[Key, str]) -> Described:
    """`others` are the names of customers who are no longer in the plan."""
    merge = next((plan.merges[key] for key in decision.customers if key in plan.merges), None)
    members = plan.members(merge) if merge else None
    names = {key: plan.label(row) for key, row in members.rows.items()} if members else {}
    if merge and merge.label:
        names[merge.keep] = merge.label
    subject, effect = " ".join(map(unquote, decision.conflict.split(":")[1:])), ""
    stays: list[Value] = []
    goes: list[Value] = []
    if (columns := picks.columns_of(decision)) and members:
        subject = ", ".join(columns)
        stays = list(plan.masker.shown(members.result, columns).values())
        held = (value for row in members.rows.values() for value in plan.masker.shown(row, columns).values())
        goes = [value for value in dict.fromkeys(held) if value not in (*stays, None, "")]
    elif question := plan.asked.get(decision.conflict):
        conflict = question.conflict
        subject, effect = ", ".join(conflict.columns), conflict.effects.get(decision.choice, "")
        if conflict.kind not in ("identity", "claim") and conflict.table != plan.table:
            subject = f"{conflict.table} {subject}".strip()
        if decision.choice in ("keep", "take") and len(conflict.sides) == 2:
            ours, theirs = ([side.values.get(name) for name in conflict.columns] for side in conflict.sides)
            stays, goes = (ours, theirs) if decision.choice == "keep" else (theirs, ours)
            effect = "" if conflict.kind == "value" else effect
            if members and conflict.kind == "value" and is_about_the_row(plan, question):
                # Another answer may have taken a third customer's value.
                stays = list(plan.masker.shown(members.result, conflict.columns).values())
                goes = [value for value in dict.fromkeys((*ours, *theirs)) if value not in (*stays, None, "")]
    elif decision.excludes:
        subject = ""
    return Described(
        decision=decision,
        names=tuple(names.get(key) or others.get(key, "") for key in decision.customers),
        subject=subject,
        effect=effect,
        stays=tuple(stays),
        goes=tuple(goes),
    )


def _known(plan: Outcomes, merge: PlannedMerge) -> dict[Key, dict[str, object]]:
    """What the plan holds of each member, without secrets. Of other tables, that is what conflicts show."""
    known: dict[Key, dict[str, object]] = {key: {} for key in merge.customers}
    known[merge.keep][""] = merge.label
    hidden = {*plan.masker.secret, plan.body.mapping.customers.key}
    if members := plan.members(merge):
        for key, row in members.rows.items():
            known[key] |= {name: row[at] for name, at in plan.position.items() if name not in hidden}
    sides = {
        side.label: side.values
        for one in plan.questions[merge.keep]
        if one.conflict.kind == "identity"
        for side in one.conflict.sides
    }
    return {key: {**sides.get(side_label(key, merge.keep), {}), **values} for key, values in known.items()}
