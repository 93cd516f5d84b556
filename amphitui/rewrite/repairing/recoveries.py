"""Reads one recovery: the call that failed, the call that worked, and the calls between."""

import re
from dataclasses import dataclass, field
from typing import Any

from amphitui.effects.doubt import STATUS
from amphitui.rewrite.recording.recorded_calls import (
    ASK_HUMAN,
    HOOKS,
    RecordedCall,
    calls_within,
    read_call,
    successful,
)
from amphitui.rewrite.recording.recorded_runs import tools_of
from amphitui.rewrite.recording.recorded_values import decode_value, leaves, same
from amphitui.rewrite.recording.secrets import secrets_in
from amphitui.rewrite.recording.text_facts import contains, is_distinctive, may_be_a_date
from amphitui.trace.events import EffectFinished, SpanClosed, SpanOpened, StepFailed
from amphitui.trace.fold import Fold, Node
from amphitui.trace.fold_at_moment import Moment, role

ONE_OFF = "which holds only for this run's data"
BY_HAND = "so it must be changed by hand, or with --drafter model"


class NoChange(Exception):
    """A recovery does not call for a change to the code. The message says why."""


@dataclass
class Recovery:
    """How the agent recovered one failed step."""

    fold: Fold
    step: Node
    failed: RecordedCall
    fix: RecordedCall
    """The call that did what the step was for."""
    before: list[RecordedCall] = field(default_factory=list)
    """The agent's calls before the fix."""
    conclusion: Any = None
    """What the workflow received as the step's result."""
    unattended: bool = False
    """Whether its repair will be used with nobody to read it first."""

    @property
    def is_guarded(self) -> bool:
        """Whether the repair must try the old write first, since this run may be an exception."""
        return self.unattended and self.failed.writes and not (self.failed.page or self.is_retry)

    @property
    def may_have_taken_effect(self) -> bool:
        """Whether the failed call is a write that may have been done in spite of its error."""
        if not self.failed.writes:
            return False
        agent_checked = any(
            not (call.writes or call.page or self._showed_the_fix(call)) for call in self.before
        )
        has_status = STATUS.search(self.failed.general_error)
        return self.failed.is_in_doubt or (self.unattended and agent_checked and not has_status)

    @property
    def missing(self) -> list[RecordedCall]:
        """The calls before the fix without which it would not have worked."""
        return [
            call
            for call in self.before
            if (call.writes or (self.fix.writes and call.files & self.fix.files))
            and not (_only_waits(call) or self._showed_the_fix(call))
        ]

    def _showed_the_fix(self, call: RecordedCall) -> bool:
        """A tool that declares no access may be one in which the agent looked the fix up."""
        new = _words(self.fix) - _words(self.failed)
        told = set(re.findall(r"\w+", str(call.result))) - _words(call)
        return bool(new & told) and not _is_sent(call.result, [self.fix])

    @property
    def is_retry(self) -> bool:
        return self.fix.tool == self.failed.tool and same(self.fix.arguments, self.failed.arguments)

    @property
    def altered_the_result(self) -> bool:
        """Whether the workflow got something other than the fix's result, or words about it."""
        fix, conclusion = self.fix, self.conclusion
        if same(conclusion, fix.result):
            return False
        is_part = any(same(conclusion, each) for _, each in leaves(fix.result))
        only_confirms = fix.writes and isinstance(fix.result, str)
        return is_part or not (fix.tool == self.failed.tool or only_confirms)

    def is_default(self, name: str, value: Any) -> bool:
        tool = tools_of(self.fold).get(self.fix.tool)
        return tool is not None and same(tool.parameter(name).get("default", ...), value)

    def refuse_data(self, name: str, new: Any, old: Any = "", whole: Any = None) -> None:
        """Raise `NoChange` if a new literal, or a new part of `whole`, may not suit another run."""
        fold, text, whole = self.fold, str(new), str(new if whole is None else whole)
        if any(secret in text for secret in secrets_in([*self.before, self.fix])):
            raise NoChange(f"the agent put a secret into {name}, {BY_HAND}")
        siblings = self.step.parent.children if self.step.parent else [self.step]
        earlier = [Moment(fold).result(each) for each in siblings[: siblings.index(self.step)]]
        # A label may be among the other text of a page. A whole value of a result is data.
        data = [str(each) for _, each in leaves(fold.plain(earlier[-50:]))]
        data += re.findall(r"[\w@.-]*\w", str(fold.plain(fold.started.input)))
        data += [str(call.result) for call in self.before if call.tool == ASK_HUMAN]
        looked_up = [str(each) for call in self.before for _, each in leaves(call.result)]
        data += [text for each in looked_up if each == whole and re.search("[0-9@]", each)]
        gained = (each for each in data if contains(text, each) and not contains(str(old), each))
        is_dated = may_be_a_date(text, fold.started.time)
        if is_dated or any(map(is_distinctive, gained)):
            raise NoChange(f"the agent set {name} to {whole!r:.60}, {ONE_OFF}")


def failed_calls(fold: Fold) -> list[RecordedCall]:
    """List the call of each step that failed, and was not allowed to."""
    failures = (e for e in fold.events if isinstance(e, StepFailed) and e.then != "continue")
    steps = (fold.nodes[id] for id in dict.fromkeys(each.id for each in failures))
    calls = (step.call for step in steps if step.kind == "step")
    return [read_call(call, fold) for call in calls if call and call.kind == "tool" and call.end]


def read_recovery(step: Node, fold: Fold) -> Recovery:
    """Read the recovery of a step. Raises `NoChange` if it suggests no edit."""
    end = step.call.end if step.call else None
    if role(step) != "action" or not step.call or not isinstance(end, EffectFinished):
        raise NoChange(
            "the agent supplied the reply itself, and no call of a tool can replace that"
        )
    if isinstance(step.start, SpanOpened) and step.start.limit:
        raise NoChange(f"it is one of a list of calls, {BY_HAND}")
    if end.origin == "injected":
        raise NoChange("it was made to fail on purpose")
    if end.error is None:
        raise NoChange("the call worked, and it was its `expect` or a hook that failed")
    failed = read_call(step.call, fold)
    episodes = [child for child in step.children if child.kind == "agent"]
    if takeover := _takeover_after(step, fold):
        return _read_takeover(
            step, failed, successful([*calls_within(takeover, fold, HOOKS)]), fold
        )
    calls = successful([each for one in episodes for each in calls_within(one, fold, HOOKS)])
    assert isinstance(step.end, SpanClosed)
    conclusion = decode_value(step.end.value, fold)
    if not calls:
        raise NoChange("the agent made up the result without a call, which holds for this run only")
    known = any(tool.name == failed.tool for tool in fold.started.tools)
    changes = [call for call in calls if call.writes]
    giving = [call for call in calls if same(call.result, conclusion)]
    alike = [call for call in calls if call.tool == failed.tool]
    if failed.writes and not changes and known:
        raise NoChange(
            "the agent skipped the change that the step makes, which holds for this run only"
        )
    if failed.writes:
        giving = [call for call in changes if _kind(call) == _kind(failed)] or changes
    at = calls.index((giving or alike or calls)[-1])
    if any(call.writes for call in calls[at + 1 :]):
        raise NoChange("the agent went on to make other changes after it had done the step")
    return Recovery(fold, step, failed, calls[at], calls[:at], conclusion)


def _takeover_after(step: Node, fold: Fold) -> Node | None:
    if not any(each.then == "takeover" for each in step.noted(StepFailed)):
        return None
    return next((each.node for each in fold.switches if each.why == "takeover"), None)


def _read_takeover(
    step: Node, failed: RecordedCall, calls: list[RecordedCall], fold: Fold
) -> Recovery:
    """Take the agent's first call of the same tool for the fix. The audit checks that guess."""
    at = next((at for at, call in enumerate(calls) if _kind(call) == _kind(failed)), None)
    if at is None:
        raise NoChange("the agent took over, and did the task another way")
    return Recovery(fold, step, failed, calls[at], calls[:at], calls[at].result)


def _kind(call: RecordedCall) -> list[str]:
    """Return the tool's name, and the program for a shell command."""
    command = call.arguments.get("command")
    return [call.tool, *(command.split()[:1] if isinstance(command, str) else [])]


def _only_waits(call: RecordedCall) -> bool:
    return _kind(call)[-1] in ("sleep", "wait")


def _words(call: RecordedCall) -> set[str]:
    return set(re.findall(r"\w+", f"{call.tool} {call.arguments}"))


def _is_sent(result: Any, calls: list[RecordedCall]) -> bool:
    """Tell whether one of the calls sends a value of a result."""
    sent = "\n".join(str(value) for call in calls for _, value in leaves(call.arguments))
    return any(is_distinctive(value) and contains(sent, str(value)) for _, value in leaves(result))
