"""One run of the finder for `finder.py`: connect SHOP, find, read every group, and write ANSWER."""

import sys
import tempfile
from pathlib import Path

from find_answer import write_answer

from rehearsal import Workspace


def main(shop: Path, answer: Path) -> None:
    with tempfile.TemporaryDirectory() as home, Workspace(home) as workspace:
        workspace.connect("shop", str(shop))
        groups = [(group.tier, group.customers) for group in workspace.find("shop")]
    likely = [customers for tier, customers in groups if tier == "likely"]
    write_answer(answer, {"likely": likely, "both tiers": [customers for _, customers in groups]})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
