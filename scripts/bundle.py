"""Joins the UI's modules into the single file that each Hermes host wants.

After changing the UI, run `python scripts/bundle.py` in a checkout. It understands only what the
UI uses: named imports without cycles, `export` before a declaration, and a stylesheet as a default import.
"""

import json
import re
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[1]
_WEB = _ROOT / "rehearsal" / "web"
_ENTRIES = {"dashboard/index.js": "hosts/dashboard.js", "desktop/plugin.js": "hosts/desktop.js"}
_BANNER = "// Generated from rehearsal/web by `python scripts/bundle.py`. Do not edit.\n"

_IMPORT = re.compile(r'^import (\w+|\{[^}]*\}) from "(\.[^"]+)";\n', re.MULTILINE)
_HOST_IMPORT = re.compile(r'^import .* from "[^.].*";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function|class|const) (\w+))", re.MULTILINE)
_CSS_IMPORT = re.compile(r'^@import "([^"]+)";\n', re.MULTILINE)


def bundles() -> dict[str, str]:
    """Return each generated file's text, by its path in the repository."""
    return {name: _bundle(_WEB / entry) for name, entry in _ENTRIES.items()}


def _bundle(entry: Path) -> str:
    modules: dict[Path, str] = {}
    body = _linked(entry, modules)
    host_imports = _HOST_IMPORT.findall(body)
    code = "\n".join([*modules.values(), _HOST_IMPORT.sub("", body)])
    if host_imports:
        return f"{_BANNER}{''.join(host_imports)}\n{code}"
    # A classic script, whose names would otherwise be global.
    return f'{_BANNER}(() => {{\n"use strict";\n{code}}})();\n'


def _linked(path: Path, modules: dict[Path, str]) -> str:
    """Return the module's text, with its imports reading from the modules that this adds to `modules`."""

    def link(match: re.Match[str]) -> str:
        target = (path.parent / match[2]).resolve()
        name = "$" + re.sub(r"\W", "_", target.relative_to(_WEB).as_posix())
        if target not in modules:
            modules[target] = f"const {name} = {_expression(target, modules)};\n"
        return f"const {match[1]} = {name};\n"

    return _IMPORT.sub(link, path.read_text(encoding="utf-8"))


def _expression(path: Path, modules: dict[Path, str]) -> str:
    if path.suffix == ".css":
        return json.dumps(_stylesheet(path).splitlines(), indent=0) + '.join("\\n")'
    text = _linked(path, modules)
    exported = ", ".join(name for _, name in _EXPORT.findall(text))
    return "(() => {\n" + _EXPORT.sub(r"\1", text) + f"return {{ {exported} }};\n}})()"


def _stylesheet(path: Path) -> str:
    return _CSS_IMPORT.sub(
        lambda match: _stylesheet(path.parent / match[1]), path.read_text(encoding="utf-8")
    )


if __name__ == "__main__":
    for file_name, content in bundles().items():
        (_ROOT / file_name).write_text(content, encoding="utf-8", newline="\n")
