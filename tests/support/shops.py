"""Real databases for tests, behind one face for SQLite, PostgreSQL and MariaDB.

Write SQL that all three accept: VARCHAR for anything indexed, explicit keys, and "double quotes" for odd names.
"""

import re
import sqlite3
from contextlib import closing, contextmanager

from support import servers

DIALECTS = ("sqlite", *servers.DIALECTS)

TABLES = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(80), email VARCHAR(80), phone VARCHAR(40));
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id), total_cents INTEGER NOT NULL
);
"""

# 1, 2 and 5 are one person, and so are 6 and 7. 3 and 4 only share a name.
PLAIN = f"""{TABLES}
INSERT INTO customers VALUES
    (1, 'Ines Duarte', 'ines@example.com', '+1 415 555 0110'),
    (2, 'INES  duarte', 'Ines@Example.com', '(415) 555-0110'),
    (3, 'Omar Haddad', 'omar@example.com', '+1 212 555 0120'),
    (4, 'Omar Haddad', 'o.haddad@example.org', '+1 312 555 0130'),
    (5, 'Ines Duarte', 'ines@example.com', '+14155550110'),
    (6, 'Lena Vogt', 'lena@example.com', '+1 206 555 0140'),
    (7, 'Lena Vogt', 'LENA@example.com', '+1 206 555 0140');
INSERT INTO orders VALUES (10, 1, 1200), (20, 2, 3450), (21, 2, 99), (30, 3, 800), (40, 4, 150), (70, 7, 5000);
"""


class Shop:
    """`location` is what `Workspace.connect` takes."""

    def __init__(self, dialect, location):
        self.dialect, self.location = dialect, str(location)

    def run(self, script):
        """Run statements as the shop's own application would, and commit them."""
        if self.dialect != "sqlite":
            servers.run(self.location, script)
            return self
        with closing(sqlite3.connect(self.location)) as connection:
            connection.executescript(script)
        return self

    def rows(self, query):
        """In a fixed order, whatever the query's."""
        if self.dialect != "sqlite":
            return sorted(servers.run(self.location, query), key=_order)
        with closing(sqlite3.connect(self.location)) as connection:
            connection.text_factory = lambda text: text.decode(errors="surrogateescape")
            return sorted(connection.execute(query), key=_order)

    def column(self, query):
        return [value for (value,) in self.rows(query)]

    def tables(self):
        catalogue = "SELECT table_name FROM information_schema.tables WHERE table_type = 'BASE TABLE' AND "
        return self.column(
            {
                "sqlite": "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
                "postgresql": f"{catalogue} table_schema = 'public'",
                "mysql": f"{catalogue} table_schema = database()",
            }[self.dialect]
        )

    def dump(self):
        """Every row as text, so that 1, 1.0 and '1' all differ."""
        quoted = {name: name.replace('"', '""') for name in self.tables()}
        return {name: list(map(repr, self.rows(f'SELECT * FROM "{text}"'))) for name, text in quoted.items()}


def _order(row):
    return [(0, value, "") if isinstance(value, int | float) else (1, 0, repr(value)) for value in row]


def merges(*groups, **more):
    """A proposal: `merges((1, 2), (3, 4, 5))` keeps the first of each group."""
    return {"merges": [{"keep": keep, "remove": remove, **more} for keep, *remove in groups]}


def decide(workspace, plan, **choices):
    """Answer the open conflicts by kind, again and again, until none with such a kind is left."""
    while answers := {c.id: choices[c.kind] for c in plan.conflicts if c.kind in choices}:
        plan = workspace.resolve(plan.id, answers, by="reviewer", reason="checked")
    return plan


def apply(workspace, plan):
    assert plan.status == "ready", (plan.status, plan.reasons, plan.conflicts, evidence(plan))
    return workspace.apply(plan.id, digest=plan.digest, by="reviewer")


def undo(workspace, plan, **options):
    return apply(workspace, workspace.undo(plan.id, **options))


def evidence(plan):
    """What the failed checks say."""
    return " ".join(
        finding.message for check in plan.checks if not check.passed for finding in check.evidence
    )


def kinds(plan):
    return sorted(conflict.kind for conflict in plan.conflicts)


def names(text, *words):
    """Whether the text has each of these as a whole word."""
    return all(re.search(rf"(?<!\w){re.escape(str(word))}(?!\w)", str(text)) for word in words)


@contextmanager
def round_trip(workspace, shop, proposal, mapping=None, **choices):
    """Apply a proposal for the length of the block, and then check that its undo restores every row.

    Exactly the kinds of conflict in `choices` must come up.
    """
    before = shop.dump()
    workspace.connect("shop", shop.location, mapping=mapping)
    plan = decide(workspace, workspace.propose("shop", proposal), **choices)
    assert {decision.kind for decision in plan.decisions} == set(choices), (plan.conflicts, evidence(plan))
    assert shop.dump() == before
    apply(workspace, plan)
    yield plan
    undo(workspace, plan)
    assert shop.dump() == before
