"""The audit trail as the review app lists it: each event with a plain title, filtered by person, kind and text."""

import json
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from rehearsal.files.csv_out import csv_text
from rehearsal.history import trail
from rehearsal.ledger import audit, sql, tables
from rehearsal.models import Event
from rehearsal.registry.context import Context
from rehearsal.runtime.actor import person_key

Kind = Literal["merge", "undo", "proposal", "decision", "approval", "settings", "refusal", "routine", "other"]

# An event's kind and title. In a title, `{}` is Merge or Undo.
_EVENTS: dict[str, tuple[Kind, str]] = {
    "connected": ("settings", "Database connected"),
    "configured": ("settings", "Settings changed"),
    "removed": ("settings", "Database disconnected"),
    "approvals_set": ("settings", "Number of approvals set"),
    "fewer_approvals_asked": ("settings", "Fewer approvals asked for"),
    "proposed": ("proposal", "{} proposed"),
    "revised": ("proposal", "{} rehearsed again"),
    "decided": ("decision", "Decided"),
    "discarded": ("decision", "{} discarded"),
    "withdrew_decision": ("decision", "Decision withdrawn"),
    "marked_different": ("decision", "Marked as different people"),
    "withdrew_different": ("decision", "“Different people” withdrawn"),
    "approval_given": ("approval", "{} approved"),
    "approved": ("approval", "{} approved and begun"),
    "applied": ("merge", "{} applied"),
    "undone": ("undo", "Merge undone"),
    "stale": ("other", "{} went stale"),
    "rolled_back": ("other", "{} rolled back"),
    "refused": ("refusal", "Refused"),
}
_EVENTS_OFFERED_FROM = 20_000
"""The people and databases that a filter offers are those of so many events, the latest."""
_COLUMNS = (
    "seq", "at", "event", "title", "by", "account", "face", "source", "plan", "customers", "reason",
    "mapping_changes", "details", "hash",
)  # fmt: skip


class Change(NamedTuple):
    """One entry of a mapping, as JSON text. None is an entry that was not there."""

    subject: str
    before: str | None
    after: str | None


class Titled(NamedTuple):
    event: Event
    kind: Kind
    title: str
    changes: list[Change]


@dataclass(frozen=True)
class Filters:
    plan: str | None = None
    source: str | None = None
    customer: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    person: str | None = None
    kind: Kind | None = None
    text: str | None = None


def matching(context: Context, filters: Filters, offset: int = 0, limit: int | None = None) -> list[Titled]:
    """Return the events that pass every filter, the newest first."""
    plans = None if filters.plan is None else trail.lineage(context, filters.plan)
    customer = trail.recorded_key(context, filters.source, filters.customer)
    words = _plain(filters.text or "").split()
    in_sql = not (filters.person or filters.kind or words)
    found: list[Titled] = []
    with context.ledger.read() as connection:
        undos = set(connection.scalars(sa.select(tables.plans.c.id).where(tables.plans.c.kind == "undo")))
        events = audit.events(
            connection, plans=plans, source=filters.source, customer=customer, since=filters.since,
            until=filters.until, offset=offset if in_sql else 0, limit=limit if in_sql else None, newest_first=True,
        )  # fmt: skip
        to_skip = 0 if in_sql else offset
        for event in events:
            if filters.person and person_key(event.by or event.account) != person_key(filters.person):
                continue
            one = _titled(event, is_undo=event.plan in undos or event.details.get("kind") == "undo")
            if filters.kind in (None, one.kind) and _has_words(one, words):
                found.append(one)
            if limit is not None and len(found) == to_skip + limit:
                break
    return found[to_skip:]


def offered(context: Context) -> dict[str, list[str]]:
    """Return the people and the databases to choose from."""
    events = tables.audit_events
    fields = [sql.JsonField(events.c.body, name).label(name) for name in ("by", "account", "source")]
    with context.ledger.read() as connection:
        latest = events.c.seq > audit.highest_seq(connection) - _EVENTS_OFFERED_FROM
        rows = connection.execute(sa.select(*fields).where(latest).distinct()).all()
    people = {person_key(row.by or row.account): row.by or row.account for row in rows}
    return {
        "people": [people[key] for key in sorted(people)],
        "sources": sorted({row.source for row in rows if row.source}),
    }


def as_csv(events: Iterable[Titled]) -> str:
    def row(one: Titled) -> list[object]:
        details = {
            name: value for name, value in one.event.details.items() if not name.startswith("mapping_")
        }
        cells = one.event.model_dump() | {
            "title": one.title,
            "customers": json.dumps(one.event.customers, ensure_ascii=False),
            "mapping_changes": "\n".join(
                f"{c.subject}: {c.before or '-'} -> {c.after or '-'}" for c in one.changes
            ),
            "details": json.dumps(details, ensure_ascii=False),
        }
        return [cells[name] for name in _COLUMNS]

    return csv_text(_COLUMNS, map(row, events))


def _titled(event: Event, *, is_undo: bool) -> Titled:
    name = event.event
    kind, title = _EVENTS.get(name, ("other", name.replace("_", " ").replace(".", ": ").capitalize()))
    if name.startswith("kata."):
        kind = "routine"
    if kind == "merge" and is_undo:
        kind = "undo"
    changes = _changes(event.details.get("mapping_before"), event.details.get("mapping_after"))
    if changes and name == "configured":
        title = "Mapping changed"
    return Titled(event, kind, title.format("Undo" if is_undo else "Merge"), changes)


def _changes(before: Mapping[str, Any] | None, after: Mapping[str, Any] | None) -> list[Change]:
    if before is None or after is None:
        return []
    old, new = dict(_entries(before)), dict(_entries(after))
    return [
        Change(name, old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)
    ]


def _entries(mapping: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each entry of a mapping under a name that stays the same when its value changes."""
    for section, content in mapping.items():
        if isinstance(content, Mapping):
            yield from ((f"{section}.{name}", _text(value)) for name, value in content.items())
            continue
        for entry in content:
            naming = ("table", "name", "column", "where", "parent", "path", "delimiter", "pattern")
            subject = " ".join(_text(entry[part]) for part in naming if part in entry)
            said = (f"{part} = {_text(value)}" for part, value in entry.items() if part not in naming)
            yield f"{section}: {subject}", ", ".join(said) or "listed"


def _text(value: object) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)
    return (value or "(none)") if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _has_words(one: Titled, words: list[str]) -> bool:
    """Whether each word is in what the list shows of an event, begins its plan's id, or is a customer's key."""
    if not words:
        return True
    event = one.event
    named = [event.details.get(name) for name in ("action", "code", "name", "tool", "location")]
    parts = [one.title, event.event, event.by, event.label, event.source, event.reason, *named]
    parts += [part for change in one.changes for part in change]
    text = _plain(" ".join(str(part) for part in parts if part))
    keys = {_plain(str(key)) for key in event.customers}
    return all(
        word in text
        or word.removeprefix("#") in keys
        or (len(word) > 3 and (event.plan or "").startswith(word))
        for word in words
    )


def _plain(text: str) -> str:
    """Return the text without capitals and accents."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return text.lower() if text.isascii() else "".join(c for c in decomposed if not unicodedata.combining(c))
