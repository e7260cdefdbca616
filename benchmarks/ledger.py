"""Listing and finding plans in a large ledger.

    python benchmarks/ledger.py [--plans 20000] [--runs 9]

One real plan's row is copied until the ledger is that large. A third of the copies are open, a third
superseded and a third applied. Times are CPU time.
"""

import argparse
import secrets
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from rehearsal import Workspace
from rehearsal.web.api.record import news


def fill(ledger, count):
    with closing(sqlite3.connect(ledger)) as connection, connection:
        connection.row_factory = sqlite3.Row
        row = dict(connection.execute("SELECT * FROM plans").fetchone())
        fates = ({}, {"successor": row["id"]}, {"state": "applied"})
        copies = (row | fates[n % 3] | {"number": None, "id": secrets.token_hex(6)} for n in range(count - 1))
        values = ", ".join(f":{column}" for column in row)
        connection.executemany(f"INSERT INTO plans VALUES ({values})", copies)


def milliseconds(call, runs):
    times = []
    for _ in range(runs):
        started = time.process_time()
        call()
        times.append(time.process_time() - started)
    return 1000 * statistics.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--plans", type=int, default=20_000)
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, Workspace(home) as workspace:
        name = workspace.sample().name
        plan = workspace.propose(name, {"merges": [{"keep": 1, "remove": [2]}]})
        fill(Path(home) / "ledger.sqlite", options.plans)
        calls = {
            "A page": workspace.plans,
            "A page of one source": lambda: workspace.plans(name),
            "A page of the applied plans": lambda: workspace.plans(status=["applied"]),
            "A page of the waiting plans": lambda: workspace.plans(status=["ready", "needs_review"]),
            "The review app's poll": lambda: news(workspace),
            "A plan's merges, by a prefix of its id": lambda: workspace.merges(plan.id[:10]),
        }
        print(f"| With {options.plans:,} plans | ms |\n|---|--:|")
        for label, call in calls.items():
            print(f"| {label} | {milliseconds(call, options.runs):.1f} |")


if __name__ == "__main__":
    main()
