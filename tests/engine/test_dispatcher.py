"""The dispatcher against a model of the fallback rule, and under cancellation."""

import asyncio
import contextlib

from hypothesis import given, settings
from hypothesis import strategies as st

from amphitui import (
    RETURN,
    ActionCall,
    AmphibiousAutoma,
    Context,
    EnterAgent,
    HumanCall,
    LLMCall,
    ScriptedLlm,
    Setup,
    ThinkUnit,
    ToolWorker,
    human_channel,
    think_unit,
    tool_call,
)
from amphitui.trace.events import RunFinished, StepFailed
from tests.kit import declaring

STEPS = st.lists(
    st.tuples(st.sampled_from(["tool", "human", "llm", "enter", "bug"]), st.booleans()), max_size=8
)
MENDS = st.lists(st.booleans(), max_size=8)


def model(steps, mends, limit):
    log, failures, mends = [], 0, iter(mends)
    for index, (kind, works) in enumerate(steps):
        failures *= not (works and kind not in ("enter", "bug"))
        while not works and kind != "enter":
            if kind == "bug" or (failures := failures + 1) >= limit:
                return [*log, "takeover"]
            log.append("recovery")
            works = next(mends, True)
        log.append(index)
    return [*log, "done"]


async def work(ok: bool):
    """Succeed or fail, after a moment."""
    await asyncio.sleep(0)
    if not ok:
        raise OSError("broken")


def reply(request):
    if request.method == "chat":
        return "fine" if request.text == "True" else OSError("no reply")
    both = [tool_call("work", ok=True), tool_call("work", ok=False)]
    return "thought" if request.messages[-1].role == "tool" else both


def build(steps, mends, log, running):
    mends = iter(mends)

    @contextlib.contextmanager
    def tracked():
        running.append(token := object())
        try:
            yield
        finally:
            running.remove(token)

    class Agent(AmphibiousAutoma[declaring(work), Context]):
        main = think_unit(ToolWorker(), max_attempts=2)

        @human_channel
        async def desk(self, prompt):
            await work(prompt == "True")
            return "fine"

        async def before_action(self, ota_context, context=None):
            with tracked():
                yield ActionCall("work", ok=True)

        async def on_workflow(self, ota_context, context=None):
            with tracked():
                for index, (kind, works) in enumerate(steps):
                    if kind != "bug":
                        yield {
                            "tool": ActionCall("work", ok=works),
                            "human": HumanCall(str(works)),
                            "llm": LLMCall.chat(str(works)),
                            "enter": EnterAgent("errand"),
                        }[kind]
                    elif not works:
                        raise KeyError("bug")
                    log.append(index)
                yield RETURN("done")

        async def on_agent(self, ota_context, context=None):
            with tracked():
                yield ThinkUnit("main")
                if ota_context.user_input == "task":
                    yield RETURN("takeover")
                if ota_context.user_input != "errand":
                    log.append("recovery")
                    if not next(mends, True):
                        raise OSError("could not mend it")

    return Agent()


def start(agent, limit, events=None):
    setup = Setup(listeners=[] if events is None else [events.append])
    llm = ScriptedLlm.following(reply)
    return setup.run(agent, user_input="task", llm=llm, max_consecutive_fallbacks=limit)


@settings(max_examples=200)
@given(steps=STEPS, mends=MENDS, limit=st.integers(0, 4), recorded=st.booleans())
def test_it_follows_the_fallback_rule(run_loop, steps, mends, limit, recorded):
    log, running = [], []
    answer = run_loop(start(build(steps, mends, log, running), limit, [] if recorded else None))
    assert [*log, answer] == model(steps, mends, limit)
    assert running == []


@settings(max_examples=25)
@given(steps=STEPS, mends=MENDS, limit=st.integers(1, 4))
def test_cancelling_at_any_point_leaves_nothing_behind(run_loop, steps, mends, limit):
    async def cancelled_after(turns):
        running, events = [], []
        task = asyncio.ensure_future(start(build(steps, mends, [], running), limit, events))
        for _ in range(turns):
            await asyncio.sleep(0)
        heard = len(events)
        if not task.cancel():
            return False
        await asyncio.wait([task])
        assert task.cancelled()
        assert running == []
        assert asyncio.all_tasks() == {asyncio.current_task()}
        assert not any(isinstance(event, StepFailed) for event in events[heard:])
        assert [e.status for e in events if isinstance(e, RunFinished)] == ["stopped"] * bool(heard)
        return True

    async def everywhere():
        turns = 0
        while await cancelled_after(turns):
            turns += 1

    run_loop(everywhere())


async def test_a_yield_in_finally_does_not_hide_the_cause():
    events, cleaned = [], []

    class Untidy(AmphibiousAutoma[declaring(work), Context]):
        async def on_workflow(self, ota_context, context=None):
            try:
                try:
                    yield ActionCall("work", ok=False)
                finally:
                    yield ActionCall("work", ok=True)
            finally:
                cleaned.append(True)

    with contextlib.suppress(RuntimeError):
        await Setup(listeners=[events.append]).run(Untidy())
    assert events[-1].error.text == "work failed: broken"
    assert cleaned == [True]
    assert any("while closing" in getattr(event, "text", "") for event in events)


async def test_a_failing_listener_is_dropped_and_the_run_goes_on():
    heard = []

    def fragile(event):
        heard.append(event)
        raise ValueError("broken listener")

    agent = build([("tool", True)], [], [], [])
    assert await Setup(listeners=[fragile]).run(agent) == "done"
    assert len(heard) == 1
