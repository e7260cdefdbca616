"""From an applied plan to the plan that reverses it."""

from collections.abc import Sequence

from rehearsal.actor import Actor
from rehearsal.drafting.undo import Undoing
from rehearsal.errors import NextStep, RehearsalError, listed
from rehearsal.ledger import tables
from rehearsal.models import Decision, Finding, Key, Plan
from rehearsal.plans import rehearse, store, views
from rehearsal.plans.rehearse import Rehearsed, Request
from rehearsal.proposal import Merge
from rehearsal.registry import key_map
from rehearsal.registry.context import Context, SourceConfig
from rehearsal.rules.details import detail_hasher


def undo(context: Context, actor: Actor, plan: str, customers: Sequence[Key] | None) -> Plan:
    entry, body = store.load(context, plan)
    if body.kind == "undo":
        raise RehearsalError(
            "not_undoable", f"Plan {entry.id} is itself an undo. Propose the merges again instead."
        )
    if entry.state != "applied":
        if entry.state in tables.UNSETTLED:
            raise RehearsalError(
                "not_undoable", f"Plan {entry.id} is not settled.", NextStep("recover_first")
            )
        if entry.state == "undone":
            raise RehearsalError("not_undoable", f"Plan {entry.id} has been undone already.")
        raise RehearsalError(
            "not_undoable", f"Plan {entry.id} was never applied, so there is nothing to undo."
        )
    with context.ledger.read() as connection:
        undone = key_map.undone(connection, entry.id)
    if customers is None:
        chosen = [merge for merge in body.merges if merge.keep not in undone]
    else:
        chosen = list(dict.fromkeys(map(body.merge_of, customers)))
    if not chosen:
        raise RehearsalError("not_undoable", "No merge was chosen. Name a customer of each merge to undo.")
    if done := [merge.keep for merge in chosen if merge.keep in undone]:
        raise RehearsalError("not_undoable", f"The merge into {listed(done)} has been undone already.")
    if erased := [merge.keep for merge in chosen if merge.erased]:
        raise RehearsalError(
            "erased",
            f"A customer of the merge into {listed(erased)} was erased from the workspace, so that merge cannot "
            "be undone.",
            NextStep("undo_other_merges"),
        )
    source = store.source(context, entry)
    made = again(
        context, source, entry.id, [Merge(keep=merge.keep, remove=merge.remove) for merge in chosen], []
    )
    with context.ledger.write() as connection:
        added = store.add(context, connection, actor, source, *made)
    return views.view(context, added, made.body)


def again(
    context: Context, source: SourceConfig, plan: str, merges: Sequence[Merge], decisions: list[Decision]
) -> Rehearsed:
    _, applied = store.load(context, plan)
    with context.ledger.read() as connection:
        undone = key_map.undone(connection, plan)
        retired = {forward.old.key for forward in key_map.KeyMap(connection, source.id).all}
    rekeyed = [rekey for id in dict.fromkeys(undone.values()) for rekey in store.load(context, id)[1].rekeyed]
    proposal = [merge for merge in merges if merge.keep not in undone]
    chosen = [applied.merge_of(merge.keep) for merge in rehearse.remaining(proposal, decisions)]
    with rehearse.bench(context, source, decisions) as bench:
        undoing = Undoing(bench.shop, bench.reader, bench.questions, applied, chosen, set(undone), rekeyed)
        draft = undoing.plan(bench.copy, detail_hasher(bench.shop, source.id), retired)
        if done := [merge.keep for merge in merges if merge.keep in undone]:
            draft.notes.append(
                Finding(message=f"Left out, because undone already: the merge into {listed(done)}.")
            )
        marks = {key: applied.marks[key] for merge in proposal for key in merge.customers}
        return bench.measure(Request(proposal, decisions, marks, [], reverses=plan), draft)
