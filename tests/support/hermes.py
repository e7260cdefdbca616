"""A real Hermes with this checkout installed as its plugin, in a throwaway profile.

It needs ripgrep, git, and an environment that holds Hermes and this project's dependencies but not the
project. That is `.venv-hermes`, or the folder in REHEARSAL_TEST_HERMES, and tests never change it.
`make hermes` makes it, and brings it up to date after a change of dependencies.
"""

import atexit
import functools
import json
import os
import queue
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pexpect
import pytest

from support.scripted_model import ScriptedModel

ROOT = Path(__file__).resolve().parents[2]
PLUGIN = "hermes-rehearsal"
TIMEOUT = 180
_UNSHIPPED = shutil.ignore_patterns(".*", "__pycache__", "node_modules", "build", "dist", "*.egg-info")


def prepared_environment():
    folder = Path(os.environ.get("REHEARSAL_TEST_HERMES") or ROOT / ".venv-hermes").absolute()
    if not all(any(folder.glob(part)) for part in ("bin/hermes", "bin/alembic")):
        pytest.skip(f"No complete Hermes environment in {folder}: run `make hermes`")
    return folder


def snapshot(folder):
    """Copy what a clone of this checkout would hold."""
    return shutil.copytree(ROOT, folder, ignore=_UNSHIPPED)


def second_step(reply):
    """The first command that a reply asks the person to type back."""
    found = re.search(r"/(?:rehearsal|kata) .* confirm [0-9a-f]{12}", reply)
    assert found, reply
    return found[0]


@functools.cache
def _installed(way):
    """A profile that the plugin was really installed in. That is slow, so it is done once and then copied."""
    folder = tempfile.mkdtemp(prefix="rehearsal-hermes-")
    atexit.register(shutil.rmtree, folder)
    with Hermes(folder, install=None) as hermes:
        {"git": hermes.install_from_git, "pip": hermes.install_with_pip}[way]()
    return hermes


class Hermes:
    """Use as a context manager. `install` is `git` (a plugin folder), `pip` (the entry point) or None."""

    def __init__(self, folder, install="git"):
        self._prepared = prepared_environment()
        self.folder = Path(folder)
        self.python = self._prepared / "bin" / "python"
        self.home = self.folder / "profile"
        self.workspace = self.home / "plugin-data" / PLUGIN
        self.cwd = self.folder / "project"
        self.home.mkdir(parents=True)
        self.cwd.mkdir()
        # Nothing else is inherited, so that no key, proxy or profile of the developer's takes part.
        self.env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TERM": "xterm"}
        self.env |= {"HOME": str(self.folder), "HERMES_HOME": str(self.home)}
        self.model = ScriptedModel()
        self._write_profile()
        if install:
            self._copy_installation(_installed(install))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.model.close()

    def command(self, *arguments):
        """The command line of `hermes ARGUMENTS`, to start with `env` and `cwd`."""
        return [str(self.python), str(self._prepared / "bin" / "hermes"), *map(str, arguments)]

    def run(self, *arguments):
        return self.execute(*self.command(*arguments))

    def execute(self, *command, cwd=None):
        done = subprocess.run(
            command, env=self.env, cwd=cwd or self.cwd, timeout=TIMEOUT, text=True,
            stdin=subprocess.DEVNULL, capture_output=True,
        )  # fmt: skip
        assert done.returncode == 0, f"{command} failed:\n{done.stdout}\n{done.stderr}"
        return done.stdout

    def install_from_git(self):
        repository = self._snapshot()
        git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com")
        for step in (("init",), ("add", "."), ("commit", "-m", "Snapshot")):
            self.execute(*git, *step, cwd=repository)
        self.run("plugins", "install", repository.as_uri(), "--enable")
        self.execute(self.python, "-m", "compileall", self.home / "plugins" / PLUGIN / "rehearsal")

    def install_with_pip(self):
        self.own_environment()
        offline = ("--no-deps", "--no-index", "--no-build-isolation")
        self.execute(sys.executable, "-m", "pip", "wheel", *offline, "-w", self.folder, self._snapshot())
        self.execute(self.python, "-m", "pip", "install", *self.folder.glob("*.whl"))
        self.run("plugins", "enable", PLUGIN, "--no-allow-tool-override")

    def own_environment(self, without=()):
        """Switch to an environment of links to the prepared packages, and return where pip adds to it."""
        folder = self.folder / "venv"
        self.execute(self.python, "-m", "venv", "--without-pip", folder)
        (packages,) = folder.glob("lib/python*/site-packages")
        for package in self._prepared.glob("lib/python*/site-packages/*"):
            if not package.name.startswith(without):
                (packages / package.name).symlink_to(package)
        self.python = folder / "bin" / "python"
        return packages

    def add_plugin(self, name, source):
        folder = self.home / "plugins" / name
        folder.mkdir(parents=True)
        (folder / "plugin.yaml").write_text(f"name: {name}\n")
        (folder / "__init__.py").write_text(source)
        self.run("plugins", "enable", name, "--no-allow-tool-override")

    def configure(self, **sections):
        """Replace whole sections of the profile's settings."""
        script = "import json, sys, yaml; print(json.dumps(yaml.safe_load(open(sys.argv[1]))))"
        path = self.home / "config.yaml"
        path.write_text(json.dumps(json.loads(self.execute(self.python, "-c", script, path)) | sections))

    def chat(self, prompt, script, *options):
        """One conversation of one turn, with nobody at the keyboard."""
        turn = self.model.expect(prompt, script)
        self.run("chat", "-q", prompt, "-Q", *options)
        return turn.check()

    @contextmanager
    def tui(self):
        """The backend of the TUI and of Desktop, driven as they drive it."""
        with (
            (self.folder / "tui.log").open("a") as log,
            subprocess.Popen(
                [self.python, "-m", "tui_gateway.entry"], env=self.env, cwd=self.cwd, text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log,
            ) as process,
        ):  # fmt: skip
            tui = Tui(process, self.model)
            try:
                tui.new_conversation()
                yield tui
            finally:
                process.stdin.close()
                try:
                    process.wait(20)
                finally:
                    process.kill()

    @contextmanager
    def cli(self, *options):
        """The interactive CLI on a pseudo-terminal."""
        program, *arguments = self.command("chat", *options)
        terminal = pexpect.spawn(
            program,
            arguments,
            env=self.env,
            cwd=self.cwd,
            timeout=TIMEOUT,
            encoding="utf-8",
            dimensions=(60, 200),
        )
        try:
            terminal.expect("❯")
            yield Cli(terminal, self.model)
        finally:
            # On a busy machine, dying takes longer than `close` waits.
            terminal.kill(signal.SIGKILL)
            terminal.wait()
            terminal.close()

    def _copy_installation(self, original):
        """Take over its Python, and its profile with this one's model in it."""
        self.python = original.python
        shutil.copytree(original.home, self.home, symlinks=True, dirs_exist_ok=True)
        config = self.home / "config.yaml"
        config.write_text(config.read_text().replace(original.model.url, self.model.url))

    def _snapshot(self):
        return snapshot(self.folder / "checkout")

    def _write_profile(self):
        off = {"enabled": False}
        config = {
            "model": {
                "provider": "custom",
                "default": "scripted",
                "base_url": self.model.url,
                "api_key": "none",
                "context_length": 200_000,
            },
            "approvals": {"mode": "manual", "timeout": 60},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},
            "auxiliary": {"title_generation": off},
            "memory": {"memory_enabled": False, "user_profile_enabled": False},
            "skills": {"creation_nudge_interval": 0},
            "agent": {"environment_probe": False},
            "terminal": {"auto_source_bashrc": False},
            **dict.fromkeys(["model_catalog", "curator", "lsp", "compression"], off),
        }
        (self.home / "config.yaml").write_text(json.dumps(config))
        # Fresh caches stop the two look-ups that have no switch.
        checked = {"ts": time.time(), "behind": 0, "rev": None, "ver": "0.19.0"}
        (self.home / ".update_check").write_text(json.dumps(checked))
        (self.home / "models_dev_cache.json").write_text(json.dumps({"none": {"models": {}}}))


class Cli:
    def __init__(self, terminal, model):
        self._terminal = terminal
        self._model = model

    def slash(self, command, until):
        """What is printed up to the end of the pattern `until`."""
        self._enter(command)
        self._terminal.expect(until)
        return self._terminal.before + self._terminal.after

    def say(self, prompt, script, approve=False):
        turn = self._model.expect(prompt, script)
        self._enter(prompt)
        if approve:
            self._terminal.expect("Allow once")
            self._enter("")
        self._terminal.expect("Done\\.|The script failed")
        return turn.check()

    def _enter(self, line):
        self._terminal.send(line)
        # Hermes takes an Enter that comes with the text for part of a paste.
        time.sleep(0.5)
        self._terminal.send("\r")


class Tui:
    def __init__(self, process, model):
        self._process = process
        self._model = model
        self._ids = count(1)
        self._session = None
        self._lines = queue.Queue()
        self.questions = []
        threading.Thread(target=self._read, daemon=True).start()

    def new_conversation(self, **options):
        self._session = self._request("session.create", **options)["session_id"]
        # A command that races the agent's start can leave it without any plugin's tools.
        self._until_idle()

    def slash(self, command):
        return self._request("slash.exec", command=command)["output"]

    def say(self, prompt, script, approval="deny"):
        """One turn. Each approval prompt is kept in `questions` and gets the answer `approval`."""
        turn = self._model.expect(prompt, script)
        self._send("prompt.submit", text=prompt)
        while (event := self._next().get("params", {})).get("type") != "message.complete":
            assert event.get("type") != "error", event
            if event.get("type") == "approval.request":
                self.questions.append(event["payload"])
                self._send("approval.respond", choice=approval)
        # The turn outlasts its last message, and a prompt that came now would interrupt it.
        self._until_idle()
        return turn.check()

    def _until_idle(self):
        while True:
            event = self._next().get("params", {})
            is_ours = (event.get("type"), event.get("session_id")) == ("session.info", self._session)
            if is_ours and not event["payload"]["running"]:
                return

    def _send(self, method, **parameters):
        number = next(self._ids)
        parameters |= {"session_id": self._session} if self._session else {}
        line = json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": parameters})
        print(line, file=self._process.stdin, flush=True)
        return number

    def _request(self, method, **parameters):
        number = self._send(method, **parameters)
        while (message := self._next()).get("id") != number:
            pass
        return message["result"]

    def _next(self):
        message = self._lines.get(timeout=TIMEOUT)
        assert "error" not in message, message
        return message

    def _read(self):
        for line in self._process.stdout:
            self._lines.put(json.loads(line))
        self._lines.put({"error": "The TUI backend ended; see tui.log"})
