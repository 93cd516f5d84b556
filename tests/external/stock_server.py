"""A real MCP server: over stdio, or over HTTP on the socket whose descriptor is its argument."""

import os
import socket
import sys

import anyio
import uvicorn
from mcp import types
from mcp.server.mcpserver import MCPServer

server = MCPServer("stock", log_level="ERROR")
shelf = {"bolt": 3}


@server.tool(annotations=types.ToolAnnotations(read_only_hint=True))
def count(item: str) -> int:
    """Count an item."""
    return shelf.get(item, 0)


@server.tool(name="stock.add")
def add(item: str, amount: int = 1) -> dict[str, int]:
    """Put more on the shelf."""
    shelf[item] = shelf.get(item, 0) + amount
    return shelf


@server.tool()
def locked() -> types.CallToolResult:
    content = [types.TextContent(type="text", text="locked")]
    return types.CallToolResult(content=content, structured_content={"rows": 0}, is_error=True)


@server.tool()
def rows() -> types.CallToolResult:
    return types.CallToolResult(content=[], structured_content={"rows": 2})


@server.tool(structured_output=False)
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
async def hang() -> None:
    with open("hanging", "w") as mark:
        mark.write(f"{os.getpid()}\n")
    await anyio.sleep_forever()


@server.tool()
def die() -> None:
    print("disk on fire", file=sys.stderr, flush=True)
    os._exit(1)


def guarded(app):
    async def guard(scope, receive, send):
        if scope["type"] != "http" or (b"authorization", b"Bearer open-sesame") in scope["headers"]:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401, "headers": []})
        return await send({"type": "http.response.body"})

    return guard


if __name__ == "__main__":
    with open("started", "a") as log:
        log.write(f"{os.getpid()}\n")
    if sys.argv[1:]:
        config = uvicorn.Config(guarded(server.streamable_http_app()), log_level="error")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        server.run()
