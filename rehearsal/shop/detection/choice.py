"""Chooses which tables hold the customers and the orders."""

from itertools import chain
from os.path import commonprefix

from rehearsal.errors import NextStep, RehearsalError
from rehearsal.shop import spelling, vocabulary
from rehearsal.shop.mapping import Customers, Orders, ShopMapping
from rehearsal.shop.sampling import values
from rehearsal.shop.sampling.samples import Samples
from rehearsal.shop.schema import Schema, Table, named
from rehearsal.wording import listed


def choose(given: ShopMapping, schema: Schema, samples: Samples) -> tuple[Table, Table]:
    """The tables of the customers and of the orders. Refuses a database where that cannot be told."""
    tables = list(schema.tables.values())
    if given.customers.table:
        people = [spelling.table(schema, given.customers.table)]
    else:
        people = [t for t in tables if vocabulary.customer_rank(t.name) or holds_people(t, samples)]
    sales = (
        [spelling.table(schema, given.orders.table)]
        if given.orders.table
        else list(filter(_holds_sales, tables)) or _orders_after_a_prefix(tables)
    )
    if given.customers.table and given.orders.table:
        if people[0] is sales[0]:
            raise RehearsalError("invalid_mapping", "The customers and the orders must be two tables.")
        return people[0], sales[0]
    logins = [table for table in people if _has_logins(table, samples)]
    ranked = {}
    for customers in people:
        for orders in sales:
            owner = owner_column(given, customers, orders, samples)
            # `created_by` leads to the staff, unless a person says that these are the customers.
            if (
                customers is not orders
                and owner
                and (given.customers.table or not _is_staff(customers, owner, people))
            ):
                ranked[customers.name, orders.name] = _rank(given, customers, orders, owner, logins)
    if not ranked:
        ranked = {
            (customers.name, orders.name): _rank(given, customers, orders, owner, logins)
            for customers in people
            for orders in sales
            if not vocabulary.is_staff_table(customers.name)
            and (owner := owner_between(schema, customers, orders, samples))
        }
    if people and sales and not ranked:
        # A misspelt name may be why no orders were found, and is then the thing to report.
        pair = (
            max(people, key=lambda t: vocabulary.customer_rank(t.name)),
            max(sales, key=lambda t: vocabulary.order_rank(t.name)),
        )
        spelling.respell(given, schema, *pair)
    if not ranked:
        found = f"Its tables are {listed(schema.tables, 30)}." if schema.tables else "It has no tables."
        start = _start(given, schema, people, sales, logins)
        raise undetected(f"Found no customers table with orders that refer to it. {found}", start)
    best = sorted(pair for pair, rank in ranked.items() if rank == max(ranked.values()))
    if len(best) > 1 and not any(holds_people(schema.tables[customers], samples) for customers, _ in best):
        # A ledger's accounts are named as people's are, but nobody keeps an email for one.
        best = [pair for pair in best if _has_emails_below(schema, pair[0], samples)] or best
    if len({customers for customers, _ in best}) == 1:
        # A platform has a table of orders for each of its modules, and most shops use one.
        best = [pair for pair in best if samples.rows(schema.tables[pair[1]])] or best
        best.sort(key=lambda pair: -len(samples.rows(schema.tables[pair[1]])))
    if len(best) > 1:
        options = listed((f"{customers} with {orders}" for customers, orders in best), separator="; ")
        raise undetected(
            f"It is ambiguous which tables hold the customers and their orders: {options}.",
            ShopMapping(customers=Customers(table=best[0][0]), orders=Orders(table=best[0][1])),
            "ambiguous_schema",
        )
    return schema.tables[best[0][0]], schema.tables[best[0][1]]


def holds_people(table: Table, samples: Samples) -> bool:
    """Whether a table has an email or a phone, by a column's name or by its values."""
    if _reachable(table):
        return True
    return any(values.mostly(samples.values(table, name), values.is_email) for name in table.names)


def _has_emails_below(schema: Schema, name: str, samples: Samples) -> bool:
    """Whether the rows that belong to a table's rows, apart from their orders, hold any email."""
    return any(
        any(map(values.is_email, chain.from_iterable(samples.rows(table))))
        for table in schema.tables.values()
        if not _holds_sales(table)
        and any(key.parent == name and not vocabulary.is_actor(key.columns[-1]) for key in table.foreign_keys)
    )


def _reachable(table: Table) -> bool:
    return any(vocabulary.is_email(column) or vocabulary.is_phone(column) for column in table.columns)


def _has_logins(table: Table, samples: Samples) -> bool:
    named = any(vocabulary.is_password(name) or vocabulary.is_username(name) for name in table.names)
    hashed = (values.mostly(samples.values(table, name), values.is_password_hash) for name in table.names)
    return not vocabulary.is_derived_table(table.name) and (named or any(hashed))


def _holds_sales(table: Table) -> bool:
    if vocabulary.order_rank(table.name):
        return True
    other = vocabulary.customer_rank(table.name) == 2 or vocabulary.is_derived_table(table.name)
    return not other and any(vocabulary.total_rank(column) >= 5 for column in table.columns)


def _orders_after_a_prefix(tables: list[Table]) -> list[Table]:
    """The tables that are named for orders after letters that all names begin with, as `oxorder` is."""
    prefix = commonprefix([table.name for table in tables])  # noqa: RUF071 - names, not paths
    return [table for table in tables if vocabulary.order_rank(table.name.removeprefix(prefix))]


def _is_staff(customers: Table, owner: str, people: list[Table]) -> bool:
    """Whether orders name this table's people as those who handled them, while another table holds the buyers."""
    others = any(vocabulary.customer_rank(table.name) == 2 for table in people if table is not customers)
    return others and vocabulary.is_actor(owner)


def _hangs_off(table: Table, logins: list[Table]) -> bool:
    """Whether each of a table's rows names a row of a table of logins, as a lookup's or a log's does."""
    stems = {vocabulary.id_stem(name) for name in table.names if table.primary_key != (name,)}
    return any(vocabulary.noun(other.name) in stems for other in logins if other is not table)


def _rank(
    given: ShopMapping, customers: Table, orders: Table, owner: str, logins: list[Table]
) -> tuple[float, ...]:
    """How well two tables fit as the shop's. A higher rank is better."""
    tied = bool(linking(given, customers, orders))
    people: float = vocabulary.customer_rank(customers.name)
    # `customer_id` says that its table holds the customers, whatever else that table is called.
    called = vocabulary.has(owner, "customer") and vocabulary.has(customers.name, "customer")
    if called and _reachable(customers) and (tied or not _hangs_off(customers, logins)):
        people = 2
    if customers in logins and not tied:
        people += 0.5
    return (
        not vocabulary.is_actor(owner),
        not vocabulary.is_staff_table(customers.name),
        people + vocabulary.order_rank(orders.name) + tied,
        tied,
        sum(vocabulary.words(table.name) == vocabulary.noun(table.name) for table in (customers, orders)),
        _reachable(customers),
        vocabulary.order_rank(orders.name) > 0 and any(map(vocabulary.total_rank, orders.columns)),
        vocabulary.customer_rank(customers.name),
    )


def _start(
    given: ShopMapping, schema: Schema, people: list[Table], sales: list[Table], logins: list[Table]
) -> ShopMapping:
    """The mapping that a person can start from when no orders were found."""

    def likeness(table: Table) -> tuple[int, ...]:
        rank, staff = vocabulary.customer_rank(table.name), vocabulary.is_staff_table(table.name)
        return not staff, rank > 0 and table in logins, rank, _reachable(table), -len(table.name)

    person = max(people, key=likeness).name if people else "customers"
    orders = Orders(
        table=given.orders.table or (sales[0].name if len(sales) == 1 else "orders"), customer="customer_id"
    )
    children = [t for t in schema.tables.values() if any(key.parent == person for key in t.foreign_keys)]
    if not given.orders.table and not sales and (child := next(iter(children), None)):
        orders = Orders(table=child.name, customer=linking(given, schema.tables[person], child)[0])
    return ShopMapping(customers=Customers(table=person), orders=orders)


def linking(mapping: ShopMapping, customers: Table, orders: Table) -> list[str]:
    """The columns of `orders` that a foreign key or the mapping ties to `customers`."""
    declared = [name for key in orders.foreign_keys if key.parent == customers.name for name in key.columns]
    return declared + [
        found
        for link in mapping.references
        if not link.embedding
        and named([orders.name], link.table)
        and named([customers.name], link.parent or customers.name)
        for name in link.column
        if (found := named(orders.names, name))
    ]


def owner_column(mapping: ShopMapping, customers: Table, orders: Table, samples: Samples) -> str | None:
    """The column that says whose an order is."""
    if mapping.orders.customer:
        elsewhere = "." in mapping.orders.customer or spelling.attribute(orders, mapping.orders.customer)
        return named(orders.names, mapping.orders.customer) or (
            mapping.orders.customer if elsewhere else None
        )
    noun = "|".join([*vocabulary.singulars(vocabulary.noun(customers.name)), "customer", "cust"])
    plain = [
        name
        for name in orders.names
        if vocabulary.spells(name, f"(id|fk)?({noun})(id|key|no|nr|number|ref)?")
    ]
    if tied := linking(mapping, customers, orders):
        return min(
            tied, key=lambda name: (name not in plain, vocabulary.has(name, "by|tenant|shop|store|site"))
        )
    taken = {name for key in orders.foreign_keys for name in key.columns}
    free = [name for name in plain if name not in taken]
    own = [
        name for name in free if vocabulary.noun(customers.name) in vocabulary.words(name).replace(" ", "")
    ]
    called = _reachable(customers) and vocabulary.has(customers.name, "customer")
    likely = called or vocabulary.customer_rank(customers.name) or _has_logins(customers, samples)
    # `users.uid` lends its name to the columns that hold it.
    alike = [
        name
        for name in orders.names
        if (name,) == customers.primary_key
        and name not in (*orders.primary_key, *taken)
        and not vocabulary.is_bare_id(name)
    ]
    return next(iter(own or ([*free, *alike] if likely else [])), None)


def owner_between(schema: Schema, customers: Table, orders: Table, samples: Samples) -> str | None:
    """The column that says whose an order is, in the one table that ties each order to at most one customer."""
    found = []
    for table in schema.tables.values():
        to_orders = [key for key in table.foreign_keys if key.parent == orders.name]
        owners = [k.columns[-1] for k in table.foreign_keys if k.parent == customers.name]
        owners = [name for name in owners if not vocabulary.is_actor(name)]
        if table in (customers, orders) or len(to_orders) != 1 or len(owners) != 1:
            continue
        tied = list(map(table.getter(to_orders[0].columns), samples.rows(table)))
        # Reviews and returns tie only some orders to a customer.
        if (
            len(set(tied)) == len(tied)
            and 2 * len(tied) >= len(samples.rows(orders))
            and vocabulary.order_rank(orders.name)
        ):
            found.append(f"{table.name}.{owners[0]}")
    return found[0] if len(found) == 1 else None


def undetected(cause: str, start: ShopMapping, code: str = "not_a_shop") -> RehearsalError:
    """The refusal of a database that was not understood, with a mapping to start from."""
    return RehearsalError(code, cause, NextStep("give_mapping", detail=start.toml()))
