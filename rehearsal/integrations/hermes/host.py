"""All that differs between Hermes versions, and every use of Hermes beyond `ctx.register_*`.

Features are detected; no version number is read. What cannot be detected is answered with a refusal.
"""

import importlib
import inspect
import json
import os
import sys
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rehearsal.runtime.home import in_hermes_profile

LOCAL_SURFACES = ("cli", "tui", "desktop")
ISOLATED = (
    "Routines cannot run while Hermes has `plugins.isolation: host`: from the plugin's own process, a step would "
    "miss the conversation's folder, Hermes's hooks and its approval prompt."
)
_CONSENT = ("once", "session", "always")
# Hermes 0.19's loop serves these too, though its own list of such tools lacks them.
_NEED_THE_PERSON = ("clarify", "read_terminal")


class Toolsets(NamedTuple):
    """The toolsets that a conversation was given, as `get_tool_definitions` takes them."""

    enabled_toolsets: list[str] | None
    disabled_toolsets: list[str] | None


def workspace_home() -> Path:
    """Return the active profile's workspace. Ask on each use: one process can serve several profiles."""
    # Newer hosts' plugin_data_dir() gives the same folder, but makes it, which starting must not.
    return in_hermes_profile(Path(_module("hermes_constants").get_hermes_home()))


def history_file() -> Path:
    return Path(_module("hermes_constants").get_hermes_home()) / "state.db"


def _module(name: str) -> Any:
    """Import one of Hermes's modules, which newer hosts keep under a prefix."""
    prefixed = "hermes_agent.hermes_cli" in sys.modules and name != "hermes_constants"
    return importlib.import_module(f"hermes_agent.{name}" if prefixed else name)


def _module_if_present(name: str) -> Any:
    """Import a module that only some hosts have. One that is there and fails to import is an error."""
    try:
        return _module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{str(error.name).removeprefix('hermes_agent.')}."):
            raise
        return None


def _callers_variable(package: str, name: str) -> Any:
    """Return a local variable of the nearest caller in one of Hermes's packages, or None.

    Hermes 0.19 tells a plugin neither a command's session nor a conversation's toolsets in any other way.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        module = frame.f_globals.get("__name__", "").removeprefix("hermes_agent.")
        if module.startswith(f"{package}.") and name in frame.f_locals:
            return frame.f_locals[name]
    return None


def is_isolated() -> bool:
    """Whether this is the process apart in which `plugins.isolation: host` runs plugins."""
    return os.environ.get("HERMES_PLUGIN_HOST_PROCESS") == "1"


class Host:
    """The running Hermes, behind the `ctx` that it gave to `register`."""

    def __init__(self, ctx: Any) -> None:
        self._ctx = ctx
        self._registrations: dict[str, Any] = {}
        self._answers: dict[str, str | None] = {}

    def on_unload(self, close: Callable[[], None]) -> None:
        """Have `close` called when the plugin is unloaded, which an older host never does."""
        if hasattr(self._ctx, "on_unload"):
            self._ctx.on_unload(close)

    # Where the person is

    def surface(self) -> str:
        """Return a local surface, another platform's name, or empty when it cannot be told."""
        if hasattr(self._ctx, "session_surface"):
            # Such a host serves local chats from its gateway, so the older signs below would mislead.
            try:
                return str(self._ctx.session_surface() or "")
            except Exception:
                return ""
        if _in_messaging_gateway():
            return "messaging"
        if self._at_old_prompt():
            return "cli"
        if os.environ.get("HERMES_GATEWAY_SESSION") == os.environ.get("HERMES_INTERACTIVE") == "1":
            return "tui"
        return ""

    def is_attended(self, platform: str) -> bool:
        """Whether a turn is a local person's own. Subagents and cron jobs have platforms of their own."""
        return platform in (*LOCAL_SURFACES, "local") and self.surface() in LOCAL_SURFACES

    def _at_old_prompt(self) -> bool:
        """Whether this is the interactive CLI of a host that has no surface API. `chat -q` is not."""
        if hasattr(self._ctx, "session_surface"):
            return False
        return getattr(getattr(self._ctx, "_manager", None), "_cli_ref", None) is not None

    def cwd(self) -> Path | None:
        """Return the folder of the session that typed a slash command, or None if that cannot be told."""
        if hasattr(self._ctx, "session_cwd") and (given := self._ctx.session_cwd()):
            return Path(given).expanduser().absolute()
        if is_isolated():
            return None
        session = _callers_variable("tui_gateway", "session")
        if isinstance(session, dict) and session.get("cwd"):
            return Path(session["cwd"]).expanduser().absolute()
        return Path(_module("agent.runtime_cwd").resolve_agent_cwd()).absolute()

    def tell(self, text: str) -> bool:
        """Show a line to the person during a turn, and say whether this host can."""
        if hasattr(self._ctx, "post_message"):
            return bool(getattr(self._ctx.post_message(text), "ok", False))
        if self._at_old_prompt():
            print(text)
            return True
        return False

    def status_line(self) -> Callable[[str], None] | None:
        """Return what shows one piece of work's latest stage to the person, if this host can while it runs."""
        if self._at_old_prompt():
            return partial(print, flush=True)
        # A newer host's classic CLI would keep each message until the next turn has ended.
        if not hasattr(self._ctx, "post_message") or self.surface() not in ("tui", "desktop"):
            return None
        posted = None

        def show(text: str) -> None:
            nonlocal posted
            if posted is None:
                posted = self._ctx.post_message(text)
            else:
                posted.edit(text)

        return show

    # Asking the person

    @property
    def has_picker(self) -> bool:
        return hasattr(self._ctx, "ask_choice")

    def pick(self, question: str, choices: Mapping[str, str]) -> str | None:
        """Return the key of the label picked in a slash command; None for a cancel, a time-out or a failure."""
        # Cancel comes first, where a stray Enter lands.
        options = [
            {"value": value, "label": label} for value, label in {"cancel": "Cancel", **choices}.items()
        ]
        try:
            picked = self._ctx.ask_choice(question, options)
        except Exception:
            return None
        return picked if isinstance(picked, str) and picked in choices else None

    def can_approve(self, platform: str) -> bool:
        """Whether an approval prompt in a turn on `platform` would be put to a person."""
        if not self.is_attended(platform):
            return False
        try:
            return not _module("tools.approval").is_approval_bypass_active()
        except (ImportError, AttributeError):
            return False

    def approve(self, tool: str, question: str, key: str) -> bool:
        """Return the person's answer to Hermes's approval prompt, or raise if nobody was seen to give one."""
        self._answers[key] = None
        try:
            verdict = _module("tools.approval").request_tool_approval(tool, question, rule_key=key)
        finally:
            answer = self._answers.pop(key)
        approved = verdict.get("approved") is True
        # The older CLI reports no answers, but once `can_approve` holds it never skips the question.
        if answer is None and self._at_old_prompt():
            return approved
        if answer not in (*_CONSENT, "deny"):
            raise RuntimeError("Hermes's approval prompt got no answer")
        return approved and answer in _CONSENT

    def note_answer(self, *, pattern_key: str = "", choice: str = "", **_: object) -> None:
        """Remember the answer to one of our prompts. This is the `post_approval_response` hook."""
        for key in list(self._answers):
            if key in pattern_key:
                self._answers[key] = choice

    # Tools

    def add_tool(self, toolset: str, schema: Mapping[str, Any], handler: Callable[..., str]) -> None:
        name = schema["name"]
        self._registrations[name] = self._ctx.register_tool(
            name=name,
            toolset=toolset,
            schema=dict(schema),
            handler=handler,
            description=schema["description"],
        )

    def remove_tool(self, name: str, toolset: str) -> None:
        if (registration := self._registrations.pop(name)) is not None:
            registration.dispose()
            return
        registry = _module("tools.registry").registry
        # A registration is silently ignored if the name is taken, and that tool is not ours to remove.
        if registry.get_toolset_for_tool(name) == toolset:
            registry.deregister(name)

    def loop_tools(self) -> set[str]:
        """Return the tools that only the agent's own loop can call, such as `memory`. No routine can."""
        if is_isolated():
            return set(_NEED_THE_PERSON)
        refused = getattr(_module("model_tools"), "_AGENT_LOOP_TOOLS", ())
        inline = getattr(_module_if_present("agent.inline_tool_executors"), "INLINE_TOOL_EXECUTORS", ())
        return {*refused, *inline, *_NEED_THE_PERSON}

    def tool_schemas(self, *, but: str) -> dict[str, dict[str, Any]]:
        """Return each tool outside the toolset `but` that can be called, whether or not a conversation has it."""
        left_out = self.loop_tools()  # Its import also registers the built-in tools.
        registry = _module("tools.registry").registry
        names = [
            name
            for name in registry.get_all_tool_names()
            if name not in left_out and registry.get_toolset_for_tool(name) != but
        ]
        return {name: schema for name in names if (schema := registry.get_schema(name))}

    def call_tool(
        self, tool: str, arguments: dict[str, Any], ids: Mapping[str, str], available: Collection[str]
    ) -> str:
        """Call a tool as the model would, through the hooks and blocks that `ctx.dispatch_tool` skips."""
        if tool == "read_file":
            # Otherwise a file that was read before comes back without the content that later steps need.
            forget_file_reads(ids["task_id"])
        call = _module("model_tools").handle_function_call
        with _read_by_a_program():
            result = call(tool, arguments, **ids, enabled_tools=sorted(available))
        return result if isinstance(result, str) else json.dumps(result, default=str)


def _read_tracking() -> Any:
    return _module_if_present("tools.file_tools_read_tracking") or _module("tools.file_tools")


def _read_by_a_program() -> AbstractContextManager[object]:
    """Return a context in which a newer host gives each read its content, and counts none as the model's."""
    context: Callable[[], AbstractContextManager[object]]
    context = getattr(_read_tracking(), "programmatic_file_read", nullcontext)
    return context()


def forget_file_reads(task: str) -> None:
    """Make the next `read_file` return content, even of a file that was read before."""
    if not hasattr(_read_tracking(), "programmatic_file_read"):
        _read_tracking().reset_file_dedup(task or "default")


def was_withheld(result: str) -> bool:
    """Whether Hermes answered a read with "unchanged since you read it", in place of the content."""
    try:
        return json.loads(result)["dedup"] is True
    except (ValueError, LookupError, TypeError):
        return False


def was_denied(result: str) -> bool:
    """Whether a tool's own approval check stopped it, as the terminal's does for a dangerous command."""
    try:
        fields = json.loads(result)
        return "error" in fields and fields["status"] in ("blocked", "approval_required", "pending_approval")
    except (ValueError, LookupError, TypeError):
        return False


def in_background_review() -> bool:
    """Whether this is Hermes's own look back over a conversation, which borrows the conversation's id."""
    return threading.current_thread().name == "bg-review"


def offered_tools(request: Mapping[str, Any]) -> frozenset[str]:
    """Return the tools that a model request offers, in any of the provider formats that Hermes speaks."""
    tools = request.get("tools") or (request.get("toolConfig") or {}).get("tools") or ()
    return frozenset((tool.get("function") or tool.get("toolSpec") or tool).get("name", "") for tool in tools)


def toolsets_behind_search(offered: Collection[str], session: str) -> Toolsets | None:
    """Return the toolsets of the conversation whose request this is, if `tool_search` hides tools from it.

    No hook is told them, so they are read off the agent. Call this while the request is being made.
    """
    if is_isolated() or wire_names("tool_call").isdisjoint(offered):
        return None
    lifecycle = _module_if_present("agent.subagent_lifecycle")
    agent = lifecycle and lifecycle.get_active_subagent_parent()
    if getattr(agent, "session_id", None) != session:
        agent = _callers_variable("agent", "agent")
    if getattr(agent, "session_id", None) != session:
        return None
    return Toolsets(agent.enabled_toolsets, agent.disabled_toolsets)


def hidden_tools(toolsets: Toolsets) -> frozenset[str]:
    """Return the tools that a conversation can reach through `tool_call`, by Hermes's own test for that."""
    definitions = _module("model_tools").get_tool_definitions(
        **toolsets._asdict(), quiet_mode=True, skip_tool_search_assembly=True
    )
    return frozenset(_module("tools.tool_search").scoped_deferrable_names(definitions))


def wire_names(tool: str) -> set[str]:
    """Return what a request may call a tool: with an Anthropic subscription, Hermes gives each a prefix."""
    return {tool, "mcp__" + tool.removeprefix("mcp_")}


def _in_messaging_gateway() -> bool:
    if os.environ.get("_HERMES_GATEWAY") != "1":
        return False
    import asyncio

    with suppress(RuntimeError):
        return asyncio.get_running_loop() is not None
    # Merely importing the gateway's module sets the variable, as the TUI does at its first approval prompt.
    runner = getattr(sys.modules.get("gateway.run"), "_gateway_runner_ref", None)
    return runner is None or runner() is not None
