import pytest

from rehearsal import Workspace
from support import servers, shops


@pytest.fixture
def workspace(tmp_path):
    with Workspace(tmp_path / "home") as opened:
        yield opened


def _database(dialect):
    with servers.shared(dialect).database() as url:
        yield shops.Shop(dialect, url)


@pytest.fixture(params=servers.DIALECTS)
def empty(request):
    yield from _database(request.param)


@pytest.fixture
def shop(empty):
    """The plain shop, on each server in turn. It is not connected yet."""
    return empty.run(shops.PLAIN)


@pytest.fixture
def postgresql():
    for empty in _database("postgresql"):
        yield empty.run(shops.PLAIN)


@pytest.fixture
def mysql():
    for empty in _database("mysql"):
        yield empty.run(shops.PLAIN)
