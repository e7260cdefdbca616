"""The text of a file that a person saved or pasted."""

import re

from charset_normalizer import from_bytes

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an old Office file (.xls or .doc), or one with a password",
    b"\x1f\x8b": "compressed",
    b"SQLite format 3": "a SQLite database",
    b"{\\rtf": "rich text",
    b"%PDF": "a PDF",
}
_FENCED = re.compile(r"\s*+```\w*+(.*[\r\n])```\s*+", re.DOTALL)
_CURLY_QUOTES = re.compile("[“”„‘’]")
_SAVE_AGAIN = "Save it as plain UTF-8 text (in a spreadsheet, as CSV)"


def read_text(data: bytes) -> str:
    """Return a file's text. Raises ValueError, naming the cause, for what is not text."""
    for start, kind in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise ValueError(f"it is {kind}. {_SAVE_AGAIN}")
    # These files are too short for statistics, which take some UTF-8 for Windows-1252. A sample of one
    # character leaves the choice to the byte order mark, and to which encodings the whole file is valid in.
    match = from_bytes(
        data, cp_isolation=_ENCODINGS, steps=1, chunk_size=1, threshold=100, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise ValueError(f"it holds binary data, or UTF-16 without a byte order mark. {_SAVE_AGAIN}")
    # Old Windows tools end a file with Ctrl-Z.
    text = str(match).lstrip("\ufeff").removesuffix("\x1a")
    # Text copied from a chat comes in a Markdown fence.
    fenced = _FENCED.fullmatch(text)
    return fenced[1] if fenced else text


def syntax_advice(text: str) -> str:
    """Say how to mend a syntax error, naming the characters that word processors put in."""
    if _CURLY_QUOTES.search(text):
        return 'Correct that line; quotes must be straight ("), not curly'
    if "\xa0" in text:
        return "Correct that line; the file holds no-break spaces, which must be plain ones"
    return "Correct that line"
