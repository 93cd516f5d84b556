"""Tools. However one is called, its arguments are checked and the call is an effect."""

import asyncio
import copy
import difflib
import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Self, TypedDict, Unpack, get_args

from amphitui.core.signature import BadArguments, Signature, coerce, convert
from amphitui.effects.failures import Exited
from amphitui.effects.perform import Effect, perform
from amphitui.effects.span import active_span
from amphitui.effects.tasks import off_the_loop, within
from amphitui.model.messages import Tool
from amphitui.trace.events import Access

_unguarded = ContextVar("unguarded", default=False)
"""Set while a worker is made for a call that is already an effect."""


class Policy(TypedDict, total=False):
    access: Access
    """`read` may be repeated freely; `write`, the default, never runs twice unasked; `local`
    changes only this process, so a replay runs it again."""
    timeout: float | None
    """Seconds, not counting any wait for a person."""
    approval: bool
    """Whether a person must allow each call."""


class ToolSpec:
    """A tool. A subclass overrides `run`, or `create_worker` as programs for the original do."""

    access: Access = "write"
    timeout: float | None = None
    approval = False
    _tool_name: str | None = None
    _tool_description: str | None = None
    _tool_parameters: dict[str, Any] | None = None

    def __init__(
        self,
        tool_name: str | None = None,
        tool_description: str | None = None,
        tool_parameters: dict[str, Any] | None = None,
        **policy: Unpack[Policy],
    ) -> None:
        self._tool_name = tool_name
        self._tool_description = tool_description
        self._tool_parameters = tool_parameters
        self._adopt(policy)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if own := vars(cls).get("create_worker"):
            cls.create_worker = _guarded(own)  # type: ignore[method-assign,assignment]

    @property
    def tool_name(self) -> str:
        return self._tool_name or ""

    @property
    def tool_description(self) -> str:
        return self._tool_description or ""

    @property
    def tool_parameters(self) -> dict[str, Any]:
        return self._tool_parameters or {"type": "object", "properties": {}}

    @property
    def returns(self) -> Any:
        """The type of the result."""
        return Any

    def to_tool(self) -> Tool:
        return Tool(
            name=self.tool_name, description=self.tool_description, parameters=self.tool_parameters
        )

    def configured(self, **policy: Unpack[Policy]) -> Self:
        """Give a copy with another policy, as in `bash_tool.configured(approval=True)`."""
        spec = copy.copy(self)
        spec._adopt(policy)
        return spec

    def call(self, arguments: Mapping[str, Any]) -> Awaitable[Any]:
        try:
            return perform(_Call(self, arguments))
        except BadArguments as error:
            return refuse(self.tool_name, arguments, error)

    def bind(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Give the arguments as the tool takes them, or raise `BadArguments`."""
        schema = self.tool_parameters
        if missing := [name for name in schema.get("required", ()) if name not in arguments]:
            raise BadArguments(f"Bad arguments for {self.tool_name}: {missing[0]} is required.")
        return coerce(schema, arguments)

    def run(self, arguments: dict[str, Any]) -> Awaitable[Any]:
        """Do the work, with arguments that `bind` has passed."""
        raise NotImplementedError(f"{type(self).__name__} must override run().")

    def create_worker(self) -> Any:
        """Give an object whose `await arun(**arguments)` calls the tool."""
        return _Worker(self.run if _unguarded.get() else functools.partial(ToolSpec.call, self))

    def _work(self, arguments: dict[str, Any]) -> Awaitable[Any]:
        if type(self).create_worker is ToolSpec.create_worker:
            return self.run(arguments)
        work: Awaitable[Any] = _own_worker(self).arun(**arguments)
        return work

    def _adopt(self, policy: Policy) -> None:
        if unknown := policy.keys() - Policy.__annotations__.keys():
            raise TypeError(f"A tool takes access, timeout and approval, not {min(unknown)}.")
        if policy.get("access", "write") not in get_args(Access):
            raise ValueError(f"access is read, write or local, not {policy['access']!r}.")
        if (timeout := policy.get("timeout")) is not None and not timeout > 0:
            raise ValueError(f"timeout is a number of seconds above zero, not {timeout!r}.")
        vars(self).update(policy)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.tool_name}>"


class FunctionToolSpec(ToolSpec):
    """A function as a tool. Its signature is read on first use, when later classes exist too."""

    def __init__(
        self,
        func: Callable[..., Any],
        tool_name: str | None = None,
        tool_description: str | None = None,
        tool_parameters: dict[str, Any] | None = None,
        **policy: Unpack[Policy],
    ) -> None:
        if not callable(func):
            raise TypeError(f"A tool is a function or a ToolSpec, not {type(func).__name__}.")
        named = getattr(getattr(func, "func", func), "__name__", type(func).__name__)
        super().__init__(tool_name or named, tool_description, tool_parameters, **policy)
        self.func = func
        self.blocks = not any(map(inspect.iscoroutinefunction, (func, type(func).__call__)))

    @classmethod
    def from_raw(
        cls,
        func: Callable[..., Any],
        tool_name: str | None = None,
        tool_description: str | None = None,
        tool_parameters: dict[str, Any] | None = None,
        **policy: Unpack[Policy],
    ) -> Self:
        if inspect.ismethod(func):
            raise ValueError("from_raw takes a function; declare a method with OTAContext.tool().")
        return cls(func, tool_name, tool_description, tool_parameters, **policy)

    @functools.cached_property
    def signature(self) -> Signature:
        return Signature(self.func, self.tool_name)

    @property
    def tool_description(self) -> str:
        return self._tool_description or self.signature.description

    @property
    def tool_parameters(self) -> dict[str, Any]:
        return self._tool_parameters or self.signature.schema

    @property
    def returns(self) -> Any:
        return self.signature.returns

    def bind(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        if self._tool_parameters:
            arguments = coerce(self._tool_parameters, arguments)
        return self.signature.bind(arguments)

    def run(self, arguments: dict[str, Any]) -> Awaitable[Any]:
        leading = []
        if self.signature.positional:
            arguments = dict(arguments)
            leading = [arguments.pop(p.name, p.default) for p in self.signature.positional]
        if self.blocks:
            return off_the_loop(functools.partial(self.func, *leading, **arguments))
        work: Awaitable[Any] = self.func(*leading, **arguments)
        return work


class _Worker:
    def __init__(self, call: Callable[[dict[str, Any]], Awaitable[Any]], own: Any = None) -> None:
        self._call = call
        self._own = own

    async def arun(self, /, **arguments: Any) -> Any:
        return await self._call(arguments)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_own"), name)


def _guarded(create: Callable[[ToolSpec], Any]) -> Callable[[ToolSpec], Any]:
    """Make a subclass's worker an effect too, for code that runs a worker by itself."""

    @functools.wraps(create)
    def create_worker(spec: ToolSpec) -> Any:
        if _unguarded.get() or active_span() is None:
            return create(spec)
        return _Worker(functools.partial(ToolSpec.call, spec), _own_worker(spec))

    return create_worker


def _own_worker(spec: ToolSpec) -> Any:
    token = _unguarded.set(True)
    try:
        return spec.create_worker()
    finally:
        _unguarded.reset(token)


def access_of(spec: ToolSpec) -> Access:
    """A subclass written for the original may have an `access` that means something else."""
    return spec.access if spec.access in ("read", "local") else "write"


class _Call(Effect):
    kind = "tool"

    def __init__(self, spec: ToolSpec, arguments: Mapping[str, Any]) -> None:
        self.name = spec.tool_name
        self.access = access_of(spec)
        self.approval = spec.approval
        self._spec = spec
        self._arguments = arguments
        self._bound = spec.bind(arguments)

    def request(self) -> dict[str, Any]:
        return dict(self._arguments)

    def execute(self) -> Awaitable[Any]:
        timeout = self._spec.timeout
        return self._run() if timeout is None else self._run_within(timeout)

    async def _run_within(self, timeout: float) -> Any:
        # A thread cannot be stopped, and whoever might try the call again must know that.
        blocks = isinstance(self._spec, FunctionToolSpec) and self._spec.blocks
        return await within(timeout, self._run(), "; it is still running, and may finish" * blocks)

    async def _run(self) -> Any:
        try:
            return await self._spec._work(self._bound)
        except SystemExit as exit:
            raise Exited(exit) from exit
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) is None or task.cancelling():
                raise
            raise RuntimeError("something that it was waiting for was cancelled") from error

    def edit(self, arguments: dict[str, Any]) -> Effect:
        return _Call(self._spec, arguments)

    def adopt(self, result: Any) -> Any:
        return convert(self._spec.returns, result)

    def declared(self) -> Iterable[object]:
        return self._spec.returns, getattr(self._spec, "func", None)


class _Refusal(Effect):
    """A call that cannot be made. It is recorded like any other, and fails."""

    kind = "tool"
    holdable = False
    remark = " (refused: no such tool, or bad arguments)"

    def __init__(self, name: str, arguments: Mapping[str, Any], error: Exception) -> None:
        self.name = name
        self._arguments = arguments
        self._error = error

    def request(self) -> dict[str, Any]:
        return dict(self._arguments)

    async def execute(self) -> Any:
        raise self._error


def refuse(name: str, arguments: Mapping[str, Any], error: Exception) -> Awaitable[Any]:
    return perform(_Refusal(name, arguments, error))


def find_tool(tools: Sequence[ToolSpec], name: str) -> ToolSpec | None:
    for spec in reversed(tools):
        if spec.tool_name == name:
            return spec
    return None


def call_tool(tools: Sequence[ToolSpec], name: str, arguments: Mapping[str, Any]) -> Awaitable[Any]:
    if (spec := find_tool(tools, name)) is not None:
        return ToolSpec.call(spec, arguments)
    names = [spec.tool_name for spec in tools]
    close = difflib.get_close_matches(name, names, 1)
    hint = f"Did you mean {close[0]}?" if close else f"The tools are: {', '.join(names) or 'none'}."
    return refuse(name, arguments, LookupError(f"There is no tool named {name!r}. {hint}"))
