"""What the system reported decides an error's code and its advice."""

import errno
import os

import pytest

from rehearsal import RehearsalError
from support.shops import merges


# The failure is injected, because file modes do not stop root, and no test can fill a disk.
@pytest.mark.parametrize(
    ("number", "code", "advice"),
    [
        (errno.EACCES, "unwritable", "you own"),
        (errno.EROFS, "unwritable", "Check that folder"),
        (errno.EMFILE, "unwritable", "open files"),
        (errno.ENOSPC, "disk_full", "Free some space"),
        (errno.EDQUOT, "disk_full", "Free some space"),
    ],
)
@pytest.mark.parametrize("file", ["owner.lock", "copy.sqlite", "sample-2.sqlite"])
def test_only_a_full_disk_is_called_one(workspace, monkeypatch, file, number, code, advice):
    name, really_open = workspace.sample().name, os.open

    def failing(path, *arguments, **options):
        if str(path).endswith(file):
            raise OSError(number, os.strerror(number))
        return really_open(path, *arguments, **options)

    monkeypatch.setattr(os, "open", failing)
    with pytest.raises(RehearsalError, match=f"{os.strerror(number)}.*{advice}") as refusal:
        workspace.propose(name, merges((1, 2)))
        workspace.sample()
    assert refusal.value.code == code


def test_a_lock_that_cannot_be_made_is_a_refusal(workspace):
    name = workspace.sample().name
    workspace.find(name)
    [lock] = (workspace.home / "locks").glob("find-*")
    lock.unlink()
    lock.mkdir()
    with pytest.raises(RehearsalError, match="Cannot write the lock"):
        workspace.find(name)
