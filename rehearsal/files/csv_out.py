"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from rehearsal.normalize import plain

# A leading apostrophe is guarded too, so that removing one always gives the value back.
_FORMULA = re.compile(r"""['\t\r\n]|[\s"]*+[=+\-@＝＋－＠]""")
# Opened with another separator, a cell is cut at these, whatever its quotes, and each part is read as a cell.
# Apostrophes that are there already are matched too, so that `unguarded` always gives the value back.
_BEFORE_INNER_FORMULA = re.compile(r"""(?<=[,;|\t\n])(?=[ "']*+[=+\-@＝＋－＠])""")
_INNER_GUARD = re.compile(r"""(?<=[,;|\t\n])'(?=[ "']*+[=+\-@＝＋－＠])""")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)")


class Verbatim(str):
    """Text that a spreadsheet must not turn into a number or a date, such as the key 007."""


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return the rows as CSV, with an apostrophe before whatever could run as a formula. None is an empty cell."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    return out.getvalue()


def unguarded(cell: str) -> str:
    """Return a cell's text without the apostrophes that `csv_text` put in."""
    if "'" not in cell:
        return cell
    return _INNER_GUARD.sub("", cell.removeprefix("'"))


def _cell(value: object) -> str:
    if isinstance(value, int | float | Decimal):
        return str(value)
    text = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], plain(value))
    text = _BEFORE_INNER_FORMULA.sub("'", text)
    return f"'{text}" if isinstance(value, Verbatim) or _FORMULA.match(text) else text
