"""Telling the work of approved triggers from a plan's own, in what was measured and in what a reviewer reads."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rehearsal.cells import Row
from rehearsal.models import Check, Finding
from rehearsal.ops.changes import Change, changed
from rehearsal.shop.schema import Effect, Schema, Table
from rehearsal.shop.triggers import firing
from rehearsal.shop.triggers.firing import Write
from rehearsal.shop.triggers.review import in_words
from rehearsal.sources.base import Difference
from rehearsal.wording import counted, listed


class Separated(NamedTuple):
    measured: dict[str, Difference]
    """The differences as they would be if no trigger had done its approved work."""
    stored: list[Change]
    """The changes, each with its row as the triggers left it."""
    logged: dict[str, int]


def fired(schema: Schema, changes: Iterable[Change]) -> list[Effect]:
    """The effects of the triggers that these changes could fire."""
    if not schema.effects:
        return []
    writes: set[Write] = set()
    for change in changes:
        if change.before and change.after:
            columns = changed(schema.tables[change.table].names, change.before, change.after)
            writes.update(Write(change.table, "update", name) for name in columns)
        else:
            writes.add(Write(change.table, change.action))
    return firing.fired(schema.effects, writes)


def reverse(changes: Sequence[Change]) -> list[Change]:
    return [Change(change.table, change.after, change.before, change.merges) for change in reversed(changes)]


def separate(schema: Schema, changes: Sequence[Change], measured: Mapping[str, Difference]) -> Separated:
    """Take the approved work of triggers out of what was measured. Anything else that they did stays in."""
    effects = fired(schema, changes)
    found = Separated(dict(measured), list(changes), {})
    sets: dict[str, set[str]] = defaultdict(set)
    for effect in effects:
        sets[effect.table].update(effect.sets)
        for name in effect.index_tables:
            found.measured.pop(name, None)
    for log in {log for effect in effects for log in effect.appends}.intersection(measured):
        # A log that lost or changed a row stays in.
        if not measured[log].gone:
            found.logged[log] = len(found.measured.pop(log).come)
    for name, columns in sets.items():
        if columns and name in found.measured:
            _unset(schema.tables[name], columns, found)
    return found


def _unset(table: Table, columns: set[str], found: Separated) -> None:
    """Give each measured row that the changes wrote its planned values in these columns."""
    rest = table.getter(name for name in table.names if name not in columns and name not in table.generated)
    waiting: dict[str, list[tuple[int, Row]]] = defaultdict(list)
    for n, change in enumerate(found.stored):
        if change.table == table.name and change.after:
            waiting[repr(rest(change.after))].append((n, change.after))
    come = []
    for row in found.measured[table.name].come:
        if alike := waiting.get(repr(rest(row))):
            n, planned = alike.pop()
            found.stored[n] = found.stored[n]._replace(after=row)
            cells = zip(table.names, planned, row, strict=True)
            come.append(tuple(meant if name in columns else stored for name, meant, stored in cells))
        else:
            come.append(row)
    found.measured[table.name] = Difference(found.measured[table.name].gone, come)


def for_body(schema: Schema, writes: Sequence[Change]) -> list[Effect]:
    """Every effect that a merge could have, saying of each whether these writes could fire it."""
    firing_now = fired(schema, writes)
    return [effect._replace(fires=effect in firing_now) for effect in schema.effects or ()]


def notes(
    schema: Schema, writes: Sequence[Change], *, undoable: bool, logged: Mapping[str, int] | None
) -> list[Finding]:
    """What the triggers will do, with those that do the same in one note. `logged` is None unless they were run."""
    forward, alike = fired(schema, writes), defaultdict(list)
    for effect in forward:
        alike[in_words(effect)].append(effect)
    messages = []
    for does, effects in alike.items():
        if logged is None:
            known = "Declared, not rehearsed: it is checked when the plan is applied."
        else:
            gains = [f"{log} gained {counted(logged.get(log, 0), 'row')}" for log in effects[0].appends]
            known = f"Rehearsed on the copy{', where ' + listed(gains) if gains else ''}."
        messages.append(f"{_subject(effects)} {does}. {known}")
    logs = [log for effect in schema.effects or () for log in effect.appends]
    if undoable and logs:
        names = listed(dict.fromkeys(logs))
        messages.append(
            f"The rows that are in {names} already stay as they are, whichever customer they name."
        )
    if undoable and schema.effects:
        restamped = [
            f"{effect.table}.{name}"
            for effect in fired(schema, reverse(writes))
            for name in effect.sets
            if any(change.table == effect.table for change in writes)
        ]
        if restamped:
            columns = listed(dict.fromkeys(restamped))
            messages.append(f"An undo will not bring back the present {columns}, which triggers set again.")
    return [Finding(message=message) for message in messages]


def _subject(effects: Sequence[Effect]) -> str:
    names = listed((f"{effect.cause} on {effect.table}" for effect in effects), 5)
    return f"The trigger {names}" if len(effects) == 1 else f"Each of the triggers {names}"


def suspects(effects: Sequence[Effect], tables: Iterable[str] = ()) -> str:
    """A sentence that names the triggers, starting with those that are on these tables or are known to write them."""
    named = set(tables)
    near = [effect for effect in effects if named & {effect.table, *effect.appends, *effect.indexes}]
    names = listed((f"{effect.cause} on {effect.table}" for effect in dict.fromkeys([*near, *effects])), 8)
    return f"Triggers that could have done it: {names or 'none that was approved'}."


def blamed(
    check: Check, schema: Schema, changes: Sequence[Change], unexplained: Sequence[Change] = ()
) -> Check:
    """A check that, if it failed, also names the triggers that could be the cause."""
    if check.passed or not (effects := fired(schema, changes)):
        return check
    finding = Finding(message=suspects(effects, (change.table for change in unexplained)))
    return check.model_copy(update={"evidence": (*check.evidence, finding)})
