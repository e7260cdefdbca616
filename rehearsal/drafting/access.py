"""Rows that would give the kept customer a role, or let someone in as them: logins, sessions and tokens."""

from collections.abc import Iterable, Sequence

from rehearsal.drafting import deletions
from rehearsal.drafting.graph import Graph, Node
from rehearsal.models import Side
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.shop.mapping import ShopMapping
from rehearsal.shop.schema import Reference, Table
from rehearsal.shop.shop import BOOKKEEPING
from rehearsal.wording import counted

_SHOWN = 20


class Access:
    def __init__(self, graph: Graph, conflicts: ConflictCollector) -> None:
        self._graph = graph
        self._shop = graph.shop
        self._conflicts = conflicts

    def settle(self, customers: Iterable[Node]) -> None:
        """Ask about, or revoke, the access that each removed customer has through rows of their own."""
        shop = self._shop
        references = list(filter(shop.gives_access, shop.referring(shop.customers.name)))
        for customer in customers:
            if not customer.dropped or not references:
                continue
            for reference in references:
                rows = [node for node in customer.below(reference) if not node.dropped]
                if rows and shop.link(reference).action == "revoke":
                    self._revoke(reference, customer, rows)
                elif rows and customer.heir:
                    self._ask(
                        reference, customer, self._new_to_the_heir(reference, customer, rows, references)
                    )

    def settle_below(self, table: Table) -> None:
        """Settle the credentials that hang off a table of logins, once it is known which of the logins stay."""
        shop = self._shop
        for reference in filter(shop.gives_access, shop.referring(table.name)):
            logins = [node for node in self._graph.nodes[table.name].values() if node.merges]
            self._graph.attach(reference, logins)
            for login in logins:
                rows = [node for node in login.below(reference) if not node.dropped]
                owners = [node for node in login.links.values() if node.table is shop.customers]
                owner = next((node for node in owners if node.dropped), next(iter(owners), None))
                if not rows or owner is None:
                    continue
                rule = shop.link(reference)
                if (login.dropped and rule.credential) or (
                    rule.action == "revoke" and (login.dropped or owner.dropped)
                ):
                    self._revoke(reference, owner, rows, even_if_granted=login.dropped)
                elif login.dropped or (owner.dropped and rule.credential):
                    self._ask(reference, owner, rows)

    def _new_to_the_heir(
        self, reference: Reference, customer: Node, rows: list[Node], references: Sequence[Reference]
    ) -> list[Node]:
        """Those of a removed customer's rows that would give the kept one something, or open it to someone."""
        gained = (
            self._lacking(reference, customer, customer.final) if self._shop.link(reference).access else []
        )
        if not self._shop.link(reference).credential:
            return gained
        one_each = any(u.plain and set(u.columns) <= set(reference.columns) for u in rows[0].table.uniques)
        if not one_each or not customer.final.below(reference):
            return rows
        # Two logins collide, and that conflict asks which stays. It does not say that one opens wider access.
        roles = (other for other in references if other != reference and self._shop.link(other).access)
        return rows if any(self._lacking(other, customer.final, customer) for other in roles) else gained

    def _lacking(self, reference: Reference, holder: Node, other: Node) -> list[Node]:
        """The holder's rows of which the other customer has no like."""
        shop, table = self._shop, self._shop.table(reference.table)
        ignored = {*table.computed, *shop.surrogate(table), *shop.columns_meaning(table, *BOOKKEEPING)}
        roles = shop.columns_meaning(table, "role") if shop.link(reference).credential else []
        said = table.getter(roles or (name for name in table.names if name not in ignored))
        held = {said(node.new) for node in other.below(reference)}
        return [node for node in holder.below(reference) if not node.dropped and said(node.new) not in held]

    def _revoke(
        self, reference: Reference, customer: Node, rows: list[Node], *, even_if_granted: bool = False
    ) -> None:
        """Delete credentials without asking, unless a person has decided, or other rows would go with them."""
        below = deletions.find(self._graph, rows)
        decided = not even_if_granted and self._conflicts.is_decided(
            self._id(reference, customer), "access", self._evidence(customer, rows, below)
        )
        if not decided and all(self._shop.holds_credentials(node.table.name) for node in below.deleted):
            deletions.delete(self._graph, rows, below, self._shop.key_of(customer.final.old), "revoked")
        else:
            self._ask(reference, customer, rows)

    def _id(self, reference: Reference, customer: Node) -> str:
        return conflict_id("access", self._shop.key_of(customer.old), reference.table, *reference.columns)

    def _evidence(self, customer: Node, nodes: list[Node], below: deletions.Dependents) -> object:
        keep = self._shop.key_of(customer.final.old)
        return [keep, sorted(repr(node.old) for node in nodes), *below.evidence()]

    def _ask(self, reference: Reference, customer: Node, nodes: list[Node]) -> None:
        if not nodes:
            return
        shop, table, rule = self._shop, nodes[0].table, self._shop.link(reference)
        keep, key = shop.key_of(customer.final.old), shop.key_of(customer.old)
        rows, below = f"{counted(len(nodes), 'row')} of {table.name}", deletions.find(self._graph, nodes)
        effects = {
            "grant": f"Move the {rows} to customer {keep}.",
            "drop": f"Delete the {rows}.{below.described()}",
        }
        saves = {}
        if rule.credential or rule.action == "revoke":
            message = f"Customer {keep}'s account would open to {rows} from customer {key}."
            if rule.action != "revoke":
                effects["revoke"] = f"{effects['drop']} Delete a removed customer's in later plans too."
                saves["revoke"] = ShopMapping(references=(rule.saying(action="revoke"),))
        else:
            message = f"Customer {keep} would gain access through {rows} from customer {key}."
        if len(nodes) > _SHOWN:
            message += f" The first {_SHOWN} are shown."
        choice = self._conflicts.ask(
            self._id(reference, customer),
            "access",
            message,
            effects,
            evidence=self._evidence(customer, nodes, below),
            merge=keep,
            customers=list(dict.fromkeys((keep, key))),
            table=table.name,
            columns=(),
            sides=[
                Side(label=shop.describe(table, node.old), values=shop.shown(table, node.old))
                for node in nodes[:_SHOWN]
            ],
            saves=saves,
        )
        if choice == "drop":
            deletions.delete(self._graph, nodes, below, keep, "access that was not granted")
