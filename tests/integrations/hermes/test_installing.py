"""What a newer Hermes's installer does with the repository, as far as that can be repeated here."""

import json
import shutil
import subprocess
import tomllib

from packaging.requirements import Requirement

from support.hermes import ROOT, prepared_environment, snapshot

# `plugins install` runs this scanner, which 0.19.0 has for skills, over a plugin's whole repository.
SCAN = """
import json, pathlib
from tools.skills_guard import scan_file

for name in map(str, pathlib.Path().rglob("*.*")):
    for found in scan_file(pathlib.Path(name), name):
        if found.severity in ("high", "critical"):
            print(json.dumps([name, found.pattern_id, found.match]))
"""
# It passes these in code, and lowers whatever it finds in tests.
PASSED_IN_CODE = ("python_os_environ", "python_getenv_secret", "context_exfil", "send_to_url")
# It also passes a command's name as one alternative of a regular expression.
ALTERNATIVES = {("rehearsal/kata/routine/commands.py", pattern) for pattern in ("dump_all_env", "sudo_usage")}


def test_hermess_security_scan_finds_nothing_that_blocks_an_install(tmp_path):
    shipped = snapshot(tmp_path / "checkout")
    shutil.rmtree(shipped / "tests")
    command = [prepared_environment() / "bin" / "python", "-I", "-B", "-c", SCAN]
    env = {"HOME": str(tmp_path), "HERMES_HOME": str(tmp_path)}
    scanned = subprocess.run(command, cwd=shipped, env=env, capture_output=True, check=True).stdout
    findings = {(name, pattern): text for name, pattern, text in map(json.loads, scanned.splitlines())}
    assert findings.keys() >= ALTERNATIVES, "The scan did not reach the package"
    blocking = {
        (name, pattern): text
        for (name, pattern), text in findings.items()
        if (name, pattern) not in ALTERNATIVES
        and not (name.endswith((".py", ".js")) and pattern in PASSED_IN_CODE)
    }
    assert blocking == {}


def test_each_profile_can_have_the_plugin_under_a_name_of_its_own_with_the_drivers():
    document = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project = document["project"]
    always = {Requirement(text).name for text in project["dependencies"]}
    optional = {
        Requirement(text).name for extra in project["optional-dependencies"].values() for text in extra
    }
    # Hermes renames only a project that it need not build, and a reference to the old name would then dangle.
    assert "build-system" not in document and project["name"] not in always | optional
    assert always >= {"psycopg", "pymysql"}
