"""A ledger on a PostgreSQL server, which a team shares."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from rehearsal.errors import RehearsalError
from rehearsal.ledger import sql, tables, upgrade
from rehearsal.ledger.base import Ledger
from rehearsal.sources.postgresql import PostgreSQL

_WRITE_LOCK = "write"
_WRITE_WAIT_SECONDS = 30

# Either end notices within about a minute that the other has gone without a word.
_CLIENT_SETTINGS = {
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "tcp_user_timeout": 60_000,
}
_READING = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL jit = off"
# Each statement must see what was committed while the transaction waited for its lock.
_LOCKING = """
SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off;
SET LOCAL tcp_keepalives_idle = 30; SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = 3;
SET LOCAL tcp_user_timeout = 60000;
SELECT set_config(name, '0', true) FROM pg_settings
WHERE name IN ('statement_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout');
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'
"""


class _HeldLocks(threading.local):
    """The connections on which this thread holds a named lock."""

    def __init__(self) -> None:
        self.connections: list[sa.Connection] = []


class PostgreSQLLedger(Ledger):
    """Each lock is an advisory lock that ends with its transaction, so a pooler may stand between."""

    def __init__(self, server: PostgreSQL) -> None:
        self._server = server
        # A URL with an odd part may have a password run into it.
        self.location = server.location if server.address.is_plain else "at that URL"
        self._held = _HeldLocks()
        self._engine = sa.create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            max_overflow=-1,
            pool_pre_ping=True,
            hide_parameters=True,
            use_native_hstore=False,
        )
        try:
            self._create_or_upgrade()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._explain_errors(), self._engine.connect() as connection:
            self._require_held_locks()
            connection.exec_driver_sql(_READING)
            yield connection

    @contextmanager
    def _write_transaction(self) -> Iterator[sa.Connection]:
        with self._explain_errors(), self._engine.connect() as connection:
            if not _take(connection, _WRITE_LOCK, _WRITE_WAIT_SECONDS):
                raise RehearsalError(
                    "ledger_unavailable",
                    f"Someone else has been writing the ledger {self.location} for {_WRITE_WAIT_SECONDS} seconds. "
                    "Try again later.",
                )
            self._require_held_locks()
            yield connection
            connection.commit()

    def is_busy(self) -> bool:
        with self.lock(_WRITE_LOCK, 0.2) as free:
            return not free

    @contextmanager
    def lock(self, name: str, seconds: float) -> Iterator[bool]:
        with self._explain_errors():
            connection = self._engine.connect()
        held = self._held.connections
        try:
            with self._explain_errors():
                taken = _take(connection, name, seconds)
            if taken:
                held.append(connection)
            yield taken
        finally:
            if connection in held:
                held.remove(connection)
            try:
                connection.rollback()
            except sa.exc.DBAPIError:
                # The lock went with its connection, and the block's own outcome is what the caller needs.
                connection.invalidate()
            connection.close()

    def scrub(self) -> None:
        """Rewrite the tables that hold customers' details. The server skips those that this role does not own."""
        holders = (
            tables.bodies,
            tables.drifts,
            tables.plans,
            tables.pairs,
            tables.drafts,
            tables.mapping_texts,
            tables.key_map,
            tables.audit_events,
        )
        with self._explain_errors(), self._connect() as connection:
            connection.autocommit = True
            connection.execute(f"VACUUM (FULL, SKIP_LOCKED) {', '.join(table.name for table in holders)}")

    @contextmanager
    def loading(self) -> Iterator[sa.Connection]:
        """As `write`, for rows that were made elsewhere: the server's checks are off. Only the owner can."""
        everything = tables.metadata.sorted_tables
        with self.write() as connection:
            for table in everything:
                connection.exec_driver_sql(f"ALTER TABLE {table.name} DISABLE TRIGGER USER")
            connection.exec_driver_sql("ALTER TABLE audit_events ENABLE TRIGGER advance_head")
            yield connection
            for table in everything:
                connection.exec_driver_sql(
                    f"ALTER TABLE {table.name} ENABLE TRIGGER USER; ANALYZE {table.name}"
                )
                if (key := table.autoincrement_column) is not None:
                    sequence = sa.func.pg_get_serial_sequence(table.name, key.name)
                    connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(key))))

    def _connect(self) -> psycopg.Connection[Any]:
        address = self._server.address
        settings: dict[str, Any] = {
            "host": address.host,
            "port": address.port,
            **_CLIENT_SETTINGS,
            **address.options,
        }
        return psycopg.connect(
            dbname=address.database,
            user=address.user,
            password=address.password(),
            application_name="rehearsal ledger",
            client_encoding="UTF8",
            # An index on an event's field serves only a statement that is planned with its values.
            prepare_threshold=None,
            **settings,
        )

    def _require_held_locks(self) -> None:
        """Refuse if the server has dropped a lock of this thread, since someone else may have it by now."""
        for connection in self._held.connections:
            if connection.invalidated:
                raise self._unavailable("the connection that held its lock was lost")
            connection.exec_driver_sql("SELECT 1")

    def _create_or_upgrade(self) -> None:
        with self.read() as connection:
            facts = sa.select(sa.func.session_user(), sa.func.current_setting("server_encoding"))
            self.role, encoding = connection.execute(facts).one()
            if encoding != "UTF8":
                raise RehearsalError(
                    "invalid_ledger",
                    f"The database {self.location} is in {encoding}. Create the ledger's with ENCODING 'UTF8'.",
                )
            if upgrade.is_current(connection, self.location):
                return
        try:
            with self.write() as connection:
                upgrade.to_head(connection)
        except RehearsalError as error:
            if error.code != "not_permitted":
                raise
            raise RehearsalError(
                "ledger_not_ready",
                f"The ledger {self.location} has to be created or upgraded, and the role {self.role} may not do "
                "that. Open it once as the database's owner, and then give the grants.",
            ) from None

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, psycopg.Error) as wrapped:
            error = getattr(wrapped, "orig", wrapped)
            trouble, cause = self._server.diagnose(error)
            if isinstance(error, psycopg.DataError) and "NUL" in str(error):
                raise RehearsalError(
                    "invalid_text", "A ledger on PostgreSQL cannot hold a NUL character. Leave it out."
                ) from None
            if trouble in ("privilege", "read_only"):
                raise RehearsalError(
                    "not_permitted",
                    f"The ledger's server does not let the role {self.role} do this: {cause}. Ask a reviewer, or "
                    "have the ledger's owner check the grants.",
                ) from None
            if not self._server.address.is_plain:
                cause = "the server's answer is not repeated, since the URL may hold a password"
            if trouble == "password":
                raise self._unavailable(cause, "Check the role, and put its password in ~/.pgpass.") from None
            raise self._unavailable(cause) from None

    def _unavailable(
        self, cause: str, advice: str = "Check the URL, and that the server can be reached."
    ) -> RehearsalError:
        message = f"Cannot use the ledger {self.location}: {cause.removesuffix('.')}. {advice}"
        return RehearsalError("ledger_unavailable", message)


def _take(connection: sa.Connection, name: str, seconds: float) -> bool:
    """Begin a transaction, and wait up to `seconds` for a lock that lasts until its end."""
    key = int.from_bytes(hashlib.sha256(f"rehearsal ledger {name}".encode()).digest()[:8], signed=True)
    # A limit of 0 would mean none.
    connection.exec_driver_sql(f"{_LOCKING}; SET LOCAL lock_timeout = {max(1, round(seconds * 1000))}")
    try:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({key})")
    except sa.exc.DBAPIError as error:
        if isinstance(error.orig, psycopg.errors.LockNotAvailable):
            return False
        raise
    return True


# These expressions are those of the indexes that the migrations make.


@compiles(sql.JsonField, "postgresql")
def _json_field(element: sql.JsonField, compiler: SQLCompiler, **options: Any) -> str:
    document, path = (compiler.process(argument, **options) for argument in element.clauses)
    return f"""((audit_json({document}) #>> string_to_array({path}, '.')) COLLATE "C")"""


@compiles(sql.JsonListHas, "postgresql")
def _json_list_has(element: sql.JsonListHas, compiler: SQLCompiler, **options: Any) -> str:
    document, path, text = (compiler.process(argument, **options) for argument in element.clauses)
    items = f"(audit_json({document}) #> string_to_array({path}, '.'))"
    number = f"CAST(substring({text} FROM '^(0|-?[1-9][0-9]*)$') AS numeric)"
    return f"({items} @> jsonb_build_array({text}) OR {items} @> jsonb_build_array({number}))"


@compiles(sql.HighestKeyEver, "postgresql")
def _highest_key_ever(element: sql.HighestKeyEver, compiler: SQLCompiler, **options: Any) -> str:
    return "(SELECT seq FROM audit_head)"


@compiles(sql.SortedAfterFiltering, "postgresql")
def _sorted_after_filtering(element: sql.SortedAfterFiltering, compiler: SQLCompiler, **options: Any) -> str:
    return f"({compiler.process(element.clauses, **options)} + 0)"
