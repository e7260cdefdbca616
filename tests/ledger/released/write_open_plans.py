"""Write a workspace with this release whose plans are still open, for later releases to carry on with.

    PYTHONPATH=tests python tests/ledger/released/write_open_plans.py NEW_FOLDER

Keep its files here, in a folder named `RELEASE-open-plans`. The ledger records NEW_FOLDER's path and your account.
`plans.json` lists each plan as this release showed it, and the shop's rows as it left them.
"""

import json
import shutil
import sys
from pathlib import Path

from rehearsal import Workspace
from rehearsal.kata import Kata
from support import traces
from support.shops import Shop, apply, decide, merges

PACK = """from rehearsal.rules import Rule


class BigSpenders(Rule):
    name = "big-spenders"

    def check(self, merge):
        for customer in merge.remove:
            if any(order["total"] > 1000 for order in customer.orders):
                yield self.review("has a large order", customer)
"""

SCHEMA = """
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, email TEXT, phone TEXT, password_hash TEXT,
    is_active BOOLEAN NOT NULL DEFAULT 1, credit REAL, photo BLOB, created_at TIMESTAMP, updated_at TIMESTAMP,
    last_login TIMESTAMP, referred_by INTEGER REFERENCES customers (id)
);
CREATE TABLE addresses (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id), street TEXT,
    is_default BOOLEAN NOT NULL DEFAULT 0, created_at TIMESTAMP
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id),
    address_id INTEGER REFERENCES addresses (id), total REAL, currency TEXT, created_at TIMESTAMP
);
CREATE TABLE visits (customer_id INTEGER REFERENCES customers (id), page TEXT, weight REAL, trace BLOB);
CREATE TABLE tags (customer_id INTEGER REFERENCES customers (id), tag TEXT, PRIMARY KEY (customer_id, tag));
CREATE TABLE cards (token TEXT PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), last4 TEXT);
CREATE TABLE notes (id INTEGER PRIMARY KEY, subject_type TEXT, subject_id INTEGER, body TEXT);
CREATE TABLE mailings (sent_to TEXT, subject TEXT);
CREATE UNIQUE INDEX one_card_per_number ON cards (customer_id, last4) WHERE last4 IS NOT NULL;
"""

MAPPING = {
    "fields": {"credit": "sum", "photo": "fill", "referred_by": "keep"},
    "references": [
        {"table": "notes", "column": "subject_id", "where": {"subject_type": "customer"}},
        {"table": "mailings", "column": "sent_to", "target": "email"},
    ],
}

# Customers 1 and 2 have the first name, 3 and 4 the second, and so on.
NAMES = ("Zoë Ångström", "Omar Haddad", "Lena Vogt", "Ty Ng", "Ines Duarte", "Ana Kovač", "Sam Reed")


def customer(key):
    """A customer and their rows. One with an even key has a referrer who does not exist."""
    person, second = (key - 1) // 2, key % 2 == 0
    photo, referrer = ("x'00ff80'", 900 + key) if second else ("NULL", "NULL")
    return f"""
    INSERT INTO customers VALUES (
        {key}, '{NAMES[person]}', 'p{person}@example.com', '+1 415 555 011{person}', 'hash-{person}', 1,
        {0.2 if second else 0.1}, {photo}, '2021-03-{key:02} 09:00:00', '2023-01-{key:02} 10:00:00',
        '2024-06-{key:02} 11:00:00', {referrer}
    );
    INSERT INTO addresses VALUES ({100 + key}, {key}, '{key} Mill Lane', 1, '2021-04-{key:02} 09:00:00');
    INSERT INTO orders VALUES ({200 + key}, {key}, {100 + key}, {key}.1, 'EUR', '2022-05-{key:02} 09:00:00');
    INSERT INTO visits VALUES ({key}, CAST(x'636166e9' AS TEXT), 1.0, x'00'), ({key}, 'it''s "\\', 1e308, NULL);
    INSERT INTO visits SELECT * FROM visits WHERE customer_id = {key} AND trace IS NULL;
    INSERT INTO tags VALUES ({key}, 'vip'), ({key}, 'tag {key}');
    INSERT INTO cards VALUES ('tök_{key}', {key}, '{4000 + key}');
    INSERT INTO notes VALUES ({300 + key}, 'customer', {key}, 'called'), ({400 + key}, 'order', {key}, 'late');
    """


def fill(path):
    shop = Shop("sqlite", path).run(SCHEMA + "".join(map(customer, range(1, 2 * len(NAMES) + 1))))
    return shop.run("""
        UPDATE orders SET total = 2500.75 WHERE customer_id = 8;
        UPDATE customers SET email = 'other@example.org' WHERE id = 10;
        UPDATE customers SET email = 'new@example.org' WHERE id = 2;
        INSERT INTO mailings VALUES ('p0@example.com', 'Welcome'), ('new@example.org', 'Früh');
    """)


def write(folder):
    folder.mkdir(parents=True)
    shop, pack = fill(folder / "shop.sqlite"), folder / "pack.py"
    pack.write_text(PACK)
    with Workspace(folder) as workspace:
        for scope in ("touched", "database"):
            workspace.connect(scope, shop.location, scope=scope, mapping=MAPPING, rules=pack)

        def propose(scope, *groups):
            return workspace.propose(scope, merges(*groups, reason="one person"), by="proposer")

        rows = {"first": shop.dump()}
        workspace.mark_different("touched", 11, 12, by="reviewer", reason="twins")
        both = {"merges": [{"keep": 1, "remove": [2], "take": {"email": 2}}, {"keep": 13, "remove": [14]}]}
        plans = {"applied": decide(workspace, workspace.propose("touched", both), identity="same")}
        apply(workspace, plans["applied"])
        plans["ready in the touched scope"] = propose("touched", (3, 4))
        plans["ready in the database scope"] = propose("database", (5, 6))
        plans["ready once decided"] = decide(
            workspace, propose("touched", (9, 10)), identity="same", value="keep"
        )
        plans["ready undo"] = workspace.undo(plans["applied"].id, merges=[14], by="proposer")
        plans["needs review"] = decide(workspace, propose("touched", (7, 8), (9, 10)), identity="same")
        plans["blocked by the marked pair"] = propose("touched", (11, 12))
        rows["last"] = shop.dump()
        shown = {
            name: {
                "plan": workspace.plan(plan.id).model_dump(mode="json"),
                "changes": workspace.changes(plan.id).model_dump(mode="json")["items"],
                "discarded": workspace.discarded(plan.id).model_dump(mode="json")["items"],
            }
            for name, plan in plans.items()
        }
    (folder / "plans.json").write_text(json.dumps({"plans": shown, "rows": rows}) + "\n")
    with Kata(folder) as kata:
        kata.enable()
        for owner in ("ana", "ben", "chi", "dev"):
            traces.record(kata, owner, traces.triage(owner))
        [routine] = kata.discover()
        kata.approve(routine.id, digest=routine.digest, by="reviewer", name="triage")
    for made in [path for path in folder.iterdir() if path.is_dir()]:
        shutil.rmtree(made)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
