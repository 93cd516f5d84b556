"""A repair is audited against the recovery and against the file's earlier good runs."""

import pytest

from amphitui import LAST_RESULT, Drafter, ScriptedLlm, repair
from amphitui import tool_call as call
from amphitui.engine.run_setup import Setup
from amphitui.project.loader import load
from amphitui.rewrite import has_repair

FILE = '''\
from pathlib import Path

from amphitui import *

HERE = Path(__file__).parent
with open(HERE / "imports", "a") as log:
    log.write("x")


class Tools(OTAContext):
    pass


@Tools.tool
def click(name: str) -> str:
    """Click."""
    banner = HERE / "banner"
    if name == "Accept cookies":
        banner.unlink()
    elif banner.exists():
        raise RuntimeError(f"A banner covers {name}")
    elif name not in (HERE / "buttons").read_text().split(","):
        raise LookupError(f"There is no button {name}")
    return "clicked"


class Portal(AmphibiousAutoma[Tools, Context]):
    worker = think_unit(ToolWorker(), max_attempts=9)

    async def on_agent(self, ota_context, context=None):
        yield ThinkUnit("worker")

    async def on_workflow(self, ota_context, context=None):
        yield ActionCall("click", name="Sign in")  # the first page
        yield ActionCall("click", name=ota_context.user_input)
        yield RETURN("done")
'''
DISMISS = call("click", name="Accept cookies"), call("click", name="Sign in"), LAST_RESULT


@pytest.fixture
def portal(tmp_path):
    path = tmp_path / "portal.py"
    path.write_text(FILE)
    (tmp_path / "buttons").write_text("Sign in,Invoices,Orders")

    async def run(task, *replies, limit=3):
        agent = load(path).agent()
        options = {"llm": ScriptedLlm(*replies), "max_consecutive_fallbacks": limit}
        await Setup(workdir=tmp_path / "work").run(agent, user_input=task, **options)
        return agent

    return run


def draft(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return f"```python\nasync def on_workflow(self, ota_context, context=None):\n{body}```"


async def test_a_banner_is_dismissed_only_when_it_is_there(portal, tmp_path):
    await portal("Orders")
    (tmp_path / "banner").touch()
    found = repair((await portal("Invoices", *DISMISS)).run_folder)
    assert "repeats 2 recorded runs" in found.summary[0]
    found.apply()
    assert (await portal("Orders")).spent_tokens == 0
    (tmp_path / "banner").touch()
    assert (await portal("Orders")).spent_tokens == 0
    assert not (tmp_path / "banner").exists()


async def test_another_error_does_not_lead_to_the_conditional_write(portal, tmp_path):
    (tmp_path / "banner").touch()
    repair((await portal("Invoices", *DISMISS)).run_folder).apply()
    (tmp_path / "buttons").write_text("Log on")
    agent = await portal("Orders", "The button has gone.", limit=1)
    assert agent.final_answer == "The button has gone."
    assert "Accept cookies" not in str(agent.ota_ctx.ota_record)


async def test_a_takeover_is_repaired_and_an_earlier_run_does_not_forbid_a_rename(portal, tmp_path):
    await portal("Orders")
    (tmp_path / "buttons").write_text("Log on,Invoices,Orders")
    replies = call("click", name="Log on"), call("click", name="Invoices"), "done"
    repair((await portal("Invoices", *replies, limit=1)).run_folder).apply()
    assert (tmp_path / "portal.py").read_text() == FILE.replace("Sign in", "Log on")


async def test_a_takeover_that_did_other_things_gets_no_change_from_the_rules(portal, tmp_path):
    (tmp_path / "buttons").write_text("Log on,Invoices,Orders")
    replies = call("click", name="Log on"), call("click", name="Orders"), "done"
    found = repair((await portal("Invoices", *replies, limit=1)).run_folder)
    assert not found.diff and "audit failed" in found.explanations[0]


async def test_a_models_change_must_leave_the_earlier_good_runs_passing(portal, tmp_path):
    await portal("Orders")
    (tmp_path / "banner").touch()
    agent = await portal("Invoices", *DISMISS)
    accept, sign_in = (
        f'yield ActionCall("click", name="{n}")' for n in ("Accept cookies", "Sign in")
    )
    rest = 'yield ActionCall("click", name=ota_context.user_input)', 'yield RETURN("done")'
    conditional = f"[first] = {sign_in}.allow_failure()", "if not first.success:"
    llm = ScriptedLlm(
        draft(accept, sign_in, *rest), draft(*conditional, f"    {accept}", f"    {sign_in}", *rest)
    )
    seen = []
    found = repair(agent.run_folder, drafter=Drafter("model", llm, progress=seen.append))
    [finding] = [each.text for each in seen if each.kind == "finding"]
    assert "'Orders'" in finding and "Accept cookies" in finding
    found.apply()
    assert "            yield ActionCall(" in (tmp_path / "portal.py").read_text()
    assert (await portal("Orders")).spent_tokens == 0


async def test_a_model_may_keep_the_old_call_and_try_it_first(portal, tmp_path):
    await portal("Orders")
    (tmp_path / "buttons").write_text("Log on,Invoices,Orders")
    agent = await portal("Invoices", call("click", name="Log on"), LAST_RESULT)
    reply = draft(
        '[old] = yield ActionCall("click", name="Sign in").allow_failure()',
        "if not old.success:",
        '    yield ActionCall("click", name="Log on")',
        'yield ActionCall("click", name=ota_context.user_input)',
        'yield RETURN("done")',
    )
    found = repair(agent.run_folder, drafter=Drafter("model", ScriptedLlm(reply)))
    assert found.is_audited and "if not old.success" in found.diff


async def test_a_models_new_lines_are_held_to_the_allowed_code(portal, tmp_path):
    (tmp_path / "banner").touch()
    agent = await portal("Invoices", *DISMISS)
    bad = draft('(HERE / "banner").unlink()', 'yield RETURN("done")')
    found = repair(agent.run_folder, drafter=Drafter("model", ScriptedLlm(*[bad] * 4)))
    assert "unlink" not in found.diff and "allow_failure" in found.diff
    assert any("The rules were used" in each for each in found.summary)


async def test_looking_for_a_repair_runs_none_of_the_file(portal, tmp_path):
    (tmp_path / "banner").touch()
    agent = await portal("Invoices", *DISMISS)
    assert has_repair(agent.run_folder)
    assert (tmp_path / "imports").read_text() == "x"
