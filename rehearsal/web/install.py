"""Gives a pip-installed plugin its dashboard tab and Desktop page, which Hermes reads only from a folder.

python -m rehearsal.web.install ~/.hermes
"""

import argparse
import shutil
import sys
from pathlib import Path

from rehearsal.errors import RehearsalError

_WEB = Path(__file__).parent


def install(hermes_home: Path) -> Path:
    if not (hermes_home / "config.yaml").is_file():
        message = f"{hermes_home} has no config.yaml. Give the folder of a Hermes profile, such as ~/.hermes."
        raise RehearsalError("not_a_profile", message)
    folder = hermes_home / "plugins" / "hermes-rehearsal"
    if (folder / "plugin.yaml").exists():
        message = f"{folder} holds the whole plugin, pages included. Use `hermes plugins update` for that."
        raise RehearsalError("already_installed", message)
    # A wheel carries the two folders inside the package, and a checkout at its root.
    shipped = _WEB / "plugin" if (_WEB / "plugin").is_dir() else _WEB.parents[1]
    try:
        for part in ("dashboard", "desktop"):
            without_caches = shutil.ignore_patterns("__pycache__")
            shutil.copytree(shipped / part, folder / part, ignore=without_caches, dirs_exist_ok=True)
    except OSError as error:
        raise RehearsalError(
            "unwritable", f"Cannot write {folder} ({error}). Check its permissions."
        ) from None
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m rehearsal.web.install", description=__doc__)
    parser.add_argument("hermes_home", type=Path, help="the profile's folder, such as ~/.hermes")
    try:
        print(f"Wrote {install(parser.parse_args().hermes_home.expanduser())}. Restart the dashboard.")
    except RehearsalError as refusal:
        sys.exit(refusal.message)
