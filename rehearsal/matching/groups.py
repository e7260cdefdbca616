"""From scored pairs to disjoint likely groups and pairs to review."""

from collections.abc import Callable, Iterable
from itertools import starmap
from operator import itemgetter

LARGEST_GROUP = 100

Link = tuple[float, int, int, bool]
"""Minus its score, so that the strongest sorts first; two customers; and whether it is likely."""


def gather(
    links: Iterable[Link], different: Iterable[tuple[int, int]], contradict: Callable[[int, int], bool]
) -> tuple[list[list[int]], list[tuple[int, int]]]:
    """Join the strongest links first. A link that would put two who contradict in one group goes to review."""
    apart: dict[int, set[int]] = {}
    for a, b in different:
        apart.setdefault(a, set()).add(b)
        apart.setdefault(b, set()).add(a)
    groups: dict[int, list[int]] = {}

    def open_question(a: int, b: int) -> tuple[list[int], list[int]] | None:
        one, other = groups.get(a) or [a], groups.get(b) or [b]
        if one is other or (apart and any(not apart[x].isdisjoint(other) for x in one if x in apart)):
            return None
        return one, other

    doubtful: dict[tuple[int, int], None] = {}
    for _, a, b, likely in sorted(links):
        if likely:
            if not (sides := open_question(a, b)):
                continue
            one, other = sides
            size = len(one) + len(other)
            pairs = ((x, y) for x in one for y in other if (x, y) != (a, b))
            if size == 2 or (size <= LARGEST_GROUP and not any(starmap(contradict, pairs))):
                one += other
                for customer in one:
                    groups[customer] = one
                continue
        doubtful[a, b] = None
    joined = [sorted(group) for customer, group in groups.items() if customer == group[0]]
    return sorted(joined, key=itemgetter(0)), [pair for pair in doubtful if open_question(*pair)]
