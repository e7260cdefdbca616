import httpx
import pytest

from rehearsal.web.guard import CSRF_HEADER
from rehearsal.web.wire import MAX_BODY_BYTES


@pytest.fixture
def visitor(server):
    with httpx.Client(base_url=server.origin, trust_env=False) as client:
        yield client


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def test_a_visitor_without_the_token_is_told_where_to_find_it(server, visitor):
    page = visitor.get("/")
    assert page.status_code == 401
    assert "rehearsal serve" in page.text
    assert not any(secret in page.text for secret in (server.tokens.launch, server.tokens.csrf))


@pytest.mark.parametrize("token", ["", "wrong", "naïve"])
def test_a_wrong_token_signs_nobody_in(visitor, token):
    page = visitor.get("/", params={"token": token})
    assert page.status_code == 401
    assert 'role="alert">' in page.text
    assert not visitor.cookies


def test_the_link_trades_its_token_for_a_cookie_that_scripts_cannot_read(server, visitor):
    welcome = visitor.get(server.link)
    assert (welcome.status_code, welcome.headers["location"]) == (303, "/")
    assert "HttpOnly" in welcome.headers["set-cookie"]
    assert server.tokens.launch not in welcome.headers["set-cookie"]
    assert server.tokens.csrf in visitor.get("/").text


def test_the_whole_link_can_be_pasted_as_the_token(server, visitor):
    assert visitor.get("/", params={"token": f" {server.link} "}).status_code == 303


def test_the_token_given_to_a_browser_command_works_once(server, visitor):
    ticket = {"token": server.tokens.ticket()}
    assert visitor.get("/", params=ticket).status_code == 303
    visitor.cookies.clear()
    assert visitor.get("/", params=ticket).status_code == 401


def test_the_api_needs_both_the_cookie_and_the_csrf_token(server, visitor, workspace):
    csrf = {CSRF_HEADER: server.tokens.csrf}
    assert refusal(visitor.post("/api/sample", headers=csrf)) == (401, "token_required")
    visitor.get(server.link)
    assert refusal(visitor.post("/api/sample")) == (403, "bad_csrf_token")
    assert refusal(visitor.get("/api/overview", headers={CSRF_HEADER: "old"})) == (403, "bad_csrf_token")
    assert workspace.sources() == []


@pytest.mark.parametrize("host", ["shop.example", "127.0.0.1.shop.example", "localhost@shop.example", ""])
def test_a_request_under_another_host_name_is_refused(api, host):
    assert refusal(api.get("/overview", headers={"Host": host})) == (403, "bad_host")


def test_a_tunnel_from_another_local_port_is_let_in(api):
    headers = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert api.get("/overview", headers=headers).is_success


@pytest.mark.parametrize("origin", ["https://shop.example", "null", "http://127.0.0.1:1"])
def test_a_request_from_another_origin_is_refused(api, workspace, origin):
    assert refusal(api.post("/sample", headers={"Origin": origin})) == (403, "bad_origin")
    assert workspace.sources() == []


def test_a_body_over_the_cap_or_of_no_declared_length_is_refused(api):
    assert refusal(api.post("/sources", content=b" " * (MAX_BODY_BYTES + 1))) == (413, "too_large")
    assert refusal(api.post("/sources", content=iter([b"{}"]))) == (411, "length_required")


def test_every_answer_carries_a_strict_content_policy(visitor, api):
    for response in (visitor.get("/"), visitor.get("/static/app.js"), api.get("/overview"), api.get("/none")):
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert response.headers["cache-control"] == "no-store"


def test_the_open_folder_of_assets_gives_nothing_outside_it(visitor):
    for path in ("/static/%2e%2e/guard.py", "/static/%2e%2e/api/overview"):
        assert visitor.get(path).status_code == 404
