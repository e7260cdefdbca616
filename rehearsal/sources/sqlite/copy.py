"""The two copies of a SQLite file on which a plan can be rehearsed."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from rehearsal.cells import Row
from rehearsal.models import Scope
from rehearsal.shop.schema import Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Copy, Difference, Survey
from rehearsal.sources.sqlite import measure
from rehearsal.sources.sqlite.connection import UNCHANGING, connect, session
from rehearsal.sources.sqlite.scratch import ScratchSession
from rehearsal.sources.sqlite.session import SQLiteSession
from rehearsal.sources.sqlite.survey import Surveyor


class _SurveyedCopy(Copy):
    source: SQLiteSession

    def __init__(self, source: SQLiteSession, surveyor: Surveyor) -> None:
        self.source, self._surveyor = source, surveyor

    def start_survey(self, shop: Shop, scope: Scope) -> None:
        self._surveyor.start(self.source, shop, scope)

    def survey(self) -> Survey:
        return self._surveyor.result()


class PartialCopy(_SurveyedCopy):
    """Scratch tables beside a snapshot of the file, which is only read."""

    scratch: ScratchSession

    def __init__(self, source: SQLiteSession, surveyor: Surveyor) -> None:
        super().__init__(source, surveyor)
        self.scratch = ScratchSession(source)

    def include(self, table: Table, found: Sequence[Sequence[Row]]) -> None:
        self.scratch.load(table, found)

    def differences(self) -> dict[str, Difference]:
        return self.scratch.differences()


class WholeCopy(_SurveyedCopy):
    """A copy of the whole file, for a schema that scratch tables cannot stand for.

    It is in WAL mode and its transaction is never committed, so the file itself stays as it was copied. That gives the
    state before the operations for nothing: the survey reads it meanwhile, and the comparison attaches it.
    """

    has_triggers = True

    @classmethod
    @contextmanager
    def open(cls, path: Path, surveyor: Surveyor) -> Iterator["WholeCopy"]:
        """Start the transaction on a file that has just been copied."""
        with closing(connect(path, "mode=rw")) as raw:
            raw.execute("PRAGMA synchronous = OFF")
            raw.execute("PRAGMA journal_mode = WAL")
            raw.execute("ATTACH ? AS pristine", (f"{path.as_uri()}?{UNCHANGING}",))
            raw.execute("BEGIN")
            with session(raw) as opened:
                copy = cls(opened, surveyor)
                copy.scratch = opened
                yield copy

    def include(self, table: Table, found: Sequence[Sequence[Row]]) -> None:
        """Do nothing: the copy has every row."""

    def differences(self) -> dict[str, Difference]:
        source = self.source
        return {
            name: measure.difference(source.raw, table, source.rowids[name], "pristine", "main")
            for name, table in source.schema.tables.items()
        }
