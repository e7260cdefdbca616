"""A plan's report, its whole diff and a database's key map, as JSON or CSV. Secrets stay masked."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, get_args

from rehearsal.errors import RehearsalError
from rehearsal.files.csv_out import csv_text
from rehearsal.ledger import tables
from rehearsal.models import Plan, Receipt, RowChange
from rehearsal.plans import store, views
from rehearsal.registry.context import Context
from rehearsal.registry.key_map import KeyMap
from rehearsal.wording import listed

Format = Literal["json", "csv"]

VERSION = 1
_ALL = 2**61


def plan(context: Context, id: str, what: Literal["report", "diff"], format: Format) -> str:
    """Return a plan's report or its whole diff, with no value cut short."""
    _require(what, ("report", "diff"))
    _require(format, get_args(Format))
    found = views.current(context, id)
    about = {"version": VERSION, "plan": found.id, "digest": found.digest, "erased": found.erased}
    if what == "diff":
        changes = views.changes(context, found.id, None, None, 0, _ALL, whole=True).items
        if format == "json":
            return _json({**about, "changes": [change.model_dump() for change in changes]})
        return csv_text(
            ("table", "row", "action", "column", "before", "after", "merge", "note"), _cells(changes)
        )
    lists = {
        "merge_list": [item.model_dump() for item in views.merges(context, found.id, 0, _ALL).items],
        "discarded": [
            item.model_dump() for item in views.discarded(context, found.id, 0, _ALL, whole=True).items
        ],
    }
    if found.claims:
        lists["claim_list"] = [item.model_dump() for item in views.claims(context, found.id, 0, _ALL).items]
    if format == "json":
        return _json({"version": VERSION, **found.model_dump(), **lists})
    return csv_text(("section", "item", "field", "value"), _facts(found, lists))


def key_map(context: Context, name: str, format: Format) -> str:
    """Return where each removed key went, through later merges and without the undone ones."""
    source = context.source(name)
    with context.ledger.read() as connection:
        merged = KeyMap(connection, source.id)
        entries = store.entries(
            connection, tables.plans.c.database == source.id, tables.plans.c.receipt.is_not(None)
        )
    times = {entry.id: Receipt.model_validate_json(entry.receipt or "").applied_at for entry in entries}
    found = []
    for forward in merged.all:
        if forward.old.key != forward.new.key and (not forward.undone_by or forward.restored_as is not None):
            now = merged.follow(forward.old, forward.number - 1)
            found.append((forward.old.key, now.key, forward.undone_by or forward.plan))
    return table(("old", "new", "plan", "applied_at"), [(*row, times[row[2]]) for row in found], format)


def table(header: Sequence[str], rows: Sequence[Sequence[object]], format: Format) -> str:
    """Return rows as JSON objects or as CSV. In CSV, a list is one cell with its items a semicolon apart."""
    _require(format, get_args(Format))
    if format == "json":
        return _json([dict(zip(header, row, strict=True)) for row in rows])
    return csv_text(header, ([_flat(value) for value in row] for row in rows))


def _cells(changes: Sequence[RowChange]) -> Iterator[Sequence[object]]:
    """Yield a CSV row for each changed cell."""
    for change in changes:
        before, after = change.before or {}, change.after or {}
        for name in change.changed or before or after:
            values = (before.get(name), after.get(name))
            yield change.table, change.row, change.action, name, *values, _flat(change.merges), change.note


def _facts(found: Plan, lists: Mapping[str, Any]) -> Iterator[Sequence[object]]:
    """Yield a CSV row for each field of the report."""
    for section, content in {**found.model_dump(), **lists}.items():
        items = content if isinstance(content, list | tuple) else [content]
        if not any(isinstance(item, dict) for item in items):
            yield "plan", None, section, _flat(content)
            continue
        for number, item in enumerate(items, 1):
            yield from ((section, number, field, _flat(value)) for field, value in item.items())


def _flat(value: object) -> object:
    if isinstance(value, list | tuple):
        return _flat(value[0]) if len(value) == 1 else "; ".join(str(_flat(item)) for item in value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value


def _json(content: object) -> str:
    return json.dumps(content, indent=2) + "\n"


def _require(value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise RehearsalError(
            "invalid_export", f"{str(value)[:40]!r} cannot be exported. Choose from {listed(choices)}."
        )
