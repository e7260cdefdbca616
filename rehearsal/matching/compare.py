"""Comparing the customers of each pair, field by field."""

from rehearsal import normalize
from rehearsal.matching import firms, names
from rehearsal.matching.candidates import Index
from rehearsal.matching.engine import Engine, any_of, literal
from rehearsal.matching.fields import (
    CLOSE,
    DIFFERENT,
    IDENTIFIERS,
    LOOSE,
    MISSING,
    RIVAL,
    SAME,
    Field,
    Layout,
)
from rehearsal.shop.details import Kind

_GENERATION_YEARS = 15
_PROVIDER = 8
"""A domain that more customers than this have is a mail provider's, and no typo."""
_LONGEST = 200
_PAIRS_AT_ONCE = 400_000
_STREET_WORDS = (
    "street|st|strasse|str|road|rd|avenue|ave|av|lane|ln|drive|dr|place|pl|court|ct|square|sq|boulevard|blvd"
    "|crescent|cres|terrace|ter|highway|hwy|parkway|pkwy|circle|cir|apartment|apt|flat|unit|suite|ste|saint|no"
)

_MACROS = rf"""
CREATE MACRO digits(text) AS regexp_replace(text, '[^0-9]+', '', 'g');
CREATE MACRO likeness(a, b) AS if(jaro_similarity(a, b) >= 0.85, jaro_similarity(a, b), 0);
CREATE MACRO firm_name(company, given, middle, family) AS
    coalesce(company, nullif(concat_ws(' ', given, middle, family), ''));
CREATE MACRO mailbox(email) AS split_part(email, '@', 1);
CREATE MACRO untagged(email) AS regexp_replace(email, '\+[^@]*', '');
CREATE MACRO is_filler(number) AS
    rtrim(number[-9:], number[-1]) = '' OR contains('01234567890 9876543210', number);

-- Whether a mailbox holds nothing but its owner's name, initials and digits.
CREATE MACRO from_name(email, given, family) AS strlen(regexp_replace(
    replace(replace(mailbox(email), coalesce(squeezed(family), '@'), ''), coalesce(squeezed(given), '@'), ''),
    '[^a-z]+', '', 'g'
)) <= 1;

CREATE MACRO email_level(a, b, only_the_names) AS CASE
    WHEN a = b THEN if(regexp_full_match(a, {literal(normalize.NO_EMAIL.pattern)}), {MISSING}, {SAME})
    -- Two tags on one mailbox can be two people's.
    WHEN (contains(a, '+') OR contains(b, '+')) AND untagged(a) = untagged(b)
        THEN if(contains(a, '+') AND contains(b, '+'), {LOOSE}, {SAME})
    WHEN left(a, 3) <> left(b, 3) AND right(mailbox(a), 3) <> right(mailbox(b), 3)
        AND strlen(mailbox(a)) > 5 AND contains(a, '@') AND contains(b, '@') THEN {DIFFERENT}
    WHEN jaro_similarity(a, b) < 0.8 AND mailbox(a) <> mailbox(b) THEN {DIFFERENT}
    -- Addresses that are made from alike names are alike, which would count the name twice.
    WHEN only_the_names THEN {DIFFERENT}
    WHEN levenshtein(a, b) > if(strlen(a) > 22, 4, 2) THEN if(mailbox(a) = mailbox(b), {LOOSE}, {DIFFERENT})
    WHEN list_sort(string_split(digits(a), '')) = list_sort(string_split(digits(b), '')) THEN {CLOSE}
    ELSE {LOOSE}
END;

CREATE MACRO phone_level(a, b) AS CASE
    WHEN ends_with(a, ltrim(b, '0')) OR ends_with(b, ltrim(a, '0'))
        THEN if(is_filler(a) OR is_filler(b), {MISSING}, {SAME})
    -- One has a country code, and the other a trunk prefix.
    WHEN a[-9:] = b[-9:] AND (strlen(a) <> strlen(b) OR (a[-10:] = b[-10:] AND strlen(a) = 11)) THEN {SAME}
    -- Neighbouring numbers are a family plan or an office as often as a typo.
    WHEN jaro_similarity(a[-10:], b[-10:]) > 0.85 AND within_edits(a[-10:], b[-10:], 1) THEN {LOOSE}
    ELSE {DIFFERENT}
END;

CREATE MACRO months(birth) AS birth::INTEGER // 10000 * 12 + birth::INTEGER // 100 % 100;
CREATE MACRO birth_level(a, b) AS CASE
    WHEN a = b THEN {SAME}
    WHEN strlen(a) <> 8 OR strlen(b) <> 8 THEN if(starts_with(a, b) OR starts_with(b, a), {LOOSE}, {DIFFERENT})
    WHEN abs(months(a) - months(b)) >= {_GENERATION_YEARS * 12} THEN {RIVAL}
    WHEN hamming(a, b) = 1 OR a = b[:4] || b[7:] || b[5:6] THEN {CLOSE}
    WHEN hamming(a, b) = 2 AND within_edits(a, b, 1) THEN {CLOSE}
    WHEN abs(months(a) - months(b)) <= 13 OR hamming(a, b) = 2 THEN {LOOSE}
    ELSE {DIFFERENT}
END;

CREATE MACRO number_level(a, b) AS CASE
    WHEN is_filler(a) OR is_filler(b) THEN {MISSING}
    WHEN ltrim(a, '0') = ltrim(b, '0') THEN {SAME}
    WHEN strlen(a) < 6 OR NOT within_edits(a, b, 2) THEN {DIFFERENT}
    ELSE if(within_edits(a, b, 1), {CLOSE}, {LOOSE})
END;

CREATE MACRO postcode_level(a, b) AS CASE
    WHEN ltrim(a, '0') = '' OR ltrim(b, '0') = '' THEN {MISSING}
    WHEN ltrim(a, '0') = ltrim(b, '0') THEN {SAME}
    WHEN strlen(a) + strlen(b) = 14 AND abs(strlen(a) - strlen(b)) = 4 AND a[:5] = b[:5] THEN {SAME}
    ELSE if(within_edits(a, b, 1), {CLOSE}, {DIFFERENT})
END;

CREATE MACRO text_level(a, b) AS CASE
    WHEN a = b THEN {SAME}
    WHEN a GLOB '[0-9]*' THEN {DIFFERENT}
    ELSE if(within_edits(a, b, least(2, greatest(strlen(a), strlen(b)) // 3)), {CLOSE}, {DIFFERENT})
END;

-- A cheap test that spares most pairs of addresses the costly ones.
CREATE MACRO starts_within(a, b) AS contains(' ' || b, ' ' || first_word(a) || ' ')
    OR contains(b, left(split_part(a, ' ', 2), 3)) OR (strlen(a) > 24 AND contains(b, right(a, 8)));
CREATE MACRO may_be_one(a, b) AS CASE WHEN a = b THEN false ELSE starts_within(a, b) OR starts_within(b, a) END;
CREATE MACRO share_within(a, b) AS
    list_avg([contains(squeezed(b), word)::INTEGER FOR word IN regexp_extract_all(a, '[a-z]{{3,}}')]);
CREATE MACRO same_house(a, b) AS
    NOT regexp_matches(a, '[0-9]') OR list_contains(regexp_extract_all(b, '[0-9]+'), regexp_extract(a, '[0-9]+'));
"""


class Comparer:
    """Makes tables of levels, with a row for each pair of customers.

    For each field there is its level and, as `n_FIELD`, how many customers have the commoner of the two values.
    For an email, phone or number, `spread_FIELD` is how many people or addresses those are.
    """

    def __init__(self, engine: Engine, layout: Layout, index: Index) -> None:
        self._engine, self._layout, self._index = engine, layout, index
        self._has_email = bool(layout.of(Kind.EMAIL))
        self._counts = {f"n_{key}": (key, "n") for key in (*index.counted, "name")}
        self._counts |= {f"spread_{field.name}": (field.name, "spread") for field in layout.of(*IDENTIFIERS)}
        engine.run(_MACROS)
        firms.count_words(engine)

    def compare(self, pairs: str, into: str, *, needed: str | None = None) -> None:
        """Compare the pairs of one table, and make another of their levels.

        Half of a large shop's pairs are housemates, with two given names and nothing personal in common. With
        `needed`, a condition on `a` and `b`, those of them that do not meet it are left out.
        """
        [(count, last)] = self._engine.run(f"SELECT count(*), coalesce(max(b), 0) FROM {pairs}")
        parts = 1 + count // _PAIRS_AT_ONCE
        for part in range(parts):
            # A part's records lie together. Scattered, they would pass through DuckDB a few at a time.
            self._pair_records(f"(FROM {pairs} WHERE b // {1 + last // parts} = {part})")
            names.compare_given(self._engine)
            if needed:
                self._drop_housemates(needed)
            names.compare_written(self._engine)
            any_firms = self._engine.value("SELECT bool_or(firm) FROM paired")
            if any_firms:
                firms.compare(self._engine)
            statement = f"INSERT INTO {into}" if part else f"CREATE OR REPLACE TABLE {into} AS"
            self._engine.run(f"{statement} {self._best(self._levels(any_firms))}; DROP TABLE paired")

    def _drop_housemates(self, needed: str) -> None:
        self._engine.run(
            f"""
            DELETE FROM paired USING (
                SELECT paired.a, paired.b FROM paired JOIN given_levels g ON g.a = given_a AND g.b = given_b
                GROUP BY ALL
                HAVING bool_and(level = {DIFFERENT} AND NOT (firm OR personal) AND coalesce(middle_a, middle_b) IS NULL)
            ) AS housemates (one, other) WHERE a = one AND b = other AND NOT ({needed})
            """
        )

    def _pair_records(self, pairs: str) -> None:
        """Make the table `paired`, with the names of each two records. Swapped names are put back."""
        personal = [
            f"k_{field.name}" for field in self._layout.of(Kind.BIRTH, Kind.EMAIL, Kind.ID, Kind.NUMBER)
        ]
        self._engine.run(
            f"""
            CREATE TABLE paired AS
            WITH joined AS (
                SELECT a, b, record_a, y.rowid AS record_b, x.given AS given_a, x.middle AS middle_a,
                    x.family AS family_a, x.written AS written_a, x.company AS own_company, y.given, y.middle,
                    y.family, y.written, y.company, x.firm OR y.firm AS firm,
                    coalesce({any_of(f"x.{key} = y.{key}" for key in personal)}, false) AS personal,
                    CASE
                        WHEN x.given = y.given OR x.family = y.family THEN false
                        ELSE likeness(x.given, y.family) + likeness(x.family, y.given)
                            > likeness(x.given, y.given) + likeness(x.family, y.family)
                    END AS swapped
                FROM records y JOIN (
                    SELECT a, b, records.rowid AS record_a, records.*
                    FROM records JOIN {pairs} ON customer = a
                ) x ON y.customer = b
            )
            SELECT a, b, record_a, record_b, firm, personal, swapped, given_a, middle_a, family_a, written_a,
                if(swapped, family, given) AS given_b, middle AS middle_b, if(swapped, given, family) AS family_b,
                written AS written_b,
                if(firm, firm_name(own_company, given_a, middle_a, family_a), NULL) AS company_a,
                if(firm, firm_name(company, given, middle, family), NULL) AS company_b
            FROM joined
            """
        )

    def _sides(self) -> str:
        """Return the query for `paired` with the details, as `FIELD_a` and `FIELD_b`, and the counts.

        A count matters most where the two agree, so the first record's will do. A typo in a name or a domain
        has to be told from the common spelling, so those are looked up for both.
        """
        values = ["generation", *(field.name for field in self._layout.details)]
        twice = ["given", "family", *(["domain"] if self._has_email else [])]
        once = [*self._index.counted, "name", *twice[2:]]
        first = [f"{_cut(name)} AS {name}_a" for name in values] + [f"k_{key} AS k_{key}_a" for key in once]
        second = [f"{_cut(name)} AS {name}_b" for name in values]
        joins = []
        for key in once:
            found = f"k_{key}_a = k_{key}" if key in self._index.nearly_unique else f"k_{key}_a IS NOT NULL"
            joins.append(f"LEFT JOIN counted_{key} ON counted_{key}.k = if({found}, k_{key}_a, 0)")
        joins += [
            f"LEFT JOIN counted_{key} other_{key} ON other_{key}.k = coalesce(k_{key}, 0)" for key in twice
        ]
        counts = {name: f"coalesce(counted_{key}.{n}, 1)" for name, (key, n) in self._counts.items()}
        for key in twice[:2]:
            counts[f"n_{key}"] = f"greatest(counted_{key}.n, other_{key}.n, 1)"
        if self._has_email:
            counts["n_domain"] = "least(coalesce(counted_domain.n, 1), coalesce(other_domain.n, 1))"
        return f"""
            SELECT x.*, {", ".join([*second, *(f"{sql} AS {name}" for name, sql in counts.items())])}
            FROM records y JOIN (
                SELECT paired.*, {", ".join(first)} FROM records JOIN paired ON records.rowid = record_a
            ) x ON y.rowid = record_b {" ".join(joins)}
        """

    def _levels(self, any_firms: bool) -> str:
        """Return the query for the levels of each pair of records."""
        details = ", ".join(f"({_level(field)})::UTINYINT AS {field.name}" for field in self._layout.details)
        firm_levels = (
            "firm_levels" if any_firms else "(SELECT '' company_a, '' company_b, 0 AS level, 1 AS n)"
        )
        street = "" if not self._layout.of(Kind.STREET) else _STREET_FORMS
        whole_a, whole_b = (f"concat_ws(' ', given_{s}, middle_{s}, family_{s})" for s in "ab")
        return f"""
            WITH prepared AS (
                SELECT paired.*, {street}
                    coalesce(f.level, {MISSING}) AS company_level, coalesce(f.n, 1) AS n_company,
                    apart.written_a IS NOT NULL AS written_apart,
                    g.level AS given_level,
                    name_level(family_a, family_b) AS family_level,
                    -- The same words, divided or ordered in another way.
                    CASE
                        WHEN middle_a IS NULL AND middle_b IS NULL THEN false
                        WHEN given_a = given_b AND family_a = family_b THEN false
                        ELSE squeezed({whole_a}) = squeezed({whole_b})
                            OR list_sort(words({whole_a})) = list_sort(words({whole_b}))
                    END AS reordered
                FROM ({self._sides()}) paired
                LEFT JOIN given_levels g ON g.a = coalesce(given_a, '') AND g.b = coalesce(given_b, '')
                LEFT JOIN {firm_levels} f USING (company_a, company_b)
                LEFT JOIN written_apart apart USING (written_a, written_b)
            )
            SELECT a, b, firm, {", ".join(self._counts)}, n_company, company_level::UTINYINT AS company,
                CASE
                    WHEN firm THEN {MISSING}
                    WHEN written_apart AND (reordered OR given_level < {DIFFERENT}) THEN {RIVAL}
                    WHEN reordered THEN {SAME}
                    -- With one word in common, nothing shows which it is: a relative is the careful reading.
                    WHEN swapped AND family_level = {DIFFERENT} THEN {DIFFERENT}
                    ELSE given_level
                END::UTINYINT AS given,
                if(firm OR reordered, {MISSING}, name_level(middle_a, middle_b))::UTINYINT AS middle,
                CASE
                    WHEN firm THEN {MISSING}
                    WHEN reordered THEN {SAME}
                    WHEN family_level <> {DIFFERENT} THEN family_level
                    WHEN swapped THEN {CLOSE}
                    WHEN middle_a IS NULL AND middle_b IS NULL THEN {DIFFERENT}
                    WHEN among(family_a, middle_b) OR among(family_b, middle_a) THEN {CLOSE}
                    ELSE {DIFFERENT}
                END::UTINYINT AS family,
                CASE
                    WHEN generation_a = generation_b THEN {SAME}
                    WHEN generation_a <> generation_b THEN {DIFFERENT}
                    WHEN coalesce(generation_a, generation_b) IS NOT NULL AND NOT firm THEN {RIVAL}
                    ELSE {MISSING}
                END::UTINYINT AS generation,
                {details}
            FROM prepared
        """

    def _best(self, levels: str) -> str:
        """Return the query for each field's best level among the records of two customers."""
        if self._index.one_record_each:
            return levels
        columns = [f"min(l.{field.name}) AS {field.name}" for field in self._layout.fields]
        for name, (key, _) in (self._counts | {"n_company": ("company", "n")}).items():
            best = f"min(l.{name})" if key == "name" else f"min([l.{key}, l.n_{key}, l.{name}])[3]"
            columns.append(f"{best} AS {name}")
        return f"SELECT a, b, bool_or(firm) AS firm, {', '.join(columns)} FROM ({levels}) l GROUP BY a, b"


_STREET_FORMS = rf"""
    if(may_be_one(street_a, street_b), without(street_a, '\b({_STREET_WORDS})\b'), NULL) AS bare_a,
    if(may_be_one(street_a, street_b), without(street_b, '\b({_STREET_WORDS})\b'), NULL) AS bare_b,
"""
_STREET_LEVEL = f"""CASE
    WHEN street_a = street_b THEN if(strlen(street_a) > 4, {SAME}, {LOOSE})
    WHEN bare_a IS NULL OR bare_b IS NULL THEN {DIFFERENT}
    WHEN squeezed(bare_a) = squeezed(bare_b) THEN {SAME}
    WHEN jaro_similarity(bare_a, bare_b) < 0.6 AND NOT list_has_any(words(bare_a), words(bare_b)) THEN {DIFFERENT}
    WHEN levenshtein(bare_a, bare_b) * 4 < greatest(strlen(bare_a), strlen(bare_b))
        OR levenshtein(street_a, street_b) * 8 < strlen(street_a)
        OR greatest(share_within(bare_a, bare_b), share_within(bare_b, bare_a)) > 0.7
        THEN if(same_house(bare_a, bare_b) OR same_house(bare_b, bare_a), {CLOSE}, {LOOSE})
    WHEN levenshtein(bare_a, bare_b) * 2.5 < greatest(strlen(bare_a), strlen(bare_b)) THEN {LOOSE}
    ELSE {DIFFERENT}
END"""
_ONLY_THE_NAMES = (
    f"(n_domain > {_PROVIDER} OR split_part(email_a, '@', 2) = split_part(email_b, '@', 2)) "
    "AND from_name(email_a, given_a, family_a) AND from_name(email_b, given_b, family_b)"
)
_LEVELS = {
    Kind.GENDER: f"if({{a}} = {{b}}, {SAME}, {DIFFERENT})",
    Kind.TENANT: f"if({{a}} = {{b}}, {SAME}, {DIFFERENT})",
    Kind.BIRTH: "birth_level({a}, {b})",
    Kind.EMAIL: f"email_level({{a}}, {{b}}, {_ONLY_THE_NAMES})",
    Kind.PHONE: "phone_level({a}, {b})",
    Kind.ID: "number_level({a}, {b})",
    Kind.NUMBER: "number_level({a}, {b})",
    Kind.STREET: _STREET_LEVEL,
    Kind.POSTCODE: "postcode_level({a}, {b})",
}


def _cut(value: str) -> str:
    return f"if(strlen({value}) > {_LONGEST}, {value}[:{_LONGEST}], {value})"


def _level(field: Field) -> str:
    a, b = f"{field.name}_a", f"{field.name}_b"
    level = _LEVELS.get(field.kind, "text_level({a}, {b})").format(a=a, b=b)
    return f"if({a} IS NULL OR {b} IS NULL, {MISSING}, {level})"
