"""Detects the emails and phones that so many customers share that they tie nobody, such as a delivery app's."""

from collections import Counter

from rehearsal import normalize
from rehearsal.shop.detection.findings import Findings
from rehearsal.shop.shop import CROWD, contact_hash

_NEWEST = 200_000
"""The most rows of a table that are counted."""
_REPEATS = 3
"""A spelling that fewer customers share is not counted towards a crowd."""


def detect(findings: Findings) -> list[str]:
    """The hash of each such contact."""
    shop = findings.shop
    crowds: set[str] = set()
    if len(findings.samples.rows(shop.customers)) < CROWD:
        return []
    contacts = [(place, normalize.email) for place in shop.places["email"] if place.single]
    contacts += [(place, normalize.phone) for place in shop.places["phone"] if place.single]
    for place, normalise in contacts:
        counts: Counter[str] = Counter()
        for value, count in findings.samples.reader.common(
            place.table, place.column, _REPEATS, _NEWEST, place.where
        ):
            counts[normalise(value)] += count
        crowds.update(contact_hash(text) for text, count in counts.items() if text and count >= CROWD)
    if crowds:
        why = f"At least {CROWD} customers share each, so it is no sign that two are one person."
        findings.remark("customers.crowds", f"{len(crowds):,} emails or phones", "measured", why)
    return sorted(crowds)
