"""The same app in the real Hermes dashboard, and in a double of Hermes Desktop."""

import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from rehearsal import Workspace
from support.browser import apply_plan, at_rest, give_name, give_reason, heading, press
from support.hermes import PLUGIN, ROOT, TIMEOUT, Hermes

REMOVED = "SELECT * FROM customers WHERE id = 8"


@contextmanager
def dashboard(hermes):
    log = hermes.folder / "dashboard.log"
    command = hermes.command("dashboard", "--no-open", "--skip-build", "--port", 0)
    with (
        log.open("w") as output,
        subprocess.Popen(
            command, env=hermes.env, cwd=hermes.cwd, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        ) as process,
    ):
        try:
            deadline = time.monotonic() + TIMEOUT
            while not (ready := re.search(r"DASHBOARD_READY port=(\d+)", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{ready[1]}"
        finally:
            process.kill()


@pytest.mark.parametrize("install", ["git", "pip"])
def test_a_plan_is_applied_in_the_hermes_dashboard(page, tmp_path, query, install):
    with Hermes(tmp_path, install) as hermes, Workspace(hermes.workspace) as workspace:
        if install == "pip":
            hermes.execute(hermes.python, "-m", "rehearsal.web.install", hermes.home)
        source = workspace.sample()
        plan = workspace.propose(
            source.name, {"merges": [{"keep": 7, "remove": [8, 9], "take": {"email": 8}}]}
        )
        with dashboard(hermes) as origin:
            assert httpx.get(f"{origin}/api/plugins/{PLUGIN}/overview", trust_env=False).status_code == 401
            page.route(lambda url: not url.startswith(origin), lambda route: route.abort())
            page.goto(f"{origin}/rehearsal#/plans/unknown")
            expect(page.locator(".app").get_by_role("alert")).to_contain_text("unknown")
            page.locator(".app").get_by_role("link", name="Plans").click()
            page.get_by_role("link", name=plan.summary).click()
            expect(page.get_by_role("group", name="Values taken")).to_contain_text("email")
            card = page.get_by_role("article")
            card.get_by_label("Customer 9 is someone else").check()
            expect(card).to_contain_text("#9 will be left out")
            page.reload()
            expect(card.get_by_label("Customer 9 is someone else")).to_be_checked()
            at_rest(page)
            card.scroll_into_view_if_needed()
            page.keyboard.type("ys")
            give_name(page)
            give_reason(page)
            apply_plan(page)
            expect(heading(page, "Applied")).to_be_visible()
            expect(page.locator(".app")).to_be_in_viewport(ratio=1)
        assert workspace.plan(workspace.plan(plan.id).successor).receipt.by == "Reviewer"
        assert query(source.location, "SELECT id FROM customers WHERE id IN (7, 8, 9)") == [(7,), (9,)]


def test_the_desktop_page_does_the_job_through_ctx_rest_alone(page, api, workspace, query):
    def backend(method, path, body):
        response = api.request(method, path, json=body)
        return {"status": response.status_code, "text": response.text}

    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.expose_function("backend", backend)
    page.set_content(Path(__file__).with_name("desktop_double.html").read_text())
    module = (ROOT / "desktop" / "plugin.js").read_text(encoding="utf-8")
    plugin = page.evaluate("(source) => loadPlugin(source)", module)
    assert (plugin["id"], plugin["sidebar"]["label"]) == (PLUGIN, "Rehearsal")

    page.evaluate("(path) => openPage(path)", plugin["sidebar"]["path"])
    expect(page.locator(".app")).to_have_attribute("data-theme", "dark")
    press(page, "Open the sample shop")
    expect(heading(page, "Walkthrough")).to_be_visible()
    page.get_by_role("link", name="Duplicates").click()
    page.get_by_role("button", name="Freya").click()
    page.get_by_label("Keep customer 7").check()
    press(page, "Rehearse this merge")
    apply_plan(page, first_decision=True)
    expect(heading(page, "Applied")).to_be_visible()
    assert query(workspace.sources()[0].location, REMOVED) == []

    assert page.url == "about:blank"
    assert all(url.startswith("blob:") for url in requested)
    page.evaluate("closePage()")
    expect(page.locator(".app")).to_have_count(0)
