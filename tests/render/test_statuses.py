import re
from pathlib import Path
from typing import get_args, get_type_hints

import rehearsal
from rehearsal.models import Status
from rehearsal.next_steps import SLASH
from rehearsal.render import plan as render
from rehearsal.render import statuses
from rehearsal.shop import sample


def test_every_status_is_worded_for_every_face(tmp_path):
    with rehearsal.Workspace(tmp_path / "home") as workspace:
        proposed = workspace.propose(workspace.sample().name, sample.WITH_ORDERS)
    for status in get_args(Status):
        for kind in ("merge", "undo"):
            plan = proposed.model_copy(update={"status": status, "kind": kind, "successor": "newer"})
            assert "`/rehearsal " in statuses.for_model(plan, SLASH)
            assert "{" not in statuses.for_app(plan)["title"]
            assert "PLAN" not in render.next_steps(plan).plain()


def test_the_page_has_a_handler_for_every_button():
    script = Path(rehearsal.__file__).parent / "web" / "ui" / "views" / "plan" / "verdict.js"
    handlers = re.findall(r"^    (\w+): \(\) =>", script.read_text(encoding="utf-8"), re.MULTILINE)
    assert set(handlers) == set(get_args(get_type_hints(statuses.Button)["action"]))
