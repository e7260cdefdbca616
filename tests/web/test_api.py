import re
import threading

import pytest

from rehearsal import Workspace
from rehearsal.runtime import progress
from rehearsal.web.api.plans import SCRIPT

SIGNED = {"by": "Reviewer", "reason": "checked"}
BIG = 2**53 + 1


def pairs_in_two_cities(count):
    return [
        (2 * pair + twin, f"Person {pair}", f"person{pair}@example.com", ("Oslo", "Lima")[twin])
        for pair in range(1, count + 1)
        for twin in (0, 1)
    ]


@pytest.fixture
def conflicted(api, make_shop):
    """A plan of 30 merges, each with a conflict over the city."""
    api.write("/sources", {"name": "shop", "location": str(make_shop(pairs_in_two_cities(30)))})
    merges = [{"keep": 2 * pair, "remove": [2 * pair + 1]} for pair in range(1, 31)]
    return api.write("/plans", {"merges": merges}, source="shop")


def test_a_plans_long_lists_come_a_page_at_a_time(api, conflicted):
    assert "conflicts" not in conflicted
    assert conflicted["counts"]["conflicts"] == 30
    pages = [api.read(f"/plans/{conflicted['id']}/conflicts", offset=at, limit=12) for at in (0, 12, 24)]
    assert [(len(page["items"]), page["total"]) for page in pages] == [(12, 30), (12, 30), (6, 30)]
    assert len({conflict["id"] for page in pages for conflict in page["items"]}) == 30
    assert api.get(f"/plans/{conflicted['id']}/merges", params={"limit": 10_000}).status_code == 422


def test_a_topic_answers_as_many_conflicts_as_it_counts(api, conflicted):
    (topic,) = conflicted["topics"]
    assert topic["offers"] == {"keep": 30, "take": 30}
    plan = api.write(
        f"/plans/{conflicted['id']}/resolve-all", {**topic["filter"], "choice": "keep", **SIGNED}
    )
    assert plan["status"] == "ready"
    assert api.read(f"/plans/{plan['id']}/decisions", limit=1)["total"] == topic["count"]


def test_merges_can_be_dropped_and_the_undecided_set_aside(api, conflicted):
    first = api.read(f"/plans/{conflicted['id']}/conflicts")["items"][0]
    plan = api.write(f"/plans/{conflicted['id']}/resolve", {"answers": {first["id"]: "take"}, **SIGNED})
    plan = api.write(f"/plans/{plan['id']}/drop", {"customers": [60], **SIGNED})
    assert plan["merges"] == 29
    plan = api.write(f"/plans/{plan['id']}/set-aside", SIGNED)
    assert (plan["status"], plan["merges"]) == ("ready", 1)


def test_applying_needs_the_exact_digest_and_a_name_and_is_audited_as_the_web(api, workspace):
    source = api.write("/sample")["name"]
    plan = api.write("/plans/scripted", source=source, step="stale")
    assert plan["proposed_by"] == SCRIPT
    path = f"/plans/{plan['id']}/apply"
    for wrong in ({"digest": "0" * 64, "by": "Reviewer"}, {"digest": plan["digest"], "by": " "}):
        assert api.finished("POST", path, wrong).status_code == 409
    assert workspace.plan(plan["id"]).status == "ready"
    assert api.write(path, {"digest": plan["digest"], "by": "Reviewer"})["digest"] == plan["digest"]
    latest = api.read("/audit", plan=plan["id"], limit=1)
    assert (latest["items"][0]["by"], latest["items"][0]["face"], latest["more"]) == ("Reviewer", "web", True)
    assert api.read("/audit/verdict")["problems"] == []
    assert "Reviewer" in api.read("/export/approvals", format="csv")["text"]


def test_the_walkthrough_and_its_simulation_are_refused_on_a_real_database(api, make_shop):
    shop = make_shop(pairs_in_two_cities(5))
    before = shop.read_bytes()
    api.write("/sources", {"name": "sample", "location": str(shop)})
    assert api.finished("POST", "/sample/order", {"customer": 2}, source="sample").status_code == 409
    assert api.finished("POST", "/plans/scripted", source="sample", step="stale").status_code == 409
    assert shop.read_bytes() == before


@pytest.mark.parametrize(
    ("key_type", "keys", "on_the_wire", "in_a_link"),
    [
        ("INTEGER", (BIG, BIG + 2), ({"$int": str(BIG)}, {"$int": str(BIG + 2)}), str(BIG)),
        ("TEXT", ("7", "a/b:c"), ("7", "a/b:c"), '"7"'),
    ],
)
def test_keys_travel_exactly(api, workspace, make_shop, key_type, keys, on_the_wire, in_a_link):
    workspace.connect("shop", make_shop([(key, "Ada", "ada@example.com", "Oslo") for key in keys], key_type))
    keep, remove = (customer["key"] for customer in api.read("/customers", source="shop")["items"])
    assert (keep, remove) == on_the_wire
    plan = api.write("/plans", {"merges": [{"keep": keep, "remove": [remove]}]}, source="shop")
    assert workspace.merges(plan["id"]).items[0].remove == keys[1:]
    assert api.read(f"/plans/{plan['id']}/changes", merge=in_a_link)["total"] == 2


def test_a_mapping_is_corrected_as_text_and_a_bad_one_changes_nothing(api, workspace, make_shop):
    workspace.connect("shop", make_shop(pairs_in_two_cities(1)))
    bad = api.finished("POST", "/source/configure", {"mapping": "[fields"}, source="shop")
    assert bad.json()["error"]["code"] == "invalid_mapping"
    api.write("/source/configure", {"mapping": '[fields]\ncity = "keep"'}, source="shop")
    assert api.read("/source", source="shop")["source"]["mapping"]["fields"] == {"city": "keep"}


@pytest.mark.parametrize("empty", ["", "# nothing", "[customers]\n[fields]"])
def test_an_empty_mapping_drops_nothing(api, workspace, make_shop, empty):
    workspace.connect("shop", make_shop(pairs_in_two_cities(1)), mapping={"fields": {"city": "keep"}})
    refused = api.finished("POST", "/source/configure", {"mapping": empty}, source="shop")
    assert refused.json()["error"]["code"] == "invalid_mapping"
    assert workspace.sources()[0].mapping["fields"] == {"city": "keep"}


def test_a_saved_answer_is_withdrawn_by_leaving_it_out_of_the_mapping(api, conflicted, workspace):
    api.write(
        f"/plans/{conflicted['id']}/resolve-all", {"kind": "value", "choice": "keep", "save": True, **SIGNED}
    )
    mapping = workspace.sources()[0].mapping
    assert mapping.pop("fields") == {"city": "keep"}
    assert api.write("/source/configure", {"mapping": mapping}, source="shop")["mapping"] == mapping


def test_refusals_point_to_the_app_and_not_to_a_command(api, workspace, make_shop, query):
    source = workspace.sample().name
    plan = api.write("/plans/scripted", source=source, step="stale")
    workspace.simulate_order(source, 8)
    shop = make_shop([(1, "Ada", "ada@example.com", "Oslo")])
    query(shop, "CREATE VIEW everyone AS SELECT * FROM customers")
    refused = [
        api.finished("GET", "/plans/unknown"),
        api.finished("GET", "/source", source="unknown"),
        api.finished("POST", f"/plans/{plan['id']}/apply", {"digest": plan["digest"], "by": "Reviewer"}),
        api.finished("POST", "/sources", {"name": "shop", "location": f"{shop}.missing"}),
        api.finished("POST", "/sources", {"name": "shop", "location": str(shop)}),
    ]
    for response in refused:
        assert not re.search("`rehearsal| --", response.json()["error"]["message"])
    step = refused[-1].json()["error"]["next_step"]
    assert (step["action"], "everyone" in step["detail"]) == ("accept_inert", True)


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"name": "shop", "location": "x", "password": "hunter2"}'])
def test_a_malformed_request_is_refused_without_being_echoed(api, body):
    response = api.post("/sources", content=body, headers={"Content-Type": "application/json"})
    assert response.json()["error"]["code"] == "invalid_request"
    assert "hunter2" not in response.text


def test_long_work_reports_its_stage_and_holds_up_no_other_request(api, monkeypatch):
    release = threading.Event()
    sample = Workspace.sample

    def slow_sample(workspace):
        progress.report("Stocking the shelves")
        release.wait(30)
        return sample(workspace)

    monkeypatch.setattr(Workspace, "sample", slow_sample)
    job = f"/jobs/{api.post('/sample').json()['job']}"
    assert api.read("/overview")["sources"] == []
    assert api.get(job).json()["stage"] == "Stocking the shelves"
    release.set()
    assert api.read(job)["sample"] is True
    assert api.get(job).status_code == 404


def test_a_fault_of_our_own_is_logged_and_not_shown(api, monkeypatch, caplog):
    monkeypatch.setattr(Workspace, "sources", lambda _: {}["ada@example.com"])
    response = api.finished("GET", "/overview")
    assert (response.status_code, response.json()["error"]["code"]) == (500, "internal_error")
    assert "ada@" not in response.text
    assert "KeyError" in caplog.text


@pytest.mark.parametrize("place", ["request", "merge", "take"])
def test_thousands_of_wrong_fields_are_refused_without_an_error_for_each(api, place):
    wrong, merge = dict.fromkeys(map(str, range(3000))), {"keep": 1, "remove": [2]}
    body = {
        "request": {"merges": [merge], **wrong},
        "merge": {"merges": [merge | wrong]},
        "take": {"merges": [merge | {"take": wrong}]},
    }[place]
    assert "over 2,000 fields" in api.finished("POST", "/plans", body, source="shop").text


def test_a_profile_is_given_as_text_and_its_steps_are_on_the_receipt(api, make_shop):
    assert {"name": "woocommerce", "title": "WooCommerce"} in api.read("/profiles")
    text = '[profile]\nafterwards = "Flush it"\n[fields]\ncity = "keep"'
    body = {"name": "shop", "location": str(make_shop(pairs_in_two_cities(1))), "profile_toml": text}
    assert api.write("/sources", body)["profile"] == "custom"
    plan = api.write("/plans", {"merges": [{"keep": 2, "remove": [3]}]}, source="shop")
    api.write(f"/plans/{plan['id']}/apply", {"digest": plan["digest"], **SIGNED})
    assert api.read(f"/plans/{plan['id']}")["receipt"]["afterwards"] == ["Flush it"]
    assert api.write("/source/configure", {"profile": "none"}, source="shop")["profile"] is None
