"""How long the plugin takes to start in Hermes, and to record a tool call.

Run it with the Python of an environment that has Hermes: `.venv-hermes/bin/python benchmarks/hermes.py`.
"""

import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def start():
    """A plugin manager with the plugin in it, and the seconds that importing and registering took."""
    import tools.registry  # noqa: F401 (Hermes has loaded these before it reaches any plugin)
    from hermes_cli import commands, plugins  # noqa: F401

    manager = plugins.PluginManager()
    context = plugins.PluginContext(plugins.PluginManifest(name="hermes-rehearsal"), manager)
    began = time.perf_counter()
    runpy.run_path(str(ROOT / "__init__.py"))["register"](context)
    return manager, time.perf_counter() - began


def record(manager, calls=5000):
    from rehearsal.integrations.hermes import workspace_home
    from rehearsal.kata import Kata

    with Kata(workspace_home()) as kata:
        kata.enable()
        ids = {"session_id": "session", "task_id": "task", "turn_id": "turn"}
        times = []
        for number in range(calls):
            call = {"tool_name": "read_file", "args": {"path": f"{number}.py"}, "result": "word " * 400}
            began = time.perf_counter()
            manager.invoke_hook("post_tool_call", api_request_id=str(number), **call, **ids)
            times.append(time.perf_counter() - began)
        manager.invoke_hook("on_session_end", **ids)
        assert kata.status().calls == calls
    return times


def main():
    if sys.argv[1:] == ["start"]:
        print(start()[1])
        return
    with tempfile.TemporaryDirectory() as home:
        os.environ["HERMES_HOME"] = home
        starts = [float(subprocess.check_output([sys.executable, __file__, "start"])) for _ in range(9)]
        print(f"start: median {statistics.median(starts) * 1e3:.0f} ms, worst {max(starts) * 1e3:.0f} ms")
        cuts = statistics.quantiles(record(start()[0]), n=100)
        print(f"recording a call: median {cuts[49] * 1e3:.3f} ms, 99th percentile {cuts[98] * 1e3:.3f} ms")


if __name__ == "__main__":
    main()
