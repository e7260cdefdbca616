"""Text from bytes, however an editor or a spreadsheet saved it."""

import codecs
import re

# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"\x1f\x8b": "compressed",
    b"SQLite format 3": "a SQLite database",
    b"{\\rtf": "rich text",
    b"%PDF": "a PDF",
}
_FENCED = re.compile(r"\s*```\w*(.*[\r\n])```\s*", re.DOTALL)
_SAVE_AGAIN = "Save it as plain UTF-8 text (in a spreadsheet, as CSV)"


def decode(data: bytes) -> str:
    """Raises ValueError, naming the cause, for what is not text."""
    for start, kind in _NOT_TEXT.items():
        if data.startswith(start):
            raise ValueError(f"it is {kind}. {_SAVE_AGAIN}")
    encoding = _evident_encoding(data)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            raise ValueError(f"it is not valid {encoding} at byte {error.start}. {_SAVE_AGAIN}") from error
        text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise ValueError(f"it holds binary data. {_SAVE_AGAIN}")
    # Old Windows tools end a file with Ctrl-Z.
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    # Text copied from a chat comes in a Markdown fence.
    return fenced[1] if (fenced := _FENCED.fullmatch(text)) else text


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:400]
    for offset, encoding in enumerate(("utf-16-be", "utf-16-le")):
        if head[offset::2].count(0) > len(head) / 4:
            return encoding
    return None
