"""The review app's queue: the finder's groups with a person's choices about them, searched, filtered and sorted.

Each choice is a draft named `GROUP PART`, whose value holds the group's `customers`, the `part` and the `choice`:

- `mark`: "selected" or "skipped"
- `keep`: the survivor's key
- `take COLUMN`: the key of the customer whose value the survivor ends with
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from rehearsal import digests, normalize
from rehearsal.errors import RehearsalError
from rehearsal.finder import browse, find, picks, search
from rehearsal.models import Candidate, Key, Pair, Tier
from rehearsal.registry import drafts, pairs
from rehearsal.registry.context import Context

TOPIC = "queue"

Members = tuple[Key, ...]
Choices = dict[str, Any]
"""One group's choices, by part."""
Show = Literal["open", "selected", "skipped"]
Order = Literal["best", "doubtful", "largest", "name", "key"]


@dataclass(frozen=True)
class Listed:
    """A group as the queue shows it."""

    id: str
    name: str
    candidate: Candidate
    pickable: picks.Pickable
    marked: list[Pair]
    """Those of its customers who were once marked as different people, and have changed since."""


def group_id(members: Members) -> str:
    return digests.digest(members)[:12]


class Queue:
    """One source's groups as they are now. Opening it moves each choice about a group that has changed."""

    def __init__(self, context: Context, name: str) -> None:
        self._context, self._name = context, name
        self.found = find.find(context, name)
        self._members = self.found.members()
        self._place = drafts.place(context, TOPIC, source=name)
        self._choices: dict[Members, Choices] = defaultdict(dict)
        for draft in drafts.read(context, self._place).values():
            self._choices[tuple(draft["customers"])][draft["part"]] = draft["choice"]
        self.moved = False
        """Whether any choice was moved or deleted, so that the page has to read its drafts again."""
        self.unselected = 0
        """How many selected groups have gone, with no part of them left to stay selected."""
        self._follow_groups()

    def positions(self, text: str | None, tier: Tier | None, show: Show | None, order: Order) -> list[int]:
        """Return the positions in `found` of the groups that pass these filters, in this order."""
        members, likely = self._members, self.found.likely
        chosen = [n for n in range(len(members)) if tier in (None, "likely" if n < likely else "review")]
        if show:
            chosen = [n for n in chosen if self._of(members[n]).get("mark", "open") == show]
        if text and text.strip():
            with browse.opened(self._context, self._name) as (shop, session):
                hits = set(search.customers(shop, session, text))
            chosen = [n for n in chosen if not hits.isdisjoint(members[n])]
        if order == "doubtful":
            chosen.reverse()
        elif order == "largest":
            chosen.sort(key=lambda n: -len(members[n]))
        elif order == "key":
            chosen.sort(key=lambda n: (isinstance(members[n][0], str), members[n][0]))
        elif order == "name":
            labels = browse.labels(self._context, self._name, (key for n in chosen for key in members[n]))
            chosen.sort(key=lambda n: normalize.text(_commonest(map(labels.get, members[n]))) or "~")
        return chosen

    def index(self, positions: Sequence[int], group: str) -> int | None:
        """Return where the group with this id stands among `positions`."""
        return next((at for at, n in enumerate(positions) if group_id(self._members[n]) == group), None)

    def listed(self, positions: Sequence[int]) -> list[Listed]:
        marked = pairs.listing(self._context, self._name)
        with browse.opened(self._context, self._name) as (shop, session):
            source = self._context.source(self._name)
            candidates = browse.judged(
                self._context, source, shop, session, [self.found[n] for n in positions]
            )
            pickable = picks.pickable(shop, session, [one.group.customers for one in candidates])
        return [
            Listed(
                group_id(candidate.group.customers),
                _commonest(customer.label for customer in candidate.customers),
                candidate,
                columns,
                [pair for pair in marked if len({*pair.customers} & {*candidate.group.customers}) == 2],
            )
            for candidate, columns in zip(candidates, pickable, strict=True)
        ]

    def proposal(self, which: str) -> tuple[dict[str, Any], int]:
        """Return the merges to rehearse, and how many likely groups wait because a selected one has their customer.

        `which` is a group's id, `selected`, or `likely`: the selection, and each likely group that is not skipped.
        """
        if which not in ("selected", "likely"):
            chosen = [n for n, members in enumerate(self._members) if group_id(members) == which]
            _require(bool(chosen), "That group has changed or been merged.")
            return {"merges": self._merges(chosen)}, 0
        _require(not self.unselected, "A selected group has changed or been merged.")
        chosen, waiting = self.positions(None, None, "selected", "best"), 0
        if which == "likely":
            taken = {key for n in chosen for key in self._members[n]}
            likely = self.positions(None, "likely", "open", "best")
            free = [n for n in likely if taken.isdisjoint(self._members[n])]
            chosen, waiting = sorted(chosen + free), len(likely) - len(free)
        if not chosen:
            raise RehearsalError(
                "nothing_found", "No likely group is left, and none is selected. Select one."
            )
        return {"merges": self._merges(chosen)}, waiting

    def _of(self, members: Members) -> Choices:
        return self._choices.get(members, {})

    def _merges(self, positions: Sequence[int]) -> list[dict[str, Any]]:
        """A pick that the queue no longer shows is left out, such as one of a column that has become a secret."""
        touched = [self._members[n] for n in positions if self._of(self._members[n])]
        with browse.opened(self._context, self._name) as (shop, session):
            pickable = dict(zip(touched, picks.pickable(shop, session, touched), strict=True))
        merges = []
        for position in positions:
            members = self._members[position]
            choices = self._of(members)
            keep = choices.get("keep", self.found[position].keep)
            take = {
                name: choices[part]
                for name in pickable.get(members, ())
                if (part := f"take {name}") in choices
            }
            merges.append({"keep": keep, "remove": [key for key in members if key != keep], "take": take})
        return merges

    def _follow_groups(self) -> None:
        """Hand the choices about each group that has gone to the groups that hold two or more of its customers."""
        gone = self._choices.keys() - set(self._members)
        if not gone:
            return
        holding = defaultdict(list)
        for members in self._members:
            for key in members:
                holding[key].append(members)
        changes = []
        for old in sorted(gone, key=repr):
            choices = self._choices.pop(old)
            changes += [drafts.Change(f"{group_id(old)} {part}", None) for part in choices]
            near = dict.fromkeys(new for key in old for new in holding[key] if len({*new} & {*old}) > 1)
            for new in near:
                for part, choice in choices.items():
                    if part not in self._of(new) and self._still_holds(part, choice, old, new):
                        self._choices[new][part] = choice
                        value = {"customers": new, "part": part, "choice": choice}
                        changes.append(drafts.Change(f"{group_id(new)} {part}", value, new))
            if choices.get("mark") == "selected":
                self.unselected += all(self._of(new).get("mark") != "selected" for new in near)
        drafts.write(self._context, self._place, changes)
        self.moved = True

    def _still_holds(self, part: str, choice: object, old: Members, new: Members) -> bool:
        if part != "mark":
            return choice in new
        if choice == "skipped":
            return True
        # Nobody has looked at a newcomer, and a plan can use a customer only once.
        selected = (
            members for members, choices in self._choices.items() if choices.get("mark") == "selected"
        )
        return {*new} <= {*old} and all({*new}.isdisjoint(members) for members in selected)


def _commonest(labels: Iterable[str | None]) -> str:
    """Return what to call a group: the commonest of its fullest names. The survivor's own may be half missing."""
    counts = Counter(filter(None, labels))
    return max(counts, key=lambda label: (" " in label, counts[label]), default="")


def _require(condition: bool, cause: str) -> None:
    if not condition:
        raise RehearsalError("queue_changed", f"{cause} Look at the queue again, and then rehearse.")
