"""A batch of rows as one string for each column, so that one call can work on all of a column's values."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice

from rehearsal import digests, normalize
from rehearsal.cells import Cell

SEPARATOR = "\x1f"
BATCH_ROWS = 100_000


@dataclass(frozen=True)
class Packed:
    keys: str
    """Each row's key, as `key_text` writes it."""
    columns: Sequence[str]
    """The values as text. NULL is empty."""

    def __len__(self) -> int:
        return self.keys.count(SEPARATOR) + 1

    def rows(self) -> Iterator[tuple[str, ...]]:
        """Return each row's key and values."""
        return zip(*(column.split(SEPARATOR) for column in (self.keys, *self.columns)), strict=True)

    def only(self, wanted: Sequence[bool]) -> "Packed":
        """Return the rows for which `wanted` is true. With none, `keys` is empty."""
        keys, *columns = (
            SEPARATOR.join(compress(column.split(SEPARATOR), wanted)) for column in (self.keys, *self.columns)
        )
        return Packed(keys, columns)

    def blank(self) -> str:
        """Return a column of as many empty values."""
        return SEPARATOR * (len(self) - 1)


def pack(rows: Sequence[Sequence[Cell]]) -> Packed:
    """Pack one or more rows, each a key and then its values."""
    keys, *columns = zip(*rows, strict=True)
    return Packed(SEPARATOR.join(map(key_text, keys)), [_joined(values) for values in columns])


def pack_batches(rows: Iterable[Sequence[Cell]]) -> Iterator[Packed]:
    stream = iter(rows)
    while batch := list(islice(stream, BATCH_ROWS)):
        yield pack(batch)


def key_text(key: Cell) -> str:
    """Return a key as JSON, which keeps 7 and '7' apart."""
    return str(key) if type(key) is int else digests.canonical(key)


def _joined(values: Sequence[Cell]) -> str:
    return SEPARATOR.join([normalize.plain(value).replace(SEPARATOR, " ") for value in values])
