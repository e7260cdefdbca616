"""Detects what a customer has only one of, where no unique key says so: a default, or a link to something."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

from rehearsal import cells
from rehearsal.cells import Cell, Row
from rehearsal.shop import vocabulary
from rehearsal.shop.detection import values
from rehearsal.shop.detection.findings import BY_NAME, Findings
from rehearsal.shop.schema import Column, Reference, Table

_OWNERS = 200
_CHOOSERS = 8
"""This many customers who each flag exactly one of several rows show a default, whatever it is called."""
_MOST_KINDS = 8

Groups = Sequence[Sequence[Row]]
"""All the rows of each of some customers."""


def detect(findings: Findings, reference: Reference) -> None:
    """Find the default flags and the pure links among the rows that refer to a customer."""
    shop = findings.shop
    table = shop.table(reference.table)
    if table is shop.orders or table is shop.customers or shop.is_actor(reference):
        return
    own = [column for column in table.columns if column.name not in shop.linking_columns(table.name)]
    flags = [column for column in own if _may_be_default(findings, table, column)]
    linked = _linked_columns(findings, reference)
    _detect_pair(findings, reference)
    if not flags and not linked:
        return
    groups = _groups(findings, reference)
    if flags:
        _detect_defaults(findings, reference, flags, groups)
    said = shop.link(reference).unique is not None
    if (
        linked
        and not said
        and _few(sum(_repeats(table, rows, linked) for rows in groups), len(groups), least=0)
    ):
        why = "Its rows only tie a customer to something, and the sample has no such tie twice."
        findings.add_reference(shop.link(reference).saying(unique=linked, collision="ask"), "measured", why)


def _groups(findings: Findings, reference: Reference) -> Groups:
    table = findings.shop.table(reference.table)
    owners = dict.fromkeys(map(table.getter(reference.columns), findings.samples.rows(table)))
    return [rows for rows in findings.samples.lookup(reference, list(owners)[:_OWNERS]) if rows]


def _few(strays: int, owners: int, *, least: int = 1) -> bool:
    """Whether so many customers who break a rule are strays, and do not disprove it."""
    return strays <= max(least if owners > 2 else 0, owners // 10)


def _repeats(table: Table, rows: Sequence[Row], columns: Sequence[str]) -> bool:
    return len(set(map(table.getter(columns), rows))) < len(rows)


def _may_be_default(findings: Findings, table: Table, column: Column) -> bool:
    if column.generated or findings.meaning(table, column.name) not in (None, "default"):
        return False
    seen = findings.samples.values(table, column.name)
    if not all(map(values.is_flag, seen)) or table.primary_key == (column.name,):
        return False
    return vocabulary.is_default_flag(column) or len(set(map(cells.truthy, seen))) == 2


def _detect_defaults(findings: Findings, reference: Reference, flags: list[Column], groups: Groups) -> None:
    table, rule = findings.shop.table(reference.table), findings.shop.link(reference)
    # A partial or expression index says for itself which rows may carry a flag.
    judged = table.has_own_rule_for(reference.columns)
    sure: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for column in flags:
        position, named = table.position[column.name], vocabulary.is_default_flag(column)
        flagged = [[row for row in rows if cells.truthy(row[position])] for rows in groups]
        per = _kind_columns(findings, table, flagged)
        strays = sum(_repeats(table, rows, per) for rows in flagged)
        choosers = sum(len(rows) > len(own) for rows, own in zip(groups, flagged, strict=True))
        chosen = all(flagged) and not strays and (choosers > 1 or (per and choosers > 0))
        if named and not (chosen or judged or _few(strays, len(groups))):
            continue
        if not named and (judged or not chosen):
            continue
        if named:
            findings.add_meaning(table, column.name, "default", "guessed", BY_NAME)
        else:
            findings.add_meaning(
                table, column.name, "default", "measured", "Each customer has it on one row."
            )
        if (
            not judged
            and (named or choosers >= _CHOOSERS)
            and (per or not _may_go_by_kind(table, groups, position))
        ):
            sure[per].append(column.name)
    if sure and rule.exclusive is None:
        per, names = max(sure.items(), key=lambda item: len(item[1]))
        why = f"Hardly a customer has it twice{' for one ' + per[0] if per else ''}."
        findings.add_reference(rule.saying(exclusive=names, per=per or None), "measured", why)


def _kind_columns(findings: Findings, table: Table, flagged: Groups) -> tuple[str, ...]:
    """The column whose values each have a default of their own, if that explains why customers have several."""
    several = [rows for rows in flagged if len(rows) > 1]
    if not several:
        return ()
    linking = findings.shop.linking_columns(table.name)
    for name in sorted(table.names, key=lambda name: (not vocabulary.is_kind(name), name in linking)):
        owners: Counter[Cell] = Counter()
        for rows in flagged:
            owners.update({row[table.position[name]] for row in rows})
        shared = vocabulary.is_kind(name) or (len(owners) <= _MOST_KINDS and min(owners.values()) > 1)
        unexplained = sum(_repeats(table, rows, [name]) for rows in several)
        if shared and 2 * unexplained < len(several):
            return (name,)
    return ()


def _may_go_by_kind(table: Table, groups: Groups, flag: int) -> bool:
    """Whether defaults are of several kinds, and no customer's rows show that one default serves for all."""
    for name in filter(vocabulary.is_kind, table.names):
        position = table.position[name]
        kinds = [{row[position] for row in rows} for rows in groups]
        flagged = [{row[position] for row in rows if cells.truthy(row[flag])} for rows in groups]
        serves_all = any(own and own != every for own, every in zip(flagged, kinds, strict=True))
        if len(set().union(*flagged)) > 1 and not serves_all:
            return True
    return False


def _linked_columns(findings: Findings, reference: Reference) -> list[str]:
    """What a pure link table ties its customer to, if no unique key covers it. Empty for any other table."""
    shop = findings.shop
    table = shop.table(reference.table)
    if any(set(reference.columns) & set(unique.columns) for unique in table.uniques):
        return []
    fixed = {*reference.columns, *table.primary_key, *(name for name, _ in reference.where)}
    linked = []
    for name in table.names:
        if name in fixed or vocabulary.is_creation(name) or vocabulary.is_modification(name):
            continue
        if name not in shop.linking_columns(table.name) and not vocabulary.is_id(name):
            return []
        linked.append(name)
    return linked


def _detect_pair(findings: Findings, reference: Reference) -> None:
    """Find a table whose rows tie one customer to another, so that a merge could tie one to itself."""
    shop = findings.shop
    table = shop.table(reference.table)
    ends = [other for other in shop.referring(shop.customers.name) if other.table == table.name]
    for first, second in combinations(ends, 2):
        if first != reference or len(ends) != 2:
            continue
        both, rule = {*first.columns, *second.columns}, shop.link(reference).saying(pair=True)
        if both == set(table.names) or any(both <= set(unique.columns) for unique in table.uniques):
            findings.add_reference(rule, "declared", "Its rows are told apart by their two customers.")
        elif vocabulary.is_link_table(table.name):
            findings.add_reference(rule, "guessed", BY_NAME)
