"""A line for each merge of a plan, by which a reviewer finds it, and a line for each decision."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from rehearsal import normalize
from rehearsal.drafting.draft import PlannedMerge
from rehearsal.models import Decision, Key, Model, Value
from rehearsal.plans.review.cards import Cards
from rehearsal.plans.review.fields import is_about_the_row
from rehearsal.plans.review.outcomes import Outcomes
from rehearsal.rules import picks

_PHONE = re.compile(r"[+(]*\d[\d\s()./+-]{5,}")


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
    """The merges with a member or a claimed order of this key, a member with this phone, or one with every word.

    No secret is searched.
    """
    text, words = text.strip(), normalize.text(text).split()
    phones = plan.body.mapping.customers.columns("phone")

    def matches(merge: PlannedMerge) -> bool:
        if text.removeprefix("#").strip() in map(str, (*merge.customers, *merge.claimed)):
            return True
        if text.startswith("#") or not words:
            return False
        members = plan.members(merge)
        rows = [plan.masker.masked(row) for row in members.rows.values()] if members else []
        # Details in other tables are known where a conflict shows them.
        asked = (question.conflict for question in plan.questions[merge.keep])
        rows += [dict(side.values) for one in asked if one.kind == "identity" for side in one.sides]
        if _PHONE.fullmatch(text) and any(_has_phone(row.get(name), text) for row in rows for name in phones):
            return True
        texts = [normalize.text(merge.label), *(_searchable(plan, row) for row in rows)]
        return any(all(word in one for word in words) for one in texts)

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


def _searchable(plan: Outcomes, row: Mapping[str, Any]) -> str:
    hidden = {*plan.masker.secret, plan.body.mapping.customers.key}
    return " ".join(normalize.text(value) for name, value in row.items() if name not in hidden)


def _has_phone(stored: object, typed: str) -> bool:
    return normalize.same_phone(stored, typed) or normalize.phone(typed) in normalize.phone(stored)
