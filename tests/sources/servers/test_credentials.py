import json
import os
import socket
import subprocess
import sys
import traceback

import pytest
import sqlalchemy as sa

from rehearsal import RehearsalError
from rehearsal.cli import main
from support.shops import apply, merges

WORD = "hunter2zz"


def bare(url):
    return sa.make_url(url)._replace(password=None).render_as_string()


def refusal(workspace, location, **options):
    with pytest.raises(RehearsalError) as refused:
        workspace.connect("shop", location, **options)
    assert WORD not in "".join(traceback.format_exception(refused.value))
    assert not holding(workspace.home)
    return refused.value


def holding(folder):
    return [path for path in folder.rglob("*") if path.is_file() and WORD.encode() in path.read_bytes()]


def test_a_password_in_the_url_works_and_is_kept_nowhere(workspace, shop, user):
    source = workspace.connect("shop", user(shop, password=f"{WORD}@/:% é"))
    plan = workspace.propose("shop", merges((1, 2)))
    told = [
        source,
        plan,
        apply(workspace, plan),
        workspace.inspect("shop"),
        workspace.export(plan.id, "report"),
    ]
    assert WORD not in repr([told, workspace.audit(), workspace.sources()])
    assert not holding(workspace.home)


@pytest.mark.one_server_is_enough
def test_the_command_line_logs_no_password_and_asks_for_it_next_time(shop, user, tmp_path):
    def run(*words, **variables):
        command = [
            sys.executable,
            "-m",
            "rehearsal",
            "--home",
            tmp_path / "w",
            "--log",
            tmp_path / "log",
            *words,
        ]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
        assert WORD not in done.stdout + done.stderr
        return done

    assert run("add", user(shop, password=WORD), "--name", "shop").returncode == 0
    refused = run("inspect", "shop")
    assert refused.returncode == 1
    assert "--password-env" in refused.stdout + refused.stderr
    found = run("inspect", "shop", "--json", PGPASSWORD=WORD, MYSQL_PWD=WORD)
    assert json.loads(found.stdout)["totals"]["orders"] == 6
    assert (tmp_path / "log").read_text()
    assert not holding(tmp_path)


def test_a_password_comes_from_a_named_variable(workspace, shop, user, monkeypatch):
    url = bare(user(shop, password=WORD))
    assert "SHOP_PASSWORD" in refusal(workspace, url, password_env="SHOP_PASSWORD").message
    monkeypatch.setenv("SHOP_PASSWORD", WORD)
    workspace.connect("shop", url, password_env="SHOP_PASSWORD")
    apply(workspace, workspace.propose("shop", merges((1, 2))))
    assert not holding(workspace.home)


def test_a_password_comes_from_the_drivers_file(workspace, shop, user, tmp_path):
    (tmp_path / ".my.cnf").write_text(f'[client]\npassword = "{WORD}"\n')
    (tmp_path / ".pgpass").write_text(f"*:*:*:*:{WORD}\n")
    (tmp_path / ".pgpass").chmod(0o600)
    assert workspace.connect("shop", bare(user(shop, password=WORD))).dialect == shop.dialect


def test_a_wrong_password_is_not_repeated_and_replaces_no_right_one(workspace, shop, user):
    workspace.connect("shop", url := user(shop, password="right"))
    assert refusal(workspace, url.replace(":right@", f":{WORD}@")).code == "password_missing"
    assert workspace.inspect("shop").totals.customers == 7


def test_a_database_that_does_not_exist_is_named(workspace, empty):
    error = refusal(workspace, f"{empty.location}_gone")
    assert (error.code, "_gone" in error.message) == ("source_missing", True)


@pytest.fixture
def closed_port():
    """One that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize("dialect", ["postgresql", "mysql"])
@pytest.mark.parametrize(
    ("location", "code"),
    [
        ("{dialect}://me:{word}@{host}/shop", "source_unavailable"),
        (" {dialect}://me@{host}/shop?password={word}\n", "source_unavailable"),
        ("{dialect}://me:a@{word}@{host}/shop", "invalid_source"),
        ("{dialect}://me:a@{word}/b@{host}/shop", "invalid_source"),
        ("{dialect}://me:{word}@{host}", "invalid_source"),
        ("{dialect}://me:{word}/shop", "invalid_source"),
        ("{dialect}:/me:{word}@{host}/shop", "invalid_source"),
        ("{dialect}//me:{word}@{host}/shop", "invalid_source"),
        ("{dialect}://me@{host}/shop?sslpassword={word}", "invalid_source"),
        ("jdbc:{dialect}://{host}/shop?password={word}", "invalid_source"),
        ("me:{word}@{host}/shop", "invalid_source"),
        ("dbname=shop password={word}", "invalid_source"),
        ("{dialect}://me@{host}/shop&password={word}", "invalid_source"),
        ("{dialect}://me@{host}/shop;PWD={word}", "invalid_source"),
        ("{dialect}://me@{host}/shop%3Fpassword%3D{word}", "invalid_source"),
        ("{dialect}://me;password={word}@{host}/shop", "invalid_source"),
        ("{dialect}://me@{host}/shop?sslmode=disable;pw={word}", "invalid_source"),
        ("{dialect}://me@{host}/shop?charset=utf8?pw={word}", "invalid_source"),
        ("{dialect}://me@{host}/shop?options=password={word}", "invalid_source"),
        ("{dialect}://me:a@{host}/{word}?b@{host}/shop", "invalid_source"),
        ("{dialect}://me@{host}/shop&pasword={word}", "source_unavailable"),
        ("{dialect}://me@{host}/shop:{word}", "source_unavailable"),
        ("{dialect}://me;{word}@{host}/shop", "source_unavailable"),
        ("{dialect}://me%3A{word}@{host}/shop", "source_unavailable"),
        ("sqlite:///shop.db&password={word}", "invalid_source"),
        ("PGPASSWORD={word} psql shop", "invalid_source"),
        ("mysql -u me -p{word} shop", "invalid_source"),
        ("me/{word}@{host}/shop", "invalid_source"),
        ("oracle://me:{word}@{host}/shop", "invalid_source"),
    ],
)
def test_no_error_repeats_a_password(workspace, closed_port, dialect, location, code):
    location = location.format(dialect=dialect, word=WORD, host=f"127.0.0.1:{closed_port}")
    assert refusal(workspace, location).code == code


def test_a_server_that_repeats_a_mistyped_name_is_not_quoted(workspace, empty):
    assert refusal(workspace, f"{empty.location}&pw={WORD}").code == "source_missing"
    assert refusal(workspace, empty.location.replace("@", f";{WORD}@")).code == "password_missing"


@pytest.mark.parametrize(
    "words",
    [
        ["add", "{url}&password={word}"],
        ["add", "{url}", "password={word}"],
        ["add", "{url}?password=a", "{word}"],
        ["add", "shop", "{url}?password={word}"],
        ["inspect", "{url}?password={word}"],
        ["{url}?password={word}"],
    ],
)
def test_the_command_line_repeats_no_misplaced_password(tmp_path, capsys, closed_port, words):
    url = f"postgresql://me@127.0.0.1:{closed_port}/shop"
    places = ["--home", str(tmp_path / "home")]
    with pytest.raises(SystemExit) as ended:
        main([*places, *(word.format(url=url, word=WORD) for word in words)])
    assert ended.value.code in (1, 2)
    assert WORD not in "".join(capsys.readouterr())
    assert not holding(tmp_path)


@pytest.mark.parametrize(("dialect", "driver"), [("postgresql", "psycopg"), ("mysql", "pymysql")])
def test_a_missing_driver_gets_the_command_that_adds_it_to_this_python(
    workspace, closed_port, monkeypatch, dialect, driver
):
    monkeypatch.setitem(sys.modules, driver, None)
    error = refusal(workspace, f"{dialect}://me:{WORD}@127.0.0.1:{closed_port}/shop")
    assert error.code == "driver_missing"
    assert sys.executable in error.message and f'"{driver}' in error.message


def test_other_spellings_of_a_url_are_the_same_database(workspace, shop):
    workspace.connect("shop", shop.location)
    plan = workspace.propose("shop", merges((1, 2)))
    scheme = {"postgresql": "postgres+psycopg2", "mysql": "mariadb+mysqldb"}[shop.dialect]
    workspace.configure(
        "shop", source=shop.location.replace(shop.dialect, scheme).replace("127.0.0.1", "localhost")
    )
    assert workspace.plan(plan.id).status == "ready"
