"""The mechanism, on a platform of the tests' own."""

import json
import tomllib

import pytest

from rehearsal import RehearsalError
from rehearsal.shop.profiles import shipped
from support.cli import Cli
from support.shops import PLAIN, Shop, apply, kinds, merges, names, undo

KIOSK = """
[profile]
title = "Kiosk"
signs = ["{prefix}patron.points", "{prefix}ticket"]
afterwards = ["Run `kiosk reindex {prefix}patron`"]

[customers]
table = "{prefix}patron"
name = ["name", "surname"]
secret = ["hint", "{prefix}gone.code"]

[orders]
table = "{prefix}ticket"
customer = "holder"
total = "gross"

[fields]
points = "sum"
hint = "keep"
stars = "max"

[[references]]
table = "{prefix}ticket"
column = "holder"

[[references]]
table = "{prefix}sale"
column = "holder"

[[references]]
table = "{prefix}visit"
column = "who"
action = "revoke"
unique = "device"

[[triggers]]
table = "{prefix}patron"
name = "stamp"
sets = "changed"

[[variants]]
title = "with sales"
signs = ["{prefix}sale", { table = "{prefix}setting", where = { name = "store", content = "sales" } }]
afterwards = ["Restart the tills"]

[variants.orders]
table = "{prefix}sale"
customer = "holder"
total = "net"
"""

TABLES = """
CREATE TABLE {0}patron (id INTEGER PRIMARY KEY, name VARCHAR(40), email VARCHAR(40), hint VARCHAR(9), points INTEGER);
CREATE TABLE {0}ticket (id INTEGER PRIMARY KEY, holder INTEGER, gross INTEGER);
CREATE TABLE {0}sale (id INTEGER PRIMARY KEY, holder INTEGER, net INTEGER);
CREATE TABLE {0}visit (id INTEGER PRIMARY KEY, who INTEGER);
CREATE TABLE {0}setting (name VARCHAR(20) PRIMARY KEY, content VARCHAR(20));
INSERT INTO {0}patron VALUES (1, 'Jo Ek', 'jo@example.com', 'a', 5), (2, 'Jo Ek', 'jo@example.com', 'b', 7);
INSERT INTO {0}ticket VALUES (10, 2, 1200);
INSERT INTO {0}sale VALUES (20, 2, 30), (21, 1, 4);
INSERT INTO {0}visit VALUES (30, 2);
"""
REVIEWS = (
    "CREATE TABLE {0}review (id INTEGER PRIMARY KEY, patron_id INTEGER); INSERT INTO {0}review VALUES (7, 2);"
)


@pytest.fixture
def profile(tmp_path):
    (tmp_path / "kiosk.toml").write_text(KIOSK)
    return tmp_path / "kiosk.toml"


@pytest.fixture
def kiosk(tmp_path):
    return Shop("sqlite", tmp_path / "kiosk.sqlite").run(TABLES.format("k_"))


def facts(workspace, subject):
    return {(fact.value, fact.basis) for fact in workspace.inspect("shop").facts if fact.subject == subject}


def refusal(workspace, shop, **options):
    with pytest.raises(RehearsalError) as refused:
        workspace.connect("shop", shop.location, **options)
    assert workspace.sources() == []
    return refused.value


@pytest.mark.parametrize("prefix", ["", "k_", "shop2", "a1_"])
def test_a_profile_is_found_under_any_prefix_and_settles_a_merge(workspace, tmp_path, profile, prefix):
    shop = Shop("sqlite", tmp_path / "shop.sqlite").run(TABLES.format(prefix))
    before = shop.dump()
    source = workspace.connect("shop", shop.location, profile=profile)
    assert (source.profile, source.profile_title, source.profile_choice) == ("kiosk", "Kiosk", "file")
    plan = workspace.propose("shop", merges((1, 2)))
    assert apply(workspace, plan).afterwards == (f"Run `kiosk reindex {prefix}patron`",)
    assert shop.rows(f"SELECT id, points FROM {prefix}patron") == [(1, 12)]
    assert shop.column(f"SELECT holder FROM {prefix}sale") == [1, 1]
    assert shop.rows(f"SELECT * FROM {prefix}visit") == []
    assert undo(workspace, plan).afterwards == workspace.plan(plan.id).receipt.afterwards
    assert shop.dump() == before


@pytest.mark.parametrize("empty", ["postgresql"], indirect=True)
def test_a_prefix_can_be_another_schema(workspace, empty, profile):
    empty.run("CREATE SCHEMA till;" + TABLES.format("till."))
    assert (
        workspace.connect("shop", empty.location, profile=profile).mapping["orders"]["table"] == "till.ticket"
    )


def test_what_a_version_lacks_is_left_out_and_listed(workspace, kiosk, profile):
    mapping = workspace.connect("shop", kiosk.location, profile=profile, allow_effects=True).mapping
    assert (mapping["customers"]["name"], mapping["customers"]["secret"]) == (["name"], ["hint"])
    assert {value for value, _ in facts(workspace, "profile.unused")} == {
        "customers.name: surname",
        "customers.secret: k_gone.code",
        "fields.stars: max",
        "references.k_visit.who: unique",
        "triggers.k_patron",
    }
    kiosk.run("ALTER TABLE k_patron ADD stars INTEGER")
    assert facts(workspace, "fields.stars") == {("max", "profile")}


def test_each_entry_shows_its_layer_and_a_person_overrules_any(workspace, kiosk, profile):
    mine = {
        "customers": {"not_secret": "HINT"},
        "fields": {"Points": "max"},
        "references": [{"table": "K_VISIT", "column": "who", "action": "ignore"}],
    }
    workspace.connect("shop", kiosk.location, profile=profile, mapping=mine)
    assert facts(workspace, "fields.points") == {("max", "given")}
    assert facts(workspace, "references.k_visit.who") == {("ignore", "given")}
    assert facts(workspace, "customers.secret") == set()
    assert facts(workspace, "customers.table") == {("k_patron", "profile")}
    assert facts(workspace, "customers.email") == {("email", "guessed")}
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    assert kiosk.rows("SELECT points, who FROM k_patron, k_visit") == [(7, 2)]


def test_a_person_can_delete_where_the_profile_marks(workspace, kiosk):
    kiosk.run("ALTER TABLE k_patron ADD gone INTEGER")
    marking = tomllib.loads(KIOSK.replace("[customers]", '[customers]\ndeleted = "gone"\nremoval = "mark"'))
    workspace.connect("shop", kiosk.location, profile=marking, mapping={"customers": {"removal": "delete"}})
    kiosk.run("CREATE TABLE later (x)")
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    assert kiosk.column("SELECT id FROM k_patron") == [1]


def test_a_plug_ins_table_is_still_asked_about_and_the_answer_saved(workspace, kiosk, profile):
    workspace.connect("shop", kiosk.run(REVIEWS.format("k_")).location, profile=profile)
    plan = workspace.propose("shop", merges((1, 2)))
    assert kinds(plan) == ["reference"]
    workspace.resolve_all(plan.id, "follow", kind="reference", by="reviewer", reason="ours")
    workspace.configure("shop", scope="touched")
    assert facts(workspace, "references.k_review.patron_id") == {("follow", "saved")}


@pytest.mark.parametrize("name", ["{prefix}review", "{prefix}REVIEW.patron_id"])
def test_what_a_profile_calls_unrelated_is_ignored_unless_a_person_doubts_it(workspace, kiosk, name):
    own = tomllib.loads(KIOSK.replace("[profile]", f'[profile]\nunrelated = "{name}"'))
    workspace.connect("shop", kiosk.run(REVIEWS.format("k_")).location, profile=own)
    assert facts(workspace, "references.k_review.patron_id") == {("ignore", "profile")}
    assert workspace.propose("shop", merges((1, 2))).status == "ready"
    workspace.configure(
        "shop", mapping={"references": [{"table": "k_review", "column": "patron_id", "action": "ask"}]}
    )
    assert kinds(workspace.propose("shop", merges((1, 2)))) == ["reference"]


@pytest.mark.one_server_is_enough
def test_a_variant_follows_the_row_that_switches_it(workspace, empty, profile):
    before = empty.run(TABLES.format("k_")).dump()
    assert workspace.connect("shop", empty.location, profile=profile).mapping["orders"]["table"] == "k_ticket"
    plan = workspace.propose("shop", merges((1, 2)))
    apply(workspace, plan)
    empty.run("INSERT INTO k_setting VALUES ('store', 'sales')")
    assert undo(workspace, plan).afterwards[-1] == "Restart the tills"
    assert empty.dump() | {"k_setting": []} == before
    found = workspace.inspect("shop")
    assert (found.source.profile_title, found.totals.orders, found.totals.column) == (
        "Kiosk, with sales",
        2,
        "net",
    )


def test_naming_the_orders_of_a_variant_brings_the_rest_of_it(workspace, kiosk, profile):
    source = workspace.connect(
        "shop", kiosk.location, profile=profile, mapping={"orders": {"table": "k_sale"}}
    )
    assert source.mapping["orders"]["total"] == "net"
    kiosk.run("INSERT INTO k_setting VALUES ('store', 'sales')")
    assert (
        workspace.configure("shop", mapping={"orders": {"table": "k_ticket"}}).mapping["orders"]["total"]
        == "gross"
    )


def test_two_shops_are_a_question_and_the_other_one_stays_untouched(workspace, kiosk, profile):
    kiosk.run(TABLES.format("old_") + REVIEWS.format("old_"))
    error = refusal(workspace, kiosk, profile=profile)
    assert error.code == "ambiguous_schema"
    assert names(error.message, "k_patron", "old_patron", "--mapping")
    before = kiosk.dump()
    workspace.connect("shop", kiosk.location, profile=profile, mapping=tomllib.loads(error.next_step.detail))
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    assert {name[:2] for name, rows in kiosk.dump().items() if rows != before[name]} == {"k_"}


def test_an_answer_for_one_shop_moves_none_of_its_rows_in_a_merge_of_the_other(workspace, kiosk, profile):
    kiosk.run(TABLES.format("old_") + REVIEWS.format("old_"))
    workspace.connect("old", kiosk.location, profile=profile, mapping={"customers": {"table": "old_patron"}})
    plan = workspace.propose("old", merges((1, 2)))
    workspace.resolve_all(plan.id, "follow", kind="reference", by="reviewer", reason="its own")
    workspace.connect("shop", kiosk.location, mapping={"customers": {"table": "k_patron"}})
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    assert kiosk.rows("SELECT patron_id, holder FROM old_review, k_ticket") == [(2, 1)]


def test_a_shop_that_is_added_later_does_not_displace_the_first(workspace, kiosk, profile):
    workspace.connect("shop", kiosk.location, profile=profile)
    kiosk.run(TABLES.format("copy_"))
    assert workspace.configure("shop", scope="touched").mapping["customers"]["table"] == "k_patron"


@pytest.mark.parametrize("mapping", [{"customers": {"table": "customers"}}, {"orders": {"table": "orders"}}])
def test_a_mapping_that_names_other_tables_sets_the_profile_aside(workspace, kiosk, profile, mapping):
    source = workspace.connect("shop", kiosk.run(PLAIN).location, profile=profile, mapping=mapping)
    assert (source.profile, source.mapping["customers"]["table"]) == (None, "customers")
    assert facts(workspace, "profile.set_aside") == {("kiosk", "given")}
    assert workspace.configure("shop", mapping={"customers": {"table": "k_patron"}}).profile == "kiosk"


def test_a_profile_can_leave_the_customers_to_the_orders_foreign_key(workspace, lite):
    lite.run(
        """
        CREATE TABLE people (id INTEGER PRIMARY KEY, email TEXT);
        CREATE TABLE bills (id INTEGER PRIMARY KEY, payer INTEGER REFERENCES people (id));
        """
    )
    own = {"orders": {"table": "bills", "customer": "payer"}}
    source = workspace.connect("shop", lite.location, profile=own)
    assert (source.profile, source.mapping["customers"]["table"]) == ("custom", "people")
    source = workspace.configure("shop", mapping={"customers": {"table": "customers"}})
    assert (source.profile, source.mapping["orders"]["table"]) == (None, "orders")


def test_a_file_is_needed_only_once_and_a_changed_one_makes_plans_stale(workspace, kiosk, profile):
    workspace.connect("shop", kiosk.location, profile=profile)
    plan = workspace.propose("shop", merges((1, 2)))
    profile.unlink()
    workspace.connect("shop", kiosk.location)
    assert workspace.configure("shop").profile == "kiosk"
    assert workspace.plan(plan.id).status == "ready"
    profile.write_text(KIOSK.replace('points = "sum"', 'points = "max"'))
    workspace.configure("shop", profile=profile)
    assert workspace.plan(plan.id).reasons == ("The source's profile has changed.",)
    assert workspace.plans().items[0].status == "stale"
    apply(workspace, workspace.refresh(plan.id))
    assert kiosk.column("SELECT points FROM k_patron") == [7]


def test_a_team_needs_no_copy_of_the_file(team, kiosk, profile):
    team["alice"].connect("shop", kiosk.location, profile=profile)
    profile.unlink()
    plan = team["hermes"].propose("shop", merges((1, 2)))
    assert apply(team["bob"], plan).afterwards == ("Run `kiosk reindex k_patron`",)


@pytest.mark.parametrize(
    ("given", "code", "cause"),
    [
        ("magneto", "unknown_profile", "woocommerce"),
        ("missing.toml", "invalid_profile", "No such file"),
        ("woocommerce", "invalid_profile", "users.user_login"),
        ({}, "invalid_profile", "says nothing"),
        ({"profile": {"extends": "nothing"}}, "unknown_profile", "nothing"),
        ({"profile": {"sings": []}}, "invalid_profile", "profile.sings"),
        ({"profile": {"signs": [{"where": {"a": 1}}]}}, "invalid_profile", "A sign is"),
        ({"variants": [{"fields": {"points": "add"}}]}, "invalid_profile", "fields.points"),
        ({"customers": {"secret": "{prefix}patron.hint"}}, "invalid_profile", "one of its `signs`"),
        ({"customers": {"table": "{prefix}patrn"}}, "invalid_profile", "lacks patrn"),
        (tomllib.loads(KIOSK.replace(".points", ".credit")), "invalid_profile", "lacks k_patron.credit"),
    ],
)
def test_a_profile_that_cannot_work_is_refused_with_the_cause(workspace, kiosk, given, code, cause):
    error = refusal(workspace, kiosk, profile=given)
    assert (error.code, cause in error.message) == (code, True), error.message


def test_no_shipped_profile_takes_a_plain_shop_for_its_own(workspace, lite):
    assert all(profile.signs and profile.title != name for name, profile in shipped().items())
    source = workspace.connect("shop", lite.location)
    assert (source.profile, source.profile_choice) == (None, "auto")
    assert apply(workspace, workspace.propose("shop", merges((1, 2)))).afterwards == ()


def test_the_command_line_names_the_profile_and_shows_what_to_run(workspace, kiosk, profile, tmp_path):
    cli = Cli(tmp_path / "home")
    added = cli.run("add", kiosk.location, "--name", "shop", "--profile", profile).stdout
    assert "Profile: kiosk (Kiosk)" in added and "surname" in added
    plan = workspace.propose("shop", merges((1, 2)))
    apply(workspace, plan)
    assert "Run `kiosk reindex k_patron`" in cli.run("review", plan.id).stdout
    assert json.loads(cli.run("inspect", "shop", "--json").stdout)["source"]["profile"] == "kiosk"
