"""Choosing a source's profile: from the schema, or as a person says."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from rehearsal.digests import digest
from rehearsal.errors import NextStep, RehearsalError
from rehearsal.models import Fact, Model, ProfileChoice
from rehearsal.shop.detection import choice as tables
from rehearsal.shop.mapping import Customers, Orders, ShopMapping
from rehearsal.shop.profiles.profile import Profile, named, shipped
from rehearsal.shop.profiles.signs import Installation, candidates
from rehearsal.shop.sampling.samples import RowReader, Samples
from rehearsal.shop.schema import Schema
from rehearsal.shop.schema import named as spelled
from rehearsal.wording import listed


class Choice(Model):
    """A source's profile as the ledger holds it: whole, so that it needs neither its file nor this release."""

    how: ProfileChoice = "none"
    profile: Profile | None = None
    prefix: str | None = None
    """None if the profile is not in force, because the person's mapping names other tables."""
    site: str = ""
    neighbours: tuple[str, ...] = ()
    """The prefixes of the other shops in the database."""

    @property
    def in_force(self) -> Profile | None:
        return None if self.prefix is None else self.profile

    @property
    def digest(self) -> str:
        """A hash of what the profile says, or "" if none is in force."""
        if not self.in_force:
            return ""
        return digest(self.model_dump(mode="json", exclude_defaults=True, exclude={"how"}))


def choose(wanted: Choice, earlier: Choice, schema: Schema, reader: RowReader, given: ShopMapping) -> Choice:
    """Find where the `wanted` profile is installed or, for `auto`, which is. A later shop never displaces `earlier`."""
    if wanted.how == "none":
        return Choice()
    everywhere = _recognised(schema, reader)
    found = everywhere
    if wanted.how != "auto" and wanted.profile:
        profile = named(wanted.profile.name) if wanted.how == "named" else wanted.profile
        found = _required(profile, schema, reader)
    meant = _meant(found, given)
    if not meant:
        return Choice(how=wanted.how, profile=None if wanted.how == "auto" else found[0].profile)
    as_before = [one for one in meant if (one.prefix, one.site) == (earlier.prefix, earlier.site)]
    same_profile = [one for one in as_before if earlier.profile and one.profile.name == earlier.profile.name]
    chosen, *rivals = same_profile or as_before or meant
    if rivals:
        raise _ambiguity([chosen, *rivals])
    if wanted.how == "auto" and not as_before and not given.customers.table:
        _refuse_second_shop(chosen)
    neighbours = sorted({one.prefix for one in (*everywhere, *found)} - {chosen.prefix})
    return Choice(
        how=wanted.how,
        profile=chosen.profile,
        prefix=chosen.prefix,
        site=chosen.site,
        neighbours=tuple(neighbours),
    )


def remarks(choice: Choice, schema: Schema, reader: RowReader) -> Iterator[Fact]:
    """What a person may want to know of profiles that are not in force."""
    profile = choice.profile
    if profile and not choice.in_force:
        why = "The mapping names other tables than this profile does."
        yield Fact(subject="profile.set_aside", value=profile.name, basis="given", why=why)
    elif profile and choice.how != "file" and shipped().get(profile.name, profile) != profile:
        why = "This release has another version of the profile. Configure the database to take it."
        yield Fact(subject="profile.available", value=profile.name, basis="profile", why=why)
    elif choice.how == "none":
        for name in dict.fromkeys(one.profile.name for one in _recognised(schema, reader)):
            why = "Its signs hold, but it is not in use. Configure the database with this profile to use it."
            yield Fact(subject="profile.available", value=name, basis="profile", why=why)


def _recognised(schema: Schema, reader: RowReader) -> list[Installation]:
    """Where the shipped profiles' signs hold. One that extends another takes that one's place."""
    every = (one for profile in shipped().values() for one in candidates(profile, schema, reader))
    found = [one for one in every if one.shows(one.profile)]
    extended = {(one.profile.extends, one.prefix) for one in found}
    return [one for one in found if (one.profile.name, one.prefix) not in extended]


def _required(profile: Profile, schema: Schema, reader: RowReader) -> list[Installation]:
    """Where a profile's signs hold. Refuses a database where they hold nowhere, and says what comes nearest."""
    tried = list(candidates(profile, schema, reader))
    if found := [one for one in tried if one.shows(profile)]:
        return found
    nearest = max(tried, key=lambda one: sum(map(one.has, profile.signs)))
    missing = nearest.described([sign for sign in profile.signs if not nearest.has(sign)])
    present = nearest.described(list(filter(nearest.has, profile.unless)))
    cause = f"lacks {listed(missing)}" if missing else f"has {listed(present)}, which rules it out"
    raise RehearsalError(
        "invalid_profile",
        f"The profile {profile.name} does not fit this database, which {cause}. Choose another profile, `auto` or "
        "`none`; or give a profile file whose `signs` this database has.",
    )


def _meant(found: list[Installation], given: ShopMapping) -> list[Installation]:
    """The installations that agree with the tables which a person's mapping names."""
    customers, orders = given.customers.table, given.orders.table
    if not found:
        return found
    with_orders = [one for one in found if orders and spelled(one.tables("orders"), orders)]
    if orders and not customers and not with_orders:
        with suppress(RehearsalError):
            customers = tables.choose(given, found[0].schema, Samples(found[0].reader))[0].name
    if customers:
        exact = [one for one in found if spelled(one.customers(), customers)]
        found = exact or [one for one in found if not one.customers()]
    if orders and not with_orders:
        # Sites differ only in their orders, so with orders of the person's own any will do.
        return list({(one.profile.name, one.prefix): one for one in reversed(found)}.values())
    return [one for one in found if not orders or any(one is other for other in with_orders)]


def _refuse_second_shop(chosen: Installation) -> None:
    """Ask which is meant if the tables without the platform's prefix are a shop too."""
    rest = {name: table for name, table in chosen.schema.tables.items() if not name.startswith(chosen.prefix)}
    try:
        customers, orders = tables.choose(ShopMapping(), Schema(rest, ""), Samples(chosen.reader))
    except RehearsalError:
        return
    if customers.name not in chosen.customers():
        other = (
            f'one of no known platform (customers.table = "{customers.name}", orders.table = "{orders.name}")'
        )
        raise _which([_described(chosen, with_orders=False), other], _naming(chosen, with_orders=False))


def _ambiguity(found: list[Installation]) -> RehearsalError:
    customers = [tuple(one.customers()) for one in found]
    if len({(one.prefix, one.site) for one in found}) == 1 and (len(set(customers)) == 1 or () in customers):
        names = listed(one.profile.name for one in found)
        cause = f"This database has the signs of several profiles: {names}."
        return RehearsalError(
            "ambiguous_schema", cause, NextStep("choose_profile", detail=found[0].profile.name)
        )
    with_orders = len(set(customers)) < len(customers)
    shops = [_described(one, with_orders=with_orders) for one in found]
    return _which(shops, _naming(found[0], with_orders=with_orders))


def _which(shops: list[str], start: ShopMapping) -> RehearsalError:
    cause = f"This database holds {len(shops)} shops: {listed(shops, 30, '; ')}. A mapping has to say which is meant."
    return tables.undetected(cause, start, "ambiguous_schema")


def _naming(one: Installation, *, with_orders: bool) -> ShopMapping:
    """The least mapping that chooses an installation."""
    in_force = [variant for variant in one.profile.variants if one.shows(variant)]
    here = replace(one, profile=one.profile.model_copy(update={"variants": in_force}))
    customers, orders = ([None, *names][-1] for names in (here.customers(), here.tables("orders")))
    return ShopMapping(
        customers=Customers(table=customers),
        orders=Orders(table=orders if with_orders or not customers else None),
    )


def _described(one: Installation, *, with_orders: bool) -> str:
    naming = _naming(one, with_orders=with_orders).plain()
    entries = ", ".join(f'{section}.table = "{said["table"]}"' for section, said in naming.items())
    return f"{one.profile.title} ({entries})"
