"""Telling a firm from a person, and comparing two firms' names as bags of words weighted by rarity."""

import re

from rehearsal import normalize
from rehearsal.matching.engine import Engine, sql_list
from rehearsal.matching.fields import CLOSE, DIFFERENT, LOOSE, RIVAL, SAME
from rehearsal.packed import SEPARATOR

# Legal forms as they read once normalised. Longer ones come first.
_FORMS = (
    "cong ty( co phan| cp| tnhh( mtv| mot thanh vien)?)?|sp(olka)? z ?o ?o|(s a|sa) de (c v|cv)|[sd] ?[ro] ?o"
    "|(ltd )?sti|sdn bhd|s a r l|s [rp] [la]|l l [cp]|e v|b v|n v|a s|s a s|s [al]|k k|limited|ltda?|incorporated|inc"
    "|corporation|corp|company|llc|llp|pllc|plc|pty|pvt|pte|gmbh|mbh|ohg|gbr|kgaa|sarl|sasu|eurl|srl|sprl|bvba|vof"
    "|aps|oyj|uab|kft|zrt|nyrt|eood|ooo|oao|zao|pao|tnhh|jsc|bhd|tbk|eireli|cic|nfp"
)
# These are also names or initials, so they mark a firm only at the edge of three words or more.
_SHORT_FORMS = "co|ag|kg|ug|ev|sa|sas|spa|sl|bv|nv|ab|as|asa|oy|ou|sia|lp|lda|cia|pt|cv|kk|ao|ip|tov|ood"
_NATIVE_FORMS = re.compile(
    "株式会社|有限会社|合同会社|(股份)?有限(责任|責任)?公司|주식회사|유한회사|[(（][株有주유][)）]|[㈱㈲㈜]"
    '|บริษัท|จำกัด|شركة|ذ\\.?م\\.?م|בע["״]מ|\\b(Α\\.?Ε|Ε\\.?Π\\.?Ε|Ι\\.?Κ\\.?Ε)\\b'
)
# Words for what an organisation is or does, which people are seldom called.
_TRADES = (
    "academy|agency|associates|association|assn|bakery|bar|boutique|brothers|bros|cafe|care|center|centre"
    "|centro|clinic|club|college|community|consulting|council|ctr|daycare|department|dept|elementary"
    "|engineering|enterprises|export|exports|factory|filiale|foods|foundation|fund|gallery|garage|group|groupe"
    "|grupo|holding|holdings|hospital|hotel|import|imports|industries|institute|international|intl|laboratories"
    "|labs|library|logistics|management|manufacturing|market|media|ministries|motors|museum|nursery|partners"
    "|pharmacy|preschool|products|restaurant|ristorante|salon|school|schule|service|services|shop|societe"
    "|society|solutions|stiftung|store|stores|studio|supplies|supply|systems|technologies|technology|trading"
    "|trust|university|ventures|verein|verlag|wholesale"
)
_FILLERS = "the|and|of|for|at|und|et|dba"
_TRADE_WEIGHT = 0.4
_MOST_WORDS = 12

SIGNS = (
    rf"\b({_FORMS}|{_TRADES})\b"
    rf"|\w\w,? \w+,? ({_SHORT_FORMS})$|^({_SHORT_FORMS}) \w+ \w|& ?(co|sons?)\b"
)
"""Matches the normalised name of a firm."""
NOT_ITS_NAME = rf"\b({_FORMS}|{_FILLERS})\b|\b(({_SHORT_FORMS})\b[ ,&]*)+$|^({_SHORT_FORMS}) |[,&]"


def mark_native_forms(column: str) -> str:
    """Replace the legal forms that transliteration would make unrecognisable."""
    return _NATIVE_FORMS.sub(" ltd ", column)


def looks_like_a_firm(name: str) -> bool:
    """Return whether a name has a sign of a firm, or a shape that few people's names have."""
    words = normalize.text(mark_native_forms(name[:200]))
    return bool(
        re.search(SIGNS, words) or re.search(r"\b(the|and|of)\b", words) or "'s" in name or " - " in name
    )


def count_words(engine: Engine) -> None:
    """Make the table `firm_words`: in how many firms' names each word occurs. A line starts with that name."""
    engine.run(
        f"""
        CREATE TABLE firm_words AS SELECT word, count(DISTINCT customer) AS n
        FROM (SELECT customer, unnest(words(split_part(line, '{SEPARATOR}', 1))) AS word FROM keys WHERE firm)
        GROUP BY word
        """
    )


def compare(engine: Engine) -> None:
    """Make the table `firm_levels` for the `paired` records of which either is a firm.

    `n` is how many firms have the rarest word that the two share.
    """
    short, long = "if(strlen(a.word) < strlen(b.word), a.word, b.word)", "if(short = a.word, b.word, a.word)"
    engine.run(
        f"""
        CREATE OR REPLACE TABLE firm_levels AS
        WITH names AS MATERIALIZED (SELECT DISTINCT company_a, company_b FROM paired WHERE firm),
        words AS MATERIALIZED (
            SELECT name, word, coalesce(n, 1) AS n, regexp_matches(word, '^[0-9]') AS numeric,
                ln((SELECT coalesce(max(n), 0) * 2 + 50 FROM firm_words) / coalesce(n, 1))
                    * if(list_contains({sql_list(_TRADES.split("|"))}, word) OR strlen(word) = 1, {_TRADE_WEIGHT}, 1)
                    AS weight
            FROM (
                SELECT name, unnest(list_distinct(string_split(name, ' ')[:{_MOST_WORDS}])) AS word
                FROM (SELECT company_a AS name FROM names UNION SELECT company_b FROM names)
            ) LEFT JOIN firm_words USING (word)
        ),
        totals AS MATERIALIZED (
            SELECT name, sum(weight) AS total, min(n) AS rarest, list(word) FILTER (numeric) AS numbers
            FROM words GROUP BY name
        ),
        alike AS (
            SELECT company_a, company_b, a.word, greatest(a.n, b.n) AS n,
                a.weight AS weight_a, b.weight AS weight_b, a.numeric, {short} AS short, {long} AS long
            FROM names JOIN words a ON a.name = company_a
            JOIN words b ON b.name = company_b AND ascii(a.word) = ascii(b.word)
        ),
        shared AS (
            SELECT company_a, company_b, sum(weight_a) AS of_a, sum(weight_b) AS of_b, min(n) AS n
            FROM (
                SELECT company_a, company_b, max(weight_a) AS weight_a, max(weight_b) AS weight_b, min(n) AS n
                FROM alike WHERE CASE
                    WHEN short = long THEN true
                    WHEN numeric OR strlen(short) < 2 THEN false
                    WHEN strlen(short) > 2 AND starts_with(long, short) THEN true
                    WHEN NOT regexp_matches(short, '.[aeiou]') THEN long LIKE regexp_replace(short, '.', '\\0%', 'g')
                    ELSE jaro_winkler_similarity(short, long) >= 0.91
                END
                GROUP BY company_a, company_b, word
            ) GROUP BY ALL
        )
        SELECT company_a, company_b, coalesce(n, greatest(a.rarest, b.rarest)) AS n, CASE
            WHEN replace(company_a, ' ', '') = replace(company_b, ' ', '') THEN {SAME}
            WHEN of_a > a.total * 0.4 AND NOT list_has_all(a.numbers, b.numbers)
                AND NOT list_has_all(b.numbers, a.numbers) THEN {RIVAL}
            WHEN least(of_a / a.total, of_b / b.total) > 0.99 THEN {SAME}
            WHEN greatest(of_a / a.total, of_b / b.total) > 0.9 AND least(of_a, of_b) > 2 THEN {CLOSE}
            WHEN levenshtein(company_a, company_b) * 12 <= strlen(company_a) THEN {CLOSE}
            WHEN greatest(of_a / a.total, of_b / b.total) > 0.4 THEN {LOOSE}
            ELSE {DIFFERENT}
        END AS level
        FROM names JOIN totals a ON a.name = company_a JOIN totals b ON b.name = company_b
        LEFT JOIN shared USING (company_a, company_b)
        """
    )
