"""The private copy of a SQLite file.

The copy is in WAL mode and its transaction is never committed, so the file itself stays as it was copied.
That gives the state before the operations for nothing: other connections read it meanwhile, and the
comparison attaches it.
"""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TypeVar

from rehearsal.cells import Row
from rehearsal.models import Scope
from rehearsal.shop.refusals import Reach
from rehearsal.shop.schema import Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Copy, Difference, Survey, Tally
from rehearsal.sources.sqlite import measure
from rehearsal.sources.sqlite.connection import connect, session
from rehearsal.sources.sqlite.session import SQLiteSession

T = TypeVar("T")

_PRISTINE = "immutable=1"


class SQLiteCopy(Copy):
    """A whole copy of the file, surveyed on another thread while the plan is drafted."""

    has_triggers = True

    def __init__(self, path: Path, opened: SQLiteSession, cleanup: ExitStack) -> None:
        self.source = self.scratch = self._session = opened
        self._path = path
        self._cleanup = cleanup
        self._fingerprints: dict[str, Future[str]] = {}
        self._orphans: dict[str, Future[int]] = {}
        self._tally: Future[Tally]

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator["SQLiteCopy"]:
        """Start the transaction on a file that has just been copied."""
        with closing(connect(path, "mode=rw")) as raw, ExitStack() as cleanup:
            raw.execute("PRAGMA synchronous = OFF")
            raw.execute("PRAGMA journal_mode = WAL")
            raw.execute("PRAGMA foreign_keys = OFF")
            raw.execute("ATTACH ? AS pristine", (f"{path.as_uri()}?{_PRISTINE}",))
            raw.execute("BEGIN")
            yield cls(path, cleanup.enter_context(session(raw)), cleanup)

    def start_survey(self, shop: Shop, scope: Scope) -> None:
        raw = self._cleanup.enter_context(closing(connect(self._path, _PRISTINE)))
        pool = ThreadPoolExecutor(1, "rehearsal-survey")
        self._cleanup.callback(pool.shutdown)
        self._cleanup.callback(raw.interrupt)
        self._cleanup.callback(pool.shutdown, wait=False, cancel_futures=True)

        def in_background(work: Callable[..., T], *arguments: object) -> Future[T]:
            return pool.submit(work, raw, *arguments)

        if scope == "database":
            for name, table in shop.schema.tables.items():
                self._fingerprints[name] = in_background(
                    measure.fingerprint, table, self._session.rowids[name]
                )
        if shop.has_plain_orders:
            self._tally = in_background(measure.tally, shop)
        else:
            self._tally = Future()
            self._tally.set_result(self._session.reads.tally(shop))
        for reference in Reach(shop).references:
            # Without an index on its target, the count would cost rows times rows.
            uniques = shop.table(reference.parent).uniques
            if any(unique.plain and set(unique.columns) <= set(reference.targets) for unique in uniques):
                self._orphans[str(reference)] = in_background(measure.orphans, reference)

    def include(self, table: Table, found: Sequence[Sequence[Row]]) -> None:
        """Do nothing: the copy has every row."""

    def differences(self) -> dict[str, Difference]:
        raw: sqlite3.Connection = self._session.raw
        tables = self._session.schema.tables
        return {
            name: measure.difference(raw, t, self._session.rowids[name], "pristine")
            for name, t in tables.items()
        }

    def survey(self) -> Survey:
        return Survey(
            {name: result.result() for name, result in self._fingerprints.items()},
            self._tally.result(),
            {name: result.result() for name, result in self._orphans.items()},
        )
