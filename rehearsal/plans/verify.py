"""Reading a locked source again after its writes, and comparing it with the rehearsal."""

from collections import defaultdict
from itertools import chain

from rehearsal.ops.changes import Change, reconcile
from rehearsal.plans import checks
from rehearsal.plans.body import PlanBody
from rehearsal.plans.references import References
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Difference
from rehearsal.sources.reader import Reader


def faults(shop: Shop, body: PlanBody, changes: list[Change], before: Reader) -> list[str]:
    """`before` has read the plan's watches, and found them unchanged."""
    after, counted = Reader(before.session), before.session.writes.counts_every_write
    by_table = defaultdict(list)
    for change in changes:
        by_table[change.table].append(change)
    measured = {}
    for name in dict.fromkeys(chain(by_table, () if counted else (w.reference.table for w in body.watches))):
        table = shop.table(name)
        # Where the counts show that no other row was written, the written ones are all there is to read.
        keyed = counted and _by_key(table, by_table[name], after)
        measured[name] = keyed or _by_watch(table, body, before, after)
    findings = [
        *checks.surprises(shop, reconcile(shop.schema, changes, measured)),
        *References(shop, changes).broken(after, body.dangling, before if counted else None),
    ]
    return list(dict.fromkeys(finding.message for finding in findings))


def _by_key(table: Table, changes: list[Change], after: Reader) -> Difference | None:
    old, new = [c.before for c in changes if c.before], [c.after for c in changes if c.after]
    keys = dict.fromkeys(map(table.key_of, chain(old, new)))
    if not table.key or any(None in key for key in keys):
        return None
    found = after.session.reads.lookup(Reference.own(table.name, table.key), list(keys))
    # Two keys can find one row, if the collation takes them for equal.
    return Difference(old, list(dict.fromkeys(chain.from_iterable(found))))


def _by_watch(table: Table, body: PlanBody, before: Reader, after: Reader) -> Difference:
    for watch in body.watches:
        if watch.reference.table == table.name:
            after.rows(watch.reference, watch.values)
    old, new = before.seen(table.name), after.seen(table.name)
    return Difference([old[k] for k in old.keys() - new.keys()], [new[k] for k in new.keys() - old.keys()])
