"""Generated shops on all three engines: does an undo restore every stored byte, and which merges are blocked?

    python benchmarks/schemas.py [--seeds 0:10000] [--jobs 2] [--engine sqlite] [--record FILE]
    python benchmarks/schemas.py --show 17

A seed fixes a shop's engine, schema, rows, proposals and answers. Of every ten, eight are on SQLite and one is on
each server. In every third shop no name has a meaning, and every seventh may merge twice, undo merge by merge or
reuse a key. With --record each result is added to a file, and seeds that
it has already are not run again. --show tells one seed's whole story. Exits with 1 if any shop failed.
"""

import argparse
import atexit
import gc
import os
import re
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from random import Random

from pydantic import BaseModel
from rich.console import Console
from rich.progress import track

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support import ledgers, servers, shops, trials
from support.round_trips import DifferedAfterUndo, RoundTrip

ENGINES = ("sqlite",) * 8 + servers.DIALECTS

# Blocked merges are sorted by what the checks said. Any that is not for one of these causes counts as safe.
UNSAFE = {
    "an order is never dropped": "Two orders would share a unique key",
    "cannot move: .* has no": "Rows refer to a value that the row which stays does not have",
    "would refer to a row of .* that does not exist": "A taken value would refer to no row",
    "marked as different": "An earlier answer marked the customers as different people",
    "cannot be undone": "The database would not take a removed row back",
}
SAFE = {
    "UNIQUE constraint failed|already has that value|unique violation": "A collision that was not asked about",
    "The database refuses": "The database refused a write for another reason",
    "would be orphaned": "A row would be orphaned",
}


class Result(BaseModel):
    seed: int
    proposed: int = 0
    applied: int = 0
    blocked: list[str] = []
    """For each blocked merge, what the checks said against it."""
    differed: str | None = None
    """How the shop differed after its undo."""
    failed: str | None = None
    """Any other broken promise or error."""


def engine_of(seed: int) -> str:
    return ENGINES[seed % len(ENGINES)]


def run_seed(seed: int, note: Callable[[str], None] = lambda _: None) -> Result:
    result = Result(seed=seed)
    with trials.fresh(engine_of(seed)) as (workspace, shop):
        trip = RoundTrip(workspace, shop, Random(seed), note, nameless=seed % 3 == 0, detours=seed % 7 == 0)
        try:
            trip.run()
        except DifferedAfterUndo as difference:
            note(traceback.format_exc())
            result.differed = str(difference)
        except Exception as error:
            note(traceback.format_exc())
            result.failed = f"{type(error).__name__}: {error}"
    result.proposed, result.applied = trip.reached["merges proposed"], trip.reached["merges applied"]
    objections = defaultdict(list)
    for finding in trip.blocked:
        objections[finding.merge].append(finding.message)
    result.blocked = [" ".join(messages) for messages in objections.values()]
    return result


def prepare_worker() -> None:
    lifetime = ExitStack()
    lifetime.enter_context(ledgers.replayed_migrations())
    atexit.register(lifetime.close)
    gc.freeze()
    gc.set_threshold(20_000)


def run_all(seeds: list[int], jobs: int) -> Iterator[Result]:
    # A spawned worker runs its exit handlers, which stop its servers.
    pool = ProcessPoolExecutor(jobs, get_context("spawn"), prepare_worker)
    try:
        yield from pool.map(run_seed, seeds)
    finally:
        pool.shutdown(cancel_futures=True)


def gather(seeds: list[int], jobs: int, record: Path) -> list[Result]:
    """Return each seed's result, running those that the record lacks."""
    with record.open("a+") as file:
        file.seek(0)
        results = {result.seed: result for result in map(Result.model_validate_json, file)}
        missing = [seed for seed in seeds if seed not in results]
        for result in track(
            run_all(missing, jobs), "Shops", total=len(missing), console=Console(stderr=True)
        ):
            results[result.seed] = result
            print(result.model_dump_json(exclude_defaults=True), file=file, flush=True)
    return [results[seed] for seed in seeds]


def cause_among(causes: dict[str, str], message: str) -> str | None:
    return next((cause for pattern, cause in causes.items() if re.search(pattern, message)), None)


def report(results: list[Result]) -> None:
    print(
        "| Engine | Shops | Merges | Applied | Blocked, unsafe | Blocked, safe | Differed after undo | Other failures |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for engine in shops.DIALECTS:
        own = [result for result in results if engine_of(result.seed) == engine]
        is_safe = [not cause_among(UNSAFE, message) for result in own for message in result.blocked]
        figures = [
            len(own),
            sum(result.proposed for result in own),
            sum(result.applied for result in own),
            is_safe.count(False),
            is_safe.count(True),
            sum(result.differed is not None for result in own),
            sum(result.failed is not None for result in own),
        ]
        print(f"| {engine} | {' | '.join(f'{figure:,}' for figure in figures)} |")
    safe, unsafe = [], []
    for result in results:
        for message in result.blocked:
            if cause := cause_among(UNSAFE, message):
                unsafe.append((cause, result.seed))
            else:
                safe.append((cause_among(SAFE, message) or message, result.seed))
    list_by_cause("Differed after undo", [(r.differed, r.seed) for r in results if r.differed is not None])
    list_by_cause("Other failures", [(r.failed, r.seed) for r in results if r.failed is not None])
    list_by_cause("Blocked, though safe", safe)
    list_by_cause("Blocked as unsafe", unsafe)


def list_by_cause(title: str, found: list[tuple[str, int]]) -> None:
    print(f"\n{title}: {len(found):,}")
    seeds = defaultdict(list)
    for cause, seed in found:
        seeds[cause[:300]].append(seed)
    for cause, own in sorted(seeds.items(), key=lambda item: -len(item[1])):
        print(f"{len(own):>6,}  {cause}\n        seeds {' '.join(map(str, dict.fromkeys(own)))}")


def seed_range(text: str) -> range:
    first, end = text.split(":")
    return range(int(first), int(end))


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=seed_range, default="0:10000", metavar="FIRST:END")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--engine", choices=shops.DIALECTS)
    parser.add_argument("--record", type=Path, default=os.devnull, metavar="FILE")
    parser.add_argument("--show", type=int, metavar="SEED")
    options = parser.parse_args()
    # PyMySQL would load every trusted certificate for each connection.
    os.environ["SSL_CERT_FILE"] = os.devnull
    if options.show is None:
        seeds = [seed for seed in options.seeds if options.engine in (None, engine_of(seed))]
        results = gather(seeds, options.jobs, options.record)
    else:
        results = [run_seed(options.show, print)]
    report(results)
    return all(result.differed is None and result.failed is None for result in results)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
