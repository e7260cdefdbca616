"""Flags that only one of a customer's rows may carry, such as the default address."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rehearsal import cells
from rehearsal.cells import Cell
from rehearsal.drafting.graph import Graph, Node
from rehearsal.models import Side
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.shop.mapping import ShopMapping
from rehearsal.shop.schema import Reference, Table

DEMOTED = "no longer the default: another row is"


def lowered(table: Table, flag: str, value: Cell) -> Cell:
    """The value that turns a flag off, spelt in the way that `value` turns it on."""
    in_a_unique_key = any(flag in unique.columns and unique.plain for unique in table.uniques)
    if table.column(flag).nullable and in_a_unique_key:
        return None
    if isinstance(value, bytes):
        return bytes(len(value))
    if not isinstance(value, str):
        return 0
    return _in_the_case_of(value, cells.FLAGS.get(value.lower(), ""))


def raised(value: Cell) -> Cell:
    """The value that turns a flag on, spelt in the way that `value` leaves it off."""
    if not isinstance(value, str):
        return 1
    return _in_the_case_of(value, next((on for on, off in cells.FLAGS.items() if off == value.lower()), "1"))


def _in_the_case_of(model: str, word: str) -> str:
    if model.isupper():
        return word.upper()
    return word.title() if model.istitle() else word


class Defaults:
    """The default flags of one table. One that the mapping calls `exclusive` is lowered unasked."""

    def __init__(self, graph: Graph, table: Table, conflicts: ConflictCollector) -> None:
        self._graph = graph
        self._shop = shop = graph.shop
        self._table = table
        self._conflicts = conflicts
        self.suspected = shop.columns_meaning(table, "default")
        self._flags = [
            (reference, flag)
            for reference in shop.followed
            if reference.table == table.name
            for flag in dict.fromkeys([*(shop.link(reference).exclusive or ()), *self._to_ask(reference)])
        ]
        self.flags = {flag for _, flag in self._flags}

    def _to_ask(self, reference: Reference) -> list[str]:
        """The flags that may be defaults, where neither the mapping nor an index says how many a customer has."""
        shop, table = self._shop, self._table
        if reference.parent != shop.customers.name or shop.is_actor(reference) or shop.holds_orders(table):
            return []
        if shop.link(reference).exclusive == () or table.has_own_rule_for(reference.columns):
            return []
        return [
            flag for flag in self.suspected if not any(flag in unique.columns for unique in table.uniques)
        ]

    def demote(self, nodes: Sequence[Node]) -> None:
        """Lower each second default. It is worked out afresh, since the row that kept a flag may have been dropped."""
        if not self._flags:
            return
        live = sorted((node for node in nodes if not node.dropped), key=Node.precedence)
        wanted: dict[Node, dict[str, Cell]] = defaultdict(dict)
        for reference, flag in self._flags:
            for node in self._losers(live, reference, flag):
                off, value = self._states(reference, flag)[1], node.old[self._table.position[flag]]
                wanted[node][flag] = (
                    lowered(self._table, flag, value) if off is None else self._stored(flag, off, value)
                )
        for node in live:
            if wanted.get(node) != node.demoted:
                # A row stays where it is when the kept customer takes the value that it refers to.
                parents = (other for parent in node.links.values() for other in (parent, *parent.absorbed))
                above = dict.fromkeys(merge for parent in parents for merge in parent.merges)
                node.demoted, node.own = wanted.get(node), node.merges or tuple(above)
                node.note = DEMOTED if node.demoted else ""
                self._graph.refresh(node)

    def _states(self, reference: Reference, flag: str) -> tuple[Cell, Cell]:
        """The values for on and off, if the mapping gives them for this column."""
        rule = self._shop.link(reference)
        return (rule.on, rule.off) if flag in (rule.exclusive or ()) else (None, None)

    def _stored(self, flag: str, value: Cell, replaced: Cell) -> Cell:
        return self._graph.reader.session.values.coerce(self._table.column(flag), value, replaced)

    def _losers(self, live: Sequence[Node], reference: Reference, flag: str) -> Iterator[Node]:
        """The rows that give up a flag, because a row of another customer in the merge keeps it."""
        rule, position = self._shop.link(reference), self._table.position[flag]
        exclusive = flag in (rule.exclusive or ())
        kind = self._table.getter((rule.per or ()) if exclusive else ())
        holders: dict[object, dict[Node, list[Node]]] = defaultdict(lambda: defaultdict(list))
        on = self._states(reference, flag)[0]
        for node in live:
            parent, value = node.links.get(reference), node.old[position]
            if parent and (cells.truthy(value) if on is None else str(value) == str(on)):
                holders[parent.final, kind(node.new)][parent].append(node)
        for by_parent in holders.values():
            winners, *others = by_parent.values()
            for rows in others:
                choice = "keep" if exclusive else self._ask(reference, flag, winners[0], rows[0])
                if choice == "take":
                    winners, rows = rows, winners
                if choice != "both":
                    yield from rows

    def _ask(self, reference: Reference, flag: str, kept: Node, other: Node) -> str | None:
        shop, table, rule = self._shop, self._table, self._shop.link(reference)
        first, second = (shop.describe(table, node.old) for node in (kept, other))
        owners = [node.links[reference] for node in (kept, other)]
        keep, key = shop.key_of(owners[1].final.old), shop.key_of(owners[1].old)
        exclusive = rule.saying(exclusive=(*(rule.exclusive or ()), flag))
        return self._conflicts.ask(
            conflict_id("collision", table.name, flag, key),
            "collision",
            f"Two rows of {table.name} would have {flag} on, and it may be meant for only one of a customer's.",
            {
                "keep": f"Keep both rows, with {flag} on in {first} only.",
                "take": f"Keep both rows, with {flag} on in {second} only.",
                "both": f"Keep both rows, with {flag} on in both.",
            },
            evidence=[kept.old, other.old],
            merge=keep,
            customers=[shop.key_of(owner.old) for owner in owners],
            table=table.name,
            columns=[flag],
            sides=[
                Side(label=f"{first} (keep)", values=shop.shown(table, kept.old)),
                Side(label=f"{second} (take)", values=shop.shown(table, other.old)),
            ],
            saves={
                "keep": ShopMapping(references=(exclusive,)),
                "both": ShopMapping(columns={f"{table.name}.{flag}": "flag"}),
            },
        )
