"""No merge commits unless its record is in the files that the next program will open."""

import shutil

import pytest

from rehearsal import RehearsalError, Workspace
from rehearsal.kata import Kata
from support import faults
from support.shops import apply, merges, undo


def delete_all(home, backup):
    for path in home.glob("ledger.sqlite*"):
        path.unlink()


def start_afresh(home, backup):
    delete_all(home, backup)
    Workspace(home).close()


MISHAPS = {
    "deleted": delete_all,
    "made anew": start_afresh,
    "main file deleted": lambda home, backup: (home / "ledger.sqlite").unlink(),
    "log deleted": lambda home, backup: (home / "ledger.sqlite-wal").unlink(),
    "log index deleted": lambda home, backup: (home / "ledger.sqlite-shm").unlink(),
    "folder moved": lambda home, backup: home.rename(home.with_name("elsewhere")),
    "replaced": lambda home, backup: backup.replace(home / "ledger.sqlite"),
    "overwritten": lambda home, backup: shutil.copyfile(backup, home / "ledger.sqlite"),
    "emptied": lambda home, backup: (home / "ledger.sqlite").write_bytes(b""),
}


@pytest.mark.parametrize("when", ["before the apply", "during its writes"])
@pytest.mark.parametrize("mishap", MISHAPS)
def test_nothing_commits_once_the_ledger_is_gone(tmp_path, lite, mishap, when):
    home, backup, before = tmp_path / "home", tmp_path / "backup", lite.dump()
    with Workspace(home) as workspace:
        workspace.connect("shop", lite.location)
    shutil.copyfile(home / "ledger.sqlite", backup)
    with Workspace(home) as workspace:
        plan = workspace.propose("shop", merges((1, 2)))
    pending = [MISHAPS[mishap]]

    def at_first_write(statement):
        if pending and statement.place == "source" and statement.writes:
            pending.pop()(home, backup)

    with Workspace(home) as workspace, faults.watching(at_first_write):
        workspace.plan(plan.id)
        if when == "before the apply":
            pending.pop()(home, backup)
        with pytest.raises(RehearsalError) as refusal:
            apply(workspace, plan)
    assert (pending, lite.dump()) == ([], before)
    assert refusal.value.code in ("ledger_unavailable", "plan_edited")


def test_a_ledger_that_is_put_back_works_again(workspace, lite):
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    away = workspace.home.rename(workspace.home.with_name("away"))
    with pytest.raises(RehearsalError, match="deleted, moved or replaced"):
        apply(workspace, plan)
    away.rename(workspace.home)
    apply(workspace, plan)
    undo(workspace, plan)
    assert workspace.verify_audit().problems == ()


def test_others_who_open_and_close_the_ledger_are_no_mishap(tmp_path):
    with Workspace(tmp_path) as workspace:
        for _ in range(2):
            with Kata(tmp_path) as kata:
                kata.enable()
            workspace.sample()
            workspace.close()
        assert len(workspace.sources()) == 2
