"""A draft's `allow_failure` is left with the errors that its own step met in the recordings."""

import re

from amphitui import Drafter, ScriptedLlm, Setup, freeze
from amphitui import tool_call as call
from amphitui.project.loader import load

FILE = '''
from amphitui import *

errors = []

class Tools(OTAContext):
    pass

def reply():
    if error := errors.pop(0):
        raise RuntimeError(error)
    return "done"

@Tools.tool(access="read")
def status(of: str) -> str:
    """Find a payment."""
    return reply()

@Tools.tool
def pay(bank: str) -> str:
    """Pay."""
    return reply()

class Payer(AmphibiousAutoma[Tools, Context]):
    clerk = think_unit(ToolWorker("Pay at north or south, for rent or gas."), max_attempts=9)

    async def on_agent(self, ota_context, context=None):
        yield ThinkUnit("clerk")
'''


async def allowed(folder, calls, *lines):
    """Record calls, each with its error or "", and list what a draft's steps may fail with."""
    (path := folder / "payer.py").write_text(FILE)
    file = load(path)
    file.module.errors[:] = [error for _, error in calls]
    agent, llm = file.agent(), ScriptedLlm(*(each for each, _ in calls), "Paid.")
    await Setup(workdir=folder / "work").run(agent, user_input="Pay", llm=llm)
    body = "".join(f"    {line}\n" for line in (*lines, 'yield RETURN("Paid.")'))
    reply = f"```python\nasync def on_workflow(self, ota_context, context=None):\n{body}```"
    frozen = freeze(agent.run_folder, drafter=Drafter("model", ScriptedLlm(*[reply] * 4)))
    steps = re.findall(r"allow_failure\((.*?)\)", frozen.source, re.S)
    return [re.findall('"(.*?)"', each) for each in steps]


async def test_two_steps_of_one_tool_do_not_share_their_errors(folder):
    found = await allowed(
        folder,
        [
            (call("pay", bank="north"), "404 closed"),
            (call("pay", bank="south"), "409 paid"),
            (call("status", of="rent"), ""),
        ],
        '[first] = yield ActionCall("pay", bank="north").allow_failure()',
        "if not first.success:",
        '    yield ActionCall("pay", bank="south").allow_failure()',
    )
    assert found == [["404 closed"], ["409 paid"]]


async def test_an_outage_is_not_taken_for_an_answer(folder):
    calls = [
        (call("status", of="rent"), "404 none"),
        (call("status", of="gas"), "503 busy"),
        (call("pay", bank="north"), ""),
        (call("status", of="gas"), "404 none"),
        (call("pay", bank="south"), ""),
    ]
    found = await allowed(
        folder,
        calls,
        'old = yield [ActionCall("status", of=e).allow_failure() for e in ("rent", "gas")]',
        'for each, bank in zip(old, ("north", "south")):',
        "    if not each.success:",
        '        yield ActionCall("pay", bank=bank)',
    )
    assert "503" not in str(found)
