"""From the table `scored` to disjoint likely groups, and one question for each two of them that may be one."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from rehearsal.cells import Cell
from rehearsal.matching.engine import Engine

LARGEST_GROUP = 100
_LONGEST_CHAIN = 4
_WORTH_ASKING = 0.1
_MOST_LONG_SHOTS = 1_000
"""Relatives who share a phone are seldom duplicates, and a large shop has more of them than anyone can review."""


class Entry(NamedTuple):
    """One group, as its JSON array reads."""

    keys: list[Cell]
    """In the order of the rows."""
    merits: list[int]
    """The sum of each one's merits."""
    percent: int
    """The chance that they are one customer."""
    levels: str
    """How its pairs compare, a space apart, with a digit for each field."""


@dataclass(frozen=True)
class Groups:
    likely: int
    """How many of the entries are likely groups. The pairs to review follow. Each tier is best first."""
    entries: list[str]
    """An `Entry` for each group, as JSON. A large shop has too many to parse before they are needed."""


def unchecked_pairs(engine: Engine) -> int:
    """Make the table `pairs` of those whom a chain of links would join, and who were never compared."""
    engine.run(
        """
        CREATE TABLE steps AS SELECT unnest([a, b]) AS via, unnest([b, a]) AS b FROM scored WHERE likely;
        CREATE TABLE reached AS SELECT x.b AS a, y.b FROM steps x JOIN steps y USING (via) WHERE x.b <> y.b GROUP BY ALL
        """
    )
    for _ in range(_LONGEST_CHAIN - 2):
        engine.run(
            """
            INSERT INTO reached SELECT a, steps.b FROM steps JOIN reached ON reached.b = via WHERE a <> steps.b
            EXCEPT FROM reached
            """
        )
    engine.run("CREATE OR REPLACE TABLE pairs AS FROM reached WHERE a < b EXCEPT SELECT a, b FROM scored")
    return int(engine.value("SELECT count(*) FROM pairs"))


def gather(
    engine: Engine, different: Collection[tuple[str, str]], doubted: Collection[tuple[str, str]]
) -> Groups:
    """Return the groups. `different` holds the keys of customers who are known to be two, and `doubted` once were."""
    _number_pairs(engine, "apart", different)
    engine.run("DELETE FROM scored USING apart WHERE scored.a = apart.a AND scored.b = apart.b")
    if doubted:
        _number_pairs(engine, "doubted", doubted)
        engine.run(
            """
            UPDATE scored SET worth_a_look = worth_a_look OR likely, likely = false, contradicted = true
            FROM doubted WHERE scored.a = doubted.a AND scored.b = doubted.b
            """
        )
    _join_likely(engine)
    engine.run(
        """
        CREATE TABLE sided AS SELECT scored.*,
            least(coalesce(x.head, a), coalesce(y.head, b)) AS one,
            greatest(coalesce(x.head, a), coalesce(y.head, b)) AS other
        FROM scored LEFT JOIN members x ON x.customer = a LEFT JOIN members y ON y.customer = b
        """
    )
    _ask_once(engine)
    engine.run(
        """
        CREATE TABLE shown AS
        WITH wanted AS MATERIALIZED (
            SELECT customer, key FROM customers
            SEMI JOIN (SELECT customer FROM members UNION ALL SELECT unnest([a, b]) FROM questions) USING (customer)
        )
        SELECT customer, key, coalesce(merit, 0) AS merit FROM wanted LEFT JOIN (
            SELECT key, sum(merit)::BIGINT AS merit FROM merits SEMI JOIN wanted USING (key) GROUP BY ALL
        ) USING (key);
        CREATE MACRO entry(keys, merits, percent, levels) AS
            concat('[[', keys, '],[', merits, '],', percent, ',"', levels, '"]')
        """
    )
    likely = engine.run(
        """
        SELECT entry(
            list_aggregate([x.key FOR x IN people], 'string_agg', ','),
            list_aggregate([x.merit FOR x IN people], 'string_agg', ','), percent, levels
        ) FROM (
            SELECT head, percent(any_value(chance)) AS percent,
                list_sort(list({customer: customer, key: key, merit: merit})) AS people
            FROM shown JOIN members USING (customer) GROUP BY head
        ) JOIN (
            SELECT one AS head, string_agg(levels, ' ') AS levels
            FROM (SELECT DISTINCT one, levels FROM sided WHERE one = other) GROUP BY one
        ) USING (head)
        ORDER BY percent DESC, head
        """
    )
    review = engine.run(
        """
        SELECT entry(concat(x.key, ',', y.key), concat(x.merit, ',', y.merit), percent(chance), levels)
        FROM questions JOIN shown x ON x.customer = a JOIN shown y ON y.customer = b ORDER BY chance DESC, a, b
        """
    )
    return Groups(len(likely), [entry for (entry,) in likely + review])


def _number_pairs(engine: Engine, table: str, keys: Collection[tuple[str, str]]) -> None:
    """Make a table of these pairs of keys, as pairs of the customers' numbers."""
    engine.create(f"{table}_keys", {"one": (a for a, _ in keys), "other": (b for _, b in keys)})
    engine.run(
        f"""
        CREATE TABLE {table} AS WITH numbers AS MATERIALIZED (
            SELECT key, customer FROM customers
            SEMI JOIN (SELECT unnest([one, other]) AS key FROM {table}_keys) USING (key)
        )
        SELECT least(x.customer, y.customer) AS a, greatest(x.customer, y.customer) AS b
        FROM {table}_keys JOIN numbers x ON x.key = one JOIN numbers y ON y.key = other
        """
    )


def _join_likely(engine: Engine) -> None:
    """Make the table `members`: each customer of a likely group, the group's first customer, and its chance."""
    engine.run(
        """
        CREATE TABLE busy AS SELECT customer FROM (SELECT unnest([a, b]) AS customer FROM scored WHERE likely)
        GROUP BY customer HAVING count(*) > 1;
        CREATE TABLE links AS SELECT a, b, chance, a IN (FROM busy) OR b IN (FROM busy) AS tangled
        FROM scored WHERE likely
        """
    )
    links = engine.run("SELECT a, b, chance FROM links WHERE tangled ORDER BY chance DESC, a, b")
    compatible = engine.run(
        """
        WITH tangled AS MATERIALIZED (SELECT unnest([a, b]) FROM links WHERE tangled)
        SELECT a, b FROM scored WHERE NOT contradicted AND a IN (FROM tangled) AND b IN (FROM tangled)
        """
    )
    groups = _untangle(links, set(compatible))
    engine.create(
        "untangled",
        {
            "customer": groups,
            "head": (min(group.customers) for group in groups.values()),
            "chance": (group.chance for group in groups.values()),
        },
    )
    engine.run(
        """
        CREATE TABLE members AS SELECT unnest([a, b]) AS customer, a AS head, chance FROM links WHERE NOT tangled
        UNION ALL SELECT customer::INTEGER, head::INTEGER, chance::DOUBLE FROM untangled
        """
    )


@dataclass(slots=True)
class _Group:
    customers: list[int]
    chance: float = 1.0


def _untangle(links: list[tuple[int, int, float]], compatible: set[tuple[int, int]]) -> dict[int, _Group]:
    """Join the strongest links first, and only if every two of the group were compared and do not contradict."""
    groups: dict[int, _Group] = {}
    for a, b, chance in links:
        one, other = groups.get(a) or _Group([a]), groups.get(b) or _Group([b])
        if one is other or len(one.customers) + len(other.customers) > LARGEST_GROUP:
            continue
        across = [(x, y) if x < y else (y, x) for x in one.customers for y in other.customers]
        if compatible.issuperset(across):
            joined = _Group(one.customers + other.customers, min(one.chance, other.chance, chance))
            for customer in joined.customers:
                groups[customer] = joined
    return groups


def _ask_once(engine: Engine) -> None:
    """Make the table `questions`: the strongest pair between each two groups or single customers.

    If two of their members contradict, the chance is halfway, in log odds, between the strongest and that pair.
    """
    engine.run(
        f"""
        CREATE MACRO percent(chance) AS least(99, greatest(1, round(100 * chance)))::INTEGER;
        CREATE MACRO odds(chance) AS (chance + 1e-9) / (1 - chance + 1e-9);
        CREATE TABLE questions AS
        WITH settled AS (
            SELECT least(coalesce(x.head, a), coalesce(y.head, b)) AS one,
                greatest(coalesce(x.head, a), coalesce(y.head, b)) AS other
            FROM apart LEFT JOIN members x ON x.customer = a LEFT JOIN members y ON y.customer = b
        ),
        strongest AS (
            FROM sided ANTI JOIN settled USING (one, other)
            WHERE one <> other AND (chance >= {_WORTH_ASKING} OR worth_a_look)
            QUALIFY row_number() OVER (PARTITION BY one, other ORDER BY chance DESC, a, b) = 1
        ),
        objections AS (SELECT one, other, max(chance) AS objection FROM sided WHERE contradicted GROUP BY ALL),
        weighed AS MATERIALIZED (
            SELECT a, b, levels, 1 - 1 / (1 + sqrt(odds(chance) * odds(coalesce(objection, chance)))) AS chance
            FROM strongest LEFT JOIN objections USING (one, other)
        )
        FROM weighed WHERE chance >= {_WORTH_ASKING}
        UNION ALL (FROM weighed WHERE chance < {_WORTH_ASKING} ORDER BY chance DESC, a, b LIMIT {_MOST_LONG_SHOTS})
        """
    )
