from rehearsal.rules import Rule


class BigSpenders(Rule):
    name = "big-spenders"

    def check(self, merge):
        for customer in merge.remove:
            if any(order["total"] > 1000 for order in customer.orders):
                yield self.review("has a large order", customer)
