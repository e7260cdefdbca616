"""Running a draft on a copy, measuring what happened, and checking it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from rehearsal import progress
from rehearsal.drafting.draft import Draft
from rehearsal.models import Decision, Finding, Key, TableChanges
from rehearsal.ops.changes import Change, changed, reconcile
from rehearsal.ops.execute import execute
from rehearsal.ops.operations import gather
from rehearsal.plans import checks, stale, totals
from rehearsal.plans.body import PlanBody, StoredTable
from rehearsal.plans.references import References, blame
from rehearsal.proposal import Merge
from rehearsal.registry.context import Context, SourceConfig
from rehearsal.rules.conflicts import ConflictCollector, answers
from rehearsal.shop.shop import Shop
from rehearsal.sources import copies
from rehearsal.sources.base import Copy, Rejected, Session, Tally
from rehearsal.sources.reader import Reader


class Request(NamedTuple):
    """What was asked for, as the source's own keys write it."""

    proposal: list[Merge]
    decisions: list[Decision]
    marks: dict[Key, str]
    apart: list[tuple[Key, Key]]
    stamps: tuple[str, ...] = ()
    reverses: str | None = None


class Rehearsed(NamedTuple):
    body: PlanBody
    token: str | None


@dataclass(frozen=True)
class RehearsalRun:
    source: SourceConfig
    shop: Shop
    copy: Copy
    reader: Reader
    questions: ConflictCollector
    token: str | None

    def measure(self, request: Request, draft: Draft) -> Rehearsed:
        shop, scratch = self.shop, self.copy.scratch
        draft.dangling += References(shop, draft.changes).prepare(self.reader)
        progress.report("Running the operations on the copy")
        ran, rejected = _run(shop, scratch, draft.changes)
        progress.report("Measuring the row changes")
        outcome = reconcile(shop.schema, ran, self.copy.differences())
        measured = outcome.changes + outcome.unexplained
        progress.report("Checking")
        broken = list(References(shop, measured).broken(Reader(scratch), draft.dangling, self.reader))
        watches = self.reader.watches({shop.customers.name: _uncounted(shop, measured)})
        survey = self.copy.survey()
        tally = survey.tally or self._touched(request, draft)
        before, after = (
            totals.totals(shop, side, whole_shop=survey.tally is not None)
            for side in (tally, totals.after(shop, tally, measured))
        )
        decisions, lapsed = self._holding(request.decisions)
        body = PlanBody(
            kind="undo" if request.reverses else "merge",
            database=self.source.id,
            setup=stale.setup(self.source, request.stamps),
            mapping=shop.mapping,
            schema=shop.schema.fingerprint,
            definitions=stale.definitions(shop.schema),
            fingerprints=dict(survey.fingerprints),
            reverses=request.reverses,
            proposal=request.proposal,
            marks=request.marks,
            apart=request.apart,
            decisions=decisions,
            questions=list(self.questions.asked.values()),
            links=draft.links,
            merges=draft.merges,
            checks=[
                checks.operations_run([*draft.impossible, *rejected]),
                checks.orders_survive(shop, measured, before),
                checks.totals_equal(before, after),
                checks.references_intact(broken, survey.orphans),
                checks.changes_explained(shop, outcome),
                checks.rules_allow(draft.forbidden),
            ],
            notes=lapsed + draft.notes,
            takes=draft.takes,
            changes=measured,
            tables=_counts(measured),
            shapes={name: _shape(shop, name) for name in dict.fromkeys(change.table for change in measured)},
            watches=watches,
            dangling=draft.dangling,
            stayed=draft.stayed,
            rekeyed=draft.rekeyed,
            before=before,
            after=after,
        )
        return Rehearsed(body, self.token)

    def _touched(self, request: Request, draft: Draft) -> Tally:
        present = sum(1 if request.reverses else len(merge.customers) for merge in draft.merges)
        return totals.counted(self.shop, Tally(present), self.reader.seen(self.shop.orders.name).values())

    def _holding(self, decisions: Sequence[Decision]) -> tuple[list[Decision], list[Finding]]:
        """A decision with no evidence has already had its effect, on the merges or on the mapping."""
        holding, lapsed = [], []
        for decision in decisions:
            question = self.questions.asked.get(decision.conflict)
            if not decision.evidence or (question and answers(decision, question)):
                holding.append(decision)
            elif question:
                message = (
                    f"{decision.conflict} is open again: what {decision.by} saw when deciding it has changed."
                )
                lapsed.append(Finding(message=message, merge=question.conflict.merge))
        return holding, lapsed


@contextmanager
def bench(context: Context, source: SourceConfig, decisions: Sequence[Decision]) -> Iterator[RehearsalRun]:
    progress.report("Copying the source")
    database = source.database()
    token = database.change_token()
    with copies.folder(context.home) as folder, database.copy(folder) as copy:
        shop = source.shop(copy.source)
        copy.start_survey(shop, source.scope)
        progress.report("Reading the customers and what refers to them")
        yield RehearsalRun(
            source,
            shop,
            copy,
            Reader(copy.source, copy.include),
            ConflictCollector(decisions, source.id),
            token,
        )


def remaining(proposal: Sequence[Merge], decisions: Sequence[Decision]) -> list[Merge]:
    """The merges without the customers that decisions took out."""
    out = {key for decision in decisions for key in decision.excludes}
    return without(proposal, out) if out else list(proposal)


def without(proposal: Sequence[Merge], out: set[Key]) -> list[Merge]:
    merges = []
    for merge in proposal:
        if out.isdisjoint(merge.customers):
            merges.append(merge)
        elif merge.keep not in out and (remove := tuple(key for key in merge.remove if key not in out)):
            take = {name: donor for name, donor in merge.take.items() if donor not in out}
            merges.append(merge.model_copy(update={"remove": remove, "take": take}))
    return merges


def _run(shop: Shop, scratch: Session, changes: list[Change]) -> tuple[list[Change], list[Finding]]:
    """If the database refuses, run all the merges that it accepts, and name a row of each other one."""

    def refusal(some: Sequence[Change], *, keep: bool) -> str | None:
        try:
            with scratch.savepoint(keep=keep):
                for part in scratch.writes.split_into_rounds(some):
                    execute(scratch, gather(shop.schema, part))
        except Rejected as error:
            return str(error)
        return None

    if (objection := refusal(changes, keep=True)) is None:
        return changes, []
    by_merge = defaultdict(list)
    for change in changes:
        by_merge[change.merges[:1]].append(change)
    ran: list[Change] = []
    findings: list[Finding] = []

    def place(groups: list[list[Change]]) -> None:
        together = [change for group in groups for change in group]
        if (message := refusal(together, keep=True)) is None:
            ran.extend(together)
        elif len(groups) > 1:
            place(groups[: len(groups) // 2])
            place(groups[len(groups) // 2 :])
        else:
            together.sort(key=lambda change: (change.after is not None, change.before is None))
            low, high = 0, len(together)
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (low, middle) if refusal(together[:middle], keep=False) else (middle, high)
            row = shop.describe(shop.table(together[low].table), together[low].row)
            findings.extend(blame(together[low], f"The database refuses to write {row}: {message}."))

    place(list(by_merge.values()))
    return ran, findings or [Finding(message=f"The database refuses these merges together: {objection}.")]


def _uncounted(shop: Shop, changes: list[Change]) -> tuple[str, ...]:
    """The `keep` columns that this plan neither writes nor follows."""
    table = shop.customers
    used = shop.linking_columns(table.name)
    used.update(
        name for reference in shop.guarded if reference.parent == table.name for name in reference.targets
    )
    for change in changes:
        if change.table == table.name and change.before and change.after:
            used.update(changed(table.names, change.before, change.after))
    return tuple(name for name in table.names if shop.mapping.fields.get(name) == "keep" and name not in used)


def _counts(changes: list[Change]) -> list[TableChanges]:
    counts = Counter((change.table, bool(change.before), bool(change.after)) for change in changes)
    return [
        TableChanges(
            table=name,
            updated=counts[name, True, True],
            deleted=counts[name, True, False],
            inserted=counts[name, False, True],
        )
        for name in dict.fromkeys(name for name, *_ in counts)
    ]


def _shape(shop: Shop, name: str) -> StoredTable:
    table = shop.table(name)
    owners = {
        column for carrier, column, _ in shop.carriers(shop.customers.name, shop.key) if carrier == name
    }
    return StoredTable(
        names=table.names,
        key=table.key,
        secret=tuple(sorted(shop.secrets.get(name, ()))),
        stamped=tuple(column.name for column in table.columns if column.stamped),
        generated=tuple(column.name for column in table.columns if column.generated),
        linking=tuple(sorted(shop.linking_columns(name))),
        owners=tuple(sorted(owners)),
        telling=table.primary_key if len(table.primary_key) == 1 and not shop.surrogate(table) else (),
    )
