"""The results of a search as they are stored, and as the sequence of groups that callers page through.

The file is JSON Lines: a heading, then a page of groups on each line. It holds keys, scores and verdicts but no
details, which are read from the source when a group's evidence is first asked for.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, starmap
from pathlib import Path
from typing import Any, overload

from rehearsal import digests
from rehearsal.cells import as_key
from rehearsal.finder import survivors
from rehearsal.matching.groups import Entry
from rehearsal.models import Evidence, Group, Key
from rehearsal.shop.details import Kind

VERSION = 4
"""Raise this when the format changes, or when the same shop would give other results."""
PAGE = 500


@dataclass(frozen=True)
class Heading:
    state: str
    """A digest of everything that the results depend on."""
    likely: int
    total: int
    kinds: list[Kind | None]


Explain = Callable[[Heading, Sequence[Entry]], Callable[[Entry], tuple[Evidence, ...]]]
"""Reads the details of a page's customers, and gives the function that explains one of its groups."""


def as_pages(entries: list[str]) -> list[str]:
    return [f"[{','.join(entries[start : start + PAGE])}]" for start in range(0, len(entries), PAGE)]


def write(path: Path, heading: Heading, pages: list[str]) -> None:
    with path.open("w", encoding="ascii") as file:
        path.chmod(0o600)
        print(digests.canonical({"version": VERSION, **vars(heading)}), *pages, sep="\n", file=file)


def read(path: Path, state: str, explain: Explain) -> "Found | None":
    """None unless the file is whole and is about this state."""
    try:
        first, *pages, end = path.read_text(encoding="ascii").split("\n")
        stored = digests.restore(first)
        if stored.pop("version") != VERSION:
            return None
        heading = Heading(**stored | {"kinds": [kind and Kind(kind) for kind in stored["kinds"]]})
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
    whole = not end and len(pages) == -(-heading.total // PAGE)
    return Found(heading, pages, explain) if whole and heading.state == state else None


class Found(Sequence[Group]):
    """The likely groups and then the pairs to review, each best first."""

    def __init__(self, heading: Heading, pages: list[str], explain: Explain) -> None:
        self._heading, self._pages = heading, pages
        self.likely = heading.likely
        """How many groups are likely."""
        self._page = lru_cache(maxsize=2)(self._parse)
        self._explaining = lru_cache(maxsize=2)(lambda number: explain(heading, self._page(number)))

    def __len__(self) -> int:
        return self._heading.total

    @overload
    def __getitem__(self, index: int) -> Group: ...

    @overload
    def __getitem__(self, index: slice) -> list[Group]: ...

    def __getitem__(self, index: int | slice) -> Group | list[Group]:
        chosen = range(len(self))[index]
        return list(map(self._group, chosen)) if isinstance(chosen, range) else self._group(chosen)

    def __iter__(self) -> Iterator[Group]:
        entries = chain.from_iterable(map(self._page, range(len(self._pages))))
        return starmap(self._described, enumerate(entries))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Found | list | tuple) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{self.likely:,} likely groups and {len(self) - self.likely:,} pairs to review>"

    def members(self) -> list[tuple[Key, ...]]:
        """Return each group's customers, which is much quicker than making the groups."""
        return [tuple(map(as_key, keys)) for page in self._pages for keys, *_ in digests.restore(page)]

    def evidence(self, index: int) -> tuple[Evidence, ...]:
        return self._explaining(index // PAGE)(self._page(index // PAGE)[index % PAGE])

    def _parse(self, number: int) -> list[Entry]:
        return list(map(Entry._make, digests.restore(self._pages[number])))

    def _group(self, index: int) -> Group:
        return self._described(index, self._page(index // PAGE)[index % PAGE])

    def _described(self, index: int, entry: Entry) -> Group:
        customers = tuple(map(as_key, entry.keys))
        best, why = survivors.choose(tuple(entry.merits))
        return Group(
            customers=customers,
            tier="likely" if index < self.likely else "review",
            score=entry.percent / 100,
            keep=customers[best],
            why=why,
            evidence=_Evidence(self, index),
        )


class _Evidence(Sequence[Evidence]):
    """Stands for a tuple until it is read: most callers look at a few groups of very many."""

    __slots__ = ("_found", "_index", "_items")

    def __init__(self, found: Found, index: int) -> None:
        self._found, self._index = found, index
        self._items: tuple[Evidence, ...] | None = None

    def _read(self) -> tuple[Evidence, ...]:
        if self._items is None:
            self._items = self._found.evidence(self._index)
        return self._items

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __len__(self) -> int:
        return len(self._read())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._read() == tuple(other)

    def __hash__(self) -> int:
        return hash(self._read())

    def __repr__(self) -> str:
        return repr(self._read())

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._read(),)
