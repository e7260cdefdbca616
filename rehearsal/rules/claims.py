"""The built-in rule that says whether guest orders are plainly a customer's, and asks when they are not."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from rehearsal import cells, normalize
from rehearsal.models import Evidence, Key, Side, Value
from rehearsal.rules.conflicts import ConflictCollector, conflict_id
from rehearsal.shop.guests import COMPARED
from rehearsal.shop.mapping import Role
from rehearsal.sources.guests import Accounts, Buyer, GuestReader, Order, Tenant
from rehearsal.wording import listed

Verdict = Literal["same", "similar", "different", "missing"]

_BEST_FIRST: tuple[Verdict, ...] = ("same", "similar", "different", "missing")
_WORD = re.compile(r"[^\s,.\-()]+")
_OTHERS_NAMED = 10
_ORDERS_SHOWN = 2


class Claimant(NamedTuple):
    """The customer who would get the orders."""

    key: Key
    buyer: Buyer
    """Their details, with those of the customers that the same plan merges into them."""
    members: Collection[Key]
    """Their own key and those customers'."""
    closed: bool


class Doubt(NamedTuple):
    """One reason why a person has to decide."""

    message: str
    """It names no order and quotes nobody's text."""
    field: Role | None = None
    others: tuple[Key, ...] = ()


def doubts(guests: GuestReader, accounts: Accounts, claimant: Claimant, order: Order) -> tuple[Doubt, ...]:
    """Every reason not to give an order to a customer unasked."""
    who, found = f"customer {claimant.key}", []
    shared = set(order.buyer.emails).intersection(claimant.buyer.emails)
    if not order.buyer.emails:
        found.append(Doubt(f"No email ties it to {who}.", "email"))
    elif not shared:
        found.append(Doubt(f"Its email is not that of {who}.", "email"))
    elif all("@" not in email or normalize.is_placeholder(email) for email in shared):
        found.append(Doubt("Its email is a placeholder, which anyone may have typed.", "email"))
    holders = accounts.having(order.buyer.emails, order.buyer.tenant)
    if others := tuple(islice((key for key in holders if key not in claimant.members), _OTHERS_NAMED)):
        more = ", and perhaps others" if len(others) == _OTHERS_NAMED else ""
        message = f"Its email is {'also ' if shared else ''}that of customer {listed(others)}{more}."
        found.append(Doubt(message, "email", others))
    if compare("name", claimant.buyer, order.buyer) == "different":
        found.append(Doubt(f"Its name is not that of {who}.", "name"))
    if claimant.closed:
        found.append(Doubt(f"The account of {who} is closed or deleted."))
    if claimant.buyer.tenant and (store := accounts.known(order.buyer.tenant)) != claimant.buyer.tenant:
        if store:
            found.append(Doubt(f"It was placed in another store than that of {who}."))
        elif len(accounts.tenants) > 1:
            found.append(
                Doubt("The shop has several stores, and the mapping's guests.tenant does not give its own.")
            )
    if guests.is_unfinished(order):
        found.append(Doubt("It was never completed."))
    if guests.places.rule.ask:
        found.append(Doubt("The mapping has every claim confirmed, under guests.ask."))
    return tuple(found)


def settle(
    guests: GuestReader,
    accounts: Accounts,
    claimant: Claimant,
    orders: Sequence[Order],
    conflicts: ConflictCollector,
) -> list[Order]:
    """Ask once for the doubtful orders that are alike, and return all that no person has chosen to leave."""
    alike: dict[tuple[tuple[Doubt, ...], str], list[Order]] = defaultdict(list)
    for order in orders:
        if found := doubts(guests, accounts, claimant, order):
            names = sorted(map(normalize.name, order.buyer.details["name"]))
            alike[found, conflicts.hash([found, sorted(order.buyer.emails), names])[:10]].append(order)
    left: set[Key] = set()
    for (found, tag), group in alike.items():
        keys = [order.key for order in group]
        which = f"order{'s' if len(keys) > 1 else ''} {listed(keys)}"
        each = " For each of them:" if len(keys) > 1 else ""
        buyers = {f"customer {claimant.key}": claimant.buyer}
        buyers |= {f"order {order.key}": order.buyer for order in group[:_ORDERS_SHOWN]}
        choice = conflicts.ask(
            conflict_id("claim", claimant.key, tag),
            "claim",
            f"Customer {claimant.key} would get guest {which}.{each} {' '.join(doubt.message for doubt in found)}",
            {
                "attach": f"Give {which} to customer {claimant.key}, who can then see all that is in "
                f"{'them' if len(keys) > 1 else 'it'}.",
                "leave": f"Leave {which} without a customer.",
            },
            evidence=[claimant.buyer, [(order.key, order.buyer) for order in group]],
            merge=claimant.key,
            customers=(claimant.key, *(key for doubt in found for key in doubt.others)),
            table=guests.shop.orders.name,
            columns=list(dict.fromkeys(doubt.field for doubt in found if doubt.field)),
            sides=_sides(buyers),
        )
        if choice == "leave":
            left.update(keys)
    return [order for order in orders if order.key not in left]


def evidence(customer: Buyer, orders: Sequence[Order]) -> tuple[Evidence, ...]:
    """Each detail of the customer and then of each order, with the verdict of the order that agrees least."""
    found = []
    for role in COMPARED:
        verdicts = {compare(role, customer, order.buyer) for order in orders} - {"missing"}
        values = tuple(_shown(buyer, role) for buyer in (customer, *(order.buyer for order in orders)))
        if any(values):
            worst: Verdict = max(verdicts, key=_BEST_FIRST.index) if verdicts else "missing"
            found.append(Evidence(field=role, values=values, verdict=worst))
    return tuple(found)


def compare(role: Role, first: Buyer, second: Buyer) -> Verdict:
    """How well the two agree in a detail, where either may have several values."""
    judge = {"email": _emails, "name": _names, "address": _addresses}[role]
    verdicts = (judge(one, other) for one in first.details[role] for other in second.details[role])
    return min(verdicts, key=_BEST_FIRST.index, default="missing")


def label(buyer: Buyer) -> str:
    """What to call someone: their name, or failing that their email."""
    return str(cells.show([*buyer.details["name"], *buyer.details["email"], ""][0]))[:120]


def together(buyers: Iterable[Buyer], tenant: Tenant) -> Buyer:
    """One person with the details of all these."""
    details: dict[Role, dict[str, None]] = {role: {} for role in COMPARED}
    for buyer in buyers:
        for role, texts in details.items():
            texts.update(dict.fromkeys(buyer.details[role]))
    return Buyer({role: list(texts) for role, texts in details.items()}, tenant)


def _emails(first: str, second: str) -> Verdict:
    return "same" if normalize.email(first) == normalize.email(second) else "different"


def _names(first: str, second: str) -> Verdict:
    """A name is similar if it only leaves out words of the other, or has their initials. No typo is forgiven."""
    if normalize.same_name(first, second):
        return "same"
    fewer, more = sorted((_WORD.findall(first), _WORD.findall(second)), key=len)
    if not fewer:
        return "missing"
    unmatched = []
    for word in fewer:
        match = next((other for other in more if normalize.same_name(word, other)), None)
        if match is None:
            unmatched.append(word)
        else:
            more.remove(match)
    for word in unmatched:
        match = next((other for other in more if _is_initial(word, other) or _is_initial(other, word)), None)
        if match is None or len(unmatched) == len(fewer):
            return "different"
        more.remove(match)
    return "similar"


def _is_initial(letter: str, word: str) -> bool:
    initial = normalize.text(letter)
    return len(initial) == 1 and normalize.text(word).startswith(initial)


def _addresses(first: str, second: str) -> Verdict:
    one, other = set(normalize.text(first).split()), set(normalize.text(second).split())
    if one == other:
        return "same"
    return "similar" if 3 * len(one & other) >= 2 * min(len(one), len(other)) else "different"


def _shown(buyer: Buyer, role: Role) -> Value:
    return cells.show(" | ".join(buyer.details[role])) or None


def _sides(buyers: Mapping[str, Buyer]) -> list[Side]:
    roles = [role for role in COMPARED if any(buyer.details[role] for buyer in buyers.values())]
    return [
        Side(label=name, values={role: _shown(one, role) for role in roles}) for name, one in buyers.items()
    ]
