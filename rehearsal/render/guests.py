"""Guest orders, and the customers they belong to."""

from rehearsal.models import FoundClaim, Page, Source
from rehearsal.render.report import Cell, Report
from rehearsal.render.text import cell, cut
from rehearsal.wording import counted, listed

_VERDICTS = {"same": "green", "similar": "green", "different": "bold yellow", "missing": "dim"}
_ORDERS_ACROSS = 2


def found(source: Source, page: Page[FoundClaim], *, prefix: str = "rehearsal") -> Report:
    """Show a page of the customers who have guest orders, with the evidence."""
    name, report = source.name, Report(prefix)
    if not source.mapping.get("guests", {}).get("email"):
        report.line(f"No email is known for the orders of {name}, so no guest order can be matched.")
        return report.shell_hint(
            "If they have one, name it in [guests]", "configure", name, "--mapping", "FILE.toml"
        )
    if not page.total:
        return report.line(f"No guest order of {name} has the email of a customer.")
    report.line((f"{counted(page.total, 'customer')} of {name} may have guest orders.", "bold"))
    for item in page.items:
        report.add(_claim(item))
    report.gap().cut(page, "guest-orders", name).gap()
    words = ("propose", name, "--guest-orders")
    report.hint("Rehearse the plain ones", *words)
    if any(item.doubts for item in page.items):
        report.hint("Or all, and be asked about the rest", *words, "--doubtful")
    return report


def _claim(item: FoundClaim) -> Report:
    mark = ("review", "bold yellow") if item.doubts else ("plain", "bold green")
    who = (f"  customer {item.customer}", "bold")
    orders = f"  {counted(len(item.orders), 'order')}: {listed(item.orders)}"
    report = Report().gap().line(mark, who, f"  {cut(item.label, 60)}", orders, indent=2, hang=2)
    doubtful = set(item.doubtful)
    shown = sorted(range(len(item.orders)), key=lambda n: item.orders[n] not in doubtful)[:_ORDERS_ACROSS]
    rows: list[list[Cell]] = [
        [
            field.field,
            (field.verdict, _VERDICTS[field.verdict]),
            *(cell(field.values[n + 1], 100) for n in (-1, *shown)),
        ]
        for field in item.evidence
    ]
    report.table(rows, ["", "", "customer", *(f"order {item.orders[n]}" for n in shown)], indent=4)
    if item.doubts:
        report.line((f"? order {listed(item.doubtful)}: ", "yellow"), " ".join(item.doubts), indent=4, hang=2)
    return report
