"""Measuring a whole SQLite file, once for each state that it is in."""

import sqlite3
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rehearsal.digests import sha256
from rehearsal.models import Scope
from rehearsal.shop.refusals import Reach
from rehearsal.shop.schema import Reference
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Survey, Tally
from rehearsal.sources.sqlite import measure
from rehearsal.sources.sqlite.connection import UNCHANGING, connect
from rehearsal.sources.sqlite.session import SQLiteSession


class _Totals(BaseModel):
    customers: int
    orders: int
    sums: list[tuple[str | None, str]]


class Measured(BaseModel):
    """What has been measured of one state of a file.

    It saves work, and no guarantee rests on it: an application takes its own fingerprints, under its lock.
    """

    token: str | None = None
    fingerprints: dict[str, str] = {}
    totals: dict[str, _Totals] = {}
    orphans: dict[str, int] = {}

    @classmethod
    def read(cls, path: Path | None, token: str | None) -> "Measured":
        """Return what is stored for the state with this change token, which may be nothing."""
        with suppress(OSError, ValidationError):
            if path and token and (stored := cls.model_validate_json(path.read_bytes())).token == token:
                return stored
        return cls(token=token)


class Surveyor:
    """Measures what is not known yet: on another thread if there is a private copy of the file to read."""

    def __init__(self, known: Measured, store: Path | None, copy: Path | None, cleanup: ExitStack) -> None:
        self._known, self._store, self._copy, self._cleanup = known, store, copy, cleanup
        self._measured = known.model_copy(deep=True)
        self._work: list[Future[None]] = []

    def start(self, session: SQLiteSession, shop: Shop, scope: Scope) -> None:
        self._tables = list(shop.schema.tables) if scope == "database" else []
        self._references = _countable(shop)
        self._totals_key = _key(
            (shop.customers.name, shop.orders.name, shop.order_filter, shop.total, shop.currency)
        )
        measured = self._measured

        def fingerprint(raw: sqlite3.Connection, name: str) -> None:
            measured.fingerprints[name] = measure.fingerprint(raw, shop.table(name), session.rowids[name])

        def orphans(raw: sqlite3.Connection, reference: Reference) -> None:
            measured.orphans[_key(reference)] = measure.orphans(raw, reference)

        def totals(raw: sqlite3.Connection) -> None:
            tally = measure.tally(raw, shop) if shop.has_plain_orders else session.reads.tally(shop)
            sums = [(currency, str(amount)) for currency, amount in tally.sums().items()]
            measured.totals[self._totals_key] = _Totals(
                customers=tally.customers, orders=tally.orders, sums=sums
            )

        run = self._runner(session)
        for name in self._tables:
            if name not in measured.fingerprints:
                run(fingerprint, name)
        for reference in self._references:
            if _key(reference) not in measured.orphans:
                run(orphans, reference)
        if self._totals_key not in measured.totals:
            if shop.has_plain_orders:
                run(totals)
            else:
                totals(session.raw)

    def _runner(self, session: SQLiteSession) -> Callable[..., None]:
        """Return a function that runs some work with a connection to the file as it was."""
        if self._copy is None:
            return lambda work, *arguments: work(session.raw, *arguments)
        raw = self._cleanup.enter_context(closing(connect(self._copy, UNCHANGING)))
        pool = ThreadPoolExecutor(1, "rehearsal-survey")
        self._cleanup.callback(pool.shutdown)
        self._cleanup.callback(raw.interrupt)
        self._cleanup.callback(pool.shutdown, wait=False, cancel_futures=True)
        return lambda work, *arguments: self._work.append(pool.submit(work, raw, *arguments))

    def result(self) -> Survey:
        """Wait for the measurements, and store any that are new."""
        for work in self._work:
            work.result()
        measured = self._measured
        if self._store and measured.token and measured != self._known:
            with suppress(OSError):
                self._store.touch(0o600)
                self._store.write_text(measured.model_dump_json(), encoding="utf-8")
        totals = measured.totals[self._totals_key]
        return Survey(
            {name: measured.fingerprints[name] for name in self._tables},
            Tally(totals.customers, totals.orders, Counter(totals.sums)),
            {str(reference): measured.orphans[_key(reference)] for reference in self._references},
        )


def _key(question: object) -> str:
    return sha256(repr(question))


def _countable(shop: Shop) -> list[Reference]:
    """Return the references whose orphans are counted. With no index on a target, that would cost rows times rows."""
    return [
        reference
        for reference in Reach(shop).references
        if any(
            unique.plain and set(unique.columns) <= set(reference.targets)
            for unique in shop.table(reference.parent).uniques
        )
    ]
