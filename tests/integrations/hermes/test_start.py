import json
import re
import subprocess
import sys
import tomllib

import pytest

import rehearsal
from rehearsal.agent import arguments
from rehearsal.integrations.hermes.host import offered_tools, wire_names
from support.hermes import ROOT

# As `hermes plugins validate` does it: by file, with no Hermes to import, and a context that returns None.
PROBE = """
import importlib.util, json, sys

seen = {}
class Context:
    def __getattr__(self, method):
        names = seen.setdefault(method, [])
        return lambda name, *rest, **more: names.append(str(name))

before = set(sys.modules)
spec = importlib.util.spec_from_file_location("probe", sys.argv[1] + "/__init__.py")
module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
module.register(Context())
seen["imported"] = sorted({name.partition(".")[0] for name in set(sys.modules) - before})
print(json.dumps(seen))
"""


@pytest.fixture
def probed(tmp_path):
    env = {"HOME": str(tmp_path), "HERMES_HOME": str(tmp_path)}
    command = [sys.executable, "-I", "-B", "-c", PROBE, ROOT]
    return json.loads(subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, check=True).stdout)


def declared(key):
    block = re.search(rf"^{key}:\n((?:  - .*\n)+)", (ROOT / "plugin.yaml").read_text(), re.MULTILINE)
    return block[1].replace("-", "").split()


def test_starting_registers_exactly_what_the_manifest_declares(probed):
    assert probed["register_tool"] == declared("provides_tools")
    assert probed["register_hook"] == declared("provides_hooks")
    assert probed["register_middleware"] == declared("provides_middleware")
    assert probed["register_command"] == ["rehearsal", "kata"]


def test_starting_imports_no_library_and_makes_no_file(probed, tmp_path):
    assert set(probed["imported"]) - sys.stdlib_module_names == {"rehearsal"}
    assert list(tmp_path.iterdir()) == []


def test_a_conversation_that_uses_nothing_of_ours_makes_no_file(host, tmp_path):
    host.register_tool("clock", "time", {"name": "clock"}, lambda arguments, **_: "12")
    assert host.turn("one", [("clock", {})]) == ([], [12])
    assert list(tmp_path.iterdir()) == []


def test_the_manifest_names_the_package_and_its_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    manifest = (ROOT / "plugin.yaml").read_text()
    assert f"name: {project['name']}\nversion: {rehearsal.__version__}\n" in manifest
    assert list(project["entry-points"]["hermes_agent.plugins"]) == [project["name"]]


def test_the_registered_schemas_are_those_of_the_models(host):
    expected = {schema["name"]: schema for schema in arguments.schemas()}
    expected["rehearsal_inspect"]["description"] += (
        " The skill hermes-rehearsal:merge-customers has the workflow."
    )
    assert {name: tool.schema for name, tool in host.tools.items()} == expected


def test_no_tool_takes_a_location_or_an_approval(host):
    names = {name for tool in host.tools.values() for name in tool.schema["parameters"]["properties"]}
    assert not [name for name in names if re.search("path|url|file|source|approv|digest|by$", name)]


def test_the_skill_names_every_tool_for_merging(host):
    skill = host.skills["merge-customers"].read_text()
    assert set(re.findall(r"rehearsal_\w+", skill)) == host.tools.keys() - {"kata_run"}


@pytest.mark.parametrize(
    "request_",
    [
        {"tools": [{"type": "function", "function": {"name": "read_file"}}]},
        {"tools": [{"type": "function", "name": "read_file"}, {"type": "web_search"}]},
        {"tools": [{"name": "mcp__read_file", "input_schema": {}}]},
        {"toolConfig": {"tools": [{"toolSpec": {"name": "read_file"}}]}},
    ],
    ids=["chat", "responses", "anthropic subscription", "bedrock"],
)
def test_a_conversations_tools_are_read_from_any_providers_request(request_):
    offered = offered_tools(request_)
    assert wire_names("read_file") & offered
    assert not wire_names("terminal") & offered
