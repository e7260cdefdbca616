"""Saying what a file is, when SQLite has found that it is no database."""

import re
from pathlib import Path

_READ_BYTES = 8192
_RESTORE = "Load it into a database, and connect that."
_IMPORT = "Rehearsal merges customers in the database that holds their orders: connect that."

# The first pattern that is found in the start of a file says what it is.
_KINDS = (
    (rb"\APGDMP", f"is a PostgreSQL dump, not a database. {_RESTORE}"),
    (
        rb"\A(PK\x03\x04|\xd0\xcf\x11\xe0)",
        "is a workbook or a zip archive, not a database. Give the database's file.",
    ),
    (
        rb"\A(\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd)",
        "is compressed. Unpack it, and give the database's file.",
    ),
    (
        rb"(?im)^(\xef\xbb\xbf)?\s*((CREATE|DROP) (TABLE|DATABASE)|INSERT INTO|BEGIN TRANSACTION|-- .*\bdump\b|/\*!\d)",
        f"is a SQL dump, not a database. {_RESTORE}",
    ),
    (rb"\A(\xef\xbb\xbf)?\s*[\[{]", f"is JSON, not a database. {_IMPORT}"),
    (
        rb"\A[^\x00-\x08\r\n]*[,;\t|][^\x00-\x08\r\n]*([\r\n][^\x00-\x08]*)?\Z",
        f"is a CSV file, not a database. {_IMPORT}",
    ),
)


def other_kind(path: Path) -> str | None:
    """Return the rest of a sentence about the file, or None if it is of no kind that people mistake for a database."""
    try:
        with path.open("rb") as file:
            start = file.read(_READ_BYTES)
    except OSError:
        return None
    if start[:2] in (b"\xff\xfe", b"\xfe\xff"):
        start = start.decode("utf-16", "ignore").encode()
    return next((words for pattern, words in _KINDS if re.search(pattern, start)), None)
