"""The tools of an MCP server, as tools of ours.

The list of tools is an effect and a server starts only when something live needs it, so a replay
never starts one. A run has one connection to each server, which closes with the run.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from pydantic_core import to_jsonable_python

from amphitui.core.signature import BadArguments, coerce
from amphitui.core.tool import ToolSpec
from amphitui.effects.perform import Effect, perform
from amphitui.effects.span import active_span
from amphitui.external.loading import load
from amphitui.trace.tags import looks_secret

if TYPE_CHECKING:
    from amphitui.external.link import Link

Word = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class McpServer:
    """How to reach a server. Make one with `stdio` or `http`, and give it to `tools_from`."""

    name: str
    argv: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: Word | None = field(default=None, repr=False)
    url: str = field(default="", repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    start_timeout: float = 60.0

    @classmethod
    def stdio(
        cls,
        command: Word,
        *args: Word,
        env: Mapping[str, str] | None = None,
        cwd: Word | None = None,
        name: str = "",
        start_timeout: float = 60.0,
    ) -> Self:
        """A program to start. It gets `env` and the basics, like PATH and HOME, and no more."""
        if not all(isinstance(word, str | os.PathLike) for word in (command, *args)):
            raise TypeError('Give each word of the command as text: stdio("npx", "-y", "server").')
        argv = tuple(os.fspath(word) for word in (command, *args))
        words = [PurePath(word).name for word in argv if not word.startswith("-")]
        name = name or " ".join(words[:2])
        return cls(name, argv, dict(env or {}), cwd, start_timeout=start_timeout)

    @classmethod
    def http(
        cls,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        name: str = "",
        start_timeout: float = 60.0,
    ) -> Self:
        """A server that is already running, over streamable HTTP."""
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("An MCP server's URL looks like https://host/mcp.")
        name = name or parts.netloc.rpartition("@")[2]
        return cls(name, url=url, headers=dict(headers or {}), start_timeout=start_timeout)

    async def list_tools(self) -> list[ToolSpec]:
        if (span := active_span()) and span.session.recorder:
            for name, value in self._secrets().items():
                span.session.recorder.tags.learn(name, value)
        listed = await perform(_Listing(self))
        return [_McpTool(self, entry) for entry in listed["tools"]]

    def _secrets(self) -> dict[str, str]:
        found = {}
        for name, value in {**self.env, **self.headers}.items():
            if name.lower() == "authorization":
                found[name] = value.rpartition(" ")[2]
            elif looks_secret(name.replace("-", "_"), value):
                found[name] = value
        return found


async def _link(server: McpServer) -> "Link":
    await load("link")
    from amphitui.external.link import Link

    if (span := active_span()) is None:
        raise RuntimeError(f"The tools of {server.name} can be used only during a run.")
    session = span.session
    link: Link | None = session.resources.get(server)
    if link is None or link.lost:
        if link is not None:
            span.say(f"Connecting to {server.name} again; it may have lost its state.", "warning")
        link = session.resources[server] = Link(server)
        session.exits.push_async_callback(link.close)
    return link


class _Listing(Effect):
    """Like a tool's body, the way to reach a server may change without parting from a recording."""

    kind = "value"
    name = "mcp_tools"

    def __init__(self, server: McpServer) -> None:
        self._server = server

    def request(self) -> dict[str, Any]:
        return {}

    async def execute(self) -> dict[str, Any]:
        return {
            "server": self._server.name,
            "tools": await (await _link(self._server)).list_tools(),
        }


class _McpTool(ToolSpec):
    def __init__(self, server: McpServer, entry: dict[str, Any]) -> None:
        super().__init__(entry["name"], entry["description"], entry["parameters"])
        self.access = "read" if entry["read_only"] else "write"
        self._server = server
        self._entry = entry

    def bind(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        schema = self.tool_parameters
        try:
            bound = coerce(schema, to_jsonable_python(dict(arguments)))
            problems = _problems(schema, bound)
        except ValueError as error:
            problems = [str(error)]
        if problems:
            takes = ", ".join(schema.get("properties", ())) or "no arguments"
            listed = "; ".join(problem[:200] for problem in problems[:10])
            raise BadArguments(f"Bad arguments for {self.tool_name}: {listed}. It takes {takes}.")
        return bound

    async def run(self, arguments: dict[str, Any]) -> Any:
        link = await _link(self._server)
        return await link.call(self._entry["name"], arguments, wrapped=self._entry["wrapped"])


def _problems(schema: dict[str, Any], arguments: dict[str, Any]) -> list[str]:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    if "properties" in schema and not schema.keys() & {"allOf", "anyOf", "oneOf", "$ref", "if"}:
        # Most servers drop a misspelt argument and run on their defaults.
        schema = {"additionalProperties": False, **schema}
    try:
        # An empty registry keeps a `$ref` from being fetched.
        checker = validators.validator_for(schema, Draft202012Validator)(
            schema, registry=Registry()
        )
        errors = list(checker.iter_errors(arguments))
    except Exception:
        return []  # the schema is broken, so the server must judge
    return [f"{'.'.join(map(str, e.path))}: {e.message}".removeprefix(": ") for e in errors]
