"""The WooCommerce profile, on the few tables and columns that it speaks of."""

import json
import tomllib

import pytest

from rehearsal import RehearsalError
from rehearsal.agent import tools
from support.shops import PLAIN, Shop, apply, decide, kinds, merges, names, round_trip

CUSTOMER, ADMINISTRATOR = 'a:1:{s:8:"customer";b:1;}', 'a:1:{s:13:"administrator";b:1;}'

USERS = """
CREATE TABLE {p}users (
    "ID" INTEGER PRIMARY KEY, user_login VARCHAR(60), user_pass VARCHAR(60), user_nicename VARCHAR(60),
    user_email VARCHAR(60), user_registered VARCHAR(20), user_status INTEGER, display_name VARCHAR(60)
);
CREATE TABLE {p}usermeta (umeta_id INTEGER PRIMARY KEY, user_id INTEGER, meta_key VARCHAR(99), meta_value TEXT);
INSERT INTO {p}users VALUES
    (2, 'jo', '$P$Bfirst', 'jo', 'jo@example.com', '2022-01-01 00:00:00', 0, 'Jo'),
    (3, 'jo.ek', '$P$Bsecond', 'jo-ek', 'JO@example.com', '2021-01-01 00:00:00', 0, 'jo.ek'),
    (4, 'omar', '$P$Bthird', 'omar', 'omar@example.com', '2023-01-01 00:00:00', 0, 'Omar');
"""

# The reports know user 3 as customer 1, and user 4 as customer 3.
SITE = """
CREATE TABLE {p}options (option_name VARCHAR(99) PRIMARY KEY, option_value TEXT);
CREATE TABLE {p}posts ("ID" INTEGER PRIMARY KEY, post_author INTEGER, post_type VARCHAR(20));
CREATE TABLE {p}postmeta (meta_id INTEGER PRIMARY KEY, post_id INTEGER, meta_key VARCHAR(99), meta_value TEXT);
CREATE TABLE {p}wc_orders (
    id INTEGER PRIMARY KEY, type VARCHAR(20), customer_id INTEGER, total_amount INTEGER, currency VARCHAR(3),
    billing_email VARCHAR(60)
);
CREATE TABLE {p}woocommerce_order_items (order_item_id INTEGER PRIMARY KEY, order_id INTEGER);
CREATE TABLE {p}woocommerce_sessions (session_id INTEGER PRIMARY KEY, session_key VARCHAR(32) UNIQUE);
CREATE TABLE {p}wc_customer_lookup (customer_id INTEGER PRIMARY KEY, user_id INTEGER UNIQUE, username VARCHAR(60));
CREATE TABLE {p}wc_order_stats (order_id INTEGER PRIMARY KEY, customer_id INTEGER);
INSERT INTO {p}posts VALUES (10, 1, 'shop_order'), (11, 1, 'shop_order'), (12, 1, 'shop_order'), (20, 3, 'shop_coupon');
INSERT INTO {p}postmeta VALUES
    (1, 10, '_customer_user', '3'), (2, 10, '_order_total', '25'), (3, 10, '_order_currency', 'SEK'),
    (4, 11, '_customer_user', '4'), (5, 11, '_order_total', '3'), (6, 11, '_order_currency', 'SEK'),
    (7, 12, '_customer_user', '0'), (8, 12, '_order_total', '9'), (9, 12, '_order_currency', 'SEK'),
    (10, 12, '_billing_email', 'jo@example.com'),
    (11, 20, '_used_by', '2'), (12, 20, '_used_by', '3'), (13, 20, 'usage_limit', '3');
INSERT INTO {p}wc_orders VALUES
    (10, 'shop_order', 3, 25, 'SEK', 'jo@example.com'), (11, 'shop_order', 4, 3, 'SEK', 'omar@example.com'),
    (12, 'shop_order', 0, 9, 'SEK', 'jo@example.com'), (13, 'shop_order_refund', NULL, -5, 'SEK', NULL);
INSERT INTO {p}woocommerce_sessions VALUES (1, '2'), (2, '3'), (3, '3f9a');
INSERT INTO {p}wc_customer_lookup VALUES (1, 3, 'jo.ek'), (2, 2, 'jo'), (3, 4, 'omar');
INSERT INTO {p}wc_order_stats VALUES (10, 1), (11, 3);
"""


def stock_meta(user, prefix):
    """What WordPress and WooCommerce write for a user who has logged in and bought, all different where it can be."""
    same = {"first_name": "Jo", "last_name": "Ek", "description": "", f"{prefix}capabilities": CUSTOMER}
    own = f"""nickname rich_editing syntax_highlighting comment_shortcuts admin_color use_ssl show_admin_bar_front
        locale dismissed_wp_pointers session_tokens _application_passwords default_password_nag shipping_method
        _woocommerce_persistent_cart_1 _woocommerce_tracks_anon_id _wc_order_attribution_utm_source _money_spent
        wc_order_count_wp {prefix}user-settings {prefix}persisted_preferences closedpostboxes_dashboard
        edit_post_per_page billing_address_1 billing_city shipping_address_1 shipping_city"""
    counts = {
        "paying_customer": user - 2,
        "last_update": user,
        "wc_last_active": user,
        f"{prefix}user_level": 0,
    }
    return same | {key: f"{key} of {user}" for key in own.split()} | counts


def install(shop, prefix="wp_", storage=None):
    shop.run((USERS + SITE).format(p=prefix))
    rows = [(user, *entry) for user in (2, 3) for entry in stock_meta(user, prefix).items()]
    values = ", ".join(f"({n}, {user}, '{key}', '{value}')" for n, (user, key, value) in enumerate(rows, 1))
    shop.run(f"INSERT INTO {prefix}usermeta VALUES {values}")
    if storage:
        shop.run(
            f"INSERT INTO {prefix}options VALUES ('woocommerce_custom_orders_table_enabled', '{storage}')"
        )
    return shop


@pytest.fixture
def blank(tmp_path):
    return Shop("sqlite", tmp_path / "shop.sqlite")


def meta(shop, user, prefix="wp_"):
    return dict(shop.rows(f"SELECT meta_key, meta_value FROM {prefix}usermeta WHERE user_id = {user}"))


@pytest.mark.parametrize("empty", ["mysql"], indirect=True)
@pytest.mark.parametrize(("storage", "orders"), [("no", "x7_posts"), ("yes", "x7_wc_orders")])
def test_a_stock_merge_asks_little_and_changes_both_stores(workspace, empty, storage, orders):
    shop = install(empty, "x7_", storage)
    with round_trip(workspace, shop, merges((2, 3)), value="keep") as plan:
        [source] = workspace.sources()
        assert (source.profile, source.mapping["orders"]["table"]) == ("woocommerce", orders)
        assert len(plan.decisions) == 3, "the login and the two addresses"
        assert [(total.currency, total.amount) for total in plan.after.revenue] == [("SEK", "25")]
        assert shop.rows("SELECT id, customer_id FROM x7_wc_orders WHERE id < 12") == [(10, 2), (11, 4)]
        assert shop.column("SELECT meta_id FROM x7_postmeta WHERE meta_value = '2'") == [1, 11, 12]
        assert shop.column("SELECT meta_id FROM x7_postmeta WHERE meta_value = '3'") == [5, 13]
        assert shop.rows("SELECT * FROM x7_wc_order_stats") == [(10, 2), (11, 3)]
        assert shop.column("SELECT session_key FROM x7_woocommerce_sessions") == ["2", "3f9a"]
        expected = {key: str(value) for key, value in stock_meta(2, "x7_").items()} | {"paying_customer": "1"}
        del expected["_money_spent"], expected["wc_order_count_wp"]
        assert (meta(shop, 2, "x7_"), meta(shop, 3, "x7_")) == (expected, {})
        assert "session_tokens of" not in workspace.changes(plan.id, limit=500).model_dump_json()
        assert "wp cache flush" in workspace.plan(plan.id).receipt.afterwards[0]


@pytest.mark.parametrize("storage", ["no", "yes"])
def test_a_claim_sets_the_owner_in_both_stores(workspace, blank, storage):
    install(blank, storage=storage).run(
        """UPDATE wp_users SET user_email = 'ek@example.com' WHERE "ID" = 3"""
    )
    with round_trip(workspace, blank, {"claims": [{"customer": 2, "orders": [12]}]}):
        assert blank.column("SELECT customer_id FROM wp_wc_orders WHERE id = 12") == [2]
        assert blank.column("SELECT meta_value FROM wp_postmeta WHERE meta_id = 7") == ["2"]
        assert stock_meta(2, "wp_").keys() - meta(blank, 2).keys() == {"_money_spent", "wc_order_count_wp"}


def test_a_person_can_leave_the_other_store_alone(workspace, blank):
    rule = {"table": "wp_postmeta", "column": "meta_value", "where": {"meta_key": "_customer_user"}}
    mapping = {"references": [rule | {"action": "ignore"}]}
    with round_trip(workspace, install(blank), merges((2, 3)), mapping, value="keep"):
        assert blank.column("SELECT meta_value FROM wp_postmeta WHERE meta_id = 1") == ["3"]


def test_an_editor_is_asked_about_and_passes_on_no_level(workspace, blank):
    install(blank).run(
        "UPDATE wp_usermeta SET meta_value = '7' WHERE user_id = 3 AND meta_key = 'wp_user_level'"
    )
    with round_trip(workspace, blank, merges((2, 3)), value="keep", access="grant"):
        assert meta(blank, 2)["wp_user_level"] == "0"


def test_the_model_is_told_the_profile_and_still_gets_the_duplicates(workspace, blank, tmp_path):
    workspace.connect("shop", install(blank).location)
    answer = json.loads(
        tools.call(tmp_path / "home", "rehearsal_inspect", {"database": "shop"}, prefix="rehearsal")
    )
    assert answer["data"]["profile"] == "woocommerce"
    assert answer["data"]["duplicates"]["items"][0]["group"]["customers"] == [2, 3]


def test_without_the_option_the_tables_that_hold_orders_count(workspace, blank):
    assert workspace.connect("shop", install(blank).location).mapping["orders"]["table"] == "wp_wc_orders"
    blank.run("DELETE FROM wp_wc_orders")
    assert workspace.inspect("shop").source.mapping["orders"]["table"] == "wp_posts"


@pytest.mark.parametrize("answer", ["grant", "drop"])
def test_an_administrators_role_never_crosses_whatever_is_answered(workspace, blank, answer):
    install(blank).run(
        f"""
        UPDATE wp_usermeta SET meta_value = '{ADMINISTRATOR}' WHERE user_id = 3 AND meta_key = 'wp_capabilities';
        DELETE FROM wp_usermeta WHERE user_id = 2 AND meta_key IN ('wp_user_level', '_application_passwords');
        INSERT INTO wp_usermeta VALUES (900, 3, 'wp_2_capabilities', '{ADMINISTRATOR}');
        """
    )
    with round_trip(workspace, blank, merges((2, 3)), value="take", access=answer):
        kept = meta(blank, 2)
        assert kept["wp_capabilities"] == CUSTOMER
        assert not {"wp_2_capabilities", "wp_user_level", "_application_passwords"} & kept.keys()


def test_a_network_follows_a_user_on_every_site_and_asks_which_shop_is_meant(workspace, blank):
    install(blank, storage="yes").run(SITE.format(p="wp_2_"))
    with pytest.raises(RehearsalError) as refused:
        workspace.connect("shop", blank.location)
    assert names(refused.value.message, "wp_wc_orders", "wp_2_wc_orders")
    with round_trip(workspace, blank, merges((2, 3)), {"orders": {"table": "wp_2_wc_orders"}}, value="keep"):
        for site in ("wp_", "wp_2_"):
            assert blank.column(f"SELECT customer_id FROM {site}wc_orders WHERE id = 10") == [2]


def test_a_second_installation_is_no_site_of_the_first(workspace, blank):
    install(install(blank), "wp_2_")
    with pytest.raises(RehearsalError) as refused:
        workspace.connect("shop", blank.location)
    assert names(refused.value.message, "wp_users", "wp_2_users")
    assert tomllib.loads(refused.value.next_step.detail) == {"customers": {"table": "wp_users"}}
    before = blank.dump()
    with round_trip(workspace, blank, merges((2, 3)), {"customers": {"table": "wp_users"}}, value="keep"):
        assert not [name for name, rows in blank.dump().items() if "_2_" in name and rows != before[name]]


def test_two_installations_can_both_be_connected(workspace, blank):
    install(install(blank), "old_")
    for prefix in ("wp_", "old_"):
        workspace.connect(prefix, blank.location, mapping={"customers": {"table": f"{prefix}users"}})
        plan = decide(workspace, workspace.propose(prefix, merges((2, 3))), value="keep")
        assert plan.status == "ready" and all(table.table.startswith(prefix) for table in plan.tables)


def test_a_shop_of_no_known_platform_beside_it_is_a_question_too(workspace, blank):
    with pytest.raises(RehearsalError) as refused:
        workspace.connect("shop", install(blank).run(PLAIN).location)
    assert names(refused.value.message, "wp_users", "customers", "orders")
    assert (
        workspace.connect("shop", blank.location, mapping={"customers": {"table": "customers"}}).profile
        is None
    )


def test_a_profile_of_ones_own_can_extend_it(workspace, blank):
    install(blank).run("INSERT INTO wp_usermeta VALUES (900, 2, 'points', '5'), (901, 3, 'points', '7')")
    own = {"profile": {"extends": "woocommerce"}, "fields": {"{prefix}usermeta[points]": "sum"}}
    workspace.connect("shop", blank.location, profile=own)
    apply(workspace, decide(workspace, workspace.propose("shop", merges((2, 3))), value="keep"))
    assert meta(blank, 2)["points"] == "12"


def test_a_source_without_a_profile_stays_so_until_a_person_gives_it_one(workspace, blank):
    mapping = {
        "customers": {"table": "wp_users"},
        "orders": {"table": "wp_wc_orders", "customer": "customer_id"},
    }
    workspace.connect("shop", install(blank).location, mapping=mapping, profile="none")
    before = blank.dump()
    plan = workspace.propose("shop", merges((2, 3)))
    assert "reference" in kinds(plan)
    assert workspace.connect("shop", blank.location).profile is None
    plan = decide(workspace, plan, reference="ignore", value="keep", identity="same")
    apply(workspace, plan)
    assert ("profile.available", "woocommerce") in [
        (f.subject, f.value) for f in workspace.inspect("shop").facts
    ]
    assert workspace.configure("shop", profile="auto", forget_answers=True).profile == "woocommerce"
    apply(workspace, decide(workspace, workspace.undo(plan.id), later_reference="accept"))
    # The undo now knows the kept user's cached totals for what they are, and deletes them.
    caches = ("2, '_money_spent'", "2, 'wc_order_count_wp'")
    before["wp_usermeta"] = [row for row in before["wp_usermeta"] if not any(key in row for key in caches)]
    assert blank.dump() == before
