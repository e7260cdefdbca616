import pytest

from rehearsal.shop import vocabulary
from rehearsal.shop.schema import Column

SECRET = """users.password_hash users.PasswordSalt users.one_time_password users.last_password_hash users.id_token
    users.refreshtoken users.two_factor_recovery_codes users.SecurityStamp users.contraseña users.credit_card
    users.mfa_seed authtoken_token.key api_keys.key sessions.id sessions.payload cards.number"""
PLAIN = """users.password_changed_at users.has_password users.reset_password_sent_at users.token_count users.token_id
    users.last_passwd_gen users.credit_card_balance users.postal_code users.passport_country settings.key"""


@pytest.mark.parametrize("place", SECRET.split() + PLAIN.split())
def test_a_secret_is_told_from_a_column_about_one(place):
    table, name = place.split(".")
    assert vocabulary.is_secret(table, Column(name, "TEXT", "text")) == (place in SECRET.split())


BALANCES = (
    "credit_cents LoyaltyPoints acct_bal reward_pts saldo guthaben gift_card_amount credit_card_balance"
)
OTHERS = "credit_limit credit_score wallet_id points_expire_at credit_card reward_tier"


@pytest.mark.parametrize("name", BALANCES.split() + OTHERS.split())
def test_a_balance_is_told_from_a_column_about_one(name):
    assert vocabulary.is_balance(name) == (name in BALANCES.split())


GRANTING = "user_roles auth_user_groups model_has_permissions authorities AspNetUserClaims administrators"


@pytest.mark.parametrize("table", [*GRANTING.split(), "group_messages", "warranty_claims", "admin_log"])
def test_a_table_that_gives_access_is_told_from_one_that_mentions_it(table):
    assert vocabulary.is_access_table(table) == (table in GRANTING.split())
