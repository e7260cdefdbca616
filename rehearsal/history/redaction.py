"""Taking one person out of a plan's body."""

from collections.abc import Iterable
from dataclasses import replace

from rehearsal import cells
from rehearsal.history.subject import Subject
from rehearsal.models import Key
from rehearsal.plans.body import PlanBody

ERASED = "(erased)"


def redacted(subject: Subject, body: PlanBody) -> PlanBody:
    """Return the plan without the merges that hold a row of the subject's, and without reasons that name them."""
    hit = {merge.keep for merge in body.merges if subject.among(merge.customers)}
    # A claimed order that has their email holds their details, whoever got it.
    asked = (question.conflict for question in body.questions if question.conflict.kind == "claim")
    hit.update(one.merge for one in asked if one.merge is not None and subject.among(one.customers))
    owners = {
        name: [shape.names.index(column) for column in shape.owners]
        for name, shape in body.stored_tables.items()
    }
    for change in body.writes:
        rows = filter(None, (change.before, change.after))
        if subject.among(cells.as_key(row[n]) for row in rows for n in owners[change.table]):
            hit.update(change.merges)
    # A change goes if any of its merges does, and the others cannot be undone without it.
    shared = {change.merges for change in body.writes if len(change.merges) > 1}
    while more := {keep for merges in shared if not hit.isdisjoint(merges) for keep in merges} - hit:
        hit |= more
    gone = {key for merge in body.merges if merge.keep in hit for key in merge.customers}
    gone.update(key for key in body.detail_hashes if subject.among([key]))

    def reason(text: str | None, keys: Iterable[Key]) -> str | None:
        return ERASED if text and (not gone.isdisjoint(keys) or subject.mentions.found_in(text)) else text

    cleaned = replace(
        body,
        proposal=[m.model_copy(update={"reason": reason(m.reason, m.customers)}) for m in body.proposal],
        claims=[c.model_copy(update={"reason": reason(c.reason, [c.customer])}) for c in body.claims],
        decisions=[d.model_copy(update={"reason": reason(d.reason, d.customers)}) for d in body.decisions],
        merges=[
            m._replace(
                label="",
                reason=reason(m.reason, m.customers),
                orders=(),
                references=None,
                detail_hashes="",
                erased=True,
            )
            if m.keep in hit
            else m._replace(reason=reason(m.reason, ()))
            for m in body.merges
        ],
    )
    if not gone and not any(subject.among(question.conflict.customers) for question in body.questions):
        return cleaned
    return replace(
        cleaned,
        detail_hashes={key: "" if key in gone else marks for key, marks in body.detail_hashes.items()},
        questions=[],
        watches=[],
        notes=[note for note in body.notes if note.merge not in hit],
        takes=[take for take in body.takes if take.merge not in hit],
        writes=[change for change in body.writes if hit.isdisjoint(change.merges)],
        dangling=[
            item
            for item in body.dangling
            if not any(subject.mentions.found_in(str(cell)) for cell in item.value)
        ],
    )
