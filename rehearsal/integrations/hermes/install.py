"""What is left to do where Hermes installed the plugin's folder but not its dependencies."""

from importlib import invalidate_caches
from pathlib import Path

from rehearsal.next_steps import install_command

_PROJECT = Path(__file__).parents[3] / "pyproject.toml"
_DRIVERS = ("psycopg", "pymysql")
"""All but a database server works without these, and connecting one says how to install its own."""
_complete = False


def advice() -> str | None:
    """Return a message with the one command that installs what is missing or too old; None when nothing is."""
    global _complete
    if _complete:
        return None
    missing = _missing()
    if all(requirement.startswith(_DRIVERS) for requirement in missing):
        _complete = True
        return None
    command = install_command(*missing)
    return (
        f"Rehearsal needs packages that Hermes did not install. Run this, then restart Hermes:\n\n{command}"
    )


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
