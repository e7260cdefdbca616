"""Which of a group's values a person can pick for its survivor, as the rules will see it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from rehearsal.errors import RehearsalError
from rehearsal.models import Key
from rehearsal.proposal import Merge
from rehearsal.rules.fields import Fields
from rehearsal.shop.shop import Shop
from rehearsal.sources import reader as reading
from rehearsal.sources.base import Session
from rehearsal.sources.reader import Reader
from rehearsal.sources.records import CustomerRecords

Pickable = dict[str, list[str]]
"""Each column that can be picked, with all those that travel with it."""


def pickable(shop: Shop, session: Session, groups: Sequence[Sequence[Key]]) -> list[Pickable]:
    """Return what can be picked in each group: no secret, nothing that gives access and nothing computed."""
    reader = Reader(session)
    rows = reading.customers(shop, reader, (key for group in groups for key in group))
    records, of_shop = CustomerRecords(shop, reader, rows), cache(_of_shop)
    present = ([key for key in group if key in rows] for group in groups)
    return [of_shop(records.widen(keys)[0]) if keys else {} for keys in present]


def _of_shop(shop: Shop) -> Pickable:
    fields, secret, found = Fields(shop), shop.secrets.get(shop.customers.name, ()), {}
    for column in shop.customers.names:
        with suppress(RehearsalError):
            if column not in secret:
                found[column] = list(fields.takes(Merge(keep=0, remove=(1,), take={column: 1})))
    return found
