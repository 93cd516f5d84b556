"""Judges whether an episode finished its task, from how its last think ended."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeGuard

from amphitui import keywords
from amphitui.core.records import ActionResult, OTARecord


@dataclass
class ThinkOutcome:
    """How a think ended."""

    text: str | None = None
    finished: bool = False
    """The worker or the external agent itself said that it was done."""
    exhausted: bool = False
    written_call: bool = False
    """Its last reply is a tool call written as text, which ran nothing."""
    acted: bool = False
    """One of its calls succeeded. An external agent is trusted to have used its own tools."""


class UnfinishedReason(NamedTuple):
    """Why a task is not done."""

    kind: Literal[
        "gave up", "out of attempts", "empty", "written call", "no last result", "no work"
    ]
    reason: str = ""
    """What the agent said when it gave up."""

    def __str__(self) -> str:
        if self.kind == "gave up":
            return f"The agent gave up: {self.reason}" if self.reason else "The agent gave up."
        return _SENTENCES[self.kind]


_SENTENCES = {
    "out of attempts": "The agent ran out of attempts before it finished.",
    "empty": "The agent ended on an empty reply.",
    "written call": "The model wrote a tool call as text, so nothing was run.",
    "no last result": "The agent pointed to its last call, but that gave no result.",
    "no work": "The agent took over and gave an answer, but every call that it made had failed.",
}


def is_own_value(value: Any, last: ThinkOutcome) -> bool:
    """Return whether `on_agent` gave `RETURN` something other than its last think's text."""
    if isinstance(value, str) and last.text is not None:
        return value.strip() != last.text.strip()
    return value is not None


def keywords_apply(value: Any, last: ThinkOutcome) -> TypeGuard[str]:
    """Return whether `CANNOT_MEND` and `LAST_RESULT` count as keywords in a `RETURN` value.

    Text that the agent's own code built may only quote them, as a copy of its input does.
    """
    if not isinstance(value, str):
        return False
    starts = value.lstrip().startswith((keywords.CANNOT_MEND, keywords.LAST_RESULT))
    return starts or keywords.uses_keyword(last.text or "")


def why_unfinished(last: ThinkOutcome, value: Any) -> UnfinishedReason | None:
    """Return why an episode that returned `value` is unfinished, or `None` if it is done.

    A value that the agent's own code built counts as done, unless it says that the agent gave up.
    """
    own = is_own_value(value, last)
    conclusion = value if own else last.text
    if keywords_apply(conclusion, last):
        reason = keywords.reason_for_giving_up(conclusion)
        if reason is not None:
            return UnfinishedReason("gave up", reason)
    if own:
        return None
    if last.exhausted:
        return UnfinishedReason("out of attempts")
    if last.written_call:
        return UnfinishedReason("written call")
    return UnfinishedReason("empty") if last.finished and not (last.text or "").strip() else None


def last_result(records: list[OTARecord]) -> Any:
    """Return the result of the last call. Raises `LookupError` if it failed, or there is none."""
    for record in reversed(records):
        if isinstance(record.action_result, ActionResult) and record.action_result.results:
            last = record.action_result.results[-1]
            if last.success:
                return last.tool_result
            break
    raise LookupError("the last call gave no result")


def without_keywords(answer: Any, records: list[OTARecord]) -> tuple[Any, UnfinishedReason | None]:
    """Replace a keyword in an answer. Also return why the task is unfinished, if it means that."""
    if not isinstance(answer, str):
        return answer, None
    if (reason := keywords.reason_for_giving_up(answer)) is not None:
        gave_up = UnfinishedReason("gave up", reason)
        return reason or str(gave_up), gave_up
    if not keywords.points_to_last_result(answer):
        return answer, None
    try:
        return last_result(records), None
    except LookupError:
        missing = UnfinishedReason("no last result")
        return str(missing), missing
