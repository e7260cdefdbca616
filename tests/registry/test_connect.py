import shutil

import pytest

from rehearsal import RehearsalError
from support.shops import PLAIN, Shop, apply, merges, names, undo


def refusal(workspace, source, name="shop", **options):
    with pytest.raises(RehearsalError) as caught:
        workspace.connect(name, source, **options)
    assert workspace.sources() == []
    return caught.value


def test_a_shop_with_its_own_names_needs_no_mapping(workspace, empty):
    empty.run(
        """CREATE TABLE "Client" ("ClientId" VARCHAR(36) PRIMARY KEY, "FirstName" VARCHAR(20), "Surname" VARCHAR(20),
            "EMail" VARCHAR(40), "DateOfBirth" DATE);
        CREATE TABLE "Invoice" ("No" INTEGER PRIMARY KEY, "Buyer" VARCHAR(36) REFERENCES "Client" ("ClientId"),
            "Subtotal" DECIMAL(8, 2), "GrandTotal" DECIMAL(8, 2), "Currency" VARCHAR(3));
        INSERT INTO "Client" VALUES ('a', 'Jo', 'Ek', 'jo@example.com', NULL),
            ('b', 'Jo', 'Ek', 'jo@example.com', NULL);
        INSERT INTO "Invoice" VALUES (1, 'a', 0, 0.1, 'EUR'), (2, 'b', 0, 0.2, 'EUR'), (3, 'b', 0, 5, 'SEK')"""
    )
    mapping = workspace.connect("shop", empty.location).mapping
    assert (mapping["customers"]["name"], mapping["customers"]["birth_date"]) == (
        ["FirstName", "Surname"],
        ["DateOfBirth"],
    )
    assert mapping["orders"] == {
        "table": "Invoice",
        "customer": "Buyer",
        "total": "GrandTotal",
        "currency": "Currency",
    }
    plan = workspace.propose("shop", merges(("a", "b")))
    assert [(r.currency, float(r.amount)) for r in plan.after.revenue] == [("EUR", 0.3), ("SEK", 5)]
    assert plan.before == workspace.inspect("shop").totals.model_copy(
        update={"whole_shop": plan.before.whole_shop}
    )
    apply(workspace, plan)


def test_an_ambiguous_shop_gets_a_mapping_to_start_from(workspace, tmp_path):
    script = "".join(
        f"CREATE TABLE {side}_customers (id INTEGER PRIMARY KEY, email);"
        f"CREATE TABLE {side}_orders (id INTEGER PRIMARY KEY, who REFERENCES {side}_customers);"
        for side in ("eu", "us")
    )
    shop = Shop("sqlite", tmp_path / "two.sqlite").run(script)
    error = refusal(workspace, shop.location)
    assert error.code == "ambiguous_schema"
    (tmp_path / "start.toml").write_text(error.message.partition("\n\n")[2])
    assert (
        workspace.connect("shop", shop.location, mapping=tmp_path / "start.toml").mapping["orders"]["table"]
        == "eu_orders"
    )


def test_the_mapping_that_is_shown_can_be_given_back(workspace, lite, tmp_path):
    lite.run(
        "CREATE TABLE places (customer_id REFERENCES customers, is_default BOOLEAN); ALTER TABLE customers ADD password"
    )
    shown = workspace.connect("shop", lite.location)
    (tmp_path / "shop.toml").write_text(shown.mapping_toml)
    assert workspace.configure("shop", mapping=str(tmp_path / "shop.toml")).mapping == shown.mapping


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"mapping": {"customers": {"email": "emial"}}}, "Did you mean 'email'"),
        ({"mapping": {"fields": {"name": "longest"}}}, "fields.name"),
        ({"mapping": {"sql": "DROP TABLE orders"}}, "unknown field"),
        ({"mapping": "nowhere.toml"}, "nowhere.toml"),
        ({"mapping": 7}, "as `mapping`"),
        ({"scope": "all"}, "touched"),
        ({"rules": ["no-such-pack"]}, "missing"),
        ({"name": "../up"}, "Name the database"),
    ],
)
def test_bad_options_are_refused(workspace, lite, options, said):
    assert said in refusal(workspace, lite.location, **options).message


@pytest.mark.parametrize(
    ("script", "name", "inert"),
    [
        ("CREATE VIEW spenders AS SELECT * FROM orders", "spenders", True),
        ("CREATE VIRTUAL TABLE lookup USING fts5(text)", "lookup", True),
        ("CREATE TRIGGER greet AFTER INSERT ON orders BEGIN SELECT 1; END", "greet", True),
        ("CREATE TRIGGER priced AFTER UPDATE OF total_cents ON orders BEGIN SELECT 1; END", "priced", True),
        ("CREATE TRIGGER moved AFTER UPDATE ON orders BEGIN SELECT 1; END", "moved", False),
        ("CREATE TRIGGER welcome AFTER INSERT ON customers BEGIN SELECT 1; END", "welcome", False),
        ("ALTER TABLE orders ADD euros AS (total_cents / 100)", "orders.euros", False),
    ],
)
def test_objects_are_refused_by_name_and_only_inert_ones_can_be_accepted(
    workspace, lite, script, name, inert
):
    assert names(refusal(workspace, lite.run(script).location), name)
    if inert:
        workspace.connect("shop", lite.location, allow_inert=True)
        apply(workspace, workspace.propose("shop", merges((1, 2))))
    else:
        assert names(refusal(workspace, lite.location, allow_inert=True), name)


def test_a_trigger_added_after_connecting_is_refused_too(workspace, lite):
    workspace.connect("shop", lite.location)
    lite.run("CREATE TRIGGER late AFTER DELETE ON customers BEGIN DELETE FROM orders; END")
    with pytest.raises(RehearsalError, match="late"):
        workspace.propose("shop", merges((1, 2)))


@pytest.mark.parametrize(
    ("make", "code"),
    [
        (lambda path, shop: None, "source_missing"),
        (lambda path, shop: path.mkdir(), "not_a_database"),
        (lambda path, shop: path.write_text("id,name\n" * 100), "not_a_database"),
        (lambda path, shop: path.touch(), "not_a_shop"),
        (lambda path, shop: path.write_bytes(shop[:100] + b"\xff" * 8000), "source_corrupt"),
        (lambda path, shop: path.symlink_to(path.parent / "home" / "ledger.sqlite"), "source_is_ledger"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_is_created(workspace, lite, tmp_path, make, code):
    make(tmp_path / "bad", (tmp_path / "shop.sqlite").read_bytes())
    files = set(tmp_path.iterdir())
    assert (refusal(workspace, tmp_path / "bad").code, set(tmp_path.iterdir())) == (code, files)


def test_a_source_past_the_size_limit_is_refused(workspace, lite, tmp_path):
    with (tmp_path / "shop.sqlite").open("r+b") as file:
        file.truncate(21 * 2**30)
    assert refusal(workspace, lite.location).code == "too_large"


def test_a_disk_without_room_for_the_copy_is_refused(workspace, lite, monkeypatch):
    workspace.connect("shop", lite.location)
    full = shutil.disk_usage(workspace.home)._replace(free=100)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: full)
    with pytest.raises(RehearsalError, match="no room"):
        workspace.propose("shop", merges((1, 2)))
    assert list((workspace.home / "copies").iterdir()) == []


def test_reusing_a_name_retargets_no_plan(workspace, lite, tmp_path):
    twin = Shop("sqlite", tmp_path / "twin.sqlite").run(PLAIN)
    workspace.connect("shop", lite.location)
    plan = workspace.propose("shop", merges((1, 2)))
    with pytest.raises(RehearsalError, match="Choose another name"):
        workspace.connect("shop", twin.location)
    workspace.remove("shop")
    workspace.connect("shop", twin.location)
    with pytest.raises(RehearsalError, match="no longer connected"):
        apply(workspace, plan)
    assert workspace.plans("shop").total == 0
    workspace.connect("old", f"sqlite:///{lite.location}")
    apply(workspace, workspace.plan(plan.id))
    assert [len(shop.rows("SELECT * FROM customers")) for shop in (lite, twin)] == [6, 7]


def test_a_moved_file_is_relinked_with_its_history(workspace, lite, tmp_path):
    workspace.connect("shop", lite.location)
    done = workspace.propose("shop", merges((1, 2)))
    apply(workspace, done)
    waiting = workspace.propose("shop", merges((6, 7)))
    workspace.configure("shop", source=(tmp_path / "shop.sqlite").rename(tmp_path / "moved #1?.sqlite"))
    assert workspace.plan(waiting.id).status == "stale"
    apply(workspace, workspace.refresh(waiting.id))
    undo(workspace, done)


def test_samples_are_fresh_and_only_they_can_be_simulated(workspace, lite):
    first, second = workspace.sample(), workspace.sample()
    workspace.simulate_order(first.name, 1)
    assert [workspace.inspect(source.name).totals.orders for source in (first, second)] == [15, 14]
    workspace.connect("shop", lite.location)
    with pytest.raises(RehearsalError, match="real database"):
        workspace.simulate_order("shop", 1)


def test_customers_are_paged_searched_and_fetched_by_key(workspace, shop):
    workspace.connect("shop", shop.run("INSERT INTO customers VALUES (8, 'Émile 100%', NULL, NULL)").location)

    def keys(**options):
        return [customer.key for customer in workspace.customers("shop", **options).items]

    assert (keys(offset=2, limit=2), keys(keys=["7", 404, 2])) == ([3, 4], [7, 2])
    assert (keys(search="haddad .ORG"), keys(search="%"), keys(search="émile"), keys(search="' OR 1=1")) == (
        [4],
        [8],
        [8],
        [],
    )
    assert [customer.orders for customer in workspace.customers("shop", limit=2).items] == [1, 2]
