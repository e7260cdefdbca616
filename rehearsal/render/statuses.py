"""What each status of a plan means and what to do next, as every face says it."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from rehearsal.models import Plan, Status
from rehearsal.next_steps import quote
from rehearsal.render.text import operand
from rehearsal.wording import counted


def _always(_: Plan) -> bool:
    return True


class Hint(NamedTuple):
    """A line of a text report, usually with a command to type."""

    purpose: str
    command: str = ""
    """The command's words. PLAN stands for the plan's id."""
    when: Callable[[Plan], bool] = _always
    more_words: Callable[[Plan, str], Sequence[object]] | None = None
    """Returns the rest of the command, given the plan and the reader's prefix."""
    terminal_only: bool = False

    def words(self, plan_id: str) -> list[object]:
        return [plan_id if word == "PLAN" else word for word in self.command.split()]


class Button(NamedTuple):
    """A button of the review app. `action` names its handler in `views/plan/verdict.js`."""

    action: Literal[
        "approve", "apply", "set_aside", "refresh", "settle", "undo", "open_successor", "open_duplicates"
    ]
    label: str
    primary: bool = False
    when: Callable[[Plan], bool] = _always


class Guidance(NamedTuple):
    """One status in each face's words."""

    colour: str
    meaning: str
    """For text reports, which end with the `hints`."""
    hints: tuple[Hint, ...]
    for_model: str
    """For a tool's result. A name in braces stands for that command on this plan."""
    title: str
    """For the review app, which shows the `explanation` and the `buttons` under it."""
    explanation: str
    buttons: tuple[Button, ...]


def _has_several_merges(plan: Plan) -> bool:
    return plan.merges + plan.claims > 1


def _has_successor(plan: Plan) -> bool:
    return plan.successor is not None


def _has_sound_merges(plan: Plan) -> bool:
    """Whether the failed checks blame some of the plan's merges, but not all."""
    at_fault = {merge for check in plan.checks for merge in check.merges}
    return 0 < len(at_fault) < plan.merges + plan.claims


def _bulk_filter(plan: Plan) -> tuple[str, ...]:
    """Return the options that select the commonest question, or none if no question is asked twice."""
    questions = Counter(
        (item.kind, item.table, item.columns, item.choices) for item in plan.conflicts if item.in_bulk
    )
    if max(questions.values(), default=0) < 2:
        return ()
    (kind, table, columns, _), _ = questions.most_common(1)[0]
    if kind == "value" and columns:
        return ("--kind", kind, "--column", columns[0])
    return ("--kind", kind, "--table", table)


def _answer_in_bulk(plan: Plan, prefix: str) -> tuple[object, ...]:
    # The choice is left blank: no hint answers a question for the reader.
    option = "--all" if prefix.startswith("/") else "--choice"
    return (*_bulk_filter(plan), option, "CHOICE")


_SET_ASIDE = Button("set_aside", "Set unsettled {unit}s aside", when=_has_several_merges)

BY_STATUS: dict[Status, Guidance] = {
    "ready": Guidance(
        colour="green",
        meaning="Every check passed and no conflict is open. Nothing has been written yet.",
        hints=(Hint("Apply it", "apply PLAN"),),
        for_model="Nothing is written yet. The user runs {review}, then {apply}.",
        title="Ready to apply",
        explanation="Every check passed and nothing is left to decide. This plan has written nothing yet.",
        buttons=(Button("apply", "Apply…", primary=True),),
    ),
    "needs_review": Guidance(
        colour="yellow",
        meaning="A person has to decide the open conflicts. Nothing has been written.",
        hints=(
            Hint(
                "Decide",
                "resolve PLAN",
                more_words=lambda plan, _: operand(plan.conflicts[0].id),
                when=lambda plan: len(plan.conflicts) == 1,
            ),
            Hint("Decide merge by merge", "resolve PLAN", when=lambda plan: len(plan.conflicts) != 1),
            Hint(
                "Or in bulk",
                "resolve PLAN",
                more_words=_answer_in_bulk,
                when=lambda plan: bool(_bulk_filter(plan)),
            ),
            Hint(
                "Or leave the undecided merges out",
                "resolve PLAN --set-aside",
                when=lambda plan: len(plan.conflicts) != 1 and _has_several_merges(plan),
            ),
        ),
        for_model="Explain each conflict. Only the user can decide them, with {resolve}.",
        title="{open_items_need} your review",
        explanation="Recording your choices makes a new plan, rehearsed again. This plan has written nothing.",
        buttons=(_SET_ASIDE,),
    ),
    "blocked": Guidance(
        colour="red",
        meaning="A check failed or a rule forbids a merge, so this plan cannot be applied.",
        hints=(
            Hint("Correct the proposal and propose it again."),
            Hint("Or leave the merges at fault out", "resolve PLAN --set-aside", when=_has_sound_merges),
        ),
        for_model="Read the failed checks and propose again. The user can look with {review}.",
        title="Blocked: {failed_checks} failed",
        explanation="This plan cannot be applied. It ran on a copy, and has written nothing.",
        buttons=(_SET_ASIDE, Button("refresh", "Rehearse again")),
    ),
    "empty": Guidance(
        colour="yellow",
        meaning="The decisions left nothing to apply.",
        hints=(),
        for_model="The user's decisions left nothing to apply; {review} shows them.",
        title="Nothing left to apply",
        explanation="The decisions took every {unit} out of this plan.",
        buttons=(Button("open_duplicates", "Back to duplicates"),),
    ),
    "superseded": Guidance(
        colour="dim",
        meaning="A newer plan has taken the place of this one.",
        hints=(
            Hint(
                "The newer plan", "review", more_words=lambda plan, _: [plan.successor], when=_has_successor
            ),
        ),
        for_model="Read plan {successor} instead. The user runs {review_successor}.",
        title="Replaced by a newer plan",
        explanation="This one is kept for the record.",
        buttons=(Button("open_successor", "Open the newer plan", primary=True, when=_has_successor),),
    ),
    "discarded": Guidance(
        colour="dim",
        meaning="A person discarded it. It wrote nothing, and is kept for the record.",
        hints=(),
        for_model="The user discarded it; {review} shows it. Do not propose it again unless they ask.",
        title="Discarded",
        explanation="It wrote nothing, and is kept for the record. Its history says who discarded it, and why.",
        buttons=(Button("open_duplicates", "Back to duplicates"),),
    ),
    "stale": Guidance(
        colour="red",
        meaning="Something that it relied on has changed since the rehearsal, so it cannot be applied.",
        hints=(Hint("Rehearse it again, keeping the decisions that still hold", "refresh PLAN"),),
        for_model="The shop changed after the rehearsal. The user runs {refresh}.",
        title="Out of date",
        explanation="Something it relied on has changed. Rehearsing again keeps each decision that still holds.",
        buttons=(Button("refresh", "Rehearse again", primary=True),),
    ),
    "applying": Guidance(
        colour="yellow",
        meaning="It is being applied, or its application was interrupted.",
        hints=(Hint("If it was interrupted", "recover"),),
        for_model="If it stays like this it was interrupted, and the user runs {recover}.",
        title="Being applied",
        explanation="If it was interrupted, Recover, at the top of the page, finds out from the database what "
        "happened.",
        buttons=(),
    ),
    "applied": Guidance(
        colour="green",
        meaning="The source holds these changes.",
        hints=(Hint("To reverse it", "undo PLAN", when=lambda plan: not plan.erased),),
        for_model="It is applied. The user can read the receipt with {review}.",
        title="Applied",
        explanation="This is the receipt. An undo is rehearsed and approved like any other plan.",
        buttons=(Button("undo", "Rehearse an undo", when=lambda plan: not plan.erased),),
    ),
    "undone": Guidance(
        colour="dim",
        meaning="All of it has been undone.",
        hints=(),
        for_model="It was undone; {review} shows the user by which plan.",
        title="Undone",
        explanation="This plan was applied, and all its {unit}s have since been reversed.",
        buttons=(),
    ),
    "uncertain": Guidance(
        colour="red",
        meaning="After an interruption, the source matches neither the state before nor after.",
        hints=(
            Hint("Look at those rows in the source, then record what you find."),
            Hint("If the plan did commit", "recover --settle PLAN --outcome applied", terminal_only=True),
            Hint("If it did not", "recover --settle PLAN --outcome not-applied", terminal_only=True),
        ),
        for_model="Propose nothing more for this shop until the user has run {recover}.",
        title="The outcome is uncertain",
        explanation="After an interruption, these rows match neither the state before the plan nor the state "
        "after it.",
        buttons=(Button("settle", "Settle…", primary=True),),
    ),
}

_FOR_UNDO_PLANS: dict[Status, Guidance] = BY_STATUS | {
    "blocked": BY_STATUS["blocked"]._replace(
        hints=(Hint("Put right what the checks name, then", "refresh PLAN"),)
    ),
    "applied": BY_STATUS["applied"]._replace(
        hints=(),
        title="Undo applied",
        explanation="The rows are back, and the result matched the rehearsal.",
        buttons=(),
    ),
}
_PARTLY_UNDONE = BY_STATUS["applied"]._replace(
    meaning="The source holds these changes, except for the merges that have since been undone.",
    title="Applied, and partly undone",
    explanation="Some of its {unit}s have since been undone. The receipt is of the whole plan.",
)
_APPROVALS_MISSING = BY_STATUS["ready"]._replace(
    meaning="Every check passed and no conflict is open. It waits for approvals, and nothing has been written.",
    hints=(Hint("Approve it", "approve PLAN"),),
    for_model="Nothing is written yet. Several people must approve it, each as themselves and, on a shared ledger, "
    "under their own role: each runs {review}, then {approve}, and the last runs {apply}.",
    title="Needs {missing_approvals}",
    explanation="Every check passed. Different people must approve this same digest before it can be applied.",
    buttons=(Button("approve", "Approve…", primary=True),),
)
_LAST_APPROVAL_MISSING = _APPROVALS_MISSING._replace(
    hints=(Hint("Someone who has not approved it can approve and apply it", "apply PLAN"),),
    buttons=(Button("apply", "Approve and apply…", primary=True), Button("approve", "Only approve…")),
)


def missing_approvals(plan: Plan) -> int:
    """Return how many more people must approve a plan. Where one is enough, whoever applies it is that one."""
    return max(0, plan.approvals_needed - len(plan.approvals)) if plan.approvals_needed > 1 else 0


def guidance(plan: Plan) -> Guidance:
    """Return the table's entry for a plan."""
    if plan.status == "ready" and (missing := missing_approvals(plan)):
        return _LAST_APPROVAL_MISSING if missing == 1 else _APPROVALS_MISSING
    if plan.kind == "undo":
        return _FOR_UNDO_PLANS[plan.status]
    if plan.status == "applied" and plan.undos:
        return _PARTLY_UNDONE
    return BY_STATUS[plan.status]


def for_model(plan: Plan, prefix: str) -> str:
    """Return what a model should do next, with the user's commands starting with `prefix`."""
    commands = {
        verb: quote(prefix, f"{verb} {plan.id}")
        for verb in ("review", "resolve", "refresh", "approve", "apply")
    }
    return guidance(plan).for_model.format(
        **commands,
        recover=quote(prefix, "recover"),
        successor=plan.successor,
        review_successor=quote(prefix, f"review {plan.successor}"),
    )


def _unit(plan: Plan) -> str:
    """Return what a plan consists of."""
    return "claim" if plan.claims and not plan.merges else "merge"


def _open_items_need(plan: Plan) -> str:
    """Return the subject and verb for the merges with an open conflict, and the conflicts that are in no merge."""
    merges = len({conflict.merge for conflict in plan.conflicts} - {None})
    others = sum(conflict.merge is None for conflict in plan.conflicts)
    parts = [
        counted(number, noun) for number, noun in ((merges, _unit(plan)), (others, "question")) if number
    ]
    return f"{' and '.join(parts)} {'needs' if merges + others == 1 else 'need'}"


def for_app(plan: Plan) -> dict[str, object]:
    """Return the title, the explanation and the buttons that head a plan's page, ready for JSON."""
    entry = guidance(plan)
    title = entry.title.format(
        open_items_need=_open_items_need(plan),
        failed_checks=counted(sum(not check.passed for check in plan.checks), "check"),
        missing_approvals=counted(missing_approvals(plan), "more approval" if plan.approvals else "approval"),
    )
    buttons = [
        {"action": button.action, "label": button.label.format(unit=_unit(plan)), "primary": button.primary}
        for button in entry.buttons
        if button.when(plan)
    ]
    return {"title": title, "explanation": entry.explanation.format(unit=_unit(plan)), "buttons": buttons}
