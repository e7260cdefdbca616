"""Detects the customers' numbers that count, or add up, their own rows."""

from collections.abc import Iterator
from decimal import Decimal

from rehearsal import cells
from rehearsal.cells import Row
from rehearsal.shop.detection.findings import Findings
from rehearsal.shop.sampling import values
from rehearsal.shop.schema import Reference

_CUSTOMERS = 100
_DISTINCT_TOTALS = 3
"""With fewer different totals, a column may equal them by chance."""


def detect(findings: Findings) -> None:
    """Find the tallies. One of the orders that holds for every sampled customer is added up without asking."""
    shop = findings.shop
    table = shop.customers
    rows = findings.samples.rows(table)[:_CUSTOMERS]
    numbers = {}
    for name in shop.numeric_columns(table):
        column = [cells.number(row[table.position[name]]) or Decimal(0) for row in rows]
        if any(column) and findings.said.columns.get(name) in (None, "amount"):
            numbers[name] = column
    if not numbers:
        return
    for reference in dict.fromkeys([shop.owner, *shop.referring(table.name)]):
        if not findings.samples.rows(shop.table(reference.table)):
            continue
        owned = findings.samples.lookup(reference, list(map(table.getter(reference.targets), rows)))
        for what, totals in _totals(findings, reference, owned):
            # Where every customer has one order, a flag or a store's key of 1 equals their number by chance.
            telling = len(set(totals) - {0}) > 1
            fitting = [name for name, column in numbers.items() if column == totals]
            for name in [name for name in fitting if telling or name in shop.quantities(table)]:
                del numbers[name]
                _add(findings, name, reference, what, totals)


def _totals(
    findings: Findings, reference: Reference, owned: list[list[Row]]
) -> Iterator[tuple[str, list[Decimal]]]:
    """Each thing that a tally could be, with what it comes to for each customer."""
    shop = findings.shop
    child = shop.table(reference.table)
    yield f"the number of their rows in {child.name}", [Decimal(len(rows)) for rows in owned]
    for name in shop.numeric_columns(child):
        sums = [cells.add(row[child.position[name]] for row in rows) for rows in owned]
        yield f"the sum of their {child.name}.{name}", [cells.number(total) or Decimal(0) for total in sums]


def _add(findings: Findings, name: str, reference: Reference, what: str, totals: list[Decimal]) -> None:
    why = f"For every sampled customer it is {what}."
    if name not in findings.said.columns:
        findings.overwrite("columns", name, "amount", "measured", why)
        findings.explain(f"columns.{name}", "amount", "measured", why)
    # Any other row may be folded into another, and then the sum would be too high.
    certain = len(totals) >= values.ENOUGH and len(set(totals) - {0}) >= _DISTINCT_TOTALS
    if certain and reference == findings.shop.owner:
        findings.add("fields", name, "sum", "measured", why)
