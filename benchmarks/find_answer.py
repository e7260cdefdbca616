"""What a tool's process hands back to `finder.py`."""

import json
import resource
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path


def write_answer(path: Path, links: Mapping[str, Sequence[Sequence[object]]]) -> None:
    path.write_text(json.dumps({"megabytes": _peak_megabytes(), "links": links}))


def _peak_megabytes() -> float:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # On Linux, ru_maxrss starts from the parent's peak.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
