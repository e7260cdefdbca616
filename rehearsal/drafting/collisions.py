"""Two rows that would share a unique key, or a flag that only one may carry."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from rehearsal import cells
from rehearsal.drafting.graph import Graph, Node
from rehearsal.drafting.probe import Probe, lowered
from rehearsal.errors import listed
from rehearsal.models import Key, Side
from rehearsal.ops.changes import changed
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.shop import vocabulary
from rehearsal.shop.schema import Table
from rehearsal.shop.shop import Shop
from rehearsal.sources.base import Session

DEMOTED = "no longer the default: another row is"


def settle(graph: Graph, scratch: Session, questions: ConflictCollector) -> None:
    """Settle table after table, parents first, until a dropped row no longer moves any other."""
    graph.propagate()
    while graph.unsettled:
        name = next(iter(graph.unsettled))
        table = graph.shop.table(name)
        if table is not graph.shop.customers:
            Collisions(graph, table, questions).settle(scratch)
        del graph.unsettled[name]
        graph.propagate()


def content(shop: Shop, table: Table) -> list[str]:
    """The columns that say something."""
    ignored = table.server_set.union(shop.surrogate(table))
    return [name for name in table.names if name not in ignored]


class Collisions:
    def __init__(self, graph: Graph, table: Table, questions: ConflictCollector) -> None:
        self._graph = graph
        self._shop = shop = graph.shop
        self._table = table
        self._questions = questions
        self._nodes = list(graph.nodes[table.name].values())
        self._references = [reference for reference in shop.followed if reference.table == table.name]
        links = [shop.link(reference) for reference in self._references]
        self._standing = next((link.collision for link in links if link.collision), None)
        self._flags = {flag for link in links for flag in link.exclusive or ()}
        self._content = content(shop, table)
        self._is_amount = partial(vocabulary.is_amount, table.name)
        fixed = {*shop.linking_columns(table.name), *shop.secrets.get(table.name, ())}
        fixed.update(name for unique in table.uniques for name in unique.columns)
        self._counters = [
            column.name
            for column in table.columns
            if column.name in self._content
            and column.name not in fixed
            and (column.kind in ("integer", "decimal", "float", "any") or self._is_amount(column.name))
            and vocabulary.is_additive(column.name)
        ]

    def settle(self, scratch: Session) -> None:
        written = {name for reference in self._references for name in reference.columns} | self._flags
        at_risk = [u for u in self._table.uniques if not u.plain or written.intersection(u.columns)]
        # Equal values collide under any collation. Settling those first leaves the database few rows to refuse.
        for unique in at_risk:
            flagged = any(
                n in self._flags or vocabulary.is_default_flag(self._table.column(n)) for n in unique.columns
            )
            if unique.plain and not flagged and self._table.server_set.isdisjoint(unique.columns):
                for first, *rest in self._equal(unique.columns):
                    for other in rest:
                        self._collide(first.final, other, f"the same {listed(unique.columns)}")
        self._demote()
        while at_risk and (clashes := Probe(scratch, self._table).clashes(self._nodes, self._siblings)):
            for mover, message, blocker, demotion in clashes:
                if mover.dropped or (blocker and blocker.dropped):
                    continue
                if demotion and self._table is not self._shop.orders:
                    self._graph.set(mover, demotion, mover.merges, DEMOTED)
                elif blocker:
                    kept, other = sorted((blocker, mover), key=Node.precedence)
                    self._collide(kept, other, f"a unique key ({message})")
                elif mover.pinned:
                    return
                else:
                    self._graph.pin(mover, f"{self._describe(mover)} cannot move: {message}.")
            self._demote()

    def _equal(self, columns: tuple[str, ...]) -> Iterator[list[Node]]:
        key, groups = self._table.getter(columns), defaultdict(list)
        for node in self._nodes:
            if not node.dropped and None not in (value := key(node.new)):
                groups[value].append(node)
        return (sorted(group, key=Node.precedence) for group in groups.values() if len(group) > 1)

    def _siblings(self, node: Node) -> list[Node]:
        """The rows that end up under a parent of this one."""
        found = {
            other: None
            for reference, parent in node.links.items()
            for owner in (parent.final, *parent.final.absorbed)
            for other in owner.below(reference)
        }
        return [other for other in found if other is not node and not other.dropped]

    def _demote(self) -> None:
        """Worked out afresh each time, since the row that kept a flag may since have been dropped."""
        if not self._flags:
            return
        table, live = self._table, sorted((n for n in self._nodes if not n.dropped), key=Node.precedence)
        wanted: dict[Node, dict[str, cells.Cell]] = defaultdict(dict)
        for reference in self._references:
            for flag in self._shop.link(reference).exclusive or ():
                holders: dict[Node, Node] = {}
                for node in live:
                    value, parent = node.old[table.position[flag]], node.links.get(reference)
                    if (
                        parent
                        and cells.truthy(value)
                        and holders.setdefault(parent.final, parent) is not parent
                    ):
                        wanted[node][flag] = lowered(table, flag, value)
        for node in live:
            if wanted.get(node) != node.demoted:
                # A row stays where it is when the kept customer takes the value that it refers to.
                above = dict.fromkeys(merge for parent in node.links.values() for merge in parent.merges)
                node.demoted, node.own = wanted.get(node), node.merges or tuple(above)
                node.note = DEMOTED if node.demoted else ""
                self._graph.refresh(node)

    def _collide(self, kept: Node, other: Node, shared: str) -> None:
        graph, table = self._graph, self._table
        merges = tuple(dict.fromkeys((*other.merges, *kept.merges)))
        if table is self._shop.orders:
            message = f"{self._describe(other)} and {self._describe(kept)} would have {shared}"
            graph.pin(other if other.merges else kept, f"{message}, and an order is never dropped.")
            return
        said = table.getter(self._content)
        differing = changed(self._content, *(said(self._undemoted(node)) for node in (kept, other)))
        counters = [name for name in self._counters if self._adds(name, kept, other)]
        # Equal balances do not say the same thing: together they are twice as much.
        amounts = [n for n in counters if self._is_amount(n) and cells.number(other.new[table.position[n]])]
        if any(map(vocabulary.is_currency, differing)):
            counters = []
        if not differing and not amounts:
            graph.drop(other, kept, merges, f"says the same as {self._describe(kept)}, which stays")
            return
        standing = None if self._standing == "sum" and not counters else self._standing
        choice = standing or self._ask(kept, other, shared, merges, [*differing, *amounts], counters)
        if choice == "take":
            kept, other = other, kept
        note = f"collides with {self._describe(kept)}, which stays"
        if choice == "sum" and counters:
            positions = {name: table.position[name] for name in counters}
            sums = {name: cells.add([kept.new[n], other.new[n]]) for name, n in positions.items()}
            graph.set(kept, sums, merges, f"{listed(counters)} of {self._describe(other)} added")
            note = f"added to {self._describe(kept)}"
        graph.drop(other, kept, merges, note)

    def _undemoted(self, node: Node) -> cells.Row:
        if not node.demoted:
            return node.new
        pairs = zip(self._table.names, node.old, node.new, strict=True)
        return tuple(old if name in node.demoted else new for name, old, new in pairs)

    def _adds(self, name: str, *nodes: Node) -> bool:
        values = [value for node in nodes if (value := node.new[self._table.position[name]]) is not None]
        return bool(values) and all(cells.number(value) is not None for value in values)

    def _ask(
        self,
        kept: Node,
        other: Node,
        shared: str,
        merges: tuple[Key, ...],
        columns: list[str],
        counters: list[str],
    ) -> str | None:
        table = self._table
        first, second = self._describe(kept), self._describe(other)
        effects = {
            "keep": f"Keep {first}, and drop {second}.",
            "take": f"Keep {second}, and drop {first}.",
        }
        if counters:
            effects["sum"] = f"Keep {first}, add the other's {listed(counters)} to it, and drop {second}."
        login = any(vocabulary.is_username(n) or vocabulary.is_credential(n) for n in table.names)
        owners = [p for node in (kept, other) for p in node.links.values() if p.table is self._shop.customers]
        rows = self._questions.hash([table.identity(kept.old), table.identity(other.old)])
        return self._questions.ask(
            conflict_id("collision", table.name, rows[:10]),
            "collision",
            f"Two rows of {table.name} would have {shared}, and only one can stay."
            + " The login in the dropped row stops working." * login,
            effects,
            evidence=[kept.old, other.old],
            merge=merges[0] if merges else None,
            customers=list(dict.fromkeys(self._shop.key_of(owner.old) for owner in owners)) or merges,
            table=table.name,
            columns=list(dict.fromkeys(columns)),
            sides=[
                Side(label=f"{first} (keep)", values=self._shop.shown(table, kept.old)),
                Side(label=f"{second} (take)", values=self._shop.shown(table, other.old)),
            ],
        )

    def _describe(self, node: Node) -> str:
        return self._shop.describe(self._table, node.old)
