import re
import signal
import subprocess
import sys

import httpx
import pytest

from rehearsal import RehearsalError
from rehearsal.web import serve


def test_serve_prints_a_loopback_link_that_works_and_stops_quietly(home):
    command = [sys.executable, "-m", "rehearsal", "--home", home, "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            link = next(line.strip() for line in process.stdout if "token=" in line)
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{40,}", link)
            assert httpx.get(link, follow_redirects=True, trust_env=False).status_code == 200
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[1] == ""
            assert process.returncode == 0
        finally:
            process.kill()


def test_a_busy_port_gets_a_clear_message_and_makes_no_workspace(server, tmp_path):
    port = httpx.URL(server.origin).port
    with pytest.raises(RehearsalError, match=f"Port {port} is in use.*--port") as refusal:
        serve(tmp_path / "second", port)
    assert refusal.value.code == "port_busy"
    assert not (tmp_path / "second").exists()


def test_an_unusable_workspace_is_refused_before_any_link_is_printed(tmp_path, capsys):
    (tmp_path / "file").write_text("not a folder")
    with pytest.raises(RehearsalError):
        serve(tmp_path / "file", 0)
    assert capsys.readouterr().out == ""
