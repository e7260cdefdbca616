"""Completes a mapping from the catalogue, a sample of the rows and the names, and says how each part is known.

This package and `shop/vocabulary.py` are the only places that read a name for its meaning.
"""

from collections.abc import Iterator
from contextlib import suppress

from rehearsal import cells
from rehearsal.digests import digest
from rehearsal.errors import RehearsalError
from rehearsal.models import Fact, Model
from rehearsal.shop import spelling, validation, vocabulary
from rehearsal.shop.detection import (
    access,
    choice,
    crowds,
    customers,
    elsewhere,
    guests,
    meanings,
    owner,
    references,
    repeats,
    secrets,
    tallies,
)
from rehearsal.shop.detection.findings import BY_NAME, Findings
from rehearsal.shop.mapping import Customers, Orders, ShopMapping
from rehearsal.shop.refusals import Reach
from rehearsal.shop.sampling.samples import RowReader, Samples
from rehearsal.shop.schema import Reference, Schema

VERSION = 11
"""Raise this when the same shop would be detected otherwise, so that connected sources are detected again."""


class ProfileUse(Model):
    """What a profile came to, with those of its variants whose signs held."""

    title: str
    afterwards: tuple[str, ...] = ()
    inputs: str
    """A hash of the profile and of which variants those were."""


class Detection(Model):
    """The complete mapping of a shop, and the basis of each entry."""

    mapping: ShopMapping
    facts: tuple[Fact, ...]
    sampled: dict[str, int]
    """How many rows each table had, if too few to fill a sample."""
    crowds: tuple[str, ...] = ()
    """Hashes of the emails and phones that a crowd shares."""
    inputs: str
    """A hash of all else that it was worked out from."""
    profile: ProfileUse | None = None

    def holds(self, schema: Schema, given: ShopMapping, saved: ShopMapping) -> bool:
        """Whether the schema and what people said are as they were."""
        return self.inputs == inputs(schema, given, saved)

    def outgrown(self, reader: RowReader) -> bool:
        """Whether a table that was too small to fill a sample has more than doubled since."""
        return reader.exceeds({name: 2 * size for name, size in self.sampled.items()})

    def pinned(self, given: ShopMapping) -> ShopMapping:
        """`given`, with the parts that no later detection may change: the tables, the key and the owner."""
        customers, orders = self.mapping.customers, self.mapping.orders
        about_customers = given.customers.model_copy(update={"table": customers.table, "key": customers.key})
        about_orders = given.orders.model_copy(update={"table": orders.table, "customer": orders.customer})
        return given.model_copy(update={"customers": about_customers, "orders": about_orders})


def inputs(schema: Schema, given: ShopMapping, saved: ShopMapping) -> str:
    """A hash of what a detection is worked out from, apart from the rows and the profile."""
    return digest([VERSION, schema.fingerprint, given.plain(), saved.plain()])


def detect(
    schema: Schema, reader: RowReader, given: ShopMapping, saved: ShopMapping, earlier: ShopMapping
) -> Detection:
    """Fill in all that `given` and `saved` leave out. The tables and the secrets of `earlier` stay."""
    samples = Samples(reader)
    chosen = choice.choose(with_tables_of(earlier, given), schema, samples)
    findings = Findings(
        schema,
        samples,
        chosen,
        given=spelling.respell(given, schema, *chosen),
        saved=spelling.respell(saved, schema, *chosen),
        earlier=_fitting(earlier, schema, chosen[0].name, chosen[1].name),
    )
    if not given.customers.table:
        findings.explain("customers.table", chosen[0].name, "guessed", BY_NAME)
    if not given.orders.table:
        findings.explain("orders.table", chosen[1].name, "guessed", BY_NAME)
    owner.detect(findings)
    secrets.detect(findings)
    elsewhere.detect_attributes(findings)
    validation.check(findings.shop, spelling.respell(given, schema, *chosen))
    customers.detect_roles(findings)
    _detect_referring_tables(findings)
    customers.detect_policies(findings)
    tallies.detect(findings)
    removable = sorted(Reach(findings.shop).whole - {chosen[0].name})
    references.ReferenceSearch(findings, [chosen[0], *(schema.tables[name] for name in removable)]).detect()
    references.explain_suspects(findings)
    guests.detect(findings)
    shared = crowds.detect(findings)
    return Detection(
        crowds=tuple(shared),
        mapping=findings.mapping,
        facts=tuple(findings.facts()),
        sampled=findings.samples.sizes,
        inputs=inputs(schema, given, saved),
    )


def require_amounts(mapping: ShopMapping, schema: Schema, reader: RowReader) -> None:
    """Refuse a total that mostly holds something other than numbers. Text such as "12.50" will do."""
    orders, total = schema.tables[mapping.orders.table or ""], mapping.orders.total
    sampled = Samples(reader).values(orders, total) if total and total in orders.position else []
    if sum(cells.number(value) is None for value in sampled) > len(sampled) / 2:
        raise RehearsalError(
            "invalid_mapping",
            f"{orders.name}.{total} does not hold numbers, so it cannot be the order total. Choose another column, "
            "or none.",
        )


def still_fitting(
    saved: ShopMapping, overruling: ShopMapping, given: ShopMapping, schema: Schema, reader: RowReader
) -> ShopMapping:
    """The saved answers whose columns still exist, and on which `overruling` is silent."""
    if not saved.plain():
        return saved
    chosen = choice.choose(given, schema, Samples(reader))
    said = spelling.respell(overruling, schema, *chosen)
    kept = ShopMapping()
    for answer in _answers(saved, said):
        with suppress(RehearsalError):
            kept = kept.overlaid_with(spelling.respell(answer, schema, *chosen))
    return kept


def _answers(saved: ShopMapping, overruling: ShopMapping) -> Iterator[ShopMapping]:
    """Each saved answer that is not overruled, as a mapping of its own."""
    for name, policy in saved.fields.items():
        if name not in overruling.fields:
            yield ShopMapping(fields={name: policy})
    for name, meaning in saved.columns.items():
        if name not in overruling.columns:
            yield ShopMapping(columns={name: meaning})
    for group in saved.customers.together:
        yield ShopMapping(customers=Customers(together=(group,)))
    subjects = {rule.subject: rule for rule in overruling.references}
    for rule in saved.references:
        other = subjects.get(rule.subject)
        if other is None:
            yield ShopMapping(references=(rule,))
        elif rule.collision and not other.collision:
            yield ShopMapping(references=(rule.saying(collision=rule.collision),))


def with_tables_of(earlier: ShopMapping, given: ShopMapping) -> ShopMapping:
    """`given`, with the earlier tables where it names none. A later table never changes which are the shop's."""
    about_customers = given.customers.model_copy(
        update={"table": given.customers.table or earlier.customers.table}
    )
    about_orders = given.orders.model_copy(update={"table": given.orders.table or earlier.orders.table})
    return given.model_copy(update={"customers": about_customers, "orders": about_orders})


def _fitting(earlier: ShopMapping, schema: Schema, customers_table: str, orders_table: str) -> ShopMapping:
    """The key, the owner and the secrets that were detected earlier, without columns that have gone."""
    table = schema.tables[customers_table]
    secret = []
    for place in earlier.customers.secret:
        with suppress(RehearsalError):
            spelling.respelled(schema, table, place)
            secret.append(place)
    key, owner = earlier.customers.key, earlier.orders.customer
    return ShopMapping(
        customers=Customers(key=key and spelling.column(table, key), secret=tuple(secret)),
        orders=Orders(customer=owner and spelling.respelled(schema, schema.tables[orders_table], owner)),
    )


def _detect_referring_tables(findings: Findings) -> None:
    """Detect what a merge must know of each table that it can reach. What is found may let it reach further."""
    done: set[Reference] = set()
    while new := [reference for reference in Reach(findings.shop).references if reference not in done]:
        done.update(new)
        for reference in new:
            if vocabulary.is_actor(reference.columns[-1]) and reference.table != findings.customers.name:
                table = findings.schema.tables[reference.table]
                findings.add_meaning(table, reference.columns[-1], "actor", "guessed", BY_NAME)
            access.detect(findings, reference)
            if reference.parent == findings.customers.name:
                repeats.detect(findings, reference)
    reach = Reach(findings.shop)
    for table in findings.schema.tables.values():
        if table.name in reach.whole:
            meanings.detect(findings, table)
        elif reach.columns[table.name]:
            meanings.detect_creation(findings, table)
