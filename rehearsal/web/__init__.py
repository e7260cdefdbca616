"""The review app: one router and one UI, for its own server and for Hermes's dashboard and Desktop."""

import os


def serve(
    home: str | os.PathLike[str], port: int = 8765, *, open_browser: bool = False, ledger: str | None = None
) -> None:
    """Print the app's link and serve it on 127.0.0.1 until interrupted. Port 0 picks a free port."""
    from rehearsal.web import server

    server.run(home, port, open_browser=open_browser, ledger=ledger)
