"""One run of the finder for `finder.py`: connect SHOP, find, read every group, and write ANSWER."""

import sys
import tempfile
from pathlib import Path

from find_answer import write_answer

from rehearsal import Workspace


def main(shop: Path, answer: Path) -> None:
    with tempfile.TemporaryDirectory() as home, Workspace(home) as workspace:
        workspace.connect("shop", str(shop))
        groups = [(group.tier, group.score, group.customers) for group in workspace.find("shop")]
    likely = [customers for tier, _, customers in groups if tier == "likely"]
    probable = [customers for _, score, customers in groups if score >= 0.5]
    write_answer(answer, {"likely": likely, "score at least 0.5": probable})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
