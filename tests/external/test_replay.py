import asyncio

import pytest

from amphitui import ActionCall, Setup, Verdict, Waiting, check, fork, resume
from amphitui.trace import store
from amphitui.trace.events import EffectFinished
from tests.external.outsiders import Outsider, delegator
from tests.kit import Agreeable, Person, cut_copy, declaring

pytestmark = pytest.mark.usefixtures("folder")


class Shop:
    """An agent whose helper pays two bills, leaving out those that it is told were paid."""

    def __init__(self, bills="ab", **policy):
        self.paid, self.audited, self.hooked = [], [], []
        self.driver = Outsider(self.work)
        self.bills = bills
        shop, tools = self, declaring(self.pay, **policy)
        tools.tool(self.audit)

        class Auditing(delegator(tools, self.driver)):
            async def after_action(self, ota_context, context=None):
                shop.hooked.append(ota_context.action_result.results[0].tool_result)
                yield ActionCall("audit", note=shop.hooked[-1])

        self.agent = Auditing()

    async def pay(self, bill: str):
        self.paid.append(bill)
        return f"receipt {bill}"

    async def audit(self, note: str):
        self.audited.append(note)

    async def work(self, wire):
        self.driver.say("ls", "uses")
        for bill in self.bills:
            if f"gave: receipt {bill}" not in self.driver.requests[-1].message:
                await wire.call("pay", bill=bill)
        return "all paid"

    async def record(self, operator=None):
        await Setup(operator, workdir=".amphitui").run(self.agent, user_input="Pay")
        return store.find("last", ".amphitui")


async def test_a_journal_cut_at_any_line_resumes_without_repeating_a_finished_call(folder):
    journal = await Shop().record()
    lines = journal.read_bytes().splitlines(keepends=True)

    async def resume_from(count):
        copy = cut_copy(journal, sum(map(len, lines[:count])), folder / f"cut{count}")
        before = store.load(copy)
        done = [before.request(call) for call in before.calls if call.end]
        begun = [node for node in before.nodes.values() if node.kind == "external"]
        shop, person = Shop(), Agreeable()
        assert await resume(copy, shop.agent, setup=Setup(person)) == "all paid"
        assert shop.paid == [bill for bill in "ab" if {"bill": bill} not in done]
        assert shop.hooked == ["receipt a", "receipt b"]
        assert shop.audited == [note for note in shop.hooked if {"note": note} not in done]
        assert len(shop.driver.requests) == (not any(node.end for node in begun))
        assert all((node.id in person.doubted) == (node.end is None) for node in begun)
        again = Shop()
        assert await check(copy, again.agent)
        assert (again.hooked, again.paid, again.driver.requests) == (shop.hooked, [], [])

    await asyncio.gather(*map(resume_from, range(1, len(lines))))


async def test_a_run_that_waits_for_an_approval_carries_on_from_it():
    with pytest.raises(Waiting):
        await Shop(approval=True).record(Person(Verdict()))
    shop, person = Shop(approval=True), Person(Verdict(), Verdict())
    assert await resume("last", shop.agent, setup=Setup(person)) == "all paid"
    assert [call.reason for call in person.seen] == ["approval", "in doubt"]
    assert shop.paid == ["b"]
    assert '- pay {"bill": "a"} gave: receipt a' in shop.driver.requests[0].message
    assert "- ls" in shop.driver.requests[0].message


async def test_a_changed_message_or_tool_list_is_a_divergence():
    await Shop().record()
    assert "+" in str(await check("last", Shop().agent, user_input="Refund"))
    shop = Shop()
    shop.agent.ota_class.tool(lambda: None)
    assert not await check("last", shop.agent)


async def test_a_fork_can_supply_the_result_of_a_delegation():
    await Shop().record()
    shop = Shop()
    assert await fork("last", 1, shop.agent, result="nothing due") == "nothing due"
    assert not shop.driver.requests
    events = store.load(store.find("last", ".amphitui")).events
    assert [e.origin for e in events if isinstance(e, EffectFinished)] == ["supplied"]
