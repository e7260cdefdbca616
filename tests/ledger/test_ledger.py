import json
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from datetime import datetime

import pytest
import structlog
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from structlog.testing import capture_logs

from rehearsal import RehearsalError, Workspace
from rehearsal.digests import digest
from rehearsal.kata import Kata
from rehearsal.ledger import audit, open_ledger, tables, upgrade
from rehearsal.runtime.actor import Actor
from rehearsal.runtime.home import Home
from support import servers, teams


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    """The URL of a shared ledger for its owner, or None for the local one."""
    if request.param == "sqlite":
        yield None
    else:
        with teams.team(tmp_path) as team:
            yield team.url(teams.OWNER)


def edit(home, script, url=None):
    if url:
        servers.run(url, script)
        return
    with closing(sqlite3.connect(home / "ledger.sqlite")) as ledger:
        ledger.executescript(script)


def python(script, *arguments):
    return subprocess.Popen(
        [sys.executable, "-c", script, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def test_the_listed_revisions_are_the_migrations():
    found = ScriptDirectory.from_config(upgrade.config()).walk_revisions()
    assert tuple(reversed([script.revision for script in found])) == upgrade.REVISIONS


def test_the_declared_tables_are_those_that_the_migrations_make(tmp_path, url):
    def is_declared(name, *_):
        """PostgreSQL has a table and indexes of its own."""
        return not (url and name and name.startswith(("audit_head", "audit_events_", "plans_open")))

    Kata(tmp_path).close()
    options = {"include_name": is_declared, "compare_type": url is None}
    with closing(open_ledger(Home(tmp_path), url)) as ledger, ledger.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), tables.metadata) == []


def test_a_named_lock_has_one_holder_at_a_time(tmp_path, url):
    with closing(open_ledger(Home(tmp_path), url)) as one, closing(open_ledger(Home(tmp_path), url)) as other:
        with one.lock("a", 0) as first, other.lock("a", 0) as second, other.lock("b", 0) as unrelated:
            assert (first, second, unrelated) == (True, False, True)
        with other.lock("a", 0) as later:
            assert later


def test_only_the_owner_can_read_the_workspace(tmp_path):
    with Workspace(tmp_path / "home") as workspace:
        workspace.propose(workspace.sample().name, {"merges": [{"keep": 1, "remove": [2]}]})
        paths = [workspace.home, *workspace.home.rglob("*")]
        assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_several_processes_share_a_first_use_and_print_nothing(tmp_path):
    script = """
import sys, rehearsal
workspace = rehearsal.Workspace(sys.argv[1])
workspace.propose(workspace.sample().name, {"merges": [{"keep": 1, "remove": [2]}]})
"""
    children = [python(script, tmp_path / "home") for _ in range(4)]
    assert [(child.communicate()[0], child.returncode) for child in children] == [(b"", 0)] * 4
    with Workspace(tmp_path / "home") as workspace:
        assert (len(workspace.sources()), workspace.plans().total, workspace.verify_audit().problems) == (
            4,
            4,
            (),
        )


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("UPDATE alembic_version SET version_num = '9999'", "ledger_too_new"),
        ("DROP TABLE alembic_version", "not_a_ledger"),
    ],
)
def test_a_ledger_that_is_not_ours_to_open_is_left_untouched(tmp_path, script, code):
    Workspace(tmp_path).close()
    edit(tmp_path, script)
    before = (tmp_path / "ledger.sqlite").read_bytes()
    with pytest.raises(RehearsalError) as refusal:
        Workspace(tmp_path)
    assert (refusal.value.code, (tmp_path / "ledger.sqlite").read_bytes()) == (code, before)


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("UPDATE alembic_version SET version_num = '9999'", "ledger_too_new"),
        ("DROP TABLE alembic_version", "not_a_ledger"),
    ],
)
def test_a_shared_ledger_that_is_not_ours_to_open_is_refused(team, script, code):
    team.administer(script)
    with pytest.raises(RehearsalError) as refusal:
        team[teams.OWNER]
    assert refusal.value.code == code


def test_a_home_that_is_a_file_is_a_clear_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RehearsalError, match="not a folder"):
        Workspace(tmp_path / "file")


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("UPDATE audit_events SET body = replace(body, 'Dana', 'Kim') WHERE seq = 2", "Event 2 was edited."),
        ("UPDATE audit_events SET reason = 'other' WHERE seq = 2", "The reason of event 2 was edited."),
        (
            "UPDATE audit_events SET reason = NULL WHERE seq = 2",
            "The reason of event 2 was removed without an erasure.",
        ),
        ("DELETE FROM audit_events WHERE seq = 2", "Event 2 was removed."),
        ("DELETE FROM audit_events WHERE seq = 3", "Event 3 was removed."),
        (
            "UPDATE audit_events SET seq = -seq; UPDATE audit_events SET seq = 4 + seq",
            "Event 3 was moved to position 1.",
        ),
    ],
)
def test_verifying_finds_an_edited_removed_or_reordered_event(tmp_path, url, script, problem):
    with Workspace(tmp_path, ledger=url) as workspace:
        name = workspace.sample().name
        workspace.mark_different(name, 3, 4, by="Dana", reason="twins")
        workspace.withdraw_different(name, 3, 4, by="Dana", reason="not twins")
        assert workspace.verify_audit().problems == ()
        edit(tmp_path, script, url)
        assert problem in workspace.verify_audit().problems


def test_events_go_out_through_structlog_without_their_free_text(tmp_path, url, request):
    # Capturing leaves structlog configured, and later tests would print their events.
    request.addfinalizer(structlog.reset_defaults)
    with Workspace(tmp_path, ledger=url) as workspace, capture_logs() as logged:
        workspace.mark_different(workspace.sample().name, 3, 4, by="Dana", reason="ring 555 0100")
        assert [entry["hash"] for entry in logged] == [event.hash for event in workspace.audit()]
    assert "555 0100" not in json.dumps(logged)


def test_an_events_hash_can_be_checked_from_its_json(tmp_path, url):
    with Workspace(tmp_path, ledger=url) as workspace:
        workspace.sample()
        [event] = workspace.audit()
    assert digest(event.model_dump(exclude={"hash", "reason"})) == event.hash


def test_events_are_paged_and_found_by_any_key(tmp_path, url):
    keys = [7, "07", -3, 2**62, "Zoë 😀", "a\\u0000", 'q"', "nul\0", "half\udc80"]
    with closing(open_ledger(Home(tmp_path), url)) as ledger:
        with ledger.write() as connection:
            for key in keys:
                audit.record(connection, "stale", Actor.here("api").as_role(ledger.role), customers=[key])
        with ledger.read() as connection:

            def found(**filters):
                return [event.seq for event in audit.events(connection, **filters)]

            assert [found(customer=key) for key in ("7", "07", -3, *keys[4:7])] == [
                [1],
                [2],
                [3],
                [5],
                [6],
                [7],
            ]
            assert found(names=["stale"], offset=7) == found(offset=7) == [8, 9]
            times = [datetime.fromisoformat(event.at) for event in audit.events(connection)]
            assert found(since=times[2], until=times[4], newest_first=True) == [5, 4, 3]
            assert found(offset=2, limit=2, newest_first=True) == [7, 6]
            assert found(offset=2**61) == found(offset=9, newest_first=True) == []
            assert audit.verify(connection).problems == ()
