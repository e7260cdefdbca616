"""The format of a profile, and the shipped ones."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, StrictInt, StrictStr, ValidationError

from rehearsal.errors import RehearsalError, invalid
from rehearsal.models import Model
from rehearsal.shop.mapping import Names, ShopMapping
from rehearsal.wording import listed

PREFIX, SITE = "{prefix}", "{site}"
_PLACEHOLDER = re.compile(f"{re.escape(PREFIX)}|{re.escape(SITE)}")
_ADVICE = (
    "A profile has the sections of a mapping, a section [profile] with `title`, `signs`, `unless`, `extends`, "
    "`unrelated` and `afterwards`, and any [[variants]]."
)


class Sign(Model):
    """Something that a database has: a `table` or `table.column`, a row of a table, or any of several signs."""

    name: StrictStr | None = None
    table: StrictStr | None = None
    where: dict[str, StrictInt | StrictStr] = {}  # noqa: RUF012
    any: "Signs" = ()

    @property
    def is_valid(self) -> bool:
        forms = [self.name, self.table, self.any]
        return (
            sum(map(bool, forms)) == 1
            and bool(self.table or not self.where)
            and all(s.is_valid for s in self.any)
        )

    def __str__(self) -> str:
        if self.any:
            return " or ".join(map(str, self.any))
        condition = " and ".join(f"{column} = {value!r}" for column, value in self.where.items())
        return self.name or f"a row of {self.table}" + (f" where {condition}" if condition else "")


def _signs(value: object) -> object:
    listing = value if isinstance(value, list | tuple) else [value]
    return [{"name": sign} if isinstance(sign, str) else sign for sign in listing]


Signs = Annotated[tuple[Sign, ...], BeforeValidator(_signs)]


class Heading(Model):
    """What a profile or a variant says beside its mapping."""

    title: StrictStr = ""
    signs: Signs = ()
    unless: Signs = ()
    afterwards: Names = ()
    unrelated: Names = ()
    """Tables and columns that hold no key of a customer, or of a customer's row, whatever they look like."""


class Variant(Heading):
    """A mapping that counts where its signs hold. Its names may have placeholders."""

    mapping: dict[str, Any] = {}  # noqa: RUF012


class _Section(Heading):
    extends: StrictStr | None = None


class _WrittenVariant(Heading):
    model_config = ConfigDict(extra="allow")


class _Written(Model):
    """A profile as it is written, in which all else is the mapping."""

    model_config = ConfigDict(extra="allow")

    profile: _Section = _Section()
    variants: tuple[_WrittenVariant, ...] = ()


class Profile(Model):
    """A profile with all that it extends, so that it is whole wherever it is stored."""

    name: str
    title: str
    signs: tuple[Sign, ...] = ()
    unless: tuple[Sign, ...] = ()
    extends: str | None = None
    variants: tuple[Variant, ...]
    """Its own mapping is one of these, with no signs. Each is laid over those before it."""

    @classmethod
    def parse(cls, name: str, content: Mapping[str, Any]) -> "Profile":
        """The profile in the content of a TOML file."""
        try:
            written = _Written.model_validate(content)
            own = written.profile
            variants = [
                Variant(afterwards=own.afterwards, unrelated=own.unrelated, mapping=_checked(written))
            ]
            variants += [
                Variant(**variant.model_dump(include=set(Heading.model_fields)), mapping=_checked(variant))
                for variant in written.variants
            ]
        except ValidationError as error:
            raise invalid("invalid_profile", "profile", error, _ADVICE) from None
        signs = [sign for part in (own, *variants) for sign in (*part.signs, *part.unless)]
        if not all(sign.is_valid for sign in signs):
            raise _invalid(
                'A sign is "table", "table.column", { table = "...", where = { ... } } or { any = [...] }.'
            )
        if not own.extends and not any(variant.mapping for variant in variants):
            raise _invalid(f"It says nothing about a shop. {_ADVICE}")
        base = named(own.extends) if own.extends else None
        signed = base if base and not own.signs else own
        main = (variants[0].mapping.get(section, {}).get("table") for section in ("customers", "orders"))
        profile = cls(
            name=name,
            title=own.title or name,
            signs=signed.signs or tuple(Sign(name=table) for table in main if table),
            unless=signed.unless,
            extends=own.extends,
            variants=(*(base.variants if base else ()), *variants),
        )
        for placeholder in (PREFIX, SITE):
            if placeholder in repr(profile.variants) and placeholder not in repr(profile.signs):
                raise _invalid(
                    f"It uses {placeholder}, so one of its `signs` must too: that is how it is found."
                )
        return profile


def _checked(written: Model) -> dict[str, Any]:
    return ShopMapping.model_validate(written.model_extra or {}).plain()


def _invalid(cause: str) -> RehearsalError:
    return RehearsalError("invalid_profile", f"The profile is not valid. {cause}")


def filled(value: Any, prefix: str, site: str) -> Any:
    """Text, or all the text in a list or a dict, with its placeholders replaced."""
    if isinstance(value, str):
        return _PLACEHOLDER.sub(lambda found: prefix if found[0] == PREFIX else site, value)
    if isinstance(value, dict):
        return {filled(key, prefix, site): filled(item, prefix, site) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [filled(item, prefix, site) for item in value]
    return value


@cache
def _files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


@cache
def named(name: str) -> Profile:
    """The shipped profile of this name, in any letter case."""
    if (path := _files().get(name.strip().casefold())) is None:
        raise RehearsalError(
            "unknown_profile",
            f"No profile is called {name[:80]!r}. Give one of {listed(_files(), 30)}; a TOML file; `auto` to "
            "recognise it from the schema; or `none`.",
        )
    return Profile.parse(path.stem, tomllib.loads(path.read_text(encoding="utf-8")))


def shipped() -> dict[str, Profile]:
    """The profiles that come with Rehearsal, by name."""
    return {name: named(name) for name in _files()}
