"""Which columns of a sheet are read. One that seems meant to be read is never ignored in silence."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import OSA

from rehearsal.wording import listed

TITLE_ROWS = 100
"""How far down a header may be."""
MAX_COLUMNS = 256

_READ = ("keep", "remove", "merge", "reason")
_JSON_ONLY = ("take", "reassign")
# As in "Merge? (y/n)".
_ANSWER_HINT = re.compile(r" (y n|yes no|yes or no|true false|x)$")
# As in "remove 2" and "also remove".
_NUMBERING = re.compile(r" ?[0-9]+$|^also | too$")


class Header(NamedTuple):
    cells: Sequence[str]
    positions: dict[str, int]
    """Where each column that is read stands."""

    def label(self, position: int) -> str:
        """Name a column for a message."""
        text = self.cells[position].strip()
        return f"the column {text[:60]!r}" if text else f"column {position + 1}, which has no heading,"


def heading(cell: str) -> str:
    """Return a cell's words in lower case, without punctuation: `Merge?` is `merge`."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", cell[:200]).casefold())
    return _ANSWER_HINT.sub("", " ".join(words))


def is_header(cells: Sequence[str]) -> bool:
    """Return whether a row names the columns keep and remove."""
    return {"keep", "remove"} <= {heading(cell) for cell in cells[:MAX_COLUMNS] if cell}


def read_header(cells: Sequence[str]) -> Header:
    """Find the columns to read. Raises ValueError for one that is repeated, nearly named, or JSON's alone."""
    if "".join(cells[MAX_COLUMNS:]).strip():
        raise ValueError(f"it has more than {MAX_COLUMNS} columns. Delete some")
    names = [heading(cell) for cell in cells[:MAX_COLUMNS]]
    for name in _READ:
        if names.count(name) > 1:
            raise ValueError(f"two columns are named {name}. Rename or delete one")
    header = Header(cells, {name: names.index(name) for name in _READ if name in names})
    for position, name in enumerate(names):
        meant = None if name in _READ else _meant(name, has_merge="merge" in names)
        if meant in _JSON_ONLY:
            raise ValueError(
                f"a sheet cannot carry {meant}. Delete {header.label(position)}, or give the proposal as JSON"
            )
        if meant == "remove":
            raise ValueError(
                f"{header.label(position)} looks like a second remove. Put each customer to remove on its own "
                "row, or delete that column"
            )
        if meant:
            raise ValueError(
                f"{header.label(position)} looks like {meant}, but is not read. Name it {meant}, or delete it"
            )
    return header


def no_header(rows: Sequence[Sequence[str]]) -> str:
    """Say that none of these rows is a header, quoting the cells that come close."""
    cells = dict.fromkeys(cell.strip() for row in rows for cell in row[:MAX_COLUMNS] if len(cell) < 30)
    close = [repr(cell) for cell in cells if any(map(_near_key_column, heading(cell).split()))]
    found = f" (it has {listed(close, 4)})" if close else ""
    return f"no header row names the columns keep and remove{found}"


def _meant(name: str, *, has_merge: bool) -> str | None:
    """Return the column that a heading was probably meant to be. `keep name` and `why keep` are only notes."""
    words = name.split()
    if not has_merge and any("merg" in word or _near(word, "merge") for word in words):
        return "merge"
    if words[:1] == ["take"]:
        return "take"
    bare = _NUMBERING.sub("", name)
    return next((known for known in (*_READ, *_JSON_ONLY) if _near(bare, known)), None)


def _near_key_column(word: str) -> bool:
    return _near(word, "keep") or _near(word, "remove")


def _near(word: str, known: str) -> bool:
    """Return whether a word is at most one slip of the finger from a known one."""
    return word[:1] == known[0] and OSA.distance(word, known) <= 1
