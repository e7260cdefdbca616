"""Where the workspace is when nobody says."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from rehearsal.errors import RehearsalError


def default_home() -> Path:
    if given := os.environ.get("REHEARSAL_HOME"):
        return Path(given)
    from platformdirs import user_data_path

    return user_data_path("rehearsal", appauthor=False)


def hermes_home(profile: str | None = None) -> Path:
    """The workspace of the Hermes plugin: in `profile`, or in the profile that `hermes` would start in."""
    native = _native_hermes()
    folder = Path(os.environ.get("HERMES_HOME", "").strip() or native)
    in_profile = folder.parent.name == "profiles"
    root = folder.parent.parent if in_profile else folder
    if folder.resolve().is_relative_to(native.resolve()):
        root = native
    if profile is None and not in_profile:
        with suppress(OSError, ValueError):
            active = (root / "active_profile").read_text(encoding="utf-8").strip()
            profile = None if active in ("", "default") else active
    if profile is not None:
        name = profile.strip().lower()
        folder = root if name == "default" else root / "profiles" / name
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name) or not folder.is_dir():
            raise RehearsalError(
                "hermes_not_found", f"Hermes has no profile {profile!r} in {root}. See `hermes profile list`."
            )
    if not folder.is_dir():
        raise RehearsalError(
            "hermes_not_found", f"There is no Hermes folder at {folder}. Run Hermes once, or set HERMES_HOME."
        )
    return in_hermes_profile(folder)


def in_hermes_profile(folder: Path) -> Path:
    """Hermes keeps a plugin's data under its name, apart from the code that updates and removal replace."""
    return folder / "plugin-data" / "hermes-rehearsal"


def _native_hermes() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA", "").strip() or Path.home() / "AppData/Local") / "hermes"
    return Path.home() / ".hermes"
