"""What one round of observe, think and act leaves behind."""

import os
from dataclasses import dataclass
from typing import Any

from pydantic import ConfigDict, Field, field_validator

from amphitui.effects.span import active_span
from amphitui.model.messages import Data


def new_call_id() -> str:
    span = active_span()
    return span.call_id() if span else f"call_{os.urandom(12).hex()}"


class Strict(Data):
    model_config = ConfigDict(extra="forbid", arbitrary_types_allowed=True)


class ToolArgument(Strict):
    name: str
    value: Any


class StepToolCall(Strict):
    call_id: str = Field(default_factory=new_call_id)
    tool: str
    tool_arguments: list[ToolArgument]
    extras: dict[str, Any] | None = Field(default=None, exclude_if=lambda v: not v, repr=False)
    """See `ToolCall.extras`."""
    error: str | None = Field(default=None, exclude_if=lambda v: not v, repr=False)
    """See `ToolCall.error`."""

    @field_validator("call_id", mode="before")
    @classmethod
    def _fill_in(cls, given: object) -> object:
        return given or new_call_id()

    @property
    def arguments(self) -> dict[str, Any]:
        return {argument.name: argument.value for argument in self.tool_arguments}


class ThinkResult(Strict):
    """A decision. One with no calls finishes the think."""

    step_content: str = ""
    tool_calls: list[StepToolCall] = Field(default_factory=list)


class ActionStepResult(Strict):
    tool_id: str
    tool_name: str
    tool_arguments: dict[str, Any]
    tool_result: Any
    success: bool = True
    error: str | None = None


class ActionResult(Strict):
    results: list[ActionStepResult]


class OTARecord(Data):
    """One round. Hooks may add fields of their own."""

    model_config = ConfigDict(extra="allow", arbitrary_types_allowed=True)

    observation_result: Any = None
    think_result: Any = None
    action_result: Any = None


class Step(Strict):
    result: Any = None


@dataclass
class ToolResult:
    """What a workflow receives for an `ActionCall`."""

    tool_name: str
    tool_arguments: dict[str, Any]
    result: Any
    success: bool = True
    error: str | None = None
    recovered: bool = False
    """The call failed, and the agent supplied `result`."""
