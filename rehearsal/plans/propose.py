"""Making a plan: from a proposal, from an applied plan to undo, or from an earlier plan to revise.

Each copies the source, has `drafting` work out the changes, has `rehearse` run and check them, and stores the result.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rehearsal.cells import Cell, Row
from rehearsal.drafting.draft import PlannedMerge
from rehearsal.drafting.merge import MergeRequest, draft_merges
from rehearsal.drafting.undo.applied import AppliedPlan
from rehearsal.drafting.undo.reverse import UndoRequest, draft_undo
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.ledger import audit
from rehearsal.models import Decision, Finding, Key, Plan
from rehearsal.plans import rehearse, status, store, views
from rehearsal.plans.body import PlanBody
from rehearsal.plans.proposed import claiming, merging
from rehearsal.plans.rehearse import RehearsalRun, Rehearsed, Request
from rehearsal.plans.store import PlanRow
from rehearsal.proposal import Claim, Merge, Proposal, parse
from rehearsal.registry import connect, key_map, pairs
from rehearsal.registry.context import Context, SourceConfig, connected
from rehearsal.rules import picks
from rehearsal.rules.conflicts import in_order
from rehearsal.rules.details import Person, detail_hasher
from rehearsal.runtime import progress
from rehearsal.runtime.actor import Actor
from rehearsal.shop.mapping import ShopMapping
from rehearsal.wording import listed


def propose(
    context: Context,
    actor: Actor,
    name: str,
    proposal: Proposal | Mapping[str, Any],
    notes: Sequence[Finding] = (),
) -> Plan:
    """Rehearse a proposal's merges and claims, and store the plan."""
    source, parsed = context.source(name), parse(proposal)

    def work(run: RehearsalRun) -> Rehearsed:
        merges, rows = merging.as_stored(run.shop, run.reader, parsed.merges, actor.face)
        claims, claimants = claiming.as_stored(run.shop, run.reader, parsed.claims, merges)
        return _rehearse_merges(context, run, merges, claims, rows | claimants, notes=notes)

    made = rehearse.on_a_copy(context, source, [], parsed.merges, parsed.claims, work)
    return _record(context, actor, source, made)


def undo(context: Context, actor: Actor, plan: str, customers: Sequence[Key] | None) -> Plan:
    """Rehearse the reverse of an applied plan, or of these customers' merges in it, and store the plan."""
    entry, body = store.load(context, plan)
    status.require_undoable(entry)
    keeps = _merges_to_undo(context, entry, body, customers)
    source = store.source(context, entry)
    return _record(context, actor, source, _rehearse_undo(context, source, entry.id, keeps, []))


class Revision(NamedTuple):
    """How a plan's successor differs from it. With nothing given, it is only rehearsed again."""

    new: Sequence[Decision] = ()
    to_save: ShopMapping = ShopMapping()
    withdrawn: Sequence[Decision] = ()
    to_forget: ShopMapping = ShopMapping()
    """What the withdrawn decisions had saved."""
    reason: str = ""

    def source(self, earlier: SourceConfig) -> SourceConfig:
        return replace(earlier, saved=earlier.saved.without(self.to_forget).overlaid_with(self.to_save))

    def marked(self, body: PlanBody) -> list[pairs.Remembered]:
        different = (decision.customers for decision in self.new if decision.choice == "different")
        return [
            pairs.Remembered(Person(a, body.detail_hashes[a]), Person(b, body.detail_hashes[b]))
            for a, b in different
        ]

    @property
    def unmarked(self) -> set[tuple[Key, ...]]:
        return {tuple(in_order(d.customers)) for d in self.withdrawn if d.choice == "different"}


def revise(context: Context, actor: Actor, entry: PlanRow, body: PlanBody, revision: Revision) -> Plan:
    """Rehearse a plan again, and store the result as its successor.

    The decisions, the pairs that they mark and what they save are stored with the successor, or not at all.
    """
    earlier = store.source(context, entry)
    source, new = revision.source(earlier), revision.new
    made = rehearse_revision(context, source, body, revision)
    with context.ledger.write() as connection:
        status.require_revisable(store.entry(connection, entry.id))
        if earlier not in connected(connection):
            raise RehearsalError(
                "source_reconfigured", f"{earlier.name} was configured meanwhile. Try again."
            )
        if named := new or revision.withdrawn:
            connect.save_answers(connection, source)
            change = connect.mapping_change(earlier, source) if source != earlier else {}
            known = pairs.remembered(connection, source.id) if revision.unmarked else []
            pairs.forget(connection, [pair for pair in known if pair.keys in revision.unmarked])
            pairs.add(connection, actor, source, revision.marked(body), revision.reason)
            audit.record(
                connection, "decided" if new else "withdrew_decision", actor, **entry.about, reason=revision.reason,
                customers=dict.fromkeys(key for decision in named for key in decision.customers),
                answers={decision.conflict: decision.choice for decision in named}, saved=source != earlier,
                **change,
            )  # fmt: skip
        added = status.record_new(context, connection, actor, source, made.body, made.token, entry)
    return views.view(context, added, made.body)


def rehearse_revision(
    context: Context, source: SourceConfig, body: PlanBody, revision: Revision
) -> Rehearsed:
    """Rehearse a plan's successor, and store nothing."""
    withdrawn = {decision.conflict for decision in revision.withdrawn}
    earlier = (decision for decision in body.decisions if decision.conflict not in withdrawn)
    decisions = list({decision.conflict: decision for decision in (*earlier, *revision.new)}.values())
    if body.reverses:
        return _rehearse_undo(context, source, body.reverses, _keeps(body), decisions)
    notes = _lost_rules(context, source, body, deciding=bool(revision.new or withdrawn))
    with context.ledger.read() as connection:
        known = [
            pair for pair in pairs.remembered(connection, source.id) if pair.keys not in revision.unmarked
        ]
    return _rehearse_again(context, source, body, decisions, [*known, *revision.marked(body)], notes)


def _record(context: Context, actor: Actor, source: SourceConfig, made: Rehearsed) -> Plan:
    progress.report("Recording the plan")
    with context.ledger.write() as connection:
        entry = status.record_new(context, connection, actor, source, made.body, made.token)
    return views.view(context, entry, made.body)


def _rehearse_merges(
    context: Context,
    run: RehearsalRun,
    proposal: list[Merge],
    claims: list[Claim],
    rows: Mapping[Key, Row],
    decisions: Sequence[Decision] = (),
    marked: Sequence[pairs.Remembered] | None = None,
    notes: Sequence[Finding] = (),
    left: Collection[Key] = (),
) -> Rehearsed:
    """Draft and measure merges of customers who exist. `marked` takes the place of the ledger's pairs."""
    rules, hash_details = context.ruleset(run.source), detail_hasher(run.shop, run.source.id)
    hashes = {key: hash_details(rows[key]) for merge in proposal for key in merge.customers}
    hashes |= {claim.customer: hash_details(rows[claim.customer]) for claim in claims}
    with context.ledger.read() as connection:
        known = pairs.remembered(connection, run.source.id) if marked is None else marked
    apart = pairs.within(known, proposal, hashes)
    standing, withdrawn = _split_withdrawn(decisions, set(apart))
    notes = list(notes)
    for decision in withdrawn:
        if all(key in hashes for key in decision.customers):
            message = f"Customers {listed(decision.customers)} are no longer marked as different."
            notes.append(Finding(message=message))
    merges = merging.standing(proposal, standing)
    merges, standing, lapsed = picks.apply(run.shop, run.source.id, merges, rows, standing)
    notes += lapsed
    progress.report("Asking the rules and looking for collisions")
    request = MergeRequest(
        merges, rows, rules, hashes, hash_details, apart, pairs.doubted(known, hashes), notes,
        claiming.standing(claims, standing), _merged_away(context, run, rows, hashes), left,
    )  # fmt: skip
    draft = draft_merges(run.shop, run.reader, run.copy.scratch, request, run.conflicts)
    draft.takes = picks.proposed_only(draft.takes, standing)
    return run.measure(Request(proposal, standing, hashes, apart, rules.stamps, claims=claims), draft)


def _merged_away(
    context: Context, run: RehearsalRun, rows: Mapping[Key, Row], hashes: Mapping[Key, str]
) -> dict[Key, Key]:
    """Those of these customers whose rows a merge has left behind as marked, each with who they are now."""
    if not (deleted := [key for key in hashes if run.shop.is_deleted(rows[key])]):
        return {}
    with context.ledger.read() as connection:
        merged = key_map.KeyMap(connection, run.source.id)
    now = {key: merged.follow(Person(key, hashes[key]), 0).key for key in deleted}
    return {key: heir for key, heir in now.items() if heir != key}


def _rehearse_again(
    context: Context,
    source: SourceConfig,
    body: PlanBody,
    decisions: list[Decision],
    marked: Sequence[pairs.Remembered],
    notes: list[Finding],
) -> Rehearsed:
    """Rehearse an earlier proposal on the source as it is now, without the customers who have gone."""

    def work(run: RehearsalRun) -> Rehearsed:
        merges, rows, gone = merging.still_possible(run.shop, run.reader, body.proposal)
        claims, claimants, left_out = claiming.still_possible(run.shop, run.reader, body.claims)
        told, left = notes + gone + left_out, claiming.left(body)
        return _rehearse_merges(context, run, merges, claims, rows | claimants, decisions, marked, told, left)

    return rehearse.on_a_copy(context, source, decisions, body.proposal, body.claims, work)


def _rehearse_undo(
    context: Context, source: SourceConfig, plan: str, keeps: Sequence[Key], decisions: list[Decision]
) -> Rehearsed:
    """Draft and measure the reverse of an applied plan's merges into these customers, and of their claims."""
    _, body = store.load(context, plan)
    with context.ledger.read() as connection:
        undone = key_map.undone(connection, plan)
        merged = key_map.KeyMap(connection, source.id)
    retired_keys, later = {forward.old.key for forward in merged.all}, merged.after(plan)
    rekeyed = []
    for earlier_undo in dict.fromkeys(undone.values()):
        _, earlier = store.load(context, earlier_undo)
        rekeyed += earlier.rekeyed
    wanted = [body.merge_of(keep) for keep in keeps if keep not in undone]
    proposal = [Merge(keep=merge.keep, remove=merge.remove) for merge in wanted if merge.remove]
    claims = [Claim(customer=merge.keep, orders=merge.claimed) for merge in wanted if not merge.remove]
    staying = [merge.keep for merge in merging.standing(proposal, decisions)]
    staying += (claim.customer for claim in claiming.standing(claims, decisions))
    chosen = list(map(body.merge_of, staying))
    _refuse_erased(chosen)
    hashes = {key: body.detail_hashes[key] for merge in wanted for key in merge.customers}
    absorbed = list(_absorbed(context, later, set(staying)))
    notes = []
    if done := [keep for keep in keeps if keep in undone]:
        notes.append(Finding(message=f"Left out, because undone already: the merge into {listed(done)}."))

    def work(run: RehearsalRun) -> Rehearsed:
        applied = AppliedPlan(
            merges=body.merges,
            writes=body.writes,
            tables=body.stored_tables,
            dangling=body.dangling,
            stayed=set(body.stayed),
            row_tags=body.hashes.row_tags,
            altered=body.altered_tables(run.shop.schema),
            undone=set(undone),
            rekeyed=rekeyed,
            merged_since={forward.old.key: forward.new.key for forward in later},
            absorbed=absorbed,
        )
        request = UndoRequest(applied, chosen, retired_keys, detail_hasher(run.shop, source.id), notes)
        draft = draft_undo(run.shop, run.reader, run.copy, request, run.conflicts)
        return run.measure(Request(proposal, decisions, hashes, [], reverses=plan, claims=claims), draft)

    return rehearse.on_a_copy(context, source, decisions, proposal, claims, work)


def _absorbed(
    context: Context, later: Sequence[key_map.Forward], keeps: Collection[Key]
) -> Iterator[tuple[str, dict[str, Cell], dict[str, Cell]]]:
    """Each row that these later merges dropped for one of these customers: its table, itself and its heir."""
    standing = {(forward.plan, forward.new.key) for forward in later if forward.new.key in keeps}
    for plan in sorted({plan for plan, _ in standing}):
        _, body = store.load(context, plan)
        for change in body.writes:
            if change.heir and any((plan, keep) in standing for keep in change.merges):
                names = body.stored_tables[change.table].names
                row, heir = (dict(zip(names, one, strict=True)) for one in (change.row, change.heir))
                yield change.table, row, heir


def _keeps(undo: PlanBody) -> list[Key]:
    """The kept customers of all that an undo was asked to reverse."""
    return [*(merge.keep for merge in undo.proposal), *(claim.customer for claim in undo.claims)]


def _merges_to_undo(
    context: Context, entry: PlanRow, body: PlanBody, customers: Sequence[Key] | None
) -> list[Key]:
    """The kept customers of these customers' merges, or with None of all that stand."""
    with context.ledger.read() as connection:
        undone = key_map.undone(connection, entry.id)
    if customers is None:
        chosen = [merge for merge in body.merges if merge.keep not in undone]
    else:
        chosen = list(dict.fromkeys(map(body.merge_of, customers)))
    if not chosen:
        raise RehearsalError("not_undoable", "No merge was chosen. Name a customer of each merge to undo.")
    if done := [merge.title for merge in chosen if merge.keep in undone]:
        raise RehearsalError("not_undoable", f"The {listed(done)} has been undone already.")
    return [merge.keep for merge in chosen]


def _refuse_erased(chosen: Sequence[PlannedMerge]) -> None:
    if erased := [merge.title for merge in chosen if merge.erased]:
        raise RehearsalError(
            "erased",
            f"A customer of the {listed(erased)} was erased from the workspace, so that cannot be undone.",
            NextStep("undo_other_merges"),
        )


def _split_withdrawn(
    decisions: Sequence[Decision], apart: Collection[tuple[Key, ...]]
) -> tuple[list[Decision], list[Decision]]:
    """The decisions that stand, and those that called a pair different whose mark has been withdrawn."""
    standing, withdrawn = [], []
    for decision in decisions:
        if decision.choice == "different" and tuple(in_order(decision.customers)) not in apart:
            withdrawn.append(decision)
        else:
            standing.append(decision)
    return standing, withdrawn


def _lost_rules(context: Context, source: SourceConfig, body: PlanBody, *, deciding: bool) -> list[Finding]:
    """A note of the plan's rules that are not enabled here.

    Deciding is refused instead: one answer must not shed, in passing, a rule that only the proposing program had.
    """
    rules = context.ruleset(source)
    enabled = {rule.name for rule in rules.rules}
    lost = [stamp for stamp in body.setup.rules if stamp.split("@")[0] not in enabled]
    if not lost or rules.faults:
        return []
    if deciding:
        raise RehearsalError(
            "rules_missing",
            f"The plan was rehearsed with {listed(lost)}, not enabled here.",
            NextStep("refresh_without_rule"),
        )
    return [Finding(message=f"Rehearsed without {listed(lost)}, which the earlier plan had.")]
