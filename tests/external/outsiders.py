"""External agents for tests: one that talks to the bridge over HTTP, and CLIs made of Python."""

import asyncio
import json
import sys
import textwrap
from urllib.parse import urlsplit

from amphitui import (
    AgentResult,
    AgentWorker,
    AmphibiousAutoma,
    BaseAgent,
    Context,
    ThinkAgent,
    think_agent,
)


class Wire:
    """JSON-RPC over HTTP, with nothing between a test and the connection."""

    def __init__(self, request):
        (self.server,) = request.mcp_servers.values()
        self.url = urlsplit(self.server["url"])
        self.ids = iter(range(1, 10**6))

    async def post(self, message, **headers):
        """Give the status and the body. Cancelling this closes the connection."""
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        sent = {
            "Host": self.url.netloc,
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": "2025-06-18",
            "Content-Length": len(body),
            "Connection": "close",
            **self.server["headers"],
            **headers,
        }
        head = "".join(f"{name}: {value}\r\n" for name, value in sent.items())
        reader, writer = await asyncio.open_connection(self.url.hostname, self.url.port)
        try:
            writer.write(f"POST {self.url.path} HTTP/1.1\r\n{head}\r\n".encode() + body)
            head, _, body = (await reader.read()).partition(b"\r\n\r\n")
            return int(head.split()[1]), body
        finally:
            writer.close()

    async def call(self, name, /, **arguments):
        """Give the text of the result, after `error: ` if it is one."""
        params = {"name": name, "arguments": arguments}
        _, body = await self.post({"id": next(self.ids), "method": "tools/call", "params": params})
        result = json.loads(body)["result"]
        return "error: " * result["isError"] + result["content"][0]["text"]

    async def tools(self):
        _, body = await self.post({"id": next(self.ids), "method": "tools/list"})
        return [tool["name"] for tool in json.loads(body)["result"]["tools"]]


class Outsider(BaseAgent):
    """Does `work(wire)`, and calls agent_done with whatever that gives."""

    def __init__(self, work, usage=None):
        self.work = work
        self.usage = usage
        self.requests = []

    async def run(self, request):
        self.requests.append(request)
        wire = Wire(request)
        if (result := await self.work(wire)) is None:
            return AgentResult(None, 0, "process_exit")
        await wire.call("agent_done", result=result)
        return AgentResult(await request.done_signal, 0, "agent_done", self.usage)


def calling(*calls, usage=None):
    """Make an agent that makes these calls; its result has a line for each reply."""

    async def work(wire):
        return "\n".join([await wire.call(name, **arguments) for name, arguments in calls])

    return Outsider(work, usage)


def delegator(tools, driver, **options):
    class Delegator(AmphibiousAutoma[tools, Context]):
        helper = think_agent(AgentWorker(driver), **options)

        async def on_agent(self, ota_context, context=None):
            yield ThinkAgent("helper")

    return Delegator


PRELUDE = """
import json, os, subprocess, sys, time, urllib.request

def emit(**event):
    print(json.dumps(event), flush=True)

def call(name, **arguments):
    config = json.loads(sys.argv[sys.argv.index("--mcp-config") + 1])
    (server,) = config["mcpServers"].values()
    headers = {k: os.path.expandvars(v) for k, v in server["headers"].items()}
    headers |= {"Content-Type": "application/json", "Accept": "application/json"}
    params = {"name": name, "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    reply = urllib.request.urlopen(urllib.request.Request(server["url"], body.encode(), headers))
    return json.load(reply)["result"]["content"][0]["text"]
"""


def cli(folder, source):
    """Write a program. It can `emit` an event, and `call` the bridge as claude would."""
    path = folder / "my cli"
    script = folder / "my_cli.py"
    script.write_text(PRELUDE + textwrap.dedent(source))
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "{script}" "$@"\n')
    path.chmod(0o755)
    return path
