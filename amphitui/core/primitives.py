"""The seven things that a generator may yield. Each is a request; the engine carries it out."""

import copy
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

from amphitui.model.messages import Message, Tool
from amphitui.model.protocols import Constraint

Steps = AsyncGenerator[Any, Any]
"""The return type of `on_workflow`, `on_agent` and the hooks."""

Until = Callable[[Any], bool | Awaitable[bool]]
LlmProtocol = Literal["chat", "structure_output", "tool_selector"]


class Expectation(NamedTuple):
    test: Callable[[Any], object]
    why: str


@dataclass(init=False)
class ActionCall:
    """Call a tool. Sends back `[ToolResult]`; a list of calls runs at once, with a result for each.

    Every keyword is an argument of the tool, so the options are methods. Each gives a new call.
    """

    tool_name: str
    description: str
    tool_args: dict[str, Any]
    expectations: ClassVar[tuple[Expectation, ...]] = ()
    may_fail: ClassVar[bool] = False
    allowed_errors: ClassVar[tuple[str, ...]] = ()
    unless_in_doubt: ClassVar[bool] = False

    def __init__(self, name: str | None = None, /, *, description: str = "", **tool_args: Any):
        # After a positional name, `tool_name=` is an argument like any other.
        self.tool_name = tool_args.pop("tool_name", None) if name is None else name
        if not isinstance(self.tool_name, str):
            raise TypeError('ActionCall takes the name of a tool, as in ActionCall("add", a=1).')
        self.description = description
        self.tool_args = tool_args

    def expect(self, test: Callable[[Any], object], why: str = "") -> Self:
        """Fail the step unless `test(result)` holds. `why` says in words what must be true."""
        if not callable(test):
            raise TypeError('expect takes a function, as in expect(lambda n: n > 0, "in stock").')
        why = why or f"it must pass the check {getattr(test, '__name__', '')}".rstrip()
        return self._with(expectations=(*self.expectations, Expectation(test, why)))

    def allow_failure(self, *errors: str, unless_in_doubt: bool = False) -> Self:
        """Have a failure sent back as a `ToolResult` with its error, and start no recovery.

        With `errors`, the failure must have one of those texts, apart from the call's own values.
        With `unless_in_doubt`, a write that may have been done, as after a timeout, still fails.
        """
        if not all(isinstance(each, str) for each in errors):
            raise TypeError('allow_failure takes the texts of errors, as in ("404 Not Found").')
        return self._with(may_fail=True, allowed_errors=errors, unless_in_doubt=unless_in_doubt)

    def _with(self, **options: Any) -> Self:
        call = copy.copy(self)
        vars(call).update(options)
        return call


@dataclass
class HumanCall:
    """Ask a person. Sends back the answer."""

    prompt: str = ""
    channel: str | None = None


@dataclass
class LLMCall:
    """Ask the model once. Build one with `chat`, `structure_output` or `tool_selector`."""

    protocol: LlmProtocol
    prompt: str = ""
    history: list[Message] | None = None
    constraint: Constraint | None = None
    tools: list[Tool] | None = None

    def __post_init__(self) -> None:
        if self.protocol not in ("chat", "structure_output", "tool_selector"):
            raise ValueError(
                f"LLMCall has no protocol {self.protocol!r}; use chat, structure_output or "
                "tool_selector."
            )
        if self.protocol == "structure_output" and self.constraint is None:
            raise ValueError("LLMCall.structure_output needs a constraint.")
        if self.protocol == "tool_selector" and not self.tools:
            raise ValueError("LLMCall.tool_selector needs at least one tool.")
        if self.protocol == "chat" and (self.constraint is not None or self.tools is not None):
            raise ValueError(
                "LLMCall.chat takes no constraint or tools; use structure_output or tool_selector."
            )

    @classmethod
    def chat(cls, prompt: str, *, history: list[Message] | None = None) -> Self:
        """Sends back the reply's text."""
        return cls("chat", prompt, history)

    @classmethod
    def structure_output(
        cls, prompt: str, *, constraint: Constraint, history: list[Message] | None = None
    ) -> Self:
        """Sends back a value that fits the constraint."""
        return cls("structure_output", prompt, history, constraint)

    @classmethod
    def tool_selector(
        cls, prompt: str, *, tools: list[Tool], history: list[Message] | None = None
    ) -> Self:
        """Sends back `(calls, text)`. Nothing is executed."""
        return cls("tool_selector", prompt, history, tools=tools)


@dataclass
class EnterAgent:
    """Hand a goal to `on_agent`. Sends back what it gives to `RETURN`."""

    goal: str = ""


@dataclass
class ThinkUnit:
    """Run a declared `think_unit`. Sends back the text of its latest think."""

    name: str
    until: Until | None = None
    max_attempts: int | None = None


@dataclass
class ThinkAgent:
    """Run a declared `think_agent`. Sends back the result that it signals."""

    name: str
    goal: str | None = None
    expose_tools: list[str] | None = None


@dataclass
class RETURN:
    """End this generator with a value; an async generator cannot `return` one."""

    value: Any = None


Call = ActionCall | HumanCall | LLMCall
