import sqlite3
from contextlib import closing

import pytest

from rehearsal import Workspace
from rehearsal.shop import sample
from support.cli import Cli


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path / "home")


@pytest.fixture
def shop(tmp_path):
    sample.create(path := tmp_path / "shop.sqlite")
    return path


@pytest.fixture
def sql(shop):
    def run(statement):
        with closing(sqlite3.connect(shop)) as connection, connection:
            return connection.execute(statement).fetchall()

    return run


@pytest.fixture
def workspace(cli, shop):
    with Workspace(cli.home) as opened:
        opened.connect("shop", shop)
        yield opened


@pytest.fixture
def ready(workspace):
    return workspace.propose("shop", {"merges": [{"keep": 1, "remove": [2]}, {"keep": 5, "remove": [6]}]})


@pytest.fixture
def applied(workspace, ready):
    workspace.apply(ready.id, digest=ready.digest, by="tester")
    return ready


@pytest.fixture
def flagged(workspace):
    return workspace.propose("shop", sample.WITH_ORDERS)
