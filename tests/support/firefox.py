"""The system's Firefox, driven over its Marionette protocol. Playwright drives only a build of its own."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

_PATIENCE_SECONDS = 60
_PREFERENCES = 'user_pref("marionette.port", 0);\nuser_pref("ui.prefersReducedMotion", 1);\n'


class Firefox:
    """Elements are named by XPath, and are waited for."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.send("NewSession", timeouts={"implicit": _PATIENCE_SECONDS * 1000})

    def send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, (command, parameters, error["message"])
        return result.get("value")

    def find(self, path):
        [element] = self.send("FindElement", using="xpath", value=path).values()
        return element

    def click(self, path):
        self.send("ElementClick", id=self.find(path))

    def fill(self, path, text):
        self.send("ElementSendKeys", id=self.find(path), text=text)

    def type(self, keys):
        strokes = [{"type": motion, "value": key} for key in keys for motion in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": strokes}])

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(profile):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("No Firefox: install firefox-esr")
    profile.mkdir()
    (profile / "user.js").write_text(_PREFERENCES)
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + _PATIENCE_SECONDS
            while not (port.exists() and port.read_text()):
                assert time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            address = ("127.0.0.1", int(port.read_text()))
            with (
                socket.create_connection(address, 2 * _PATIENCE_SECONDS) as link,
                link.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            process.terminate()
