"""Finding a source's duplicates, once for each state of it."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Any

from filelock import BaseFileLock

from rehearsal import digests
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.files.csv_out import Verbatim, csv_text
from rehearsal.finder import cache
from rehearsal.finder.cache import Found, Heading
from rehearsal.finder.evidence import Explainer
from rehearsal.finder.shop_rows import Findable
from rehearsal.matching.baseline import Baseline
from rehearsal.matching.groups import Entry
from rehearsal.matching.loading import Merits
from rehearsal.matching.search import Matches, search
from rehearsal.models import Evidence, Group, Key
from rehearsal.packed import key_text
from rehearsal.proposal import MAX_MERGES
from rehearsal.registry import pairs
from rehearsal.registry.context import Context
from rehearsal.runtime import progress
from rehearsal.runtime.bulk import paused_gc
from rehearsal.shop.schema import readings
from rehearsal.sources.base import Database, Session

_RESULTS = "groups.jsonl"
_SEEN = "seen.txt"
_BASELINE = "baseline"
_SAFE_IN_A_SHEET = re.compile(r"0|-?[1-9][0-9]{0,10}|[^\W\d](.*\S)?")


@paused_gc()
def find(context: Context, name: str) -> Found:
    source = context.source(name)
    database, folder = source.database(), _folder(context, source.id)
    with _turn(context, source.id), ExitStack() as reading:
        # Taken first, so that a write during the search leaves the results out of date, and not wrongly current.
        changes, activity = database.change_token(), database.activity_token()
        session = reading.enter_context(database.read())
        shop = context.shop(source, session)
        findable, column = Findable(shop), shop.customers.column(shop.key)
        marked = pairs.in_source(context, source, shop, session)
        about = [
            cache.VERSION,
            database.identity,
            shop.mapping.model_dump(mode="json"),
            repr(findable.columns),
        ]
        content = changes or _content(
            findable, session, folder, activity and digests.digest([about, activity])
        )
        state = digests.digest([about, marked, content])
        explain = partial(_explain, database, findable)
        if (stored := cache.read(folder / _RESULTS, state, explain)) is not None:
            return stored
        different, doubted = (
            [
                (key_text(one), key_text(other))
                for a, b in some
                for one, other in product(readings(column, a), readings(column, b))
            ]
            for some in marked
        )
        try:
            matches = _search(
                findable, session, reading.close, different, doubted, folder, digests.digest(about)
            )
            heading = Heading(state, matches.groups.likely, len(matches.groups.entries), matches.kinds)
            pages = cache.as_pages(matches.groups.entries)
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
    headers = ("keep", "remove", "merge", "tier", "why_keep", "evidence", "score")
    return csv_text(headers, _rows(find(context, name)))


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


def _content(findable: Findable, session: Session, folder: Path, activity: str | None) -> str:
    """Return a hash of all that a search reads. It is not taken again while the server has written nothing."""
    with suppress(OSError, ValueError):
        seen_at, content = (folder / _SEEN).read_text(encoding="ascii").split()
        if seen_at == activity:
            return content
    content = digests.digest(findable.fingerprint(session))
    with suppress(OSError):
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / _SEEN).write_text(f"{activity} {content}", encoding="ascii")
    return content


def _search(
    findable: Findable,
    session: Session,
    release: Callable[[], None],
    different: list[tuple[str, str]],
    doubted: list[tuple[str, str]],
    folder: Path,
    about: str,
) -> Matches:
    progress.report("Looking for duplicates")
    folder.mkdir(mode=0o700, exist_ok=True)
    # A search that was killed leaves its working files, and they hold customers' details.
    for path in folder.iterdir():
        if path.is_dir() and path.name != _BASELINE:
            shutil.rmtree(path)
        elif path.name not in (_BASELINE, _SEEN):
            path.unlink()

    def merits() -> Iterator[Merits]:
        yield from findable.merits(session)
        # An open reader can keep the shop from writing, so it is released as soon as the last row is in.
        release()

    return search(
        findable.columns,
        findable.customers(session),
        further=findable.further(session),
        merits=merits(),
        different=different,
        doubted=doubted,
        scratch=folder,
        baseline=Baseline(folder / _BASELINE, about),
    )


def _explain(
    database: Database, findable: Findable, heading: Heading, page: Sequence[Entry]
) -> Callable[[Entry], tuple[Evidence, ...]]:
    keys = list(dict.fromkeys(key for entry in page for key in entry.keys))
    with database.read() as session:
        details = dict(zip(keys, findable.details(session, keys), strict=True))
    explainer = Explainer(findable.columns, heading.kinds)
    return lambda entry: explainer.evidence([details[key] for key in entry.keys], entry.levels)


def _others(group: Group) -> list[Key]:
    return [key for key in group.customers if key != group.keep]


def _rows(groups: Found) -> Iterator[Sequence[object]]:
    survivors: dict[Key, Key] = {}
    for group in islice(groups, groups.likely):
        survivors |= dict.fromkeys(group.customers, group.keep)
        for key in _others(group):
            evidence = _evidence(group, group.keep, key)
            yield _cell(group.keep), _cell(key), "yes", "likely", group.why, evidence, group.score
    for group in map(groups.__getitem__, range(groups.likely, len(groups))):
        # A row that names a likely group's survivor can be switched to yes without using a customer twice.
        pair = sorted((group.keep, *_others(group)), key=lambda key: key not in survivors)
        keep, remove = (survivors.get(key, key) for key in pair)
        why = group.why if keep == group.keep else "stays in its likely group"
        about = "" if [keep, remove] == pair else "{} and {}: ".format(*pair)
        yield _cell(keep), _cell(remove), "no", "review", why, about + _evidence(group, *pair), group.score


def _evidence(group: Group, *keys: Key) -> str:
    sides = list(map(group.customers.index, keys))
    return " | ".join(filter(None, (_told(field, sides) for field in group.evidence)))


def _told(field: Evidence, sides: list[int]) -> str:
    values = dict.fromkeys(str(value) for side in sides if (value := field.values[side]) is not None)
    return f"{field.field} {field.verdict}: {' / '.join(values)}" if values else ""


def _cell(key: Key) -> object:
    """A spreadsheet would drop the zeros of 007, and round a long number."""
    return key if _SAFE_IN_A_SHEET.fullmatch(str(key)) else Verbatim(key)
