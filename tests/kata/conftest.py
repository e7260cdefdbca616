from contextlib import contextmanager

import pytest

from rehearsal import RehearsalError
from rehearsal.kata import Kata
from support.traces import OWNERS, triage, write


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def kata(home):
    with Kata(home) as opened:
        yield opened


@pytest.fixture
def learn(kata, tmp_path):
    """Import each turn as a conversation, and discover."""

    def run(turns):
        kata.import_history(write(tmp_path / "history.jsonl", turns))
        return kata.discover()

    return run


@pytest.fixture
def approve(kata):
    return lambda routine, **more: kata.approve(routine.id, digest=routine.digest, by="reviewer", **more)


@pytest.fixture
def candidate(learn):
    [found] = learn(map(triage, OWNERS))
    return found


@pytest.fixture
def approved(approve, candidate):
    return approve(candidate, name="triage")


@pytest.fixture
def refused():
    @contextmanager
    def expect(code):
        with pytest.raises(RehearsalError) as raised:
            yield raised
        assert raised.value.code == code, raised.value

    return expect
