"""Makes one call of a tool, as an effect. A call that is refused or skipped is recorded too."""

import asyncio
import uuid
from collections.abc import Awaitable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any, Protocol

from amphitui.core.signature import BadArguments, convert, describe_type
from amphitui.core.tool_iterators import drain_any, is_iterator
from amphitui.effects.concurrency import within
from amphitui.effects.effect import Effect
from amphitui.effects.failures import Exited
from amphitui.effects.perform import perform
from amphitui.effects.replay import Past
from amphitui.effects.retry_and_rate_limit import RetryAndRate, RetryingCall
from amphitui.effects.span import Span, current_span
from amphitui.effects.tool_state import ToolState
from amphitui.trace.events import Access
from amphitui.trace.pending_requests import may_have_run

_FIRST_ARGUMENT = "__args__"
_running: ContextVar["_Call"] = ContextVar("running")


class CallableTool(Protocol):
    """The part of a `ToolSpec` that a call uses."""

    access: Access
    approval: bool
    timeout: float | None
    _retry_and_rate: RetryAndRate | None
    _after_timeout: str
    _state: ToolState | None

    @property
    def tool_name(self) -> str: ...
    @property
    def tool_parameters(self) -> dict[str, Any]: ...
    @property
    def returns(self) -> Any: ...
    def bind(self, arguments: Mapping[str, Any]) -> dict[str, Any]: ...
    def _work(self, arguments: dict[str, Any]) -> Awaitable[Any]: ...


class Skipped(RuntimeError):
    """A model's call was not made, because a write before it in the same reply failed."""


def idempotency_key() -> str:
    """Inside a tool: a text that is the same on every attempt at this call of this run.

    Send it to a service that takes one, so that a retry or a resume cannot do the work twice.
    """
    if (call := _running.get(None)) is None:
        raise RuntimeError("idempotency_key() can be called only inside a tool that is running.")
    return call.key()


def key_of(run_name: str, call_id: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{run_name} {call_id}"))


def access_of(spec: CallableTool) -> Access:
    """Return a tool's access, or `write` if it is not one that we know.

    A subclass written for the original may have an `access` that means something else.
    """
    return spec.access if getattr(spec, "access", None) in ("read", "local") else "write"


def call_spec(
    spec: CallableTool, arguments: Mapping[str, Any], skipped: Skipped | None = None
) -> Awaitable[Any]:
    try:
        call = _Call(spec, arguments) if skipped is None else _SkippedCall(spec, arguments, skipped)
    except BadArguments as error:
        return refuse(spec.tool_name, arguments, error)
    return perform(call)


def _name_first_argument(spec: CallableTool, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """As in the original, an argument named `__args__` is for the tool's first parameter."""
    names = list(spec.tool_parameters.get("properties", ()))
    if not names or names[0] in arguments or _FIRST_ARGUMENT in names:
        return arguments
    return {
        names[0] if name == _FIRST_ARGUMENT else name: value for name, value in arguments.items()
    }


def refuse(name: str, arguments: Mapping[str, Any], error: Exception) -> Awaitable[Any]:
    return perform(_Refusal(name, arguments, error))


class _Call(Effect):
    kind = "tool"
    _span: Span | None = None
    _retry_of: "_Call | None" = None
    """The failed write that a model is trying again with this call."""
    _key = ""

    def __init__(self, spec: CallableTool, arguments: Mapping[str, Any]) -> None:
        self.name = spec.tool_name
        self.access = access_of(spec)
        self.approval = spec.approval
        self.state = spec._state
        self._spec = spec
        self._arguments = arguments
        self._bound = spec.bind(
            _name_first_argument(spec, arguments) if _FIRST_ARGUMENT in arguments else arguments
        )
        self._parent = parent = current_span.get(None)
        if parent is not None and parent.chosen_by_model and parent.session.failed_writes:
            self._retry_of = parent.session.failed_writes.pop(self._retry_identity(), None)

    def key(self) -> str:
        if self._retry_of is not None:
            return self._retry_of.key()
        if (span := self._span) is not None and span.session.name:
            return span.session.taken_keys.get(span.id) or key_of(span.session.name, span.id)
        self._key = self._key or str(uuid.uuid4())  # this run is not saved, so it never resumes
        return self._key

    def failed(self) -> None:
        if self._parent and access_of(self._spec) == "write":
            self._parent.session.failed_writes[self._retry_identity()] = self._retry_of or self

    def _retry_identity(self) -> str:
        try:
            return repr((self.name, sorted(self._bound.items())))
        except Exception:  # an argument's own `__repr__` may fail
            return str(id(self))

    def started(self, span: Span) -> None:
        self._span = span

    def request(self) -> dict[str, Any]:
        return dict(self._arguments)

    def execute(self) -> Awaitable[Any]:
        if (retry_and_rate := self._spec._retry_and_rate) is None:
            return self._attempt()
        return RetryingCall(self._attempt, retry_and_rate, self.access, self._span).run()

    def _attempt(self) -> Awaitable[Any]:
        timeout = self._spec.timeout
        if timeout is None:
            return self._run()
        return within(timeout, self._run(), self._spec._after_timeout)

    async def _run(self) -> Any:
        token = _running.set(self)
        try:
            result = await self._spec._work(self._bound)
            return await drain_any(result) if is_iterator(result) else result
        except SystemExit as exit:
            raise Exited(exit) from exit
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) is None or task.cancelling():
                raise
            raise RuntimeError("something that it was waiting for was cancelled") from error
        finally:
            _running.reset(token)

    def edit(self, arguments: dict[str, Any]) -> Effect:
        edited = _Call(self._spec, arguments)
        edited._span = self._span
        return edited

    def convert_supplied_result(self, result: Any) -> Any:
        try:
            return convert(self._spec.returns, result)
        except ValueError:
            raise ValueError(f"it must be {describe_type(self._spec.returns)}") from None

    def result_types(self) -> Iterable[object]:
        return self._spec.returns, getattr(self._spec, "func", None)


class _SkippedCall(_Call):
    """A call that is skipped.

    It has the digest of the real call, so if a recording made that call, the recorded outcome is
    used.
    """

    def __init__(self, spec: CallableTool, arguments: Mapping[str, Any], error: Skipped) -> None:
        super().__init__(spec, arguments)
        self._error: Skipped | None = error
        self.access = "read"
        self.approval = False
        self.holdable = False
        self.state = None

    async def before_replay(self, past: Past) -> None:
        node = past.node
        if getattr(node.start, "access", "read") != "read" and (node.end or may_have_run(node)):
            self._error = None
            self.access = access_of(self._spec)
            self.holdable = True
            self.state = self._spec._state

    def execute(self) -> Awaitable[Any]:
        if self._error is not None:
            raise self._error
        return super().execute()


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
