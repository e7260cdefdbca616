"""A proposal from the rows of a sheet with the columns keep and remove."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from rehearsal.files import columns
from rehearsal.files.columns import Header
from rehearsal.files.csv_out import unguarded

MAX_ROWS = 200_000
_MAX_CELLS = 3_000_000

Row = tuple[int, Sequence[str]]
"""A row's number in its file, and its cells."""

_YES = frozenset({"yes", "y", "x", "true", "1", "1.0", "ja", "oui", "si", "sí", "wahr", "vrai", "verdadero"})
_NO_IN_WORDS = frozenset({"no", "false", "nein", "non", "falsch", "faux", "falso"})
_NO = _NO_IN_WORDS | {"", "n", "0", "0.0"}
_REFUSALS = frozenset({"reject", "rejected", "declined", "skip", "do not merge", "don't merge"})

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,99})(?:[.,]0{1,2}|\.0{4,})?")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}(?:[,.'’\s][0-9]{3})+(?:[.,][0-9]{1,2})?")
_EXPONENT = re.compile(r"(-?[0-9])(?:[.,]([0-9]+))?[eE]\+([0-9]{1,3})")
_WIDE_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
_LIST = re.compile(r"[0-9]+(?:(?:\s*[;|]\s*|,?\s+)[0-9]+)+")
_AS_TEXT = re.compile(r'="(.*)"')


class TooLarge(ValueError):
    """The file is past a stated limit."""


class Sheet(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Row]
    place: str
    """What a message puts before a row's number."""


def to_proposal(sheet: Sheet) -> dict[str, Any]:
    """Make one merge of the rows that share a keep. Raises ValueError, naming the row and the cause."""
    header = columns.read_header(sheet.header)
    ignored = _IgnoredColumns(header)
    removed: dict[int | str, dict[int | str, None]] = defaultdict(dict)
    reasons: dict[int | str, dict[str, None]] = defaultdict(dict)
    count = cell_count = 0
    for number, cells in sheet.rows:
        cell_count += len(cells)
        if cell_count > _MAX_CELLS:
            raise TooLarge(f"it has more than {_MAX_CELLS:,} cells. Delete the columns that are not read")
        row = {name: _trimmed(cells[n]) if n < len(cells) else "" for name, n in header.positions.items()}
        if _repeats_header(row):
            continue
        try:
            if any(cells[len(header.cells) :]) and "".join(cells[len(header.cells) :]).strip():
                raise ValueError(
                    "it has more cells than the header. Put each customer to remove on its own row"
                )
            if not _wanted(row):
                continue
            keep, keys = _key(row["keep"]), _keys(row["remove"])
        except ValueError as error:
            raise ValueError(f"{sheet.place} {number}: {error}") from None
        count += len(keys)
        if count > MAX_ROWS:
            raise TooLarge(f"it removes more than {MAX_ROWS:,} customers. Split it into several proposals")
        ignored.note(cells)
        for key in keys:
            removed[keep][key] = None
        if reason := row.get("reason"):
            reasons[keep][unguarded(reason)] = None
    if not removed:
        hint = (
            "Write yes in the merge column of those you want" if "merge" in header.positions else "Add some"
        )
        raise ValueError(f"no row asks for a merge. {hint}")
    ignored.refuse_decisions()
    merges: list[dict[str, Any]] = []
    for keep, remove in removed.items():
        merges.append({"keep": keep, "remove": list(remove)})
        if keep in reasons:
            merges[-1]["reason"] = "; ".join(reasons[keep])
    return {"merges": merges}


class _IgnoredColumns:
    """Watches the columns that are not read, for one in which somebody said no to a merge.

    Beside a merge column, other yes and no columns are notes, unless their heading speaks of merging too.
    """

    def __init__(self, header: Header) -> None:
        self._header = header
        self._suspects: list[int] = []
        for position, cell in enumerate(header.cells[: columns.MAX_COLUMNS]):
            suspect = "merge" not in header.positions or "merg" in columns.heading(cell)
            if suspect and position not in header.positions.values():
                self._suspects.append(position)
        self._rows: list[Sequence[str]] = []

    def note(self, cells: Sequence[str]) -> None:
        """Take in a row that will be merged."""
        if self._suspects:
            self._rows.append(cells)

    def refuse_decisions(self) -> None:
        by_column = zip_longest(*self._rows, fillvalue="")
        for position, cells in enumerate(islice(by_column, columns.MAX_COLUMNS)):
            if position not in self._suspects:
                continue
            values = {_trimmed(cell).casefold() for cell in set(cells)}
            ticked_or_not = values <= _YES | _NO and values & _NO and values & _YES
            only_some = "merge" in values and len(values) > 1
            if ticked_or_not or only_some or values & (_NO_IN_WORDS | _REFUSALS):
                raise ValueError(
                    f"{self._header.label(position)} holds yes or no, but only a column named merge decides "
                    "which rows are merged. Name it merge, or delete it"
                )


def _trimmed(cell: str) -> str:
    return cell.strip().strip("\ufeff\u200b")


def _repeats_header(row: dict[str, str]) -> bool:
    return "keep" in row["keep"].casefold() and columns.is_header([row["keep"], row["remove"]])


def _wanted(row: dict[str, str]) -> bool:
    """Return whether a row asks for a merge."""
    if not row["keep"] and not row["remove"]:
        return False
    answer = row.get("merge", "yes").casefold()
    if answer in _NO:
        return False
    if answer not in _YES:
        raise ValueError(f"merge is {answer[:40]!r}. Write yes or no")
    for name, other in (("keep", "remove"), ("remove", "keep")):
        if not row[name]:
            raise ValueError(
                f"{other} is {row[other][:40]!r}, but {name} is empty. Fill it in or delete the row"
            )
    return True


def _keys(cell: str) -> list[int | str]:
    if not cell.isdigit() and _LIST.fullmatch(cell) and not _GROUPED.fullmatch(cell):
        return [_key(part) for part in re.findall("[0-9]+", cell)]
    return [_key(cell)]


def _key(cell: str) -> int | str:
    """Return the key that a cell holds, however a spreadsheet has written it."""
    if cell.startswith("'"):
        return unguarded(cell)
    if text := _AS_TEXT.fullmatch(cell):
        return text[1]
    if integer := _INTEGER.fullmatch(cell.translate(_WIDE_DIGITS)):
        return int(integer[1])
    if written := _EXPONENT.fullmatch(cell):
        first, rest, places = written[1], written[2] or "", int(written[3])
        # Only with every digit written is it certain, and a spreadsheet keeps no more than 15.
        if places < 15 and len(rest.rstrip("0")) <= places <= len(rest):
            return int(first + rest[:places])
        raise ValueError(
            f"the spreadsheet rounded a key to {cell[:40]}. Format the column as text and enter the key again"
        )
    if _GROUPED.fullmatch(cell):
        raise ValueError(
            f"{cell[:40]!r} could be one key or several. Write keys without thousands separators, one to a "
            "row, or put an apostrophe before a key that is really written so"
        )
    return unguarded(cell)
