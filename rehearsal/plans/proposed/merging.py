"""A proposal's merges, checked against the source and against a person's decisions."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache

from rehearsal.cells import Row
from rehearsal.errors import RehearsalError
from rehearsal.models import Decision, Finding, Key
from rehearsal.proposal import Merge, refuse_repeats
from rehearsal.rules.fields import Fields
from rehearsal.runtime.actor import Face
from rehearsal.shop import spelling
from rehearsal.shop.schema import named
from rehearsal.shop.shop import Shop
from rehearsal.sources import reader as reading
from rehearsal.sources.reader import Reader
from rehearsal.sources.records import CustomerRecords
from rehearsal.wording import listed

_BATCH = 2_000


def as_stored(
    shop: Shop, reader: Reader, merges: Sequence[Merge], face: Face
) -> tuple[list[Merge], dict[Key, Row]]:
    """The merges with their keys as the source writes them, and their customers' rows. Refuses any that cannot be."""
    rows: dict[Key, Row] = {}
    # In batches, so that a great many wrong keys are refused at the first.
    for start in range(0, len(merges), _BATCH):
        keys = _customers(merges[start : start + _BATCH])
        rows |= reading.customers(shop, reader, keys)
        if missing := [key for key in keys if key not in rows]:
            raise reading.unknown(shop, missing)
    stored_keys = {key: shop.key_of(row) for key, row in rows.items()}
    stored = [_respelled(shop, merge, stored_keys) for merge in merges]
    refuse_repeats(stored)
    rows = {stored_keys[key]: row for key, row in rows.items()}
    _check_takes(shop, reader, [merge for merge in stored if merge.take], rows, face)
    return stored, rows


def still_possible(
    shop: Shop, reader: Reader, merges: Sequence[Merge]
) -> tuple[list[Merge], dict[Key, Row], list[Finding]]:
    """Earlier merges without the customers who have gone, the others' rows, and a note of the rest."""
    keys = _customers(merges)
    rows = reading.customers(shop, reader, keys)
    notes = []
    if gone := [key for key in keys if key not in rows]:
        notes.append(Finding(message=f"Left out, because they no longer exist: customers {listed(gone)}."))
    same_keys = {key: key for key in rows}
    return [_respelled(shop, merge, same_keys) for merge in _without(merges, set(gone))], rows, notes


def standing(merges: Sequence[Merge], decisions: Sequence[Decision]) -> list[Merge]:
    """The merges without the customers that decisions took out of them."""
    return _without(merges, {key for decision in decisions for key in decision.excludes})


def _customers(merges: Sequence[Merge]) -> list[Key]:
    return [key for merge in merges for key in merge.customers]


def _without(proposal: Sequence[Merge], customers: set[Key]) -> list[Merge]:
    """The merges without these customers. One that loses its kept customer, or all the others, goes."""
    merges = []
    for merge in proposal:
        if customers.isdisjoint(merge.customers):
            merges.append(merge)
            continue
        remove = tuple(key for key in merge.remove if key not in customers)
        if remove and merge.keep not in customers:
            take = {name: donor for name, donor in merge.take.items() if donor not in customers}
            merges.append(merge.model_copy(update={"remove": remove, "take": take}))
    return merges


def _respelled(shop: Shop, merge: Merge, stored_keys: Mapping[Key, Key]) -> Merge:
    """The merge with its keys and columns as the source writes them."""
    keys = tuple([stored_keys[key] for key in merge.customers])
    if keys == merge.customers and not merge.take:
        return merge
    keep, members = keys[0], dict(zip(map(str, merge.customers), keys, strict=True))
    take = {}
    for typed, donor in merge.take.items():
        column = named(shop.customers.names, typed) or _elsewhere(shop, typed)
        if column is None or column in take:
            raise RehearsalError(
                "invalid_proposal",
                f"The merge into {keep} takes {typed[:80]!r}, which it takes twice or which {shop.customers.name} "
                f"does not have. The columns are {listed(shop.customers.names, 40)}.",
            )
        if str(donor) not in members:
            raise RehearsalError(
                "invalid_proposal",
                f"The merge into {keep} takes {column} from a customer who is not in it. Use one of {listed(keys)}.",
            )
        take[column] = members[str(donor)]
    return merge.model_copy(update={"keep": keep, "remove": keys[1:], "take": take})


def _elsewhere(shop: Shop, typed: str) -> str | None:
    """The name of an attribute or of another table's column, as the source spells it, if the customers have it."""
    with suppress(RehearsalError):
        return shop.place(shop.customers, spelling.respelled(shop.schema, shop.customers, typed)).name
    return None


def _check_takes(
    shop: Shop, reader: Reader, merges: Sequence[Merge], rows: Mapping[Key, Row], face: Face
) -> None:
    """Refuse a field that cannot be taken, or that a model may not choose."""
    records, fields_of = (
        CustomerRecords(shop, reader, {key: rows[key] for key in _customers(merges)}),
        cache(Fields),
    )
    for merge in merges:
        fields = fields_of(records.widen(merge.customers, merge.take)[0])
        if face == "tool":
            fields.refuse_for_model(merge)
        else:
            fields.takes(merge)
