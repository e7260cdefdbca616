"""Filling in whatever a mapping leaves out, from the foreign keys and the names."""

from contextlib import suppress

from rehearsal import cells
from rehearsal.errors import NextStep, RehearsalError, listed
from rehearsal.shop import spelling, vocabulary
from rehearsal.shop.mapping import Customers, Orders, Policy, ReferenceRule, ShopMapping
from rehearsal.shop.schema import Reference, Schema, Table, named
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Session


def complete(given: ShopMapping, schema: Schema, saved: ShopMapping | None = None) -> ShopMapping:
    """The mapping in force. Completing that again adds only what new columns need."""
    customers, orders = _tables(given, schema)
    mapping = spelling.respell(given, schema, customers, orders)
    if saved is not None:
        mapping = mapping.overlaid_with(spelling.respell(saved, schema, customers, orders))
    key = mapping.customers.key or _key(customers)
    owner = mapping.orders.customer or _owner(mapping, customers, orders)
    if owner is None:
        raise _undetected(
            f"No column of {orders.name} is known to refer to {customers.name}.",
            ShopMapping(
                customers=mapping.customers, orders=Orders(table=orders.name, customer="customer_id")
            ),
        )
    links = mapping.references
    if owner not in _linking(mapping, customers, orders):
        links += (ReferenceRule(table=orders.name, column=(owner,), target=_held(customers, key, owner)),)
    about_customers = _customers(mapping.customers, customers, key)
    grouped = {name for group in about_customers.together for name in group}
    noise: dict[str, Policy] = {
        column.name: "keep"
        for column in customers.columns
        if vocabulary.is_bookkeeping(column) and column.name not in (key, *grouped)
    }
    return ShopMapping(
        customers=about_customers,
        orders=_orders(mapping.orders, orders, owner),
        fields={**noise, **mapping.fields},
        references=links,
    )


def confirm_owner(shop: Shop, session: Session, given: ShopMapping) -> None:
    """With no foreign key, only the rows can show that orders hold the column that was guessed."""
    owner = shop.owner
    if owner.declared or any(named([owner.table], link.table) for link in given.references):
        return
    # A guest's order often has 0 for its customer.
    values = [
        value for value in session.reads.sample_values(shop.orders, owner.columns) if cells.truthy(value[0])
    ]
    matched = sum(map(bool, session.reads.lookup(Reference.own(owner.parent, owner.targets), values)))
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


def with_defaults(shop: Shop, session: Session) -> ShopMapping:
    """The mapping, with each default flag that no customer has twice made `exclusive`."""
    links = []
    for reference in shop.referring(shop.customers.name):
        table, link = shop.table(reference.table), shop.link(reference)
        # A partial or expression index says for itself which rows may carry the flag.
        judged = not all(unique.plain for unique in table.uniques)
        if table in (shop.customers, shop.orders) or judged or vocabulary.has(reference.columns[-1], "by"):
            continue
        flags = [column.name for column in table.columns if vocabulary.is_default_flag(column)]
        if link.exclusive is None and (
            sole := [f for f in flags if not session.reads.has_repeats(reference, f)]
        ):
            links.append(link.model_copy(update={"exclusive": tuple(sole)}))
    return shop.mapping.overlaid_with(ShopMapping(references=tuple(links)))


def still_fitting(
    saved: ShopMapping, overruling: ShopMapping, mapping: ShopMapping, schema: Schema
) -> ShopMapping:
    """The saved answers whose columns still exist, and on which `overruling` is silent."""
    customers, orders = _tables(mapping, schema)
    said = spelling.respell(overruling, schema, customers, orders)
    subjects = {link.subject: link for link in said.references}
    parts = [
        ShopMapping(fields={name: policy}) for name, policy in saved.fields.items() if name not in said.fields
    ]
    parts += [ShopMapping(customers=Customers(together=(group,))) for group in saved.customers.together]
    parts += [
        ShopMapping(references=(link,))
        for link in saved.references
        if link.subject not in subjects or (link.collision and not subjects[link.subject].collision)
    ]
    kept = ShopMapping()
    for part in parts:
        with suppress(RehearsalError):
            kept = kept.overlaid_with(spelling.respell(part, schema, customers, orders))
    return kept


def _tables(given: ShopMapping, schema: Schema) -> tuple[Table, Table]:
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


def _customers(given: Customers, table: Table, key: str) -> Customers:
    secret = [c.name for c in table.columns if c.name != key and vocabulary.is_secret(table.name, c)]
    secret = list(dict.fromkeys([*given.secret, *secret]))
    linked = {name for reference in table.foreign_keys for name in reference.columns}
    free = [column for column in table.columns if column.name not in (*secret, *linked)]
    detected = {
        "name": vocabulary.name_columns(free),
        "email": [column.name for column in free if vocabulary.is_email(column)],
        "phone": [column.name for column in free if vocabulary.is_phone(column)],
        "birth_date": [column.name for column in free if vocabulary.is_birth_date(column)],
        "address": [column.name for column in free if vocabulary.is_address(column)],
    }
    login = [
        name
        for name in table.names
        if name != key
        and (vocabulary.is_username(name) or (name in secret and vocabulary.is_credential(name)))
    ]
    return given.model_copy(
        update={
            **{role: tuple(found) for role, found in detected.items() if getattr(given, role) is None},
            "key": key,
            "secret": tuple(secret),
            "together": _joined([*given.together, tuple(login)]),
        }
    )


def _joined(groups: list[tuple[str, ...]]) -> tuple[tuple[str, ...], ...]:
    """Groups that share a column are one group."""
    joined: list[tuple[str, ...]] = []
    for group in groups:
        touching = [other for other in joined if set(other) & set(group)]
        joined = [other for other in joined if other not in touching]
        joined.append(tuple(dict.fromkeys(name for part in (*touching, group) for name in part)))
    return tuple(sorted(group for group in joined if len(group) > 1))


def _orders(given: Orders, table: Table, owner: str) -> Orders:
    total = max(table.columns, key=vocabulary.total_rank)
    currency = next(filter(vocabulary.is_currency, table.names), "")
    return Orders(
        table=table.name,
        customer=owner,
        total=(total.name if vocabulary.total_rank(total) else "") if given.total is None else given.total,
        currency=currency if given.currency is None else given.currency,
    )


def _undetected(cause: str, start: ShopMapping, code: str = "not_a_shop") -> RehearsalError:
    return RehearsalError(code, cause, NextStep("give_mapping", detail=start.toml()))
