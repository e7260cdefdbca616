"""Reading a mapping from a TOML file. Only the syntax is checked here."""

import os
import tomllib
from pathlib import Path
from typing import Any

from rehearsal.errors import RehearsalError
from rehearsal.files.text import read_text, syntax_advice

MAX_MAPPING_BYTES = 1024 * 1024


def read_mapping(path: str | os.PathLike[str], what: str = "mapping") -> dict[str, Any]:
    """Return the content of a TOML file. `what` it should be is a mapping or a profile."""
    text = ""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(MAX_MAPPING_BYTES + 1)
        if len(data) > MAX_MAPPING_BYTES:
            raise ValueError("it is larger than 1 MiB. Check that this is the TOML file you meant")
        text = read_text(data).replace("\r\n", "\n").replace("\r", "\n")
        return tomllib.loads(text)
    except OSError as error:
        cause = f"{error.strerror}. Check the path"
    except tomllib.TOMLDecodeError as error:
        cause = f"it is not valid TOML: {error}. {syntax_advice(text)}"
    except RecursionError:
        cause = "it is nested too deeply. Check that this is the TOML file you meant"
    except (ValueError, RuntimeError) as error:
        cause = str(error)
    raise RehearsalError(f"invalid_{what}", f"Cannot read the {what} {os.fspath(path)}: {cause}.")
