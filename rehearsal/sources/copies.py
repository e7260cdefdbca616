"""Private folders for rehearsals. Each is locked while in use, so one that a crash left behind can be told."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from rehearsal.errors import RehearsalError
from rehearsal.ledger import Ledger


@contextmanager
def folder(ledger: Ledger) -> Iterator[Path]:
    sweep(ledger)
    try:
        with _turn(ledger):
            path = Path(tempfile.mkdtemp(dir=ledger.folder("copies")))
            lock = _owner(path)
            lock.acquire()
    except OSError as error:
        raise RehearsalError(
            "disk_full",
            f"Cannot make a copy in {ledger.home}: {error.strerror}. Check that the disk has room.",
        ) from None
    try:
        yield path
    finally:
        lock.release()
        shutil.rmtree(path, ignore_errors=True)


def sweep(ledger: Ledger) -> None:
    with suppress(OSError):
        if any((ledger.home / "copies").iterdir()):
            with _turn(ledger):
                for path in (ledger.home / "copies").iterdir():
                    # A time-out is an OSError too: that copy is in use.
                    with suppress(OSError):
                        with _owner(path).acquire(timeout=0):
                            pass
                        shutil.rmtree(path)


def _turn(ledger: Ledger) -> FileLock:
    """Keeps a sweep from seeing a new folder before its owner has locked it."""
    return FileLock(ledger.folder("locks") / "copies.lock", mode=0o600)


def _owner(path: Path) -> FileLock:
    return FileLock(path / "owner.lock", mode=0o600)
