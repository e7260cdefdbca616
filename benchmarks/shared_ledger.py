"""Pages of plans and of audit events, in a large ledger on PostgreSQL.

    python benchmarks/shared_ledger.py [--plans 100000] [--events 1000000] [--runs 9]

It starts a throwaway server, applies one real plan, and copies that plan's row and events under new ids and keys. A
third of the copies are open, a third superseded and a third applied by two people. The copied events are not a valid
chain, which paging does not read. Times are wall-clock, and it fails if a page takes 100 ms.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from rehearsal import Workspace
from rehearsal.ledger import open_ledger
from rehearsal.runtime.home import Home

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import servers

LIMIT_MS = 100
START = datetime(2025, 1, 1, tzinfo=UTC)

PLANS = """
INSERT INTO plans SELECT copy.*
FROM plans, generate_series(2, :plans) n, jsonb_populate_record(plans, jsonb_build_object(
    'number', n, 'id', left(md5(n::text), 12), 'state', CASE WHEN n % 3 = 0 THEN 'applied' END,
    'successor', CASE WHEN n % 3 = 1 THEN plans.id END)) copy
"""
APPROVALS = """
INSERT INTO plan_approvals SELECT id, person, digest, person, person, created_at
FROM plans, unnest(ARRAY[session_user::text, 'other']) person WHERE state = 'applied'
"""
# An event each second. A plan's events lie together, and each plan has two customers of its own.
EVENTS = """
INSERT INTO audit_events SELECT n, regexp_replace(
    replace(replace(body, :plan, left(md5(owner::text), 12)), '[1,2]', format('[%s,%s]', 2 * owner, 2 * owner + 1)),
    '"at":"[^"]*"', format('"at":%s', to_json(CAST(:start AS timestamptz) + n * interval '1 second'))
), hash
FROM generate_series(5, :events) n, LATERAL (SELECT 2 + n::bigint * (:plans - 2) / :events AS owner) own,
    LATERAL (SELECT body, hash FROM audit_events WHERE seq = 2 + n % 3) original
"""


def fill(home, url, plan, options):
    values = {"plans": options.plans, "events": options.events, "plan": plan, "start": str(START)}
    with closing(open_ledger(Home(home), url)) as ledger, ledger.loading() as connection:
        for statement in (PLANS, APPROVALS, EVENTS):
            connection.execute(sa.text(statement), values)
    servers.run(url, "VACUUM")


def milliseconds(call, runs):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        assert call()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def pages(workspace, name, options):
    def events(**filters):
        return list(workspace.audit(limit=50, **filters))

    middle = workspace.plans(offset=options.plans // 2, limit=1).items[0].id
    halfway = START + timedelta(seconds=options.events // 2)
    return {
        "Plans: the newest": lambda: workspace.plans().items,
        "Plans: the oldest": lambda: workspace.plans(offset=options.plans - 50).items,
        "Plans: of one source": lambda: workspace.plans(name).items,
        "Plans: applied": lambda: workspace.plans(status=["applied"]).items,
        "Plans: waiting for you": lambda: workspace.waiting().items,
        "Events: the newest": lambda: events(newest_first=True),
        "Events: the oldest, by offset": lambda: events(newest_first=True, offset=options.events - 50),
        "Events: of one source": lambda: events(source=name, newest_first=True),
        "Events: of one plan": lambda: events(plan=middle, newest_first=True),
        "Events: of one customer": lambda: events(customer=options.plans, newest_first=True),
        "Events: of one hour": lambda: events(since=halfway, until=halfway + timedelta(hours=1)),
        "Events: from a time on": lambda: events(since=halfway),
        "Events: back from a time": lambda: events(until=halfway, newest_first=True),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--plans", type=int, default=100_000)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=9)
    options = parser.parse_args()
    with servers.PostgreSQL() as server, tempfile.TemporaryDirectory() as home:
        url = server.create_database()
        with Workspace(home, ledger=url) as workspace:
            name = workspace.sample().name
            plan = workspace.propose(name, {"merges": [{"keep": 1, "remove": [2]}]})
            workspace.apply(plan.id, digest=plan.digest, by="benchmark")
            fill(home, url, plan.id, options)
            servers.run(url, "INSERT INTO quorums SELECT identity, 2 FROM databases")
            print(
                f"| A page of 50, with {options.plans:,} plans and {options.events:,} events | ms |\n|---|--:|"
            )
            slowest = 0
            for label, call in pages(workspace, name, options).items():
                taken = milliseconds(call, options.runs)
                slowest = max(slowest, taken)
                print(f"| {label} | {taken:.1f} |", flush=True)
    sys.exit(slowest >= LIMIT_MS)


if __name__ == "__main__":
    main()
