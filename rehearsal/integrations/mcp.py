"""Serves the model's tools to any MCP client, over standard input and output."""

import asyncio
from itertools import count
from pathlib import Path

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from rehearsal import __version__
from rehearsal.agent import arguments, results, tools
from rehearsal.runtime import progress

_INSTRUCTIONS = (
    "Rehearsal merges duplicate customers in a shop's database. You look and propose: call rehearsal_databases, "
    "rehearsal_inspect, then rehearsal_propose. Only the user connects a database, decides a conflict, applies a plan "
    "or undoes one. Give them the commands that a result names under `next`, and never run those yourself. Say that "
    "a shop has changed only when rehearsal_report shows a receipt."
)


def serve(home: Path, *, prefix: str, ledger: str | None = None) -> None:
    """Answer one client until it closes its end. `prefix` starts the user's commands on this workspace."""

    async def list_tools(_context: object, _page: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_tools())

    async def call_tool(
        context: ServerRequestContext, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        loop, steps = asyncio.get_running_loop(), count(1)

        def report(stage: str) -> None:
            # Not waited for: a client that has gone must not fail the work.
            asyncio.run_coroutine_threadsafe(context.session.report_progress(next(steps), None, stage), loop)

        def work() -> str:
            with progress.listen(report):
                return tools.call(home, call.name, call.arguments, prefix=prefix, ledger=ledger)

        # On a thread, so that the client's pings are answered during a long rehearsal.
        text = await asyncio.to_thread(work)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=results.is_error(text))

    server = Server(
        "rehearsal",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(run())


def _tools() -> list[types.Tool]:
    return [
        types.Tool(
            name=schema["name"],
            description=schema["description"],
            input_schema=schema["parameters"],
            annotations=types.ToolAnnotations(
                read_only_hint=schema["name"] in arguments.READ_ONLY,
                destructive_hint=False,
                open_world_hint=False,
            ),
        )
        for schema in arguments.schemas()
        if schema["name"] in tools.NAMES
    ]
