"""The docs' examples run. The quickstart's commands and the command reference are in tests/cli."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from rehearsal import Workspace
from rehearsal.kata import Kata
from rehearsal.proposal import parse
from rehearsal.shop.mapping import ShopMapping
from support.shops import Shop, apply

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted((ROOT / "docs").glob("*.md")),
    *sorted((ROOT / "rehearsal").rglob("README.md")),
]


def text(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text(page), re.DOTALL)


@pytest.mark.parametrize("page", ["python.md", "rule-packs.md", "profiles.md"])
def test_a_pages_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page == "profiles.md":
        Path("kiosk.toml").write_text(*blocks(page, "toml"))
    source = "\n".join(blocks(page, "python"))
    assert "assert " in source
    exec(compile(source, page, "exec"), {})


def test_the_example_proposal_is_valid():
    assert parse(json.loads(*blocks("conflicts.md", "json"))).merges[0].remove == (2, 7)


def test_the_guest_orders_examples_are_valid_and_the_mapping_is_written_as_it_is_read():
    assert parse(json.loads(*blocks("guest-orders.md", "json"))).claims[0].orders == (105, 106)
    mapping = ShopMapping.parse(tomllib.loads(*blocks("guest-orders.md", "toml")))
    assert ShopMapping.parse(tomllib.loads(mapping.toml())) == mapping


def test_the_example_mapping_does_what_it_says(tmp_path):
    shop = Shop("sqlite", tmp_path / "shop.sqlite").run(
        """
        CREATE TABLE Client (Id INTEGER PRIMARY KEY, Given, Family, Mail, City, Zip, Hint, Credit, Newsletter, Store);
        CREATE TABLE Sale (ClientId REFERENCES Client, Gross, Ccy);
        CREATE TABLE Note (OwnerType, OwnerId);
        CREATE TABLE Place (ClientId REFERENCES Client, Street, Favourite);
        INSERT INTO Client VALUES (1, 'Jo', 'Ek', 'jo@example.com', 'Lund', '222', NULL, 5, 1, 1),
                                  (2, 'Jo', 'Ek', 'jo@example.com', 'Lund', '222', NULL, 7, 0, 1);
        INSERT INTO Note VALUES ('client', 2), ('sale', 2);
        INSERT INTO Place VALUES (1, 'Old Road', 1), (2, 'New Road', 1);
        """
    )
    with Workspace(tmp_path / "home") as workspace:
        workspace.connect("shop", shop.location, mapping=tomllib.loads(blocks("mapping.md", "toml")[0]))
        apply(workspace, workspace.propose("shop", {"merges": [{"keep": 1, "remove": [2]}]}))
    assert shop.rows("SELECT Credit, Newsletter FROM Client") == [(12, 0)]
    assert shop.rows("SELECT * FROM Note") == [("client", 1), ("sale", 2)]
    assert shop.rows("SELECT ClientId, Favourite FROM Place") == [(1, 0), (1, 1)]


def test_every_public_method_is_listed():
    assert [name for name in vars(Workspace) if name[0] != "_" and f"`{name}`" not in text("python.md")] == []
    assert [name for name in vars(Kata) if name[0] != "_" and f"`{name}`" not in text("kata.md")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                path,
                anchor,
            )
