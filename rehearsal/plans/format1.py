"""Reading plans of format 1, and the hashes by which they are compared with a source.

Those hashes were taken of `repr` text. It is spelled out here, so that no later change to a class alters them.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

from rehearsal.cells import Row
from rehearsal.digests import sha256
from rehearsal.shop.detection import earlier_plans
from rehearsal.shop.schema import Table

_RENAMED = {"marks": "detail_hashes", "changes": "writes", "links": "reference_rules"}
_RECORDS = {
    "questions": ("conflict", "evidence"),
    "merges": ("keep", "remove", "label", "reassign", "reason", "orders_moved", "orders", "detail_hashes", "erased"),
    "writes": ("table", "before", "after", "merges", "note", "causes", "heir"),
    "watches": ("reference", "values", "ignored", "results"),
    "dangling": ("reference", "value"),
    "rekeyed": ("table", "column", "old", "new"),
}  # fmt: skip
_TABLE = ("names", "key", "secret", "stamped", "generated", "linking", "owners", "natural_key")


def upgrade(old: dict[str, Any]) -> dict[str, Any]:
    """The content of a format 1 body, as format 2 holds it. The stored text, and so the digest, stays."""
    new = {_RENAMED.get(name, name): value for name, value in old.items()}
    for name, fields in _RECORDS.items():
        new[name] = [dict(zip(fields, record, strict=True)) for record in new[name]]
    # The earliest plans have no `natural_key`.
    tables = {name: dict(zip(_TABLE, table, strict=False)) for name, table in new.pop("shapes").items()}
    effects = []
    for name, table in tables.items():
        content = [column for column in table["names"] if column not in (*table["linking"], *table["key"])]
        table["amounts"] = earlier_plans.amounts(name, content)
        if stamped := table.pop("stamped"):
            effects.append({"table": name, "cause": "on update", "sets": stamped})
    return {**new, "stored_tables": tables, "effects": effects, "hash_version": 1}


def table_hash(table: Table) -> str:
    columns = _tuple("Column", table.columns, "name type kind nullable collation generated stamped")
    uniques = _tuple("Unique", table.uniques, "name columns plain")
    keys = _tuple("Reference", table.foreign_keys, "table columns parent targets where declared")
    return sha256(
        f"Table(name={table.name!r}, columns={columns}, primary_key={table.primary_key!r}, "
        f"uniques={uniques}, foreign_keys={keys})"
    )[:8]


def lookup_hashes(lookups: Sequence[Sequence[Row]]) -> list[str]:
    hashes = []
    for rows in lookups:
        text = "".join(sorted(map(repr, rows)))
        digest = hashlib.blake2b(text.encode(), digest_size=16).hexdigest()
        hashes.append(f"{len(rows)} {digest}" if rows else "0")
    return hashes


def row_tags(table: Table, rows: Sequence[Row]) -> list[str]:
    stable = table.getter(name for name in table.names if name not in table.server_set)
    return [
        repr(table.key_of(row))[1:-1] if table.keyed(row) else sha256(repr(stable(row)))[:16] for row in rows
    ]


def _tuple(kind: str, items: Iterable[object], fields: str) -> str:
    """The `repr` of a tuple of dataclasses that have just these fields."""
    texts = []
    for item in items:
        values = ", ".join(f"{name}={getattr(item, name)!r}" for name in fields.split())
        texts.append(f"{kind}({values})")
    return f"({texts[0]},)" if len(texts) == 1 else f"({', '.join(texts)})"
