"""A dump, loaded once on a server and then lent to one run at a time, always with its rows as they were loaded.

with dumps.lend("mysql://root@127.0.0.1:3306/mysql", Path("shop.mysql.sql")) as url:
    ...
"""

import os
import subprocess
from contextlib import closing, contextmanager

import sqlalchemy as sa

from support import servers


@contextmanager
def lend(server, dump, *, reload=False):
    """The URL of the database `platform_NAME`. `server` is the URL of any database there, for an administrator.

    What was loaded stays in `platform_NAME_loaded`. A second borrower waits for the first.
    """
    server = sa.make_url(server)
    kind = PostgreSQLDump if server.get_backend_name() == "postgresql" else MySQLDump
    database = kind(server, f"platform_{dump.name.partition('.')[0]}")
    with closing(servers.connect(server)) as connection:
        connection.cursor().execute(kind.lock, [database.name])
        if reload or not database.is_loaded():
            database.load(dump)
        database.restore()
        try:
            yield database.url.render_as_string(hide_password=False)
        finally:
            database.restore()


class _Database:
    def __init__(self, server, name):
        self.server, self.name, self.saved = sa.make_url(server), name, f"{name}_loaded"
        self.url = self.server.set(database=name)

    def _feed(self, command, dump, password_variable):
        password = {password_variable: self.server.password} if self.server.password else {}
        with dump.open("rb") as statements:
            subprocess.run(
                command, stdin=statements, stdout=subprocess.DEVNULL, env=os.environ | password, check=True
            )


class PostgreSQLDump(_Database):
    lock = "SELECT pg_advisory_lock(hashtext(%s))"

    def is_loaded(self):
        return bool(servers.run(self.server, "SELECT 1 FROM pg_database WHERE datname = %s", [self.saved]))

    def load(self, dump):
        self._replace(self.name, "template0")
        target = self.url._replace(drivername="postgresql", password=None)
        self._feed(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", str(target)], dump, "PGPASSWORD")
        self._replace(self.saved, self.name)

    def restore(self):
        self._replace(self.name, self.saved)

    def _replace(self, name, template):
        servers.run(self.server, f'DROP DATABASE IF EXISTS "{name}" WITH (FORCE)')
        servers.run(self.server, f'CREATE DATABASE "{name}" TEMPLATE "{template}"')


class MySQLDump(_Database):
    """Making hundreds of tables is slow here, so only the rows are saved and put back."""

    lock = "SELECT GET_LOCK(%s, 86400)"
    _TABLES = "SELECT table_name FROM information_schema.tables WHERE table_schema = %s AND engine LIKE %s"

    def is_loaded(self):
        return bool(self._tables(self.saved))

    def load(self, dump):
        for name in (self.saved, self.name):
            servers.run(self.server, f'DROP DATABASE IF EXISTS "{name}"; CREATE DATABASE "{name}"')
        address = [f"--host={self.url.host}", f"--port={self.url.port or 3306}"]
        client = servers.MySQL.program(["mariadb", "mysql"])
        self._feed([client, *address, f"--user={self.url.username}", self.name], dump, "MYSQL_PWD")
        # MyISAM has no transactions, so a shop's owner would have to do this too.
        self._run(f'ALTER TABLE "{table}" ENGINE = InnoDB' for table in self._tables(self.name, "MyISAM"))
        self._run(
            f'CREATE TABLE "{self.saved}"."{t}" AS SELECT * FROM "{t}"' for t in self._checksums(self.name)
        )

    def restore(self):
        """Refill each table that differs. That fires triggers, so their logs are refilled in a second round."""
        saved = self._checksums(self.saved)
        for _ in range(3):
            now = self._checksums(self.name)
            differing = [table for table in now | saved if now.get(table) != saved.get(table)]
            if not differing:
                return
            self._run(f'DELETE FROM "{table}"' for table in differing)
            self._run(self._refill(table) for table in differing if table in saved)
        raise RuntimeError(f"{self.name} could not be restored, and must be loaded again: {differing}")

    def _tables(self, database, engine="%"):
        return [table for (table,) in servers.run(self.server, self._TABLES, [database, engine])]

    def _checksums(self, database):
        """A hash of the rows of each table that has any."""
        with closing(servers.connect(self.server)) as connection, connection.cursor() as cursor:
            found = {}
            for table in self._tables(database):
                if cursor.execute(f'SELECT * FROM "{database}"."{table}"'):
                    found[table] = hash(tuple(sorted(map(repr, cursor.fetchall()))))
            return found

    def _refill(self, table):
        written = servers.run(
            self.server,
            "SELECT column_name FROM information_schema.columns "
            "WHERE table_schema = %s AND table_name = %s AND COALESCE(generation_expression, '') = ''",
            [self.name, table],
        )
        names = ", ".join(f'"{name}"' for (name,) in written)
        return f'INSERT INTO "{table}" ({names}) SELECT {names} FROM "{self.saved}"."{table}"'

    def _run(self, statements):
        lenient = "SET foreign_key_checks = 0, sql_mode = 'ANSI_QUOTES,NO_AUTO_VALUE_ON_ZERO'"
        servers.run(self.url, "; ".join([lenient, *statements]))
