"""Changes to a request that get past a server's refusal of one parameter.

A change is made only when the server names the parameter, and never one that would alter what
counts as an answer: a refused `stop` or `tools` stays an error.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from amphitui.model.refusals import Refusal
from amphitui.model.wire import RETURNED_FIELDS, Json

# The server knows the parameter and objects to the user's value, which only they can choose.
_BAD_VALUE = re.compile(
    r"too (large|high|low|small|long)|at (most|least)|(less|greater) than|exceed|range|between"
    r"|maximum|minimum|context|missing|must be passed|is required",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Adaptation:
    parameter: str
    mention: str
    """A regular expression for how a refusal names the parameter."""
    change: Callable[[Json], Json]
    action: str = "leaving it out"
    lasting: bool = True
    """Whether the refusal would be the same for any other request to the model."""

    @property
    def note(self) -> str:
        return f"The server refused `{self.parameter}`; {self.action}."


def _without(*names: str) -> Callable[[Json], Json]:
    return lambda body: {key: value for key, value in body.items() if key not in names}


def _renamed(old: str, new: str) -> Adaptation:
    def rename(body: Json) -> Json:
        return {new if key == old else key: value for key, value in body.items()}

    return Adaptation(old, old, rename, f"sending `{new}` instead")


def _dropped(name: str) -> Adaptation:
    return Adaptation(name, name, _without(name))


def _dropped_from_history(name: str) -> Adaptation:
    drop = _without(name)

    def clean(message: Json) -> Json:
        calls = message.get("tool_calls")
        return drop(message) | ({"tool_calls": list(map(drop, calls))} if calls else {})

    def change(body: Json) -> Json:
        return body | {"messages": list(map(clean, body["messages"]))}

    return Adaptation(name, name, change)


def _any_json(body: Json) -> Json:
    if body.get("response_format", {}).get("type") != "json_schema":
        return body
    return body | {"response_format": {"type": "json_object"}}


def _no_default_choice(body: Json) -> Json:
    return _without("tool_choice")(body) if body.get("tool_choice") == "auto" else body


_FORMAT = "response.format|json.schema|json.object|json mode"
ADAPTATIONS = (
    Adaptation("stream_options", "stream_options|include_usage", _without("stream_options")),
    _renamed("max_tokens", "max_completion_tokens"),
    *map(_dropped, ("temperature", "top_p", "presence_penalty", "frequency_penalty")),
    _dropped("parallel_tool_calls"),
    Adaptation("tool_choice", "tool_choice", _no_default_choice),
    *map(_dropped_from_history, RETURNED_FIELDS),
    Adaptation("stream", "stream(ing)?", _without("stream", "stream_options"), "asking without it"),
    Adaptation("response_format", _FORMAT, _any_json, "asking for any JSON", lasting=False),
    Adaptation("response_format", _FORMAT, _without("response_format"), lasting=False),
)


def adaptation_for(refusal: Refusal, body: Json, tried: list[Adaptation]) -> Adaptation | None:
    # llama.cpp answers 500 to a parameter that it does not support.
    unsupported = re.search(r"unsupported|not support|cannot use", refusal.reason, re.IGNORECASE)
    if refusal.status not in (400, 422) and not (refusal.status in (500, 501) and unsupported):
        return None
    named = refusal.param if re.fullmatch(r"(?!messages)\w+", refusal.param) else refusal.reason
    for adaptation in ADAPTATIONS:
        if adaptation in tried or not re.search(rf"\b({adaptation.mention})\b", named, re.I):
            continue
        if adaptation.lasting and _BAD_VALUE.search(refusal.reason):
            continue
        if adaptation.change(body) != body:
            return adaptation
    return None
