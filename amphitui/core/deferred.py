"""The record of a workflow step, built only if someone looks at it.

A record is six pydantic objects, which cost several times as much as the rest of a step, and most
workflows never read one. So a step with no hooks leaves a stand-in that turns into the real
`OTARecord` when any attribute of it is touched.
"""

from typing import Any

from amphitui.core.decisions import step_call
from amphitui.core.records import (
    SLOTS,
    ActionResult,
    OTARecord,
    make_action,
    make_decision,
    make_result,
)

_get, _set = object.__getattribute__, object.__setattr__


class Draft:
    """What is known of a step with one tool call."""

    __slots__ = ("arguments", "call_id", "description", "outcome", "seen", "tool")

    def __init__(
        self, seen: Any, description: str, call_id: str, tool: str, arguments: dict[str, Any]
    ) -> None:
        self.seen = seen
        self.description = description
        self.call_id = call_id
        self.tool = tool
        self.arguments = arguments
        self.outcome: tuple[Any, str | None] | None = None
        """The result and the error, once the call has ended."""

    def result_fields(self) -> dict[str, Any]:
        result, error = self.outcome or (None, None)
        return {
            "tool_id": self.call_id,
            "tool_name": self.tool,
            "tool_arguments": self.arguments,
            "tool_result": result,
            "success": error is None,
            "error": error,
        }

    def action(self) -> ActionResult | None:
        return self.outcome and make_action(results=[make_result(**self.result_fields())])

    def record(self) -> OTARecord:
        calls = [step_call(self.tool, self.arguments, call_id=self.call_id)]
        decision = make_decision(step_content=self.description, tool_calls=calls)
        return OTARecord(
            observation_result=self.seen, think_result=decision, action_result=self.action()
        )


class _StandIn(OTARecord):
    def __getattribute__(self, name: str) -> Any:
        return getattr(_realise(self), name)

    # These are found on the type, and look at the type before they touch an attribute.
    def __setattr__(self, name: str, value: Any) -> None:
        setattr(_realise(self), name, value)

    def __copy__(self) -> Any:
        return _realise(self).__copy__()


def _realise(stand_in: OTARecord) -> OTARecord:
    real = _get(stand_in, "__pydantic_private__").record()
    for slot in SLOTS:
        _set(stand_in, slot, _get(real, slot))
    _set(stand_in, "__class__", OTARecord)
    return stand_in


def defer(draft: Draft) -> OTARecord:
    stand_in = object.__new__(_StandIn)
    _set(stand_in, "__pydantic_private__", draft)
    return stand_in


def settle(record: OTARecord, draft: Draft, result: Any, error: str | None) -> None:
    draft.outcome = result, error
    if type(record) is not _StandIn:  # the tool itself has looked
        record.action_result = draft.action()


def observation(record: OTARecord) -> Any:
    """Read a record's observation without building it."""
    if type(record) is _StandIn:
        return _get(record, "__pydantic_private__").seen
    return record.observation_result
