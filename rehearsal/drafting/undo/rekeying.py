"""Restoring a row whose key has since been given to another."""

import uuid
from collections.abc import Collection, Mapping
from itertools import count, islice

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.digests import sha256
from rehearsal.drafting.draft import Draft, PlannedMerge, Rekey
from rehearsal.drafting.undo.key_index import KeyIndex
from rehearsal.drafting.undo.steps import Step
from rehearsal.models import Finding, Key, Side
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.shop.embedding import key_text
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.reader import Reader


class Rekeying:
    """Offers new keys to the rows that an undo restores, and writes them wherever the old ones stood."""

    def __init__(
        self,
        shop: Shop,
        reader: Reader,
        draft: Draft,
        conflicts: ConflictCollector,
        chosen: Mapping[Key, PlannedMerge],
        retired: Collection[Key],
    ) -> None:
        """`chosen` are the merges to reverse, by their kept customers. No customer gets a key in `retired`."""
        self._shop, self._reader, self._draft, self._conflicts = shop, reader, draft, conflicts
        self._chosen, self._retired = chosen, retired
        self.new_keys: KeyIndex[Cell] = KeyIndex(shop)
        """Each replaced key, with the one that takes its place."""

    def restored(self, table: Table, row: Row, original: Row, columns: Collection[str]) -> Row:
        """`row` with these columns as they were, and with the new key for any key in them that has been replaced."""
        coerce, restored = self._reader.session.values.coerce, list(row)
        for name in columns:
            restored[table.position[name]] = original[table.position[name]]
        for name, key in self.new_keys.found_in(table, original, columns):
            position = table.position[name]
            restored[position] = coerce(table.columns[position], key, original[position])
        for reference, keys in self.new_keys.found_inside(table, original, columns):
            assert reference.embedding
            position = table.position[reference.columns[0]]
            cell = reference.embedding.replaced(
                restored[position], {old: key_text(new) for old, new in keys.items()}
            )
            restored[position] = coerce(table.columns[position], cell, original[position])
        return tuple(restored)

    def replace_taken(self, steps: list[Step]) -> None:
        """Offer a new key to each deleted row of one table whose own is in use."""
        shop, table = self._shop, steps[0].table
        keys = [table.key] if table.key else []
        retired: Collection[Key] = ()
        if table is shop.customers:
            keys = [(shop.key,), *(key for key in keys if shop.key not in key)]
            retired = self._retired
        deleted = [step for step in steps if not step.expected]
        for columns in keys:
            key_of = table.getter(columns)
            freed = {key_of(s.current) for s in steps if s.current and not set(columns).isdisjoint(s.columns)}
            wanted = [key_of(self.restored(table, s.original, s.original, s.columns)) for s in deleted]
            found = self._reader.rows(Reference.own(table.name, columns), wanted)
            taken = [
                (step, found[key][0])
                for step, key in zip(deleted, wanted, strict=True)
                if found[key] and key_of(found[key][0]) not in freed
            ]
            column = _replaceable_column(shop, table, columns)
            # Any other clash is the database's to refuse.
            if not taken or column is None:
                continue
            position = table.position[column]
            avoid = {*retired, *(cells.as_key(step.original[position]) for step in deleted)}
            old = [step.original[position] for step, _ in taken]
            new = _new_keys(self._reader, table, column, old, avoid)
            for (step, occupant), was, now in zip(taken, old, new, strict=True):
                self._offer(step, occupant, Rekey(table.name, column, was, now))

    def _offer(self, step: Step, occupant: Row, rekey: Rekey) -> None:
        shop, table = self._shop, step.table
        self._draft.rekeyed.append(rekey)
        self.new_keys.add(*rekey)
        row, new = shop.describe(table, step.original), cells.as_key(rekey.new)
        self._draft.notes.append(
            Finding(message=f"{row} returns under the {rekey.column} {new}.", merge=step.merges[0])
        )
        self._conflicts.ask(
            conflict_id("key_reused", table.name, self._conflicts.hash(rekey.old)[:10]),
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


def _replaceable_column(shop: Shop, table: Table, key: tuple[str, ...]) -> str | None:
    """The column of a key that only names its row, so that another value will do. None if there is no such column."""
    if table is shop.customers and shop.key in key:
        return shop.key
    sole = len(key) == 1 and key[0] not in shop.linking_columns(table.name)
    return key[0] if sole and table.column(key[0]).kind == "integer" else None


def _new_keys(
    reader: Reader, table: Table, column: str, old: list[Cell], avoid: Collection[Key]
) -> list[Cell]:
    """A free key for each old one.

    They are the same each time for the same source, so that what a person was shown is what a revision does.
    """
    by_key = Reference.own(table.name, (column,))
    if all(isinstance(key, int) for key in old):
        spare = reader.session.reads.spare_keys(table, column, len(old) + len(avoid))
        keys: list[Cell] = list(islice((key for key in spare if key not in avoid), len(old)))
        # The plan turns stale if one of them is taken.
        reader.rows(by_key, ((key,) for key in keys))
        return keys

    def is_free(key: Cell) -> bool:
        return not reader.rows(by_key, [(key,)])[key,]

    return [next(filter(is_free, (_derived(key, attempt) for attempt in count(1)))) for key in old]


def _derived(key: Cell, attempt: int) -> Cell:
    """Another key of the same form: bytes, a UUID, or text with a suffix."""
    seed = bytes.fromhex(sha256(f"{key!r} {attempt}"))
    if isinstance(key, bytes):
        # The column may hold no longer one, so a short key grows only if those of its length seem all taken.
        return seed[: len(key) if attempt <= 100 else max(len(key), 4)]
    try:
        uuid.UUID(str(key))
    except ValueError:
        return f"{key}-{attempt}"
    fresh = uuid.UUID(bytes=seed[:16], version=4)
    return str(fresh) if "-" in str(key) else fresh.hex
