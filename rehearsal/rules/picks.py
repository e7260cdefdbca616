"""A person's pick of one value for a field of a merge, where no answer to a conflict could say it.

A pick is a decision that acts as a `take`. Its evidence is a hash of the value that was picked, and then one of each
value that was passed over. It holds while a member has the first, and none has a value that the person did not see.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from rehearsal.cells import Row
from rehearsal.digests import digest
from rehearsal.errors import RehearsalError
from rehearsal.models import Decision, Finding, Key, Taken
from rehearsal.proposal import Merge
from rehearsal.rules.conflicts import conflict_id
from rehearsal.rules.fields import Fields
from rehearsal.shop.shop import Shop
from rehearsal.wording import listed

KIND = "field"


class Picked(NamedTuple):
    merges: list[Merge]
    """With the picks among their takes."""
    decisions: list[Decision]
    """Without the picks that no longer hold."""
    notes: list[Finding]


def pick_id(keep: Key, columns: Iterable[str]) -> str:
    return conflict_id(KIND, keep, *columns)


def columns_of(decision: Decision) -> tuple[str, ...]:
    """The columns of a pick. Any other decision has none."""
    kind, *rest = decision.conflict.split(":")
    return tuple(map(unquote, rest[1:])) if kind == decision.kind == KIND else ()


def value_hash(salt: str, values: Row) -> str:
    return digest([salt, values])[:12]


def evidence(picked: str, seen: Iterable[str]) -> str:
    """A pick's evidence, from the hashes of the values."""
    return " ".join(dict.fromkeys((picked, *seen)))


def apply(
    shop: Shop, salt: str, merges: Sequence[Merge], rows: Mapping[Key, Row], decisions: Sequence[Decision]
) -> Picked:
    """Put the picks that still hold into their merges."""
    picked, by_merge = Picked([], [], []), defaultdict(list)
    for decision in decisions:
        if columns_of(decision):
            by_merge[decision.customers[0]].append(decision)
        else:
            picked.decisions.append(decision)
    if not by_merge:
        return picked._replace(merges=list(merges))
    fields = Fields(shop)
    for merge in merges:
        for decision in by_merge[merge.keep]:
            columns, donor = columns_of(decision), _donor(shop, salt, merge, rows, decision)
            if donor is not None and (taking := _taking(shop, fields, merge, columns, donor)):
                merge = taking
                picked.decisions.append(decision)
            else:
                message = f"The {listed(columns)} that {decision.by} picked no longer holds: the values have changed."
                picked.notes.append(Finding(message=message, merge=merge.keep))
        picked.merges.append(merge)
    return picked


def proposed_only(takes: Iterable[Taken], decisions: Iterable[Decision]) -> list[Taken]:
    """The takes, without those that stand for a pick. A plan lists those among its decisions."""
    picked = {(decision.customers[0], name) for decision in decisions for name in columns_of(decision)}
    return [take for take in takes if (take.merge, take.column) not in picked]


def _donor(shop: Shop, salt: str, merge: Merge, rows: Mapping[Key, Row], pick: Decision) -> Key | None:
    """The first member who has the picked value, or None if the pick no longer holds."""
    columns, seen = columns_of(pick), pick.evidence.split()
    if not set(columns) <= set(shop.customers.names):
        return None
    values = shop.customers.getter(columns)
    held = {key: value_hash(salt, values(rows[key])) for key in merge.customers}
    if not set(held.values()) <= set(seen):
        return None
    return next((key for key, value in held.items() if value == seen[0]), None)


def _taking(shop: Shop, fields: Fields, merge: Merge, columns: Sequence[str], donor: Key) -> Merge | None:
    """The merge with this take, or None if the mapping has since ruled it out."""
    taking = merge.model_copy(update={"take": {**merge.take, **dict.fromkeys(columns, donor)}})
    # These fields know only the customers' own table, and a proposal may also take from another.
    own = {name: key for name, key in taking.take.items() if name in shop.customers.position}
    try:
        fields.takes(taking.model_copy(update={"take": own}))
    except RehearsalError:
        return None
    return taking
