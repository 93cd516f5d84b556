"""However a worker calls its model, the call is recorded and can be replayed."""

import asyncio
import copy

import pytest

from amphitui import CognitiveWorker, Message, ScriptedLlm, Setup, check
from amphitui.trace.events import Streamed
from tests.kit import declaring, saved, thinker

GO = [Message.from_text("Go")]


async def streamed(llm):
    return "".join([chunk.delta async for chunk in llm.astream(GO)])


async def abandoned(llm):
    stream = llm.astream(GO)
    await anext(stream)
    await stream.aclose()
    return "one two"


async def blocking(llm):
    return llm.chat(GO)


async def blocking_stream(llm):
    return "".join(chunk.delta for chunk in llm.stream(messages=GO))


async def threaded(llm):
    return await asyncio.to_thread(llm.select_tool, GO, [])


async def through_an_added_method(llm):
    return await copy.copy(llm).go()


class Extended(ScriptedLlm):
    async def go(self):
        return await self.achat(GO)


@pytest.mark.parametrize(
    "way", [through_an_added_method, streamed, abandoned, blocking, blocking_stream, threaded]
)
async def test_every_way_of_calling(folder, way):
    class Worker(CognitiveWorker):
        async def thinking(self, ota_context, context=None):
            assert isinstance(self._llm, ScriptedLlm)
            return await way(self._llm)

    agent = thinker(declaring(), worker=Worker())()
    assert await agent.arun(llm=Extended("one two"), trace=True, workdir=".amphitui") == "one two"
    (call,) = [node for node in saved().fold.nodes.values() if node.kind == "llm"]
    assert saved().state(call) == "ok"
    assert await check("last", agent, llm=Extended())  # it has no reply to give


async def test_a_stream_is_replayed_chunk_by_chunk(folder):
    class Worker(CognitiveWorker):
        async def thinking(self, ota_context, context=None):
            return "|".join([chunk.delta async for chunk in self._llm.astream(GO)])

    agent = thinker(declaring(), worker=Worker())()
    assert "|" in await agent.arun(llm=ScriptedLlm("one two"), trace=True, workdir=".amphitui")
    assert await check("last", agent)


async def test_concurrent_chains_replay_in_any_order(folder):
    async def chain(llm, word, delay):
        for _ in range(2):
            await asyncio.sleep(delay)
            word = (await llm.achat([Message.from_text(word)])).message.content
        return word

    delays = [0.02, 0]

    class Worker(CognitiveWorker):
        async def thinking(self, ota_context, context=None):
            chains = (chain(self._llm, w, delay) for w, delay in zip("ab", delays, strict=True))
            return " ".join(await asyncio.gather(*chains))

    agent, llm = (
        thinker(declaring(), worker=Worker())(),
        ScriptedLlm.following(lambda r: r.text * 2),
    )
    assert await agent.arun(llm=llm, trace=True, workdir=".amphitui") == "aaaa bbbb"
    delays.reverse()
    assert await check("last", agent)


async def test_streamed_text_reaches_listeners_but_not_the_journal(folder):
    events = []
    setup = Setup(listeners=[events.append], workdir=".amphitui", streaming=True)
    await setup.run(thinker(declaring())(), llm=ScriptedLlm("one two three"))
    assert "".join(e.text for e in events if isinstance(e, Streamed)) == "one two three"
    assert saved().fold.events == [e for e in events if not isinstance(e, Streamed)]
