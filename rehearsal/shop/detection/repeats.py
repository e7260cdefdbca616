"""Detects what a customer has only one of, where no unique key says so: a default, or a link to something."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

from rehearsal import cells
from rehearsal.cells import Row
from rehearsal.shop import vocabulary
from rehearsal.shop.detection.findings import BY_NAME, Findings
from rehearsal.shop.sampling import values
from rehearsal.shop.schema import Column, Reference, Table
from rehearsal.shop.suspects import Names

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
    if shop.holds_orders(table) or table is shop.customers or shop.is_actor(reference):
        return
    attributes = shop.attributes.rules.get(table.name)
    if (attributes and "*" not in attributes.many) or shop.link(reference).action == "delete":
        return
    left_out = shop.linking_columns(table.name).union(
        (attributes.key, attributes.value) if attributes else ()
    )
    own = [column for column in table.columns if column.name not in left_out]
    flags = [column for column in own if _may_be_default(findings, table, column)]
    linked = [] if attributes else _linked_columns(findings, reference)
    _detect_pair(findings, reference)
    if not flags and not linked:
        return
    groups = _groups(findings, reference)
    if flags:
        _detect_defaults(findings, reference, flags, groups)
    said = shop.link(reference).unique is not None
    if linked and not said and _few(sum(_repeats(table, rows, linked) for rows in groups), len(groups)):
        why = "Its rows only tie a customer to something, and hardly a customer has a tie twice."
        findings.add_reference(shop.link(reference).saying(unique=linked, collision="ask"), "measured", why)


def _groups(findings: Findings, reference: Reference) -> Groups:
    table = findings.shop.table(reference.table)
    owners = dict.fromkeys(map(table.getter(reference.columns), findings.samples.rows(table)))
    return [rows for rows in findings.samples.lookup(reference, list(owners)[:_OWNERS]) if rows]


def _few(strays: int, owners: int) -> bool:
    """Whether so many customers who break a rule are strays, and do not disprove it."""
    return strays <= max(1 if owners > 2 else 0, owners // 10)


def _repeats(table: Table, rows: Sequence[Row], columns: Sequence[str]) -> bool:
    return len(set(map(table.getter(columns), rows))) < len(rows)


def _has_no_known_off(table: Table, column: Column, groups: Sequence[Sequence[Row]]) -> bool:
    """Whether a unique key would have a lowered flag be NULL, although no row that was seen has that."""
    position = table.position[column.name]
    in_a_key = any(unique.plain and column.name in unique.columns for unique in table.uniques)
    return in_a_key and column.nullable and all(row[position] is not None for rows in groups for row in rows)


def _may_be_default(findings: Findings, table: Table, column: Column) -> bool:
    if column.generated or findings.meaning(table, column.name) not in (None, "default"):
        return False
    seen = findings.samples.values(table, column.name)
    if not all(map(values.is_flag, seen)) or table.primary_key == (column.name,):
        return False
    raised = set(map(cells.truthy, seen))
    return (
        vocabulary.is_default_flag(column)
        or len(raised) == 2
        or (True in raised and _is_unread(table, column))
    )


def _is_unread(table: Table, column: Column) -> bool:
    """Whether a column's name does not rule out a default, as `is_confirmed` and `quantity` do."""
    name = column.name
    if vocabulary.is_id(name) or vocabulary.id_stem(name):
        return False
    return vocabulary.mentions_default(name) or not vocabulary.is_number(table.name, name)


def _detect_defaults(findings: Findings, reference: Reference, flags: list[Column], groups: Groups) -> None:
    table, rule = findings.shop.table(reference.table), findings.shop.link(reference)
    # A partial or expression index says for itself which rows may carry a flag.
    judged = table.has_own_rule_for(reference.columns)
    sure: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for column in flags:
        position, named = table.position[column.name], vocabulary.is_default_flag(column)
        flagged = [[row for row in rows if cells.truthy(row[position])] for rows in groups]
        per = _kind_columns(findings, table, groups, flagged)
        strays = sum(_repeats(table, rows, per) for rows in flagged)
        choosers = sum(len(rows) > len(own) > 0 for rows, own in zip(groups, flagged, strict=True))
        # Nearly every customer has it once, and some of them have other rows too.
        chosen = _few(strays + flagged.count([]), len(groups)) and choosers > strays + int(not per)
        once = _few(strays, len(groups))
        if not named and _has_no_known_off(table, column, groups):
            continue
        if named and (once or judged):
            findings.add_meaning(table, column.name, "default", "guessed", BY_NAME)
        elif not judged and (chosen or (once and _may_be_any_flag(table, reference, column, flagged))):
            findings.add_meaning(table, column.name, "default", "measured", "Hardly a customer has it twice.")
        else:
            continue
        if judged or not (named or (chosen and choosers >= _CHOOSERS)):
            continue
        settled = _are_kinds(per, flagged) if per else not _may_go_by_kind(table, groups, position)
        if settled:
            sure[per].append(column.name)
    if sure and rule.exclusive is None:
        per, names = max(sure.items(), key=lambda item: len(item[1]))
        why = f"Hardly a customer has it twice{' for one ' + per[0] if per else ''}."
        findings.add_reference(rule.saying(exclusive=names, per=per or None), "measured", why)


def _may_be_any_flag(table: Table, reference: Reference, column: Column, flagged: Groups) -> bool:
    """Whether only a person can say if a flag that most customers have once is a default.

    Where rows can collide, a 1 may be a count, and calling it a default would fold two of them into one.
    """
    collides = any(set(reference.columns) & set(unique.columns) for unique in table.uniques)
    if collides and column.kind not in ("boolean", "text"):
        return False
    return _is_unread(table, column) and 2 * sum(map(bool, flagged)) > len(flagged) > 1


def _are_kinds(per: tuple[str, ...], flagged: Groups) -> bool:
    """Whether it is sure that defaults go by a column, and not just that a few strays differ in it."""
    several = sum(len(rows) > 1 for rows in flagged)
    return vocabulary.is_kind(per[0]) or len(flagged) < values.ENOUGH or not _few(several, len(flagged))


def _kind_columns(findings: Findings, table: Table, groups: Groups, flagged: Groups) -> tuple[str, ...]:
    """The column whose values each have a default of their own, if that explains why customers have several."""
    several = [rows for rows in flagged if len(rows) > 1]
    if not several:
        return ()
    linking = findings.shop.linking_columns(table.name)
    for name in sorted(table.names, key=lambda name: (not vocabulary.is_kind(name), name in linking)):
        kind = table.getter([name])
        owners: Counter[Row] = Counter()
        lacking = 0
        for rows, own in zip(groups, flagged, strict=True):
            owners.update(set(map(kind, own)))
            lacking += bool(own) and set(map(kind, own)) != set(map(kind, rows))
        shared = len(owners) <= _MOST_KINDS and 2 * sum(n > 1 for n in owners.values()) >= len(owners)
        unexplained = sum(_repeats(table, rows, [name]) for rows in several)
        if (
            (shared or vocabulary.is_kind(name))
            and 2 * unexplained < len(several)
            and lacking <= len(several)
        ):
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
    rest = [name for name in table.names if name not in fixed]
    if not table.primary_key and len(rest) == 1 and table.column(rest[0]).kind == "text":
        # With no key and nothing but a word, such as a tag, a second row could not be told from the first.
        return rest if vocabulary.words(rest[0]) == vocabulary.noun(table.name) else []
    dates = [
        name for name in rest if values.mostly(findings.samples.values(table, name), values.is_written_date)
    ]
    if len(dates) == 1 and _is_named_for_its_ends(table):
        fixed.update(dates)
    names, linked = Names(shop), []
    for name in rest:
        if name in fixed or vocabulary.is_history(name):
            continue
        names_a_table = table.column(name).kind != "text" and names.table_named_by(name)
        named = vocabulary.is_id(name) or vocabulary.id_stem(name) or names_a_table
        if name not in shop.linking_columns(table.name) and not named:
            return []
        linked.append(name)
    return linked


def _is_named_for_its_ends(table: Table) -> bool:
    """Whether a table's name says only what it ties together, as `customer_stores` does and `store_visits` does not."""
    ends = {form for key in table.foreign_keys for form in vocabulary.singulars(vocabulary.noun(key.parent))}
    words = vocabulary.words(table.name.rpartition(".")[2]).split()
    return len(words) > 1 and all(
        vocabulary.customer_rank(word) or ends.intersection(vocabulary.singulars(word)) for word in words
    )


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
