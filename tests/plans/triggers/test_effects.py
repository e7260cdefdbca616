"""Shops whose triggers and generated columns a person has accepted."""

import pytest

from rehearsal import RehearsalError, Workspace
from rehearsal.runtime import progress
from support import servers, shops, triggers
from support.shops import apply, decide, evidence, merges, names, undo


@pytest.fixture
def shop(empty):
    return triggers.stamped_shop(empty)


@pytest.fixture
def lite(tmp_path):
    return triggers.stamped_shop(shops.Shop("sqlite", tmp_path / "shop.sqlite"))


def on(dialect):
    return pytest.mark.parametrize("empty", [dialect], indirect=True)


def refused(work, *arguments, **options):
    with pytest.raises(RehearsalError) as caught:
        work(*arguments, **options)
    return caught.value


def planned(workspace, shop, **options):
    workspace.connect("shop", shop.location, allow_effects=True, **options)
    return workspace.propose("shop", merges((1, 2)))


def notes(plan):
    return " ".join(note.message for note in plan.notes)


def test_a_merge_and_its_undo_leave_stamps_and_logs_to_the_triggers(workspace, shop):
    triggers.log_deletions(triggers.stamp(shop)).run("UPDATE log SET customer_id = 2")
    before = shop.dump()
    plan = planned(workspace, shop)
    assert shop.dump() == before
    assert names(notes(plan), "stamp_orders", "touched", "log_deletions", "log")
    assert ("Rehearsed" if shop.dialect == "sqlite" else "Declared, not rehearsed") in notes(plan)
    moved = workspace.changes(plan.id, table="orders").items
    assert [(change.changed, change.stamped) for change in moved] == [(("customer_id",), ("touched",))] * 2

    assert apply(workspace, plan).logged == {"log": 1}
    # The undo that was tried before the commit left nothing behind.
    assert shop.rows("SELECT id, customer_id, touched FROM orders WHERE touched > 0") == [
        (20, 1, 1),
        (21, 1, 1),
    ]
    assert shop.column("SELECT customer_id FROM log") == [2, 2]

    undo(workspace, plan)
    assert shop.rows("SELECT id, customer_id, touched FROM orders WHERE touched > 0") == [
        (20, 2, 2),
        (21, 2, 2),
    ]
    assert shop.dump()["customers"] == before["customers"]


def test_the_refusal_names_a_few_triggers_and_the_option(workspace, lite):
    for n in range(35):
        triggers.create(lite, f"idle_{n:02}", "orders", "UPDATE", "SELECT 1")
    message = refused(workspace.connect, "shop", lite.location, allow_inert=True).message
    assert names(message, "idle_00") and "--allow-effects" in message and len(message) < 400


def test_a_person_is_shown_alike_triggers_together_and_may_decline(workspace, lite):
    triggers.log_deletions(triggers.stamp(triggers.stamp(lite), "customers"))
    seen = []
    assert (
        refused(workspace.connect, "shop", lite.location, allow_effects=seen.append).code == "not_confirmed"
    )
    assert workspace.sources() == []
    assert {group.does: [trigger.name for trigger in group.triggers] for group in seen[0].groups} == {
        "adds rows to the log log": ["log_deletions"],
        "sets touched in the row being written": ["stamp_customers", "stamp_orders"],
    }
    assert "INSERT INTO log" in seen[0].groups[0].triggers[0].definition


def test_a_model_cannot_opt_in(tmp_path, lite):
    with Workspace(tmp_path / "home", face="tool") as workspace:
        error = refused(workspace.connect, "shop", triggers.stamp(lite).location, allow_effects=True)
    assert error.code == "person_required"


def test_a_changed_trigger_makes_plans_stale_until_it_is_approved_again(workspace, shop):
    plan = planned(workspace, triggers.stamp(shop))
    if shop.dialect == "postgresql":
        shop.run(triggers.function("stamp_orders", "NEW.touched := 9"))
    else:
        triggers.setting(shop.run("DROP TRIGGER stamp_orders"), "stamp_orders", "orders", "touched", 9)
    error = refused(workspace.apply, plan.id, digest=plan.digest, by="reviewer")
    assert error.code == "stale_plan" and names(error.message, "stamp_orders")
    for step in (lambda: workspace.refresh(plan.id), lambda: workspace.configure("shop", scope="touched")):
        assert refused(step).next_step.action == "approve_effects_again"
    workspace.configure("shop", allow_effects=True)
    apply(workspace, workspace.refresh(plan.id))
    assert shop.column("SELECT touched FROM orders WHERE id = 20") == [9]


@pytest.mark.parametrize("empty", servers.DIALECTS, indirect=True)
def test_the_approval_binds_the_functions_that_a_trigger_calls(workspace, shop):
    triggers.create(
        shop, "noted", "customers", "DELETE", "INSERT INTO log (customer_id) VALUES (0)", behind_function=True
    )
    plan, statement = planned(workspace, shop), "INSERT INTO log (customer_id) VALUES (1)"
    if shop.dialect == "postgresql":
        shop.run(f"CREATE OR REPLACE FUNCTION noted_helper() RETURNS void LANGUAGE sql AS $$ {statement} $$")
    else:
        shop.run(f"DROP PROCEDURE noted_helper; CREATE PROCEDURE noted_helper() {statement}")
    assert workspace.plan(plan.id).status == "stale"


def test_withdrawing_the_approval_refuses_the_shop_again(workspace, lite):
    planned(workspace, triggers.stamp(lite))
    assert refused(workspace.configure, "shop", allow_effects=False).next_step.action == "accept_effects"
    lite.run("DROP TRIGGER stamp_orders")
    assert not workspace.configure("shop", allow_effects=False).allow_effects


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("UPDATE customers SET touched = 1 WHERE id = NEW.customer_id", "changes rows of customers"),
        ("UPDATE orders SET touched = 1 WHERE id < 15", "changes other rows of orders"),
        ("DELETE FROM log", "deletes rows of log"),
        ("UPDATE orders SET total_cents = 0 WHERE id = NEW.id", "holds an amount"),
        ("UPDATE orders SET customer_id = 3 WHERE id = NEW.id", "ties rows together"),
        ("INSERT INTO customers (name) VALUES ('x')", "a merge writes too"),
        ("SELECT send_mail(NEW.id)", "send_mail"),
    ],
)
def test_a_trigger_that_does_more_is_refused_with_the_reason(workspace, lite, statement, reason):
    triggers.create(lite, "greedy", "orders", "UPDATE", statement)
    message = refused(workspace.connect, "shop", lite.location, allow_effects=True).message
    assert names(message, "greedy") and reason in message


def test_a_trigger_on_a_log_is_judged_too_and_one_that_cannot_fire_is_not(workspace, lite):
    triggers.create(lite, "restock", "orders", "UPDATE OF total_cents", "UPDATE stock SET units = 0")
    apply(workspace, planned(workspace, triggers.log_deletions(lite)))
    triggers.create(lite, "prune", "log", "INSERT", "DELETE FROM log WHERE id < NEW.id")
    mapping = {"triggers": [{"table": "customers", "name": "log_deletions", "appends": []}]}
    assert names(refused(workspace.configure, "shop", mapping=mapping, allow_effects=True), "prune")


@on("postgresql")
def test_the_mapping_corrects_what_was_read_from_a_trigger(workspace, shop):
    hidden = """NEW := jsonb_populate_record(NEW, '{"touched": 4}')"""
    plan = planned(workspace, triggers.create(shop, "whole_row", "orders", "UPDATE", hidden, timing="BEFORE"))
    error = refused(apply, workspace, plan)
    assert error.code == "verification_failed" and names(error, "orders", "whole_row")
    mapping = {"triggers": [{"table": "Orders", "name": "whole_row", "sets": "touched"}]}
    assert "[[triggers]]" in workspace.configure("shop", mapping=mapping).mapping_toml
    apply(workspace, workspace.refresh(plan.id))
    assert shop.column("SELECT touched FROM orders WHERE id = 20") == [4]


def test_a_mapping_that_names_no_trigger_is_refused(workspace, lite):
    mapping = {"triggers": [{"table": "orders", "name": "stamp", "sets": []}]}
    error = refused(planned, workspace, triggers.stamp(lite), mapping=mapping)
    assert error.code == "invalid_mapping" and names(error, "stamp_orders")


def test_a_merge_whose_undo_a_trigger_would_break_does_not_commit(workspace, shop):
    shop.run(
        "ALTER TABLE log ADD UNIQUE (customer_id)"
        if shop.dialect != "sqlite"
        else "CREATE UNIQUE INDEX once ON log (customer_id)"
    )
    shop.run("UPDATE log SET customer_id = 2")
    triggers.create(shop, "sign_up", "customers", "INSERT", "INSERT INTO log (customer_id) VALUES (NEW.id)")
    before = shop.dump()
    plan = decide(workspace, planned(workspace, shop), reference="ignore")
    if shop.dialect == "sqlite":
        assert shops.kinds(plan) == ["irreversible"]
        apply(workspace, decide(workspace, plan, irreversible="accept"))
    else:
        assert names(refused(apply, workspace, plan), "undo", "sign_up")
        assert shop.dump() == before


def test_generated_columns_are_never_written_and_their_new_values_are_shown(workspace, empty):
    shop = empty.run(
        """
        CREATE TABLE customers (
            id INTEGER PRIMARY KEY, name VARCHAR(80), email VARCHAR(80), city VARCHAR(40),
            shouted VARCHAR(40) GENERATED ALWAYS AS (upper(city)) STORED
        );
        CREATE TABLE orders (
            id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total_cents INTEGER,
            shard INTEGER GENERATED ALWAYS AS (customer_id * 100) STORED
        );
        INSERT INTO customers (id, name, email, city)
            VALUES (1, 'Ines Duarte', 'ines@example.com', 'Porto'), (2, 'Ines Duarte', 'ines@example.com', 'Faro');
        INSERT INTO orders (id, customer_id, total_cents) VALUES (20, 2, 99);
        """
    )
    before = shop.dump()
    workspace.connect("shop", shop.location, allow_effects=True)
    assert names(refused(workspace.propose, "shop", merges((1, 2), take={"shouted": 2})), "shouted")
    plan = workspace.propose("shop", merges((1, 2), take={"city": 2}))
    after = {change.table: change.after for change in workspace.changes(plan.id).items if change.after}
    assert (after["customers"]["shouted"], after["orders"]["shard"]) == ("FARO", 100)
    apply(workspace, plan)
    undo(workspace, plan)
    assert shop.dump() == before


def test_rows_without_a_key_are_stamped_and_still_undone(workspace, shop):
    shop.run(
        "CREATE TABLE notes (customer_id INTEGER, body VARCHAR(20), touched INTEGER,"
        " FOREIGN KEY (customer_id) REFERENCES customers (id));"
        "INSERT INTO notes VALUES (2, 'called', 0), (2, 'called', 0), (2, 'wrote', 0)"
    )
    if shop.dialect == "sqlite":
        triggers.create(
            shop, "noted", "notes", "UPDATE", "UPDATE notes SET touched = touched + 1 WHERE rowid = NEW.rowid"
        )
    else:
        triggers.setting(shop, "noted", "notes", "touched", "OLD.touched + 1")
    plan = planned(workspace, shop)
    apply(workspace, plan)
    undo(workspace, plan)
    assert shop.rows("SELECT * FROM notes") == [(2, "called", 2), (2, "called", 2), (2, "wrote", 2)]


_INDEXED = """
CREATE VIRTUAL TABLE search USING fts5(name, content=customers, content_rowid=id);
INSERT INTO search (search) VALUES ('rebuild');
CREATE TRIGGER indexed AFTER INSERT ON customers BEGIN INSERT INTO search (rowid, name) VALUES (NEW.id, NEW.name); END;
CREATE TRIGGER unindexed AFTER DELETE ON customers BEGIN
    INSERT INTO search (search, rowid, name) VALUES ('delete', OLD.id, {});
END;
"""


def test_a_full_text_index_follows_the_merge_and_the_undo(workspace, lite):
    plan = planned(workspace, lite.run(_INDEXED.format("OLD.name")))
    assert "full-text index search" in notes(plan)
    apply(workspace, plan)
    assert lite.column("SELECT rowid FROM search('duarte')") == [1, 5]
    undo(workspace, plan)
    assert lite.column("SELECT rowid FROM search('duarte')") == [1, 2, 5]


def test_a_trigger_that_corrupts_a_full_text_index_does_not_commit(workspace, lite):
    plan = planned(workspace, lite.run(_INDEXED.format("'Omar'")))
    assert names(refused(apply, workspace, plan), "search", "unindexed")
    assert lite.column("SELECT count(*) FROM customers") == [7]


def test_a_rehearsal_on_sqlite_blocks_a_stamp_that_strays(workspace, lite):
    triggers.create(
        lite, "wide", "orders", "UPDATE", "UPDATE orders SET touched = 1 WHERE id = NEW.id OR id = 30"
    )
    plan = planned(workspace, lite)
    assert plan.status == "blocked" and names(evidence(plan), "wide", "orders id=30")


def test_a_log_may_ignore_a_repeated_row_on_sqlite(workspace, lite):
    triggers.create(lite, "once", "orders", "UPDATE", "INSERT OR IGNORE INTO log VALUES (7, NEW.customer_id)")
    assert apply(workspace, planned(workspace, lite)).logged == {"log": 1}


@on("postgresql")
def test_a_stamp_without_a_zone_is_in_the_shops_own(workspace, shop):
    shop.run(f"ALTER DATABASE {shop.location.rpartition('/')[2]} SET TimeZone = 'Asia/Tokyo'")
    triggers.setting(shop, "zone", "orders", "touched", "extract(timezone_hour FROM now())")
    apply(workspace, planned(workspace, shop))
    assert shop.column("SELECT touched FROM orders WHERE id = 20") == [9]


@on("postgresql")
@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("PERFORM dblink_exec('x')", "is written in c"),
        ("PERFORM lo_export(1, 'x')", "lo_export"),
        ("INSERT INTO tied VALUES (1)", "foreign key to orders"),
    ],
)
def test_what_no_count_would_show_is_refused_on_postgresql(workspace, shop, statement, reason):
    shop.run("CREATE EXTENSION dblink; CREATE TABLE tied (id int REFERENCES orders)")
    triggers.create(shop, "outward", "orders", "UPDATE", statement)
    message = refused(planned, workspace, shop).message
    assert names(message, "outward") and reason in message


@on("mysql")
@pytest.mark.parametrize(
    ("definition", "reason"),
    [("(id INT AUTO_INCREMENT PRIMARY KEY) ENGINE=MyISAM", "MyISAM"), ("(id INT)", "AUTO_INCREMENT")],
)
def test_a_log_that_cannot_be_counted_is_refused_on_mysql(workspace, shop, definition, reason):
    shop.run(f"CREATE TABLE trail {definition}")
    triggers.create(shop, "trailing_log", "orders", "UPDATE", "INSERT INTO trail VALUES (NULL)")
    assert names(refused(planned, workspace, shop), "trailing_log", "trail", reason)


@on("postgresql")
def test_the_usual_triggers_of_postgresql_are_accounted_for_across_partitions(workspace, shop):
    shop.run(
        f"""
        CREATE EXTENSION moddatetime; CREATE EXTENSION hstore; CREATE SCHEMA audit;
        CREATE TABLE audit.changes (id bigserial, was hstore, at timestamptz);
        ALTER TABLE customers ADD words tsvector, ADD city text; ALTER TABLE orders ADD changed timestamptz;
        CREATE TRIGGER words BEFORE INSERT OR UPDATE ON customers FOR EACH ROW
            EXECUTE FUNCTION tsvector_update_trigger(words, 'pg_catalog.simple', name, city);
        UPDATE customers SET city = 'Faro' WHERE id = 2;
        CREATE TRIGGER changed BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION moddatetime(changed);
        CREATE TABLE visits (id int, customer_id int REFERENCES customers) PARTITION BY LIST (customer_id);
        CREATE TABLE first_visits PARTITION OF visits FOR VALUES IN (1);
        CREATE TABLE other_visits PARTITION OF visits DEFAULT;
        INSERT INTO visits VALUES (1, 2);
        {triggers.function("audited", "INSERT INTO audit.changes (was, at) VALUES (hstore(OLD), clock_timestamp())")};
        CREATE TRIGGER audited AFTER DELETE ON visits FOR EACH ROW EXECUTE FUNCTION audited();
        """
    )
    workspace.connect("shop", shop.location, allow_effects=True)
    plan = workspace.propose("shop", merges((1, 2), take={"city": 2}))
    assert apply(workspace, plan).logged == {"audit.changes": 1}
    assert shop.column("SELECT id FROM customers WHERE words @@ 'faro'") == [1]
    assert shop.column("SELECT id FROM orders WHERE changed IS NOT NULL") == [20, 21]
    undo(workspace, plan)
    assert shop.column("SELECT id FROM customers WHERE words @@ 'faro'") == [2]


@on("postgresql")
def test_a_statement_trigger_that_an_empty_cascade_fires_is_judged(workspace, shop):
    shop.run(
        f"""
        CREATE TABLE cards (id int PRIMARY KEY, customer_id int REFERENCES customers ON DELETE CASCADE);
        {triggers.function("swept", "DELETE FROM stock")};
        CREATE TRIGGER swept AFTER DELETE ON cards FOR EACH STATEMENT EXECUTE FUNCTION swept();
        """
    )
    assert names(refused(workspace.connect, "shop", shop.location, allow_effects=True), "swept", "stock")


@pytest.mark.parametrize(
    ("empty", "statement"),
    [
        ("postgresql", "RETURN NULL"),
        ("postgresql", "RAISE EXCEPTION 'not %', OLD.email"),
        ("mysql", "SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = OLD.email"),
    ],
    indirect=["empty"],
)
def test_a_trigger_that_stops_a_write_is_named_without_its_values(workspace, shop, statement):
    before = triggers.create(shop, "guard", "customers", "DELETE", statement, timing="BEFORE").dump()
    message = refused(apply, workspace, planned(workspace, shop)).message
    assert names(message, "guard", "customers") and "example" not in message.lower()
    assert shop.dump() == before


def during(stage, shop, script):
    """Have the shop's own application run a script when ours reaches a stage."""
    return progress.listen(lambda reached: reached == stage and shop.run(script))


@pytest.mark.parametrize("empty", servers.DIALECTS, indirect=True)
def test_another_writers_rows_in_a_log_are_not_taken_for_ours(workspace, shop):
    plan = planned(workspace, triggers.log_deletions(shop))
    with during("Writing and verifying", shop, "INSERT INTO log (customer_id) VALUES (901)"):
        assert apply(workspace, plan).logged == {"log": 1}
    assert shop.column("SELECT customer_id FROM log") == [2, 900, 901]


@on("postgresql")
def test_a_function_that_is_replaced_during_an_application_rolls_it_back(workspace, shop):
    plan, before = planned(workspace, triggers.stamp(shop)), shop.dump()
    with during("Writing and verifying", shop, triggers.function("stamp_orders", "NEW.touched := 9")):
        assert names(refused(apply, workspace, plan), "stamp_orders", "changed")
    assert shop.dump() == before
