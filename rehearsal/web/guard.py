"""Checks each request to the standalone app: its host, origin, size, session and CSRF token."""

import re
import secrets
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rehearsal.web.wire import oversized, refusal

CSRF_HEADER = "X-CSRF-Token"

_LOCKED_PAGE = Path(__file__).with_name("hosts") / "locked.html"
# Any port, so that an SSH tunnel works. A page that rebinds its own name to 127.0.0.1 is known by the name.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Tokens:
    """One launch's secrets."""

    def __init__(self) -> None:
        self.launch = secrets.token_urlsafe(32)
        self.session = secrets.token_urlsafe(32)
        self.csrf = secrets.token_urlsafe(32)
        self._ticket: str | None = None

    def ticket(self) -> str:
        """Return a token that works once, for a browser's command line, which other users can read."""
        self._ticket = secrets.token_urlsafe(32)
        return self._ticket

    def admits(self, token: str) -> bool:
        if self._ticket and _equal(token, self._ticket):
            self._ticket = None
            return True
        return _equal(token, self.launch)


def _equal(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


class Guard:
    def __init__(self, app: ASGIApp, tokens: Tokens, port: int) -> None:
        self._app = app
        self._tokens = tokens
        # Browsers share cookies between ports, and two launches must not sign each other out.
        self._cookie = f"rehearsal-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope)
        answer = _stranger(request) or _oversized(request) or self._unproven(request) or self._app
        await answer(scope, receive, send_guarded)

    def _unproven(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if path.startswith("/static/"):  # The app's own source, which the locked page needs too.
            return None
        token = request.query_params.get("token") if path == "/" else None
        signed_in = _equal(request.cookies.get(self._cookie, ""), self._tokens.session)
        if token is not None and (self._tokens.admits(_pasted(token)) or signed_in):
            welcome = RedirectResponse("/", 303)
            welcome.set_cookie(self._cookie, self._tokens.session, httponly=True, samesite="lax")
            return welcome
        if not path.startswith("/api/"):
            return None if signed_in else _locked(wrong_token=token is not None)
        if not signed_in:
            return refusal(401, "token_required", "Open the link that Rehearsal printed when it started.")
        if not _equal(request.headers.get(CSRF_HEADER, ""), self._tokens.csrf):
            return refusal(403, "bad_csrf_token", "This page is from an earlier launch. Reload it.")
        return None


def _pasted(text: str) -> str:
    """Return the token alone, when someone pastes the whole link into the locked page."""
    return text.rpartition("token=")[2].strip()


def _locked(*, wrong_token: bool) -> Response:
    page = _LOCKED_PAGE.read_text(encoding="utf-8")
    return HTMLResponse(page.replace(" hidden>", ">") if wrong_token else page, 401)


def _stranger(request: Request) -> Response | None:
    host = request.headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return refusal(403, "bad_host", "Rehearsal answers only at 127.0.0.1 or localhost. Use its link.")
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return refusal(403, "bad_origin", "Rehearsal takes no request from another site's page.")
    return None


def _oversized(request: Request) -> Response | None:
    """Refuse a large body by its declared length, to which the server holds it."""
    if "transfer-encoding" in request.headers:
        return refusal(411, "length_required", "Send the request with a Content-Length.")
    return oversized(request)
