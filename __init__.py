"""Where Hermes enters when this repository is installed as a plugin folder."""

import importlib.util
import sys
from pathlib import Path


def load() -> None:
    """Make the package importable. The dashboard needs this too, and may come first."""
    if "rehearsal" not in sys.modules:
        # By its file, because this folder on sys.path would also put `tests` and `docs` in Hermes's way.
        spec = importlib.util.spec_from_file_location(
            "rehearsal", Path(__file__).parent / "rehearsal" / "__init__.py"
        )
        assert spec and spec.loader
        sys.modules["rehearsal"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["rehearsal"])


def register(ctx: object) -> None:
    load()
    from rehearsal.integrations import hermes

    hermes.register(ctx)
