"""A sheet's header and rows, from text with commas, semicolons, tabs or bars between its cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from rehearsal.files import columns
from rehearsal.files.sheet import MAX_ROWS, Row, Sheet, TooLarge

_DELIMITERS = ",;\t|"
_LONGEST_HEADER = 20_000
_SPACE_AFTER_LAST_QUOTE = re.compile(r'" ++(?=[\r\n]*$)')


def read_csv(text: str) -> Sheet:
    """Return the rows under the first line that names both columns. That line also shows the delimiter."""
    lines = io.StringIO(_without_empty_end(text), newline="")
    titles = []
    for number, line in enumerate(islice(lines, columns.TITLE_ROWS), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True), [])
            if columns.is_header(cells):
                return Sheet(cells, _rows(lines, delimiter, number), "line")
            titles.append(cells[: columns.MAX_COLUMNS])
    raise ValueError(
        f"{columns.no_header(titles)}. Add one, with commas, semicolons or tabs between the cells, or give JSON"
    )


def _without_empty_end(text: str) -> str:
    """Cut off the empty rows that a spreadsheet saves after the last, and refuse too many of the others."""
    filled = len(text.rstrip(f"{_DELIMITERS} \r\n"))
    if max(text.count("\n", 0, filled), text.count("\r", 0, filled)) > MAX_ROWS:
        raise TooLarge(f"it has more than {MAX_ROWS:,} lines. Split it into several proposals")
    line_end = re.compile(r"[\r\n]").search(text, filled)
    return text[: line_end.start()] if line_end else text


def _rows(lines: Iterator[str], delimiter: str, header_line: int) -> Iterator[Row]:
    trimmed = (_SPACE_AFTER_LAST_QUOTE.sub('"', line) if '" ' in line else line for line in lines)
    # Strict, because a stray quote would otherwise swallow the rows after it.
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for cells in reader:
            yield line, cells
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} is not valid CSV ({error}). Check its quotation marks") from error
