"""Pairs of records, as the index writes them for the scorer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

Texts = Sequence[Sequence[str]]
"""A value for each pair, field by field."""

_BATCH_CHARACTERS = 100_000


@dataclass(frozen=True)
class Pairs:
    """A batch of pairs, column by column. The numbers stay text, since few of them are ever read."""

    customers_a: Sequence[str]
    customers_b: Sequence[str]
    a: Texts
    b: Texts
    holders: Texts
    """For each field, how many customers have the commoner of the two values."""


@dataclass(frozen=True)
class PairFile:
    """A line holds two customers, the fields of each, and the holders of each field, all a tab apart."""

    path: Path
    fields: int

    def whole(self) -> Pairs | None:
        return next(self.batches(-1), None)

    def batches(self, characters: int = _BATCH_CHARACTERS) -> Iterator[Pairs]:
        n, width = self.fields, 2 + 3 * self.fields
        with self.path.open(encoding="utf-8") as file:
            while text := file.read(characters) + file.readline():
                values = text[:-1].replace("\n", "\t").split("\t")
                one, other, *rest = (values[at::width] for at in range(width))
                yield Pairs(one, other, rest[:n], rest[n : 2 * n], rest[2 * n :])
