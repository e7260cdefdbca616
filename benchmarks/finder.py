"""Accuracy, time and memory of `Workspace.find`, with Splink beside it.

    python benchmarks/finder.py [LABELLED.csv ...] [--generated 100000 1000000] [--firms 5000] [--splink-python PYTHON]

A labelled file has one row a record and a `cluster` column, which neither tool is shown. Each file becomes
a SQLite shop, and each tool runs on it in a process of its own, timed from start to exit.
"""

import argparse
import csv
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import firms
import people

from rehearsal import Workspace

Links = list[list[int]]


@dataclass(frozen=True)
class Run:
    links: dict[str, Links]
    seconds: float
    cpu_seconds: float
    megabytes: float


def make_shop(
    path: Path, columns: Sequence[str], rows: Iterable[tuple[object, Sequence[object]]]
) -> list[object]:
    """Customers numbered from 1, with an order each. Returns their labels."""
    labels: list[object] = []

    def unlabelled() -> Iterable[Sequence[object]]:
        for label, values in rows:
            labels.append(label)
            yield values

    quoted = ['"{}"'.format(column.replace('"', '""')) for column in columns]
    with closing(sqlite3.connect(path)) as shop, shop:
        shop.execute(f"CREATE TABLE customers (id INTEGER PRIMARY KEY, {' TEXT, '.join(quoted)} TEXT)")
        shop.execute(
            "CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), "
            "total_cents INTEGER)"
        )
        shop.executemany(f"INSERT INTO customers VALUES (NULL{', ?' * len(columns)})", unlabelled())
        shop.execute("INSERT INTO orders SELECT id, id, 100 FROM customers")
    return labels


def labelled_shop(path: Path, file: Path, label: str) -> list[object]:
    with file.open(newline="", encoding="utf-8-sig") as lines:
        reader = csv.DictReader(lines)
        if label not in (reader.fieldnames or ()):
            sys.exit(f"{file} has no column {label!r}. Name the column of true clusters with --label.")
        columns = [name for name in reader.fieldnames or () if name not in (label, "id", "unique_id")]
        return make_shop(
            path, columns, ((row[label], [row[name] or None for name in columns]) for row in reader)
        )


def generated_shop(path: Path, kind: str, count: int) -> list[object]:
    columns, made = (firms.COLUMNS, firms.Firms()) if kind == "firms" else (people.COLUMNS, people.People())
    return make_shop(
        path, columns, ((label, [row[name] for name in columns]) for label, row in made.rows(count))
    )


def run(tool: str, python: str, shop: Path) -> Run | None:
    answer = shop.with_suffix(f".{tool}.json")
    start = time.perf_counter()
    command = [python, str(Path(__file__).with_name(f"find_with_{tool}.py")), str(shop), str(answer)]
    # On Linux a process's peak memory starts from its parent's, so a small shell is the parent.
    command = ["sh", "-c", '"$@"; exit $?', "sh", *command]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        return None
    result = json.loads(answer.read_text())
    return Run(
        result["links"], time.perf_counter() - start, usage.ru_utime + usage.ru_stime, result["megabytes"]
    )


def accuracy(links: Links, labels: list[object]) -> tuple[float, float, float]:
    """Pairwise precision, recall and F1, once linked customers are joined into clusters."""
    parent = list(range(len(labels)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = index = parent[parent[index]]
        return index

    for first, *others in links:
        for other in others:
            parent[root(other - 1)] = root(first - 1)
    roots = [root(index) for index in range(len(labels))]
    right, found, true = (
        sum(size * (size - 1) // 2 for size in Counter(clusters).values())
        for clusters in (zip(roots, labels, strict=True), roots, labels)
    )
    return right / (found or 1), right / (true or 1), 2 * right / (found + true or 1)


def report(name: str, shop: Path, labels: list[object], tools: Mapping[str, str]) -> None:
    for tool, python in tools.items():
        result = run(tool, python, shop)
        if result is None:
            print(f"| {name} | {tool} | failed | | | | | |", flush=True)
            continue
        scores = {variant: accuracy(links, labels) for variant, links in result.links.items()}
        if tool == "splink":
            # Splink is given its best threshold, chosen with the labels.
            scores = dict([max(scores.items(), key=lambda item: item[1][2])])
        for variant, (precision, recall, f1) in scores.items():
            print(
                f"| {name} | {tool}, {variant} | {precision:.3f} | {recall:.3f} | {f1:.3f} "
                f"| {result.seconds:.1f} | {result.cpu_seconds:.1f} | {result.megabytes:.0f} |",
                flush=True,
            )


def report_again(name: str, shop: Path) -> None:
    """Time `find` alone: first in full, and then after one customer in a hundred has another phone."""
    with tempfile.TemporaryDirectory() as home, Workspace(home) as workspace:
        workspace.connect("shop", str(shop))
        for label in ("`find` alone", "`find` after 1% changed"):
            start, cpu = time.perf_counter(), time.process_time()
            workspace.find("shop")
            seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
            print(f"| {name} | rehearsal, {label} | | | | {seconds:.1f} | {cpu:.1f} | |", flush=True)
            with closing(sqlite3.connect(shop)) as changed, changed:
                changed.execute("UPDATE customers SET phone = 2000000000 + id * 7 WHERE id % 100 = 0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, metavar="LABELLED.csv")
    parser.add_argument("--label", default="cluster", help="the column of true clusters")
    parser.add_argument("--generated", nargs="*", type=int, default=[], metavar="ROWS")
    parser.add_argument("--firms", nargs="*", type=int, default=[], metavar="ROWS")
    parser.add_argument(
        "--again", action="store_true", help="also time finding again after 1%% of customers change"
    )
    parser.add_argument("--only", choices=["rehearsal", "splink"])
    parser.add_argument("--splink-python", default=sys.executable, help="an interpreter that has Splink")
    arguments = parser.parse_args()
    pythons = {"rehearsal": sys.executable, "splink": arguments.splink_python}
    tools = {tool: python for tool, python in pythons.items() if arguments.only in (None, tool)}
    print("| Data | Tool | Precision | Recall | F1 | Wall s | CPU s | Peak MB |\n" + "|---" * 8 + "|")
    generated = [("people", count) for count in arguments.generated] + [("firms", n) for n in arguments.firms]
    for data in [*arguments.files, *generated]:
        with tempfile.TemporaryDirectory() as folder:
            shop = Path(folder, "shop.sqlite")
            if isinstance(data, Path):
                report(data.stem, shop, labelled_shop(shop, data, arguments.label), tools)
            else:
                name = "generated {}, {:,}".format(*data)
                report(name, shop, generated_shop(shop, *data), tools)
                if arguments.again:
                    report_again(name, shop)
    print(f"\nLoad average of the last minute: {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
