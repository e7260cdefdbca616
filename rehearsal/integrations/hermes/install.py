"""What is left to do where Hermes installed the plugin's folder but not its dependencies."""

import re
import sys
from importlib import invalidate_caches, util
from pathlib import Path

_PROJECT = Path(__file__).parents[3] / "pyproject.toml"
_complete = False


def advice() -> str | None:
    """A message with the one command that installs what is missing or too old; None when nothing is."""
    global _complete
    if _complete or not (missing := _missing()):
        _complete = True
        return None
    if util.find_spec("pip"):
        command = [sys.executable, "-m", "pip", "install", *missing]
    else:
        command = ["uv", "pip", "install", "--python", sys.executable, *missing]
    # Double quotes, because they mean the same to a POSIX shell and to cmd.exe.
    line = " ".join(f'"{word}"' if re.search(r"[^\w./\\:-]", word) else word for word in command)
    return f"Rehearsal needs packages that Hermes did not install. Run this, then restart Hermes:\n\n{line}"


def _missing() -> list[str]:
    # A wheel has no manifest beside it, and pip has seen to its dependencies.
    if not _PROJECT.with_name("plugin.yaml").exists():
        return []
    import tomllib

    invalidate_caches()
    required: list[str] = tomllib.loads(_PROJECT.read_text(encoding="utf-8"))["project"]["dependencies"]
    return [item for item in required if not _satisfied(item)]


def _satisfied(text: str) -> bool:
    from importlib import metadata

    from packaging.requirements import Requirement  # Hermes's own dependency.

    wanted = Requirement(text)
    if wanted.marker and not wanted.marker.evaluate():
        return True
    found = next(iter(metadata.distributions(name=wanted.name)), None)
    return found is not None and wanted.specifier.contains(found.version, prereleases=True)
