"""Serves the tools. One wrapper owns errors, progress and cancellation."""

import asyncio
import itertools
import json
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from evolve_lsp import __version__
from evolve_lsp.app.present.results import FORMAT, Json
from evolve_lsp.core.errors import SHOWN, explained
from evolve_lsp.core.events import Event, Working
from evolve_lsp.core.privacy.gate import masked
from evolve_lsp.core.text import one_line
from evolve_lsp.mcp import truncation
from evolve_lsp.mcp.arguments import read_arguments, schema_of
from evolve_lsp.mcp.pending import PendingStarts
from evolve_lsp.mcp.root import ServerRoot
from evolve_lsp.mcp.tools import INSTRUCTIONS, TOOLS, Tool, ToolCall

_POLL_SECONDS = 0.2
_SILENT_SECONDS = 10
"""A step that takes longer is reported again, since a client may give up on a silent call."""


def serve(workspace: ServerRoot) -> None:
    """Serves until stdin closes. The SDK keeps stdio out of reach of `print` and children."""

    async def run() -> None:
        server = build_server(workspace)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    # The SDK reads stdin in a thread that cannot be cancelled. Our children go when we do.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(run())


def build_server(workspace: ServerRoot) -> Server:
    starts = PendingStarts()

    @asynccontextmanager
    async def lifespan(_: Server) -> AsyncIterator[Json]:
        try:
            yield {}
        finally:
            with anyio.CancelScope(shield=True):
                await starts.stop_all()

    async def list_tools(_: ServerRequestContext, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listing(*entry) for entry in TOOLS.items()])

    async def call_tool(
        request: ServerRequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in TOOLS:
            message = f"There is no tool {one_line(params.name)}. There are: {', '.join(TOOLS)}."
            raise MCPError(types.INVALID_PARAMS, message)
        try:
            raw = params.arguments or {}
            result = await _perform(TOOLS[params.name], workspace, starts, raw, request)
        except SHOWN as error:
            message = truncation.cut(masked(str(explained(error))))
            return _answer(message, {"format": FORMAT, "error": message}, is_error=True)
        return _answer(json.dumps(result, ensure_ascii=False), result)

    return Server(
        "evolve-lsp",
        version=__version__,
        instructions=INSTRUCTIONS,
        lifespan=lifespan,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _listing(name: str, tool: Tool) -> types.Tool:
    return types.Tool(
        name=name,
        title=tool.title,
        description=tool.description,
        input_schema=schema_of(tool.fields),
        annotations=tool.hints,
    )


def _answer(text: str, result: Json, *, is_error: bool = False) -> types.CallToolResult:
    content = types.TextContent(type="text", text=text)
    return types.CallToolResult(content=[content], structured_content=result, is_error=is_error)


async def _perform(
    tool: Tool,
    workspace: ServerRoot,
    starts: PendingStarts,
    raw: Json,
    request: ServerRequestContext,
) -> Json:
    workspace.check_is_project()
    steps: list[str] = []

    def emit(event: Event) -> None:
        if isinstance(event, Working):
            steps.append(one_line(masked(event.message)))

    arguments = read_arguments(tool.fields, raw)
    # The handler gets a task of its own, since anyio would cancel every `await` of its clean-up.
    work = asyncio.create_task(tool.handler(ToolCall(workspace, starts, emit), **arguments))
    try:
        await _report_until_done(work, steps, request)
    finally:
        work.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.wait([work])
    return work.result()


async def _report_until_done(
    work: asyncio.Task[Json], steps: list[str], request: ServerRequestContext
) -> None:
    clock, counter = asyncio.get_running_loop().time, itertools.count(1)
    told, told_at = "", clock()
    while not (await asyncio.wait([work], timeout=_POLL_SECONDS))[0]:
        if steps and (steps[-1] != told or clock() - told_at > _SILENT_SECONDS):
            told, told_at = steps[-1], clock()
            await request.session.report_progress(next(counter), message=told)
