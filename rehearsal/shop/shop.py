"""A schema seen through its mapping."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from decimal import Decimal
from functools import partial

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.digests import digest
from rehearsal.masking import Masker, SecretKeys
from rehearsal.models import Value
from rehearsal.shop import places, spelling, vocabulary
from rehearsal.shop.attributes import Attributes
from rehearsal.shop.details import BIRTH_PARTS, OF_ROLE, PLACES, Kind
from rehearsal.shop.mapping import ROLES, Meaning, ReferenceRule, Role, ShopMapping, cannot_work
from rehearsal.shop.places import Place
from rehearsal.shop.schema import Reference, Schema, Table

BOOKKEEPING: tuple[Meaning, ...] = ("created", "bookkeeping", "last_login")
"""The meanings of columns that record a row's own history, and so differ between any two rows."""

CROWD = 10
"""An email or a phone that this many customers share ties nobody."""

_MAY_DESCRIBE = (None, "date", "setting", "level", "state")
_NUMERIC = ("integer", "decimal", "float", "any")


class Shop:
    """All that is believed about a shop. Every answer comes from the catalogue or the mapping."""

    optional: frozenset[str] = frozenset()
    """The customers' columns that are rows of another table, which one may lack. Only a `WideShop` has any."""

    def __init__(self, schema: Schema, mapping: ShopMapping, crowds: Collection[str] = ()) -> None:
        """`mapping` is complete. It and `crowds` come from `detection.detect`."""
        self._crowds = frozenset(crowds)
        self.schema = schema
        self.mapping = mapping
        self.customers = schema.tables[mapping.customers.table or ""]
        self.orders = schema.tables[mapping.orders.table or ""]
        self.key = mapping.customers.key or ""
        self.by_key = Reference.own(self.customers.name, (self.key,))
        self.declared = tuple(dict.fromkeys(key for t in schema.tables.values() for key in t.foreign_keys))
        self.links = {self._reference(link): link for link in mapping.references}
        references = dict.fromkeys([*self.declared, *self.links])
        active = [reference for reference in references if self._is_active(reference)]
        self.followed = tuple(reference for reference in active if not reference.embedding)
        self.embedded = tuple(reference for reference in active if reference.embedding)
        """The references inside cells that a merge follows."""
        self.guarded = tuple(dict.fromkeys([*self.declared, *self.followed]))
        """A foreign key has to hold even where the mapping ignores it."""
        self._referring: dict[str, list[Reference]] = defaultdict(list)
        for reference in self.followed:
            self._referring[reference.parent].append(reference)
        self.attributes = Attributes(mapping, self.customers)
        self.order_filter: places.Where = tuple(mapping.orders.where.items())
        self.owner_place = self.place(self.orders, mapping.orders.customer or "")
        self.holders = self.owner_place.table
        """The table whose rows say whose an order is: the orders, or one that refers to them."""
        self.owner = self._owner()
        """From a row of `holders` to the customer whose order it is."""
        self.total, self.currency = (
            self.place(self.orders, name) if name else None
            for name in (mapping.orders.total, mapping.orders.currency)
        )
        self.secrets = self._secrets()
        self.places: dict[Role, list[Place]] = {
            role: [
                found
                for name in mapping.customers.columns(role)
                if not self.is_secret(found := self.place(self.customers, name))
            ]
            for role in ROLES
        }
        """Where the customers' details are."""
        self.roles: dict[Role, list[tuple[Table, str]]] = {
            role: [(place.table, place.column) for place in self.places[role] if not place.where]
            for role in ROLES
        }
        """Those of the places that are columns."""

    def _is_active(self, reference: Reference) -> bool:
        """Whether a merge follows a reference. One in doubt is not, except the orders', which no plan can leave."""
        action = self.link(reference).action
        owns = reference.table == self.orders.name and self.mapping.orders.customer in reference.columns
        return action != "ignore" and (action != "ask" or (owns and reference.parent == self.customers.name))

    def on(self, schema: Schema) -> "Shop":
        """The same beliefs, about another view of the same schema."""
        return Shop(schema, self.mapping, self._crowds)

    def table(self, name: str) -> Table:
        return self.schema.tables[name]

    def referring(self, parent: str) -> list[Reference]:
        """The references that a merge follows to this table."""
        return self._referring.get(parent, [])

    def _owner(self) -> Reference:
        place = self.owner_place
        if place.is_own or all(len(route) == 1 and not route[0].up for route in place.routes):
            for reference in self.referring(self.customers.name):
                keyed = {(name, str(value)) for name, value in reference.where}.issuperset(place.where)
                if reference.table == place.table.name and place.column in reference.columns and keyed:
                    return reference
        name = f"{self.orders.name}.{place.name}" if place.is_own else place.name
        raise cannot_work(f"{name} must be followed to the customers")

    def is_order(self, row: Row) -> bool:
        """Whether a row of the orders' table is an order."""
        return self.orders.meets(row, self.order_filter)

    @property
    def has_plain_orders(self) -> bool:
        """Whether every row of the orders' table is an order, and holds its own total."""
        return not self.order_filter and all(place.is_own for place in (self.total, self.currency) if place)

    def holds_orders(self, table: Table) -> bool:
        """Whether a table's rows are orders, or say whose those are. No merge drops such a row."""
        return table is self.orders or table is self.holders

    def place(self, start: Table, name: str) -> Place:
        """What a mapping means by a name, seen from the customers or from the orders."""
        where: places.Where = ()
        if found := spelling.attribute(start, name):
            table, rule = spelling.table(self.schema, found[0]), self.attributes.rules.get(found[0])
            if rule is None or not rule.key or not rule.value:
                raise cannot_work(
                    f"{name} needs an entry of [[attributes]] for {table.name}, with `key` and `value`"
                )
            column, where = rule.value, ((rule.key, found[1]),)
        else:
            table, column = spelling.qualified(self.schema, start, name)
            if table is start:
                return Place(name, table, column)
        ways = places.routes(self.followed, start.name, table.name)
        if where:
            ways = [way for way in ways if not way[-1].up and column not in way[-1].reference.columns]
        ways = [way for way in ways if not any(self.is_actor(hop.reference) for hop in way)] or ways
        if not ways:
            raise cannot_work(
                f"{name} is in no table that refers to {start.name}, or that {start.name} refers to"
            )
        last = ways[0][-1]
        single = bool(where) or (len(ways) == 1 and (last.up or places.is_one_to_one(table, last.reference)))
        return Place(name, table, column, tuple(ways), where, single)

    def is_secret(self, place: Place) -> bool:
        """Whether a place's values must never be shown."""
        if place.where and self.attributes.is_secret(place.table.name, place.key):
            return True
        return place.column in self.secrets.get(place.table.name, ())

    def attribute_references(self) -> list[Reference]:
        """The references from the tables of `[[attributes]]` to the customers whose values their rows hold."""
        found: dict[str, Reference] = {}
        for reference in self.referring(self.customers.name):
            rule = self.attributes.rules.get(reference.table)
            if not rule or rule.value in reference.columns or rule.key in dict(reference.where):
                continue
            if not self.is_actor(reference) and not self.holds_orders(self.table(reference.table)):
                found.setdefault(reference.table, reference)
        return list(found.values())

    def carriers(self, table: str, column: str) -> list[tuple[str, str, tuple[tuple[str, Cell], ...]]]:
        """Every table and column that holds this column's values, itself first, and under what condition."""
        found: list[tuple[str, str, tuple[tuple[str, Cell], ...]]] = [(table, column, ())]
        for parent, target, _ in found:
            found += {
                place: None
                for reference in self.referring(parent)
                for name, held in zip(reference.columns, reference.targets, strict=True)
                if held == target and (place := (reference.table, name, reference.where)) not in found
            }
        return found

    def link(self, reference: Reference) -> ReferenceRule:
        """The mapping's entry for a reference, or one that only names it."""
        return self.links.get(reference) or ReferenceRule(table=reference.table, column=reference.columns)

    def copies(self, reference: Reference) -> list[tuple[str, str]]:
        """The columns that repeat one of the row referred to, each with that one."""
        rule = self.links.get(reference)
        return list(rule.copies.items()) if rule and rule.copies else []

    def copied_columns(self, table: str) -> set[str]:
        """A table's columns that repeat a column of a row that they refer to."""
        return {
            name for reference in self.links if reference.table == table for name, _ in self.copies(reference)
        }

    def own_columns(self, role: Role) -> list[str]:
        return [name for table, name in self.roles[role] if table is self.customers]

    def linking_columns(self, table: str) -> set[str]:
        """A table's columns that refer to other rows."""
        references = (*self.guarded, *self.embedded)
        return {name for reference in references if reference.table == table for name in reference.columns}

    def meaning(self, table: Table, column: str) -> Meaning | None:
        """What a column holds, if that is known."""
        found = self.mapping.columns.get(spelling.place(self.customers, table, column))
        if found is None and table is self.customers and column == self.mapping.customers.deleted:
            return "closed"
        return None if found == "plain" else found

    def columns_meaning(self, table: Table, *meanings: Meaning) -> list[str]:
        """The columns of a table that have one of these meanings."""
        return [name for name in table.names if self.meaning(table, name) in meanings]

    def detail(self, table: Table, column: str) -> Kind | None:
        """What a column says about who a customer is: OTHER if that is unknown, and None if it says nothing.

        Only a column that has the role in the mapping is the customers' email, phone, birth date or address.
        """
        named = vocabulary.detail(column)
        for role, columns in self.roles.items():
            if (table, column) in columns:
                return _within(role, named)
        if table is self.customers and column in (self.mapping.customers.tenant or ()):
            return Kind.TENANT
        if column in self.secrets.get(table.name, ()):
            return Kind.ID if named is Kind.ID else None
        stored = table.column(column).kind
        if stored in ("boolean", "binary") or self.meaning(table, column) not in _MAY_DESCRIBE:
            return None
        if table is not self.customers:
            listed = vocabulary.is_contact_table(table.name) and table is not self.orders and stored != "time"
            return named if listed and named in (Kind.EMAIL, Kind.PHONE, *PLACES) else None
        if named in (Kind.EMAIL, Kind.PHONE, Kind.BIRTH, *BIRTH_PARTS, *PLACES):
            return None
        return None if column == self.key or (named is Kind.OTHER and stored == "float") else named

    @staticmethod
    def detail_at(role: Role, place: Place) -> Kind:
        """Which part of a role a place holds, such as the family name."""
        return _within(role, vocabulary.detail(place.key))

    def numeric_columns(self, table: Table) -> list[str]:
        """The columns that can hold a number which neither names nor refers to anything."""
        naming = {*self.linking_columns(table.name), *self.secrets.get(table.name, ()), *table.server_set}
        naming.update(table.primary_key)
        naming.update(unique.columns[0] for unique in table.uniques if len(unique.columns) == 1)
        naming.update(name for columns in self.roles.values() for owner, name in columns if owner is table)
        return [
            column.name
            for column in table.columns
            if column.name not in naming
            and (column.kind in _NUMERIC or self.meaning(table, column.name) == "amount")
        ]

    def quantities(self, table: Table) -> list[str]:
        """The numeric columns that may count or measure something, because nothing else is known of them."""
        unknown = (None, "amount", "level")
        return [name for name in self.numeric_columns(table) if self.meaning(table, name) in unknown]

    def number(self, table: Table, column: str, value: Cell) -> Decimal | None:
        """A value as a number. Digits in a column of no type are text, unless it is known to hold amounts."""
        untyped_text = isinstance(value, str) and table.column(column).kind == "any"
        return None if untyped_text and self.meaning(table, column) != "amount" else cells.number(value)

    def surrogate(self, table: Table) -> tuple[str, ...]:
        """The key's column, if it only names the row."""
        key = table.primary_key
        plain = len(key) == 1 and key[0] not in self.linking_columns(table.name)
        return key if plain and self.meaning(table, key[0]) == "row_id" else ()

    def is_actor(self, reference: Reference) -> bool:
        """Whether a reference says who acted on a row, and not whose row it is."""
        return self.meaning(self.table(reference.table), reference.columns[-1]) == "actor"

    def gives_access(self, reference: Reference) -> bool:
        """Whether a row that refers in this way is a role, a permission or a credential of what it refers to."""
        rule = self.link(reference)
        of_the_shop = reference.table in (self.customers.name, self.orders.name, self.holders.name)
        return not of_the_shop and bool(rule.access or rule.credential or rule.action == "revoke")

    def holds_credentials(self, table: str) -> bool:
        """Whether a table's rows let someone in, as a login, a session or a token does."""
        rules = (rule for reference, rule in self.links.items() if reference.table == table)
        return any(rule.credential or rule.action == "revoke" for rule in rules)

    def pair_links(self, table: Table) -> list[Reference]:
        """The two references of a table whose rows only tie one customer to another."""
        pair = [r for r in self.referring(self.customers.name) if r.table == table.name]
        if len(pair) != 2 or table is self.customers or self.holds_orders(table):
            return []
        said = [self.link(reference).pair for reference in pair]
        return pair if True in said and False not in said else []

    def closing_columns(self) -> list[str]:
        """The customers' columns that can say that an account is closed or deleted."""
        closing = self.columns_meaning(self.customers, "closed", "open", "status")
        deleted = self.mapping.customers.deleted
        return [*closing, deleted] if deleted and deleted not in closing else closing

    def closes(self, column: str, value: Cell) -> bool:
        """Whether this value, in one of the `closing_columns`, says that the account is closed or deleted."""
        if cells.blank(value):
            return False
        # Nobody has been deleted on the last day of time, though a ban can run until then.
        if column == self.mapping.customers.deleted and str(value).startswith("9999-12-31"):
            return False
        meaning = self.meaning(self.customers, column)
        if meaning == "status":
            return vocabulary.is_closed_status(str(value))
        return cells.truthy(value) != (meaning == "open")

    def is_closed(self, customer: Row) -> bool:
        """Whether a customer is closed or deleted."""
        position = self.customers.position
        return any(self.closes(name, customer[position[name]]) for name in self.closing_columns())

    def is_deleted(self, customer: Row) -> bool:
        """Whether a customer is soft-deleted."""
        if column := self.mapping.customers.deleted:
            return self.closes(column, customer[self.customers.position[column]])
        return False

    def is_crowded(self, contact: str) -> bool:
        """Whether a crowd of customers shares this normalised email or phone."""
        return bool(self._crowds) and contact_hash(contact) in self._crowds

    @staticmethod
    def is_title(value: Cell) -> bool:
        """Whether a role or a rank, such as "admin", looks like that of staff. It only ever raises a question."""
        return vocabulary.is_title(str(value))

    def masker(self, table: Table) -> Masker:
        rule, keys = self.attributes.rules.get(table.name), None
        if rule and rule.key and rule.value:
            keys = SecretKeys(rule.key, rule.value, partial(self.attributes.is_secret, table.name))
        elif named := vocabulary.attribute_columns(table.names):
            # A question shows rows of a table before it is known to be the customers'.
            keys = SecretKeys(*named, partial(self.attributes.is_secret, table.name))
        return Masker(table.names, table.key, self.secrets.get(table.name, ()), keys)

    def shown(self, table: Table, row: Row, columns: Iterable[str] | None = None) -> dict[str, Value]:
        """The row, or these columns of it, masked and ready to show."""
        return self.masker(table).shown(row, columns)

    def describe(self, table: Table, row: Row) -> str:
        """Text that names a row in a message: `orders id=20`."""
        return f"{table.name} {self.masker(table).label(row)}"

    def key_of(self, customer: Row) -> int | str:
        return cells.as_key(customer[self.customers.position[self.key]])

    def label(self, customer: Row) -> str:
        """What to call a customer: their name, or failing that their email."""
        for role in ("name", "email"):
            parts = [customer[self.customers.position[name]] for name in self.own_columns(role)]
            if text := " ".join(str(cells.show(part)) for part in parts if not cells.blank(part)):
                return text[:120]
        return ""

    def _reference(self, link: ReferenceRule) -> Reference:
        where: tuple[tuple[str, Cell], ...] = tuple(sorted(link.where.items()))
        if link.embedding:
            _check_embedded(link)
        for key in self.table(link.table).foreign_keys:
            agrees = link.parent in (None, key.parent) and link.target in (None, key.targets)
            if (
                link.column
                and set(link.column) <= set(key.columns)
                and agrees
                and not where
                and not link.embedding
            ):
                return key
        parent = self.table(link.parent) if link.parent else self.customers
        targets = link.target or ((self.key,) if parent is self.customers else parent.key)
        if len(targets) != len(link.column) or not targets:
            raise cannot_work(f"the reference from {link.table} needs one `target` for each `column`")
        reference = Reference(link.table, link.column, parent.name, targets, where, False, link.embedding)
        if reference.is_own:
            raise cannot_work(f"{reference} cannot refer to itself")
        return reference

    def _secrets(self) -> dict[str, frozenset[str]]:
        found = set()
        for name in self.mapping.customers.secret:
            if not spelling.attribute(self.customers, name):
                table, column = spelling.qualified(self.schema, self.customers, name)
                found.add((table.name, column))
        # A column that refers to a secret holds that secret.
        found.update(
            (reference.table, column)
            for reference in self.guarded
            for column, target in (
                *zip(reference.columns, reference.targets, strict=True),
                *self.copies(reference),
            )
            if (reference.parent, target) in found
        )
        return {table: frozenset(c for t, c in found if t == table) for table, _ in found}


def _within(role: Role, named: Kind | None) -> Kind:
    return named if named and named in OF_ROLE[role] else OF_ROLE[role][0]


def contact_hash(contact: str) -> str:
    """A hash of a normalised email or phone that is too short to name anyone. A collision only raises a question."""
    return digest(contact)[:7]


def _check_embedded(link: ReferenceRule) -> None:
    first, *others = link.embeddings
    if others or len(link.column) != 1 or link.action in ("revoke", "delete") or link.copies:
        raise cannot_work(
            f"a key inside a cell of {link.table} takes one `column`, one of `path`, `delimiter` and `pattern`, "
            "and cannot be revoked, deleted or have `copies`"
        )
    if first.fault:
        raise cannot_work(first.fault)
