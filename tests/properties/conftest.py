import pytest

from support import shops, trials


@pytest.fixture(params=shops.DIALECTS)
def trial(request):
    """A workspace and an empty database, on each dialect in turn."""
    with trials.fresh(request.param) as made:
        yield made


@pytest.fixture
def lite():
    """The same on SQLite alone."""
    with trials.fresh("sqlite") as made:
        yield made
