"""Pairs of records, as the index writes them for the scorer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

Texts = Sequence[Sequence[str]]
"""A value for each pair, field by field."""

_BATCH_CHARACTERS = 100_000

# A count travels as one printable character, which is much cheaper to read than digits: exact up to 16,
# and beyond that in four steps to a doubling.
COUNTS = [0] * 32 + [*range(16), *(round(2 ** (step / 4)) for step in range(16, 95))]


def count_code(count: str) -> str:
    """The SQL for a count's position in COUNTS."""
    return (
        f"(32 + CASE WHEN {count} < 16 THEN {count} ELSE least(94, round(4 * log2({count}))) END)::UTINYINT"
    )


@dataclass(frozen=True)
class Pairs:
    """A batch of pairs, column by column. The customers' numbers stay text until they are needed."""

    customers_a: Sequence[str]
    customers_b: Sequence[str]
    a: Texts
    b: Texts
    holders: Sequence[bytes]
    """For each field, how many customers have the commoner of the two values, as a position in COUNTS."""


@dataclass(frozen=True)
class PairFile:
    """A line holds two customers, the holders, and the fields of each customer, all a tab apart."""

    path: Path
    fields: int

    def whole(self) -> Pairs | None:
        return next(self.batches(-1), None)

    def batches(self, characters: int = _BATCH_CHARACTERS) -> Iterator[Pairs]:
        n, width = self.fields, 3 + 2 * self.fields
        with self.path.open(encoding="utf-8") as file:
            while text := file.read(characters) + file.readline():
                values = text[:-1].replace("\n", "\t").split("\t")
                one, other, codes, *rest = (values[at::width] for at in range(width))
                holders = "".join(codes).encode()
                yield Pairs(one, other, rest[:n], rest[n:], [holders[at::n] for at in range(n)])
