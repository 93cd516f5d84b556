import contextlib
import json
from http.client import IncompleteRead

import pytest
from pydantic import BaseModel

from amphitui import (
    LAST_RESULT,
    RETURN,
    ActionCall,
    AmphibiousAutoma,
    Context,
    EnterAgent,
    HumanCall,
    LLMCall,
    PydanticModel,
    ScriptedLlm,
    Setup,
    check,
    tool_call,
)
from tests.external.outsiders import Outsider, delegator
from tests.kit import Person, declaring, saved, stepper, thinker


class Rate(BaseModel):
    value: float


async def rate(day: int) -> Rate:
    """Look up a rate."""
    if day == 7:
        raise LookupError("no rate on Sunday")
    return Rate(value=day)


Tools = declaring(rate)
SUNDAY = ActionCall("rate", description="Price the invoice", day=7)


async def recover(*replies, step=SUNDAY, attempts=3, limit=3):
    agent, llm = stepper(Tools, step, base=thinker(Tools, attempts)), ScriptedLlm(*replies)
    await Setup(workdir=".amphitui").run(agent, llm=llm, max_consecutive_fallbacks=limit)
    return agent.final_value, llm


@pytest.mark.parametrize(
    ("conclusion", "received"),
    [
        ('{"value": 1.5}', Rate(value=1.5)),
        ('```json\n{"value": "2"}\n```', Rate(value=2)),
        ("about two", "about two"),
    ],
)
async def test_a_conclusion_is_parsed_into_the_tools_type(folder, conclusion, received):
    value, llm = await recover(conclusion)
    assert value == [received]
    for fact in "rate", "Price the invoice", '"day": 7', "no rate on Sunday", '"value"':
        assert fact in llm.requests[0].text


async def test_last_result_passes_on_the_real_object(folder):
    value, _ = await recover(tool_call("rate", day=5), LAST_RESULT)
    assert value == [Rate(value=5)]
    assert saved().recoveries == 1


async def test_last_result_after_a_failed_call_is_a_failed_recovery(folder):
    value, llm = await recover(tool_call("rate", day=7), LAST_RESULT, '{"value": 3}')
    assert value == [Rate(value=3)]
    assert "its last call, but that gave no result" in llm.requests[-1].text


@pytest.mark.parametrize(
    "excuse", ["CANNOT_MEND: the bank is shut", "rate failed: no rate on Sunday (LookupError)"]
)
async def test_an_excuse_is_not_a_result(folder, excuse):
    assert (await recover(excuse, "took over", limit=2))[0] == "took over"


async def test_running_out_of_attempts_is_one_more_failure(folder):
    value, llm = await recover(tool_call("rate", day=1), '{"value": 4}', attempts=1)
    assert value == [Rate(value=4)]
    assert "ran out of attempts" in llm.requests[1].text
    assert [count for _, count in saved().fold.failures] == [1, 2]
    assert any("ran out of attempts" in getattr(row, "text", "") for row in saved().rows)


async def test_a_structure_that_does_not_parse_fails_the_recovery(folder):
    step = LLMCall.structure_output("Rate?", constraint=PydanticModel(model=Rate))
    value, _ = await recover(OSError("down"), "no idea", "took over", step=step, limit=2)
    assert value == "took over"


async def test_a_conclusion_is_marked_recovered_and_is_never_the_answer():
    received = []

    class Quiet(thinker(Tools)):
        async def on_workflow(self, ota_context, context=None):
            received.extend((yield SUNDAY) + (yield ActionCall("rate", day=1)))

    agent = Quiet()
    answer = await agent.arun(llm=ScriptedLlm("mended"), max_consecutive_fallbacks=2)
    assert [each.recovered for each in received] == [True, False]
    assert (agent.final_value, answer) == (None, agent.ota_ctx.summary())


async def test_a_takeover_knows_answers_replies_and_mended_steps():
    steps = HumanCall("Which shop?"), LLMCall.chat("Greet"), SUNDAY, SUNDAY
    agent, llm = stepper(Tools, *steps, base=thinker(Tools)), ScriptedLlm("hej", "six", "done")
    await Setup(Person("Oslo")).run(agent, llm=llm, max_consecutive_fallbacks=2)
    told = llm.requests[-1].text
    assert told.index("Oslo") < told.index("hej") < told.index("six") < told.index("do not repeat")


def pay(invoice: str) -> str:
    """Pay an invoice."""
    return f"receipt for {invoice}"


def look(invoice: str) -> str:
    """Look at an invoice."""
    return "open"


Paying = declaring(rate, pay)
Paying.tool(look, access="read")
PAID = 'pay with {"invoice": "A-7"}. It worked, so do not repeat it. It gave \'receipt for A-7\''


@pytest.mark.parametrize(
    ("steps", "limit", "conclusion"),
    [
        ([SUNDAY], 3, "CANNOT_MEND no rate"),
        ([SUNDAY], 2, "CANNOT_MEND no rate"),
        ([SUNDAY, SUNDAY], 2, '{"value": 1}'),
        ([EnterAgent(goal="Settle up"), SUNDAY], 1, "Settled."),
    ],
    ids=["another recovery", "takeover", "takeover after a fix", "takeover after a goal"],
)
async def test_a_later_episode_is_told_what_an_earlier_one_wrote(steps, limit, conclusion):
    calls = tool_call("look", invoice="A-7"), tool_call("pay", invoice="A-7")
    llm = ScriptedLlm(*calls, conclusion, '{"value": 2}')
    agent = stepper(Paying, *steps, base=thinker(Paying))
    await Setup().run(agent, llm=llm, max_consecutive_fallbacks=limit)
    assert PAID in llm.requests[-1].text
    assert "look with" not in llm.requests[-1].text


async def test_a_later_episode_is_told_of_a_write_that_failed():
    def wire(amount: int) -> str:
        """Send money."""
        raise TimeoutError("no reply")

    tools, replies = declaring(rate, wire), (tool_call("wire", amount=5), "CANNOT_MEND", "done")
    agent, llm = stepper(tools, SUNDAY, base=thinker(tools)), ScriptedLlm(*replies)
    await Setup().run(agent, llm=llm, max_consecutive_fallbacks=2)
    assert 'wire with {"amount": 5}. It may have taken effect' in llm.requests[-1].text


@pytest.mark.parametrize(
    ("error", "is_allowed"),
    [
        (LookupError("404: no order A-512"), True),
        (ValueError("the account is closed"), True),
        (PermissionError("not yours"), True),
        (type("ApiError", (Exception,), {})("409 Conflict"), True),
        (type("ReadError", (Exception,), {})("the stream ended"), False),
        (IncompleteRead(b"x" * 412, 38), False),
        (json.JSONDecodeError("Expecting value", " " * 500, 404), False),
        (type("Closed", (ValueError,), {})("that account is closed"), True),
        (KeyError("receipt"), False),
        (RuntimeError("Error executing tool wire"), False),
        (RuntimeError("The command failed with exit code 22."), False),
        (RuntimeError("curl: (52) Empty reply from server"), False),
        (TimeoutError("no reply"), False),
        (OSError("HTTPSConnectionPool(host='bank.example', port=443): Read timed out."), False),
        (RuntimeError("Server error '504 Gateway' for url 'https://bank.example:443/pay'"), False),
    ],
)
async def test_a_failure_is_allowed_unless_it_leaves_a_write_in_doubt(folder, error, is_allowed):
    def wire() -> str:
        """Send money."""
        raise error

    step = ActionCall("wire").allow_failure(unless_in_doubt=True)
    for steps in step, [step]:
        agent = stepper(declaring(wire), steps)
        with contextlib.nullcontext() if is_allowed else pytest.raises(RuntimeError):
            await Setup(workdir=".amphitui").run(agent)
        assert await check(agent.run_folder, agent=type(agent)())


@pytest.mark.parametrize(
    ("allowed", "error", "is_allowed"),
    [
        ("409 for …: it is closed", "409 for Ann Lee: it is closed", True),
        ("req-120455 at 10:15:\nit is closed", "req-883100 at 23:59: it is closed", True),
        ("404: <html> ...", "404: <html> <body>", True),
        ("404: <html> ...", "403: <html> <body>", False),
        ("422 PAY-1001", "422 PAY-2002", False),
        ("409: 发票120的账户已关闭", "409: 发票130已经支付", False),
        ("409: 发票120的账户已关闭", "409: 发票130的账户已关闭", True),
        ("422 rejected with AC04", "422 rejected with AM05", False),
        ("409 https://bank.example/closed", "409 https://bank.example/paid", False),
        ("The page has no button.", "The page has no button. Near misses: 'Ann'.", True),
        ("409 for …: it is closed", "409 for Ann Lee: it is paid", False),
        ("409 for …", "409 for Ann Lee: it is paid", False),
        ("409 for …", "403 for Ann Lee", False),
        ('{"code": "E17"}', '{"code": "E18"}', False),
        ("The command failed with exit code 1.", "The command failed with exit code 2.", False),
    ],
)
async def test_only_the_errors_that_are_named_are_allowed(folder, allowed, error, is_allowed):
    def wire(to: str) -> str:
        """Send money."""
        raise RuntimeError(error)

    step = ActionCall("wire", to="Ann Lee").allow_failure("another error", allowed)
    for steps in step, [step]:
        agent = stepper(declaring(wire), steps)
        with contextlib.nullcontext() if is_allowed else pytest.raises(RuntimeError):
            await Setup(workdir=".amphitui").run(agent)
        assert await check(agent.run_folder, agent=type(agent)())


@pytest.mark.parametrize(
    ("amount", "strict", "status"),
    [(5, True, "unfinished"), (5, False, "answered"), (0, True, "answered")],
)
async def test_a_takeover_whose_writes_all_failed_has_not_done_the_task(amount, strict, status):
    def wire(amount: int) -> str:
        """Send money."""
        if amount:
            raise ValueError("the account is empty")
        return "sent"

    tools = declaring(wire)
    agent = stepper(tools, ActionCall("wire", amount=5), base=thinker(tools))
    llm = ScriptedLlm(tool_call("wire", amount=amount), "I have sent it.")
    await Setup().run(agent, llm=llm, max_consecutive_fallbacks=1, strict_recovery=strict)
    assert agent.status == status


async def test_an_external_agents_writes_are_told_too_and_replay(folder):
    async def work(wire):
        if driver.requests[1:]:
            return '{"value": 2}'
        await wire.call("pay", invoice="A-7")
        return "CANNOT_MEND no rate"

    driver = Outsider(work)
    agent = stepper(Paying, SUNDAY, base=delegator(Paying, driver))
    await Setup(workdir=".amphitui").run(agent, max_consecutive_fallbacks=3)
    assert PAID in driver.requests[1].message
    assert await check(agent.run_folder, agent=type(agent)())


async def test_enter_agent_gives_the_return_value_in_both_modes():
    class Helper(AmphibiousAutoma[Tools, Context]):
        async def on_agent(self, ota_context, context=None):
            yield RETURN({"goal": ota_context.user_input})

    for mode in "workflow", "amphiflow":
        agent = stepper(Tools, EnterAgent("look"), ActionCall("rate", day=2), base=Helper)
        await agent.arun(mode=mode)
        assert agent.final_value == [{"goal": "look"}, Rate(value=2)]


async def test_with_no_model_the_error_still_names_the_failed_step():
    with pytest.raises(RuntimeError, match=r"(?s)needs a model.*no rate on Sunday"):
        await stepper(Tools, SUNDAY, base=thinker(Tools)).arun(max_consecutive_fallbacks=3)
