import pytest

from rehearsal.shop.triggers.catalogue import Catalogue, Routine, Trigger
from rehearsal.shop.triggers.reading import read

TABLES = {("public", "orders"): "orders", ("public", "log"): "log", ("audit", "trail"): "audit.trail"}
ROUTINES = {"outer": "SELECT inner_one()", "inner_one": "SELECT outer(); DELETE FROM log"}


def reading(dialect, body):
    def routines(name):
        return [Routine(name[1], ROUTINES[name[1]], ROUTINES[name[1]])] if name[1] in ROUTINES else []

    return read(Trigger("orders", "t", body, body), Catalogue(dialect, [], routines, TABLES))


@pytest.mark.parametrize(
    ("dialect", "body", "sets", "appends"),
    [
        ("postgresql", 'BEGIN IF NEW.a = 1 THEN NEW.b = 2; ELSE new."C" := 3; END IF; END', ["b", "C"], []),
        ("postgresql", "SELECT 1, 2 INTO NEW.a, NEW.b FROM orders FOR NO KEY UPDATE", ["a", "b"], []),
        ("postgresql", "INSERT INTO audit.trail SELECT NEW.a ON CONFLICT DO NOTHING", [], ["audit.trail"]),
        ("postgresql", "/* /* */ DELETE FROM log */ RAISE NOTICE $x$ TRUNCATE log $x$, E'\\' DROP'", [], []),
        (
            "mysql",
            "SET NEW.a = IF(1, NEW.x = 2, 3), NEW.`b` = REPLACE('a', 'b', 'c') # DELETE",
            ["a", "b"],
            [],
        ),
        (
            "mysql",
            "IF NEW.a <=> 1 THEN INSERT IGNORE INTO `log` (a) VALUES ('\\' DELETE'); END IF",
            [],
            ["log"],
        ),
        (
            "sqlite",
            "BEGIN UPDATE [orders] SET a = max(1, 2), b = 2 WHERE NEW.id = orders.id; END",
            ["a", "b"],
            [],
        ),
    ],
)
def test_effects_are_read_from_statements_and_not_from_comments_or_strings(dialect, body, sets, appends):
    found = reading(dialect, body)
    assert (found.sets, found.appends, found.faults) == (sets, appends, [])


@pytest.mark.parametrize(
    ("dialect", "body", "fault"),
    [
        ("postgresql", "PERFORM outer()", "deletes rows of log (in inner_one)"),
        ("postgresql", "EXECUTE format('SELECT 1')", "runs SQL that it puts together"),
        ("postgresql", "COPY (SELECT 1) TO PROGRAM 'true'", "runs COPY"),
        ("postgresql", "SET LOCAL track_counts = off", "changes a setting"),
        ("postgresql", "WITH gone AS (DELETE FROM log RETURNING 1) SELECT 1", "deletes rows of log"),
        ("postgresql", "UPDATE orders SET a = 1 WHERE id = NEW.id", "changes rows of orders"),
        ("postgresql", "INSERT INTO log VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 2", "updates a row"),
        ("mysql", "INSERT INTO log VALUES (1) ON DUPLICATE KEY UPDATE a = 2", "updates a row"),
        ("mysql", "/*!50003 DELETE FROM log */", "deletes rows of log"),
        ("mysql", "SELECT 1 INTO OUTFILE 'x'", "writes a file"),
        ("sqlite", "INSERT OR REPLACE INTO log VALUES (1)", "changes rows of log"),
        ("sqlite", "SELECT RAISE(ROLLBACK, 'no')", "can end the transaction"),
        ("sqlite", "INSERT INTO a_view VALUES (1)", "inserts into a_view"),
    ],
)
def test_what_cannot_be_accounted_for_is_a_fault(dialect, body, fault):
    [found] = reading(dialect, body).faults
    assert found.startswith(fault)
