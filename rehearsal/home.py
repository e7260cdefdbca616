"""Where the workspace is when nobody says."""

import os
from pathlib import Path


def default_home() -> Path:
    if given := os.environ.get("REHEARSAL_HOME"):
        return Path(given)
    from platformdirs import user_data_path

    return user_data_path("rehearsal", appauthor=False)
