"""What a tool's process hands back to `finder.py`."""

import json
import resource
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path


def write_answer(path: Path, links: Mapping[str, Sequence[Sequence[object]]]) -> None:
    path.write_text(json.dumps({"megabytes": _peak_megabytes(), "links": links}))


def _peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
