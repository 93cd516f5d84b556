import asyncio

import pytest

from amphitui import (
    ActionCall,
    Budget,
    BudgetSpent,
    CognitiveWorker,
    Gate,
    HumanCall,
    LLMCall,
    Message,
    Response,
    ScriptedLlm,
    Setup,
    TokenUsage,
    Verdict,
    resume,
)
from amphitui.show import text
from tests.kit import Person, declaring, saved, stepper, thinker

Nothing = declaring()
CHATS = [LLMCall.chat(str(n)) for n in range(4)]


class Metered:
    def __init__(self, model="gpt-4o", reports=True):
        self.model, self.reports, self.calls = model, reports, 0

    async def achat(self, messages):
        self.calls += 1
        usage = TokenUsage(model=self.model, prompt_tokens=900, completion_tokens=100)
        return Response(message=Message.from_text("ok"), usage=usage if self.reports else None)


class Counting(CognitiveWorker):
    async def thinking(self, ota_context, context=None):
        response = await self._llm.achat([Message.from_text("Go")])
        self.spent_tokens += 1000 + 7
        return response


async def test_tokens_and_cost_are_split_by_mode_and_counted_once(folder):
    base = thinker(Nothing, worker=Counting())
    agent = stepper(Nothing, CHATS[0], ActionCall("absent"), base=base)
    await agent.arun(llm=Metered(), trace=True, workdir=".amphitui")
    spent = saved().spend_by_mode
    assert (agent.spent_tokens, spent["workflow"].tokens, spent["agent"].tokens) == (
        2007,
        1000,
        1007,
    )
    assert spent["workflow"].cost == pytest.approx(900 * 2.5e-6 + 100 * 10e-6)


async def test_tokens_that_a_worker_counts_in_its_hooks():
    class Hooked(CognitiveWorker):
        async def observation(self, ota_context, context=None):
            self.spent_tokens += 100

        async def thinking(self, ota_context, context=None):
            self.spent_tokens += 1
            return [{"name": "absent"}], ""

        async def after_action(self, ota_context, context=None):
            self.spent_tokens += 10

    agent = thinker(Nothing, 1, Hooked())()
    await agent.arun(llm=Metered())
    assert agent.spent_tokens == 111


async def test_unknown_usage_or_price_is_never_shown_as_zero(folder):
    for llm, tokens in (Metered(reports=False), "unknown"), (Metered("my-own-model"), "1,000"):
        agent = stepper(Nothing, CHATS[0])
        await agent.arun(llm=llm, trace=True, workdir=".amphitui")
        spend = saved(agent.run_folder).spend
        assert (text.tokens(spend), text.cost(spend), agent.spent_cost) == (tokens, "unknown", None)


@pytest.mark.parametrize("budget", [Budget(tokens=1500), Budget(cost=0.005)])
async def test_a_spent_budget_stops_the_run_and_a_resume_pays_only_for_the_rest(folder, budget):
    agent, llm = stepper(Nothing, *CHATS, base=thinker(Nothing)), Metered()
    with pytest.raises(BudgetSpent):
        await agent.arun(llm=llm, budget=budget, trace=True, workdir=".amphitui")
    assert (llm.calls, saved().status) == (2, "stopped")
    await resume("last", agent, llm=llm)
    assert (llm.calls, agent.spent_tokens, saved().spend.tokens) == (4, 2000, 4000)


async def test_a_budget_of_money_is_not_pretended_when_the_price_is_unknown():
    with pytest.raises(BudgetSpent, match="unknown"):
        await stepper(Nothing, *CHATS).arun(llm=Metered("my-own-model"), budget=Budget(cost=5))


async def test_a_budget_of_time_stops_before_the_next_call():
    async def nap():
        """Sleep."""
        await asyncio.sleep(0.05)

    with pytest.raises(BudgetSpent, match=r"0\.01 s"):
        await stepper(declaring(nap), *[ActionCall("nap")] * 2).arun(budget=Budget(seconds=0.01))


async def test_waiting_for_a_person_counts_against_no_timeout():
    class Slow:
        async def ask(self, question):
            await asyncio.sleep(1.2)
            return "late"

    async def consult():
        """Ask, from an agent of its own."""
        return await stepper(Nothing, HumanCall("Well?")).arun()

    agent = stepper(declaring(consult, timeout=1), ActionCall("consult"))
    await Setup(Slow()).run(agent)
    assert agent.final_value == ["['late']"]


@pytest.mark.parametrize("blocking", [False, True])
async def test_an_inner_agent_cannot_leave_the_gate_and_keeps_its_own_budget(folder, blocking):
    inner = type(stepper(declaring(lambda: 1), ActionCall("<lambda>"), *CHATS))(verbose=True)

    async def consult():
        return await inner.arun(llm=Metered(), budget=Budget(tokens=1), trace=True, workdir="in")

    def wait_for_it():
        return asyncio.run(consult())

    tool, person = wait_for_it if blocking else consult, Person(Verdict())
    outer = stepper(declaring(tool, access="read"), ActionCall(tool.__name__))
    with pytest.raises(BudgetSpent):
        await Setup(person, Gate(approve_writes=True)).run(outer)
    assert ([call.name for call in person.seen], outer.spent_tokens) == (["<lambda>"], 1000)
    assert (inner.run_folder / "trace.json").exists()


async def test_an_agent_inside_a_tool_is_part_of_the_run(folder):
    inner = stepper(Nothing, CHATS[0])

    async def consult():
        """Start another agent."""
        return await inner.arun(llm=ScriptedLlm("inner reply"))

    outer = stepper(declaring(consult), ActionCall("consult"))
    await outer.arun(trace=True, workdir=".amphitui")
    kinds = [node.kind for node in saved().fold.steps[1].walk()]
    assert kinds == ["step", "tool", "run", "workflow", "step", "llm"]
    assert outer.spent_tokens == inner.spent_tokens == saved().spend.tokens > 0
