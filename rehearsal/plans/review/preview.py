"""What some answers would change, found by comparing a plan with the revision that they would make."""

from collections.abc import Collection, Iterator

from rehearsal.models import Key, Preview, Replaced
from rehearsal.plans.body import PlanBody
from rehearsal.plans.review.outcomes import Outcomes
from rehearsal.shop.mapping import ShopMapping

_SHOWN = 20


def compare(body: PlanBody, revised: PlanBody, answered: Collection[Key], saves: ShopMapping) -> Preview:
    """`answered` are the merges that the answers name. Any other that changes does so through the mapping."""
    old, new = Outcomes(body), Outcomes(revised)
    staying = {merge.keep for merge in revised.merges}
    values = [value for value in _differences(old, new) if value.merge in staying]
    changed = {value.merge for value in values}
    for merge in body.merges:
        if merge.keep not in staying or _rows(old, merge.keep) != _rows(new, merge.keep):
            changed.add(merge.keep)
    values.sort(key=lambda value: value.merge in answered)
    return Preview(
        conflicts_settled=len(old.open - new.open),
        conflicts_raised=len(new.open - old.open),
        merges_changed=len(changed),
        unasked=sum(keep not in answered for keep in changed),
        left_out=len(set(body.customers) - set(revised.customers)),
        values_changed=len(values),
        values=tuple(values[:_SHOWN]),
        tables=tuple(table for table in revised.tables if table not in body.tables),
        blocks=all(c.passed for c in body.checks) and not all(c.passed for c in revised.checks),
        saves=saves.toml(),
    )


def _differences(old: Outcomes, new: Outcomes) -> Iterator[Replaced]:
    """The kept customers' values that the two plans end with differently."""
    was, will = ({(one.merge, one.column): one for one in plan.replaced()} for plan in (old, new))
    for place, one in (was | will).items():
        before, after = (plan[place].after if place in plan else one.before for plan in (was, will))
        if before != after or (place in was) != (place in will):
            yield one.model_copy(update={"before": before, "after": after})


def _rows(plan: Outcomes, keep: Key) -> set[str]:
    """What a merge writes. Of a removed customer it is only that they go: a mark holds the time of the rehearsal."""
    return {
        repr((change.table, change.before, None if change.heir else change.after))
        for change in plan.writes[keep]
    }
