"""From applied changes to the changes that reverse them, starting from the rows as they are now."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.drafting import arrivals, rekeying
from rehearsal.drafting.draft import Draft, PlannedMerge, Rekey
from rehearsal.drafting.rekeying import Holders
from rehearsal.errors import listed
from rehearsal.models import Finding, Key, Side
from rehearsal.ops.changes import Change, changed
from rehearsal.ops.execute import execute
from rehearsal.ops.operations import gather
from rehearsal.plans import stale
from rehearsal.plans.body import PlanBody
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.rules.details import Person
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.shop.vocabulary import is_additive, is_creation
from rehearsal.sources import reader as reading
from rehearsal.sources.base import Copy, Rejected
from rehearsal.sources.reader import Reader


class Blocked(Exception):
    """Why one row cannot be restored."""


@dataclass
class Step:
    """One applied change to reverse, in the columns that its table has now."""

    table: Table
    merges: tuple[Key, ...]
    known: tuple[str, ...]
    """The columns that the table had then too."""
    columns: tuple[str, ...]
    """The ones to restore."""
    original: Row
    expected: Row | None
    """The row as the merge left it. None for one that it deleted."""
    current: Row | None = None


class Undoing:
    def __init__(
        self,
        shop: Shop,
        reader: Reader,
        questions: ConflictCollector,
        applied: PlanBody,
        chosen: Sequence[PlannedMerge],
        undone: Collection[Key],
        rekeyed: Iterable[Rekey],
    ) -> None:
        """`undone` and `rekeyed` are what earlier undos did with other merges of the same plan."""
        self._shop, self._reader, self._questions, self._applied = shop, reader, questions, applied
        self._chosen = {merge.keep: merge for merge in chosen}
        self._undone = undone
        self._altered = {
            name for name, _ in stale.definitions(shop.schema).items() - applied.definitions.items()
        }
        self._draft = Draft(dangling=list(applied.dangling))
        self._new_keys: Holders[Cell] = Holders(shop)
        for rekey in rekeyed:
            self._new_keys.add(*rekey)
        self._merged_away: Holders[Key] = Holders(shop)
        for merge in applied.merges:
            for key in () if merge.keep in self._chosen or merge.keep in undone else merge.remove:
                self._merged_away.add(shop.customers.name, shop.key, key, merge.keep)

    def plan(self, copy: Copy, mark: Callable[[Row], str], retired: Collection[Key]) -> Draft:
        shop, draft = self._shop, self._draft
        kept = reading.customers(shop, self._reader, self._chosen)
        by_table = defaultdict(list)
        for change in self._applied.changes:
            if merges := tuple([merge for merge in change.merges if merge in self._chosen]):
                try:
                    step = self._step(change, merges)
                    by_table[change.table].append(step)
                except Blocked as error:
                    self._refuse(merges, str(error))
        for steps in by_table.values():
            self._locate([step for step in steps if step.expected])
            self._make_room(steps, retired if steps[0].table is shop.customers else ())
        if self._new_keys:
            originals = [(step.table, step.original) for step in chain.from_iterable(by_table.values())]
            self._new_keys.respell(self._reader, originals)
        for step in chain.from_iterable(by_table.values()):
            try:
                draft.changes += filter(None, [self._reverse(step)])
            except Blocked as error:
                self._refuse(step.merges, str(error))
        arrivals.account(shop, self._reader, self._applied, self._chosen, kept, draft)
        added = {
            name: steps[0].known for name, steps in by_table.items() if steps[0].known != steps[0].table.names
        }
        if added:
            self._fill_defaults(copy, added)
        troubled = {finding.merge for finding in draft.impossible}
        for keep, merge in self._chosen.items():
            if keep in kept and not Person(keep, merge.marks).may_be(mark(kept[keep])):
                self._ask_who(merge, kept[keep])
            elif keep in troubled and keep not in kept:
                self._refuse(
                    [keep], f"Customer {keep} no longer exists. If they were merged since, undo that first."
                )
        draft.notes = list(dict.fromkeys(draft.notes))
        return draft

    def _step(self, change: Change, merges: tuple[Key, ...]) -> Step:
        names, table = self._applied.shapes[change.table].names, self._shop.schema.tables.get(change.table)
        if table is None:
            raise Blocked(f"The table {change.table} no longer exists.")
        known = names if names == table.names else tuple(name for name in table.names if name in names)
        original, expected = (row and _fitted(names, row, table) for row in (change.row, change.after))
        if table.name in self._altered:
            original, expected = (row and self._retyped(table, row) for row in (original, expected))
        assert original
        written = changed(names, change.row, change.after) if change.after else names
        causes: dict[str, Collection[Key]] = dict.fromkeys(written, change.merges)
        for name in written if change.causes else ():
            causes[name] = [merge for column, merge in change.causes if column == name] or change.merges
        columns = tuple(name for name in written if not self._chosen.keys().isdisjoint(causes[name]))
        if len(change.merges) > len(merges):
            row = self._shop.describe(table, original)
            if others := {m for name in columns for m in causes[name] if m not in self._chosen} - set(
                self._undone
            ):
                raise Blocked(f"The merge into {listed(others)} changed {row} too. Undo them together.")
            if expected:
                back = [name for name in written if name in known and set(causes[name]) <= set(self._undone)]
                expected = self._restored(table, expected, original, back)
        if lost := [
            name
            for name in columns
            if name not in table.position and change.row[names.index(name)] is not None
        ]:
            # Beside a new column, a missing one may only have been renamed.
            if expected or known != table.names:
                raise Blocked(f"{table.name} no longer has {listed(lost)}, which must be restored.")
            self._draft.notes.append(
                Finding(message=f"{table.name} no longer has {listed(lost)} to restore.")
            )
        columns = tuple(name for name in columns if name in known and not table.column(name).generated)
        return Step(table, merges, known, columns, original, expected)

    def _retyped(self, table: Table, row: Row) -> Row:
        """The row in the types that its columns have now."""
        now = tuple(map(self._reader.session.values.coerce, table.columns, row, row))
        if converted := changed(table.names, row, now):
            message = f"{table.name} has a new type for {listed(converted)}. Check the converted values."
            self._draft.notes.append(Finding(message=message))
        return now

    def _locate(self, steps: list[Step]) -> None:
        """Find each moved row again: by its key, or with none by all that it holds."""
        lookups: dict[Reference, list[tuple[Step, Row]]] = defaultdict(list)
        for step in steps:
            table, row = step.table, step.expected or ()
            if table.keyed(row):
                lookups[Reference.own(table.name, table.key)].append((step, row))
            elif usable := [
                reference
                for reference in self._shop.followed
                if reference.table == table.name and None not in table.getter(reference.columns)(row)
            ]:
                # A row that was only added to, or demoted, has moved by no reference.
                moved = (r for r in usable if not set(r.columns).isdisjoint(step.columns))
                lookups[next(moved, usable[0])].append((step, row))
        for reference, wanted in lookups.items():
            table, known = wanted[0][0].table, wanted[0][0].known
            held = table.getter(reference.columns)
            content = (
                table.key_of
                if reference.is_own
                else table.getter(n for n in known if n not in table.server_set)
            )
            copies = defaultdict(list)
            for rows in self._reader.rows(reference, (held(row) for _, row in wanted)).values():
                for text, alike in _by_content(rows, content).items():
                    copies[text] = alike
            for step, row in wanted:
                if alike := copies[repr(content(row))]:
                    step.current = alike[0] if reference.is_own else alike.pop()

    def _make_room(self, steps: list[Step], retired: Collection[Key]) -> None:
        """Offer a new key to each deleted row whose own is in use."""
        shop, table = self._shop, steps[0].table
        for columns in dict.fromkeys([(shop.key,), table.key] if table is shop.customers else [table.key]):
            if not columns or (columns != (shop.key,) and table is shop.customers and shop.key in columns):
                continue
            key = table.getter(columns)
            leaving = {key(s.current) for s in steps if s.current and not set(columns).isdisjoint(s.columns)}
            gone = [
                (s, key(self._restored(table, s.original, s.original, s.columns)))
                for s in steps
                if not s.expected
            ]
            found = self._reader.rows(Reference.own(table.name, columns), (value for _, value in gone))
            taken = [(s, row) for s, value in gone for row in found[value][:1] if key(row) not in leaving]
            # Any other clash is the database's to refuse.
            if taken and (column := rekeying.movable(shop, table, columns)):
                position = table.position[column]
                avoid = {*retired, *(cells.as_key(step.original[position]) for step, _ in gone)}
                old = [step.original[position] for step, _ in taken]
                new = rekeying.new_keys(self._reader, table, column, old, avoid)
                for (step, occupant), was, now in zip(taken, old, new, strict=True):
                    self._offer(step, occupant, Rekey(table.name, column, was, now))

    def _offer(self, step: Step, occupant: Row, rekey: Rekey) -> None:
        shop, table = self._shop, step.table
        self._draft.rekeyed.append(rekey)
        self._new_keys.add(*rekey)
        row, new = shop.describe(table, step.original), cells.as_key(rekey.new)
        self._draft.notes.append(
            Finding(message=f"{row} returns under the {rekey.column} {new}.", merge=step.merges[0])
        )
        self._questions.ask(
            conflict_id("key_reused", table.name, self._questions.hash(rekey.old)[:10]),
            "key_reused",
            f"The key of {row} has been given to another row since the merge.",
            {"new_key": f"Restore it under the {rekey.column} {new}, with all that refers to it."},
            evidence=step.original,
            merge=step.merges[0],
            customers=self._chosen[step.merges[0]].customers,
            table=table.name,
            columns=(rekey.column,),
            sides=[
                Side(label="to restore", values=shop.shown(table, step.original)),
                Side(label="has the key now", values=shop.shown(table, occupant)),
            ],
        )

    def _reverse(self, step: Step) -> Change | None:
        table, current, expected = step.table, step.current, step.expected

        def refuse(what: str) -> Blocked:
            return Blocked(f"{self._shop.describe(table, expected or step.original)} {what}")

        for _, keep in self._merged_away.found(table, step.original, step.columns):
            raise refuse(f"refers to a customer who was merged into {keep}. Undo that merge with this one.")
        if self._new_keys and (
            unfollowed := set(step.columns).intersection(self._applied.shapes[table.name].linking)
            - self._shop.linking_columns(table.name)
        ):
            raise refuse(
                f"may need a new key in {listed(sorted(unfollowed))}, which is no longer followed. Map it again."
            )
        if not expected:
            restored = self._restored(table, step.original, step.original, step.columns)
            return Change(table.name, None, restored, step.merges, "restored")
        if not current:
            raise refuse("is no longer there as the merge left it.")
        restored = self._restored(table, current, step.original, step.columns)
        edited = [
            n
            for n in changed(table.names, expected, current)
            if n in step.known and n not in table.server_set
        ]
        moved = changed(table.names, current, restored) if edited else step.columns
        if overwritten := [name for name in edited if name in moved or self._spent(step, name)]:
            raise refuse(f"has had its {listed(overwritten)} changed since the merge.")
        if edited and table is not self._shop.customers:
            if self._replaced(step, expected, current, edited):
                return None
            row = self._shop.describe(table, current)
            self._draft.notes.append(
                Finding(message=f"{row} keeps its later {listed(edited)}.", merge=step.merges[0])
            )
        return Change(table.name, current, restored, step.merges) if moved else None

    def _spent(self, step: Step, name: str) -> bool:
        """A balance that is back at its old value has been spent, and restoring the other's would pay it twice."""
        shop, table = self._shop, step.table
        flags = {
            flag for link in shop.links.values() if link.table == table.name for flag in link.exclusive or ()
        }
        return (
            name in step.columns
            and name not in flags | shop.linking_columns(table.name)
            and table.column(name).kind != "boolean"
            and cells.number((step.expected or ())[table.position[name]]) is not None
            and is_additive(name)
        )

    def _replaced(self, step: Step, expected: Row, current: Row, edited: list[str]) -> bool:
        """Whether a person finds that the moved row was deleted, and that another was given its key."""
        shop, table = self._shop, step.table
        wholly = len(edited) > 1 and set(step.known) <= {
            *edited,
            *table.key,
            *table.server_set,
            *step.columns,
        }
        if not wholly and not any(map(is_creation, edited)):
            return False
        choice = self._questions.ask(
            conflict_id("key_reused", table.name, "moved", self._questions.hash(table.key_of(current))[:10]),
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

    def _restored(self, table: Table, row: Row, original: Row, columns: Collection[str]) -> Row:
        """`row` with these columns as they were, and any key in them that has been replaced."""
        cells = list(row)
        for name in columns:
            cells[table.position[name]] = original[table.position[name]]
        for name, key in self._new_keys.found(table, original, columns):
            position = table.position[name]
            cells[position] = self._reader.session.values.coerce(
                table.columns[position], key, original[position]
            )
        return tuple(cells)

    def _fill_defaults(self, copy: Copy, known: dict[str, tuple[str, ...]]) -> None:
        """Learn what a restored row gets in columns added since, by inserting it without them."""
        schema, changes = self._shop.schema, self._draft.changes
        operations = gather(schema, changes)
        for n, operation in enumerate(operations):
            if operation.action == "insert" and operation.table in known:
                kept = [i for i, name in enumerate(operation.columns) if name in known[operation.table]]
                narrowed = [tuple(row[i] for i in kept) for row in (operation.columns, *operation.values)]
                operations[n] = operation._replace(columns=tuple(map(str, narrowed[0])), values=narrowed[1:])
                new = listed(name for name in operation.columns if name not in known[operation.table])
                message = (
                    f"Rows restored to {operation.table} get the default of {new}, added since. If a column "
                    "needs a value and has no default, give it one and refresh."
                )
                self._draft.notes.append(Finding(message=message))
        with suppress(Rejected), copy.scratch.savepoint(keep=False):
            execute(copy.scratch, operations)
            for name, difference in copy.differences().items():
                table = schema.tables[name]
                content = table.getter(n for n in known.get(name, ()) if n not in table.server_set)
                filled = _by_content(difference.come, content) if name in known else {}
                for n, change in enumerate(changes):
                    if (
                        change.table == name
                        and not change.before
                        and (rows := filled.get(repr(content(change.row))))
                    ):
                        changes[n] = change._replace(after=rows.pop())

    def _ask_who(self, merge: PlannedMerge, row: Row) -> None:
        table = self._shop.customers
        self._questions.ask(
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


def _fitted(names: tuple[str, ...], row: Row, table: Table) -> Row:
    return row if names == table.names else tuple(map(dict(zip(names, row, strict=True)).get, table.names))


def _by_content(rows: Iterable[Row], content: Callable[[Row], Row]) -> dict[str, list[Row]]:
    found = defaultdict(list)
    for row in rows:
        found[repr(content(row))].append(row)
    return found
