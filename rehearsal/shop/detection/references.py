"""Detects references that have no foreign key from their values, also inside JSON, lists and text.

Nothing found here is followed unasked. Each becomes an entry with `action = "ask"`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from rehearsal.cells import Cell
from rehearsal.shop import suspects, vocabulary
from rehearsal.shop.detection.findings import BY_NAME, Findings
from rehearsal.shop.embedding import KEY, KEY_TEXT, Embedding, Step, json_places, written_step
from rehearsal.shop.mapping import ReferenceRule
from rehearsal.shop.sampling import keys
from rehearsal.shop.schema import Column, Reference, Table
from rehearsal.shop.suspects import Names

_KEY = re.compile(r"\d{1,19}|(?=.*\d)[0-9A-Za-z]+(-[0-9A-Za-z]+)*", re.ASCII)
_LIST = re.compile(rf"[\s{{,;|]*{KEY_TEXT}(\s*([,;|])\s*{KEY_TEXT})*[\s}},;|]*")
_LOOSE_LIST = re.compile(rf"[ :/]*{KEY_TEXT}(([ :/]){KEY_TEXT})*[ :/]*")
"""Times, dates and sentences look like this too, so it counts only in a column that is named for keys."""
_KEY_PATH = re.compile(r"/?\d+(([/.])\d+)*/?")
"""Dates and decimals look like this too, so it counts only with a closing slash, or in a column named as a path."""
_TYPED_MEMBERS = (
    re.compile(rf'"(?P<kind>\w+)": ?"(?P<label>[^"{{]+)", ?"id": ?"?(?!null)(?P<key>{KEY_TEXT})'),
    re.compile(rf'"id": ?"?(?!null)(?P<key>{KEY_TEXT})"?, ?"(?P<kind>\w+)": ?"(?P<label>[^"{{]+)"'),
)
_LABELLED = re.compile(
    rf"(?<![\w.:/\\-])([\w.:/\\-]*[^\W\d_](?:[,:/#|=]|[_-](?=\d)))(\d+|{KEY_TEXT})(?![\w@-]|\.\w|/(?<!\d/))"
)
_PATHS = (Embedding("delimiter", "/"), Embedding("delimiter", "."))
_OPENS = "Its rows look like logins or sessions: followed, they open the kept customer's account."
_LONGEST_CELL = 20_000
_MOST_TYPES = 50
_SEVERAL = 3
_LONG_KEY = 8


class Candidate(NamedTuple):
    """Where inside a column's cells keys may stand, the name that it goes by, and the values there."""

    embedding: Embedding
    name: str
    values: set[str]


class ReferenceSearch:
    def __init__(self, findings: Findings, parents: Sequence[Table]) -> None:
        """`parents` are the tables whose rows a merge may remove, the customers first."""
        self._findings, self._shop = findings, findings.shop
        self._keys = findings.keys
        self._parents = [parent for parent in parents if self._keys.has_key(parent)]
        self._names = Names(self._shop)
        self._named = {
            (suspect.reference.table, suspect.reference.columns[0])
            for suspect in suspects.by_name(self._shop, self._shop.customers)
        }
        self._owned = {reference.table for reference in self._shop.referring(self._shop.customers.name)}
        self._owned.update(table for table, _ in self._named)
        self._owned.update(key.table for key in self._shop.declared if key.parent == self._shop.orders.name)
        customers = self._shop.customers
        left_out = {*self._shop.mapping.customers.shown_columns(), *self._shop.mapping.customers.secret}
        # A log that spells out a username records what it was at the time.
        left_out.update(self._shop.columns_meaning(customers, "username"))
        unique = (index.columns[0] for index in customers.uniques if len(index.columns) == 1)
        self._other_keys = {
            name: keys.Keys(findings.schema, findings.samples, {customers.name: name})
            for name in unique
            if name != self._shop.key and name not in left_out
        }
        """The customers' other unique columns, such as a UUID or a customer number."""

    def detect(self) -> None:
        shop = self._shop
        said = {
            (rule.table, name)
            for rule in shop.mapping.references
            if not rule.embedding
            for name in rule.column
        }
        shown = {(table.name, name) for places in shop.roles.values() for table, name in places}
        for table in shop.schema.tables.values():
            linking = {
                name
                for reference in shop.guarded
                if reference.table == table.name
                for name in reference.columns
            }
            for column in table.columns:
                place = table.name, column.name
                if column.generated or column.kind in ("boolean", "time") or column.name in linking:
                    continue
                if (
                    place in said
                    or place in shown
                    or not (seen := self._findings.samples.values(table, column.name))
                ):
                    continue
                if not self._detect_embedded(table, column, seen) and not self._detect_typed(table, column):
                    self._detect_whole(table, column, seen)

    def _detect_whole(self, table: Table, column: Column, seen: list[Cell]) -> None:
        """Find a column whose cells are keys."""
        is_customer_key = table is self._shop.customers and column.name == self._shop.key
        if is_customer_key or (table.name, column.name) in self._named or column.kind in ("decimal", "float"):
            return
        own_key = table.primary_key == (column.name,)
        values = keys.distinct(seen)
        # Documents are numbered from 1 as customers are, and these say elsewhere whose they are.
        if table.name in self._owned and vocabulary.is_own_number(column.name) and len(values) == len(seen):
            return
        has_root = len(self._findings.samples.rows(table)) > len(seen) or 0 in seen
        if vocabulary.is_parent(column.name) and has_root and self._are_own_keys(table, values):
            return
        customers = self._shop.customers
        if parent := self._parent(table, column.name, values, only_if_rare=own_key):
            if not self._fits_by_chance(table, column, parent):
                self._add(table, column, parent)
        elif (own_key and self._extends_customers(table, values)) or self._has_a_long_key(values):
            self._add(table, column, customers)
        elif table is not customers and not any(value.isdigit() for value in values):
            for target, known in self._other_keys.items():
                if known.fit(customers, values).share >= 0.9:
                    self._add(table, column, customers, target=target)
                    break

    def _extends_customers(self, table: Table, values: set[str]) -> bool:
        """Whether a table is named after the customers, and has a row under each one's key."""
        shop = self._shop
        if table.name in self._owned or not vocabulary.is_named_after(table.name, shop.customers.name):
            return False
        # The customers choose one of `customer_groups`.
        chosen = any(self._names.table_named_by(name) is table for name in shop.customers.names)
        if chosen or any(key.parent == table.name for key in shop.customers.foreign_keys):
            return False
        theirs = keys.distinct(self._findings.samples.values(shop.customers, shop.key))
        return min(self._keys.fit(shop.customers, values).share, self._keys.fit(table, theirs).share) >= 0.9

    def _has_a_long_key(self, values: set[str]) -> bool:
        """Whether any of a column's mixed values is a customer's key that is too long to be one by chance."""
        customers = self._shop.customers
        if self._keys.is_numbered(customers) or customers.column(self._shop.key).kind == "binary":
            return False
        long = {value for value in values if len(value) >= _LONG_KEY and not value.isdigit()}
        return self._keys.fit(customers, long).share > 0

    def _fits_by_chance(self, table: Table, column: Column, parent: Table) -> bool:
        """Whether numbers under another name would lead to sessions, or mostly to other customers' rows."""
        shop, samples = self._shop, self._findings.samples
        if parent is shop.customers or not self._keys.is_numbered(parent):
            return False
        if self._names.table_named_by(column.name) is parent:
            return False
        if shop.holds_credentials(parent.name):
            return True
        owners = [r for r in shop.referring(shop.customers.name) if not shop.is_actor(r) and not r.where]
        ours, theirs = ([r for r in owners if r.table == side.name] for side in (table, parent))
        if len(ours) != 1 or len(theirs) != 1 or ours[0].targets != theirs[0].targets:
            return False
        our_owner, their_owner = table.getter(ours[0].columns), parent.getter(theirs[0].columns)
        rows = [row for row in samples.rows(table) if all(our_owner(row))]
        wanted = list(map(table.getter([column.name]), rows))
        found = samples.lookup(Reference.own(parent.name, parent.primary_key), wanted)
        agreed = [our_owner(row) == their_owner(own[0]) for row, own in zip(rows, found, strict=True) if own]
        return len(agreed) >= _SEVERAL and 2 * sum(agreed) < len(agreed)

    def _are_own_keys(self, table: Table, values: set[str]) -> bool:
        """Whether the values are keys of their own table, as in a tree, and that is not the customers."""
        if table is self._shop.customers or not self._keys.has_key(table):
            return False
        return self._keys.fit(table, values).share >= 0.9

    def _detect_typed(self, table: Table, column: Column) -> bool:
        """Find a key beside a column that says which table it is of. Returns whether there is such a column."""
        samples, customers = self._findings.samples, self._shop.customers
        if table.primary_key == (column.name,) or table in (customers, self._shop.orders):
            return False
        if self._names.table_named_by(column.name):
            return False
        known = suspects.type_column(table, column.name)
        for other in table.columns:
            related = vocabulary.is_id(column.name) or vocabulary.share_a_stem(column.name, other.name)
            related = related or not (
                table.name in self._owned or vocabulary.is_number(table.name, column.name)
            )
            if other is column or not (other.name == known or (related and not known)):
                continue
            by_label: dict[Cell, list[Cell]] = defaultdict(list)
            for row in samples.rows(table):
                by_label[row[table.position[other.name]]].append(row[table.position[column.name]])
            labels = [label for label in by_label if isinstance(label, str) and len(label) < 100]
            if len(labels) > _MOST_TYPES:
                continue
            meant = [label for label in labels if self._names.is_label_of(label) is customers]
            if known and not meant:
                meant = [
                    label for label in labels if self._fits_unnamed(label, keys.distinct(by_label[label]))
                ]
            elif known:
                # The plan itself asks about each type that names the customers.
                return True
            meant = [
                label
                for label in meant
                if self._keys.fit(customers, keys.distinct(by_label[label])).share >= 0.5
            ]
            for label in meant:
                self._add(table, column, customers, where={other.name: label})
            if meant:
                return True
        return known is not None

    def _fits_unnamed(self, label: str, values: set[str]) -> bool:
        """Whether the keys beside a type that names no table are the customers' and nothing else's."""
        customers = self._shop.customers
        if self._names.is_label_of(label) or len(values) < _SEVERAL:
            return False
        fit = self._keys.fit(customers, values)
        return fit.share >= 0.9 and fit.unlikely

    def _detect_embedded(self, table: Table, column: Column, seen: list[Cell]) -> bool:
        """Find the keys inside a column's cells. Returns whether it has any."""
        texts = [cell[:_LONGEST_CELL] for cell in map(_as_text, seen) if cell]
        places = self._narrowed_by_type(list(_embedded_values(column.name, texts)), texts)
        customers = self._shop.customers
        accounted = any(self._names.table_named_by(name) is customers for _, name, _ in places)
        found = False
        for embedding, name, values in places:
            if embedding in _PATHS and not vocabulary.id_stem(column.name):
                found = self._detect_key_path(table, column, embedding, values) or found
                continue
            has_label = embedding.form == "pattern" and name != column.name
            labelled = self._names.is_label_of(name) if has_label else None
            # `ORD-15` is far more often a number of its own than a reference.
            code = embedding.form == "pattern" and embedding.text.removesuffix(KEY)[-1] in "_-"
            if code and labelled in (None, table):
                continue
            # `customers,ALFKI` is no list.
            if found and embedding.form == "delimiter":
                continue
            parent = self._parent(table, name, values, labelled=labelled, embedded=True)
            # Beside a `customer_id` or a `Customer/7`, a few small numbers are quantities, or another type's keys.
            explained = accounted and not embedding.text.endswith(("]", "~")) and not vocabulary.id_stem(name)
            explained = explained and not self._names.is_label_of(name)
            if parent and explained and not self._keys.fit(parent, values).unlikely:
                continue
            if parent is None or (parent is table and self._keys.is_key(table, column.name)):
                continue
            # In `ALFKI,ANATR` the first key is no label.
            if has_label and self._keys.fit(parent, {name[:-1]}).share:
                continue
            # Only whole columns raise an `access` conflict once they are followed.
            opens = vocabulary.is_identity_table(table.name) or vocabulary.is_credential_table(table.name)
            note = _OPENS if opens and parent is customers else None
            self._add(table, column, parent, note=note, **{embedding.form: embedding.text})
            found = True
        return found

    def _narrowed_by_type(self, places: list[Candidate], texts: list[str]) -> list[Candidate]:
        """The places, with a JSON member `id` narrowed to the customers' type. A path would reach every type."""
        typed = list(_typed_members(texts))
        meant = [place for place in typed if self._names.is_label_of(place.name) is self._shop.customers]
        if not meant:
            return places
        covered = {value for place in typed for value in place.values}
        for place in places:
            anonymous = place.embedding.text.endswith(".id") and not self._names.table_named_by(place.name)
            if not (anonymous and place.values <= covered):
                meant.append(place)
        return meant

    def _detect_key_path(self, table: Table, column: Column, embedding: Embedding, values: set[str]) -> bool:
        """Find the customers' keys in a path such as `3/2/`, unless it is the path of its own table's tree."""
        customers = self._shop.customers
        named = self._names.is_label_of(vocabulary.words(column.name).removesuffix("path"))
        if named not in (None, customers) or (not named and self._are_own_keys(table, values)):
            return False
        if customers not in self._parents or self._keys.fit(customers, values).share < 0.9:
            return False
        self._add(table, column, customers, delimiter=embedding.text)
        return True

    def _parent(
        self,
        table: Table,
        name: str,
        values: set[str],
        *,
        labelled: Table | None = None,
        embedded: bool = False,
        only_if_rare: bool = False,
    ) -> Table | None:
        """The table whose keys these values seem to be, if a merge may remove its rows.

        The more the name says, the less the values have to: small numbers are the keys of most tables.
        """
        if not values or not all(re.fullmatch(KEY_TEXT, value) for value in values):
            return None
        parents = self._parents
        if not all(map(_KEY.fullmatch, values)):
            parents = [parent for parent in parents if not self._keys.is_numbered(parent)]
        if named := labelled or self._names.table_named_by(name):
            if named not in parents or (named is table and not embedded and name in table.primary_key):
                return None
            return named if self._keys.fit(named, values).share >= 0.5 else None
        numeric = all(value.isdigit() for value in values)
        if numeric and (
            vocabulary.is_number(table.name, name) or (only_if_rare and min(map(int, values)) < 100)
        ):
            return None
        for parent in parents:
            fit = self._keys.fit(parent, values)
            if fit.share < (0.9 if numeric else 0.5) or (parent is table and only_if_rare):
                continue
            rivals = [other for other in self._keys.rivals(parent, values, fit.share) if other is not table]
            if fit.unlikely and not any(
                2 * self._keys.size(other) < self._keys.size(parent) for other in rivals
            ):
                return parent
            if self._worth_asking(table, name, values, parent, rivals, embedded):
                return parent
        return None

    def _worth_asking(
        self,
        table: Table,
        name: str,
        values: Collection[str],
        parent: Table,
        rivals: list[Table],
        embedded: bool,
    ) -> bool:
        """Whether a few small numbers, which may be the parent's keys by chance, are worth a question."""
        named_as_key = bool(vocabulary.id_stem(name)) or vocabulary.is_initial_id(name)
        if parent is not self._shop.customers:
            return named_as_key and not rivals and table is self._shop.orders
        if table is parent:
            return False
        if named_as_key or embedded:
            # A name that means the orders, or another table below the customers, would have been recognised.
            rivals = [other for other in rivals if other.name not in self._owned]
        if rivals or (table.name in self._owned and not embedded):
            return False
        if named_as_key and table.name not in self._owned:
            return True
        return len(values) >= (2 if embedded else _SEVERAL)

    def _add(self, table: Table, column: Column, parent: Table, **parts: object) -> None:
        rule = ReferenceRule.model_validate(
            {
                "table": table.name,
                "column": column.name,
                "parent": None if parent is self._shop.customers else parent.name,
                "action": "ask",
                **parts,
            }
        )
        self._findings.add_reference(rule, "measured", f"Its sampled values are keys of {parent.name}.")


def explain_suspects(findings: Findings) -> None:
    """Record the columns that only their names make suspects, so that `inspect` shows them with the rest."""
    shop = findings.shop
    for suspect in suspects.by_name(shop, shop.customers):
        findings.remark(f"references.{suspect}", "ask", "guessed", BY_NAME)


def _as_text(cell: Cell) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode() if cell.isascii() else None
    return cell if isinstance(cell, str) else None


def _embedded_values(column: str, texts: list[str]) -> Iterator[Candidate]:
    """Each place inside these cells where keys may stand."""
    places: dict[tuple[Embedding, str], set[str]] = defaultdict(set)
    for text in texts:
        if text.lstrip().startswith(("[", "{")):
            for path, place in json_places(text):
                places[_path(column, path)].add(place.key)
        for match in _LABELLED.finditer(text):
            places[Embedding("pattern", match[1] + KEY), match[1]].add(match[2])
        if text.startswith("---\n- "):
            items = Embedding("pattern", f"- {KEY}")
            places[items, column].update(items.keys(text))
    lists = [_LIST.fullmatch(text) for text in texts]
    if not all(lists) and vocabulary.id_stem(column):
        lists = [_LOOSE_LIST.fullmatch(text) for text in texts]
    elif not all(lists) and (vocabulary.is_path(column) or all(text.endswith("/") for text in texts)):
        lists = [_KEY_PATH.fullmatch(text) for text in texts]
    delimiters = {match[2] for match in lists if match and match[2]}
    if all(lists) and len(delimiters) == 1:
        embedding = Embedding("delimiter", delimiters.pop())
        places[embedding, column].update(key for text in texts for key in embedding.keys(text))
    for (embedding, name), values in places.items():
        yield Candidate(embedding, name, keys.distinct(values))


def _typed_members(texts: list[str]) -> Iterator[Candidate]:
    """Each JSON member `id` that stands next to its type, as a pattern that goes by that type."""
    places: dict[tuple[str, str], set[str]] = defaultdict(set)
    for text, members in product(texts, _TYPED_MEMBERS):
        for match in members.finditer(text):
            if vocabulary.is_kind(match["kind"]):
                before, after = text[match.start() : match.start("key")], text[match.end("key") : match.end()]
                places[before + KEY + after, match["label"]].add(match["key"])
    for (pattern, label), values in places.items():
        yield Candidate(Embedding("pattern", pattern), label, keys.distinct(values))


def _path(column: str, steps: tuple[Step, ...]) -> tuple[Embedding, str]:
    """A JSON path in which a member named by a key stands for all such members, and the last name on it."""
    written, name = "$", column
    for kind, member in steps:
        if kind == "member" and _KEY.fullmatch(member) and (member.isdigit() or len(member) > 15):
            written += ".*"
            continue
        written += written_step((kind, member))
        if kind == "member":
            name = f"{name} {member}" if vocabulary.is_bare_id(member) else member
    return Embedding("path", written), name
