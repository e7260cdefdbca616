"""From a proposal to a plan."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from rehearsal import progress
from rehearsal.actor import Actor
from rehearsal.cells import Row
from rehearsal.drafting.merge import MergeRequest, draft_merges
from rehearsal.errors import RehearsalError, listed
from rehearsal.models import Decision, Finding, Key, Plan
from rehearsal.plans import rehearse, store, views
from rehearsal.plans.rehearse import RehearsalRun, Rehearsed, Request
from rehearsal.proposal import Merge, Proposal, parse
from rehearsal.registry import pairs
from rehearsal.registry.context import Context, SourceConfig
from rehearsal.rules.conflicts import in_order
from rehearsal.rules.details import detail_hasher
from rehearsal.rules.fields import Fields
from rehearsal.shop.schema import named
from rehearsal.shop.shop import Shop
from rehearsal.sources import reader


def propose(context: Context, actor: Actor, name: str, proposal: Proposal | Mapping[str, Any]) -> Plan:
    source, merges = context.source(name), parse(proposal).merges
    _refuse_repeats(merges)
    with rehearse.bench(context, source, []) as bench:
        rows = _rows(bench, merges)
        if missing := [key for merge in merges for key in merge.customers if key not in rows]:
            raise reader.unknown(bench.shop, missing)
        stored = {key: bench.shop.key_of(row) for key, row in rows.items()}
        spelled = [_spelled(bench.shop, merge, stored) for merge in merges]
        _refuse_repeats(spelled)
        fields = Fields(bench.shop)
        for merge in filter(lambda merge: merge.take, spelled):
            (fields.refuse_for_model if actor.face == "tool" else fields.takes)(merge)
        made = _rehearse(context, bench, spelled, {stored[key]: row for key, row in rows.items()}, [], [], [])
    progress.report("Recording the plan")
    with context.ledger.write() as connection:
        entry = store.add(context, connection, actor, source, *made)
    return views.view(context, entry, made.body)


def again(
    context: Context,
    source: SourceConfig,
    merges: Sequence[Merge],
    decisions: list[Decision],
    marked: Sequence[pairs.Remembered],
    notes: list[Finding],
) -> Rehearsed:
    """Rehearse an earlier proposal on the source as it is now. `marked` are pairs not yet in the ledger."""
    with rehearse.bench(context, source, decisions) as bench:
        rows = _rows(bench, merges)
        if gone := [key for merge in merges for key in merge.customers if key not in rows]:
            notes = [
                *notes,
                Finding(message=f"Left out, because they no longer exist: customers {listed(gone)}."),
            ]
        stored = {key: key for key in rows}
        present = [_spelled(bench.shop, merge, stored) for merge in rehearse.without(merges, set(gone))]
        return _rehearse(context, bench, present, rows, decisions, marked, notes)


def _rehearse(
    context: Context,
    bench: RehearsalRun,
    proposal: list[Merge],
    rows: Mapping[Key, Row],
    decisions: list[Decision],
    marked: Sequence[pairs.Remembered],
    notes: list[Finding],
) -> Rehearsed:
    shop, rules, mark = (
        bench.shop,
        context.ruleset(bench.source),
        detail_hasher(bench.shop, bench.source.id),
    )
    marks = {key: mark(rows[key]) for merge in proposal for key in merge.customers}
    with context.ledger.read() as connection:
        known = [*pairs.remembered(connection, bench.source.id), *marked]
    apart = pairs.within(known, proposal, marks)
    still = set(apart)
    withdrawn = [
        d for d in decisions if d.choice == "different" and tuple(in_order(d.customers)) not in still
    ]
    decisions = [decision for decision in decisions if decision not in withdrawn]
    notes = notes + [
        Finding(message=f"Customers {listed(decision.customers)} are no longer marked as different.")
        for decision in withdrawn
        if all(key in marks for key in decision.customers)
    ]
    merges = rehearse.remaining(proposal, decisions)
    progress.report("Asking the rules and looking for collisions")
    request = MergeRequest(merges, rows, rules, marks, mark, apart, pairs.doubted(known, marks), notes)
    draft = draft_merges(shop, bench.reader, bench.copy.scratch, request, bench.questions)
    return bench.measure(Request(proposal, decisions, marks, apart, rules.stamps), draft)


def _rows(bench: RehearsalRun, merges: Sequence[Merge]) -> dict[Key, Row]:
    return reader.customers(bench.shop, bench.reader, (key for merge in merges for key in merge.customers))


def _spelled(shop: Shop, merge: Merge, stored: Mapping[Key, Key]) -> Merge:
    """The merge with its keys and columns as the source writes them."""
    keep, *remove = keys = tuple([stored[key] for key in merge.customers])
    if keys == merge.customers and not merge.take:
        return merge
    members, take = dict(zip(map(str, merge.customers), keys, strict=True)), {}
    for typed, donor in merge.take.items():
        column = named(shop.customers.names, typed)
        if column is None or column in take:
            raise RehearsalError(
                "invalid_proposal",
                f"The merge into {keep} takes {typed[:80]!r}, which it takes twice or which {shop.customers.name} "
                f"does not have. The columns are {listed(shop.customers.names, 40)}.",
            )
        if str(donor) not in members:
            raise RehearsalError(
                "invalid_proposal",
                f"The merge into {keep} takes {column} from a customer who is not in it. Use one of {listed(keys)}.",
            )
        take[column] = members[str(donor)]
    return merge.model_copy(update={"keep": keep, "remove": tuple(remove), "take": take})


def _refuse_repeats(merges: Sequence[Merge]) -> None:
    uses = Counter(str(key) for merge in merges for key in merge.customers)
    if repeated := [key[:80] for key, count in uses.items() if count > 1]:
        raise RehearsalError(
            "invalid_proposal",
            f"The proposal uses customer {listed(repeated)} more than once. Put all the duplicates of one "
            "person in one merge.",
        )
