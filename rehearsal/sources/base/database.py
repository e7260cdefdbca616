"""A source, and the copy of it on which a plan is rehearsed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from rehearsal.cells import Row
from rehearsal.models import Scope
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base.reads import Tally
from rehearsal.sources.base.session import Session

Found = TypeVar("Found")


class Difference(NamedTuple):
    """How a table differs between two moments. A changed row is in both lists."""

    gone: list[Row]
    come: list[Row]


@dataclass(frozen=True)
class Survey:
    """Measurements of the whole source, as it was when it was copied."""

    fingerprints: Mapping[str, str]
    """Empty in the `touched` scope."""
    tally: Tally | None
    """None where reading everything would burden a server."""
    orphans: Mapping[str, int]
    """For each reference, the number of rows that had no parent already."""


class NeedsWholeCopy(Exception):
    """A row would not be the same in a scratch table, so the rehearsal must start again on a whole copy."""


class CopyOptions(NamedTuple):
    """What a source that can be copied in several ways needs to know."""

    survey_file: Path | None = None
    """Where a source with a change token keeps its survey, for later copies of the same state."""
    customers: int | None = None
    """The size of the rehearsal, if that tells how long it will take."""
    whole: bool = False


class Copy(ABC):
    """A private place to run operations, and the snapshot of the source that it was made from."""

    source: Session
    """Reads the snapshot. Use it only before `scratch` is written outside a savepoint: they may be one session."""
    scratch: Session
    """Reads and writes the copy."""
    has_triggers = False
    """Whether the source's triggers fire on the copy too."""

    @abstractmethod
    def start_survey(self, shop: Shop, scope: Scope) -> None:
        """Start measuring the whole source. Call it once, before any lookup."""

    @abstractmethod
    def survey(self) -> Survey:
        """Return the measurements that `start_survey` began, and wait for them if need be."""

    @abstractmethod
    def include(self, table: Table, found: Sequence[Sequence[Row]]) -> None:
        """Make sure that `scratch` has the rows that one lookup found for each value. Some may be there already."""

    @abstractmethod
    def differences(self) -> dict[str, Difference]:
        """Compare all of `scratch` with what it held before any write."""

    def missing_indexes(self, references: Iterable[Reference]) -> list[str]:
        """Return a note for each index that would spare a long scan to lookups by these references."""
        return []


class Database(ABC):
    """A source. Making one connects to nothing. Its sessions raise RehearsalError for the driver's errors."""

    dialect: str
    default_scope: Scope
    location: str
    """The path or URL that reaches it again, without a password."""
    identity: str
    """Equal for two locations that are the same database."""

    @abstractmethod
    def read(self) -> AbstractContextManager[Session]:
        """Open a consistent view that cannot write the source."""

    @abstractmethod
    def copy(self, folder: Path, options: CopyOptions) -> AbstractContextManager[Copy]:
        """Make a copy to rehearse on. `folder` is private and empty, and the caller removes it."""

    @abstractmethod
    def lock(self) -> AbstractContextManager[Session]:
        """Open a writing session. Nobody else can change what it has looked up, or add to it, until it ends."""

    @contextmanager
    def lock_and_read(self, read: Callable[[Session], Found]) -> Iterator[tuple[Session, Found]]:
        """Open a writing session, with what `read` finds in it. That may be called twice, so it must not write."""
        with self.lock() as session:
            yield session, read(session)

    def change_token(self) -> str | None:
        """Return a cheap value that changes with the data, or None. It saves work, and no guarantee rests on it."""
        return None

    def activity_token(self) -> str | None:
        """Return a value like `change_token` that may also move with other writes, such as a whole server's."""
        return self.change_token()
