"""The standalone host."""

import errno
import mimetypes
import os
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from rehearsal.errors import RehearsalError
from rehearsal.web.api import create_router
from rehearsal.web.guard import Guard, Tokens
from rehearsal.workspace import Workspace

HOST = "127.0.0.1"

_HERE = Path(__file__).parent


class Server:
    """The app's own server. It listens once it is made, so that its link works as soon as anyone has it."""

    def __init__(self, home: str | os.PathLike[str], port: int, ledger: str | None = None) -> None:
        self._socket = _listen(port)
        try:
            # An unusable workspace is better refused here, in the terminal, than on every page.
            with Workspace(home, face="web", ledger=ledger) as workspace:
                folder = workspace.home
        except BaseException:
            self._socket.close()
            raise
        port = self._socket.getsockname()[1]
        self.tokens = Tokens()
        self.origin = f"http://{HOST}:{port}"
        self.link = f"{self.origin}/?token={self.tokens.launch}"
        app = Guard(_app(folder, self.tokens, ledger), self.tokens, port)
        # No access log: it would hold the token, and whatever was searched for.
        config = uvicorn.Config(
            app, log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        with self._socket:
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def run(home: str | os.PathLike[str], port: int, *, open_browser: bool, ledger: str | None = None) -> None:
    server = Server(home, port, ledger)
    with suppress(KeyboardInterrupt):
        print(f"Rehearsal is ready. Keep this link to yourself:\n\n    {server.link}\n", flush=True)
        print("Press Ctrl+C to stop. A rehearsal or application in progress finishes first.", flush=True)
        if open_browser:
            link = f"{server.origin}/?token={server.tokens.ticket()}"
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
        server.run()


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise RehearsalError("invalid_port", f"There is no port {port}. Choose one from 1 to 65535.")
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        busy = error.errno == errno.EADDRINUSE
        cause = (
            "is in use, perhaps by another `rehearsal serve`" if busy else f"is refused ({error.strerror})"
        )
        message = f"Port {port} {cause}. Choose another with --port, or pass --port 0 for any free one."
        raise RehearsalError("port_busy" if busy else "invalid_port", message) from None


def _app(home: Path, tokens: Tokens, ledger: str | None) -> FastAPI:
    # Windows takes this from its registry, where it is often wrong, and browsers then refuse the modules.
    mimetypes.add_type("text/javascript", ".js")
    page = (_HERE / "hosts" / "index.html").read_text(encoding="utf-8").replace("{csrf}", tokens.csrf)
    app = FastAPI(openapi_url=None)
    app.include_router(create_router(lambda: home, ledger), prefix="/api")
    app.mount("/static", StaticFiles(directory=_HERE / "ui"))

    @app.get("/")
    async def index() -> HTMLResponse:
        return HTMLResponse(page)

    return app
