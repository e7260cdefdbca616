"""Each shipped profile, on the few tables and columns that show what is particular to its platform."""

import pytest

from support import shops
from support.shops import apply, decide, evidence, kinds, merges, round_trip, undo

ANNA = "'Anna', 'Kowalski', 'anna@example.com'"


@pytest.fixture
def blank(tmp_path):
    return shops.Shop("sqlite", tmp_path / "shop.sqlite")


def profile(workspace):
    return workspace.sources()[0].profile


def claimed(workspace):
    """Apply the one claim that is offered, which must need no answer."""
    [claim] = workspace.guest_orders("shop").items
    proposal = {"claims": [{"customer": claim.customer, "orders": list(claim.orders)}]}
    apply(workspace, workspace.propose("shop", proposal))


PRESTASHOP = f"""
CREATE TABLE x_customer (id_customer INTEGER PRIMARY KEY, firstname, lastname, email, passwd, secure_key,
    is_guest INTEGER, id_default_group INTEGER, id_shop INTEGER, id_shop_group INTEGER);
INSERT INTO x_customer VALUES (1, {ANNA}, 'hash 1', 'key 1', 0, 3, 1, 1), (2, {ANNA}, 'hash 2', 'key 2', 1, 2, 1, 1),
    (3, {ANNA}, 'hash 3', 'key 3', 1, 2, 2, 1);
CREATE TABLE x_orders (id_order INTEGER PRIMARY KEY, id_customer INTEGER, id_shop_group INTEGER, secure_key);
INSERT INTO x_orders VALUES (10, 1, 1, 'key 1'), (20, 2, 1, 'key 2');
CREATE TABLE x_shop (id_shop INTEGER PRIMARY KEY);
CREATE TABLE x_cart_rule (id_cart_rule INTEGER PRIMARY KEY, id_customer INTEGER);
CREATE TABLE x_customer_group (id_customer INTEGER, id_group INTEGER, PRIMARY KEY (id_customer, id_group));
INSERT INTO x_customer_group VALUES (1, 3), (2, 2);
CREATE TABLE x_configuration (name, value);
INSERT INTO x_configuration VALUES ('PS_GUEST_GROUP', '2');
CREATE TABLE x_shop_group (id_shop_group INTEGER PRIMARY KEY, share_customer INTEGER, deleted INTEGER);
INSERT INTO x_shop_group VALUES (1, 0, 0);
"""


def test_prestashop_merges_a_guest_into_an_account_with_no_question(workspace, blank):
    with round_trip(workspace, blank.run(PRESTASHOP), merges((1, 2))):
        assert profile(workspace) == "prestashop"
        assert blank.rows("SELECT id_customer, secure_key FROM x_orders") == [(1, "key 1")] * 2
        assert blank.rows("SELECT * FROM x_customer_group") == [(1, 3)]


def test_prestashop_asks_before_an_account_joins_a_group_with_its_own_prices(workspace, blank):
    blank.run(f"{PRESTASHOP} INSERT INTO x_customer_group VALUES (2, 9)")
    with round_trip(workspace, blank, merges((1, 2)), access="grant"):
        assert blank.rows("SELECT * FROM x_customer_group") == [(1, 3), (1, 9)]


def test_prestashop_merges_across_shops_only_if_they_share_customers(workspace, blank):
    workspace.connect("shop", blank.run(PRESTASHOP).location)
    assert "id_shop" in evidence(workspace.propose("shop", merges((1, 3))))
    blank.run("UPDATE x_shop_group SET share_customer = 1")
    assert workspace.propose("shop", merges((1, 3))).status == "ready"


OPENCART = f"""
CREATE TABLE oc_customer (customer_id INTEGER PRIMARY KEY, firstname, lastname, email, safe INTEGER, store_id INTEGER);
INSERT INTO oc_customer VALUES (1, {ANNA}, 0, 0), (2, {ANNA}, 0, 1);
CREATE TABLE oc_order (order_id INTEGER PRIMARY KEY, customer_id INTEGER, affiliate_id INTEGER,
    store_id INTEGER, firstname, lastname, email);
INSERT INTO oc_order VALUES (10, 2, 0, 1, {ANNA}), (11, 0, 2, 1, {ANNA});
CREATE TABLE oc_customer_transaction (customer_transaction_id INTEGER PRIMARY KEY, customer_id INTEGER, amount INTEGER);
INSERT INTO oc_customer_transaction VALUES (1, 1, 5), (2, 2, 5);
CREATE TABLE oc_customer_online (ip TEXT PRIMARY KEY, customer_id INTEGER);
CREATE TABLE oc_api_ip (api_ip_id INTEGER PRIMARY KEY, ip TEXT);
INSERT INTO oc_customer_online VALUES ('192.0.2.1', 2); INSERT INTO oc_api_ip VALUES (7, '192.0.2.1');
CREATE TABLE oc_setting (setting_id INTEGER PRIMARY KEY);
"""


@pytest.mark.parametrize(
    ("affiliates", "credited"),
    [
        ("oc_customer_affiliate (customer_id INTEGER PRIMARY KEY)", 1),
        ("oc_affiliate (affiliate_id INTEGER PRIMARY KEY)", 2),
    ],
)
def test_opencart_follows_an_orders_affiliate_where_that_is_a_customer(
    workspace, blank, affiliates, credited
):
    with round_trip(workspace, blank.run(f"{OPENCART} CREATE TABLE {affiliates}"), merges((1, 2))):
        assert profile(workspace) == "opencart"
        assert blank.column("SELECT affiliate_id FROM oc_order WHERE order_id = 11") == [credited]
        assert blank.rows("SELECT customer_id, amount FROM oc_customer_transaction") == [(1, 5)] * 2


def test_opencart_claims_an_order_of_any_store(workspace, blank):
    workspace.connect("shop", blank.run(OPENCART).location)
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    claimed(workspace)
    assert blank.column("SELECT order_id FROM oc_order WHERE customer_id = 1") == [10, 11]


MAGENTO = f"""
CREATE TABLE eav_attribute (attribute_id INTEGER PRIMARY KEY);
CREATE TABLE store (store_id INTEGER PRIMARY KEY, website_id INTEGER);
INSERT INTO store VALUES (1, 1), (2, 1);
CREATE TABLE customer_entity (entity_id INTEGER PRIMARY KEY, firstname, lastname, email, website_id INTEGER,
    group_id INTEGER);
INSERT INTO customer_entity VALUES (1, {ANNA}, 1, 4), (2, {ANNA}, 1, 4);
CREATE TABLE sales_order (entity_id INTEGER PRIMARY KEY, increment_id, customer_id INTEGER REFERENCES customer_entity,
    store_id INTEGER REFERENCES store, customer_is_guest INTEGER, customer_group_id INTEGER, customer_firstname,
    customer_lastname, customer_email);
INSERT INTO sales_order VALUES (10, 'A', 2, 1, 0, 4, {ANNA}), (11, 'B', NULL, 2, 1, 0, {ANNA});
CREATE TABLE sales_order_grid (entity_id INTEGER PRIMARY KEY, customer_id INTEGER);
INSERT INTO sales_order_grid VALUES (10, 2), (11, NULL);
CREATE TABLE customer_grid_flat (entity_id INTEGER PRIMARY KEY);
INSERT INTO customer_grid_flat VALUES (1), (2);
CREATE TABLE quote (entity_id INTEGER PRIMARY KEY, customer_id INTEGER, store_id INTEGER, is_active INTEGER);
INSERT INTO quote VALUES (1, 1, 1, 1), (2, 2, 1, 1), (3, 2, 2, 1);
CREATE TABLE salesrule_customer (rule_customer_id INTEGER PRIMARY KEY, rule_id INTEGER, times_used INTEGER,
    customer_id INTEGER REFERENCES customer_entity);
INSERT INTO salesrule_customer VALUES (1, 7, 1, 1), (2, 7, 1, 2);
CREATE TABLE jwt_auth_revoked (user_type_id INTEGER, user_id INTEGER, PRIMARY KEY (user_type_id, user_id));
INSERT INTO jwt_auth_revoked VALUES (2, 2), (3, 2);
CREATE TABLE catalog_product_index_price (entity_id INTEGER, website_id INTEGER);
INSERT INTO catalog_product_index_price VALUES (1, 1), (2, 1);
"""


def test_magento_leaves_one_cart_in_each_store_and_adds_up_a_rules_uses(workspace, blank):
    with round_trip(workspace, blank.run(MAGENTO), merges((1, 2))) as plan:
        assert profile(workspace) == "magento"
        assert blank.rows("SELECT * FROM quote") == [(1, 1, 1, 1), (2, 1, 1, 0), (3, 1, 2, 1)]
        assert blank.rows("SELECT customer_id, times_used FROM salesrule_customer") == [(1, 2)]
        assert blank.column("SELECT entity_id FROM customer_grid_flat") == [1]
        assert blank.rows("SELECT * FROM jwt_auth_revoked") == [(2, 2)]
        assert blank.column("SELECT entity_id FROM catalog_product_index_price") == [1, 2]
        assert "customer_grid" in " ".join(workspace.plan(plan.id).receipt.afterwards)


def test_magento_claims_an_order_in_its_grid_too(workspace, blank):
    workspace.connect("shop", blank.run(MAGENTO).location)
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    claimed(workspace)
    assert (
        blank.rows("SELECT customer_id, customer_is_guest, customer_group_id FROM sales_order")
        == [(1, 0, 4)] * 2
    )
    assert blank.column("SELECT customer_id FROM sales_order_grid") == [1, 1]


def test_magento_gives_no_order_to_another_websites_account_unasked(workspace, blank):
    blank.run(f"{MAGENTO} UPDATE store SET website_id = 2 WHERE store_id = 2")
    workspace.connect("shop", blank.location)
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    assert workspace.propose("shop", {"claims": [{"customer": 1, "orders": [11]}]}).status != "ready"


SYLIUS = f"""
CREATE TABLE sylius_customer (id INTEGER PRIMARY KEY, first_name, last_name, email, email_canonical);
INSERT INTO sylius_customer VALUES (1, {ANNA}, 'anna@example.com'), (2, {ANNA}, 'anna@example.com');
CREATE TABLE sylius_order (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES sylius_customer, checkout_state);
INSERT INTO sylius_order VALUES (10, 2, 'completed');
CREATE TABLE sylius_shop_user (id INTEGER PRIMARY KEY, customer_id INTEGER UNIQUE REFERENCES sylius_customer, password);
INSERT INTO sylius_shop_user VALUES (7, 2, 'hash');
"""


def test_sylius_asks_about_the_only_login_instead_of_revoking_it(workspace, blank):
    with round_trip(workspace, blank.run(SYLIUS), merges((1, 2)), access="grant"):
        assert profile(workspace) == "sylius"
        assert blank.column("SELECT customer_id FROM sylius_shop_user") == [1]


OSCAR = f"""
CREATE TABLE {{users}} (id INTEGER PRIMARY KEY, first_name, last_name, email);
INSERT INTO {{users}} VALUES (1, {ANNA}), (2, {ANNA});
CREATE TABLE order_order (id INTEGER PRIMARY KEY, user_id INTEGER REFERENCES {{users}}, guest_email);
INSERT INTO order_order VALUES (10, 2, '');
CREATE TABLE partner_stockrecord (id INTEGER PRIMARY KEY);
CREATE TABLE basket_basket (id INTEGER PRIMARY KEY, owner_id INTEGER REFERENCES {{users}}, status);
INSERT INTO basket_basket VALUES (1, 1, 'Open'), (2, 2, 'Open'), (3, 1, 'Saved'), (4, 2, 'Saved');
CREATE TABLE basket_line (id INTEGER PRIMARY KEY, basket_id INTEGER REFERENCES basket_basket);
INSERT INTO basket_line VALUES (1, 3), (2, 4);
"""


@pytest.mark.parametrize("users", ["auth_user", "people_person"])
def test_oscar_joins_the_saved_baskets_whatever_the_user_model(workspace, blank, users):
    with round_trip(workspace, blank.run(OSCAR.format(users=users)), merges((1, 2))):
        assert profile(workspace) == "oscar"
        assert blank.rows("SELECT * FROM basket_basket") == [(1, 1, "Open"), (2, 1, "Open"), (3, 1, "Saved")]
        assert blank.column("SELECT basket_id FROM basket_line") == [3, 3]


SPREE = f"""
CREATE TABLE spree_users (id INTEGER PRIMARY KEY, first_name, last_name, email);
INSERT INTO spree_users VALUES (1, {ANNA}), (2, {ANNA});
CREATE TABLE spree_orders (id INTEGER PRIMARY KEY, user_id INTEGER, created_by_id INTEGER, state, email);
INSERT INTO spree_orders VALUES (10, 2, 2, 'complete', 'anna@example.com');
CREATE TABLE spree_line_items (id INTEGER PRIMARY KEY);
CREATE TABLE spree_roles (id INTEGER PRIMARY KEY);
CREATE TABLE spree_credit_cards (id INTEGER PRIMARY KEY, user_id INTEGER, "default" BOOLEAN);
INSERT INTO spree_credit_cards VALUES (1, 1, 1), (2, 2, 1);
"""


def test_spree_leaves_the_staff_alone_where_they_have_their_own_table(workspace, blank):
    blank.run(
        f"""{SPREE} CREATE TABLE spree_admin_users (id INTEGER PRIMARY KEY); INSERT INTO spree_admin_users VALUES (2);
        CREATE TABLE spree_role_users (id INTEGER PRIMARY KEY, role_id INTEGER, user_id INTEGER, user_type);
        INSERT INTO spree_role_users VALUES (1, 1, 2, 'Spree::AdminUser')"""
    )
    with round_trip(workspace, blank, merges((1, 2))):
        assert profile(workspace) == "spree"
        assert blank.rows("SELECT user_id, created_by_id FROM spree_orders") == [(1, 2)]
        assert blank.column("SELECT user_id FROM spree_role_users") == [2]
        assert blank.rows("SELECT * FROM spree_credit_cards") == [(1, 1, 1), (2, 1, 0)]


def test_spree_asks_about_a_role_where_the_staff_are_users(workspace, blank):
    blank.run(
        f"""{SPREE} CREATE TABLE spree_role_users (id INTEGER PRIMARY KEY, role_id INTEGER, user_id INTEGER);
        INSERT INTO spree_role_users VALUES (1, 1, 2)"""
    )
    with round_trip(workspace, blank, merges((1, 2)), access="drop"):
        assert blank.rows("SELECT user_id, created_by_id FROM spree_orders") == [(1, 1)]
        assert blank.rows("SELECT * FROM spree_role_users") == []


def test_spree_merges_the_applications_own_users_where_its_table_is_unused(workspace, blank):
    blank.run(
        f"""{SPREE} DELETE FROM spree_users;
        CREATE TABLE users (id INTEGER PRIMARY KEY, first_name, last_name, email, bill_address_id, ship_address_id);
        INSERT INTO users VALUES (1, {ANNA}, NULL, NULL), (2, {ANNA}, 5, 6)"""
    )
    with round_trip(workspace, blank, merges((1, 2))):
        assert blank.rows("SELECT id, bill_address_id, ship_address_id FROM users") == [(1, 5, 6)]


def test_solidus_leaves_one_default_address_and_asks_about_a_role(workspace, blank):
    blank.run(
        f"""{SPREE} CREATE TABLE spree_order_mutexes (id INTEGER PRIMARY KEY);
        CREATE TABLE spree_user_addresses (id INTEGER PRIMARY KEY, user_id INTEGER, address_id INTEGER,
            "default" BOOLEAN, default_billing BOOLEAN, UNIQUE (user_id, address_id));
        INSERT INTO spree_user_addresses VALUES (1, 1, 7, 1, 0), (2, 2, 8, 1, 1);
        CREATE TABLE spree_roles_users (id INTEGER PRIMARY KEY, role_id INTEGER, user_id INTEGER);
        INSERT INTO spree_roles_users VALUES (1, 1, 2)"""
    )
    with round_trip(workspace, blank, merges((1, 2)), access="drop"):
        assert profile(workspace) == "solidus"
        assert blank.rows("SELECT * FROM spree_user_addresses") == [(1, 1, 7, 1, 0), (2, 1, 8, 0, 1)]


SUPABASE = """
CREATE SCHEMA auth;
CREATE TABLE auth.users (id INTEGER PRIMARY KEY, email TEXT UNIQUE, encrypted_password TEXT, recovery_token TEXT,
    raw_user_meta_data JSONB, raw_app_meta_data JSONB, deleted_at TIMESTAMPTZ);
INSERT INTO auth.users VALUES (1, 'anna@example.com', 'hash 1', '', '{}', '{}'),
    (2, 'Anna@example.com', 'hash 2', 'pending', '{}', '{"role": "admin"}');
CREATE TABLE auth.identities (id INTEGER PRIMARY KEY, user_id INTEGER REFERENCES auth.users, identity_data JSONB);
INSERT INTO auth.identities VALUES (1, 1), (2, 2);
CREATE TABLE auth.refresh_tokens (id INTEGER PRIMARY KEY, user_id TEXT);
INSERT INTO auth.refresh_tokens VALUES (1, '2');
CREATE TABLE profiles (id INTEGER PRIMARY KEY REFERENCES auth.users);
INSERT INTO profiles VALUES (1), (2);
CREATE TABLE orders (id INTEGER PRIMARY KEY, user_id INTEGER REFERENCES auth.users);
INSERT INTO orders VALUES (10, 2);
CREATE FUNCTION sign_up() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO profiles VALUES (NEW.id); RETURN NEW; END $$;
CREATE TRIGGER sign_up AFTER INSERT ON auth.users FOR EACH ROW EXECUTE FUNCTION sign_up();
"""


@pytest.mark.parametrize("empty", ["postgresql"], indirect=True)
def test_supabase_marks_a_user_who_then_has_no_way_in_and_is_not_offered_again(workspace, empty):
    users = "SELECT id, email, encrypted_password, recovery_token, deleted_at IS NOT NULL FROM auth.users"
    before = empty.run(SUPABASE).rows(users)
    assert workspace.connect("shop", empty.location, allow_effects=True).profile == "supabase"
    assert [group.customers for group in workspace.find("shop")] == [(1, 2)]
    plan = workspace.propose("shop", merges((1, 2)))
    assert kinds(plan) == ["access", "value"]
    apply(workspace, plan := decide(workspace, plan, access="drop", value="keep"))
    assert empty.rows(users) == [before[0], (2, None, None, "", True)]
    assert empty.column("SELECT user_id FROM auth.identities") == [1]
    assert empty.rows("SELECT * FROM auth.refresh_tokens") == []
    assert empty.column("SELECT user_id FROM orders") == [1]
    assert not workspace.find("shop")
    undo(workspace, plan)
    assert empty.rows(users) == before


@pytest.mark.parametrize("empty", ["postgresql"], indirect=True)
def test_supabase_users_are_not_the_customers_of_an_application_with_its_own_list(workspace, empty):
    empty.run(f"{SUPABASE} DROP TABLE orders; {shops.PLAIN}")
    source = workspace.connect("shop", empty.location, allow_effects=True)
    assert (source.profile, source.mapping["customers"]["table"]) == (None, "customers")
