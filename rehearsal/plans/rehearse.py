"""Running a draft on a copy, measuring what happened, and checking it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from rehearsal.digests import digest
from rehearsal.drafting.draft import Draft
from rehearsal.drafting.undo.applied import StoredTable
from rehearsal.models import Decision, Finding, Key, TableChanges
from rehearsal.ops import trial
from rehearsal.ops.changes import Change, changed, reconcile
from rehearsal.ops.trial import Refusal
from rehearsal.plans import stale
from rehearsal.plans.body import PlanBody, table_hash
from rehearsal.plans.checking import checks, reversal, totals
from rehearsal.plans.checking.references import References, blame
from rehearsal.plans.triggers import effects
from rehearsal.proposal import Claim, Merge
from rehearsal.registry.context import Context, SourceConfig
from rehearsal.rules import picks
from rehearsal.rules.conflicts import ConflictCollector, answers
from rehearsal.runtime import progress
from rehearsal.shop import refusals
from rehearsal.shop.schema import Table
from rehearsal.shop.shop import Shop
from rehearsal.shop.triggers.review import definitions
from rehearsal.sources import copies
from rehearsal.sources.base import Copy, CopyOptions, NeedsWholeCopy, Tally
from rehearsal.sources.reader import Reader


class Request(NamedTuple):
    """What was asked for, as the source's own keys write it."""

    proposal: list[Merge]
    decisions: list[Decision]
    detail_hashes: dict[Key, str]
    apart: list[tuple[Key, Key]]
    rules: tuple[str, ...] = ()
    reverses: str | None = None
    claims: Sequence[Claim] = ()


class Rehearsed(NamedTuple):
    body: PlanBody
    token: str | None
    """The source's change token from before it was copied."""


def on_a_copy(
    context: Context,
    source: SourceConfig,
    decisions: Sequence[Decision],
    merges: Sequence[Merge],
    claims: Sequence[Claim],
    work: Callable[["RehearsalRun"], Rehearsed],
) -> Rehearsed:
    """Have `work` rehearse these merges and claims, or their undo, on a copy that is then deleted."""
    size = sum(len(merge.customers) for merge in merges) + sum(len(claim.orders) for claim in claims)
    # A user's own rule can take any time.
    options = CopyOptions(_survey_file(context, source), None if source.rules or context.rules else size)
    with suppress(NeedsWholeCopy), _start(context, source, decisions, options) as run:
        return work(run)
    with _start(context, source, decisions, options._replace(whole=True)) as run:
        return work(run)


@contextmanager
def _start(
    context: Context, source: SourceConfig, decisions: Sequence[Decision], options: CopyOptions
) -> Iterator["RehearsalRun"]:
    progress.report("Copying the source")
    database = source.database()
    token = database.change_token()
    with copies.folder(context.home) as folder, database.copy(folder, options) as copy:
        source = replace(source, detection=context.detection(source, copy.source, remeasure=True))
        shop = context.shop(source, copy.source)
        triggers = definitions(copy.source.triggers()) if source.allow_effects else {}
        if shop.schema.effects and copy.has_triggers:
            copy.scratch.writes.expect_triggers()
        copy.start_survey(shop, source.scope)
        progress.report("Reading the customers and what refers to them")
        reader = Reader(copy.source, copy.include)
        yield RehearsalRun(
            source, shop, copy, reader, ConflictCollector(decisions, source.id), token, triggers
        )


def forget_survey(context: Context, source: SourceConfig) -> None:
    """Have the next rehearsal measure the whole source again, even if its file seems unchanged."""
    _survey_file(context, source).unlink(missing_ok=True)


def _survey_file(context: Context, source: SourceConfig) -> Path:
    return context.home.folder("surveys") / f"{digest([source.id, source.scope])[:32]}.json"


@dataclass(frozen=True)
class RehearsalRun:
    """One copy of a source, with all that is read and asked while a plan is made on it."""

    source: SourceConfig
    shop: Shop
    copy: Copy
    reader: Reader
    conflicts: ConflictCollector
    token: str | None
    triggers: dict[str, str]

    def measure(self, request: Request, draft: Draft) -> Rehearsed:
        """Run the draft, and return the plan that records what it really did."""
        shop, scratch = self.shop, self.copy.scratch
        refusals.check_writes(shop, {(c.table, c.action) for c in draft.changes if c.action != "update"})
        dangling = draft.dangling + References(shop, draft.changes).prepare(self.reader)
        progress.report("Running the operations on the copy")
        ran, refused = trial.run(scratch, draft.changes)
        progress.report("Measuring the row changes")
        measured, stored, logged = self.copy.differences(), None, None
        if shop.schema.effects and self.copy.has_triggers:
            measured, stored, logged = effects.separate(shop.schema, ran, measured)
        outcome = reconcile(shop.schema, ran, measured)
        writes = outcome.changes + outcome.unexplained
        progress.report("Checking")
        broken = list(References(shop, writes).broken(Reader(scratch), dangling, self.reader))
        if not request.reverses:
            broken += References(shop, writes).stale_copies(Reader(scratch))
        if not request.reverses and not outcome.missing and not outcome.unexplained:
            progress.report("Rehearsing the undo")
            obstacles = reversal.obstacles(shop, scratch, stored or writes, dangling)
            reversal.ask(shop, draft.merges, obstacles, self.conflicts)
        ignored = _ignored_columns(shop, writes, claiming=bool(request.claims) and not request.reverses)
        watches = self.reader.watches({shop.customers.name: ignored})
        survey = self.copy.survey()
        whole_shop = survey.tally is not None
        tally = survey.tally or self._tally_of_touched(request, draft)
        before = totals.totals(shop, tally, whole_shop=whole_shop)
        after = totals.totals(
            shop, totals.after(shop, tally, writes, Reader(self.copy.source)), whole_shop=whole_shop
        )
        decisions, lapsed = self._standing(request.decisions)
        written = [shop.table(name) for name in dict.fromkeys(change.table for change in writes)]
        body = PlanBody(
            kind="undo" if request.reverses else "merge",
            database=self.source.id,
            reverses=request.reverses,
            proposal=request.proposal,
            claims=list(request.claims),
            decisions=decisions,
            setup=stale.setup(self.source, request.rules),
            mapping=shop.mapping,
            hash_version=2,
            schema=shop.schema.fingerprint,
            definitions={name: table_hash(table) for name, table in shop.schema.tables.items()},
            fingerprints=dict(survey.fingerprints),
            watches=watches,
            detail_hashes=request.detail_hashes,
            apart=request.apart,
            merges=draft.merges,
            writes=writes,
            effects=effects.for_body(shop.schema, writes),
            triggers=self.triggers,
            stored_tables={table.name: _stored_table(shop, table, writes) for table in written},
            afterwards=self.source.afterwards,
            rekeyed=draft.rekeyed,
            dangling=dangling,
            stayed=draft.stayed,
            questions=list(self.conflicts.asked.values()),
            reference_rules=draft.links,
            checks=[
                effects.blamed(
                    checks.operations_run([*draft.impossible, *_findings(shop, refused)]),
                    shop.schema,
                    [refusal.change for refusal in refused],
                ),
                checks.orders_survive(shop, writes, before, draft.merges, undoing=bool(request.reverses)),
                checks.totals_equal(before, after),
                checks.references_intact(broken, survey.orphans),
                effects.blamed(
                    checks.changes_explained(shop, outcome), shop.schema, ran, outcome.unexplained
                ),
                checks.rules_allow(draft.forbidden),
            ],
            notes=lapsed
            + effects.notes(shop.schema, ran, undoable=not request.reverses, logged=logged)
            + draft.notes
            + [Finding(message=note) for note in self.copy.missing_indexes(w.reference for w in watches)],
            takes=draft.takes,
            tables=_counts(writes),
            before=before,
            after=after,
        )
        return Rehearsed(body, self.token)

    def _tally_of_touched(self, request: Request, draft: Draft) -> Tally:
        """The merges' own customers and orders, for a source whose whole shop is not counted."""
        present = sum(1 if request.reverses else len(merge.customers) for merge in draft.merges)
        return totals.of_orders_read(self.shop, Tally(present), self.reader)

    def _standing(self, decisions: Sequence[Decision]) -> tuple[list[Decision], list[Finding]]:
        """The decisions that still hold, and a note for each whose conflict is open again."""
        standing, lapsed = [], []
        for decision in decisions:
            question = self.conflicts.asked.get(decision.conflict)
            # A decision with no evidence has already had its effect, on the merges or on the mapping.
            # A pick has been compared with the rows before drafting.
            if (
                not decision.evidence
                or picks.columns_of(decision)
                or (question and answers(decision, question))
            ):
                standing.append(decision)
            elif question:
                message = (
                    f"{decision.conflict} is open again: what {decision.by} saw when deciding it has changed."
                )
                lapsed.append(Finding(message=message, merge=question.conflict.merge))
        return standing, lapsed


def _findings(shop: Shop, refused: Sequence[Refusal]) -> Iterator[Finding]:
    for change, cause in refused:
        row = shop.describe(shop.table(change.table), change.row)
        yield from blame(change, f"The database refuses to write {row}: {cause}.")


def _ignored_columns(shop: Shop, writes: list[Change], *, claiming: bool) -> tuple[str, ...]:
    """The customers' `keep` columns that this plan neither writes nor follows. A change in one leaves it fresh."""
    table = shop.customers
    used = shop.linking_columns(table.name)
    if claiming:
        used.update(shop.mapping.guests.copies.values())
    for reference in shop.guarded:
        if reference.parent == table.name:
            used.update(reference.targets, (source for _, source in shop.copies(reference)))
    for change in writes:
        if change.table == table.name and change.before and change.after:
            used.update(changed(table.names, change.before, change.after))
    return tuple(name for name in table.names if shop.mapping.fields.get(name) == "keep" and name not in used)


def _counts(writes: list[Change]) -> list[TableChanges]:
    counts = Counter((change.table, change.action) for change in writes)
    return [
        TableChanges(
            table=name,
            updated=counts[name, "update"],
            deleted=counts[name, "delete"],
            inserted=counts[name, "insert"],
        )
        for name in dict.fromkeys(name for name, _ in counts)
    ]


def _stored_table(shop: Shop, table: Table, writes: Sequence[Change]) -> StoredTable:
    carriers = shop.carriers(shop.customers.name, shop.key)
    natural = len(table.primary_key) == 1 and not shop.surrogate(table)
    stored = StoredTable(
        names=table.names,
        key=table.key,
        secret=tuple(sorted(shop.secrets.get(table.name, ()))),
        generated=tuple(column.name for column in table.columns if column.generated),
        linking=tuple(sorted(shop.linking_columns(table.name))),
        owners=tuple(sorted({column for carrier, column, _ in carriers if carrier == table.name})),
        natural_key=table.primary_key if natural else (),
        amounts=tuple(shop.quantities(table)),
        copied=tuple(sorted(shop.copied_columns(table.name))),
    )
    rule = shop.attributes.rules.get(table.name)
    if not rule or not rule.key or not rule.value:
        return stored
    keys = {str(change.row[table.position[rule.key]]) for change in writes if change.table == table.name}
    linking = (
        r for r in (*shop.followed, *shop.embedded) if r.table == table.name and rule.value in r.columns
    )
    return stored._replace(
        attribute=(rule.key, rule.value),
        secret_keys=tuple(sorted(key for key in keys if shop.attributes.is_secret(table.name, key))),
        linking_keys=tuple(
            sorted({str(value) for r in linking for name, value in r.where if name == rule.key})
        ),
    )
