"""From applied changes to the changes that reverse them, starting from the rows as they are now."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from rehearsal import cells
from rehearsal.cells import Row
from rehearsal.drafting.draft import Draft, PlannedMerge, orders_moved
from rehearsal.drafting.undo import later_merges
from rehearsal.drafting.undo.applied import AppliedPlan
from rehearsal.drafting.undo.arrivals import Arrivals
from rehearsal.drafting.undo.key_index import KeyIndex
from rehearsal.drafting.undo.later_references import LaterReferences
from rehearsal.drafting.undo.new_columns import fill_defaults
from rehearsal.drafting.undo.rekeying import Rekeying
from rehearsal.drafting.undo.steps import Step, locate
from rehearsal.models import Finding, Key, Side
from rehearsal.ops.changes import Change, changed
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.rules.details import Person
from rehearsal.shop.schema import Table
from rehearsal.shop.shop import Shop
from rehearsal.sources import reader as reading
from rehearsal.sources.base import Copy
from rehearsal.sources.reader import Reader
from rehearsal.wording import listed


class UndoRequest(NamedTuple):
    """The merges to reverse, and what the workspace knows about them."""

    applied: AppliedPlan
    merges: Sequence[PlannedMerge]
    retired_keys: Collection[Key]
    """The keys of all the customers ever merged away, none of which is handed out as a new key."""
    hash_details: Callable[[Row], str]
    notes: Sequence[Finding]
    """What the reviewer should read last."""


def draft_undo(
    shop: Shop, reader: Reader, copy: Copy, request: UndoRequest, conflicts: ConflictCollector
) -> Draft:
    """The finished draft of an undo. The conflicts that it raises go to `conflicts`."""
    return _Undoing(shop, reader, request, conflicts).draft(copy)


class _Blocked(Exception):
    """Why one row cannot be restored."""


class _Undoing:
    def __init__(
        self, shop: Shop, reader: Reader, request: UndoRequest, conflicts: ConflictCollector
    ) -> None:
        self._shop, self._reader, self._request, self._conflicts = shop, reader, request, conflicts
        self._applied = applied = request.applied
        self._chosen = {merge.keep: merge for merge in request.merges}
        self._draft = Draft(dangling=list(applied.dangling))
        self._rekeying = Rekeying(shop, reader, self._draft, conflicts, self._chosen, request.retired_keys)
        self._new_keys = self._rekeying.new_keys
        for rekey in applied.rekeyed:
            self._new_keys.add(*rekey)
        # The customers whose merges stay, each with the customer they were merged into.
        self._merged_away: KeyIndex[Key] = KeyIndex(shop)
        for merge in applied.merges:
            if merge.keep not in self._chosen and merge.keep not in applied.undone:
                for key in merge.remove:
                    self._merged_away.add(shop.customers.name, shop.key, key, merge.keep)
        # A removed customer's key can only have been a newcomer's since.
        removed = {key for merge in applied.merges for key in merge.remove}
        self._merged_since: KeyIndex[Key] = KeyIndex(shop)
        for key, keep in applied.merged_since.items():
            if key not in removed:
                self._merged_since.add(shop.customers.name, shop.key, key, keep)

    def draft(self, copy: Copy) -> Draft:
        shop, draft = self._shop, self._draft
        kept = reading.customers(shop, self._reader, self._chosen)
        by_table = self._steps()
        for steps in by_table.values():
            locate(shop, self._reader, [step for step in steps if step.expected])
            self._rekeying.replace_taken(steps)
        steps = list(chain.from_iterable(by_table.values()))
        if self._new_keys:
            self._new_keys.learn_spellings(self._reader, [(step.table, step.original) for step in steps])
        for step in steps:
            try:
                if change := self._reverse(step):
                    draft.changes.append(change)
            except _Blocked as error:
                self._refuse(step.merges, str(error))
        moved = orders_moved(shop, draft.changes)
        for keep, merge in self._chosen.items():
            merged = max(0, moved[keep] - len(merge.claimed))
            draft.merges.append(merge._replace(reason=None, orders_moved=merged, orders=(), references=None))
        self._ask_about_later_references(steps)
        later_merges.ask(shop, self._applied, draft.changes, self._chosen, self._conflicts)
        arrivals = Arrivals(shop, self._reader, self._applied, draft.changes)
        draft.notes += arrivals.order_notes(
            self._chosen, {k: row for k, row in kept.items() if self._chosen[k].remove}
        )
        stale_caches, doubled = arrivals.settle_attributes(kept)
        draft.changes += arrivals.following_changes() + stale_caches
        draft.impossible += doubled
        if widened := {step.table.name: step.known for step in steps if step.known != step.table.names}:
            fill_defaults(shop.schema, copy, draft, widened)
        self._check_kept(kept)
        draft.notes = [*dict.fromkeys(draft.notes), *self._request.notes]
        return draft

    def _steps(self) -> dict[str, list[Step]]:
        """The chosen merges' changes that can be reversed, by table."""
        by_table: dict[str, list[Step]] = {}
        for change in self._applied.writes:
            if merges := tuple([merge for merge in change.merges if merge in self._chosen]):
                try:
                    step = self._step(change, merges)
                except _Blocked as error:
                    self._refuse(merges, str(error))
                else:
                    by_table.setdefault(change.table, []).append(step)
        for name, steps in by_table.items():
            table = self._shop.table(name)
            # Only the database knows which orders such an index allows. The merge's rehearsal tried this one.
            if any(
                not unique.plain or table.generated.intersection(unique.columns) for unique in table.uniques
            ):
                steps.reverse()
        return by_table

    def _step(self, change: Change, merges: tuple[Key, ...]) -> Step:
        """What reversing one change takes. `merges` are the chosen ones among its causes."""
        names, table = self._applied.tables[change.table].names, self._shop.schema.tables.get(change.table)
        if table is None:
            raise _Blocked(f"The table {change.table} no longer exists.")
        known = names if names == table.names else tuple(name for name in table.names if name in names)
        original = self._as_now(table, names, change.row)
        expected = self._as_now(table, names, change.after) if change.after else None
        causes = _causes(change, names)
        columns = [name for name in causes if not self._chosen.keys().isdisjoint(causes[name])]
        if len(change.merges) > len(merges):
            undone = set(self._applied.undone)
            if others := {merge for name in columns for merge in causes[name]} - {*merges, *undone}:
                row = self._shop.describe(table, original)
                raise _Blocked(f"The merge into {listed(others)} changed {row} too. Undo them together.")
            if expected:
                back_already = [name for name in causes if name in known and undone.issuperset(causes[name])]
                expected = self._rekeying.restored(table, expected, original, back_already)
        dropped = [
            name for name in columns if name not in known and change.row[names.index(name)] is not None
        ]
        # Beside a new column, a missing one may only have been renamed.
        if dropped and (expected or known != table.names):
            raise _Blocked(f"{table.name} no longer has {listed(dropped)}, which must be restored.")
        if dropped:
            self._draft.notes.append(
                Finding(message=f"{table.name} no longer has {listed(dropped)} to restore.")
            )
        writable = tuple(name for name in columns if name in known and not table.column(name).generated)
        return Step(table, merges, known, writable, original, expected)

    def _as_now(self, table: Table, names: tuple[str, ...], row: Row) -> Row:
        """A stored row in the columns and types that its table has now. A new column is NULL."""
        if names != table.names:
            row = tuple(map(dict(zip(names, row, strict=True)).get, table.names))
        if table.name not in self._applied.altered:
            return row
        now = tuple(map(self._reader.session.values.coerce, table.columns, row, row))
        if converted := changed(table.names, row, now):
            message = f"{table.name} has a new type for {listed(converted)}. Check the converted values."
            self._draft.notes.append(Finding(message=message))
        return now

    def _reverse(self, step: Step) -> Change | None:
        """The change that puts one row back, or None if it needs none."""
        shop, table, current, expected = self._shop, step.table, step.current, step.expected

        def blocked(why: str) -> _Blocked:
            return _Blocked(f"{shop.describe(table, expected or step.original)} {why}")

        for merged, when in ((self._merged_away, "with this one"), (self._merged_since, "first")):
            keeps = [keep for _, keep in merged.found_in(table, step.original, step.columns)]
            for _, inside in merged.found_inside(table, step.original, step.columns):
                keeps += inside.values()
            if keeps:
                raise blocked(f"refers to a customer who was merged into {keeps[0]}. Undo that merge {when}.")
        if self._new_keys:
            linking = set(step.columns).intersection(self._applied.tables[table.name].linking)
            if unfollowed := sorted(linking - shop.linking_columns(table.name)):
                raise blocked(
                    f"may need a new key in {listed(unfollowed)}, which is no longer followed. Map it again."
                )
        if not expected:
            restored = self._rekeying.restored(table, step.original, step.original, step.columns)
            return Change(table.name, None, restored, step.merges, "restored")
        if not current:
            raise blocked(f"is no longer there as the {self._word(step)} left it.")
        restored = self._rekeying.restored(table, current, step.original, step.columns)
        edited = [
            name
            for name in changed(table.names, expected, current)
            if name in step.known and name not in table.server_set
        ]
        written = changed(table.names, current, restored) if edited else step.columns
        if overwritten := [name for name in edited if name in written or self._spent(step, name)]:
            raise blocked(f"has had its {listed(overwritten)} changed since the {self._word(step)}.")
        if edited and table is not shop.customers:
            if self._replaced(step, expected, current, edited):
                return None
            message = f"{shop.describe(table, current)} keeps its later {listed(edited)}."
            self._draft.notes.append(Finding(message=message, merge=step.merges[0]))
        return Change(table.name, current, restored, step.merges) if written else None

    def _word(self, step: Step) -> str:
        return "merge" if self._chosen[step.merges[0]].remove else "claim"

    def _spent(self, step: Step, name: str) -> bool:
        """Whether an edited column is a balance that the merge added to.

        One that is back at its old value has been spent, and restoring the other's would pay it twice.
        """
        shop, table = self._shop, step.table
        flags = {
            flag for link in shop.links.values() if link.table == table.name for flag in link.exclusive or ()
        }
        return (
            name in step.columns
            and name not in flags | shop.linking_columns(table.name) | shop.copied_columns(table.name)
            and table.column(name).kind != "boolean"
            and cells.number((step.expected or ())[table.position[name]]) is not None
            and shop.meaning(table, name) in (None, "amount")
        )

    def _replaced(self, step: Step, expected: Row, current: Row, edited: list[str]) -> bool:
        """Whether a person finds that the moved row was deleted, and that another was given its key."""
        shop, table = self._shop, step.table
        unedited = set(step.known).difference(edited, table.key, table.server_set, step.columns)
        wholly = len(edited) > 1 and not unedited
        if not wholly and set(edited).isdisjoint(shop.columns_meaning(table, "created")):
            return False
        choice = self._conflicts.ask(
            conflict_id("key_reused", table.name, "moved", self._conflicts.hash(table.key_of(current))[:10]),
            "key_reused",
            f"{shop.describe(table, current)} is so unlike the row that was moved that it may be a newer one.",
            {"restore": "It is the same row, edited: move it back.", "leave": "It is another row: leave it."},
            evidence=current,
            merge=step.merges[0],
            customers=self._chosen[step.merges[0]].customers,
            table=table.name,
            columns=edited,
            sides=[
                Side(label=label, values=shop.shown(table, row))
                for label, row in (("after the merge", expected), ("now", current))
            ],
        )
        return choice == "leave"

    def _ask_about_later_references(self, steps: list[Step]) -> None:
        as_merged = {
            (step.table.name, step.table.identity(step.current)): step.expected
            for step in steps
            if step.current and step.expected
        }
        later = LaterReferences(self._shop, self._reader, self._applied, as_merged)
        self._draft.notes += later.ask(self._draft.changes, self._chosen, self._conflicts)

    def _check_kept(self, kept: dict[Key, Row]) -> None:
        """Ask about a kept customer who may now be someone else, and explain the trouble that a missing one causes."""
        troubled = {finding.merge for finding in self._draft.impossible}
        for keep, merge in self._chosen.items():
            if keep in kept and keep in self._applied.merged_since and self._shop.is_deleted(kept[keep]):
                heir = self._applied.merged_since[keep]
                self._refuse([keep], f"Customer {keep} has been merged into {heir} since. Undo that first.")
            elif keep in kept:
                if not Person(keep, merge.detail_hashes).may_be(self._request.hash_details(kept[keep])):
                    self._ask_who(merge, kept[keep])
            elif keep in troubled:
                self._refuse(
                    [keep], f"Customer {keep} no longer exists. If they were merged since, undo that first."
                )

    def _ask_who(self, merge: PlannedMerge, row: Row) -> None:
        table = self._shop.customers
        self._conflicts.ask(
            conflict_id("identity", merge.keep, "kept"),
            "identity",
            f"Customer {merge.keep} has none of the details that they had after the merge, so the key may now be "
            "someone else's.",
            {"same": "It is the same person: go on with the undo."},
            evidence=row,
            merge=merge.keep,
            customers=(merge.keep,),
            table=table.name,
            columns=(),
            sides=[
                Side(
                    label=f"customer {merge.keep} now (then: {merge.label})",
                    values=self._shop.shown(table, row),
                )
            ],
        )

    def _refuse(self, merges: Iterable[Key], message: str) -> None:
        self._draft.impossible += (Finding(message=message, merge=merge) for merge in merges)


def _causes(change: Change, names: tuple[str, ...]) -> dict[str, Collection[Key]]:
    """Each column that a change wrote or deleted, with the merges that caused that."""
    written = changed(names, change.row, change.after) if change.after else names
    causes: dict[str, Collection[Key]] = dict.fromkeys(written, change.merges)
    for name in {column for column, _ in change.causes}.intersection(written):
        causes[name] = [merge for column, merge in change.causes if column == name]
    return causes
