"""A source's mapping as a person edits it in the review app: only what people have said, with their comments."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sa

from rehearsal.digests import digest
from rehearsal.errors import RehearsalError
from rehearsal.files import comments
from rehearsal.files.text import read_text, syntax_advice
from rehearsal.ledger import tables
from rehearsal.registry.context import Context
from rehearsal.shop.mapping import ShopMapping

_WAIT_SECONDS = 60
_texts = tables.mapping_texts


class Editable(NamedTuple):
    """What was given or saved. What is detected stays out, since saving it would turn a guess into a person's word."""

    mapping: dict[str, Any]
    text: str
    version: str


def parse(text: str, what: str = "mapping") -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(text.encode(errors="replace")))
    except (ValueError, RecursionError) as error:
        message = f"The {what} is not valid TOML ({error}). {syntax_advice(text)}."
        raise RehearsalError(f"invalid_{what}", message) from None


def editable(context: Context, name: str) -> Editable:
    source = context.source(name)
    with context.ledger.read() as connection:
        typed = connection.scalar(sa.select(_texts.c.text).where(_texts.c.database == source.id))
    chosen = source.given.overlaid_with(source.saved)
    if typed is None:
        text = chosen.toml()
    elif not source.saved.plain() and ShopMapping.parse(parse(typed)) == source.given:
        text = typed
    else:
        text = comments.carried_over(typed, chosen.toml())
    return Editable(chosen.plain(), text, digest([chosen.plain(), text]))


def keep(context: Context, name: str, text: str) -> None:
    """Store the text that a source's mapping was just read from."""
    database = context.source(name).id
    with context.ledger.write() as connection:
        connection.execute(_texts.delete().where(_texts.c.database == database))
        connection.execute(_texts.insert().values(database=database, text=text))


@contextmanager
def unchanged_since(context: Context, name: str, version: str | None) -> Iterator[None]:
    """Take a turn at editing, and refuse if the mapping is no longer at the version that the person began with."""
    with context.ledger.lock(f"mapping-{context.source(name).id}", _WAIT_SECONDS) as taken:
        if not taken or version not in (None, editable(context, name).version):
            raise RehearsalError(
                "mapping_changed",
                "The mapping was changed elsewhere while you were editing it, so nothing was saved. Check your "
                "changes against it, and save again.",
            )
        yield
