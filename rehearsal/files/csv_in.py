"""A proposal from a sheet with the columns keep and remove."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

_DELIMITERS = ",;\t|"
_TITLE_LINES = 100
_COLUMNS = ("keep", "remove", "merge", "reason")
_JSON_ONLY = ("take", "reassign")
_YES = frozenset({"yes", "y", "x", "true", "1", "1.0", "ja", "oui", "si", "sí", "wahr", "vrai", "verdadero"})
_NO = frozenset({"", "no", "n", "false", "0", "0.0", "nein", "non", "falsch", "faux", "falso"})

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,99})(?:[.,]0{1,2}|\.0{4,})?")
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}(?:[,.'’\s][0-9]{3})+(?:[.,][0-9]{1,2})?")
_EXPONENT = re.compile(r"(-?[0-9])(?:[.,]([0-9]+))?[eE]\+([0-9]{1,3})")
_WIDE_DIGITS = str.maketrans("０１２３４５６７８９", "0123456789")
_LIST = re.compile(r"[0-9]+(?:(?:\s*[;|]\s*|,?\s+)[0-9]+)+")
_AS_TEXT = re.compile(r'="(.*)"')


def read_sheet(text: str) -> dict[str, Any]:
    """Rows that share a keep become one merge. Raises ValueError, naming the line and the cause."""
    lines = io.StringIO(text, newline="")
    header_line, delimiter, header = _header(lines)
    columns = _columns(header)
    removed: dict[int | str, dict[int | str, None]] = {}
    reasons: dict[int | str, dict[str, None]] = {}
    for line, cells in _rows(lines, delimiter, header_line):
        row = {name: cells[index] if index < len(cells) else "" for name, index in columns.items()}
        if _heading(row["keep"]) == "keep" and _heading(row["remove"]) == "remove":
            continue
        try:
            if any(cells[len(header) :]):
                raise ValueError(
                    "it has more cells than the header. Put each customer to remove on its own row"
                )
            if _wanted(row):
                keep = _key(row["keep"])
                removed.setdefault(keep, {}).update(dict.fromkeys(_keys(row["remove"])))
                reasons.setdefault(keep, {})[row.get("reason", "").removeprefix("'")] = None
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
    if not removed:
        hint = "Write yes in the merge column of those you want" if "merge" in columns else "Add some"
        raise ValueError(f"no row asks for a merge. {hint}")
    merges = []
    for keep, remove in removed.items():
        reason = "; ".join(filter(None, reasons[keep]))
        merges.append({"keep": keep, "remove": list(remove)} | ({"reason": reason} if reason else {}))
    return {"merges": merges}


def _header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The first line that names both columns, which also shows the delimiter."""
    for number, line in enumerate(islice(lines, _TITLE_LINES), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])
            header = [_heading(cell) for cell in cells]
            if "keep" in header and "remove" in header:
                return number, delimiter, header
    raise ValueError(
        "no header row names the columns keep and remove. Add one, with commas, semicolons or tabs "
        "between the cells, or give JSON"
    )


def _heading(cell: str) -> str:
    return cell.strip().strip("\ufeff\u200b'\"#*: ").casefold()


def _columns(header: list[str]) -> dict[str, int]:
    for name in _COLUMNS:
        if header.count(name) > 1:
            raise ValueError(f"two columns are named {name}. Rename or delete one")
    for name in _JSON_ONLY:
        if name in header:
            raise ValueError(f"a sheet cannot carry {name}. Delete that column, or give the proposal as JSON")
    return {name: header.index(name) for name in _COLUMNS if name in header}


def _rows(lines: Iterator[str], delimiter: str, header_line: int) -> Iterator[tuple[int, list[str]]]:
    # Strict, because a stray quote would otherwise swallow the rows after it.
    trimmed = (re.sub(r'" +(?=[\r\n]*$)', '"', line) for line in lines)
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for cells in reader:
            yield line, [cell.strip().strip("\ufeff\u200b") for cell in cells]
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} is not valid CSV ({error}). Check its quotation marks") from error


def _wanted(row: dict[str, str]) -> bool:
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
    if _LIST.fullmatch(cell) and not _GROUPED.fullmatch(cell):
        return [_key(part) for part in re.findall("[0-9]+", cell)]
    return [_key(cell)]


def _key(cell: str) -> int | str:
    if cell.startswith("'"):
        return cell[1:]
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
    return cell
