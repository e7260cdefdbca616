"""The checks. They judge what was measured, so they catch our own mistakes as well as a proposal's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal

from rehearsal import cells
from rehearsal.drafting.draft import PlannedMerge
from rehearsal.models import Check, Finding, Totals
from rehearsal.ops.changes import Change, Outcome, changed
from rehearsal.plans.checking.references import blame
from rehearsal.shop.guests import NOBODY, OwnerPlace, written_columns
from rehearsal.shop.places import Where
from rehearsal.shop.schema import Table
from rehearsal.shop.shop import Shop
from rehearsal.wording import counted, listed

_SHOWN = 20


def operations_run(findings: Iterable[Finding]) -> Check:
    return _check(
        "operations_run", findings, "The database accepts every operation.", "Some rows cannot be written."
    )


def rules_allow(findings: Iterable[Finding]) -> Check:
    passed = "No rule, policy or remembered decision forbids a merge."
    return _check(
        "rules_allow", findings, passed, "A rule, a policy or a remembered decision stands in the way."
    )


def orders_survive(
    shop: Shop,
    measured: Iterable[Change],
    before: Totals,
    merges: Sequence[PlannedMerge] = (),
    *,
    undoing: bool = False,
) -> Check:
    claiming, claimable = {merge.keep for merge in merges if merge.claimed}, written_columns(shop)
    measured, parts = list(measured), {(shop.orders.name, shop.order_filter): _fixed(shop, shop.orders)}
    if shop.holders is not shop.orders:
        parts[shop.holders.name, shop.owner.where] = _fixed(shop, shop.holders)
    for place in filter(None, (shop.total, shop.currency)):
        if not place.is_own:
            parts.setdefault((place.table.name, place.where), [place.column])

    def harmed(table: Table, where: Where, fixed: list[str]) -> Iterator[Finding]:
        rest = table.getter(fixed)
        for change in measured:
            if change.table != table.name or (where and not table.meets(change.row, where)):
                continue
            if not change.before or not change.after:
                harm = "be deleted" if change.before else "appear"
            elif not cells.same(old := rest(change.before), new := rest(change.after)):
                names = changed(fixed, old, new)
                if claiming.intersection(change.merges) and all((table.name, n) in claimable for n in names):
                    continue
                harm = f"change in {listed(names)}"
            else:
                continue
            yield from blame(change, f"{shop.describe(table, change.row)} would {harm}.")

    findings = [f for (name, where), fixed in parts.items() for f in harmed(shop.table(name), where, fixed)]
    if claiming and not undoing:
        findings += _taken_from_owners(shop, measured, merges)
    passed = f"Every order survives ({before.orders:,}), changed in nothing but its references."
    if claiming and not undoing:
        passed += " None that is claimed had a customer."
    return _check("orders_survive", findings, passed, "An order would be lost or altered.")


def _taken_from_owners(
    shop: Shop, measured: Sequence[Change], merges: Sequence[PlannedMerge]
) -> Iterator[Finding]:
    """A finding for each order that leaves a customer for a claim. Only a merge may move one, and only its own."""
    table, position = shop.holders, shop.holders.position[shop.owner_place.column]
    target = shop.customers.position[OwnerPlace(shop.owner_place, shop.owner).target]
    giving_up = {str(change.row[target]) for change in measured if change.table == shop.customers.name}
    claiming = {merge.keep for merge in merges if merge.claimed}
    for change in measured:
        if change.table != table.name or not change.after or claiming.isdisjoint(change.merges):
            continue
        was = change.row[position]
        if was in (None, *NOBODY, change.after[position]) or str(was) in giving_up:
            continue
        if table.meets(change.row, shop.owner_place.where):
            yield from blame(change, f"{shop.describe(table, change.row)} would be taken from its customer.")


def _fixed(shop: Shop, table: Table) -> list[str]:
    """The columns of an order, or of the row that says whose it is, that no plan may change."""
    free = shop.linking_columns(table.name) | shop.copied_columns(table.name) | table.generated
    return [name for name in table.names if name not in free]


def totals_equal(before: Totals, after: Totals) -> Check:
    old = {item.currency: Decimal(item.amount) for item in before.revenue}
    new = {item.currency: Decimal(item.amount) for item in after.revenue}
    findings = [
        Finding(message=f"The sum in {name or 'all'} would go from {old.get(name, 0)} to {new.get(name, 0)}.")
        for name in old | new
        if old.get(name, 0) != new.get(name, 0)
    ]
    passed = (
        f"The sum of {before.column} is exactly equal."
        if before.column
        else "The orders have no total to add."
    )
    if before.column and before.orders and not any(old.values()):
        passed = (
            f"This proves little: {before.column} adds up to zero. Check that it is what an order came to."
        )
    return _check("totals_equal", findings, passed, "The orders would add up to another sum.")


def references_intact(findings: Iterable[Finding], orphans: Mapping[str, int]) -> Check:
    check = _check(
        "references_intact", findings, "No new orphan or broken foreign key.", "Rows would be orphaned."
    )
    old = tuple(
        Finding(message=f"{name}: {counted(count, 'row')} had no parent already, which blocks nothing.")
        for name, count in orphans.items()
        if count
    )
    return check.model_copy(update={"evidence": check.evidence + old})


def changes_explained(shop: Shop, outcome: Outcome) -> Check:
    passed = f"The operations explain every changed row ({len(outcome.changes):,})."
    return _check(
        "changes_explained", surprises(shop, outcome), passed, "The rows did not change as intended."
    )


def surprises(shop: Shop, outcome: Outcome) -> Iterator[Finding]:
    """A finding for each row that did not change as intended, and for each that changed unasked."""

    def row(change: Change) -> str:
        return shop.describe(shop.table(change.table), change.row)

    for change in outcome.missing:
        yield from blame(change, f"{row(change)} did not change as intended.")
    for change in outcome.unexplained:
        yield from blame(change, f"{row(change)} changed unasked.")


def _check(name: str, findings: Iterable[Finding], passed: str, failed: str) -> Check:
    found = list(dict.fromkeys(findings))
    return Check(
        name=name,
        passed=not found,
        summary=failed if found else passed,
        evidence=tuple(found[:_SHOWN]),
        omitted=max(0, len(found) - _SHOWN),
        merges=tuple(dict.fromkeys(finding.merge for finding in found if finding.merge is not None)),
    )
