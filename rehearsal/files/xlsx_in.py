"""A sheet's header and rows, from an Excel workbook. A cell reads as it would if saved as CSV."""

import io
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import openpyxl

from rehearsal.files import columns
from rehearsal.files.sheet import Row, Sheet, TooLarge
from rehearsal.wording import listed

_MAX_UNPACKED_BYTES = 32 * 2**20
# About 8,000 rows of the finder's sheet. Parsing is slow, and a refusal must not wait long for it.
_MAX_ELEMENTS = 150_000
_LAST_ROW = 1_048_576
_SAVE_AGAIN = "Save it as .xlsx or as CSV"


def read_xlsx(data: bytes) -> Sheet:
    """Return the one visible sheet that names both columns. Raises ValueError, naming the cause."""
    try:
        _check_archive(data)
        # openpyxl warns of features that it would lose on saving, such as a drop-down list.
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(
                io.BytesIO(data), read_only=True, data_only=True, keep_links=False
            )
            with closing(workbook):
                return _only_sheet([sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"])
    except (TooLarge, _Refused):
        raise
    except Exception as error:
        # A damaged file can raise nearly anything, from the zip, XML or workbook reader.
        raise ValueError(f"it is a damaged workbook or zip archive. {_SAVE_AGAIN}") from error


class _Refused(ValueError):
    """A cause worded here, as against an error from the libraries."""


def _check_archive(data: bytes) -> None:
    """Refuse an archive that is no workbook, or that unpacks to more than can be read quickly."""
    too_large = TooLarge("it is too large a workbook. Save the sheet of merges as CSV")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        if "content.xml" in names:
            raise _Refused(f"it is an OpenDocument file (.ods), which is not read. {_SAVE_AGAIN}")
        if "xl/workbook.xml" not in names:
            raise _Refused(f"it is a zip archive, but no .xlsx workbook. {_SAVE_AGAIN}")
        if len(names) > 1000 or sum(part.file_size for part in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise too_large
        elements = 0
        for part in archive.infolist():
            with archive.open(part) as opened:
                content = opened.read(part.file_size)
            if b"<!ENTITY" in content:
                raise _Refused(f"it holds XML entities, which no spreadsheet writes. {_SAVE_AGAIN}")
            if not part.filename.startswith("xl/media/"):
                elements += content.count(b"<") - content.count(b"</")
    if elements > _MAX_ELEMENTS:
        raise too_large


def _only_sheet(worksheets: list[Any]) -> Sheet:
    titles: list[Sequence[str]] = []
    headers: dict[Any, Row] = {}
    for worksheet in worksheets:
        # Some programs write a wrong size, and the rows past it would be left out.
        worksheet.reset_dimensions()
        for number, cells in _rows(worksheet, 1, columns.TITLE_ROWS, columns.MAX_COLUMNS):
            if columns.is_header(cells):
                headers[worksheet] = number, cells
                break
            titles.append(cells)
    if not headers:
        names = listed(repr(worksheet.title) for worksheet in worksheets)
        raise _Refused(f"{columns.no_header(titles)} in its sheets, {names}. Add one")
    if len(headers) > 1:
        names = listed(repr(worksheet.title) for worksheet in headers)
        raise _Refused(
            f"the sheets {names} each have the columns keep and remove. Hide or delete all but one"
        )
    [(worksheet, (number, header))] = headers.items()
    width = max(position for position, cell in enumerate(header, 1) if cell)
    # A few columns without a heading are read too, in case they hold a decision.
    rows = list(_rows(worksheet, number + 1, _LAST_ROW, width + 10))
    return Sheet(header[:width], rows, f"sheet {worksheet.title!r}, row")


def _rows(worksheet: Any, first: int, last: int, width: int) -> Iterator[Row]:
    """Yield each row's number and texts."""
    rows = islice(worksheet.iter_rows(min_row=first, max_col=width), last - first + 1)
    previous = None
    for number, row in enumerate(rows, first):
        # One object stands for every row of a gap, which may be a million long.
        if row is not previous:
            yield number, ["" if cell.value is None else _text(cell) for cell in row]
        previous = row


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    # A spreadsheet keeps 15 digits. Written so, a longer key is refused as rounded.
    if abs(value) >= 10**15:
        return f"{value:.14E}"
    if value != int(value):
        return str(value)
    # The format 0000 is how a spreadsheet shows the key 0042.
    digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
    return str(int(value)).zfill(digits)
