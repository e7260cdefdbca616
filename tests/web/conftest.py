import sqlite3
from contextlib import closing

import pytest

from rehearsal import Workspace
from support.browser import Api, chromium, new_context, served


@pytest.fixture
def home(tmp_path):
    return tmp_path / "workspace"


@pytest.fixture
def workspace(home):
    with Workspace(home) as opened:
        yield opened


@pytest.fixture
def server(home):
    with served(home) as running:
        yield running


@pytest.fixture
def api(server):
    with closing(Api(server)) as client:
        yield client


@pytest.fixture
def make_shop(tmp_path):
    """Takes rows of (id, name, email, city), and gives each customer one order."""

    def make(customers, key_type="INTEGER"):
        path = tmp_path / "shop.sqlite"
        with closing(sqlite3.connect(path)) as shop, shop:
            shop.execute(f"CREATE TABLE customers (id {key_type} PRIMARY KEY, name, email, city)")
            shop.execute(
                "CREATE TABLE orders (id INTEGER PRIMARY KEY, "
                f"customer_id {key_type} REFERENCES customers (id), total_cents INTEGER)"
            )
            shop.executemany("INSERT INTO customers VALUES (?, ?, ?, ?)", customers)
            shop.execute("INSERT INTO orders (customer_id, total_cents) SELECT id, 1000 FROM customers")
        return path

    return make


@pytest.fixture
def query():
    def rows(path, sql):
        with closing(sqlite3.connect(path)) as shop:
            return shop.execute(sql).fetchall()

    return rows


# Not for the whole session: Playwright holds an event loop on this thread, which other tests would meet.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Any error in a script fails the test, and so does anything that the content policy had to block."""
    context = new_context(browser)
    opened = context.new_page()
    errors = []
    opened.on("pageerror", lambda error: errors.append(error.stack))
    opened.on("console", lambda line: errors.append(line.text) if "Security Policy" in line.text else None)
    yield opened
    context.close()
    assert errors == []
