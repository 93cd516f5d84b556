"""The calls that an external agent makes to our tools: one round each, one at a time.

A call runs at most once. If its caller gives up while a person is being asked, the question is
withdrawn; if the tool is already at work it finishes, and a retry is given that result.
"""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from amphitui.core.decisions import as_text, step_call
from amphitui.core.delegation import DONE
from amphitui.core.records import ActionResult, OTARecord, ThinkResult
from amphitui.core.tool import ToolSpec, find_tool
from amphitui.effects.failures import error_text
from amphitui.effects.replay import Past
from amphitui.effects.span import Span, current_span
from amphitui.effects.tasks import cancel
from amphitui.engine.cycle import Cycle
from amphitui.engine.rules import Misuse
from amphitui.engine.state import Run
from amphitui.external.calls import BridgedCall, Reply
from amphitui.trace.events import (
    Decided,
    EffectFinished,
    EffectStarted,
    Event,
    SpanClosed,
    SpanOpened,
)
from amphitui.trace.fold import Node


class Withdrawn(RuntimeError):
    def __init__(self) -> None:
        super().__init__("The external agent stopped waiting for this call.")


class BridgedRounds:
    def __init__(self, run: Run, name: str, cycle: Cycle, tools: Sequence[ToolSpec]) -> None:
        self.retraced: list[str] = []
        """What an interrupted attempt had already done, in words."""
        self._run = run
        self._name = name
        self._cycle = cycle
        self._tools = tools
        self._seen = run.ota.obs_result
        self._count = 0
        self._unfinished: dict[str, type[Event]] = {}
        self._unclaimed: tuple[BridgedCall, Reply] | None = None

    async def answer(self, call: BridgedCall) -> None:
        if call.reply.done():
            return
        earlier, self._unclaimed = self._unclaimed, None
        reply: Reply | None
        if earlier and (earlier[0].tool, earlier[0].arguments) == (call.tool, call.arguments):
            reply = earlier[1]
        else:
            reply = await self._attend(call)
        if reply is None:
            return
        if call.reply.done():
            self._unclaimed = call, reply
        else:
            call.reply.set_result(reply)

    async def retrace(self, past: Past) -> None:
        """Make each recorded call again: its hooks run, and the journal answers for the tool."""
        for node in past.node.children:
            if node.kind != "round":
                continue
            if not (decided := node.noted(Decided)):
                with contextlib.suppress(Withdrawn), self._open():
                    raise Withdrawn  # the journal ends before it says what the call was
                continue
            call = decided[0].calls[0]
            tool, arguments = (past.replay.value(v, node) for v in (call.tool, call.arguments))
            if _was_cut_short(node, past.node):
                self._count += 1
                past.span("round", self._name, "", "")
                outcome = "was cut short, and may or may not have taken effect"
            else:
                reply = await self._round(tool, arguments)
                outcome = f"{'failed' if reply.failed else 'gave'}: {reply.text[:2000]}"
            self.retraced.append(f"{tool} {as_text(arguments)[:2000]} {outcome}")

    def withdraw(self) -> None:
        """Close in the journal whatever a cancelled round has left open, innermost first."""
        if recorder := self._run.session.recorder:
            error = recorder.failure(Withdrawn())
            while self._unfinished:
                id, ending = self._unfinished.popitem()
                recorder.emit(ending, id, error=error)

    async def _attend(self, call: BridgedCall) -> Reply | None:
        records = len(self._run.ota.ota_record)
        with self._watching():
            task = asyncio.ensure_future(self._round(call.tool, call.arguments))
            try:
                endings: list[asyncio.Future[Reply]] = [task, call.reply]
                await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
                while not (task.done() or self._run.session.awaits_person):
                    await asyncio.wait([task], timeout=0.02)
            finally:
                await cancel(task)
        if not task.cancelled():
            return task.result()
        del self._run.ota.ota_record[records:]
        self.withdraw()
        if not call.reply.done():  # the tool or a hook raised CancelledError of its own accord
            call.reply.set_result(Reply(f"{call.tool} was cancelled.", failed=True))
        return None

    @contextlib.contextmanager
    def _watching(self) -> Iterator[None]:
        """Keep track of what is open inside the delegation."""
        recorder, inside = self._run.session.recorder, current_span.get().id + "."

        def listen(event: Event) -> None:
            if isinstance(event, SpanClosed | EffectFinished):
                self._unfinished.pop(event.id, None)
            elif isinstance(event, SpanOpened | EffectStarted) and event.id.startswith(inside):
                is_span = isinstance(event, SpanOpened)
                self._unfinished[event.id] = SpanClosed if is_span else EffectFinished

        if recorder:
            recorder.listeners = [*recorder.listeners, listen]
        try:
            yield
        finally:
            if recorder:
                recorder.listeners = [each for each in recorder.listeners if each is not listen]

    def _open(self) -> Span:
        self._count += 1
        return current_span.get().open("round", self._name, by=self._name, number=self._count)

    async def _round(self, tool: str, arguments: dict[str, Any]) -> Reply:
        run, record, refusal = self._run, OTARecord(observation_result=self._seen), None
        if find_tool(self._tools, tool) is None:
            names = ", ".join([*(spec.tool_name for spec in self._tools), DONE])
            refusal = f"There is no tool named {tool!r}. The tools are: {names}."
        run.note_contexts()
        try:
            with self._open() as span:
                run.ota.ota_record.append(record)
                call = step_call(tool, arguments, error=refusal)
                self._cycle.decided(span, ThinkResult(tool_calls=[call]))
                await self._cycle.act(span)
                return _reply(record)
        except Misuse:
            raise
        except Exception as error:
            if record.action_result is None:
                return Reply(error_text(error), failed=True)
            return Reply(
                f"{tool} was called, but what follows it failed: {error_text(error)}", True
            )


def _was_cut_short(call: Node, delegation: Node) -> bool:
    if call.end is None:
        return delegation.end is not None
    return call.end.error is not None and call.end.error.type == Withdrawn.__name__


def _reply(record: OTARecord) -> Reply:
    """Give what the round's record holds once the hooks have had their say."""
    action = record.action_result
    if not isinstance(action, ActionResult):
        return Reply(str(action))
    if not action.results:
        reason = record.think_result.step_content
        return Reply(f"The call was declined, so it was not made. {reason}".strip(), failed=True)
    texts = [str(each.tool_result if each.success else each.error) for each in action.results]
    return Reply("\n".join(texts), failed=not all(each.success for each in action.results))
