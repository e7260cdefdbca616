"""What a person means by `profile=`: a shipped profile, a file, its content, `auto` or `none`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rehearsal.files.mappings import read_mapping
from rehearsal.shop.profiles import Choice, Profile
from rehearsal.shop.profiles.profile import named

Given = str | os.PathLike[str] | Mapping[str, Any]


def is_file(text: str) -> bool:
    """Whether text is a path. A bare word is a profile's name, even if a file is called so too."""
    return any(char in text for char in "./\\")


def read(given: Given) -> Choice:
    """The choice, before it is looked for in a database."""
    if isinstance(given, Mapping):
        return Choice(how="file", profile=Profile.parse("custom", given))
    if isinstance(given, os.PathLike) or is_file(given):
        return Choice(how="file", profile=Profile.parse(Path(given).stem, read_mapping(given, "profile")))
    match given.strip().casefold():
        case "auto":
            return Choice(how="auto")
        case "none":
            return Choice(how="none")
    return Choice(how="named", profile=named(given))
