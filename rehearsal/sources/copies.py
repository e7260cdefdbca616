"""Private folders for rehearsals. Each is locked while in use, so one that a crash left behind can be told."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock

from rehearsal.errors import cannot_write
from rehearsal.runtime.home import Home


@contextmanager
def folder(home: Home) -> Iterator[Path]:
    """Make a private folder for one rehearsal, and delete it afterwards."""
    sweep(home)
    try:
        with _sweep_lock(home):
            path = Path(tempfile.mkdtemp(dir=home.folder("copies")))
            lock = _owner_lock(path)
            lock.acquire()
    except OSError as error:
        raise cannot_write(f"a copy in {home.path}", error) from None
    try:
        yield path
    finally:
        lock.release()
        shutil.rmtree(path, ignore_errors=True)


def sweep(home: Home) -> None:
    """Delete the folders that crashed rehearsals left behind."""
    with suppress(OSError):
        if any((home.path / "copies").iterdir()):
            with _sweep_lock(home):
                for path in (home.path / "copies").iterdir():
                    # A time-out is an OSError too: that copy is in use.
                    with suppress(OSError):
                        with _owner_lock(path).acquire(timeout=0):
                            pass
                        shutil.rmtree(path)


def _sweep_lock(home: Home) -> BaseFileLock:
    """Return the lock that keeps a sweep from seeing a new folder before its owner has locked it."""
    return home.lock("copies")


def _owner_lock(path: Path) -> BaseFileLock:
    return FileLock(path / "owner.lock", mode=0o600)
