"""Connections to MySQL and MariaDB."""

import configparser
import os
from pathlib import Path
from typing import Any

import pymysql
import sqlalchemy as sa
from pymysql.constants import CLIENT

from rehearsal.errors import RehearsalError
from rehearsal.sources.mysql import sql_mode
from rehearsal.sources.mysql.compiler import ForcedJoinCompiler
from rehearsal.sources.mysql.session import MySQLSession
from rehearsal.sources.server.address import Address
from rehearsal.sources.server.database import CONNECT_SECONDS, IDLE_SECONDS, LOCK_SECONDS, Server
from rehearsal.sources.server.failures import Trouble
from rehearsal.sources.server.session import ServerSession, SessionMode

_FLAGS = ("ssl_disabled", "ssl_verify_cert", "ssl_verify_identity")
_OPTIONS = ("charset", "ssl_ca", "ssl_cert", "ssl_key", "unix_socket", *_FLAGS)

_STATEMENT_SECONDS = 600
"""What a shorter time limit of the whole server is raised to. A limit of the user's own stands."""

# With foreign keys off no cascade decides anything. Other sessions still check theirs, and wait for our locks.
_SETTINGS = f"""
SET SESSION time_zone = '+00:00', foreign_key_checks = 0, unique_checks = 1,
    innodb_lock_wait_timeout = {LOCK_SECONDS}, lock_wait_timeout = {LOCK_SECONDS}, sql_safe_updates = 0,
    sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_auto_is_null = 0,
    sql_quote_show_create = 1, net_write_timeout = 3600, completion_type = 'NO_CHAIN',
    wait_timeout = CAST(GREATEST(@@wait_timeout, {_STATEMENT_SECONDS}) AS UNSIGNED)
    /*!80000 , max_execution_time =
        CAST(IF(@@max_execution_time, GREATEST(@@max_execution_time, {_STATEMENT_SECONDS}000), 0) AS UNSIGNED) */
    /*M! , idle_transaction_timeout = 0, idle_write_transaction_timeout = 0, idle_readonly_transaction_timeout = 0,
    max_statement_time = IF(@@max_statement_time > 0 AND @@max_statement_time = @@GLOBAL.max_statement_time,
        GREATEST(@@max_statement_time, {_STATEMENT_SECONDS}), @@max_statement_time) */
"""

_WAITED = f"another transaction held a lock for more than {LOCK_SECONDS} seconds"

# The server's own words are repeated only for these errors: others can quote a value.
_TROUBLES: dict[Trouble, tuple[int, ...]] = {
    "password": (1045, 1698, 1820, 1862),
    "missing": (1049,),
    "privilege": (1044, 1142, 1143, 1227, 1370),
    "read_only": (1290, 1792, 1836),
    "full": (1021, 1114),
    "unreachable": (1053, 1927, *range(2000, 2100)),
    "timeout": (1969, 3024),
    "other": (
        *(1040, 1129, 1130, 1203, 1226),  # The server takes no more connections from this user or host.
        *(1054, 1146, 1317),  # A column or table has gone, or the statement was cancelled.
        *(1005, 1069, 1117, 1118),  # A table leaves no room for what its copy needs.
        *(1104, 1153, 1197, 1301),  # A join, a packet or a transaction is too large.
        *(1665, 1787, 3748),  # The binary log cannot take a statement.
    ),
}


class MySQL(Server):
    dialect = "mysql"
    engine_name = "mysql+pymysql"
    compiler_class = ForcedJoinCompiler
    session_class = MySQLSession
    driver_error = pymysql.MySQLError
    password_places = "~/.my.cnf or MYSQL_PWD"

    def __init__(self, url: sa.URL, password_env: str | None) -> None:
        address = Address(url.set(drivername=self.dialect), password_env, _OPTIONS)
        super().__init__(address)
        host = address.options.get("unix_socket") or address.host or "localhost"
        self.identity = address.identity(self.dialect, host, address.port or 3306)

    def connect(self, password: str | None) -> Any:
        address, saved = self.address, _client_options()
        options: dict[str, Any] = {
            name: value.lower() not in ("0", "false", "no") if name in _FLAGS else value
            for name, value in address.options.items()
        }
        options["charset"] = "utf8mb4"
        if password is None:
            password = saved.get("password", os.environ.get("MYSQL_PWD", ""))
        return pymysql.connect(
            host=address.host,
            port=address.port or 3306,
            user=address.user or saved.get("user"),
            # The driver would send text as Latin-1.
            password=password.encode(errors="surrogateescape"),
            database=address.database,
            connect_timeout=CONNECT_SECONDS,
            client_flag=CLIENT.FOUND_ROWS,
            binary_prefix=True,
            # SQLAlchemy reads the mode on connecting, to learn how names are quoted.
            sql_mode=sql_mode.STRICT,
            init_command=_SETTINGS,
            program_name="rehearsal",
            **options,
        )

    def begin(self, session: ServerSession, mode: SessionMode) -> None:
        session.query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        if mode != "lock":
            session.query("START TRANSACTION WITH CONSISTENT SNAPSHOT")
            return
        session.query(f"SET SESSION wait_timeout = {IDLE_SECONDS}")
        # This lock outlasts the transaction, so recovery also waits for a commit that is still under way.
        name = "CONCAT('rehearsal ', LEFT(SHA2(DATABASE(), 256), 40))"
        if session.query(f"SELECT GET_LOCK({name}, {LOCK_SECONDS})") != [(1,)]:
            raise RehearsalError(
                "source_locked",
                f"Cannot use {self.location}: another application has held its lock for more than "
                f"{LOCK_SECONDS} seconds. Nothing was written. Try again when that has finished.",
            )

    def diagnose(self, error: Exception) -> tuple[Trouble, str]:
        code, said, *_ = (*error.args, "", "")
        if code == 1205:
            return "locked", _WAITED
        if code in (1020, 1213):
            return "deadlock", "it met a deadlock with another transaction, and gave way"
        for trouble, codes in _TROUBLES.items():
            if code in codes:
                return trouble, str(said)
        if code and isinstance(code, int):
            return "other", f"the server gave error {code}"
        return "unreachable", "it hung up"


def _client_options() -> dict[str, str]:
    """Return the `[client]` section of ~/.my.cnf.

    The driver could read the file, but would let a socket named there override the URL's host.
    """
    parser = configparser.RawConfigParser(allow_no_value=True, strict=False)
    try:
        lines = Path("~/.my.cnf").expanduser().read_text("utf-8").splitlines()
        parser.read_file(["[top]", *(line.strip() for line in lines)])
        found = {name: value for name, value in parser.items("client") if value}
    except (OSError, RuntimeError, UnicodeError, configparser.Error):
        return {}
    return {name: _unquote(value) for name, value in found.items()}


def _unquote(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return value[1:-1]
    return value
