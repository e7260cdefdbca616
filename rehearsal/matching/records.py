"""From a batch of a shop's rows to records: normalised fields, and a hash of each key that they are found by."""

from rehearsal import normalize
from rehearsal.matching import cleaning, firms
from rehearsal.matching.engine import sql_list, unpacked
from rehearsal.matching.fields import Field, Layout
from rehearsal.packed import SEPARATOR, Packed
from rehearsal.shop.details import NAME_PARTS, Kind

_MEN, _WOMEN = "mr|herr|sir|^sr", "mrs|ms|miss|frau|mme|mlle|sra|srta"
_GENERATIONS = "jr|jnr|junior|filho|sr|snr|senior|ii|iii|iv"
_NOT_A_NAME = rf"\b({_MEN}|{_WOMEN}|mx|dr|prof|rev|phd|md|esq|{_GENERATIONS})\b"
_NOBODY = (
    r"^((guest|unknown|test|null|none|no ?name|n a|walk ?in|cash|customer|user|account)\b[ ,]*)+[0-9 ]*$"
    r"|\b(anon|anonym\w*|gdpr|deleted|redacted|erased|removed)\b"
    r"|\b(anonim\w+|geloe?scht\w*|elimina[dt][oa]|supprimee?|verwijderde?)\b"
)
_NOTHING = sql_list(["", "n a", "na", "none", "null", "unknown"])
MACROS = f"""
CREATE MACRO tidied(text) AS nullif(trim(regexp_replace(text, '  +', ' ', 'g'), ' ,'), '');
CREATE MACRO without(text, pattern) AS tidied(regexp_replace(text, pattern, ' ', 'g'));
CREATE MACRO untitled(name) AS CASE
    WHEN NOT contains(name, ' ') THEN nullif(name, '')
    WHEN regexp_matches(name, '{_NOT_A_NAME}') THEN without(name, '{_NOT_A_NAME}')
    ELSE name
END;
CREATE MACRO given_name_first(name) AS CASE
    WHEN contains(name, ',') THEN without(name[strpos(name, ',') + 1:] || ' ' || split_part(name, ',', 1), '[,&]')
    WHEN contains(name, '&') THEN without(name, '&')
    ELSE name
END;
"""


# The part of a value that survives its usual variations.
_STABLE_PARTS = {
    Kind.EMAIL: "if(contains(email, '+'), regexp_replace(email, '\\+[^@]*', ''), email)",
    Kind.STREET: r"""coalesce(
        nullif(regexp_extract(street, '^[0-9]+ [a-z]{4}'), ''),
        regexp_extract(street, '[0-9]+') || ' ' || regexp_extract(street, '\b[a-z]{3,4}|[0-9]+(st|nd|rd|th)')
    )""",
}


class Parser:
    def __init__(self, layout: Layout, *, mostly_firms: bool, small: bool) -> None:
        self._layout, self.mostly_firms = layout, mostly_firms
        self.values = ["company", "written", *(f.name for f in layout.fields if f.name != "company")]
        """The columns of a record, beside its keys. `written` is a name that is not ASCII, as the shop has it."""
        self.keys = _keys(layout, small=small)
        """The SQL for each key, whose column is `k_KEY`."""

    def clean(self, batch: Packed) -> dict[str, str]:
        """Return the packed columns that `query` takes as its parameters."""
        columns = {"key": batch.keys} | self._cleaned_names(batch)
        for field in self._layout.details:
            cleaned = cleaning.field_columns(field, batch)
            columns |= {f"{field.name}_{n}": column for n, column in enumerate(cleaned)}
        return columns

    def query(self, columns: list[str], numbers: range) -> str:
        """Return the query for the records of a batch whose customers have these numbers."""
        numbered = f"SELECT unnest(range({numbers.start}, {numbers.stop}))::INTEGER AS customer,"
        rows = unpacked(columns).replace("SELECT", numbered, 1)
        details = [
            f"{_value(field, [name for name in columns if name.startswith(f'{field.name}_')])} AS {field.name}"
            for field in self._layout.details
        ]
        keys = ", ".join(f"{sql} AS k_{name}" for name, sql in self.keys.items())
        return f"""
            SELECT *, company IS NOT NULL AS firm, ascii(given)::UTINYINT AS person, {keys} FROM (
                SELECT customer, key, written,
                    {", ".join([*(field.name for field in self._layout.names), *details])}
                FROM ({self._with_names(rows, columns)})
            )
        """

    def _cleaned_names(self, batch: Packed) -> dict[str, str]:
        cleaned: dict[str, str] = {}
        for kind in (*NAME_PARTS, Kind.NAME, Kind.COMPANY):
            clean = cleaning.name_parts if kind in NAME_PARTS else cleaning.whole_names
            cleaned |= {f"{kind}_{at}": clean(batch.columns[at]) for at in self._layout.at[kind]}
        written = {at: batch.columns[at] for at in self._layout.name_columns}
        if not all(map(str.isascii, written.values())):
            parts = zip(*(column.split(SEPARATOR) for column in written.values()), strict=True)
            whole = ("" if name.isascii() else name[:100] for name in map(" ".join, parts))
            return cleaned | {"as_written": cleaning.storable(SEPARATOR.join(whole))}
        return cleaned | {"as_written": batch.blank()}

    def _with_names(self, rows: str, columns: list[str]) -> str:
        """Return the rows with a person's name taken apart, or a firm's without its legal form.

        A firm's first and last words stand as its given and family name, so that it is found by the same keys.
        """

        def joined(*kinds: Kind) -> str:
            parts = [f"nullif({kind}_{at}, '')" for kind in kinds for at in self._layout.at[kind]]
            if len(parts) > 1:
                return f"nullif(concat_ws(' ', {', '.join(parts)}), '')"
            return parts[0] if parts else "NULL::VARCHAR"

        wholes = [f"nullif({Kind.NAME}_{at}, '')" for at in self._layout.at[Kind.NAME]]
        firm = f"contains(whole, ' ') AND regexp_matches(whole, '{firms.SIGNS}')"
        if self.mostly_firms:
            firm += " OR len(words(whole)) > 3 OR first_word(whole) NOT IN (FROM known_given)"
        return f"""
            WITH named AS (
                SELECT *, {joined(Kind.GIVEN, Kind.MIDDLE, Kind.FAMILY)} AS parts,
                    coalesce(parts, {", ".join([*wholes, joined(Kind.COMPANY)])}) AS whole,
                    coalesce(parts, {", ".join([*wholes, "NULL"])}) IS NULL AS only_company
                FROM ({rows})
            ),
            sorted AS (
                SELECT *, CASE
                    WHEN whole IS NULL THEN 'nobody'
                    WHEN NOT regexp_matches(whole, '{_NOBODY}|{_NOT_A_NAME}|{firms.SIGNS}')
                        AND NOT only_company AND NOT {self.mostly_firms} THEN 'person'
                    WHEN regexp_matches(whole, '{_NOBODY}') THEN 'nobody'
                    WHEN only_company OR {firm} THEN 'firm'
                    ELSE 'titled'
                END AS sort FROM named
            ),
            plain AS (
                SELECT *, sort IN ('person', 'titled') AND parts IS NOT NULL AS in_parts, CASE
                    WHEN sort = 'firm' THEN coalesce(without(whole[:200], '{firms.NOT_ITS_NAME}'), whole[:200])
                    WHEN sort <> 'nobody' AND parts IS NULL THEN given_name_first(untitled(whole[:200]))
                END AS name FROM sorted
            ),
            divided AS (SELECT *, words(name) AS name_words FROM plain)
            SELECT customer, {", ".join(columns)}, nullif(as_written, '') AS written,
                if(in_parts, untitled({joined(Kind.GIVEN)}), name_words[1]) AS given,
                CASE
                    WHEN in_parts THEN {joined(Kind.MIDDLE)}
                    WHEN len(name_words) > 2 AND sort <> 'firm' THEN array_to_string(name_words[2:-2], ' ')
                END AS middle,
                CASE
                    WHEN in_parts THEN untitled({joined(Kind.FAMILY)})
                    WHEN len(name_words) > 1 OR sort = 'firm' THEN name_words[-1]
                END AS family,
                if(sort = 'firm', name, NULL) AS company,
                CASE WHEN sort = 'titled' OR {joined(Kind.GENERATION)} IS NOT NULL THEN
                    CASE regexp_extract(concat_ws(' ', whole, {joined(Kind.GENERATION)}), '.\\b({_GENERATIONS})\\b', 1)
                        WHEN '' THEN NULL WHEN 'sr' THEN '1' WHEN 'snr' THEN '1' WHEN 'senior' THEN '1'
                        WHEN 'iii' THEN '3' WHEN 'iv' THEN '4' ELSE '2'
                    END
                END AS generation,
                CASE
                    WHEN sort <> 'titled' THEN NULL
                    WHEN regexp_matches(whole, '\\b({_MEN})\\b') THEN 'm'
                    WHEN regexp_matches(whole, '\\b({_WOMEN})\\b') THEN 'f'
                END AS gender_by_title
            FROM divided
        """


def _keys(layout: Layout, *, small: bool) -> dict[str, str]:
    parts = dict(_STABLE_PARTS)
    # A local number has seven digits, which a large shop would see twice by chance.
    parts[Kind.PHONE] = f"right(phone, {7 if small else 8})"
    if small:
        parts[Kind.BIRTH] = "birth[:4], least(birth[5:6], birth[7:]), greatest(birth[5:6], birth[7:])"
    keys = {}
    for field in layout.counted:
        usual = f"ltrim({field.name}, '0')" if field.kind is Kind.ID else field.name
        keys[field.name] = _hashed(parts.get(field.kind, usual), field.name)
    # A sum is the same for swapped names.
    keys["name"] = _hashed("hash(given) // 2 + hash(family) // 2", "given", "family")
    keys["stub"] = _hashed("hash(left(given, 2)) // 2 + hash(left(family, 2)) // 2", "given", "family")
    keys["initial"] = _hashed("ascii(given), family", "given", "family")
    if layout.of(Kind.EMAIL):
        keys["domain"] = _hashed("split_part(email, '@', 2)", "email")
    return keys


def _hashed(value: str, *needed: str) -> str:
    known = " AND ".join(f"{name} IS NOT NULL" for name in needed)
    return f"CASE WHEN {known} THEN (hash({value}) >> 32)::UINTEGER END"


def _value(field: Field, inputs: list[str]) -> str:
    """Return the SQL for a field from its cleaned columns. Several emails or phones make a record each."""
    values = [_meaningful(field.kind, name) for name in inputs]
    if field.kind is Kind.GENDER:
        values.append("gender_by_title")
    if len(values) == 1:
        return values[0]
    listing = ", ".join(values)
    if field.kind in (Kind.EMAIL, Kind.PHONE):
        return f"unnest(if(coalesce({listing}) IS NULL, [NULL], list_distinct([{listing}])))"
    if field.kind in (Kind.STREET, Kind.TENANT):
        return f"nullif(concat_ws(' ', {listing}), '')"
    return f"coalesce({listing})"


def _meaningful(kind: Kind, value: str) -> str:
    """Return the SQL for a value, or for NULL if it says nothing."""
    if kind is Kind.PHONE:
        return f"if(strlen({value}) > 5, {value}, NULL)"
    if kind is Kind.BIRTH:
        nothing = sql_list(["", "00000000", *(date.replace("-", "") for date in normalize.NO_DATE)])
        return f"if(list_contains({nothing}, {value}), NULL, {value})"
    if kind is Kind.EMAIL:
        # Gmail ignores dots and tags, and has a second domain.
        return f"""CASE
            WHEN ends_with({value}, '@gmail.com') OR ends_with({value}, '@googlemail.com')
                THEN replace(split_part(split_part({value}, '@', 1), '+', 1), '.', '') || '@gmail.com'
            WHEN strlen({value}) > 4 AND {value} <> 'unknown' THEN {value}
        END"""
    if kind is Kind.TENANT:
        return value
    return f"CASE WHEN strlen({value}) > 7 OR NOT list_contains({_NOTHING}, {value}) THEN {value} END"
