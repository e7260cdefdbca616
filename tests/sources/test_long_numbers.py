from decimal import Decimal

import pytest

from support.shops import merges, round_trip


@pytest.mark.parametrize(("digits", "scale"), [(36, 2), (64, 0), (34, 30)])
def test_sums_keep_every_digit(workspace, shop, digits, scale):
    def number(digit):
        return f"{digit * digits}.{digit * scale}".rstrip(".")

    # SQLite holds such a number exactly only as text.
    kind = "TEXT" if shop.dialect == "sqlite" else f"DECIMAL(65, {scale})"
    shop.run(f"""
        ALTER TABLE customers ADD balance {kind}; ALTER TABLE orders ADD amount {kind};
        UPDATE customers SET balance = '{number("3")}'; UPDATE orders SET amount = '{number("1")}'""")
    mapping = {"orders": {"total": "amount"}, "fields": {"balance": "sum"}}
    with round_trip(workspace, shop, merges((1, 2)), mapping) as plan:
        (balance,) = shop.column("SELECT balance FROM customers WHERE id = 1")
        assert Decimal(balance) == Decimal(number("6"))
        orders = "6" if plan.after.whole_shop else "3"
        assert Decimal(plan.after.revenue[0].amount) == Decimal(number(orders))
