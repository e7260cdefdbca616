"""A worked rule pack. Enable it with `rehearsal configure NAME --rules examples/shop_rules.py`."""

from rehearsal.rules import Rule


class NoStoredCards(Rule):
    """A stored card is consent to charge one account. It must not pass to another."""

    name = "no-stored-cards"

    def check(self, merge):
        for customer in merge.remove:
            if "cards" in customer.tables and customer.related("cards"):
                yield self.forbid("has a stored card", customer)


class LargeAccounts(Rule):
    """A person should look before a large account disappears into a smaller one."""

    name = "large-accounts"

    def __init__(self, cents=100_000):
        self.cents = cents
        # Plans rehearsed with another threshold go stale.
        self.version = cents

    def check(self, merge):
        for customer in merge.remove:
            if spent(customer) >= max(self.cents, spent(merge.keep)):
                yield self.review(f"has spent more than customer {merge.keep.key}, who is kept", customer)


def spent(customer):
    return sum(order["total_cents"] or 0 for order in customer.orders)
