"""From merges to the row changes that carry them out."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import chain, islice
from types import MappingProxyType
from typing import NamedTuple

from rehearsal import cells, rules
from rehearsal.cells import Row
from rehearsal.drafting import attributes, collisions, marking, self_links, undeclared
from rehearsal.drafting.access import Access
from rehearsal.drafting.claims import add_claims
from rehearsal.drafting.draft import Draft, PlannedMerge, orders_moved, row_tags
from rehearsal.drafting.graph import Graph
from rehearsal.drafting.moved_rows import with_references
from rehearsal.models import Finding, Key, Taken
from rehearsal.ops.changes import Change
from rehearsal.proposal import Claim, Merge
from rehearsal.rules import custom
from rehearsal.rules.conflicts import ConflictCollector
from rehearsal.rules.fields import Fields, Survivor
from rehearsal.rules.identity import Identity
from rehearsal.rules.packs import RuleSet
from rehearsal.shop.schema import Reference
from rehearsal.shop.shop import Shop
from rehearsal.shop.wide import WideShop
from rehearsal.sources import places
from rehearsal.sources.base import Session
from rehearsal.sources.reader import Reader
from rehearsal.sources.records import CustomerRecords
from rehearsal.wording import listed


class MergeRequest(NamedTuple):
    """The merges to draft, and what the workspace knows about their customers."""

    merges: Sequence[Merge]
    rows: Mapping[Key, Row]
    rules: RuleSet
    detail_hashes: Mapping[Key, str]
    hash_details: Callable[[Row], str]
    apart: Sequence[tuple[Key, Key]]
    """Pairs that are marked as different people."""
    doubted: Collection[tuple[Key, Key]]
    """Pairs that were marked, of which one customer has since changed or been replaced."""
    notes: Sequence[Finding]
    """What the reviewer should read first."""
    claims: Sequence[Claim] = ()
    merged: Mapping[Key, Key] = MappingProxyType({})
    """The marked customers that an earlier plan merged away, each with the customer they went into."""
    left: Collection[Key] = ()
    """The guest orders that a person chose to leave, in an earlier revision."""


def draft_merges(
    shop: Shop, reader: Reader, scratch: Session, request: MergeRequest, conflicts: ConflictCollector
) -> Draft:
    """The finished draft of these merges and claims. The conflicts that they raise go to `conflicts`."""
    merging = Merging(shop, reader, request.merges, request.rows, conflicts, request.doubted)
    made = merging.plan(request.rules.rules, scratch)
    made.merges = list(merging.records(request.detail_hashes, request.hash_details))
    add_claims(
        merging.graph, made, request.claims, request.rows, request.detail_hashes, conflicts, request.left
    )
    made.merges = with_references(shop, reader, made.merges, made.changes)
    # The kept customer is among them, since a `take` can replace the email that rows know them by.
    removed = [
        (key, request.rows[key], merging.nodes[merge.keep].new)
        for merge in request.merges
        for key in merge.customers
    ]
    made.links.update(undeclared.ask(merging.graph, removed, conflicts))
    made.notes[:0] = request.notes
    made.forbidden += (Finding(message=fault.for_any_face()) for fault in request.rules.faults)
    made.forbidden += _marked_pairs(request)
    made.forbidden += (
        Finding(
            message=f"Customer {key} has been merged into {request.merged[key]} already. Leave them out, or "
            "undo that merge.",
            merge=merge.keep,
        )
        for merge in made.merges
        for key in merge.customers
        if key in request.merged
    )
    return made


def _marked_pairs(request: MergeRequest) -> Iterator[Finding]:
    """A finding for each pair of different people that is still in a merge."""
    keeps = {key: merge.keep for merge in request.merges for key in merge.customers}
    for first, second in request.apart:
        if first in keeps and second in keeps:
            yield Finding(
                message=f"Customers {first} and {second} are marked as different people. Leave one out; if "
                "the mark is wrong, a person can withdraw it.",
                merge=keeps[first],
            )


def _repeated_keys(shop: Shop, changes: Sequence[Change]) -> Iterator[Finding]:
    """A note for each list that named two of a merge's customers, and so comes to name one twice."""
    for reference in shop.embedded:
        table, embedding = shop.table(reference.table), reference.embedding
        cell = table.getter(reference.columns)
        for change in changes:
            if change.table != table.name or not change.after or not embedding:
                continue
            if len(embedding.keys(*cell(change.after))) < len(embedding.keys(*cell(change.row))):
                message = f"The {reference.columns[0]} of {shop.describe(table, change.row)} will hold one key twice."
                yield Finding(message=message, merge=change.merges[0])


class Judged(NamedTuple):
    """A merge's customers as the rules saw them, and what those chose."""

    shop: Shop
    rows: Mapping[Key, Row]
    survivor: Survivor

    def widened(self, keep: Key, row: Row) -> Row:
        """The kept customer's future row, with what it comes to hold in other tables."""
        if not isinstance(self.shop, WideShop):
            return row
        names = (extra.place.name for extra in self.shop.extras)
        return (*row, *(attributes.value_after(self.shop, n, keep, self.rows, self.survivor) for n in names))


class Merging:
    """The drafting of some merges, in the order of `plan`."""

    def __init__(
        self,
        shop: Shop,
        reader: Reader,
        merges: Sequence[Merge],
        rows: Mapping[Key, Row],
        conflicts: ConflictCollector,
        doubted: Collection[tuple[Key, Key]] = (),
    ) -> None:
        """Reads every row that refers to one of the merges' customers."""
        self.shop = shop
        self.merges = merges
        self.graph = Graph(shop, reader)
        self.draft = Draft(impossible=self.graph.impossible)
        self._conflicts = conflicts
        self._fields = cache(Fields)
        self._identity = cache(partial(Identity, doubted=doubted))
        self._judged: dict[Key, Judged] = {}
        keys = [key for merge in merges for key in merge.customers]
        self.nodes = dict(
            zip(keys, self.graph.track(shop.customers, map(rows.__getitem__, keys)), strict=True)
        )
        self._related: dict[str, list[Reference]] = defaultdict(list)
        for reference in shop.referring(shop.customers.name):
            self.graph.attach(reference, self.nodes.values())
            self._related[reference.table].append(reference)
        self._records = CustomerRecords(shop, reader, {key: rows[key] for key in keys})
        self._distant = self._read_distant_details()

    def _read_distant_details(self) -> dict[str, dict[Key, list[Row]]]:
        """The customers' rows in each table that has some of their details, and does not refer to them."""
        rows, found = [node.old for node in self.nodes.values()], {}
        for place in chain.from_iterable(self.shop.places.values()):
            if not place.single and place.table.name not in self._related:
                own = places.rows_at(self.graph.reader, place, rows)
                found[place.table.name] = dict(zip(self.nodes, own, strict=True))
        return found

    @cached_property
    def _orders(self) -> dict[Key, list[Row]]:
        rows = [node.old for node in self.nodes.values()]
        return dict(zip(self.nodes, places.orders_of(self.shop, self.graph.reader, rows), strict=True))

    @cached_property
    def _currencies(self) -> dict[Key, set[cells.Cell]]:
        orders = list(chain.from_iterable(self._orders.values()))
        used = iter(places.value_at(self.graph.reader, self.shop.currency, orders))
        return {key: set(islice(used, len(own))) for key, own in self._orders.items()}

    def judge(self, merge: Merge, own: Sequence[rules.Rule]) -> Judged:
        """Ask every rule about one merge."""
        shop, rows = self._records.widen(merge.customers, merge.take)
        keep, *remove = (self._customer(shop, key, rows[key]) for key in merge.customers)
        view = rules.Merge(keep, tuple(remove), MappingProxyType(merge.take), merge.reason)
        self._identity(shop).check(view, self._conflicts)
        self.draft.forbidden += custom.consult(own, view, shop.customers.name, self._conflicts)
        survivor = self._fields(shop).settle(merge, rows, self._conflicts)
        self.draft.forbidden += (Finding(message=text, merge=merge.keep) for text in survivor.forbidden)
        return Judged(shop, rows, survivor)

    def plan(self, own: Sequence[rules.Rule], scratch: Session) -> Draft:
        """Settle the kept customers' values, move what refers to the removed ones, and settle what that raises."""
        graph = self.graph
        for merge in self.merges:
            self._keep(merge, self.judge(merge, own))
            kept = self.nodes[merge.keep]
            for rank, key in enumerate(merge.remove, 1):
                self.nodes[key].rank = rank
                note = f"merged into {merge.keep}" if merge.reassign else "deleted, with nothing moved"
                graph.drop(self.nodes[key], kept if merge.reassign else None, kept.own, note)
                if self.shop.mapping.customers.removal == "mark":
                    marking.mark(graph, self.nodes[key])
        graph.propagate()
        self.draft.impossible += self._shared_targets()
        self_links.settle(graph, [self.nodes[merge.keep] for merge in self.merges], self._conflicts)
        access = Access(graph, self._conflicts)
        access.settle(self.nodes.values())
        collisions.settle(graph, scratch, self._conflicts, then=access.settle_below)
        for merge in self.merges:
            self._remark(merge)
        self.draft.changes = list(graph.changes())
        self.draft.notes += _repeated_keys(self.shop, self.draft.changes)
        return self.draft

    def _keep(self, merge: Merge, judged: Judged) -> None:
        """Give the kept customer the values that were chosen, in their own row and elsewhere."""
        self._judged[merge.keep] = shop, rows, survivor = judged
        kept, own = self.nodes[merge.keep], self.shop.customers.position
        kept.own = (merge.keep,)
        kept.donors = {name: self.nodes[key] for name, key in survivor.donors.items() if name in own}
        combined = {name: value for name, value in survivor.combined.items() if name in own}
        if kept.donors or combined:
            self.graph.set(kept, combined, kept.own)
        if isinstance(shop, WideShop) and merge.reassign:
            attributes.settle(
                self.graph, shop, {key: self.nodes[key] for key in merge.customers}, rows, survivor
            )

    def records(
        self, hashes: Mapping[Key, str], hash_details: Callable[[Row], str]
    ) -> Iterator[PlannedMerge]:
        """The merges as a plan records them."""
        shop = self.shop
        moved = orders_moved(shop, self.draft.changes)
        for merge in self.merges:
            kept, judged = self.nodes[merge.keep], self._judged[merge.keep]
            label = judged.shop.label(judged.widened(merge.keep, kept.new))
            yield PlannedMerge(
                merge.keep, merge.remove, label, merge.reassign, merge.reason, moved[merge.keep],
                tuple(row_tags(shop.holders, [order.new for order in kept.below(shop.owner)])),
                hashes[merge.keep] if kept.new is kept.old else hash_details(kept.new),
            )  # fmt: skip

    def _customer(self, shop: Shop, key: Key, row: Row) -> rules.Customer:
        related = {name: partial(self._rows_of, key, name) for name in (*self._related, *self._distant)}
        values = shop.masker(shop.customers).masked(row)
        return rules.Customer(key, values, related, partial(self._rows_of, key, None))

    def _rows_of(self, key: Key, name: str | None) -> list[dict[str, cells.Cell]]:
        """A customer's rows in a table, masked. With no table's name, the orders that are their own."""
        if name is None:
            rows = self._orders[key]
        elif name in self._distant:
            rows = self._distant[name][key]
        else:
            below = (child for reference in self._related[name] for child in self.nodes[key].below(reference))
            rows = [child.old for child in dict.fromkeys(below)]
        return list(map(self.shop.masker(self.shop.table(name or self.shop.orders.name)).masked, rows))

    def _shared_targets(self) -> Iterator[Finding]:
        """A finding for rows that may be a stranger's, because their reference holds a column that is not unique."""
        table = self.shop.customers
        for reference in self.shop.referring(table.name):
            if reference.declared or reference.targets == (self.shop.key,):
                continue
            target = self.graph.targets(reference)
            owners = [node for node in self.nodes.values() if node.dropped and node.below(reference)]
            found = self.graph.reader.rows(
                Reference.own(table.name, reference.targets), (target(n.old) for n in owners)
            )
            for node in owners:
                holders = self.graph.track(table, found[target(node.old)])
                if strangers := [
                    self.shop.key_of(other.old) for other in holders if other.final is not node.final
                ]:
                    yield Finding(
                        message=f"The rows of {reference} cannot be told from those of customer {listed(strangers)}, "
                        f"who has the same {listed(reference.targets)} as {self.shop.key_of(node.old)}.",
                        merge=node.own[0],
                    )

    def _remark(self, merge: Merge) -> None:
        """Add a merge's notes and takes to the draft, and the rows that stay where they are."""
        kept, judged = self.nodes[merge.keep], self._judged[merge.keep]
        shop, future = judged.shop, judged.widened(merge.keep, kept.new)
        rows, fields = {key: judged.rows[key] for key in merge.customers}, self._fields(shop)
        notes = list(fields.accounts.lost_logins(rows, future))
        if shop.is_closed(future) and not all(map(shop.is_closed, rows.values())):
            notes.append(f"Customer {merge.keep} is kept, yet is marked as deleted or inactive.")
        if shop.currency:
            used = [self._currencies[key] for key in merge.customers]
            if len(together := set().union(*used)) > max(map(len, used)):
                shown = sorted(str(cells.show(value)) for value in together)
                notes.append(f"Customer {merge.keep} will have orders in {listed(shown)}.")
        self.draft.notes += (Finding(message=note, merge=merge.keep) for note in notes)
        donors = kept.absorbed if kept.donors else ()
        for other in donors:
            for reference, children in (other.children or {}).items():
                held = shop.table(reference.table).getter(reference.columns)
                # Another merge may move or drop the row through another reference, and be undone before or after.
                self.draft.stayed += (
                    f"{child.table.name} {tag}"
                    for child in children
                    if held(child.new) == held(child.old) and not (child.dropped and merge.keep in child.own)
                    for tag in dict.fromkeys(row_tags(child.table, [child.old, child.new]))
                )
        for column, donor in fields.takes(merge).items():
            before, after = (
                shop.shown(shop.customers, row, [column])[column] for row in (rows[merge.keep], future)
            )
            self.draft.takes.append(
                Taken(merge=merge.keep, column=column, donor=donor, before=before, after=after)
            )
