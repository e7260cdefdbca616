"""Running changes on a copy, and finding the merges whose changes the database refuses."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from rehearsal.models import Key
from rehearsal.ops import bisect
from rehearsal.ops.changes import Change
from rehearsal.ops.execute import execute
from rehearsal.ops.operations import gather
from rehearsal.sources.base import Rejected, Session


class Refusal(NamedTuple):
    change: Change
    cause: str


def run(scratch: Session, changes: list[Change]) -> tuple[list[Change], list[Refusal]]:
    """Write the merges that the database accepts. Returns their changes, and a refusal for each other merge."""
    objection = _attempt(scratch, changes, keep=True)
    if objection is None:
        return changes, []
    by_merge = defaultdict(list)
    for change in changes:
        by_merge[change.merges[:1]].append(change)

    def attempt(merges: Sequence[tuple[Key, ...]]) -> str | None:
        return _attempt(scratch, [change for merge in merges for change in by_merge[merge]], keep=True)

    refusals = []
    for merge, cause in bisect.refused(list(by_merge), attempt):
        refusals.append(Refusal(_first_refused(scratch, by_merge.pop(merge)), cause))
    if not refusals:
        # Each merge is accepted when it is written after the others, but a plan writes them all at once.
        blamed = changes[0]._replace(merges=tuple(chain.from_iterable(by_merge)))
        refusals.append(Refusal(blamed, f"these merges cannot be written together: {objection}"))
    return list(chain.from_iterable(by_merge.values())), refusals


def _first_refused(scratch: Session, changes: list[Change]) -> Change:
    """The change at which the database starts to refuse these: deletions first, then updates, then insertions."""
    ordered = sorted(changes, key=lambda change: (change.after is not None, change.before is None))
    count = bisect.shortest_prefix(len(ordered), lambda n: bool(_attempt(scratch, ordered[:n], keep=False)))
    return ordered[count - 1]


def _attempt(scratch: Session, changes: Sequence[Change], *, keep: bool) -> str | None:
    """Write all the changes, or else none of them and return the database's objection."""
    try:
        with scratch.savepoint(keep=keep):
            for part in scratch.writes.split_into_rounds(changes):
                execute(scratch, gather(scratch.schema, part))
    except Rejected as error:
        return str(error)
    return None
