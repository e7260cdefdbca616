"""Connections to PostgreSQL."""

import os
import re
from typing import Any

import psycopg
import sqlalchemy as sa

from rehearsal.errors import RehearsalError
from rehearsal.sources.postgresql import sql_ascii
from rehearsal.sources.postgresql.compiler import PostgreSQLCompiler
from rehearsal.sources.postgresql.session import PostgreSQLSession, error_name
from rehearsal.sources.server.address import Address
from rehearsal.sources.server.database import CONNECT_SECONDS, IDLE_SECONDS, LOCK_SECONDS, Server
from rehearsal.sources.server.failures import Trouble
from rehearsal.sources.server.session import ServerSession, SessionMode

_OLDEST = 13
_OPTIONS = (
    "channel_binding", "connect_timeout", "gssencmode", "host", "options", "passfile", "port", "sslcert",
    "sslcrl", "sslkey", "sslmode", "sslrootcert", "target_session_attrs",
)  # fmt: skip

_TRANSACTIONS: dict[SessionMode, str] = {
    "read": "REPEATABLE READ, READ ONLY",
    "scratch": "REPEATABLE READ, READ WRITE",
    # Each statement must see whatever was committed while it, or the one before, waited for a lock.
    "lock": "READ COMMITTED, READ WRITE",
}

# All are local to the transaction, so that a connection pooler hands none of them to the shop.
_SETTINGS = f"""
SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = 'postgres';
SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL xmloption = 'content';
SET LOCAL standard_conforming_strings = on; SET LOCAL array_nulls = on; SET LOCAL quote_all_identifiers = off;
SET LOCAL row_security = off; SET LOCAL jit = off; SET LOCAL lock_timeout = '{LOCK_SECONDS}s';
SET LOCAL rehearsal.loading = 'off'; SET CONSTRAINTS ALL IMMEDIATE;
"""

# A type such as citext is compared as plain text unless its own operator is on the search path.
_OPERATORS = """
SELECT set_config('search_path', concat_ws(', ', current_setting('search_path'), (
    SELECT string_agg(DISTINCT extnamespace::regnamespace::text, ', ') FROM pg_extension
    WHERE extnamespace <> 'pg_catalog'::regnamespace)), true)
"""

# A time limit that is meant for all of the shop's queries is raised to ten minutes. One that was set for this
# user or in the URL is meant for us, and stands.
_TIME_LIMITS = """
SELECT set_config(name, '10min', true) FROM pg_settings
WHERE CASE WHEN name IN ('statement_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout')
    THEN setting::int BETWEEN 1 AND 600000 END AND source NOT IN ('user', 'database user', 'client')
"""

# A foreign key's action is noticed by the server's count of written rows. Only a superuser may turn that on.
_COUNTING = "SELECT set_config('track_counts', 'on', true) WHERE current_setting('is_superuser') = 'on'"

# The advisory lock ends with the transaction, so recovery also waits for a commit that is still under way.
_WRITING = f"""
SET LOCAL idle_in_transaction_session_timeout = '{IDLE_SECONDS}s';
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
SELECT pg_advisory_xact_lock({int.from_bytes(b"rehearse")})
"""

_CONTENTION: dict[str, tuple[Trouble, str]] = {
    "55P03": ("locked", f"another transaction held a lock for more than {LOCK_SECONDS} seconds"),
    "40P01": ("deadlock", "it met a deadlock with another transaction, and gave way"),
    "40001": ("deadlock", "another transaction moved a row while it was being locked"),
}
_TROUBLES: dict[str, Trouble] = {
    **dict.fromkeys(("08000", "08003", "08006", "57P01", "57P02", "57P03"), "unreachable"),
    **dict.fromkeys(("57014", "25P04"), "timeout"),
    "42501": "privilege",
    "25006": "read_only",
    "53100": "full",
}
# The errors whose messages quote no value. The last two quote the bytes of one character.
_SAFE_TO_REPEAT = ("08", "0A", "25", "3F", "42", "53", "54", "55", "57", "58", "22021", "22P05")


class PostgreSQL(Server):
    """A PostgreSQL database. Every setting and lock ends with its transaction, so a pooler may stand between."""

    dialect = "postgresql"
    engine_name = "postgresql+psycopg"
    compiler_class = PostgreSQLCompiler
    session_class = PostgreSQLSession
    driver_error = psycopg.Error
    password_places = "~/.pgpass or PGPASSWORD"

    def __init__(self, url: sa.URL, password_env: str | None) -> None:
        address = Address(url.set(drivername=self.dialect), password_env, _OPTIONS)
        super().__init__(address)
        host = address.options.get("host") or address.host or os.environ.get("PGHOST") or "localhost"
        port = address.options.get("port") or address.port or os.environ.get("PGPORT") or 5432
        self.identity = address.identity(self.dialect, host, port)

    def connect(self, password: str | None) -> Any:
        address = self.address
        settings: dict[str, Any] = {
            "host": address.host,
            "port": address.port,
            "connect_timeout": CONNECT_SECONDS,
            **address.options,
        }
        return psycopg.connect(
            dbname=address.database,
            user=address.user,
            password=password,
            application_name="rehearsal",
            client_encoding="UTF8",
            # A prepared statement would be planned without knowing how many rows are staged.
            prepare_threshold=None,
            **settings,
        )

    def begin(self, session: ServerSession, mode: SessionMode) -> None:
        if session.raw.info.server_version < _OLDEST * 10_000:
            raise RehearsalError(
                "server_too_old", f"{self.location} is too old. Use PostgreSQL {_OLDEST} or later."
            )
        if sql_ascii.is_used_by(session.raw):
            sql_ascii.carry_bytes(session.raw)
        isolation = f"SET TRANSACTION ISOLATION LEVEL {_TRANSACTIONS[mode]}"
        session.query(f"{isolation}; {_TIME_LIMITS}; {_SETTINGS} {_OPERATORS}; {_COUNTING}")
        if mode == "lock":
            session.query(_WRITING)

    def diagnose(self, error: Exception) -> tuple[Trouble, str]:
        assert isinstance(error, psycopg.Error)
        state, said = error.sqlstate, error.diag.message_primary or ""
        if state is None:
            return _diagnose_without_code(error)
        if state in _CONTENTION:
            return _CONTENTION[state]
        if state == "0A000" and "during recovery" in said:
            return "read_only", said
        if not state.startswith(_SAFE_TO_REPEAT):
            return "other", f"the server gave the error {error_name(error)} ({state})"
        return _TROUBLES.get(state, "other"), said


def _diagnose_without_code(error: psycopg.Error) -> tuple[Trouble, str]:
    """Diagnose a failure to connect, a lost connection, or the driver's own refusal."""
    if not isinstance(error, psycopg.OperationalError):
        return "other", f"the driver refused a request ({error_name(error)})"
    said = " ".join(str(error).partition("\n")[0].rpartition("failed: ")[2].split())
    if re.search("password|authentication", said):
        return "password", said
    if re.search("database .* does not exist|no such database", said):
        return "missing", said
    # The server answered, as it does when it has too many clients or no rule that lets this one in.
    if "FATAL:" in said and "the database system is" not in said:
        return "other", said
    return "unreachable", said
