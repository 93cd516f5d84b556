import asyncio
import json

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from amphitui import (
    RETURN,
    ActionCall,
    AgentFailed,
    AgentResult,
    BaseAgent,
    Denied,
    Gate,
    HumanCall,
    Setup,
    TokenUsage,
    Verdict,
    Waiting,
    bash_tool,
    check,
    current_agent,
)
from amphitui.show.transcript import Progress
from tests.external.outsiders import Outsider, Wire, calling, delegator
from tests.kit import Person, declaring, saved
from tests.tools.running import until

pytestmark = pytest.mark.usefixtures("folder")


async def add(a: int, b: int = 10) -> int:
    """Add."""
    if a < 0:
        raise ValueError("too small")
    return a + b


Adding = declaring(add)
ADD = "add", {"a": 1}


def recorded(operator=None, **options):
    return Setup(operator, workdir=".amphitui", **options)


async def test_names_arguments_and_failures_are_errors_for_the_caller():
    driver = calling(ADD, ("add", {"a": -1}), ("add", {"a": "x"}), ("sub", {}), ("agent_done", {}))
    ok, raised, bad, unknown, empty = (await delegator(Adding, driver)().arun()).split("\n")
    assert (ok, raised) == ("11", "error: too small")
    assert bad.startswith("error: Bad arguments for add")
    assert unknown == "error: There is no tool named 'sub'. The tools are: add, agent_done."
    assert empty.startswith("error: Bad arguments for agent_done")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_can_use_it(mode):
    async def work(wire):
        async with (
            httpx2.AsyncClient(headers=wire.server["headers"], trust_env=False) as http,
            Client(
                streamable_http_client(wire.server["url"], http_client=http), mode=mode
            ) as client,
        ):
            return (await client.call_tool("add", {"a": 5})).content[0].text

    assert await delegator(Adding, Outsider(work))().arun() == "15"


async def test_it_needs_this_delegations_token_and_closes_after():
    async def work(wire):
        listing = {"id": 1, "method": "tools/list"}
        earlier = driver.requests[0].mcp_servers["amphi-bridge"]["headers"]
        tries = [earlier, {"Authorization": ""}, {"Host": "elsewhere.test"}]
        return str([(await wire.post(listing, **headers))[0] for headers in tries])

    driver = Outsider(work)
    agent = delegator(Adding, driver)()
    assert [await agent.arun(), await agent.arun()] == ["[200, 401, 421]", "[401, 401, 421]"]
    assert Wire(driver.requests[1]).url.hostname == "127.0.0.1"
    assert not driver.requests[1].cwd.exists()
    assert asyncio.all_tasks() == {asyncio.current_task()}


async def test_a_driver_that_forgets_the_token_is_told():
    async def work(wire):
        await wire.post({"id": 1, "method": "tools/list"}, Authorization="")

    with pytest.raises(AgentFailed, match="did not send its token"):
        await delegator(Adding, Outsider(work))().arun()


async def test_the_token_stays_out_of_the_journal_and_a_replay_does_not_need_it():
    async def work(wire):
        driver.say(str(wire.server))
        await wire.call("add", a=str(wire.server))
        return str(wire.server)

    agent = delegator(Adding, driver := Outsider(work))()
    await agent.arun(trace=True, workdir=".amphitui")
    token = Wire(driver.requests[0]).server["headers"]["Authorization"].split()[1]
    assert not any(token in path.read_text() for path in agent.run_folder.iterdir())
    assert await check("last", agent)


async def test_built_in_tools_cross_only_when_named():
    async def work(wire):
        return f"{await wire.tools()} {await wire.call('bash', command='echo hi')}"

    tools = declaring(add, bash_tool)
    unnamed = await delegator(tools, Outsider(work))().arun()
    assert unnamed.startswith("['add', 'agent_done'] error: There is no tool")
    named = await delegator(tools, Outsider(work), expose_tools=["bash"])().arun()
    assert named == "['bash', 'agent_done'] hi\n"


async def test_calls_take_turns_in_the_runs_context():
    log = []

    async def visit(n: int):
        log.append(current_agent.get())
        await asyncio.sleep(0.01)
        log.append("out")
        return n

    async def work(wire):
        return "".join(await asyncio.gather(*(wire.call("visit", n=n) for n in range(4))))

    agent = delegator(declaring(visit), Outsider(work))()
    assert await agent.arun() == "0123"
    assert log == [agent, "out"] * 4


async def test_nothing_runs_after_agent_done():
    agent = delegator(Adding, calling(("agent_done", {"result": "first"}), ADD))()
    assert await recorded().run(agent) == "first"
    assert not saved().calls


async def test_hooks_can_rewrite_decline_or_fail_a_call():
    driver = calling(*(("add", {"a": a}) for a in range(4)))

    class Guarded(delegator(Adding, driver)):
        async def before_action(self, ota_context, context=None):
            match ota_context.think_result.tool_calls[0].arguments["a"]:
                case 0:
                    yield RETURN(([{"name": "add", "arguments": {"a": 90}}], ""))
                case 1:
                    yield RETURN("Not today.")
                case 2:
                    raise PermissionError("forbidden")

    assert (await recorded().run(Guarded())).split("\n") == [
        "100",
        "error: The call was declined, so it was not made. Not today.",
        "error: forbidden",
        "13",
    ]
    assert await check("last", Guarded())


async def test_a_denial_goes_back_to_the_agent_and_a_halt_reaches_the_run():
    agent = delegator(declaring(add, approval=True), calling(ADD, ADD))()
    person = Person(Verdict("deny", reason="no"), Verdict(arguments={"a": 2}))
    assert await Setup(person).run(agent) == (
        "error: The user denied this call, so it was not run: no\n12"
    )
    with pytest.raises(Waiting):
        await recorded(Person()).run(agent)
    assert saved().status == "waiting"
    assert asyncio.all_tasks() == {asyncio.current_task()}


async def test_a_delegation_itself_can_be_held():
    agent = delegator(Adding, driver := calling(ADD))()
    supplied = Setup(Person(Verdict("supply", result={"n": 1})), Gate(approve_writes=True))
    assert await supplied.run(agent) == '{"n": 1}'
    with pytest.raises(Denied):
        await Setup(Person(Verdict("deny")), Gate(approve_writes=True)).run(agent)
    assert not driver.requests


class Slow:
    """A person who is away for the first prompt, and agrees to any other."""

    def __init__(self):
        self.prompts = 0
        self.withdrawn = False

    async def decide(self, request):
        self.prompts += 1
        try:
            await asyncio.sleep(60 * (self.prompts == 1))
        except asyncio.CancelledError:
            self.withdrawn = True
            raise
        return Verdict()

    async def ask(self, question):
        await self.decide(question)
        return "yes"


async def give_up(wire, how, first):
    if how == "disconnect":
        first.cancel()
    else:
        await wire.post({"method": "notifications/cancelled", "params": {"requestId": 1}})
    await asyncio.wait([first])


@pytest.mark.parametrize("how", ["disconnect", "notify"])
@pytest.mark.parametrize("asks", ["gate", "hook"])
async def test_an_abandoned_prompt_is_withdrawn_so_the_tool_runs_once(how, asks):
    paid, person = [], Slow()

    async def pay():
        paid.append(1)
        return "paid"

    async def work(wire):
        first = asyncio.ensure_future(wire.call("pay"))
        await until(lambda: person.prompts)
        await give_up(wire, how, first)
        return await wire.call("pay")

    class Asking(delegator(declaring(pay, approval=asks == "gate"), Outsider(work))):
        async def before_action(self, ota_context, context=None):
            if asks == "hook":
                yield HumanCall(prompt="Pay?")

    assert await recorded(person).run(Asking()) == "paid"
    assert (paid, person.withdrawn) == ([1], True)
    assert all(node.end for node in saved().fold.nodes.values() if node.parent)
    assert await check("last", Asking())


@pytest.mark.parametrize("how", ["disconnect", "notify"])
async def test_a_retry_gets_the_result_of_the_abandoned_call_that_had_begun(how):
    paid, abandoned = [], asyncio.Event()

    async def pay():
        paid.append(1)
        await abandoned.wait()
        return f"payment {len(paid)}"

    async def work(wire):
        first = asyncio.ensure_future(wire.call("pay"))
        await until(lambda: paid)
        await give_up(wire, how, first)
        await wire.tools()
        abandoned.set()
        return f"{await wire.call('pay')}, {await wire.call('pay')}"

    class Asking(delegator(declaring(pay), Outsider(work))):
        async def after_action(self, ota_context, context=None):
            yield HumanCall(prompt="Seen?")

    class Dawdling:
        async def ask(self, question):
            return await asyncio.sleep(0.1, "yes")

    assert await Setup(Dawdling()).run(Asking()) == "payment 1, payment 2"


async def test_the_trace_shows_the_step_its_words_and_its_spending():
    async def work(wire):
        driver.say("Adding.")
        driver.say("calculator", "uses")
        return await wire.call("add", a=1)

    driver = Outsider(work, TokenUsage(model="m", total_tokens=70, cost=0.25))
    agent, lines = delegator(Adding, driver)(), []
    await recorded(listeners=[Progress(lines.append)]).run(agent, trace=True)
    shown = " ".join(" ".join(lines).split())
    for words in "1 helper delegates to Outsider", "says Adding.", "uses calculator", "a=1 → 11":
        assert words in shown
    assert (agent.spent_tokens, agent.spent_cost) == (70, 0.25)
    assert saved().spend_by_mode["agent"][:2] == (70, 0.25)
    history = json.loads((agent.run_folder / "trace.json").read_text())["history"]
    assert [step["output_type"] for step in history] == ["tool_calls", "think_agent"]
    assert history[1]["structured_output"]["completion_signal"] == "agent_done"


async def test_ending_without_agent_done_does_not_pass_for_a_recovery():
    results = iter([None, "mended"])

    async def work(wire):
        return next(results)

    class Mending(delegator(Adding, Outsider(work))):
        async def on_workflow(self, ota_context, context=None):
            (reply,) = yield ActionCall("add", a=-1)
            yield RETURN(reply.result)

    assert await Mending().arun(max_consecutive_fallbacks=3) == "mended"


async def test_a_drivers_mistake_reaches_the_caller():
    class Broken(BaseAgent):
        async def run(self, request):
            raise KeyError("mine")

    class Wordy(BaseAgent):
        async def run(self, request):
            return "done"

    with pytest.raises(KeyError, match="mine"):
        await delegator(Adding, Broken())().arun()
    with pytest.raises(TypeError, match=AgentResult.__name__):
        await delegator(Adding, Wordy())().arun()


def test_a_stop_at_any_event_leaves_nothing_behind(run_loop):
    async def stop_at(seq):
        events = []

        def listen(event):
            events.append(event)
            if event.seq == seq:
                asyncio.get_running_loop().call_soon(lambda: task.cancel())

        task = asyncio.ensure_future(Setup(listeners=[listen]).run(agent))
        await asyncio.wait([task])
        assert asyncio.all_tasks() == {asyncio.current_task()}
        return events

    agent = delegator(Adding, calling(ADD))()
    inside = [e.seq for e in run_loop(stop_at(None)) if e.id.count(".") >= 3]
    assert {run_loop(stop_at(seq))[-1].status for seq in inside[:-1]} == {"stopped"}
