"""Attributes: the values in key/value tables, and what the mapping and their keys' names say of them."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import TypeVar

from rehearsal.shop import spelling, vocabulary
from rehearsal.shop.mapping import Meaning, Policy, ShopMapping
from rehearsal.shop.schema import Table

T = TypeVar("T")


def written(table: str, key: str) -> str:
    """An attribute as a mapping writes it."""
    return f"{table}[{key}]"


@lru_cache(maxsize=4096)
def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, text.split("*"))), re.DOTALL)


def matches(patterns: Iterable[str], name: str) -> bool:
    """Whether a name fits one of the patterns, in which `*` stands for any text."""
    return any(_pattern(pattern).fullmatch(name) for pattern in patterns)


def among(patterns: Collection[str], names: Iterable[str]) -> list[str]:
    """The names that fit one of the patterns."""
    return [name for name in names if matches(patterns, name)]


class Attributes:
    """No sample shows every key, so a key of which the mapping says nothing is judged by its name when it turns up.

    Such a guess only hides a value or raises a question.
    """

    def __init__(self, mapping: ShopMapping, customers: Table) -> None:
        self.rules = {rule.table: rule for rule in mapping.attributes}
        about = mapping.customers

        def own(names: Iterable[str]) -> list[str]:
            return [name for name in names if spelling.attribute(customers, name)] if self.rules else []

        self._secret, self._not_secret = own(about.secret), own(about.not_secret)
        self._shown = {*about.shown_columns(), mapping.orders.total, mapping.orders.currency}
        self._policies = {name: mapping.fields[name] for name in own(mapping.fields)}
        self._meanings = {name: mapping.columns[name] for name in own(mapping.columns)}

    def is_secret(self, table: str, key: str) -> bool:
        name = written(table, key)
        if name in self._secret:
            return True
        if name in self._shown or matches(self._not_secret, name):
            return False
        if matches(self._secret, name) or _closest(self._meanings, name) == "password":
            return True
        return vocabulary.is_secret_attribute(key)

    def policy(self, table: str, key: str) -> Policy | None:
        return _closest(self._policies, written(table, key))

    def meaning(self, table: str, key: str) -> Meaning | None:
        """What an attribute holds. A pattern that calls it `plain` does not overrule a name that gives access."""
        name = written(table, key)
        said, guessed = _closest(self._meanings, name), vocabulary.attribute_meaning(key)
        if name in self._meanings or name in self._shown:
            return self._meanings.get(name)
        return guessed if said is None or (said == "plain" and guessed in ("staff", "role")) else said

    def holds_many(self, table: str, key: str) -> bool:
        """Whether a key's rows simply move. Those of a secret, of access or with a policy never do."""
        if not matches(self.rules[table].many, key) or self.is_secret(table, key) or self.policy(table, key):
            return False
        return self.meaning(table, key) not in ("staff", "role", "cache")


def _closest(entries: Mapping[str, T], name: str) -> T | None:
    """The entry for this very name, or else that of the longest pattern which it fits."""
    if name in entries:
        return entries[name]
    fitting = [pattern for pattern in entries if "*" in pattern and matches([pattern], name)]
    return entries[max(fitting, key=len)] if fitting else None
