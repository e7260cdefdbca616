"""Reading whole tables quickly: SQLite does the work on each row, and Python sees only the results."""

import hashlib
import json
import sqlite3

from rehearsal.cells import Cell
from rehearsal.shop.schema import Column, Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Difference, Tally
from rehearsal.sources.base.session import double_quote

# Beside a busy thread, each query waits several times for Python's lock. So there are few, and large.
_CHUNK_BYTES = 6 * 2**20
_CHUNK_ROWS = 400_000
_WIDEST_RANGE = 16 * 2**20


def column_list(table: Table, alias: str) -> str:
    """Return the table's columns as a SELECT lists them."""
    return ", ".join(f"{alias}.{double_quote(column)}" for column in table.names)


def fingerprint(raw: sqlite3.Connection, table: Table, rowid: str | None) -> str:
    """Return a hash of every value and its storage class. Rowids are left out, since VACUUM may renumber them."""
    name = f"main.{double_quote(table.name)} t"
    if rowid is None:
        whole = hashlib.sha256()
        for row in raw.execute(f"SELECT {column_list(table, 't')} FROM {name} NOT INDEXED"):
            whole.update(repr(row).encode())
        return whole.hexdigest()
    address = f"t.{double_quote(rowid)}"
    stored = [column for column in table.columns if not column.generated]
    arrays = ", ".join(f"CAST(json_group_array({_json_cell(column, rowid)}) AS BLOB)" for column in stored)
    chunk_query = f"SELECT {arrays} FROM {name} WHERE {address} BETWEEN ? AND ?"
    next_start_query = (
        f"SELECT {address} FROM {name} WHERE {address} >= ? ORDER BY {address} LIMIT 1 OFFSET ?"
    )
    # One stream a column, so that the hash does not depend on where the chunks are cut.
    streams = [hashlib.sha256() for _ in stored]
    # In the database's encoding, where a bracket is as wide as a comma.
    (comma,) = raw.execute("SELECT CAST(',' AS BLOB)").fetchone()
    (start,) = raw.execute(f"SELECT min({address}) FROM {name}").fetchone()
    rows = 16
    while start is not None:
        (next_start,) = raw.execute(next_start_query, (start, rows)).fetchone() or (None,)
        last = 2**63 - 1 if next_start is None else next_start - 1
        chunk = raw.execute(chunk_query, (start, last)).fetchone()
        for stream, array in zip(streams, chunk, strict=True):
            without_brackets = memoryview(array)[len(comma) : -len(comma)]
            stream.update(without_brackets)
            stream.update(comma)
        fitting = rows * _CHUNK_BYTES // sum(map(len, chunk))
        rows = max(1, min(rows * 16, _CHUNK_ROWS, fitting))
        start = next_start
    return hashlib.sha256(b"".join(stream.digest() for stream in streams)).hexdigest()


def _json_cell(column: Column, rowid: str) -> str:
    """Return SQL for a cell as an exact JSON value.

    JSON has no blobs, and rounds floats: those go as quoted SQL, inside an array that no text can mimic.
    """
    cell = f"t.{double_quote(column.name)}"
    if column.name == rowid:
        return cell
    return f"CASE WHEN typeof({cell}) IN ('real', 'blob') THEN json_array(quote({cell})) ELSE {cell} END"


def difference(raw: sqlite3.Connection, table: Table, rowid: str | None, old: str, new: str) -> Difference:
    """Compare a table as two of the connection's databases have it."""
    name, width = double_quote(table.name), len(table.names)
    keys = [double_quote(column) for column in ([rowid] if rowid else table.primary_key)]
    if not keys:
        return Difference(*(raw.execute(f"SELECT * FROM {side}.{name}").fetchall() for side in (old, new)))
    joined = " AND ".join(f"a.{key} = b.{key}" for key in keys)
    differs = [f"a.{keys[0]} IS NULL"]
    for column in table.columns:
        cell = double_quote(column.name)
        if column.name != rowid:
            differs.append(f"a.{cell} IS NOT b.{cell} COLLATE BINARY")
        if column.type == "BLOB":
            differs.append(f"typeof(a.{cell}) != typeof(b.{cell})")
    found, missing = Difference([], []), 0
    for row in raw.execute(
        f"SELECT {column_list(table, 'b')}, {column_list(table, 'a')}, a.{keys[0]} IS NULL FROM {old}.{name} b "
        f"LEFT JOIN {new}.{name} a ON {joined} WHERE {any_of(differs)}"
    ):
        found.gone.append(row[:width])
        if row[-1]:
            missing += 1
        else:
            found.come.append(row[width:-1])
    (growth,) = raw.execute(
        f"SELECT (SELECT count(*) FROM {new}.{name}) - (SELECT count(*) FROM {old}.{name})"
    ).fetchone()
    if growth + missing:
        added = f"FROM {new}.{name} a WHERE NOT EXISTS (SELECT 1 FROM {old}.{name} b WHERE {joined})"
        found.come.extend(raw.execute(f"SELECT {column_list(table, 'a')} {added}"))
    return found


def any_of(conditions: list[str]) -> str:
    """Join conditions with OR, in groups, since SQLite limits the depth of an expression."""
    return " OR ".join(f"({' OR '.join(conditions[n : n + 100])})" for n in range(0, len(conditions), 100))


def tally(raw: sqlite3.Connection, shop: Shop) -> Tally:
    """Count the shop's customers, its orders and their totals."""
    orders, about = f"main.{double_quote(shop.orders.name)} t", shop.mapping.orders
    (customers,) = raw.execute(f"SELECT count(*) FROM main.{double_quote(shop.customers.name)}").fetchone()
    found = Tally(customers, raw.execute(f"SELECT count(*) FROM {orders}").fetchone()[0])
    if not about.total:
        return found
    total = f"t.{double_quote(about.total)}"
    currency = f"t.{double_quote(about.currency)} COLLATE BINARY" if about.currency else "NULL"
    sums = None
    if shop.orders.column(about.total).type == "INTEGER":
        grouping = "GROUP BY 1" if about.currency else ""
        sums = _integer_sums(raw, f"SELECT {currency}, sum({total}) FROM {orders} {grouping}")
    found.amounts.update(sums or raw.execute(f"SELECT {currency}, {total} FROM {orders}"))
    return found


def _integer_sums(raw: sqlite3.Connection, query: str) -> list[tuple[Cell, Cell]] | None:
    """Return the (currency, sum) rows of a query if they are exact, and else None."""
    try:
        sums = raw.execute(query).fetchall()
    except sqlite3.OperationalError as error:
        if "overflow" not in str(error):
            raise
        return None
    # sum() gives an integer only when every value is one, and is then exact.
    return None if any(isinstance(total, float) for _, total in sums) else sums


def orphans(raw: sqlite3.Connection, reference: Reference) -> int:
    """Count the rows whose reference finds no parent."""
    parameters: list[Cell] = []
    conditions = []
    found = None
    if len(reference.targets) == 1:
        found = _integer_bitmap(raw, reference.parent, reference.targets[0])
    if found:
        # Five times faster than finding each parent in its table. What is left is looked up there.
        low, bitmap = found
        cell = f"c.{double_quote(reference.columns[0])}"
        listed = f"+{cell} = {cell} | 0 AND +{cell} >= {low} AND substr(?, {cell} - ({low}) + 1, 1) IS x'01'"
        conditions.append(f"NOT ({listed})")
        parameters.append(bitmap)
    conditions += [f"c.{double_quote(column)} IS NOT NULL" for column in reference.columns]
    conditions += [f"c.{double_quote(column)} = ?" for column, _ in reference.where]
    match = " AND ".join(
        f"p.{double_quote(target)} = +c.{double_quote(column)}"
        for column, target in zip(reference.columns, reference.targets, strict=True)
    )
    query = (
        f"SELECT count(*) FROM main.{double_quote(reference.table)} c WHERE {' AND '.join(conditions)} "
        f"AND NOT EXISTS (SELECT 1 FROM main.{double_quote(reference.parent)} p WHERE {match})"
    )
    return int(raw.execute(query, parameters + [value for _, value in reference.where]).fetchone()[0])


def _integer_bitmap(raw: sqlite3.Connection, table: str, column: str) -> tuple[int, bytes] | None:
    """Return a column's lowest value, and from there a byte for each integer that says whether it is present."""
    name, cell = f"main.{double_quote(table)} t", f"t.{double_quote(column)}"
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
