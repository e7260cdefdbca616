"""Writes a document, such as a CSV export, to standard output or to a new file."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from rehearsal.cli import context
from rehearsal.errors import RehearsalError
from rehearsal.render.text import safe_lines

Output = Annotated[
    str | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this new file instead.")
]


def deliver(text: str, output: str | None) -> None:
    """Write a document in UTF-8, whatever the locale. An existing file is never replaced."""
    text = text if text.endswith("\n") else f"{text}\n"
    data = text.encode(errors="backslashreplace")
    if output not in (None, "-"):
        path = Path(str(output)).expanduser()
        _create(path, data)
        context.show({"written": str(path), "bytes": len(data)}, lambda: f"Wrote {path}")
    elif sys.stdout.isatty():
        sys.stdout.write(safe_lines(text))
    else:
        sys.stdout.buffer.write(data)


def _create(path: Path, data: bytes) -> None:
    try:
        # It holds customers' details, so it starts as private as the ledger.
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            try:
                file.write(data)
                file.flush()
            except BaseException:
                path.unlink()
                raise
    except FileExistsError:
        raise RehearsalError("file_exists", f"{path} exists. Remove it, or choose another name.") from None
    except OSError as error:
        raise RehearsalError(
            "unwritable", f"Cannot write {path}: {error.strerror}. Choose another place."
        ) from error
