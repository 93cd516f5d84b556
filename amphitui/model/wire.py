"""Messages and tools in the form that the Chat Completions API takes.

Whatever a server attached to a tool call goes back in the place where it was received.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from amphitui.model.messages import CALL_EXTRAS, Message, Role, ToolCallBlock, ToolResultBlock

Json = dict[str, Any]

RETURNED_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")
"""What servers put on a message or a call and then expect to see in the history."""

ON_MESSAGE, ON_CALL = "message", "call"
"""The two keys of `ToolCall.extras`, which say where its fields were received."""


def encode_messages(messages: Iterable[Message | Mapping[str, Any]]) -> list[Json]:
    encoded: list[Json] = []
    for message in messages:
        if isinstance(message, Message):
            encoded += _encode_message(message)
        elif isinstance(message, Mapping):
            encoded.append(dict(message))
        else:
            raise TypeError(
                f"A model takes a list of Message objects, not of {type(message).__name__}. "
                "Use [Message.from_text(...)]."
            )
    return encoded


def _encode_message(message: Message) -> list[Json]:
    extras = {key: value for key, value in message.extras.items() if key != CALL_EXTRAS}
    results = [
        {"role": "tool", "tool_call_id": block.id, "content": block.content, **extras}
        for block in message.blocks
        if isinstance(block, ToolResultBlock)
    ]
    if calls := [block for block in message.blocks if isinstance(block, ToolCallBlock)]:
        turn: Json = {"role": "assistant", "content": message.content or None, "tool_calls": []}
        for call in calls:
            returned = message.extras.get(CALL_EXTRAS, {}).get(call.id, {})
            turn |= returned.get(ON_MESSAGE, {})
            turn["tool_calls"].append(_encode_call(call) | returned.get(ON_CALL, {}))
        return [turn | extras, *results]
    if results:
        return results + ([{"role": "user", "content": message.content}] if message.content else [])
    # Servers refuse a tool message that answers no call.
    role = Role.USER if message.role is Role.TOOL and "tool_call_id" not in extras else message.role
    return [{"role": role.value, "content": message.content, **extras}]


def _encode_call(call: ToolCallBlock) -> Json:
    arguments = json.dumps(_plain(call.arguments), ensure_ascii=False)
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": call.name, "arguments": arguments},
    }


def _plain(value: Any) -> Any:
    text = json.dumps(value, default=lambda odd: to_jsonable_python(odd, fallback=str))
    return json.loads(text, parse_constant=str)


def encode_tool(tool: Any) -> Json:
    """Encode a `Tool`, anything with `to_tool()`, or a mapping that is already in wire form."""
    if isinstance(tool, Mapping):
        return dict(tool) if "type" in tool else {"type": "function", "function": dict(tool)}
    if hasattr(tool, "to_tool"):
        tool = tool.to_tool()
    parameters = {"type": "object", "properties": {}} | tool.parameters
    function = {"name": tool.name, "description": tool.description, "parameters": parameters}
    return {"type": "function", "function": function}


def instructed(messages: list[Json], instruction: str) -> list[Json]:
    """Add to the system message; many chat templates allow only one, and only at the start."""
    first = messages[0] if messages else {}
    if first.get("role") == "system" and isinstance(first.get("content"), str):
        return [first | {"content": f"{first['content']}\n\n{instruction}"}, *messages[1:]]
    return [{"role": "system", "content": instruction}, *messages]


def call_ids(messages: list[Json]) -> set[str]:
    return {call.get("id") for message in messages for call in message.get("tool_calls") or []}


def sendable(body: Json) -> Json:
    """The body without lone surrogates, which odd file names carry and UTF-8 cannot."""
    text = json.dumps(body, ensure_ascii=False)
    try:
        text.encode()
    except UnicodeEncodeError:
        return dict(json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")))
    return body
