"""Two rows that would share a unique key, or tie a customer to the same thing twice."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from rehearsal import cells
from rehearsal.drafting.defaults import DEMOTED, Defaults
from rehearsal.drafting.graph import Graph, Node
from rehearsal.drafting.probe import Probe
from rehearsal.models import Key, Side
from rehearsal.ops.changes import changed
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.shop.mapping import ShopMapping
from rehearsal.shop.schema import Reference, Table
from rehearsal.sources.base import Session
from rehearsal.wording import listed


def settle(
    graph: Graph, scratch: Session, conflicts: ConflictCollector, then: Callable[[Table], None]
) -> None:
    """Settle table after table, parents first, until a dropped row no longer moves any other.

    `then` is called after each table, before its changes reach the rows that refer to it.
    """
    graph.propagate()
    while graph.unsettled:
        name = next(iter(graph.unsettled))
        table = graph.shop.table(name)
        if table is not graph.shop.customers:
            Collisions(graph, table, conflicts).settle(scratch)
            then(table)
        del graph.unsettled[name]
        graph.propagate()


class Collisions:
    """The collisions among the rows of one table."""

    def __init__(self, graph: Graph, table: Table, conflicts: ConflictCollector) -> None:
        self._graph = graph
        self._shop = shop = graph.shop
        self._table = table
        self._conflicts = conflicts
        self._nodes = list(graph.nodes[table.name].values())
        self._references = [
            reference for reference in (*shop.followed, *shop.embedded) if reference.table == table.name
        ]
        answers = [shop.link(reference).collision for reference in self._references]
        self._standing = next((answer for answer in answers if answer not in (None, "ask")), None)
        self._always_ask = "ask" in answers
        self._defaults = Defaults(graph, table, conflicts)
        modification_times = table.server_set.intersection(shop.columns_meaning(table, "bookkeeping"))
        ignored = table.computed.union(modification_times, shop.surrogate(table))
        self._content = [name for name in table.names if name not in ignored]
        fixed = {name for unique in table.uniques for name in unique.columns} | self._defaults.flags
        fixed.update(name for reference in self._references for name in shop.link(reference).unique or ())
        naming = {
            *fixed,
            *table.primary_key,
            *shop.linking_columns(table.name),
            *shop.secrets.get(table.name, ()),
        }
        self._values = [name for name in self._content if name not in naming]
        self._quantities = [name for name in shop.quantities(table) if name not in fixed]

    def settle(self, scratch: Session) -> None:
        table, flags = self._table, {*self._defaults.flags, *self._defaults.suspected}
        moving = {name for reference in self._references for name in reference.columns}
        written = moving | self._defaults.flags | table.generated
        at_risk = [
            unique for unique in table.uniques if not unique.plain or written.intersection(unique.columns)
        ]
        # Equal values collide under any collation. Settling those first leaves the database few rows to refuse.
        for unique in at_risk:
            if unique.plain and (flags | table.server_set).isdisjoint(unique.columns):
                for first, *rest in self._equal(unique.columns):
                    for other in rest:
                        self._collide(first.final, other, f"the same {listed(unique.columns)}")
        for reference in self._references:
            self._settle_repeats(reference)
        self._defaults.demote(self._nodes)
        probe = Probe(scratch, table, self._defaults.suspected)
        while at_risk and (clashes := probe.clashes(self._nodes, self._siblings)):
            for mover, message, blocker, demotion in clashes:
                if mover.dropped or (blocker and blocker.dropped):
                    continue
                if demotion and not self._shop.holds_orders(table):
                    self._graph.set(mover, demotion, mover.merges, DEMOTED)
                elif blocker:
                    kept, other = sorted((blocker, mover), key=Node.precedence)
                    self._collide(kept, other, f"the same unique key ({message})")
                elif mover.pinned:
                    return
                else:
                    self._graph.pin(mover, f"{self._describe(mover)} cannot move: {message}.")
            self._defaults.demote(self._nodes)

    def _settle_repeats(self, reference: Reference) -> None:
        """Settle the rows that come to repeat what the mapping calls `unique`. An older repeat is left alone."""
        unique = self._shop.link(reference).unique
        if not unique:
            return
        columns = (*reference.columns, *unique)
        before = self._table.getter(columns)
        for first, *rest in self._equal(columns):
            own = before(first.old)
            for other in rest:
                if before(other.old) != own and reference in other.links and reference in first.links:
                    self._collide(first.final, other, f"the same {listed(columns)}", optional=reference)

    def _equal(self, columns: tuple[str, ...]) -> Iterator[list[Node]]:
        """Each group of rows that will have the same values in these columns, the kept customer's first."""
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

    def _collide(self, kept: Node, other: Node, shared: str, optional: Reference | None = None) -> None:
        """Leave one of two rows. With `optional`, only that reference's entry in the mapping objects to both."""
        graph, table = self._graph, self._table
        merges = tuple(dict.fromkeys((*other.merges, *kept.merges)))
        if self._shop.holds_orders(table):
            message = f"{self._describe(other)} and {self._describe(kept)} would have {shared}"
            graph.pin(other if other.merges else kept, f"{message}, and an order is never dropped.")
            return
        said = table.getter(self._content)
        differing = changed(self._content, *(said(self._undemoted(node)) for node in (kept, other)))
        counters = self._counters(self._quantities, kept, other)
        # Equal numbers may not say the same thing: together they are twice as much.
        equal = self._equal_numbers(self._quantities, differing, other)
        if self._standing == "sum" and not counters:
            # A person said that this table has something to add up, yet each number seems a setting or a text.
            counters, equal = [], self._equal_numbers(self._values, differing, other)
        decided = self._conflicts.has_decisions and self._conflicts.is_decided(
            self._id(kept, other), "collision", [kept.old, other.old]
        )
        if not differing and not equal and not self._always_ask and not decided:
            graph.drop(other, kept, merges, f"says the same as {self._describe(kept)}, which stays")
            return
        if set(differing).intersection(self._shop.columns_meaning(table, "currency")):
            counters = []
        choice: str | None = self._standing
        if choice == "sum" and not counters:
            choice, counters = None, ([] if differing else equal)
        if choice is None or decided:
            choice = self._ask(kept, other, shared, merges, differing, equal, counters, optional)
        if choice == "both":
            return
        if choice == "take":
            kept, other = other, kept
        note = f"collides with {self._describe(kept)}, which stays"
        if choice == "sum":
            positions = {name: table.position[name] for name in counters}
            sums = {name: cells.add([kept.new[n], other.new[n]]) for name, n in positions.items()}
            graph.set(kept, sums, merges, f"{listed(counters)} of {self._describe(other)} added")
            note = f"added to {self._describe(kept)}"
        graph.drop(other, kept, merges, note)

    def _undemoted(self, node: Node) -> cells.Row:
        """The row as it will be, but with its default flags as they were."""
        if not node.demoted:
            return node.new
        pairs = zip(self._table.names, node.old, node.new, strict=True)
        return tuple(old if name in node.demoted else new for name, old, new in pairs)

    def _equal_numbers(self, columns: Sequence[str], differing: Sequence[str], node: Node) -> list[str]:
        """Those of the columns in which both rows have one number other than zero."""
        table = self._table
        alike = (name for name in columns if name not in differing)
        return [name for name in alike if self._shop.number(table, name, node.new[table.position[name]])]

    def _counters(self, columns: Sequence[str], kept: Node, other: Node) -> list[str]:
        """The columns that `sum` adds up. A level, such as a rating, is among them only if no other is."""
        shop, table = self._shop, self._table
        counters = []
        for name in columns:
            values = [
                value for node in (kept, other) if (value := node.new[table.position[name]]) is not None
            ]
            numbers = {shop.number(table, name, value) for value in values}
            # One 0 and one 1 may well be a flag.
            maybe_flag = (
                numbers == {0, 1} and shop.meaning(table, name) != "amount" and self._standing != "sum"
            )
            if numbers and None not in numbers and not maybe_flag:
                counters.append(name)
        return [name for name in counters if shop.meaning(table, name) != "level"] or counters

    def _id(self, kept: Node, other: Node) -> str:
        rows = self._conflicts.hash([self._table.identity(kept.old), self._table.identity(other.old)])
        return conflict_id("collision", self._table.name, rows[:10])

    def _ask(
        self,
        kept: Node,
        other: Node,
        shared: str,
        merges: tuple[Key, ...],
        differing: Sequence[str],
        equal: list[str],
        counters: list[str],
        optional: Reference | None,
    ) -> str | None:
        shop, table = self._shop, self._table
        first, second = self._describe(kept), self._describe(other)
        effects = {"keep": f"Keep {first}, and drop {second}.", "take": f"Keep {second}, and drop {first}."}
        if counters:
            effects["sum"] = f"Keep {first}, add the other's {listed(counters)} to it, and drop {second}."
        rule = shop.link(optional or self._references[0])
        saves = {choice: ShopMapping(references=(rule.saying(collision=choice),)) for choice in effects}
        message = f"Two rows of {table.name} would have {shared}, and only one can stay."
        if equal and not differing and not set(equal).intersection(shop.columns_meaning(table, "amount")):
            effects["setting"] = (
                f"{listed(equal)} counts nothing: equal rows are one, now and in later plans."
            )
            saves["setting"] = ShopMapping(columns={f"{table.name}.{name}": "setting" for name in equal})
        if optional:
            message = f"Two rows of {table.name} would have {shared}, so the customer would be listed twice."
            effects["both"] = "Keep both rows."
            saves["both"] = ShopMapping(references=(rule.saying(unique=()),))
        if shop.holds_credentials(table.name) or shop.columns_meaning(table, "username", "password"):
            message += " The login in the dropped row stops working, and its sessions and tokens go with it."
        owners = [p for node in (kept, other) for p in node.links.values() if p.table is shop.customers]
        return self._conflicts.ask(
            self._id(kept, other),
            "collision",
            message,
            effects,
            evidence=[kept.old, other.old],
            merge=merges[0] if merges else None,
            customers=list(dict.fromkeys(shop.key_of(owner.old) for owner in owners)) or merges,
            table=table.name,
            columns=[*differing, *equal],
            sides=[
                Side(label=f"{first} (keep)", values=shop.shown(table, kept.old)),
                Side(label=f"{second} (take)", values=shop.shown(table, other.old)),
            ],
            saves=saves,
        )

    def _describe(self, node: Node) -> str:
        return self._shop.describe(self._table, node.old)
