"""Asking about columns that look like references and hold a removed key."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.errors import listed
from rehearsal.models import Key, Side
from rehearsal.plans.reader import Reader
from rehearsal.rules.questions import Questions, conflict_id
from rehearsal.sources import names, suspects
from rehearsal.sources.mapping import Link
from rehearsal.sources.schema import Reference
from rehearsal.sources.shop import Shop


def ask(
    shop: Shop, reader: Reader, removals: Sequence[tuple[Row, Row]], questions: Questions
) -> Iterator[tuple[str, Link]]:
    """Each conflict's id, with the entry that its answer adds to the mapping.

    `removals` has each removed customer's row, and the row that is kept in its place.
    """
    answered = {link.subject for link in shop.mapping.references}
    for suspect in suspects.suspects(shop):
        reference, kind = suspect.reference, suspect.discriminator
        table, target = shop.table(reference.table), shop.customers.getter(reference.targets)
        removed = [row for row, kept in removals if target(row) != target(kept)]
        found = reader.rows(reference, map(target, removed))
        hits: dict[Cell, list[tuple[Key, Row]]] = defaultdict(list)
        for customer in removed:
            for row in found[target(customer)]:
                hits[row[table.position[kind]] if kind else None].append((shop.key_of(customer), row))
        for value, rows in hits.items():
            if kind and not _means_customers(shop, reader, reference.table, kind, value):
                continue
            where = {kind: cells.as_key(value)} if kind else {}
            link = Link(
                table=table.name,
                column=reference.columns,
                where=where,
                target=None if reference.targets == (shop.key,) else reference.targets,
            )
            if link.subject in answered:
                continue
            id = conflict_id("reference", table.name, *reference.columns, *where.values())
            place = f"{reference} where {cells.label(where)}" if where else str(reference)
            keys = list(dict.fromkeys(key for key, _ in rows))
            questions.ask(
                id,
                "reference",
                f"{place} has no foreign key, but looks like a reference to {shop.customers.name} and holds the "
                f"{reference.targets[0]} of {listed(keys, 5)} in {len(rows):,} row{'s' * (len(rows) > 1)}.",
                {
                    "follow": "It refers to customers: move its rows, now and in later plans.",
                    "ignore": "It means something else: leave it alone, now and in later plans.",
                },
                evidence=id,
                merge=None,
                customers=keys,
                table=table.name,
                columns=reference.columns,
                sides=[
                    Side(label=shop.describe(table, row), values=shop.shown(table, row))
                    for _, row in rows[:3]
                ],
            )
            yield id, link


def _means_customers(shop: Shop, reader: Reader, table: str, column: str, value: Cell) -> bool:
    """Whether a polymorphic reference's type names customers, itself or in the table of types that it points to."""
    labels = [value]
    for key in shop.table(table).foreign_keys:
        if key.columns == (column,):
            rows = reader.rows(Reference.own(key.parent, key.targets), [(value,)], watch=False)[value,]
            labels = [cell for row in rows for cell in row]
    texts = [label for label in labels if isinstance(label, str)]
    # A bare number could mean anything, so a person is asked.
    return value is not None and (not texts or any(names.has(text, suspects.nouns(shop)) for text in texts))
