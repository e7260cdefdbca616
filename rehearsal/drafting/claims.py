"""From claims to the row changes that give guest orders to their customers.

A plan records a claim as a merge that removes nobody, so it is checked, dropped, undone and erased as a merge is. A
claim for a customer of one of the plan's merges becomes part of that merge.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from rehearsal import normalize
from rehearsal.cells import Cell, Row
from rehearsal.drafting.draft import Draft, PlannedMerge
from rehearsal.drafting.graph import CACHED, Graph, Node
from rehearsal.models import Finding, Key
from rehearsal.proposal import Claim
from rehearsal.rules import claims as rule
from rehearsal.rules.claims import Claimant
from rehearsal.rules.conflicts import ConflictCollector, in_order
from rehearsal.shop.guests import NOBODY, OwnerPlace, order_key
from rehearsal.shop.places import Hop, Place
from rehearsal.shop.schema import Reference
from rehearsal.sources import places
from rehearsal.sources.guests import Accounts, GuestReader, Order
from rehearsal.sources.reader import Reader
from rehearsal.wording import listed


def add_claims(
    graph: Graph,
    draft: Draft,
    claims: Sequence[Claim],
    rows: Mapping[Key, Row],
    detail_hashes: Mapping[Key, str],
    conflicts: ConflictCollector,
    left: Collection[Key],
) -> None:
    """Add claims to the draft of a plan's merges, and a note of the guest orders that those merges leave.

    Every customer is in `rows`, and every order exists and has no owner.
    """
    shop = graph.shop
    if draft.merges and shop.mapping.guests.email:
        claimed = {key for claim in claims for key in claim.orders}
        unwatched = GuestReader(shop, Reader(graph.reader.session))
        draft.notes += _unclaimed(unwatched, draft.merges, rows, claimed)
    if claims:
        _Claiming(graph, draft, rows).add(claims, detail_hashes, conflicts, left)


class _Claiming:
    def __init__(self, graph: Graph, draft: Draft, rows: Mapping[Key, Row]) -> None:
        self._graph, self._draft, self._rows = graph, draft, rows
        self._shop = graph.shop
        self._guests = GuestReader(graph.shop, graph.reader)
        self._written: dict[str, list[Row]] = defaultdict(list)

    def add(
        self,
        claims: Sequence[Claim],
        hashes: Mapping[Key, str],
        conflicts: ConflictCollector,
        left: Collection[Key],
    ) -> None:
        shop, guests, draft = self._shop, self._guests, self._draft
        merges = {merge.keep: merge for merge in draft.merges}
        keeps = {key: merge.keep for merge in draft.merges for key in merge.customers}
        by_keep: dict[Key, list[Claim]] = defaultdict(list)
        for claim in claims:
            by_keep[keeps.get(claim.customer, claim.customer)].append(claim)
        members = {keep: merges[keep].customers if keep in merges else (keep,) for keep in by_keep}
        everyone = [key for keys in members.values() for key in keys]
        buyers = dict(zip(everyone, guests.customers([self._rows[key] for key in everyone]), strict=True))
        orders = guests.orders(key for claim in claims for key in claim.orders)
        accounts = guests.accounts({email for order in orders.values() for email in order.buyer.emails})
        self._watch_emails(orders.values())
        given: list[tuple[Key, Row, Order]] = []
        for keep, own in by_keep.items():
            [node] = self._graph.track(shop.customers, [self._rows[keep]])
            buyer = rule.together(map(buyers.__getitem__, members[keep]), buyers[keep].tenant)
            claimant = Claimant(keep, buyer, members[keep], shop.is_closed(node.new))
            wanted = [orders[key] for key in in_order(key for claim in own for key in claim.orders)]
            # A person's `leave` outlasts the doubt that had them asked.
            if still := [
                o.key for o in wanted if o.key in left and not rule.doubts(guests, accounts, claimant, o)
            ]:
                message = f"Left out, because a person chose to leave them: guest orders {listed(still)}."
                draft.notes.append(Finding(message=message))
                wanted = [order for order in wanted if order.key not in still]
            if attached := rule.settle(guests, accounts, claimant, wanted, conflicts):
                reason = "; ".join(dict.fromkeys(claim.reason for claim in own if claim.reason)) or None
                alone = PlannedMerge(keep, (), rule.label(buyer), True, reason, 0, detail_hashes=hashes[keep])
                merges[keep] = merges.get(keep, alone)._replace(
                    claimed=tuple(order.key for order in attached)
                )
                given += ((keep, node.new, order) for order in attached)
        self._drop_caches([keep for keep, merge in merges.items() if not merge.remove])
        self._write(given)
        draft.merges = list(merges.values())
        draft.changes = list(self._graph.changes())
        draft.notes += self._left_without_customer(given)
        if given and (sums := [name for name, policy in shop.mapping.fields.items() if policy == "sum"]):
            message = (
                f"Claimed orders are not added to the customers' {listed(sums)}. Whatever counts or totals a "
                "customer's orders is then too low, so have your shop work it out again."
            )
            draft.notes.append(Finding(message=message))

    def _drop_caches(self, keeps: Sequence[Key]) -> None:
        """Delete the cached attributes of customers who gain orders, as a merge does."""
        shop, graph = self._shop, self._graph
        for reference in shop.attribute_references() if "cache" in shop.mapping.columns.values() else ():
            table, key = shop.table(reference.table), shop.attributes.rules[reference.table].key
            if not key:
                continue
            values = {keep: shop.customers.getter(reference.targets)(self._rows[keep]) for keep in keeps}
            found = graph.reader.rows(reference, values.values())
            for keep, value in values.items():
                for node in graph.track(table, found[value]):
                    if shop.attributes.meaning(table.name, str(node.old[table.position[key]])) == "cache":
                        graph.drop(node, None, [keep], CACHED)

    def _write(self, given: Sequence[tuple[Key, Row, Order]]) -> None:
        """Give each order to a customer, whose row is as the plan leaves it."""
        guests, position = self._guests.places, self._shop.customers.position
        for keep, customer, order in given:
            for owner in guests.owners:
                for node in self._track(owner.place, [row for one, row in order.unowned if one is owner]):
                    self._set(node, self._pointing(owner, node.old, keep, customer), keep)
        for place in (*guests.constants, *guests.copies):
            found = places.rows_at(self._graph.reader, place, [order.row for _, _, order in given])
            for (keep, customer, _), rows in zip(given, found, strict=True):
                source = guests.copies.get(place)
                value = customer[position[source]] if source else guests.constants[place]
                for node in self._track(place, rows):
                    self._set(node, {place.column: value}, keep)
        self._graph.propagate()
        # On a server, a lookup by the row's own key is what locks it against gaining an owner.
        for name, rows in self._written.items():
            table = self._shop.table(name)
            self._graph.reader.rows(
                Reference.own(table.name, table.key), map(table.key_of, filter(table.keyed, rows))
            )

    def _pointing(self, owner: OwnerPlace, row: Row, keep: Key, customer: Row) -> dict[str, Cell]:
        """The values that make a row refer to a customer, or none if it cannot."""
        shop, reference, table = self._shop, owner.reference, owner.place.table
        values = dict(zip(reference.columns, shop.customers.getter(reference.targets)(customer), strict=True))
        for name, value in values.items():
            held = row[table.position[name]]
            if value is None or value == "":
                fault = f"customer {keep} has no {listed(reference.targets)}"
            elif name != owner.place.column and held is not None and str(held) != str(value):
                fault = f"its {name} is not that of customer {keep}"
            else:
                continue
            message = f"{shop.describe(table, row)} cannot be claimed: {fault}."
            self._draft.impossible.append(Finding(message=message, merge=keep))
            return {}
        copies = {name: customer[shop.customers.position[source]] for name, source in shop.copies(reference)}
        return values | copies | ({} if table.meets(row, reference.where) else dict(reference.where))

    def _track(self, place: Place, rows: list[Row]) -> list[Node]:
        """The nodes of the rows to be written, without any that a merge drops."""
        self._written[place.table.name] += rows
        return [node for node in self._graph.track(place.table, rows) if not node.dropped]

    def _set(self, node: Node, values: dict[str, Cell], keep: Key) -> None:
        self._graph.set(node, values, (keep,), f"claimed for {keep}")

    def _watch_emails(self, orders: Iterable[Order]) -> None:
        """Rely on who has the orders' emails, as far as a lookup can tell, so that a newcomer makes the plan stale."""
        typed = {text for order in orders for text in (*order.buyer.details["email"], *order.buyer.emails)}
        for source in self._guests.places.details["email"][:1]:
            for place in self._shop.places["email"]:
                lookup = Reference(
                    place.table.name, (place.column,), source.table.name, (source.column,), place.where, False
                )
                self._graph.reader.rows(lookup, [(text,) for text in sorted(typed)])

    def _left_without_customer(self, given: Sequence[tuple[Key, Row, Order]]) -> Iterator[Finding]:
        """A note for each column that could name the orders' customer too, and that the mapping does not list."""
        shop, reader = self._shop, Reader(self._graph.reader.session)
        written = {owner.reference for owner in self._guests.places.owners}
        hidden = {obstacle.table for obstacle in shop.schema.obstacles if obstacle.hides_rows}
        for down in shop.referring(shop.orders.name):
            table = shop.table(down.table)
            for reference in shop.referring(shop.customers.name):
                if (
                    reference.table != table.name
                    or reference in written
                    or reference.where
                    or table.name in hidden
                ):
                    continue
                if table in (shop.orders, shop.customers) or shop.is_actor(reference):
                    continue
                place = Place("", table, reference.columns[-1], ((Hop(down, up=False),),))
                found = places.values_at(reader, place, [order.row for _, _, order in given])
                if any(value is None or value in NOBODY for values in found for value in values):
                    yield Finding(
                        message=f"Rows of the claimed orders stay without a customer in {reference}. If it repeats "
                        "the order's customer, list it in the mapping under guests.also."
                    )


def _unclaimed(
    guests: GuestReader, merges: Sequence[PlannedMerge], rows: Mapping[Key, Row], claimed: set[Key]
) -> Iterator[Finding]:
    """A note for each merge whose customers' emails are on guest orders. The plan does not rely on those."""
    if not guests.places.key:
        return
    keeps = {key: merge.keep for merge in merges for key in merge.customers}
    accounts = Accounts()
    for key, buyer in zip(keeps, guests.customers([rows[key] for key in keeps]), strict=True):
        accounts.tenants.add(buyer.tenant)
        for email in buyer.emails:
            if not normalize.is_placeholder(email):
                accounts.by_email[email].append((key, buyer.tenant))
    emails = accounts.by_email.keys()
    keys = {
        order_key(row[:-1])
        for place in (guests.places.details["email"] if emails else ())
        for row in guests.scan(place, emails=emails)
        if normalize.email(row[-1]) in emails
    }
    found: dict[Key, list[Key]] = defaultdict(list)
    for key, order in guests.orders(in_order(keys - claimed)).items():
        if guests.is_claimable(order) and not guests.is_unfinished(order):
            for keep in {keeps[one] for one in accounts.having(order.buyer.emails, order.buyer.tenant)}:
                found[keep].append(key)
    for merge in merges:
        if orders := found.get(merge.keep):
            named = f"{'order' if len(orders) == 1 else 'orders'} {listed(orders)}"
            yield Finding(
                message=f"Unclaimed guest orders have an email of these customers: {named}. To attach them, claim "
                "them before this merge or beside it. Afterwards only the email that stays will match.",
                merge=merge.keep,
            )
