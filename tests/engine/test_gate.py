import asyncio

import pytest

from amphitui import (
    ActionCall,
    Breakpoint,
    Denied,
    Fault,
    Gate,
    LLMCall,
    ScriptedLlm,
    Setup,
    ToolCall,
    Verdict,
    tool_call,
)
from tests.kit import Person, declaring, stepper, thinker


@pytest.fixture
def notes():
    return []


@pytest.fixture
def tools(notes):
    async def note(n: int) -> int:
        """Keep a number."""
        notes.append(n)
        return n

    async def peek() -> int:
        """Count the notes."""
        return len(notes)

    kind = declaring(note)
    kind.tool(peek, access="read")
    return kind


def noting(*numbers):
    return [ActionCall("note", n=n) for n in numbers]


async def test_each_verdict_at_a_held_call(tools, notes):
    person = Person(
        Verdict(),
        Verdict(arguments={"n": "20"}),
        Verdict("supply", result="30"),
        Verdict("fail", reason="rehearsal"),
    )
    agent, llm = stepper(tools, *noting(1, 2, 3, 4), base=thinker(tools)), ScriptedLlm("40")
    gate = Gate(approve_writes=True)
    await Setup(person, gate).run(agent, llm=llm, max_consecutive_fallbacks=2)
    assert (agent.final_value, notes) == ([1, 20, 30, 40], [1, 20])
    assert "rehearsal" in llm.requests[0].text
    with pytest.raises(ValueError, match="valid integer"):
        person.seen[0].check(Verdict(arguments={"n": "many"}))


async def test_denying_a_step_halts_and_starts_no_recovery(tools, notes):
    agent, llm = stepper(tools, *noting(1), base=thinker(tools)), ScriptedLlm("mended")
    setup = Setup(Person(Verdict("deny", reason="not today")), Gate(approve_writes=True))
    with pytest.raises(Denied, match="not today"):
        await setup.run(agent, llm=llm, max_consecutive_fallbacks=3)
    assert (notes, llm.requests) == ([], [])


async def test_calls_that_share_an_id_are_approved_apart(tools, notes):
    twins = [ToolCall(id="c1", name="note", arguments={"n": n}) for n in (1, 2)]
    llm = ScriptedLlm(twins, twins[0], "done")
    person = Person(Verdict(), Verdict("deny", reason="too many"), Verdict("deny"))
    await Setup(person, Gate(approve_writes=True)).run(thinker(tools)(), llm=llm)
    assert notes == [1]
    assert len({call.id for call in person.seen}) == 3
    results = [m.blocks[0] for m in llm.requests[-1].messages if m.role == "tool"]
    assert len({each.id for each in results}) == 3
    assert (results[0].content, "too many" in results[1].content) == ("1", True)


async def test_always_covers_one_tool_and_reads_need_no_approval(tools, notes):
    person = Person(Verdict(always=True))
    agent = stepper(tools, ActionCall("peek"), *noting(1, 2))
    await Setup(person, Gate(approve_writes=True)).run(agent)
    assert ([call.name for call in person.seen], notes) == (["note"], [1, 2])


async def test_a_call_with_bad_arguments_is_not_put_up_for_approval(tools):
    llm = ScriptedLlm(tool_call("note", n="many"), "gave up")
    assert (
        await Setup(Person(), Gate(approve_writes=True)).run(thinker(tools)(), llm=llm) == "gave up"
    )


@pytest.mark.parametrize(
    ("breakpoint", "first_held"),
    [
        (Breakpoint("tool", "peek"), ("peek", 3)),
        (Breakpoint("step", 2), ("chat", 2)),
        (Breakpoint("model"), ("chat", 2)),
        (Breakpoint("failure"), ("select_tool", 4)),
        (Breakpoint("switch"), ("select_tool", 4)),
    ],
)
async def test_breakpoints(tools, breakpoint, first_held):
    steps = *noting(1), LLMCall.chat("Hi"), ActionCall("peek"), *noting(2)
    gate = Gate(faults={Fault("note", 2)}, breakpoints={breakpoint})
    person = Person(*[Verdict()] * 5)
    agent = stepper(tools, *steps, base=thinker(tools))
    await Setup(person, gate).run(agent, llm=ScriptedLlm("hi", "9"), max_consecutive_fallbacks=2)
    assert (person.seen[0].name, person.seen[0].step) == first_held
    assert agent.final_value == [1, "hi", 1, 9]


async def test_a_halt_lets_the_calls_beside_it_finish(notes):
    async def slow():
        """Take a moment."""
        await asyncio.sleep(0.02)
        notes.append("slow")

    async def risky():
        """Need approval."""

    tools = declaring(slow)
    tools.tool(risky, approval=True)
    llm = ScriptedLlm([tool_call("slow"), tool_call("risky")])
    with pytest.raises(BaseException, match="nobody is there"):
        await Setup(Person()).run(thinker(tools)(), llm=llm)
    assert notes == ["slow"]
