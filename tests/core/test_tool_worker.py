from amphitui import (
    Context,
    OTARecord,
    ScriptedLlm,
    ToolCall,
    ToolCallBlock,
    ToolResultBlock,
    ToolWorker,
    tool_call,
)
from amphitui.model.messages import CALL_EXTRAS
from tests.kit import declaring, thinker


async def page(number: int, size: int = 10) -> str:
    """Read a page."""
    return f"page {number} " + "x" * size


Tools = declaring(page)


async def test_rounds_are_sent_as_native_messages_with_the_knowledge_and_reasoning():
    class Shop(Context):
        owner: str = "the north branch"

    call = ToolCall(id="a", name="page", arguments={"number": 1}, extras={"reasoning": "r1"})
    llm = ScriptedLlm(([call], "Reading."), "done")
    agent = thinker(Tools, worker=ToolWorker("Be brief."), context=Shop)()
    await agent.arun(llm=llm, user_input="Summarise")
    system, task, asked, result = llm.requests[1].messages
    assert system.content.startswith("Be brief.")
    assert "the north branch" in system.content
    assert (task.content, asked.content) == ("Summarise", "Reading.")
    assert asked.extras == {CALL_EXTRAS: {"a": {"reasoning": "r1"}}}
    assert result.blocks == [ToolResultBlock(id="a", content="page 1 xxxxxxxxxx")]


async def test_a_long_run_stays_inside_its_budget_and_keeps_calls_with_their_results():
    sizes = [500_000 if n % 25 == 0 else 300 for n in range(80)]
    llm = ScriptedLlm(*(tool_call("page", number=n, size=s) for n, s in enumerate(sizes)), "done")
    agent = thinker(Tools, 99, ToolWorker(context_budget=4000))()
    await agent.arun(llm=llm, user_input="Read it all")
    for number, request in enumerate(llm.requests[1:]):
        assert len(request.text) < 4000 * 3
        assert "Read it all" in request.text
        assert f"page {number} " in request.text
        blocks = [block for message in request.messages for block in message.blocks]
        calls, results = (
            [b.id for b in blocks if type(b) is t] for t in (ToolCallBlock, ToolResultBlock)
        )
        assert calls == results
    assert "earlier rounds are left out" in llm.requests[-1].text


async def test_records_loaded_from_json_are_sent_like_live_ones():
    agent, first = thinker(Tools)(), ScriptedLlm(tool_call("page", number=3), "done")
    await agent.arun(llm=first)
    record = OTARecord.model_validate_json(agent.ota_ctx.ota_record[0].model_dump_json())
    second = ScriptedLlm("done")
    await agent.arun(llm=second, ota_context=Tools(ota_record=[record]))
    assert second.requests[0].messages == first.requests[1].messages
