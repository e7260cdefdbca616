"""Reading whole tables quickly: SQLite does the work on each row, and Python sees only the results."""

import hashlib
import json
import sqlite3

from rehearsal.cells import Cell
from rehearsal.shop.schema import Column, Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Difference, Tally

_CHUNK_BYTES = 4 * 2**20
_WIDEST_RANGE = 16 * 2**20


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def listing(table: Table, alias: str) -> str:
    return ", ".join(f"{alias}.{quote(column)}" for column in table.names)


def fingerprint(raw: sqlite3.Connection, table: Table, rowid: str | None) -> str:
    """A hash of every value and its storage class. Rowids are left out, since VACUUM may renumber them."""
    name = f"main.{quote(table.name)} t"
    if rowid is None:
        whole = hashlib.sha256()
        for row in raw.execute(f"SELECT {listing(table, 't')} FROM {name} NOT INDEXED"):
            whole.update(repr(row).encode())
        return whole.hexdigest()
    address = f"t.{quote(rowid)}"
    arrays = ", ".join(
        f"CAST(json_group_array({_exact(column, rowid)}) AS BLOB)"
        for column in table.columns
        if not column.generated
    )
    # One stream a column, so that the hash does not depend on where the chunks are cut.
    streams = [hashlib.sha256() for column in table.columns if not column.generated]
    (unit,) = raw.execute("SELECT CAST(',' AS BLOB)").fetchone()
    (start,), size = raw.execute(f"SELECT min({address}) FROM {name}").fetchone(), 16
    while start is not None:
        following = f"SELECT {address} FROM {name} WHERE {address} >= ? ORDER BY {address} LIMIT 1 OFFSET ?"
        (end,) = raw.execute(following, (start, size)).fetchone() or (None,)
        last = 2**63 - 1 if end is None else end - 1
        chunk = raw.execute(
            f"SELECT {arrays} FROM {name} WHERE {address} BETWEEN ? AND ?", (start, last)
        ).fetchone()
        for stream, array in zip(streams, chunk, strict=True):
            stream.update(memoryview(array)[len(unit) : -len(unit)])
            stream.update(unit)
        start, size = end, max(1, min(size * 8, 20_000, size * _CHUNK_BYTES // sum(map(len, chunk))))
    return hashlib.sha256(b"".join(stream.digest() for stream in streams)).hexdigest()


def _exact(column: Column, rowid: str) -> str:
    """JSON has no blobs, and rounds floats: those go as quoted SQL, inside an array that no text can mimic."""
    cell = f"t.{quote(column.name)}"
    if column.name == rowid:
        return cell
    # Blobs sort after every other value, which is a cheaper test than typeof().
    odd = f"{cell} COLLATE BINARY >= x''" if column.type == "TEXT" else f"typeof({cell}) IN ('real', 'blob')"
    return f"CASE WHEN {odd} THEN json_array(quote({cell})) ELSE {cell} END"


def difference(raw: sqlite3.Connection, table: Table, rowid: str | None, old: str) -> Difference:
    """Compare a table in `main` with the same table in the attached database `old`."""
    name, width = quote(table.name), len(table.names)
    if not (keys := [quote(rowid)] if rowid else [quote(column) for column in table.primary_key]):
        return Difference(*(raw.execute(f"SELECT * FROM {side}.{name}").fetchall() for side in (old, "main")))
    joined = " AND ".join(f"a.{key} = b.{key}" for key in keys)
    differs = [f"a.{keys[0]} IS NULL"]
    for column in table.columns:
        cell = quote(column.name)
        if column.name != rowid:
            differs.append(f"a.{cell} IS NOT b.{cell} COLLATE BINARY")
        if column.type == "BLOB":
            differs.append(f"typeof(a.{cell}) != typeof(b.{cell})")
    found, missing = Difference([], []), 0
    for row in raw.execute(
        f"SELECT {listing(table, 'b')}, {listing(table, 'a')}, a.{keys[0]} IS NULL FROM {old}.{name} b "
        f"LEFT JOIN main.{name} a ON {joined} WHERE {_any(differs)}"
    ):
        found.gone.append(row[:width])
        if row[-1]:
            missing += 1
        else:
            found.come.append(row[width:-1])
    (growth,) = raw.execute(
        f"SELECT (SELECT count(*) FROM main.{name}) - (SELECT count(*) FROM {old}.{name})"
    ).fetchone()
    if growth + missing:
        new = f"FROM main.{name} a WHERE NOT EXISTS (SELECT 1 FROM {old}.{name} b WHERE {joined})"
        found.come.extend(raw.execute(f"SELECT {listing(table, 'a')} {new}"))
    return found


def _any(conditions: list[str]) -> str:
    """In groups, since SQLite limits the depth of an expression."""
    return " OR ".join(f"({' OR '.join(conditions[n : n + 100])})" for n in range(0, len(conditions), 100))


def tally(raw: sqlite3.Connection, shop: Shop) -> Tally:
    orders, about = f"main.{quote(shop.orders.name)} t", shop.mapping.orders
    (customers,) = raw.execute(f"SELECT count(*) FROM main.{quote(shop.customers.name)}").fetchone()
    found = Tally(customers, raw.execute(f"SELECT count(*) FROM {orders}").fetchone()[0])
    if not about.total:
        return found
    total = f"t.{quote(about.total)}"
    currency = f"t.{quote(about.currency)} COLLATE BINARY" if about.currency else "NULL"
    try:
        # sum() gives an integer only when every value is one, and is then exact.
        grouping = "GROUP BY 1" if about.currency else ""
        sums = raw.execute(f"SELECT {currency}, sum({total}) FROM {orders} {grouping}").fetchall()
        if shop.orders.column(about.total).type == "INTEGER" and all(
            not isinstance(s, float) for _, s in sums
        ):
            found.amounts.update(sums)
            return found
    except sqlite3.OperationalError as error:
        if "overflow" not in str(error):
            raise
    found.amounts.update(raw.execute(f"SELECT {currency}, {total} FROM {orders}"))
    return found


def orphans(raw: sqlite3.Connection, reference: Reference) -> int:
    parameters: list[Cell] = []
    present = []
    if len(reference.targets) == 1 and (known := _integers(raw, reference.parent, reference.targets[0])):
        # Ten times faster than finding each parent in its table. What is left is looked up there.
        cell, low = f"c.{quote(reference.columns[0])}", known[0]
        listed = f"+{cell} = {cell} | 0 AND +{cell} >= {low} AND substr(?, {cell} - ({low}) + 1, 1) IS x'01'"
        present, parameters = [f"NOT ({listed})"], [known[1]]
    present += [f"c.{quote(column)} IS NOT NULL" for column in reference.columns]
    present += [f"c.{quote(column)} = ?" for column, _ in reference.where]
    match = " AND ".join(
        f"p.{quote(target)} = +c.{quote(column)}"
        for column, target in zip(reference.columns, reference.targets, strict=True)
    )
    query = (
        f"SELECT count(*) FROM main.{quote(reference.table)} c WHERE {' AND '.join(present)} "
        f"AND NOT EXISTS (SELECT 1 FROM main.{quote(reference.parent)} p WHERE {match})"
    )
    return int(raw.execute(query, parameters + [value for _, value in reference.where]).fetchone()[0])


def _integers(raw: sqlite3.Connection, table: str, column: str) -> tuple[int, bytes] | None:
    """A unique column's lowest value, and from there a byte for each integer that says whether it is present."""
    name, cell = f"main.{quote(table)} t", f"t.{quote(column)}"
    low, high = (raw.execute(f"SELECT {end}({cell}) FROM {name}").fetchone()[0] for end in ("min", "max"))
    if not isinstance(low, int) or not isinstance(high, int) or high - low > _WIDEST_RANGE:
        return None
    present, step = bytearray(high - low + 1), 100_000
    chunk = f"SELECT json_group_array({cell} - ?) FROM {name} WHERE {cell} BETWEEN ? AND ?"
    chunk += f" AND typeof({cell}) = 'integer'"
    for start in range(low, high + 1, step):
        for offset in json.loads(raw.execute(chunk, (low, start, min(high, start + step - 1))).fetchone()[0]):
            present[offset] = 1
    return low, bytes(present)
