"""The DuckDB database in which a search works."""

import errno
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rehearsal.packed import SEPARATOR

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_LEAST_MEGABYTES = 350
_BYTES_A_VALUE = 30
_MEGABYTES_A_THREAD = 50


class Engine:
    def __init__(self, connection: "DuckDBPyConnection") -> None:
        self._connection = connection
        self.threads: int = self.value("SELECT current_setting('threads')")

    def run(self, sql: str, *parameters: object) -> list[Any]:
        """Run one or more statements, and return the rows of the last."""
        return self._connection.execute(sql, parameters).fetchall()

    def value(self, sql: str) -> Any:
        return self.run(sql)[0][0]

    def create(self, table: str, columns: Mapping[str, Iterable[object]]) -> None:
        """Make a table of text from Python's values. Binding each value by itself is a hundred times slower."""
        texts = [SEPARATOR.join(map(str, values)) for values in columns.values()]
        self.run(f"CREATE OR REPLACE TABLE {table} AS {unpacked(columns)} WHERE $1 <> ''", *texts)

    def another(self) -> "Engine":
        """Return a connection to the same database, for another thread."""
        return Engine(self._connection.cursor())

    @contextmanager
    def on_callers_threads(self) -> Iterator[None]:
        """Run each statement on the thread that sends it. Otherwise that thread would spin while it waits."""
        self.run("SET threads = 1")
        yield
        self.run(f"SET threads = {self.threads}")

    def make_room(self, values: int) -> None:
        """Allow the memory that a shop of this many values needs. Anything beyond it spills to disk."""
        megabytes = (
            max(_LEAST_MEGABYTES, values * _BYTES_A_VALUE // 10**6) + self.threads * _MEGABYTES_A_THREAD
        )
        self.run(f"SET memory_limit = '{megabytes}MB'")


@contextmanager
def engine(folder: Path, *, small: bool) -> Iterator[Engine]:
    """Open a database in memory that spills to `folder`. Raises OSError when it runs out of room."""
    import duckdb

    settings: dict[str, Any] = {
        "temp_directory": str(folder),
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        # The joins are written in a good order, and the planner's own can be quadratic. Sharing
        # expressions would compute them outside the CASE that guards them.
        "disabled_optimizers": "join_order,build_side_probe_side,common_subexpressions",
    }
    if small:
        # DuckDB cannot divide so few rows among threads, and waking them costs a quarter of the time.
        settings["threads"] = 1
    try:
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield Engine(connection)
    except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
        raise OSError(errno.ENOSPC, str(error).partition("\n")[0]) from error


def unpacked(names: Collection[str]) -> str:
    """Return the query for the rows of packed columns, which are the statement's parameters."""
    values = ", ".join(f"unnest(string_split(packed.{name}, '{SEPARATOR}')) AS {name}" for name in names)
    # Split directly, a parameter would be split while planning, which is three times as slow.
    parameters = ", ".join(f"${n}::VARCHAR AS {name}" for n, name in enumerate(names, 1))
    return f"SELECT {values} FROM (SELECT {parameters}) packed"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def sql_list(words: Iterable[str]) -> str:
    """Return the words as a list in SQL."""
    return f"[{', '.join(map(literal, sorted(words)))}]"


def any_of(conditions: Iterable[str]) -> str:
    return f"({' OR '.join(conditions) or 'false'})"
