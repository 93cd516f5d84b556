"""Runs an *episode*: one pass through the agent's `on_agent`.

An episode is the whole run (`main`), a goal from `EnterAgent` (`entered`), a `recovery` or a
`takeover`. All but a main episode get an OTA context of their own.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeVar

from amphitui.core.context import OTAContext
from amphitui.core.earlier_turns import earlier_turns
from amphitui.core.primitives import ThinkAgent, ThinkUnit
from amphitui.core.records import ActionResult, OTARecord
from amphitui.core.result_text import as_text
from amphitui.effects.span import Place, Span, current_span
from amphitui.engine.episode_outcome import (
    ThinkOutcome,
    UnfinishedReason,
    is_own_value,
    why_unfinished,
)
from amphitui.engine.execute_decision import is_read
from amphitui.engine.expectations import excerpt
from amphitui.engine.generator_loop import drive
from amphitui.engine.modes_and_scopes import Undeclared
from amphitui.engine.run_state import Run
from amphitui.engine.think_agent import delegate
from amphitui.engine.think_declarations import ThinkAgentDescriptor, ThinkUnitDescriptor
from amphitui.engine.think_unit import think
from amphitui.prompts import Prompt

D = TypeVar("D", ThinkUnitDescriptor, ThinkAgentDescriptor)
EpisodeRole = Literal["main", "entered", "recovery", "takeover"]


def episode_context(
    ota: OTAContext, user_input: Any, records: list[OTARecord] | None = None
) -> OTAContext:
    """Make an episode's context, with the tools and custom fields of the one it starts from."""
    fresh = {"user_input": user_input, "ota_record": records or [], "tools": list(ota.tools)}
    return ota.model_copy(update=fresh)


@contextlib.contextmanager
def _using_context(run: Run, ota: OTAContext, earlier: Sequence[OTARecord]) -> Iterator[None]:
    outer = run.ota
    run.ota = ota
    token = earlier_turns.set(earlier)
    try:
        yield
    finally:
        earlier_turns.reset(token)
        run.ota = outer


class Episode:
    def __init__(self, run: Run, role: EpisodeRole, ota: OTAContext) -> None:
        self.ota = ota
        self.last = ThinkOutcome()
        """How its latest think ended."""
        self.acted = False
        """Whether any of its calls has succeeded."""
        self._run = run
        self._role = role
        self._inherited = len(ota.ota_record)
        self._delegated: list[OTARecord] = []

    @contextlib.contextmanager
    def span(self) -> Iterator[Span]:
        user_input = self.ota.user_input
        span = current_span.get().open("agent", role=self._role, by="agent", text=user_input)
        # A recovery is about one step, and the conversation would only distract it.
        earlier = () if self._role == "recovery" else self._run.earlier
        with span, _using_context(self._run, self.ota, earlier):
            yield span

    async def drive(self) -> Any:
        """Return `on_agent`'s `RETURN` value. Call this inside `span`."""
        run = self._run
        generator = run.overrides["on_agent"](self.ota, run.context)
        return await drive(run, generator, "on_agent", self._handle_think)

    async def run_to_end(self) -> Any:
        with self.span() as span:
            span.value = await self.drive()
        return span.value

    def why_unfinished(self, value: Any) -> UnfinishedReason | None:
        """Return why the task is not done, for a main or takeover episode that returned `value`."""
        from_last_think = why_unfinished(self.last, None)
        if from_last_think and from_last_think.kind == "gave up":
            return from_last_think
        is_unearned = self._role == "takeover" and self._run.strict and not self.acted
        if is_unearned and not is_own_value(value, self.last) and self.writes_made():
            return why_unfinished(self.last, value) or UnfinishedReason("no work")
        return why_unfinished(self.last, value)

    def writes_made(self) -> list[str]:
        """Describe its writes, so that a later episode does not repeat them."""
        records = *self.ota.ota_record[self._inherited :], *self._delegated
        actions = (e.action_result for e in records if isinstance(e.action_result, ActionResult))
        return [
            (Prompt.WRITE_MADE if call.success else Prompt.WRITE_FAILED).fill(
                tool=call.tool_name,
                arguments=as_text(call.tool_arguments),
                result=excerpt(call.tool_result if call.success else call.error),
            )
            for action in actions
            for call in action.results
            if not is_read(self.ota, call.tool_name)
        ]

    async def _handle_think(self, item: ThinkUnit | ThinkAgent, place: Place | None) -> str | None:
        run, numbered = self._run, self._role in ("main", "takeover")
        if isinstance(item, ThinkUnit):
            unit = self._declared(item.name, ThinkUnitDescriptor, "think_unit")
            tuned = unit.tuned(item.until, item.max_attempts)
            self.last = await think(run, item.name, tuned, place, numbered)
        else:
            agent = self._declared(item.name, ThinkAgentDescriptor, "think_agent")
            exposed = agent.expose_tools if item.expose_tools is None else item.expose_tools
            ota = self._delegation_context(item, exposed)
            known = len(ota.ota_record)
            try:
                with _using_context(run, ota, earlier_turns.get()):
                    self.last = await delegate(
                        run, item.name, agent.worker, exposed, place, numbered
                    )
            finally:
                self._delegated += ota.ota_record[known:]
        self.acted |= self.last.acted
        if self.last.finished and self._role != "recovery":
            run.value = self.last.text
            run.answer_records = self.ota.ota_record[self._inherited :]
        return self.last.text

    def _delegation_context(self, item: ThinkAgent, exposed: list[str] | None) -> OTAContext:
        # An external agent that takes over must know what the workflow has already done.
        known = list(self.ota.ota_record) if self._role == "takeover" else None
        goal = self.ota.user_input if item.goal is None else item.goal
        ota = episode_context(self.ota, goal, known)
        if exposed is not None:
            ota.tools = [spec for spec in ota.tools if spec.tool_name in exposed]
        return ota

    def _declared(self, name: str, kind: type[D], declarer: str) -> D:
        agent = self._run.agent
        if isinstance(found := getattr(agent, name, None), kind):
            return found
        raise Undeclared(
            f"{type(agent).__name__} has no {declarer} named {name!r}. "
            f"Declare it in the class: {name} = {declarer}(...)"
        )
