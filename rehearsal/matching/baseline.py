"""What a full search leaves behind, so that the next need only compare the customers who have changed.

It holds the model, a hash of each customer's rows and the scores of the pairs, and none of their details.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pydantic

from rehearsal.matching.candidates import Rule
from rehearsal.matching.engine import Engine, literal
from rehearsal.matching.model import Parameters
from rehearsal.shop.details import Kind

SMALLEST_SHOP = 20_000
"""A smaller shop is quick to search whole."""
_MOST_CHANGED = 0.05


@dataclass(frozen=True)
class Reading:
    """What the first rows say about a shop."""

    kinds: list[Kind | None]
    mostly_firms: bool
    small: bool


@dataclass(frozen=True)
class Learnt:
    reading: Reading
    customers: int
    rules: list[Rule]
    parameters: list[Parameters]


class Baseline:
    def __init__(self, folder: Path, about: str) -> None:
        """`about` names everything but the rows that the results depend on."""
        self._folder = folder
        self._learnt, self._customers, self._pairs = (
            folder / f"{about}.{suffix}" for suffix in ("json", "customers", "pairs")
        )

    def read(self) -> Learnt | None:
        try:
            return pydantic.TypeAdapter(Learnt).validate_json(self._learnt.read_bytes())
        except (OSError, ValueError):
            return None

    def write(self, engine: Engine, learnt: Learnt) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(mode=0o700)
        for table, path in (
            ("(SELECT customer, digest FROM customers)", self._customers),
            ("scored", self._pairs),
        ):
            engine.run(f"COPY {table} TO {literal(str(path))} (FORMAT parquet, COMPRESSION uncompressed)")
        self._learnt.write_bytes(pydantic.TypeAdapter(Learnt).dump_json(learnt))

    def restore(self, engine: Engine, learnt: Learnt) -> bool:
        """Make the tables `changed` and `kept`, the scored pairs of unchanged customers.

        Return False if so much has changed that the model should be learnt again, or the files are damaged.
        """
        import duckdb

        try:
            engine.run(
                f"""
                CREATE TABLE renumbered AS SELECT now.customer, earlier.customer AS was
                FROM customers now LEFT JOIN {_parquet(self._customers)} earlier USING (digest);
                CREATE TABLE changed AS SELECT customer FROM renumbered WHERE was IS NULL;
                CREATE TABLE kept AS SELECT pairs.* REPLACE (x.customer AS a, y.customer AS b)
                FROM renumbered y JOIN (
                    renumbered x JOIN {_parquet(self._pairs)} pairs ON x.was = a
                ) ON y.was = b
                """
            )
        except (duckdb.IOException, duckdb.InvalidInputException):
            return False
        [(new, unchanged)] = engine.run("SELECT count(*) - count(was), count(was) FROM renumbered")
        return bool(max(new, learnt.customers - unchanged) <= _MOST_CHANGED * learnt.customers)


def _parquet(path: Path) -> str:
    pattern = "".join(f"[{char}]" if char in "*?[" else char for char in str(path))
    return f"read_parquet({literal(pattern)}, hive_partitioning = false)"
