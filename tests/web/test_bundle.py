import json
import re
import runpy
from pathlib import Path

import pytest

import rehearsal
from rehearsal import RehearsalError
from rehearsal.web.install import install

ROOT = Path(__file__).parents[2]
bundles = runpy.run_path(str(ROOT / "scripts" / "bundle.py"))["bundles"]


def test_the_generated_files_are_current():
    outdated = [name for name, text in bundles().items() if (ROOT / name).read_text(encoding="utf-8") != text]
    assert not outdated, "Run `python scripts/bundle.py`"


def test_the_dashboard_manifest_has_the_version_of_the_package():
    assert json.loads((ROOT / "dashboard" / "manifest.json").read_bytes())["version"] == rehearsal.__version__


def test_the_desktop_module_imports_only_what_desktop_provides_and_has_no_transport_of_its_own():
    module = bundles()["desktop/plugin.js"]
    assert set(re.findall(r'\bfrom "([\w@./-]+)";', module)) == {"@hermes/plugin-sdk", "react"}
    assert not re.search(r"\b(fetch|import|eval)\(|XMLHttpRequest|WebSocket|EventSource", module)


def test_the_ui_has_no_way_to_turn_text_into_markup():
    for text in bundles().values():
        assert not re.search(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|DOMParser|srcdoc", text)


def test_installing_the_pages_needs_a_profile_and_leaves_a_plugin_folder_alone(tmp_path):
    with pytest.raises(RehearsalError, match="Hermes profile"):
        install(tmp_path)
    assert not any(tmp_path.iterdir())
    (tmp_path / "config.yaml").touch()
    folder = install(tmp_path)
    assert (folder / "desktop" / "plugin.js").read_bytes() == (ROOT / "desktop" / "plugin.js").read_bytes()
    (folder / "plugin.yaml").touch()
    with pytest.raises(RehearsalError, match="whole plugin"):
        install(tmp_path)
