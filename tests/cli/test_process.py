import json
import os
import subprocess
import sys

import pytest

from rehearsal.cli import context, main
from support.cli import COMMAND


def test_help_imports_nothing_heavy_and_makes_no_workspace(cli):
    done = cli.process("--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"sqlalchemy", "pydantic", "rich", "fastapi", "structlog"}
    assert not cli.home.exists()


@pytest.mark.parametrize("before", [True, False])
def test_shared_options_go_before_or_after_the_command(cli, shop, tmp_path, before):
    shared = ["--home", tmp_path / "other home", "--log", tmp_path / "log.jsonl"]
    done = cli.run(*([*shared, "add", shop] if before else ["add", shop, *shared]))
    assert f"rehearsal --home '{tmp_path}/other home' inspect shop" in done.stdout
    assert json.loads((tmp_path / "log.jsonl").read_text().splitlines()[-1])["face"] == "cli"
    assert not cli.home.exists()


def test_the_log_can_be_named_in_the_environment(cli, shop, tmp_path):
    cli.run("add", shop, REHEARSAL_LOG=str(tmp_path / "log.jsonl"))
    assert json.loads((tmp_path / "log.jsonl").read_text())["source"] == "shop"


def test_hermes_picks_the_plugins_workspace_in_the_active_profile(cli, tmp_path):
    root = tmp_path / "hermes"
    (root / "profiles/work").mkdir(parents=True)
    (root / "active_profile").write_text("work\n")
    cli.run("list", "--hermes", HERMES_HOME=str(root))
    assert list(root.rglob("ledger.sqlite")) == [
        root / "profiles/work/plugin-data/hermes-rehearsal/ledger.sqlite"
    ]
    cli.run("--hermes-profile", "default", "list", HERMES_HOME=str(root))
    assert (root / "plugin-data/hermes-rehearsal/ledger.sqlite").exists()
    refused = cli.json("list", "--hermes-profile", "../..", status=1, HERMES_HOME=str(root))
    assert refused["error"]["code"] == "hermes_not_found"


@pytest.mark.parametrize(
    "arguments",
    [
        "nonsense",
        "apply abc --yes",
        "propose shop",
        "propose shop file --found",
        "resolve abc --choice keep",
        "resolve abc 3:4 --set-aside",
        "review abc --limit 0",
        "audit --since yesterday",
        "audit --verify --plan abc",
        "export diff abc --csv",
        "recover --settle abc",
        "list --home a --hermes",
    ],
)
def test_wrong_usage_exits_with_2_and_is_json_too(cli, arguments):
    assert cli.json(*arguments.split(), status=2)["error"]["code"] == "usage"


def test_a_refusal_goes_to_standard_error_with_its_text_made_safe(cli):
    done = cli.run("propose", "shop", "no\x1b[2Jfile", status=1)
    assert done.stdout == ""
    assert done.stderr.startswith(r"Error: Cannot read no\x1b[2Jfile")


def test_an_argument_that_is_not_utf8_is_refused(cli, workspace):
    done = cli.process("review", os.fsdecode(b"\xff"), "--json", status=1)
    assert json.loads(done.stdout)["error"]["code"] != "internal_error"


@pytest.mark.parametrize("arguments", [["list"], ["audit"]])
def test_a_closed_pipe_ends_the_command_quietly(cli, workspace, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE, env=cli.environment()
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_an_unforeseen_error_shows_its_type_and_not_its_text(monkeypatch, capsys):
    def broken():
        raise KeyError("a password")

    monkeypatch.delenv("REHEARSAL_TRACEBACK", raising=False)
    monkeypatch.setattr(context, "home", broken)
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(SystemExit, match="1"):
        main(["list"])
    error = capsys.readouterr().err
    assert "KeyError" in error
    assert "a password" not in error
