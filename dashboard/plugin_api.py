"""The router that Hermes mounts, behind its own authentication, for its dashboard and for Desktop."""

import runpy
from pathlib import Path

# Hermes loads this file outside any package. A plugin folder has the package beside it; pip has installed it.
if (_entry := Path(__file__).parents[1] / "__init__.py").exists():
    runpy.run_path(str(_entry))["load"]()

from rehearsal import RehearsalError
from rehearsal.integrations.hermes import install, workspace_home
from rehearsal.web.api import create_router


def _home() -> Path:
    if advice := install.advice():
        raise RehearsalError("not_installed", advice)
    return workspace_home()


router = create_router(_home)
