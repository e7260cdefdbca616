"""Whether the cost of a rehearsal and of a decision on SQLite follows the merges or the size of the shop.

    python benchmarks/decisions.py [--sizes 10000 1000000] [--runs 5]

The shop is that of speed.py, with an index on `orders.customer_id`. The first rehearsal on each state of the file also
copies and surveys it, so that one is timed apart.
"""

import argparse
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from speed import SHOP, bare_merge, pairs, start_afresh

from rehearsal import Workspace


def proposal(merged):
    return {"merges": [{"keep": keep, "remove": [other]} for other, keep in merged]}


def run(folder, size, scope):
    """Yield each step's name and seconds."""

    def timed(verb, *arguments, **options):
        started = time.perf_counter()
        result = verb(*arguments, **options)
        return result, time.perf_counter() - started

    with Workspace(folder / "home") as workspace:
        workspace.connect("shop", folder / "shop.sqlite", scope=scope)
        hundred = proposal(pairs(size)[:: size // 10_000])
        yield "First rehearsal of 100 merges", timed(workspace.propose, "shop", hundred)[1]
        yield "Later rehearsal of 100 merges", timed(workspace.propose, "shop", hundred)[1]
        # These are strangers, so each merge raises a conflict.
        plan = workspace.propose("shop", proposal((key, key - 1) for key in range(2, size, size // 200)))
        conflict = plan.conflicts[0]
        decision = {conflict.id: "same"}
        yield (
            "Decision on 200 merges",
            timed(workspace.resolve, plan.id, decision, by="benchmark", reason="checked")[1],
        )
        plan = workspace.propose("shop", proposal(pairs(size)))
        yield (
            "Write lock, merging 1%",
            workspace.apply(plan.id, digest=plan.digest, by="benchmark").lock_seconds,
        )


def measure(root, size, runs):
    with closing(sqlite3.connect(original := root / f"{size}.sqlite")) as shop:
        shop.executescript(SHOP.format(size=size) + "CREATE INDEX by_customer ON orders (customer_id);")
    seconds, folder = defaultdict(list), root / "run"
    for scope in ("touched", "database") * runs:
        start_afresh(folder, original)
        for step, took in run(folder, size, scope):
            seconds[f"`{scope}`", step].append(took)
        start_afresh(folder, original)
        with closing(sqlite3.connect(folder / "shop.sqlite", isolation_level=None)) as shop:
            started = time.perf_counter()
            bare_merge(shop, size)
            seconds["None", "Write lock, merging 1% with bare SQL"].append(time.perf_counter() - started)
    return {key: statistics.median(found) for key, found in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        results = [measure(Path(root), size, options.runs) for size in options.sizes]
    print(f"| Scope | Seconds | {' | '.join(f'{size:,} customers' for size in options.sizes)} |")
    print("|---|---|" + "--:|" * len(results))
    for scope, step in sorted(results[0], key=lambda row: row[0], reverse=True):
        print(f"| {scope} | {step} | {' | '.join(f'{found[scope, step]:.2f}' for found in results)} |")


if __name__ == "__main__":
    main()
