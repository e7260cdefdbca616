"""Finding a source's duplicates, once for each state of it."""

import hashlib
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice, product
from pathlib import Path
from typing import Any

from filelock import BaseFileLock

from rehearsal import digests, progress
from rehearsal.bulk import paused_gc
from rehearsal.cells import Cell, Row
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.files.csv_out import Verbatim, csv_text
from rehearsal.finder import cache
from rehearsal.finder.cache import Entry, Found, Heading
from rehearsal.finder.shop_rows import Findable
from rehearsal.matching import Explainer, Matches, search
from rehearsal.models import Evidence, Group, Key
from rehearsal.proposal import MAX_MERGES
from rehearsal.registry import pairs
from rehearsal.registry.context import Context
from rehearsal.shop.schema import readings
from rehearsal.sources.base import Database, Session

_RESULTS = "groups.jsonl"
_SAFE_IN_A_SHEET = re.compile(r"0|-?[1-9][0-9]{0,10}|[^\W\d](.*\S)?")


@paused_gc()
def find(context: Context, name: str) -> Found:
    source = context.source(name)
    database, folder = source.database(), _folder(context, source.id)
    with _turn(context, source.id), ExitStack() as reading:
        # Taken first, so that a write during the search leaves the results out of date, and not wrongly current.
        token = database.change_token()
        session = reading.enter_context(database.read())
        shop = context.shop(source, session)
        findable, column = Findable(shop), shop.customers.column(shop.key)
        marked = sorted(pairs.different(context, source, shop, session), key=repr)
        data = token or _content(findable, session)
        state = digests.digest([database.identity, shop.mapping.model_dump(mode="json"), marked, data])
        explain = partial(_explain, database, findable)
        if (stored := cache.read(folder / _RESULTS, state, explain)) is not None:
            return stored
        different = [pair for a, b in marked for pair in product(readings(column, a), readings(column, b))]
        try:
            matches = _search(findable, session, reading.close, different, folder)
            groups = matches.likely + matches.review
            heading = Heading(state, len(matches.likely), len(groups), matches.kinds, matches.common_given)
            pages = _pages(database, findable, groups) if groups else []
            cache.write(folder / _RESULTS, heading, pages)
        except OSError as error:
            raise RehearsalError(
                "find_failed",
                f"The search could not finish: {error.strerror or error}. Check that {folder} is yours and "
                "that its disk has room.",
            ) from error
        return Found(heading, pages, explain)


def proposal(context: Context, name: str) -> dict[str, Any]:
    """The likely groups, each with its suggested survivor."""
    groups = find(context, name)
    if not groups.likely:
        cause = f"{name} has no likely duplicates."
        if groups:
            step = NextStep("review_doubtful_pairs", source=name, detail=f"{len(groups):,}")
            raise RehearsalError("nothing_found", cause, step)
        raise RehearsalError("nothing_found", f"{cause} To merge others, propose them by their keys.")
    if groups.likely > MAX_MERGES:
        raise RehearsalError(
            "too_large",
            f"{name} has {groups.likely:,} likely groups, and a proposal holds {MAX_MERGES:,}.",
            NextStep("propose_in_parts", source=name),
        )
    likely = islice(groups, groups.likely)
    return {"merges": [{"keep": group.keep, "remove": _others(group)} for group in likely]}


def sheet(context: Context, name: str) -> str:
    """A row for each customer to remove. Those of the likely groups say `yes` under `merge`."""
    return csv_text(("keep", "remove", "merge", "tier", "why_keep", "evidence"), _rows(find(context, name)))


def has_results(context: Context, database: str) -> bool:
    """Return whether a search of the database with this id has left anything in the workspace."""
    return _folder(context, database).exists()


def forget(context: Context, database: str) -> None:
    with _turn(context, database):
        shutil.rmtree(_folder(context, database), ignore_errors=True)


def _folder(context: Context, database: str) -> Path:
    return context.home.folder("found") / database


def _turn(context: Context, database: str) -> BaseFileLock:
    return context.home.lock(f"find-{database}")


def _content(findable: Findable, session: Session) -> str:
    """A hash of all that a search reads, for a source that has no cheaper sign of change."""
    content = hashlib.sha256()
    counted = (findable.orders(session), findable.standings(session))
    unordered = (sorted(map(repr, values.items())) for values in counted)
    for item in chain(findable.customers(session), findable.further(session) or (), unordered):
        content.update(repr(item).encode())
    return content.hexdigest()


def _search(
    findable: Findable,
    session: Session,
    release: Callable[[], None],
    different: list[tuple[Cell, Cell]],
    folder: Path,
) -> Matches[Cell]:
    progress.report("Looking for duplicates")
    # A search that was killed leaves its working files, and they hold customers' details.
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    customers, further = findable.customers(session), findable.further(session)
    # An open reader can keep the shop from writing, so it is released as soon as the last row is in.
    if further is None:
        customers = _then(customers, release)
    else:
        further = _then(further, release)
    return search(findable.columns, customers, further=further, different=different, scratch=folder)


def _then(rows: Iterator[Row], action: Callable[[], Any]) -> Iterator[Row]:
    """The rows, with `action` called after the last."""
    return chain(rows, iter(action, None))


def _pages(database: Database, findable: Findable, groups: list[tuple[Cell, ...]]) -> list[str]:
    with database.read() as session:
        choose = findable.chooser(session)
    return cache.paged((group, *choose(group)) for group in groups)


def _explain(
    database: Database, findable: Findable, heading: Heading, page: Sequence[Entry]
) -> Callable[[Entry], tuple[Evidence, ...]]:
    keys = list(dict.fromkeys(key for customers, _, _ in page for key in customers))
    with database.read() as session:
        details = dict(zip(keys, findable.details(session, keys), strict=True))
    explainer = Explainer(findable.columns, heading.kinds, heading.common_given)
    return lambda entry: explainer.evidence([details[key] for key in entry[0]])


def _others(group: Group) -> list[Key]:
    return [key for key in group.customers if key != group.keep]


def _rows(groups: Found) -> Iterator[Sequence[object]]:
    survivors: dict[Key, Key] = {}
    for group in islice(groups, groups.likely):
        survivors |= dict.fromkeys(group.customers, group.keep)
        for key in _others(group):
            yield _cell(group.keep), _cell(key), "yes", "likely", group.why, _evidence(group, group.keep, key)
    listed = set()
    for group in map(groups.__getitem__, range(groups.likely, len(groups))):
        # A row that names a likely group's survivor can be switched to yes without using a customer twice.
        pair = sorted((group.keep, *_others(group)), key=lambda key: key not in survivors)
        keep, remove = (survivors.get(key, key) for key in pair)
        if (both := frozenset((keep, remove))) not in listed:
            listed.add(both)
            why = group.why if keep == group.keep else "stays in its likely group"
            about = "" if [keep, remove] == pair else "{} and {}: ".format(*pair)
            yield _cell(keep), _cell(remove), "no", "review", why, about + _evidence(group, *pair)


def _evidence(group: Group, *keys: Key) -> str:
    sides = list(map(group.customers.index, keys))
    return " | ".join(filter(None, (_told(field, sides) for field in group.evidence)))


def _told(field: Evidence, sides: list[int]) -> str:
    values = dict.fromkeys(str(value) for side in sides if (value := field.values[side]) is not None)
    return f"{field.field} {field.verdict}: {' / '.join(values)}" if values else ""


def _cell(key: Key) -> object:
    """A spreadsheet would drop the zeros of 007, and round a long number."""
    return key if _SAFE_IN_A_SHEET.fullmatch(str(key)) else Verbatim(key)
