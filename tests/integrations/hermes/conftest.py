import sqlite3
from contextlib import closing

import pytest

import rehearsal
from rehearsal.integrations.hermes import progress, workspace_home
from support.newer_hermes import NewerHermes


@pytest.fixture
def host(tmp_path, monkeypatch):
    # A busy machine must not make a quick command post its progress.
    monkeypatch.setattr(progress, "EVERY_SECONDS", 3600)
    host = NewerHermes(tmp_path, monkeypatch)
    yield host
    host.unload()


@pytest.fixture
def workspace(host):
    with rehearsal.Workspace(workspace_home()) as workspace:
        yield workspace


@pytest.fixture
def customers():
    def read(path):
        with closing(sqlite3.connect(path)) as connection:
            return [key for (key,) in connection.execute("SELECT id FROM customers ORDER BY id")]

    return read
