"""The mapping: which tables and columns play which part, and what to do with their values."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import BeforeValidator, StrictBool, StrictInt, StrictStr, ValidationError

from rehearsal.errors import RehearsalError, invalid
from rehearsal.models import Model
from rehearsal.shop.embedding import FORMS, Embedding

Policy = Literal["keep", "take", "fill", "sum", "min", "max", "join", "must_match", "ask"]
Role = Literal["name", "email", "phone", "birth_date", "address"]
ROLES: tuple[Role, ...] = ("name", "email", "phone", "birth_date", "address")

Meaning = Literal[
    # Numbers
    "amount", "level", "setting", "flag", "default", "row_id",
    # Dates, and a row's own history
    "date", "created", "bookkeeping", "last_login", "actor",
    # Logins and access
    "username", "password", "has_login", "guest", "staff", "role", "rank",
    # Whether an account is in use
    "closed", "open", "status", "state",
    # Other values
    "currency", "list", "cache", "plain",
]  # fmt: skip
"""What a column holds. docs/mapping.md says what each one does to a merge."""


def _one_or_more(value: object) -> object:
    return ((value,) if value else ()) if isinstance(value, str) else value


def _dotted(value: object) -> object:
    """TOML reads an unquoted `table.column = ...` as a table of its own. This gives the dotted name back."""
    if not isinstance(value, Mapping):
        return value
    flat = {}
    for name, inner in value.items():
        if isinstance(nested := _dotted(inner), dict):
            flat.update({f"{name}.{column}": meaning for column, meaning in nested.items()})
        else:
            flat[name] = inner
    return flat


Names = Annotated[tuple[StrictStr, ...], BeforeValidator(_one_or_more)]


class Customers(Model):
    """None leaves a part to detection, and an empty value says that there is none."""

    table: str | None = None
    key: str | None = None
    name: Names | None = None
    email: Names | None = None
    phone: Names | None = None
    birth_date: Names | None = None
    address: Names | None = None
    together: tuple[tuple[str, ...], ...] = ()
    secret: Names = ()
    not_secret: Names = ()
    tenant: Names | None = None
    deleted: str | None = None
    removal: Literal["delete", "mark"] | None = None
    mark: Literal["flag", "date", "seconds"] | None = None
    clear: Names = ()
    set: dict[str, StrictInt | StrictStr] = {}  # noqa: RUF012

    def columns(self, role: Role) -> tuple[str, ...]:
        """The columns that play a role. One elsewhere is written `table.column` or `table[key]`."""
        return getattr(self, role) or ()

    def shown_columns(self) -> list[str]:
        """The columns that play any role, and so are shown when a customer is."""
        return [name for role in ROLES for name in self.columns(role)]


class Orders(Model):
    table: str | None = None
    where: dict[str, StrictInt | StrictStr] = {}  # noqa: RUF012
    customer: str | None = None
    total: str | None = None
    currency: str | None = None


_Constant = StrictBool | StrictInt | StrictStr


class Guests(Model):
    """Where an order says who placed it, and what a claim writes besides its owner. None is left to detection."""

    email: Names | None = None
    name: Names | None = None
    address: Names | None = None
    tenant: Names | None = None
    also: Names | None = None
    set: Annotated[dict[str, _Constant] | None, BeforeValidator(_dotted)] = None
    copies: Annotated[dict[str, StrictStr], BeforeValidator(_dotted)] = {}  # noqa: RUF012
    unless: dict[str, StrictInt | StrictStr | tuple[StrictInt | StrictStr, ...]] = {}  # noqa: RUF012
    ask: StrictBool | None = None


class ReferenceRule(Model):
    """One entry of `[[references]]`."""

    table: str
    column: Names
    where: dict[str, StrictInt | StrictStr] = {}  # noqa: RUF012
    parent: str | None = None
    target: Names | None = None
    path: StrictStr | None = None
    delimiter: StrictStr | None = None
    pattern: StrictStr | None = None
    action: Literal["follow", "ignore", "revoke", "delete", "ask"] = "follow"
    collision: Literal["keep", "take", "sum", "ask"] | None = None
    exclusive: Names | None = None
    per: Names | None = None
    on: StrictInt | StrictStr | None = None
    off: StrictInt | StrictStr | None = None
    copies: dict[str, StrictStr] | None = None
    unique: Names | None = None
    access: StrictBool | None = None
    credential: StrictBool | None = None
    pair: StrictBool | None = None
    note: StrictStr | None = None

    @property
    def embeddings(self) -> list[Embedding]:
        """The ways in which the entry says that its cells hold keys. A valid one says at most one."""
        return [Embedding(form, getattr(self, form)) for form in FORMS if getattr(self, form) is not None]

    @property
    def embedding(self) -> Embedding | None:
        return next(iter(self.embeddings), None)

    @property
    def subject(self) -> tuple[object, ...]:
        """The cells, or the parts of cells, that the entry is about."""
        return self.table, self.column, tuple(sorted(self.where.items())), self.embedding

    def saying(self, **parts: object) -> "ReferenceRule":
        """An entry about the same reference that says only these things."""
        naming = self.model_dump(include={"table", "column", "where", "parent", "target", *FORMS})
        return ReferenceRule.model_validate(naming | parts)


class AttributeRule(Model):
    """One entry of `[[attributes]]`: a key/value table or, with no `key` and `value`, a one-to-one table."""

    table: str
    key: str | None = None
    value: str | None = None
    many: Names = ()


class TriggerRule(Model):
    """One entry of `[[triggers]]`. None leaves a part as it was read from the trigger's text."""

    table: str
    name: str
    sets: Names | None = None
    appends: Names | None = None


class ShopMapping(Model):
    customers: Customers = Customers()
    orders: Orders = Orders()
    guests: Guests = Guests()
    fields: dict[str, Policy] = {}  # noqa: RUF012
    columns: Annotated[dict[str, Meaning], BeforeValidator(_dotted)] = {}  # noqa: RUF012
    references: tuple[ReferenceRule, ...] = ()
    attributes: tuple[AttributeRule, ...] = ()
    triggers: tuple[TriggerRule, ...] = ()

    @classmethod
    def parse(cls, content: Mapping[str, Any]) -> "ShopMapping":
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            advice = (
                "A mapping has the sections [customers], [orders], [guests], [fields], [columns], "
                "[[references]], [[attributes]] and [[triggers]]."
            )
            raise invalid("invalid_mapping", "mapping", error, advice) from None

    def plain(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def toml(self) -> str:
        content = self.plain()
        lists = {name: content.pop(name, []) for name in ("references", "attributes", "triggers")}
        sections = [f"[{name}]\n{_entries(section)}" for name, section in content.items() if section]
        sections += [f"[[{name}]]\n{_entries(entry)}" for name, entries in lists.items() for entry in entries]
        return "\n".join(sections)

    def overlaid_with(self, other: "ShopMapping") -> "ShopMapping":
        """This mapping, with the groups, fields, columns and references of `other` laid over its own."""
        links = {(link.subject, link.parent): link for link in self.references}
        for link in other.references:
            about, changes = (link.subject, link.parent), link.model_dump(exclude_defaults=True)
            if about in links and links[about].action == "ask":
                changes |= {"action": link.action, "note": link.note}
            links[about] = links.get(about, link).model_copy(update=changes)
        groups = tuple(dict.fromkeys((*self.customers.together, *other.customers.together)))
        return self.model_copy(
            update={
                "customers": self.customers.model_copy(update={"together": groups}),
                "fields": {**self.fields, **other.fields},
                "columns": {**self.columns, **other.columns},
                "references": tuple(links.values()),
            }
        )

    def without(self, other: "ShopMapping") -> "ShopMapping":
        """This mapping, without its entries about the columns and references that `other` has entries about."""
        about = {(link.subject, link.parent) for link in other.references}
        return self.model_copy(
            update={
                "columns": {name: kind for name, kind in self.columns.items() if name not in other.columns},
                "references": tuple(one for one in self.references if (one.subject, one.parent) not in about),
            }
        )


def cannot_work(cause: str) -> RehearsalError:
    """The refusal of a mapping that is well formed."""
    return RehearsalError("invalid_mapping", f"The mapping cannot work: {cause}. Correct it and try again.")


def joined_groups(groups: Iterable[Sequence[str]]) -> tuple[tuple[str, ...], ...]:
    """The groups of `together`, with those that share a column made one."""
    joined: list[tuple[str, ...]] = []
    for group in groups:
        touching = [other for other in joined if set(other) & set(group)]
        joined = [other for other in joined if other not in touching]
        joined.append(tuple(dict.fromkeys(name for part in (*touching, group) for name in part)))
    return tuple(sorted(group for group in joined if len(group) > 1 or "*" in "".join(group)))


def _entries(section: dict[str, Any]) -> str:
    """One line an entry, as a person would write it."""
    return "".join(f"{_key(key)} = {_inline(value)}\n" for key, value in section.items())


def _inline(value: object) -> str:
    if isinstance(value, list):
        single = len(value) == 1 and isinstance(value[0], str)
        return _inline(value[0]) if single else _array(value)
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_inline(item)}" for key, item in value.items()) + " }"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")


def _array(items: list[Any]) -> str:
    return "[" + ", ".join(_array(item) if isinstance(item, list) else _inline(item) for item in items) + "]"


def _key(key: str) -> str:
    return tomli_w.dumps({key: 0}).removesuffix(" = 0\n")
