"""Which triggers some writes set off, directly or through one another."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rehearsal.shop.refusals import Reach
from rehearsal.shop.schema import Effect, Event


class Write(NamedTuple):
    table: str
    event: Event
    column: str | None = None
    """For an update, one column that it writes. None stands for any."""


def possible(reach: Reach) -> set[Write]:
    """Every write that some merge, or its undo, could make."""
    writes = {Write(table, event) for table in reach.whole for event in reach.events(table)}
    return writes | {Write(table, "update", name) for table, names in reach.columns.items() for name in names}


def fired(effects: Sequence[Effect], writes: Iterable[Write], anyway: Sequence[Effect] = ()) -> list[Effect]:
    """The effects of the triggers that these writes could fire, with `anyway`. Each condition is taken to hold."""
    made = set(writes)
    while True:
        found = [
            effect
            for effect in effects
            if effect in anyway or any(_sets_off(write, effect) for write in made)
        ]
        more = {Write(log, "insert") for effect in found for log in effect.appends}
        more |= {Write(effect.table, "update", name) for effect in found for name in effect.sets}
        if more <= made:
            return found
        made |= more


def _sets_off(write: Write, effect: Effect) -> bool:
    if write.table != effect.table or write.event not in effect.events:
        return False
    return write.column is None or not effect.columns or write.column in effect.columns
