"""A plan's content, which is all that its digest covers, and the text in which it is stored.

The text names every field and leaves out those at their default, so an optional field can be added anywhere in it.
Any other change needs a new `FORMAT`, and an upgrade like `format1.upgrade`.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cache, cached_property
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, TypeAdapter

from rehearsal import digests
from rehearsal.cells import Row
from rehearsal.drafting import draft
from rehearsal.drafting.draft import Dangling, PlannedMerge, Rekey
from rehearsal.drafting.undo.applied import StoredTable
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.models import (
    Check,
    Conflict,
    Decision,
    Finding,
    Key,
    Revenue,
    Scope,
    Side,
    TableChanges,
    Taken,
    Totals,
)
from rehearsal.ops.changes import Change
from rehearsal.plans import format1
from rehearsal.proposal import Claim, Merge
from rehearsal.rules.conflicts import Question, answers
from rehearsal.runtime.bulk import paused_gc
from rehearsal.shop.detection import earlier_plans
from rehearsal.shop.mapping import ReferenceRule, ShopMapping
from rehearsal.shop.schema import Effect, Schema, Table
from rehearsal.shop.shop import Shop
from rehearsal.shop.triggers.review import with_effects
from rehearsal.sources import reader
from rehearsal.sources.reader import Watch

FORMAT = 2


@dataclass(frozen=True)
class Setup:
    """The source's settings in the ledger. A plan is stale while they differ from those it was rehearsed with."""

    identity: str
    mapping: dict[str, Any]
    scope: Scope
    rules: tuple[str, ...]
    """Each rule's name and version."""
    effects: str = ""
    """A hash of the approved effects, if a person has accepted any."""
    profile: str = ""
    """A hash of the profile, if one is in force."""

    @property
    def digest(self) -> str:
        parts = asdict(self)
        for name in ("effects", "profile"):
            # The ledger holds digests from before there was such a part.
            if not parts[name]:
                del parts[name]
        return digests.digest(parts)


class Hashes(NamedTuple):
    """The functions by which a plan recognises what it saw in the source."""

    table: Callable[[Table], str]
    lookups: Callable[[Sequence[Sequence[Row]]], list[str]]
    row_tags: Callable[[Table, Sequence[Row]], list[str]]


def table_hash(table: Table) -> str:
    """A short hash of a table's definition. It covers the parts named here, whatever else `Table` gains."""
    columns = [(c.name, c.type, c.nullable, c.collation, c.generated, c.stamped) for c in table.columns]
    uniques = [(unique.name, unique.columns, unique.plain) for unique in table.uniques]
    keys = [(key.columns, key.parent, key.targets) for key in table.foreign_keys]
    return digests.digest([table.name, columns, table.primary_key, uniques, keys])[:8]


_HASHES = {
    1: Hashes(format1.table_hash, format1.lookup_hashes, format1.row_tags),
    2: Hashes(table_hash, reader.lookup_hashes, draft.row_tags),
}


@dataclass(frozen=True)
class PlanBody:
    # What was asked for.
    kind: Literal["merge", "undo"]
    database: str
    reverses: str | None
    proposal: list[Merge]
    decisions: list[Decision]

    # What it relies on.
    setup: Setup
    mapping: ShopMapping
    hash_version: Literal[1, 2]
    """Which `Hashes` made the hashes and tags below. It stays 1 when erasure rewrites a plan of format 1."""
    schema: str
    definitions: dict[str, str]
    """A hash of each table's definition, to say which one changed."""
    fingerprints: dict[str, str]
    """A hash of each table's rows, in the `database` scope."""
    watches: list[Watch]
    detail_hashes: Annotated[dict[Key, str], BeforeValidator(dict)]
    """For each proposed customer, their `Person.detail_hashes`."""
    apart: list[tuple[Key, Key]]
    """The pairs marked different that the proposal puts in one merge."""

    # What it does.
    merges: list[PlannedMerge]
    writes: list[Change]
    """The row changes, as measured. An apply executes these and nothing else."""
    effects: list[Effect]
    stored_tables: dict[str, StoredTable]
    rekeyed: list[Rekey]
    dangling: list[Dangling]
    stayed: list[str]
    """Tags of the rows that became the kept customer's without moving, because it took the value they refer to."""

    # What a reviewer sees.
    questions: list[Question]
    reference_rules: dict[str, ReferenceRule]
    """The mapping entry that an answer would be saved in: by conflict, or for collisions by table."""
    checks: list[Check]
    notes: list[Finding]
    takes: list[Taken]
    tables: list[TableChanges]
    before: Totals
    after: Totals

    triggers: dict[str, str] = field(default_factory=dict)
    """Where effects are accepted, a hash of each trigger with all that it calls."""
    afterwards: tuple[str, ...] = ()
    """What the profile tells the shop's owner to do once it is applied."""
    claims: list[Claim] = field(default_factory=list)
    """Those that were asked for. What became of them is in `merges`."""

    @cached_property
    def conflicts(self) -> list[Conflict]:
        """The conflicts that no decision answers."""
        made = {decision.conflict: decision for decision in self.decisions}
        return [
            question.conflict
            for question in self.questions
            if question.conflict.id not in made or not answers(made[question.conflict.id], question)
        ]

    @property
    def customers(self) -> list[Key]:
        return [key for merge in self.merges for key in merge.customers]

    @property
    def merging(self) -> list[PlannedMerge]:
        """The merges that remove a customer, and so are more than a claim."""
        return [merge for merge in self.merges if merge.remove]

    @property
    def claiming(self) -> list[PlannedMerge]:
        """The merges that give their kept customer guest orders."""
        return [merge for merge in self.merges if merge.claimed]

    @property
    def hashes(self) -> Hashes:
        return _HASHES[self.hash_version]

    @cached_property
    def _by_customer(self) -> dict[str, PlannedMerge]:
        return {str(key): merge for merge in self.merges for key in merge.customers}

    def merge_of(self, customer: Key) -> PlannedMerge:
        if (found := self._by_customer.get(str(customer))) is None:
            raise RehearsalError(
                "unknown_customer",
                f"Customer {str(customer)[:80]!r} is in no merge or claim of this plan.",
                NextStep("review"),
            )
        return found

    def merges_in(self, conflict: Conflict) -> list[Key]:
        """The merges that a conflict concerns, each by its kept customer."""
        if conflict.merge is not None:
            return [conflict.merge]
        return list(dict.fromkeys(self.merge_of(key).keep for key in conflict.customers))

    def shop(self, schema: Schema) -> Shop:
        """The schema, seen through the mapping that the plan was rehearsed with."""
        if self.hash_version == 1:
            return Shop(schema, earlier_plans.with_secrets(self.mapping, schema))
        return Shop(with_effects(schema, self.effects) if self.setup.effects else schema, self.mapping)

    def set_by_effects(self, table: str) -> list[str]:
        """The columns of a table that the database sets itself when the plan writes a row."""
        return [
            name for effect in self.effects if effect.table == table and effect.fires for name in effect.sets
        ]

    def altered_tables(self, schema: Schema) -> list[str]:
        """The tables that have been changed, added or dropped since the rehearsal."""
        now = {name: self.hashes.table(table) for name, table in schema.tables.items()}
        return [name for name in self.definitions | now if self.definitions.get(name) != now.get(name)]

    def text(self) -> str:
        """The JSON that is stored, and whose SHA-256 is a new plan's digest."""
        stored = {part.name: getattr(self, part.name) for part in fields(self)}
        for name in ("triggers", "afterwards", "claims"):
            if not stored[name]:
                del stored[name]
        for name in ("watches", "merges", "writes", "effects", "rekeyed", "dangling", "questions"):
            stored[name] = list(map(_named, stored[name]))
        stored["stored_tables"] = {name: _named(table) for name, table in self.stored_tables.items()}
        # The key of a JSON object could not tell the customer 1 from the customer "1".
        stored["detail_hashes"] = list(self.detail_hashes.items())
        return digests.canonical({"format": FORMAT, **stored}, sort=False, default=_plain)

    @classmethod
    @paused_gc()
    def parse(cls, text: str) -> "PlanBody":
        """The body in a stored text of any format up to this one."""
        stored = digests.restore(text)
        format = stored.pop("format")
        if format not in (1, FORMAT):
            raise RehearsalError("plan_too_new", "A newer Rehearsal wrote this plan. Upgrade to read it.")
        return _parser().validate_python(format1.upgrade(stored) if format == 1 else stored)


@cache
def _parser() -> TypeAdapter[PlanBody]:
    # Parsing makes these without building their classes, and pydantic 2.13 then cannot write one out by itself.
    for model in (Check, Conflict, Decision, Finding, Revenue, Side, TableChanges, Taken, Totals):
        model.model_rebuild()
    return TypeAdapter(PlanBody)


def _named(record: NamedTuple) -> dict[str, object]:
    """A record's fields by name, without those at their default. JSON would write it as a bare list."""
    named = dict(zip(record._fields, record, strict=True))
    for name, default in record._field_defaults.items():
        if named[name] == default:
            del named[name]
    return named


def _plain(value: Any) -> dict[str, Any]:
    """A model's or a dataclass's fields by name, without those at their default."""
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_defaults=True)
    return {f.name: getattr(value, f.name) for f in fields(value) if getattr(value, f.name) != f.default}
