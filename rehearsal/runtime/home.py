"""The workspace's folder on this machine, and where it is by default."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rehearsal.errors import RehearsalError, cannot_write

if TYPE_CHECKING:
    from filelock import BaseFileLock


class Home:
    """The folder for what a workspace keeps on this machine. Only its owner can read it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().resolve()

    def create(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise RehearsalError(
                "ledger_unavailable", f"The workspace {self.path} is not a folder. Choose another."
            )
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    def folder(self, name: str) -> Path:
        """Return a private subfolder, making it if need be."""
        path = self.path / name
        try:
            path.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise _unavailable(f"the folder {path}", error) from None
        return path

    def lock(self, name: str) -> "BaseFileLock":
        """Return a lock between this machine's processes. The OS frees it when its holder dies."""
        from filelock import FileLock

        path = self.folder("locks") / f"{name}.lock"
        try:
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        except OSError as error:
            raise _unavailable(f"the lock {path}", error) from None
        return FileLock(path, mode=0o600)


def _unavailable(what: str, error: OSError) -> RehearsalError:
    return RehearsalError("ledger_unavailable", cannot_write(what, error).message)


def default_home() -> Path:
    """Return `REHEARSAL_HOME`, or else the platform's folder for this user's data."""
    if given := os.environ.get("REHEARSAL_HOME"):
        return Path(given)
    from platformdirs import user_data_path

    return user_data_path("rehearsal", appauthor=False)


def hermes_home(profile: str | None = None) -> Path:
    """Return the Hermes plugin's workspace: in `profile`, or in the profile that `hermes` would start in."""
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
    """Return the workspace in a Hermes profile. It is apart from the plugin's code, which updates replace."""
    return folder / "plugin-data" / "hermes-rehearsal"


def _native_hermes() -> Path:
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA", "").strip() or Path.home() / "AppData/Local") / "hermes"
    return Path.home() / ".hermes"
