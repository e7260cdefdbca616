"""Reading the source again after an application's writes, and saying how it differs from the rehearsal."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain

from rehearsal.ops.changes import Change, reconcile
from rehearsal.plans.body import PlanBody
from rehearsal.plans.checking import checks
from rehearsal.plans.checking.references import References
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Difference
from rehearsal.sources.reader import Reader


def measure(
    shop: Shop, body: PlanBody, writes: list[Change], before: Reader, after: Reader
) -> dict[str, Difference]:
    """How each table has changed. `before` repeated the plan's lookups before the writes, and `after` is new."""
    # Where the counts show that no other row was written, the written ones are all there is to read.
    counted = before.session.writes.counts_every_write
    by_table = defaultdict(list)
    for change in writes:
        by_table[change.table].append(change)
    names = list(by_table)
    if not counted:
        names += [watch.reference.table for watch in body.watches]
    measured = {}
    for name in dict.fromkeys(names):
        table = shop.table(name)
        by_key = _difference_by_key(table, by_table[name], after) if counted else None
        measured[name] = by_key or _difference_by_watch(table, body, before, after)
    return measured


def faults(
    shop: Shop,
    body: PlanBody,
    writes: list[Change],
    measured: Mapping[str, Difference],
    before: Reader,
    after: Reader,
) -> list[str]:
    """A sentence for each row that did not change as planned, and for each broken reference."""
    counted = before.session.writes.counts_every_write
    findings = [
        *checks.surprises(shop, reconcile(shop.schema, writes, measured)),
        *References(shop, writes).broken(after, body.dangling, before if counted else None),
    ]
    return list(dict.fromkeys(finding.message for finding in findings))


def _difference_by_key(table: Table, writes: list[Change], after: Reader) -> Difference | None:
    """The written rows as they were and as they are, or None if one of them has no key."""
    old = [change.before for change in writes if change.before]
    new = [change.after for change in writes if change.after]
    keys = dict.fromkeys(map(table.key_of, chain(old, new)))
    if not table.key or any(None in key for key in keys):
        return None
    found = after.session.reads.lookup(Reference.own(table.name, table.key), list(keys))
    # Two keys can find one row, if the collation takes them for equal.
    return Difference(old, list(dict.fromkeys(chain.from_iterable(found))))


def _difference_by_watch(table: Table, body: PlanBody, before: Reader, after: Reader) -> Difference:
    """The rows that the plan's lookups in this table have lost and gained."""
    for watch in body.watches:
        if watch.reference.table == table.name:
            after.rows(watch.reference, watch.values)
    old, new = before.seen(table.name), after.seen(table.name)
    return Difference([old[k] for k in old.keys() - new.keys()], [new[k] for k in new.keys() - old.keys()])
