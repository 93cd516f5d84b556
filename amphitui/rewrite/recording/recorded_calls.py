"""One call of a tool or a person, and how to read such calls from a journal."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from amphitui.effects.doubt import STATUS, is_outage, leaves_doubt
from amphitui.effects.general_errors import general_error
from amphitui.rewrite.quoting import is_read_only_command
from amphitui.rewrite.recording.recorded_values import decode_value, map_leaves
from amphitui.trace.events import Decided, EffectFinished, EffectStarted, PageChange, PageSeen
from amphitui.trace.fold import Fold, Node
from amphitui.trace.fold_at_moment import Moment

ASK_HUMAN = "request_human"
HOOKS = "observation", "before_action", "after_action"

_RETURNED_ERROR = re.compile(r"""\s*(error:|\{\s*["']error["']: *["'{])""", re.I)


@dataclass(eq=False)
class RecordedCall:
    """One call that a run made. Two calls are equal only if they are the same object."""

    tool: str
    arguments: dict[str, Any]
    result: Any = None
    access: str = "read"
    error: str | None = None
    """What it raised."""
    files: frozenset[str] = frozenset()
    """The files that a built-in tool read or wrote."""
    page: str = ""
    """For a call of our browser, the page after it, as JSON."""
    change: PageChange = "read"
    is_in_doubt: bool = False
    """Whether it is a write that has failed, and may have been done all the same."""
    is_transient: bool = False
    """Whether it failed through an outage or a rate limit."""

    @property
    def general_error(self) -> str:
        return general_error(self.error or "", self.arguments)

    @property
    def writes(self) -> bool:
        """Whether it may have changed something. A tool that declares no access may."""
        if self.tool == "bash" and is_read_only_command(str(self.arguments.get("command"))):
            return False
        return self.access == "write"

    @property
    def required(self) -> bool:
        """Whether a workflow must make it too, as with a write or a question to a person."""
        if self.page and self.change not in ("script", "act"):
            return False  # it only opened a page, or filled a field that a later call sends
        return self.error is None and (self.writes or self.tool == ASK_HUMAN)


def successful(calls: list[RecordedCall]) -> list[RecordedCall]:
    """Leave out the calls that raised, and those that returned an error and were tried again."""

    def returned_error(call: RecordedCall) -> bool:
        return isinstance(call.result, str | dict) and bool(_RETURNED_ERROR.match(str(call.result)))

    ended = [call for call in calls if call.error is None]
    last = {call.tool: at for at, call in enumerate(ended) if not returned_error(call)}
    return [
        call
        for at, call in enumerate(ended)
        if not (returned_error(call) and last.get(call.tool, -1) > at)
    ]


def calls_within(node: Node, fold: Fold, hooks: Iterable[str]) -> Iterator[RecordedCall]:
    """Yield each finished call under a node, except those made inside a tool or by `hooks`."""
    for call in call_nodes(node, hooks):
        if call.end:
            yield read_call(call, fold, "before_action" in hooks)


def call_nodes(node: Node, hooks: Iterable[str]) -> Iterator[Node]:
    for child in node.children:
        start = child.start
        if not isinstance(start, EffectStarted) or child.kind == "external":
            yield from call_nodes(child, hooks)
        elif child.kind in ("tool", "human") and start.by not in hooks:
            yield child


def read_call(node: Node, fold: Fold, as_decided: bool = False) -> RecordedCall:
    """Read one call. With `as_decided`, use the arguments from before a hook changed them."""
    start, end, around = node.start, node.end, node.parent
    assert isinstance(start, EffectStarted) and isinstance(end, EffectFinished) and around
    encoded, decisions = Moment(fold).arguments(node), around.noted(Decided)
    if as_decided and len(decisions) > 1:
        for chosen, made in zip(decisions[0].calls, decisions[-1].calls, strict=False):
            if chosen.tool == made.tool == start.name and made.arguments == encoded:
                encoded = chosen.arguments
    arguments = decode_value(encoded, fold) or {}
    tool = ASK_HUMAN if node.kind == "human" else start.name
    if tool == ASK_HUMAN:
        arguments = {name: value for name, value in arguments.items() if value is not None}
    error = fold.tags.show(end.error.text) if end.error else None
    result = decode_value(end.result, fold)
    call = RecordedCall(tool, arguments, result, start.access, error, frozenset(end.files or ()))
    if end.error:
        failure = end.error.type, end.error.builtin, end.error.text
        call.is_in_doubt = call.writes and leaves_doubt(*failure)
        call.is_transient = is_outage(*failure) or "429" in STATUS.findall(call.general_error)
    for seen in node.noted(PageSeen)[-1:]:
        page = map_leaves(fold.unpack(seen.packed), fold.plain)
        call.page, call.change = json.dumps(page, ensure_ascii=False), seen.kind
    return call
