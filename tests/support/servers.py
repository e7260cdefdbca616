"""Throwaway database servers, started from the installed binaries on a free loopback port.

    with servers.shared("postgresql").database() as url:  # or "mysql"; skips the test if there is none
        servers.run(url, "CREATE TABLE t (a int); INSERT INTO t VALUES (1)")
        assert servers.run(url, "SELECT * FROM t") == [(1,)]

REHEARSAL_TEST_POSTGRESQL and REHEARSAL_TEST_MYSQL name a folder of other binaries to use.
"""

import atexit
import functools
import importlib.util
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

DIALECTS = ("postgresql", "mysql")


class Server:
    """`durable` leaves the server's own settings for syncing and memory, as a benchmark needs.

    `options` are added to the command line of MariaDB or MySQL.
    """

    dialect = driver = admin = first_database = stop_signal = None

    def __init__(self, *, durable=False, options=()):
        self.durable, self.options = durable, options
        self._numbers = itertools.count(1)
        self._process = None
        self._owner = os.getpid()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.folder = Path(tempfile.mkdtemp(prefix=f"rehearsal-{self.dialect}-"))
        self.data = self.folder / "data"
        self._as = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT}
        if os.geteuid() == 0:
            # Neither server runs as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._as |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        log = self.folder / "log"
        try:
            with log.open("ab") as output:
                made = subprocess.run(self._install(), stdout=output, timeout=180, **self._as)
                # Another process can take the port between our finding it and the server's binding it.
                if made.returncode == 0 and any(self._listen(output) for _ in range(3)):
                    return self
            raise RuntimeError(f"{self.dialect} did not start:\n{log.read_text()[-3000:]}")
        except BaseException:
            self.stop()
            raise

    def _listen(self, output):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._process = subprocess.Popen(self._serve(), stdout=output, **self._as)
        deadline = time.monotonic() + 120
        while self._process.poll() is None:
            if self._listening():
                return True
            if time.monotonic() > deadline:
                raise TimeoutError(f"{self.dialect} did not start")
            time.sleep(0.05)
        return False

    def stop(self):
        if os.getpid() != self._owner:
            return
        if self._process:
            self._process.send_signal(self.stop_signal)
            self._process.wait(60)
        shutil.rmtree(self.folder, ignore_errors=True)

    def url(self, database, user=None, password=None):
        url = sa.URL.create(self.dialect, user or self.admin, password, "127.0.0.1", self.port, database)
        return url.render_as_string(hide_password=False)

    def create_database(self):
        """The URL of a new, empty database, for an administrator who needs no password."""
        name = f"shop_{next(self._numbers)}"
        run(self.url(self.first_database), f"CREATE DATABASE {name}")
        return self.url(name)

    @contextmanager
    def database(self):
        url = self.create_database()
        try:
            yield url
        finally:
            self.drop_database(url)


class PostgreSQL(Server):
    dialect, driver, admin, first_database, stop_signal = (
        "postgresql",
        "psycopg",
        "postgres",
        "postgres",
        signal.SIGQUIT,
    )

    @staticmethod
    def program(name="postgres"):
        packaged = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda p: -float(p.parent.name))
        return _which([name], "REHEARSAL_TEST_POSTGRESQL", packaged)

    def _install(self):
        options = ["--no-sync", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        return [self.program("initdb"), "-D", self.data, "-U", self.admin, *options]

    def _serve(self):
        (self.data / "pg_hba.conf").write_text(
            f"host all {self.admin} 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        quick = ["fsync=off", "synchronous_commit=off", "full_page_writes=off", "autovacuum=off"]
        settings = [
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            "password_encryption=scram-sha-256",
            *([] if self.durable else quick),
        ]
        return [self.program(), "-D", self.data, "-p", str(self.port), *(f"--{s}" for s in settings)]

    def _listening(self):
        lock = self.data / "postmaster.pid"
        return lock.exists() and "ready" in lock.read_text().split()

    def drop_database(self, url):
        run(self.url(self.first_database), f"DROP DATABASE {sa.make_url(url).database} WITH (FORCE)")


class MySQL(Server):
    """MariaDB, or MySQL where that is what is installed."""

    dialect, driver, admin, first_database, stop_signal = "mysql", "pymysql", "root", "mysql", signal.SIGKILL

    @staticmethod
    def program(names=("mariadbd", "mysqld")):
        return _which(names, "REHEARSAL_TEST_MYSQL", ["/usr/sbin"])

    @property
    def is_mariadb(self):
        return "mariadb" in Path(self.program()).resolve().name

    def _options(self):
        quick = ["--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0", "--performance-schema=0"]
        if self.is_mariadb:
            quick += ["--innodb-log-file-size=16M", "--innodb-file-per-table=0", "--debug-no-sync"]
        places = [f"--datadir={self.data}", f"--tmpdir={self.folder}"]
        return ["--no-defaults", *places, *([] if self.durable else quick)]

    def _install(self):
        if not self.is_mariadb:
            return [self.program(), *self._options(), "--initialize-insecure"]
        plain = ["--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve"]
        return [self.program(["mariadb-install-db"]), *self._options(), *plain]

    def _serve(self):
        network = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/socket"]
        own = [] if self.is_mariadb else ["--mysqlx=0", "--skip-log-bin"]
        own += self.options
        return [self.program(), *self._options(), *network, *own, "--character-set-server=utf8mb4"]

    def _listening(self):
        return f"port: {self.port}" in (self.folder / "log").read_text(errors="replace")

    def drop_database(self, url):
        name = sa.make_url(url).database
        script = f"SET foreign_key_checks = 0, lock_wait_timeout = 20; DROP DATABASE {name}"
        run(self.url(self.first_database), script)


KINDS = {"postgresql": PostgreSQL, "mysql": MySQL}


def _which(names, variable, folders):
    path = os.environ.get(variable) or os.pathsep.join([os.environ.get("PATH", ""), *map(str, folders)])
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def skip_reason(dialect):
    """Why this server cannot be started here, or None."""
    kind = KINDS[dialect]
    if not importlib.util.find_spec(kind.driver):
        return f"{kind.driver} is not installed"
    return None if kind.program() else f"no {dialect} server is installed"


@functools.cache
def shared(dialect):
    """This process's server, started on first use and stopped at exit. Skips the test if there is none."""
    if reason := skip_reason(dialect):
        import pytest

        pytest.skip(reason)
    server = KINDS[dialect]().start()
    atexit.register(server.stop)
    return server


def connect(url, *, autocommit=True):
    """The driver's own connection. On MySQL, "name" is an identifier and || joins text, as elsewhere."""
    url = sa.make_url(url)
    where = {"host": url.host, "port": url.port, "user": url.username, "autocommit": autocommit}
    if url.get_backend_name() == "postgresql":
        import psycopg

        return psycopg.connect(dbname=url.database, password=url.password, **where)
    import pymysql

    return pymysql.connect(
        database=url.database,
        password=url.password or "",
        client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
        sql_mode="ANSI_QUOTES,PIPES_AS_CONCAT,STRICT_ALL_TABLES",
        ssl_disabled=not url.password,
        **where,
    )


def run(url, script, parameters=None):
    """Run statements and commit them. Gives the last one's rows. Parameters are written %s."""
    with closing(connect(url)) as connection, connection.cursor() as cursor:
        cursor.execute(script, parameters)
        while True:
            rows = [tuple(row) for row in cursor.fetchall()] if cursor.description else []
            if not cursor.nextset():
                return rows
