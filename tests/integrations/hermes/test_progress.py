import threading
from types import SimpleNamespace

import pytest

from rehearsal import Workspace
from rehearsal.integrations.hermes import progress
from rehearsal.integrations.hermes.host import Host
from rehearsal.runtime.progress import report


@pytest.fixture
def slow(host, monkeypatch):
    """Make listing the sources last until its stage is shown. Returns what waits for the end, and gives the posts."""
    reading, finished, posts = threading.Event(), threading.Event(), []
    sources = Workspace.sources

    def post(text):
        posts.append(versions := [])

        def edit(text):
            versions.append(text)
            for event, awaited in ((reading, "Rehearsal: Reading…"), (finished, "Rehearsal: finished.")):
                if text == awaited:
                    event.set()

        edit(text)
        return SimpleNamespace(ok=True, edit=edit)

    def wait(workspace):
        report("Reading")
        assert reading.wait(120)
        return sources(workspace)

    def in_the_end():
        assert finished.wait(120)
        return posts

    monkeypatch.setattr(progress, "EVERY_SECONDS", 0.001)
    monkeypatch.setattr(host, "post_message", post)
    monkeypatch.setattr(Workspace, "sources", wait)
    return in_the_end


def test_a_long_command_shows_its_stages_in_one_message(host, slow):
    assert "No database" in host.slash("/rehearsal list")
    [versions] = slow()
    assert versions[-2:] == ["Rehearsal: Reading…", "Rehearsal: finished."]


def test_a_long_tool_call_does_the_same(host, slow):
    assert host.tool("rehearsal_databases")["data"]["databases"]["total"] == 0
    [versions] = slow()
    assert versions[-2:] == ["Rehearsal: Reading…", "Rehearsal: finished."]


def test_a_host_that_fails_to_post_does_not_fail_the_work(monkeypatch):
    tried = threading.Event()

    def fail(_):
        tried.set()
        raise RuntimeError("gone")

    monkeypatch.setattr(progress, "EVERY_SECONDS", 0.001)
    with progress.shown(fail):
        report("Reading")
        assert tried.wait(120)


def test_quick_work_shows_nothing(host):
    assert "database" in host.tool("rehearsal_demo")["data"]
    assert host.posted == []


@pytest.mark.parametrize("surface", ["cli", "telegram", ""])
def test_no_stage_is_posted_where_it_would_come_late_or_reach_a_chat(host, surface):
    host.surface = surface
    assert Host(host).status_line() is None


def test_an_older_hosts_prompt_gets_a_printed_line(capsys):
    Host(SimpleNamespace(_manager=SimpleNamespace(_cli_ref=object()))).status_line()("Reading")
    assert capsys.readouterr().out == "Reading\n"
