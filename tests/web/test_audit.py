"""The audit trail as the app filters and downloads it."""

import csv
import io
from contextlib import closing

from support import shops
from support.browser import Api, served


def fill_the_trail(workspace, location):
    workspace.connect("shop", location, by="Zoë")
    plan = workspace.propose("shop", shops.merges((1, 2)), by="zoë")
    workspace.apply(plan.id, digest=plan.digest, by="Bo", reason="=Same café")
    undo = workspace.undo(plan.id, by="Bo")
    workspace.apply(undo.id, digest=undo.digest, by="Bo")
    workspace.configure("shop", mapping={"fields": {"phone": "keep"}}, by="Zoë")
    return plan


def titles(api, **filters):
    return [event["title"] for event in api.read("/audit", **filters)["items"]]


def test_events_are_filtered_and_downloaded_by_person_database_kind_and_text(api, workspace, lite):
    plan = fill_the_trail(workspace, lite.location)
    other = workspace.sample().name
    assert titles(api, person="ZOË") == ["Mapping changed", "Merge proposed", "Database connected"]
    assert titles(api, person="Zoë", offset=1, limit=1) == ["Merge proposed"]
    assert titles(api, source=other) == ["Database connected"]
    assert titles(api, kind="merge") == titles(api, text=f"applied {plan.id[:6]} #2") == ["Merge applied"]
    assert sorted(titles(api, kind="undo")) == ["Merge undone", "Undo applied"]
    assert titles(api, text="fields.phone") == ["Mapping changed"]
    assert titles(api, until="2001-01-01T00:00:00Z") == []
    assert api.read("/audit/filters")["sources"] == [other, "shop"]

    rows = list(csv.DictReader(io.StringIO(api.read("/export/events", text="cafe", kind="approval")["text"])))
    assert [(row["by"], row["reason"]) for row in rows] == [("Bo", "'=Same café")]
    assert plan.id not in api.read("/export/approvals", format="csv", source=other)["text"]


def test_the_filters_and_a_typed_mapping_work_on_a_shared_ledger(team, lite):
    fill_the_trail(team["alice"], lite.location)
    with served(team.home("bob"), team.url("bob")) as server, closing(Api(server)) as api:
        for text in ('[fields]\nphone = "take"\n', '# Why\n[fields]\nphone = "fill"\n'):
            api.write("/source/configure", {"mapping": text}, source="shop")
        assert api.read("/source/mapping", source="shop")["text"] == text
        assert api.read("/audit/filters") == {"people": ["alice", "bob"], "sources": ["shop"]}
        [event] = api.read("/audit", person="bob", limit=1)["items"]
        assert event["changes"] == [["fields.phone", "take", "fill"]]
