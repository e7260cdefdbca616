import os

import pytest

from rehearsal import Workspace
from support import servers, shops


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


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "home") as opened:
        yield opened


@pytest.fixture(params=shops.DIALECTS)
def empty(request, tmp_path):
    """An empty database, on each dialect in turn."""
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
