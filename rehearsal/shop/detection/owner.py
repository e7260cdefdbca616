"""Detects the customers' key, the column that says whose an order is, and what an order came to."""

from decimal import Decimal

from rehearsal import cells
from rehearsal.shop import spelling, vocabulary
from rehearsal.shop.detection.choice import holds_people, linking, owner_between, owner_column, undetected
from rehearsal.shop.detection.findings import BY_NAME, Findings
from rehearsal.shop.mapping import Customers, Orders, ReferenceRule, ShopMapping
from rehearsal.shop.sampling import keys
from rehearsal.shop.schema import Column, Reference, Table
from rehearsal.wording import listed


def detect(findings: Findings) -> None:
    """Find the customers' key, and the orders' owner, total and currency."""
    customers, orders, said = findings.customers, findings.orders, findings.mapping
    key = said.customers.key or findings.earlier.customers.key or _key(customers)
    findings.add("customers", "key", key, "declared", "It is the table's key.")
    owner = said.orders.customer or findings.earlier.orders.customer
    owner = owner or owner_column(said, customers, orders, findings.samples)
    owner = owner or owner_between(findings.schema, customers, orders, findings.samples)
    if owner is None:
        raise undetected(
            f"No column of {orders.name} is known to refer to {customers.name}.",
            ShopMapping(customers=said.customers, orders=Orders(table=orders.name, customer="customer_id")),
        )
    if owner not in orders.position:
        _follow_from_elsewhere(findings, owner)
    elif owner in linking(said, customers, orders):
        findings.add("orders", "customer", owner, "declared", "It refers to the customers.")
    else:
        findings.add("orders", "customer", owner, "guessed", BY_NAME)
        _measure_owner(
            findings, ReferenceRule(table=orders.name, column=(owner,), target=_held(customers, key, owner))
        )
    total = max(
        orders.columns, key=lambda column: (vocabulary.total_rank(column), _sampled_sum(findings, column))
    )
    findings.add("orders", "total", total.name if vocabulary.total_rank(total) else "", "guessed", BY_NAME)
    # Money may be a field of two parts, as `price_number` and `price_currency` are.
    amount = vocabulary.words(said.orders.total or total.name)
    stems = (amount, amount.rpartition(" ")[0])
    of_total = [name for stem in stems for name in orders.names if vocabulary.is_currency_of(name, stem)]
    currency = next(iter([*filter(vocabulary.is_currency, orders.names), *of_total]), "")
    findings.add("orders", "currency", currency, "guessed", BY_NAME)


def _follow_from_elsewhere(findings: Findings, owner: str) -> None:
    """Make an owner that is kept in another table a reference, unless a foreign key or an entry does."""
    findings.add(
        "orders", "customer", owner, "declared", "Its table refers to the orders and to the customers."
    )
    said, customers = findings.said, findings.customers
    if found := spelling.attribute(findings.orders, owner):
        rule = next((rule for rule in said.attributes if rule.table == found[0]), None)
        if not rule or not rule.key or not rule.value:
            return
        link = ReferenceRule(table=rule.table, column=(rule.value,), where={rule.key: found[1]})
    else:
        table, column = spelling.qualified(findings.schema, findings.orders, owner)
        if column in linking(said, customers, table):
            return
        link = ReferenceRule(table=table.name, column=(column,))
    findings.add_reference(link, "given", "The mapping says so.")


def _sampled_sum(findings: Findings, column: Column) -> Decimal:
    return cells.number(cells.add(findings.samples.values(findings.orders, column.name))) or Decimal(0)


def _measure_owner(findings: Findings, rule: ReferenceRule) -> None:
    """Judge an owner column with no foreign key by its values. A name alone never says whose an order is."""
    customers, orders, said = findings.customers, findings.orders, findings.said
    target = rule.target or (findings.mapping.customers.key or "",)
    # A guest's order often has 0 for its customer.
    held = [
        value
        for value in dict.fromkeys(findings.samples.values(orders, rule.column[0]))
        if cells.truthy(value)
    ]
    found = findings.samples.lookup(Reference.own(customers.name, target), [(value,) for value in held])
    matched = sum(map(bool, found))
    if 2 * matched < len(held):
        raise undetected(
            f"{orders.name}.{rule.column[0]} has no foreign key, and most of its values are no customer's "
            f"{target[0]}. Say as `target` which column of the customers it holds.",
            ShopMapping(
                customers=Customers(table=customers.name),
                orders=Orders(table=orders.name, customer=rule.column[0]),
                references=(rule.saying(target=target),),
            ),
            "ambiguous_schema",
        )
    if said.customers.table and said.orders.customer:
        findings.add_reference(rule, "given", "The mapping says so.")
        return
    fitting = findings.keys.rivals(customers, keys.distinct(held), matched / max(len(held), 1))
    rivals = [table for table in fitting if table is not orders and _could_own_orders(findings, table)]
    if rivals:
        rivals.sort(key=lambda table: not holds_people(table, findings.samples))
        why = f"Its values are also keys of {listed((table.name for table in rivals), 3)}."
        findings.add_reference(rule.saying(action="ask", note=why), "measured", why)
    elif held:
        findings.add_reference(rule, "measured", "Its values are customers' keys, and no other table's.")
    else:
        findings.add_reference(rule, "guessed", "Its name suggests it, and no order has a customer yet.")


def _could_own_orders(findings: Findings, table: Table) -> bool:
    """Whether a table holds people, or else does not hang off a customer or an order as an address or a line does."""
    above = (findings.customers, findings.orders)
    stems = {vocabulary.id_stem(name) for name in table.names if name not in table.primary_key}
    named = any(vocabulary.noun(parent.name) in stems for parent in above)
    named = named or vocabulary.is_named_after(table.name, findings.customers.name)
    declared = any(key.parent == parent.name for key in table.foreign_keys for parent in above)
    return holds_people(table, findings.samples) or not (named or declared)


def _held(customers: Table, key: str, owner: str) -> tuple[str] | None:
    """The customers' column that an order names them by, if its name says that it is not the key."""
    said = vocabulary.words(owner)
    alike = [name for name in customers.names if vocabulary.words(name) == said]
    alike += [name for name in customers.names if said.endswith(f" {vocabulary.words(name)}")]
    return (alike[0],) if alike and alike[0] != key else None


def _key(customers: Table) -> str:
    key = customers.key
    if len(key) > 1:
        noun = vocabulary.noun(customers.name)
        key = tuple(
            name for name in key if vocabulary.spells(name, f"(id)?({noun}|cust)?(id|no|num|number|code)?")
        )
    if len(key) != 1:
        raise undetected(
            f"The table {customers.name} has no primary key or unique column that tells customers apart.",
            ShopMapping(customers=Customers(table=customers.name, key=customers.names[0])),
        )
    return key[0]
