"""One connection to an MCP server.

A task of its own opens and closes it, because the client's cancel scopes must be left by the task
that entered them. Any task may make calls.
"""

import asyncio
import contextlib
import contextvars
import os
import tempfile
from collections.abc import Awaitable, Callable
from typing import IO, TYPE_CHECKING, Any, TextIO, TypeVar, cast

import anyio
import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from amphitui.effects.failures import error_text
from amphitui.effects.tasks import cancel, outlast

if TYPE_CHECKING:
    from amphitui.external.servers import McpServer

T = TypeVar("T")

MOST_PAGES = 1000


class Link:
    def __init__(self, server: "McpServer") -> None:
        self.lost = False
        """It has failed a call by ending, and a new one is needed."""
        self._server = server
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._scope = anyio.CancelScope()
        self._cause = ""
        self._status = 0
        self._stderr = ""
        self._owner = asyncio.create_task(self._own(), context=contextvars.Context())

    async def list_tools(self) -> list[dict[str, Any]]:
        tools: list[types.Tool] = []

        async def pages(client: Client) -> None:
            cursor = None
            for _ in range(MOST_PAGES):
                page = await client.list_tools(cursor=cursor)
                tools.extend(page.tools)
                if not (cursor := page.next_cursor):
                    return
            raise RuntimeError(f"{self._server.name} lists over {MOST_PAGES} pages of tools.")

        await self._use(pages, self._server.start_timeout)
        return [
            {
                "name": tool.name,
                "description": tool.description or "",
                "parameters": tool.input_schema,
                "read_only": bool(tool.annotations and tool.annotations.read_only_hint),
                "wrapped": list((tool.output_schema or {}).get("properties", ())) == ["result"],
            }
            for tool in tools
        ]

    async def call(self, name: str, arguments: dict[str, Any], *, wrapped: bool) -> Any:
        """`wrapped` says that the server boxes this tool's value as `{"result": value}`."""
        result = await self._use(lambda client: client.call_tool(name, arguments))
        text, data = "\n".join(map(_text, result.content)), result.structured_content
        if result.is_error:
            raise RuntimeError(text or str(data or f"{name} failed and gave no reason."))
        if data is None:
            return text
        return data["result"] if wrapped and list(data) == ["result"] else data

    async def close(self) -> None:
        self._scope.cancel()
        await outlast(self._owner)

    async def _use(self, work: Callable[[Client], Awaitable[T]], limit: float | None = None) -> T:
        if not await self._outruns_the_end(self._client, self._server.start_timeout):
            raise await self._loss("could not be " + ("reached" if self._server.url else "started"))
        task = asyncio.ensure_future(work(self._client.result()))
        try:
            if await self._outruns_the_end(task, limit):
                return task.result()
        except (ConnectionClosedError, SessionNotFoundError) as error:
            self._cause = self._cause or error_text(error)
        finally:
            await cancel(task)
        raise await self._loss("stopped answering")

    async def _outruns_the_end(self, work: "asyncio.Future[Any]", limit: float | None) -> bool:
        first = asyncio.FIRST_COMPLETED
        done, _ = await asyncio.wait([work, self._owner], timeout=limit, return_when=first)
        if not done:
            self._cause = f"no answer in {limit:g} s; start_timeout= allows more"
        return work.done()

    async def _loss(self, what: str) -> ConnectionError:
        self.lost = True
        await self.close()
        cause = f"it answered HTTP {self._status}" if self._status >= 400 else self._cause
        said = f"\nIts last stderr: {self._stderr}" if self._stderr else ""
        heading = f"The MCP server {self._server.name} {what}"
        return ConnectionError(f"{heading}: {cause.rstrip('.') or 'it has closed'}.{said}")

    async def _own(self) -> None:
        with tempfile.TemporaryFile("a+b") as stderr:
            try:
                with self._scope:
                    async with contextlib.AsyncExitStack() as stack:
                        client = Client(await self._transport(stack, stderr), cache=None)
                        self._client.set_result(await stack.enter_async_context(client))
                        await anyio.sleep_forever()
            except Exception as error:
                self._cause = self._cause or self._explain(error)
            stderr.seek(max(stderr.seek(0, os.SEEK_END) - 2000, 0))
            self._stderr = stderr.read().decode(errors="replace").strip()

    async def _transport(self, stack: contextlib.AsyncExitStack, stderr: IO[bytes]) -> Any:
        server = self._server
        if not server.url:
            command, *args = server.argv
            cwd = os.fspath(server.cwd) if server.cwd else None
            start = StdioServerParameters(command=command, args=args, env=dict(server.env), cwd=cwd)
            return stdio_client(start, cast(TextIO, stderr))

        async def note(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._status = response.status_code

        http = httpx2.AsyncClient(
            headers=server.headers,
            timeout=httpx2.Timeout(30, read=None),  # a tool's own timeout is what limits a call
            event_hooks={"response": [note]},
        )
        return streamable_http_client(server.url, http_client=await stack.enter_async_context(http))

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, FileNotFoundError) and self._server.argv:
            spaced = " " in self._server.argv[0] and not os.path.exists(self._server.argv[0])
            hint = ". Give each word of the command as its own argument" * spaced
            return f"{error.filename!r} was not found{hint}"
        return error_text(error)


def _text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
        case types.EmbeddedResource():
            return f"[binary resource {block.resource.uri}, not shown]"
        case types.ResourceLink():
            return f"[resource {block.uri}]"
    return f"[{block.mime_type} {block.type}, not shown]"
