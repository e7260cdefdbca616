"""Fixtures for every folder, and what keeps the suite quick."""

import gc
import os
import sys
import zlib

import pytest
from hypothesis.internal.conjecture import providers

from rehearsal import Workspace
from support import ledgers, servers, shops, teams
from support.effort import FULL

# PyMySQL and httpx would load every trusted certificate for each connection. The tests reach only this machine.
os.environ["SSL_CERT_FILE"] = os.devnull

# No test is to reach the ledger of whoever runs it.
os.environ.pop("REHEARSAL_LEDGER", None)

# With no bytecode, every new process would compile the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# Hypothesis mixes in the constants of whichever of our modules are loaded, so that even a seeded test's examples
# would depend on the tests that its worker ran before.
if not FULL:
    providers.is_local_module_file = lambda _: False


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    if not FULL:
        items[:] = filter(_is_quick, items)
    # One worker runs all of a server's tests. It starts once, and no two tests use it at the same time.
    for item in items:
        if server := _server(item):
            item.add_marker(pytest.mark.xdist_group(server))
        elif "/test_real_" in item.nodeid or "hermes_dashboard" in item.name:
            # The plugin is installed once for each worker that needs it.
            item.add_marker(pytest.mark.xdist_group("hermes"))


def _is_quick(item):
    """Whether `make test` runs this case."""
    if item.get_closest_marker("full_only"):
        return False
    server = _server(item)
    if server and item.get_closest_marker("sqlite_is_enough"):
        return False
    if server and _one_server_is_enough(item):
        turn = zlib.crc32(item.name.replace(server, "").encode())
        return server == servers.DIALECTS[turn % len(servers.DIALECTS)]
    return True


def _one_server_is_enough(item):
    """Whether the servers share this test's cases. Plans, drafting and rules are the same on either."""
    if item.get_closest_marker("one_server_is_enough"):
        return True
    picks_its_dialects = any("empty" in mark.args[0] for mark in item.iter_markers("parametrize"))
    is_planning = item.path.parent.name in ("plans", "drafting", "rules")
    return is_planning and "empty" in item.fixturenames and not picks_its_dialects


def _server(item):
    """The database server that a test's file, name, parameters or fixtures name, if any."""
    words = " ".join([item.nodeid, *item.fixturenames])
    if "team" in item.fixturenames:
        return "postgresql"
    return next((dialect for dialect in servers.DIALECTS if dialect in words), None)


def pytest_collection_finish():
    """Keep the cycle collector from walking every imported module, time and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _never_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _never_skipped_in_ci((yield))


def _never_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped, which CI does not allow: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def quick_ledgers():
    with ledgers.replayed_migrations():
        yield


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "home") as opened:
        yield opened


@pytest.fixture
def team(tmp_path):
    """A shared ledger, with the reviewers alice and bob, the agent hermes and the auditor carol."""
    with teams.team(tmp_path) as made:
        yield made


@pytest.fixture(params=shops.DIALECTS)
def empty(request, tmp_path):
    """An empty database, on each dialect in turn. See also the marker `sqlite_is_enough`."""
    if request.param == "sqlite":
        yield shops.Shop("sqlite", tmp_path / "shop.sqlite")
    else:
        with servers.shared(request.param).database() as url:
            yield shops.Shop(request.param, url)


@pytest.fixture
def shop(empty):
    """The plain shop, on each dialect in turn. It is not connected yet."""
    return empty.run(shops.PLAIN)


@pytest.fixture
def lite(tmp_path):
    """The plain shop on SQLite alone. It is not connected yet."""
    return shops.Shop("sqlite", tmp_path / "shop.sqlite").run(shops.PLAIN)
