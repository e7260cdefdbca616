"""Connecting and correcting a mapping, without losing what anyone has said."""

import pytest
from playwright.sync_api import expect

from rehearsal.files.comments import carried_over
from support.browser import heading, press, serious_findings

TYPED = """# Agreed with accounts
[customers]
table = "customers"
secret = ["note"]  # has "door" codes

[fields]
# Never lose any
points = "sum"

[[references]]
table = "visits"
column = "who"  # no foreign key
"""


@pytest.fixture
def shop(lite):
    return lite.run(
        """
        ALTER TABLE customers ADD note TEXT; ALTER TABLE customers ADD points INTEGER;
        ALTER TABLE customers ADD map_pin TEXT;
        CREATE TABLE visits (id INTEGER PRIMARY KEY, who INTEGER);
        CREATE TABLE bills (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total INTEGER)
        """
    )


@pytest.fixture
def connected(api, shop):
    api.write("/sources", {"name": "shop", "location": shop.location, "mapping": TYPED})


def test_comments_stay_at_their_entries_and_outlive_one_that_goes():
    old = '# top\n[a]\nx = "#1" # one\n# about y\ny = [\n  1, # two\n]\n[[r]]\nt = 1\n[[r]]\nt = 2 # second\n# end\n'
    new = '[a]\nz = 0\nx = "#2"\n\n[[r]]\nt = 1\n\n[[r]]\nt = 2\n'
    assert carried_over(old, new) == (
        '# top\n[a]\nz = 0\nx = "#2"  # one\n\n[[r]]\nt = 1\n\n[[r]]\nt = 2  # second\n# about y\n# two\n# end\n'
    )


def test_a_mapping_comes_back_as_typed_and_an_older_version_cannot_replace_it(api, workspace, connected):
    began = api.read("/source/mapping", source="shop")
    assert began["text"] == TYPED
    newer = {"mapping": TYPED.replace('"sum"', '"max"'), "version": began["version"]}
    api.write("/source/configure", newer, source="shop")
    refused = api.finished("POST", "/source/configure", newer | {"mapping": TYPED}, source="shop")
    assert refused.json()["error"]["code"] == "mapping_changed"
    assert workspace.sources()[0].mapping["fields"]["points"] == "max"


def test_a_mapping_that_names_an_erased_customer_loses_its_comments(api, workspace, connected):
    name = workspace.customers("shop", keys=[1]).items[0].label
    api.write("/source/configure", {"mapping": f"# As for {name}\n{TYPED}"}, source="shop")
    workspace.erase("shop", 1, by="Jo")
    assert "#" not in api.read("/source/mapping", source="shop")["text"]


def test_a_total_must_hold_numbers_if_only_as_text(api, shop, connected):
    shop.run(
        "ALTER TABLE orders ADD state TEXT DEFAULT 'paid'; ALTER TABLE orders ADD net TEXT DEFAULT '9.50'"
    )
    refused = api.finished(
        "POST", "/source/configure", {"mapping": '[orders]\ntotal = "state"'}, source="shop"
    )
    assert "orders.state does not hold numbers" in refused.json()["error"]["message"]
    saved = api.write(
        "/source/configure", {"mapping": '```toml\n[orders]\ntotal = "net"\n```'}, source="shop"
    )
    assert saved["mapping"]["orders"]["total"] == "net"


def test_a_typo_is_named_and_the_typed_mapping_stays_through_a_reload(page, server, shop):
    typed = '[orders]\ntable = "orders"\ncustomer = "custmer_id"\n'
    page.set_viewport_size({"width": 1280, "height": 600})
    page.goto(f"{server.link}#/connect")
    page.get_by_label("File or address").fill(f'"{shop.location}"')
    expect(page.get_by_label("Name", exact=True)).to_have_value("shop")
    page.get_by_text("Mapping and other options").click()
    page.get_by_label("Mapping", exact=True).fill(typed)
    press(page, "Connect and detect")
    expect(page.get_by_role("alert")).to_contain_text(
        "'custmer_id', which orders does not have. Did you mean"
    )
    expect(page.get_by_role("alert")).to_be_in_viewport()
    page.reload()
    expect(page.get_by_label("Mapping", exact=True)).to_have_value(typed)


def test_the_form_changes_only_what_was_touched_whoever_saved_meanwhile(
    page, server, api, workspace, connected
):
    page.goto(f"{server.link}#/database")
    press(page, "Correct it")
    page.get_by_label("Orders are in").select_option("bills")
    page.keyboard.press("Escape")
    press(page, "Correct it")
    expect(page.get_by_text("1 change is not saved yet")).to_be_visible()
    api.write("/source/configure", {"mapping": TYPED.replace('"sum"', '"max"')}, source="shop")
    page.get_by_label("Changed by").fill("Jo")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_have_count(0)

    inspection = workspace.inspect("shop")
    mapping, bases = inspection.source.mapping, {fact.subject: fact.basis for fact in inspection.facts}
    assert (mapping["orders"]["table"], mapping["orders"]["total"]) == ("bills", "total")
    assert (mapping["fields"]["points"], sorted(mapping["customers"]["secret"])) == (
        "max",
        ["map_pin", "note"],
    )
    assert ("visits.who" in str(inspection.references), bases["customers.email"]) == (True, "guessed")
    text = api.read("/source/mapping", source="shop")["text"]
    assert all(
        line in text for line in ("# Agreed with accounts\n[c", "# Never lose any\npoints", '"who"  # no')
    )

    page.get_by_role("link", name="Audit trail").click()
    page.get_by_label("Person").select_option("Jo")
    expect(page.locator(".entry")).to_have_count(1)
    page.get_by_text("Mapping changed").click()
    expect(page.locator("ins").first).to_have_text("bills")
    assert serious_findings(page) == []
    with page.expect_download() as download:
        press(page, "Download these events")
    assert download.value.path().read_text().count("orders.table: orders -> bills") == 1


def test_a_profile_is_read_from_a_file_and_switched_off(page, server, workspace, connected, tmp_path):
    path = tmp_path / "ours.toml"
    path.write_text('[profile]\ntitle = "Our shop"\nsigns = ["bills"]\n[fields]\nphone = "keep"\n')
    page.goto(f"{server.link}#/database")
    press(page, "Change")
    page.get_by_label("Platform").select_option(label="A profile of my own, in a file…")
    page.get_by_label("The profile's file").fill(str(path))
    press(page, "Save")
    expect(page.get_by_text("Read from a file")).to_be_visible()
    assert workspace.sources()[0].mapping["fields"]["phone"] == "keep"
    press(page, "Change")
    page.get_by_label("Platform").select_option("none")
    workspace.configure("shop", scope="touched")
    press(page, "Save")
    expect(page.get_by_text("No profile is used")).to_be_visible()
    assert workspace.sources()[0].scope == "touched"


def test_typed_text_survives_escape_and_is_shown_a_newer_mapping_before_it_replaces_that(
    page, server, api, workspace, connected
):
    mine = TYPED.replace('"sum"', '"min"')
    page.goto(f"{server.link}#/database")
    press(page, "Edit as text")
    page.get_by_label("Mapping", exact=True).fill(mine)
    page.keyboard.press("Escape")
    api.write("/source/configure", {"mapping": TYPED.replace('"sum"', '"max"')}, source="shop")
    page.reload()
    press(page, "Edit as text")
    expect(page.get_by_label("Mapping", exact=True)).to_have_value(mine)
    press(page, "Save")
    expect(page.get_by_text("The mapping as it is now").locator("..")).to_contain_text('points = "max"')
    assert (serious_findings(page), workspace.sources()[0].mapping["fields"]["points"]) == ([], "max")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(heading(page, "Detected mapping")).to_be_visible()
    assert api.read("/source/mapping", source="shop")["text"] == mine
