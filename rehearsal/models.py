"""What the workspace returns. Every model is frozen, serialises to JSON, and has its secrets masked."""

from collections.abc import Sequence
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    WrapValidator,
    model_serializer,
)

Key = int | str
"""A customer's key. A binary key is its hexadecimal text."""

Value = int | float | str | None
"""A cell, ready to show. It is the user's text: escape it for wherever it goes."""

Scope = Literal["database", "touched"]
Basis = Literal["declared", "measured", "guessed", "profile", "given", "saved"]
ProfileChoice = Literal["auto", "none", "named", "file"]
Tier = Literal["likely", "review"]
Status = Literal[
    "ready", "needs_review", "blocked", "empty", "superseded", "stale",
    "applying", "applied", "undone", "uncertain", "discarded",
]  # fmt: skip

T = TypeVar("T")

# Validating a lazy sequence would read it.
_LAZY = WrapValidator(lambda value, validate: tuple(validate(value)) if type(value) is list else value)


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Page(Model, Generic[T]):
    """Part of a list of `total` items."""

    items: tuple[T, ...]
    total: int
    offset: int


class Source(Model):
    name: str
    location: str
    """A resolved path, or a URL without its password."""
    dialect: str
    scope: Scope
    rules: tuple[str, ...]
    allow_inert: bool
    sample: bool
    mapping: dict[str, Any]
    """The mapping in force: what was given, what was detected, and the saved answers."""
    mapping_toml: str
    connected_at: str
    approvals: int = 1
    """How many different people must approve each plan."""
    fewer_approvals_asked: dict[str, int] = {}
    """Who has asked for a lower number, and for which."""
    allow_effects: bool = False
    profile: str | None = None
    """The name of the profile in force: a shipped one's, or that of a person's file without its ending."""
    profile_title: str | None = None
    """Its title, with those of its variants that apply."""
    profile_choice: ProfileChoice = "none"
    """Whether it is recognised from the schema, turned off, chosen by name or given as a file."""
    profile_unused: tuple[str, ...] = ()
    """Its entries that were left out, because the database lacks a table or a column that they name."""


class TriggerInfo(Model):
    name: str
    table: str
    events: tuple[str, ...]
    definition: str
    """Its own, followed by that of each function that it calls."""
    basis: Basis
    """`guessed` if what it does was read from its text, and `given` if the mapping says so."""


class TriggerGroup(Model):
    """Triggers that do the same."""

    does: str
    """What each does, in words such as "sets updated_at in the row being written"."""
    fires: bool
    """Whether a merge or its undo could fire them, with the references that are followed now."""
    triggers: tuple[TriggerInfo, ...]


class Effects(Model):
    """What `allow_effects` accepts."""

    digest: str
    groups: tuple[TriggerGroup, ...]
    generated: tuple[str, ...]
    """The generated columns of the customers and the orders."""


class Revenue(Model):
    currency: str | None
    amount: str
    """An exact decimal, in the unit of the total column."""


class Totals(Model):
    customers: int
    orders: int
    revenue: tuple[Revenue, ...]
    """Empty when the orders have no total."""
    column: str | None
    """The total column, whose name may tell its unit."""
    whole_shop: bool = True
    """False when only the merged customers and their orders were counted, as on a server."""


class TableInfo(Model):
    name: str
    columns: tuple[str, ...]
    secret: tuple[str, ...]


class Fact(Model):
    """One entry of the mapping in force, and how it is known."""

    subject: str
    """Where it stands in the mapping, such as `orders.total` or `columns.points`."""
    value: str
    basis: Basis
    why: str


class Inspection(Model):
    source: Source
    totals: Totals
    tables: tuple[TableInfo, ...]
    references: tuple[str, ...]
    """The columns that a merge follows to a customer."""
    suspects: tuple[str, ...]
    """Columns that look like references, and that a plan will ask about."""
    inert: tuple[str, ...]
    """The objects accepted through `allow_inert`."""
    facts: tuple[Fact, ...] = ()
    effects: Effects | None = None
    """What has been accepted through `allow_effects`."""


class Customer(Model):
    key: Key
    label: str
    values: dict[str, Value]
    orders: int


class Evidence(Model):
    """How one field compares across a group, with a value for each of its customers."""

    field: str
    values: tuple[Value, ...]
    verdict: Literal["same", "similar", "different", "missing"]


class Group(Model):
    """Customers that may be one person."""

    customers: tuple[Key, ...]
    tier: Tier
    score: float = 0.5
    """The estimated chance that they are one customer, from 0.01 to 0.99."""
    keep: Key
    why: str
    """Why `keep` is the suggested survivor."""
    evidence: Annotated[Sequence[Evidence], _LAZY, PlainSerializer(tuple, tuple[Evidence, ...])]
    """Read from the source when it is first used."""


class FoundClaim(Model):
    """Guest orders that have a customer's email."""

    customer: Key
    label: str
    orders: tuple[Key, ...]
    evidence: tuple[Evidence, ...]
    """The email, name and address. Their values are the customer's, and then each order's."""
    doubtful: tuple[Key, ...]
    """Those of the orders that a plan would ask a person about."""
    doubts: tuple[str, ...]
    """Why it would."""


class Side(Model):
    """One row of a comparison."""

    label: str
    values: dict[str, Value]


class Conflict(Model):
    id: str
    kind: str
    choices: tuple[str, ...]
    message: str
    merge: Key | None
    """The kept customer of its merge. A `reference` conflict can concern many merges, and has none."""
    customers: tuple[Key, ...]
    table: str
    columns: tuple[str, ...]
    """The columns at issue, to be marked in `sides`."""
    sides: tuple[Side, ...]
    effects: dict[str, str]
    """What each choice would do."""

    @property
    def in_bulk(self) -> bool:
        """Whether an answer to many conflicts may cover this one."""
        return self.kind != "access"

    def matches(self, kind: str | None = None, table: str | None = None, column: str | None = None) -> bool:
        """Tables and columns match in any letter case, and None matches all."""
        return (
            kind in (None, self.kind)
            and (table is None or table.casefold() == self.table.casefold())
            and (column is None or column.casefold() in map(str.casefold, self.columns))
        )


class Candidate(Model):
    """A group, with its customers and what the rules would say about merging them."""

    group: Group
    customers: tuple[Customer, ...]
    conflicts: tuple[Conflict, ...]
    forbidden: tuple[str, ...]


class Decision(Model):
    conflict: str
    kind: str
    """The conflict's kind, `drop` for a merge taken out of the plan, or `field` for a value picked on a card."""
    choice: str
    customers: tuple[Key, ...]
    by: str
    reason: str
    face: str
    terminal: bool
    evidence: str
    """A hash of what the person saw. The decision lapses when that changes."""
    excludes: tuple[Key, ...]
    """The customers that it takes out of their merge."""


class Finding(Model):
    message: str
    merge: Key | None = None
    """The kept customer of the merge at fault."""


class Check(Model):
    name: str
    passed: bool
    summary: str
    evidence: tuple[Finding, ...] = ()
    omitted: int = 0
    """How many more findings there were."""
    merges: tuple[Key, ...] = ()
    """Every merge at fault, by its kept customer."""


class Taken(Model):
    """A field that the kept customer takes from another because the proposal says so."""

    merge: Key
    column: str
    donor: Key
    before: Value
    after: Value


class Discarded(Model):
    """A value that no row holds after the merge."""

    merge: Key
    table: str
    row: str
    column: str
    value: Value
    instead: Value


class MergeInfo(Model):
    keep: Key
    remove: tuple[Key, ...]
    label: str
    reassign: bool
    reason: str | None
    orders_moved: int
    open_conflicts: int
    blocked: bool
    undone: bool


class ClaimInfo(Model):
    """The guest orders that a plan gives to one customer."""

    customer: Key
    label: str
    orders: tuple[Key, ...]
    reason: str | None
    with_merge: bool
    """Whether the plan also merges others into the customer. The two are then dropped and undone together."""
    open_conflicts: int
    blocked: bool
    undone: bool


class RowChange(Model):
    table: str
    action: Literal["update", "delete", "insert"]
    row: str
    """Names the row, such as `id=20`."""
    before: dict[str, Value] | None
    after: dict[str, Value] | None
    changed: tuple[str, ...]
    stamped: tuple[str, ...]
    """Columns that the server will set itself, so that their value here is not binding."""
    merges: tuple[Key, ...]
    note: str


class TableChanges(Model):
    table: str
    updated: int
    deleted: int
    inserted: int


class Replaced(Model):
    """A value of a kept customer that changes."""

    merge: Key
    label: str
    column: str
    before: Value
    after: Value


class Member(Model):
    key: Key
    label: str
    left_out: bool


class Option(Model):
    """What a field could end with."""

    id: str
    values: dict[str, Value]
    customers: tuple[Key, ...] = ()
    """The members who have it."""
    label: str = ""
    """What it is, if it is no member's value, such as their sum."""


class CardField(Model):
    """One column of a merge's customers, or several that travel together."""

    id: str
    columns: tuple[str, ...]
    identifies: bool
    """Whether it is a name, a contact, a birth date or an address."""
    held: dict[str, dict[str, Value]]
    """Each member's values, as far as the plan knows them, by their key as text."""
    options: tuple[Option, ...]
    pickable: bool = True
    open: bool = False
    """Whether it waits for a person."""
    selected: str | None
    """The option that is suggested while it is open, and otherwise the plan's. None if there is neither."""
    policy: str | None = None
    """The mapping's policy, if that settles it."""
    warnings: tuple[str, ...]


class Card(Model):
    """All that a person needs in order to decide one merge."""

    merge: Key | None
    """The kept customer. None on the card of the conflicts that belong to no merge."""
    label: str
    members: tuple[Member, ...] = ()
    fields: tuple[CardField, ...] = ()
    """Empty if the plan does not hold the members' rows, as in an undo."""
    doubts: tuple[Conflict, ...] = ()
    """The open `identity` conflicts. Accepting the card answers them with `same`."""
    questions: tuple[Conflict, ...] = ()
    """The other open conflicts that no field stands for."""
    faults: tuple[str, ...] = ()
    """Why it blocks the plan."""
    notes: tuple[str, ...] = ()
    tables: tuple[TableChanges, ...] = ()
    evidence: str
    """A hash of what it shows."""


class CardChoices(Model):
    """A card as a person accepted it. What they do not pick or answer stays as it is."""

    merge: Key | None
    leave_out: tuple[Key, ...] = ()
    """Members who are someone else than the kept customer. That is remembered."""
    picks: dict[str, str] = {}
    """An option's id, by its field's."""
    answers: dict[str, str] = {}
    evidence: str | None = None
    """The card's, to have the choices refused if it has changed."""


class Preview(Model):
    """What some answers would change in a plan."""

    conflicts_settled: int
    conflicts_raised: int
    merges_changed: int
    unasked: int
    """How many of those the answers do not name. They change because an answer is saved to the mapping."""
    left_out: int
    """How many customers would no longer be in a merge."""
    values_changed: int
    values: tuple[Replaced, ...]
    """The first of them, with `before` as the plan has it now."""
    tables: tuple[TableChanges, ...]
    """The new counts of the tables whose counts change."""
    blocks: bool
    saves: str
    """What the mapping would gain, as TOML."""


class Approval(Model):
    by: str
    """A role if `authenticated`, and otherwise a name that anyone could have typed."""
    label: str | None
    """The name that was given with a role."""
    at: str
    authenticated: bool


class Receipt(Model):
    plan: str
    digest: str
    source: str
    by: str
    applied_at: str
    merges: int
    tables: tuple[TableChanges, ...]
    lock_seconds: float | None
    """How long the source was locked. Unknown after a recovery."""
    recovered: bool
    also_approved_by: tuple[str, ...] = ()
    """Those who approved it besides `by`, who applied it."""
    logged: dict[str, int] = {}
    """How many rows triggers added to each log. Unknown after a recovery."""
    afterwards: tuple[str, ...] = ()
    """What the shop's owner should now do, according to its profile. Rehearsal runs none of it."""
    claims: int = 0


class PlanSummary(Model):
    id: str
    digest: str
    status: Status
    kind: Literal["merge", "undo"]
    source: str
    summary: str
    """What it does, in a sentence without customer text."""
    merges: int
    open_conflicts: int
    created_at: str
    proposed_by: str
    face: str
    parent: str | None
    """The plan that this one revises."""
    successor: str | None
    reverses: str | None
    """For an undo, the plan that it undoes."""


class Plan(PlanSummary):
    """The lists that grow with a plan are paged: see `Workspace.merges`, `changes` and `discarded`."""

    scope: Scope
    rules: tuple[str, ...]
    checks: tuple[Check, ...]
    conflicts: tuple[Conflict, ...]
    """The open ones."""
    decisions: tuple[Decision, ...]
    takes: tuple[Taken, ...]
    notes: tuple[Finding, ...]
    """What a reviewer should know, such as a login that stops working."""
    tables: tuple[TableChanges, ...]
    before: Totals
    after: Totals
    reasons: tuple[str, ...]
    """What changed, when `stale`; the rows that differ, when `uncertain`."""
    receipt: Receipt | None
    undos: tuple[str, ...]
    """The applied plans that undid some or all of this one."""
    erased: bool
    approvals: tuple[Approval, ...] = ()
    """Where one approval is enough, applying a plan adds none here: see its `receipt`."""
    approvals_needed: int = 1
    """How many its database needs now."""
    names_authenticated: bool = False
    """Whether those who approve it are roles on a shared ledger, and not just names that were typed."""
    claims: int = 0
    """How many customers it gives guest orders to: see `Workspace.claims`."""


class Recovery(Model):
    plan: str
    source: str
    status: Status
    message: str
    rows: tuple[str, ...] = ()


class Pair(Model):
    """Two customers marked as different people, under the keys that they have now."""

    customers: tuple[Key, Key]
    marked: tuple[Key, Key]
    """Their keys when they were marked."""
    by: str
    reason: str
    at: str


class Erasure(Model):
    """What an erasure removed, or in a dry run would remove."""

    plans_deleted: int
    plans_redacted: int
    reasons_erased: int
    pairs_forgotten: int
    merges_lost: int = 0
    """Applied merges that can no longer be undone."""
    searches_deleted: int = 0
    drafts_deleted: int = 0
    """Choices about them that were made in the review app, and not submitted."""
    customers: tuple[Key, ...] = ()
    """The key as it is stored, and then those merged with it."""
    names: tuple[str, ...] = ()
    """Their names, in a dry run only."""
    deleted: tuple[str, ...] = ()
    redacted: tuple[str, ...] = ()
    """The ids of those plans."""


class Event(Model):
    """One link of the audit trail."""

    model_config = ConfigDict(extra="ignore")

    format: int
    seq: int
    at: str
    event: str
    by: str | None
    account: str
    face: str
    terminal: bool
    source: str | None
    plan: str | None
    digest: str | None
    customers: list[int | str]
    details: dict[str, Any]
    reason_hash: str | None
    previous: str
    hash: str
    reason: str | None
    role: str | None = None
    """On a shared ledger, the authenticated role. `by` repeats it, and `label` is the name that was given."""
    label: str | None = None

    @model_serializer(mode="wrap")
    def _as_sealed(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Leave out the fields that a local event lacks, so that its hash can be checked from its JSON."""
        fields: dict[str, Any] = serialize(self)
        if self.role is None:
            fields.pop("role", None)
            fields.pop("label", None)
        return fields


class Verdict(Model):
    """What `verify_audit` found. Keep `head` elsewhere to detect a rewrite of the whole chain."""

    events: int
    head: str
    problems: tuple[str, ...]
