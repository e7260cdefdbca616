"""All that differs between Hermes versions, and every use of Hermes beyond `ctx.register_*`.

Features are detected; no version number is read. What cannot be detected is answered with a refusal.
"""

import importlib
import json
import os
import sys
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rehearsal.home import in_hermes_profile

LOCAL_SURFACES = ("cli", "tui", "desktop")
_CONSENT = ("once", "session", "always")


def workspace_home() -> Path:
    """The active profile's workspace. Ask on each use: one process can serve several profiles."""
    # Newer hosts' plugin_data_dir() gives the same folder, but makes it, which starting must not.
    return in_hermes_profile(Path(_module("hermes_constants").get_hermes_home()))


def history_file() -> Path:
    return Path(_module("hermes_constants").get_hermes_home()) / "state.db"


def _module(name: str) -> Any:
    """One of Hermes's modules, which newer hosts keep under a prefix."""
    prefixed = "hermes_agent.hermes_cli" in sys.modules and name != "hermes_constants"
    return importlib.import_module(f"hermes_agent.{name}" if prefixed else name)


class Host:
    """The running Hermes, behind the `ctx` that it gave to `register`."""

    def __init__(self, ctx: Any) -> None:
        self._ctx = ctx
        self._registrations: dict[str, Any] = {}
        self._answers: dict[str, bool] = {}

    def on_unload(self, close: Callable[[], None]) -> None:
        """An older host never unloads a plugin."""
        if hasattr(self._ctx, "on_unload"):
            self._ctx.on_unload(close)

    # Where the person is

    def surface(self) -> str:
        """A local surface, another platform's name, or empty when it cannot be told."""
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

    def cwd(self) -> Path:
        """Where the person's relative paths start."""
        given = self._ctx.session_cwd() if hasattr(self._ctx, "session_cwd") else None
        return Path(given or os.environ.get("TERMINAL_CWD") or ".").expanduser().absolute()

    def tell(self, text: str) -> bool:
        """Show a line to the person during a turn, and say whether this host can."""
        if hasattr(self._ctx, "post_message"):
            return bool(getattr(self._ctx.post_message(text), "ok", False))
        if self._at_old_prompt():
            print(text)
            return True
        return False

    # Asking the person

    @property
    def has_picker(self) -> bool:
        return hasattr(self._ctx, "ask_choice")

    def pick(self, question: str, choices: Mapping[str, str]) -> str | None:
        """The key of the label picked in a slash command. None for a cancel, a time-out or a failure."""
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
        """Ask through Hermes's approval prompt. Its yes counts only if a person was seen to give it."""
        # The older CLI reports no answers, but once `can_approve` holds it never skips the question.
        self._answers[key] = self._at_old_prompt()
        try:
            verdict = _module("tools.approval").request_tool_approval(tool, question, rule_key=key)
            return verdict.get("approved") is True and self._answers[key]
        except Exception:
            return False
        finally:
            del self._answers[key]

    def note_answer(self, *, pattern_key: str = "", choice: str = "", **_: object) -> None:
        """The `post_approval_response` hook."""
        for key in list(self._answers):
            if key in pattern_key:
                self._answers[key] = choice in _CONSENT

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

    def tool_schemas(self, *, but: str) -> dict[str, dict[str, Any]]:
        """Every registered tool outside the toolset `but`, whether or not a conversation has it."""
        _module("model_tools")  # Importing it registers the built-in tools.
        registry = _module("tools.registry").registry
        names = (name for name in registry.get_all_tool_names() if registry.get_toolset_for_tool(name) != but)
        return {name: schema for name in names if (schema := registry.get_schema(name))}

    def call_tool(
        self, tool: str, arguments: dict[str, Any], ids: Mapping[str, str], available: Collection[str]
    ) -> str:
        """Call a tool as the model would, through the hooks and blocks that `ctx.dispatch_tool` skips."""
        if tool == "read_file":
            # Otherwise a file that was read before comes back without the content that later steps need.
            forget_file_reads(ids["task_id"])
        call = _module("model_tools").handle_function_call
        result = call(tool, arguments, **ids, enabled_tools=sorted(available))
        return result if isinstance(result, str) else json.dumps(result, default=str)


def forget_file_reads(task: str) -> None:
    """Make the next `read_file` return content, even of a file that was read before."""
    with suppress(ImportError, AttributeError):
        _module("tools.file_tools").reset_file_dedup(task or "default")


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
    """The tools that a model request offers, in any of the provider formats that Hermes speaks."""
    tools = request.get("tools") or (request.get("toolConfig") or {}).get("tools") or ()
    return frozenset((tool.get("function") or tool.get("toolSpec") or tool).get("name", "") for tool in tools)


def wire_names(tool: str) -> set[str]:
    """What a request may call a tool: with an Anthropic subscription, Hermes gives each a prefix."""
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
