import pytest

from rehearsal import Workspace
from support import servers, shops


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
