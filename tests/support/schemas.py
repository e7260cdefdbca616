"""Random shops: their schema, their rows, and proposals for them.

Everything is chosen through a `random.Random`, so Hypothesis's `randoms()` can steer and shrink it.
Values come from small pools, so that rows collide often.
"""

import math
import zlib
from contextlib import closing
from dataclasses import dataclass, field

from support import odd_types
from support.odd_types import Sql
from support.oracle import Link, Map, connect, quote

ODD_NAMES = ["select", 'a "b"', "x y", "p%s", ":n", "c0", "n", "rowid", "Größe", "a.b", "it's", "a`b", "?"]
TABLE_NAMES = ["addresses", "tags", "carts", "lines", "notes", "friends", "customer_roles", "wallets"]
LABELS = ["home", "home", "Home", "work", "home ", None]
TEXTS = [None, "a", "a", "", "1", "x'00'", "it's 100%s :x \\ \"", "é\U0001f600\n"]
ANYTHING = [*TEXTS, 1, 1.0, 0.1 + 0.2, -0.0, 2**63 - 1, math.inf, b"", b"\x00\xff", "a\x00b", "bad \udcff"]
ACTIONS = ["", " ON DELETE CASCADE", " ON DELETE CASCADE ON UPDATE CASCADE", " ON DELETE RESTRICT"]
WORD = "VARCHAR(40)"
KEY_TYPES = {
    "sqlite": [("TEXT COLLATE NOCASE", "k{}".format), ("BLOB", lambda n: bytes([n, 255])), ("", int)],
    "postgresql": [
        ("BYTEA", lambda n: bytes([n, 255])),
        ("UUID", "00000000-0000-0000-0000-00000000000{}".format),
    ],
    "mysql": [
        ("BINARY(2)", lambda n: bytes([n, 255])),
        ("INT(6) UNSIGNED ZEROFILL", int),
        (f"{WORD} CHARACTER SET latin1", "é{}".format),
    ],
}
BINARY_KEY_TYPES = ("BLOB", "BYTEA", "BINARY(2)")


@dataclass
class Table:
    name: str
    types: dict = field(default_factory=dict)
    pools: dict = field(default_factory=dict)
    """What a column's values are chosen from. A function is given the row's number."""
    required: set = field(default_factory=set)
    primary: tuple = ()
    keys: list = field(default_factory=list)
    """The unique columns that a foreign key can point to."""
    constraints: dict = field(default_factory=dict)
    indexes: list = field(default_factory=list)
    links: list = field(default_factory=list)
    rows: list = field(default_factory=list)
    odd: set = field(default_factory=set)
    """The columns of an odd type."""

    def add(self, name, type, pool=None):
        self.types[name] = type
        if pool:
            self.pools[name] = pool
        return name


class Design:
    """Builds a random shop in an empty database. `script` is the SQL that made it.

    In a `nameless` shop no name has a meaning, and the mapping gives little more than the two tables.
    """

    def __init__(self, shop, random, *, nameless=False):
        self.word = _meaningless if nameless else str
        self.nameless = nameless
        self.shop, self.random, self.lite = shop, random, shop.dialect == "sqlite"
        self.script, self.tables, self._clauses, self._late = [], [], {}, set()
        self.mapping = {"customers": {}, "orders": {}, "fields": {}, "references": []}
        self.customers = self.orders = None
        self.customers = self._customers()
        names = random.sample(TABLE_NAMES, random.choice([1, 1, 2, 2, 3, 4]))
        names.insert(random.choice(range(len(names) + 1)), "orders")
        for name in names:
            self._child(name)
        if self.chance(10):
            self._pairs_with_children()
        if self.chance(10):
            self._chain_of_keys()
        self._back_link()
        with closing(connect(shop)) as connection:
            self._cursor = connection.cursor()
            self._create()
        links = [link for table in self.tables for link in table.links]
        odd = frozenset((table.name, name) for table in self.tables for name in table.odd)
        self.map = Map(self.customers.name, self.key, self.orders.name, links, odd, self.word)
        if nameless:
            self.mapping = self._least_mapping()

    def chance(self, percent):
        return self.random.choice(range(20)) >= 20 - percent // 5

    def proposal(self, gone=()):
        random = self.random
        keys = [key.hex() if isinstance(key := row[self.key], bytes) else key for row in self.customers.rows]
        keys = [key for key in random.sample(keys, len(keys)) if key not in gone]
        merges = []
        while len(keys) > 1 and (not merges or self.chance(75)):
            size = random.choice([2, 2, 3])
            group, keys = keys[:size], keys[size:]
            take = {name: random.choice(group) for name in self.customers.types if self._taken(name)}
            merges.append({"keep": group[0], "remove": group[1:], "take": take})
        return {"merges": merges}

    def reuse(self, key):
        """A newcomer is given a removed customer's key."""
        stored = bytes.fromhex(key) if self.customers.types[self.key] in BINARY_KEY_TYPES else key
        columns = _listing([self.key, self.word("name")])
        self.shop.run(
            f"INSERT INTO {quote(self.customers.name)} ({columns}) VALUES ({self.literal(stored)}, 'Guest')"
        )

    def _taken(self, name):
        return name != self.key and self.chance(15)

    def _least_mapping(self):
        orders = {"table": self.orders.name}
        if sum(link.parent == self.customers.name for link in self.orders.links) > 1:
            orders["customer"] = self.mapping["orders"]["customer"]
        return {"customers": {"table": self.customers.name}, "orders": orders}

    # The schema

    def _name(self, plain, used):
        plain = self.word(plain)
        odd = self.random.choice(ODD_NAMES) if self.chance(15) else plain
        return plain if odd in used else odd

    def _table(self, plain):
        self.tables.append(table := Table(self._name(plain, [t.name for t in self.tables])))
        return table

    def _customers(self):
        table, random = self._table("customers"), self.random
        kinds = [("INTEGER", int)] * 3 + [(WORD, "k{}".format), (WORD, str), ("BIGINT", lambda n: n - 2)]
        kinds += KEY_TYPES[self.shop.dialect]
        self.key = table.add(self._name("id", ()), *random.choice(kinds))
        table.primary = (self.key,)
        table.keys += [table.primary] * 3
        name, email = self.word("name"), self.word("email")
        table.add(name, WORD, ["Ines Duarte", "Ines Duarte", "INES DUARTE", "Omar Haddad"])
        table.add(email, WORD, lambda n: None if self.chance(10) else f"ines{n}@example.com")
        if self.chance(40):
            self._unique(table, (email,))
        if self.chance(30):
            self._unique(table, (table.add(self.word("number"), "INTEGER", lambda n: 7 - n),))
        if self.chance(40):
            credit = table.add(self.word("credit"), "INTEGER", [0, 5, 5, None, -5])
            self._policy(credit, ["sum", "min", "max", "keep"])
        if self.chance(40):
            self._policy(self._anything(table), ["fill", "keep", "max"])
        for column in self._odd_columns(table):
            self._policy(column, ["fill", "keep", "take"])
        if self.chance(40):
            self._refer(table, table, "referrer", late=True)
        self.mapping["customers"] = {"table": table.name, "key": self.key, "name": name, "email": email}
        return table

    def _policy(self, column, policies):
        if self.chance(50):
            self.mapping["fields"][column] = self.random.choice(policies)

    def _anything(self, table):
        kinds = [(WORD, TEXTS)]
        if self.lite:
            kinds += [(type, ANYTHING) for type in ("", "", "NUMERIC", "REAL", "TEXT")]
        else:
            binary = "BYTEA" if self.shop.dialect == "postgresql" else "BLOB"
            kinds += [
                (binary, [b"", b"\x00\xff", None]),
                ("DOUBLE PRECISION", [0.1 + 0.2, 1.0, -2.5, None]),
                ("DECIMAL(12, 3)", ["1.100", "-0.001", None]),
            ]
        return table.add(self._name("remark", table.types), *self.random.choice(kinds))

    def _odd_columns(self, table):
        counts = [0, 0, 0, 1] if self.lite else [0, 1, 1, 2]
        return [self._odd_column(table) for _ in range(self.random.choice(counts))]

    def _odd_column(self, table, *, indexed=False):
        types = [odd for odd in odd_types.ALL[self.shop.dialect] if odd.indexable or not indexed]
        odd = self.random.choice(types)
        name = table.add(self.word(f"detail_{len(table.odd)}"), odd.name, [*odd.values, None])
        table.odd.add(name)
        return name

    def _child(self, plain):
        parents, table, random = list(self.tables), self._table(plain), self.random
        style = random.choice(["id", "id", "id", "none", "none", "composite", "composite", "owner"])
        if plain == "orders":
            self.orders, style = table, random.choice(["id"] * 6 + ["none", "composite"])
        if style == "id":
            table.primary = (table.add(self.word("id"), "INTEGER", int),)
        first = self.customers if plain == "orders" or self.chance(50) else random.choice(parents)
        owner = self._refer(table, first if first.keys else self.customers, "owner")
        for stem in ("other", "third"):
            if self.chance(30) and (parent := random.choice([self.customers, *parents])).keys:
                self._refer(table, parent, stem)
        label = table.add(self._name("label", table.types), self._label_type(), LABELS)
        if plain == "orders":
            table.pools[label] = lambda n: "A" if self.chance(10) else f"no. {n}"
            self._money(table, owner)
        if self.chance(40):
            table.add(self.word("quantity"), "INTEGER", [1, 1, 2, 0, None])
        if self.chance(40):
            self._anything(table)
        self._odd_columns(table)
        if style in ("composite", "owner"):
            table.primary = (*owner, label) if style == "composite" else owner
        table.keys += filter(None, [table.primary])
        # SQLite lets most primary keys hold NULL.
        if not self.lite or self.chance(70):
            table.required.update(table.primary)
        for _ in range(random.choice([0, 0, 0, 1] if plain == "orders" else [0, 1, 1, 1, 2, 3])):
            self._uniqueness(table, label)
        if style == "id" and self.chance(20):
            self._refer(table, table, "above", late=True)

    def _label_type(self):
        if self.lite and self.chance(20):
            return f"{WORD} COLLATE NOCASE"
        if self.shop.dialect == "mysql" and self.chance(30):
            return f"{WORD} CHARACTER SET {self.random.choice(['latin1', 'cp1251', 'sjis', 'utf16'])}"
        return WORD

    def _numbered_table(self, plain):
        table = self._table(plain)
        table.primary = (table.add(self.word("id"), "INTEGER", int),)
        table.keys.append(table.primary)
        return table

    def _pairs_with_children(self):
        """Rows that link two customers, which a merge can make one, and rows that refer to those."""
        pairs = self._numbered_table("contacts")
        ends = [self._refer(pairs, self.customers, stem) for stem in ("owner", "other")]
        if self.chance(75):
            self._unique(pairs, tuple(dict.fromkeys(ends[0] + ends[1])))
        children = self._numbered_table("messages") if self.chance(70) else self._table("messages")
        self._refer(children, pairs, "contact")
        children.add(self.word("body"), WORD, TEXTS)

    def _chain_of_keys(self):
        """Several unique keys, so that a row can collide with a different row on each."""
        table = self._numbered_table("cards") if self.chance(70) else self._table("cards")
        owner = self._refer(table, self.customers, "owner")
        for stem in ("slot", "position", "rank")[: self.random.choice([2, 3])]:
            self._unique(table, (*owner, table.add(self.word(stem), "INTEGER", [1, 2, 3, None])))

    def _money(self, table, owner):
        cents, fractions = [100, 250, 0, -30, None], [0.1, 0.2, 19.99, 3, None]
        kinds = [("INTEGER", cents), ("DOUBLE PRECISION", fractions), ("DECIMAL(12, 2)", fractions)]
        total = table.add(self.word("total"), *self.random.choice([*kinds, ("BIGINT", [2**62, 1])]))
        self.mapping["orders"] = {"table": table.name, "customer": owner[0], "total": total}
        if self.chance(40):
            self.mapping["orders"]["currency"] = table.add(self.word("currency"), WORD, ["EUR", "USD", None])

    def _uniqueness(self, table, label):
        random = self.random
        own = random.choice(table.links).columns
        every = tuple(dict.fromkeys(name for link in table.links for name in link.columns))
        kinds = ["label"]
        if table is not self.orders:
            kinds += ["label", "one", "every", "flag", "derived", "odd"]
        if self.shop.dialect != "mysql":
            kinds += ["expression", "partial"] + ["default"] * (table is not self.orders)
        if self.lite:
            kinds.append("collated")
        kind, listing, flag = random.choice(kinds), _listing(own), self.word("is_default")
        if kind == "odd":
            table.indexes.append(f"({listing}, {quote(self._odd_column(table, indexed=True))})")
            return
        if kind in ("default", "flag", "derived"):
            table.add(flag, "INTEGER", [1, 1, None if kind == "flag" else 0])
        if kind == "derived":
            # How MySQL's shops get a partial index.
            storage = "STORED" if self.shop.dialect == "postgresql" else "VIRTUAL"
            formula = f"CASE WHEN {flag} = 1 THEN {quote(own[0])} END"
            table.add(self.word(kind), f"{table.types[own[0]]} GENERATED ALWAYS AS ({formula}) {storage}")
            table.indexes.append(f"({self.word(kind)})")
            return
        plain = {"label": (*own, label), "one": own, "every": every, "flag": (*own, flag)}
        if kind in plain:
            self._unique(table, plain[kind])
            return
        table.indexes.append(
            {
                "expression": f"({listing}, lower({quote(label)}))",
                "partial": f"({listing}) WHERE {quote(label)} <> 'work'",
                "default": f"({listing}) WHERE {flag} = 1",
                "collated": f"({listing}, {quote(label)} COLLATE {random.choice(['NOCASE', 'RTRIM'])})",
            }[kind]
        )

    def _unique(self, table, columns):
        if columns not in table.keys:
            table.constraints.setdefault(columns, f"UNIQUE ({_listing(columns)}){self._on_conflict()}")
            if self.word("is_default") not in columns:
                table.keys.append(columns)

    def _on_conflict(self):
        return (
            self.random.choice(["", "", " ON CONFLICT REPLACE", " ON CONFLICT IGNORE"]) if self.lite else ""
        )

    def _refer(self, table, parent, stem, *, late=False):
        """A late reference is filled in once every table has its rows."""
        targets, columns = self.random.choice(parent.keys), []
        for n, target in enumerate(targets):
            shared = not late and len(targets) > 1 and self._shared(table, parent, target)
            if shared and shared not in columns and self.chance(60):
                columns.append(shared)
                continue
            type = parent.types[target].split(" COLLATE")[0]
            if self.lite and type == "INTEGER" and self.chance(20):
                type = self.random.choice(["TEXT", "", "REAL", "NUMERIC"])
            columns.append(table.add(self._name(f"{stem}_{n}", table.types), type))
        mapped = parent is self.customers and not self.nameless and self.chance(20)
        polymorphic = mapped and table not in (self.customers, self.orders) and self.chance(40)
        link = Link(table.name, tuple(columns), parent.name, targets, polymorphic)
        table.links.append(link)
        required = not late and self.chance(40)
        if required:
            table.required.update(columns)
        if late:
            self._late.add(link)
        if mapped:
            where = (
                {table.add("kind", WORD, ["customer", "customer", "product"]): "customer"}
                if polymorphic
                else {}
            )
            self.mapping["references"].append(
                {"table": table.name, "column": columns, "target": list(targets), "where": where}
            )
        else:
            nulling = [" ON DELETE SET NULL"] if self.lite or late else []
            self._clauses[link] = self.random.choice(ACTIONS + nulling)
        return link.columns

    def _shared(self, table, parent, target):
        """A column that the table has already, and that holds what the parent's target does."""
        origin = self._origin(parent, target)
        return next((name for name in table.types if self._origin(table, name) == origin), None)

    def _origin(self, table, name):
        for link in table.links:
            if name in link.columns and link not in self._late:
                return self._origin(self._named(link.parent), link.targets[link.columns.index(name)])
        return table.name, name

    def _named(self, name):
        return next(table for table in self.tables if table.name == name)

    def _back_link(self):
        """Such as a customer's default address."""
        parent = self.random.choice(self.tables[1:])
        if parent.keys and self.chance(20):
            self._refer(self.customers, parent, "favourite", late=True)

    # The database

    def _create(self):
        if self.lite:
            self._run(f"PRAGMA journal_mode = {self.random.choice(['DELETE', 'WAL'])}")
            self._run("BEGIN")
        else:
            self._run(odd_types.PREPARATION[self.shop.dialect])
        for number, table in enumerate(self.tables):
            self._run(self._definition(table))
            for n, index in enumerate(table.indexes):
                self._run(f"CREATE UNIQUE INDEX index_{number}_{n} ON {quote(table.name)} {index}")
            sizes = [4, 5, 6] if table is self.customers else [3, 5, 7, 10]
            for n in range(1, self.random.choice(sizes) + 1):
                self._insert(table, n)
        for table in self.tables:
            for link in table.links:
                for row in table.rows if link in self._late else ():
                    if self.chance(60) and (values := self._parent(link, {})):
                        new, where = _equal(self, values), _equal(self, {n: row[n] for n in table.primary})
                        # Or ON UPDATE would give the shop the time of day.
                        new += [f"{quote(name)} = {quote(name)}" for name in sorted(table.odd)]
                        self._run(
                            f"UPDATE {quote(table.name)} SET {', '.join(new)} WHERE {' AND '.join(where)}"
                        )
        if self.lite:
            self._run("COMMIT")
            return
        for table in self.tables:
            if keys := [f"ADD {self._foreign_key(link)}" for link in table.links if link in self._clauses]:
                self._run(f"ALTER TABLE {quote(table.name)} {', '.join(keys)}")

    def _definition(self, table):
        parts = [
            f"{quote(name)} {type} NOT NULL" if name in table.required else f"{quote(name)} {type}"
            for name, type in table.types.items()
        ]
        if table.primary:
            parts.append(f"PRIMARY KEY ({_listing(table.primary)}){self._on_conflict()}")
        parts += table.constraints.values()
        parts += [self._foreign_key(link) for link in table.links if self.lite and link in self._clauses]
        ending = " WITHOUT ROWID" if self.lite and table.primary and self.chance(20) else ""
        return f"CREATE TABLE {quote(table.name)} ({', '.join(parts)}){ending}"

    def _foreign_key(self, link):
        parent = f"{quote(link.parent)} ({_listing(link.targets)})"
        return f"FOREIGN KEY ({_listing(link.columns)}) REFERENCES {parent}{self._clauses[link]}"

    def _insert(self, table, number):
        row = {
            n: pool(number) if callable(pool) else self.random.choice(pool) for n, pool in table.pools.items()
        }
        for link in table.links:
            if link not in self._late:
                values = self._parent(link, row)
                if not values and not row.keys().isdisjoint(link.columns):
                    return
                if not values or self.chance(5):
                    # Only SQLite lets a shop have orphans.
                    values = dict.fromkeys(link.columns, 99 if self.lite and self.chance(50) else None)
                row = values | row
        if table.rows and not table.primary and self.chance(25):
            row = table.rows[-1]
        if any(row.get(name) is None for name in table.required):
            return
        if self.lite and any(row[name] is None and table.primary == (name,) for name in row):
            return
        values = ", ".join(map(self.literal, row.values()))
        insert = "INSERT OR ABORT" if self.lite else "INSERT"
        try:
            self._run(f"{insert} INTO {quote(table.name)} ({_listing(row)}) VALUES ({values})")
        except Exception as error:
            if type(error).__name__ not in ("IntegrityError", "UniqueViolation", "NotNullViolation"):
                raise
        else:
            table.rows.append(row)

    def _parent(self, link, row):
        """The link's columns for some parent, one that agrees with the columns which the row has already."""
        parents = [
            {name: parent.get(target) for name, target in zip(link.columns, link.targets, strict=True)}
            for parent in self._named(link.parent).rows
        ]
        parents = [values for values in parents if all(row.get(n, v) == v for n, v in values.items())]
        if not parents:
            return None
        values = self.random.choice(parents)
        types = self._named(link.parent).types
        if "NOCASE" in types[link.targets[0]] and values[link.columns[0]] and self.chance(30):
            values[link.columns[0]] = values[link.columns[0]].upper()
        return values

    def _run(self, statement):
        self._cursor.execute(statement)
        self.script.append(f"{statement};")

    def literal(self, value):
        dialect = self.shop.dialect
        if isinstance(value, Sql):
            return value
        if isinstance(value, bytes):
            return f"'\\x{value.hex()}'" if dialect == "postgresql" else f"x'{value.hex()}'"
        if not isinstance(value, str):
            return "NULL" if value is None else "9e999" if value == math.inf else repr(value)
        if self.lite and not value.isprintable():
            return f"CAST(x'{value.encode(errors='surrogateescape').hex()}' AS TEXT)"
        return "'" + (value.replace("\\", "\\\\") if dialect == "mysql" else value).replace("'", "''") + "'"


def _meaningless(name):
    return f"x{zlib.crc32(name.encode()) % 100_000}"


def _listing(names):
    return ", ".join(map(quote, names))


def _equal(design, values):
    return [f"{quote(name)} = {design.literal(value)}" for name, value in values.items()]
