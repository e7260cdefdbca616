"""A merge's rehearsal rehearses its undo too."""

import pytest

from rehearsal import RehearsalError
from support import servers
from support.shops import apply, decide, evidence, kinds, merges, names, undo


def add_legacy_check(shop, table, condition):
    """Add a CHECK named `modern` that the rows already there need not meet."""
    if shop.dialect == "mysql" and not servers.shared("mysql").is_mariadb:
        pytest.skip("MySQL, unlike MariaDB, holds no row that breaks a check")
    check = f"CONSTRAINT modern CHECK ({condition})"
    shop.run(
        {
            "postgresql": f"ALTER TABLE {table} ADD {check} NOT VALID",
            "mysql": f"SET check_constraint_checks = 0; ALTER TABLE {table} ADD {check}",
            "sqlite": f"""PRAGMA writable_schema = ON; UPDATE sqlite_master
                SET sql = substr(sql, 1, length(sql) - 1) || ', {check.replace("'", "''")})' WHERE name = '{table}'""",
        }[shop.dialect]
    )


def proposed(workspace, shop):
    workspace.connect("shop", shop.location, scope="touched")
    return workspace.propose("shop", merges((1, 2), (6, 7)))


def test_a_customer_who_breaks_a_legacy_check_is_merged_only_on_a_persons_word(workspace, shop):
    add_legacy_check(shop, "customers", "phone LIKE '+%'")
    plan = proposed(workspace, shop)
    [conflict] = plan.conflicts
    assert (plan.status, conflict.kind, conflict.merge, conflict.table) == (
        "needs_review",
        "irreversible",
        1,
        "customers",
    )
    assert names(conflict.message, "customers id=2", "modern")
    with pytest.raises(RehearsalError) as refusal:
        workspace.apply(plan.id, digest=plan.digest, by="reviewer")
    assert refusal.value.code == "not_ready"
    plan = decide(workspace, plan, irreversible="accept")
    apply(workspace, plan)
    assert names(evidence(workspace.undo(plan.id)), "customers id=2", "modern")
    undo(workspace, plan, merges=[7])


@pytest.mark.sqlite_is_enough
def test_a_moved_row_that_could_not_move_back_is_named(workspace, shop):
    add_legacy_check(shop, "orders", "customer_id <> 7")
    plan = proposed(workspace, shop)
    [conflict] = plan.conflicts
    assert (conflict.merge, conflict.table) == (6, "orders") and names(conflict.message, "orders id=70")


def test_a_dropped_row_that_could_not_return_is_named(workspace, lite):
    lite.run("""
        CREATE TABLE tags (customer_id INTEGER REFERENCES customers (id), tag TEXT, UNIQUE (customer_id, tag));
        INSERT INTO tags VALUES (1, ''), (2, '')""")
    add_legacy_check(lite, "tags", "tag <> ''")
    [conflict] = proposed(workspace, lite).conflicts
    assert (conflict.kind, conflict.table) == ("irreversible", "tags")


def test_a_value_that_would_come_back_in_another_type_is_named(workspace, lite):
    lite.run("""
        ALTER TABLE customers ADD code TEXT; UPDATE customers SET code = '007' WHERE id < 3;
        PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = replace(sql, 'code TEXT', 'code INTEGER')""")
    [conflict] = proposed(workspace, lite).conflicts
    assert conflict.kind == "irreversible" and names(conflict.message, "customers id=2", "code")


def test_rejecting_leaves_the_merge_out_and_the_rest_can_be_undone(workspace, lite):
    add_legacy_check(lite, "customers", "phone LIKE '+%'")
    before, plan = lite.dump(), decide(workspace, proposed(workspace, lite), irreversible="reject")
    apply(workspace, plan)
    assert lite.column("SELECT id FROM customers WHERE id IN (2, 7)") == [2]
    undo(workspace, plan)
    assert lite.dump() == before


def test_correcting_the_row_ends_the_question(workspace, lite):
    add_legacy_check(lite, "customers", "phone LIKE '+%'")
    plan = proposed(workspace, lite)
    lite.run("UPDATE customers SET phone = '+14155550110' WHERE id = 2")
    assert (kinds(plan), workspace.refresh(plan.id).status) == (["irreversible"], "ready")


def test_an_orphan_cannot_be_put_back_only_where_foreign_keys_stay_on(workspace, shop):
    shop.run("""
        CREATE TABLE regions (id INTEGER PRIMARY KEY);
        CREATE TABLE visits (customer_id INTEGER REFERENCES customers (id), region_id INTEGER);
        INSERT INTO visits VALUES (7, 404)""")
    key = "FOREIGN KEY (region_id) REFERENCES regions (id)"
    if shop.dialect == "sqlite":
        shop.run("ALTER TABLE customers ADD region_id INTEGER REFERENCES regions (id)")
    else:
        shop.run("ALTER TABLE customers ADD region_id INTEGER")
    shop.run("UPDATE customers SET region_id = 404 WHERE id < 3")
    for table in ("customers", "visits"):
        if shop.dialect == "postgresql":
            shop.run(f"ALTER TABLE {table} ADD {key} NOT VALID")
        elif shop.dialect == "mysql":
            shop.run(f"SET foreign_key_checks = 0; ALTER TABLE {table} ADD {key}")
    before, plan = shop.dump(), proposed(workspace, shop)
    if shop.dialect == "postgresql":
        [conflict] = plan.conflicts
        assert names(conflict.message, "customers id=2", "customers.region_id")
        plan = decide(workspace, plan, irreversible="reject")
    apply(workspace, plan)
    undo(workspace, plan)
    assert shop.dump() == before
