"""A double of the Hermes hosts that cannot be installed here, with what they have and 0.19.0 lacks.

Written from NousResearch/hermes-agent: `plugins_context.py` at 10faafe (registrations that dispose, the
surface, the session's folder, posted messages, the `hermes_agent.` prefix) and `plugin_choices.py` at 61fb5ce
(the picker), and `plugin_isolation.py` at 07c1d66. Its approval gate, its read tracking and the scope of `tool_call`
follow public copies of newer `tools/approval.py`, `file_tools_read_tracking.py` and `tool_search.py`.
"""

import json
import sys
from collections import defaultdict
from contextlib import contextmanager
from types import SimpleNamespace
from uuid import uuid4

from rehearsal.integrations import hermes


class NewerHermes:
    """The plugin's `ctx`, and the host's side of it."""

    def __init__(self, folder, monkeypatch):
        self.home = folder / "profile"
        self.cwd = folder
        self.surface = "tui"
        self.tools, self.commands, self.skills = {}, {}, {}
        self.hooks = defaultdict(list)
        self.posted, self.questions, self.approvals, self.calls = [], [], [], []
        self.approval = "once"
        """The person's answer, or `unasked` where the host is set to approve by itself."""
        self.behind_search = set()
        """The tools that `tool_search` hides."""
        self.read_by_a_program = False
        self._answer = self._agent = None
        registry = SimpleNamespace(
            get_all_tool_names=lambda: list(self.tools),
            get_schema=lambda name: self.tools[name].schema,
            get_toolset_for_tool=lambda name: self.tools[name].toolset if name in self.tools else None,
        )
        modules = {
            "hermes_constants": {"get_hermes_home": lambda: self.home},
            "hermes_agent.hermes_cli": {},
            "hermes_agent.tools.registry": {"registry": registry},
            "hermes_agent.model_tools": {
                "handle_function_call": self._handle_function_call,
                "get_tool_definitions": self._get_tool_definitions,
                "_AGENT_LOOP_TOOLS": {"todo_list", "memory", "session_search", "delegate_task"},
            },
            "hermes_agent.tools.tool_search": {
                "scoped_deferrable_names": lambda definitions: self.behind_search & set(definitions)
            },
            "hermes_agent.tools.file_tools_read_tracking": {
                "programmatic_file_read": self._programmatic_read
            },
            "hermes_agent.agent.inline_tool_executors": {"INLINE_TOOL_EXECUTORS": {"gui_tour": None}},
            "hermes_agent.agent.subagent_lifecycle": {"get_active_subagent_parent": lambda: self._agent},
            "hermes_agent.tools.approval": {
                "is_approval_bypass_active": lambda: False,
                "request_tool_approval": self._request_tool_approval,
            },
        }
        for name, members in modules.items():
            monkeypatch.setitem(sys.modules, name, SimpleNamespace(**members))
        # These hosts serve local chats from their gateway too.
        monkeypatch.setenv("_HERMES_GATEWAY", "1")
        hermes.register(self)

    # What a plugin sees

    def register_tool(self, name, toolset, schema, handler, description=""):
        if name in self.tools:
            return None
        self.tools[name] = SimpleNamespace(toolset=toolset, schema=schema, handler=handler)
        return SimpleNamespace(dispose=lambda: self.tools.pop(name))

    def register_command(self, name, handler, description="", args_hint=""):
        self.commands[name] = handler

    def register_cli_command(self, name, help, setup_fn, handler_fn=None, description=""):
        """With `plugins.isolation: host`, these are skipped."""

    def register_skill(self, name, path, description=""):
        self.skills[name] = path

    def register_hook(self, name, callback):
        self.hooks[name].append(callback)

    register_middleware = register_hook

    def on_unload(self, callback):
        self.hooks["unload"].append(callback)

    def session_surface(self):
        if isinstance(self.surface, Exception):
            raise self.surface
        return self.surface

    def session_cwd(self):
        return str(self.cwd)

    def post_message(self, text):
        self.posted.append(text)
        return SimpleNamespace(ok=True)

    def ask_choice(self, question, choices):
        self.questions.append((question, [choice["label"] for choice in choices]))
        if isinstance(self._answer, Exception):
            raise self._answer
        return next((choice["value"] for choice in choices if choice["label"] == self._answer), None)

    # What a person and a model do

    def unload(self):
        self._fire("unload")

    def slash(self, line, pick=None):
        """`pick` is the label to pick, None to let the picker time out, or an exception for it to raise."""
        self._answer = pick
        name, _, rest = line.removeprefix("/").partition(" ")
        return self.commands[name](rest)

    def text(self, tool, /, **arguments):
        return self.tools[tool].handler(arguments, task_id="task", session_id="session", user_task=None)

    def tool(self, tool, /, **arguments):
        return json.loads(self.text(tool, **arguments))

    def turn(self, session, steps, *, platform="local", without=()):
        """The model makes these calls, a request each. Returns what plugins told it, and the results."""
        ids = {"session_id": session, "task_id": session, "turn_id": uuid4().hex}
        lacking = [self.tools[name].toolset for name in self.behind_search.intersection(without)]
        self._agent = SimpleNamespace(session_id=session, enabled_toolsets=None, disabled_toolsets=lacking)
        added = self._fire("pre_llm_call", platform=platform, **ids)
        results = []
        for tool, arguments in steps:
            ids["api_request_id"] = uuid4().hex
            offered = self.tools.keys() - self.behind_search - set(without)
            if self.behind_search:
                offered |= {"tool_search", "tool_describe", "tool_call"}
            request = {"tools": [{"name": name} for name in offered]}
            self._fire("llm_request", request=request, platform=platform, **ids)
            self._fire("post_api_request", api_duration=1.5, usage={"total_tokens": 900}, **ids)
            results.append(
                json.loads(self._handle_function_call(tool, arguments, tool_call_id=uuid4().hex, **ids))
            )
        self._fire("on_session_end", **ids)
        return added, results

    def _fire(self, hook, **event):
        return [found for callback in self.hooks[hook] if (found := callback(**event)) is not None]

    def _get_tool_definitions(
        self, enabled_toolsets, disabled_toolsets, quiet_mode, skip_tool_search_assembly
    ):
        return [name for name, tool in self.tools.items() if tool.toolset not in disabled_toolsets]

    @contextmanager
    def _programmatic_read(self):
        self.read_by_a_program = True
        try:
            yield
        finally:
            self.read_by_a_program = False

    def _handle_function_call(self, tool, arguments, enabled_tools=None, **ids):
        if blocks := self._fire("pre_tool_call", tool_name=tool, args=arguments, **ids):
            status, result = "blocked", json.dumps({"error": blocks[0]["message"]})
        else:
            self.calls.append((tool, arguments))
            session = ids["session_id"]
            given = {"task_id": ids["task_id"], "session_id": session, "conversation_id": session}
            status, result = "ok", self.tools[tool].handler(arguments, **given)
        self._fire("post_tool_call", tool_name=tool, args=arguments, result=result, status=status, **ids)
        return result

    def _request_tool_approval(self, tool, reason, *, rule_key=""):
        if self.approval != "unasked":
            self.approvals.append(rule_key)
            self._fire("post_approval_response", pattern_key=f"plugin_rule:{rule_key}", choice=self.approval)
        return {"approved": self.approval not in ("deny", "timeout"), "message": None}
