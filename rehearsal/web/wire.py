"""Request and response bodies.

Large integers travel tagged, because JavaScript would round a key above 2**53 into another customer's.
"""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import BaseModel, BeforeValidator, ConfigDict, StrictInt, StrictStr
from pydantic_core import to_jsonable_python

from rehearsal.errors import RehearsalError

MAX_BODY_BYTES = 2 * 2**20

_TAG = "$int"
_LARGEST_EXACT = 2**53 - 1


def _tagged(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _tagged(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_tagged(item) for item in value]
    return {_TAG: str(value)} if isinstance(value, int) and abs(value) > _LARGEST_EXACT else value


def _untagged(value: object) -> object:
    return int(str(value[_TAG])) if isinstance(value, dict) and value.keys() == {_TAG} else value


def exact(value: Any) -> Any:
    """Return any JSON from the page with its tagged integers as integers."""
    value = _untagged(value)
    if isinstance(value, dict):
        return {name: exact(item) for name, item in value.items()}
    return [exact(item) for item in value] if isinstance(value, list) else value


Key = Annotated[StrictInt | StrictStr, BeforeValidator(_untagged)]
Offset = Annotated[int, Query(ge=0, le=_LARGEST_EXACT)]
Limit = Annotated[int, Query(ge=1, le=200)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Signed(Body):
    by: str


class Reasoned(Signed):
    reason: str


def reply(value: object, status: int = 200) -> Response:
    """Return a value as a JSON response, with its large integers tagged."""
    plain = _tagged(to_jsonable_python(value, inf_nan_mode="strings"))
    return Response(json.dumps(plain), status, {"Cache-Control": "no-store"}, "application/json")


def refusal(status: int, code: str, message: str, **more: object) -> Response:
    return reply({"error": {"code": code, "message": message, **more}}, status)


def oversized(request: Request) -> Response | None:
    """Refuse a request whose declared length is past the limit, before its body is read."""
    if int(request.headers.get("content-length", 0)) <= MAX_BODY_BYTES:
        return None
    message = f"A request may hold {MAX_BODY_BYTES // 2**20} MiB. Send less at a time."
    return refusal(413, "too_large", message)


def refused(error: RehearsalError) -> Response:
    """Return the response for a refusal. Its next step goes along as data, for the page to act on."""
    if error.next_step is None:
        return refusal(409, error.code, error.for_app())
    return refusal(409, error.code, error.for_app(), cause=error.cause, next_step=error.next_step._asdict())


def open_page(items: Sequence[object], offset: int, limit: int) -> dict[str, object]:
    """Return a page without a total. `items` were read with one to spare, to tell if more follow."""
    return {"items": items[:limit], "more": len(items) > limit, "offset": offset}
