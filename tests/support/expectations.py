"""What a merge must do to a platform's rows, and a judge of it that shares no code with the product.

The expectations are a TOML file. `customer_table`, `customer_key`, `order_table`, `keep` and `remove` name the merge.
Each of `references` has a `table`, a `column`, perhaps an SQL condition `where`, and what to `expect`:

    move      Every row holds the kept key. With `folds`, two equal rows may become one
    merge     One row for the customer, or one for each value of the columns in `unique`
    revoke    The removed customer's rows are gone, and the kept one has gained none
    derived   No row holds the removed key

With `optional`, leaving the rows is right too. With `embedded`, the key is a part of the cell. `lookalikes` are
columns that hold no customer's key. Each query in `after` gives that value, and `guest` gives `keep` after a claim.
"""

import re
from collections import Counter, defaultdict
from contextlib import closing

from support import servers

_SECRET = re.compile(r"passw|user_pass|token|secret|salt|secure_key|api_key|^key$|^hash$", re.IGNORECASE)
_SHORTEST_SECRET = 5

_COLUMNS = """
SELECT table_schema, table_name, column_name, data_type
FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
WHERE table_type = 'BASE TABLE' AND {own} ORDER BY ordinal_position
"""
_POSTGRESQL_OWN = """table_schema NOT IN ('pg_catalog', 'information_schema')
AND NOT (SELECT relispartition FROM pg_class WHERE oid = format('%I.%I', table_schema, table_name)::regclass)"""
# Each gives a column and the one that it refers to, or for a primary key itself.
_POSTGRESQL_KEYS = """
SELECT conrelid::regclass::text, own.attname, parent.attrelid::regclass::text, parent.attname, contype = 'p'
FROM pg_constraint, unnest(conkey, coalesce(confkey, conkey)) pair (own, parent), pg_attribute own, pg_attribute parent
WHERE contype IN ('p', 'f') AND (own.attrelid, own.attnum) = (conrelid, pair.own)
AND (parent.attrelid, parent.attnum) = (coalesce(nullif(confrelid, 0), conrelid), pair.parent)
"""
_MYSQL_KEYS = """
SELECT table_name, column_name, referenced_table_name, referenced_column_name, constraint_name = 'PRIMARY'
FROM information_schema.key_column_usage
WHERE table_schema = DATABASE() AND (constraint_name = 'PRIMARY' OR referenced_table_name IS NOT NULL)
"""


class Database:
    """A server's tables and keys, read from its catalogue."""

    def __init__(self, url):
        self.url, self.postgresql = url, url.startswith("postgresql")
        self.types, self.primary, self.foreign = defaultdict(dict), defaultdict(list), []
        own = _POSTGRESQL_OWN if self.postgresql else "table_schema = DATABASE()"
        for schema, table, column, kind in servers.run(url, _COLUMNS.format(own=own)):
            self.types[f"{schema}.{table}" if self.postgresql and schema != "public" else table][column] = (
                kind
            )
        keys = servers.run(url, _POSTGRESQL_KEYS if self.postgresql else _MYSQL_KEYS)
        for table, column, parent, target, is_primary in keys:
            if is_primary:
                self.primary[table.replace('"', "")].append(column)
            else:
                self.foreign.append((table.replace('"', ""), column, parent.replace('"', ""), target))

    def read(self, selections):
        """For each table and condition, its rows. A cell is the text that the server has for it, or hexadecimal."""
        with closing(servers.connect(self.url)) as connection, connection.cursor() as cursor:
            found = {}
            for table, where in selections:
                columns = self.types[table]
                cells = ", ".join(self._as_text(name, kind) for name, kind in columns.items())
                name = ".".join(f'"{part}"' for part in table.split("."))
                cursor.execute(f"SELECT {cells} FROM {name} WHERE {where or 'TRUE'}")
                found[table, where] = [Row(zip(columns, map(_text, row), strict=True)) for row in cursor]
            return found

    def _as_text(self, name, kind):
        if self.postgresql:
            return f'"{name}"::text'
        return f'LOWER(HEX("{name}"))' if "binary" in kind else f'CAST("{name}" AS BINARY)'

    def value(self, query):
        rows = servers.run(self.url, query)
        return _text(rows[0][0]) if rows else None


class Row(dict):
    def __hash__(self):
        return hash(tuple(self.values()))

    def without(self, names):
        return Row((name, cell) for name, cell in self.items() if name not in names)


def _text(cell):
    if isinstance(cell, bytes):
        return cell.decode(errors="surrogateescape")
    return None if cell is None else str(cell)


class Judge:
    """Remembers a database as it is now. Each method yields what is wrong with it later."""

    def __init__(self, url, expected):
        self.database, self.expected = Database(url), expected
        self.keep, self.remove = str(expected["keep"]), str(expected["remove"])
        self.references, self.lookalikes = expected["references"], expected.get("lookalikes", [])
        self.before = self._snapshot()

    def _snapshot(self):
        named = {_selection(entry) for entry in (*self.references, *self.lookalikes)}
        return self.database.read(named | {(table, None) for table in self.database.types})

    def merged(self, logs=(), *, marked=False):
        """`logs` are the tables that triggers add to. If `marked`, the removed customer's row stays."""
        after = self._snapshot()
        customers, key = (self.expected["customer_table"], None), self.expected["customer_key"]
        old, new = ({row[key] for row in side[customers]} for side in (self.before, after))
        if new != (old if marked else old - {self.remove}):
            yield f"the customers were {sorted(old)}, and are {sorted(new)}"
        for entry in self.references:
            old, new = self.before[_selection(entry)], after[_selection(entry)]
            for fault in self._reference_faults(entry, old, new):
                yield f"{_name(entry)} ({entry['expect']}): {fault}"
        for entry in self.lookalikes:
            for fault in self._lookalike_faults(entry, after):
                yield f"{_name(entry)} (a lookalike): {fault}"
        for query, wanted in self.expected.get("after", {}).items():
            if (found := self.database.value(query)) != wanted:
                yield f"{query} gave {found}, not {wanted}"
        yield from self._strangers_changed(self._rows_of_the_pair(after), after, logs)

    def claimed(self, order, logs=()):
        after = self._snapshot()
        if (found := self.database.value(self.expected["guest"])) != self.keep:
            yield f"{self.expected['guest']} gave {found}"
        about_it = {
            (table, row) for (table, _), rows in self.before.items() for row in rows if order in row.values()
        }
        yield from self._strangers_changed(about_it | self._rows_of_the_pair(after), after, logs)

    def restored(self, logs=(), stamped=()):
        """`stamped` has each table and column that a trigger sets."""
        after = self._snapshot()
        for table in self.database.types:
            left_out = {column for its_table, column in stamped if its_table == table}
            old, new = (
                Counter(r.without(left_out) for r in side[table, None]) for side in (self.before, after)
            )
            if old - new or (new - old and table not in logs):
                yield f"{table} lost {list(old - new)} and gained {list(new - old)}"

    def leaks(self, shown):
        """The secrets in a text. One is a cell whose column, or whose key in a key/value table, is named so."""
        for table, types in self.database.types.items():
            texts = [name for name, kind in types.items() if re.search("char|text", kind)]
            for row in self.before[table, None]:
                secret = [name for name in texts if _SECRET.search(name) and not name.endswith("type")]
                if any(_SECRET.search(row[name] or "") for name in texts if name.endswith("_key")):
                    secret += [name for name in texts if name.endswith("_value")]
                for name in secret:
                    cell = row[name] or ""
                    if len(cell) >= _SHORTEST_SECRET and re.search(rf"(?<!\w){re.escape(cell)}(?!\w)", shown):
                        yield f"{table}.{name} was shown: {cell}"

    def _reference_faults(self, entry, old, new):
        if entry.get("optional") and Counter(old) == Counter(new):
            return
        kept, removed, now = (
            _holding(entry, old, self.keep),
            _holding(entry, old, self.remove),
            _holding(entry, new, self.keep),
        )
        if left := _holding(entry, new, self.remove):
            yield f"{len(left)} rows still hold the removed key"
        if entry["expect"] == "move":
            most = len(kept) + len([row for row in removed if row not in kept])
            least = max(len(kept), len(removed)) if entry.get("folds") else most
            if not least <= len(now) <= most:
                yield f"the kept customer has {len(now)} rows, not {most}"
        elif entry["expect"] == "merge":
            names = entry.get("unique", [])
            wanted = Counter({tuple(row[name] for name in names) for row in kept + removed})
            found = Counter(tuple(row[name] for name in names) for row in now)
            if found != wanted:
                yield f"the kept customer lacks {list(wanted - found)}, and has too many of {list(found - wanted)}"
        elif entry["expect"] == "revoke" and self._ids(entry, now) != self._ids(entry, kept):
            yield f"the kept customer had {kept}, and has {now}"
        if not entry.get("embedded"):
            pair = (self.keep, self.remove)
            had, has = (Counter(row[entry["column"]] for row in rows) for rows in (old, new))
            if changed := [key for key in had | has if key not in pair and had[key] != has[key]]:
                yield f"the number of rows that hold {changed} changed"

    def _lookalike_faults(self, entry, after):
        column, table = entry["column"], entry["table"]
        old, new = self.before[_selection(entry)], after[table, None]
        now = {self._id(table, row): row[column] for row in new}
        for row in old:
            cell, its_id = row[column], self._id(table, row)
            if cell == self.remove and now.get(its_id) != cell:
                yield f"{row} no longer holds {cell}"
            elif cell != self.keep and now.get(its_id, cell) != cell:
                yield f"{row} now holds {now[its_id]}"

    def _id(self, table, row):
        return tuple(row[name] for name in self.database.primary.get(table) or row)

    def _ids(self, entry, rows):
        return Counter(self._id(entry["table"], row) for row in rows)

    def _rows_of_the_pair(self, after):
        """Those that hold either key, and all that hang off one of them that is gone."""
        own = {"table": self.expected["customer_table"], "column": self.expected["customer_key"]}
        found = {
            (entry["table"], row)
            for entry in (own, *self.references)
            for key in (self.keep, self.remove)
            for row in _holding(entry, self.before[_selection(entry)], key)
        }
        waiting = [(table, row) for table, row in found if table != own["table"]]
        while waiting:
            table, row = waiting.pop()
            if self._id(table, row) not in {self._id(table, other) for other in after[table, None]}:
                children = set(self._children(table, row)) - found
                found |= children
                waiting += children
        return found

    def _children(self, table, row):
        """By a foreign key or, where none is declared, by a column that is named as the row's key is."""
        links = [
            (child, name, target) for child, name, parent, target in self.database.foreign if parent == table
        ]
        if len(key := self.database.primary.get(table, ())) == 1 and key[0].lower() != "id":
            links += [
                (child, key[0], key[0]) for child, names in self.database.types.items() if key[0] in names
            ]
        for child, name, target in links:
            yield from ((child, r) for r in self.before.get((child, None), ()) if r[name] == row[target])

    def _strangers_changed(self, allowed, after, logs):
        for table in self.database.types:
            old, new = Counter(self.before[table, None]), Counter(after[table, None])
            for row in old - new:
                if (table, row) not in allowed:
                    yield f"somebody else's row of {table} changed: {row}"
            if new.total() > old.total() and table not in logs:
                yield f"{table} gained rows: {list(new - old)}"
            if new.total() < old.total() and table == self.expected["order_table"]:
                yield f"{table} lost rows: {list(old - new)}"


def _selection(entry):
    return entry["table"], entry.get("where")


def _name(entry):
    return f"{entry['table']}.{entry['column']}" + (f" where {entry['where']}" if "where" in entry else "")


def _holding(entry, rows, key):
    if entry.get("embedded"):
        return [row for row in rows if key in (row[entry["column"]] or "")]
    return [row for row in rows if row[entry["column"]] == key]
