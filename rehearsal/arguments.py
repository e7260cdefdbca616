"""Checking the façades' arguments, so that a slip is refused and never becomes another request."""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache, wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from rehearsal.errors import RehearsalError
from rehearsal.wording import listed

T = TypeVar("T")
OnRefusal = Callable[[str, Mapping[str, Any], RehearsalError], None]
"""Is told a method's name, its arguments with `self`, and why they were refused."""

_LISTS = (Iterable, Collection, Sequence)
_KINDS: dict[object, str] = {
    NoneType: "None",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    Literal: "text",
    datetime: "a datetime",
    timedelta: "a timedelta",
    os.PathLike: "a path",
    Callable: "a function",
    Mapping: "a mapping",
    type: "a class",
}
# A wrong type has the code that a wrong value has: by method and argument, or else by argument.
_CODES = {
    "connect.name": "invalid_name",
    "connect.source": "invalid_source",
    "configure.source": "invalid_source",
    "approve.name": "invalid_name",
    "approvable.name": "invalid_name",
    "name": "unknown_source",
    "source": "unknown_source",
    "plan": "unknown_plan",
    "routine": "unknown_routine",
    "by": "name_required",
    "reason": "reason_required",
    "digest": "digest_mismatch",
    "older_than": "invalid_age",
    "statuses": "invalid_status",
    "rules": "invalid_rule",
    "tool": "invalid_tool_name",
    "effect": "invalid_effect",
    "inputs": "invalid_inputs",
    **dict.fromkeys(("answers", "choice", "outcome"), "invalid_answer"),
    **dict.fromkeys(("offset", "limit"), "invalid_page"),
    **dict.fromkeys(("what", "format"), "invalid_export"),
    **dict.fromkeys(("customer", "customers", "first", "second", "merge", "merges"), "unknown_customer"),
    **{
        name: f"invalid_{name}"
        for name in ("face", "ledger", "approvals", "mapping", "proposal", "scope", "status", "tier")
    },
}


class _WrongType(Exception):
    """A value, or something in it, does not fit its annotation. The argument says what was found."""


def one_of(name: str, value: T, literal: Any) -> T:
    """Return `value` if it is one of a `Literal`'s choices."""
    if value not in get_args(literal):
        raise RehearsalError(
            f"invalid_{name}",
            f"{str(value)[:80]!r} is not a {name}. Give one of: {listed(get_args(literal))}.",
        )
    return value


def checked(
    *, never_raise: Collection[str] = (), on_refusal: OnRefusal | None = None
) -> Callable[[type[T]], type[T]]:
    """Make a class's constructor and public methods refuse an argument that does not fit its annotation.

    A lone value is taken for a list of one, so "12" is never a 1 and a 2. `never_raise` names methods to leave alone.
    """

    def decorate(facade: type[T]) -> type[T]:
        for name, member in list(vars(facade).items()):
            public = name == "__init__" or not name.startswith("_")
            if public and inspect.isfunction(member) and name not in never_raise:
                setattr(facade, name, _checking(member, on_refusal))
        return facade

    return decorate


def _checking(method: Callable[..., T], on_refusal: OnRefusal | None) -> Callable[..., T]:
    @wraps(method)
    def check_and_call(*arguments: object, **keywords: object) -> T:
        signature, hints = _annotations(method)
        bound = signature.bind(*arguments, **keywords)
        try:
            for name, value in bound.arguments.items():
                hint = hints.get(name, Any)
                if signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL:
                    bound.arguments[name] = [_argument(method, name, item, hint) for item in value]
                else:
                    bound.arguments[name] = _argument(method, name, value, hint)
        except RehearsalError as error:
            if on_refusal:
                bound.apply_defaults()
                on_refusal(method.__name__, bound.arguments, error)
            raise
        try:
            return method(*bound.args, **bound.kwargs)
        except UnicodeEncodeError as error:
            raise RehearsalError(
                "invalid_text", "Something given is not valid UTF-8 text. Type it again."
            ) from error

    return check_and_call


@cache
def _annotations(method: Callable[..., object]) -> tuple[inspect.Signature, dict[str, Any]]:
    return inspect.signature(method), get_type_hints(method)


def _argument(method: Callable[..., object], name: str, value: object, hint: Any) -> object:
    try:
        return _fitted(value, hint)
    except _WrongType as wrong:
        code = _CODES.get(f"{method.__name__}.{name}") or _CODES.get(name, "invalid_argument")
        where = method.__qualname__.removesuffix(".__init__")
        # Only its type is repeated, because the value may be secret.
        raise RehearsalError(
            code, f"{where}() takes {_described(hint)} as `{name}`, and was given {wrong}."
        ) from None


def _fitted(value: object, hint: Any) -> object:
    """Return the value as its annotation has it, or raise `_WrongType`."""
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return _fitted_to_one(value, parts)
    if kind in _LISTS:
        return [_fitted(item, parts[0]) for item in _items(value)]
    if kind is Mapping and isinstance(value, Mapping):
        if parts[1] is Any:
            return value
        return {_fitted(key, parts[0]): _fitted(item, parts[1]) for key, item in value.items()}
    if kind is bool:
        fits = value is None or (isinstance(value, Integral) and value in (0, 1))
    elif kind is int:
        # A data frame's integers are no `int`, and Python cannot print one of thousands of digits.
        if isinstance(value, Integral) and not isinstance(value, bool) and int(value).bit_length() < 1000:
            return int(value)
        fits = False
    elif kind is float:
        fits = isinstance(value, Real) and not isinstance(value, bool)
    elif kind is Literal:
        fits = isinstance(value, str)
    elif kind is os.PathLike:
        fits = isinstance(value, os.PathLike) and isinstance(value.__fspath__(), str)
    else:
        fits = kind is Any or isinstance(value, kind)
    if not fits:
        raise _WrongType("None" if value is None else f"a value of type {type(value).__name__}")
    return value


def _items(value: object) -> Iterable[object]:
    if value is None:
        return ()
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return value
    return [value]


def _fitted_to_one(value: object, hints: tuple[Any, ...]) -> object:
    if value is None and NoneType in hints:
        return None
    # A database driver gives some keys so.
    if int in hints and str in hints and isinstance(value, UUID | Decimal):
        return str(value)
    if os.PathLike[str] in hints and isinstance(value, str) and "\0" in value:
        raise _WrongType("text with a NUL character")
    faults = []
    for hint in hints:
        if hint is not NoneType:
            try:
                return _fitted(value, hint)
            except _WrongType as wrong:
                faults.append(wrong)
    raise faults[-1]


def _described(hint: Any) -> str:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return " or ".join(_described(part) for part in parts if part is not NoneType)
    if kind in _LISTS:
        return f"a list (each item {_described(parts[0])})"
    if kind is Mapping and parts[1] is not Any:
        return f"a mapping of {_described(parts[0])} to {_described(parts[1])}"
    return _KINDS.get(kind) or f"a {kind.__name__}"
