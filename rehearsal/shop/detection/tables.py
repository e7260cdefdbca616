"""Detects which tables hold the customers and the orders, and the columns that tie them and add up."""

from rehearsal import cells
from rehearsal.errors import NextStep, RehearsalError, listed
from rehearsal.shop import spelling, vocabulary
from rehearsal.shop.detection.findings import BY_NAME, Findings
from rehearsal.shop.mapping import Customers, Orders, ReferenceRule, ShopMapping
from rehearsal.shop.schema import Reference, Schema, Table, named


def detect(findings: Findings) -> None:
    """Find the customers' key, and the orders' owner, total and currency."""
    customers, orders, said = findings.customers, findings.orders, findings.mapping
    key = said.customers.key or findings.earlier.customers.key or _key(customers)
    findings.add("customers", "key", key, "declared", "It is the table's key.")
    owner = said.orders.customer or findings.earlier.orders.customer or _owner(said, customers, orders)
    if owner is None:
        raise _undetected(
            f"No column of {orders.name} is known to refer to {customers.name}.",
            ShopMapping(customers=said.customers, orders=Orders(table=orders.name, customer="customer_id")),
        )
    if owner in _linking(said, customers, orders):
        findings.add("orders", "customer", owner, "declared", "It refers to the customers.")
    else:
        findings.add("orders", "customer", owner, "guessed", BY_NAME)
        rule = ReferenceRule(table=orders.name, column=(owner,), target=_held(customers, key, owner))
        findings.add_reference(rule, "measured", "Most of its values are customers' keys.")
        _confirm_owner(findings)
    total = max(orders.columns, key=vocabulary.total_rank)
    findings.add("orders", "total", total.name if vocabulary.total_rank(total) else "", "guessed", BY_NAME)
    currency = next(filter(vocabulary.is_currency, orders.names), "")
    findings.add("orders", "currency", currency, "guessed", BY_NAME)


def _confirm_owner(findings: Findings) -> None:
    """Refuse an owner column with no foreign key if most of its values are no customer's."""
    shop = findings.shop
    owner = shop.owner
    # A guest's order often has 0 for its customer.
    held = findings.samples.values(shop.orders, owner.columns[0])
    values: list[cells.Row] = [(value,) for value in dict.fromkeys(held) if cells.truthy(value)]
    matched = sum(map(bool, findings.samples.lookup(Reference.own(owner.parent, owner.targets), values)))
    if 2 * matched < len(values):
        start = ReferenceRule(table=owner.table, column=owner.columns, target=owner.targets)
        raise _undetected(
            f"{owner} has no foreign key, and most of its values are no customer's {owner.targets[0]}. Say as "
            "`target` which column of the customers it holds.",
            ShopMapping(
                customers=Customers(table=owner.parent), orders=shop.mapping.orders, references=(start,)
            ),
            "ambiguous_schema",
        )


def choose(given: ShopMapping, schema: Schema) -> tuple[Table, Table]:
    """The tables of the customers and of the orders."""

    def choices(name: str | None) -> list[Table]:
        return [spelling.table(schema, name)] if name else list(schema.tables.values())

    people, sales = choices(given.customers.table), choices(given.orders.table)
    if given.customers.table and given.orders.table:
        if people[0] is sales[0]:
            raise RehearsalError("invalid_mapping", "The customers and the orders must be two tables.")
        return people[0], sales[0]
    people = [table for table in people if given.customers.table or _person_like(table)]
    sales = [table for table in sales if given.orders.table or _sale_like(table)]
    ranked = sorted(
        (
            (_rank(given, customers, orders), customers.name, orders.name)
            for customers in people
            for orders in sales
            if customers is not orders and _owner(given, customers, orders)
        ),
        reverse=True,
    )
    if not ranked:
        people.sort(key=lambda table: (-vocabulary.customer_rank(table.name), not _reachable(table)))
        person = people[0].name if people else "customers"
        children = [t for t in schema.tables.values() if any(key.parent == person for key in t.foreign_keys)]
        sale = next(iter(sales or children), None)
        owner = sale and people and _owner(given, people[0], sale)
        start = ShopMapping(
            customers=Customers(table=person),
            orders=Orders(table=sale.name if sale else "orders", customer=owner or "customer_id"),
        )
        found = f"Its tables are {listed(schema.tables, 30)}." if schema.tables else "It has no tables."
        raise _undetected(f"Found no customers table with orders that refer to it. {found}", start)
    best = sorted(pair for rank, *pair in ranked if rank == ranked[0][0])
    if len(best) > 1:
        options = listed((f"{customers} with {orders}" for customers, orders in best), separator="; ")
        raise _undetected(
            f"It is ambiguous which tables hold the customers and their orders: {options}.",
            ShopMapping(customers=Customers(table=best[0][0]), orders=Orders(table=best[0][1])),
            "ambiguous_schema",
        )
    return schema.tables[best[0][0]], schema.tables[best[0][1]]


def _reachable(table: Table) -> bool:
    return any(vocabulary.is_email(column) or vocabulary.is_phone(column) for column in table.columns)


def _person_like(table: Table) -> bool:
    return vocabulary.customer_rank(table.name) > 0 or _reachable(table)


def _sale_like(table: Table) -> bool:
    return vocabulary.order_rank(table.name) > 0 or any(
        vocabulary.total_rank(column) >= 5 for column in table.columns
    )


def _rank(given: ShopMapping, customers: Table, orders: Table) -> tuple[int, ...]:
    owner = _owner(given, customers, orders) or ""
    # `customer_id` says that its table holds the customers, whatever that table is called.
    called = (
        _reachable(customers)
        and vocabulary.has(owner, "customer")
        and vocabulary.has(customers.name, "customer")
    )
    return (
        # `created_by` leads to the staff.
        not vocabulary.has(owner, "by"),
        max(vocabulary.customer_rank(customers.name), 2 * called) + vocabulary.order_rank(orders.name),
        bool(_linking(given, customers, orders)),
        sum(vocabulary.words(table.name) == vocabulary.noun(table.name) for table in (customers, orders)),
        _reachable(customers),
        vocabulary.order_rank(orders.name) > 0 and any(map(vocabulary.total_rank, orders.columns)),
    )


def _held(customers: Table, key: str, owner: str) -> tuple[str] | None:
    """The customers' column that an order names them by, if its name says that it is not the key."""
    said = vocabulary.words(owner)
    alike = [name for name in customers.names if vocabulary.words(name) == said]
    alike += [name for name in customers.names if said.endswith(f" {vocabulary.words(name)}")]
    return (alike[0],) if alike and alike[0] != key else None


def _linking(mapping: ShopMapping, customers: Table, orders: Table) -> list[str]:
    """The columns of `orders` that a foreign key or the mapping ties to `customers`."""
    declared = [name for key in orders.foreign_keys if key.parent == customers.name for name in key.columns]
    return declared + [
        found
        for link in mapping.references
        if named([orders.name], link.table) and named([customers.name], link.parent or customers.name)
        for name in link.column
        if (found := named(orders.names, name))
    ]


def _owner(mapping: ShopMapping, customers: Table, orders: Table) -> str | None:
    """The column that says whose an order is."""
    if mapping.orders.customer:
        return named(orders.names, mapping.orders.customer)
    noun = f"{vocabulary.noun(customers.name)}|customer|cust"
    plain = [
        name for name in orders.names if vocabulary.spells(name, f"(id|fk)?({noun})(id|key|no|number|ref)?")
    ]
    if linking := _linking(mapping, customers, orders):
        return min(
            linking, key=lambda name: (name not in plain, vocabulary.has(name, "by|tenant|shop|store|site"))
        )
    taken = {name for key in orders.foreign_keys for name in key.columns}
    free = [name for name in plain if name not in taken]
    own = [
        name for name in free if vocabulary.noun(customers.name) in vocabulary.words(name).replace(" ", "")
    ]
    likely = vocabulary.customer_rank(customers.name) or (
        _reachable(customers) and vocabulary.has(customers.name, "customer")
    )
    return next(iter(own or (free if likely else [])), None)


def _key(customers: Table) -> str:
    key = customers.key
    if len(key) > 1:
        noun = vocabulary.noun(customers.name)
        key = tuple(
            name for name in key if vocabulary.spells(name, f"(id)?({noun}|cust)?(id|no|num|number|code)?")
        )
    if len(key) != 1:
        raise _undetected(
            f"The table {customers.name} has no primary key or unique column that tells customers apart.",
            ShopMapping(customers=Customers(table=customers.name, key=customers.names[0])),
        )
    return key[0]


def _undetected(cause: str, start: ShopMapping, code: str = "not_a_shop") -> RehearsalError:
    return RehearsalError(code, cause, NextStep("give_mapping", detail=start.toml()))
