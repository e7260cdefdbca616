import secrets

import pytest
import sqlalchemy as sa

from support import servers, shops


def _database(dialect):
    with servers.shared(dialect).database() as url:
        yield shops.Shop(dialect, url)


def _fill(empty):
    empty.run(shops.PLAIN)
    # MySQL 8 ignores a REFERENCES that follows a column.
    if empty.dialect == "mysql" and empty.column("SELECT VERSION()")[0].startswith("8."):
        empty.run("ALTER TABLE orders ADD FOREIGN KEY (customer_id) REFERENCES customers (id)")
    return empty


@pytest.fixture(params=servers.DIALECTS)
def empty(request):
    yield from _database(request.param)


@pytest.fixture
def shop(empty):
    """The plain shop, on each server in turn. It is not connected yet."""
    return _fill(empty)


@pytest.fixture
def postgresql():
    for empty in _database("postgresql"):
        yield _fill(empty)


@pytest.fixture
def mysql():
    for empty in _database("mysql"):
        yield _fill(empty)


@pytest.fixture
def user():
    """Makes a user with these privileges on every table of a shop, and gives their URL, password and all."""

    def make(
        shop, privileges="SELECT, INSERT, UPDATE, DELETE, TRIGGER", password="s3cret-word", temporary=True
    ):
        url, name = sa.make_url(shop.location), f"clerk_{secrets.token_hex(4)}"
        if shop.dialect == "postgresql":
            shop.run(f"""
                CREATE USER {name} PASSWORD '{password}';
                GRANT {privileges} ON ALL TABLES IN SCHEMA public TO {name};
                REVOKE TEMPORARY ON DATABASE {url.database} FROM PUBLIC""")
            also = f"GRANT TEMPORARY ON DATABASE {url.database} TO {name}"
        else:
            shop.run(f"CREATE USER {name} IDENTIFIED BY '{password}'")
            if privileges:
                shop.run(f"GRANT {privileges} ON {url.database}.* TO {name}")
            also = f"GRANT CREATE TEMPORARY TABLES ON {url.database}.* TO {name}"
        if temporary:
            shop.run(also)
        return url.set(username=name, password=password).render_as_string(hide_password=False)

    return make


@pytest.fixture(autouse=True)
def no_saved_passwords(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("PGPASSWORD", "PGPASSFILE", "MYSQL_PWD"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def set_global():
    """Changes the defaults of the MariaDB or MySQL server for the length of a test."""
    url, original = servers.shared("mysql").url("mysql"), {}

    def change(**settings):
        for name, value in settings.items():
            original.setdefault(name, servers.run(url, f"SELECT @@GLOBAL.{name}")[0][0])
            servers.run(url, f"SET GLOBAL {name} = %s", [value])

    yield change
    change(**original)
