"""The review app on a real port, and a real browser to look at it.

The browser is the system's Chromium (`apt-get install chromium-headless-shell`, or the slower `chromium`), or the
program in REHEARSAL_TEST_BROWSER.
"""

import os
import re
import shutil
import threading
from contextlib import contextmanager

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from rehearsal.web.guard import CSRF_HEADER
from rehearsal.web.server import Server

# Preloading copies each stylesheet into an inline one, which the content policy refuses.
_AXE_OPTIONS = {"resultTypes": ["violations"], "preload": False}
# Emulating one costs more than the pages do.
_NO_GRAPHICS_CARD = ["--disable-gpu", "--disable-software-rasterizer"]
# One request that leads to the next leaves no gap in this count in which a test could look.
_COUNT_REQUESTS = """
window.unanswered = 0;
for (const [owner, name] of [[window, "fetch"], [Response.prototype, "json"], [Response.prototype, "text"]]) {
  const original = owner[name];
  owner[name] = function (...given) {
    unanswered++;
    return original.apply(this, given).finally(() => unanswered--);
  };
}
"""
_AT_REST = """
async (app) => {
  const deadline = performance.now() + 30_000;
  // A card is fitted to its width in the second frame after it is shown.
  for (let quiet = 0; quiet < 3; ) {
    await new Promise(requestAnimationFrame);
    quiet = unanswered || app.querySelector(".page[aria-busy], .region[aria-busy]") ? 0 : quiet + 1;
    if (performance.now() > deadline) throw new Error("The page does not come to rest");
  }
}
"""


@contextmanager
def served(home, ledger=None):
    server = Server(home, port=0, ledger=ledger)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join(30)


class Api(httpx.Client):
    """Signed in as the page is. `read` and `write` wait for slow work, and insist that it succeeds."""

    def __init__(self, server):
        headers = {CSRF_HEADER: server.tokens.csrf}
        # The server closes an idle connection after five seconds, which is just when httpx would give it up.
        limits = httpx.Limits(max_keepalive_connections=0)
        super().__init__(
            base_url=f"{server.origin}/api", headers=headers, trust_env=False, timeout=30, limits=limits
        )
        self.get(server.link)

    def finished(self, method, path, body=None, **query):
        response = self.request(method, path, json=body, params=query or None)
        while response.status_code == 202:
            response = self.get(f"/jobs/{response.json()['job']}")
        return response

    def read(self, path, **query):
        return _body(self.finished("GET", path, **query))

    def write(self, path, body=None, **query):
        return _body(self.finished("POST", path, body or {}, **query))


def _body(response):
    assert response.status_code == 200, response.text
    return response.json()


@contextmanager
def chromium():
    program = (
        os.environ.get("REHEARSAL_TEST_BROWSER")
        or shutil.which("chromium-headless-shell")
        or shutil.which("chromium")
    )
    if not program:
        pytest.skip("No browser: install Chromium, or name one in REHEARSAL_TEST_BROWSER")
    expect.set_options(timeout=20_000)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=_NO_GRAPHICS_CARD)
        yield browser
        browser.close()


def new_context(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 900}, reduced_motion="reduce")
    context.add_init_script(_COUNT_REQUESTS)
    return context


def at_rest(page):
    """Wait until the app has drawn all that it asked for. A click waits by itself, but a key or a measure does not."""
    page.locator(".app").evaluate(_AT_REST)


def stop_the_clock(page):
    """From now on the page's timers, and so its poll, run only in `page.clock.run_for`."""
    page.clock.install(time="2030-01-01T00:00:00Z")
    page.clock.pause_at("2030-01-01T01:00:00Z")


def serious_findings(page):
    """What axe-core rates serious or critical on the page, once that is at rest."""
    if page.locator(".app").count():
        at_rest(page)
    return [
        f"{violation['id']}: {node['html'][:120]} {node['failureSummary']}"
        for violation in Axe().run(page, options=_AXE_OPTIONS).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]


def heading(page, start):
    return page.get_by_role("heading", name=re.compile(f"^{re.escape(start)}"))


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def give_name(page):
    page.get_by_label("Your name").fill("Reviewer")
    press(page, "Continue")


def give_reason(page):
    page.get_by_label("Reason").fill("Checked")
    page.keyboard.press("Enter")


def apply_plan(page, first_decision=False):
    press(page, "Apply…")
    if first_decision:
        give_name(page)
    page.get_by_label("I approve exactly the plan with this digest").check()
    page.get_by_role("dialog").get_by_role("button", name="Apply").click()
